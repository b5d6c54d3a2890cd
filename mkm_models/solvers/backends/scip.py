"""SCIP, through PySCIPOpt."""

import contextlib
import functools
import io
import math
from typing import NamedTuple

import numpy as np
import pyscipopt
from pyscipopt.scip import Expr, ExprCons, Term

from ...clock import Clock
from ...standard import Form
from ...standard.form import OBJECTIVE
from ...standard.translate import translate
from ..base import Outcome, Settings, Stop, bad_option, finite, typed
from .scip_plugins import Asker, Cuts, LazyRows, follow, side_or_none, values_in

MOST_THREADS = 64  # that SCIP accepts
_STOPS = {
    "optimal": Stop.CONVERGED,
    "gaplimit": Stop.CONVERGED,
    "nodelimit": Stop.NODE_LIMIT,
    "totalnodelimit": Stop.NODE_LIMIT,
    "infeasible": Stop.INFEASIBLE,
    "unbounded": Stop.UNBOUNDED,
    "inforunbd": Stop.INFEASIBLE_OR_UNBOUNDED,
}
# SCIP's shell has these as `set heuristics emphasis off` and so on; they are options here, in the same spirit.
_EMPHASIS = {
    "heuristics/emphasis": "setHeuristics",
    "separating/emphasis": "setSeparating",
    "presolving/emphasis": "setPresolve",
}


class _Indicator(NamedTuple):
    """sign · (row - side) ≤ 0 when it is switched on."""

    constraint: pyscipopt.Constraint
    row: int
    sign: int
    side: float


@functools.cache
def version() -> str:
    model = pyscipopt.Model()
    return f"SCIP {model.getMajorVersion()}.{model.getMinorVersion()}.{model.getTechVersion()}"


class _Loaded:
    """A form inside SCIP, whose objective must be linear. A curved one is bounded by a variable, the `epigraph`."""

    def __init__(self, model: pyscipopt.Model, form: Form) -> None:
        self.model = model
        self.form = form
        bounds = zip(form.lower.tolist(), form.upper.tolist(), form.integer.tolist())
        self.variables = [self._add_variable(f"x{column}", *bound) for column, bound in enumerate(bounds)]
        self._terms = [Term(variable) for variable in self.variables]
        self._indicators: list[_Indicator] = []
        self._epigraph: pyscipopt.Variable | None = None
        for row, (lower, upper) in enumerate(form.sides()):
            self._add_row(row, lower, upper)
        for sos in form.sos:
            add = model.addConsSOS1 if sos.level == 1 else model.addConsSOS2
            add([self.variables[column] for column in sos.columns], list(sos.weights))
        self._set_objective()

    def _add_variable(self, name: str, lower: float, upper: float, is_integer: bool) -> pyscipopt.Variable:
        kind = "C"
        if is_integer:
            kind = "B" if lower >= 0 and upper <= 1 else "I"
        return self.model.addVar(name, kind, side_or_none(lower), side_or_none(upper))

    def _linear(self, row: int) -> dict[Term, float]:
        used, values = self.form.linear_terms(row)
        return dict(zip(map(self._terms.__getitem__, used), values))

    def _with_curved(self, row: int, terms: dict[Term, float]) -> Expr:
        """These terms, plus the quadratic and nonlinear part of the row."""
        x = self.variables
        if row in self.form.quadratic:
            terms.update({Term(x[i], x[j]): v for i, j, v in self.form.quadratic[row].terms()})
        if row in self.form.nonlinear:
            return Expr(terms) + translate(self.form, row, x, pyscipopt, "scip")
        return Expr(terms)

    def _add_row(self, row: int, lower: float, upper: float) -> None:
        if row in self.form.indicators:
            column, value = self.form.indicators[row]
            for sign, side in ((-1, lower), (1, upper)):
                if math.isfinite(side):
                    inequality = sign * Expr(self._linear(row)) <= sign * side
                    constraint = self.model.addConsIndicator(inequality, self.variables[column], bool(value))
                    self._indicators.append(_Indicator(constraint, row, sign, side))
        elif math.isfinite(lower) or math.isfinite(upper):
            body = self._with_curved(row, self._linear(row))
            self.model.addCons(ExprCons(body, lhs=side_or_none(lower), rhs=side_or_none(upper)))

    def _set_objective(self) -> None:
        form = self.form
        objective = Expr(self._linear(OBJECTIVE))
        if OBJECTIVE in form.quadratic or OBJECTIVE in form.nonlinear:
            self._epigraph = self.model.addVar("epigraph", lb=None)
            self.model.addCons(form.sense * (self._with_curved(OBJECTIVE, {}) - self._epigraph) <= 0)
            objective += self._epigraph
        self.model.setObjective(objective + form.constant, "minimize" if form.sense == 1 else "maximize")

    def start_from(self, start: np.ndarray) -> None:
        """SCIP takes a point only with the values of the epigraph and of the indicators' slacks."""
        model = self.model
        solution = model.createSol()
        for variable, value in zip(self.variables, start.tolist()):
            model.setSolVal(solution, variable, value)
        if self._epigraph is not None:
            model.setSolVal(solution, self._epigraph, self.form.extra_value(OBJECTIVE, start))
        activity = self.form.matrix @ start
        for indicator in self._indicators:
            slack = max(0.0, indicator.sign * (activity[indicator.row] - indicator.side))
            model.setSolVal(solution, model.getSlackVarIndicator(indicator.constraint), slack)
        model.addSol(solution)


def _configure(model: pyscipopt.Model, settings: Settings) -> None:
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


def _outcome(model: pyscipopt.Model, variables: list[pyscipopt.Variable]) -> Outcome:
    status = model.getStatus()
    outcome = Outcome(_STOPS.get(status, Stop.LIMIT), status, nodes=model.getNTotalNodes())
    if model.getNSols():
        outcome.x = values_in(model, model.getBestSol(), variables)
    outcome.bound = finite(model.getDualbound())
    if model.getStage() >= pyscipopt.SCIP_STAGE.SOLVING:
        has_branched = model.getNTotalNodes() > 1
        outcome.root_bound = finite(model.getDualboundRoot()) if has_branched else outcome.bound
    return outcome


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    model = pyscipopt.Model()
    if not settings.log:
        model.hideOutput()
    _configure(model, settings)
    loaded = _Loaded(model, form)
    for variable in settings.first:
        model.chgVarBranchPriority(loaded.variables[form.column[id(variable)]], 1)
    if settings.watch is not None:
        follow(model, settings.watch)
    asker = Asker(model, loaded.variables)
    if settings.separate is not None:
        LazyRows(asker, settings.separate).attach()
    if settings.cuts:
        Cuts(asker, list(settings.cuts.values())).attach()
    if settings.start is not None:
        loaded.start_from(settings.start)
    model.setParam("limits/time", min(clock.remaining, model.getParam("limits/time")))
    clock.watch(model.optimizeNogil, model.interruptSolve)
    if asker.error is not None:
        raise asker.error
    outcome = _outcome(model, loaded.variables)
    model.freeProb()
    return outcome
