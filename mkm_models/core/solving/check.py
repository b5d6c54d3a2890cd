"""The one check. Every answer passes through it: of a problem, of a model, changed or not, and from a file."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pyomo.environ as pyo
import pyomo.version

from ... import solvers
from ..._version import __version__
from ...clock import Ending
from ...limits import DEFAULT_GAP
from ...standard import Form
from ..attempt import Attempt, ModelAttempt, SolverAttempt
from ..formulation import Mirrored
from ..problem import Point, Problem
from ..registry import family_of
from ..run import Run
from ..solution import Deferred, Solution, relative_gap
from .by_model import model_at

_SECRET = re.compile("secret|password|accessid|token(?!server)", re.IGNORECASE)


def conclude(attempt: Attempt, run: Run) -> Solution:
    """The solution that the evidence justifies. Feasibility and the objective come from the data, not the solver."""
    problem = attempt.problem
    point = attempt.point
    of_model = attempt if isinstance(attempt, ModelAttempt) else None
    objective = None if of_model is None else of_model.objective
    if problem is not None and not (of_model and of_model.edited):
        if problem.has_optimum:
            attempt.overrule(run.relax)
        if point is not None and (broken := problem.infeasibility(point)):
            attempt.warnings.append(f"the answer found is not feasible: {broken}")
            point = None
        if point is not None and of_model is None:
            objective = problem.objective(point)
    solution = _status(attempt, objective, run)
    _record(solution, attempt, run)
    if problem is not None:
        _attach(solution, problem, point)
    solution.warnings = list(dict.fromkeys(solution.warnings))
    total = run.clock.elapsed
    building = run.trace.build_seconds
    solution.seconds = {"build": building, "solve": max(0.0, total - building), "total": total}
    solution.trace_rows = run.trace.rows(solution)
    if run.best:
        _add_alternatives(solution, attempt, run)
    return solution


def _attach(solution: Solution, problem: Problem, point: Point | None) -> None:
    used = family_of(problem).formulations.get(solution.formulation or "")
    solution.attach(problem, point, isinstance(used, Mirrored))
    if isinstance(used, Mirrored):
        solution.record["mirrored"] = True
        solution.warnings.append(used.warning)


def _add_alternatives(solution: Solution, attempt: Attempt, run: Run) -> None:
    """A runner-up is no optimum, so it is only `feasible`. Its record says whether its rank is proven."""
    ranked = attempt.ranked or ([(attempt.point, -math.inf)] if attempt.point is not None else [])
    for rank, (point, bound) in enumerate(ranked, 1):
        other = conclude(replace(attempt, point=point, warnings=[], doubts=[]), replace(run, best=0))
        assert other.objective is not None
        proven = bound >= other.objective or relative_gap(other.objective, bound) <= run.settings.target
        other.record |= {"rank": rank, "rank_proven": bool(proven or (rank == 1 and other.status == "optimal"))}
        solution.alternatives.append(other)
    proven_count = sum(other.record["rank_proven"] for other in solution.alternatives)
    if ranked and (proven_count < len(ranked) or (len(ranked) < run.best and run.clock.expired)):
        solution.warnings.append(f"only {proven_count} of the {run.best} best labellings are proven to have their rank")


def _status(attempt: Attempt, objective: float | None, run: Run) -> Solution:
    sense = attempt.form.sense if isinstance(attempt, ModelAttempt) else 1
    bound = float(attempt.bound) if attempt.bound is not None and math.isfinite(attempt.bound) else None
    status = attempt.verdict or "unknown"
    warnings = attempt.warnings
    if objective is not None:
        status = "feasible"
        if attempt.verdict:
            warnings.append(f"{attempt.solver} calls the model {attempt.verdict}, which a checked solution contradicts")
        if bound is not None and sense * (bound - objective) > DEFAULT_GAP * max(1, abs(objective)):
            warnings.append(f"the bound {bound:.8g} and the value {objective:.8g} contradict each other: no proof")
            bound = None
    if objective is not None and bound is not None:
        bound = sense * min(sense * bound, sense * objective)
        gap = relative_gap(objective, bound)
        if gap <= run.settings.target:
            status = "optimal"
        if DEFAULT_GAP < gap <= run.settings.target:
            warnings.append(f"optimal only to within the gap that was asked for; the gap is {gap:.2g}")
    if status == "feasible":
        warnings += attempt.doubts
    ending = Ending.FINISHED
    if status != "optimal" and not attempt.verdict:
        ending = run.clock.ending or (Ending.OWN_LIMIT if attempt.cut_short else Ending.FINISHED)
    if ending in (Ending.TIME_LIMIT, Ending.CTRL_C):
        warnings.append(ending.value)
    return Solution(status, objective, bound, warnings=warnings, ending=ending)


def _record(solution: Solution, attempt: Attempt, run: Run) -> None:
    """What ran, and what it said of its own model."""
    solution.method = attempt.method
    solution.formulation = attempt.formulation
    solution.solver = attempt.solver
    solution.nodes = attempt.nodes
    solution.record = {"mkm-models": __version__, "pyomo": pyomo.version.version, "gap": run.settings.target}
    solution.record |= attempt.record
    if attempt.lazy_model and attempt.problem is not None:
        solution.model = Deferred(partial(model_at, attempt.problem, attempt.point))
        solution.model_objective = solution.objective
        solution.model_bound = solution.bound
        solution.root_bound = solution.record.pop("root_bound", None)
    if isinstance(attempt, SolverAttempt):
        _record_solver(solution, attempt.form, attempt.result, run)


def _record_solver(solution: Solution, form: Form, result: solvers.Result, run: Run) -> None:
    solution.model = form.model
    solution.duals = _duals(form, result)
    solution.model_objective = result.objective
    solution.model_bound = result.bound
    solution.root_bound = result.outcome.root_bound
    solution.record |= {"version": result.version, "stop": result.outcome.message, "class": form.kind}
    solution.record |= {"options": _without_secrets(run.settings.options), "relaxed": run.relax}
    if run.cuts:
        solution.record["cuts"] = result.outcome.cuts_added
    if solution.status == "infeasible":
        solution.conflict = Deferred(partial(solvers.conflict, form))


def _without_secrets(options: Mapping[str, object]) -> dict[str, object]:
    """A licence's credentials are options too, and a saved solution is meant to be shared."""
    return {key: "(not shown)" if _SECRET.search(key) else value for key, value in options.items()}


def _duals(form: Form, result: solvers.Result) -> dict[str, float] | None:
    """The duals by row name. A `dual` Suffix gets them too, and loses those of any earlier solve."""
    solved = result.outcome.duals is not None and result.x is not None
    pairs = list(zip(form.rows, result.outcome.duals.tolist())) if solved else []  # type: ignore[union-attr]
    suffix = form.model.component("dual")
    if isinstance(suffix, pyo.Suffix) and suffix.import_enabled():
        suffix.clear_all_values()
        suffix.update(pairs)
    return {row.name: value for row, value in pairs} if solved else None
