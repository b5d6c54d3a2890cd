"""SMKM as Dong et al. print it, before Lemma 2."""

import pyomo.environ as pyo

from ...blocks import affine_rows, mutable, squared_norm, subset_sums
from ...core.formulation import Model
from ..common.knowledge_rows import weighted_sum
from ..semisupervised.bounds import Bounds
from ..semisupervised.formulations import parts
from . import loss
from .eq23 import both_rows, one_m
from .problem import SMKM


def enumerated(problem: SMKM, bounds: Bounds) -> Model:
    """Eq. 22 of Dong et al. with Eq. 10's subsets, less its constant C K M. K decides the rows, so it is not mutable.

    min  Σ η_i + C (θ - K M)
    s.t. y_i f_i + η_i ≥ 1                                       labelled i
         f_j + M (1 - d_j) ≤ β_j,  -f_j + M d_j ≤ β_{j+U}        unlabelled j
         Σ_{n in S} β_n ≤ θ                                      every set S of K of the 2U
         wᵀw ≤ 1,  η ≥ 0,  d binary,  with f = wᵀx + b
    """
    x = problem.features - bounds.centre
    y = problem.data.y.tolist()
    m = parts.with_sets(problem)

    m.C = mutable(problem.c, "weight of the unlabelled loss")
    m.K = pyo.Param(initialize=problem.k, doc="how many of the worst count")
    m.M = mutable(one_m(problem, bounds), "big M")

    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    m.eta = pyo.Var(m.LABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each labelled point")
    m.d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 if the point is in the positive class")
    m.f = pyo.Expression(range(len(x)), initialize=dict(enumerate(affine_rows(x, m.w, plus=m.b))), doc="w'x + b")

    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.f[i] + m.eta[i] >= 1, doc="labelled points")
    parts.add_knowledge(m, problem, bounds)  # a balance, links or a count, if any was asked for
    m.norm = pyo.Constraint(expr=squared_norm(m.w) <= 1, doc="w lies in the unit ball")
    as_negative = [m.f[j] + m.M * (1 - m.d[j]) for j in m.UNLABELLED]
    as_positive = [-m.f[j] + m.M * m.d[j] for j in m.UNLABELLED]
    m.worst = subset_sums(as_negative + as_positive, problem.k, both_rows(problem))  # Eq. 10: β ≥ these; total = θ
    m.loss = pyo.Objective(expr=weighted_sum(m, m.eta) + m.C * (m.worst.total - m.K * m.M), doc="Eq. 22's, less C K M")
    return m


def latex(problem: SMKM) -> dict[str, str]:
    rows = {
        "worst.cover": r"f_j + M (1 - d_j) \le \beta_j, \quad -f_j + M d_j \le \beta_{j+U}",
        "worst.subset": r"\sum_{n \in S} \beta_n \le \theta \quad \forall S : |S| = K",
    }
    return parts.latex(problem, loss.latex(problem, r"(\theta - K M)"), rows)
