"""Any solver that Pyomo can drive. It is given a plain Pyomo model made from the `Form`, never the user's own.

So a relaxation, fixed binaries and widened constants reach it, and it meets no component that it might pass over.
"""

import importlib
import math
import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.contrib.solver.common.base import LegacySolverWrapper, SolverBase
from pyomo.core.expr.numeric_expr import LinearExpression
from pyomo.core.expr.visitor import replace_expressions

from ..child import CAN_FORK, isolated
from ..clock import Clock
from ..errors import SolverError, UnsupportedError
from ..limits import DEFAULT_GAP
from ..standard import Feature, Form
from ..standard.form import OBJECTIVE
from .base import Outcome, Settings, Stop, bad_option, finite, typed
from .outside import Outside, quiet

_STOPS = {
    **dict.fromkeys(["optimal", "globallyOptimal", "locallyOptimal", "convergenceCriteriaSatisfied"], Stop.CONVERGED),
    **dict.fromkeys(["infeasible", "provenInfeasible"], Stop.INFEASIBLE),
    **dict.fromkeys(["unbounded", "infeasibleOrUnbounded"], Stop.INFEASIBLE_OR_UNBOUNDED),
    **dict.fromkeys(["maxTimeLimit", "maxIterations", "maxEvaluations", "iterationLimit", "feasible"], Stop.LIMIT),
    **dict.fromkeys(["userInterrupt", "interrupted", "resourceInterrupt", "intermediateNonInteger"], Stop.LIMIT),
}
# The classic interfaces whose `lower_bound` is the solver's own, given an integer variable. The others, such as those
# of CBC, GLPK and the programs of CPLEX and Gurobi, may copy the incumbent's value there.
_OWN_BOUND = re.compile(r"(CPLEX|Gurobi|Xpress|MOSEK)Direct|LegacySolverInterface|SCIPAMPL|BARONSHELL")
_SIZE_LIMITS = ("Community Edition", "Community license", "too many rows and columns", "size-limited")


_KILLED = "{} did not stop when it was asked to, so it was killed, and whatever it had found is lost"


def to_pyomo(form: Form, start: np.ndarray | None = None) -> Any:
    """The form as a minimisation in `x` and `rows`. Several interfaces misreport the bound of a maximisation."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(form.size))
    x = list(m.x.values())
    values = form.point() if start is None else start
    lowers, uppers = (side.tolist() for side in form.whole_bounds())  # GLPK takes no others for an integer
    for variable, lower, upper, whole, value in zip(x, lowers, uppers, form.integer, values):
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
    # This carries the constant, and gives every model a row and an objective. With SOS sets it is an integer, since
    # Pyomo takes a model without one to be convex, and reports the incumbent's value as its bound.
    m.one = pyo.Var(domain=pyo.Integers if form.sos else pyo.Reals, bounds=(1, 1), initialize=1)
    m.has_a_row = pyo.Constraint(expr=m.one >= 0)
    m.cost = pyo.Objective(expr=form.sense * (body(OBJECTIVE) + form.constant * m.one))
    return m


class _Said(NamedTuple):
    """An interface's report. `doubtful` is a success that comes with a warning, as AMPL's codes 100 to 199 do."""

    condition: str
    doubtful: bool
    loaded: bool
    bound: float | None
    bound_may_be_copy: bool


def _limits(who: Outside, interface: Any, settings: Settings, clock: Clock) -> tuple[dict, dict, list[str]]:
    """Our settings as solver options, and as keywords of Pyomo's interface; and those that neither can carry."""
    wanted = {"time limit": finite(clock.remaining), "gap": settings.gap, "threads": settings.threads}
    keywords: dict[str, Any] = {}
    if who.known:
        options = who.options(wanted["time limit"], settings.solver_gap, settings.threads)
        return options, keywords, ["threads"] if who.single_threaded and (settings.threads or 1) > 1 else []
    taken = interface.config if isinstance(interface, SolverBase) else ["timelimit"] if _is_appsi(interface) else []
    names = {"time limit": ["time_limit", "timelimit"], "gap": ["rel_gap", "abs_gap"], "threads": ["threads"]}
    for what, value in (wanted | {"gap": settings.solver_gap}).items():
        keywords |= {name: value for name in names[what] if name in taken and value is not None}
    lost = [what for what, value in wanted.items() if value is not None and not keywords.keys() & names[what]]
    return {}, keywords, lost


