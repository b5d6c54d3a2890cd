"""The `strong` model of SMKM and the S3VM: the convex hull of each point's choice of class, within tight ranges."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ....blocks import squared_norm
from ....core.problem import Point
from ....core.variables import assign
from ..problem import Bounds, SemiSupervised
from ..s3vm import S3VM
from ..smkm import SMKM
from . import parts

TANGENTS = (-2, -1, -0.4, 0, 0.4, 1, 2)  # in units of a typical weight
LEAST_NORM = 0.3  # the share of the radius that stands in for the norm of a very short incumbent


def strong(
    problem: SemiSupervised,
    bounds: Bounds,
    split: bool = True,
    near: np.ndarray | None = None,
    threshold: bool = True,
    any_labels: bool = False,
) -> Any:
    """t_j = min((2 d_j - 1) f_j, s), where s = 1 for the S3VM, and for SMKM is free: the K-th smallest margin.

    min  Σ η_i + C ((U - K) s - Σ t_j)     or     C₁ Σ η_i + C₂ Σ (1 - t_j) + wᵀw
    s.t. t_j ≤ f_j + (min(s̄, -l_j) - l_j) (1 - d_j)
         t_j ≤ -f_j + (min(s̄, h_j) + h_j) d_j,  with f_j in [l_j, h_j] and t_j ≤ s ≤ s̄

    Without a balance some optimum has d_j = sign f_j. Then t ≥ 0, and a range that excludes 0 fixes d_j. With one,
    `threshold` keeps the labels in the order of f instead. `any_labels` assumes neither, for rows of the user's on d.
    """
    by_sign = not (problem.balanced or any_labels)
    m = parts.supervised_part(problem, bounds)
    m.w.setlb(-bounds.radius)
    m.w.setub(bounds.radius)
    m.b.bounds = bounds.bias
    parts.add_labels(m, problem)
    low, high = dict(zip(m.UNLABELLED, bounds.low.tolist())), dict(zip(m.UNLABELLED, bounds.high.tolist()))
    m.l = pyo.Param(m.UNLABELLED, initialize={j: min(low[j], 0.0) for j in low}, doc="lower bound on f_j, at most 0")
    m.h = pyo.Param(m.UNLABELLED, initialize={j: max(high[j], 0.0) for j in high}, doc="upper bound on f_j, at least 0")
    domain = pyo.NonNegativeReals if by_sign else pyo.Reals
    m.t = pyo.Var(m.UNLABELLED, domain=domain, doc="margin of each unlabelled point, capped at s")
    for j in m.UNLABELLED:
        if by_sign and (low[j] > 0 or high[j] < 0):
            m.d[j].bounds = (1, 1) if low[j] > 0 else (0, 0)
    if isinstance(problem, SMKM):
        cap = min(bounds.cap, float(np.sort(bounds.reach)[problem.k - 1]))
        m.s = pyo.Var(domain=domain, bounds=(None, cap), doc="the K-th smallest margin")
        m.capped = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.t[j] <= m.s, doc="t_j <= s")
    else:
        m.t.setub(cap := 1.0)

    @m.Constraint(m.UNLABELLED, doc="t_j <= f_j in the positive class")
    def positive(m: Any, j: int) -> Any:
        return m.t[j] <= m.f[j] + (min(cap, -m.l[j]) - m.l[j]) * (1 - m.d[j])

    @m.Constraint(m.UNLABELLED, doc="t_j <= -f_j in the negative class")
    def negative(m: Any, j: int) -> Any:
        return m.t[j] <= -m.f[j] + (min(cap, m.h[j]) + m.h[j]) * m.d[j]

    if threshold and problem.balanced and not any_labels:
        _add_threshold(m, problem, bounds)
    if isinstance(problem, S3VM):
        size = _split_squares(m, bounds, near) if split and problem.norm == 2 else parts.size_of_w(m, problem)
        total = m.C1 * sum(m.eta.values()) + m.C2 * (len(m.t) - sum(m.t.values())) + size
    else:
        size = _split_squares(m, bounds, near) if split else squared_norm(m.w)
        m.norm = pyo.Constraint(expr=size <= 1, doc="w lies in the unit ball")
        total = sum(m.eta.values()) + m.C * ((len(m.t) - m.K) * m.s - sum(m.t.values()))
    m.loss = pyo.Objective(expr=total, doc="the problem's objective")
    return m


def _add_threshold(m: Any, problem: SemiSupervised, bounds: Bounds) -> None:
    """Swapping two labels that are out of f's order keeps the balance and costs nothing, so some optimum has none.

    A hyperplane parallel to the boundary then separates the classes, which rules most labellings out early.
    """
    sway = problem.sway(bounds)
    ranked, (fewest, most) = np.sort(sway)[::-1].tolist(), problem.positives
    low, high = -ranked[max(len(sway) - most, 1) - 1], ranked[max(fewest, 1) - 1]
    reach = dict(zip(m.UNLABELLED, sway.tolist()))
    m.theta = pyo.Var(bounds=(low, high), doc="the classes part where f = b + theta")

    @m.Constraint(m.UNLABELLED, doc="f_j >= b + theta in the positive class")
    def above(m: Any, j: int) -> Any:
        return m.f[j] - m.b >= m.theta - (reach[j] + high) * (1 - m.d[j])

    @m.Constraint(m.UNLABELLED, doc="f_j <= b + theta in the negative class")
    def below(m: Any, j: int) -> Any:
        return m.f[j] - m.b <= m.theta + (reach[j] - low) * m.d[j]


def _split_squares(m: Any, bounds: Bounds, near: np.ndarray | None) -> Any:
    """wᵀw as Σ q_k with w_k² ≤ q_k, and the tangents of each square around the weights `near` as rows."""
    m.q = pyo.Var(m.FEATURES, bounds=(0, bounds.radius**2), doc="upper bound on each w_k squared")
    m.square = pyo.Constraint(m.FEATURES, rule=lambda m, k: m.w[k] ** 2 <= m.q[k], doc="w_k^2 <= q_k")
    if near is not None:
        step = max(np.linalg.norm(near), LEAST_NORM * bounds.radius) / np.sqrt(len(near))
        at = (near[:, None] + step * np.array(TANGENTS)).tolist()

        @m.Constraint(m.FEATURES, range(len(TANGENTS)), doc="a tangent of w_k^2, so that the first LP knows the norm")
        def tangent(m: Any, k: int, n: int) -> Any:
            return m.q[k] - 2 * at[k][n] * m.w[k] >= -(at[k][n] ** 2)

    return pyo.quicksum(m.q.values())


def latex(problem: SemiSupervised, split: bool = True, **other_options: Any) -> dict[str, str]:
    floor = "" if problem.balanced else r"0 \le "
    rows = {
        "positive": r"t_j \le f_j + (\min(\bar s, -l_j) - l_j) (1 - d_j)",
        "negative": r"t_j \le -f_j + (\min(\bar s, h_j) + h_j) d_j",
        "capped": r"t_j \le s",
        "above": r"f_j - b \ge \theta - M^+_j (1 - d_j)",
        "below": r"f_j - b \le \theta + M^-_j d_j",
        "square": r"w_k^2 \le q_k",
        "tangent": r"q_k \ge 2 \hat w\, w_k - \hat w^2 \quad \forall \hat w \in W_k",
        "t": floor + (r"t_j \le \bar s" if isinstance(problem, SMKM) else r"t_j \le \bar s = 1"),
    }
    loss = r"((U - K) s - \sum_j t_j)" if isinstance(problem, SMKM) else r"\sum_j (1 - t_j)"
    return parts.latex(problem, loss, rows, r"\sum_k q_k" if split else r"w^\top w")


def encode(m: Any, problem: SemiSupervised, point: Point) -> None:
    f, d = parts.encode(m, problem, point)
    margins, cap = (2 * d - 1) * f, 1.0
    if isinstance(problem, SMKM):
        assign(m.s, cap := np.sort(margins)[problem.k - 1])
    assign(m.t, np.minimum(margins, cap))
    if hasattr(m, "theta"):
        assign(m.theta, max(m.theta.lb, (f[d == 0] - m.b.value).max(initial=-np.inf)))
