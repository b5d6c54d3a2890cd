"""The squared-hinge S3VM with a binary for each unlabelled point."""

import pyomo.environ as pyo

from ....blocks import affine_rows, mutable_for_each
from ....core.formulation import Model
from ...common import knowledge_rows
from ..problem import L2S3VM
from . import parts


def compact(problem: L2S3VM, upper: float) -> Model:
    """A convex MIQP, with Q = (K + diag(1 / 2C))⁻¹. M_j is 1 plus the largest |v_j| at an objective of `upper`.

    min  vᵀQv / 2
    s.t. y_i v_i ≥ 1                                          labelled i
         v_j + M_j (1 - d_j) ≥ 1,  -v_j + M_j d_j ≥ 1         unlabelled j
         Σ v_j = U mean(y),  d binary
    """
    y = problem.data.y.tolist()
    m = parts.with_sets(problem)
    m.M = mutable_for_each(m.UNLABELLED, 1 + parts.reach(problem, upper)[problem.unlabelled], "big M of each point")
    m.v = pyo.Var(m.POINTS, doc="the target of each point")
    m.d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 if the point is in the positive class")
    pull = affine_rows(problem.signed_qp.q, m.v)

    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.v[i] >= 1, doc="y_i v_i >= 1")
    m.positive = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.v[j] + m.M[j] * (1 - m.d[j]) >= 1, doc="if d_j = 1")
    m.negative = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: -m.v[j] + m.M[j] * m.d[j] >= 1, doc="if d_j = 0")
    parts.add_balance(m, problem)
    knowledge_rows.add_links_and_count(m, problem, m.d)
    m.loss = pyo.Objective(expr=sum(m.v[n] * pull[n] for n in m.POINTS) / 2, doc="v'Qv / 2")
    return m


def latex(problem: L2S3VM) -> dict[str, str]:
    rows = {"positive": r"v_j + M_j (1 - d_j) \ge 1", "negative": r"-v_j + M_j d_j \ge 1"}
    return {
        "loss": r"\tfrac12 v^\top Q v",
        **rows,
        **parts.latex(problem),
        **knowledge_rows.LATEX,
        "d": r"d_j \in \{0, 1\}",
    }
