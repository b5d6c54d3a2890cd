"""The support vector machine in its multipliers."""

import math

import pyomo.environ as pyo

from ....blocks import affine_rows, dot, mutable, squared_norm
from ....blocks.variables import values
from ....core.formulation import Model
from ....core.problem import Point
from ...common.knowledge_rows import add_row_weights, weight_of
from ..problem import SVM


def dual(problem: SVM) -> Model:
    """Eq. 7 of Dong et al. Its double sum is written as wᵀw, which every solver sees to be convex.

    max  Σ a_n - wᵀw / 2
    s.t. w = Σ a_n t_n φ_n,  Σ a_n t_n = 0,  0 ≤ a_n ≤ C
    """
    t = problem.data.y
    soft = math.isfinite(problem.c)
    m = pyo.ConcreteModel("svm")
    m.POINTS = pyo.RangeSet(0, len(t) - 1, doc="training points")
    m.FEATURES = pyo.RangeSet(0, problem.features.shape[1] - 1, doc="features")
    if soft:
        m.C = mutable(problem.c, "weight of the hinge loss")
        add_row_weights(m, problem)

    m.a = pyo.Var(
        m.POINTS,
        bounds={n: (0, weight_of(m, n) * m.C if soft else None) for n in m.POINTS},
        doc="multiplier of each point",
    )
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    pull = affine_rows(problem.features.T * t, m.a)

    m.bias = pyo.Constraint(expr=dot(t, m.a) == 0, doc="sum of a_n t_n = 0")
    m.weights = pyo.Constraint(m.FEATURES, rule=lambda m, k: m.w[k] - pull[k] == 0, doc="w = sum of a_n t_n phi(x_n)")
    m.gain = pyo.Objective(expr=sum(m.a.values()) - 0.5 * squared_norm(m.w), sense=pyo.maximize, doc="Lagrange dual")
    return m


def latex(problem: SVM) -> dict[str, str]:
    return {
        "gain": r"\sum_n a_n - \tfrac12 w^\top w",
        "weights": r"w = \sum_n a_n t_n \phi_n",
        "bias": r"t^\top a = 0",
        "a": r"0 \le a_n \le C" + r"\, p_n" * problem.is_weighted if math.isfinite(problem.c) else r"a_n \ge 0",
    }


def decode(m: Model, problem: SVM) -> Point:
    return problem.point_with(problem.from_dual(values(m.a)))
