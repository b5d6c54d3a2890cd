"""The one call that solves a problem or a model."""

import contextlib
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from .. import solvers
from ..clock import Clock
from ..core.edited.as_given import solve_model
from ..core.family import Family
from ..core.formulation import Formulation, built_block, is_model, origin_of
from ..core.problem import Point, Problem
from ..core.registry import family_of, parameters_of, require_techniques
from ..core.run import Attempt, Run
from ..core.solution import Solution
from ..core.solving.by_model import solve_by_model
from ..core.solving.check import conclude
from ..core.solving.default import solve_by_default, steps_among
from ..core.stored.subject import subject_of
from ..core.trace import Trace
from ..data.dataset import generator
from ..errors import InputError
from ..files import PathLike
from ..limits import within_memory
from ..methods.driver.certificate import CertificateWriter
from ..methods.driver.terms import open_terms
from ..spelling import option

# For each option that only some methods honour: the `Method`'s flag, and the words for a refusal.
_WISHES = {
    "certificate": ("certifies", "a proof to keep", "writes one"),
    "best": ("ranks", "the best labellings", "finds them"),
    "checkpoint": ("is_tree", "a search that can go on later", "is one"),
    "scheduler": ("is_tree", "a search on a cluster", "is one"),
}


def solve(
    target: Any,
    formulation: str | Formulation | None = None,
    *,
    method: str | None = None,
    solver: Any = None,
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
    separate: Callable[[Any], Any] | None = None,
    certificate: PathLike | None = None,
    progress: Callable[[str], None] | None = None,
    best: int | None = None,
    checkpoint: PathLike | None = None,
    scheduler: str | None = None,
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
        start: A solution on the same data to begin from.
        separate: `separate(model)` returns the lazy rows that a model's current values violate.
        certificate: A file for the proof of one of our own methods.
        progress: Called with a few words at each stage.
        best: How many of the best labellings to prove, as `solution.alternatives`.
        checkpoint: A file that a tree search saves itself to, and goes on from.
        scheduler: The address of a Dask scheduler for a tree search to run on.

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
    if best is not None and not (isinstance(best, numbers.Integral) and best >= 1):
        raise InputError(f"{option('best')} must be a whole number of at least 1; got {best}")
    generator(seed)
    require_techniques(techniques or {})
    clock = Clock(time_limit)
    run = Run(
        solver=None if solver is None else solvers.solver_named(solver),
        settings=solvers.Settings(gap, threads, log, solver_seed, options or {}),
        relax=relax,
        seed=seed,
        techniques=techniques or {},
        start=None if start is None else _start_of(start, target),
        separate=separate,
        best=best or 0,
        clock=clock,
        trace=Trace(clock, progress),
    )
    with within_memory(), clock.catching_ctrl_c(), contextlib.ExitStack() as stack:
        if threads:
            stack.enter_context(threadpool_limits(threads))
        if is_model(target):
            if checkpoint or scheduler:
                raise InputError(f"{option('checkpoint')} and {option('scheduler')} are for our searches, not a model")
            if formulation or heuristic or techniques or certificate or best or method not in (None, "model"):
                raise InputError("a model is solved as it stands; a formulation, method or technique needs a problem")
            return conclude(solve_model(target, run), run)
        family = family_of(target)
        if separate is not None:
            raise InputError("`separate` needs a model, from `build`, or a registered formulation that carries it")
        run = replace(run, formulation=None if formulation is None else family.formulation(formulation))
        method = "heuristic" if heuristic else method
        wishes = {"certificate": certificate, "best": best, "checkpoint": checkpoint, "scheduler": scheduler}
        able = _able_methods(family, method, run, [name for name, value in wishes.items() if value is not None])
        terms = stack.enter_context(
            open_terms(
                subject_of(target),
                run.settings.target,
                scheduler=scheduler,
                checkpoint=checkpoint,
                certificate=certificate,
                threads=threads,
                clock=clock,
            )
        )
        run = replace(run, terms=terms)
        attempt = _attempt(family, target, method, run, able)
        attempt.warnings += terms.warnings
        solution = conclude(attempt, run)
        if terms.certificate is not None:
            _write_proof(attempt, solution, terms.certificate)
        return solution


def _start_of(start: Solution, target: Any) -> Point | None:
    problem = target
    if is_model(target):
        if (block := built_block(target)) is None:
            raise InputError("`start` needs a model from `build`; in a model of your own, give the variables values")
        problem = origin_of(block).problem
    if (start.model_name, start.data.get("sha256")) != (family_of(problem).name, problem.data.digest):
        raise InputError("`start` must be a solution of the same model on the same data")
    mirrored = start.point is not None and start.record.get("mirrored")
    return start.point.mirrored() if mirrored and start.point else start.point


def _able_methods(family: Family, method: str | None, run: Run, wishes: list[str]) -> list[str] | None:
    """The methods that can honour all of these options, or None if there is no such option."""
    able = list(family.methods)
    for wish in wishes:
        ability, asked, does = _WISHES[wish]
        able = [name for name in able if getattr(family.methods[name], ability)]
        if not able or method not in (None, *able) or run.asks_for_model:
            who = f"only the method {' or '.join(able)}" if able else f"no method of {family.name}"
            raise InputError(f"{option(wish)} asks for {asked}, and {who} {does}")
    return able if wishes else None


def _attempt(family: Family, problem: Problem, method: str | None, run: Run, able: list[str] | None) -> Attempt:
    saved = [] if run.terms.checkpoint is None else run.terms.checkpoint.methods
    if saved and not set(saved) & set([method] if method else able or ()):
        raise InputError(f"the checkpoint is of the method {saved[-1]}; name that, or choose another file")
    if method == "model" or (method is None and run.asks_for_model):
        return solve_by_model(problem, run)
    if method is None:
        return solve_by_default(problem, run, None if able is None else steps_among(able, problem, run))
    chosen = family.method(method)
    if run.asks_for_model:
        others = ", ".join(map(option, ["formulation", "solver", "option", "relax"]))
        raise InputError(f"the method {method} runs no solver, so it takes none of {others}")
    return chosen.attempt(problem, run)


def _write_proof(attempt: Attempt, solution: Solution, certificate: CertificateWriter) -> None:
    """A file that cannot be written must not cost the answer."""
    if not attempt.certified or solution.status != "optimal" or solution.problem is None or solution.point is None:
        solution.warnings.append(f"there is no proof, so {certificate.path} was not written")
        return
    try:
        certificate.save(solution.problem.objective(solution.point), vars(solution.point))
    except InputError as error:
        solution.warnings.append(f"the proof is lost: {error}")


def solve_path(
    problem: Problem, ks: Iterable[int] | None = None, *, cs: Iterable[float] | None = None, **options: Any
) -> list[Solution]:
    """Solve a problem for each value of one parameter. Each solve starts from the last one's solution.

    Args:
        problem: The problem.
        ks: Values of K.
        cs: Values of C. For a problem with two weights that is `c2`, the weight of the unlabelled points.
        **options: Those of `solve`; or the values of another parameter under its own name, as in `c1=[1, 10]`.

    Returns:
        A solution for each value.
    """
    known = parameters_of(family_of(problem).name)
    paths = {name: options.pop(name) for name in list(options) if name in known}
    paths |= {} if ks is None else {"k": ks}
    paths |= {} if cs is None else {"c2" if "c2" in known else "c": cs}
    if len(paths) != 1:
        raise InputError("a path needs the values of one parameter: give `ks` or `cs`")
    ((name, values),) = paths.items()
    if name not in known:
        raise InputError(f"a path of {name.upper()} needs a problem that has a {name.upper()}; {problem.name} has none")
    start, solutions = options.pop("start", None), list[Solution]()
    for value in values:
        problem = problem.with_parameters(**{name: value})
        solutions.append(start := solve(problem, start=start, **options))
    return solutions
