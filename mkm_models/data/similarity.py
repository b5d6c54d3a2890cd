"""Similarities s(x, x_i) between new points and training points: kernels, neighbours, or the user's own."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..clock import CUBES_A_SECOND, Clock
from ..errors import InputError, LimitError
from ..limits import EPSILON, require
from ..spelling import option
from .graph import SOFTNESS, GraphKernel

KERNELS = ("rbf", "linear", "poly", "knn", "graph", "precomputed")
Kernel = str | Callable[[np.ndarray, np.ndarray], np.ndarray]
WIDEST_FOR_PRODUCTS = 50.0  # of gamma times the squared radius; beyond it, distances from inner products lose digits
LARGEST_ENTRY = 1e100
GRAPH_CUBES = 0.4  # the graph kernel's inverse and square, as a share of an eigendecomposition


def _by_differences(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Squared distances to full precision, which is slower than by inner products."""
    from scipy.spatial.distance import cdist

    return cdist(x, points, "sqeuclidean")


def squared_distances(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    centre = points.mean(axis=0)  # or a large common offset would swamp the differences
    left = x - centre
    right = points - centre
    result = left @ (-2 * right).T
    result += np.einsum("ij,ij->i", left, left)[:, None]
    result += np.einsum("ij,ij->i", right, right)
    if x is points:
        np.fill_diagonal(result, 0)
    return np.maximum(result, 0, out=result)


@dataclass(frozen=True, eq=False)
class Similarity:
    """A similarity to fixed training `points`. For a precomputed one, these are the training rows' `columns`."""

    kernel: Kernel
    points: np.ndarray
    gamma: float = 1.0
    degree: int = 3
    neighbours: int = 5
    columns: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not callable(self.kernel) and self.kernel not in KERNELS:
            raise InputError(f"unknown kernel {self.kernel!r}; choose from {', '.join(KERNELS)}")
        if not isinstance(self.gamma, numbers.Real) or not 0 < self.gamma < math.inf:
            raise InputError(f"gamma must be a positive number; got {self.gamma}")
        if not isinstance(self.degree, numbers.Integral) or self.degree < 1:
            raise InputError(f"the degree must be a whole number of at least 1; got {self.degree}")
        count = len(self.points)
        if self.kernel == "graph" and not (isinstance(self.neighbours, numbers.Integral) and self.neighbours > 0):
            raise InputError(f"{option('neighbours')} must be at least 1; got {self.neighbours}")
        if self.kernel == "knn" and not (isinstance(self.neighbours, numbers.Integral) and 0 < self.neighbours < count):
            raise InputError(f"{option('neighbours')} must be from 1 to {count - 1}; got {self.neighbours}")

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """A new matrix with a row for each x, and a column for each training point."""
        with np.errstate(over="ignore", invalid="ignore"):
            result = self._compute(x)
        if result.shape != (len(x), len(self.points)):
            raise InputError(f"the similarity gave shape {result.shape}, not {(len(x), len(self.points))}")
        if not max(result.max(), -result.min()) < LARGEST_ENTRY:
            raise InputError(
                f"the similarities are NaN or overflow; scale the data with {option('scale')}, or lower "
                f"{option('gamma')}"
            )
        return result

    def times(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`self(x) @ weights`, by a shorter way where there is one."""
        if self.kernel == "graph":
            return self._graph.times(x, weights)
        return x @ (self.points.T @ weights) if self.kernel == "linear" else self(x) @ weights

    def require_time(self, clock: Clock) -> None:
        """The graph kernel is an inverse, which nothing can cut short, and without it no classifier can be scored."""
        seconds = GRAPH_CUBES * len(self.points) ** 3 / CUBES_A_SECOND
        if self.kernel == "graph" and "_graph" not in vars(self) and not clock.allows(seconds):
            raise LimitError(
                f"the graph kernel of {len(self.points):,} rows alone takes about {seconds:.0f} seconds. Give a longer "
                f"{option('time_limit')}, fewer rows, or {option('kernel', 'rbf')}."
            )

    def training(self) -> np.ndarray:
        """The N x N matrix. A training point is not its own neighbour."""
        count = len(self.points)
        require("MKM_MAX_CELLS", count**2, f"{count:,} rows need a similarity matrix of {{}} cells", "Use fewer rows")
        return self._nearest(self.points, skip_self=True) if self.kernel == "knn" else self(self.points)

    @cached_property
    def _width(self) -> float:
        """The squared radius of the points, in the units of the RBF kernel."""
        return self.gamma * float(((self.points - self.points.mean(axis=0)) ** 2).sum(axis=1).max())

    @cached_property
    def _graph(self) -> GraphKernel:
        return GraphKernel(self.points, self.neighbours)

    def entry_error(self, matrix: np.ndarray) -> float:
        """A bound on the rounding error in each entry of the `training` matrix. The user's own is taken as given."""
        roundings = 2.0 + (self.points.shape[1] / 2 if self.kernel in ("rbf", "linear", "poly") else 0)
        if self.kernel == "poly":
            roundings *= self.degree
        if self.kernel == "graph":  # the condition number of the inverse, which is then squared
            roundings *= (1 + 2 / SOFTNESS) * 2 * math.sqrt(len(matrix))
        if self.kernel == "rbf" and self._width <= WIDEST_FOR_PRODUCTS:
            roundings *= 1 + 4 * self._width  # a squared distance is at most four squared radii
        return roundings * EPSILON * float(max(matrix.max(), -matrix.min()))

    def _compute(self, x: np.ndarray) -> np.ndarray:
        if callable(self.kernel):
            return np.array(self.kernel(x, self.points), dtype=float)
        if self.kernel == "precomputed":
            return x[:, self.columns]
        if self.kernel == "knn":
            return self._nearest(x, skip_self=False)
        if self.kernel == "graph":
            return self._graph(x)
        if self.kernel == "rbf":
            by_products = self._width <= WIDEST_FOR_PRODUCTS
            result = squared_distances(x, self.points) if by_products else _by_differences(x, self.points)
            result *= -self.gamma
            return np.exp(result, out=result)
        products = x @ self.points.T
        if self.kernel == "poly":
            products *= self.gamma
            products += 1
            products **= self.degree
        return products

    def _nearest(self, x: np.ndarray, skip_self: bool) -> np.ndarray:
        """Of points at the same distance, the earlier row is the nearer."""
        distances = _by_differences(x, self.points)
        if skip_self:
            np.fill_diagonal(distances, np.inf)
        for row in distances:
            near = np.flatnonzero(row <= np.partition(row, self.neighbours - 1)[self.neighbours - 1])
            nearest = near[np.argsort(row[near], kind="stable")[: self.neighbours]]
            row[:] = 0
            row[nearest] = 1
        return distances

    def to_dict(self) -> dict[str, object]:
        return {
            "kernel": "callable" if callable(self.kernel) else self.kernel,
            "gamma": self.gamma,
            "degree": self.degree,
            "neighbours": self.neighbours,
            "columns": self.columns,
            "points": self.points[:, :0] if self.kernel == "precomputed" else self.points,
        }


def equivalent_kernel(x: np.ndarray, points: np.ndarray, alpha: float = 1.0, beta: float = 1.0) -> np.ndarray:
    """The equivalent kernel of Bayesian linear regression, β φ(x)ᵀ S_N φ(x'), with φ(x) = (x, 1).

    S_N = (α I + β ΦᵀΦ)⁻¹. With a = 1 and b = 0, Eq. 17 is then the regression's predictive mean.

    Args:
        x: New rows.
        points: The training rows.
        alpha: The precision of the prior.
        beta: The precision of the noise.

    Returns:
        A matrix with a row for each of `x`, and a column for each of `points`.
    """
    new, design = (np.column_stack([part, np.ones(len(part))]) for part in (x, points))
    return beta * new @ np.linalg.solve(alpha * np.eye(design.shape[1]) + beta * design.T @ design, design.T)
