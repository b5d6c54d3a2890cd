"""The dual of Maximum K-Min, a QP."""

import math

import pyomo.environ as pyo

from ....blocks import affine_rows, dot, mutable, squared_norm
from ....blocks.aliases import Row
from ....blocks.variables import values
from ....core.formulation import Model
from ....core.problem import Point
from ...common.knowledge_rows import add_row_weights, weight_of
from ..problem import MaximumKMin


def dual(problem: MaximumKMin) -> Model:
    """Lemma 1 with min and max swapped. Row n of G gives t_n f_n without the bias. The problem's optimum is -‖v‖.

    min  vᵀv
    s.t. v = Gᵀz,  or v ≥ Gᵀz if the weights must not be negative
         Σ z_n = K,  tᵀz = 0,  0 ≤ z ≤ 1
    """
    m = pyo.ConcreteModel(problem.name)
    m.POINTS = pyo.RangeSet(0, len(problem.data) - 1, doc="training points")
    m.WEIGHTS = pyo.RangeSet(0, problem.gains.shape[1] - 1, doc="index of the weights")
    m.K = mutable(problem.k, "how many of the worst count")
    add_row_weights(m, problem)

    m.z = pyo.Var(
        m.POINTS, bounds={n: (0, weight_of(m, n)) for n in m.POINTS}, doc="how far each point is among the K worst"
    )
    m.v = pyo.Var(m.WEIGHTS, doc="the weights before they are scaled to length 1")
    pull = affine_rows(problem.gains.T, m.z)

    m.count = pyo.Constraint(expr=pyo.quicksum(m.z.values()) == m.K, doc="K points count")
    m.bias = pyo.Constraint(expr=dot(problem.data.y, m.z) == 0, doc="half of them in each class")

    @m.Constraint(m.WEIGHTS, doc="v = G'z, or its positive part")
    def direction(m: Model, i: int) -> Row:
        return m.v[i] - pull[i] >= 0 if problem.only_nonnegative else m.v[i] - pull[i] == 0

    m.length = pyo.Objective(expr=squared_norm(m.v), doc="squared length of v")
    return m


def latex(problem: MaximumKMin) -> dict[str, str]:
    return {
        "length": r"v^\top v",
        "direction": r"v \ge G^\top z" if problem.only_nonnegative else r"v = G^\top z",
        "count": r"\sum_n z_n = K",
        "bias": r"t^\top z = 0",
        "z": r"0 \le z_n \le " + ("p_n" if problem.is_weighted else "1"),
    }


def to_problem(squared_length: float) -> float:
    return -math.sqrt(max(squared_length, 0.0))


def to_model(objective: float) -> float:
    return min(objective, 0.0) ** 2


def decode(m: Model, problem: MaximumKMin) -> Point:
    return problem.point_along(values(m.v))
