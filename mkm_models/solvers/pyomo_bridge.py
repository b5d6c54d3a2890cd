"""Any solver that Pyomo can drive. It is given a plain Pyomo model made from the `Form`, never the user's own.

So a relaxation, fixed binaries and widened constants reach it, and it meets no component that it might pass over.
"""

import contextlib
import logging
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.contrib.solver.common.base import LegacySolverWrapper, SolverBase
from pyomo.core.expr.numeric_expr import LinearExpression
from pyomo.core.expr.visitor import replace_expressions

from ..clock import Clock
from ..errors import SolverError, UnsupportedError
from ..standard import Feature, Form
from ..standard.form import OBJECTIVE
from .base import Outcome, Settings, Stop, finite, typed
from .outside import Outside

_STOPS = {
    **dict.fromkeys(["optimal", "globallyOptimal", "locallyOptimal", "convergenceCriteriaSatisfied"], Stop.CONVERGED),
    **dict.fromkeys(["infeasible", "provenInfeasible"], Stop.INFEASIBLE),
    **dict.fromkeys(["unbounded", "infeasibleOrUnbounded"], Stop.INFEASIBLE_OR_UNBOUNDED),
    **dict.fromkeys(["maxTimeLimit", "maxIterations", "maxEvaluations", "iterationLimit", "feasible"], Stop.LIMIT),
    **dict.fromkeys(["userInterrupt", "interrupted", "resourceInterrupt", "intermediateNonInteger"], Stop.LIMIT),
}
_SIZE_LIMITS = ("Community Edition", "Community license", "too many rows and columns", "size-limited")


def to_pyomo(form: Form, start: np.ndarray | None = None) -> Any:
    """The form as a minimisation in `x` and `rows`. Several interfaces misreport the bound of a maximisation."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(form.size))
    x = list(m.x.values())
    values = form.point() if start is None else start
    for variable, lower, upper, whole, value in zip(x, form.lower.tolist(), form.upper.tolist(), form.integer, values):
        variable.domain, variable.bounds = pyo.Integers if whole else pyo.Reals, (lower, upper)
        if math.isfinite(value) and (start is not None or not whole):
            variable.set_value(float(value), skip_validation=True)

    def body(row: int) -> Any:
        used, coefficients = form.linear_terms(row)
        total = LinearExpression(constant=0, linear_coefs=coefficients, linear_vars=[x[at] for at in used])
        if row in form.quadratic:
            total = total + pyo.quicksum(v * x[i] * x[j] for i, j, v in form.quadratic[row].terms())
        if row in form.nonlinear:
            total = total + replace_expressions(form.nonlinear[row], {key: x[at] for key, at in form.column.items()})
        return total

    m.rows = pyo.Constraint(pyo.Any)
    for row, (lower, upper) in enumerate(zip(form.row_lower.tolist(), form.row_upper.tolist())):
        if not form.columns_in(row):
            continue  # it holds, or no solver would have been called
        if lower == upper:
            m.rows[row, 0] = body(row) == lower
        if -math.inf < lower < upper:  # a range is two rows, since some interfaces take no quadratic range
            m.rows[row, -1] = body(row) >= lower
        if lower < upper < math.inf:
            m.rows[row, 1] = body(row) <= upper
    for at, sos in enumerate(form.sos):
        members = [x[column] for column in sos.columns], list(sos.weights)
        m.add_component(f"sos{at}", pyo.SOSConstraint(rule=lambda m, members=members: members, sos=sos.level))
    m.one = pyo.Var(bounds=(1, 1), initialize=1)  # carries the constant, and gives every model a row and an objective
    m.has_a_row = pyo.Constraint(expr=m.one >= 0)
    m.cost = pyo.Objective(expr=form.sense * (body(OBJECTIVE) + form.constant * m.one))
    return m


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Pyomo logs what we report ourselves."""
    logger = logging.getLogger("pyomo")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _limits(who: Outside, interface: Any, settings: Settings, clock: Clock) -> tuple[dict, dict, list[str]]:
    """Our settings as solver options, and as keywords of Pyomo's newer interface; and those that neither can carry."""
    wanted = {"time limit": finite(clock.remaining), "gap": settings.gap, "threads": settings.threads}
    options = who.options(wanted["time limit"], settings.solver_gap, settings.threads)
    keywords: dict[str, Any] = {}
    if who.known:
        return options, keywords, ["threads"] if who.single_threaded and (settings.threads or 1) > 1 else []
    config = interface.config if isinstance(interface, SolverBase) else ()
    names = {"time limit": ["time_limit"], "gap": ["rel_gap", "abs_gap"], "threads": ["threads"]}
    for what, value in (wanted | {"gap": settings.solver_gap}).items():
        keywords |= {name: value for name in names[what] if name in config and value is not None}
    return (
        {},
        keywords,
        [what for what, value in wanted.items() if value is not None and names[what][0] not in keywords],
    )


