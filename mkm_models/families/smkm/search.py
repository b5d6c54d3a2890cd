"""The method `search` for SMKM: its reduction to a `WorstTask`, and its strategy."""

from functools import cached_property

import numpy as np

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.problem import Point
from ...core.reduction import TreeReduction
from ...core.run import Run
from ...core.solving.by_model import without_model
from ...core.solving.by_tree import searching, tree_method
from ...core.stored.numbers import finite_numbers
from ...errors import UnsupportedError
from ...methods.driver.loop import Driver
from ...methods.driver.trees import Search
from ...methods.label_rules import LabelRules
from ...methods.worst.checker import WorstChecker
from ...methods.worst.task import WorstTask
from ..semisupervised.bounds import closed_form
from ..semisupervised.heuristic import good_point, has_time_for_features
from ..semisupervised.models import polish
from .problem import SMKM

BEFORE_HEURISTIC = 3e8  # the tree finds the optimum of an easy problem sooner than the heuristic would
BRIEF_WORK = 8e8  # about a quarter of a second; a search that has no more than this needs no heuristic
SLABS = 16  # into which b's range is cut on each side of 0, where that pays:
LARGE_K = 0.5  # with no kernel, once K is this share of the unlabelled points


class Worst(TreeReduction[SMKM, WorstTask, tuple[np.ndarray, float, np.ndarray]]):
    """On the features about their unlabelled mean. A candidate is w, b there, and the unlabelled points' labels."""

    kind = "worst"
    stage = "searching the labellings"
    on_features = True

    def require_fit(self) -> None:
        if not self.problem.bounded:
            raise UnsupportedError("the search has no M to keep it finite, and the problem is unbounded")

    @cached_property
    def _centre(self) -> np.ndarray:
        return self.problem.mean_shares @ self.problem.features

    @property
    def _slabs(self) -> int:
        if "slabs" in self.choices:
            slabs = float(finite_numbers(self.choices["slabs"], 0))
            if not slabs.is_integer():
                raise ValueError("its number of slabs is not whole")
            return int(slabs)
        problem = self.problem
        is_large = problem.k >= LARGE_K * problem.row_weights[problem.unlabelled].sum()
        return SLABS if is_large and problem.linear else 1

    @cached_property
    def task(self) -> WorstTask:
        problem = self.problem
        _, bias_reach = closed_form(problem, centre=self._centre).bias
        return WorstTask(
            features=problem.features - self._centre,
            y=problem.data.y,
            weights=problem.row_weights,
            c=problem.c,
            k=problem.k,
            rules=problem.rules,
            bias_reach=bias_reach,
            bias=problem.mean_label if problem.holds_mean else None,
            slabs=self._slabs,
        )

    @staticmethod
    def load() -> None:
        from ...methods.worst.search import WorstSearch

        y = np.array([1, -1, 0])
        tiny = WorstTask(np.eye(3), y, np.ones(3), c=0.5, k=1, rules=LabelRules.unlinked(y), bias_reach=2.0)
        Driver(WorstSearch[None](tiny, lambda *found: (2.0, None)), 0.1).deepen(1, Clock())

    def search(self) -> Search[Point]:
        from ...methods.worst.search import WorstSearch

        return WorstSearch(self.task, lambda w, b, labels: self.judge((w, b, labels)))

    def lift(self, found: tuple[np.ndarray, float, np.ndarray]) -> Point:
        w, b, labels = found
        return self.problem.point_at(self.problem.weights_from(w), b - w @ self._centre, labels)

    def checker(self, objective: float, needed: float) -> WorstChecker:
        return WorstChecker(self.task)


def _search(reduction: Worst, attempt: Attempt, run: Run) -> Attempt:
    """Where labels are free, the tree soon finds good points itself. Otherwise the heuristic comes first."""
    problem = reduction.problem
    if not has_time_for_features(problem, run.clock):
        return without_model(problem, run)
    attempt.point = problem.trivial_point()
    if run.start is not None:
        attempt.offer(problem.relabelled(run.start))
    with searching(reduction, attempt, run) as driver:
        if problem.by_sign:
            driver.deepen(min(run.work, BEFORE_HEURISTIC), run.clock)
        wants_start = run.uses("start") and (run.work > BRIEF_WORK or not problem.by_sign)
        if wants_start and not driver.progress.finished and not run.clock.expired:
            start = good_point(problem, run.clock, run.seed)
            driver.offer(problem.value_if_feasible(start), start)
        driver.deepen(run.work, run.clock)
    attempt.offer(polish(problem, attempt.point, run))
    return attempt


SEARCH = tree_method("search", Worst, _search)
