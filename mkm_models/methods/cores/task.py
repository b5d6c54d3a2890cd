"""The problem that the method `cores` solves."""

from dataclasses import dataclass

import numpy as np

# The decisions on a point.
KEPT = 1
OPEN = 0
GIVEN_UP = -1

RAMP_HEIGHT = 2.0


@dataclass(frozen=True, eq=False)
class CoreTask:
    """Keep each point or give it up, so that  ‖w‖² / 2 + the losses  is least. Here u = y f, f = Φw + b, ΦΦᵀ = gram.

    With the step loss, a kept point needs u ≥ 1. One that is given up costs its `cost`, and has u ≤ 1.
    With the ramp, a kept point costs cost · max(0, 1 - u). One that is given up costs twice its cost, and has u ≤ -1.
    """

    gram: np.ndarray
    y: np.ndarray
    costs: np.ndarray
    is_step: bool

    @property
    def prices(self) -> np.ndarray:
        """Of giving each point up."""
        return self.costs * (1 if self.is_step else RAMP_HEIGHT)
