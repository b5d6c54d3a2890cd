"""The method `boxes`, for every problem that can be restated as a `BoxTask`."""

import abc
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.problem import P, Point
from ...core.reduction import TreeReduction
from ...core.run import Run
from ...core.solving.by_tree import searching
from ...core.stored.numbers import finite_numbers
from ...methods.boxes.checker import BoxChecker
from ...methods.boxes.task import HINGE, BoxTask, Frame
from ...methods.checking.walk import Broken
from ...methods.driver.loop import Driver
from ...methods.driver.trees import Search

FIRST_WORK = 1e8  # proves a small problem before the heuristic would have ended
SHORT_DIVE = 3e8
SAME_BOX = 1e-9  # relative; by how much a certificate's first box may differ from the one that this machine computes

Heuristic = Callable[[P, Run], Point]


class Boxes(TreeReduction[P, BoxTask, np.ndarray]):
    """The objective as a function of a linear classifier's few numbers θ, on a box that holds every better answer.

    The axes and the first box follow from the incumbent, unless an earlier search has chosen them already.
    """

    kind = "boxes"
    stage = "searching the boxes"
    on_features = True

    @abc.abstractmethod
    def box_task(self, frame: Frame, cutoff: float) -> BoxTask:
        """In these axes, with a first box that holds an optimum if that is at most `cutoff`."""

    @abc.abstractmethod
    def point_near(self, weights: np.ndarray, bias: float) -> Point:
        """A feasible point that is at least as good as this classifier."""

    def frame_along(self, point: Point) -> Frame:
        return Frame.along(self.problem.data.x, point.weights, point.bias)

    @cached_property
    def frame(self) -> Frame:
        if self.choices:
            return Frame(finite_numbers(self.choices["rotation"], 2), finite_numbers(self.choices["centre"], 1))
        assert self.incumbent is not None
        return self.frame_along(self.incumbent)

    @cached_property
    def task(self) -> BoxTask:
        assert self.incumbent is not None
        task = self.box_task(self.frame, self.problem.objective(self.incumbent))
        if not self.choices:
            return task
        return replace(task, low=finite_numbers(self.choices["low"], 1), high=finite_numbers(self.choices["high"], 1))

    @staticmethod
    def load() -> None:
        from ...methods.boxes.search import BoxSearch

        one = np.ones(1)
        tiny = BoxTask(np.ones((1, 1)), np.array([HINGE]), costs=one, curvature=one, linear=0 * one, low=-one, high=one)
        search = BoxSearch[None](tiny, Frame(np.eye(0), np.zeros(0)), lambda theta: (0.5, None))
        Driver(search, 0.1).dive(1, Clock())

    def search(self) -> Search[Point]:
        from ...methods.boxes.search import BoxSearch

        return BoxSearch(self.task, self.frame, self.judge)

    def lift(self, found: np.ndarray) -> Point:
        return self.point_near(*self.frame.hyperplane(found))

    def corrected(self, bound: float, objective: float) -> float:
        """The first box leaves out answers that are worse than the incumbent, so no bound can pass its objective."""
        bound = min(bound, objective)
        return bound - self.task.error(bound)

    def checker(self, objective: float, needed: float) -> BoxChecker:
        if not self.frame.is_orthonormal:
            raise Broken("its axes are not orthonormal")
        stated = self.task
        required = self.box_task(self.frame, objective)
        room = SAME_BOX * np.maximum(np.abs(required.low), np.abs(required.high))
        is_alike = stated.low.shape == stated.high.shape == required.low.shape
        if not is_alike or (stated.low > required.low + room).any() or (stated.high < required.high - room).any():
            raise Broken("its first box leaves out answers that could be better")
        return BoxChecker(stated)


def _search_around_incumbent(reduction: Boxes[P], attempt: Attempt, run: Run) -> None:
    with searching(replace(reduction, incumbent=attempt.point), attempt, run) as driver:
        driver.dive(min(run.work, SHORT_DIVE), run.clock)
        driver.deepen(run.work, run.clock)


def search_boxes(rough: Heuristic[P], good: Heuristic[P], reduction: Boxes[P], attempt: Attempt, run: Run) -> Attempt:
    """A short search from a `rough` point, and then the real one from a `good` point. A checkpoint holds only that."""
    attempt.offer(rough(reduction.problem, run))
    if run.start is not None:
        attempt.offer(reduction.point_near(run.start.weights, run.start.bias))
    if run.terms.checkpoint is None:
        brief = replace(run, work=min(run.work, FIRST_WORK), terms=run.terms.without_cluster())
        _search_around_incumbent(reduction, attempt, brief)
        if attempt.exhausted or run.work <= FIRST_WORK or run.clock.expired:
            return attempt
    if run.uses("start"):
        attempt.offer(good(reduction.problem, run))
    _search_around_incumbent(reduction, attempt, run)
    return attempt
