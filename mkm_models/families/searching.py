"""The method `search`, for every family whose problem is a `Labelling`."""

import math
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from ..algorithms.labelling import Labelling
from ..clock import Clock
from ..core.registry import family_of
from ..core.run import Attempt, Run
from ..core.solution import relative_gap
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

    task = Labelling(np.eye(2), np.ones(2), np.array([1, 0]), (0, 1), False, np.zeros(2))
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


def without_compiled_code(problem: Any, run: Run) -> Attempt:
    family = family_of(problem)
    attempt = family.plain_heuristic(problem, run)
    attempt.warnings.append(COMPILING)
    attempt.make_model = partial(family.model_at, problem, attempt.point)
    return attempt


def search(problem: Any, run: Run, starts: Starts, work: float = math.inf) -> Attempt:
    """Search until there is a proof, the time is up, or so much `work` is done."""
    family, task = family_of(problem), problem.labelling()
    if not ready(run):
        return without_compiled_code(problem, run)
    from ..algorithms.label_search import LabelSearch

    attempt = Attempt.by_method(problem, "search", None)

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
    attempt.point = attempt.point and family.present(problem, attempt.point)
    attempt.prove(found.bound)
    attempt.nodes, attempt.cut_short = found.nodes, not found.finished
    attempt.record["work"] = found.work
    attempt.make_model = partial(family.model_at, problem, attempt.point)
    if attempt.point is not None and found.finished and closed(attempt, run):
        attempt.certified = True
    elif found.finished:
        attempt.doubts.append(f"rounding error keeps the search from a proof; use {option('scale')}")
    return attempt


def closed(attempt: Attempt, run: Run) -> bool:
    if attempt.problem is None or attempt.point is None or attempt.bound is None:
        return False
    objective = attempt.problem.objective(attempt.point)
    return attempt.bound >= objective or relative_gap(objective, attempt.bound) <= run.settings.target


def as_heuristic(problem: Any, run: Run, starts: Starts) -> Attempt:
    """A short search, for its solution alone."""
    found = search(problem, run, starts, BEFORE_STARTS / 10)
    return Attempt.by_method(problem, "heuristic", found.point)


def advise(attempt: Attempt, run: Run, method: str) -> None:
    """Say how to go on, if the default gave up."""
    if attempt.cut_short and not run.clock.expired and not closed(attempt, run):
        attempt.warnings.append(
            f"the proof stalled, so the default stopped after a fixed amount of work. To go on, give "
            f"{option('method', method)} and a {option('time_limit')}, or a looser {option('gap')}."
        )
