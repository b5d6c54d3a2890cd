"""Any solver that Pyomo can drive: our settings in its words, and no more belief in its report than is due."""

import importlib
import math
import re
from functools import partial
from typing import NamedTuple

import pyomo.environ as pyo
from pyomo.contrib.solver.common.base import LegacySolverWrapper, SolverBase

from ...child import CAN_FORK, isolated
from ...clock import Clock
from ...errors import SolverError, UnsupportedError
from ...limits import DEFAULT_GAP
from ...standard import Feature, Form
from ..base import Options, Outcome, Settings, Stop, TooLargeForLicence, bad_option, finite, typed
from ..outside import Interface, Outside, quiet
from .pyomo_model import duals_of, point_of, to_pyomo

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
_KEYWORDS = {"seconds": ["time_limit", "timelimit"], "gap": ["rel_gap", "abs_gap"], "threads": ["threads"]}
_IN_WORDS = {"seconds": "time limit", "gap": "gap", "threads": "threads", "seed": "seed"}
SHOWN_CHARACTERS = 300  # of an interface's error


class _Said(NamedTuple):
    """An interface's report. `doubtful` is a success that comes with a warning, as AMPL's codes 100 to 199 do."""

    condition: str
    doubtful: bool
    loaded: bool
    bound: float | None
    bound_may_be_copy: bool


class _Passed(NamedTuple):
    """Our settings as solver options, and as keywords of Pyomo's interface; and those that neither can carry."""

    options: dict[str, object]
    keywords: dict[str, object]
    lost: list[str]


def _spelled(values: Options, spelling: dict[str, list[str]]) -> dict[str, object]:
    return {name: values[what] for what, names in spelling.items() for name in names if values[what] is not None}


def _passed(who: Outside, interface: Interface, form: Form, settings: Settings, clock: Clock) -> _Passed:
    seconds = finite(clock.remaining)
    values = {
        "seconds": seconds,
        "gap": settings.solver_gap,
        "threads": settings.threads,
        "seed": settings.seed,
        "nodes": settings.node_limit if form.discrete else None,
    }
    own: dict[str, object] = {}
    if "cbc" in who.name and who.known:
        own["timeMode"] = "elapsed"
        values["threads"] = None if settings.threads == 1 else settings.threads  # 1 would start its thread pool
        values["seed"] = None if settings.seed is None else settings.seed + 1  # 0 would take the time of day
    if "glpk" in who.name and who.known:
        values["seconds"] = None if seconds is None else math.ceil(seconds)
        if not form.discrete:
            own["nopresol"] = ""  # an LP that its presolver finds infeasible gets no status
    if who.known:
        spelling = dict(who.spelling)
        passed = _Passed(own | _spelled(values, spelling), {}, [])
    else:
        taken = interface.config if isinstance(interface, SolverBase) else ["timelimit"] if _is_appsi(interface) else []
        spelling = {what: [name for name in names if name in taken] for what, names in _KEYWORDS.items()}
        passed = _Passed({}, _spelled(values, spelling), [])
    is_wanted = {
        "seconds": seconds is not None,
        "gap": settings.gap is not None,
        "threads": settings.threads is not None and (settings.threads > 1 or not who.known),
        "seed": bool(settings.seed),
    }
    passed.lost.extend(_IN_WORDS[what] for what, wanted in is_wanted.items() if wanted and not spelling.get(what))
    return passed


def _ancestry(interface: Interface) -> str:
    return " ".join(kind.__name__ for kind in type(interface).__mro__)


def _is_appsi(interface: Interface) -> bool:
    return "LegacySolverInterface" in _ancestry(interface)


def _by_newer_interface(
    interface: Interface, model: pyo.ConcreteModel, options: dict, keywords: dict, log: bool
) -> _Said:
    solve = (
        super(LegacySolverWrapper, interface).solve if isinstance(interface, LegacySolverWrapper) else interface.solve
    )
    lenient = {"load_solutions": False, "raise_exception_on_nonoptimal_result": False}
    results = solve(model, tee=log, solver_options=options, **lenient, **keywords)
    loaded = results.solution_status.name in ("optimal", "feasible")
    if loaded:
        results.solution_loader.load_vars()
    doubtful = results.solution_status.name != "optimal"
    return _Said(results.termination_condition.name, doubtful, loaded, results.objective_bound, False)


def _by_classic_interface(
    interface: Interface, model: pyo.ConcreteModel, options: dict, keywords: dict, log: bool
) -> _Said:
    if hasattr(interface, "set_instance"):
        interface.set_instance(model)
    options = {**interface.options, **options}
    results = interface.solve(model, tee=log, options=options, load_solutions=False, **keywords)
    doubtful = results.solver.status != pyo.SolverStatus.ok
    loaded = len(results.solution) > 0
    if loaded:
        results.solver.status = pyo.SolverStatus.ok  # or Pyomo refuses the incumbent of a run that was stopped
        model.solutions.load_from(results)
    bound = results.problem.lower_bound if isinstance(results.problem.lower_bound, int | float) else None
    may_be_copy = not _OWN_BOUND.search(_ancestry(interface))
    return _Said(str(results.solver.termination_condition), doubtful, loaded, bound, may_be_copy)


def _refuse_unknown_options(who: Outside, interface: Interface, options: Options) -> None:
    """HiGHS's interfaces and CBC pass over an option that they do not know, the latter with a line in its log."""
    for key, value in options.items():
        if "Highs" in _ancestry(interface):
            import highspy

            probe = highspy.Highs()
            probe.silent()
            if probe.setOptionValue(key, typed(value)) == highspy.HighsStatus.kError:
                raise bad_option(who.name, key, value)
        if re.search(rf"No match for {re.escape(key)}\b", str(getattr(interface, "_log", ""))):
            raise bad_option(who.name, key, value)


