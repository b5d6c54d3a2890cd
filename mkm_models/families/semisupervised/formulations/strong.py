"""The `strong` model of SMKM and the S3VM: the convex hull of each point's choice of class, within tight ranges."""

import numpy as np
import pyomo.environ as pyo

from ....blocks import squared_norm
from ....blocks.aliases import Expression, Row
from ....blocks.variables import assign
from ....core.formulation import Model
from ....core.problem import Point
from ..bounds import Bounds, sway_within
from ..problem import SemiSupervised
from . import parts
from .loss import Loss

TANGENTS = (-2, -1, -0.4, 0, 0.4, 1, 2)  # in units of a typical weight
LEAST_NORM = 0.3  # the share of the radius that stands in for the norm of a very short incumbent


def strong(
    loss: Loss,
    problem: SemiSupervised,
    bounds: Bounds,
    split: bool = True,
    near: np.ndarray | None = None,
    threshold: bool = True,
) -> Model:
    """t_j = min((2 d_j - 1) f_j, s), where s = 1 for the S3VM, and for SMKM is free: the K-th smallest margin.

    min  Σ η_i + C ((U - K) s - Σ t_j)     or     C₁ Σ η_i + C₂ Σ (1 - t_j) + wᵀw
    s.t. t_j ≤ f_j + (min(s̄, -l_j) - l_j) (1 - d_j)
         t_j ≤ -f_j + (min(s̄, h_j) + h_j) d_j,  with f_j in [l_j, h_j] and t_j ≤ s ≤ s̄

    With no rule on the labels some optimum has d_j = sign f_j. Then t ≥ 0, and a range that excludes 0 fixes d_j.
    With only a count, `threshold` keeps the labels in the order of f instead.
    """
    by_sign = problem.by_sign and not bounds.any_labels
    m = parts.supervised_part(loss, problem, bounds)
    m.w.setlb(-bounds.radius)
    m.w.setub(bounds.radius)
    m.b.bounds = bounds.bias
    parts.add_labels(m, problem, bounds)
    low = dict(zip(m.UNLABELLED, bounds.low.tolist()))
    high = dict(zip(m.UNLABELLED, bounds.high.tolist()))
    m.l = pyo.Param(m.UNLABELLED, initialize={j: min(low[j], 0.0) for j in low}, doc="lower bound on f_j, at most 0")
    m.h = pyo.Param(m.UNLABELLED, initialize={j: max(high[j], 0.0) for j in high}, doc="upper bound on f_j, at least 0")
    domain = pyo.NonNegativeReals if by_sign else pyo.Reals
    m.t = pyo.Var(m.UNLABELLED, domain=domain, doc="margin of each unlabelled point, capped at s")
    for j in m.UNLABELLED:
        if by_sign and (low[j] > 0 or high[j] < 0):
            m.d[j].bounds = (1, 1) if low[j] > 0 else (0, 0)
    cap = loss.add_level(m, problem, bounds, domain)  # s̄, with t_j ≤ s

    @m.Constraint(m.UNLABELLED, doc="t_j <= f_j in the positive class")
    def positive(m: Model, j: int) -> Row:
        return m.t[j] <= m.f[j] + (min(cap, -m.l[j]) - m.l[j]) * (1 - m.d[j])

    @m.Constraint(m.UNLABELLED, doc="t_j <= -f_j in the negative class")
    def negative(m: Model, j: int) -> Row:
        return m.t[j] <= -m.f[j] + (min(cap, m.h[j]) + m.h[j]) * m.d[j]

    if threshold and problem.by_rank and not problem.by_sign and not bounds.any_labels:
        _add_threshold(m, problem, bounds)
    loss.add_in_capped(
        m, problem, _split_squares(m, bounds, near) if split and problem.norm == 2 else squared_norm(m.w)
    )
    return m


def _add_threshold(m: Model, problem: SemiSupervised, bounds: Bounds) -> None:
    """Swapping two labels that are out of f's order keeps the balance and costs nothing, so some optimum has none.

    A hyperplane parallel to the boundary then separates the classes, which rules most labellings out early.
    """
    sway = sway_within(problem, bounds)
    assert problem.rules.plain_range is not None
    ranked = np.sort(sway)[::-1].tolist()
    (fewest, most) = problem.rules.plain_range
    low = -ranked[max(len(sway) - most, 1) - 1]
    high = ranked[max(fewest, 1) - 1]
    reach = dict(zip(m.UNLABELLED, sway.tolist()))
    m.theta = pyo.Var(bounds=(low, high), doc="the classes part where f = b + theta")

    @m.Constraint(m.UNLABELLED, doc="f_j >= b + theta in the positive class")
    def above(m: Model, j: int) -> Row:
        return m.f[j] - m.b >= m.theta - (reach[j] + high) * (1 - m.d[j])

    @m.Constraint(m.UNLABELLED, doc="f_j <= b + theta in the negative class")
    def below(m: Model, j: int) -> Row:
        return m.f[j] - m.b <= m.theta + (reach[j] - low) * m.d[j]


def _split_squares(m: Model, bounds: Bounds, near: np.ndarray | None) -> Expression:
    """wᵀw as Σ q_k with w_k² ≤ q_k, and the tangents of each square around the weights `near` as rows."""
    m.q = pyo.Var(m.FEATURES, bounds=(0, bounds.radius**2), doc="upper bound on each w_k squared")
    m.square = pyo.Constraint(m.FEATURES, rule=lambda m, k: m.w[k] ** 2 <= m.q[k], doc="w_k^2 <= q_k")
    if near is not None and not bounds.any_labels:
        step = max(np.linalg.norm(near), LEAST_NORM * bounds.radius) / np.sqrt(len(near))
        at = (near[:, None] + step * np.array(TANGENTS)).tolist()

        @m.Constraint(m.FEATURES, range(len(TANGENTS)), doc="a tangent of w_k^2, so that the first LP knows the norm")
        def tangent(m: Model, k: int, n: int) -> Row:
            return m.q[k] - 2 * at[k][n] * m.w[k] >= -(at[k][n] ** 2)

    return pyo.quicksum(m.q.values())


def latex(loss: Loss, problem: SemiSupervised, split: bool = True, **other_options: object) -> dict[str, str]:
    objective = loss.latex_in_capped(problem, r"\sum_k q_k" if split else r"w^\top w")
    rows = {
        "positive": r"t_j \le f_j + (\min(\bar s, -l_j) - l_j) (1 - d_j)",
        "negative": r"t_j \le -f_j + (\min(\bar s, h_j) + h_j) d_j",
        "capped": objective.pop("capped", ""),
        "above": r"f_j - b \ge \theta - M^+_j (1 - d_j)",
        "below": r"f_j - b \le \theta + M^-_j d_j",
        "square": r"w_k^2 \le q_k",
        "tangent": r"q_k \ge 2 \hat w\, w_k - \hat w^2 \quad \forall \hat w \in W_k",
        "t": (r"0 \le " if problem.by_sign else "") + objective.pop("t"),
    }
    return parts.latex(problem, objective, rows)


def encode(loss: Loss, m: Model, problem: SemiSupervised, point: Point) -> None:
    f, d = parts.encode(m, problem, point)
    margins = (2 * d - 1) * f
    assign(m.t, np.minimum(margins, loss.encode_level(m, problem, margins)))
    if hasattr(m, "theta"):
        assign(m.theta, max(m.theta.lb, (f[d == 0] - m.b.value).max(initial=-np.inf)))
