"""The region that the big M of SMKM and the S3VM rests on."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.constants import CUTOFF_ROOM
from .problem import SemiSupervised


@dataclass(frozen=True, eq=False)
class Bounds:
    """A region that holds an optimum, with f = wᵀ(x - centre) + b, where x is a row of the problem's `features`.

    The norm of w is at most `radius`, b lies in `bias`, and f at the unlabelled points lies between `low` and `high`.
    `source` says why; a model that the user changes may have all its optima outside.
    """

    centre: np.ndarray
    radius: float
    bias: tuple[float, float]
    low: np.ndarray
    high: np.ndarray
    source: str
    cutoff: float = math.inf  # the objective of the incumbent that the region rests on
    cap: float = math.inf  # for SMKM, an upper bound on the K-th smallest margin
    any_labels: bool = False  # the user's rows may limit the labels, so they need not follow the order of f

    @property
    def reach(self) -> np.ndarray:
        """The largest |f_j|."""
        return np.maximum(-self.low, self.high)


def closed_form(
    problem: SemiSupervised, cutoff: float | None = None, centre: np.ndarray | None = None, any_bias: bool = False
) -> Bounds:
    """Bounds that need no solve. `cutoff` is the objective of any feasible point.

    With W bounding w and R the longest x, every f has the sign of b, and a margin above 1, once |b| > W R + 1.
    From there on the objective is linear in b, and does not fall if the problem is bounded. That moves b, which
    a row of the user's may forbid. With `any_bias` the bounds hold every point that reaches the cutoff instead.
    """
    if cutoff is None:
        cutoff = problem.objective(problem.trivial_point())
    if centre is None:
        centre = np.zeros(problem.features.shape[1])
    cutoff += CUTOFF_ROOM * max(1, abs(cutoff))
    radius = problem.radius(cutoff)
    sways = radius * problem.lengths(problem.features - centre)
    bias = float(sways.max() + 1)
    if any_bias:
        bias = max(bias, problem.bias_limit(cutoff, float(sways.max())))
    source = f"norm of w <= {radius:.4g}, and |b| <= {bias:.4g} loses no optimum"
    high = sways[problem.unlabelled] + bias
    return Bounds(centre, radius, (-bias, bias), -high, high, source, cutoff)


def sway_within(problem: SemiSupervised, bounds: Bounds) -> np.ndarray:
    """The largest |f_j - b| at each unlabelled point."""
    return bounds.radius * problem.lengths(problem.features[problem.unlabelled] - bounds.centre)


def chosen_m(problem: SemiSupervised, bounds: Bounds, default: str) -> np.ndarray:
    """M for each unlabelled point: the user's number, or valid values that are one for all or one for each."""
    choice = problem.big_m or default
    valid = problem.valid_m(bounds.reach)
    if choice == "per-row":
        return valid
    return np.full(len(valid), valid.max() if choice == "global" else choice)
