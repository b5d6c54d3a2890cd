"""The named pieces that the models of SMKM and the S3VM share, and the way between their variables and a Point."""

import numpy as np
import pyomo.environ as pyo

from ....blocks import affine_rows, dot
from ....blocks.variables import assign, values
from ....core.formulation import Model, origin_of
from ....core.problem import Point
from ...common import knowledge_rows
from ..bounds import Bounds
from ..problem import SemiSupervised, require_moderate_features
from .loss import Loss


def with_sets(problem: SemiSupervised) -> Model:
    """An empty model with its index sets, and the points' weights if they have any."""
    require_moderate_features(problem.features)
    m = pyo.ConcreteModel(problem.name)
    m.FEATURES = pyo.RangeSet(0, problem.features.shape[1] - 1, doc="features")
    m.LABELLED = pyo.Set(initialize=problem.labelled.tolist(), doc="labelled points")
    m.UNLABELLED = pyo.Set(initialize=problem.unlabelled.tolist(), doc="unlabelled points")
    knowledge_rows.add_row_weights(m, problem)
    return m


def supervised_part(loss: Loss, problem: SemiSupervised, bounds: Bounds) -> Model:
    """What Eq. 21 and 23 begin with: the sets, the weights C and K, w, b, f = wᵀx + b, and y_i f_i + η_i ≥ 1."""
    m = with_sets(problem)
    x = problem.features - bounds.centre
    y = problem.data.y.tolist()
    loss.add_params(m, problem)
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias, at the centre" if bounds.centre.any() else "bias")
    m.eta = pyo.Var(m.LABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each labelled point")
    m.f = pyo.Expression(range(len(x)), initialize=dict(enumerate(affine_rows(x, m.w, plus=m.b))), doc="w'x + b")
    m.margin = pyo.Constraint(m.LABELLED, rule=lambda m, i: y[i] * m.f[i] + m.eta[i] >= 1, doc="labelled points")
    return m


def add_knowledge(m: Model, problem: SemiSupervised, bounds: Bounds) -> None:
    """Those that were asked for: |Σ (2 d_j - 1) - U mean(y)| ≤ ℓ or mean(f) = mean(y); the links; and the count."""
    if problem.holds_mean:
        mean = dot(problem.mean_shares @ (problem.features - bounds.centre), m.w) + m.b
        m.balance = pyo.Constraint(expr=mean == problem.mean_label, doc="the unlabelled points' mean f is mean(y)")
    if not hasattr(m, "d"):
        return
    if np.isfinite(problem.limit):
        sizes = problem.multiplicity[problem.unlabelled]
        low = problem.expected_sum - problem.limit
        high = problem.expected_sum + problem.limit
        total = 2 * dot(sizes, m.d) - float(sizes.sum())
        m.balance = pyo.Constraint(expr=(low, total, high), doc="the labels sum to about U mean(y)")
    knowledge_rows.add_links_and_count(m, problem, m.d)


def add_labels(m: Model, problem: SemiSupervised, bounds: Bounds) -> None:
    """The binaries d, with what is known of them."""
    m.d = pyo.Var(m.UNLABELLED, domain=pyo.Binary, doc="1 if the point is in the positive class")
    add_knowledge(m, problem, bounds)


def with_signed_margins(loss: Loss, problem: SemiSupervised, bounds: Bounds) -> Model:
    """The whole problem in variables g_j for (2 d_j - 1) f_j, but for the rows that make them so."""
    m = supervised_part(loss, problem, bounds)
    add_labels(m, problem, bounds)
    ranges = dict(zip(m.UNLABELLED, zip((-bounds.reach).tolist(), loss.useful_margin(bounds).tolist())))
    m.g = pyo.Var(m.UNLABELLED, bounds=ranges, doc="signed margin of each unlabelled point")
    loss.add_in_margins(m, problem, m.g)
    return m


def latex(problem: SemiSupervised, objective: dict[str, str], rows: dict[str, str]) -> dict[str, str]:
    """A model's lines, from those of its `objective` and its own `rows`."""
    balance = knowledge_rows.with_weights(problem, r"U \bar y - \ell \le \sum_j (2 d_j - 1) \le U \bar y + \ell")
    size = {name: objective[name] for name in ("norm", "absolute") if name in objective}
    return {
        "loss": objective["loss"],
        "margin": r"y_i f_i + \eta_i \ge 1",
        "eta": r"\eta_i \ge 0",
        **{name: line for name, line in objective.items() if name not in size},
        **rows,
        **size,
        "balance": r"\operatorname{mean}_j f_j = \bar y" if problem.holds_mean else balance,
        **knowledge_rows.LATEX,
        "d": r"d_j \in \{0, 1\}",
    }


def decode(m: Model, problem: SemiSupervised) -> Point:
    w = values(m.w)
    bias = (m.b.value or 0.0) - float(w @ origin_of(m).bounds.centre)
    if not hasattr(m, "d"):
        scores = problem.features[problem.unlabelled] @ w + bias
        return Point(problem.weights_from(w), bias, problem.best_labels(scores))
    return Point(problem.weights_from(w), bias, np.where(values(m.d) > 0.5, 1, -1))


def encode(m: Model, problem: SemiSupervised, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """Set the shared variables, and return f and d at the unlabelled points."""
    assert point.labels is not None
    (labelled, unlabelled) = problem.margins(point)
    w = problem.w_of(point)
    assign(m.w, w)
    assign(m.b, point.bias + w @ origin_of(m).bounds.centre)
    assign(m.eta, np.maximum(0, 1 - labelled))
    for name, numbers in (("d", point.labels > 0), ("v", np.abs(w)), ("q", w**2)):
        if hasattr(m, name):
            assign(m.component(name), numbers)
    return unlabelled * point.labels, (point.labels > 0).astype(float)


def encode_margins(loss: Loss, m: Model, problem: SemiSupervised, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """The same for a model whose objective is in the signed margins."""
    f, d = encode(m, problem, point)
    useful = loss.encode_margins(m, problem, (2 * d - 1) * f)
    if hasattr(m, "g"):
        assign(m.g, useful)
    return f, d


def big_m_losses(m: Model, problem: SemiSupervised, point: Point) -> np.ndarray:
    """`encode` for `compact`. Returns minus each point's signed margin, or more where M is too small."""
    f, d = encode(m, problem, point)
    return np.maximum(-f - values(m.M) * (1 - d), f - values(m.M) * d)
