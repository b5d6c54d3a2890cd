"""The `strong` model of SMKM and the S3VM: the convex hull of each point's choice of class, within tight ranges."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..problems import S3VM, SMKM, Bounds, Point, SemiSupervised
from . import semi
from .origin import assign

TANGENTS = (-2, -1, -0.4, 0, 0.4, 1, 2)  # in units of a typical weight


def _threshold(m: Any, problem: SemiSupervised, bounds: Bounds) -> None:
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


def strong(
    problem: SemiSupervised, bounds: Bounds, split: bool = True, near: np.ndarray | None = None, threshold: bool = True
) -> Any:
    """t_j = min((2 d_j - 1) f_j, s), where s = 1 for the S3VM, and for SMKM is free: the K-th smallest margin.

    Without a balance some optimum has d_j = sign f_j. Then t ≥ 0, and a range that excludes 0 fixes d_j.
    With one, `threshold` keeps the labels in the order of f instead.
    With `split`, ‖w‖² is Σ q_k, and the tangents of each w_k² around the weights `near` are written as rows.
    """
    m = semi.classifier(problem, bounds, boxed=True)
    low, high = dict(zip(m.UNLABELLED, bounds.low.tolist())), dict(zip(m.UNLABELLED, bounds.high.tolist()))
    m.l = pyo.Param(m.UNLABELLED, initialize={j: min(low[j], 0.0) for j in low}, doc="lower bound on f_j, at most 0")
    m.h = pyo.Param(m.UNLABELLED, initialize={j: max(high[j], 0.0) for j in high}, doc="upper bound on f_j, at least 0")
    domain = pyo.Reals if problem.balanced else pyo.NonNegativeReals
    m.t = pyo.Var(m.UNLABELLED, domain=domain, doc="margin of each unlabelled point, capped at s")
    for j in () if problem.balanced else m.UNLABELLED:
        if low[j] > 0 or high[j] < 0:
            m.d[j].bounds = (int(low[j] > 0),) * 2
    if isinstance(problem, SMKM):
        m.s = pyo.Var(
            domain=domain, bounds=(None, min(bounds.cap, float(np.sort(bounds.reach)[problem.k - 1]))), doc="the cap"
        )
        m.capped = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.t[j] <= m.s, doc="t_j <= s")
        loss = (len(m.t) - problem.k) * m.s - pyo.quicksum(m.t.values())
        cap = m.s.ub
    else:
        m.t.setub(1)
        loss, cap = len(m.t) - pyo.quicksum(m.t.values()), 1.0

    # Each M is the most by which t_j can exceed the right side in the other class.
    @m.Constraint(m.UNLABELLED, doc="t_j <= f_j in the positive class")
    def positive(m: Any, j: int) -> Any:
        return m.t[j] <= m.f[j] + (min(cap, -m.l[j]) - m.l[j]) * (1 - m.d[j])

    @m.Constraint(m.UNLABELLED, doc="t_j <= -f_j in the negative class")
    def negative(m: Any, j: int) -> Any:
        return m.t[j] <= -m.f[j] + (min(cap, m.h[j]) + m.h[j]) * m.d[j]

    if threshold and problem.balanced:
        _threshold(m, problem, bounds)
    if not split or (isinstance(problem, S3VM) and problem.norm == 1):
        return semi.minimise(m, problem, loss)
    m.q = pyo.Var(m.FEATURES, bounds=(0, bounds.radius**2), doc="upper bound on each w_k squared")
    m.square = pyo.Constraint(m.FEATURES, rule=lambda m, k: m.w[k] ** 2 <= m.q[k], doc="w_k^2 <= q_k")
    if near is not None:
        step = max(np.linalg.norm(near), 0.3 * bounds.radius) / np.sqrt(len(near))
        at = (near[:, None] + step * np.array(TANGENTS)).tolist()

        @m.Constraint(m.FEATURES, range(len(TANGENTS)), doc="a tangent of w_k^2, so that the first LP knows the norm")
        def tangent(m: Any, k: int, n: int) -> Any:
            return m.q[k] - 2 * at[k][n] * m.w[k] >= -(at[k][n] ** 2)

    return semi.minimise(m, problem, loss, squares=pyo.quicksum(m.q.values()))


def encode(m: Any, point: Point) -> None:
    f, d = semi.encode(m, point)
    margins, cap = (2 * d - 1) * f, 1.0
    if hasattr(m, "s"):
        assign(m.s, cap := np.sort(margins)[m.origin.problem.k - 1])
    assign(m.t, np.minimum(margins, cap))
    if hasattr(m, "theta"):
        assign(m.theta, max(m.theta.lb, (f[d == 0] - m.b.value).max(initial=-np.inf)))
