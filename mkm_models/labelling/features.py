"""From the columns of a real table to features: each column weighs about as much as any other, whatever it holds."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..data import columns
from ..data.formats.numerals import is_missing
from ..data.formats.table import Table
from ..data.rows import LARGEST_VALUE
from ..errors import InputError
from ..estimators.auto.scaling import Scaling
from ..estimators.targets import UNLABELLED
from ..limits import require
from ..spelling import option
from .given import Given

FEWEST_LEVELS = 20  # a column's commonest values get a feature each: so many, or as many as fit in LEVEL_CELLS
LEVEL_CELLS = 2_000_000
LEVEL_WEIGHT = math.sqrt(2)  # so that two equally common values have the variance of a scaled number
LONG_NUMBER = 1e9  # whole numbers of this size that all differ are accounts or telephones


def _is_identifier(table: Table, at: int) -> bool:
    values = table.as_numbers(at).values
    if len(values) < columns.FEWEST_TO_JUDGE or not (np.isfinite(values).all() and (values % 1 == 0).all()):
        return False
    if (np.diff(values) == 1).all():
        return True
    if values.min() >= LONG_NUMBER and len(set(table.columns[at])) == len(values):
        return True
    return columns.is_called_an_identifier(table.names[at]) and columns.is_distinct_and_whole(values)


def _why_useless(table: Table, at: int) -> str | None:
    if table.is_unsaved(at):
        return "has formulas whose values the workbook does not hold"
    if columns.is_empty(table, at):
        return "is empty"
    if not columns.holds_categories(table, at):
        return "is an ID" if _is_identifier(table, at) else None
    distinct = len(set(table.columns[at]))
    if len(table) >= columns.FEWEST_TO_JUDGE and distinct >= columns.NEARLY_UNIQUE * len(table):
        return "has other text in nearly every row"
    return None


def _used_columns(given: Given, drop: Sequence[str]) -> list[int]:
    table = given.table
    dropped = {table.find(key, "drop") for key in drop}
    if given.label_at in dropped:
        raise InputError(
            f"{option('drop')} names the label, {table.title(given.label_at)}; choose another with {option('label')}"
        )
    table.unused = dropped | table.not_inputs | {given.label_at}
    used = []
    for at in sorted(set(range(len(table.names))) - table.unused):
        reason = _why_useless(table, at)
        if reason is None:
            used.append(at)
        else:
            table.warnings.append(f"{table.title(at)} {reason}, so it was not used")
    if not used:
        raise InputError(" ".join(["it has no column to learn from beside the label.", *table.warnings[-1:]]))
    return used


def _measurements(given: Given, used: list[int]) -> np.ndarray:
    """Scaled, with the gaps filled in.

    One wild value in a column is a slip, or stands for a gap as 9999 does, unless several labelled rows have it.
    Other wild values may be real, and are held just outside the rest.
    """
    table = given.table
    raw = np.column_stack([table.numbers(at, strays_are_gaps=True) for at in used])
    raw = np.clip(raw, -LARGEST_VALUE, LARGEST_VALUE)
    scaling = Scaling(raw)
    wild = scaling.is_wild(raw)
    for place in np.flatnonzero(wild.any(axis=0)):
        rows = np.flatnonzero(wild[:, place])
        is_a_gap = np.ptp(raw[rows, place]) == 0 and np.count_nonzero(given.places[rows] != UNLABELLED) < 2
        others = f", like {len(rows) - 1} more" if len(rows) > 1 else ""
        table.warnings.append(
            f"{table.place(rows[0], used[place])}: {raw[rows[0], place]:.15g} is far outside the column's other "
            f"values{others}, and counted as {'a gap' if is_a_gap else 'just outside them'}"
        )
        if is_a_gap:
            raw[rows, place] = np.nan
    return Scaling(raw)(raw) if wild.any() else scaling(raw)


def _indicators(table: Table, at: int) -> np.ndarray:
    """A feature for each value that recurs. A gap has none, so it is equally far from all."""
    cells = table.cells(at)
    declared = table.nominal.get(at, set())
    if not declared:
        cells = list(map(str.casefold, cells))
    most = max(FEWEST_LEVELS, LEVEL_CELLS // len(table))
    common = [cell for cell, count in Counter(cells).most_common(most) if count > 1]
    levels = [cell for cell in common if cell in declared or cell == "na" or not is_missing(cell)]
    place_of = {level: place for place, level in enumerate(levels)}
    places = np.array([place_of.get(cell, -1) for cell in cells])
    return places[:, None] == np.arange(len(levels))


def features_of(given: Given, drop: Sequence[str]) -> np.ndarray:
    """A row of scaled features for each row of the table. The columns that teach nothing are left out."""
    table = given.table
    used = _used_columns(given, drop)
    named = [at for at in used if columns.holds_categories(table, at)]
    measured = sorted(set(used) - set(named))
    numbers = _measurements(given, measured) if measured else np.zeros((len(table), 1))
    indicators = [_indicators(table, at) for at in named]
    width = numbers.shape[1] + sum(part.shape[1] for part in indicators)
    require("MKM_MAX_CELLS", len(table) * width, "the features would have {} cells", "Drop a column")
    variances = numbers.var(axis=0)
    deviation = math.sqrt(variances[variances > 0].mean()) if variances.any() else 1.0
    return np.hstack([numbers, *(LEVEL_WEIGHT * deviation * part for part in indicators)])
