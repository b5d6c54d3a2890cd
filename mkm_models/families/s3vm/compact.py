"""The S3VM with one loss and one M for each unlabelled point."""

import numpy as np
import pyomo.environ as pyo

from ...blocks import mutable_for_each
from ...blocks.aliases import Row
from ...blocks.variables import assign
from ...core.formulation import Model
from ...core.problem import Point
from ..semisupervised.bounds import Bounds, chosen_m
from ..semisupervised.formulations import parts
from . import loss
from .problem import S3VM


def compact(problem: S3VM, bounds: Bounds) -> Model:
    """Eq. 21 with one slack a point, since only one of its two rows is ever in force.

    min  C₁ Σ η_i + C₂ Σ ξ_j + wᵀw
    s.t. f_j + ξ_j + M_j (1 - d_j) ≥ 1,  -f_j + ξ_j + M_j d_j ≥ 1
    """
    m = parts.supervised_part(loss.LOSS, problem, bounds)
    parts.add_labels(m, problem, bounds)
    m.M = mutable_for_each(m.UNLABELLED, chosen_m(problem, bounds, "per-row"), "big M of each point")
    m.xi = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each unlabelled point")

    @m.Constraint(m.UNLABELLED, doc="the margin of a point in the positive class")
    def positive(m: Model, j: int) -> Row:
        return m.f[j] + m.xi[j] + m.M[j] * (1 - m.d[j]) >= 1

    @m.Constraint(m.UNLABELLED, doc="the margin of a point in the negative class")
    def negative(m: Model, j: int) -> Row:
        return -m.f[j] + m.xi[j] + m.M[j] * m.d[j] >= 1

    loss.add_objective(m, problem, m.xi)
    return m


def latex(problem: S3VM) -> dict[str, str]:
    rows = {
        "positive": r"f_j + \xi_j + M_j (1 - d_j) \ge 1",
        "negative": r"-f_j + \xi_j + M_j d_j \ge 1",
        "xi": r"\xi_j \ge 0",
    }
    return parts.latex(problem, loss.latex(problem, r"\xi_j"), rows)


def encode(m: Model, problem: S3VM, point: Point) -> None:
    assign(m.xi, np.maximum(0, 1 + parts.big_m_losses(m, problem, point)))
