"""The support vector machine with a bounded loss (Brooks, Operations Research 59, 2011)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.constants import CUTOFF_ROOM
from ...core.parameters import parameter, positive
from ...core.problem import Point
from ...data.similarity import Kernel
from ...errors import InputError
from ...spelling import option
from ..common.kernels import KernelProblem

CLEARANCE = 1e-10  # by which a kept point's margin is put above 1, beyond its rounding error


@dataclass(frozen=True, eq=False, repr=False)
class RSVM(KernelProblem):
    """min ‖w‖²/2 + C Σ loss(y f). The `ramp` loss is min(2, max(0, 1 - u)). The `step` is 1 if u < 1, and else 0.

    A Point's weights are w for the linear kernel, and otherwise the α of f(x) = Σ α_i k(x, x_i) + b.

    Args:
        data: Labelled rows.
        c: The weight of the losses.
        loss: `ramp` or `step`.
        kernel: `rbf`, `linear`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        class_weight: `balanced`, or a weight for each class by its name.
    """

    name = "rsvm"
    supervised = True

    c: float = 1.0
    loss: str = parameter("ramp", "the loss: ramp or step")
    kernel: Kernel = "linear"
    gamma: float | str | None = None
    degree: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("c", positive("c", self.c))
        if self.loss not in ("ramp", "step"):
            raise InputError(f"{option('loss')} must be ramp or step; got {self.loss}")
        if not self.linear:
            self._set("gamma", self.similarity.gamma)

    @property
    def latex(self) -> str:
        loss = r"[y_j f_j < 1]" if self.is_step else r"\min\big(2,\, \max(0,\, 1 - y_j f_j)\big)"
        return rf"\min_{{w,\, b}} \; \tfrac12 w^\top w + C \sum_j {loss}"

    @property
    def is_step(self) -> bool:
        return self.loss == "step"

    @cached_property
    def costs(self) -> np.ndarray:
        return self.c * self.row_weights

    def margins(self, point: Point) -> np.ndarray:
        return self.data.y * (self.scores(point.weights) + point.bias)

    def losses(self, margins: np.ndarray) -> np.ndarray:
        return (margins < 1) * 1.0 if self.is_step else np.clip(1 - margins, 0, 2)

    def terms(self, point: Point) -> dict[str, float]:
        loss = float(self.costs @ self.losses(self.margins(point)))
        return {"norm": self.squared_norm(point.weights) / 2, f"{self.loss} loss": loss}

    def objective(self, point: Point) -> float:
        return sum(self.terms(point).values())

    def outliers(self, point: Point) -> np.ndarray:
        """The points whose loss is at its ceiling, so that they no longer pull on the boundary."""
        margins = self.margins(point)
        return np.flatnonzero(margins < 1 if self.is_step else margins <= -1)

    def trivial_point(self) -> Point:
        """With w = 0, the lighter class is given up."""
        zero = np.zeros(self.data.x.shape[1] if self.linear else len(self.data))
        return Point(zero, 1.0 if self.costs @ self.data.y >= 0 else -1.0)

    def point_near(self, weights: np.ndarray, bias: float) -> Point:
        """For the step loss, the best multiple of this classifier. Its kept margins are at least 1 as computed."""
        point = Point(weights, float(bias))
        if not self.is_step:
            return point
        margins = self.margins(point) - 4 * self.score_error(weights)
        order = np.argsort(-margins)[: np.count_nonzero(margins > CLEARANCE * np.abs(margins).max())]
        if not len(order):
            return point
        scales = (1 + CLEARANCE) / margins[order]
        scale = scales[(self.squared_norm(weights) / 2 * scales**2 - self.costs[order].cumsum()).argmin()]
        return Point(scale * weights, float(scale * bias))

    def radius(self, cutoff: float) -> float:
        """A bound on ‖w‖ at any point that is no worse than `cutoff`."""
        return math.sqrt(2 * cutoff * (1 + CUTOFF_ROOM))

    def bound_error(self, bound: float, on_features: bool) -> float:
        """With the kept points fixed, the problem is an SVM, on twice this scale."""
        return self.margin_error(2 * bound, math.inf if self.is_step else float(self.costs.max()), on_features) / 2

    def diagnose(self, point: Point) -> list[str]:
        if len(set(self.predictions(point))) > 1:
            return []
        return [
            f"the solution gives up a whole class. Try a larger {option('c')}, {option('scale')}, or another kernel."
        ]
