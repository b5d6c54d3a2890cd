"""The quadratic part of a row or an objective."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

NOISE = 1e-10  # of the largest eigenvalue; a negative one within this is rounding error
NEGLIGIBLE = 1e-14  # and a positive one within this is left out of a factor


class Quadratic(NamedTuple):
    """Σ v x_i x_j, with i ≤ j and no pair twice."""

    i: np.ndarray
    j: np.ndarray
    v: np.ndarray

    def value(self, x: np.ndarray) -> float:
        return float(self.v @ (x[self.i] * x[self.j]))

    def terms(self) -> list[tuple[int, int, float]]:
        return list(zip(self.i.tolist(), self.j.tolist(), self.v.tolist()))

    def symmetric(self, size: int) -> sparse.csc_matrix:
        """The sparse symmetric Q with xᵀQx equal to this sum."""
        half = sparse.csc_matrix((self.v / 2, (self.i, self.j)), shape=(size, size))
        return (half + half.T).tocsc()

    def factor(self, sign: float, size: int) -> sparse.csr_matrix | None:
        """A sparse F with ‖Fx‖² = sign · this sum, or None if that is not convex."""
        if np.array_equal(self.i, self.j):
            if (sign * self.v < 0).any():
                return None
            return sparse.csr_matrix((np.sqrt(sign * self.v), (np.arange(len(self.v)), self.i)), (len(self.v), size))
        used = np.union1d(self.i, self.j)
        values, vectors = np.linalg.eigh(sign * self.symmetric(size)[used][:, used].toarray())
        largest = np.abs(values).max()
        if values[0] < -NOISE * largest:
            return None
        kept = values > NEGLIGIBLE * largest
        part = sparse.coo_matrix((vectors[:, kept] * np.sqrt(values[kept])).T)
        return sparse.csr_matrix((part.data, (part.row, used[part.col])), (part.shape[0], size))
