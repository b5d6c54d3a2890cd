"""One entry for every source of data: files, names, DataFrames and arrays."""

import contextlib
import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..limits import require
from ..text import listing
from . import catalogue, labels, library, source
from .arff import is_arff, read_arff
from .dataset import Dataset
from .delimited import read_delimited
from .frames import from_frame, from_matrix, label_cells
from .libsvm import is_libsvm, read_libsvm
from .table import Table, is_missing
from .transform import Transform
from .workbook import read_workbook

MISSING_POLICIES = ("refuse", "drop", "impute")


def locate(name: str | os.PathLike[str]) -> Path:
    """A file, else a bundled instance, else one of the papers' data sets, else a file in MKM_DATA_DIR."""
    if os.path.exists(name):
        return Path(name)
    if os.fspath(name) in library.instances():
        return library.instances()[os.fspath(name)].path
    if os.fspath(name) in catalogue.ENTRIES:
        return catalogue.fetch(os.fspath(name))
    if (folder := os.environ.get("MKM_DATA_DIR")) and (path := Path(folder) / name).is_file():
        return path
    raise InputError("no such file, and no instance has this name (`mkm instances` lists them)")


def _table(origin: Any, header: bool | None, decimal: str | None) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be . or , not {decimal!r}")
    if not isinstance(origin, str | os.PathLike):
        return from_frame(origin) if hasattr(origin, "columns") else from_matrix(origin)
    notes: list[str] = []
    raw = source.load(locate(origin), notes)
    if raw.startswith(b"PK\x03\x04"):
        table = read_workbook(raw, header, notes)
    elif is_arff(text := source.decode(raw, notes)):
        table = read_arff(text, notes)
    else:
        table = read_libsvm(text, notes) if is_libsvm(text) else read_delimited(text, header, notes)
    table.decimal = decimal
    return table


@contextlib.contextmanager
def _naming(origin: Any) -> Iterator[str]:
    """Yields a short name for the source, and puts the file's name before any complaint about it."""
    is_path = isinstance(origin, str | os.PathLike)
    try:
        yield Path(origin).name if is_path else "data"
    except InputError as error:
        raise (type(error)(f"{origin}: {error}") if is_path else error) from None


def _label_column(table: Table, label: str | int | None) -> int | None:
    folded = [name.casefold() for name in table.names]
    if label == "none" and "none" not in folded:
        return None
    if label is not None:
        return table.find(label, "--label")
    if "label" in folded:
        return folded.index("label")
    likely = {"class", "target", "outcome", "diagnosis"}
    if folded[-1] not in likely and (other := [name for name in table.names if name.casefold() in likely]):
        table.warnings.append(f"the last column was taken as the label; give --label {other[0]} if you meant that one")
    elif not table.named and not table.libsvm and len(table.names) > 1 and _runs(table, 0) < _runs(table, -1) / 5:
        table.warnings.append("the rows are grouped by the first column; give --label 1 if that is the label")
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
            "Give --one-hot to encode text, --drop COLUMN to leave it out, or --label COLUMN if it is the label."
        )
    return {table.names[at]: sorted({c.casefold() for c in table.cells(at) if not is_missing(c)}) for at in words}


def _identifiers(transform: Transform, raw: np.ndarray) -> list[str]:
    found = []
    for name, column in zip(transform.features, raw.T[:1000]):
        if len(column) < 10 or (column != np.round(column)).any() or len(np.unique(column)) < 0.9 * len(column):
            continue
        called = re.search(r"(?i:(^|[\W_])(id|index|key|no|nr|row)$)|[a-z]I[dD]$", name)
        if called or np.ptp(column) < 1.1 * len(column) or np.median(column) > 1e5:
            found.append(f"column {name!r} looks like an ID, not a measurement; --drop {name} leaves it out")
    return found


