"""The classifier's own variables in the primal models: a or w, and b."""

from typing import Any

from ....blocks import assign_largest
from ....blocks.variables import assign, values
from ....core.formulation import Model, origin_of
from ....core.problem import Point
from ..nonlinear import NMKM
from ..problem import MaximumKMin


def _weights(m: Model) -> Any:
    return m.a if hasattr(m, "a") else m.w


def decode(m: Model, problem: MaximumKMin) -> Point:
    return Point(values(_weights(m)), m.b.value or 0.0)


def encode(m: Model, problem: MaximumKMin, point: Point) -> None:
    held = point.mirrored() if origin_of(m).formulation.mirrored else point
    assign(_weights(m), held.weights)
    assign(m.b, held.bias)
    assign_largest(m.worst, problem.losses(point), problem.k)


def latex_of_classifier(problem: MaximumKMin) -> dict[str, str]:
    if not isinstance(problem, NMKM):
        return {"POINTS": r"f_n = w^\top x_n + b", "norm": r"w^\top w \le 1"}
    lines = {"POINTS": r"f_n = \sum_{i \ne n} a_i\, s(x_n, x_i)\, t_i + b", "norm": r"a^\top a \le 1"}
    return lines | {"a": r"a_i \ge 0"} if problem.nonnegative else lines
