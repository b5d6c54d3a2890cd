"""SCIP, through PySCIPOpt."""

import contextlib
import functools
import io
import math
from typing import Any

import numpy as np
import pyscipopt
from pyscipopt.scip import Expr, ExprCons, Term

from ..clock import Clock
from ..standard import Form
from ..standard.form import OBJECTIVE
from ..standard.translate import translate
from .base import Outcome, Settings, Stop, bad_option, finite, typed
from .scip_plugins import LazyRows, follow

MOST_THREADS = 64  # that SCIP accepts
_STOPS = {
    "optimal": Stop.CONVERGED,
    "gaplimit": Stop.CONVERGED,
    "nodelimit": Stop.NODE_LIMIT,
    "infeasible": Stop.INFEASIBLE,
    "unbounded": Stop.UNBOUNDED,
    "inforunbd": Stop.INFEASIBLE_OR_UNBOUNDED,
}
# SCIP's shell has these as `set heuristics emphasis off` and so on; they are options here, in the same spirit.
_EMPHASIS = {"heuristics/emphasis": "setHeuristics", "separating/emphasis": "setSeparating"}
_EMPHASIS["presolving/emphasis"] = "setPresolve"


@functools.cache
def version() -> str:
    model = pyscipopt.Model()
    return f"SCIP {model.getMajorVersion()}.{model.getMinorVersion()}.{model.getTechVersion()}"


def _side(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _load(model: Any, form: Form) -> tuple[list[Any], Any, list[Any]]:
    """Returns the variables, the objective's epigraph variable if one is needed, and the indicator constraints."""
    bounds = zip(form.lower.tolist(), form.upper.tolist(), form.integer.tolist())
    variables = [
        model.addVar(f"x{at}", "C" if not whole else "B" if lo >= 0 and hi <= 1 else "I", _side(lo), _side(hi))
        for at, (lo, hi, whole) in enumerate(bounds)
    ]
    terms = [Term(variable) for variable in variables]

    def expression(row: int, linear: bool = True) -> Any:
        used, values = form.linear_terms(row) if linear else ([], [])
        parts = dict(zip(map(terms.__getitem__, used), values))
        if row in form.quadratic:
            parts.update({Term(variables[i], variables[j]): v for i, j, v in form.quadratic[row].terms()})
        if row in form.nonlinear:
            return Expr(parts) + translate(form, row, variables, pyscipopt, "scip")
        return Expr(parts)

    switched = []
    for row, (lower, upper) in enumerate(zip(form.row_lower.tolist(), form.row_upper.tolist())):
        if row in form.indicators:
            column, value = form.indicators[row]
            for sign, side in ((-1, lower), (1, upper)):
                if math.isfinite(side):
                    made = model.addConsIndicator(sign * expression(row) <= sign * side, variables[column], bool(value))
                    switched.append((made, row, sign, side))
        elif math.isfinite(lower) or math.isfinite(upper):
            model.addCons(ExprCons(expression(row), lhs=_side(lower), rhs=_side(upper)))
    for sos in form.sos:
        add = model.addConsSOS1 if sos.level == 1 else model.addConsSOS2
        add([variables[column] for column in sos.columns], list(sos.weights))
    used, values = form.linear_terms(OBJECTIVE)
    objective, epigraph = Expr({terms[column]: value for column, value in zip(used, values)}), None
    if OBJECTIVE in form.quadratic or OBJECTIVE in form.nonlinear:
        epigraph = model.addVar("epigraph", lb=None)
        model.addCons(form.sense * (expression(OBJECTIVE, linear=False) - epigraph) <= 0)
        objective += epigraph
    model.setObjective(objective + form.constant, "minimize" if form.sense == 1 else "maximize")
    return variables, epigraph, switched


def _configure(model: Any, settings: Settings) -> None:
    ours = {
        "limits/gap": settings.solver_gap,
        "limits/absgap": settings.solver_gap,
        "misc/catchctrlc": False,
        "misc/usesymmetry": 0,  # its detection can loop for ever on duplicate points, deaf to the time limit
        "limits/nodes": settings.node_limit,
        "lp/threads": settings.threads and min(settings.threads, MOST_THREADS),
        "parallel/maxnthreads": settings.threads and min(settings.threads, MOST_THREADS),
        "randomization/randomseedshift": settings.seed,
    }
    for key, value in settings.merged("scip", ours).items():
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                if key in _EMPHASIS:
                    getattr(model, _EMPHASIS[key])(getattr(pyscipopt.SCIP_PARAMSETTING, value.upper()))
                else:
                    model.setParam(key, typed(value, model.getParam(key)))
        except Exception:
            raise bad_option("scip", key, value) from None


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    model = pyscipopt.Model()
    if not settings.log:
        model.hideOutput()
    _configure(model, settings)
    variables, epigraph, switched = _load(model, form)
    for variable in settings.first:
        model.chgVarBranchPriority(variables[form.column[id(variable)]], 1)
    if settings.watch is not None:
        follow(model, settings.watch)
    lazy = None if settings.separate is None else LazyRows.attached(model, variables, settings.separate)
    if (start := settings.start) is not None:
        solution = model.createSol()
        for variable, value in zip(variables, start.tolist()):
            model.setSolVal(solution, variable, value)
        if epigraph is not None:
            model.setSolVal(solution, epigraph, form.extra_value(OBJECTIVE, start))
        activity = form.matrix @ start
        for constraint, row, sign, side in switched:
            model.setSolVal(solution, model.getSlackVarIndicator(constraint), max(0.0, sign * (activity[row] - side)))
        model.addSol(solution)
    model.setParam("limits/time", min(clock.remaining, model.getParam("limits/time")))
    clock.watch(model.optimizeNogil, model.interruptSolve)
    if lazy is not None and lazy.error is not None:
        raise lazy.error
    status = model.getStatus()
    outcome = Outcome(_STOPS.get(status, Stop.LIMIT), status, nodes=model.getNTotalNodes())
    if model.getNSols():
        best = model.getBestSol()
        outcome.x = np.array([model.getSolVal(best, variable) for variable in variables])
    outcome.bound = finite(model.getDualbound())
    if model.getStage() >= pyscipopt.SCIP_STAGE.SOLVING:
        outcome.root_bound = finite(model.getDualboundRoot()) if (outcome.nodes or 0) > 1 else outcome.bound
    model.freeProb()
    return outcome