def _ancestry(interface: Any) -> str:
    return " ".join(kind.__name__ for kind in type(interface).__mro__)


def _is_appsi(interface: Any) -> bool:
    return "LegacySolverInterface" in _ancestry(interface)


def _by_newer_interface(interface: Any, model: Any, options: dict, keywords: dict, log: bool) -> _Said:
    solve = (
        super(LegacySolverWrapper, interface).solve if isinstance(interface, LegacySolverWrapper) else interface.solve
    )
    lenient = {"load_solutions": False, "raise_exception_on_nonoptimal_result": False}
    results = solve(model, tee=log, solver_options=options, **lenient, **keywords)
    if loaded := results.solution_status.name in ("optimal", "feasible"):
        results.solution_loader.load_vars()
    doubtful = results.solution_status.name != "optimal"
    return _Said(results.termination_condition.name, doubtful, loaded, results.objective_bound, False)


def _by_classic_interface(interface: Any, model: Any, options: dict, keywords: dict, log: bool) -> _Said:
    if hasattr(interface, "set_instance"):
        interface.set_instance(model)
    options = {**interface.options, **options}
    results = interface.solve(model, tee=log, options=options, load_solutions=False, **keywords)
    doubtful = results.solver.status != pyo.SolverStatus.ok
    if loaded := len(results.solution) > 0:
        results.solver.status = pyo.SolverStatus.ok  # or Pyomo refuses the incumbent of a run that was stopped
        model.solutions.load_from(results)
    bound = results.problem.lower_bound if isinstance(results.problem.lower_bound, int | float) else None
    may_be_copy = not _OWN_BOUND.search(_ancestry(interface))
    return _Said(str(results.solver.termination_condition), doubtful, loaded, bound, may_be_copy)


def _refuse_unknown_options(who: Outside, interface: Any, options: dict[str, Any]) -> None:
    """HiGHS's interfaces and CBC pass over an option that they do not know, the latter with a line in its log."""
    for key, value in options.items():
        if "Highs" in _ancestry(interface):
            import highspy

            (probe := highspy.Highs()).silent()
            if probe.setOptionValue(key, typed(value)) == highspy.HighsStatus.kError:
                raise bad_option(who.name, key, value)
        if re.search(rf"No match for {re.escape(key)}\b", str(getattr(interface, "_log", ""))):
            raise bad_option(who.name, key, value)


def _ask_to_stop(interface: Any) -> None:
    """For the libraries that do not hear Ctrl-C themselves. Pyomo offers no way to this but its private model."""
    library = getattr(interface, "_solver_model", None)
    if hasattr(library, "interrupt"):  # Xpress
        library.interrupt(importlib.import_module("xpress").StopType.CTRLC)  # type: ignore[union-attr]
    for name in ("cancelSolve", "interruptSolve", "terminate"):  # HiGHS, SCIP, Gurobi
        getattr(library, name, bool)()


