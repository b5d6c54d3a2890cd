"""The named pieces that the models of SMKM and the S3VM share, and the way between their variables and a Point."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ....blocks import affine_rows, squared_norm, sum_largest
from ....blocks.params import mutable
from ....core.formulation import origin_of
from ....core.problem import Point
from ....core.variables import assign, assign_largest, values
from ....errors import InputError
from ....spelling import option
from ..problem import Bounds, SemiSupervised
from ..s3vm import S3VM
from ..smkm import SMKM


def supervised_part(problem: SemiSupervised, bounds: Bounds) -> Any:
    """What Eq. 21 and 23 begin with: the sets, the weights C and K, w, b, f = wᵀx + b, and y_i f_i + η_i ≥ 1."""
    x, y = problem.features - bounds.centre, problem.data.y.tolist()
    m = pyo.ConcreteModel(problem.name)
    m.FEATURES = pyo.RangeSet(0, x.shape[1] - 1, doc="features")
    m.LABELLED = pyo.Set(initialize=problem.labelled.tolist(), doc="labelled points")
    m.UNLABELLED = pyo.Set(initialize=problem.unlabelled.tolist(), doc="unlabelled points")
    if isinstance(problem, SMKM):
        m.C = mutable(problem.c, "weight of the unlabelled loss")
        m.K = mutable(problem.k, "how many of the worst count")
    elif isinstance(problem, S3VM):
        m.C1 = mutable(problem.c1, "weight of the labelled loss")
        m.C2 = mutable(problem.c2, "weight of the unlabelled loss")
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias, at the centre" if bounds.centre.any() else "bias")
    m.eta = pyo.Var(m.LABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each labelled point")
    m.f = pyo.Expression(range(len(x)), initialize=dict(enumerate(affine_rows(x, m.w, plus=m.b))), doc="w'x + b")
    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.f[i] + m.eta[i] >= 1, doc="labelled points")
    return m


def add_balance(m: Any, problem: SemiSupervised) -> None:
    """|Σ (2 d_j - 1) - U mean(y)| ≤ ℓ."""
    if problem.balance is not None:
        low, high = problem.expected_sum - float(problem.balance), problem.expected_sum + float(problem.balance)
        total = 2 * pyo.quicksum(m.d.values()) - len(m.d)
        m.balance = pyo.Constraint(expr=(low, total, high), doc="the labels sum to about U mean(y)")


def add_labels(m: Any, problem: SemiSupervised) -> None:
    """The binaries d, with their balance."""
    m.d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 if the point is in the positive class")
    add_balance(m, problem)


def size_of_w(m: Any, problem: S3VM) -> Any:
    """wᵀw; or for the 1-norm Σ v_k, with v_k ≥ ±w_k."""
    if problem.norm == 2:
        return squared_norm(m.w)
    m.v = pyo.Var(m.FEATURES, domain=pyo.NonNegativeReals, doc="absolute value of each weight")
    m.absolute = pyo.Constraint(m.FEATURES, [-1, 1], rule=lambda m, k, s: m.v[k] >= s * m.w[k], doc="v >= |w|")
    return pyo.quicksum(m.v.values())


def add_loss_of_margins(m: Any, problem: SemiSupervised, g: Any) -> None:
    """The problem's objective in the unlabelled points' signed margins g_j = (2 d_j - 1) f_j."""
    if isinstance(problem, SMKM):
        m.worst = sum_largest({j: -g[j] for j in m.UNLABELLED}, m.K)
        m.norm = pyo.Constraint(expr=squared_norm(m.w) <= 1, doc="w lies in the unit ball")
        m.loss = pyo.Objective(expr=sum(m.eta.values()) + m.C * m.worst.total, doc="the problem's objective")
    elif isinstance(problem, S3VM):
        m.xi = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each unlabelled point")
        m.hinge = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: g[j] + m.xi[j] >= 1, doc="g_j + xi_j >= 1")
        total = m.C1 * sum(m.eta.values()) + m.C2 * sum(m.xi.values()) + size_of_w(m, problem)
        m.loss = pyo.Objective(expr=total, doc="the problem's objective")


def add_signed_margins(m: Any, problem: SemiSupervised, bounds: Bounds) -> None:
    """The variables g, within the largest |f_j|. The S3VM gains nothing from a margin above 1."""
    top = bounds.reach if isinstance(problem, SMKM) else np.ones(len(bounds.reach))
    ranges = dict(zip(m.UNLABELLED, zip((-bounds.reach).tolist(), top.tolist())))
    m.g = pyo.Var(m.UNLABELLED, bounds=ranges, doc="signed margin of each unlabelled point")


def one_m(problem: SemiSupervised, bounds: Bounds) -> float:
    if problem.big_m == "per-row":
        raise InputError(f"Eq. 22 and 23 need one M for all rows; for {option('big_m', 'per-row')} use `compact`")
    return float(problem.chosen_m(bounds, "global")[0])


def latex(problem: SemiSupervised, loss: str, rows: dict[str, str], squares: str = r"w^\top w") -> dict[str, str]:
    """A model's lines, from its unlabelled `loss` and its own `rows`."""
    if isinstance(problem, S3VM):
        objective = rf"C_1 \sum_i \eta_i + C_2 {loss} + " + (squares if problem.norm == 2 else r"\sum_k v_k")
    else:
        objective = rf"\sum_i \eta_i + C {loss}"
    return {
        "loss": objective,
        "margin": r"y_i f_i + \eta_i \ge 1",
        "eta": r"\eta_i \ge 0",
        **rows,
        "norm": rf"{squares} \le 1",
        "absolute": r"v_k \ge -w_k, \quad v_k \ge w_k",
        "balance": r"U \bar y - \ell \le \sum_j (2 d_j - 1) \le U \bar y + \ell",
        "d": r"d_j \in \{0, 1\}",
    }


