"""Trees that keep a point, and then give it up.

A node's *cores* are SVM duals on the decided points and some open ones, with no open point in two cores. An answer that
keeps all of a core costs at least that core's value. One that breaks a core pays for a point of it. So an answer costs
at least the value of the first core that it keeps whole, plus the least price in each earlier core.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..checking.certificate_file import Node
from ..checking.multipliers import Multipliers
from ..checking.svm_dual import dual_values
from ..checking.walk import Broken, Checker
from .task import GIVEN_UP, KEPT, CoreTask

OPEN = 0


class CoreChecker(Checker[np.ndarray]):
    """A region has KEPT, GIVEN_UP or OPEN for each point."""

    def __init__(self, task: CoreTask) -> None:
        self.task = task
        self.roots = [np.full(len(task.y), OPEN, np.int8)]

    def covers_some(self, node: Node) -> bool:
        """A branch that keeps points in both children answers for giving one of them up."""
        return "point" not in node or "keep" in node

    def children(self, region: np.ndarray, node: Node) -> list[np.ndarray]:
        if "point" not in node:
            return []
        kept = region.copy()
        for point in [*node.get("keep", ()), node["point"]]:
            if not 0 <= point < len(region) or kept[point] != OPEN:
                raise Broken("it does not decide an open point; is a leaf missing before it?")
            kept[point] = KEPT
        given_up = kept.copy()
        given_up[node["point"]] = GIVEN_UP
        return [kept, given_up]

    def _core_values(self, found: Multipliers, is_given_up: np.ndarray) -> np.ndarray:
        """A point that is given up is held on the other side: at u ≤ 1 with the step loss, and else at u ≤ -1."""
        task = self.task
        found.put_under(np.where(task.is_step | is_given_up, math.inf, task.costs[found.points]))
        labels = task.y[found.points] * np.where(is_given_up, -1.0, 1.0)
        targets = np.where(task.is_step & is_given_up, -1, 1)
        values, errors = dual_values(task.gram, found, labels, targets, bias=True)
        return (values - errors) / 2

    def bound(self, regions: Sequence[np.ndarray], nodes: Sequence[Node]) -> float:
        prices = self.task.prices
        decisions = np.array(regions)
        node_of_core = np.array([place for place, node in enumerate(nodes) for _ in node["cores"]], int)
        found = Multipliers([core for node in nodes for core in node["cores"]], len(prices), node_of_core)
        node_of_entry = node_of_core[found.owner]
        decision = decisions[node_of_entry, found.points]
        values = self._core_values(found, decision == GIVEN_UP)

        cores_of_point = np.zeros(decisions.shape, int)
        np.add.at(cores_of_point, (node_of_entry, found.points), decision == OPEN)
        least_price = np.full(found.count, math.inf)
        np.minimum.at(least_price, found.owner, np.where(decision == OPEN, prices[found.points], math.inf))
        already_paid = (decisions == GIVEN_UP) @ prices
        first_core = np.searchsorted(node_of_core, np.arange(len(nodes) + 1))

        least = math.inf
        for place, node in enumerate(nodes):
            own = slice(first_core[place], first_core[place + 1])
            kept = np.array(node.get("keep", ()), int)
            if cores_of_point[place].max() > 1 or cores_of_point[place, kept].any():
                raise Broken("an open point is in two of its cores, or in a core and among those to keep", place)
            for_earlier_cores = np.append(0, least_price[own].cumsum())
            of_first_whole_core = np.append(values[own], 0)  # an answer may break them all
            bound = already_paid[place] + (for_earlier_cores + of_first_whole_core).min()
            if "point" in node:
                bound += prices[kept].min(initial=math.inf)
            least = min(least, bound)
        return float(least)
