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
MOST_ROUNDS, WORTHWHILE = 8, 0.97  # another round follows only if the M shrank to this share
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
    centre, radius = problem.features.mean(axis=0), problem.radius(cutoff)
    reach = radius * np.linalg.norm(problem.features - centre, axis=1).max() + 1 + CUTOFF_ROOM
    high = np.append(np.full(len(centre), radius), reach)
    return Ranges(cutoff, centre, -high, high)


def _furthest(problem: RSVM, ranges: Ranges, caps: np.ndarray, side: int, sign: int) -> float:
    """A bound on sign · θ[side] where the relaxation  ‖w‖² / 2 + Σ caps · hinge  is at most the cutoff.

    For t ≥ 0 and 0 ≤ α ≤ caps, it is at most the largest of  sign · θ[side] + t (cutoff - ‖w‖² / 2 - Σ α (1 - u))  on
    the box. That holds for any t and α, so they need only be good.
    """
    rows, curvature = ranges.rows(problem), np.append(np.ones(len(ranges.centre)), 0)
    aim, best = sign * (np.arange(len(curvature)) == side), math.inf
    unit = (ranges.high - ranges.low)[side] / max(ranges.cutoff, ROUNDING)

    def bound(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best
        t, shares = unit * math.exp(scaled[0]), scaled[1:]
        pull = aim + t * (shares * caps) @ rows
        free = np.where(curvature > 0, pull / t, np.where(pull > 0, ranges.high, ranges.low))
        theta = np.clip(free, ranges.low, ranges.high)
        short = caps * (1 - rows @ theta)
        slack = ranges.cutoff * (1 + CUTOFF_ROOM) - curvature @ theta**2 / 2 - shares @ short
        best = min(best, value := float(aim @ theta + t * slack))
        return value, t * np.append(slack, -short)

    box = [(-20, 20)] + [(0, 1)] * len(caps)
    start = np.append(0, np.full(len(caps), 0.5))
    optimize.minimize(bound, start, jac=True, method="L-BFGS-B", bounds=box, options={"maxfun": MULTIPLIER_STEPS})
    return best


def narrowed(problem: RSVM, ranges: Ranges, clock: Clock) -> Ranges:
    """Smaller ranges give smaller M, and so a stronger relaxation, which gives smaller ranges again."""
    for _ in range(MOST_ROUNDS if problem.features.size <= MOST_CELLS else 0):
        before = ranges.valid_m(problem).sum()
        for side in range(len(ranges.low)):
            if clock.expired:
                return ranges
            ceiling = 1 if problem.is_step else 2
            caps = (
                problem.costs * ceiling / np.maximum(ranges.valid_m(problem), ROUNDING if problem.is_step else ceiling)
            )
            caps *= ranges.valid_m(problem) > 0
            low, high = ranges.low.copy(), ranges.high.copy()
            low[side] = max(low[side], -_furthest(problem, ranges, caps, side, -1))
            high[side] = min(high[side], _furthest(problem, ranges, caps, side, 1))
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
