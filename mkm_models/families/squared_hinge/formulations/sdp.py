"""The basic semidefinite relaxation of the squared-hinge S3VM."""

import itertools

import numpy as np
import pyomo.environ as pyo

from ....blocks import dot, psd
from ....blocks.aliases import Expression
from ....core.formulation import Model
from ..problem import L2S3VM
from . import parts


def sdp(problem: L2S3VM) -> Model:
    """`qcqp` with V in place of vvᵀ. The method `branch-and-cut` starts from this relaxation.

    min  ⟨Q, V⟩ / 2
    s.t. y_i v_i ≥ 1,  V_jj ≥ 1,  Σ v_j = U mean(y)
         [[1, vᵀ], [v, V]] ⪰ 0
    """
    y = problem.data.y.tolist()
    size = len(problem.data)
    q = problem.signed_qp.q
    m = parts.with_sets(problem)
    m.PAIRS = pyo.Set(initialize=list(itertools.combinations_with_replacement(range(size), 2)), doc="pairs i <= j")
    m.v = pyo.Var(m.POINTS, doc="the target of each point")
    m.V = pyo.Var(m.PAIRS, doc="stands for v_i v_j")

    def lifted(i: int, j: int) -> Expression:
        if i == 0:
            return 1 if j == 0 else m.v[j - 1]
        return m.V[i - 1, j - 1]

    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.v[i] >= 1, doc="y_i v_i >= 1")
    m.outside = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.V[j, j] >= 1, doc="V_jj >= 1")
    parts.add_balance(m, problem)
    parts.add_links(m, problem, lambda i, j: m.V[i, j])  # a count of signs has no row in v and V, so it is relaxed away
    m.semidefinite = psd(size + 1, lifted, doc="[[1, v'], [v, V]] is PSD")
    m.loss = pyo.Objective(expr=dot((q - np.diag(q.diagonal()) / 2)[np.triu_indices(size)], m.V), doc="<Q, V> / 2")
    return m


def latex(problem: L2S3VM) -> dict[str, str]:
    cone = r"\begin{pmatrix} 1 & v^\top \\ v & V \end{pmatrix} \succeq 0"
    return {
        "loss": r"\tfrac12 \langle Q, V \rangle",
        "outside": r"V_{jj} \ge 1",
        **parts.latex(problem, "V_{ij}"),
        "semidefinite": cone,
    }
