"""The exact methods of the robust SVM: `boxes` for few features, and `cores` for many."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...core.solving.by_model import quick_attempt
from ...core.solving.driving import driving
from ...methods.cores.task import CoreTask
from ...methods.driver.loop import Driver
from ..common import boxing, searching
from .heuristic import MOST_ROWS, Descent, good_point
from .problem import RSVM

FIRST_WORK = 3e7  # proves an easy problem before the heuristic would have ended
HEURISTIC_SHARE = 0.5  # of the time left
EFFORTS, WORK_AN_EFFORT = (1, 3, 8), 1.5e10  # the heuristic comes back with more effort while the search goes on


def load_cores() -> None:
    """Import Numba and the compiled search. The first time after installation that compiles it, in some seconds."""
    from ...methods.cores.search import CoreSearch

    task = CoreTask(np.eye(2), np.array([1, -1]), np.ones(2), True)
    Driver(CoreSearch(task, lambda a, bias: (1.0, None)), 0.1).dive(1, Clock())


def load_boxes() -> None:
    searching.load()
    boxing.load()


def _good(problem: RSVM, run: Run) -> Point:
    return good_point(problem, run.within(HEURISTIC_SHARE))


def _rough(problem: RSVM, run: Run) -> Point:
    return good_point(problem, run.within(HEURISTIC_SHARE), effort=0)


def _refit(problem: RSVM, point: Point) -> Point:
    """A box's θ seldom has its support vectors just on the margin, where the step loss needs them."""
    return Descent(problem, Clock()).refit(point)


def boxes(problem: RSVM, run: Run) -> Attempt:
    refits = problem.is_step and len(problem.data) <= MOST_ROWS and searching.ready(run)
    return boxing.boxes(problem, run, _rough, _good, _refit if refits else None)


def _judge(problem: RSVM, a: np.ndarray, bias: float) -> tuple[float, Point]:
    point = problem.point_from_dual(a, bias)
    return problem.objective(point), point


def cores(problem: RSVM, run: Run) -> Attempt:
    task = problem.core_task()
    if not searching.ready(run, load_cores):
        return quick_attempt(problem, run, searching.COMPILING)
    from ...methods.cores.search import CoreSearch

    run.say("searching for the points to give up")
    attempt = Attempt.by_method(problem, "cores", _rough(problem, run), lazy_model=True)
    with driving(CoreSearch(task, partial(_judge, problem)), attempt, run) as driver:
        driver.dive(min(run.work, FIRST_WORK), run.clock)
        for effort in EFFORTS if run.uses("start") and run.work > FIRST_WORK else ():
            if driver.progress.finished or driver.progress.work >= run.work or run.clock.expired:
                break
            again = replace(run.within(HEURISTIC_SHARE), start=driver.progress.answer, seed=run.seed + effort - 1)
            start = good_point(problem, again, effort)
            driver.offer(problem.objective(start), start)
            driver.deepen(min(run.work, effort * WORK_AN_EFFORT), run.clock)
        driver.deepen(run.work, run.clock)
    searching.conclude_search(attempt, driver.bound, run)
    return attempt
