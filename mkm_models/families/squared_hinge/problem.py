"""The semi-supervised SVM with the squared hinge loss and no bias."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from ...core.parameters import parameter, positive
from ...core.problem import Classifier, Point, sign
from ...data.similarity import Kernel
from ...errors import InputError
from ...methods.cuts.signed_qp import SignedQP
from ...methods.label_rules import Count
from ...spelling import option
from ..common.gram import Gram
from ..common.knowledge import ChoosingLabels

UNLABELLED_SHARE = 0.2  # by default all unlabelled points together weigh this much of the labelled ones
WORST_CONDITION = 1e11  # of K + diag(1 / 2C); beyond it, its inverse is mostly rounding error
MOST_INDEFINITE = 0.5  # the share of the least of that diagonal which a negative eigenvalue of K may use up


@dataclass(frozen=True, eq=False, repr=False)
class L2S3VM(ChoosingLabels):
    """min ‖w‖²/2 + Σ C_i (v_i - f_i)² with f = Φw, y_i v_i ≥ 1 at the labelled points and v_j² ≥ 1 at the others.

    Unless `no_balance`, the mean of v over the unlabelled points is the mean of the given labels.
    A Point's weights are the α of f(x) = Σ α_i k(x, x_i), and its labels are the signs of v at the unlabelled points.

    Args:
        data: Labelled and unlabelled rows.
        c1: The weight of a labelled row.
        c2: That of an unlabelled row. Unset, they weigh a fifth as much in all as the labelled rows.
        kernel: `rbf`, `linear`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        no_balance: Whether to drop the rule on the mean of v.
        class_weight: `balanced`, or a weight for each class by its name.
        links: Triples `(i, j, "same")` or `(i, j, "different")`, with rows counted from 0; or a file of links.
        positives: How many unlabelled rows are in the class +1: a number, a pair, or a share such as `"40%"`.
    """

    name = "l2s3vm"
    dense = True
    c1: float = 1.0
    c2: float | None = None
    kernel: Kernel = "rbf"
    gamma: float | str | None = None
    degree: int = 3
    no_balance: bool = parameter(False, "drop the balance")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._need_both_classes()
        if not len(self.unlabelled):
            advice = f"Leave their labels blank, or hide some with {option('labelled')}"
            raise InputError(f"{self.name} needs unlabelled rows. {advice}.")
        if len(self.unlabelled) < 2 and not self.no_balance:
            raise InputError(f"one unlabelled row cannot meet the balance; give {option('no_balance')}")
        self._set("c1", positive("c1", self.c1))
        if self.c2 is None:
            self._set("c2", UNLABELLED_SHARE * self.c1 * (self.multiplicity @ (self.data.y != 0)) / self.sizes.sum())
        self._set("c2", positive("c2", self.c2))
        self._set("gamma", self.similarity.gamma)
        self._settle_rules()

    @property
    def latex(self) -> str:
        rows = r"y_i v_i \ge 1,\; v_j^2 \ge 1" + ("" if self.no_balance else r",\; \sum_j v_j = U \bar y")
        objective = r"\tfrac12 w^\top w + \sum_i C_i (v_i - w^\top \phi_i)^2"
        return rf"\min_{{w,\, v}} \; {objective} \quad \text{{s.t.}} \quad {rows}"

    @cached_property
    def sizes(self) -> np.ndarray:
        """How much each point counts in the balance."""
        return self.multiplicity * (self.data.y == 0)

    def _own_counts(self) -> list[Count]:
        """The mean label lies between -1 and 1, so the balance needs both classes."""
        return [] if self.no_balance else [Count("balance", (self.data.y == 0) * 1.0, 1, len(self.unlabelled) - 1)]

    @cached_property
    def computed(self) -> Gram:
        """With no bias, not even the linear kernel may be centred."""
        found = Gram.of(self.similarity, self.name)
        if 2 * self.costs.max() * found.matrix.trace() > WORST_CONDITION:
            raise InputError(
                f"the kernel is too large for this C to compute with; use {option('scale')}, or a smaller C"
            )
        if 2 * self.costs.max() * found.indefinite > MOST_INDEFINITE:
            raise InputError(
                f"the kernel has the eigenvalue {-found.indefinite:.2g}, which this C magnifies too much. Rounding its "
                "entries does that: give them in double precision, or use a smaller C."
            )
        return found

    def bound_error(self, bound: float, on_features: bool) -> float:
        """An error of norm δ makes `softened` larger by a factor of at most 1 + 2Cδ, and vᵀQv smaller by that."""
        error = len(self.data) * self.computed.entry_error + self.computed.indefinite
        return 2 * float(self.costs.max()) * error * max(bound, 0.0)

    @cached_property
    def costs(self) -> np.ndarray:
        """C_i."""
        return self.row_weights * np.where(self.data.y != 0, self.c1, float(self.c2 or 0))

    @property
    def total(self) -> float | None:
        """What v must sum to over the unlabelled points."""
        mean_label = np.average(self.data.y, weights=self.multiplicity * (self.data.y != 0))
        return None if self.no_balance else float(self.sizes.sum() * mean_label)

    def softened(self) -> np.ndarray:
        """K + diag(1 / 2C)."""
        matrix = self.gram.copy()
        matrix.flat[:: len(matrix) + 1] += 0.5 / self.costs
        return matrix

    @cached_property
    def signed_qp(self) -> SignedQP:
        """The problem in v alone: with the best w, the objective is vᵀQv / 2, where Q is the inverse of `softened`."""
        q = linalg.cho_solve(linalg.cho_factor(self.softened()), np.eye(len(self.data)))
        return SignedQP((q + q.T) / 2, self.rules, self.sizes, self.total)

    def point_at(self, v: np.ndarray) -> Point:
        return Point(self.signed_qp.q @ v, 0.0, sign(v[self.unlabelled]))

    def targets(self, point: Point) -> np.ndarray:
        """The best v for the point's f and labels: the nearest that meets the margins and the balance."""
        assert point.labels is not None
        return self.targets_near(self.gram @ point.weights, point.labels)

    def targets_near(self, f: np.ndarray, labels: np.ndarray) -> np.ndarray:
        f = f.copy()
        signs = self.all_labels(labels)
        if self.total is not None:
            f[self.unlabelled] += _shift(f[self.unlabelled], labels, self.sizes[self.unlabelled], self.total)
        return signs * np.maximum(1, signs * f)

    def terms(self, point: Point) -> dict[str, float]:
        f = self.gram @ point.weights
        losses = self.costs * (self.targets(point) - f) ** 2
        return {
            "labelled loss": float(losses[self.data.y != 0].sum()),
            "unlabelled loss": float(losses[self.unlabelled].sum()),
            "norm": max(0.0, float(point.weights @ f)) / 2,
        }

    def objective(self, point: Point) -> float:
        return sum(self.terms(point).values())

    def infeasibility(self, point: Point) -> str | None:
        if point.labels is None or not np.array_equal(np.abs(point.labels), np.ones(len(self.unlabelled))):
            return "an unlabelled point has no label of -1 or +1"
        if point.bias:
            return f"{self.name} has no bias"
        one_class = abs(point.labels.sum()) == len(point.labels)
        if one_class and not self.no_balance:
            return "balance: all unlabelled points are in one class"
        return self.broken_rule(self.all_labels(point.labels))

    def classifier(self, point: Point) -> Classifier:
        if self.kernel == "linear":
            return Classifier(point.weights @ self.data.x, 0.0)
        return Classifier(point.weights, 0.0, self.similarity)

    def predictions(self, point: Point) -> np.ndarray:
        labels = sign(self.gram @ point.weights)
        labels[self.unlabelled] = point.labels
        return labels

    def diagnose(self, point: Point) -> list[str]:
        if len(set(sign(self.gram @ point.weights))) > 1:
            return []
        return [
            f"the solution puts every point in one class. Try {option('positives')}, a smaller {option('c2')}, "
            f"or {option('gamma', 'median')}."
        ]