def _ask_to_stop(interface: Interface, clock: Clock) -> None:
    """For the libraries that do not hear Ctrl-C themselves. Pyomo offers no way to this but its private model."""
    clock.interrupt()  # this is the child's copy, by which it knows why the solver ended
    library = getattr(interface, "_solver_model", None)
    if hasattr(library, "interrupt"):  # Xpress
        library.interrupt(importlib.import_module("xpress").StopType.CTRLC)  # type: ignore[union-attr]
    for name in ("cancelSolve", "interruptSolve", "terminate"):  # HiGHS, SCIP, Gurobi
        getattr(library, name, bool)()


def _stop_pool_of_threads(interface: Interface) -> None:
    """HiGHS keeps its threads after a run. A fork has none of them, and would wait for them for ever."""
    if "Highs" in _ancestry(interface):
        import highspy

        highspy.Highs.resetGlobalScheduler(True)


def solve(who: Outside, form: Form, settings: Settings, clock: Clock) -> Outcome:
    """In a process of its own, so that the time limit and Ctrl-C hold whatever the interface makes of them."""
    interface = who.create()
    lost = _passed(who, interface, form, settings, clock).lost
    _refuse_unknown_options(who, interface, settings.options)
    if CAN_FORK:
        _stop_pool_of_threads(interface)
        work = partial(_solve, who, interface, form, settings, clock)
        try:
            outcome = isolated(work, partial(_ask_to_stop, interface, clock), who.name, clock)
        except SolverError:
            if not clock.interrupted:
                raise
            outcome = None  # Ctrl-C ends GLPK with no answer
    elif _IN_WORDS["seconds"] in lost:
        raise UnsupportedError(f"a time limit cannot be passed to {who.name}; give its own option in place of ours")
    else:
        outcome = _solve(who, interface, form, settings, clock)
    outcome = outcome or Outcome(Stop.LIMIT, "killed", settings.start, warnings=[_KILLED.format(who.name)])
    outcome.warnings += [f"the {what} could not be passed to {who.name}; give its own option" for what in lost]
    return outcome


def _ask(who: Outside, interface: Interface, model: pyo.ConcreteModel, passed: _Passed, settings: Settings) -> _Said:
    merged = passed.options | dict(settings.options)
    options = {key: typed(value) for key, value in merged.items() if value is not None}
    by_interface = _by_newer_interface if isinstance(interface, SolverBase) else _by_classic_interface
    try:
        with quiet():
            return by_interface(interface, model, options, passed.keywords, settings.log)
    except Exception as error:
        text = " ".join(str(error).split())[-SHOWN_CHARACTERS:]
        if any(words in text for words in _SIZE_LIMITS):
            raise TooLargeForLicence(f"this model is too large for {who.name}'s free licence: {text}") from None
        hint = f" Check the options {', '.join(settings.options)}." if settings.options else ""
        raise SolverError(f"{who.name} failed: {type(error).__name__}: {text}{hint}") from error


def _solve(who: Outside, interface: Interface, form: Form, settings: Settings, clock: Clock) -> Outcome:
    model = to_pyomo(form, settings.start)
    passed = _passed(who, interface, form, settings, clock)
    if who.known and who.duals and form.features <= {Feature.QUADRATIC_OBJECTIVE}:
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    is_classic = not isinstance(interface, SolverBase)
    if settings.start is not None and form.discrete and is_classic and getattr(interface, "warm_start_capable", bool)():
        passed.keywords["warmstart"] = True
    said = _ask(who, interface, model, passed, settings)
    _refuse_unknown_options(who, interface, settings.options)

    outcome = Outcome(_STOPS.get(said.condition, Stop.LIMIT if clock.expired else Stop.TROUBLE), said.condition)
    if outcome.stop is Stop.CONVERGED and said.doubtful:
        outcome.stop = Stop.TROUBLE
        outcome.message = f"{said.condition}, but with a warning that this may be wrong"
    if said.loaded:
        outcome.x = point_of(model, form)
    if form.discrete:
        outcome.nodes = _node_count(interface)
        if _met_node_limit(outcome, settings) and not clock.expired:
            outcome.stop = Stop.NODE_LIMIT
        may_be_loosened = bool(settings.options or getattr(who.interface, "options", None))
        known_gap = settings.solver_gap if who.known and not may_be_loosened else None
        outcome.bound = _mip_bound(who, form, known_gap, outcome, said, clock)
    elif outcome.stop is Stop.CONVERGED and len(getattr(model, "dual", ())):
        outcome.duals = duals_of(model, form)
    return outcome


def _node_count(interface: Interface) -> int | None:
    """Pyomo's results leave it out, so it comes from the library's own model or from the log."""
    library = getattr(interface, "_solver_model", None)
    if "CPLEXDirect" in _ancestry(interface) and library is not None:
        return library.solution.progress.get_num_nodes_processed()
    if "XpressDirect" in _ancestry(interface) and library is not None:
        return library.attributes.nodes
    logged = re.findall(r"iterations and (\d+) nodes", str(getattr(interface, "_log", "")))  # CBC's and Bonmin's
    return int(logged[-1]) if logged else None  # the earlier ones are of its heuristics


def _met_node_limit(outcome: Outcome, settings: Settings) -> bool:
    """Pyomo has no word for it. It reports CPLEX's as an error."""
    if settings.node_limit is None or outcome.nodes is None:
        return False
    return outcome.stop.is_early and outcome.nodes >= settings.node_limit


def _mip_bound(
    who: Outside, form: Form, gap: float | None, outcome: Outcome, said: _Said, clock: Clock
) -> float | None:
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
