"""Columns of any unit, with gaps and wild cells, brought to one scale."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_array

# Columns whose ranges are within this factor of the median range have one unit, as pixels do, and keep their ratios.
SAME_UNIT = 1.6
SAME_UNIT_IF_SPARSE = 20.0
SPARSE = 0.1  # the share of entries that are not 0
NOISE = 1e-10  # a variance below this share of a larger one is rounding error
TAIL = 0.05  # the share of a column's cells, at each end, that are outside its bulk
WILD = 3.0  # a cell is wild if it is more than so many widths of the bulk outside it
FEWEST_FOR_WILD = 8  # cells


def as_array(matrix: Matrix) -> np.ndarray:
    return np.asarray(matrix) if isinstance(matrix, np.ndarray) else matrix.toarray()


def squares(x: Matrix, axis: int) -> np.ndarray:
    return np.asarray((x * x).sum(axis=axis)).ravel()


def _known_means(x: Matrix) -> np.ndarray:
    """Of each column, without its gaps. scikit-learn's imputer would take a minute for a few million sparse ones."""
    if isinstance(x, np.ndarray):
        sums = np.nansum(x, axis=0)
        gaps = np.isnan(x).sum(axis=0)
    else:
        sums = np.bincount(x.indices, np.nan_to_num(x.data), x.shape[1])
        gaps = np.bincount(x.indices, np.isnan(x.data), x.shape[1])
    return sums / np.maximum(x.shape[0] - gaps, 1)


def _is_mostly_zero(x: Matrix) -> bool:
    return bool((x != 0).sum() < SPARSE * x.shape[0] * x.shape[1])


def _have_one_unit(ranges: np.ndarray, factor: float) -> bool:
    return not ranges.any() or ranges.max() <= factor * np.median(ranges[ranges > 0])


def _limits(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """To what each column is held: one width of its bulk beyond the cells that are not wild. Most need no limit."""
    ordered = np.sort(x, axis=0)  # with the gaps last
    counts = np.count_nonzero(~np.isnan(x), axis=0)
    tail = np.where(counts >= FEWEST_FOR_WILD, np.ceil(TAIL * counts), 0).astype(int)
    columns = np.arange(x.shape[1])
    bulk_low = ordered[tail, columns]
    bulk_high = ordered[counts - 1 - tail, columns]
    width = np.nan_to_num(bulk_high - bulk_low)
    ranges = np.nan_to_num(ordered[counts - 1, columns] - ordered[0])
    if _have_one_unit(ranges, SAME_UNIT) and ranges.max() <= WILD * width.max():  # a pixel that is seldom lit is tame
        width = np.zeros_like(width)
    is_low = (x < bulk_low - WILD * width) & (width > 0)
    is_high = (x > bulk_high + WILD * width) & (width > 0)
    lowest_tame = ordered[is_low.sum(axis=0), columns]
    highest_tame = ordered[counts - 1 - is_high.sum(axis=0), columns]
    low = np.where(is_low.any(axis=0), np.maximum(lowest_tame, bulk_low - (WILD - 1) * width) - width, -np.inf)
    high = np.where(is_high.any(axis=0), np.minimum(highest_tame, bulk_high + (WILD - 1) * width) + width, np.inf)
    return low, high


def _factors(x: Matrix) -> np.ndarray:
    """What each column is multiplied by: 1 over its standard deviation, or the same for all."""
    ranges = as_array(x.max(axis=0) - x.min(axis=0)).ravel()
    if _have_one_unit(ranges, SAME_UNIT_IF_SPARSE if _is_mostly_zero(x) else SAME_UNIT):
        return np.full(len(ranges), 1 / (ranges.max() or 1))
    if isinstance(x, np.ndarray):
        variances = x.var(axis=0)
    else:
        variances = np.maximum(squares(x, 0) / x.shape[0] - np.ravel(x.mean(axis=0)) ** 2, NOISE * ranges**2)
    return np.divide(1, np.sqrt(variances), out=np.zeros(len(ranges)), where=ranges > 0)


class Scaling:
    """Calling it scales rows as the ones that it was made from. A gap counts as its column's mean.

    With `rescale` False it only fills the gaps, and centres dense rows.
    """

    def __init__(self, x: Matrix, rescale: bool = True) -> None:
        self._is_dense = isinstance(x, np.ndarray)
        self._low: np.ndarray | float = -np.inf
        self._high: np.ndarray | float = np.inf
        if rescale and isinstance(x, np.ndarray) and not _is_mostly_zero(x):
            self._low, self._high = _limits(x)
        x = self._tamed(x)
        self._fillings = _known_means(x)
        self._factors = _factors(self._filled(x)) if rescale else np.ones(x.shape[1])

    def is_wild(self, x: np.ndarray) -> np.ndarray:
        return (x < self._low) | (x > self._high)

    def _tamed(self, x: Matrix) -> Matrix:
        return np.clip(as_array(x), self._low, self._high) if self._is_dense else sparse.csr_array(x)

    def _filled(self, x: Matrix) -> Matrix:
        if isinstance(x, np.ndarray):
            return np.where(np.isnan(x), self._fillings, x)
        entries = np.where(np.isnan(x.data), self._fillings[x.indices], x.data)
        return sparse.csr_array((entries, x.indices.copy(), x.indptr.copy()), x.shape)

    def __call__(self, x: Matrix) -> Matrix:
        x = self._filled(self._tamed(x))
        if self._is_dense:
            return (x - self._fillings) * self._factors
        return x @ sparse.diags_array(self._factors)
