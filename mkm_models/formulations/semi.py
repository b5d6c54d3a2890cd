"""The parts that all models of SMKM and the S3VM share, and the way between their variables and a Point."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..blocks import affine_rows, squared_norm
from ..errors import InputError
from ..problems import S3VM, SMKM, Bounds, Point, SemiSupervised
from .origin import assign, values


def classifier(problem: SemiSupervised, bounds: Bounds, *, boxed: bool = False, binaries: bool = True) -> Any:
    """w, b, f, the labelled points' hinge loss η, and the labels d with their balance, indexed by row."""
    x, y = problem.data.x - bounds.centre, problem.data.y
    m = pyo.ConcreteModel(problem.name)
    m.FEATURES = pyo.RangeSet(0, x.shape[1] - 1, doc="features")
    m.LABELLED = pyo.Set(initialize=problem.labelled.tolist(), doc="labelled points")
    m.UNLABELLED = pyo.Set(initialize=problem.unlabelled.tolist(), doc="unlabelled points")
    m.w = pyo.Var(m.FEATURES, bounds=(-bounds.radius, bounds.radius) if boxed else None, doc="weight of each feature")
    m.b = pyo.Var(bounds=bounds.bias if boxed else None, doc="bias" + ", at the centre" * bool(bounds.centre.any()))
    f = affine_rows(np.column_stack([x, np.ones(len(x))]), [*m.w.values(), m.b])
    m.f = pyo.Expression(range(len(x)), initialize=dict(enumerate(f)), doc="w'x + b at each point")
    m.eta = pyo.Var(m.LABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each labelled point")

    @m.Constraint(m.LABELLED, doc="y_i f_i + eta_i >= 1")
    def margin(m: Any, i: int) -> Any:
        return int(y[i]) * m.f[i] + m.eta[i] >= 1

    if binaries:
        m.d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 if the point is in the positive class")
        if problem.balance is not None:
            low, high = (problem.expected_sum + side * float(problem.balance) for side in (-1, 1))
            m.balance = pyo.Constraint(
                expr=(low, 2 * pyo.quicksum(m.d.values()) - len(m.d), high), doc="the labels sum to about U mean(y)"
            )
    return m


def minimise(m: Any, problem: SemiSupervised, unlabelled_loss: Any, squares: Any = None) -> Any:
    """Finish with the objective and the treatment of w. `squares` stands in for ‖w‖² if given."""
    labelled_loss = pyo.quicksum(m.eta.values())
    squares = squared_norm(m.w) if squares is None else squares
    if isinstance(problem, SMKM):
        m.norm = pyo.Constraint(expr=squares <= 1, doc="w lies in the unit ball")
        total = labelled_loss + problem.c * unlabelled_loss
    else:
        assert isinstance(problem, S3VM)
        if problem.norm == 1:
            m.v = pyo.Var(m.FEATURES, domain=pyo.NonNegativeReals, doc="absolute value of each weight")
            m.absolute = pyo.Constraint(m.FEATURES, [-1, 1], rule=lambda m, k, s: m.v[k] >= s * m.w[k], doc="v >= |w|")
        size = squares if problem.norm == 2 else pyo.quicksum(m.v.values())
        total = problem.c1 * labelled_loss + problem.c2 * unlabelled_loss + size
    m.loss = pyo.Objective(expr=total, doc="the problem's objective")
    return m


def big_m(problem: SemiSupervised, bounds: Bounds, default: str) -> np.ndarray:
    """M for each unlabelled point, as the user chose it."""
    choice, valid = problem.big_m or default, problem.valid_m(bounds)
    return valid if choice == "per-row" else np.full(len(valid), valid.max() if choice == "global" else choice)


def per_row_m(m: Any, problem: SemiSupervised, bounds: Bounds, default: str) -> None:
    chosen = dict(zip(m.UNLABELLED, big_m(problem, bounds, default).tolist()))
    m.M = pyo.Param(m.UNLABELLED, initialize=chosen, doc="big M of each point")


def one_m(m: Any, problem: SemiSupervised, bounds: Bounds) -> None:
    if problem.big_m == "per-row":
        raise InputError("Eq. 22 and 23 need one M for all rows; for --big-m per-row use the `compact` formulation")
    m.M = pyo.Param(initialize=float(big_m(problem, bounds, "global")[0]), doc="big M")


def decode(m: Any) -> Point:
    problem, weights = m.origin.problem, values(m.w)
    bias = (m.b.value or 0.0) - float(weights @ m.origin.bounds.centre)
    if not hasattr(m, "d"):
        return problem.point_at(weights, bias)
    return Point(weights, bias, np.where(values(m.d) > 0.5, 1, -1))


def encode(m: Any, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """Set the shared variables, and return f and d at the unlabelled points."""
    problem = m.origin.problem
    assert point.labels is not None
    labelled, unlabelled = problem.margins(point)
    assign(m.w, point.weights)
    assign(m.b, point.bias + point.weights @ m.origin.bounds.centre)
    assign(m.eta, np.maximum(0, 1 - labelled))
    for name, numbers in (("d", point.labels > 0), ("v", np.abs(point.weights)), ("q", point.weights**2)):
        if hasattr(m, name):
            assign(m.component(name), numbers)
    return unlabelled * point.labels, (point.labels > 0).astype(float)
