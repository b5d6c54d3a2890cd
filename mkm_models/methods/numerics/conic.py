"""Small conic programs for Clarabel, written in named blocks of variables, where Pyomo would be too slow."""

import math
from typing import TypeAlias

import clarabel
import numpy as np
from scipy import sparse

# A sparse matrix with a row for each entry of a vector, a column for each variable, and a last one for the constant.
Affine: TypeAlias = sparse.csr_matrix


class ConicProgram:
    """min xᵀPx / 2 + cost · x, with affine expressions in cones. `program["w"]` is the expression of a block."""

    def __init__(self, **sizes: int) -> None:
        self.columns: dict[str, slice] = {}
        self.size = 0
        for name, size in sizes.items():
            self.columns[name] = slice(self.size, self.size + size)
            self.size += size
        self._identity = sparse.identity(self.size + 1, format="csr")
        self.one = self._identity[self.size :]
        self.rows: list[Affine] = []
        self.cones: list[object] = []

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
        entries = [r + ones, r - ones, 2 * t]  # of each cone
        by_cone = np.arange(len(entries) * count).reshape(len(entries), count).T.ravel()
        rows = sparse.vstack(entries, format="csr")[by_cone]
        self._add(rows, [clarabel.SecondOrderConeT(len(entries))] * count)

    def semidefinite(self, upper_triangle: Affine, order: int) -> None:
        """The entries go column by column."""
        j, i = np.tril_indices(order)
        scaling = sparse.diags(np.where(i == j, 1, math.sqrt(2)))  # an entry off the diagonal stands for two
        self._add(scaling @ upper_triangle, [clarabel.PSDTriangleConeT(order)])

    def _add(self, rows: Affine, cones: list[object]) -> None:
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


def quiet_settings(seconds: float) -> clarabel.DefaultSettings:
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.time_limit = float(seconds)
    return settings
