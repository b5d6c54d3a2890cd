"""The problem that SMKM's search solves, and that its certificate is checked against."""

import math
from dataclasses import dataclass

import numpy as np

from ..label_rules import LabelRules
from ..losses import kth_largest


@dataclass(frozen=True, eq=False)
class WorstTask:
    """Choose the labels d of the unlabelled points, and f = features · w + b with ‖w‖ ≤ 1, so as to minimise

        Σ_labelled weight_i max(0, 1 - y_i f_i) + C Θ_K(-d ∘ f).

    Θ_K sums the K largest entries, so the second term rewards the K smallest margins among the unlabelled points.
    """

    features: np.ndarray  # centred on the unlabelled mean
    y: np.ndarray  # 0 for an unlabelled point
    weights: np.ndarray
    c: float
    k: int
    rules: LabelRules
    bias_reach: float  # no optimum has a larger |b|
    bias: float | None = None  # if b is fixed
    slabs: int = 1  # b's range is cut into this many equal parts on each side of 0

    @property
    def sway(self) -> float:
        """A bound on the K-th smallest |w · x| of the unlabelled points, for any w in the ball.

        It is the lesser of two. First, |w · x| ≤ ‖x‖. Second, the points that are at least as far out as the K-th
        have a known weight, and Σ weight (w · x)² is at most the square of the weighted points' spectral norm.
        """
        x = self.features[self.y == 0]
        weights = self.weights[self.y == 0]
        by_length = -kth_largest(-np.linalg.norm(x, axis=1), self.k, weights)

        own_weight = 1 if (weights % 1 == 0).all() else 0  # with whole weights, the K-th itself is one unit of them
        weight_beyond = max(weights.sum() - self.k + own_weight, weights.min())
        spectral_norm = float(np.linalg.norm(np.sqrt(weights)[:, None] * x, 2))
        return min(by_length, spectral_norm / math.sqrt(weight_beyond))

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
        below = -above[:, ::-1]
        return np.vstack([above, below])
