"""Maximum margin clustering on pairs of points, exactly."""

import numpy as np
import pyomo.environ as pyo

from ....blocks import affine_rows, squared_norm
from ....blocks.aliases import Row
from ....blocks.variables import assign
from ....core.formulation import Model
from ....core.problem import Point
from ...common.knowledge_rows import weighted_sum
from ..problem import MMC
from . import margins, pairs
from .pairs import DOC


def triangle(problem: MMC, upper: float, triangles: pairs.Triangles | None = None) -> Model:
    """The problem of Xu et al. as an MIQP in the products m_ij = y_i y_j. `upper` is the objective of some labelling.

    min  wᵀw + 2C Σ ξ_i
    s.t. ±wᵀφ_i + ξ_i + M_i (1 ∓ y_i) / 2 ≥ 1,  ξ ≥ 0,  y_i = y_r m_ri for a reference point r
         m_ij + m_jk - m_ik ≤ 1  (L1)       m_ij + m_jk + m_ik ≥ -1  (L2)
         Σ_i m_ij ≤ N - 2  (L3)             -ℓ ≤ Σ_i m_ij ≤ ℓ  (L4)           m_ij = ±1
    """
    size = problem.size
    limit = problem.limit
    (reference, its_label) = problem.reference
    m = pairs.with_sets(problem, triangles)
    m.same = pyo.Var(m.PAIRS, domain=pyo.Binary, doc="1 if the two points share a cluster")
    m.m = pyo.Expression(m.PAIRS, rule=lambda m, i, j: 2 * m.same[i, j] - 1, doc="m_ij = y_i y_j")
    yy = pairs.symmetric(m)
    m.y = pyo.Expression(m.POINTS, rule=lambda m, i: its_label * yy[reference, i], doc="label of each point")
    margins.declare_classifier(m, problem, upper)  # C and the big M_i; w, ξ and f
    column, weighted = pairs.column_sums(m, problem)
    score = affine_rows(problem.features, m.w)

    m.L1 = pyo.Constraint(m.CHAINS, rule=lambda m, i, j, k: yy[i, j] + yy[j, k] - yy[i, k] <= 1, doc=DOC["L1"])
    m.L2 = pyo.Constraint(m.TRIPLES, rule=lambda m, i, j, k: yy[i, j] + yy[j, k] + yy[i, k] >= -1, doc=DOC["L2"])
    m.L3 = pyo.Constraint(m.POINTS, rule=lambda m, j: column[j] <= size - 2, doc=DOC["L3"])
    m.L4 = pyo.Constraint(m.POINTS, rule=lambda m, j: (-limit, weighted[j], limit), doc=DOC["L4"])
    pairs.add_given_labels(m, problem)  # S1 and S2, if some points are labelled
    pairs.add_links(m, problem)
    _add_count(m, problem)
    m.scored = pyo.Constraint(m.POINTS, rule=lambda m, i: m.f[i] - score[i] == 0, doc="f_i = w'phi(x_i)")

    @m.Constraint(m.POINTS, doc="the margin of a point with y_i = 1")
    def positive(m: Model, i: int) -> Row:
        return m.f[i] + m.xi[i] + m.M[i] * (1 - m.y[i]) / 2 >= 1

    @m.Constraint(m.POINTS, doc="the margin of a point with y_i = -1")
    def negative(m: Model, i: int) -> Row:
        return -m.f[i] + m.xi[i] + m.M[i] * (1 + m.y[i]) / 2 >= 1

    loss = 2 * m.C * weighted_sum(m, m.xi) if problem.soft else 0
    m.omega = pyo.Objective(expr=squared_norm(m.w) + loss, doc="inverse squared margin, plus 2C times the hinge loss")
    return pairs.leave_out(m, problem)


def _add_count(m: Model, problem: MMC) -> None:
    """With no labels given, M cannot tell y from -y. A binary then says whether the count is of the other cluster."""
    if problem.positives is None:
        return
    (low, high) = problem.positives
    count = sum(1 + m.y[j] for j in m.UNLABELLED) / 2
    shift = 0
    if not problem.data.y.any() and not problem.symmetric:
        m.mirrored = pyo.Var(domain=pyo.Binary, doc="1 if the reference point is in the negative cluster")
        shift = (problem.size - low - high) * m.mirrored
    m.positives = pyo.Constraint(expr=(low, count - shift, high), doc="the size of the positive cluster")


def latex(problem: MMC, **options: object) -> dict[str, str]:
    return margins.latex(problem) | {
        "y": r"y_i = y_r\, m_{ri} \text{ for a reference point } r",
        **pairs.LATEX,
        "same": r"m_{ij} \in \{-1, 1\}",
    }


def encode(m: Model, problem: MMC, point: Point) -> None:
    y = margins.encode(m, problem, point, turned=not problem.data.y.any())
    if hasattr(m, "mirrored"):
        assign(m.mirrored, (y != point.labels).any())
    assign(m.same, np.outer(y, y)[np.triu_indices(len(y), 1)] > 0)
