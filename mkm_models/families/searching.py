"""The method `search`, for every family whose problem is a `Labelling`."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..algorithms.label_rules import LabelRules
from ..algorithms.labelling import Labelling
from ..clock import Clock
from ..extend import Attempt, Point, Run, quick_attempt
from ..spelling import option

# Work is counted in multiplications, so that a run is the same on every machine. About 4e9 take a second.
FIRST_DIVE = 1e7  # finishes the easiest problems before anything else is tried
BEFORE_STARTS = 1e9  # most problems are proven by then, and never pay for the family's heuristic
SECOND_DIVE = 1e9
DEFAULT_WORK = 8e10  # after which the default gives up
COMPILING_SHARE = 0.7  # of the time left, to wait for the compiler on first use
LOADING_SECONDS = 1.5  # and at least this long, which is enough to load what is already compiled
COMPILING = (
    "the method was still being compiled, which happens once after installation; run this once with half a minute "
    "more, or with no time limit"
)
SHARE_OF_GAP = 0.9  # that a method may use up; the rest is room for recomputing the objective and the bound

Starts = Callable[[Any, Run], Iterable[np.ndarray]]  # scores for all points, whose signs are labellings worth trying
_loaders: dict[Callable[[], None], threading.Thread] = {}


def load() -> None:
    """Import Numba and the compiled search. The first time after installation that compiles it, in some seconds."""
    from ..algorithms.label_search import LabelSearch

    task = Labelling(np.eye(2), np.ones(2), LabelRules.unlinked(np.array([1, 0])), False, np.zeros(2))
    search = LabelSearch(task, lambda *point: 4.0, 0.0, lambda *state: None)
    search.supervised_scores(Clock())
    search.dive(FIRST_DIVE, Clock())


def ready(run: Run, loader: Callable[[], None] = load) -> bool:
    """Whether compiled code was loaded in time. If not, the compiler goes on for as long as the program does."""
    if loader not in _loaders:
        run.say("loading compiled code; on first use that compiles it")
        _loaders[loader] = threading.Thread(target=loader, daemon=True)
        _loaders[loader].start()
    patience = Clock(max(COMPILING_SHARE * run.clock.remaining, LOADING_SECONDS), run.clock)
    while _loaders[loader].is_alive() and not patience.expired:
        _loaders[loader].join(0.02)
    return not _loaders[loader].is_alive()


def search(problem: Any, run: Run, starts: Starts) -> Attempt:
    """Search until there is a proof, the time is up, or the run's work is done."""
    task, work = problem.labelling(), run.work
    if not ready(run):
        return quick_attempt(problem, run, COMPILING)
    from ..algorithms.label_search import LabelSearch

    attempt = Attempt.by_method(problem, "search", None, lazy_model=True)

    def judge(a: np.ndarray, bias: float, labels: np.ndarray) -> float:
        point = problem.point_from_dual(a, bias, labels)
        value = math.inf if problem.infeasibility(point) else problem.objective(point)
        if value < found.objective:
            attempt.point = point
        return value

    run.say("searching the labellings")
    watch = partial(run.report, method="search")
    found = LabelSearch(task, judge, run.settings.target / 2, watch, run.leaves)
    first = [found.supervised_scores(run.clock)]
    if run.uses("start"):
        found.try_starts(first if run.start is None else [problem.predictions(run.start), *first], run.clock)
    found.dive(FIRST_DIVE, run.clock)
    found.deepen(min(work, BEFORE_STARTS), run.clock)
    if not found.finished and not run.clock.expired:
        if run.uses("start"):
            found.try_starts(starts(problem, run), run.clock)
        found.dive(min(work, SECOND_DIVE), run.clock)
        found.deepen(work - found.work, run.clock)
    attempt.point = attempt.point and problem.presented(attempt.point)
    attempt.prove(found.bound)
    attempt.nodes, attempt.cut_short = found.nodes, not found.finished
    attempt.record["work"] = found.work
    if found.finished and attempt.closes(run):
        attempt.certified = True
    elif found.finished:
        attempt.doubts.append(f"rounding error keeps the search from a proof; use {option('scale')}")
    if run.best > 1 and attempt.closes(run):
        _rank(problem, task, attempt, run)
    return attempt


def _rank(problem: Any, task: Labelling, attempt: Attempt, run: Run) -> None:
    """Find the runners-up to a proven optimum."""
    from ..algorithms.best_labellings import BestLabellings

    def rate(a: np.ndarray, bias: float, labels: np.ndarray) -> tuple[bytes, float, Point]:
        point = problem.presented(problem.point_from_dual(a, bias, labels))
        return point.labels.tobytes(), math.inf if problem.infeasibility(point) else problem.objective(point), point

    run.say(f"searching for the {run.best} best labellings")
    found = BestLabellings(task, rate, run.best, run.settings.target / 2, lambda *state: None)
    assert attempt.point is not None
    found.rate_labelling(problem.all_labels(attempt.point.labels), run.clock)
    found.supervised_scores(run.clock)
    found.dive(FIRST_DIVE, run.clock)
    found.deepen(math.inf, run.clock)
    ranked = found.ranked()
    attempt.ranked = [
        (point, bound - problem.bound_error(min(bound, problem.objective(point)), False)) for point, bound in ranked
    ]
    attempt.offer(ranked[0][0] if ranked else None, margin=-math.inf)
    if found.finished and len(ranked) < run.best:
        attempt.warnings.append(f"there are only {len(ranked)} labellings")


def as_heuristic(problem: Any, run: Run, starts: Starts) -> Attempt:
    """A short search, for its solution alone."""
    found = search(problem, replace(run, work=BEFORE_STARTS / 10), starts)
    return Attempt.by_method(problem, "heuristic", found.point)
