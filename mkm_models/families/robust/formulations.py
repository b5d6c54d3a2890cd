"""The robust SVM with a binary z_j for giving point j up. The step loss is the ramp without ξ, at half the price."""

import numpy as np
import pyomo.environ as pyo
from pyomo.gdp import Disjunct, Disjunction

from ... import blocks
from ...blocks.aliases import Expression
from ...blocks.variables import assign, values
from ...core.formulation import Model, origin_of
from ...core.problem import Point
from ..common.knowledge_rows import add_row_weights, weighted_sum, with_weights
from .constants import Ranges
from .problem import RSVM


def _classifier(problem: RSVM, ranges: Ranges) -> tuple[Model, list[Expression]]:
    """All but the rows that tie z to the margins. Returns the model, and each y_j f_j + ξ_j.

    min  wᵀw / 2 + C Σ (ξ_j + 2 z_j),  0 ≤ ξ_j ≤ 2        the ramp loss
    min  wᵀw / 2 + C Σ z_j                                the step loss
    """
    m = pyo.ConcreteModel("rsvm")
    y = problem.data.y.tolist()
    m.POINTS = pyo.RangeSet(0, len(y) - 1, doc="training points")
    m.FEATURES = pyo.RangeSet(0, len(ranges.centre) - 1, doc="features")
    m.C = blocks.mutable(problem.c, "weight of the losses")
    add_row_weights(m, problem)
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias, at the mean of the points")
    m.z = pyo.Var(m.POINTS, domain=pyo.Binary, doc="1 if the point is given up")
    f = blocks.affine_rows(problem.features - ranges.centre, m.w, plus=m.b)
    if problem.is_step:
        losses = weighted_sum(m, m.z)
        lifted = [y[j] * f[j] for j in m.POINTS]
    else:
        m.xi = pyo.Var(m.POINTS, bounds=(0, 2), doc="hinge loss of a point that is kept")
        losses = weighted_sum(m, m.xi) + 2 * weighted_sum(m, m.z)
        lifted = [y[j] * f[j] + m.xi[j] for j in m.POINTS]
    m.loss = pyo.Objective(
        expr=0.5 * blocks.squared_norm(m.w) + m.C * losses, doc="half the squared norm, and the losses"
    )
    return m, lifted


def paper(problem: RSVM, ranges: Ranges) -> Model:
    """Brooks's SVMIP1 and SVMIP2, with an M for each point that is derived and not guessed.

    y_j f_j + ξ_j ≥ 1 - M_j z_j
    """
    m, lifted = _classifier(problem, ranges)
    m.M = blocks.mutable_for_each(m.POINTS, ranges.valid_m(problem), "the most by which a margin can fall short of 1")
    m.margin = pyo.Constraint(m.POINTS, rule=lambda m, j: lifted[j] + m.M[j] * m.z[j] >= 1, doc="kept, or given up")
    return m


def strong(problem: RSVM, ranges: Ranges) -> Model:
    """`paper`, within ranges that a good solution and iterated bound tightening give (after Belotti et al., 2016).

    y_j f_j + ξ_j ≥ 1 - M_j z_j,   ξ_j ≤ 2 (1 - z_j),   l ≤ (w, b) ≤ h
    """
    m = paper(problem, ranges)
    for variable, low, high in zip([*m.w.values(), m.b], ranges.low.tolist(), ranges.high.tolist()):
        variable.bounds = low, high
    if not problem.is_step:
        m.pays_once = pyo.Constraint(m.POINTS, rule=lambda m, j: m.xi[j] + 2 * m.z[j] <= 2, doc="no hinge if given up")
    return m


def indicator(problem: RSVM, ranges: Ranges) -> Model:
    """z_j = 0 ⇒ y_j f_j + ξ_j ≥ 1, which the solver enforces with no M."""
    m, lifted = _classifier(problem, ranges)
    m.margin = blocks.indicator({j: (m.z[j], 0, lifted[j] >= 1) for j in m.POINTS}, "a kept point has its margin")
    return m


def gdp(problem: RSVM, ranges: Ranges) -> Model:
    """[z_j = 0 and y_j f_j + ξ_j ≥ 1]  or  [z_j = 1],  as Pyomo disjunctions, through its big-M transformation."""
    m, lifted = _classifier(problem, ranges)
    m.M = blocks.mutable_for_each(m.POINTS, ranges.valid_m(problem), "the most by which a margin can fall short of 1")
    m.kept = Disjunct(m.POINTS, doc="the point is kept")
    m.given_up = Disjunct(m.POINTS, doc="the point is given up")
    for j in m.POINTS:
        m.kept[j].margin = pyo.Constraint(expr=1 - lifted[j] <= 0, doc="it has its margin")
    m.choice = Disjunction(m.POINTS, rule=lambda m, j: [m.kept[j], m.given_up[j]], doc="one or the other")
    m.flag = pyo.Constraint(
        m.POINTS, rule=lambda m, j: m.z[j] == m.given_up[j].binary_indicator_var, doc="z_j says which"
    )
    pyo.TransformationFactory("gdp.bigm").apply_to(m, bigM={m.kept[j].margin: (None, m.M[j]) for j in m.POINTS})
    return m


def latex(name: str, problem: RSVM) -> dict[str, str]:
    losses, lifted = (r"\sum_j z_j", "y_j f_j") if problem.is_step else (r"\sum_j (\xi_j + 2 z_j)", r"y_j f_j + \xi_j")
    big_m = rf"{lifted} \ge 1 - M_j z_j"
    rows = {
        "paper": {"margin": big_m},
        "strong": {"margin": big_m, "pays_once": r"\xi_j + 2 z_j \le 2", "w": r"l \le (w, b) \le h"},
        "indicator": {"margin": rf"z_j = 0 \Rightarrow {lifted} \ge 1"},
        "gdp": {"flag": rf"[z_j = 0,\; {lifted} \ge 1] \;\vee\; [z_j = 1]"},
    }[name]
    objective = with_weights(problem, rf"\tfrac12 w^\top w + C {losses}")
    return {
        "loss": objective,
        **rows,
        "POINTS": r"f_j = w^\top \phi_j + b",
        "xi": r"0 \le \xi_j \le 2",
        "z": r"z_j \in \{0, 1\}",
    }


def decode(m: Model, problem: RSVM) -> Point:
    w = values(m.w)
    return problem.point_near(problem.weights_from(w), (m.b.value or 0.0) - float(w @ origin_of(m).bounds.centre))


def encode(m: Model, problem: RSVM, point: Point) -> None:
    w = problem.w_of(point)
    z = np.isin(np.arange(len(problem.data)), problem.outliers(point))
    assign(m.w, w)
    assign(m.b, point.bias + w @ origin_of(m).bounds.centre)
    assign(m.z, z)
    if not problem.is_step:
        assign(m.xi, problem.losses(problem.margins(point)) * ~z)
    for j in m.POINTS if hasattr(m, "kept") else ():
        m.kept[j].binary_indicator_var.set_value(int(not z[j]))
        m.given_up[j].binary_indicator_var.set_value(int(z[j]))
