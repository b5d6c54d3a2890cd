"""What the supervised Maximum K-Min classifiers of Dong et al. share, and the linear one of their Fig. 1."""

import abc
import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...core.constants import CUTOFF_ROOM
from ...core.parameters import count, is_number, knowledge, parameter
from ...core.problem import SLACK, Classifier, Point
from ...errors import InputError, UnboundedError
from ...limits import ROUNDING
from ...methods.losses import kth_largest, shares_of_largest, theta
from ...spelling import option
from ..common.weights import Weighted

COLLAPSED = 1e-6  # weights shorter than this are no classifier


@dataclass(frozen=True, eq=False, repr=False)
class MaximumKMin(Weighted):
    """min Θ_K(-G a - t b) over ‖a‖ ≤ 1, where row n of G gives the gain t_n f_n without the bias."""

    supervised = True
    k: int = parameter(help="the number of worst points that count")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_k()

    def _check_k(self) -> None:
        if is_number(self.k) and self.k > self.largest_k:
            by_weight = ", by weight" if self.is_weighted else ""
            less_skipped = f"less the {self.skipped} that are skipped, " if self.skipped else ""
            raise UnboundedError(
                f"K = {self.k:g} is out of range: above twice the smaller class ({self.smaller_class:g} of "
                f"{self.row_weights.sum():g} rows{by_weight}), {less_skipped}the bias makes {self.name} unbounded. "
                f"The largest K that works is {self.largest_k}."
            )
        self._set("k", count("k", self.k, self.largest_k, "twice the smaller class"))

    def with_parameters(self, **changes: object) -> Self:
        """At another K it shares the matrices that are already computed."""
        if changes.keys() != {"k"}:
            return super().with_parameters(**changes)
        other = copy.copy(self)
        other._set("k", changes["k"])
        other._check_k()
        return other

    @property
    def smaller_class(self) -> float:
        return float(min(self.row_weights @ (self.data.y > 0), self.row_weights @ (self.data.y < 0)))

    @property
    def largest_k(self) -> int:
        return math.floor(2 * self.smaller_class * (1 + ROUNDING)) - self.skipped

    @property
    def skipped(self) -> int:
        """How many of the largest losses do not count."""
        return 0

    @property
    def only_nonnegative(self) -> bool:
        return False

    @property
    @abc.abstractmethod
    def gains(self) -> np.ndarray:
        """G."""

    @property
    def dual_gains(self) -> np.ndarray:
        """A matrix with the same Gᵀz for every z that has half of its sum in each class."""
        return self.gains

    def losses(self, point: Point) -> np.ndarray:
        return -(self.gains @ point.weights) - self.data.y * point.bias

    def objective(self, point: Point) -> float:
        if not self.skipped:
            return float(theta(self.losses(point), self.k, self.weights_at())) + 0.0
        losses = self.losses(point)
        largest, left_out = (shares_of_largest(losses, k, self.weights_at()) for k in (self.k, self.skipped))
        return float((largest - left_out) @ losses) + 0.0

    def terms(self, point: Point) -> dict[str, float]:
        name = f"the losses ranked {self.skipped + 1} to {self.k}" if self.skipped else f"the {self.k} largest losses"
        return {name: self.objective(point)}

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
        zero = Point(np.zeros(len(weights)), 0.0)
        norm = np.linalg.norm(weights)
        if not norm > 0:
            return zero
        y = self.data.y
        unbiased = -(self.gains @ weights) / norm
        negative = kth_largest(unbiased[y < 0], self.k / 2, self.row_weights[y < 0])
        positive = kth_largest(unbiased[y > 0], self.k / 2, self.row_weights[y > 0])
        bias = (positive - negative) / 2
        losses = unbiased - y * bias
        rounding = ROUNDING * self.k * np.abs(losses).max()
        return Point(weights / norm, bias) if theta(losses, self.k, self.weights_at()) < -rounding else zero

    def dual_bound(self, z: np.ndarray) -> float:
        """-‖Gᵀz‖, a lower bound on the optimum. z is first repaired to 0 ≤ z ≤ weight with K/2 in each class."""
        if self.skipped:  # then there is no such dual
            return -math.inf
        z = np.clip(z, 0, self.row_weights)
        for members in (self.data.y > 0, self.data.y < 0):
            short = self.k / 2 - z[members].sum()
            room = (self.row_weights - z)[members] if short > 0 else z[members]
            if room.sum() > 0:
                z[members] += short * room / room.sum()
        direction = z @ self.dual_gains
        return -float(np.linalg.norm(np.maximum(direction, 0) if self.only_nonnegative else direction))

    @abc.abstractmethod
    def _other_model(self) -> str:
        """What else to try when the weights collapse."""

    def diagnose(self, point: Point) -> list[str]:
        if np.linalg.norm(point.weights) > COLLAPSED:
            return []
        advice = []
        if self.k < self.largest_k:
            advice.append(f"a larger {option('k')}")
        if self.only_nonnegative:
            advice.append(f"leaving out {option('nonnegative')}")
        advice.append(self._other_model())
        return [f"the solution collapsed to zero weights, a classifier that knows nothing. Try {', or '.join(advice)}."]


