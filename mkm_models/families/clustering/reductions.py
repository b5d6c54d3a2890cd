"""Maximum margin clustering as the task of each method that proves a bound."""

from functools import cached_property

import numpy as np

from ...core.problem import Point
from ...core.reduction import Reduction
from ...methods.label_rules import LabelRules
from ...methods.labels.task import Labelling
from ...methods.low_rank.checker import PairChecker
from ...methods.low_rank.task import PairTask
from ..common.knowledge import COUNT_ROOM
from ..common.labels import Labels
from .problem import MMC


class ClusterLabels(Labels[MMC]):
    @cached_property
    def task(self) -> Labelling:
        """y and -y are the same clustering, so with no labels given, the reference point gets one."""
        problem = self.problem
        rules = problem.rules.with_label(*problem.reference) if problem.symmetric else problem.rules
        offset = np.zeros(problem.size)
        return Labelling(problem.gram, problem.caps, rules, bias=False, offset=offset, hard=not problem.soft)

    def point_from_dual(self, a: np.ndarray, bias: float, labels: np.ndarray) -> Point:
        return Point(a, 0.0, labels)


class Pairs(Reduction[MMC, PairTask]):
    """The relaxation in M = yyᵀ, less what `without` names. A count of positives is left out, which only weakens it."""

    kind = "pairs"

    @cached_property
    def task(self) -> PairTask:
        problem = self.problem
        size = problem.size
        row_sums = {  # the weights of a row of M, and the least and the most of its weighted sum
            "L3": (np.ones(size), -size, size - 2),
            "L4": (problem.multiplicity, -problem.limit, problem.limit),
        }
        kept = [name for name in row_sums if name not in problem.without]
        if "L4" in kept and problem.data.sample_weight is None and problem.limit <= size - 2:
            kept = ["L4"]  # it implies L3
        sizes, low, high = (np.array([row_sums[name][part] for name in kept], float) for part in range(3))
        rules = LabelRules.unlinked(0 * problem.data.y) if "S1" in problem.without else problem.rules
        room = 2 * COUNT_ROOM
        return PairTask(problem.gram, problem.caps, rules, sizes.reshape(-1, size), low - room, high + room)

    def checker(self, objective: float, needed: float) -> PairChecker:
        return PairChecker(self.task)
