"""The default for `mmc`: the search wins at a large C, and the relaxation is nearly exact at a small one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...algorithms.spectral import eigenvalue_bound
from ...extend import Attempt, Method, Run, Step, family_of, solve_by_model
from ...limits import limit
from ...spelling import option
from .. import searching
from . import hard_margin
from .heuristic import starts
from .problem import MMC

TABU_STARTS = 12  # that the search tries
BRIEF_WORK = 3e9  # of a first search, about a second
SEARCH_SHARE = 0.8  # of a time limit; the rest is for a bound if the search stalls
TIGHT = 0.06  # if the eigenvalue bound leaves no larger share of the objective, the relaxation often closes it
SDP_IF_TIGHT = 200  # points; the relaxation then takes up to half a minute
SDP_IF_STALLED = 100  # points; up to here it is worth its time for a better bound alone


def search_starts(problem: MMC, run: Run) -> Iterator[np.ndarray]:
    """With the first point in the positive cluster, where the search has it if no labels are given."""
    for labels in starts(problem, run.clock, np.random.default_rng(run.seed), TABU_STARTS):
        yield labels * labels[0] if problem.symmetric else labels


def search(problem: MMC, run: Run) -> Attempt:
    attempt = searching.search(problem, run, search_starts)
    return hard_margin.settle(problem, attempt, run) if attempt.method == "search" else attempt


def _by_eigenvalue(problem: MMC, run: Run) -> Attempt:
    """A cheap bound, which also tells whether the relaxation is likely to be tight."""
    run.say("looking for a better bound")
    attempt, bound = (
        Attempt.by_method(problem, "search", run.start, lazy_model=True),
        eigenvalue_bound(problem.gram, problem.caps, run.clock),
    )
    attempt.prove(bound)
    attempt.hints["tight"] = run.start is not None and bound >= (1 - TIGHT) * problem.objective(run.start)
    if attempt.hints["tight"] and SDP_IF_TIGHT < problem.size <= limit("MKM_MAX_PSD"):
        attempt.doubts.append(f"at this C, {option('formulation', 'sdp')} is likelier to close the gap")
    return attempt


def _by_relaxation(problem: MMC, run: Run) -> Attempt:
    named = (
        family_of(problem).formulation("sdp") if problem.size > SDP_IF_STALLED else None
    )  # named, it is not cut short
    return solve_by_model(problem, replace(run, formulation=named))


def _about_models(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    return bool(problem.without) or problem.rounding != "best" or problem.triangles != "lazy"


def _small(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    return so_far is None and problem.size <= SDP_IF_TIGHT


def _searched(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    return so_far is not None and so_far.method == "search" and so_far.point is not None


def _relaxation_if(tight: bool, most_points: int) -> Step[MMC]:
    def applies(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
        fits = problem.size <= min(most_points, limit("MKM_MAX_PSD"))
        return fits and so_far is not None and so_far.hints.get("tight") == tight

    return Step(Method("relaxation", _by_relaxation), applies, helper=True)


def _was_brief(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    return so_far is not None and so_far.method == "search" and so_far.cut_short and problem.size <= SDP_IF_TIGHT


DEFAULT: list[Step[MMC]] = [
    Step("model", _about_models),
    Step("search", _small, BRIEF_WORK, SEARCH_SHARE),
    Step("search", lambda problem, run, so_far: so_far is None, searching.DEFAULT_WORK, SEARCH_SHARE),
    Step(Method("eigenvalue", _by_eigenvalue), _searched, helper=True),
    _relaxation_if(tight=True, most_points=SDP_IF_TIGHT),
    Step("search", _was_brief, searching.DEFAULT_WORK, SEARCH_SHARE),
    _relaxation_if(tight=False, most_points=SDP_IF_STALLED),
]
