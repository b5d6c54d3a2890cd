"""The support vector machine, primal and dual."""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..blocks import affine_rows, dot, squared_norm
from ..problems import SVM, Point
from .origin import assign, values


def primal(problem: SVM, bounds: None = None) -> Any:
    """Eq. 6, or Eq. 4 for the hard margin. A kernel enters through features from its eigendecomposition."""
    m = pyo.ConcreteModel("svm")
    m.POINTS = pyo.RangeSet(0, len(problem.data) - 1, doc="training points")
    m.FEATURES = pyo.RangeSet(0, problem.features.shape[1] - 1, doc="features")
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    t = problem.data.y
    gain = affine_rows(np.column_stack([t[:, None] * problem.features, t]), [*m.w.values(), m.b])
    if math.isinf(problem.c):
        m.margin = pyo.Constraint(m.POINTS, rule=lambda m, n: gain[n] >= 1, doc="t_n f_n >= 1")
        m.loss = pyo.Objective(expr=0.5 * squared_norm(m.w), doc="half the squared norm")
        return m
    m.xi = pyo.Var(m.POINTS, domain=pyo.NonNegativeReals, doc="hinge loss of each point")
    m.margin = pyo.Constraint(m.POINTS, rule=lambda m, n: gain[n] + m.xi[n] >= 1, doc="t_n f_n + xi_n >= 1")
    m.loss = pyo.Objective(
        expr=problem.c * pyo.quicksum(m.xi.values()) + 0.5 * squared_norm(m.w),
        doc="hinge loss and half the squared norm",
    )
    return m


def dual(problem: SVM, bounds: None = None) -> Any:
    """Eq. 7, with its quadratic term as ‖w‖² for w = Σ a_n t_n φ(x_n), which every solver sees to be convex."""
    m = pyo.ConcreteModel("svm")
    m.POINTS = pyo.RangeSet(0, len(problem.data) - 1, doc="training points")
    m.FEATURES = pyo.RangeSet(0, problem.features.shape[1] - 1, doc="features")
    m.a = pyo.Var(m.POINTS, bounds=(0, problem.c if math.isfinite(problem.c) else None), doc="multiplier of each point")
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.bias = pyo.Constraint(expr=dot(problem.data.y, m.a) == 0, doc="sum of a_n t_n = 0")
    pull = affine_rows(problem.features.T * problem.data.y, m.a)
    m.weights = pyo.Constraint(m.FEATURES, rule=lambda m, k: m.w[k] - pull[k] == 0, doc="w = sum of a_n t_n phi(x_n)")
    m.gain = pyo.Objective(
        expr=pyo.quicksum(m.a.values()) - 0.5 * squared_norm(m.w), sense=pyo.maximize, doc="the Lagrange dual"
    )
    return m


def decode(m: Any) -> Point:
    return Point(m.origin.problem.from_primal(values(m.w)), m.b.value or 0.0)


def decode_dual(m: Any) -> Point:
    problem = m.origin.problem
    return problem.point_with(problem.from_dual(values(m.a)))


def encode(m: Any, point: Point) -> None:
    problem = m.origin.problem
    assign(m.w, point.weights if problem.linear else point.weights @ problem.features)
    assign(m.b, point.bias)
    if hasattr(m, "xi"):
        assign(m.xi, np.maximum(0, 1 - problem.margins(point)))
