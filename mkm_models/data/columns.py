"""What each column of a table is: the label, numbers or categories. An option beats the file, which beats a guess."""

import itertools
import math
import re

import numpy as np

from ..errors import InputError
from ..spelling import option
from ..text import listing
from .formats.table import Table, decoration, is_missing
from .transform import Transform

NEARLY_UNIQUE = 0.9  # distinct values for each row
FEWEST_TO_JUDGE = 10  # rows
FEWEST_TO_SUM, AS_PRINTED = 4, 1e-3  # rows above a total; and how closely it matches their sum


def label_column(table: Table, label: str | int | None) -> int | None:
    folded = [name.casefold() for name in table.names]
    if label == "none" and "none" not in folded:
        return None
    if label is not None:
        return table.find(label, "label")
    if table.label is not None:
        return table.label
    if "label" in folded:
        return folded.index("label")
    if _only_the_first_can_be_the_label(table):
        table.notes.append("the label first")
        return 0
    likely = {"class", "target", "outcome", "diagnosis"}
    if folded[-1] not in likely and (other := [name for name in table.names if name.casefold() in likely]):
        table.warnings.append(
            f"the last column was taken as the label; give {option('label', other[0])} if you meant that one"
        )
    elif not table.named and not table.libsvm and len(table.names) > 1 and _runs(table, 0) < _runs(table, -1) / 5:
        table.warnings.append(
            f"the rows are grouped by the first column; give {option('label', 1)} if that is the label"
        )
    return len(table.names) - 1


def _only_the_first_can_be_the_label(table: Table) -> bool:
    """As in Brooks's validation files: no header, -1 or 1 in the first column, and measurements in the last."""
    if table.named or table.libsvm or len(table) < FEWEST_TO_JUDGE:
        return False
    has_signs_first = {cell.removeprefix("+") for cell in table.cells(0)} == {"-1", "1"}
    return has_signs_first and len(set(table.cells(-1))) > NEARLY_UNIQUE * len(table)


def _runs(table: Table, at: int) -> float:
    """How often a column's value changes; infinite if it does not come in blocks of one value each."""
    cells = table.cells(at)
    changes = sum(a != b for a, b in itertools.pairwise(cells))
    return changes if at or 0 < changes == len(set(cells)) - 1 else math.inf


def _refuse_text(table: Table, words: list[int]) -> None:
    cells = table.cells(words[0])
    row = next(row for row, cell in enumerate(cells) if not is_missing(cell) and table.number(cell) is None)
    if advice := decoration(cells[row]):
        raise InputError(f"{table.place(row, words[0])}: {advice}")
    others = f" So do {listing(table.title(at) for at in words[1:])}." if len(words) > 1 else ""
    raise InputError(
        f"{table.title(words[0])} holds text, such as {cells[row][:40]!r} on row {table.lines[row]}.{others} "
        f"Give {option('one_hot')} to encode text, {option('drop')} to leave it out, or {option('label')} if "
        "it is the label."
    )


def _categories(table: Table, at: int) -> list[str]:
    """A column's values. Case is ignored, unless the file declares two that differ only in case."""
    declared, cells = table.nominal.get(at, set()) - {"?", ""}, set(table.cells(at))
    found = {cell for cell in cells if cell in declared or not is_missing(cell)}
    if advice := next(filter(None, map(decoration, sorted(found))), None):
        table.warnings.append(f"{table.title(at)} was encoded as categories: {advice}")
    if len(table) >= FEWEST_TO_JUDGE and len(found) >= NEARLY_UNIQUE * len(table):
        drop = option("drop", table.names[at])
        table.warnings.append(f"{table.title(at)} differs in nearly every row, so it teaches nothing; see {drop}")
    if "NA" in cells - found:
        table.warnings.append(f"{table.title(at)}: NA was read as a gap. If it is a category, spell it another way.")
    if len({value.casefold() for value in declared}) < len(declared):
        return sorted(found)
    return sorted({cell.casefold() for cell in found})


def levels(table: Table, used: list[int], one_hot: bool) -> dict[str, list[str]]:
    """The values of each column that is to be encoded as categories."""
    if one_hot:
        table.unused |= table.nominal.keys()
        return {table.names[at]: _categories(table, at) for at in used if at in table.nominal or table.is_text(at)}
    if words := [at for at in used if table.is_text(at)]:
        _refuse_text(table, words)
    if coded := [table.title(at) for at in used if len(table.nominal.get(at, ())) > 2]:
        table.warnings.append(
            f"the codes of the categories in {listing(coded)} were read as numbers; see {option('one_hot')}"
        )
    return {}


def refuse_empty(table: Table, used: list[int]) -> None:
    for at in used:
        column, declared = table.columns[at], table.nominal.get(at, set())
        if isinstance(column, np.ndarray):
            empty = bool(np.isnan(column).all())
        else:
            empty = all(is_missing(cell) and cell not in declared for cell in column)
        if empty:
            raise InputError(f"{table.title(at)} has no values at all; {option('drop', table.names[at])} leaves it out")


def is_called_an_identifier(name: str) -> bool:
    return re.search(r"(?i:(^|[\W_])(id|index|key|no|nr|row)$)|[a-z]I[dD]$", name) is not None


def is_distinct_and_whole(column: np.ndarray) -> bool:
    is_whole = len(column) >= FEWEST_TO_JUDGE and bool((column == np.round(column)).all())
    return is_whole and len(np.unique(column)) >= NEARLY_UNIQUE * len(column)


def identifiers(transform: Transform, raw: np.ndarray) -> list[str]:
    found = []
    for name, column in zip(transform.features, raw.T[:1000]):
        if not is_distinct_and_whole(column):
            continue
        if is_called_an_identifier(name) or np.ptp(column) < 1.1 * len(column) or np.median(column) > 1e5:
            found.append(f"column {name!r} looks like an ID, not a measurement; {option('drop', name)} leaves it out")
    return found


def totals(table: Table, raw: np.ndarray) -> list[str]:
    """A warning about a last row that is the sum of the others."""
    if len(raw) <= FEWEST_TO_SUM:
        return []
    sums = np.nansum(raw[:-1], axis=0)
    telling = ~np.isnan(raw[-1]) & (np.abs(sums) > np.nanmax(np.abs(np.nan_to_num(raw[:-1])), axis=0))
    if not telling.any() or np.isclose(raw[-1], sums, rtol=AS_PRINTED)[telling].mean() <= 0.5:
        return []
    return [
        f"row {table.lines[-1]} looks like a total of the rows above. It is read as data, and even without a label it "
        "sets the scaling; delete it."
    ]
