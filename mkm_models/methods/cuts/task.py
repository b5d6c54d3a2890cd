"""The problem that branch and cut solves."""

from dataclasses import dataclass

import numpy as np

from ..label_rules import LabelRules


@dataclass(frozen=True, eq=False)
class SignedTask:
    """min vᵀQv / 2  with given_i v_i ≥ 1 where a sign is given, v_j² ≥ 1 at the open points, and sizes · v = total.

    The signs of v must also keep the `rules`.
    """

    q: np.ndarray  # positive definite
    rules: LabelRules
    sizes: np.ndarray  # positive at the points of the equation, and 0 at the others
    total: float | None  # None drops the equation
