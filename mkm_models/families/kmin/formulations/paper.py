"""Eq. 20 of Dong et al., as the text means it and as it is printed, and the linear classifier of their Fig. 1."""

import numpy as np
import pyomo.environ as pyo

from ....blocks import affine_rows, mutable, squared_norm, sum_largest
from ....core.formulation import Model
from ....errors import InputError
from ....spelling import option
from ...common.knowledge_rows import with_weights
from ..nonlinear import NMKM
from ..problem import LMKM, MaximumKMin
from .variables import latex_of_classifier


def paper(problem: NMKM, *, sign: int = -1) -> Model:
    """Eq. 20 of Dong et al., with the loss -t_n f_n of their text.

    min  K s + Σ u_n
    s.t. s + u_n ≥ -t_n f_n,  u_n ≥ 0                 every point n
         f_n = Σ_{i ≠ n} a_i s(x_n, x_i) t_i + b      Eq. 18
         aᵀa ≤ 1,  and if asked a ≥ 0
    """
    t = problem.data.y.tolist()
    similarity = problem.similarity.training()  # s(x_n, x_i)
    np.fill_diagonal(similarity, 0)  # i ≠ n

    m = pyo.ConcreteModel("nmkm")
    m.POINTS = pyo.RangeSet(0, len(t) - 1, doc="training points")
    m.K = mutable(problem.k, "how many of the worst count")

    m.a = pyo.Var(m.POINTS, domain=pyo.NonNegativeReals if problem.nonnegative else pyo.Reals, doc="weight of a point")
    m.b = pyo.Var(doc="bias")
    f = affine_rows(similarity * t, m.a, plus=m.b)

    m.norm = pyo.Constraint(expr=squared_norm(m.a) <= 1, doc="the weights lie in the unit ball")
    m.worst = sum_largest([sign * t[n] * f[n] for n in m.POINTS], m.K, weights=problem.weights_at())  # Lemma 2
    m.loss = pyo.Objective(expr=m.worst.total, doc="sum of the K largest losses")
    return m


def literal(problem: NMKM) -> Model:
    """Eq. 20 as printed, with +t_n f_n for the loss. Its solution is the mirror image of the classifier."""
    if problem.nonnegative:
        raise InputError(f"`literal` with {option('nonnegative')} is no mirror image of the problem; use `paper`")
    return paper(problem, sign=+1)


def linear(problem: LMKM) -> Model:
    """Eq. 20 for f_n = wᵀx_n + b.

    min  K s + Σ u_n
    s.t. s + u_n ≥ -t_n f_n,  u_n ≥ 0      every point n
         wᵀw ≤ 1
    """
    x = problem.data.x
    t = problem.data.y.tolist()
    m = pyo.ConcreteModel("lmkm")
    m.POINTS = pyo.RangeSet(0, len(t) - 1, doc="training points")
    m.FEATURES = pyo.RangeSet(0, x.shape[1] - 1, doc="features")
    m.K = mutable(problem.k, "how many of the worst count")

    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    f = affine_rows(x, m.w, plus=m.b)

    m.norm = pyo.Constraint(expr=squared_norm(m.w) <= 1, doc="the weights lie in the unit ball")
    m.worst = sum_largest([-t[n] * f[n] for n in m.POINTS], m.K, weights=problem.weights_at())
    m.loss = pyo.Objective(expr=m.worst.total, doc="sum of the K largest losses")
    return m


def latex(problem: MaximumKMin, sign: str = "-") -> dict[str, str]:
    rows = {
        "loss": with_weights(problem, r"K s + \sum_n u_n"),
        "worst.cover": rf"s + u_n \ge {sign}t_n f_n",
        "worst.u": r"u_n \ge 0",
    }
    return rows | latex_of_classifier(problem)
