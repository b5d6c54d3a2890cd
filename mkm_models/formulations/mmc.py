"""Maximum margin clustering: two exact models, and the relaxation as an SDP and as an LP.

Each takes `upper`, the objective of some labelling, and the triangle inequalities to write, which are all by default.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..blocks import affine_rows, dot, psd, squared_norm
from ..limits import require
from ..problems import MMC, Point
from ..problems.base import sign
from . import pairs
from .origin import assign, values

Triangles = Iterable[pairs.Triangle] | None


def _margins(m: Any, problem: MMC, upper: float) -> None:
    """The SVM without a bias for the labels `m.y`. As ‖w‖² ≤ upper, |f_i| ≤ √(upper K_ii)."""
    m.FEATURES = pyo.RangeSet(0, problem.features.shape[1] - 1, doc="features of the centred kernel")
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    hard = math.isinf(problem.c)
    m.xi = pyo.Var(m.POINTS, bounds=(0, 0 if hard else None), doc="hinge loss of each point")
    reach = np.sqrt(upper * (1 + 1e-6) * np.maximum(problem.gram.diagonal(), 0))
    m.M = pyo.Param(m.POINTS, initialize=dict(enumerate((1 + reach).tolist())), doc="big M of each point")
    m.f = pyo.Var(m.POINTS, bounds={i: (-r, r) for i, r in enumerate(reach.tolist())}, doc="w'phi(x_i)")
    score = affine_rows(problem.features, m.w)
    m.scored = pyo.Constraint(m.POINTS, rule=lambda m, i: m.f[i] - score[i] == 0, doc="f_i = w'phi(x_i)")

    @m.Constraint(m.POINTS, doc="the margin of a point with y_i = 1")
    def positive(m: Any, i: int) -> Any:
        return m.f[i] + m.xi[i] + m.M[i] * (1 - m.y[i]) / 2 >= 1

    @m.Constraint(m.POINTS, doc="the margin of a point with y_i = -1")
    def negative(m: Any, i: int) -> Any:
        return -m.f[i] + m.xi[i] + m.M[i] * (1 + m.y[i]) / 2 >= 1

    loss = 0 if hard else 2 * problem.c * pyo.quicksum(m.xi.values())
    m.omega = pyo.Objective(expr=squared_norm(m.w) + loss, doc="inverse squared margin, plus 2C times the hinge loss")


def triangle(problem: MMC, upper: float, triangles: Triangles = None) -> Any:
    """The exact MIQP on pairs. The labels are M's row at the reference point."""
    triangles = pairs.all_triangles(problem) if triangles is None else triangles
    m = pairs.start(problem)
    m.same = pyo.Var(m.PAIRS, domain=pyo.Binary, doc="1 if the two points share a cluster")
    m.m = pyo.Expression(m.PAIRS, rule=lambda m, i, j: 2 * m.same[i, j] - 1, doc="m_ij = y_i y_j")
    at, label = problem.reference
    m.y = pyo.Expression(m.POINTS, rule=lambda m, i: label * pairs.entry(m, at, i), doc="label of each point")
    pairs.add_families(m, problem)
    pairs.add_triangles(m, triangles)
    _margins(m, problem, upper)
    return pairs.leave_out(m, problem)


def compact(problem: MMC, upper: float, triangles: Triangles = None) -> Any:
    """The exact MIQP with one binary a point. M = yyᵀ holds by construction, so L1, L2 and S2 have no rows."""
    m = pyo.ConcreteModel("mmc")
    m.POINTS = pyo.RangeSet(0, problem.size - 1, doc="points")
    m.d = pyo.Var(m.POINTS, domain=pyo.Binary, doc="1 if the point is in the positive cluster")
    m.y = pyo.Expression(m.POINTS, rule=lambda m, i: 2 * m.d[i] - 1, doc="label of each point")
    at, label = problem.reference
    m.d[at].bounds = (int(label > 0),) * 2
    total, limit, given = pyo.quicksum(m.y.values()), int(problem.balance or 0), problem.data.y
    m.L3 = pyo.Constraint(expr=(2 - problem.size, total, problem.size - 2), doc="there are two clusters")
    m.L4 = pyo.Constraint(expr=(-limit, total, limit), doc="the clusters are balanced")
    if given.any():
        m.S1 = pyo.Constraint(
            np.flatnonzero(given).tolist(), rule=lambda m, i: m.y[i] == int(given[i]), doc="given labels"
        )
    _margins(m, problem, upper)
    return pairs.leave_out(m, problem)


