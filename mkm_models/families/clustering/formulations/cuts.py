"""The relaxation of maximum margin clustering as a linear program, for solvers without the semidefinite cone."""

import numpy as np
import pyomo.environ as pyo

from ....blocks import dot
from ....blocks.aliases import Expression
from ....core.formulation import Model
from ..problem import MMC
from . import pairs
from .pairs import DOC

TINY = 1e-8  # a solver drops a smaller coefficient, so we do, and weaken the cut to match


def cuts(problem: MMC, *, triangles: pairs.Triangles | None = None) -> Model:
    """The relaxation of Xu et al. before its first cut. `margin_cut` and `psd_cut`, below, grow it.

    min  δ
    s.t. δ ≥ 2λᵀe - ⟨K ∘ λλᵀ, M⟩  for chosen 0 ≤ λ ≤ C;    vᵀMv ≥ 0  for chosen v;    -1 ≤ m_ij ≤ 1
         m_ij + m_jk - m_ik ≤ 1  (L1)       m_ij + m_jk + m_ik ≥ -1  (L2)
         Σ_i m_ij ≤ N - 2  (L3)             -ℓ ≤ Σ_i m_ij ≤ ℓ  (L4)
    """
    size = problem.size
    limit = problem.limit
    m = pairs.with_sets(problem, triangles)
    m.m = pyo.Var(m.PAIRS, bounds=(-1, 1), doc="m_ij, which stands for y_i y_j")
    m.delta = pyo.Var(bounds=(0, None), doc="upper bound on omega(M)")
    M = pairs.symmetric(m)
    column, weighted = pairs.column_sums(m, problem)

    m.L1 = pyo.Constraint(m.CHAINS, rule=lambda m, i, j, k: M[i, j] + M[j, k] - M[i, k] <= 1, doc=DOC["L1"])
    m.L2 = pyo.Constraint(m.TRIPLES, rule=lambda m, i, j, k: M[i, j] + M[j, k] + M[i, k] >= -1, doc=DOC["L2"])
    m.L3 = pyo.Constraint(m.POINTS, rule=lambda m, j: column[j] <= size - 2, doc=DOC["L3"])
    m.L4 = pyo.Constraint(m.POINTS, rule=lambda m, j: (-limit, weighted[j], limit), doc=DOC["L4"])
    pairs.add_given_labels(m, problem)  # S1 and S2, if some points are labelled
    pairs.add_links(m, problem)
    pairs.add_relaxed_count(m, problem)
    m.margin_cuts = pyo.ConstraintList(doc="delta >= 2 lambda'e - <K o lambda lambda', M>")
    m.psd_cuts = pyo.ConstraintList(doc="v'Mv >= 0")
    m.omega = pyo.Objective(expr=m.delta, doc="the relaxation's value")
    return pairs.leave_out(m, problem)


def margin_cut(m: Model, problem: MMC, multipliers: np.ndarray) -> None:
    linear, constant = _inner(m, problem.gram * np.outer(multipliers, multipliers))
    m.margin_cuts.add(m.delta + linear >= 2 * float(multipliers.sum()) - constant)


def psd_cut(m: Model, vector: np.ndarray) -> None:
    linear, constant = _inner(m, np.outer(vector, vector))
    if linear.nargs():
        m.psd_cuts.add(linear >= -constant)


def _inner(m: Model, matrix: np.ndarray) -> tuple[Expression, float]:
    """⟨matrix, M⟩ ≤ expression + constant, with equality but for the tiny coefficients."""
    upper = 2 * matrix[np.triu_indices(len(matrix), 1)]
    tiny = np.abs(upper) < TINY
    return dot(np.where(tiny, 0, upper), m.m), float(matrix.trace() + np.abs(upper[tiny]).sum())


def latex(problem: MMC, **options: object) -> dict[str, str]:
    return {
        "omega": r"\delta",
        "margin_cuts": r"\delta \ge 2 \lambda^\top e - \langle K \circ \lambda \lambda^\top, M \rangle"
        r" \quad \forall \lambda \in \Lambda",
        "psd_cuts": r"v^\top M v \ge 0 \quad \forall v \in V",
        **pairs.LATEX,
        "m": r"m_{ii} = 1, \quad -1 \le m_{ij} \le 1",
    }
