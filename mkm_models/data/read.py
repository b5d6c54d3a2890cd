"""From files, names, DataFrames and arrays to a `Dataset`: which column is the label, and which are features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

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
from .unlabelled import Custom, markers_among

MISSING_POLICIES = ("refuse", "drop", "impute")


@dataclass(frozen=True, kw_only=True)
class _Wishes:
    """What the user has said about a table's columns, as `read` describes it."""

    label: str | int | None
    drop: Sequence[str | int] = ()
    classes: Sequence[object] | str | None = None
    missing: str
    one_hot: bool
    unlabelled_as: object
    sample_weight: ArrayLike | None

    def __post_init__(self) -> None:
        if self.missing not in MISSING_POLICIES:
            raise InputError(f"{option('missing')} must be one of {', '.join(MISSING_POLICIES)}; got {self.missing!r}")

    @property
    def chosen(self) -> list[str] | None:
        names = self.classes.split(",") if isinstance(self.classes, str) else self.classes or ()
        return [str(name).strip() for name in names] or None

    @property
    def marker(self) -> str | None:
        return None if self.unlabelled_as is None else label_cells([self.unlabelled_as])[0]


def _feature_columns(table: Table, wishes: _Wishes, label_at: int | None, weight_at: int | None) -> list[int]:
    keys = [wishes.drop] if isinstance(wishes.drop, str | int) else wishes.drop
    dropped = {table.find(key, "drop") for key in keys}
    if label_at is not None and label_at in dropped:
        raise InputError(
            f"{option('drop')} names the label, {table.title(label_at)}; choose another label with {option('label')}"
        )
    if label_at is not None and label_at == weight_at:
        raise InputError(f"{option('sample_weight')} names the label, {table.title(label_at)}; see {option('label')}")
    table.unused = dropped | table.not_inputs | ({label_at} if label_at is not None else set())
    skipped = table.unused | {weight_at, len(table.names) - 1 if table.libsvm else None}
    used = [at for at in range(len(table.names)) if at not in skipped]
    if not used:
        raise InputError("it has no feature columns beside the label")
    for at in used:
        if columns.is_empty(table, at):
            raise InputError(f"{table.title(at)} has no values at all; {option('drop', table.names[at])} leaves it out")
    return used


def _labels(table: Table, wishes: _Wishes, at: int | None, custom: Custom) -> labels.Labels:
    cells = [""] * len(table) if at is None else table.cells(at)
    where = "the label column" if at is None or table.libsvm else f"the label {table.title(at)}"
    markers = markers_among(cells, where, custom, wishes.marker, wishes.chosen or ())
    table.warnings += markers.warnings
    if not table.libsvm:
        table.notes.append("no labels" if at is None else f"label in {table.title(at)}")
    return labels.encode(cells, table.lines, where, wishes.chosen, markers.values)


def _dataset(table: Table, name: str, wishes: _Wishes, custom: Custom) -> Dataset:
    label_at = columns.label_column(table, wishes.label)
    weight_at = None
    if isinstance(wishes.sample_weight, str | int):
        weight_at = table.find(wishes.sample_weight, "sample_weight")
    used = _feature_columns(table, wishes, label_at, weight_at)
    transform = Transform(
        layout=table.names,
        columns=[table.names[at] for at in used],
        label=None if label_at is None else table.names[label_at],
        named=table.named,
        libsvm=table.libsvm,
        levels=columns.levels(table, used, wishes.one_hot, fills_gaps=wishes.missing != "refuse"),
        missing=wishes.missing,
        picked=wishes.chosen is not None,
        unlabelled=wishes.marker,
    )
    found = _labels(table, wishes, label_at, custom)
    raw = transform.encode(table, {table.names[at]: at for at in used})
    table.warnings += columns.identifiers(transform.features, raw)
    if columns.ends_in_a_total(raw):
        table.warnings.append(
            f"row {table.lines[-1]} looks like a total of the rows above, but does not say so, and was read as data"
        )
    data = Dataset.of(usable_rows(table, transform, raw, found, name), found.classes, transform)
    weights = None if wishes.sample_weight is None else _weights(table, weight_at, wishes.sample_weight, data.rows)
    return replace(data, transform=transform.fitted(data.raw), sample_weight=weights)


def _weights(table: Table, column: int | None, given: ArrayLike, rows: np.ndarray) -> np.ndarray:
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
    is_allowed = (weights[rows] >= 0) & (weights[rows] <= LARGEST_WEIGHT)
    if not is_allowed.all():
        row = rows[is_allowed.argmin()]
        where = f"{option('sample_weight')}, row {row} (from 0)" if column is None else table.place(row, column)
        found = "missing or NaN" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise InputError(
            f"{where}: a weight must be a number from 0 to {LARGEST_WEIGHT:g}, not negative or NaN; it is {found}"
        )
    return weights[rows]


def read(
    source: object,
    *,
    label: str | int | None = None,
    drop: Sequence[str | int] = (),
    classes: Sequence[object] | str | None = None,
    missing: str = "refuse",
    one_hot: bool = False,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    unlabelled_as: object = None,
    sample_weight: ArrayLike | None = None,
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
        encoding: The text's encoding, if it is not UTF-8, Windows-1252, or marked by a byte order mark.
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
    wishes = _Wishes(
        label=label,
        drop=drop,
        classes=classes,
        missing=missing,
        one_hot=one_hot,
        unlabelled_as=unlabelled_as,
        sample_weight=sample_weight,
    )
    with naming(source) as name:
        table = open_table(source, header, decimal, encoding, sheet)
        with hinting(table.hint):
            return _dataset(table, name, wishes, Custom.LIBSVM if table.libsvm else Custom.NONE)


def from_arrays(
    x: object,
    y: object = None,
    *,
    missing: str = "refuse",
    one_hot: bool = False,
    unlabelled_as: object = None,
    sample_weight: ArrayLike | None = None,
) -> Dataset:
    """Make a `Dataset` of features and labels that are in memory.

    Args:
        x: An array or a DataFrame, with a row for each point.
        y: The labels. None, NaN and "" mark an unlabelled row. If there is none, so does 0 among -1 and +1.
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
    wishes = _Wishes(
        label=name, missing=missing, one_hot=one_hot, unlabelled_as=unlabelled_as, sample_weight=sample_weight
    )
    return _dataset(table, "data", wishes, Custom.LIBSVM)
