"""Proofs with no tree: one node, with multipliers whose value the problem computes from its data."""

from collections.abc import Callable, Sequence

import numpy as np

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
