"""From a box to its Lagrangian, compiled: each point's envelope, and the stack of the points that still matter.

A point whose loss is one line on the whole box is that same line on every box inside. So it is *folded* into one
constant and one slope, once for the whole subtree, and deep nodes touch few points. Each depth lists the others, the
*unsettled* points, with their multipliers α, on one stack. A child starts from its parent's list and α.

If the task skips its largest hinges, up to a total cost of `skip`, then for any height τ ≥ 0 the sum of the rest is
at least  Σ cost · min(τ, hinge) - skip · τ,  because a skipped point adds at most τ a unit of cost. That is a sum of
ramps, so the same envelopes serve. Each node chooses its own τ.
"""

import math
from typing import NamedTuple

import numpy as np

from ...limits import ROUNDING
from ..compiling import inner
from .bound import Node, TaskData
from .envelopes import LINE, envelope_on, loss_at
from .task import STEP

NEARLY_KEPT = 0.99  # the share of the kink from which it may pay to lengthen θ until a step loss is 0


class Stack(NamedTuple):
    """A node at depth d reads the entries from `starts[d]` to `starts[d + 1]`, and writes its children's after them."""

    points: np.ndarray
    alpha: np.ndarray
    starts: np.ndarray
    folded_slope: np.ndarray  # row d sums up the task's linear term and the lines that were folded above depth d
    folded_constant: np.ndarray


@inner
def skipping_height(data: TaskData, points: np.ndarray, theta: np.ndarray, hinges: np.ndarray) -> float:
    """The τ that is exact at θ: the largest of these points' hinges that is not skipped whole. `hinges` is scratch."""
    if len(points) == 0:
        return 0.0
    for place in range(len(points)):
        hinges[place] = data.kink
        for k in range(len(theta)):
            hinges[place] -= data.rows[points[place], k] * theta[k]

    # Take off the largest hinges in turn, until one is met that counts.
    left_to_skip = data.skip
    last_skipped = math.inf
    while True:
        largest = 0
        for place in range(len(points)):
            largest = place if hinges[place] > hinges[largest] else largest
        height = max(hinges[largest], 0.0)
        cost = data.costs[points[largest]]
        if left_to_skip == 0:  # any τ between the two is exact, and the middle stays so over more of the box
            return (height + last_skipped) / 2
        if cost > left_to_skip or height == 0:
            return height
        left_to_skip -= cost
        last_skipped = height
        hinges[largest] = 0.0


