"""The classifier's own variables in the primal models: a or w, and b."""

from ....blocks import assign_largest
from ....blocks.variables import assign, values
from ....core.formulation import Model
from ....core.problem import Point
from ..nonlinear import NMKM
from ..problem import MaximumKMin


def _weights(m: Model) -> Model:
    return m.a if hasattr(m, "a") else m.w


def decode(m: Model, problem: MaximumKMin) -> Point:
    return Point(values(_weights(m)), m.b.value or 0.0)


def encode(m: Model, problem: MaximumKMin, point: Point) -> None:
    assign(_weights(m), point.weights)
    assign(m.b, point.bias)
    assign_largest(m.worst, problem.losses(point), problem.k)


def decode_mirrored(m: Model, problem: MaximumKMin) -> Point:
    """For Eq. 20 as printed, whose variables hold the classifier negated."""
    return decode(m, problem).mirrored()


def encode_mirrored(m: Model, problem: MaximumKMin, point: Point) -> None:
    encode(m, problem, point)
    assign(_weights(m), -point.weights)
    assign(m.b, -point.bias)


def latex_of_classifier(problem: MaximumKMin) -> dict[str, str]:
    if not isinstance(problem, NMKM):
        return {"POINTS": r"f_n = w^\top x_n + b", "norm": r"w^\top w \le 1"}
    lines = {"POINTS": r"f_n = \sum_{i \ne n} a_i\, s(x_n, x_i)\, t_i + b", "norm": r"a^\top a \le 1"}
    return lines | {"a": r"a_i \ge 0"} if problem.nonnegative else lines
