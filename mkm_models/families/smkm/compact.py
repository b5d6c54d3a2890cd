"""SMKM with one loss and one M for each unlabelled point."""

from ...blocks import assign_largest, mutable_for_each, squared_norm, sum_largest
from ...core.formulation import Model
from ...core.problem import Point
from ..semisupervised.bounds import Bounds, chosen_m
from ..semisupervised.formulations import parts
from . import loss
from .problem import SMKM


def compact(problem: SMKM, bounds: Bounds) -> Model:
    """Eq. 23 with the loss -f_j if d_j = 1 and f_j if d_j = 0. M pushes the other row down, so there is no constant.

    min  Σ η_i + C (K s + Σ u_j)
    s.t. s + u_j ≥ -f_j - M_j (1 - d_j),  s + u_j ≥ f_j - M_j d_j,  wᵀw ≤ 1
    """
    m = parts.supervised_part(loss.LOSS, problem, bounds)
    parts.add_labels(m, problem, bounds)
    m.M = mutable_for_each(m.UNLABELLED, chosen_m(problem, bounds, "per-row"), "big M of each point")
    if_positive = {j: -m.f[j] - m.M[j] * (1 - m.d[j]) for j in m.UNLABELLED}
    if_negative = {j: m.f[j] - m.M[j] * m.d[j] for j in m.UNLABELLED}
    m.worst = sum_largest(if_positive, m.K, floor=if_negative, weights=problem.weights_at(problem.unlabelled))
    loss.add_objective(m, m.worst.total, squared_norm(m.w))
    return m


def latex(problem: SMKM) -> dict[str, str]:
    rows = {
        "worst.cover": r"s + u_j \ge -f_j - M_j (1 - d_j)",
        "worst.cover_floor": r"s + u_j \ge f_j - M_j d_j",
        "worst.u": r"u_j \ge 0",
    }
    return parts.latex(problem, loss.latex(problem, r"(K s + \sum_j u_j)"), rows)


def encode(m: Model, problem: SMKM, point: Point) -> None:
    assign_largest(m.worst, parts.big_m_losses(m, problem, point), problem.k)
