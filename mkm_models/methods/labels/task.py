"""The problem that the label search solves, and that its certificate is checked against."""

from dataclasses import dataclass

import numpy as np

from ..label_rules import LabelRules
from ..losses import hinge


@dataclass(frozen=True, eq=False)
class Labelling:
    """Choose the open labels y_j = ±1 so that this SVM has the least value:

        scale · min {‖w‖² + Σ 2 cap_i hinge(y_i f_i)} + constant,   f = offset + Φw + b,   ΦΦᵀ = gram.

    No term is negative, so the SVM on only some of the points is a lower bound, and so is each point of its dual:

        2 Σ λ_i (1 - y_i offset_i) - ⟨gram ∘ λλᵀ, yyᵀ⟩,   0 ≤ λ ≤ cap,   and λᵀy = 0 if there is a bias.
    """

    gram: np.ndarray
    caps: np.ndarray
    rules: LabelRules
    bias: bool
    offset: np.ndarray
    scale: float = 1.0
    constant: float = 0.0
    hard: bool = False  # the caps only stand in for infinity

    def labels_for(self, f: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        """Allowed labels that suit f, which is the SVM on the `fitted` labels. Those are 0 where a point had none.

        Following f under the counts is a knapsack problem, which `near` solves only roughly, and without the caps. So
        the fitted labels compete. A leaf of the search is closed on their value, so no worse ones may take their place.
        """
        near = self.rules.near(f)
        own = self.rules.completed(fitted, f)
        if hinge(own * f, self.caps) < hinge(near * f, self.caps) and not self.rules.broken(own):
            return own
        return near
