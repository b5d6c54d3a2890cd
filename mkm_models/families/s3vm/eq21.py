"""The S3VM as Dong et al. print it."""

import numpy as np
import pyomo.environ as pyo

from ...blocks import affine_rows, mutable, mutable_for_each
from ...blocks.aliases import Row
from ...blocks.variables import assign, values
from ...core.formulation import Model
from ...core.problem import Point
from ..semisupervised.bounds import Bounds, chosen_m
from ..semisupervised.formulations import parts
from . import loss
from .problem import S3VM


def paper(problem: S3VM, bounds: Bounds) -> Model:
    """Eq. 21 of Dong et al.

    min  C₁ Σ η_i + C₂ Σ (ξ_j + z_j) + wᵀw
    s.t. y_i f_i + η_i ≥ 1                 labelled i
         f_j + ξ_j + M (1 - d_j) ≥ 1       unlabelled j
         -f_j + z_j + M d_j ≥ 1
         η, ξ, z ≥ 0,  d binary,  with f = wᵀx + b
    """
    x = problem.features - bounds.centre
    y = problem.data.y.tolist()
    m = parts.with_sets(problem)

    m.C1 = mutable(problem.c1, "weight of the labelled loss")
    m.C2 = mutable(problem.c2, "weight of the unlabelled loss")
    m.M = mutable_for_each(m.UNLABELLED, chosen_m(problem, bounds, "global"), "big M, by default the same for all")

    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    m.eta = pyo.Var(m.LABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each labelled point")
    m.d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 if the point is in the positive class")
    m.xi = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of the point as a positive one")
    m.z = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of the point as a negative one")
    m.f = pyo.Expression(range(len(x)), initialize=dict(enumerate(affine_rows(x, m.w, plus=m.b))), doc="w'x + b")

    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.f[i] + m.eta[i] >= 1, doc="labelled points")
    parts.add_knowledge(m, problem, bounds)  # a balance, links or a count, if any was asked for

    @m.Constraint(m.UNLABELLED, doc="the margin of a point in the positive class")
    def positive(m: Model, j: int) -> Row:
        return m.f[j] + m.xi[j] + m.M[j] * (1 - m.d[j]) >= 1

    @m.Constraint(m.UNLABELLED, doc="the margin of a point in the negative class")
    def negative(m: Model, j: int) -> Row:
        return -m.f[j] + m.z[j] + m.M[j] * m.d[j] >= 1

    loss.add_objective(m, problem, {j: m.xi[j] + m.z[j] for j in m.UNLABELLED})  # C₁ Σ η + C₂ Σ of these + wᵀw
    return m


def latex(problem: S3VM) -> dict[str, str]:
    big = "M_j" if problem.big_m == "per-row" else "M"
    rows = {
        "positive": rf"f_j + \xi_j + {big} (1 - d_j) \ge 1",
        "negative": rf"-f_j + z_j + {big} d_j \ge 1",
        "xi": r"\xi_j \ge 0",
        "z": r"z_j \ge 0",
    }
    return parts.latex(problem, loss.latex(problem, r"(\xi_j + z_j)"), rows)


def encode(m: Model, problem: S3VM, point: Point) -> None:
    f, d = parts.encode(m, problem, point)
    assign(m.xi, np.maximum(0, 1 - f - values(m.M) * (1 - d)))
    assign(m.z, np.maximum(0, 1 + f - values(m.M) * d))
