"""The problem that the label search solves, and that its certificate is checked against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Labelling:
    """Choose the open labels y_j = ±1 so that this SVM has the least value:

        scale · min {‖w‖² + Σ 2 cap_i hinge(y_i f_i)} + constant,   f = offset + Φw + b,   ΦΦᵀ = gram.

    No term is negative, so the SVM on only some of the points is a lower bound, and so is each point of its dual:

        2 Σ λ_i (1 - y_i offset_i) - ⟨gram ∘ λλᵀ, yyᵀ⟩,   0 ≤ λ ≤ cap,   and λᵀy = 0 if there is a bias.
    """

    gram: np.ndarray
    caps: np.ndarray
    given: np.ndarray  # ±1, or 0 for an open point
    positives: tuple[int, int]  # the fewest and the most of the open points that may be +1
    bias: bool
    offset: np.ndarray
    scale: float = 1.0
    constant: float = 0.0
    hard: bool = False  # the caps only stand in for infinity

    @cached_property
    def open(self) -> np.ndarray:
        return np.flatnonzero(self.given == 0)

    def labels_from(self, scores: np.ndarray) -> np.ndarray:
        """The signs of the scores, but for the given labels, and the least certain points moved for the balance."""
        ranked = self.open[np.argsort(-scores[self.open], kind="stable")]
        labels = np.where(self.given == 0, -1, self.given)
        labels[ranked[: np.clip((scores[self.open] >= 0).sum(), *self.positives)]] = 1
        return labels
