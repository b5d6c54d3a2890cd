"""SMKM as Dong et al. print it, after Lemma 2."""

import numpy as np
import pyomo.environ as pyo

from ...blocks import affine_rows, assign_largest, mutable, squared_norm, sum_largest
from ...core.formulation import Model
from ...core.problem import Point
from ...errors import InputError
from ...spelling import option
from ..common.knowledge_rows import weighted_sum
from ..semisupervised.bounds import Bounds, chosen_m
from ..semisupervised.formulations import parts
from . import loss
from .problem import SMKM


def paper(problem: SMKM, bounds: Bounds) -> Model:
    """Eq. 23 of Dong et al., less its constant C K M: the K largest of its 2U rows are those that M lifts.

    min  Σ η_i + C (K s + Σ u - K M)
    s.t. y_i f_i + η_i ≥ 1                          labelled i
         α_j = f_j + M (1 - d_j) ≤ s + u_j          unlabelled j
         β_j = -f_j + M d_j ≤ s + u_{j+U}
         wᵀw ≤ 1,  η, u ≥ 0,  d binary,  with f = wᵀx + b
    """
    x = problem.features - bounds.centre
    y = problem.data.y.tolist()
    m = parts.with_sets(problem)

    m.C = mutable(problem.c, "weight of the unlabelled loss")
    m.K = mutable(problem.k, "how many of the worst count")
    m.M = mutable(one_m(problem, bounds), "big M")

    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    m.eta = pyo.Var(m.LABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each labelled point")
    m.d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 if the point is in the positive class")
    m.f = pyo.Expression(range(len(x)), initialize=dict(enumerate(affine_rows(x, m.w, plus=m.b))), doc="w'x + b")

    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.f[i] + m.eta[i] >= 1, doc="labelled points")
    parts.add_knowledge(m, problem, bounds)  # a balance, links or a count, if any was asked for
    m.norm = pyo.Constraint(expr=squared_norm(m.w) <= 1, doc="w lies in the unit ball")
    alpha = [m.f[j] + m.M * (1 - m.d[j]) for j in m.UNLABELLED]
    beta = [-m.f[j] + m.M * m.d[j] for j in m.UNLABELLED]
    m.worst = sum_largest(alpha + beta, m.K, weights=both_rows(problem))  # Lemma 2: s + u ≥ α, β; total = K s + Σ u
    m.loss = pyo.Objective(expr=weighted_sum(m, m.eta) + m.C * (m.worst.total - m.K * m.M), doc="Eq. 23's, less C K M")
    return m


def one_m(problem: SMKM, bounds: Bounds) -> float:
    if problem.big_m == "per-row":
        raise InputError(f"Eq. 22 and 23 need one M for all rows; for {option('big_m', 'per-row')} use `compact`")
    return float(chosen_m(problem, bounds, "global")[0])


def both_rows(problem: SMKM) -> np.ndarray | None:
    """The weights of the 2U rows, if the points have any."""
    return problem.weights_at(np.tile(problem.unlabelled, 2))


def latex(problem: SMKM) -> dict[str, str]:
    rows = {
        "worst.cover": r"f_j + M (1 - d_j) \le s + u_j, \quad -f_j + M d_j \le s + u_{j+U}",
        "worst.u": r"u_n \ge 0",
    }
    return parts.latex(problem, loss.latex(problem, r"(K s + \sum_n u_n - K M)"), rows)


def encode(m: Model, problem: SMKM, point: Point) -> None:
    """For Eq. 22 too."""
    f, d = parts.encode(m, problem, point)
    assign_largest(m.worst, np.concatenate([f + m.M.value * (1 - d), -f + m.M.value * d]), problem.k)
