"""Moving numbers between arrays and a model's variables."""

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Component


def values(variable: Component) -> np.ndarray:
    """The values of a variable or Param, indexed or not. One that no constraint uses has none, and counts as 0."""
    return np.array([member.value or 0.0 for member in variable.values()], dtype=float)


def assign(variable: Component, numbers: ArrayLike) -> None:
    """Give a variable values, in the order of its index. One that the user has fixed keeps its value."""
    for member, number in zip(variable.values(), np.atleast_1d(numbers).tolist(), strict=True):
        if not member.fixed:
            member.set_value(float(number), skip_validation=True)
