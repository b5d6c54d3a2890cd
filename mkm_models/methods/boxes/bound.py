"""A lower bound on a `BoxTask` over one box, compiled.

Over the box each point's u lies in an interval. There its loss is at least its convex envelope, which is a line, or
cap · max(0, kink ∓ u). For any α between 0 and the cap, the latter is at least α (kink ∓ u). So the whole objective is
at least  constant + Σ_k (curvature_k θ_k² / 2 - pull_k θ_k),  whose minimum over the box has a closed form.
Coordinate ascent improves the α. The bound is valid wherever it stops.
"""

from typing import NamedTuple

import numpy as np

from ...limits import ROUNDING
from ..numerics.compiling import inner
from .task import HAT, HINGE, STEP

SWEEPS = 6
STEADINESS = 1.0  # the proximal term over a half-width, as a share of the bound's distance to the cutoff
HOPELESS = 0.5  # the sweeps stop once, at the last one's pace, they would not cover this share of that distance


class Data(NamedTuple):
    rows: np.ndarray
    kinds: np.ndarray
    costs: np.ndarray
    curvature: np.ndarray
    linear: np.ndarray
    kink: float
    height: float
    skip: float


class Node(NamedTuple):
    """The box in hand. Its *hinges* are the points whose envelope is no line."""

    low: np.ndarray
    high: np.ndarray
    theta: np.ndarray  # about where the envelopes have their minimum
    pull: np.ndarray
    doubt: np.ndarray  # how much of the envelopes' error each side of the box causes
    places: np.ndarray  # of each hinge in the list of points
    sides: np.ndarray  # -1 for a mirrored hinge
    caps: np.ndarray
    rows: np.ndarray  # times the side
    steps: np.ndarray
    scratch: np.ndarray


@inner
def loss_at(kind: int, u: float, kink: float, height: float) -> float:
    if kind == STEP:
        return 1.0 if u < kink else 0.0
    short = max(0.0, kink - (abs(u) if kind == HAT else u))
    return short if kind in (HINGE, HAT) else min(short, height)


@inner
def envelope(kind: int, low: float, high: float, kink: float, height: float) -> tuple[int, float, float, float]:
    """(side, slope, level, error). The envelope is slope · max(0, kink - side · u), or at side 0 level + slope · u.

    `error` is about the most by which the loss exceeds it, and 0 if they are equal.
    """
    if low >= kink or (kind == HAT and high <= -kink):
        return 0, 0.0, 0.0, 0.0
    if kind == STEP:
        return (0, 0.0, 1.0, 0.0) if high < kink else (1, 1 / (kink - low), 0.0, 1.0)
    side, peak = 1, -np.inf if kind == HINGE else kink - height  # left of the peak, the loss no longer rises
    if kind == HAT:
        peak = 0.0
        if low + high < 0:
            side, low, high = -1, -high, -low
    if low >= peak:
        return (0, -side * 1.0, kink, 0.0) if high <= kink else (side, 1.0, 0.0, 0.0)
    if high <= peak:
        return 0, 0.0, height, 0.0
    end, at_low = min(high, kink), loss_at(kind, low, kink, height)
    slope = (kink - end - at_low) / (end - low)
    error = max(kink - peak - at_low - slope * (peak - low), ROUNDING)
    if high <= kink or at_low == 0:
        return 0, side * slope, at_low - slope * low, error
    return side, -slope, 0.0, error


@inner
def lowest(curvature: float, pull: float, low: float, high: float) -> float:
    """The least of curvature θ² / 2 - pull θ between `low` and `high`."""
    theta = min(max(pull / curvature, low), high) if curvature > 0 else (high if pull > 0 else low)
    return (curvature * theta / 2 - pull) * theta


@inner
def value(data: Data, node: Node, constant: float) -> float:
    """The bound, less an allowance for rounding error on the sum of its terms' sizes."""
    total, size = constant, abs(constant)
    for k in range(len(node.low)):
        total += lowest(data.curvature[k], node.pull[k], node.low[k], node.high[k])
        size += abs(node.pull[k]) * max(abs(node.low[k]), abs(node.high[k]))
    return total - ROUNDING * size


@inner
def ascend(
    data: Data, node: Node, alpha: np.ndarray, count: int, constant: float, gap: float, cutoff: float
) -> tuple[float, int]:
    """Improve the α of the `count` hinges. Returns the new constant, and the sweeps made.

    The dual has corners where θ has no curvature, so each sweep adds a proximal term around the last sweep's θ.
    """
    size, theta, pull = len(node.low), node.theta, node.pull
    softness, free = node.scratch[0], node.scratch[1]  # 1 over the whole curvature; and θ before it is put in the box
    for k in range(size):
        half = (node.high[k] - node.low[k]) / 2
        softness[k] = half * half / (data.curvature[k] * half * half + STEADINESS * gap)
    for at in range(count):
        length = ROUNDING * ROUNDING
        for k in range(size):
            length += node.rows[at, k] * node.rows[at, k] * softness[k]
        node.steps[at] = 1 / length
    bound = value(data, node, constant)
    for sweep in range(SWEEPS):
        for k in range(size):
            free[k] = theta[k] + (pull[k] - data.curvature[k] * theta[k]) * softness[k]
            theta[k] = min(max(free[k], node.low[k]), node.high[k])
        for at in range(count):
            short, place = data.kink, node.places[at]
            for k in range(size):
                short -= node.rows[at, k] * theta[k]
            change = min(max(alpha[place] + short * node.steps[at], 0.0), node.caps[at]) - alpha[place]
            if change != 0:
                alpha[place] += change
                constant += change * data.kink
                for k in range(size):
                    pull[k] += change * node.rows[at, k]
                    free[k] += change * node.rows[at, k] * softness[k]
                    theta[k] = min(max(free[k], node.low[k]), node.high[k])
        before, bound = bound, value(data, node, constant)
        if bound >= cutoff or (sweep and abs(bound - before) * (SWEEPS - sweep) < HOPELESS * (cutoff - bound)):
            return constant, sweep + 1
    return constant, SWEEPS


@inner
def shrink(data: Data, node: Node, room: float) -> None:
    """Cut off each end of the box where the bound has risen by `room`, which takes it to the cutoff."""
    for k in range(len(node.low)):
        curvature, pull, low, high = data.curvature[k], node.pull[k], node.low[k], node.high[k]
        best = min(max(pull / curvature, low), high) if curvature > 0 else (high if pull > 0 else low)
        slope = abs(curvature * best - pull)
        reach = 2 * room / (slope + np.sqrt(slope * slope + 2 * curvature * room))  # slope t + curvature t² / 2 = room
        reach += ROUNDING * abs(best)
        node.low[k], node.high[k] = max(low, best - reach), min(high, best + reach)
