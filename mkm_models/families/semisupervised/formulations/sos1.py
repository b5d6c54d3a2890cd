"""The choice of class as SOS1 sets. It has no M and no bounds at all, so no edit can make it false."""

import pyomo.environ as pyo

from ....blocks.variables import assign
from ....core.formulation import Model
from ....core.problem import Point
from ..bounds import Bounds
from ..problem import SemiSupervised
from . import parts
from .loss import Loss


def sos1(loss: Loss, problem: SemiSupervised, bounds: Bounds) -> Model:
    """f_j = p_j - n_j with at most one part non-zero, so that the signed margin is p_j + n_j.

    A balance or a link needs the labels, and can put a point on the wrong side: then the parts are free, and tied to d.
    """
    m = parts.supervised_part(loss, problem, bounds)
    (parts.add_knowledge if problem.by_sign else parts.add_labels)(m, problem, bounds)
    domain = pyo.NonNegativeReals if problem.by_sign else pyo.Reals
    m.p = pyo.Var(m.UNLABELLED, domain=domain, doc="the point's margin if it is positive, else 0")
    m.n = pyo.Var(m.UNLABELLED, domain=domain, doc="the point's margin if it is negative, else 0")
    m.parts = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.p[j] - m.n[j] == m.f[j], doc="f_j = p_j - n_j")
    if not problem.by_sign:
        m.not_d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 - d_j")
        m.label = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.d[j] + m.not_d[j] == 1, doc="one class")
        m.positive = pyo.SOSConstraint(m.UNLABELLED, rule=lambda m, j: [m.d[j], m.n[j]], sos=1, doc="d_j n_j = 0")
        m.negative = pyo.SOSConstraint(m.UNLABELLED, rule=lambda m, j: [m.not_d[j], m.p[j]], sos=1, doc="or p_j = 0")
    else:
        m.side = pyo.SOSConstraint(m.UNLABELLED, rule=lambda m, j: [m.p[j], m.n[j]], sos=1, doc="p_j n_j = 0")
    loss.add_in_margins(m, problem, {j: m.p[j] + m.n[j] for j in m.UNLABELLED})
    return m


def latex(loss: Loss, problem: SemiSupervised) -> dict[str, str]:
    rows = {
        "parts": r"p_j - n_j = f_j",
        "side": r"\mathrm{SOS1}(p_j, n_j), \quad p_j, n_j \ge 0",
        "label": r"d_j + \bar d_j = 1",
        "positive": r"\mathrm{SOS1}(d_j, n_j)",
        "negative": r"\mathrm{SOS1}(\bar d_j, p_j)",
    }
    return parts.latex(problem, loss.latex_in_margins(problem, "(p_j + n_j)"), rows)


def encode(loss: Loss, m: Model, problem: SemiSupervised, point: Point) -> None:
    f, d = parts.encode_margins(loss, m, problem, point)
    assign(m.p, d * f)
    assign(m.n, (d - 1) * f)
    if not problem.by_sign:
        assign(m.not_d, 1 - d)
