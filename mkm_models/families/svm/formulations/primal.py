"""The support vector machine in its weights."""

import math

import numpy as np
import pyomo.environ as pyo

from ....blocks import affine_rows, mutable, squared_norm
from ....blocks.variables import assign, values
from ....core.formulation import Model
from ....core.problem import Point
from ...common.knowledge_rows import add_row_weights, weighted_sum, with_weights
from ..problem import SVM


def primal(problem: SVM) -> Model:
    """Eq. 6 of Dong et al., or without ξ their Eq. 4, the hard margin. ΦΦᵀ is the kernel matrix.

    min  C Σ ξ_n + wᵀw / 2
    s.t. t_n f_n + ξ_n ≥ 1,  ξ_n ≥ 0,  with f_n = wᵀφ_n + b
    """
    t = problem.data.y.tolist()
    m = pyo.ConcreteModel("svm")
    m.POINTS = pyo.RangeSet(0, len(t) - 1, doc="training points")
    m.FEATURES = pyo.RangeSet(0, problem.features.shape[1] - 1, doc="features")
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    f = affine_rows(problem.features, m.w, plus=m.b)
    if math.isinf(problem.c):
        m.margin = pyo.Constraint(m.POINTS, rule=lambda m, n: t[n] * f[n] >= 1, doc="t_n f_n >= 1")
        m.loss = pyo.Objective(expr=0.5 * squared_norm(m.w), doc="half the squared norm")
        return m
    m.C = mutable(problem.c, "weight of the hinge loss")
    add_row_weights(m, problem)
    m.xi = pyo.Var(m.POINTS, domain=pyo.NonNegativeReals, doc="hinge loss of each point")
    m.margin = pyo.Constraint(m.POINTS, rule=lambda m, n: m.xi[n] + t[n] * f[n] >= 1, doc="t_n f_n + xi_n >= 1")
    m.loss = pyo.Objective(expr=m.C * weighted_sum(m, m.xi) + 0.5 * squared_norm(m.w), doc="hinge loss and norm")
    return m


def latex(problem: SVM) -> dict[str, str]:
    score = {"POINTS": r"f_n = w^\top \phi_n + b"}
    if math.isinf(problem.c):
        return {"loss": r"\tfrac12 w^\top w", "margin": r"t_n f_n \ge 1", **score}
    return {
        "loss": with_weights(problem, r"C \sum_n \xi_n + \tfrac12 w^\top w"),
        "margin": r"t_n f_n + \xi_n \ge 1",
        **score,
        "xi": r"\xi_n \ge 0",
    }


def decode(m: Model, problem: SVM) -> Point:
    return Point(problem.weights_from(values(m.w)), m.b.value or 0.0)


def encode(m: Model, problem: SVM, point: Point) -> None:
    assign(m.w, point.weights if problem.linear else point.weights @ problem.features)
    assign(m.b, point.bias)
    if hasattr(m, "xi"):
        assign(m.xi, np.maximum(0, 1 - problem.margins(point)))
