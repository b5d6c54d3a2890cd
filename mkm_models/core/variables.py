"""Moving numbers between arrays and a model's variables."""

from typing import Any

import numpy as np


def values(variable: Any) -> np.ndarray:
    """The values of an indexed variable. One that no constraint uses has none, and counts as 0."""
    return np.array([member.value or 0.0 for member in variable.values()], dtype=float)


def assign(variable: Any, numbers: Any) -> None:
    """A variable that the user has fixed keeps its value."""
    for member, number in zip(variable.values(), np.atleast_1d(numbers).tolist(), strict=True):
        if not member.fixed:
            member.set_value(float(number), skip_validation=True)


def assign_largest(block: Any, losses: np.ndarray, k: int) -> None:
    """The optimal values of a `sum_largest` or `subset_sums` block for these losses."""
    ranked = np.sort(losses)[::-1]
    if hasattr(block, "beta"):
        assign(block.beta, losses)
        assign(block.total, ranked[:k].sum())
    else:
        assign(block.s, ranked[k - 1])
        assign(block.u, np.maximum(losses - ranked[k - 1], 0))
