"""Rows that a function of the user's gives for a point: lazy rows, which every solution must meet, and cuts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr.relational_expr import RelationalExpression

from ... import solvers
from ...errors import InputError, UnsupportedError
from ...solvers.base import Stop
from ...standard import Form, extract
from ...standard.checks import TOLERANCE, row_violations
from ..formulation import Separator
from ..run import Run

LAZY_ROWS = "lazy_rows"  # the ConstraintList that collects them, so that the model as solved can be read and exported


def require_cuts(cuts: object) -> None:
    if not isinstance(cuts, Mapping) or not all(isinstance(name, str) and callable(cut) for name, cut in cuts.items()):
        raise InputError("`cuts` must be a dict of functions by name, such as {'cover': function}")


class Separation:
    """Asks the user's function about a point, and gives the rows that the point really violates."""

    def __init__(self, form: Form, function: Separator, name: str = "the separator") -> None:
        self.form = form
        self.function = function
        self.name = name
        self.idle = 0  # rows returned that the point did not violate

    def _ask(self) -> list[RelationalExpression]:
        try:
            found = self.function(self.form.model)
            is_single = isinstance(found, RelationalExpression) or hasattr(found, "body")
            returned = [] if found is None else [found] if is_single else list(found)
        except Exception as error:
            raise InputError(f"{self.name} raised {type(error).__name__}: {error}") from error
        rows = [row.expr if hasattr(row, "body") else row for row in returned]
        for row in rows:
            if not isinstance(row, RelationalExpression):
                raise InputError(f"{self.name} must return Pyomo rows such as `m.x[0] <= 1`; got {row!r}")
        return rows

    def __call__(self, x: np.ndarray) -> Form:
        """The violated rows, over the model's own columns."""
        self.form.load(x)
        scratch = pyo.ConcreteModel()
        scratch.rows = pyo.ConstraintList()
        for row in self._ask():
            scratch.rows.add(row)
        found = extract(scratch)
        if found.quadratic or found.nonlinear:
            raise UnsupportedError(f"a row from {self.name} must be linear")
        for variable in found.variables:
            if id(variable) not in self.form.column:
                raise InputError(
                    f"a row from {self.name} has the variable {variable.name}, which is in no active row and not in "
                    "the objective"
                )
        columns = np.array([self.form.column[id(variable)] for variable in found.variables], int)
        found = found.with_columns(columns, self.form.size)
        violated = np.flatnonzero(row_violations(found, x) > TOLERANCE)
        self.idle += len(found.rows) - len(violated)
        return found.with_rows(violated)


class _LazyRows(Separation):
    """The rows that it gives are added to the model."""

    def __init__(self, form: Form, function: Separator) -> None:
        super().__init__(form, function)
        self._added: list[Form] = []
        if form.model.component(LAZY_ROWS) is None:
            form.model.add_component(LAZY_ROWS, pyo.ConstraintList(doc="the rows that `separate` returned"))

    def __call__(self, x: np.ndarray) -> Form:
        found = super().__call__(x)
        collected = self.form.model.component(LAZY_ROWS)
        found = replace(found, rows=[collected.add(row.expr) for row in found.rows])
        if found.rows:
            self._added.append(found)
        return found

    def drain(self, form: Form) -> Form:
        """`form` with the rows found since the last call."""
        form = form.plus_rows(*self._added)
        self._added = []
        return form


def solve_with_lazy_rows(form: Form, run: Run, **changes: object) -> tuple[Form, solvers.Result]:
    """Solve until `run.separate` has nothing against the point. Returns the form with its new rows, and the result.

    A solver that can take rows in its tree gets them there. The final point is always put to the function again.
    """
    if run.cuts:
        cuts = {name: Separation(form, cut, f"the cut function {name!r}") for name, cut in run.cuts.items()}
        settings = replace(run.settings, cuts=cuts)
        run = replace(run, settings=settings, solver=solvers.choose(form, run.solver, settings))
    if run.separate is None:
        return form, run.call(form, **changes)
    lazy_rows = _LazyRows(form, run.separate)
    nodes = 0
    bounds = []
    watch = changes.get("watch")
    if solvers.choose(form, run.solver).lazy_rows and form.integer.any():
        changes["separate"] = lazy_rows
    elif callable(watch):  # a round's incumbent may yet be cut off
        changes["watch"] = lambda objective, proven, count: watch(None, proven, nodes + (count or 0))
    result = run.call(form, **changes)
    while True:
        nodes += result.outcome.nodes or 0
        if result.bound is not None:
            bounds.append(result.bound)
        cut_off = result.x is not None and bool(lazy_rows(result.x).rows)
        form = lazy_rows.drain(form)
        if not cut_off or run.clock.expired or result.outcome.stop is not Stop.CONVERGED:
            break
        try:
            result = run.call(form, **changes)
        except solvers.TooLargeForLicence as error:  # the bound so far stays valid
            result.warnings.append(str(error))
            break
    if result.status not in ("infeasible", "unbounded"):
        result.bound = max(bounds, key=lambda bound: form.sense * bound, default=None)
    if result.outcome.nodes is not None:
        result.outcome.nodes = nodes
    if cut_off:
        result = replace(result, status="unknown", x=None, objective=None)
    if result.status == "unbounded":
        result.status = "unknown"
        result.warnings.append("the model is unbounded before its lazy rows, so no point could be separated; bound it")
    if lazy_rows.idle:
        result.warnings.append(
            f"the separator returned {lazy_rows.idle} rows that were not violated; they were left out"
        )
    return form, result
