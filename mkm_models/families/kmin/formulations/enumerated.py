"""Eq. 19 of Dong et al., before Lemma 2 makes it small."""

import pyomo.environ as pyo

from ....blocks import affine_rows, squared_norm, subset_sums
from ....core.formulation import Model
from ..nonlinear import NMKM
from ..problem import MaximumKMin
from .variables import latex_of_classifier


def enumerated(problem: MaximumKMin) -> Model:
    """Eq. 19, with Eq. 10's row for every subset of K points. K decides which rows there are, so it is not mutable.

    min  θ
    s.t. β_n ≥ -t_n f_n             every point n
         Σ_{n in S} β_n ≤ θ         every set S of K points
         the weights have a norm of at most 1
    """
    t = problem.data.y
    m = pyo.ConcreteModel(problem.name)
    m.POINTS = pyo.RangeSet(0, len(t) - 1, doc="training points")
    m.K = pyo.Param(initialize=problem.k, doc="how many of the worst count")
    if isinstance(problem, NMKM):
        domain = pyo.NonNegativeReals if problem.nonnegative else pyo.Reals
        m.a = weights = pyo.Var(m.POINTS, domain=domain, doc="weight of each point")
    else:
        m.FEATURES = pyo.RangeSet(0, problem.data.x.shape[1] - 1, doc="features")
        m.w = weights = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    f = affine_rows(t[:, None] * problem.gains, weights, plus=m.b)

    m.norm = pyo.Constraint(expr=squared_norm(weights) <= 1, doc="the weights lie in the unit ball")
    m.worst = subset_sums([-int(t[n]) * f[n] for n in m.POINTS], problem.k, problem.weights_at())
    m.loss = pyo.Objective(expr=m.worst.total, doc="largest sum of K losses")
    return m


def latex(problem: MaximumKMin) -> dict[str, str]:
    return {
        "loss": r"\theta",
        "worst.cover": r"\beta_n \ge -t_n f_n",
        "worst.subset": r"\sum_{n \in S} \beta_n \le \theta \quad \forall S : |S| = K",
        **latex_of_classifier(problem),
    }
