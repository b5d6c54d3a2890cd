"""Trees that keep a point, and then give it up.

A node's *cores* are SVM duals on the decided points and some open ones, with no open point in two cores. An answer that
keeps all of a core costs at least that core's value. One that breaks a core pays for a point of it. So an answer costs
at least the value of the first core that it keeps whole, plus the least price in each earlier core.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..checking.svm_dual import dual_values
from ..checking.walk import Broken, Checker, Multipliers, Node
from .task import GIVEN_UP, KEPT, CoreTask


class CoreChecker(Checker[np.ndarray]):
    """A region has KEPT, GIVEN_UP or 0 for each point."""

    def __init__(self, task: CoreTask) -> None:
        self.task, self.roots = task, [np.zeros(len(task.y), np.int8)]

    def covers_some(self, node: Node) -> bool:
        return "point" not in node or "keep" in node

    def children(self, region: np.ndarray, node: Node) -> list[np.ndarray]:
        if "point" not in node:
            return []
        kept, given_up = region.copy(), region.copy()
        for point in [*node.get("keep", ()), node["point"]]:
            if not 0 <= point < len(region) or kept[point]:
                raise Broken("it does not decide an open point; is a leaf missing before it?")
            kept[point] = given_up[point] = KEPT
        given_up[node["point"]] = GIVEN_UP
        return [kept, given_up]

    def bound(self, regions: Sequence[np.ndarray], nodes: Sequence[Node]) -> float:
        task, prices, states = self.task, self.task.prices, np.array(regions)
        places = np.array([at for at, node in enumerate(nodes) for _ in node["cores"]], int)
        found = Multipliers([core for node in nodes for core in node["cores"]], len(prices), places)
        state = states[places[found.owner], found.points]
        caps = np.where(task.is_step | (state == GIVEN_UP), math.inf, task.costs[found.points])
        found.require((found.values >= 0) & (found.values <= caps), "a multiplier lies outside its box")
        labels = task.y[found.points] * np.where(state == GIVEN_UP, -1.0, 1.0)
        values, errors = dual_values(
            task.gram, found, labels, np.where(task.is_step & (state == GIVEN_UP), -1, 1), True
        )
        uses, least_price = np.zeros(states.shape, int), np.full(found.count, math.inf)
        np.add.at(uses, (places[found.owner], found.points), state == 0)
        np.minimum.at(least_price, found.owner, np.where(state == 0, prices[found.points], math.inf))
        least, paid = math.inf, (states == GIVEN_UP) @ prices
        for at, node in enumerate(nodes):
            own, kept = slice(*np.searchsorted(places, [at, at + 1])), np.array(node.get("keep", ()), int)
            if uses[at].max() > 1 or uses[at, kept].any():
                raise Broken("an open point is in two of its cores, or in a core and among those to keep", at)
            paid_before = np.append(0, least_price[own].cumsum())
            bound = paid[at] + (paid_before + np.append((values - errors)[own] / 2, 0)).min()
            least = min(least, bound + (prices[kept].min(initial=math.inf) if "point" in node else 0))
        return float(least)
