"""The semi-supervised SVM: the problem of Eq. 21 of Dong et al."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algorithms.labelling import Labelling
from ...core.problem import Point, hinge
from ...data.similarity import Kernel
from ...errors import InputError
from ...limits import require
from ...spelling import option
from .problem import Bounds, SemiSupervised


@dataclass(frozen=True, eq=False, repr=False)
class S3VM(SemiSupervised):
    """min C₁ Σ_i hinge(y_i f_i) + C₂ Σ_j hinge((2 d_j - 1) f_j) + ‖w‖². With `norm=1` the last term is ‖w‖₁."""

    name = "s3vm"
    c1: float = 1.0
    c2: float = 1.0
    balance: float | str | None = None
    big_m: float | str | None = None
    norm: int = 2
    kernel: Kernel = "linear"
    gamma: float | None = None
    degree: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self._positive("c1")
        self._positive("c2", zero=True)
        if self.norm not in (1, 2):
            raise InputError(f"{option('norm')} must be 1 or 2; got {self.norm}")
        if self.norm == 1 and not self.linear:
            raise InputError(f"{option('norm', 1)} needs the linear kernel: it depends on the coordinates of w")

    @property
    def latex(self) -> str:
        size = r"w^\top w" if self.norm == 2 else r"\lVert w \rVert_1"
        return (
            r"\min_{w,\; b,\; d \in \{0, 1\}^U} \; C_1 \sum_i \max(0,\, 1 - y_i f_i)"
            rf" + C_2 \sum_j \max\big(0,\, 1 - (2 d_j - 1) f_j\big) + {size}"
        )

    def value(self, w: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> Any:
        return self.c1 * hinge(labelled) + self.c2 * hinge(unlabelled) + (np.abs(w) ** self.norm).sum(axis=0)

    def terms(self, point: Point) -> dict[str, float]:
        labelled, unlabelled = self.margins(point)
        return {
            "labelled loss": self.c1 * float(hinge(labelled)),
            "unlabelled loss": self.c2 * float(hinge(unlabelled)),
            "norm": self.squared_norm(point.weights) if self.norm == 2 else float(np.abs(point.weights).sum()),
        }

    def bias_limit(self, cutoff: float, sway: float) -> float:
        """Every labelled point of one class loses at least |b| - sway."""
        return sway + cutoff / (self.c1 * int(min((self.y > 0).sum(), (self.y < 0).sum())))

    @property
    def unlabelled_weight(self) -> str:
        return option("c2")

    def labelling(self) -> Labelling:
        if self.norm != 2:
            raise InputError(f"the search needs the 2-norm; with {option('norm', 1)} name a formulation, or no method")
        size, y = len(self.data), self.data.y
        require("MKM_MAX_CELLS", size**2, f"a search on {size:,} rows needs a matrix of {{}} cells", "Use fewer rows")
        caps = np.where(y != 0, self.c1, self.c2) / 2
        return Labelling(self.gram, caps, y, self.positives, bias=True, offset=np.zeros(size))

    def bound_error(self, bound: float, on_features: bool) -> float:
        return self.margin_error(bound, max(self.c1, self.c2) / 2, on_features)

    def point_from_dual(self, a: np.ndarray, bias: float, labels: np.ndarray) -> Point:
        if not self.linear:
            return Point(a, bias, labels[self.unlabelled])
        centre = self.data.x.mean(axis=0)
        w = a @ (self.data.x - centre)
        return Point(w, bias - float(w @ centre), labels[self.unlabelled])

    def radius(self, cutoff: float) -> float:
        return cutoff ** (1 / self.norm)

    def lengths(self, x: np.ndarray) -> np.ndarray:
        return np.linalg.norm(x, ord=2 if self.norm == 2 else np.inf, axis=1)

    def valid_m(self, bounds: Bounds) -> np.ndarray:
        return 1 + bounds.reach
