"""What SMKM and the S3VM share: unlabelled points, the balance constraint, and provably valid bounds."""

import abc
import math
import numbers
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...algorithms.labelling import labels_within
from ...core.gram import Gram, require_moderate
from ...core.kernels import KernelProblem
from ...core.problem import LARGEST_WEIGHT, Point, amount, sign
from ...data import from_arrays
from ...errors import InputError
from ...spelling import option

LARGEST_FEATURE = 2e7  # beyond it, SCIP rejects the squares
CUTOFF_ROOM = 1e-6  # relative; keeps the incumbent inside bounds that rest on its objective
SUGGESTED_BALANCE = "10%"


def require_moderate_features(features: np.ndarray) -> None:
    require_moderate(float(np.abs(features).max()), LARGEST_FEATURE, "the features reach")


@dataclass(frozen=True, eq=False)
class Bounds:
    """A region that holds an optimum, with f = wᵀ(x - centre) + b, where x is a row of the problem's `features`.

    The norm of w is at most `radius`, b lies in `bias`, and f at the unlabelled points lies between `low` and `high`.
    `source` says why; a model that the user changes may have all its optima outside.
    """

    centre: np.ndarray
    radius: float
    bias: tuple[float, float]
    low: np.ndarray
    high: np.ndarray
    source: str
    cutoff: float = math.inf  # the objective of the incumbent that the region rests on
    cap: float = math.inf  # for SMKM, an upper bound on the K-th smallest margin

    @property
    def reach(self) -> np.ndarray:
        """The largest |f_j|."""
        return np.maximum(-self.low, self.high)


