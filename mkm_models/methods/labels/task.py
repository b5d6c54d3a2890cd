"""The problem that the label search solves, and that its certificate is checked against."""

from dataclasses import dataclass

import numpy as np

from ..label_rules import LabelRules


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
