"""The rows of a table that can be used, as numbers; and new rows, encoded as a training set was."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..limits import require
from ..spelling import option
from . import labels
from .formats.table import Table, hinting
from .opening import naming, open_table
from .transform import Transform
from .unlabelled import Custom, could_mark

LARGEST_VALUE = 1e100  # of a feature; no solver can handle the square of a larger one


class Rows(NamedTuple):
    """The fields of a `Dataset` that come from its source."""

    raw: np.ndarray
    y: np.ndarray
    rows: np.ndarray
    source_rows: int
    name: str
    notes: tuple[str, ...]
    alerts: tuple[str, ...]


def usable_rows(table: Table, transform: Transform, raw: np.ndarray, found: labels.Labels, name: str) -> Rows:
    kept = found.kept.copy()
    gaps = np.isnan(raw).any(axis=1) & kept
    if not kept.all():
        table.notes.append(f"{(~kept).sum()} rows of other classes left out")
    if gaps.any():
        if transform.missing == "refuse":
            row = int(gaps.argmax())
            feature = transform.features[int(np.isnan(raw[row]).argmax())]
            column = feature if feature in transform.columns else feature.rpartition("=")[0]
            raise InputError(
                f"row {table.lines[row]}, column {column!r}: missing or NaN ({gaps.sum()} rows have gaps). "
                f"Give {option('missing', 'drop')} to leave those rows out, or {option('missing', 'impute')} to "
                "fill in the mean."
            )
        table.notes.append(f"{gaps.sum()} rows with gaps {'dropped' if transform.missing == 'drop' else 'imputed'}")
        kept &= ~gaps | (transform.missing == "impute")
    if not kept.any():
        raise InputError("no rows are left to use")
    if np.abs(np.nan_to_num(raw)).max() > LARGEST_VALUE:
        raise InputError("it has values above 1e100, whose squares no solver can handle")
    notes = tuple(table.notes)
    alerts = tuple(table.warnings)
    return Rows(raw[kept], found.y[kept], np.flatnonzero(kept), len(table), name, notes, alerts)


def _labels_like(table: Table, at: int | None, transform: Transform, classes: tuple[str, str]) -> labels.Labels:
    cells = [""] * len(table) if at is None else table.cells(at)
    named = transform.unlabelled
    are_signs = [labels.key_of(name).value for name in classes] == [-1, 1]
    if named is None and table.libsvm and are_signs:
        named = Custom.LIBSVM.value
    return labels.match(cells, classes, {cell for cell in set(cells) if could_mark(cell, named)})


def rows_like(
    source: object,
    transform: Transform,
    classes: tuple[str, str],
    *,
    every_row: bool = False,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Rows:
    """New rows, encoded as a training set was. With `every_row`, none is dropped, and an unknown label is no error."""
    with naming(source) as name:
        table = open_table(source, header, decimal, encoding, sheet)
        with hinting(table.hint):
            return _rows_of(table, name, transform, classes, every_row)


def _rows_of(table: Table, name: str, transform: Transform, classes: tuple[str, str], every_row: bool) -> Rows:
    require("MKM_MAX_CELLS", len(table) * len(transform.columns), "the features would have {} cells")
    places = transform.locate(table)
    table.unused = set(range(len(table.names))) - {places[column] for column in transform.columns}
    at = places.get(transform.label) if transform.label else None
    found = _labels_like(table, at, transform, classes)
    if at is not None and not found.kept.all() and not transform.picked:
        row = int(found.kept.argmin())
        label = table.cells(at)[row][:40]
        problem = f"{table.place(row, at)}: the label {label!r} is neither {classes[0]!r} nor {classes[1]!r}"
        if not every_row:
            raise InputError(problem)
        table.warnings.append(problem + "; such rows are not scored")
    policy = transform
    if every_row:
        found = found._replace(kept=np.ones(len(table), bool))
        policy = replace(transform, missing="refuse" if transform.fill is None else "impute")
    return usable_rows(table, policy, transform.encode(table, places), found, name)
