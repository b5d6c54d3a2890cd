"""The problem that SMKM's search solves."""

import math
from dataclasses import dataclass

import numpy as np

from ..label_rules import LabelRules
from ..losses import kth_largest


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
    slabs: int = 1  # b's range is cut into this many equal parts on each side of 0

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
    def bias_ranges(self) -> np.ndarray:
        """The least and the most b of each slab: from 0 upwards, and then from 0 downwards."""
        if self.bias is not None:
            return np.full((1, 2), float(self.bias))
        edges = np.linspace(0, self.bias_reach, self.slabs + 1)
        above = np.column_stack([edges[:-1], edges[1:]])
        return np.vstack([above, -above[:, ::-1]])
