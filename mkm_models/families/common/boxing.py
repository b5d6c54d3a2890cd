"""The method `boxes`, for every problem that can state itself as a `BoxTask`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...core.solving.by_model import quick_attempt
from ...core.solving.driving import driving
from ...methods.boxes.task import HINGE, BoxTask, Frame
from ...methods.driver.loop import Driver
from . import searching

FIRST_WORK = 1e8  # proves a small problem before the heuristic would have ended
SHORT_DIVE = 3e8

Heuristic = Callable[[Any, Run], Point]


def load() -> None:
    """Import Numba and the compiled search. The first time after installation that compiles it, in some seconds."""
    from ...methods.boxes.search import BoxSearch

    one = np.ones(1)
    task = BoxTask(np.ones((1, 1)), np.array([HINGE]), one, one, 0 * one, -one, one)
    Driver(BoxSearch(task, Frame(np.eye(0), np.zeros(0)), lambda theta: (0.5, None)), 0.1).dive(1, Clock())


def _search(problem: Any, attempt: Attempt, run: Run, polish: Callable[[Any, Point], Point] | None) -> None:
    """In axes that fit the attempt's point, unless a checkpoint has chosen them already."""
    from ...methods.boxes.search import BoxSearch

    def judge(theta: np.ndarray) -> tuple[float, Point]:
        point = problem.point_near(*frame.hyperplane(theta))
        point = point if polish is None else polish(problem, point)
        return problem.objective(point), point

    assert attempt.point is not None
    saved = {name: np.array(value) for name, value in (run.checkpoint.preamble if run.checkpoint else {}).items()}
    frame = Frame(saved["rotation"], saved["centre"]) if saved else problem.frame(attempt.point)
    task = problem.box_task(frame, problem.objective(attempt.point))
    task = replace(task, low=saved["low"], high=saved["high"]) if saved else task
    with driving(BoxSearch(task, frame, judge), attempt, run) as driver:
        driver.dive(min(run.work, SHORT_DIVE), run.clock)
        driver.deepen(run.work, run.clock)
    bound = min(driver.bound, driver.progress.objective)  # the first box holds only the answers that are no worse
    searching.conclude_search(attempt, bound - task.error(bound), run, on_features=True)


def boxes(
    problem: Any, run: Run, rough: Heuristic, good: Heuristic, polish: Callable[[Any, Point], Point] | None = None
) -> Attempt:
    """A short search from a `rough` point, and then the real one from a `good` point."""
    problem.require_boxes()
    if not searching.ready(run, load):
        return quick_attempt(problem, run, searching.COMPILING)
    run.say("searching the boxes")
    attempt = Attempt.by_method(problem, "boxes", rough(problem, run), lazy_model=True, cut_short=True)
    attempt.offer(run.start and problem.point_near(run.start.weights, run.start.bias))
    if run.checkpoint is None:
        _search(problem, attempt, replace(run, work=min(run.work, FIRST_WORK), client=None), polish)
    if run.checkpoint is not None or (attempt.cut_short and run.work > FIRST_WORK and not run.clock.expired):
        attempt.offer(good(problem, run) if run.uses("start") else None)
        _search(problem, attempt, run, polish)
    return attempt
