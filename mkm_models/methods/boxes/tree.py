"""The depth-first search over boxes, compiled. It stops at any node, and goes on from there when called again.

A point whose loss is a line on the whole box is *folded* into one constant and one vector, for the box and all inside
it. So deep nodes touch few points. Each depth keeps the list of the others, with their α, on one stack.
"""

from typing import NamedTuple

import numpy as np

from ...limits import ROUNDING
from ..driver.node_log import NodeLog, is_full, log_number
from ..driver.trees import EXHAUSTED, FOUND, HAND_BACK, PAUSED
from ..numerics.compiling import compiled, inner
from .bound import Data, Node, ascend, envelope, loss_at, shrink, value
from .task import STEP

DEPTH, NODES, WORK = range(3)  # the places in `counts`
LEAF = -1  # in the notes, in place of the side that is halved
NODE_WORK, POINT_WORK = 500, 16  # the overheads, in multiplications
FINEST = 1e-11  # relative; a side that is narrower is not halved
NEARLY_KEPT = 0.99  # the share of the kink from which it may pay to lengthen θ until a step loss is 0


class Tree(NamedTuple):
    """Row d of each array is what the nodes at depth d start from. The deepest is the next node's."""

    low: np.ndarray
    high: np.ndarray
    theta: np.ndarray
    folded: np.ndarray  # the pull, and then the constant
    bounds: np.ndarray
    ends: np.ndarray  # of the depth's list on the stack
    has_sibling: np.ndarray  # which is still to come
    sibling_low: np.ndarray
    sibling_high: np.ndarray
    points: np.ndarray  # the stack
    alpha: np.ndarray
    best: np.ndarray
    counts: np.ndarray
    floor: np.ndarray
    notes: NodeLog


@inner
def _skipped_height(data: Data, node: Node, points: np.ndarray) -> float:
    """The sum without its largest hinges is at least  Σ min(τ, hinge) - skip · τ  for any τ. This τ is exact at θ."""
    losses = np.empty(len(points))
    for at in range(len(points)):
        losses[at] = data.kink
        for k in range(len(node.low)):
            losses[at] -= data.rows[points[at], k] * (node.low[k] + node.high[k]) / 2
    left, height = data.skip, np.inf
    while left >= 0 and height > 0 and len(points):  # take off the largest, until one is met that counts
        at = 0
        for other in range(len(points)):
            at = other if losses[other] > losses[at] else at
        above, height, losses[at] = height, max(losses[at], 0.0), 0.0
        left -= data.costs[points[at]]
    return (height + above) / 2 if left + data.costs[points[at]] == 0 else height if len(points) else 0.0


@inner
def _relax(data: Data, node: Node, tree: Tree, depth: int, height: float) -> tuple[int, float]:
    """Write the next depth's list and folded part, and the node's envelopes. Returns the hinges, and the constant."""
    size, folded, end, count = len(node.low), tree.folded[depth + 1], tree.ends[depth + 1], 0
    middle, half, constant = node.scratch[0], node.scratch[1], -data.skip * height
    for k in range(size):
        middle[k], half[k] = (node.low[k] + node.high[k]) / 2, (node.high[k] - node.low[k]) / 2
        half[k] += ROUNDING * (abs(middle[k]) + half[k])
        node.pull[k], node.doubt[k], folded[k] = 0.0, 0.0, tree.folded[depth, k]
    folded[size] = tree.folded[depth, size]
    for at in range(tree.ends[depth], tree.ends[depth + 1]):
        j, u, reach = tree.points[at], 0.0, 0.0
        for k in range(size):
            u += data.rows[j, k] * middle[k]
            reach += abs(data.rows[j, k]) * half[k]
        side, slope, level, error = envelope(data.kinds[j], u - reach, u + reach, data.kink, height)
        cost = data.costs[j]
        if side == 0 and error == 0 and (data.skip == 0 or u - reach >= data.kink):
            folded[size] += cost * level
            for k in range(size if slope != 0 else 0):
                folded[k] -= cost * slope * data.rows[j, k]
            continue
        tree.points[end], tree.alpha[end] = j, tree.alpha[at]
        if side == 0:
            pull, constant = -cost * slope, constant + cost * level
        else:
            node.places[count], node.sides[count], node.caps[count] = end, side, cost * slope
            tree.alpha[end] = min(tree.alpha[at], cost * slope)
            pull, constant = side * tree.alpha[end], constant + tree.alpha[end] * data.kink
            for k in range(size):
                node.rows[count, k] = side * data.rows[j, k]
            count += 1
        blame = cost * error / max(reach, ROUNDING)
        for k in range(size):
            node.pull[k] += pull * data.rows[j, k]
            node.doubt[k] += blame * abs(data.rows[j, k])
        end += 1
    tree.ends[depth + 2] = end
    for k in range(size):
        node.pull[k] += folded[k]
    return count, constant + folded[size]


