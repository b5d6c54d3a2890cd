"""The semidefinite relaxation of maximum margin clustering."""

import numpy as np
import pyomo.environ as pyo

from ....blocks import mutable, psd
from ....blocks.aliases import Expression
from ....core.formulation import Model
from ....core.problem import Point, sign
from ...common.knowledge_rows import weighted_sum
from ..problem import MMC
from . import pairs
from .pairs import DOC


def sdp(problem: MMC, *, triangles: pairs.Triangles | None = None) -> Model:
    """The relaxation of Xu et al.: δ ≥ ω(M) as a Schur complement, and M ⪰ 0 in place of M = yyᵀ.

    min  δ
    s.t. [[K ∘ M, e + μ - ν], [(e + μ - ν)ᵀ, δ - 2C eᵀν]] ⪰ 0,  μ, ν ≥ 0;  the hard margin has no ν
         M ⪰ 0,  m_ii = 1
         m_ij + m_jk - m_ik ≤ 1  (L1)       m_ij + m_jk + m_ik ≥ -1  (L2)
         Σ_i m_ij ≤ N - 2  (L3)             -ℓ ≤ Σ_i m_ij ≤ ℓ  (L4)
    """
    size = problem.size
    limit = problem.limit
    K = problem.gram.tolist()
    m = pairs.with_sets(problem, triangles)
    m.m = pyo.Var(m.PAIRS, doc="m_ij, which stands for y_i y_j")
    m.delta = pyo.Var(doc="upper bound on omega(M)")
    m.mu = pyo.Var(m.POINTS, domain=pyo.NonNegativeReals, doc="multiplier of lambda >= 0")
    border = [1 + m.mu[i] for i in m.POINTS]
    corner = m.delta
    if problem.soft:
        m.C = mutable(problem.c, "weight of the hinge loss")
        m.nu = pyo.Var(m.POINTS, domain=pyo.NonNegativeReals, doc="multiplier of lambda <= C")
        border = [1 + m.mu[i] - m.nu[i] for i in m.POINTS]
        corner = m.delta - 2 * m.C * weighted_sum(m, m.nu)
    M = pairs.symmetric(m)
    column, weighted = pairs.column_sums(m, problem)

    def bordered(i: int, j: int) -> Expression:
        if j < size:
            return K[i][j] * M[i, j]
        return border[i] if i < size else corner

    m.L1 = pyo.Constraint(m.CHAINS, rule=lambda m, i, j, k: M[i, j] + M[j, k] - M[i, k] <= 1, doc=DOC["L1"])
    m.L2 = pyo.Constraint(m.TRIPLES, rule=lambda m, i, j, k: M[i, j] + M[j, k] + M[i, k] >= -1, doc=DOC["L2"])
    m.L3 = pyo.Constraint(m.POINTS, rule=lambda m, j: column[j] <= size - 2, doc=DOC["L3"])
    m.L4 = pyo.Constraint(m.POINTS, rule=lambda m, j: (-limit, weighted[j], limit), doc=DOC["L4"])
    pairs.add_given_labels(m, problem)  # S1 and S2, if some points are labelled
    pairs.add_links(m, problem)
    pairs.add_relaxed_count(m, problem)
    m.schur = psd(size + 1, bordered, doc="[[K o M, e + mu - nu], [., delta - 2C e'nu]] is PSD")
    m.semidefinite = psd(size, lambda i, j: M[i, j], doc="M is PSD")
    m.omega = pyo.Objective(expr=m.delta, doc="the relaxation's value")
    return pairs.leave_out(m, problem)


def latex(problem: MMC, **options: object) -> dict[str, str]:
    border, corner = (r"e + \mu - \nu", r"\delta - 2C e^\top \nu") if problem.soft else (r"e + \mu", r"\delta")
    corner = corner.replace(r"e^\top", r"p^\top") if problem.is_weighted else corner
    return {
        "omega": r"\delta",
        "schur": rf"\begin{{pmatrix}} K \circ M & {border} \\ ({border})^\top & {corner} \end{{pmatrix}} \succeq 0",
        "semidefinite": r"M \succeq 0, \quad m_{ii} = 1",
        **pairs.LATEX,
        "mu": r"\mu_i \ge 0",
        "nu": r"\nu_i \ge 0",
    }


def decode(m: Model, problem: MMC) -> Point:
    """The paper's rounding, not yet repaired: the signs of M's top eigenvector."""
    vector = np.linalg.eigh(pairs.matrix(m))[1][:, -1]
    return problem.point_with(sign(vector if vector @ problem.data.y >= 0 else -vector))
