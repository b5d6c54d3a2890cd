"""Small models of every class, with optima worked out by hand."""

import math

import numpy as np
import pyomo.environ as pyo

from mkm_models.blocks import indicator, psd


def _base():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(2), bounds=(-5, None))
    m.limit = pyo.Constraint(expr=(-1, m.x[0] + m.x[1] + 1, 3))
    return m


def lp():
    m = _base()
    m.cap = pyo.Constraint(expr=m.x[0] <= 1.5)
    m.goal = pyo.Objective(expr=3 * m.x[0] + m.x[1] + 7, sense=pyo.maximize)
    return m, 12


def milp():
    m, _ = lp()
    m.x[0].domain = pyo.Integers
    return m, 11


def qp():
    m = _base()
    x, y = m.x.values()
    m.goal = pyo.Objective(expr=7 + 9 * x + 9 * y - x * x - x * y - y**2, sense=pyo.maximize)
    return m, 22


def qcp():
    m = _base()
    x, y = m.x.values()
    m.ball = pyo.Constraint(expr=x * x + x * y + y * y <= 0.75)
    m.goal = pyo.Objective(expr=-x - y - 2)
    return m, -3


def miqp():
    """One variable appears only in a quadratic term."""
    m = _base()
    m.n, m.lonely = pyo.Var(domain=pyo.Integers, bounds=(-3, 3)), pyo.Var()
    m.goal = pyo.Objective(expr=(m.n - 1.4) ** 2 + (m.x[0] - m.n) ** 2 + m.lonely**2 - 1)
    return m, -0.84


def nlp():
    m = _base()
    m.curve = pyo.Constraint(expr=pyo.exp(m.x[0]) + 1 / (m.x[1] + 6) <= 3)
    m.x[1].fix(-5)
    m.limit.deactivate()
    m.goal = pyo.Objective(expr=-m.x[0])
    return m, -math.log(2)


def sos():
    m, _ = qp()
    m.one = pyo.SOSConstraint(var=m.x, sos=1)
    return m, 21


def switched():
    m, _ = qp()
    m.d = pyo.Var(domain=pyo.Binary)
    m.rule = indicator({0: (m.d, 1, m.x[0] >= 3), 1: (m.d, 0, m.x[0] <= -2)})
    return m, 18


def sdp():
    m = _base()
    m.cone = psd(3, lambda i, j: [[1, m.x[0], 0], [0, 2, m.x[1]], [0, 0, 1]][i][j])
    m.limit.deactivate()
    m.goal = pyo.Objective(expr=m.x[0] + 2 * m.x[1] + 1)
    return m, 1 - math.sqrt(10)


def market_split():
    """Hard to prove, with a feasible point at once."""
    weights = np.random.default_rng(0).integers(0, 100, (6, 50)).tolist()
    m = pyo.ConcreteModel()
    m.x, m.miss = pyo.Var(range(50), domain=pyo.Binary), pyo.Var(range(6), domain=pyo.NonNegativeReals)
    m.rows = pyo.ConstraintList()
    for row, miss in zip(weights, m.miss.values()):
        m.rows.add(sum(w * x for w, x in zip(row, m.x.values())) + miss == sum(row) // 2)
    m.goal = pyo.Objective(expr=sum(m.miss.values()))
    return m


TAKERS = {
    lp: "scip ipopt gurobi highs clarabel scs",
    milp: "scip gurobi highs",
    qp: "scip ipopt gurobi highs clarabel scs",
    qcp: "scip ipopt gurobi clarabel scs",
    miqp: "scip gurobi",
    nlp: "scip ipopt gurobi",
    sos: "scip gurobi",
    switched: "scip gurobi",
    sdp: "clarabel scs",
}
