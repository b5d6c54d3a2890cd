"""Maximum margin clustering on pairs of points, exactly."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ....blocks import affine_rows, squared_norm
from ....core.problem import Point
from ....core.variables import assign
from ..problem import MMC
from . import margins, pairs
from .pairs import DOC


def triangle(problem: MMC, upper: float, triangles: pairs.Triangles | None = None) -> Any:
    """The problem of Xu et al. as an MIQP in M = yyᵀ. `upper` is the objective of some labelling.

    min  wᵀw + 2C Σ ξ_i
    s.t. ±wᵀφ_i + ξ_i + M_i (1 ∓ y_i) / 2 ≥ 1,  ξ ≥ 0,  y_i = m_ri for a reference point r
         m_ij + m_jk - m_ik ≤ 1  (L1)       m_ij + m_jk + m_ik ≥ -1  (L2)
         Σ_i m_ij ≤ N - 2  (L3)             -ℓ ≤ Σ_i m_ij ≤ ℓ  (L4)           m_ij = ±1
    """
    size, limit, (reference, its_label) = problem.size, problem.limit, problem.reference
    m = pairs.with_sets(problem, triangles)
    m.same = pyo.Var(m.PAIRS, domain=pyo.Binary, doc="1 if the two points share a cluster")
    m.m = pyo.Expression(m.PAIRS, rule=lambda m, i, j: 2 * m.same[i, j] - 1, doc="m_ij = y_i y_j")
    M = pairs.symmetric(m)
    m.y = pyo.Expression(m.POINTS, rule=lambda m, i: its_label * M[reference, i], doc="label of each point")
    margins.declare_classifier(m, problem, upper)  # C and the big M_i; w, ξ and f
    column = [sum(M[i, j] for i in m.POINTS) for j in m.POINTS]
    score = affine_rows(problem.features, m.w)

    m.L1 = pyo.Constraint(m.CHAINS, rule=lambda m, i, j, k: M[i, j] + M[j, k] - M[i, k] <= 1, doc=DOC["L1"])
    m.L2 = pyo.Constraint(m.TRIPLES, rule=lambda m, i, j, k: M[i, j] + M[j, k] + M[i, k] >= -1, doc=DOC["L2"])
    m.L3 = pyo.Constraint(m.POINTS, rule=lambda m, j: column[j] <= size - 2, doc=DOC["L3"])
    m.L4 = pyo.Constraint(m.POINTS, rule=lambda m, j: (-limit, column[j], limit), doc=DOC["L4"])
    pairs.add_given_labels(m, problem)  # S1 and S2, if some points are labelled
    m.scored = pyo.Constraint(m.POINTS, rule=lambda m, i: m.f[i] - score[i] == 0, doc="f_i = w'phi(x_i)")

    @m.Constraint(m.POINTS, doc="the margin of a point with y_i = 1")
    def positive(m: Any, i: int) -> Any:
        return m.f[i] + m.xi[i] + m.M[i] * (1 - m.y[i]) / 2 >= 1

    @m.Constraint(m.POINTS, doc="the margin of a point with y_i = -1")
    def negative(m: Any, i: int) -> Any:
        return -m.f[i] + m.xi[i] + m.M[i] * (1 + m.y[i]) / 2 >= 1

    loss = 2 * m.C * sum(m.xi.values()) if problem.soft else 0
    m.omega = pyo.Objective(expr=squared_norm(m.w) + loss, doc="inverse squared margin, plus 2C times the hinge loss")
    return pairs.leave_out(m, problem)


def latex(problem: MMC, **options: Any) -> dict[str, str]:
    return margins.latex(problem) | {"y": r"y_i = m_{1i}", **pairs.LATEX, "same": r"m_{ij} \in \{-1, 1\}"}


def encode(m: Any, problem: MMC, point: Point) -> None:
    y = margins.encode(m, problem, point)
    assign(m.same, np.outer(y, y)[np.triu_indices(len(y), 1)] > 0)
