"""Choosing a back end for a model, running it, and checking what it returns."""

import time
from dataclasses import replace

import numpy as np

from ..clock import Clock
from ..errors import MKMError, SolverError, UnsupportedError
from ..spelling import option
from ..standard import Feature, Form, worst_violations
from ..standard.checks import TOLERANCE, inside_bounds
from .base import Outcome, Result, Settings, Stop
from .catalogue import SOLVERS, Solver, solver_named

LARGE = 1e6  # a coefficient from which a solver's tolerances turn into real slack
EXTREME = 1e7  # solvers drop or cap numbers that are this far from 1, or not much further
_NOT_CONVEX = {Feature.NONCONVEX, Feature.NONLINEAR}


def _fitting(form: Form) -> str:
    able = [solver for solver in SOLVERS.values() if not form.missing(solver.takes)]
    return ", ".join(solver.name + ("" if solver.installed else " (not installed)") for solver in able) or "none"


def choose(form: Form, name: str | Solver | None = None) -> Solver:
    """The named solver, or an error that lists those that fit. With no name, the fastest of the default install."""
    if name is None:
        order = ["highs", "clarabel", "scip"] if form.features <= {Feature.INTEGER} else ["clarabel", "scip"]
        for candidate in [*(["scs"] if form.cones else order), *SOLVERS]:
            if SOLVERS[candidate].installed and not form.missing(SOLVERS[candidate].takes):
                return SOLVERS[candidate]
        raise UnsupportedError(f"no installed solver takes this {form.kind}. Solvers that do: {_fitting(form)}.")
    solver = solver_named(name)
    if lacks := form.missing(solver.takes):
        relax = "" if form.relaxed().missing(solver.takes) else f" With {option('relax')} it can solve the relaxation."
        raise UnsupportedError(
            f"{solver.name} cannot solve this {form.kind}: it does not take {lacks}. "
            f"Solvers that can: {_fitting(form)}.{relax}"
        )
    if not solver.installed:
        raise UnsupportedError(
            f"{solver.name} is not installed; {solver.install}. Solvers for this {form.kind}: {_fitting(form)}."
        )
    return solver


def others(form: Form, name: str) -> list[Solver]:
    """The solvers of the default install, apart from the named one, that can take this model."""
    able = [SOLVERS[other] for other in ("clarabel", "scip", "highs") if other != name]
    return [solver for solver in able if solver.installed and not form.missing(solver.takes)]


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
    empty[[row for row in (*form.quadratic, *form.nonlinear, *form.indicators) if row >= 0]] = False
    crossed = form.row_lower > form.row_upper
    crossed[list(form.indicators)] = False
    broken = empty & ((form.row_lower > TOLERANCE) | (form.row_upper < -TOLERANCE))
    lower, upper = form.whole_bounds()
    return bool((lower > upper).any() or crossed.any() or broken.any())


def _call(solver: Solver, form: Form, settings: Settings, clock: Clock) -> Outcome:
    if clock.expired:
        return Outcome(Stop.LIMIT, "no time was left for the solver", settings.start)
    if (infeasible := _plainly_infeasible(form)) or not form.size:
        return Outcome(Stop.INFEASIBLE if infeasible else Stop.CONVERGED, "decided without a solver", np.zeros(0))
    if settings.start is not None and solver.name != "gurobi":  # which alone completes a start with gaps
        settings = replace(settings, start=np.where(np.isnan(settings.start), inside_bounds(form, 0.0), settings.start))
    try:
        return solver.solve(form, settings, clock)
    except (MKMError, MemoryError):
        raise
    except Exception as error:
        said = " ".join(str(error).split())[-400:]
        raise SolverError(" - ".join([f"{solver.name} failed: {said}", *_likely_cause(form)])) from error


def _settle(solver: Solver, form: Form, settings: Settings, clock: Clock) -> Stop:
    """A ray proves unboundedness only if there is a feasible point, so look for one."""
    stop = _call(solver, form.without_objective(), replace(settings, resume=None, watch=None), clock).stop
    known = {Stop.CONVERGED: Stop.UNBOUNDED, Stop.INFEASIBLE_OR_UNBOUNDED: Stop.INFEASIBLE}
    return known.get(stop, stop)


def run(
    form: Form, name: str | Solver | None = None, settings: Settings | None = None, clock: Clock | None = None
) -> Result:
    """Solve `form`. A point that passes the feasibility check is loaded into the model's variables."""
    solver, settings, clock = choose(form, name), settings or Settings(), clock or Clock()
    began = time.perf_counter()
    outcome = _call(solver, form, settings, clock)
    local = not solver.proves_nonconvex and form.features & _NOT_CONVEX and not _plainly_infeasible(form)
    if local and outcome.stop in (Stop.INFEASIBLE, Stop.INFEASIBLE_OR_UNBOUNDED):
        outcome.stop = Stop.TROUBLE  # a local verdict proves nothing
    if outcome.stop is Stop.INFEASIBLE_OR_UNBOUNDED:
        outcome.stop = _settle(solver, form, settings, clock)
    result = Result(solver.name, solver.version, "unknown", None, None, None, 0.0, list(outcome.warnings), outcome)
    if outcome.stop in (Stop.INFEASIBLE, Stop.UNBOUNDED):
        result.status = outcome.stop.value
        result.warnings += _doubts_about_verdict(form, result.status)
    else:
        _judge(result, form, solver, settings)
    if result.status != "optimal" and not clock.expired:
        if outcome.stop in (Stop.LIMIT, Stop.NODE_LIMIT):
            result.warnings.append(f"{solver.name} stopped at a limit of its own: {outcome.message}")
        result.warnings += _likely_cause(form)
    result.seconds = time.perf_counter() - began
    return result


def _judge(result: Result, form: Form, solver: Solver, settings: Settings) -> None:
    outcome = result.outcome
    converged = outcome.stop is Stop.CONVERGED
    if outcome.stop is Stop.TROUBLE:
        result.warnings.append(f"{solver.name} did not converge: {outcome.message}")
    else:
        result.bound = outcome.bound
    if form.features & _NOT_CONVEX and not solver.proves_nonconvex:
        result.bound = None
    if outcome.x is None or not np.isfinite(outcome.x).all():
        return
    worst = max(worst_violations(form, outcome.x).values())
    if worst.amount > settings.tolerance:
        if converged:
            result.warnings.append(f"{solver.name}'s answer violates {worst.name} by {worst.amount:.2g}; not accepted")
        return
    form.load(x := inside_bounds(form, outcome.x))
    result.x, result.objective, result.status = x, form.value(x), "feasible"
    if form.features & _NOT_CONVEX and not solver.proves_nonconvex:
        result.warnings.append(f"the model is not known to be convex, so {solver.name} proves only a local optimum")
        return
    if result.bound is None and converged and not form.discrete and not form.features & _NOT_CONVEX:
        result.bound = form.sense * min(form.sense * result.objective, form.sense * form.value(outcome.x))
    if result.bound is not None:
        gap = form.sense * (result.objective - result.bound) / max(1, abs(result.objective))
        result.status = "optimal" if gap <= settings.target else "feasible"