def _by_newer_interface(interface: Any, model: Any, options: dict, keywords: dict, log: bool) -> tuple[str, Any, bool]:
    """Returns the termination condition, the bound, and whether a point was loaded."""
    solve = (
        super(LegacySolverWrapper, interface).solve if isinstance(interface, LegacySolverWrapper) else interface.solve
    )
    lenient = {"load_solutions": False, "raise_exception_on_nonoptimal_result": False}
    results = solve(model, tee=log, solver_options=options, **lenient, **keywords)
    if loaded := results.solution_status.name in ("optimal", "feasible"):
        results.solution_loader.load_vars()
    return results.termination_condition.name, results.objective_bound, loaded


def _by_classic_interface(interface: Any, model: Any, options: dict, warm: bool, log: bool) -> tuple[str, Any, bool]:
    keywords = {"warmstart": True} if warm and getattr(interface, "warm_start_capable", bool)() else {}
    if hasattr(interface, "set_instance"):
        interface.set_instance(model)
    results = interface.solve(
        model, tee=log, options={**interface.options, **options}, load_solutions=False, **keywords
    )
    if loaded := len(results.solution) > 0:
        results.solver.status = pyo.SolverStatus.ok  # or Pyomo refuses the incumbent of a run that was stopped
        model.solutions.load_from(results)
    bound = results.problem.lower_bound
    return str(results.solver.termination_condition), bound if isinstance(bound, int | float) else None, loaded


def solve(who: Outside, form: Form, settings: Settings, clock: Clock) -> Outcome:
    model, interface = to_pyomo(form, settings.start), who.create()
    ours, keywords, lost = _limits(who, interface, settings, clock)
    options = {key: typed(value) for key, value in (ours | dict(settings.options)).items() if value is not None}
    if who.known and who.duals and form.features <= {Feature.QUADRATIC_OBJECTIVE}:
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    try:
        with quiet():
            if isinstance(interface, SolverBase):
                said, bound, loaded = _by_newer_interface(interface, model, options, keywords, settings.log)
            else:
                warm = settings.start is not None and form.discrete
                said, bound, loaded = _by_classic_interface(interface, model, options, warm, settings.log)
    except Exception as error:
        text = " ".join(str(error).split())[-300:]
        if any(words in text for words in _SIZE_LIMITS):
            raise UnsupportedError(f"this model is too large for {who.name}'s free licence: {text}") from None
        hint = f" Check the options {', '.join(settings.options)}." if settings.options else ""
        raise SolverError(f"{who.name} failed: {type(error).__name__}: {text}{hint}") from error
    outcome = Outcome(_STOPS.get(said, Stop.LIMIT if clock.expired else Stop.TROUBLE), said)
    outcome.warnings = [f"the {what} could not be passed to {who.name}; give its own option" for what in lost]
    if loaded:
        outcome.x = np.array([variable.value or 0.0 for variable in model.x.values()], dtype=float)
        outcome.x = np.where(_unused(form), np.clip(outcome.x, form.lower, form.upper), outcome.x)
    if form.discrete:
        outcome.bound = _mip_bound(who, form, settings, outcome, finite(bound), clock)
    elif outcome.stop is Stop.CONVERGED and len(getattr(model, "dual", ())):
        outcome.duals = np.zeros(len(form.rows))
        for (row, _), constraint in model.rows.items():
            outcome.duals[row] += form.sense * model.dual.get(constraint, 0.0)
    return outcome


def _unused(form: Form) -> np.ndarray:
    """Columns that a solver may never see, once the objective is dropped."""
    used = np.zeros(form.size, bool)
    used[form.matrix.indices] = True
    return ~used


def _mip_bound(who: Outside, form: Form, settings: Settings, outcome: Outcome, said: float | None, clock: Clock) -> Any:
    """What the interface reports; or where it has no bound to report, what a finished search implies."""
    if who.reports_bound:
        return None if said is None else form.sense * said
    ended_at_gap = outcome.stop is Stop.CONVERGED or (
        who.stops_as_feasible and outcome.message == "feasible" and not clock.expired
    )
    if outcome.x is None or not ended_at_gap or settings.options:  # an option may have loosened the search
        return None
    outcome.stop, value = Stop.CONVERGED, form.value(outcome.x)
    return value - form.sense * settings.solver_gap * max(1, abs(value))
