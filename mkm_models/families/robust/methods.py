"""The exact methods of the robust SVM, with the heuristics that each runs on its way."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.problem import Point
from ...core.run import Run
from ...core.solving.by_tree import searching, tree_method
from ..common.boxes import Boxes, search_boxes
from ..common.labels import Labels
from .heuristic import MOST_ROWS, Descent, good_point
from .problem import RSVM
from .reductions import Cores, RobustBoxes

FIRST_WORK = 3e7  # proves an easy problem before the heuristic would have ended
HEURISTIC_SHARE = 0.5  # of the time left
EFFORTS = (1, 3, 8)  # the heuristic comes back with more effort while the search goes on
WORK_AN_EFFORT = 1.5e10  # of the search, before it does so


def _good(problem: RSVM, run: Run) -> Point:
    return good_point(problem, run.within(HEURISTIC_SHARE))


def _rough(problem: RSVM, run: Run) -> Point:
    return good_point(problem, run.within(HEURISTIC_SHARE), effort=0)


class _RefittedBoxes(RobustBoxes):
    """A box's θ seldom has its support vectors just on the margin, where the step loss needs them."""

    @staticmethod
    def load() -> None:
        Labels.load()  # for the SVM that the heuristic fits
        Boxes.load()

    def lift(self, found: np.ndarray) -> Point:
        point = super().lift(found)
        if self.problem.is_step and len(self.problem.data) <= MOST_ROWS:
            return Descent(self.problem, Clock()).refit(point)
        return point


def _search_cores(reduction: Cores, attempt: Attempt, run: Run) -> Attempt:
    problem = reduction.problem
    attempt.offer(_rough(problem, run))
    with searching(reduction, attempt, run) as driver:
        driver.dive(min(run.work, FIRST_WORK), run.clock)
        efforts = EFFORTS if run.uses("start") and run.work > FIRST_WORK else ()
        for effort in efforts:
            if driver.progress.finished or driver.progress.work >= run.work or run.clock.expired:
                break
            again = replace(run.within(HEURISTIC_SHARE), start=driver.progress.answer, seed=run.seed + effort - 1)
            start = good_point(problem, again, effort)
            driver.offer(problem.objective(start), start)
            driver.deepen(min(run.work, effort * WORK_AN_EFFORT), run.clock)
        driver.deepen(run.work, run.clock)
    return attempt


BOXES = tree_method("boxes", _RefittedBoxes, partial(search_boxes, _rough, _good))
CORES = tree_method("cores", Cores, _search_cores)
