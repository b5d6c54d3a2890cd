"""The choice of class as Pyomo disjunctions, through either of Pyomo's transformations."""

import pyomo.environ as pyo
from pyomo.gdp import Disjunct, Disjunction

from ....blocks import mutable_for_each
from ....blocks.aliases import Row
from ....blocks.variables import assign
from ....core.formulation import Model
from ....core.problem import Point
from ..bounds import Bounds, chosen_m
from ..problem import SemiSupervised
from . import parts
from .loss import Loss


def disjunctions(loss: Loss, problem: SemiSupervised, bounds: Bounds) -> Model:
    """The generalised disjunctive program, not yet transformed. f_j gets a variable, since the hull needs bounds.

    [d_j = 1 and g_j ≤ f_j]  or  [d_j = 0 and g_j ≤ -f_j],  l_j ≤ f_j ≤ h_j
    """
    m = parts.with_signed_margins(loss, problem, bounds)
    ranges = dict(zip(m.UNLABELLED, zip(bounds.low.tolist(), bounds.high.tolist())))
    m.score = pyo.Var(m.UNLABELLED, bounds=ranges, doc="f_j")
    m.scored = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.score[j] == m.f[j], doc="score_j = f_j")
    m.positive = Disjunct(m.UNLABELLED, doc="the point is in the positive class")
    m.negative = Disjunct(m.UNLABELLED, doc="the point is in the negative class")
    for j in m.UNLABELLED:
        m.positive[j].margin = pyo.Constraint(expr=m.g[j] - m.score[j] <= 0, doc="g_j <= f_j")
        m.negative[j].margin = pyo.Constraint(expr=m.g[j] + m.score[j] <= 0, doc="g_j <= -f_j")
    m.side = Disjunction(m.UNLABELLED, rule=lambda m, j: [m.positive[j], m.negative[j]], doc="one class or the other")

    @m.Constraint(m.UNLABELLED, doc="d_j is the indicator of the positive class")
    def label(m: Model, j: int) -> Row:
        return m.d[j] == m.positive[j].binary_indicator_var

    return m


def big_m(loss: Loss, problem: SemiSupervised, bounds: Bounds) -> Model:
    m = disjunctions(loss, problem, bounds)
    m.M = mutable_for_each(m.UNLABELLED, chosen_m(problem, bounds, "per-row"), "big M of each point")
    constants = {side[j].margin: (None, m.M[j]) for side in (m.positive, m.negative) for j in m.UNLABELLED}
    pyo.TransformationFactory("gdp.bigm").apply_to(m, bigM=constants)
    return m


def hull(loss: Loss, problem: SemiSupervised, bounds: Bounds) -> Model:
    m = disjunctions(loss, problem, bounds)
    pyo.TransformationFactory("gdp.hull").apply_to(m)
    return m


def big_m_latex(loss: Loss, problem: SemiSupervised) -> dict[str, str]:
    rows = {"label": r"g_j \le f_j + M_j (1 - d_j), \quad g_j \le -f_j + M_j d_j", "scored": r"l_j \le f_j \le h_j"}
    return parts.latex(problem, loss.latex_in_margins(problem), rows)


def hull_latex(loss: Loss, problem: SemiSupervised) -> dict[str, str]:
    rows = {
        "scored": r"f_j = f_j^+ + f_j^-, \quad g_j = g_j^+ + g_j^-, \quad g_j^+ \le f_j^+, \quad g_j^- \le -f_j^-",
        "label": r"(f_j^+, g_j^+) \in d_j B_j, \quad (f_j^-, g_j^-) \in (1 - d_j) B_j, \quad B_j \text{ a box}",
    }
    return parts.latex(problem, loss.latex_in_margins(problem), rows)


def encode(loss: Loss, m: Model, problem: SemiSupervised, point: Point) -> None:
    f, d = parts.encode_margins(loss, m, problem, point)
    assign(m.score, f)
    hull = pyo.TransformationFactory("gdp.hull")
    for j, positive in zip(m.UNLABELLED, d.tolist()):
        for disjunct, chosen in ((m.positive[j], positive), (m.negative[j], 1 - positive)):
            disjunct.binary_indicator_var.set_value(chosen)
            for variable in () if hasattr(m, "M") else (m.g[j], m.score[j]):  # the hull has a copy for each side
                hull.get_disaggregated_var(variable, disjunct).set_value(chosen * variable.value, skip_validation=True)
