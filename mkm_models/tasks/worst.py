"""The problem that SMKM's search solves."""

import math
from dataclasses import dataclass

import numpy as np

from .label_rules import LabelRules
from .losses import kth_largest


@dataclass(frozen=True, eq=False)
class WorstTask:
    """min Σ_i weight_i hinge(y_i f_i) + C Θ_K(-labels · f), with f = features · w + b and ‖w‖ ≤ 1."""

    features: np.ndarray  # centred on the unlabelled mean
    y: np.ndarray
    weights: np.ndarray
    c: float
    k: int
    rules: LabelRules
    bias_reach: float  # no optimum has a larger |b|
    bias: float | None = None  # if b is fixed

    @property
    def sway(self) -> float:
        """A bound on the K-th smallest |w · x| of the unlabelled points."""
        x, weights = self.features[self.y == 0], self.weights[self.y == 0]
        by_length = -kth_largest(-np.linalg.norm(x, axis=1), self.k, weights)
        # The points that are at least as far out have this weight, and Σ weight (w · x)² is at most the 2-norm squared.
        beyond = max(weights.sum() - self.k + (weights % 1 == 0).all(), weights.min())
        return min(by_length, float(np.linalg.norm(np.sqrt(weights)[:, None] * x, 2)) / math.sqrt(beyond))

    @property
    def margin_reach(self) -> float:
        """A bound on any unlabelled |f|."""
        return self.bias_reach + float(np.linalg.norm(self.features[self.y == 0], axis=1).max())

    @property
    def bias_sizes(self) -> tuple[float, float]:
        return (0.0, self.bias_reach) if self.bias is None else (abs(self.bias),) * 2

    @property
    def bias_signs(self) -> list[int]:
        return [1, -1] if self.bias is None else [1 if self.bias >= 0 else -1]
