"""Proofs with no tree: one node, with multipliers whose value the problem computes from its data."""

from collections.abc import Callable, Sequence

import numpy as np

from ..low_rank.task import PairTask
from .walk import Broken, Checker, Node


class DualChecker(Checker[None]):
    def __init__(self, dual_bound: Callable[..., float]) -> None:
        self.dual_bound, self.roots = dual_bound, [None]

    def children(self, region: None, node: Node) -> list[None]:
        return []

    def bound(self, regions: Sequence[None], nodes: Sequence[Node]) -> float:
        arrays = {name: np.array(values, float) for name, values in nodes[0].items()}
        if not all(np.isfinite(values).all() for values in arrays.values()):
            raise Broken("a multiplier is not a number")
        return self.dual_bound(arrays.pop("multipliers"), **arrays)


class PairChecker(DualChecker):
    """Multipliers of the relaxation of clustering."""

    def __init__(self, task: PairTask) -> None:
        super().__init__(self._checked_bound)
        self.task = task

    def _checked_bound(self, multipliers: np.ndarray, **arrays: np.ndarray) -> float:
        task, triangles = self.task, arrays["triangles"].astype(int).reshape(-1, 5)
        if multipliers.shape != task.caps.shape or arrays["diagonal"].shape != task.groups.shape[1:]:
            raise Broken("its multipliers and points do not pair up")
        if (multipliers < 0).any() or (multipliers > task.caps).any() or (arrays["on_triangles"] < 0).any():
            raise Broken("a multiplier lies outside its box")
        points, signs = triangles[:, :3], triangles[:, 3:]
        if (points < 0).any() or (points >= len(task.caps)).any() or (np.abs(signs) != 1).any():
            raise Broken("a triangle needs three points and two signs")
        on_sums, on_triangles = arrays["on_sums"].reshape(task.sizes.shape), arrays["on_triangles"]
        return task.bound(multipliers, arrays["diagonal"], on_sums, triangles, on_triangles.reshape(len(triangles)))
