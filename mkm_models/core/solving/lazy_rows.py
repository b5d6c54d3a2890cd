"""Rows that are added only once a solution violates them, by a function of the user's."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr.relational_expr import RelationalExpression

from ... import solvers
from ...errors import InputError, UnsupportedError
from ...solvers.base import Stop
from ...standard import Form, extract
from ...standard.checks import TOLERANCE, row_violations
from ..run import Run

LAZY_ROWS = "lazy_rows"  # the ConstraintList that collects them, so that the model as solved can be read and exported


class _Separator:
    """Asks the user's function about a point, and keeps the rows that the point really violates."""

    def __init__(self, form: Form, function: Callable[[Any], Any]) -> None:
        self.form, self.function = form, function
        self.added: list[Any] = []
        self.idle = 0  # rows returned that the point did not violate
        if form.model.component(LAZY_ROWS) is None:
            form.model.add_component(LAZY_ROWS, pyo.ConstraintList(doc="the rows that `separate` returned"))

    def _ask(self) -> list[Any]:
        try:
            found = self.function(self.form.model)
            single = isinstance(found, RelationalExpression)
            return [] if found is None else [found] if single else list(found)
        except Exception as error:
            raise InputError(f"the separator raised {type(error).__name__}: {error}") from error

    def __call__(self, x: np.ndarray) -> Form:
        """The violated rows, over the model's own columns."""
        self.form.load(x)
        rows = [row.expr if hasattr(row, "body") else row for row in self._ask()]
        scratch = pyo.ConcreteModel()
        scratch.rows = pyo.ConstraintList()
        for row in rows:
            if not isinstance(row, RelationalExpression):
                raise InputError(f"the separator must return Pyomo rows such as `m.x[0] <= 1`; got {row!r}")
            scratch.rows.add(row)
        found = extract(scratch)
        if found.quadratic or found.nonlinear:
            raise UnsupportedError("a lazy row must be linear")
        if unused := [variable.name for variable in found.variables if id(variable) not in self.form.column]:
            raise InputError(
                f"a lazy row has the variable {unused[0]}, which is in no active row and not in the objective"
            )
        found = found.with_columns(np.array([self.form.column[id(v)] for v in found.variables], int), self.form.size)
        violated = np.flatnonzero(row_violations(found, x) > TOLERANCE)
        self.idle += len(rows) - len(violated)
        kept = [self.form.model.component(LAZY_ROWS).add(rows[at]) for at in violated.tolist()]
        result = replace(found.with_rows(violated), rows=kept)
        self.added.append(result)
        return result

    def drain(self, form: Form) -> Form:
        """`form` with the rows found since the last call."""
        found, self.added = [rows for rows in self.added if rows.rows], []
        return form.plus_rows(*found)


def solve_with_lazy_rows(
    form: Form, run: Run, function: Callable[[Any], Any] | None, **changes: Any
) -> tuple[Form, solvers.Result]:
    """Solve until `function` has nothing against the point. Returns the form with all its new rows, and the result.

    A solver that can take rows in its tree gets them there. For any solver the final point is put to `function` again.
    """
    if function is None:
        return form, run.call(form, **changes)
    separator, nodes, bound = _Separator(form, function), 0, None
    if solvers.choose(form, run.solver).lazy_rows and form.integer.any():
        changes["separate"] = separator
    elif (watch := changes.get("watch")) is not None:  # a round's incumbent may yet be cut off
        changes["watch"] = lambda objective, proven, count: watch(None, proven, nodes + (count or 0))
    while True:
        result = run.call(form, **changes)
        nodes += result.outcome.nodes or 0
        if result.bound is not None:
            bound = form.sense * max(form.sense * result.bound, -math.inf if bound is None else form.sense * bound)
        cut_off = result.x is not None and bool(separator(result.x).rows)
        form = separator.drain(form)
        if not cut_off or run.clock.expired or result.outcome.stop is not Stop.CONVERGED:
            break
    if result.status not in ("infeasible", "unbounded"):
        result.bound = bound
    if result.outcome.nodes is not None:
        result.outcome.nodes = nodes
    if cut_off:
        result.status, result.x, result.objective = "unknown", None, None
    if result.status == "unbounded":
        result.status = "unknown"
        result.warnings.append("the model is unbounded before its lazy rows, so no point could be separated; bound it")
    if separator.idle:
        result.warnings.append(
            f"the separator returned {separator.idle} rows that were not violated; they were left out"
        )
    return form, result
