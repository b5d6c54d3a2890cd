"""The one call that solves a problem or a model."""

import contextlib
import numbers
from collections.abc import Callable, Mapping
from dataclasses import replace

from threadpoolctl import threadpool_limits

from .. import solvers
from ..clock import Clock
from ..core.attempt import Attempt
from ..core.formulation import Formulation, Model, Separator, is_model
from ..core.problem import Problem
from ..core.registry import family_of
from ..core.run import Run
from ..core.solution import Solution
from ..core.solving.as_given import solve_model
from ..core.solving.by_model import solve_by_model
from ..core.solving.default import solve_by_default, steps_among
from ..core.solving.lazy_rows import require_cuts
from ..core.trace import Trace
from ..data.dataset import generator
from ..errors import InputError
from ..files import PathLike
from ..limits import within_memory
from ..spelling import option
from .starts import Start, start_of_model, start_of_problem
from .techniques import method_for, needs_tightening, solve_tightened, solve_tightened_copy
from .wishes import Wishes


def solve(
    target: Problem | Model,
    formulation: str | Formulation | None = None,
    *,
    method: str | None = None,
    solver: object = None,
    relax: bool = False,
    heuristic: bool = False,
    time_limit: float | None = None,
    gap: float | None = None,
    threads: int | None = None,
    log: bool = False,
    options: Mapping[str, object] | None = None,
    seed: int = 0,
    solver_seed: int | None = None,
    techniques: Mapping[str, bool] | None = None,
    start: Start = None,
    separate: Separator | None = None,
    certificate: PathLike | None = None,
    progress: Callable[[str], None] | None = None,
    best: int | None = None,
    checkpoint: PathLike | None = None,
    scheduler: str | None = None,
    cuts: Mapping[str, Separator] | None = None,
    node_limit: int | None = None,
    permutation: int | None = None,
) -> Solution:
    """Solve a problem by the fastest method, or any Pyomo model as it stands, and check the answer.

    A `method`, `formulation` or `solver` that you name is the one used, or the call refuses and lists those that fit.

    Args:
        target: A problem, or a Pyomo model.
        formulation: How the problem is to be written for a solver.
        method: `model`, `heuristic`, or an exact method of our own, such as `search`.
        solver: A name, or an object from Pyomo's `SolverFactory`.
        relax: Whether to solve the continuous relaxation, for a bound and a rounded solution.
        heuristic: Whether to do without a proof.
        time_limit: Seconds, preparation included. It and Ctrl-C both return the best solution so far.
        gap: The relative gap at which to stop. The default is 1e-4.
        threads: For the solver, or for a tree search of ours.
        log: Whether to print the log.
        options: These go to the solver unchanged.
        seed: That of the heuristics.
        solver_seed: That of the solver.
        techniques: Speed techniques to force on or off, by name.
        start: A solution on the same data to begin from. For a model also a dict of values by the names of its
            variables, or True for the values that they hold.
        separate: `separate(model)` returns the lazy rows that a model's current values violate.
        certificate: A file for the proof of one of our own methods, or of the solver `switch`.
        progress: Called with a few words at each stage.
        best: How many of the best labellings to prove, as `solution.alternatives`.
        checkpoint: A file that a tree search saves itself to, and goes on from.
        scheduler: The address of a Dask scheduler for a tree search to run on.
        cuts: Functions by name, each like `separate`. Their rows must cut off no solution, and are added at
            fractional points in the tree of SCIP or Gurobi.
        node_limit: The number of nodes after which a solver stops.
        permutation: The seed of a random order in which the solver gets the rows and columns.

    Returns:
        The answer, with its status, objective, bound and classifier.

    Example:
        ```python
        import mkm_models as mkm

        solution = mkm.solve(mkm.S3VM(mkm.read("wine").hide_labels(20, 30)))
        assert solution.status == "optimal"
        ```
    """
    if time_limit is not None and not time_limit >= 0:
        raise InputError(f"the time limit must be at least 0 seconds; got {time_limit}")
    if heuristic and method not in (None, "heuristic"):
        raise InputError(f"give {option('heuristic')} or {option('method', method)}, not both")
    _require_count("best", best)
    _require_count("node_limit", node_limit)
    generator(seed)
    require_cuts(cuts or {})
    clock = Clock(time_limit)
    settings = solvers.Settings(
        gap=gap,
        threads=threads,
        log=log,
        seed=solver_seed,
        options=options or {},
        node_limit=node_limit,
        permutation=permutation,
    )
    run = Run(
        solver=None if solver is None else solvers.solver_named(solver),
        settings=settings,
        relax=relax,
        seed=seed,
        techniques=techniques or {},
        separate=separate,
        cuts=cuts or {},
        best=best or 0,
        clock=clock,
        trace=Trace(clock, progress),
    )
    method = "heuristic" if heuristic else method
    wishes = Wishes(certificate, checkpoint, scheduler, best)
    threads_held = threadpool_limits(threads) if threads else contextlib.nullcontext()
    with threads_held, within_memory(), clock.catching_ctrl_c():
        if not is_model(target):
            return _solve_problem(target, formulation, method, start, run, wishes)
        if formulation or run.techniques.keys() - {"tighten"} or best or method not in (None, "model"):
            raise InputError(
                "a model is solved as it stands; a formulation, a method, or a technique other than tighten needs a "
                "problem"
            )
        return _solve_model(target, start, run, wishes)


