"""Small conic programs for Clarabel, written in named blocks of variables, where Pyomo would be too slow."""

import math
from typing import Any, TypeAlias

import clarabel
import numpy as np
from scipy import sparse

# A sparse matrix with a row for each entry of a vector, a column for each variable, and a last one for the constant.
Affine: TypeAlias = sparse.csr_matrix


class ConicProgram:
    """min xᵀPx / 2 + cost · x, with affine expressions in cones. `program["w"]` is the expression of a block."""

    def __init__(self, **sizes: int) -> None:
        ends = np.cumsum(list(sizes.values())).tolist()
        self.columns = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends)}
        self.size = ends[-1]
        self._identity = sparse.identity(self.size + 1, format="csr")
        self.one = self._identity[self.size :]
        self.rows: list[Affine] = []
        self.cones: list[Any] = []

    def __getitem__(self, name: str) -> Affine:
        return self._identity[self.columns[name]]

    def zero(self, expression: Affine) -> None:
        self._add(expression, [clarabel.ZeroConeT(expression.shape[0])])

    def nonnegative(self, *expressions: Affine) -> None:
        stacked = sparse.vstack(expressions, format="csr")
        self._add(stacked, [clarabel.NonnegativeConeT(stacked.shape[0])])

    def in_ball(self, expression: Affine) -> None:
        self._add(sparse.vstack([self.one, expression]), [clarabel.SecondOrderConeT(1 + expression.shape[0])])

    def squares_below(self, t: Affine, r: Affine) -> None:
        """t_j² ≤ r_j for each j, which is ‖(r_j - 1, 2 t_j)‖ ≤ r_j + 1."""
        count = t.shape[0]
        ones = repeated(self.one, count)
        by_cone = np.arange(3 * count).reshape(3, -1).T.ravel()
        rows = sparse.vstack([r + ones, r - ones, 2 * t], format="csr")[by_cone]
        self._add(rows, [clarabel.SecondOrderConeT(3)] * count)

    def semidefinite(self, upper_triangle: Affine, order: int) -> None:
        """The entries go column by column."""
        j, i = np.tril_indices(order)
        self._add(sparse.diags(np.where(i == j, 1, math.sqrt(2))) @ upper_triangle, [clarabel.PSDTriangleConeT(order)])

    def _add(self, rows: Affine, cones: list[Any]) -> None:
        self.rows.append(rows)
        self.cones += cones

    def matrices(self) -> tuple[sparse.csc_matrix, np.ndarray]:
        """A and b, where b - Ax lies in the cones."""
        rows = sparse.vstack(self.rows, format="csc")
        return -rows[:, :-1], rows[:, -1].toarray().ravel()


def repeated(scalar: Affine, count: int) -> Affine:
    return scalar[[0] * count]


def times(matrix: np.ndarray, expression: Affine) -> Affine:
    """A dense matrix, or a vector as one row, times an expression."""
    return sparse.csr_matrix(np.atleast_2d(matrix), dtype=float) @ expression


def quiet_settings(seconds: float) -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.time_limit = False, 1, float(seconds)
    return settings
