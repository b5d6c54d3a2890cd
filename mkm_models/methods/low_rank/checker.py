"""Multipliers of the relaxation of clustering. `task.py` says why any that lie in their boxes give a bound."""

import numpy as np

from ..checking.dual import DualChecker
from ..checking.walk import Broken
from .task import PairTask

POINTS = 3  # of a triangle
SIGNS = 2  # which follow its points


class PairChecker(DualChecker):
    def __init__(self, task: PairTask) -> None:
        super().__init__(self._checked_bound)
        self.task = task

    def _checked_bound(self, multipliers: np.ndarray, **arrays: np.ndarray) -> float:
        task = self.task
        diagonal = arrays["diagonal"]
        triangles = arrays["triangles"].astype(int).reshape(-1, POINTS + SIGNS)
        if multipliers.shape != task.caps.shape or diagonal.shape != task.groups.shape[1:]:
            raise Broken("its multipliers and points do not pair up")
        if (multipliers < 0).any() or (multipliers > task.caps).any() or (arrays["on_triangles"] < 0).any():
            raise Broken("a multiplier lies outside its box")
        points = triangles[:, :POINTS]
        signs = triangles[:, POINTS:]
        if (points < 0).any() or (points >= len(task.caps)).any() or (np.abs(signs) != 1).any():
            raise Broken("a triangle needs three points and two signs")
        on_sums = arrays["on_sums"].reshape(task.sizes.shape)
        on_triangles = arrays["on_triangles"].reshape(len(triangles))
        return task.bound(multipliers, diagonal, on_sums, triangles, on_triangles)
