"""Running a back end, and checking what it returns."""

import time
from dataclasses import replace

import numpy as np

from ..clock import Clock
from ..errors import MKMError, SolverError
from ..standard import Feature, Form, worst_violations
from ..standard.checks import TOLERANCE, inside_bounds
from ..standard.form import OBJECTIVE
from .base import Outcome, Result, Settings, Stop
from .catalogue import Solver
from .choosing import choose
from .permuting import Permutation
from .user_cuts import UserCuts

LARGE = 1e6  # a coefficient from which a solver's tolerances turn into real slack
EXTREME = 1e7  # solvers drop or cap numbers that are this far from 1, or not much further
SHOWN_CHARACTERS = 400  # of a library's error
_NOT_CONVEX = {Feature.NONCONVEX, Feature.NONLINEAR}


def _likely_cause(form: Form) -> list[str]:
    largest = np.abs(form.matrix.data).max(initial=0)
    cause = f"the coefficients reach {largest:.2g}, which may be beyond the solver's tolerances; scale the data"
    return [cause] if largest >= LARGE else []


def _doubts_about_verdict(form: Form, verdict: str) -> list[str]:
    parts = [form.matrix.data, form.cost, form.row_lower, form.row_upper, form.lower, form.upper]
    sizes = np.abs(np.concatenate([*parts, *(terms.v for terms in form.quadratic.values())]))
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    if not len(sizes) or 1 / EXTREME <= sizes.min() <= sizes.max() <= EXTREME:
        return []
    span = f"the model's numbers run from {sizes.min():.2g} to {sizes.max():.2g}"
    return [f"{span}, so the verdict of {verdict} may be rounding error; scale the model"]


def _plainly_infeasible(form: Form) -> bool:
    """Crossed bounds, which solvers each treat in their own way, or a row with no variables that does not hold."""
    empty = np.diff(form.matrix.indptr) == 0
    empty[[row for row in (*form.quadratic, *form.nonlinear, *form.indicators) if row != OBJECTIVE]] = False
    crossed = form.row_lower > form.row_upper
    crossed[list(form.indicators)] = False
    broken = empty & ((form.row_lower > TOLERANCE) | (form.row_upper < -TOLERANCE))
    lower, upper = form.whole_bounds()
    return bool((lower > upper).any() or crossed.any() or broken.any())


def _call(solver: Solver, form: Form, settings: Settings, clock: Clock) -> Outcome:
    if clock.expired:
        return Outcome(Stop.LIMIT, "no time was left for the solver", settings.start)
    if _plainly_infeasible(form):
        return Outcome(Stop.INFEASIBLE, "decided without a solver")
    if not form.size:
        return Outcome(Stop.CONVERGED, "decided without a solver", np.zeros(0))
    if settings.permutation is not None:
        permutation = Permutation(form, settings.permutation)
        return permutation.undo(_call(solver, permutation.form(form), permutation.settings(settings), clock))
    if settings.start is not None and not solver.completes_start:
        start = np.where(np.isnan(settings.start), inside_bounds(form, 0.0), settings.start)
        settings = replace(settings, start=start)
    try:
        return solver.solve(form, settings, clock)
    except (MKMError, MemoryError):
        raise
    except Exception as error:
        said = " ".join(str(error).split())[-SHOWN_CHARACTERS:]
        raise SolverError(" - ".join([f"{solver.name} failed: {said}", *_likely_cause(form)])) from error


def _settle(solver: Solver, form: Form, settings: Settings, clock: Clock) -> Stop:
    """A ray proves unboundedness only if there is a feasible point, so look for one."""
    stop = _call(solver, form.without_objective(), replace(settings, resume=None, watch=None, cuts={}), clock).stop
    known = {Stop.CONVERGED: Stop.UNBOUNDED, Stop.INFEASIBLE_OR_UNBOUNDED: Stop.INFEASIBLE}
    return known.get(stop, stop)


def _is_local(solver: Solver, form: Form) -> bool:
    """Whether what the solver says holds only near its point."""
    return not solver.proves_nonconvex and bool(form.features & _NOT_CONVEX)


def run(
    form: Form, name: str | Solver | None = None, settings: Settings | None = None, clock: Clock | None = None
) -> Result:
    """Solve `form`. A point that passes the feasibility check is loaded into the model's variables."""
    settings = settings or Settings()
    clock = clock or Clock()
    solver = choose(form, name, settings)
    began = time.perf_counter()
    cuts = UserCuts(form, dict(settings.cuts))
    outcome = _call(solver, form, replace(settings, cuts=cuts.separators), clock)
    outcome.cuts_added = cuts.counts
    claims_infeasible = outcome.stop in (Stop.INFEASIBLE, Stop.INFEASIBLE_OR_UNBOUNDED)
    if claims_infeasible and _is_local(solver, form) and not _plainly_infeasible(form):
        outcome.stop = Stop.TROUBLE
    if outcome.stop is Stop.INFEASIBLE_OR_UNBOUNDED:
        outcome.stop = _settle(solver, form, settings, clock)

    result = Result(solver.name, solver.version, "unknown", None, None, None, 0.0, list(outcome.warnings), outcome)
    if outcome.stop in (Stop.INFEASIBLE, Stop.UNBOUNDED):
        result.status = outcome.stop.value
        result.warnings += _doubts_about_verdict(form, result.status)
    else:
        _judge(result, form, solver, settings)
        _withdraw_if_refuted(result, cuts)
    if result.bound is None:
        outcome.root_bound = None
    if result.status != "optimal" and not clock.expired:
        if outcome.stop in (Stop.LIMIT, Stop.NODE_LIMIT):
            limit = "the node limit" if outcome.stop is Stop.NODE_LIMIT else f"a limit of its own: {outcome.message}"
            result.warnings.append(f"{solver.name} stopped at {limit}")
        result.warnings += _likely_cause(form)
    result.seconds = time.perf_counter() - began
    return result


def _withdraw_if_refuted(result: Result, cuts: UserCuts) -> None:
    family = None if result.x is None else cuts.refuted_by(result.x)
    if family is not None:
        result.status = "feasible"
        result.bound = None
        result.warnings.append(f"the cuts {family!r} are not valid, since this solution violates one: no bound holds")


def _judge(result: Result, form: Form, solver: Solver, settings: Settings) -> None:
    """Take the solver's point if it is feasible, and its bound if it can have proven one."""
    outcome = result.outcome
    converged = outcome.stop is Stop.CONVERGED
    if outcome.stop is Stop.TROUBLE:
        result.warnings.append(f"{solver.name} did not converge: {outcome.message}")
    elif not _is_local(solver, form):
        result.bound = outcome.bound
    if outcome.x is None or not np.isfinite(outcome.x).all():
        return
    worst = max(worst_violations(form, outcome.x).values())
    if worst.amount > settings.tolerance:
        if converged:
            result.warnings.append(f"{solver.name}'s answer violates {worst.name} by {worst.amount:.2g}; not accepted")
        return
    result.x = inside_bounds(form, outcome.x)
    result.objective = form.value(result.x)
    result.status = "feasible"
    if result.bound is None and converged and not form.discrete and not form.features & _NOT_CONVEX:
        result.bound = form.sense * min(form.sense * result.objective, form.sense * form.value(outcome.x))
    form.load(result.x)
    if _is_local(solver, form):
        result.warnings.append(f"the model is not known to be convex, so {solver.name} proves only a local optimum")
    if result.bound is not None:
        gap = form.sense * (result.objective - result.bound) / max(1, abs(result.objective))
        result.status = "optimal" if gap <= settings.target else "feasible"