def _relaxation(problem: MMC, triangles: Triangles, boxed: bool) -> Any:
    what = "the relaxation would have a matrix of order {}"
    require("MKM_MAX_PSD", problem.size, what, "Use --heuristic, or a sample of the rows")
    triangles = pairs.all_triangles(problem) if triangles is None else triangles
    m = pairs.start(problem)
    m.m = pyo.Var(m.PAIRS, bounds=(-1, 1) if boxed else None, doc="m_ij, which stands for y_i y_j")
    m.delta = pyo.Var(bounds=(0, None) if boxed else None, doc="upper bound on omega(M)")
    m.omega = pyo.Objective(expr=m.delta, doc="the relaxation's value")
    pairs.add_families(m, problem)
    pairs.add_triangles(m, triangles)
    return m


def sdp(problem: MMC, upper: float | None = None, triangles: Triangles = None) -> Any:
    """The relaxation of Xu et al.: δ ≥ ω(M) as a Schur complement, and M ⪰ 0 in place of M = yyᵀ."""
    m = _relaxation(problem, triangles, boxed=False)
    size, gram, soft = problem.size, problem.gram.tolist(), math.isfinite(problem.c)
    m.mu = pyo.Var(m.POINTS, domain=pyo.NonNegativeReals, doc="multiplier of lambda >= 0")
    if soft:
        m.nu = pyo.Var(m.POINTS, domain=pyo.NonNegativeReals, doc="multiplier of lambda <= C")

    def bordered(i: int, j: int) -> Any:
        if j < size:
            return gram[i][j] * pairs.entry(m, i, j)
        if i < size:
            return 1 + m.mu[i] - (m.nu[i] if soft else 0)
        return m.delta - (2 * problem.c * pyo.quicksum(m.nu.values()) if soft else 0)

    m.schur = psd(size + 1, bordered, doc="[[K o M, e + mu - nu], [., delta - 2C e'nu]] is PSD")
    m.semidefinite = psd(size, lambda i, j: pairs.entry(m, i, j), doc="M is PSD")
    return pairs.leave_out(m, problem)


def cuts(problem: MMC, upper: float | None = None, triangles: Triangles = None) -> Any:
    """The relaxation as an LP, before its first cut; `margin_cut` and `psd_cut` grow it."""
    m = _relaxation(problem, triangles, boxed=True)
    m.margin_cuts = pyo.ConstraintList(doc="delta >= 2 lambda'e - <K o lambda lambda', M>")
    m.psd_cuts = pyo.ConstraintList(doc="v'Mv >= 0")
    return pairs.leave_out(m, problem)


def _inner(m: Any, matrix: np.ndarray) -> tuple[Any, float]:
    """⟨matrix, M⟩ ≤ expression + constant, with equality but for coefficients too small for a solver to keep."""
    upper = 2 * matrix[np.triu_indices(len(matrix), 1)]
    tiny = np.abs(upper) < 1e-8
    return dot(np.where(tiny, 0, upper), m.m), float(matrix.trace() + np.abs(upper[tiny]).sum())


def margin_cut(m: Any, problem: MMC, multipliers: np.ndarray) -> Any:
    """Valid for any λ between 0 and C."""
    linear, constant = _inner(m, problem.gram * np.outer(multipliers, multipliers))
    return m.margin_cuts.add(m.delta + linear >= 2 * float(multipliers.sum()) - constant)


def psd_cut(m: Any, vector: np.ndarray) -> Any:
    linear, constant = _inner(m, np.outer(vector, vector))
    return m.psd_cuts.add(linear >= -constant) if linear.nargs() else None


def decode(m: Any) -> Point:
    """The labels of an exact model, with the model's own w."""
    features = m.origin.problem.features
    weights = features @ (values(m.w) / np.maximum((features**2).sum(axis=0), 1e-300))
    return Point(weights, 0.0, sign(np.array([pyo.value(y, exception=False) or 0.0 for y in m.y.values()])))


def decode_relaxed(m: Any) -> Point:
    """The paper's rounding, not yet repaired: the signs of M's top eigenvector."""
    vector, given = np.linalg.eigh(pairs.matrix(m))[1][:, -1], m.origin.problem.data.y
    return m.origin.problem.point_with(sign(vector if vector @ given >= 0 else -vector))


def encode(m: Any, point: Point) -> None:
    problem, y = m.origin.problem, point.labels
    assert y is not None
    at, label = problem.reference
    flip = 1 if problem.data.y.any() else y[at] * label
    assign(m.w, flip * point.weights @ problem.features)
    assign(m.f, flip * problem.features @ (point.weights @ problem.features))
    assign(m.xi, np.maximum(0, 1 - problem.margins(point)) * math.isfinite(problem.c))
    if hasattr(m, "d"):
        assign(m.d, flip * y > 0)
    else:
        assign(m.same, np.outer(y, y)[np.triu_indices(len(y), 1)] > 0)
