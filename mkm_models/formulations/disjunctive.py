"""SMKM and the S3VM with the choice of class stated as logic: disjunctions, indicators or SOS1 sets.

Each bounds a point's signed margin g_j by f_j in the positive class, and by -f_j in the negative one.
"""

from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.gdp import Disjunct, Disjunction

from .. import blocks
from ..problems import SMKM, Bounds, Point, SemiSupervised
from . import semi
from .origin import assign, assign_largest


def _minimise(m: Any, problem: SemiSupervised, margin: Any) -> Any:
    """The problem's objective, in terms of the unlabelled points' signed margins."""
    if isinstance(problem, SMKM):
        m.worst = blocks.sum_largest({j: -margin[j] for j in m.UNLABELLED}, problem.k)
        return semi.minimise(m, problem, m.worst.total)
    m.xi = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each unlabelled point")
    m.hinge = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: margin[j] + m.xi[j] >= 1, doc="g_j + xi_j >= 1")
    return semi.minimise(m, problem, pyo.quicksum(m.xi.values()))


def _with_margins(problem: SemiSupervised, bounds: Bounds) -> Any:
    m = semi.classifier(problem, bounds)
    top = bounds.reach if isinstance(problem, SMKM) else np.ones(len(bounds.reach))
    ranges = dict(zip(m.UNLABELLED, zip((-bounds.reach).tolist(), top.tolist())))
    m.g = pyo.Var(m.UNLABELLED, bounds=ranges, doc="signed margin of each unlabelled point")
    return _minimise(m, problem, m.g)


def disjunctions(problem: SemiSupervised, bounds: Bounds) -> Any:
    """The generalised disjunctive program, not yet transformed. f_j gets a variable, since the hull needs bounds."""
    m = _with_margins(problem, bounds)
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
    def label(m: Any, j: int) -> Any:
        return m.d[j] == m.positive[j].binary_indicator_var

    return m


def gdp_bigm(problem: SemiSupervised, bounds: Bounds) -> Any:
    """The disjunctions through Pyomo's big-M transformation."""
    m = disjunctions(problem, bounds)
    semi.per_row_m(m, problem, bounds, "per-row")
    constants = {side[j].margin: m.M[j] for side in (m.positive, m.negative) for j in m.UNLABELLED}
    pyo.TransformationFactory("gdp.bigm").apply_to(m, bigM=constants)
    return m


def gdp_hull(problem: SemiSupervised, bounds: Bounds) -> Any:
    """The disjunctions through Pyomo's convex-hull transformation."""
    m = disjunctions(problem, bounds)
    pyo.TransformationFactory("gdp.hull").apply_to(m)
    return m


def indicator(problem: SemiSupervised, bounds: Bounds) -> Any:
    """Implications, which SCIP and Gurobi enforce without an M."""
    m = _with_margins(problem, bounds)
    m.positive = blocks.indicator({j: (m.d[j], 1, m.g[j] - m.f[j] <= 0) for j in m.UNLABELLED}, "d_j = 1: g_j <= f_j")
    m.negative = blocks.indicator({j: (m.d[j], 0, m.g[j] + m.f[j] <= 0) for j in m.UNLABELLED}, "d_j = 0: g_j <= -f_j")
    return m


def sos1(problem: SemiSupervised, bounds: Bounds) -> Any:
    """f_j = p_j - n_j with at most one part non-zero, so that g_j = p_j + n_j. No M and no bounds at all.

    A balance has to count the labels, and can put a point on the wrong side: then the parts are free, and tied to d.
    """
    m = semi.classifier(problem, bounds, binaries=problem.balanced)
    domain = pyo.Reals if problem.balanced else pyo.NonNegativeReals
    m.p = pyo.Var(m.UNLABELLED, domain=domain, doc="the point's margin if it is positive, else 0")
    m.n = pyo.Var(m.UNLABELLED, domain=domain, doc="the point's margin if it is negative, else 0")
    m.parts = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.p[j] - m.n[j] == m.f[j], doc="f_j = p_j - n_j")
    if problem.balanced:
        m.not_d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 - d_j")
        m.label = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: m.d[j] + m.not_d[j] == 1, doc="one class")
        m.positive = pyo.SOSConstraint(m.UNLABELLED, rule=lambda m, j: [m.d[j], m.n[j]], sos=1, doc="d_j n_j = 0")
        m.negative = pyo.SOSConstraint(
            m.UNLABELLED, rule=lambda m, j: [m.not_d[j], m.p[j]], sos=1, doc="(1 - d_j) p_j = 0"
        )
    else:
        m.side = pyo.SOSConstraint(m.UNLABELLED, rule=lambda m, j: [m.p[j], m.n[j]], sos=1, doc="p_j n_j = 0")
    return _minimise(m, problem, {j: m.p[j] + m.n[j] for j in m.UNLABELLED})


def encode(m: Any, point: Point) -> None:
    """For `indicator` and `sos1`."""
    f, d = semi.encode(m, point)
    margins, problem = (2 * d - 1) * f, m.origin.problem
    capped = margins if isinstance(problem, SMKM) else np.minimum(margins, 1)
    known = {"g": capped, "p": d * f, "n": (d - 1) * f, "not_d": 1 - d, "xi": 1 - capped}
    for name in known.keys() & set(m.component_map(pyo.Var)):
        assign(m.component(name), known[name])
    if isinstance(problem, SMKM):
        assign_largest(m.worst, -margins, problem.k)
