"""Gurobi, through gurobipy."""

import functools
import math
import os
import re
from typing import Any

import gurobipy as gp
import numpy as np
from gurobipy import GRB

from ..clock import Clock
from ..errors import UnsupportedError
from ..standard import Feature, Form
from ..standard.form import OBJECTIVE
from ..standard.translate import translate
from .base import Outcome, Settings, Stop, bad_option, finite, typed

_STOPS = {
    GRB.OPTIMAL: Stop.CONVERGED,
    GRB.NODE_LIMIT: Stop.NODE_LIMIT,
    GRB.INFEASIBLE: Stop.INFEASIBLE,
    GRB.UNBOUNDED: Stop.INFEASIBLE_OR_UNBOUNDED,  # it has found a ray, but maybe no feasible point
    GRB.INF_OR_UNBD: Stop.INFEASIBLE_OR_UNBOUNDED,
    GRB.NUMERIC: Stop.TROUBLE,
    GRB.SUBOPTIMAL: Stop.TROUBLE,
}
_STATUS_NAMES = {getattr(GRB.Status, name): name.lower() for name in dir(GRB.Status) if name.isupper()}
# The options that only an environment that has not started can take.
_BEFORE_START = re.compile(
    r"ThreadLimit|MemLimit|LogFile|Record|LicenseID|UserName|JobID|ComputeServer|TokenServer|TSPort"
    r"|Server(Password|Timeout)|(WLS|Cloud|CS)\w+",
    re.IGNORECASE,
)
_NUMERIC = re.compile(r"\w*(Limit|Port|Timeout|Duration|Refresh|Priority|Insecure|Log)|Record|LicenseID", re.IGNORECASE)
_LICENCE_ERRORS = {GRB.Error.NO_LICENSE, GRB.Error.NETWORK, GRB.Error.JOB_REJECTED, GRB.Error.CLOUD}


def _load(model: Any, form: Form) -> tuple[list[Any], list[tuple[int, Any]]]:
    """Returns the variables, and the (row, constraint) pairs that can have a dual."""
    vector = model.addMVar(form.size, form.lower, form.upper, vtype=np.where(form.integer, "I", "C"))
    variables = vector.tolist()

    def expression(row: int) -> Any:
        used, values = form.linear_terms(row)
        total = gp.LinExpr(values, [variables[column] for column in used])
        if row in form.nonlinear:
            result = model.addVar(lb=-GRB.INFINITY)
            model.addConstr(result == translate(form, row, variables, gp.nlfunc, "gurobi"))
            total += result
        if row in form.quadratic:
            i, j, v = form.quadratic[row]
            total = gp.QuadExpr(total)
            total.addTerms(v.tolist(), [variables[k] for k in i], [variables[k] for k in j])
        return total

    made = []
    for row, (lower, upper) in enumerate(zip(form.row_lower.tolist(), form.row_upper.tolist())):
        for sense, side in [("=", lower)] if lower == upper else [(">", lower), ("<", upper)]:
            if not math.isfinite(side):
                continue
            if row in form.indicators:
                column, value = form.indicators[row]
                model.addGenConstrIndicator(variables[column], bool(value), expression(row), sense, side)
            else:
                add = model.addQConstr if row in form.quadratic else model.addLConstr
                made.append((row, add(expression(row), sense, side)))
    for sos in form.sos:
        model.addSOS(sos.level, [variables[column] for column in sos.columns], list(sos.weights))
    model.setObjective(expression(OBJECTIVE) + form.constant, form.sense)
    return variables, made


def _configure(model: Any, form: Form, settings: Settings, clock: Clock) -> None:
    convex = not form.discrete and not form.features & {Feature.NONCONVEX, Feature.NONLINEAR}
    ours = {
        "LogToConsole": int(settings.log),
        "MIPGap": settings.solver_gap,
        "MIPGapAbs": settings.solver_gap,
        "Threads": settings.threads,
        "Seed": settings.seed,
        "TimeLimit": finite(clock.remaining),
        "NodeLimit": settings.node_limit,
        "LazyConstraints": None if settings.separate is None else 1,
        "QCPDual": int(convex),
        "BarQCPConvTol": 1e-8,
        "IntFeasTol": 1e-6,
    }
    for key, value in settings.merged("gurobi", ours).items():
        if _BEFORE_START.fullmatch(key):
            continue
        try:
            known = model.getParamInfo(key)
            model.setParam(known[0], typed(value, known[2]))
        except (gp.GurobiError, TypeError, ValueError):
            raise bad_option("gurobi", key, value) from None


def _row_keys(model: Any, form: Form, made: list[tuple[int, Any]]) -> list[tuple[int, str]]:
    """An identity for each row of an LP that survives adding and removing others. A range is two rows."""
    senses = model.getAttr("Sense", [constraint for _, constraint in made])
    return [(id(form.rows[row]), sense) for (row, _), sense in zip(made, senses)]


