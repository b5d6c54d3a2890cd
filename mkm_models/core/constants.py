"""What a model's derived numbers, such as a big M, rest on, and so when a solver's bound on that model is a proof."""

import abc
import math
from typing import Any, Generic, TypeVar, cast

import numpy as np

from ..blocks.variables import values
from ..limits import LARGEST_WEIGHT, ROUNDING
from ..spelling import option
from ..text import listing
from .formulation import Model, changed_params, has_constants, origin_of
from .problem import P, Point
from .run import Run

B = TypeVar("B")
UNSAFE_M = 1e5  # times an integrality tolerance of 1e-6, such an M switches a tenth of a margin off for free
CUTOFF_ROOM = 1e-6  # relative; keeps a point inside the bounds that rest on its own objective


class Constants(Generic[P, B]):
    """The *bounds*, of any type B, are what a formulation is handed to derive its constants from.

    This class itself derives nothing. It trusts a model as it was built, and never after a change.
    """

    #: The rows that can be removed without harm to the derivation.
    optional_rows: frozenset[str] = frozenset()
    #: The Params that hold a big M. With any named, `loosened` must change every other derived number, and an edited
    #: model is then proven with M infinite and without those numbers.
    big_ms: frozenset[str] = frozenset()
    #: The variables whose values move with M, so that a row of the user's on them is about M as it stands.
    shifted: frozenset[str] = frozenset()

    def derive(self, problem: P, run: Run) -> B:
        """Bounds that hold an optimum."""
        return cast(B, None)

    def around(self, problem: P, point: Point) -> B:
        """Bounds that admit `point`."""
        return self.derive(problem, Run())

    def from_json(self, stored: Any) -> B:
        """Bounds as a manifest holds them: a dataclass as a dict, and an array as a list."""
        return cast(B, stored)

    def describe(self, problem: P, model: Model) -> tuple[np.ndarray, str] | None:
        """The model's M values, and where they come from."""
        return None

    def doubt(self, problem: P, model: Model) -> str | None:
        """Why a solver's bound on this model would prove nothing, judged by the constants that it holds now."""
        changed = changed_params(model)
        if not changed or not has_constants(model):
            return None
        return (
            f"{listing(list(changed))} changed after the model was built, and {problem.name} does not say that its "
            "constants still hold, so nothing is proven. Change the problem, and build again."
        )

    def are_chosen(self, problem: P, model: Model) -> bool:
        """Whether the user has set a constant, which is then honoured."""
        return any(name.lower() not in problem.parameters() for name in changed_params(model))

    def loosened(self, bounds: B) -> B:
        """Any bounds that are wider throughout. Comparing the two models shows which numbers are derived."""
        return bounds

    def derives_only_m(self, model: Model) -> bool:
        """Whether M is the coefficient of every binary beside a continuous variable, and nothing else is derived.

        That saves building the second model.
        """
        return False

    # The rest lets a solver's bound on an edited model stand as it is, which saves a second solve with M infinite.

    def plain_variables(self, bounds: B) -> frozenset[str]:
        """The variables whose meaning does not depend on what was derived. The user may add rows on these."""
        return frozenset()

    def after_edit(self, problem: P, bounds: B, value: float, touched: frozenset[str]) -> B | None:
        """Bounds that hold an optimum of the edited model, or None if none can be derived.

        `value` is the objective of a point that satisfies the edits, and `touched` names the variables that they limit.
        """
        return None

    def holds(self, problem: P, model: Model, needed: B) -> bool:
        """Whether the constants that the model holds now are at least as wide as `needed`."""
        return False


def doubt_of_m(used: np.ndarray, valid: np.ndarray) -> str | None:
    """What is wrong with the M that a model holds for each point, given the least values known to be valid."""
    used, valid = np.broadcast_arrays(used, valid)
    short = used < valid * (1 - ROUNDING)
    if short.any():
        return (
            f"M = {used[short].max():.6g} is below the valid value {valid[short].max():.6g}: it may cut off the "
            "optimum, so the solver's bound proves nothing"
        )
    if used.max() >= UNSAFE_M:
        advice = f"the valid M is {valid.max():.6g}" if valid.max() < UNSAFE_M else f"use {option('scale')}"
        return f"M = {used.max():.6g} is so large that solver tolerances make any bound unsafe; {advice}"
    return None


class Cutoff(Constants[P, float], abc.ABC):
    """For models whose Param `M` follows from one number: the objective of some feasible point.

    That suits an objective which bounds the variables by itself, as a norm does, whatever rows the user adds.
    """

    big_ms = frozenset({"M"})
    rule = "a function of that"  # how M is derived, for `inspect`
    variables: frozenset[str] = frozenset()  # those whose meaning does not depend on M

    @abc.abstractmethod
    def derive(self, problem: P, run: Run) -> float:
        """The objective of some feasible point. The lower it is, the smaller M can be."""

    @abc.abstractmethod
    def valid_m(self, problem: P, cutoff: float) -> np.ndarray:
        """Values of M that cut off no point with an objective of at most `cutoff`."""

    def around(self, problem: P, point: Point) -> float:
        return min(problem.objective(point), LARGEST_WEIGHT)

    def describe(self, problem: P, model: Model) -> tuple[np.ndarray, str] | None:
        if not _has_derived_m(model):
            return None
        since = f"some solution has an objective of at most {origin_of(model).bounds:.6g}"
        return values(model.M), f"derived as {self.rule}, since {since}"

    def doubt(self, problem: P, model: Model) -> str | None:
        unknown = [name for name in changed_params(model) if name != "M" and name.lower() not in problem.parameters()]
        if unknown or origin_of(model).formulation.rests_on_bounds is None:
            return super().doubt(problem, model)
        if not _has_derived_m(model):
            return None
        return doubt_of_m(values(model.M), self.valid_m(problem, origin_of(model).bounds))

    def plain_variables(self, bounds: float) -> frozenset[str]:
        return self.variables

    def after_edit(self, problem: P, bounds: float, value: float, touched: frozenset[str]) -> float | None:
        return value if math.isfinite(value) else None

    def loosened(self, bounds: float) -> float:
        return 4 * abs(bounds) + 1

    def holds(self, problem: P, model: Model, needed: float) -> bool:
        return bool(needed <= origin_of(model).bounds * (1 + CUTOFF_ROOM))


def _has_derived_m(model: Model) -> bool:
    return bool(origin_of(model).formulation.rests_on_bounds) and hasattr(model, "M")
