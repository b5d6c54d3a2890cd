"""The two semi-supervised problems of Dong et al.: SMKM (Eq. 22, 23) and the S3VM (Eq. 21)."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError, UnboundedError
from .base import SLACK, Point, hinge, theta
from .semi import Bounds, SemiSupervised


@dataclass(frozen=True, eq=False, repr=False)
class SMKM(SemiSupervised):
    """min Σ_i hinge(y_i f_i) + C Θ_K(-(2d - 1) f) over ‖w‖ ≤ 1 and binary d."""

    name = "smkm"
    c: float = 1.0
    k: int = field(kw_only=True)
    balance: float | str | None = None
    big_m: float | str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._positive("c", zero=True)
        self._count("k", len(self.unlabelled), "the number of unlabelled rows")
        if not self.bounded and not isinstance(self.big_m, float):
            sizes = [k for k in range(1, self.k) if self._largest_c(k) * (1 + 1e-9) >= self.c]
            also = f"the largest K that works is {max(sizes)} at this C, and " if sizes else ""
            raise UnboundedError(
                f"smkm is unbounded at C = {self.c:g}, K = {self.k}: putting every point in one class gains more than "
                f"the {int(min((self.y > 0).sum(), (self.y < 0).sum()))} labelled rows of the smaller class cost. Here "
                f"{also}the largest C that works at this K is {self._largest_c(self.k):.10g}. "
                f"A {'tighter ' * self.balanced}--balance can also bound it."
            )

    def _largest_c(self, k: int) -> float:
        """As b → ±∞ the slope is L + C (2 min(K, n) - K), with L labelled and at least n unlabelled points opposed."""
        fewest, most = self.positives
        sides = [((self.y < 0).sum(), len(self.unlabelled) - most), ((self.y > 0).sum(), fewest)]
        return float(min(opposed / (k - 2 * n) if k > 2 * n else math.inf for opposed, n in sides))

    @property
    def bounded(self) -> bool:
        return self.c <= self._largest_c(self.k) * (1 + 1e-9)

    @property
    def has_optimum(self) -> bool:
        return self.bounded

    def value(self, weights: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> Any:
        return hinge(labelled) + self.c * theta(-unlabelled, self.k)

    def radius(self, cutoff: float) -> float:
        return 1.0

    def valid_m(self, bounds: Bounds) -> np.ndarray:
        return 2 * bounds.reach

    def infeasibility(self, point: Point) -> str | None:
        norm = np.linalg.norm(point.weights)
        return f"w has norm {norm:.6g}, above 1" if norm > 1 + SLACK else super().infeasibility(point)


@dataclass(frozen=True, eq=False, repr=False)
class S3VM(SemiSupervised):
    """min C₁ Σ_i hinge(y_i f_i) + C₂ Σ_j hinge((2 d_j - 1) f_j) + ‖w‖². With `norm=1` the last term is ‖w‖₁."""

    name = "s3vm"
    c1: float = 1.0
    c2: float = 1.0
    balance: float | str | None = None
    big_m: float | str | None = None
    norm: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._positive("c1")
        self._positive("c2", zero=True)
        if self.norm not in (1, 2):
            raise InputError(f"--norm must be 1 or 2; got {self.norm}")

    def value(self, weights: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> Any:
        return self.c1 * hinge(labelled) + self.c2 * hinge(unlabelled) + (np.abs(weights) ** self.norm).sum(axis=0)

    def radius(self, cutoff: float) -> float:
        return cutoff ** (1 / self.norm)

    def lengths(self, x: np.ndarray) -> np.ndarray:
        return np.linalg.norm(x, ord=2 if self.norm == 2 else np.inf, axis=1)

    def valid_m(self, bounds: Bounds) -> np.ndarray:
        return 1 + bounds.reach
