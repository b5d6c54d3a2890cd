"""Maximum margin clustering (Xu et al.), with or without some given labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...clock import Clock
from ...core.parameters import parameter, positive
from ...core.problem import Classifier, Point
from ...data import Dataset
from ...data.similarity import Kernel
from ...errors import InputError
from ...limits import TINY
from ...methods.label_rules import Count
from ...methods.losses import hinge
from ...methods.numerics.boxqp import margin_duals
from ...spelling import option
from ..common.gram import Gram, require_moderate
from ..common.knowledge import COUNT_ROOM, ChoosingLabels, amount

GROUPS = ("L1", "L2", "L3", "L4", "S1", "S2")  # of constraints, as Xu et al. name them
LARGEST_KERNEL = 1e9  # beyond it no solver's tolerances cope
HARD_CAP = 1e7  # stands in for C = ∞, over the kernel's mean diagonal
HARD_MARGIN = 0.999  # margins above this are scaled up to 1; below it, the labelling is not separable
ACCURACY = 1e-9  # the relative duality gap to which ω is computed
DEFAULT_BALANCE = "30%"
ALIKE = 1e-9  # kernel entries that differ by less tell no points apart


@dataclass(frozen=True, eq=False, repr=False)
class MMC(ChoosingLabels):
    """Maximum margin clustering: min ω(y) over y in {±1}ᴺ, with |Σy| ≤ balance and both clusters in use.

    With the centred kernel K,  ω(y) = max {2 λᵀe - ⟨K ∘ λλᵀ, yyᵀ⟩ : 0 ≤ λ ≤ C} = min ‖w‖² + 2C Σξ.
    A Point's weights are λ ∘ y, and its labels are y.

    Args:
        data: The rows. Labelled ones keep their labels, unless all have one: then the labels only score the result.
        c: The weight of the points inside the margin, or infinity to allow none.
        kernel: `rbf`, `linear`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`, which is the default.
        degree: That of `poly`.
        balance: By how much the clusters may differ in size: a number, or a share. The default is `"30%"`.
        triangles: `lazy` adds the triangle rows of a model when they are violated, and `all` writes them at once.
        without: Groups of rows to leave out of the models, for study. The problem stays the same.
        rounding: `best`, or the paper's `plain`, to get a clustering from a relaxation.
        class_weight: `balanced`, or a weight for each class by its name.
        links: Triples `(i, j, "same")` or `(i, j, "different")`, with rows counted from 0; or a file of links.
        positives: How many unlabelled rows are in the class +1: a number, a pair, or a share such as `"40%"`.
    """

    name = "mmc"
    dense = True
    model_only = ("triangles", "without", "rounding")
    mathematics = (
        r"\min_{y \in \{\pm 1\}^N,\; |\sum_i y_i| \le \ell} \;\; \max_{0 \le \lambda \le C} \;"
        r" 2 \lambda^\top e - \langle K \circ \lambda \lambda^\top,\, y y^\top \rangle"
    )
    c: float = 10.0
    kernel: Kernel = "rbf"
    gamma: float | str | None = None
    degree: int = 3
    balance: float | str | None = None
    triangles: str = parameter("lazy", "which triangle rows the model starts with: lazy or all")
    without: Sequence[str] | str = parameter((), "families of rows to leave out, such as L1,L2")
    rounding: str = parameter("best", "the rounding: best, or the paper's plain")

    def __post_init__(self) -> None:
        if isinstance(self.data, Dataset) and self.data.y.all():
            self._set("data", replace(self.data, y=np.zeros(len(self.data), int)))
        super().__post_init__()
        if len(self.data) < 2:
            raise InputError("mmc needs at least two rows")
        self._set("c", positive("c", self.c, infinite=True))
        if self.gamma is None and self.kernel == "rbf":
            self._set("gamma", "median")
        self._set("gamma", self.similarity.gamma)
        names = self.without.replace("+", ",").split(",") if isinstance(self.without, str) else self.without
        self._set("without", tuple(name.strip().upper() for name in names if name.strip() not in ("", "none")))
        choices = {"without": GROUPS, "triangles": ("lazy", "all"), "rounding": ("best", "plain")}
        for name, allowed in choices.items():
            for value in self.without if name == "without" else [getattr(self, name)]:
                if value not in allowed:
                    raise InputError(f"{option(name)} takes {', '.join(allowed)}; got {value!r}")
        self._settle_balance()
        self._settle_rules()

    def _settle_balance(self) -> None:
        """A count of positives takes the place of the default balance. Without weights it is a whole number."""
        total = float(self.multiplicity.sum())
        default = DEFAULT_BALANCE if self.positives is None else "100%"
        balance = min(amount(default if self.balance is None else self.balance, total), total)
        if self.data.sample_weight is not None:
            self._set("balance", balance)
            return
        balance = math.floor(balance + COUNT_ROOM)
        by_parity = self.size % 2
        by_labels = abs(int(self.data.y.sum())) - len(self.unlabelled)
        least = max(by_parity, by_labels)
        if self.balance is None or (str(self.balance).endswith("%") and least == by_parity):
            balance = max(balance, least)
        if balance < least:
            cause = f"N = {self.size} is odd" if least == by_parity else "the given labels lean too far to one class"
            raise InputError(
                f"no clustering meets a balance of {balance}: {cause}. The smallest that works is {least}."
            )
        self._set("balance", balance)

    def _own_counts(self) -> list[Count]:
        middle = self.multiplicity.sum() / 2
        half = self.limit / 2 + COUNT_ROOM
        both = Count("clusters", np.ones(self.size), 1, self.size - 1)
        return [Count("balance", self.multiplicity, middle - half, middle + half), both]

    def all_labels(self, chosen: np.ndarray | None) -> np.ndarray:
        """A Point of this problem has them all already."""
        return np.array(chosen)

    @property
    def size(self) -> int:
        return len(self.data)

    @property
    def soft(self) -> bool:
        return math.isfinite(self.c)

    @property
    def has_optimum(self) -> bool:
        return self.soft

    @property
    def relaxed_on_purpose(self) -> bool:
        return bool(self.without)

    @property
    def limit(self) -> float:
        """ℓ."""
        return float(self.balance or 0)

    @property
    def symmetric(self) -> bool:
        """Whether -y is allowed whenever y is."""
        return not self.data.y.any() and (self.positives is None or sum(self.positives) == self.size)

    @property
    def reference(self) -> tuple[int, int]:
        """A point and its label, which break the symmetry between y and -y."""
        at = int(np.abs(self.data.y).argmax())
        return at, int(self.data.y[at]) or 1

    @property
    def _shares(self) -> np.ndarray | None:
        return None if self.data.sample_weight is None else self.multiplicity / self.multiplicity.sum()

    @cached_property
    def _centred(self) -> tuple[Gram, np.ndarray]:
        """H K H; and the mean point, as its features for the linear kernel, and else as its row of the kernel."""
        if self.linear:
            found = Gram.of_centred(self.data.x, self._shares)
            mean = np.average(self.data.x, 0, self._shares)
        else:
            found, mean = Gram.of(self.similarity, self.name).centre(self._shares)
        require_moderate(float(found.matrix.diagonal().max()), LARGEST_KERNEL, "the kernel reaches")
        return found, mean

    @property
    def computed(self) -> Gram:  # type: ignore[override]
        return self._centred[0]

    @property
    def features(self) -> np.ndarray:
        return self.computed.features

    def bound_error(self, bound: float, on_features: bool) -> float:
        """As `margin_error`; but here even the linear kernel's features come from its matrix."""
        return self.computed.form_error(max(bound, 0.0), self.c * self.row_weights.max(), on_features)

    @cached_property
    def caps(self) -> np.ndarray:
        """C times each weight; for the hard margin, a λ so large that a labelling which needs it is not separable."""
        if self.soft:
            return self.c * self.row_weights
        return np.full(self.size, HARD_CAP / max(self.gram.diagonal().mean(), TINY))

    def multipliers(self, m: np.ndarray, clock: Clock | None = None, accuracy: float = ACCURACY) -> np.ndarray:
        """The λ that attains ω at a positive semidefinite M."""
        gram = self.gram * m
        best = np.zeros(self.size)
        least = math.inf
        for weights in margin_duals(gram, self.caps):
            margins = gram @ weights
            gap = weights @ (margins - 1) + hinge(margins, self.caps)
            if gap < least:
                best = weights
                least = gap
            if gap <= accuracy * weights.sum() or (clock is not None and clock.expired):
                break
        return best

    def point_with(self, labels: np.ndarray, clock: Clock | None = None) -> Point:
        """A labelling with its widest margin, or the widest that is found in time."""
        if clock is not None and not clock.allows_decomposing(self.size // 2):  # then the best λ that is equal for all
            reach = float(labels @ self.gram @ labels)
            return Point(np.minimum(self.caps, self.size / max(reach, TINY)) * labels, 0.0, labels)
        return Point(self.multipliers(np.outer(labels, labels), clock) * labels, 0.0, labels)

    def margins(self, point: Point) -> np.ndarray:
        return point.labels * (self.gram @ point.weights)

    def objective(self, point: Point) -> float:
        """The primal value at the point's weights, which is ω(y) for a point from `point_with`."""
        return sum(self.terms(point).values())

    def terms(self, point: Point) -> dict[str, float]:
        margins = self.margins(point)
        norm = max(0.0, float((point.weights * point.labels) @ margins))
        if self.soft:
            return {"norm": norm, "hinge loss": 2 * self.c * float(hinge(margins, self.weights_at()))}
        least = float(margins.min() - self.computed.entry_error * np.abs(point.weights).sum())
        return {"norm": norm / least**2 if least > HARD_MARGIN else math.inf}

    def infeasibility(self, point: Point) -> str | None:
        if point.labels is None or not np.array_equal(np.abs(point.labels), np.ones(self.size)):
            return "a point has no label of -1 or +1"
        if point.bias:
            return f"{self.name} has no bias"
        if (point.labels * self.data.y < 0).any():
            return "a given label is changed"
        if broken := self.broken_rule(point.labels):
            return broken
        return "no hard margin was found between these clusters" if math.isinf(self.objective(point)) else None

    def presented(self, point: Point) -> Point:
        """Of y and -y, the one that best matches the scoring labels, or else puts the first point in class +1."""
        assert point.labels is not None
        if self.data.y.any() or (not self.symmetric and self.rules.broken(-point.labels)):
            return point
        agreement = point.labels @ self.data.truth
        is_preferred = agreement > 0 or (agreement == 0 and point.labels[0] > 0)
        if is_preferred and not self.rules.broken(point.labels):
            return point
        return Point(-point.weights, 0.0, -point.labels)

    def classifier(self, point: Point) -> Classifier:
        """Centring a new point's kernel row comes down to centred weights and a bias."""
        weights = point.weights - point.weights.sum() * self.multiplicity / self.multiplicity.sum()
        mean = self._centred[1]
        if self.linear:
            weights = weights @ (self.data.x - mean)
        return Classifier(weights, -float(weights @ mean), None if self.linear else self.similarity)

    def predictions(self, point: Point) -> np.ndarray:
        return np.array(point.labels)

    def diagnose(self, point: Point) -> list[str]:
        alike = all(np.abs(np.delete(row, at) - self.gram[0, 1]).max() < ALIKE for at, row in enumerate(self.gram))
        if alike and self.size > 3:
            advice = f"Change {option('gamma')}, or use {option('scale')}"
            return [f"the kernel makes all pairs of points alike, so any clustering is as good. {advice}."]
        labels = self.predictions(point)
        first_with = dict[bytes, int]()
        for at, row in enumerate(self.data.x + 0.0):
            first = first_with.setdefault(row.tobytes(), at)
            if labels[first] != labels[at] and not self.data.y[[first, at]].all():
                rows = f"rows {self.data.rows[first] + 1} and {self.data.rows[at] + 1}"
                return [f"{rows} are identical, but in different clusters. Try a larger {option('balance')}."]
        return []