def latex_of_margins(problem: SemiSupervised, rows: dict[str, str], g: str = "g_j") -> dict[str, str]:
    """The same for a model that ends with `add_loss_of_margins`."""
    if isinstance(problem, SMKM):
        return latex(
            problem, r"(K s + \sum_j u_j)", {"worst.cover": rf"s + u_j \ge -{g}", "worst.u": r"u_j \ge 0", **rows}
        )
    return latex(problem, r"\sum_j \xi_j", {"hinge": rf"{g} + \xi_j \ge 1", "xi": r"\xi_j \ge 0", **rows})


def decode(m: Any, problem: SemiSupervised) -> Point:
    w = values(m.w)
    bias = (m.b.value or 0.0) - float(w @ origin_of(m).bounds.centre)
    if not hasattr(m, "d"):
        return problem.point_at(problem.weights_from(w), bias)
    return Point(problem.weights_from(w), bias, np.where(values(m.d) > 0.5, 1, -1))


def encode(m: Any, problem: SemiSupervised, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """Set the shared variables, and return f and d at the unlabelled points."""
    assert point.labels is not None
    (labelled, unlabelled), w = problem.margins(point), problem.w_of(point)
    assign(m.w, w)
    assign(m.b, point.bias + w @ origin_of(m).bounds.centre)
    assign(m.eta, np.maximum(0, 1 - labelled))
    for name, numbers in (("d", point.labels > 0), ("v", np.abs(w)), ("q", w**2)):
        if hasattr(m, name):
            assign(m.component(name), numbers)
    return unlabelled * point.labels, (point.labels > 0).astype(float)


def encode_margins(m: Any, problem: SemiSupervised, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """The same for a model that ends with `add_loss_of_margins`."""
    f, d = encode(m, problem, point)
    margins = (2 * d - 1) * f
    if isinstance(problem, SMKM):
        assign_largest(m.worst, -margins, problem.k)
    else:
        margins = np.minimum(margins, 1)
        assign(m.xi, 1 - margins)
    if hasattr(m, "g"):
        assign(m.g, margins)
    return f, d