@inner
def _objective(data: Data, node: Node, tree: Tree, depth: int, height: float, cutoff: float) -> float:
    """At the node's θ or a longer one, or less where losses are skipped. It stops adding at the cutoff.

    Under the step loss an optimum is the tip of a thin cone, which no θ may ever hit. A slightly longer θ is inside.
    """
    size, theta, squares = len(node.low), node.theta, 0.0
    total = tree.folded[depth + 1, size] - data.skip * height
    for k in range(size):
        squares += data.curvature[k] * theta[k] * theta[k] / 2
        total -= tree.folded[depth + 1, k] * theta[k]
    least_kept, saved = data.kink, 0.0
    for at in range(tree.ends[depth + 1], tree.ends[depth + 2]):
        j, u = tree.points[at], 0.0
        for k in range(size):
            u += data.rows[j, k] * theta[k]
        if data.kinds[j] == STEP and NEARLY_KEPT * data.kink < u < data.kink:
            least_kept, saved = min(least_kept, u), saved + data.costs[j]
        else:
            total += data.costs[j] * loss_at(data.kinds[j], u, data.kink, height)
        if total + squares >= cutoff:
            break
    return total + (min(squares + saved, squares * (data.kink / least_kept) ** 2) if saved else squares)


@inner
def _side_to_halve(node: Node) -> int:
    """The one that causes most of the envelopes' error; with no error, the longest. LEAF if all are too narrow."""
    chosen, most = LEAF, 0.0
    for k in range(len(node.low)):
        width = node.high[k] - node.low[k]
        score = width * (node.doubt[k] + ROUNDING)
        if score > most and width > FINEST * max(abs(node.low[k]), abs(node.high[k]), FINEST):
            chosen, most = k, score
    return chosen


@inner
def _note_node(node: Node, tree: Tree, count: int, side: int, height: float) -> None:
    log_number(tree.notes, side)
    log_number(tree.notes, height)
    log_number(tree.notes, count)
    for at in range(count):
        log_number(tree.notes, tree.points[node.places[at]])
        log_number(tree.notes, node.sides[at] * tree.alpha[node.places[at]])
    if side != LEAF:
        log_number(tree.notes, 2 * node.theta[side] >= node.low[side] + node.high[side])
        for k in range(2 * len(node.low)):
            log_number(tree.notes, node.low[k] if k < len(node.low) else node.high[k - len(node.low)])


@inner
def _branch(node: Node, tree: Tree, side: int, bound: float) -> None:
    """Go to the half that holds θ, and keep the other for later."""
    depth, middle = tree.counts[DEPTH] + 1, (node.low[side] + node.high[side]) / 2
    for k in range(len(node.low)):
        tree.low[depth, k] = tree.sibling_low[depth, k] = node.low[k]
        tree.high[depth, k] = tree.sibling_high[depth, k] = node.high[k]
        tree.theta[depth, k] = node.theta[k]
    if 2 * node.theta[side] >= node.low[side] + node.high[side]:
        tree.low[depth, side] = tree.sibling_high[depth, side] = middle
    else:
        tree.high[depth, side] = tree.sibling_low[depth, side] = middle
    tree.counts[DEPTH], tree.has_sibling[depth], tree.bounds[depth] = depth, True, bound


@inner
def _next_sibling(tree: Tree) -> None:
    """The depth becomes -1 if there is none."""
    depth = tree.counts[DEPTH]
    while depth >= 0 and not tree.has_sibling[depth]:
        depth -= 1
    tree.counts[DEPTH] = depth
    if depth >= 0:
        tree.has_sibling[depth] = False
        for k in range(tree.low.shape[1]):
            tree.low[depth, k], tree.high[depth, k] = tree.sibling_low[depth, k], tree.sibling_high[depth, k]


@compiled
def explore(data: Data, node: Node, tree: Tree, cutoff: float, until_work: int) -> int:
    while tree.counts[DEPTH] >= 0:
        depth, size = tree.counts[DEPTH], len(node.low)
        first, end = tree.ends[depth], tree.ends[depth + 1]
        if depth + 1 == len(tree.bounds) or 2 * end - first > len(tree.points):
            return HAND_BACK
        if tree.counts[WORK] >= until_work or is_full(tree.notes):
            return PAUSED
        for k in range(size):
            node.low[k], node.high[k] = tree.low[depth, k], tree.high[depth, k]
            node.theta[k] = min(max(tree.theta[depth, k], node.low[k]), node.high[k])
        height = _skipped_height(data, node, tree.points[first:end]) if data.skip > 0 else data.height
        count, constant = _relax(data, node, tree, depth, height)
        bound, sweeps = value(data, node, constant), 0
        if bound < cutoff:
            gap = max(cutoff - max(bound, tree.bounds[depth]), ROUNDING * abs(cutoff))
            constant, sweeps = ascend(data, node, tree.alpha, count, constant, gap, cutoff)
            bound = value(data, node, constant)
        tree.counts[NODES] += 1
        tree.counts[WORK] += NODE_WORK + (4 * size + POINT_WORK) * (2 * (end - first) + sweeps * count)
        side, found = LEAF, False
        if bound < cutoff:
            found = _objective(data, node, tree, depth, height, cutoff) < cutoff
            for k in range(size):
                tree.best[k] = node.theta[k]
            shrink(data, node, cutoff - bound)
            side = _side_to_halve(node)
        if len(tree.notes.numbers):
            _note_node(node, tree, count, side, height)
        tree.floor[0] = min(tree.floor[0], bound if side == LEAF else cutoff)  # what was cut off is only above that
        if side == LEAF:
            _next_sibling(tree)
        else:
            _branch(node, tree, side, max(bound, tree.bounds[depth]))
        if found:
            return FOUND
    return EXHAUSTED
