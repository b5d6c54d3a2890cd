"""What SMKM and the S3VM share."""

import abc
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...core.problem import Point, sign
from ...data import from_arrays
from ...errors import InputError
from ...limits import LARGEST_WEIGHT
from ...spelling import option
from ..common.gram import Gram, require_moderate
from .balance import Balanced

LARGEST_FEATURE = 2e7  # beyond it, SCIP rejects the squares


def require_moderate_features(features: np.ndarray) -> None:
    require_moderate(float(np.abs(features).max()), LARGEST_FEATURE, "the features reach")


@dataclass(frozen=True, eq=False, repr=False)
class SemiSupervised(Balanced):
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
        self._settle_balance()
        self._settle_rules()

    def parameters_from(self, changed: Mapping[str, np.ndarray]) -> dict[str, object]:
        changes = super().parameters_from(changed)
        if "M" in changed:
            big = changed["M"]
            if not (big > 0).all():
                raise InputError(f"M must be a positive number; got {big.min():g}")
            changes["big_m"] = float(big[0]) if (big == big[0]).all() else "per-row"
        return changes

    @cached_property
    def computed(self) -> Gram:
        found = super().computed
        require_moderate_features(np.sqrt(np.abs(found.matrix.diagonal())))
        return found

    def on_features(self, features: np.ndarray) -> "SemiSupervised":
        """The linear problem on other coordinates of the same points."""
        data = replace(self.data, raw=features, transform=from_arrays(features).transform, test=None)
        return self.with_parameters(data=data, kernel="linear", gamma=None)

    @property
    def bounded(self) -> bool:
        return True

    def point_at(self, weights: np.ndarray, bias: float, labels: np.ndarray | None = None) -> Point:
        """The classifier with its best labels, or with `labels` if those are allowed and better still."""
        scores = self.scores(weights)
        bias = self.mean_label - float(self.mean_shares @ scores) if self.holds_mean else float(bias)
        point = Point(weights, bias, self.best_labels(scores[self.unlabelled] + bias))
        other = Point(weights, bias, labels)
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
    def value(self, w: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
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
    def valid_m(self, reach: np.ndarray) -> np.ndarray:
        """For each unlabelled point, an M that cuts off nothing while its |f| is at most `reach`."""

    def lengths(self, x: np.ndarray) -> np.ndarray:
        """Each row's size in the norm dual to that of w."""
        return np.linalg.norm(x, axis=1)

    def trivial_point(self) -> Point:
        """The best feasible point with w = 0."""
        zero = np.zeros(self.data.x.shape[1] if self.linear else len(self.data))
        return min((self.point_at(zero, b) for b in (-1, 0, 1)), key=self.objective)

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
        advice = f"{self._tighter_balances()}a smaller {self.unlabelled_weight}"
        width = f", perhaps with {option('gamma', 'median')}" if self.kernel == "rbf" else ""
        return [f"the solution puts every point in one class. Try {advice}{width}."]
