"""The classifier in the two exact models: its variables and constants, and their way to and from a Point."""

import numpy as np
import pyomo.environ as pyo

from ....blocks import mutable, mutable_for_each
from ....blocks.variables import assign, values
from ....core.constants import CUTOFF_ROOM
from ....core.formulation import Model
from ....core.problem import Point, sign
from ...common.knowledge_rows import with_weights
from ..problem import MMC


def reach(problem: MMC, upper: float) -> np.ndarray:
    """As ‖w‖² ≤ upper at an optimum, |f_i| ≤ √(upper K_ii)."""
    return np.sqrt(upper * (1 + CUTOFF_ROOM) * np.maximum(problem.gram.diagonal(), 0))


def declare_classifier(m: Model, problem: MMC, upper: float) -> None:
    largest = reach(problem, upper).tolist()
    m.FEATURES = pyo.RangeSet(0, problem.features.shape[1] - 1, doc="features of the centred kernel")
    if problem.soft:
        m.C = mutable(problem.c, "weight of the hinge loss")
    m.M = mutable_for_each(m.POINTS, [1 + value for value in largest], "big M of each point")
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.xi = pyo.Var(m.POINTS, bounds=(0, None if problem.soft else 0), doc="hinge loss of each point")
    m.f = pyo.Var(m.POINTS, bounds={i: (-value, value) for i, value in enumerate(largest)}, doc="w'phi(x_i)")


def latex(problem: MMC) -> dict[str, str]:
    return {
        "omega": with_weights(problem, r"w^\top w + 2 C \sum_i \xi_i") if problem.soft else r"w^\top w",
        "scored": r"f_i = w^\top \phi_i",
        "positive": r"f_i + \xi_i + M_i (1 - y_i) / 2 \ge 1",
        "negative": r"-f_i + \xi_i + M_i (1 + y_i) / 2 \ge 1",
        "xi": r"\xi_i \ge 0" if problem.soft else r"\xi_i = 0",
    }


def decode(m: Model, problem: MMC) -> Point:
    labels = sign(np.array([pyo.value(y, exception=False) or 0.0 for y in m.y.values()]))
    side = -1 if hasattr(m, "mirrored") and values(m.mirrored)[0] > 0.5 else 1
    return Point(side * problem.computed.expansion(values(m.w)), 0.0, side * labels)


def encode(m: Model, problem: MMC, point: Point, turned: bool) -> np.ndarray:
    """Set w, f and ξ, and return the model's labels: if `turned`, with the reference point in its cluster."""
    assert point.labels is not None
    reference, its_label = problem.reference
    flip = point.labels[reference] * its_label if turned else 1
    w = flip * point.weights @ problem.features
    assign(m.w, w)
    assign(m.f, problem.features @ w)
    assign(m.xi, np.maximum(0, 1 - problem.margins(point)) if problem.soft else np.zeros(problem.size))
    return flip * point.labels
