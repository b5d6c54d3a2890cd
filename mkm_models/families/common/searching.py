"""The method `search`, for every family whose problem is a `Labelling`."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...clock import Clock
from ...core.family import Method, Step
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...core.solving.by_model import quick_attempt
from ...core.solving.driving import driving
from ...methods.driver.loop import Driver
from ...methods.label_rules import LabelRules
from ...methods.labels.task import Labelling
from ...spelling import option

# Work is counted in multiplications, so that a run is the same on every machine. About 4e9 take a second.
CALL_WORK = 5 * 10**5  # of a fit from Python, before its first step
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
    from ...methods.labels.search import LabelSearch

    task = Labelling(np.eye(2), np.ones(2), LabelRules.unlinked(np.array([1, 0])), False, np.zeros(2))
    Driver(LabelSearch(task, lambda fit: (4.0, None)), 0.0).dive(FIRST_DIVE, Clock())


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


def tree_method(
    name: str, solve: Callable[[Any, Run], Attempt], loader: Callable[[], None], **more: Any
) -> Method[Any]:
    return Method(name, solve, certifies=True, load=loader, is_tree=True, **more)


def patient_steps(method: str, suits: Callable[[Any], bool], work: float = DEFAULT_WORK) -> list[Step[Any]]:
    """With a time limit the method has all of it. With none, it gives up after this much work."""

    def applies(limited: bool, problem: Any, run: Run, so_far: Attempt | None) -> bool:
        return suits(problem) and math.isfinite(run.clock.remaining) == limited

    return [Step(method, partial(applies, True)), Step(method, partial(applies, False), work)]


def conclude_search(attempt: Attempt, bound: float, run: Run, on_features: bool = False) -> None:
    attempt.prove(bound, on_features)
    if not attempt.cut_short and not attempt.closes(run):
        attempt.doubts.append(f"rounding error keeps the search from a proof; use {option('scale')}")


def search(problem: Any, run: Run, starts: Starts) -> Attempt:
    """Search until there is a proof, the time is up, or the run's work is done."""
    task, work = problem.labelling(), run.work
    if not ready(run):
        return quick_attempt(problem, run, COMPILING)
    from ...methods.labels.search import Fit, Fitter, LabelSearch

    def judge(fit: Fit) -> tuple[float, Point]:
        """The classifier, with the labels that suit it best."""
        point = problem.point_from_dual(fit.a, fit.bias, task.rules.near(fit.f))
        return math.inf if problem.infeasibility(point) else problem.objective(point), point

    def try_starts(scores: Iterable[np.ndarray]) -> None:
        for fit in fitter.alternating(scores) if run.uses("start") else ():
            driver.offer(*judge(fit))

    run.say("searching the labellings")
    attempt, fitter = Attempt.by_method(problem, "search", None, lazy_model=True), Fitter(task, run.clock)
    with driving(LabelSearch(task, judge), attempt, run) as driver:
        supervised = fitter(task.rules.given)
        driver.prove(supervised.bound)
        try_starts([supervised.f] if run.start is None else [problem.predictions(run.start), supervised.f])
        driver.dive(min(work, FIRST_DIVE), run.clock)
        driver.deepen(min(work, BEFORE_STARTS), run.clock)
        if not driver.progress.finished and not run.clock.expired:
            try_starts(starts(problem, run))
            driver.dive(driver.progress.work + min(work, SECOND_DIVE), run.clock)
            driver.deepen(work, run.clock)
    attempt.point = attempt.point and problem.presented(attempt.point)
    conclude_search(attempt, driver.bound, run)
    if run.best > 1 and attempt.closes(run):
        _rank(problem, task, attempt, run)
    return attempt


def _rank(problem: Any, task: Labelling, attempt: Attempt, run: Run) -> None:
    """Find the runners-up to a proven optimum."""
    from ...methods.labels.best import BestLabellings
    from ...methods.labels.search import Fit, Fitter

    def rate(fit: Fit) -> tuple[bytes, float, Point]:
        point = problem.presented(problem.point_from_dual(fit.a, fit.bias, fit.labels))
        return point.labels.tobytes(), math.inf if problem.infeasibility(point) else problem.objective(point), point

    run.say(f"searching for the {run.best} best labellings")
    driver = Driver(found := BestLabellings(task, rate, run.best), run.settings.target / 2)
    assert attempt.point is not None
    found.judge(Fitter(task, run.clock)(problem.all_labels(attempt.point.labels)))
    driver.dive(FIRST_DIVE, run.clock)
    driver.deepen(math.inf, run.clock)
    ranked = found.ranked(driver.bound)
    attempt.ranked = [
        (point, bound - problem.bound_error(min(bound, problem.objective(point)), False)) for point, bound in ranked
    ]
    attempt.offer(ranked[0][0] if ranked else None, margin=-math.inf)
    if driver.progress.finished and len(ranked) < run.best:
        attempt.warnings.append(f"there are only {len(ranked)} labellings")


def as_heuristic(problem: Any, run: Run, starts: Starts) -> Attempt:
    """A short search, for its solution alone."""
    found = search(problem, replace(run.alone(), work=BEFORE_STARTS / 10), starts)
    return Attempt.by_method(problem, "heuristic", found.point)
