"""Maximum margin clustering with one binary a point, exactly."""

import numpy as np
import pyomo.environ as pyo

from ....blocks import affine_rows, squared_norm
from ....blocks.aliases import Row
from ....blocks.variables import assign
from ....core.formulation import Model
from ....core.problem import Point
from ...common import knowledge_rows
from ..problem import MMC
from . import margins, pairs
from .pairs import DOC


def compact(problem: MMC, upper: float) -> Model:
    """The problem of Xu et al. as an MIQP in y. M = yyᵀ holds by construction, so L1, L2 and S2 have no rows.

    min  wᵀw + 2C Σ ξ_i
    s.t. ±wᵀφ_i + ξ_i + M_i (1 ∓ y_i) / 2 ≥ 1,  ξ ≥ 0,  y_i = ±1
         |Σ y_i| ≤ N - 2  (L3)       |Σ y_i| ≤ ℓ  (L4)       y_i as given  (S1)
    """
    size = problem.size
    limit = problem.limit
    given = problem.data.y.tolist()
    m = pyo.ConcreteModel("mmc")
    m.POINTS = pyo.RangeSet(0, size - 1, doc="points")
    m.d = pyo.Var(m.POINTS, domain=pyo.Binary, doc="1 if the point is in the positive cluster")
    m.y = pyo.Expression(m.POINTS, rule=lambda m, i: 2 * m.d[i] - 1, doc="label of each point")
    reference, its_label = problem.reference
    if problem.symmetric or any(given):  # y and -y are the same clustering
        m.d[reference].bounds = (1, 1) if its_label > 0 else (0, 0)
    knowledge_rows.add_row_weights(m, problem)
    margins.declare_classifier(m, problem, upper)  # C and the big M_i; w, ξ and f
    score = affine_rows(problem.features, m.w)

    m.L3 = pyo.Constraint(expr=(2 - size, sum(m.y.values()), size - 2), doc=DOC["L3"])
    m.L4 = pyo.Constraint(
        expr=(-limit, sum(p * y for p, y in zip(problem.multiplicity.tolist(), m.y.values())), limit), doc=DOC["L4"]
    )
    knowledge_rows.add_links_and_count(m, problem, m.d)
    if any(given):
        m.S1 = pyo.Constraint(np.flatnonzero(given).tolist(), rule=lambda m, i: m.y[i] == given[i], doc="given labels")
    m.scored = pyo.Constraint(m.POINTS, rule=lambda m, i: m.f[i] - score[i] == 0, doc="f_i = w'phi(x_i)")

    @m.Constraint(m.POINTS, doc="the margin of a point with y_i = 1")
    def positive(m: Model, i: int) -> Row:
        return m.f[i] + m.xi[i] + m.M[i] * (1 - m.y[i]) / 2 >= 1

    @m.Constraint(m.POINTS, doc="the margin of a point with y_i = -1")
    def negative(m: Model, i: int) -> Row:
        return -m.f[i] + m.xi[i] + m.M[i] * (1 + m.y[i]) / 2 >= 1

    loss = 2 * m.C * knowledge_rows.weighted_sum(m, m.xi) if problem.soft else 0
    m.omega = pyo.Objective(expr=squared_norm(m.w) + loss, doc="inverse squared margin, plus 2C times the hinge loss")
    return pairs.leave_out(m, problem)


def latex(problem: MMC) -> dict[str, str]:
    return margins.latex(problem) | {
        "L3": r"2 - N \le \sum_i y_i \le N - 2 \quad (\mathcal L_3)",
        "L4": r"-\ell \le \sum_i y_i \le \ell \quad (\mathcal L_4)",
        "S1": r"y_i \text{ as given} \quad (\mathcal S_1)",
        **knowledge_rows.LATEX,
        "d": r"y_i \in \{-1, 1\}",
    }


def encode(m: Model, problem: MMC, point: Point) -> None:
    assign(m.d, margins.encode(m, problem, point, turned=problem.symmetric) > 0)
