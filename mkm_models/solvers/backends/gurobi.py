"""Gurobi, through gurobipy."""

import contextlib
import functools
import os
import re
from collections.abc import Callable
from typing import NamedTuple

import gurobipy as gp
import numpy as np
from gurobipy import GRB

from ...clock import Clock
from ...errors import UnsupportedError
from ...standard import Feature, Form
from ...standard.form import OBJECTIVE
from ...standard.translate import translate
from ..base import Outcome, Settings, Stop, TooLargeForLicence, bad_option, finite, typed
from .gurobi_callback import Callback, linear_part, relations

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


class _Basis(NamedTuple):
    columns: list[int]
    rows: dict[tuple[int, str], int]
    form: Form  # which keeps the rows alive, so that no other object gets the id of one


class _Loaded:
    """A form inside Gurobi. `constraints` has the (row, constraint) pairs that can have a dual; a range is two."""

    def __init__(self, model: gp.Model, form: Form) -> None:
        self.model = model
        self.form = form
        kinds = np.where(form.integer, GRB.INTEGER, GRB.CONTINUOUS)
        self.variables: list[gp.Var] = model.addMVar(form.size, form.lower, form.upper, vtype=kinds).tolist()
        self.constraints: list[tuple[int, gp.Constr]] = []
        for row, (lower, upper) in enumerate(form.sides()):
            for sense, side in relations(lower, upper):
                self._add_row(row, sense, side)
        for sos in form.sos:
            model.addSOS(sos.level, [self.variables[column] for column in sos.columns], list(sos.weights))
        model.setObjective(self._expression(OBJECTIVE) + form.constant, form.sense)

    def _expression(self, row: int) -> gp.LinExpr | gp.QuadExpr:
        x = self.variables
        total = linear_part(self.form, row, x)
        if row in self.form.nonlinear:
            result = self.model.addVar(lb=-GRB.INFINITY)
            self.model.addConstr(result == translate(self.form, row, x, gp.nlfunc, "gurobi"))
            total += result
        if row in self.form.quadratic:
            terms = self.form.quadratic[row]
            total = gp.QuadExpr(total)
            total.addTerms(terms.v.tolist(), [x[i] for i in terms.i], [x[j] for j in terms.j])
        return total

    def _add_row(self, row: int, sense: str, side: float) -> None:
        if row in self.form.indicators:
            column, value = self.form.indicators[row]
            self.model.addGenConstrIndicator(self.variables[column], bool(value), self._expression(row), sense, side)
        else:
            add = self.model.addQConstr if row in self.form.quadratic else self.model.addLConstr
            self.constraints.append((row, add(self._expression(row), sense, side)))

    def duals(self) -> np.ndarray:
        duals = np.zeros(len(self.form.rows))
        for row, constraint in self.constraints:
            duals[row] += constraint.QCPi if row in self.form.quadratic else constraint.Pi
        return duals

    def _keyed_rows(self) -> dict[tuple[int, str], gp.Constr]:
        """The rows of an LP, each under an identity that survives adding and removing others."""
        senses = self.model.getAttr("Sense", [constraint for _, constraint in self.constraints])
        rows = self.form.rows
        return {(id(rows[row]), sense): constraint for (row, constraint), sense in zip(self.constraints, senses)}

    def basis(self) -> _Basis:
        rows = self._keyed_rows()
        statuses = dict(zip(rows, self.model.getAttr("CBasis", list(rows.values()))))
        return _Basis(self.model.getAttr("VBasis", self.variables), statuses, self.form)

    def resume(self, basis: _Basis) -> None:
        """Start from the last basis, with the slack of each new row basic."""
        if len(basis.columns) == self.form.size:
            self.model.update()
            self.model.setAttr("VBasis", self.variables, basis.columns)
            rows = self._keyed_rows()
            self.model.setAttr("CBasis", list(rows.values()), [basis.rows.get(key, GRB.BASIC) for key in rows])


def _is_searched(form: Form) -> bool:
    return form.discrete or bool(form.features & {Feature.NONCONVEX, Feature.NONLINEAR})


def _configure(model: gp.Model, form: Form, settings: Settings, clock: Clock) -> None:
    ours = {
        "LogToConsole": int(settings.log),
        "MIPGap": settings.solver_gap,
        "MIPGapAbs": settings.solver_gap,
        "Threads": settings.threads,
        "Seed": settings.seed,
        "TimeLimit": finite(clock.remaining),
        "NodeLimit": settings.node_limit,
        "LazyConstraints": None if settings.separate is None else 1,
        "PreCrush": 1 if settings.cuts else None,  # or presolving may leave no way to express a cut
        "QCPDual": int(not _is_searched(form)),
        "BarQCPConvTol": 1e-8,
        "IntFeasTol": 1e-6,
    }
    for key, value in settings.merged("gurobi", ours).items():
        if _BEFORE_START.fullmatch(key):
            continue
        try:
            name, _, present, *_ = model.getParamInfo(key)
            model.setParam(name, typed(value, present))
        except (gp.GurobiError, TypeError, ValueError):
            raise bad_option("gurobi", key, value) from None


def _outcome(loaded: _Loaded, root_bound: float | None) -> Outcome:
    model = loaded.model
    outcome = Outcome(_STOPS.get(model.Status, Stop.LIMIT), _STATUS_NAMES.get(model.Status, str(model.Status)))
    if model.SolCount:
        outcome.x = np.array(model.getAttr("X", loaded.variables))
    with contextlib.suppress(gp.GurobiError, AttributeError):  # it has no bound yet, or no duals, or no basis
        if model.IsMIP or _is_searched(loaded.form):
            outcome.nodes = int(model.NodeCount)
            outcome.bound = finite(model.ObjBound)
            outcome.root_bound = root_bound if outcome.nodes > 1 else outcome.bound
        elif outcome.stop is Stop.CONVERGED:
            outcome.duals = loaded.duals()
            if not loaded.form.features:
                outcome.state = loaded.basis()
    return outcome


def _optimise(model: gp.Model, form: Form, settings: Settings, clock: Clock) -> Outcome:
    _configure(model, form, settings, clock)
    loaded = _Loaded(model, form)
    if settings.start is not None and form.discrete:
        model.setAttr("Start", loaded.variables, np.nan_to_num(settings.start, nan=GRB.UNDEFINED).tolist())
    for variable in settings.first:
        loaded.variables[form.column[id(variable)]].BranchPriority = 1
    if isinstance(settings.resume, _Basis):
        loaded.resume(settings.resume)
    callback = Callback(settings, loaded.variables)
    clock.watch(lambda: model.optimize(callback, wheres=callback.wheres), model.terminate)
    if callback.error is not None:
        raise callback.error
    return _outcome(loaded, callback.root_bound)


@functools.lru_cache(maxsize=1)
def _environment(
    make: Callable[..., gp.Env], licence_file: str | None, options: tuple[tuple[str, object], ...]
) -> gp.Env:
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
            raise TooLargeForLicence(
                f"this model ({form.size} variables, {len(form.rows)} rows) is too large for Gurobi's size-limited "
                "licence, which allows 2,000 variables and rows, or 200 variables once anything is quadratic. "
                "Use a full licence, fewer rows, or scip."
            ) from None
        if error.errno in _LICENCE_ERRORS:
            raise UnsupportedError(
                f"Gurobi has no usable licence: {str(error).strip()}. Renew it, check GRB_LICENSE_FILE, or use scip."
            ) from None
        raise
