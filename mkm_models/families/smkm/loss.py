"""SMKM's objective in a model: Σ η_i + C Θ_K(-g), with w in the unit ball."""

import numpy as np
import pyomo.environ as pyo

from ...blocks import assign_largest, mutable, squared_norm, sum_largest
from ...blocks.aliases import Component, Expression
from ...blocks.variables import assign
from ...core.formulation import Model
from ..common.knowledge_rows import weighted_sum, with_weights
from ..semisupervised.bounds import Bounds
from ..semisupervised.formulations.loss import Loss
from .problem import SMKM


def add_objective(m: Model, worst: Expression, squares: Expression) -> None:
    m.norm = pyo.Constraint(expr=squares <= 1, doc="w lies in the unit ball")
    m.loss = pyo.Objective(expr=weighted_sum(m, m.eta) + m.C * worst, doc="the problem's objective")


def latex(problem: SMKM, worst: str, squares: str = r"w^\top w") -> dict[str, str]:
    return {"loss": with_weights(problem, rf"\sum_i \eta_i + C {worst}"), "norm": rf"{squares} \le 1"}


class _KMinLoss(Loss[SMKM]):
    def add_params(self, m: Model, problem: SMKM) -> None:
        m.C = mutable(problem.c, "weight of the unlabelled loss")
        m.K = mutable(problem.k, "how many of the worst count")

    def useful_margin(self, bounds: Bounds) -> np.ndarray:
        return bounds.reach

    def add_in_margins(self, m: Model, problem: SMKM, g: Component) -> None:
        m.worst = sum_largest({j: -g[j] for j in m.UNLABELLED}, m.K, weights=problem.weights_at(problem.unlabelled))
        add_objective(m, m.worst.total, squared_norm(m.w))

    def encode_margins(self, m: Model, problem: SMKM, g: np.ndarray) -> np.ndarray:
        assign_largest(m.worst, -g, problem.k)
        return g

    def add_level(self, m: Model, problem: SMKM, bounds: Bounds, domain: Component) -> float:
        cap = min(bounds.cap, problem.level(bounds.reach))
        m.s = pyo.Var(domain=domain, bounds=(None, cap), doc="the K-th smallest margin")
        m.capped = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.t[j] <= m.s, doc="t_j <= s")
        return cap

    def add_in_capped(self, m: Model, problem: SMKM, squares: Expression) -> None:
        count = float(problem.row_weights[problem.unlabelled].sum())
        add_objective(m, (count - m.K) * m.s - weighted_sum(m, m.t), squares)

    def encode_level(self, m: Model, problem: SMKM, g: np.ndarray) -> float:
        level = problem.level(g)
        assign(m.s, level)
        return level

    def latex_in_margins(self, problem: SMKM, g: str = "g_j") -> dict[str, str]:
        return latex(problem, r"(K s + \sum_j u_j)") | {"worst.cover": rf"s + u_j \ge -{g}", "worst.u": r"u_j \ge 0"}

    def latex_in_capped(self, problem: SMKM, squares: str) -> dict[str, str]:
        return latex(problem, r"((U - K) s - \sum_j t_j)", squares) | {"capped": r"t_j \le s", "t": r"t_j \le \bar s"}


LOSS = _KMinLoss()
