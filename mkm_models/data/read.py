"""From files, names, DataFrames and arrays to a `Dataset`: which column is the label, and which are features."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..spelling import option
from ..text import listing
from . import labels
from .dataset import Dataset
from .formats.frames import label_cells
from .formats.table import Table, is_missing
from .opening import naming, open_table
from .rows import usable_rows
from .transform import Transform

MISSING_POLICIES = ("refuse", "drop", "impute")


def _label_column(table: Table, label: str | int | None) -> int | None:
    folded = [name.casefold() for name in table.names]
    if label == "none" and "none" not in folded:
        return None
    if label is not None:
        return table.find(label, "label")
    if "label" in folded:
        return folded.index("label")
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


def _runs(table: Table, at: int) -> float:
    """How often a column's value changes; infinite if it does not come in blocks of one value each."""
    cells = table.cells(at)
    changes = sum(a != b for a, b in itertools.pairwise(cells))
    return changes if at or 0 < changes == len(set(cells)) - 1 else math.inf


def _levels(table: Table, used: list[int], one_hot: bool) -> dict[str, list[str]]:
    words = [at for at in used if table.is_text(at)]
    if words and not one_hot:
        cells = table.cells(words[0])
        row = next(row for row, cell in enumerate(cells) if not is_missing(cell) and table.number(cell) is None)
        others = f" So do {listing(table.title(at) for at in words[1:])}." * (len(words) > 1)
        raise InputError(
            f"{table.title(words[0])} holds text, such as {cells[row][:40]!r} on row {table.lines[row]}.{others} "
            f"Give {option('one_hot')} to encode text, {option('drop')} to leave it out, or {option('label')} if "
            "it is the label."
        )
    return {table.names[at]: sorted({c.casefold() for c in table.cells(at) if not is_missing(c)}) for at in words}


def _identifiers(transform: Transform, raw: np.ndarray) -> list[str]:
    found = []
    for name, column in zip(transform.features, raw.T[:1000]):
        if len(column) < 10 or (column != np.round(column)).any() or len(np.unique(column)) < 0.9 * len(column):
            continue
        called = re.search(r"(?i:(^|[\W_])(id|index|key|no|nr|row)$)|[a-z]I[dD]$", name)
        if called or np.ptp(column) < 1.1 * len(column) or np.median(column) > 1e5:
            found.append(f"column {name!r} looks like an ID, not a measurement; {option('drop', name)} leaves it out")
    return found


def _dataset(
    table: Table, name: str, label: Any, drop: Any, classes: Any, missing: str, one_hot: bool, zero_is_blank: bool
) -> Dataset:
    if missing not in MISSING_POLICIES:
        raise InputError(f"{option('missing')} must be one of {', '.join(MISSING_POLICIES)}; got {missing!r}")
    at = _label_column(table, label)
    dropped = {table.find(key, "drop") for key in ([drop] if isinstance(drop, str | int) else drop)}
    if at in dropped:
        raise InputError(
            f"{option('drop')} names the label, {table.title(at or 0)}; choose another label with {option('label')}"
        )
    skipped = dropped | {at, len(table.names) - 1 if table.libsvm else None}
    used = [column for column in range(len(table.names)) if column not in skipped]
    if not used:
        raise InputError("it has no feature columns beside the label")
    chosen = [str(c).strip() for c in (classes.split(",") if isinstance(classes, str) else classes or ())] or None
    transform = Transform(
        layout=table.names,
        columns=[table.names[column] for column in used],
        label=None if at is None else table.names[at],
        named=table.named,
        libsvm=table.libsvm,
        levels=_levels(table, used, one_hot),
        missing=missing,
        picked=chosen is not None,
    )
    where = "the label column" if at is None or table.libsvm else f"the label {table.title(at)}"
    found = labels.encode(
        [""] * len(table) if at is None else table.cells(at), table.lines, where, chosen, zero_is_blank
    )
    if not table.libsvm:
        table.notes.append("no labels" if at is None else f"label in {table.title(at)}")
    raw = transform.encode(table, {table.names[column]: column for column in used})
    table.warnings += _identifiers(transform, raw)
    data = Dataset.of(usable_rows(table, transform, raw, found, name), found.classes, transform)
    return replace(data, transform=transform.fitted(data.raw))


def read(
    source: Any,
    *,
    label: str | int | None = None,
    drop: Sequence[str | int] = (),
    classes: Sequence[Any] | str | None = None,
    missing: str = "refuse",
    one_hot: bool = False,
    header: bool | None = None,
    decimal: str | None = None,
) -> Dataset:
    """Read a file, a named instance or a DataFrame. The options are those of the command line."""
    with naming(source) as name:
        table = open_table(source, header, decimal)
        return _dataset(table, name, label, drop, classes, missing, one_hot, table.libsvm)


def from_arrays(x: Any, y: Any = None, *, missing: str = "refuse", one_hot: bool = False) -> Dataset:
    """Features in an array or DataFrame, and labels. None and NaN mark an unlabelled row; so does 0 among -1 and +1."""
    table = open_table(x, None, None)
    cells = [""] * len(table) if y is None else label_cells(y)
    if len(cells) != len(table):
        raise InputError(f"there are {len(table)} rows of features but {len(cells)} labels")
    name = "label" + "_" * max((len(name) for name in table.names if name.startswith("label")), default=0)
    table.names.append(name)
    table.columns.append(cells)
    return _dataset(table, "data", name, (), None, missing, one_hot, zero_is_blank=True)
