"""NMKM (Eq. 17-20) and the linear MKM classifier. They differ only in their weights: a per point, or w per feature."""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..blocks import affine_rows, dot, squared_norm, subset_sums, sum_largest
from ..errors import InputError
from ..problems import NMKM, MaximumKMin, Point
from .origin import assign, assign_largest, values


def _weights(m: Any) -> Any:
    return m.a if hasattr(m, "a") else m.w


def _classifier(problem: MaximumKMin) -> Any:
    """The weights in the unit ball, and the bias."""
    m = pyo.ConcreteModel(problem.name)
    m.POINTS = pyo.RangeSet(0, len(problem.data) - 1, doc="training points")
    if isinstance(problem, NMKM):
        domain = pyo.NonNegativeReals if problem.nonnegative else pyo.Reals
        m.a = pyo.Var(m.POINTS, domain=domain, doc="weight of each point")
    else:
        m.FEATURES = pyo.RangeSet(0, problem.gains.shape[1] - 1, doc="features")
        m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    m.norm = pyo.Constraint(expr=squared_norm(_weights(m)) <= 1, doc="the weights lie in the unit ball")
    return m


def paper(problem: MaximumKMin, bounds: None = None) -> Any:
    """Eq. 20: minimise the K largest losses -t_n f_n."""
    m = _classifier(problem)
    m.worst = sum_largest(affine_rows(problem.loss_matrix, [*_weights(m).values(), m.b]), problem.k)
    m.loss = pyo.Objective(expr=m.worst.total, doc="sum of the K largest losses")
    return m


def literal(problem: MaximumKMin, bounds: None = None) -> Any:
    """Eq. 20 as printed, with +t_n f_n for the loss. Its solution is the mirror image of the classifier."""
    if problem.only_nonnegative:
        raise InputError("`literal` with --nonnegative is no mirror image of the problem; use `paper`")
    m = _classifier(problem)
    m.worst = sum_largest(affine_rows(-problem.loss_matrix, [*m.a.values(), m.b]), problem.k)
    m.loss = pyo.Objective(expr=m.worst.total, doc="sum of the K largest gains, as printed")
    return m


def enumerated(problem: MaximumKMin, bounds: None = None) -> Any:
    """Eq. 19 with Eq. 10's row for every subset of K points."""
    m = _classifier(problem)
    m.worst = subset_sums(affine_rows(problem.loss_matrix, [*_weights(m).values(), m.b]), problem.k)
    m.loss = pyo.Objective(expr=m.worst.total, doc="largest sum of K losses")
    return m


def dual(problem: MaximumKMin, bounds: None = None) -> Any:
    """Lemma 1 with min and max swapped: min ‖Gᵀz‖², a QP. The problem's optimum is minus its square root."""
    m = pyo.ConcreteModel(problem.name)
    m.POINTS = pyo.RangeSet(0, len(problem.data) - 1, doc="training points")
    m.WEIGHTS = pyo.RangeSet(0, problem.gains.shape[1] - 1, doc="index of the weights")
    m.z = pyo.Var(m.POINTS, bounds=(0, 1), doc="how far each point is among the K worst")
    m.v = pyo.Var(m.WEIGHTS, doc="the weights before they are scaled to length 1")
    m.count = pyo.Constraint(expr=pyo.quicksum(m.z.values()) == problem.k, doc="K points count")
    m.bias = pyo.Constraint(expr=dot(problem.data.y, m.z) == 0, doc="half of them in each class")
    pull = affine_rows(problem.gains.T, m.z)

    @m.Constraint(m.WEIGHTS, doc="v = G'z, or its positive part")
    def direction(m: Any, i: int) -> Any:
        return m.v[i] - pull[i] >= 0 if problem.only_nonnegative else m.v[i] - pull[i] == 0

    m.length = pyo.Objective(expr=squared_norm(m.v), doc="squared length of v")
    return m


def dual_value(value: float) -> float:
    return -math.sqrt(max(value, 0.0))


def decode(m: Any) -> Point:
    return Point(values(_weights(m)), m.b.value or 0.0)


def decode_dual(m: Any) -> Point:
    return m.origin.problem.point_along(values(m.v))


def encode(m: Any, point: Point) -> None:
    problem = m.origin.problem
    assign(_weights(m), point.weights)
    assign(m.b, point.bias)
    assign_largest(m.worst, problem.losses(point) * np.where(m.origin.formulation.mirrored, -1, 1), problem.k)
