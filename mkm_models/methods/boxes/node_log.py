"""A node for a certificate, in few digits. The search goes on with the rounded numbers, so both see the same tree.

Any α between 0 and its cap gives a valid bound, and any box that holds the shrunken one is valid too. So rounding can
cost some nodes, but never the proof.
"""

import math

import numpy as np

from ..compiling import inner
from ..driver.node_log import (
    EXACT,
    MOST_HALVINGS,
    NodeLog,
    begin_multipliers,
    coarsest_unit,
    in_units,
    log_multiplier,
    log_number,
    power_of_two_below,
)
from .bound import Node, TaskData, dual_bound
from .relaxation import Stack
from .task import TRIM_STEPS

AFFORDABLE = 0.2  # rounding may take this share of its distance to the cutoff off a bound that is below it


@inner
def _set_multipliers(data: TaskData, node: Node, stack: Stack, unit: float) -> None:
    """Round the α in `per_point` to the unit, but not above their caps, and keep the Lagrangian in step."""
    for hinge in range(node.scalars.hinge_count):
        entry = node.hinge_entries[hinge]
        alpha = node.per_point[hinge]
        if unit != EXACT:
            alpha = unit * min(in_units(alpha, unit), np.floor(node.hinge_caps[hinge] / unit))
        change = alpha - stack.alpha[entry]
        stack.alpha[entry] = alpha
        node.scalars.constant += change * data.kink
        for k in range(len(node.slope)):
            node.slope[k] -= change * node.hinge_rows[hinge, k]


@inner
def round_multipliers(data: TaskData, node: Node, stack: Stack, bound: float, cutoff: float) -> float:
    """Round the α: a `bound` that reaches the cutoff still does, and another loses little. Returns their unit."""
    needed = min(cutoff, bound - AFFORDABLE * max(0.0, cutoff - bound))
    largest = 0.0
    for hinge in range(node.scalars.hinge_count):
        node.per_point[hinge] = stack.alpha[node.hinge_entries[hinge]]
        largest = max(largest, node.per_point[hinge])
    unit = coarsest_unit(largest)
    for _ in range(MOST_HALVINGS):
        _set_multipliers(data, node, stack, unit)
        if dual_bound(data.curvature, node) >= needed:
            return unit
        unit /= 2
    _set_multipliers(data, node, stack, EXACT)
    return EXACT


@inner
def round_box(node: Node, low: np.ndarray, high: np.ndarray) -> None:
    """Widen the node's shrunken box until it lies whole steps inside the box from `low` to `high`.

    The steps that are trimmed off the lower and the upper ends are left in the two rows of `per_side`.
    """
    for k in range(len(low)):
        step = power_of_two_below((high[k] - low[k]) / TRIM_STEPS)
        node.per_side[0, k] = math.floor((node.low[k] - low[k]) / step)
        node.per_side[1, k] = math.floor((high[k] - node.high[k]) / step)
        node.low[k] = low[k] + step * node.per_side[0, k]
        node.high[k] = high[k] - step * node.per_side[1, k]


@inner
def log_multipliers(node: Node, stack: Stack, log: NodeLog, unit: float) -> None:
    """Each hinge's point and signed α."""
    count_at = begin_multipliers(log, unit)
    for hinge in range(node.scalars.hinge_count):
        entry = node.hinge_entries[hinge]
        log_multiplier(log, count_at, stack.points[entry], node.hinge_signs[hinge] * in_units(stack.alpha[entry], unit))


@inner
def log_trims(node: Node, log: NodeLog) -> None:
    """What `round_box` has trimmed: the lower ends, and then the upper ones."""
    for end in range(2):
        for k in range(len(node.low)):
            log_number(log, node.per_side[end, k])
