"""A kernel matrix as it was computed, with how far that may be from the kernel that the user asked for."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from ...data import Similarity
from ...errors import InputError
from ...limits import EPSILON, TINY, limit
from ...spelling import option

NOISE = 1e-11  # an eigenvalue below this share of the largest gets no feature
ASYMMETRY = 1e-6  # by how much, relative to its largest entry, a user's kernel may miss being symmetric and PSD
FEW_DIGITS = 1e-2  # a miss below this share of the largest entry is what writing few digits does
EXHAUSTED = 1e-8  # a point with less of the largest squared length left unexplained is no new landmark
DECOMPOSITION_ROUNDINGS = 8  # of the largest eigenvalue, by which a computed eigenvalue may be off
TILE = 512  # the side of a block of a matrix that stays in the processor's cache
LARGE = 3000  # points, beyond which each pass over the matrix takes a noticeable time
STRIP = 64  # rows of a large matrix that are computed at once
REMEMBERED = 8  # products with a large matrix


@dataclass(frozen=True, eq=False)
class Gram:
    """Each entry of `matrix` is within `entry_error` of the truth, and no eigenvalue is below -`indefinite`."""

    matrix: np.ndarray
    entry_error: float
    indefinite: float = 0.0

    @classmethod
    def of(cls, similarity: Similarity, model: str) -> "Gram":
        """The training matrix of a similarity that has to be a kernel."""
        if similarity.kernel == "knn":
            raise InputError(
                f"{model} needs a positive semidefinite kernel, which knn is not; nmkm takes any similarity"
            )
        size = len(similarity.points)
        if similarity.kernel in ("rbf", "linear", "poly") and size > LARGE and size**2 <= limit("MKM_MAX_CELLS"):
            matrix = _in_strips(similarity)
            return cls(matrix, similarity.entry_error(matrix))
        matrix = similarity.training()
        error = similarity.entry_error(matrix)
        if similarity.kernel in ("rbf", "linear", "poly", "graph"):
            return cls(_symmetrised(matrix), error)
        largest = float(np.abs(matrix).max())
        if np.abs(matrix - matrix.T).max() > ASYMMETRY * largest:
            raise InputError(f"{model} needs a symmetric positive semidefinite kernel; nmkm takes any similarity")
        least = _least_eigenvalue(_symmetrised(matrix), len(matrix) * error)
        if least < -ASYMMETRY * largest * len(matrix):
            cause = (
                f"{model} needs a symmetric positive semidefinite kernel, but this one has the eigenvalue {least:.2g}"
            )
            if least > -FEW_DIGITS * largest:
                raise InputError(f"{cause}. Rounding its entries does that: save them with at least 8 digits.")
            raise InputError(f"{cause}; nmkm takes any similarity")
        return cls(matrix, error, -least)

    @classmethod
    def of_centred(cls, x: np.ndarray, shares: np.ndarray | None = None) -> "Gram":
        """The linear kernel about the mean. Centring comes first, or a common offset would swamp the products."""
        centred = x - np.average(x, axis=0, weights=shares)
        return cls.of(Similarity("linear", centred - np.average(centred, axis=0, weights=shares)), "")

    def centre(self, shares: np.ndarray | None = None) -> tuple["Gram", np.ndarray]:
        """The kernel about the mean point, computed in place, and that point's row. `shares` weigh the mean.

        An entry is then made of four, with their errors.
        """
        matrix = self.matrix
        means = matrix.mean(axis=0) if shares is None else shares @ matrix
        overall = np.average(means, weights=shares)
        for row, mean in zip(matrix, means):
            row -= (mean + means) - overall
        return Gram(matrix, 4 * self.entry_error, self.indefinite), means

    @cached_property
    def _products(self) -> deque[tuple[np.ndarray, np.ndarray]]:
        return deque(maxlen=REMEMBERED)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """The matrix times a vector. On a large one the last few products are kept, since a point is valued often."""
        if len(self.matrix) <= LARGE:
            return self.matrix @ weights
        for known, product in tuple(self._products):
            if np.array_equal(known, weights):
                return product.copy()
        product = self.matrix @ weights if weights.any() else np.zeros(weights.shape)
        self._products.append((weights.copy(), product.copy()))
        return product

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, float]:
        """The features, and the largest eigenvalue of what they leave out."""
        values, vectors = np.linalg.eigh(self.matrix)
        is_kept = values > NOISE * max(values[-1], TINY)
        dropped = float(values[~is_kept].max(initial=0) + DECOMPOSITION_ROUNDINGS * EPSILON * abs(values[-1]))
        kept = np.flatnonzero(is_kept)[::-1]
        if not len(kept):
            return np.zeros((len(values), 1)), dropped
        vectors = vectors[:, kept]
        largest_entries = vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))]
        return vectors * np.sign(largest_entries) * np.sqrt(values[kept]), dropped

    @property
    def features(self) -> np.ndarray:
        """Φ with ΦΦᵀ = K, from K's eigenvectors: largest first, each with a fixed sign, and none for the smallest."""
        return self._spectrum[0]

    def expansion(self, w: np.ndarray) -> np.ndarray:
        """The α with Φᵀα = w. The columns of Φ are orthogonal."""
        eigenvalues = (self.features**2).sum(axis=0)
        return self.features @ (w / np.maximum(eigenvalues, TINY))

    def form_error(self, total: float, each: float, on_features: bool) -> float:
        """The most by which aᵀKa can exceed what we compute, if Σ|a_i| ≤ `total` and every |a_i| ≤ `each`."""
        squares = total * min(each, total)  # at least aᵀa
        in_spectrum = self.indefinite + (self._spectrum[1] if on_features else 0.0)
        return self.entry_error * total**2 + in_spectrum * squares

    def landmarks(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates of all points in the span of a few, by pivoted Cholesky; and the matrix that turns w into α.

        They cost no N³ work. A classifier on them is exactly a classifier of the kernel, so it serves a heuristic.
        """
        size = len(self.matrix)
        unexplained = self.matrix.diagonal().copy()  # of each point's squared length
        negligible = EXHAUSTED * unexplained.max()
        rows = np.zeros((min(most, size), size))
        pivots: list[int] = []
        while len(pivots) < len(rows) and unexplained.max() > negligible:
            pivot = int(unexplained.argmax())
            count = len(pivots)
            rows[count] = (self.matrix[pivot] - rows[:count, pivot] @ rows[:count]) / np.sqrt(unexplained[pivot])
            unexplained -= rows[count] ** 2
            pivots.append(pivot)
        rows = rows[: max(1, len(pivots))]
        lift = np.zeros(rows.T.shape)
        if pivots:
            lift[pivots] = linalg.solve_triangular(rows[:, pivots], np.eye(len(pivots)))
        return rows.T, lift


def _in_strips(similarity: Similarity) -> np.ndarray:
    """The training matrix, made symmetric from its lower triangle. Each strip's arithmetic stays in the cache."""
    size = len(similarity.points)
    matrix = np.empty((size, size))
    for start in range(0, size, STRIP):
        rows = slice(start, start + STRIP)
        strip = similarity(similarity.points[rows])
        matrix[rows, :start] = strip[:, :start]
        matrix[:start, rows] = strip[:, :start].T
        matrix[rows, rows] = _symmetrised(strip[:, rows])
    return matrix


def _symmetrised(matrix: np.ndarray) -> np.ndarray:
    """The mean of the matrix and its transpose, in place, since a copy of a large kernel may not fit."""
    for down in range(0, len(matrix), TILE):
        for across in range(down, len(matrix), TILE):
            rows = slice(down, down + TILE)
            columns = slice(across, across + TILE)
            tile = (matrix[rows, columns] + matrix[columns, rows].T) / 2
            matrix[rows, columns] = tile
            matrix[columns, rows] = tile.T
    return matrix


def _least_eigenvalue(matrix: np.ndarray, noise: float) -> float:
    """0 if no eigenvalue is below -`noise`, which a factorisation shows at a tenth of the cost of the eigenvalues."""
    shifted = matrix.copy()
    shifted[np.diag_indices_from(shifted)] += noise
    _, failed = linalg.lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)
    if not failed:
        return 0.0
    return min(0.0, float(np.linalg.eigvalsh(matrix)[0]))


def require_moderate(largest: float, most: float, what: str) -> None:
    if largest > most:
        raise InputError(f"{what} {largest:.3g}, too large for a solver's tolerances; use {option('scale')}")