@dataclass(frozen=True, eq=False, repr=False)
class SemiSupervised(KernelProblem):
    """A classifier that also chooses a label for each unlabelled point; a Point's `labels` are these."""

    model_only = ("big_m",)

    if TYPE_CHECKING:

        @property
        def balance(self) -> float | str | None: ...

        @property
        def big_m(self) -> float | str | None: ...

    def __post_init__(self) -> None:
        super().__post_init__()
        self._need_both_classes()
        if not len(self.unlabelled):
            raise InputError(
                f"{self.name} needs unlabelled rows. Leave their labels blank, or hide some with {option('labelled')}."
            )
        if self.linear:
            require_moderate_features(self.data.x - self.data.x.mean(axis=0))
        else:
            self._set("gamma", self.similarity.gamma)
        if self.big_m not in (None, "global", "per-row"):
            if not isinstance(self.big_m, numbers.Real) or not 0 < self.big_m <= LARGEST_WEIGHT:
                allowed = f"global, per-row or a positive number up to {LARGEST_WEIGHT:g}"
                raise InputError(f"{option('big_m')} must be {allowed}; got {self.big_m}")
            self._set("big_m", float(self.big_m))
        if self.balance is not None:
            self._set("balance", amount(self.balance, len(self.unlabelled)))
        fewest, most = self.positives
        if fewest > most:
            least = min(abs(2 * count - len(self.unlabelled) - self.expected_sum) for count in (fewest, most))
            raise InputError(
                f"no labelling meets a balance of {self.balance:g}: the unlabelled labels must sum to within that of "
                f"{self.expected_sum:.4g}. The smallest balance that works is {math.ceil(least * 1e4 - 1e-6) / 1e4:g}."
            )

    @cached_property
    def computed(self) -> Gram:
        found = super().computed
        require_moderate_features(np.sqrt(np.abs(found.matrix.diagonal())))
        return found

    def on_features(self, features: np.ndarray) -> "SemiSupervised":
        """The linear problem on other coordinates of the same points."""
        return replace(self, data=from_arrays(features, self.data.y), kernel="linear", gamma=None)  # type: ignore[call-arg]

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.data.y)

    @cached_property
    def unlabelled(self) -> np.ndarray:
        return np.flatnonzero(self.data.y == 0)

    @cached_property
    def y(self) -> np.ndarray:
        """The labels of the labelled points."""
        return self.data.y[self.labelled]

    @property
    def expected_sum(self) -> float:
        return len(self.unlabelled) * float(self.y.mean())

    @cached_property
    def positives(self) -> tuple[int, int]:
        """The fewest and the most unlabelled points that the balance allows in the positive class."""
        count = len(self.unlabelled)
        if self.balance is None:
            return 0, count
        middle, half = (count + self.expected_sum) / 2, float(self.balance) / 2 + 1e-9
        return max(0, math.ceil(middle - half)), min(count, math.floor(middle + half))

    @property
    def balanced(self) -> bool:
        """Whether the balance excludes any labelling."""
        return self.positives != (0, len(self.unlabelled))

    @property
    def bounded(self) -> bool:
        return True

    def best_labels(self, f: np.ndarray) -> np.ndarray:
        """The best labels for the unlabelled points' values `f`, a column for each candidate if there are several."""
        return labels_within(f, *self.positives)

    def point_at(self, weights: np.ndarray, bias: float) -> Point:
        """The classifier with its best labels."""
        return Point(weights, float(bias), self.best_labels(self.scores(weights)[self.unlabelled] + bias))

    def margins(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """y_i f_i at the labelled points, and (2 d_j - 1) f_j at the others."""
        f = self.scores(point.weights) + point.bias
        return self.y * f[self.labelled], point.labels * f[self.unlabelled]

    def objective(self, point: Point) -> float:
        return sum(self.terms(point).values())

    @abc.abstractmethod
    def value(self, w: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> Any:
        """The objective from w and the two kinds of margins, a column for each candidate if there are several."""

    @abc.abstractmethod
    def bias_limit(self, cutoff: float, sway: float) -> float:
        """The largest |b| of any point with an objective of at most `cutoff`, given that |f - b| ≤ `sway`."""

    @abc.abstractmethod
    def radius(self, cutoff: float) -> float:
        """A bound on the norm of w at any point with an objective of at most `cutoff`."""

    @abc.abstractmethod
    def valid_m(self, bounds: Bounds) -> np.ndarray:
        """For each unlabelled point, an M that cuts off nothing within `bounds`."""

    def lengths(self, x: np.ndarray) -> np.ndarray:
        """Each row's size in the norm dual to that of w."""
        return np.linalg.norm(x, axis=1)

    def sway(self, bounds: Bounds) -> np.ndarray:
        """The largest |f_j - b| at each unlabelled point."""
        return bounds.radius * self.lengths(self.features[self.unlabelled] - bounds.centre)

    def trivial_point(self) -> Point:
        """The best feasible point with w = 0."""
        zero = np.zeros(self.data.x.shape[1] if self.linear else len(self.data))
        return min((self.point_at(zero, b) for b in (-1, 0, 1)), key=self.objective)

    def bounds(self, cutoff: float | None = None, centre: np.ndarray | None = None, any_bias: bool = False) -> Bounds:
        """Closed-form bounds. `cutoff` is the objective of any feasible point.

        With W bounding w and R the longest x, every f has the sign of b, and a margin above 1, once |b| > W R + 1.
        From there on the objective is linear in b, and does not fall if the problem is bounded. That moves b, which
        a row of the user's may forbid. With `any_bias` the bounds hold every point that reaches the cutoff instead.
        """
        cutoff = self.objective(self.trivial_point()) if cutoff is None else cutoff
        cutoff += CUTOFF_ROOM * max(1, abs(cutoff))
        centre = np.zeros(self.features.shape[1]) if centre is None else centre
        radius = self.radius(cutoff)
        sway = radius * self.lengths(self.features - centre)
        bias = float(sway.max() + 1)
        if any_bias:
            bias = max(bias, self.bias_limit(cutoff, float(sway.max())))
        source = f"norm of w <= {radius:.4g}, and |b| <= {bias:.4g} loses no optimum"
        high = sway[self.unlabelled] + bias
        return Bounds(centre, radius, (-bias, bias), -high, high, source, cutoff)

    def chosen_m(self, bounds: Bounds, default: str) -> np.ndarray:
        """M for each unlabelled point: the user's number, or valid values that are one for all or one for each."""
        choice, valid = self.big_m or default, self.valid_m(bounds)
        if choice == "per-row":
            return valid
        return np.full(len(valid), valid.max() if choice == "global" else choice)

    def infeasibility(self, point: Point) -> str | None:
        if point.labels is None or not np.array_equal(np.abs(point.labels), np.ones(len(self.unlabelled))):
            return "an unlabelled point has no label of -1 or +1"
        count, (fewest, most) = int((point.labels > 0).sum()), self.positives
        return None if fewest <= count <= most else f"balance: {count} positives, not {fewest} to {most}"

    def predictions(self, point: Point) -> np.ndarray:
        labels = sign(self.scores(point.weights) + point.bias)
        labels[self.unlabelled] = point.labels
        return labels

    @property
    @abc.abstractmethod
    def unlabelled_weight(self) -> str:
        """The options that say how much the unlabelled points count."""

    def diagnose(self, point: Point) -> list[str]:
        if len(set(sign(self.scores(point.weights) + point.bias))) > 1:
            return []
        least = min(
            abs(2 * count - len(self.unlabelled) - self.expected_sum) for count in range(len(self.unlabelled) + 1)
        )
        tight = max(math.ceil(least), math.floor(amount(SUGGESTED_BALANCE, len(self.unlabelled))))
        advice = f"a smaller {self.unlabelled_weight}"
        if self.balance is None or tight < float(self.balance):
            advice = f"{option('balance', tight)}, or {advice}"
        return [f"the solution puts every point in one class. Try {advice}."]
