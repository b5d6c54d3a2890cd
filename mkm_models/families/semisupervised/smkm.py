"""Semi-supervised Maximum K-Min: the problem of Eq. 22 and 23 of Dong et al."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.problem import SLACK, Point, hinge, theta
from ...data.similarity import Kernel
from ...errors import UnboundedError
from ...spelling import option
from .problem import Bounds, SemiSupervised

ROUNDING = 1e-9  # relative; C may pass its limit by this much


@dataclass(frozen=True, eq=False, repr=False)
class SMKM(SemiSupervised):
    """min Σ_i hinge(y_i f_i) + C Θ_K(-(2d - 1) f) over ‖w‖ ≤ 1 and binary d."""

    name = "smkm"
    mathematics = (
        r"\min_{w^\top w \le 1,\; b,\; d \in \{0, 1\}^U} \; \sum_i \max(0,\, 1 - y_i f_i)"
        r" + C\, \Theta_K\big(-(2 d_j - 1) f_j\big)"
    )
    c: float = 1.0
    k: int = field(kw_only=True)
    balance: float | str | None = None
    big_m: float | str | None = None
    kernel: Kernel = "linear"
    gamma: float | None = None
    degree: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self._positive("c", zero=True)
        self._count("k", len(self.unlabelled), "the number of unlabelled rows")
        if not self.bounded and not isinstance(self.big_m, float):
            sizes = [k for k in range(1, self.k) if self._largest_c(k) * (1 + ROUNDING) >= self.c]
            also = f"the largest K that works is {max(sizes)} at this C, and " if sizes else ""
            balance = f"tighter {option('balance')}" if self.balanced else option("balance")
            raise UnboundedError(
                f"smkm is unbounded at C = {self.c:g}, K = {self.k}: putting every point in one class gains more than "
                f"the {int(min((self.y > 0).sum(), (self.y < 0).sum()))} labelled rows of the smaller class cost. Here "
                f"{also}the largest C that works at this K is {self._largest_c(self.k):.10g}. "
                f"A {balance} can also bound it."
            )

    def _sides(self) -> list[tuple[int, int]]:
        """For b → +∞ and b → -∞: the labelled points, and the fewest unlabelled ones, that are in the other class."""
        fewest, most = self.positives
        return [(int((self.y < 0).sum()), len(self.unlabelled) - most), (int((self.y > 0).sum()), fewest)]

    def _largest_c(self, k: int) -> float:
        """As b → ±∞ the slope is L + C (2 min(K, n) - K), with L labelled and at least n unlabelled points opposed."""
        return float(min(opposed / (k - 2 * n) if k > 2 * n else math.inf for opposed, n in self._sides()))

    @property
    def bounded(self) -> bool:
        return self.c <= self._largest_c(self.k) * (1 + ROUNDING)

    @property
    def has_optimum(self) -> bool:
        return self.bounded

    def value(self, w: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> Any:
        return hinge(labelled) + self.c * theta(-unlabelled, self.k)

    def terms(self, point: Point) -> dict[str, float]:
        labelled, unlabelled = self.margins(point)
        return {"labelled loss": float(hinge(labelled)), "unlabelled loss": self.c * float(theta(-unlabelled, self.k))}

    def bias_limit(self, cutoff: float, sway: float) -> float:
        """With the slope above, the objective is at least slope · |b| + L (1 - sway) - C K sway."""
        limit = 0.0
        for opposed, forced in self._sides():
            slope = opposed + self.c * (2 * min(self.k, forced) - self.k)
            if slope <= ROUNDING * opposed:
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
        return math.sqrt(self.computed.form_error(len(self.y) + self.c * self.k, max(1, self.c), on_features))

    def radius(self, cutoff: float) -> float:
        return 1.0

    def valid_m(self, bounds: Bounds) -> np.ndarray:
        return 2 * bounds.reach

    def infeasibility(self, point: Point) -> str | None:
        norm = math.sqrt(self.squared_norm(point.weights))
        return f"w has norm {norm:.6g}, above 1" if norm > 1 + SLACK else super().infeasibility(point)
