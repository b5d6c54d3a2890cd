"""Rows to be predicted, read as the training data was."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data import Dataset, Transform
from ..data.rows import rows_like
from ..errors import InputError

FAR_OUT = 3.0  # a mean square; that of scaled training rows is at most 1
FEWEST_TO_JUDGE = 3  # rows
AS_SCALED = 1e-6  # how little scaling them afresh changes rows that are scaled already


def encoded(source: object, transform: Transform, classes: tuple[str, str], **options: Any) -> Dataset:
    if isinstance(source, Dataset):
        order = list(range(len(transform.features)))
        if source.transform.named and transform.named and set(transform.features) <= set(source.features):
            order = [source.features.index(name) for name in transform.features]
        elif len(source.features) != len(order) or (source.transform.named and transform.named):
            raise InputError("this Dataset's features are not those of the training data")
        return replace(source, raw=source.raw[:, order], transform=transform)
    if (
        isinstance(source, np.ndarray | list)
        and transform.levels
        and np.shape(source)[1:] == (len(transform.features),)
    ):
        transform = replace(transform, layout=transform.features, columns=transform.features, levels={})
    return Dataset.of(rows_like(source, transform, classes, every_row=True, **options), classes, transform)


def look_scaled(rows: Dataset) -> bool:
    """Whether the rows lie near 0, as scaled training rows do, and scaling would throw them far out."""
    if rows.transform.offset is None:
        return False
    before, after = (float(np.nanmean(values**2)) for values in (rows.raw, rows.x))
    if len(rows) >= FEWEST_TO_JUDGE:  # then even a slight second scaling shows
        again = rows.transform.fitted(rows.raw, rows.transform.scaling)
        unchanged = np.allclose(again.apply(rows.raw), rows.raw, atol=AS_SCALED)
        if unchanged and not np.allclose(rows.x, rows.raw, atol=AS_SCALED):
            return True
    return before < FAR_OUT < after / FAR_OUT