def _require_count(name: str, value: object) -> None:
    if value is not None and not (isinstance(value, numbers.Integral) and int(value) >= 1):
        raise InputError(f"{option(name)} must be a whole number of at least 1; got {value}")


def _solve_model(model: Model, start: Start, run: Run, wishes: Wishes) -> Solution:
    point, values = start_of_model(start, model)
    run = wishes.on_switch(replace(run, start=point))
    solve_it = solve_tightened_copy if run.uses("tighten", False) else solve_model
    return wishes.grant(None, run, lambda run: solve_it(model, run, values))


def _solve_problem(
    problem: Problem, formulation: str | Formulation | None, method: str | None, start: Start, run: Run, wishes: Wishes
) -> Solution:
    family = family_of(problem)
    if run.separate is not None:
        raise InputError("`separate` needs a model, from `build`, or a registered formulation that carries it")
    problem.require_time(run.clock)
    named = None if formulation is None else family.formulation(formulation)
    run = replace(run, formulation=named, start=start_of_problem(start, problem))
    method = method_for(problem, method, run)
    if method not in (None, "model") and run.asks_for_model:
        others = ", ".join(
            map(option, ["formulation", "solver", "option", "relax", "cuts", "node_limit", "permutation"])
        )
        raise InputError(f"the method {family.method(method).name} runs no solver, so it takes none of {others}")
    if wishes.need_switch(family, method, run):
        return wishes.grant(None, wishes.on_switch(run), lambda run: _by_model(problem, run))
    able = wishes.able_methods(family, method, run)
    return wishes.grant(problem, run, lambda run: _attempt(problem, method, run, able))


def _by_model(problem: Problem, run: Run) -> Attempt:
    return solve_tightened(problem, run) if needs_tightening(problem, run) else solve_by_model(problem, run)


def _attempt(problem: Problem, method: str | None, run: Run, able: list[str] | None) -> Attempt:
    saved = [] if run.terms.checkpoint is None else run.terms.checkpoint.methods
    if saved and not set(saved) & set([method] if method else able or ()):
        raise InputError(f"the checkpoint is of the method {saved[-1]}; name that, or choose another file")
    if method == "model" or run.asks_for_model:
        return _by_model(problem, run)
    if method is None:
        return solve_by_default(problem, run, None if able is None else steps_among(able, problem, run))
    return family_of(problem).method(method).attempt(problem, run)