def _assemble(table: Table, transform: Transform, raw: np.ndarray, found: labels.Labels, name: str) -> Dataset:
    kept, gaps = found.kept.copy(), np.isnan(raw).any(axis=1) & found.kept
    if not kept.all():
        table.notes.append(f"{(~kept).sum()} rows of other classes left out")
    if gaps.any():
        if transform.missing == "refuse":
            row = int(gaps.argmax())
            feature = transform.features[int(np.isnan(raw[row]).argmax())]
            column = feature if feature in transform.columns else feature.rpartition("=")[0]
            raise InputError(
                f"row {table.lines[row]}, column {column!r}: missing or NaN ({gaps.sum()} rows have gaps). "
                "Give --missing drop to leave those rows out, or --missing impute to fill in the mean."
            )
        table.notes.append(f"{gaps.sum()} rows with gaps {'dropped' if transform.missing == 'drop' else 'imputed'}")
        kept &= ~gaps | (transform.missing == "impute")
    if not kept.any():
        raise InputError("no rows are left to use")
    if np.abs(np.nan_to_num(raw)).max() > 1e100:
        raise InputError("it has values above 1e100, whose squares no solver can handle")
    rows, y = np.flatnonzero(kept), found.y[kept]
    notes, alerts = tuple(table.notes), tuple(table.warnings)
    return Dataset(raw[kept], y, y, rows, found.classes, transform, len(table), name, notes, alerts)


def _dataset(
    table: Table, name: str, label: Any, drop: Any, classes: Any, missing: str, one_hot: bool, zero_is_blank: bool
) -> Dataset:
    if missing not in MISSING_POLICIES:
        raise InputError(f"--missing must be one of {', '.join(MISSING_POLICIES)}; got {missing!r}")
    at = _label_column(table, label)
    dropped = {table.find(key, "--drop") for key in ([drop] if isinstance(drop, str | int) else drop)}
    if at in dropped:
        raise InputError(f"--drop names the label, {table.title(at or 0)}; choose another label with --label")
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
    data = _assemble(table, transform, raw, found, name)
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
    with _naming(source) as name:
        table = _table(source, header, decimal)
        return _dataset(table, name, label, drop, classes, missing, one_hot, table.libsvm)


def from_arrays(x: Any, y: Any = None, *, missing: str = "refuse", one_hot: bool = False) -> Dataset:
    """Features in an array or DataFrame, and labels. None and NaN mark an unlabelled row; so does 0 among -1 and +1."""
    table = _table(x, None, None)
    cells = [""] * len(table) if y is None else label_cells(y)
    if len(cells) != len(table):
        raise InputError(f"there are {len(table)} rows of features but {len(cells)} labels")
    name = "label" + "_" * max((len(name) for name in table.names if name.startswith("label")), default=0)
    table.names.append(name)
    table.columns.append(cells)
    return _dataset(table, "data", name, (), None, missing, one_hot, zero_is_blank=True)


def read_like(
    source: Any,
    transform: Transform,
    classes: tuple[str, str],
    *,
    every_row: bool = False,
    header: bool | None = None,
    decimal: str | None = None,
) -> Dataset:
    """New rows, encoded as a training set was. With `every_row`, none is dropped, and an unknown label is no error."""
    with _naming(source) as name:
        table = _table(source, header, decimal)
        require("MKM_MAX_CELLS", len(table) * len(transform.columns), "the features would have {} cells")
        places = transform.locate(table)
        at = places.get(transform.label) if transform.label else None
        cells = [""] * len(table) if at is None else table.cells(at)
        found = labels.match(cells, classes, table.libsvm)
        if at is not None and not found.kept.all() and not transform.picked:
            row = int(found.kept.argmin())
            problem = (
                f"{table.place(row, at)}: the label {cells[row][:40]!r} is neither {classes[0]!r} nor {classes[1]!r}"
            )
            if not every_row:
                raise InputError(problem)
            table.warnings.append(problem + "; such rows are not scored")
        policy = transform
        if every_row:
            found = found._replace(kept=np.ones(len(table), bool))
            policy = replace(transform, missing="refuse" if transform.fill is None else "impute")
        return replace(_assemble(table, policy, transform.encode(table, places), found, name), transform=transform)
