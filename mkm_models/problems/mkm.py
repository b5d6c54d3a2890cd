"""The supervised Maximum K-Min classifiers of Dong et al.: NMKM (Eq. 17-20) and the linear one (Fig. 1)."""

import abc
import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data import Similarity
from ..data.similarity import Kernel
from ..errors import UnboundedError
from .base import SLACK, Classifier, Point, Problem, theta
from .kernels import similarity_of


@dataclass(frozen=True, eq=False, repr=False)
class MaximumKMin(Problem):
    """min Θ_K(-G a - t b) over ‖a‖ ≤ 1, where row n of G gives the gain t_n f_n without the bias."""

    k: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep_labelled()
        self._check_k()

    def _check_k(self) -> None:
        if isinstance(self.k, int | np.integer) and self.k > self.largest_k:
            raise UnboundedError(
                f"K = {self.k} is out of range: above twice the smaller class ({self.largest_k // 2} of "
                f"{len(self.data)} rows), the bias makes {self.name} unbounded. The largest K that works is "
                f"{self.largest_k}."
            )
        self._count("k", self.largest_k, "twice the smaller class")

    def with_k(self, k: int) -> "MaximumKMin":
        """The same problem at another K, sharing the matrices that are already computed."""
        other = copy.copy(self)
        other._set("k", k)
        other._check_k()
        return other

    @property
    def largest_k(self) -> int:
        return 2 * int(min((self.data.y > 0).sum(), (self.data.y < 0).sum()))

    @property
    def only_nonnegative(self) -> bool:
        return False

    @property
    @abc.abstractmethod
    def gains(self) -> np.ndarray:
        """G."""

    @property
    def loss_matrix(self) -> np.ndarray:
        """The losses -t_n f_n as a matrix on (a, b)."""
        return -np.column_stack([self.gains, self.data.y])

    def losses(self, point: Point) -> np.ndarray:
        return -(self.gains @ point.weights) - self.data.y * point.bias

    def objective(self, point: Point) -> float:
        return float(theta(self.losses(point), self.k)) + 0.0

    def infeasibility(self, point: Point) -> str | None:
        if (norm := np.linalg.norm(point.weights)) > 1 + SLACK:
            return f"the weights have norm {norm:.6g}, above 1"
        return "a weight is negative" if self.only_nonnegative and point.weights.min() < -SLACK else None

    def point_along(self, direction: np.ndarray) -> Point:
        """The best point whose weights are a multiple of `direction`.

        The bias need not be unique, so one rule fixes it: the ⌈K/2⌉-th worst points of the two classes get the same
        loss. That is always optimal, and makes predictions independent of the solver.
        """
        weights = np.maximum(direction, 0) if self.only_nonnegative else direction
        if (norm := np.linalg.norm(weights)) > 0:
            losses, half, y = -(self.gains @ weights) / norm, (self.k + 1) // 2, self.data.y
            bias = float(np.partition(losses[y > 0], -half)[-half] - np.partition(losses[y < 0], -half)[-half]) / 2
            if theta(losses - y * bias, self.k) < -1e-12 * self.k * np.abs(losses).max():
                return Point(weights / norm, bias)
        return Point(np.zeros(len(weights)), 0.0)

    def dual_bound(self, z: np.ndarray) -> float:
        """-‖Gᵀz‖, a lower bound on the optimum. z is first repaired to 0 ≤ z ≤ 1 with K/2 in each class."""
        z = np.clip(z, 0, 1)
        for members in (self.data.y > 0, self.data.y < 0):
            short = self.k / 2 - z[members].sum()
            room = 1 - z[members] if short > 0 else z[members]
            if room.sum() > 0:
                z[members] += short * room / room.sum()
        direction = z @ self.gains
        return -float(np.linalg.norm(np.maximum(direction, 0) if self.only_nonnegative else direction))

    def diagnose(self, point: Point) -> list[str]:
        if np.linalg.norm(point.weights) > 1e-6:
            return []
        advice = ["a larger --k"] * (self.k < self.largest_k) + ["no --nonnegative"] * self.only_nonnegative
        advice.append("another --gamma or --scale" if self.name == "nmkm" else "nmkm")
        return [f"the solution collapsed to zero weights, a classifier that knows nothing. Try {', or '.join(advice)}."]


@dataclass(frozen=True, eq=False, repr=False)
class LMKM(MaximumKMin):
    """Linear Maximum K-Min: min Θ_K(-t (wᵀx + b)) over ‖w‖ ≤ 1. At K = 1 it is Eq. 5."""

    name = "lmkm"

    @cached_property
    def gains(self) -> np.ndarray:  # type: ignore[override]
        return self.data.y[:, None] * self.data.x

    def classifier(self, point: Point) -> Classifier:
        return Classifier(point.weights, point.bias)


@dataclass(frozen=True, eq=False, repr=False)
class NMKM(MaximumKMin):
    """Nonlinear Maximum K-Min (Eq. 20). `kernel` is a name, or a function of (x, training points) giving a matrix."""

    name = "nmkm"
    kernel: Kernel = "rbf"
    gamma: float | None = None
    degree: int = 3
    neighbours: int = 5
    nonnegative: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("gamma", self.similarity.gamma)

    @property
    def only_nonnegative(self) -> bool:
        return bool(self.nonnegative)

    @cached_property
    def similarity(self) -> Similarity:
        return similarity_of(self.data, self.kernel, self.gamma, self.degree, self.neighbours)

    @cached_property
    def gains(self) -> np.ndarray:  # type: ignore[override]
        """diag(t) S diag(t), with S's diagonal zeroed as in Eq. 18."""
        matrix, t = np.ascontiguousarray(self.similarity.training()), self.data.y.astype(float)
        np.fill_diagonal(matrix, 0)
        matrix *= t
        matrix *= t[:, None]
        return matrix

    def classifier(self, point: Point) -> Classifier:
        """Eq. 17, which sums over all training points."""
        return Classifier(point.weights * self.data.y, point.bias, self.similarity)
