"""Semi-supervised Maximum K-Min: the problem of Eq. 22 and 23 of Dong et al."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core.parameters import count, positive
from ...core.problem import SLACK, Point
from ...data.similarity import Kernel
from ...errors import UnboundedError
from ...methods.losses import hinge, kth_largest, shares_of_largest, theta
from ...spelling import option
from ..semisupervised.problem import SemiSupervised

PAST_LIMIT = 1e-9  # relative; C may pass its limit by this much


@dataclass(frozen=True, eq=False, repr=False)
class SMKM(SemiSupervised):
    """Semi-supervised Maximum K-Min: min Σ_i hinge(y_i f_i) + C Θ_K(-(2d - 1) f) over ‖w‖ ≤ 1 and binary d.

    Args:
        data: Labelled and unlabelled rows.
        c: The weight of the unlabelled rows.
        k: How many of them count: those nearest to the boundary.
        balance: By how much the chosen classes may differ from the labelled rows' proportion, or `mean`.
        big_m: `global`, `per-row` or a number, for the formulations that have an M.
        kernel: `rbf`, `linear`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        class_weight: `balanced`, or a weight for each class by its name.
        links: Triples `(i, j, "same")` or `(i, j, "different")`, with rows counted from 0; or a file of links.
        positives: How many unlabelled rows are in the class +1: a number, a pair, or a share such as `"40%"`.
    """

    name = "smkm"
    mathematics = (
        r"\min_{w^\top w \le 1,\; b,\; d \in \{0, 1\}^U} \; \sum_i \max(0,\, 1 - y_i f_i)"
        r" + C\, \Theta_K\big(-(2 d_j - 1) f_j\big)"
    )
    in_ball = True
    norm = 2
    m_rule = "2 max |f_j|"
    c: float = 1.0
    k: int = field(kw_only=True, metadata={"help": "the number of worst points that count"})
    balance: float | str | None = None
    big_m: float | str | None = None
    kernel: Kernel = "linear"
    gamma: float | str | None = None
    degree: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("c", positive("c", self.c, zero=True))
        what = "the total weight of the unlabelled rows" if self.is_weighted else "the number of unlabelled rows"
        self._set("k", count("k", self.k, self.row_weights[self.unlabelled].sum(), what))
        if not self.bounded and not isinstance(self.big_m, float):
            sizes = [k for k in range(1, self.k) if self._largest_c(k) * (1 + PAST_LIMIT) >= self.c]
            also = f"the largest K that works is {max(sizes)} at this C, and " if sizes else ""
            balance = f"tighter {option('balance')}" if self.rules.binding else option("balance")
            raise UnboundedError(
                f"smkm is unbounded at C = {self.c:g}, K = {self.k}: putting every point in one class gains more than "
                f"the {min(opposed for opposed, _ in self._sides):g} labelled rows of the smaller class cost. Here "
                f"{also}the largest C that works at this K is {self._largest_c(self.k):.10g}. "
                f"A {balance} can also bound it."
            )

    @cached_property
    def _sides(self) -> list[tuple[float, float]]:
        """For b → +∞ and b → -∞: the labelled points, and the fewest unlabelled ones, that are in the other class."""
        weights = self.row_weights
        y = self.data.y
        fewest, most = self.rules.reach(weights * (y == 0))
        return [(float(weights @ (y < 0)), float(weights @ (y == 0)) - most), (float(weights @ (y > 0)), fewest)]

    def _largest_c(self, k: int) -> float:
        """As b → ±∞ the slope is L + C (2 min(K, n) - K), with L labelled and at least n unlabelled points opposed."""
        return float(min(opposed / (k - 2 * n) if k > 2 * n else math.inf for opposed, n in self._sides))

    @property
    def bounded(self) -> bool:
        return self.holds_mean or self.c <= self._largest_c(self.k) * (1 + PAST_LIMIT)

    @property
    def has_optimum(self) -> bool:
        return self.bounded

    def value(self, w: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
        labelled_loss, unlabelled_loss = self._losses(labelled, unlabelled)
        return labelled_loss + unlabelled_loss

    def terms(self, point: Point) -> dict[str, float]:
        return dict(zip(("labelled loss", "unlabelled loss"), map(float, self._losses(*self.margins(point)))))

    def _losses(self, labelled: np.ndarray, unlabelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        worst = theta(-unlabelled, self.k, self.weights_at(self.unlabelled))
        return hinge(labelled, self.weights_at(self.labelled)), self.c * worst

    @property
    def costs(self) -> np.ndarray:
        return self.row_weights * np.where(self.data.y != 0, 1, self.c)

    @property
    def gain(self) -> float:
        return self.c * self.k

    def level(self, margins: np.ndarray) -> float:
        """The K-th smallest of the unlabelled margins, which is the best s."""
        return -kth_largest(-margins, self.k, self.weights_at(self.unlabelled))

    def unlabelled_pull(self, margins: np.ndarray) -> np.ndarray:
        if self.is_weighted:
            return self.c * shares_of_largest(-margins, self.k, self.weights_at(self.unlabelled))
        worst = margins <= np.partition(margins, self.k - 1, axis=0)[self.k - 1]
        return self.gain * worst / worst.sum(axis=0)

    def bias_limit(self, cutoff: float, sway: float) -> float:
        """With the slope above, the objective is at least slope · |b| + L (1 - sway) - C K sway."""
        limit = 0.0
        for opposed, forced in [] if self.holds_mean else self._sides:
            slope = opposed + self.c * (2 * min(self.k, forced) - self.k)
            if slope <= PAST_LIMIT * opposed:
                return math.inf
            limit = max(limit, (cutoff + opposed * (sway - 1) + self.c * self.k * sway) / slope)
        return limit

    @property
    def unlabelled_weight(self) -> str:
        return f"{option('c')} or {option('k')}"

    def bound_error(self, bound: float, on_features: bool) -> float:
        """The dual is Σλ - √(aᵀKa), where |a| is at most 1 if labelled and else C, and sums to at most L + C K."""
        if self.linear:
            return 0.0
        total = float(self.costs[self.labelled].sum()) + self.gain
        largest = float(self.costs.max())
        if self.holds_mean:  # its multiplier spreads as much again over the unlabelled points
            total *= 2
            largest = total
        return math.sqrt(self.computed.form_error(total, largest, on_features))

    def radius(self, cutoff: float) -> float:
        return 1.0

    def valid_m(self, reach: np.ndarray) -> np.ndarray:
        return 2 * reach

    def infeasibility(self, point: Point) -> str | None:
        norm = math.sqrt(self.squared_norm(point.weights))
        return f"w has norm {norm:.6g}, above 1" if norm > 1 + SLACK else super().infeasibility(point)
