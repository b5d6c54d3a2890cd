"""A lower bound on a `BoxTask` over one box low ≤ θ ≤ high, compiled, and why it is valid.

Three steps lead from the objective to the bound, and none can raise a value:

1. Over the box, each point's u = row · θ lies in an interval. There its loss is at least its convex envelope, which is
   either a line in u or a hinge, cap · max(0, kink ∓ u). See `envelopes.py`.
2. For any multiplier 0 ≤ α ≤ cap, such a hinge is at least the line α (kink ∓ u).
3. So on the whole box the objective is at least the Lagrangian

       constant + Σ_k (curvature_k θ_k² / 2 + slope_k θ_k),

   in which `constant` and `slope` sum up all the lines. It has one term for each side of the box, so its least value
   over the box has a closed form. That is `dual_bound`.

Coordinate ascent improves the α, and the bound is valid wherever it stops. As boxes shrink, the envelopes come to
equal the losses, so the bound comes to equal the objective.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...limits import ROUNDING
from ..compiling import inner

SWEEPS = 6  # of coordinate ascent, at one node
PROXIMAL = 1.0  # the proximal term over a half-width, as a share of the bound's distance to the cutoff
HOPELESS = 0.5  # the sweeps stop once, at the last one's pace, they would not cover this share of that distance


class TaskData(NamedTuple):
    """The `BoxTask`, as compiled code takes it."""

    rows: np.ndarray
    kinds: np.ndarray
    costs: np.ndarray
    curvature: np.ndarray
    kink: float
    height: float
    skip: float


@dataclass
class NodeScalars:
    constant: float = 0.0  # of the Lagrangian
    height: float = 0.0  # of a ramp at this node
    hinge_count: int = 0


class Node(NamedTuple):
    """The box in hand, and its Lagrangian. Its *hinges* are the points whose envelope is no line."""

    low: np.ndarray
    high: np.ndarray
    theta: np.ndarray  # about where the envelopes have their least sum
    slope: np.ndarray  # of the Lagrangian
    error_by_side: np.ndarray  # how much of the envelopes' error a unit of each side's width causes
    hinge_entries: np.ndarray  # where each hinge's point and α are on the tree's stack
    hinge_signs: np.ndarray  # of u in each hinge
    hinge_caps: np.ndarray
    hinge_rows: np.ndarray  # times the sign
    per_point: np.ndarray  # scratch space
    per_side: np.ndarray  # and two rows more of it
    scalars: NodeScalars


@inner
def _minimiser(curvature: float, slope: float, low: float, high: float) -> float:
    """Where curvature θ² / 2 + slope θ is least, between `low` and `high`."""
    if curvature > 0:
        return min(max(-slope / curvature, low), high)
    return high if slope < 0 else low


@inner
def dual_bound(curvature: np.ndarray, node: Node) -> float:
    """The Lagrangian's least value over the box, less an allowance for rounding error on the size of its terms."""
    bound = node.scalars.constant
    magnitude = abs(bound)
    for k in range(len(node.low)):
        theta = _minimiser(curvature[k], node.slope[k], node.low[k], node.high[k])
        bound += (curvature[k] * theta / 2 + node.slope[k]) * theta
        magnitude += abs(node.slope[k]) * max(abs(node.low[k]), abs(node.high[k]))
    return bound - ROUNDING * magnitude


@inner
def ascend(data: TaskData, node: Node, alpha: np.ndarray, gap: float, cutoff: float) -> int:
    """Improve the hinges' α one at a time, and keep the Lagrangian in step with them. Returns the sweeps made.

    The dual has corners where θ has no curvature, at which coordinate ascent would stall. So each sweep adds a proximal
    term around the last sweep's θ, scaled by the `gap` to the cutoff. That term guides the α, and is not in the bound.
    """
    size = len(node.low)
    theta = node.theta
    inverse_curvature = node.per_side[0]  # with the proximal term's
    unclipped = node.per_side[1]  # the minimiser before it is put in the box
    step_sizes = node.per_point
    for k in range(size):
        half_width = (node.high[k] - node.low[k]) / 2
        scaled_curvature = data.curvature[k] * half_width * half_width + PROXIMAL * gap
        inverse_curvature[k] = half_width * half_width / scaled_curvature
    for hinge in range(node.scalars.hinge_count):
        dual_curvature = ROUNDING * ROUNDING
        for k in range(size):
            dual_curvature += node.hinge_rows[hinge, k] * node.hinge_rows[hinge, k] * inverse_curvature[k]
        step_sizes[hinge] = 1 / dual_curvature

    bound = dual_bound(data.curvature, node)
    for sweep in range(SWEEPS):
        constant = node.scalars.constant
        for k in range(size):
            gradient = data.curvature[k] * theta[k] + node.slope[k]
            unclipped[k] = theta[k] - gradient * inverse_curvature[k]
            theta[k] = min(max(unclipped[k], node.low[k]), node.high[k])
        for hinge in range(node.scalars.hinge_count):
            entry = node.hinge_entries[hinge]
            shortfall = data.kink  # the dual's slope in this α
            for k in range(size):
                shortfall -= node.hinge_rows[hinge, k] * theta[k]
            best_alpha = min(max(alpha[entry] + shortfall * step_sizes[hinge], 0.0), node.hinge_caps[hinge])
            change = best_alpha - alpha[entry]
            if change == 0:
                continue
            alpha[entry] += change
            constant += change * data.kink
            for k in range(size):
                node.slope[k] -= change * node.hinge_rows[hinge, k]
                unclipped[k] += change * node.hinge_rows[hinge, k] * inverse_curvature[k]
                theta[k] = min(max(unclipped[k], node.low[k]), node.high[k])
        node.scalars.constant = constant

        last_bound = bound
        bound = dual_bound(data.curvature, node)
        expected_rise = abs(bound - last_bound) * (SWEEPS - sweep)
        if bound >= cutoff or (sweep > 0 and expected_rise < HOPELESS * (cutoff - bound)):
            return sweep + 1
    return SWEEPS


@inner
def shrink(curvature: np.ndarray, node: Node, gap: float) -> None:
    """Cut off each end of the box where that side's term alone has risen by the `gap` from the bound to the cutoff.

    The Lagrangian is at least the cutoff on what is cut off, and so is the objective.
    """
    if gap == math.inf:
        return
    for k in range(len(node.low)):
        best = _minimiser(curvature[k], node.slope[k], node.low[k], node.high[k])
        rate = abs(curvature[k] * best + node.slope[k])
        # The positive root t of  rate · t + curvature · t² / 2 = gap,  in a form that does not cancel.
        distance = 2 * gap / (rate + math.sqrt(rate * rate + 2 * curvature[k] * gap))
        distance += ROUNDING * abs(best)
        node.low[k] = max(node.low[k], best - distance)
        node.high[k] = min(node.high[k], best + distance)
