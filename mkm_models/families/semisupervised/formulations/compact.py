"""The big-M models with one loss and one M for each unlabelled point."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ....blocks import squared_norm, sum_largest
from ....blocks.params import mutable_for_each
from ....core.problem import Point
from ....core.variables import assign, assign_largest, values
from ..problem import Bounds
from ..s3vm import S3VM
from ..smkm import SMKM
from . import parts


def smkm(problem: SMKM, bounds: Bounds) -> Any:
    """Eq. 23 with the loss -f_j if d_j = 1 and f_j if d_j = 0. M pushes the other row down, so there is no constant.

    min  Σ η_i + C (K s + Σ u_j)
    s.t. s + u_j ≥ -f_j - M_j (1 - d_j),  s + u_j ≥ f_j - M_j d_j,  wᵀw ≤ 1
    """
    m = parts.supervised_part(problem, bounds)
    parts.add_labels(m, problem)
    m.M = mutable_for_each(m.UNLABELLED, problem.chosen_m(bounds, "per-row"), "big M of each point")
    if_positive = {j: -m.f[j] - m.M[j] * (1 - m.d[j]) for j in m.UNLABELLED}
    if_negative = {j: m.f[j] - m.M[j] * m.d[j] for j in m.UNLABELLED}
    m.worst = sum_largest(if_positive, m.K, floor=if_negative)
    m.norm = pyo.Constraint(expr=squared_norm(m.w) <= 1, doc="w lies in the unit ball")
    m.loss = pyo.Objective(expr=sum(m.eta.values()) + m.C * m.worst.total, doc="the problem's objective")
    return m


def s3vm(problem: S3VM, bounds: Bounds) -> Any:
    """Eq. 21 with one slack a point, since only one of its two rows is ever in force.

    min  C₁ Σ η_i + C₂ Σ ξ_j + wᵀw
    s.t. f_j + ξ_j + M_j (1 - d_j) ≥ 1,  -f_j + ξ_j + M_j d_j ≥ 1
    """
    m = parts.supervised_part(problem, bounds)
    parts.add_labels(m, problem)
    m.M = mutable_for_each(m.UNLABELLED, problem.chosen_m(bounds, "per-row"), "big M of each point")
    m.xi = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each unlabelled point")

    @m.Constraint(m.UNLABELLED, doc="the margin of a point in the positive class")
    def positive(m: Any, j: int) -> Any:
        return m.f[j] + m.xi[j] + m.M[j] * (1 - m.d[j]) >= 1

    @m.Constraint(m.UNLABELLED, doc="the margin of a point in the negative class")
    def negative(m: Any, j: int) -> Any:
        return -m.f[j] + m.xi[j] + m.M[j] * m.d[j] >= 1

    total = m.C1 * sum(m.eta.values()) + m.C2 * sum(m.xi.values()) + parts.size_of_w(m, problem)
    m.loss = pyo.Objective(expr=total, doc="the problem's objective")
    return m


def smkm_latex(problem: SMKM) -> dict[str, str]:
    rows = {
        "worst.cover": r"s + u_j \ge -f_j - M_j (1 - d_j)",
        "worst.cover_floor": r"s + u_j \ge f_j - M_j d_j",
        "worst.u": r"u_j \ge 0",
    }
    return parts.latex(problem, r"(K s + \sum_j u_j)", rows)


def s3vm_latex(problem: S3VM) -> dict[str, str]:
    rows = {
        "positive": r"f_j + \xi_j + M_j (1 - d_j) \ge 1",
        "negative": r"-f_j + \xi_j + M_j d_j \ge 1",
        "xi": r"\xi_j \ge 0",
    }
    return parts.latex(problem, r"\sum_j \xi_j", rows)


def _losses(m: Any, f: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Minus each point's signed margin, or more where M is too small."""
    return np.maximum(-f - values(m.M) * (1 - d), f - values(m.M) * d)


def smkm_encode(m: Any, problem: SMKM, point: Point) -> None:
    assign_largest(m.worst, _losses(m, *parts.encode(m, problem, point)), problem.k)


def s3vm_encode(m: Any, problem: S3VM, point: Point) -> None:
    assign(m.xi, np.maximum(0, 1 + _losses(m, *parts.encode(m, problem, point))))
