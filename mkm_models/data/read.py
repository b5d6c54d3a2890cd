"""From files, names, DataFrames and arrays to a `Dataset`: which column is the label, and which are features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..limits import LARGEST_WEIGHT
from ..spelling import option
from . import columns, labels
from .dataset import Dataset
from .formats.frames import label_cells
from .formats.table import Table, hinting
from .opening import naming, open_table
from .rows import usable_rows
from .transform import Transform

MISSING_POLICIES = ("refuse", "drop", "impute")


def _marker(table: Table, cells: list[str], chosen: list[str] | None, given: Any, zero_is_blank: bool) -> str | None:
    """The label that marks an unlabelled row."""
    if given is not None:
        marker = label_cells([given])[0]
        if not labels.occurs(marker, cells):
            table.warnings.append(f"{option('unlabelled_as')}: no row has the label {marker!r}")
        return marker
    if zero_is_blank and labels.zero_between(cells, chosen):
        advice = f"If -1 does, as in scikit-learn, give {option('unlabelled_as', -1)}"
        table.warnings.append(f"of the labels -1, 0 and 1, 0 was taken to mark unlabelled rows. {advice}")
        return "0"
    return None


def dataset_of(
    table: Table,
    name: str,
    label: Any,
    drop: Any,
    classes: Any,
    missing: str,
    one_hot: bool,
    unlabelled_as: Any,
    zero_is_blank: bool,
    sample_weight: Any,
) -> Dataset:
    if missing not in MISSING_POLICIES:
        raise InputError(f"{option('missing')} must be one of {', '.join(MISSING_POLICIES)}; got {missing!r}")
    at = columns.label_column(table, label)
    dropped = {table.find(key, "drop") for key in ([drop] if isinstance(drop, str | int) else drop)}
    if at in dropped:
        raise InputError(
            f"{option('drop')} names the label, {table.title(at or 0)}; choose another label with {option('label')}"
        )
    by_column = isinstance(sample_weight, str | int)
    weight_at = table.find(sample_weight, "sample_weight") if by_column else None
    if by_column and weight_at == at:
        raise InputError(f"{option('sample_weight')} names the label, {table.title(at or 0)}; see {option('label')}")
    table.unused = dropped | table.not_inputs
    skipped = table.unused | {at, weight_at, len(table.names) - 1 if table.libsvm else None}
    used = [column for column in range(len(table.names)) if column not in skipped]
    if not used:
        raise InputError("it has no feature columns beside the label")
    chosen = [str(c).strip() for c in (classes.split(",") if isinstance(classes, str) else classes or ())] or None
    columns.refuse_empty(table, used)
    cells = [""] * len(table) if at is None else table.cells(at)
    marker = _marker(table, cells, chosen, unlabelled_as, zero_is_blank)
    transform = Transform(
        layout=table.names,
        columns=[table.names[column] for column in used],
        label=None if at is None else table.names[at],
        named=table.named,
        libsvm=table.libsvm,
        levels=columns.levels(table, used, one_hot),
        missing=missing,
        picked=chosen is not None,
        unlabelled=None if unlabelled_as is None else marker,
    )
    where = "the label column" if at is None or table.libsvm else f"the label {table.title(at)}"
    found = labels.encode(cells, table.lines, where, chosen, marker)
    if not table.libsvm:
        table.notes.append("no labels" if at is None else f"label in {table.title(at)}")
    raw = transform.encode(table, {table.names[column]: column for column in used})
    table.warnings += columns.identifiers(transform, raw) + columns.totals(table, raw)
    data = Dataset.of(usable_rows(table, transform, raw, found, name), found.classes, transform)
    weights = None if sample_weight is None else _weights(table, weight_at, sample_weight, data.rows)
    return replace(data, transform=transform.fitted(data.raw), sample_weight=weights)


def _weights(table: Table, column: int | None, given: Any, rows: np.ndarray) -> np.ndarray:
    """Those of the rows in use, from a column or else from the `given` numbers."""
    try:
        weights = np.array(given, dtype=float) if column is None else table.numbers(column)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{option('sample_weight')} must be numbers: {error}") from None
    if weights.shape != (len(table),):
        raise InputError(
            f"{option('sample_weight')} needs a number for each of the {len(table)} rows; got the shape {weights.shape}"
        )
    if len(wrong := rows[~((weights[rows] >= 0) & (weights[rows] <= LARGEST_WEIGHT))]):
        where = (
            f"{option('sample_weight')}, row {wrong[0]} (from 0)" if column is None else table.place(wrong[0], column)
        )
        found = "missing or NaN" if np.isnan(weights[wrong[0]]) else f"{weights[wrong[0]]:g}"
        raise InputError(
            f"{where}: a weight must be a number from 0 to {LARGEST_WEIGHT:g}, not negative or NaN; it is {found}"
        )
    return weights[rows]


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
    encoding: str | None = None,
    sheet: str | None = None,
    unlabelled_as: Any = None,
    sample_weight: Any = None,
) -> Dataset:
    """Read a table of features and labels.

    Args:
        source: A file, the name of a bundled instance or of a paper's data set, or a DataFrame.
        label: The label column: a name, a position from 1, or `none`.
        drop: Columns to leave out.
        classes: The two classes to use. The second may be `rest`.
        missing: `refuse`, `drop` or `impute` rows with gaps.
        one_hot: Whether to encode text columns as 0/1 features.
        header: Whether the table has a header, if that is ambiguous.
        decimal: The decimal mark, likewise.
        encoding: The text's encoding, if it is not Unicode or Windows-1252.
        sheet: A workbook's sheet.
        unlabelled_as: The label that marks an unlabelled row.
        sample_weight: The column that has each row's weight.

    Returns:
        The rows.

    Example:
        ```python
        import mkm_models as mkm

        data = mkm.read("wine").split(0.3).scale("standard")
        print(data.classes, data.x.shape, len(data.test))
        ```
    """
    with naming(source) as name:
        table = open_table(source, header, decimal, encoding, sheet)
        with hinting(table.hint):
            return dataset_of(
                table, name, label, drop, classes, missing, one_hot, unlabelled_as, table.libsvm, sample_weight
            )


def from_arrays(
    x: Any,
    y: Any = None,
    *,
    missing: str = "refuse",
    one_hot: bool = False,
    unlabelled_as: Any = None,
    sample_weight: Any = None,
) -> Dataset:
    """Make a `Dataset` of features and labels that are in memory.

    Args:
        x: An array or a DataFrame, with a row for each point.
        y: The labels. None and NaN mark an unlabelled row, and so, with a warning, does 0 among -1 and +1.
        missing: `refuse`, `drop` or `impute` rows with gaps.
        one_hot: Whether to encode text columns as 0/1 features.
        unlabelled_as: Another label that marks an unlabelled row.
        sample_weight: A weight for each row.

    Returns:
        The rows.

    Example:
        ```python
        import mkm_models as mkm

        data = mkm.from_arrays([[0.0], [1.0], [4.0], [5.0]], ["low", None, None, "high"])
        assert mkm.solve(mkm.S3VM(data)).labels == ["low", "low", "high", "high"]
        ```
    """
    table = open_table(x)
    cells = [""] * len(table) if y is None else label_cells(y)
    if len(cells) != len(table):
        raise InputError(f"there are {len(table)} rows of features but {len(cells)} labels")
    name = "label" + "_" * max((len(name) for name in table.names if name.startswith("label")), default=0)
    table.names.append(name)
    table.columns.append(cells)
    return dataset_of(table, "data", name, (), None, missing, one_hot, unlabelled_as, True, sample_weight)
