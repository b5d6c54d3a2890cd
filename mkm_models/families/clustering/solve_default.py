"""The default for `mmc`: the search wins at a large C, and the relaxation is nearly exact at a small one."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...algorithms.spectral import eigenvalue_bound
from ...core.registry import family_of
from ...core.run import Attempt, Run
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
        yield labels if problem.data.y.any() else labels * labels[0]


def solve_by_default(problem: MMC, run: Run) -> Attempt:
    small = problem.size <= SDP_IF_TIGHT
    attempt = _search(problem, run, BRIEF_WORK if small else searching.DEFAULT_WORK)
    if attempt.point is None or searching.closed(attempt, run):
        return attempt
    run.say("looking for a better bound")
    cheap_bound = eigenvalue_bound(problem.gram, problem.cap, run.clock)
    tight = cheap_bound >= (1 - TIGHT) * problem.objective(attempt.point)
    attempt.prove(cheap_bound)
    if small and tight:
        attempt = _with_relaxation(problem, attempt, run)
    if small and attempt.cut_short and _goes_on(attempt, run):
        brief, attempt = attempt, _search(problem, replace(run, start=attempt.point), searching.DEFAULT_WORK)
        _take_over(problem, attempt, brief)
    if problem.size <= SDP_IF_STALLED and not tight:
        attempt = _with_relaxation(problem, attempt, run)
    if attempt.record.get("work", 0) >= searching.DEFAULT_WORK:
        searching.advise(attempt, run, "search")
        if tight and not small and problem.size <= limit("MKM_MAX_PSD") and _goes_on(attempt, run):
            attempt.warnings.append(f"at this C, {option('formulation', 'sdp')} is likelier to close the gap")
    elif attempt.cut_short and not searching.closed(attempt, run):
        run.clock.give_up()
    return attempt


def _goes_on(attempt: Attempt, run: Run) -> bool:
    return not searching.closed(attempt, run) and not run.clock.expired


def _search(problem: MMC, run: Run, work: float) -> Attempt:
    return search(problem, run.within(SEARCH_SHARE), work)


def search(problem: MMC, run: Run, work: float = math.inf) -> Attempt:
    attempt = searching.search(problem, run, search_starts, work)
    return hard_margin.settle(problem, attempt, run) if attempt.method == "search" else attempt


def _take_over(problem: MMC, attempt: Attempt, other: Attempt) -> None:
    """Keep the better point and the better bound of the two."""
    attempt.offer(other.point)
    attempt.raise_bound(other.bound)
    attempt.make_model = partial(family_of(problem).model_at, problem, attempt.point)


def _with_relaxation(problem: MMC, attempt: Attempt, run: Run) -> Attempt:
    """The relaxation's own answer if it gives the proof, and else `attempt` with what it adds."""
    if not _goes_on(attempt, run) or problem.size > limit("MKM_MAX_PSD"):
        return attempt
    family = family_of(problem)
    named = family.formulation("sdp") if problem.size > SDP_IF_STALLED else None  # named, it is not cut short
    relaxed = family.solve_by_model(problem, replace(run, formulation=named, start=attempt.point))
    relaxed.offer(attempt.point)
    if searching.closed(relaxed, run):
        return relaxed
    _take_over(problem, attempt, relaxed)
    return attempt
