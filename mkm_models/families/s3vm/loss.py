"""The S3VM's objective in a model: C₁ Σ η_i + C₂ Σ hinge(g_j) + the size of w."""

import numpy as np
import pyomo.environ as pyo

from ...blocks import mutable, squared_norm
from ...blocks.aliases import Component, Expression
from ...blocks.variables import assign
from ...core.formulation import Model
from ..common.knowledge_rows import weighted_sum, with_weights
from ..semisupervised.bounds import Bounds
from ..semisupervised.formulations.loss import Loss
from .problem import S3VM


def add_objective(m: Model, problem: S3VM, unlabelled_losses: Component, squares: Expression = None) -> None:
    """The size of w is `squares`, by default wᵀw; or for the 1-norm Σ v_k, with v_k ≥ ±w_k."""
    size = squared_norm(m.w) if squares is None else squares
    if problem.norm == 1:
        m.v = pyo.Var(m.FEATURES, domain=pyo.NonNegativeReals, doc="absolute value of each weight")
        m.absolute = pyo.Constraint(m.FEATURES, [-1, 1], rule=lambda m, k, s: m.v[k] >= s * m.w[k], doc="v >= |w|")
        size = pyo.quicksum(m.v.values())
    total = m.C1 * weighted_sum(m, m.eta) + m.C2 * weighted_sum(m, unlabelled_losses) + size
    m.loss = pyo.Objective(expr=total, doc="the problem's objective")


def latex(problem: S3VM, unlabelled_loss: str, squares: str = r"w^\top w") -> dict[str, str]:
    size = squares if problem.norm == 2 else r"\sum_k v_k"
    total = with_weights(problem, rf"C_1 \sum_i \eta_i + C_2 \sum_j {unlabelled_loss} + {size}")
    return {"loss": total, "absolute": r"v_k \ge -w_k, \quad v_k \ge w_k"}


class _HingeLoss(Loss[S3VM]):
    def add_params(self, m: Model, problem: S3VM) -> None:
        m.C1 = mutable(problem.c1, "weight of the labelled loss")
        m.C2 = mutable(problem.c2, "weight of the unlabelled loss")

    def useful_margin(self, bounds: Bounds) -> np.ndarray:
        return np.ones(len(bounds.reach))

    def add_in_margins(self, m: Model, problem: S3VM, g: Component) -> None:
        m.xi = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each unlabelled point")
        m.hinge = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: g[j] + m.xi[j] >= 1, doc="g_j + xi_j >= 1")
        add_objective(m, problem, m.xi)

    def encode_margins(self, m: Model, problem: S3VM, g: np.ndarray) -> np.ndarray:
        assign(m.xi, np.maximum(0, 1 - g))
        return np.minimum(g, 1)

    def add_level(self, m: Model, problem: S3VM, bounds: Bounds, domain: Component) -> float:
        m.t.setub(1.0)
        return 1.0

    def add_in_capped(self, m: Model, problem: S3VM, squares: Expression) -> None:
        add_objective(m, problem, {j: 1 - m.t[j] for j in m.UNLABELLED}, squares)

    def encode_level(self, m: Model, problem: S3VM, g: np.ndarray) -> float:
        return 1.0

    def latex_in_margins(self, problem: S3VM, g: str = "g_j") -> dict[str, str]:
        return latex(problem, r"\xi_j") | {"hinge": rf"{g} + \xi_j \ge 1", "xi": r"\xi_j \ge 0"}

    def latex_in_capped(self, problem: S3VM, squares: str) -> dict[str, str]:
        return latex(problem, "(1 - t_j)", squares) | {"t": r"t_j \le \bar s = 1"}


LOSS = _HingeLoss()