def solve(who: Outside, form: Form, settings: Settings, clock: Clock) -> Outcome:
    """In a process of its own, so that the time limit and Ctrl-C hold whatever the interface makes of them."""
    interface = who.create()
    lost = _limits(who, interface, settings, clock)[2]
    _refuse_unknown_options(who, interface, dict(settings.options))
    if CAN_FORK:
        work = partial(_solve, who, interface, form, settings, clock)
        try:
            outcome = isolated(work, partial(_ask_to_stop, interface), who.name, clock)
        except SolverError:
            if not clock.interrupted:
                raise
            outcome = None  # Ctrl-C ends GLPK with no answer
    elif "time limit" in lost:
        raise UnsupportedError(f"a time limit cannot be passed to {who.name}; give its own option in place of ours")
    else:
        outcome = _solve(who, interface, form, settings, clock)
    outcome = outcome or Outcome(Stop.LIMIT, "killed", settings.start, warnings=[_KILLED.format(who.name)])
    outcome.warnings += [f"the {what} could not be passed to {who.name}; give its own option" for what in lost]
    return outcome


def _solve(who: Outside, interface: Any, form: Form, settings: Settings, clock: Clock) -> Outcome:
    model = to_pyomo(form, settings.start)
    ours, keywords, _ = _limits(who, interface, settings, clock)
    if who.program == "glpsol" and not form.discrete:
        ours["nopresol"] = ""  # an LP that its presolver finds infeasible gets no status
    options = {key: typed(value) for key, value in (ours | dict(settings.options)).items() if value is not None}
    if who.known and who.duals and form.features <= {Feature.QUADRATIC_OBJECTIVE}:
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    try:
        with quiet():
            if isinstance(interface, SolverBase):
                said = _by_newer_interface(interface, model, options, keywords, settings.log)
            else:
                if settings.start is not None and form.discrete and getattr(interface, "warm_start_capable", bool)():
                    keywords["warmstart"] = True
                said = _by_classic_interface(interface, model, options, keywords, settings.log)
    except Exception as error:
        text = " ".join(str(error).split())[-300:]
        if any(words in text for words in _SIZE_LIMITS):
            raise UnsupportedError(f"this model is too large for {who.name}'s free licence: {text}") from None
        hint = f" Check the options {', '.join(settings.options)}." if settings.options else ""
        raise SolverError(f"{who.name} failed: {type(error).__name__}: {text}{hint}") from error
    _refuse_unknown_options(who, interface, dict(settings.options))
    outcome = Outcome(_STOPS.get(said.condition, Stop.LIMIT if clock.expired else Stop.TROUBLE), said.condition)
    if outcome.stop is Stop.CONVERGED and said.doubtful:
        outcome.stop, outcome.message = Stop.TROUBLE, f"{said.condition}, but with a warning that this may be wrong"
    if said.loaded:
        outcome.x = np.array([variable.value or 0.0 for variable in model.x.values()], dtype=float)
        outcome.x = np.where(_unused(form), np.clip(outcome.x, form.lower, form.upper), outcome.x)
    if form.discrete:
        loosened = bool(settings.options or getattr(who.interface, "options", None))  # perhaps, by the user's options
        known_gap = settings.solver_gap if who.known and not loosened else None
        outcome.bound = _mip_bound(who, form, known_gap, outcome, said, clock)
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


def _mip_bound(who: Outside, form: Form, gap: float | None, outcome: Outcome, said: _Said, clock: Clock) -> Any:
    """The solver's own bound; or else what a finished search implies, if the `gap` that it ran with is known."""
    bound = None if finite(said.bound) is None else form.sense * float(said.bound or 0)
    value = None if outcome.x is None else form.value(outcome.x)
    if not said.bound_may_be_copy or value is None:
        return bound
    at_gap = who.stops_as_feasible and said.condition == "feasible" and not clock.expired
    if gap is not None and (outcome.stop is Stop.CONVERGED or at_gap):
        outcome.stop = Stop.CONVERGED
        return value - form.sense * gap * max(1, abs(value))
    is_no_copy = bound is not None and form.sense * (value - bound) > DEFAULT_GAP * max(1, abs(value))
    if not is_no_copy and outcome.stop is Stop.CONVERGED:
        outcome.warnings.append(f"{who.name} reports no bound of its own, and the gap at which it stopped is not known")
    return bound if is_no_copy else None