def _shift(f: np.ndarray, labels: np.ndarray, sizes: np.ndarray, total: float) -> float:
    """The β for which sizes · labels · max(1, labels (f + β)) sums to `total`; 0 if there is none.

    The sum is piecewise linear in β: a positive point raises it above its kink, and a negative one lowers it below.
    """
    short = total - sizes @ labels
    side = 1 if short >= 0 else -1  # the class that must reach past its margin, on the whole
    if not (labels == side).any():
        return 0.0
    order = np.argsort(labels - f)
    kinks = (labels - f)[order]
    reach = (abs(short) + sizes @ np.abs(labels - f)) / sizes.min() + 1
    knots = np.r_[kinks[0] - reach, kinks, kinks[-1] + reach]
    widths = np.diff(knots)
    # Between two knots, the slope is the size of the positive points to the left, and of the negative to the right.
    positive_slopes = np.r_[0, (sizes * (labels > 0))[order].cumsum()]
    negative_slopes = np.r_[0, (sizes * (labels < 0))[order][::-1].cumsum()]  # from the right
    rises = np.r_[0, (widths * positive_slopes).cumsum()]
    falls = np.r_[0, (widths[::-1] * negative_slopes).cumsum()][::-1]
    return float(np.interp(short, rises - falls, knots))
