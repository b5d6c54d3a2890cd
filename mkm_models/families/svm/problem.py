"""The support vector machine (Eq. 4, 6 and 7)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.parameters import parameter, positive
from ...core.problem import SLACK, Point
from ...data.similarity import Kernel
from ...limits import TINY
from ...methods.losses import hinge, point_of_balance
from ...spelling import option
from ..common.kernels import KernelProblem


@dataclass(frozen=True, eq=False, repr=False)
class SVM(KernelProblem):
    """min ‖w‖²/2 + C Σ hinge(t f), with `c=math.inf` for the hard margin.

    A point's weights are w for the linear kernel, and otherwise the a_n t_n of Eq. 8.

    Args:
        data: Labelled rows.
        c: The weight of the losses.
        kernel: `rbf`, `linear`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        class_weight: `balanced`, or a weight for each class by its name.
    """

    name = "svm"
    supervised = True
    mathematics = r"\min_{w,\, b} \; \tfrac12 w^\top w + C \sum_n \max\big(0,\, 1 - t_n (w^\top \phi_n + b)\big)"
    c: float = parameter(1.0, "C, the weight in the objective; inf is the hard margin of svm and mmc")
    kernel: Kernel = "rbf"
    gamma: float | str | None = None
    degree: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("c", positive("c", self.c, infinite=True))
        self._set("gamma", self.similarity.gamma)

    @property
    def has_optimum(self) -> bool:
        return math.isfinite(self.c)

    @cached_property
    def signed_rows(self) -> np.ndarray:
        """t_n x_n about the mean of x. That changes no Σ a t x with Σ a t = 0, and keeps an offset out of the sum."""
        return self.data.y[:, None] * (self.data.x - self.data.x.mean(axis=0))

    def from_dual(self, a: np.ndarray) -> np.ndarray:
        return a @ self.signed_rows if self.linear else a * self.data.y

    def bound_error(self, bound: float, on_features: bool) -> float:
        """The linear dual forms no kernel either."""
        return self.margin_error(2 * bound, self.c * self.row_weights.max(), on_features or self.linear) / 2

    def margins(self, point: Point) -> np.ndarray:
        return self.data.y * (self.scores(point.weights) + point.bias)

    def objective(self, point: Point) -> float:
        return sum(self.terms(point).values())

    def terms(self, point: Point) -> dict[str, float]:
        terms = {"norm": self.squared_norm(point.weights) / 2}
        if math.isfinite(self.c):
            terms["hinge loss"] = self.c * float(hinge(self.margins(point), self.weights_at()))
        return terms

    def infeasibility(self, point: Point) -> str | None:
        broken = math.isinf(self.c) and self.margins(point).min() - self.score_error(point.weights) < 1 - SLACK
        return "a point lies inside the hard margin" if broken else None

    def point_with(self, weights: np.ndarray) -> Point:
        """These weights with the middle one of their optimal biases; for the hard margin, scaled to just meet it."""
        scores = self.scores(weights)
        y = self.data.y
        if math.isinf(self.c):
            low = scores[y < 0].max()
            high = scores[y > 0].min()
            scale = 2 / (high - low) if high > low else 1.0
            return Point(scale * weights, float(-scale * (low + high) / 2))
        # The slope in b starts at minus the positive points' weight, and rises by each point's weight at its kink.
        return Point(weights, point_of_balance(y - scores, self.row_weights, self.row_weights @ (y > 0)))

    def dual_bound(self, a: np.ndarray) -> float:
        """Eq. 7's objective, a lower bound on the optimum. `a` is first repaired to its box and to Σ a t = 0."""
        a = np.clip(a, 0, self.c * self.row_weights)
        y = self.data.y
        sums = np.where(y > 0, a[y > 0].sum(), a[y < 0].sum())
        a = a * sums.min() / np.maximum(sums, TINY)
        return float(a.sum()) - self.squared_norm(self.from_dual(a)) / 2

    def diagnose(self, point: Point) -> list[str]:
        if len(set(self.predictions(point))) > 1:
            return []
        others = option("scale") if self.linear else f"another {option('gamma')} or {option('scale')}"
        return [f"the solution puts every point in one class. Try a larger {option('c')}, or {others}."]
