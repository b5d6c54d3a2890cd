"""Arrays and DataFrames as tables."""

from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...limits import require
from .table import Column, Table, distinct_names

if TYPE_CHECKING:
    import pandas as pd


def _text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()


def label_cells(values: object) -> list[str]:
    """Values as text, with "" for None and NaN, and 1.0 as "1"."""
    import pandas as pd

    array = np.asarray(values, dtype=object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"the labels must be one value a row; got an array of shape {array.shape}")
    gaps = pd.isna(array).tolist()
    return ["" if gap else _text(value) for value, gap in zip(array.tolist(), gaps)]


def from_frame(frame: "pd.DataFrame") -> Table:
    names = distinct_names([str(name) for name in frame.columns])
    if not frame.size:
        raise InputError("the DataFrame is empty")
    columns: list[Column] = [
        column.to_numpy(dtype=float, na_value=np.nan) if column.dtype.kind in "iuf" else label_cells(column)
        for _, column in frame.items()
    ]
    kinds = enumerate(frame.dtypes)
    nominal = {at: set(label_cells(kind.categories)) for at, kind in kinds if kind.name == "category"}
    named = not all(isinstance(name, int | np.integer) for name in frame.columns)
    return Table(names, columns, range(len(frame)), named=named, notes=["DataFrame"], nominal=nominal)


def from_matrix(values: object) -> Table:
    if hasattr(values, "toarray") and hasattr(values, "shape"):
        require("MKM_MAX_CELLS", values.shape[0] * values.shape[1], "the dense features would have {} cells")
        values = values.toarray()
    try:
        matrix = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the features must be numbers, in rows of one length ({error})") from None
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"the features must be a non-empty array of rows by columns; got shape {matrix.shape}")
    names = [str(at) for at in range(1, matrix.shape[1] + 1)]
    return Table(names, list(matrix.T), range(len(matrix)), named=False, notes=["array"])
