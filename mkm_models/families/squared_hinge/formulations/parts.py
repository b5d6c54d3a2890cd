"""The named pieces that the models of the squared-hinge S3VM share, and the way between v and a Point."""

from collections.abc import Callable

import numpy as np
import pyomo.environ as pyo

from ....blocks import dot
from ....blocks.aliases import Expression
from ....blocks.variables import assign, values
from ....core.constants import CUTOFF_ROOM
from ....core.formulation import Model
from ....core.problem import Point, sign
from ...common.knowledge_rows import add_row_weights, ties_of, with_weights
from ..problem import L2S3VM


def latex(problem: L2S3VM, product: str = "") -> dict[str, str]:
    """`product` is the model's v_i v_j, if it writes the links with that."""
    links = {"must_link": rf"{product} \ge 1", "cannot_link": rf"{product} \le -1"} if product else {}
    return {"margin": r"y_i v_i \ge 1", "balance": with_weights(problem, r"\sum_j v_j = U \bar y"), **links}


def with_sets(problem: L2S3VM) -> Model:
    m = pyo.ConcreteModel(problem.name)
    m.POINTS = pyo.RangeSet(0, len(problem.data) - 1, doc="training points")
    m.LABELLED = pyo.Set(initialize=np.flatnonzero(problem.data.y).tolist(), doc="labelled points")
    m.UNLABELLED = pyo.Set(initialize=problem.unlabelled.tolist(), doc="unlabelled points")
    add_row_weights(m, problem)  # for the reader: they are inside Q
    return m


def reach(problem: L2S3VM, upper: float) -> np.ndarray:
    """As vᵀQv / 2 ≤ upper at an optimum, |v_n| ≤ √(2 upper (Q⁻¹)_nn)."""
    return np.sqrt(2 * upper * (1 + CUTOFF_ROOM) * (problem.gram.diagonal() + 0.5 / problem.costs))


def add_balance(m: Model, problem: L2S3VM) -> None:
    if problem.total is not None:
        total = dot(problem.sizes, m.v)
        m.balance = pyo.Constraint(expr=total == problem.total, doc="the mean of v is the mean of the given labels")


def add_links(m: Model, problem: L2S3VM, product: Callable[[int, int], Expression]) -> None:
    """Every v is at least 1 in size, so a product of two has their signs' product, and a size of at least 1."""
    if together := ties_of(problem, 1):
        m.must_link = pyo.Constraint(together, rule=lambda m, i, j: product(i, j) >= 1, doc="the two share a class")
    if apart := ties_of(problem, -1):
        m.cannot_link = pyo.Constraint(apart, rule=lambda m, i, j: product(i, j) <= -1, doc="the two differ in class")


def decode(m: Model, problem: L2S3VM) -> Point:
    return problem.point_at(values(m.v))


def encode(m: Model, problem: L2S3VM, point: Point) -> None:
    v = problem.targets(point)
    assign(m.v, v)
    if hasattr(m, "sign"):
        assign(m.sign, sign(v[problem.unlabelled]))
    if hasattr(m, "d"):
        assign(m.d, sign(v[problem.unlabelled]) > 0)
