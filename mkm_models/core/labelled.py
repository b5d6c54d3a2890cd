"""What a problem offers if it can be solved by a search over labels."""

from typing import Protocol, runtime_checkable

import numpy as np

from ..algorithms.labelling import Labelling
from .problem import Point


@runtime_checkable
class ChoosesLabels(Protocol):
    def labelling(self) -> Labelling:
        """The problem in the search's terms, from the data alone."""

    def point_from_dual(self, a: np.ndarray, bias: float, labels: np.ndarray) -> Point:
        """The point for a = λ ∘ y and a label for every row."""
