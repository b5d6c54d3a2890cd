"""The squared-hinge S3VM as its authors state it: continuous, and not convex."""

import pyomo.environ as pyo

from ....blocks import affine_rows
from ....core.formulation import Model
from ..problem import L2S3VM
from . import parts


def qcqp(problem: L2S3VM, upper: float) -> Model:
    """The problem of Piccialli et al., with Q = (K + diag(1 / 2C))⁻¹. `upper` is the objective of some solution.

    min  vᵀQv / 2
    s.t. y_i v_i ≥ 1              labelled i
         v_j² ≥ 1                 unlabelled j
         Σ v_j = U mean(y)        the balance
    """
    y = problem.data.y.tolist()
    reach = parts.reach(problem, upper).tolist()
    m = parts.with_sets(problem)
    m.v = pyo.Var(m.POINTS, bounds={n: (-reach[n], reach[n]) for n in m.POINTS}, doc="the target of each point")
    pull = affine_rows(problem.signed_qp.q, m.v)

    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.v[i] >= 1, doc="y_i v_i >= 1")
    m.outside = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.v[j] ** 2 >= 1, doc="v_j^2 >= 1")
    parts.add_balance(m, problem)
    parts.add_links(m, problem, lambda i, j: m.v[i] * m.v[j])
    if problem.positives is not None:  # a count needs the signs as variables
        m.sign = pyo.Var(m.UNLABELLED, bounds=(-1, 1), doc="the sign of v_j")
        m.unit = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.sign[j] ** 2 >= 1, doc="sign_j is -1 or 1")
        m.signed = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.sign[j] * m.v[j] >= 1, doc="sign_j v_j >= 1")
        count = (len(m.sign) + sum(m.sign.values())) / 2
        m.positives = pyo.Constraint(
            expr=(problem.positives[0], count, problem.positives[1]), doc="size of the class +1"
        )
    m.loss = pyo.Objective(expr=sum(m.v[n] * pull[n] for n in m.POINTS) / 2, doc="v'Qv / 2")
    return m


def latex(problem: L2S3VM) -> dict[str, str]:
    count = {
        "unit": r"\sigma_j^2 \ge 1, \quad -1 \le \sigma_j \le 1",
        "signed": r"\sigma_j v_j \ge 1",
        "positives": r"\underline P \le \sum_j (1 + \sigma_j) / 2 \le \overline P",
    }
    return {"loss": r"\tfrac12 v^\top Q v", "outside": r"v_j^2 \ge 1", **parts.latex(problem, "v_i v_j"), **count}
