"""A leaf's multipliers for a certificate, with as few digits as still prove what the search claims.

The slab's three rows are left out. A checker minimises over the corners of the set that they describe, which is no
worse than any multipliers for them.
"""

import math

from ...limits import ROUNDING
from ..compiling import inner
from ..driver.node_log import (
    EXACT,
    MOST_HALVINGS,
    NodeLog,
    begin_multipliers,
    coarsest_unit,
    in_units,
    log_multiplier,
)
from .ball_program import BIAS, LEVEL, OUTSIDE_BALL, Program, dot
from .node import LEVEL_ROW, SLAB_ROWS, Node


@inner
def _is_of_a_point(node: Node, row: int) -> bool:
    return not node.labelled_rows <= row < node.labelled_rows + SLAB_ROWS


@inner
def _rounded_bound(program: Program, node: Node, unit: float) -> float:
    """The bound that a checker finds once the multipliers are rounded to this unit, and put back under their caps."""
    gradient = program.gradient
    for i in range(len(gradient)):
        gradient[i] = program.cost[i]
    bound = 0.0
    multiplier_sum = 0.0
    for r in range(program.scalars.row_count):
        multiplier = min(unit * in_units(program.multiplier[r], unit), program.caps[r])
        if multiplier > 0 and _is_of_a_point(node, r):
            bound += multiplier * program.targets[r]
            multiplier_sum += multiplier
            for i in range(len(gradient)):
                gradient[i] -= multiplier * program.rows[r, i]
    bound -= math.sqrt(dot(gradient, gradient, len(gradient) - OUTSIDE_BALL))

    sway = -program.targets[node.labelled_rows + LEVEL_ROW]
    at_worst_corner = math.inf
    for bias in (node.scalars.bias_low, node.scalars.bias_high):
        for level in (-program.level_reach, abs(bias) + sway):
            at_worst_corner = min(at_worst_corner, gradient[BIAS] * bias + gradient[LEVEL] * level)
    return bound + at_worst_corner - ROUNDING * multiplier_sum * (1 + program.bias_reach + program.level_reach)


@inner
def _unit_for(program: Program, node: Node, needed: float) -> float:
    largest = 0.0
    for r in range(program.scalars.row_count):
        if _is_of_a_point(node, r):
            largest = max(largest, program.multiplier[r])
    unit = coarsest_unit(largest)
    for _ in range(MOST_HALVINGS):
        if _rounded_bound(program, node, unit) >= needed:
            return unit
        unit /= 2
    return EXACT


@inner
def log_multipliers(program: Program, node: Node, log: NodeLog, needed: float) -> None:
    """Those that are not 0, rounded so that their bound is still `needed`."""
    unit = _unit_for(program, node, needed)
    count_at = begin_multipliers(log, unit)
    for r in range(program.scalars.row_count):
        written = in_units(program.multiplier[r], unit)
        if written != 0 and _is_of_a_point(node, r):
            log_multiplier(log, count_at, node.row_places[r], written)
