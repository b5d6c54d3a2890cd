"""The squared-hinge S3VM as its authors state it: continuous, and not convex."""

from typing import Any

import pyomo.environ as pyo

from ....blocks import affine_rows
from ..problem import L2S3VM
from . import parts


def qcqp(problem: L2S3VM, upper: float) -> Any:
    """The problem of Piccialli et al., with Q = (K + diag(1 / 2C))⁻¹. `upper` is the objective of some solution.

    min  vᵀQv / 2
    s.t. y_i v_i ≥ 1              labelled i
         v_j² ≥ 1                 unlabelled j
         Σ v_j = U mean(y)        the balance
    """
    y, reach = problem.data.y.tolist(), parts.reach(problem, upper).tolist()
    m = parts.with_sets(problem)
    m.v = pyo.Var(m.POINTS, bounds={n: (-reach[n], reach[n]) for n in m.POINTS}, doc="the target of each point")
    pull = affine_rows(problem.signed_qp.q, m.v)

    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.v[i] >= 1, doc="y_i v_i >= 1")
    m.outside = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.v[j] ** 2 >= 1, doc="v_j^2 >= 1")
    parts.add_balance(m, problem)
    m.loss = pyo.Objective(expr=sum(m.v[n] * pull[n] for n in m.POINTS) / 2, doc="v'Qv / 2")
    return m


def latex(problem: L2S3VM) -> dict[str, str]:
    return {"loss": r"\tfrac12 v^\top Q v", "outside": r"v_j^2 \ge 1", **parts.LATEX}