def _resume(model: Any, form: Form, made: list[tuple[int, Any]], state: Any) -> None:
    """Start from the last basis, with the slack of each new row basic."""
    columns, known, _ = state
    if len(columns) == form.size:
        model.update()
        model.setAttr("VBasis", model.getVars(), columns)
        statuses = [known.get(key, GRB.BASIC) for key in _row_keys(model, form, made)]
        model.setAttr("CBasis", [constraint for _, constraint in made], statuses)


class _Callback:
    """Notes the root's bound, reports progress, and adds lazy rows."""

    def __init__(self, settings: Settings, variables: list[Any]) -> None:
        self.settings, self.variables = settings, variables
        self.root_bound: float | None = None
        self.error: BaseException | None = None

    def __call__(self, model: Any, where: int) -> None:
        asks, watch = GRB.Callback, self.settings.watch
        if where == asks.MIP:
            bound, nodes = finite(model.cbGet(asks.MIP_OBJBND)), int(model.cbGet(asks.MIP_NODCNT))
            self.root_bound = self.root_bound if nodes else bound
            if watch is not None:
                watch(finite(model.cbGet(asks.MIP_OBJBST)), bound, nodes)
        elif where == asks.MIPSOL and self.settings.separate is not None and self.error is None:
            try:
                self._add(model, self.settings.separate(np.array(model.cbGetSolution(self.variables))))
            except Exception as error:  # Gurobi would print it and go on
                self.error = error
                model.terminate()

    def _add(self, model: Any, rows: Form) -> None:
        for row, (lower, upper) in enumerate(zip(rows.row_lower.tolist(), rows.row_upper.tolist())):
            used, values = rows.linear_terms(row)
            for sense, side in ((GRB.GREATER_EQUAL, lower), (GRB.LESS_EQUAL, upper)):
                if math.isfinite(side):
                    model.cbLazy(gp.LinExpr(values, [self.variables[column] for column in used]), sense, side)


def _optimise(model: Any, form: Form, settings: Settings, clock: Clock) -> Outcome:
    _configure(model, form, settings, clock)
    variables, made = _load(model, form)
    if settings.start is not None and form.discrete:
        model.setAttr("Start", variables, np.nan_to_num(settings.start, nan=GRB.UNDEFINED).tolist())
    for variable in settings.first:
        variables[form.column[id(variable)]].BranchPriority = 1
    if settings.resume is not None:
        _resume(model, form, made, settings.resume)
    callback = _Callback(settings, variables)
    clock.watch(lambda: model.optimize(callback, wheres=[GRB.Callback.MIP, GRB.Callback.MIPSOL]), model.terminate)
    if callback.error is not None:
        raise callback.error
    outcome = Outcome(_STOPS.get(model.Status, Stop.LIMIT), _STATUS_NAMES.get(model.Status, str(model.Status)))
    if model.SolCount:
        outcome.x = np.array(model.getAttr("X", variables))
    try:
        if model.IsMIP or form.features & {Feature.NONCONVEX, Feature.NONLINEAR}:
            outcome.nodes, outcome.bound = int(model.NodeCount), finite(model.ObjBound)
            outcome.root_bound = callback.root_bound if outcome.nodes > 1 else outcome.bound
        elif outcome.stop is Stop.CONVERGED:
            duals = np.zeros(len(form.rows))
            for row, constraint in made:
                duals[row] += constraint.QCPi if row in form.quadratic else constraint.Pi
            outcome.duals = duals
            if not form.features:
                known = dict(zip(_row_keys(model, form, made), model.getAttr("CBasis", [c for _, c in made])))
                outcome.state = (model.getAttr("VBasis", variables), known, form.rows)  # the rows keep their ids
    except (gp.GurobiError, AttributeError):
        pass  # Gurobi has no bound yet, or no duals, or no basis
    return outcome


@functools.lru_cache(maxsize=1)
def _environment(make: Any, licence_file: str | None, options: tuple[tuple[str, Any], ...]) -> Any:
    """One for the whole program, as Gurobi advises, until its licence or an option that it starts with changes."""
    environment = make(empty=True)
    environment.setParam("LogToConsole", 0)
    for key, value in options:
        try:
            environment.setParam(key, typed(value) if _NUMERIC.fullmatch(key) else value)
        except (gp.GurobiError, TypeError, ValueError):
            raise bad_option("gurobi", key, "(not shown)") from None  # it may be a secret
    return environment.start()


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    try:
        early = tuple((key, value) for key, value in settings.options.items() if _BEFORE_START.fullmatch(key))
        with gp.Model(env=_environment(gp.Env, os.environ.get("GRB_LICENSE_FILE"), early)) as model:
            return _optimise(model, form, settings, clock)
    except gp.GurobiError as error:
        if error.errno == GRB.Error.SIZE_LIMIT_EXCEEDED:
            raise UnsupportedError(
                f"this model ({form.size} variables, {len(form.rows)} rows) is too large for Gurobi's size-limited "
                "licence, which allows 2,000 variables and rows, or 200 variables once anything is quadratic. "
                "Use a full licence, fewer rows, or scip."
            ) from None
        if error.errno in _LICENCE_ERRORS:
            raise UnsupportedError(
                f"Gurobi has no usable licence: {str(error).strip()}. Renew it, check GRB_LICENSE_FILE, or use scip."
            ) from None
        raise
