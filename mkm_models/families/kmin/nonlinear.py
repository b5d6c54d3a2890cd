"""Nonlinear Maximum K-Min: the problem of Eq. 17 to 20 of Dong et al."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...clock import Clock
from ...core.parameters import parameter
from ...core.problem import Classifier, Point, sign
from ...data import Similarity
from ...data.similarity import Kernel
from ...spelling import option
from ..common.kernels import similarity_of
from .problem import MaximumKMin

NEAR_CHANCE = 0.1  # an accuracy within this of always naming the larger class says that nothing was learnt


@dataclass(frozen=True, eq=False, repr=False)
class NMKM(MaximumKMin):
    """Nonlinear Maximum K-Min (Dong et al., Eq. 20): a kernel classifier that makes its K smallest margins large.

    Args:
        data: Labelled rows.
        k: How many of the smallest margins count. It is at most twice the size of the smaller class.
        kernel: `rbf`, `linear`, `poly`, `knn`, `graph`, `precomputed`, or a function of (new rows, training rows).
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        neighbours: Those of `knn` and `graph`.
        nonnegative: Whether the points' weights must be at least 0.
        class_weight: `balanced`, or a weight for each class by its name.
    """

    name = "nmkm"
    mathematics = (
        r"\min_{a^\top a \le 1,\; b} \; \Theta_K\Big(-t_n \big(\sum_{i \ne n} a_i\, s(x_n, x_i)\, t_i + b\big)\Big)"
    )
    dense = True
    keeps_weightless_rows = True  # a weight is on the loss alone, and the point still has its a_i

    kernel: Kernel = parameter("rbf", "the kernel: rbf, linear, poly, knn, graph or precomputed")
    gamma: float | str | None = parameter(
        None, "the kernel's width: a number, scale or median; by default 1/features, and for mmc median"
    )
    degree: int = parameter(3, "the degree of poly")
    neighbours: int = parameter(5, "the neighbours of knn and graph")
    nonnegative: bool = parameter(False, "require a >= 0")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("gamma", self.similarity.gamma)

    @property
    def only_nonnegative(self) -> bool:
        return bool(self.nonnegative)

    @cached_property
    def similarity(self) -> Similarity:
        return similarity_of(self.data, self.kernel, self.gamma, self.degree, self.neighbours)

    def require_time(self, clock: Clock) -> None:
        self.similarity.require_time(clock)

    def _other_model(self) -> str:
        return f"{option('scale', 'standard')}, {option('gamma', 'median')} or a larger one, or {option('nonnegative')}"

    @cached_property
    def gains(self) -> np.ndarray:  # type: ignore[override]
        """diag(t) S diag(t), with S's diagonal zeroed as in Eq. 18."""
        matrix = np.ascontiguousarray(self.similarity.training())
        t = self.data.y.astype(float)
        np.fill_diagonal(matrix, 0)
        matrix *= t
        matrix *= t[:, None]
        return matrix

    @cached_property
    def _entry_error(self) -> float:
        return self.similarity.entry_error(self.gains)

    def bound_error(self, bound: float, on_features: bool) -> float:
        """Each of K losses sums N entries, with weights in the unit ball."""
        return self.k * math.sqrt(len(self.data)) * self._entry_error

    def classifier(self, point: Point) -> Classifier:
        """Eq. 17, which sums over all training points."""
        return Classifier(point.weights * self.data.y, point.bias, self.similarity)

    def diagnose(self, point: Point) -> list[str]:
        """Only f_n lacks the term of a_n, so a negative a_n can lift its own point's margin above all the others'."""
        y = self.data.y
        in_training = float((self.losses(point) < 0).mean())
        by_chance = max((y > 0).mean(), (y < 0).mean())
        if in_training < by_chance + NEAR_CHANCE:
            return super().diagnose(point)
        predicted = float((sign(self.classifier(point)(self.data.x)) == y).mean())
        if predicted > by_chance + NEAR_CHANCE or predicted > in_training - NEAR_CHANCE:
            return super().diagnose(point)
        return [
            f"{in_training:.0%} of the training margins are positive only because Eq. 18 leaves out each point's own "
            f"term; Eq. 17, which predicts, is right on {predicted:.0%}. Try {self._other_model()}."
        ]
