"""Proofs with no tree: one node, with multipliers whose value is computed from the problem's data."""

from collections.abc import Callable, Sequence

import numpy as np

from .certificate_file import Node
from .walk import Broken, Checker


class DualChecker(Checker[None]):
    """`dual_bound` takes the node's `multipliers`, and its other arrays by name."""

    def __init__(self, dual_bound: Callable[..., float]) -> None:
        self.dual_bound = dual_bound
        self.roots = [None]

    def children(self, region: None, node: Node) -> list[None]:
        return []

    def bound(self, regions: Sequence[None], nodes: Sequence[Node]) -> float:
        arrays = {name: np.array(values, float) for name, values in nodes[0].items()}
        if not all(np.isfinite(values).all() for values in arrays.values()):
            raise Broken("a multiplier is not a number")
        return self.dual_bound(arrays.pop("multipliers"), **arrays)
