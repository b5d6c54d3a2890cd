"""Any table, dense or sparse and of any width, as the principal coordinates of its scaled rows."""

import numpy as np
from scipy import linalg

from .scaling import NOISE, Matrix, Scaling, as_array, squares

OUTSIDE = 1e-4  # a row with less than this share of its squared length outside the span counts as inside


class Space:
    """Calling it gives the coordinates of rows, the widest axis first. Distances to the training rows are kept.

    For that, the last coordinate is a row's distance from the training rows' span.
    """

    def __init__(self, x: Matrix, rescale: bool) -> None:
        self._scaling = Scaling(x, rescale)
        rows = self._scaling(x)
        self._mean = np.ravel(rows.mean(axis=0))
        self._rows = rows if rows.shape[1] > rows.shape[0] else None  # then the axes are sums of the rows
        if self._rows is None:
            products = as_array(rows.T @ rows) - rows.shape[0] * np.outer(self._mean, self._mean)
        else:
            self._on_mean = rows @ self._mean
            products = self._centred_products(rows)
        values, vectors = linalg.eigh(products, driver="evd")
        kept = np.flatnonzero(values > NOISE * max(values[-1], NOISE))[::-1]
        self._axes = vectors[:, kept] / (1 if self._rows is None else np.sqrt(values[kept]))

    def _centred_products(self, rows: Matrix) -> np.ndarray:
        assert self._rows is not None
        products = as_array(rows @ self._rows.T) - self._on_mean
        return products - (rows @ self._mean - self._mean @ self._mean)[:, None]

    def __call__(self, x: Matrix) -> np.ndarray:
        rows = self._scaling(x)
        if self._rows is None:
            inside = rows @ self._axes - self._mean @ self._axes
        else:
            inside = self._centred_products(rows) @ self._axes
        lengths = squares(rows, 1) - 2 * (rows @ self._mean) + self._mean @ self._mean
        outside = lengths - squares(inside, 1)
        return np.column_stack([inside, np.sqrt(np.where(outside > OUTSIDE * lengths, outside, 0))])
