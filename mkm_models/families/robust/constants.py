"""The ranges of w and b that the robust SVM's big M rests on, and how `strong` narrows them (Belotti et al., 2016)."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize

from ...blocks.variables import values
from ...clock import Clock
from ...core.constants import CUTOFF_ROOM, Constants, doubt_of_m
from ...core.formulation import Model, changed_params, origin_of
from ...core.problem import Point
from ...core.run import Run
from ...limits import ROUNDING
from .problem import RSVM

MOST_CELLS = 20_000  # rows times features, up to which the ranges are narrowed
MOST_ROUNDS = 8
WORTHWHILE = 0.97  # another round follows only if the M shrank to this share
LARGEST_LOG_T = 20
MULTIPLIER_STEPS = 40


@dataclass(frozen=True, eq=False)
class Ranges:
    """Some optimum has ‖w‖² ≤ 2 cutoff, and (w, b) between `low` and `high`, where f = wᵀ(φ - centre) + b."""

    cutoff: float
    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_narrowed: bool = False

    def rows(self, problem: RSVM) -> np.ndarray:
        """Times (w, b), they give the margins."""
        return problem.data.y[:, None] * np.column_stack([problem.features - self.centre, np.ones(len(problem.data))])

    def least_margins(self, problem: RSVM) -> np.ndarray:
        """By the ball or by the box, whichever says more."""
        rows = self.rows(problem)
        by_side = np.minimum(rows * self.low, rows * self.high)
        by_ball = -problem.radius(self.cutoff) * np.linalg.norm(rows[:, :-1], axis=1)
        return np.maximum(by_side[:, :-1].sum(axis=1), by_ball) + by_side[:, -1]

    def valid_m(self, problem: RSVM) -> np.ndarray:
        return np.maximum(1 - self.least_margins(problem), 0) * (1 + ROUNDING)


def ranges_for(problem: RSVM, cutoff: float) -> Ranges:
    """Once |b| passes the largest |wᵀφ| by 1, every loss is 0 or at its ceiling, and stays so."""
    centre = problem.features.mean(axis=0)
    radius = problem.radius(cutoff)
    reach = radius * np.linalg.norm(problem.features - centre, axis=1).max() + 1 + CUTOFF_ROOM
    high = np.append(np.full(len(centre), radius), reach)
    return Ranges(cutoff, centre, -high, high)


def _furthest(problem: RSVM, ranges: Ranges, prices: np.ndarray, coordinate: int, sign: int) -> float:
    """An upper bound on sign · θ[coordinate], for θ = (w, b), over the relaxation

        ‖w‖² / 2 + Σ_j price_j · hinge(margin_j) ≤ cutoff,   θ within the ranges.

    As price · hinge(u) ≥ α (1 - u) for 0 ≤ α ≤ price, any such α and any t ≥ 0 give the bound

        max over the ranges of  sign · θ[coordinate] + t (cutoff - ‖w‖² / 2 - Σ_j α_j (1 - margin_j)),

    which separates by coordinate. So the multipliers need only be good, and a few quasi-Newton steps choose them.
    """
    rows = ranges.rows(problem)
    curvature = np.append(np.ones(len(ranges.centre)), 0)
    direction = sign * (np.arange(len(curvature)) == coordinate)
    typical_t = (ranges.high - ranges.low)[coordinate] / max(ranges.cutoff, ROUNDING)
    bounds_found = []

    def bound_and_gradient(multipliers: np.ndarray) -> tuple[float, np.ndarray]:
        """Of log(t / typical_t), followed by each α as a share of its price."""
        t = typical_t * math.exp(multipliers[0])
        shares = multipliers[1:]
        slope = direction + t * (shares * prices) @ rows
        unconstrained = np.where(curvature > 0, slope / t, np.where(slope > 0, ranges.high, ranges.low))
        theta = np.clip(unconstrained, ranges.low, ranges.high)
        shortfalls = prices * (1 - rows @ theta)
        slack = ranges.cutoff * (1 + CUTOFF_ROOM) - curvature @ theta**2 / 2 - shares @ shortfalls
        bounds_found.append(float(direction @ theta + t * slack))
        return bounds_found[-1], t * np.append(slack, -shortfalls)

    limits = [(-LARGEST_LOG_T, LARGEST_LOG_T)] + [(0, 1)] * len(prices)
    start = np.append(0, np.full(len(prices), 0.5))
    options = {"maxfun": MULTIPLIER_STEPS}
    optimize.minimize(bound_and_gradient, start, jac=True, method="L-BFGS-B", bounds=limits, options=options)
    return min(math.inf, *bounds_found)


def _hinge_prices(problem: RSVM, ranges: Ranges) -> np.ndarray:
    """The largest multiple of the hinge that lies below a point's loss, for shortfalls of up to its M."""
    big_m = ranges.valid_m(problem)
    ceiling = 1 if problem.is_step else 2
    prices = problem.costs * ceiling / np.maximum(big_m, ROUNDING if problem.is_step else ceiling)
    return prices * (big_m > 0)


