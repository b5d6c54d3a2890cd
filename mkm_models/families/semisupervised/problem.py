"""What SMKM and the S3VM share: unlabelled points, the balance constraint, and provably valid bounds."""

import abc
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ...core.constants import CUTOFF_ROOM
from ...core.gram import Gram, require_moderate
from ...core.problem import LARGEST_WEIGHT, SLACK, Point, sign
from ...data import from_arrays
from ...errors import InputError
from ...methods.label_rules import Count
from ...spelling import option
from ..common.knowledge import COUNT_ROOM, ChoosingLabels, amount
from .bounds import Bounds

LARGEST_FEATURE = 2e7  # beyond it, SCIP rejects the squares
SUGGESTED_BALANCE = "10%"


def require_moderate_features(features: np.ndarray) -> None:
    require_moderate(float(np.abs(features).max()), LARGEST_FEATURE, "the features reach")


@dataclass(frozen=True, eq=False, repr=False)
class SemiSupervised(ChoosingLabels):
    """A classifier that also chooses a label for each unlabelled point; a Point's `labels` are these.

    With margins g = labels · f, both problems are

        min  Σ_i cost_i (1 - g_i)₊ + Σ_j cost_j (s - g_j)₊ - gain · s + size(w).

    The S3VM has s = 1 and a norm for the size. SMKM chooses s, and keeps w in the unit ball instead.
    """

    model_only = ("big_m",)
    in_ball: ClassVar[bool]
    m_rule: ClassVar[str]  # `valid_m` in words

    if TYPE_CHECKING:

        @property
        def norm(self) -> int: ...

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
        if self.balance is not None and not self.holds_mean:
            self._set("balance", amount(self.balance, self._unlabelled_total))
        if (
            self.data.sample_weight is None
            and self._own_counts()
            and (least := self._least_balance()) > self.limit + 2 * COUNT_ROOM
        ):
            raise InputError(
                f"no labelling meets a balance of {self.balance:g}: the unlabelled labels must sum to within that of "
                f"{self.expected_sum:.4g}. The smallest balance that works is {math.ceil(least * 1e4 - 1e-6) / 1e4:g}."
            )
        self._settle_rules()

    def with_params(self, changed: Mapping[str, np.ndarray]) -> Self:
        problem, big = super().with_params(changed), changed.get("M")
        if big is None:
            return problem
        if not (big > 0).all():
            raise InputError(f"M must be a positive number; got {big.min():g}")
        return problem.with_parameters(big_m=float(big[0]) if (big == big[0]).all() else "per-row")

    def with_derived_constants(self) -> Self:
        return self.with_parameters(big_m=None) if isinstance(self.big_m, float) else self

    def knowledge(self) -> list[str]:
        return super().knowledge() + ["balance"] * self.holds_mean

    @cached_property
    def computed(self) -> Gram:
        found = super().computed
        require_moderate_features(np.sqrt(np.abs(found.matrix.diagonal())))
        return found

    def on_features(self, features: np.ndarray) -> "SemiSupervised":
        """The linear problem on other coordinates of the same points."""
        data = replace(self.data, raw=features, transform=from_arrays(features).transform, test=None)
        return self.with_parameters(data=data, kernel="linear", gamma=None)

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.data.y)

    @cached_property
    def y(self) -> np.ndarray:
        """The labels of the labelled points."""
        return self.data.y[self.labelled]

    @property
    def _unlabelled_total(self) -> float:
        return float(self.multiplicity[self.unlabelled].sum())

    @property
    def mean_label(self) -> float:
        return float(np.average(self.y, weights=self.multiplicity[self.labelled]))

    @property
    def expected_sum(self) -> float:
        return self._unlabelled_total * self.mean_label

    @property
    def holds_mean(self) -> bool:
        """Whether the mean of f over the unlabelled points must be `mean_label`, which fixes the bias."""
        return self.balance == "mean"

    @cached_property
    def mean_shares(self) -> np.ndarray:
        """Each point's share in a mean over the unlabelled ones."""
        return self.multiplicity * (self.data.y == 0) / self._unlabelled_total

    @property
    def limit(self) -> float:
        """ℓ, by which the chosen labels' sum may miss `expected_sum`."""
        return math.inf if self.balance is None or self.holds_mean else float(self.balance)

    def _least_balance(self) -> float:
        count = len(self.unlabelled)
        return float(np.abs(2 * np.arange(count + 1) - count - self.expected_sum).min())

    def _own_counts(self) -> list[Count]:
        middle, half = (self._unlabelled_total + self.expected_sum) / 2, self.limit / 2 + COUNT_ROOM
        sizes = self.multiplicity * (self.data.y == 0)
        return [Count("balance", sizes, middle - half, middle + half)] if math.isfinite(half) else []

    @property
    def by_sign(self) -> bool:
        """Whether every labelling is allowed, so that each point can take the sign of its f."""
        return not self.ties and not self.rules.binding

    @property
    def by_rank(self) -> bool:
        """Whether the best labels for any f are in its order: +1 above some value, and -1 below."""
        weights = self.row_weights[self.unlabelled]
        return not self.ties and self.rules.plain_range is not None and bool((weights == weights[0]).all())

    @property
    def bounded(self) -> bool:
        return True

    def best_labels(self, f: np.ndarray) -> np.ndarray:
        """Good labels for the unlabelled points' values `f`, a column for each candidate if there are several.

        They are the best if `by_sign` or `by_rank` holds.
        """
        scores = np.zeros((len(self.data), *f.shape[1:]))
        scores[self.unlabelled] = (f.T * self.row_weights[self.unlabelled]).T
        return self.rules.near(scores)[self.unlabelled]

    def point_at(self, weights: np.ndarray, bias: float, labels: np.ndarray | None = None) -> Point:
        """The classifier with its best labels, or with `labels` if those are allowed and better still."""
        scores = self.scores(weights)
        bias = self.mean_label - float(self.mean_shares @ scores) if self.holds_mean else float(bias)
        point, other = (
            Point(weights, bias, self.best_labels(scores[self.unlabelled] + bias)),
            Point(weights, bias, labels),
        )
        if labels is None or self.by_sign or self.by_rank or self.infeasibility(other):
            return point
        return min(point, other, key=self.objective)

    def relabelled(self, point: Point) -> Point:
        return self.point_at(point.weights, point.bias, point.labels)

    def margins(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """y_i f_i at the labelled points, and (2 d_j - 1) f_j at the others."""
        f = self.scores(point.weights) + point.bias
        return self.y * f[self.labelled], point.labels * f[self.unlabelled]

    def objective(self, point: Point) -> float:
        return sum(self.terms(point).values())

    @abc.abstractmethod
    def value(self, w: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> Any:
        """The objective from w and the two kinds of margins, a column for each candidate if there are several."""

    @property
    @abc.abstractmethod
    def costs(self) -> np.ndarray:
        """Of each point's shortfall."""

    @property
    def gain(self) -> float | None:
        """Of raising s, or None if s is 1."""
        return None

    @abc.abstractmethod
    def unlabelled_pull(self, margins: np.ndarray) -> np.ndarray:
        """How fast the objective falls as each unlabelled margin grows, a column for each candidate."""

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
        if self.holds_mean:
            mean = float(self.mean_shares @ self.scores(point.weights)) + point.bias
            if abs(mean - self.mean_label) > SLACK:
                return f"balance: the mean of f is {mean:.6g}, not {self.mean_label:.6g}"
        return self.broken_rule(self.all_labels(point.labels))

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
        tight = max(math.ceil(self._least_balance()), math.floor(amount(SUGGESTED_BALANCE, self._unlabelled_total)))
        advice = f"a smaller {self.unlabelled_weight}"
        if tight < self.limit and not self.holds_mean:
            advice = f"{option('balance', tight)}, {option('balance', 'mean')}, {option('positives')}, or {advice}"
        width = f", perhaps with {option('gamma', 'median')}" if self.kernel == "rbf" else ""
        return [f"the solution puts every point in one class. Try {advice}{width}."]
