"""The one call that solves a problem or a model."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from threadpoolctl import threadpool_limits

from .. import solvers
from ..clock import Clock
from ..data.dataset import generator
from ..errors import InputError
from ..formulations import Formulation
from ..problems import MaximumKMin, Problem
from ..solution import Solution
from . import convex
from .as_given import solve_model
from .building import family
from .run import Run, finish


def solve(
    target: Any,
    formulation: str | Formulation | None = None,
    *,
    solver: str | None = None,
    relax: bool = False,
    heuristic: bool = False,
    time_limit: float | None = None,
    gap: float | None = None,
    threads: int | None = None,
    log: bool = False,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    solver_seed: int | None = None,
    techniques: Mapping[str, bool] | None = None,
    start: Solution | None = None,
    progress: Callable[[str], None] | None = None,
) -> Solution:
    """Solve a problem by the fastest route, or any Pyomo model as it stands, and check the answer.

    A named `formulation` or `solver` is the one used, or the call refuses and lists those that fit.
    `time_limit`, in seconds, covers preparation too. It and Ctrl-C both return the best solution so far.
    `options` go to the solver unchanged. `start` is a solution on the same data to begin from.
    """
    if time_limit is not None and not time_limit >= 0:
        raise InputError(f"the time limit must be at least 0 seconds; got {time_limit}")
    generator(seed)
    if solver is not None:
        solvers.solver_named(solver)
    settings = solvers.Settings(gap, threads, log, solver_seed, options or {})
    run = Run(solver, settings, Clock(time_limit), relax, seed, techniques or {}, progress or (lambda _: None))
    with run.clock.catching_ctrl_c(), threadpool_limits(threads) if threads else contextlib.nullcontext():
        if not hasattr(target, "component_objects"):
            return _solve_problem(target, formulation, run, heuristic, start)
        if formulation or heuristic or start or techniques:
            raise InputError(
                "a model is solved as it stands; formulation, heuristic, start and techniques need a problem"
            )
        return solve_model(target, run)


def _solve_problem(
    problem: Problem, formulation: str | Formulation | None, run: Run, heuristic: bool, start: Solution | None
) -> Solution:
    module = family(problem)
    if heuristic:
        if module is convex:
            raise InputError(f"{problem.name} is convex and solved exactly; --heuristic is for smkm, s3vm and mmc")
        if formulation or run.solver or run.relax or run.settings.options:
            raise InputError("--heuristic runs no solver, so it takes no --formulation, --solver, --option or --relax")
        return finish(problem, module.heuristic(problem, run), run)
    if start is not None and (start.model_name, start.data.get("sha256")) != (problem.name, problem.data.digest):
        raise InputError("`start` must be a solution of the same model on the same data")
    return finish(problem, module.route(problem, formulation, run, start and start.point), run)


def solve_path(problem: MaximumKMin, ks: Iterable[int], **options: Any) -> list[Solution]:
    """Solve NMKM or LMKM for each K in turn, reusing the similarity matrix and the last solution."""
    if not isinstance(problem, MaximumKMin):
        raise InputError("a path of K needs an NMKM or LMKM problem")
    solutions: list[Solution] = []
    for k in ks:
        problem = problem.with_k(k)
        solutions.append(solve(problem, start=solutions[-1] if solutions else None, **options))
    return solutions