def narrowed(problem: RSVM, ranges: Ranges, clock: Clock) -> Ranges:
    """Smaller ranges give smaller M, and so a stronger relaxation, which gives smaller ranges again."""
    for _ in range(MOST_ROUNDS if problem.features.size <= MOST_CELLS else 0):
        before = ranges.valid_m(problem).sum()
        for coordinate in range(len(ranges.low)):
            if clock.expired:
                return ranges
            prices = _hinge_prices(problem, ranges)
            low = ranges.low.copy()
            high = ranges.high.copy()
            low[coordinate] = max(low[coordinate], -_furthest(problem, ranges, prices, coordinate, -1))
            high[coordinate] = min(high[coordinate], _furthest(problem, ranges, prices, coordinate, 1))
            ranges = replace(ranges, low=low, high=high, is_narrowed=True)
        if ranges.valid_m(problem).sum() > WORTHWHILE * before:
            break
    return ranges


class RobustConstants(Constants[RSVM, Ranges]):
    """A row of the user's may forbid the b that `ranges_for` relies on, so only M infinite proves an edited model."""

    big_ms = frozenset({"M"})

    def derive(self, problem: RSVM, run: Run) -> Ranges:
        return self.around(problem, problem.trivial_point())

    def around(self, problem: RSVM, point: Point) -> Ranges:
        ranges = ranges_for(problem, problem.objective(point))
        reach = max(ranges.high[-1], abs(point.bias + problem.w_of(point) @ ranges.centre))
        return replace(ranges, low=np.append(ranges.low[:-1], -reach), high=np.append(ranges.high[:-1], reach))

    def loosened(self, bounds: Ranges) -> Ranges:
        reach = 2 * np.maximum(-bounds.low, bounds.high) + 1
        return replace(bounds, cutoff=2 * bounds.cutoff + 1, low=-reach, high=reach)

    def from_json(self, stored: Any) -> Ranges:
        return Ranges(**stored | {name: np.array(value) for name, value in stored.items() if isinstance(value, list)})

    def describe(self, problem: RSVM, model: Model) -> tuple[np.ndarray, str] | None:
        if not hasattr(model, "M"):
            return None
        since = f"some solution has an objective of at most {origin_of(model).bounds.cutoff:.6g}"
        return values(model.M), f"derived as 1 less the least margin within the ranges of w and b, since {since}"

    def doubt(self, problem: RSVM, model: Model) -> str | None:
        origin = origin_of(model)
        if (
            not hasattr(model, "M")
            or changed_params(model).keys() - {"M", "C"}
            or origin.formulation.rests_on_bounds is None
        ):
            return super().doubt(problem, model)
        return doubt_of_m(values(model.M), origin.bounds.valid_m(problem))
