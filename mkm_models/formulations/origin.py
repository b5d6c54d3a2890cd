"""What a formulation is, and the record that ties a built model back to its problem."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..problems import Point, Problem


@dataclass(frozen=True)
class Formulation:
    """One way to write a problem.

    `build(problem, bounds)` makes the model. `decode(model)` reads a Point from its variables, and
    `encode(model, point)` writes one into them. `value` turns the model's objective into the problem's.
    """

    model: str
    name: str
    build: Callable[[Any, Any], Any]
    decode: Callable[[Any], Point]
    encode: Callable[[Any, Point], None] | None = None
    latex: str = ""
    value: Callable[[float], float] = float
    big_m: str | None = None  # its default choice of M, if it has one
    exact: bool = True  # False for a relaxation
    mirrored: bool = False
    dual: bool = False


@dataclass(frozen=True, eq=False)
class Origin:
    """The `origin` attribute of a built model.

    `bounds` is a `Bounds` for SMKM and the S3VM, and an upper bound on the optimum for clustering.
    `assumes` says what the model's constants rest on, which a change to the model can make false.
    `options` are the formulation's further arguments.
    """

    problem: Problem
    formulation: Formulation
    bounds: Any = None
    assumes: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Origin":
        return self


def values(variable: Any) -> np.ndarray:
    """The values of an indexed variable. One that no constraint uses has none, and counts as 0."""
    return np.array([member.value or 0.0 for member in variable.values()], dtype=float)


def assign(variable: Any, numbers: Any) -> None:
    for member, number in zip(variable.values(), np.atleast_1d(numbers).tolist(), strict=True):
        member.set_value(float(number), skip_validation=True)


def assign_largest(block: Any, losses: np.ndarray, k: int) -> None:
    """The optimal values of a `sum_largest` or `subset_sums` block for these losses."""
    ranked = np.sort(losses)[::-1]
    if hasattr(block, "beta"):
        assign(block.beta, losses)
        assign(block.total, ranked[:k].sum())
    else:
        assign(block.s, ranked[k - 1])
        assign(block.u, np.maximum(losses - ranked[k - 1], 0))
