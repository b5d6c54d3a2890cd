"""The method `search`, for every problem that can be restated as a `Labelling`."""

import abc
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.family import Method
from ...core.problem import Point
from ...core.reduction import TreeReduction
from ...core.run import Run
from ...core.solving.by_tree import searching, tree_method
from ...methods.driver.loop import Driver
from ...methods.driver.trees import Search
from ...methods.label_rules import LabelRules
from ...methods.labels.checker import LabelChecker
from ...methods.labels.task import Labelling
from .knowledge import ChoosingLabels

if TYPE_CHECKING:  # importing the search starts Numba, which a checker or a solver's run does not need
    from ...methods.labels.search import Fit

# Work is counted in multiplications, so that a run is the same on every machine.
FIRST_DIVE = 1e7  # finishes the easiest problems before anything else is tried
BEFORE_STARTS = 1e9  # most problems are proven by then, and never pay for the family's heuristic
SECOND_DIVE = 1e9
HEURISTIC_WORK = 1e8  # of a search that is run for its solution alone

C = TypeVar("C", bound=ChoosingLabels)
Starts = Callable[[C, Run], Iterable[np.ndarray]]  # scores for all points, whose signs are labellings worth trying


class Labels(TreeReduction[C, Labelling, "Fit"]):
    """For fixed labels the problem is an SVM. A subclass says which, and what its multipliers stand for."""

    kind = "labels"
    stage = "searching the labellings"

    @abc.abstractmethod
    def point_from_dual(self, a: np.ndarray, bias: float, labels: np.ndarray) -> Point:
        """The point for a = λ ∘ y, given a label for every row."""

    @staticmethod
    def load() -> None:
        from ...methods.labels.search import LabelSearch

        rules = LabelRules.unlinked(np.array([1, 0]))
        tiny = Labelling(np.eye(2), np.ones(2), rules, bias=False, offset=np.zeros(2))
        Driver(LabelSearch(tiny, lambda fit: (4.0, None)), 0.0).dive(FIRST_DIVE, Clock())

    def search(self) -> Search[Point]:
        from ...methods.labels.search import LabelSearch

        return LabelSearch(self.task, self.judge)

    def lift(self, found: "Fit") -> Point:
        """The fitted classifier, with the labels that suit it best."""
        return self.point_from_dual(found.a, found.bias, self.task.labels_for(found.f, found.labels))

    def checker(self, objective: float, needed: float) -> LabelChecker:
        return LabelChecker(self.task)


def search_labels(starts: Starts[C], reduction: Labels[C], attempt: Attempt, run: Run) -> Attempt:
    """A short search from the supervised classifier. If that gives no proof, a long one from the family's `starts`."""
    from ...methods.labels.search import Fitter

    problem = reduction.problem
    fitter = Fitter(reduction.task, run.clock)

    def try_starts(scores: Iterable[np.ndarray]) -> None:
        if run.uses("start"):
            for fit in fitter.alternating(scores):
                driver.offer(*reduction.judge(fit))

    with searching(reduction, attempt, run) as driver:
        supervised = fitter(reduction.task.rules.given)
        driver.prove(supervised.bound)
        given = [] if run.start is None else [problem.predictions(run.start)]
        try_starts([*given, supervised.f])
        driver.dive(min(run.work, FIRST_DIVE), run.clock)
        driver.deepen(min(run.work, BEFORE_STARTS), run.clock)
        if not driver.progress.finished and not run.clock.expired:
            try_starts(starts(problem, run))
            driver.dive(driver.progress.work + min(run.work, SECOND_DIVE), run.clock)
            driver.deepen(run.work, run.clock)
    if attempt.point is not None:
        attempt.point = problem.presented(attempt.point)
    if run.best > 1 and attempt.closes(run):
        _rank(reduction, attempt, run)
    return attempt


def _rank(reduction: Labels[C], attempt: Attempt, run: Run) -> None:
    """Find the runners-up to a proven optimum."""
    from ...methods.labels.best import BestLabellings
    from ...methods.labels.search import Fitter

    problem = reduction.problem

    def rate(fit: "Fit") -> tuple[bytes, float, Point]:
        point = problem.presented(reduction.point_from_dual(fit.a, fit.bias, fit.labels))
        return np.asarray(point.labels).tobytes(), problem.value_if_feasible(point), point

    run.say(f"searching for the {run.best} best labellings")
    assert attempt.point is not None
    best = BestLabellings(reduction.task, rate, run.best)
    fitter = Fitter(reduction.task, run.clock)
    best.judge(fitter(problem.all_labels(attempt.point.labels)))
    driver = Driver(best, reduction.share_of_gap * run.settings.target)
    driver.dive(FIRST_DIVE, run.clock)
    driver.deepen(math.inf if math.isfinite(run.clock.remaining) else run.work, run.clock)
    for point, bound in best.ranked(driver.bound):
        error = problem.bound_error(min(bound, problem.objective(point)), reduction.on_features)
        attempt.ranked.append((point, bound - error))
    if attempt.ranked:
        attempt.offer(attempt.ranked[0][0], margin=-math.inf)
    if driver.progress.finished and len(attempt.ranked) < run.best:
        attempt.warnings.append(f"there are only {len(attempt.ranked)} labellings")


def label_search(reduction: type[Labels[C]], starts: Starts[C]) -> Method[C]:
    return tree_method("search", reduction, partial(search_labels, starts), ranks=True)


def as_heuristic(search: Method[C], problem: C, run: Run) -> Attempt:
    """A short search, for its solution alone."""
    found = search.attempt(problem, replace(run.alone(), work=HEURISTIC_WORK))
    return Attempt.by_method(problem, "heuristic", found.point)
