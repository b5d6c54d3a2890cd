"""A plain Pyomo model made from a `Form`, which is what Pyomo's interfaces get in place of the user's own.

So a relaxation, fixed binaries and changed constants reach them, and they meet no component that they might pass over.
"""

import math

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr.numeric_expr import LinearExpression, NumericExpression
from pyomo.core.expr.visitor import replace_expressions

from ...standard import Form
from ...standard.form import OBJECTIVE


def _body(form: Form, row: int, x: list[pyo.Var]) -> NumericExpression:
    used, coefficients = form.linear_terms(row)
    total = LinearExpression(constant=0, linear_coefs=coefficients, linear_vars=[x[column] for column in used])
    if row in form.quadratic:
        total = total + pyo.quicksum(v * x[i] * x[j] for i, j, v in form.quadratic[row].terms())
    if row in form.nonlinear:
        total = total + replace_expressions(form.nonlinear[row], {key: x[at] for key, at in form.column.items()})
    return total


def to_pyomo(form: Form, start: np.ndarray | None = None) -> pyo.ConcreteModel:
    """The form as a minimisation in `x` and `rows`. Several interfaces misreport the bound of a maximisation."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(form.size))
    x = list(m.x.values())
    values = form.point() if start is None else start
    lowers, uppers = form.whole_bounds()  # GLPK takes no others for an integer
    for variable, lower, upper, whole, value in zip(x, lowers.tolist(), uppers.tolist(), form.integer, values):
        variable.domain = pyo.Integers if whole else pyo.Reals
        variable.bounds = (lower, upper)
        if math.isfinite(value) and (start is not None or not whole):
            variable.set_value(float(value), skip_validation=True)

    m.rows = pyo.Constraint(pyo.Any)
    for row, (lower, upper) in enumerate(form.sides()):
        if not form.columns_in(row):
            continue  # it holds, or no solver would have been called
        if lower == upper:
            m.rows[row, "equal"] = _body(form, row, x) == lower
        if -math.inf < lower < upper:  # a range is two rows, since some interfaces take no quadratic range
            m.rows[row, "lower"] = _body(form, row, x) >= lower
        if lower < upper < math.inf:
            m.rows[row, "upper"] = _body(form, row, x) <= upper
    for at, sos in enumerate(form.sos):
        members = ([x[column] for column in sos.columns], list(sos.weights))
        m.add_component(f"sos{at}", pyo.SOSConstraint(rule=lambda m, members=members: members, sos=sos.level))

    # This carries the constant, and gives every model a row and an objective. With SOS sets it is an integer, since
    # Pyomo takes a model without one to be convex, and reports the incumbent's value as its bound.
    m.one = pyo.Var(domain=pyo.Integers if form.sos else pyo.Reals, bounds=(1, 1), initialize=1)
    m.has_a_row = pyo.Constraint(expr=m.one >= 0)
    m.cost = pyo.Objective(expr=form.sense * (_body(form, OBJECTIVE, x) + form.constant * m.one))
    return m


def point_of(model: pyo.ConcreteModel, form: Form) -> np.ndarray:
    """The solver's point. It may never have seen a column that is in no row, once the objective is dropped."""
    x = np.array([variable.value or 0.0 for variable in model.x.values()], dtype=float)
    is_in_a_row = np.zeros(form.size, bool)
    is_in_a_row[form.matrix.indices] = True
    return np.where(is_in_a_row, x, np.clip(x, form.lower, form.upper))


def duals_of(model: pyo.ConcreteModel, form: Form) -> np.ndarray:
    duals = np.zeros(len(form.rows))
    for (row, _), constraint in model.rows.items():
        duals[row] += form.sense * model.dual.get(constraint, 0.0)
    return duals
