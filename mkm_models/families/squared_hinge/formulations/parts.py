"""The named pieces that the models of the squared-hinge S3VM share, and the way between v and a Point."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ....core.problem import Point, sign
from ....core.variables import assign, values
from ..problem import L2S3VM

ROOM = 1e-6  # relative; keeps the incumbent inside bounds that rest on its objective
LATEX = {"margin": r"y_i v_i \ge 1", "balance": r"\sum_j v_j = U \bar y"}


def with_sets(problem: L2S3VM) -> Any:
    m = pyo.ConcreteModel(problem.name)
    m.POINTS = pyo.RangeSet(0, len(problem.data) - 1, doc="training points")
    m.LABELLED = pyo.Set(initialize=np.flatnonzero(problem.data.y).tolist(), doc="labelled points")
    m.UNLABELLED = pyo.Set(initialize=problem.unlabelled.tolist(), doc="unlabelled points")
    return m


def reach(problem: L2S3VM, upper: float) -> np.ndarray:
    """As vᵀQv / 2 ≤ upper at an optimum, |v_n| ≤ √(2 upper (Q⁻¹)_nn)."""
    return np.sqrt(2 * upper * (1 + ROOM) * (problem.gram.diagonal() + 0.5 / problem.costs))


def add_balance(m: Any, problem: L2S3VM) -> None:
    if problem.total is not None:
        total = sum(m.v[j] for j in m.UNLABELLED)
        m.balance = pyo.Constraint(expr=total == problem.total, doc="the mean of v is the mean of the given labels")


def decode(m: Any, problem: L2S3VM) -> Point:
    return problem.point_at(values(m.v))


def encode(m: Any, problem: L2S3VM, point: Point) -> None:
    assign(m.v, v := problem.targets(point))
    if hasattr(m, "d"):
        assign(m.d, sign(v[problem.unlabelled]) > 0)
