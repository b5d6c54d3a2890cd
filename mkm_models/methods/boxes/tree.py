"""The depth-first search over boxes, compiled. It stops at any node, and goes on from there when called again.

A node is a box of the classifier's numbers θ. `bound.py` says why its bound is valid. If the bound is below the cutoff,
the node drops the ends of the box on which it reaches the cutoff, and halves one side of the rest. So the leaves and
the dropped ends cover the first box.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...limits import ROUNDING
from ..compiling import compiled, inner
from ..driver.node_log import EXACT, NodeLog, is_full, log_number
from ..driver.trees import EXHAUSTED, FOUND, HAND_BACK, PAUSED
from .bound import Node, TaskData, ascend, dual_bound, shrink
from .node_log import log_multipliers, log_trims, round_box, round_multipliers
from .relaxation import Stack, is_promising, relax

LEAF = -1  # in place of the side that is halved
FINEST = 1e-11  # relative; a side that is narrower is not halved

# Costs in multiplications. A visit to a point costs POINT_WORK, and SIDE_WORK for each side of the box.
NODE_WORK = 500
POINT_WORK = 16
SIDE_WORK = 4


@dataclass
class TreeScalars:
    depth: int = 0  # of the next node; -1 once the subtree is exhausted
    leaf_bound: float = math.inf  # the least bound of any leaf so far
    nodes: int = 0
    work: int = 0


class Tree(NamedTuple):
    """The path to the next node. Row d of each array is about the node at depth d."""

    low: np.ndarray
    high: np.ndarray
    theta: np.ndarray  # the parent's, as a first guess
    bounds: np.ndarray  # the parent's too
    has_sibling: np.ndarray  # which is still to come
    sibling_low: np.ndarray
    sibling_high: np.ndarray
    scalars: TreeScalars
    log: NodeLog


@inner
def _side_to_halve(node: Node) -> int:
    """The one that causes most of the envelopes' error; with no error, the longest. LEAF if all are too narrow."""
    chosen = LEAF
    best_score = 0.0
    for k in range(len(node.low)):
        width = node.high[k] - node.low[k]
        score = width * (node.error_by_side[k] + ROUNDING)
        magnitude = max(abs(node.low[k]), abs(node.high[k]), FINEST)
        if score > best_score and width > FINEST * magnitude:
            chosen = k
            best_score = score
    return chosen


@inner
def _log_node(node: Node, stack: Stack, log: NodeLog, unit: float, side: int, upper_first: bool) -> None:
    """Its multipliers; and for a branch, which half comes first, and what is trimmed off before the box is halved."""
    log_number(log, side)
    log_number(log, node.scalars.height)
    log_multipliers(node, stack, log, unit)
    if side != LEAF:
        log_number(log, int(upper_first))
        log_trims(node, log)


@inner
def _branch(node: Node, tree: Tree, side: int, upper_first: bool, bound: float) -> None:
    """Go to one half of the box, and keep the other for later."""
    depth = tree.scalars.depth + 1
    for k in range(len(node.low)):
        tree.low[depth, k] = node.low[k]
        tree.high[depth, k] = node.high[k]
        tree.sibling_low[depth, k] = node.low[k]
        tree.sibling_high[depth, k] = node.high[k]
        tree.theta[depth, k] = node.theta[k]
    middle = (node.low[side] + node.high[side]) / 2
    if upper_first:
        tree.low[depth, side] = middle
        tree.sibling_high[depth, side] = middle
    else:
        tree.high[depth, side] = middle
        tree.sibling_low[depth, side] = middle
    tree.has_sibling[depth] = True
    tree.bounds[depth] = bound
    tree.scalars.depth = depth


@inner
def _backtrack(tree: Tree) -> None:
    """Go to the deepest sibling that is still to come. The depth becomes -1 if there is none."""
    depth = tree.scalars.depth
    while depth >= 0 and not tree.has_sibling[depth]:
        depth -= 1
    tree.scalars.depth = depth
    if depth < 0:
        return
    tree.has_sibling[depth] = False
    for k in range(tree.low.shape[1]):
        tree.low[depth, k] = tree.sibling_low[depth, k]
        tree.high[depth, k] = tree.sibling_high[depth, k]


@compiled
def explore(data: TaskData, node: Node, stack: Stack, tree: Tree, cutoff: float, until_work: int) -> int:
    """Search below `cutoff`. After FOUND, the node's θ is the candidate. HAND_BACK means that the stack is full."""
    scalars = tree.scalars
    size = len(node.low)
    logs_nodes = len(tree.log.numbers) > 0
    while scalars.depth >= 0:
        depth = scalars.depth
        end = stack.starts[depth + 1]
        points = stack.points[stack.starts[depth] : end]
        if depth + 1 == len(tree.bounds) or end + len(points) > len(stack.points):
            return HAND_BACK
        if scalars.work >= until_work or is_full(tree.log):
            return PAUSED

        for k in range(size):
            node.low[k] = tree.low[depth, k]
            node.high[k] = tree.high[depth, k]
            node.theta[k] = min(max(tree.theta[depth, k], node.low[k]), node.high[k])
        relax(data, node, stack, depth)
        bound = dual_bound(data.curvature, node)
        sweeps = 0
        if bound < cutoff:
            gap = max(cutoff - max(bound, tree.bounds[depth]), ROUNDING * abs(cutoff))
            sweeps = ascend(data, node, stack.alpha, gap, cutoff)
            bound = dual_bound(data.curvature, node)
        unit = EXACT
        if logs_nodes:
            unit = round_multipliers(data, node, stack, bound, cutoff)
            bound = dual_bound(data.curvature, node)
        visits = 2 * len(points) + sweeps * node.scalars.hinge_count
        scalars.work += NODE_WORK + visits * (POINT_WORK + SIDE_WORK * size)
        scalars.nodes += 1

        side = LEAF
        has_candidate = False
        if bound < cutoff:
            has_candidate = is_promising(data, node, stack, depth, cutoff)
            shrink(data.curvature, node, cutoff - bound)
            if logs_nodes:
                round_box(node, tree.low[depth], tree.high[depth])
            side = _side_to_halve(node)
        upper_first = side != LEAF and 2 * node.theta[side] >= node.low[side] + node.high[side]  # the half with θ
        if logs_nodes:
            _log_node(node, stack, tree.log, unit, side, upper_first)

        if side == LEAF:
            scalars.leaf_bound = min(scalars.leaf_bound, bound)
            _backtrack(tree)
        else:
            scalars.leaf_bound = min(scalars.leaf_bound, cutoff)  # for the ends that were dropped
            _branch(node, tree, side, upper_first, max(bound, tree.bounds[depth]))
        if has_candidate:
            return FOUND
    return EXHAUSTED
