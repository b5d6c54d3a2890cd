"""The squared-hinge S3VM as the task of each exact method."""

from functools import cached_property

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...core.reduction import TreeReduction
from ...data import from_arrays
from ...limits import require
from ...methods.cuts.checker import CutChecker
from ...methods.cuts.signed_qp import SignedQP
from ...methods.driver.loop import Driver
from ...methods.driver.trees import Search
from ...methods.labels.task import Labelling
from ...spelling import option
from ..common.labels import Labels
from .problem import L2S3VM

HARD_CAP = 1e7  # stands in for an infinite multiplier in the search, over the least of the added diagonal
LOADING_WORK = 2e6  # enough for a first round and its cuts, on the smallest problem
ABOVE_NEEDED = 0.01  # of the gap: how much more than is needed the checker sets out to prove


class SoftenedLabels(Labels[L2S3VM]):
    """A squared hinge is a hard margin on the softened kernel K + diag(1 / 2C).

    The balance fixes w along one direction, the weighted sum of the unlabelled points. That direction is projected out
    of the kernel, which leaves an offset in f and a constant in the objective.
    """

    @cached_property
    def _along_balance(self) -> np.ndarray:
        """Each point's product with that direction."""
        problem = self.problem
        return problem.gram @ problem.sizes + problem.sizes * 0.5 / problem.costs

    @cached_property
    def _squared_length(self) -> float:
        """That of the direction."""
        return float(self.problem.sizes @ self._along_balance)

    @cached_property
    def task(self) -> Labelling:
        problem = self.problem
        gram = problem.softened()
        caps = np.full(len(gram), HARD_CAP * 2 * problem.costs.max())
        offset = np.zeros(len(gram))
        constant = 0.0
        if problem.total is not None:
            for row, product in zip(gram, self._along_balance):  # a row at a time, to save a matrix of this size
                row -= product * self._along_balance / self._squared_length
            offset = self._along_balance * problem.total / self._squared_length
            constant = problem.total**2 / self._squared_length / 2
        return Labelling(gram, caps, problem.rules, bias=False, offset=offset, scale=0.5, constant=constant, hard=True)

    def point_from_dual(self, a: np.ndarray, bias: float, labels: np.ndarray) -> Point:
        problem = self.problem
        if problem.total is not None:
            a = a + problem.sizes * (problem.total - self._along_balance @ a) / self._squared_length
        return Point(a, 0.0, labels[problem.unlabelled])


class Cuts(TreeReduction[L2S3VM, SignedQP, np.ndarray]):
    """The problem in the targets v alone, which are the candidates. The incumbent's objective bounds each of them."""

    kind = "cuts"
    stage = "branching and cutting"
    share_of_gap = 0.9  # each further digit of a semidefinite bound is dear

    def require_fit(self) -> None:
        advice = f"Use {option('heuristic')}, or a sample of the rows"
        require("MKM_MAX_PSD", len(self.problem.data), "branch and cut would have a matrix of order {}", advice)

    @property
    def task(self) -> SignedQP:
        return self.problem.signed_qp

    @staticmethod
    def load() -> None:
        x = np.cos(np.arange(12.0) ** 2)[:, None]
        tiny = L2S3VM(from_arrays(x, [-1, 1] + [None] * 10), c2=1)
        v = tiny.signed_qp.descend(tiny.signed_qp.signs_of(np.arange(12.0)), Clock())
        assert v is not None
        driver = Driver(Cuts(tiny, incumbent=tiny.point_at(v)).search(), 0.0)
        driver.offer(tiny.signed_qp.value(v), None)
        driver.deepen(LOADING_WORK, Clock())

    def search(self) -> Search[Point]:
        from ...methods.cuts.search import BranchAndCut

        assert self.incumbent is not None
        return BranchAndCut(self.task, self.problem.objective(self.incumbent), self.lift, self.seed)

    def lift(self, found: np.ndarray) -> Point:
        return self.problem.point_at(found)

    def checker(self, objective: float, needed: float) -> CutChecker:
        kernel_error = self.problem.bound_error(objective, self.on_features)
        return CutChecker(self.task, needed + ABOVE_NEEDED * (objective - needed) + kernel_error)
