"""The method `search` for SMKM."""

import math

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...core.solving.by_model import quick_attempt, without_model
from ...core.solving.driving import driving
from ...errors import UnsupportedError
from ...methods.driver.loop import Driver
from ...methods.label_rules import LabelRules
from ...methods.worst.task import WorstTask
from ..common import searching
from ..semisupervised.heuristic import good_point, has_time_for_features
from ..semisupervised.models import about_models, polish
from .problem import SMKM

BEFORE_HEURISTIC = 3e8  # the tree finds the optimum of an easy problem sooner than the heuristic would
BY_DEFAULT = 8e8  # of work, about a quarter of a second, after which `strong` is the better bet
SHARE_BY_DEFAULT = 0.25  # and at most this share of a time limit
MOST_ROWS_BY_DEFAULT, MOST_FEATURES_BY_DEFAULT = 5000, 60
SLABS, LARGE_K = 16, 0.5  # with no kernel, thin slabs of b pay once K is this share of the unlabelled points


def load() -> None:
    """Import Numba and the compiled search. The first time after installation that compiles it, in some seconds."""
    from ...methods.worst.search import WorstSearch

    y = np.array([1, -1, 0])
    task = WorstTask(np.eye(3), y, np.ones(3), 0.5, 1, LabelRules.unlinked(y), 2.0)
    Driver(WorstSearch(task, lambda *point: (2.0, None)), 0.1).deepen(1, Clock())


def promising(problem: SMKM, run: Run, so_far: Attempt | None) -> bool:
    """Whether the default should try the search. A node costs the square of the number of features."""
    if (
        about_models(problem, run)
        or len(problem.data) > MOST_ROWS_BY_DEFAULT
        or not has_time_for_features(problem, run.clock)
    ):
        return False
    return problem.features.shape[1] <= MOST_FEATURES_BY_DEFAULT and problem.bounded


def _slabs(problem: SMKM, run: Run) -> int:
    """Into how many parts b's range is cut on each side of 0, unless a checkpoint has chosen that already."""
    is_large = problem.k >= LARGE_K * problem.row_weights[problem.unlabelled].sum()
    saved = run.checkpoint.preamble if run.checkpoint else {}
    return int(saved.get("slabs", SLABS if is_large and problem.linear else 1))


def search(problem: SMKM, run: Run) -> Attempt:
    """Search until there is a proof, the time is up, or the run's work is done."""
    if not problem.bounded:
        raise UnsupportedError("the search has no M to keep it finite, and the problem is unbounded")
    if not has_time_for_features(problem, run.clock):
        return without_model(problem, run)
    if not searching.ready(run, load):
        return quick_attempt(problem, run, searching.COMPILING)
    from ...methods.worst.search import WorstSearch

    centre = problem.mean_shares @ problem.features

    def judge(w: np.ndarray, b: float, labels: np.ndarray) -> tuple[float, Point]:
        point = problem.point_at(problem.weights_from(w), b - w @ centre, labels)
        return math.inf if problem.infeasibility(point) else problem.objective(point), point

    run.say("searching the labellings")
    attempt = Attempt.by_method(problem, "search", trivial := problem.trivial_point(), lazy_model=True)
    attempt.offer(run.start and problem.relabelled(run.start))
    with driving(WorstSearch(problem.worst_task(_slabs(problem, run)), judge), attempt, run) as driver:
        driver.deepen(min(run.work, BEFORE_HEURISTIC * problem.by_sign), run.clock)
        wants_start = run.uses("start") and (math.isinf(run.work) or not problem.by_sign)
        if wants_start and not driver.progress.finished and not run.clock.expired:
            start = good_point(problem, run.clock, run.seed)
            driver.offer(math.inf if problem.infeasibility(start) else problem.objective(start), start)
        driver.deepen(run.work, run.clock)
    attempt.offer(polish(problem, attempt.point or trivial, run))
    searching.conclude_search(attempt, driver.bound, run, on_features=True)
    return attempt