@inner
def relax(data: TaskData, node: Node, stack: Stack, depth: int) -> None:
    """Write the node's Lagrangian and hinges, and its children's list of points and folded part."""
    size = len(node.low)
    middle = node.per_side[0]
    half_width = node.per_side[1]
    folded_slope = stack.folded_slope[depth + 1]
    for k in range(size):
        middle[k] = (node.low[k] + node.high[k]) / 2
        half_width[k] = (node.high[k] - node.low[k]) / 2
        half_width[k] += ROUNDING * (abs(middle[k]) + half_width[k])
        folded_slope[k] = stack.folded_slope[depth, k]
        node.slope[k] = 0.0
        node.error_by_side[k] = 0.0
    height = data.height
    if data.skip > 0:
        height = skipping_height(
            data, stack.points[stack.starts[depth] : stack.starts[depth + 1]], middle, node.per_point
        )
    node.scalars.height = height
    folded_constant = stack.folded_constant[depth]
    constant = -data.skip * height
    hinge_count = 0
    new_entry = stack.starts[depth + 1]

    for entry in range(stack.starts[depth], stack.starts[depth + 1]):
        point = stack.points[entry]
        cost = data.costs[point]
        u = 0.0  # at the middle of the box
        radius = 0.0  # and how far it can be from there
        for k in range(size):
            u += data.rows[point, k] * middle[k]
            radius += abs(data.rows[point, k]) * half_width[k]
        envelope = envelope_on(data.kinds[point], u - radius, u + radius, data.kink, height)

        # With skipping, the height differs from node to node, so only a loss of 0 is sure to stay the same line.
        is_settled = envelope.shape == LINE and envelope.error == 0 and (data.skip == 0 or u - radius >= data.kink)
        if is_settled:
            folded_constant += cost * envelope.intercept
            if envelope.slope != 0:
                for k in range(size):
                    folded_slope[k] += cost * envelope.slope * data.rows[point, k]
            continue

        alpha = stack.alpha[entry]
        if envelope.shape == LINE:
            slope_in_u = cost * envelope.slope
            constant += cost * envelope.intercept
        else:
            sign = envelope.shape
            cap = cost * envelope.slope
            alpha = min(alpha, cap)
            slope_in_u = -sign * alpha
            constant += alpha * data.kink
            node.hinge_entries[hinge_count] = new_entry
            node.hinge_signs[hinge_count] = sign
            node.hinge_caps[hinge_count] = cap
            for k in range(size):
                node.hinge_rows[hinge_count, k] = sign * data.rows[point, k]
            hinge_count += 1
        stack.points[new_entry] = point
        stack.alpha[new_entry] = alpha
        new_entry += 1

        # The envelope's error is shared among the box's sides, by how much each moves this point's u.
        error_per_unit = cost * envelope.error / max(radius, ROUNDING)
        for k in range(size):
            node.slope[k] += slope_in_u * data.rows[point, k]
            node.error_by_side[k] += error_per_unit * abs(data.rows[point, k])

    stack.starts[depth + 2] = new_entry
    stack.folded_constant[depth + 1] = folded_constant
    for k in range(size):
        node.slope[k] += folded_slope[k]
    node.scalars.constant = constant + folded_constant
    node.scalars.hinge_count = hinge_count


@inner
def _is_below(data: TaskData, node: Node, stack: Stack, depth: int, height: float, cutoff: float) -> bool:
    """Whether the objective with ramps of this height is below the cutoff, at the node's θ or a slightly longer one.

    Under the step loss an optimum is the tip of a thin cone, which no θ may ever hit. A slightly longer θ is inside.
    """
    size = len(node.low)
    theta = node.theta
    quadratic = 0.0
    others = stack.folded_constant[depth + 1] - data.skip * height
    for k in range(size):
        quadratic += data.curvature[k] * theta[k] * theta[k] / 2
        others += stack.folded_slope[depth + 1, k] * theta[k]

    least_near_margin = data.kink
    near_costs = 0.0  # of the step losses that a slightly longer θ would save
    for entry in range(stack.starts[depth + 1], stack.starts[depth + 2]):
        point = stack.points[entry]
        u = 0.0
        for k in range(size):
            u += data.rows[point, k] * theta[k]
        if data.kinds[point] == STEP and NEARLY_KEPT * data.kink < u < data.kink:
            least_near_margin = min(least_near_margin, u)
            near_costs += data.costs[point]
        else:
            others += data.costs[point] * loss_at(data.kinds[point], u, data.kink, height)
        if others + quadratic >= cutoff:
            return False

    if near_costs > 0:
        lengthened = quadratic * (data.kink / least_near_margin) ** 2
        quadratic = min(quadratic + near_costs, lengthened)
    return others + quadratic < cutoff


@inner
def is_promising(data: TaskData, node: Node, stack: Stack, depth: int, cutoff: float) -> bool:
    """After `relax`: whether the node's θ leads to an answer below the cutoff.

    With skipping, the node's own height gives too low a value, which is quick and rules most θ out.
    """
    is_below = _is_below(data, node, stack, depth, node.scalars.height, cutoff)
    if not is_below or data.skip == 0:
        return is_below
    points = stack.points[stack.starts[depth + 1] : stack.starts[depth + 2]]
    return _is_below(data, node, stack, depth, skipping_height(data, points, node.theta, node.per_point), cutoff)
