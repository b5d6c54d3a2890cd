"""The region that the big M of SMKM and the S3VM rests on."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Bounds:
    """A region that holds an optimum, with f = wᵀ(x - centre) + b, where x is a row of the problem's `features`.

    The norm of w is at most `radius`, b lies in `bias`, and f at the unlabelled points lies between `low` and `high`.
    `source` says why; a model that the user changes may have all its optima outside.
    """

    centre: np.ndarray
    radius: float
    bias: tuple[float, float]
    low: np.ndarray
    high: np.ndarray
    source: str
    cutoff: float = math.inf  # the objective of the incumbent that the region rests on
    cap: float = math.inf  # for SMKM, an upper bound on the K-th smallest margin
    any_labels: bool = False  # the user's rows may limit the labels, so they need not follow the order of f

    @property
    def reach(self) -> np.ndarray:
        """The largest |f_j|."""
        return np.maximum(-self.low, self.high)
