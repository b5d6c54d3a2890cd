"""Any table, dense or sparse and of any width, as the principal coordinates of its scaled rows."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

# Columns whose ranges are within this factor of the median range have one unit, as pixels do, and are left as they are.
SAME_UNIT, SAME_UNIT_IF_SPARSE = 1.6, 20.0
SPARSE = 0.1  # the share of entries that are not 0
NOISE = 1e-10  # a principal axis with less than this share of the first one's variance is dropped
OUTSIDE = 1e-4  # a row with less than this share of its squared length outside the span counts as inside


def _array(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def _squares(x: Any, axis: int) -> np.ndarray:
    return np.asarray((x.multiply(x) if sparse.issparse(x) else x * x).sum(axis=axis)).ravel()


def _known_means(x: Any) -> np.ndarray:
    """Of each column, without its gaps. scikit-learn's imputer would take a minute for a few million sparse ones."""
    if sparse.issparse(x):
        sums, gaps = (np.bincount(x.indices, part, x.shape[1]) for part in (np.nan_to_num(x.data), np.isnan(x.data)))
    else:
        sums, gaps = np.nansum(x, axis=0), np.isnan(x).sum(axis=0)
    return sums / np.maximum(x.shape[0] - gaps, 1)


def _scales(x: Any) -> np.ndarray:
    """What each column is multiplied by: 1 over its standard deviation, or the same for all."""
    ranges = _array(x.max(axis=0) - x.min(axis=0)).ravel()
    if not ranges.any():
        return np.ones(len(ranges))
    is_sparse = (x != 0).sum() < SPARSE * x.shape[0] * x.shape[1]
    if ranges.max() <= (SAME_UNIT_IF_SPARSE if is_sparse else SAME_UNIT) * np.median(ranges[ranges > 0]):
        return np.full(len(ranges), 1 / ranges.max())
    if sparse.issparse(x):
        variances = np.maximum(_squares(x, 0) / x.shape[0] - np.ravel(x.mean(axis=0)) ** 2, NOISE * ranges**2)
    else:
        variances = x.var(axis=0)
    return np.divide(1, np.sqrt(variances), out=np.zeros(len(ranges)), where=ranges > 0)


class Space:
    """Calling it gives the coordinates of rows, the widest axis first. Distances to the training rows are kept.

    For that, the last coordinate is a row's distance from the training rows' span. A gap counts as its column's mean.
    """

    def __init__(self, x: Any) -> None:
        self._fillings = _known_means(x)
        x = self._filled(x)
        self._scales, self._shift = _scales(x), np.zeros(x.shape[1]) if sparse.issparse(x) else x.mean(axis=0)
        rows = self._scaled(x)
        self._mean = np.ravel(rows.mean(axis=0))
        self._rows = rows if rows.shape[1] > rows.shape[0] else None  # then the axes are sums of the rows
        if self._rows is None:
            products = _array(rows.T @ rows) - rows.shape[0] * np.outer(self._mean, self._mean)
        else:
            self._on_mean = rows @ self._mean
            products = self._centred_products(rows)
        values, vectors = linalg.eigh(products, driver="evd")
        kept = np.flatnonzero(values > NOISE * max(values[-1], NOISE))[::-1]
        self._axes = vectors[:, kept] / (1 if self._rows is None else np.sqrt(values[kept]))

    def _filled(self, x: Any) -> Any:
        if not sparse.issparse(x):
            return np.where(np.isnan(x), self._fillings, x)
        entries = np.where(np.isnan(x.data), self._fillings[x.indices], x.data)
        return sparse.csr_array((entries, x.indices.copy(), x.indptr.copy()), x.shape)

    def _scaled(self, x: Any) -> Any:
        if sparse.issparse(x) and not self._shift.any():
            return x @ sparse.diags_array(self._scales)
        return (_array(x) - self._shift) * self._scales

    def _centred_products(self, rows: Any) -> np.ndarray:
        assert self._rows is not None
        products = _array(rows @ self._rows.T) - self._on_mean
        return products - (rows @ self._mean - self._mean @ self._mean)[:, None]

    def __call__(self, x: Any) -> np.ndarray:
        rows = self._scaled(self._filled(x))
        if self._rows is None:
            inside = rows @ self._axes - self._mean @ self._axes
        else:
            inside = self._centred_products(rows) @ self._axes
        squares = _squares(rows, 1) - 2 * (rows @ self._mean) + self._mean @ self._mean
        outside = squares - _squares(inside, 1)
        return np.column_stack([inside, np.sqrt(np.where(outside > OUTSIDE * squares, outside, 0))])
