"""The linear programs of Lemmas 1 and 2 for a fixed vector l, as Pyomo models."""

from collections.abc import Sequence

import pyomo.environ as pyo

from ..blocks import dot, forget_rules, sum_largest
from ..core.formulation import Model


def eq11(values: Sequence[float], k: int) -> Model:
    """Lemma 1: max lᵀz over 0 ≤ z ≤ 1 with Σz = K."""
    m = pyo.ConcreteModel("eq11")
    m.z = pyo.Var(range(len(values)), bounds=(0, 1), doc="how far each entry is among the K largest")
    m.count = pyo.Constraint(expr=pyo.quicksum(m.z.values()) == k, doc="K entries count")
    m.theta = pyo.Objective(expr=dot(values, m.z), sense=pyo.maximize, doc="the sum of the chosen entries")
    return m


def eq12(values: Sequence[float], k: int) -> Model:
    """Its dual: min K s + Σu with s + u ≥ l and u ≥ 0. Written out, so that it checks the block independently."""
    m = pyo.ConcreteModel("eq12")
    m.s = pyo.Var(doc="threshold")
    m.u = pyo.Var(range(len(values)), domain=pyo.NonNegativeReals, doc="excess of each entry over s")
    m.cover = pyo.Constraint(range(len(values)), rule=lambda m, n: m.s + m.u[n] >= values[n], doc="s + u_n >= l_n")
    m.theta = pyo.Objective(expr=k * m.s + pyo.quicksum(m.u.values()), doc="K s + sum of u")
    return forget_rules(m)


def eq14(values: Sequence[float], k: int) -> Model:
    """The public block in the objective."""
    m = pyo.ConcreteModel("eq14")
    m.worst = sum_largest(values, k)
    m.theta = pyo.Objective(expr=m.worst.total, doc="the sum of the K largest entries")
    return m


def eq16(values: Sequence[float], k: int, alpha: float) -> Model:
    """The public block in a constraint: feasible exactly when Θ_K ≤ alpha."""
    m = pyo.ConcreteModel("eq16")
    m.worst = sum_largest(values, k, at_most=alpha)
    return m