@dataclass(frozen=True, eq=False, repr=False)
class LMKM(MaximumKMin):
    """Linear Maximum K-Min: min Θ_K(-t (wᵀx + b)) over ‖w‖ ≤ 1. At K = 1 it is Eq. 5.

    With `skip` = M the objective is Θ_K - Θ_M, the sum of the losses ranked M + 1 to K. That is not convex.

    Args:
        data: Labelled rows.
        k: How many of the largest losses count.
        class_weight: `balanced`, or a weight for each class by its name.
        skip: How many of those are left out as outliers.
    """

    name = "lmkm"
    mathematics = r"\min_{w^\top w \le 1,\; b} \; \Theta_K\big(-t_n (w^\top x_n + b)\big)"

    skip: int = knowledge("how many of the largest losses are left out", default=0)

    def _check_k(self) -> None:
        """With M losses left out, the slope as b → ±∞ is 2 · (smaller class) - M - K."""
        if not is_number(self.skip) or not 0 <= self.skip < self.smaller_class or self.skip != int(self.skip):
            allowed = f"a whole number of at least 0, and below the smaller class's {self.smaller_class:g} rows"
            raise InputError(f"{option('skip')} must be {allowed}; got {self.skip}")
        self._set("skip", int(self.skip))
        super()._check_k()
        if self.k <= self.skip:
            raise InputError(f"the losses ranked {self.skip + 1} to K count, so K must be above {self.skip}")

    @property
    def skipped(self) -> int:
        return self.skip

    def outliers(self, point: Point) -> np.ndarray | None:
        return (
            np.flatnonzero(shares_of_largest(self.losses(point), self.skip, self.weights_at())) if self.skip else None
        )

    def reach(self, centre: np.ndarray) -> float:
        """Some optimum has a bias, at this centre, of at most this in size. Beyond it the objective is linear in b."""
        return float(np.linalg.norm(self.data.x - centre, axis=1).max()) * (1 + CUTOFF_ROOM) or 1.0

    def point_near(self, weights: np.ndarray, bias: float) -> Point:
        """The objective is homogeneous, so the best multiple is on the ball's surface, or is 0."""
        norm = float(np.linalg.norm(weights)) or math.inf
        return min(Point(0 * weights, 0.0), Point(weights / norm, float(bias / norm)), key=self.objective)

    def _other_model(self) -> str:
        return "nmkm"

    @cached_property
    def gains(self) -> np.ndarray:  # type: ignore[override]
        return self.data.y[:, None] * self.data.x

    @cached_property
    def dual_gains(self) -> np.ndarray:  # type: ignore[override]
        """Centred, which keeps an offset out of the sums."""
        return self.data.y[:, None] * (self.data.x - self.data.x.mean(axis=0))

    def classifier(self, point: Point) -> Classifier:
        return Classifier(point.weights, point.bias)
