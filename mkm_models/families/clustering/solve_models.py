"""Preparing and solving the four clustering models."""

import math
from collections.abc import Callable

import numpy as np

from ...core.attempt import Attempt, SolverAttempt
from ...core.formulation import Formulation, Model, assemble
from ...core.run import Run
from ...core.solving.by_model import solve_built
from ...errors import InputError
from ...limits import require
from ...spelling import option
from ..common.kernels import require_dense_model
from .formulations import pairs
from .heuristic import Candidates, plain_rounding, searched
from .problem import MMC
from .solve_cuts import solve_cuts
from .solve_sdp import Relaxed
from .triangle_pool import add_triangles

RELAXATION_SHARE = 0.9  # of the time left; the rest is for rounding


def require_pairs(problem: MMC) -> None:
    what = "a model on pairs of points would have a matrix of order {}"
    require("MKM_MAX_PSD", problem.size, what, "Name no formulation or solver, or use a sample of the rows")
    require_dense_model(problem)


def upper_bound(found: Candidates) -> float:
    if math.isinf(found.objective):
        advice = f"use a finite {option('c')}"
        raise InputError(f"no clustering with a hard margin was found, so no valid M can be derived; {advice}")
    return found.objective


def _lazily(problem: MMC) -> dict[str, pairs.Triangles]:
    return {"triangles": pairs.NONE} if problem.triangles == "lazy" else {}


def prepare_triangle(problem: MMC, formulation: Formulation, run: Run) -> Model:
    require_pairs(problem)
    pairs.require_triangles(problem)  # refuse at once, before the search for a labelling
    return assemble(problem, formulation, upper_bound(searched(problem, run)))


def prepare_cuts(problem: MMC, formulation: Formulation, run: Run) -> Model:
    """The final LP, with all its triangles, so a solver runs."""
    require_pairs(problem)
    pairs.require_triangles(problem)
    model = assemble(problem, formulation, **_lazily(problem))
    solve_cuts(problem, model, run, math.inf)
    add_triangles(model, pairs.all_triangles(problem))
    return model


def solve_triangle(problem: MMC, formulation: Formulation, run: Run) -> Attempt:
    require_pairs(problem)
    if problem.triangles == "lazy" and not run.relax and not {"L1", "L2"} & set(problem.without):
        return solve_exact(problem, formulation, run, triangles=pairs.reference_triangles(problem))
    pairs.require_triangles(problem)
    return solve_exact(problem, formulation, run)


def solve_exact(problem: MMC, formulation: Formulation, run: Run, **options: object) -> Attempt:
    require_dense_model(problem)
    found = searched(problem, run)
    with run.building():
        model = assemble(problem, formulation, upper_bound(found), **options)
    attempt = solve_built(problem, model, run, found.best if run.uses("start") else None)
    if attempt.point is not None:
        found.offer(np.asarray(attempt.point.labels))
    attempt.point = found.point
    return attempt


def solve_relaxation(
    loop: Callable[..., Relaxed], brief: tuple[int, int], problem: MMC, formulation: Formulation, run: Run
) -> Attempt:
    """`brief` is (points, rounds): with no formulation named and more points, the loop stops after so many rounds.

    The last digits would take minutes, and only refine the gap.
    """
    require_pairs(problem)
    with run.building():
        model = assemble(problem, formulation, **_lazily(problem))
    run.form_of(model)
    candidates = searched(problem, run) if problem.rounding == "best" else None
    upper = math.inf if candidates is None else candidates.objective
    shortened = run.formulation is None and problem.size > brief[0]
    stage = run.within(RELAXATION_SHARE)
    found = loop(problem, model, stage, upper, brief[1]) if shortened else loop(problem, model, stage, upper)
    attempt = SolverAttempt.by_solver(problem, found.form, found.result)
    attempt.formulation = formulation.name
    attempt.prove(found.bound)
    attempt.cut_short = not found.converged
    attempt.record = {"rounds": found.rounds, "triangles": len(model.L1) + len(model.L2), "converged": found.converged}
    if found.bound is not None:
        attempt.warnings = []  # a loose round's complaints do not concern the safe bound
    if not found.converged and not attempt.verdict:
        cause = "was cut short, as no formulation was named" if shortened else "did not converge"
        cause = "was stopped" if stage.clock.expired else cause
        cause = cause if found.obstacle is None else f"was stopped, since {found.obstacle.rstrip('.')}"
        rest = "it gave no bound" if found.bound is None else "the bound is valid, but may lie below its value"
        attempt.warnings.append(f"the relaxation {cause}: {rest}")
    if candidates is None:
        attempt.point = None if found.m is None else problem.presented(plain_rounding(problem, found.m))
        return attempt
    if found.m is not None and not found.meets(upper, run):
        run.say("rounding")
        candidates.explore(found.m)
    attempt.point = candidates.point
    return attempt
