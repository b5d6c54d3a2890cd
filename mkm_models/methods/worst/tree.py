"""A depth-first search over labels for SMKM, compiled. It stops at any node, and goes on from there.

By Lemma 2 the unlabelled term is the least, over s, of Σ_j cost_j max(0, s - d_j f_j) - C K s. Every term of the sum is
at least 0, so keeping only the points labelled so far gives a bound: a `ball_program` in z = (w, b, s).

The best s is at most the K-th smallest |f_j|, and so at most |b| + `sway`. So the first branch chooses a slab of b, on
one side of 0. It adds the rows low ≤ b ≤ high and s ≤ ±b + sway.

If K is near U, nearly every point counts, and leaving the open ones out loses too much. Then the slabs are thin, and an
open point stays in, with the chord of |f_j| over the values that f_j can take in the slab in place of d_j f_j.
"""

import math
from typing import NamedTuple

import numpy as np

from ..driver.node_log import NodeLog, is_full, log_number
from ..driver.trees import EXHAUSTED, FOUND, PAUSED
from ..numerics.compiling import compiled, inner
from ..numerics.groups import END, Groups, are_broken, commit, follow, mends
from . import ball_program
from .ball_program import FREE_NUMBERS, PULL, Program, dot

# The places in `counts`. The subtree's root is at the depth TOP, and the branches above ENTERED have their rows.
# The present node's program has ROWS rows.
DEPTH, NODES, STEPS, TOP, ENTERED, ROWS = range(6)
OFFERED, FLOOR = range(2)  # the places in `numbers`: the value of `best`, and the least bound of any leaf
LEAF, BALANCE_LEAF = -1, -2  # in the notes, in place of the point that is branched on
BIAS_ROWS = 3
WARM_STEPS, MOST_STEPS = 12, 60  # at one node
ROUGH = 0.5  # a node is branched on once its gap is below this share of its bound's distance to the cutoff
WARM_BARRIER = 0.03  # from which a child is solved, starting at its parent's solution
LEAST_PULL = 0.1


class Tree(NamedTuple):
    """Entry d of the path's arrays is about the node at depth d and its branch. Depth 0 chooses the slab of b."""

    points: np.ndarray  # the unlabelled ones, each as (x, 1)
    costs: np.ndarray
    groups: Groups
    by_sign: bool  # no rule limits the labels
    known: int  # the program's first rows, which are the labelled points
    slabs: np.ndarray  # the least and the most b of each
    has_chords: bool
    lengths: np.ndarray  # of the unlabelled points
    places: np.ndarray  # of the unlabelled points in the data
    row_places: np.ndarray  # of each row's point in the data
    labels: np.ndarray  # 0 for an open point
    point: np.ndarray  # the leader of the group branched on, or the slab
    label: np.ndarray
    on_last_child: np.ndarray
    row_counts: np.ndarray  # of the node's program, without the chords
    bounds: np.ndarray
    z: np.ndarray
    pull: np.ndarray
    best: np.ndarray  # the incumbent's z
    best_labels: np.ndarray
    counts: np.ndarray
    numbers: np.ndarray
    notes: NodeLog


@inner
def _add_row(p: Program, tree: Tree, count: int, j: int, slope: float, height: float) -> int:
    """Write s ≤ slope · f_j + height behind the first `count` rows. Returns how many there are then."""
    if tree.costs[j] == 0:  # its multiplier would have no room
        return count
    tree.row_places[count], p.caps[count], p.targets[count] = tree.places[j], tree.costs[j], -height
    for i in range(len(p.z) - 1):
        p.rows[count, i] = slope * tree.points[j, i]
    return count + 1


@inner
def _enter(p: Program, tree: Tree, depth: int) -> None:
    """Write the rows that the branch at this depth adds."""
    label, b, count = tree.label[depth], len(p.z) - 2, tree.row_counts[depth]
    if depth == 0:
        low, high = tree.slabs[tree.point[0], 0], tree.slabs[tree.point[0], 1]
        p.targets[tree.known], p.targets[tree.known + 1] = low, -high
        p.rows[tree.known + 2, b] = 1 if low >= 0 else -1
    j = tree.point[depth] if depth else END
    while j != END:
        tree.labels[j] = label * tree.groups.parity[j]
        count = _add_row(p, tree, count, j, float(tree.labels[j]), 0.0)
        j = tree.groups.next_member[j]
    if depth:
        commit(tree.groups, tree.point[depth], label, 1)
    tree.row_counts[depth + 1], tree.counts[ENTERED] = count, depth + 1


@inner
def _add_chords(p: Program, tree: Tree, count: int) -> int:
    """Write a row for each open point behind the first `count` rows. Returns how many there are then."""
    for j in range(len(tree.labels)):
        if tree.labels[j] == 0:
            low, high = tree.slabs[tree.point[0], 0] - tree.lengths[j], tree.slabs[tree.point[0], 1] + tree.lengths[j]
            slope = 1.0 if low >= 0 else -1.0 if high <= 0 else (high + low) / (high - low)
            count = _add_row(p, tree, count, j, slope, abs(low) - slope * low)
    return count


@inner
def _leave(tree: Tree, depth: int) -> None:
    j, tree.counts[ENTERED] = tree.point[depth] if depth else END, depth
    if depth:
        commit(tree.groups, j, tree.label[depth], -1)
    while j != END:
        tree.labels[j], j = 0, tree.groups.next_member[j]


@inner
def _offer(tree: Tree, z: np.ndarray, value: float, f: np.ndarray) -> None:
    """Complete the node's labels as f suggests, and keep the point if it is allowed and better than the last one.

    `value` is the objective without the unlabelled points' shortfalls.
    """
    groups, labels = tree.groups, tree.labels.copy()
    if tree.by_sign:
        for j in range(len(f)):
            labels[j] = 1 if f[j] >= 0 else -1
    elif follow(groups, labels, f) >= 0:
        return
    for leader in groups.leaders:
        j = leader if labels[leader] == 0 else END
        while j != END:
            labels[j], j = groups.likely[leader] * groups.parity[j], groups.next_member[j]
    for j in range(len(f)):
        value += tree.costs[j] * max(0.0, z[-1] - labels[j] * f[j])
    if value < tree.numbers[OFFERED]:
        tree.numbers[OFFERED] = value
        for i in range(len(z)):
            tree.best[i] = z[i]
        for j in range(len(f)):
            tree.best_labels[j] = labels[j]


@inner
def _judge(p: Program, tree: Tree, count: int, f: np.ndarray, cutoff: float) -> float:
    """The node's objective at z, drawn into the ball and b's range. If that is promising, fill `f` and offer it."""
    z, size, slab = p.z.copy(), len(p.z), tree.point[0]
    length = math.sqrt(max(1.0, dot(z, z, size - FREE_NUMBERS)))
    for i in range(size - FREE_NUMBERS):
        z[i] /= length
    z[-2] = min(max(z[-2], tree.slabs[slab, 0]), tree.slabs[slab, 1])
    labelled, others = dot(p.cost, z, size), 0.0
    for r in range(count):
        loss = p.caps[r] * max(0.0, p.targets[r] - dot(p.rows[r], z, size))
        labelled, others = (labelled + loss, others) if r < tree.known else (labelled, others + loss)
    if labelled + others < cutoff:
        for j in range(len(f)):
            f[j] = dot(tree.points[j], z, size - 1)
        _offer(tree, z, labelled, f)
    return labelled + others


@inner
def _solve_node(p: Program, tree: Tree, f: np.ndarray, cutoff: float) -> float:
    """Returns a bound: one that reaches the cutoff, or one that is near enough to the node's value to branch."""
    depth = tree.counts[DEPTH]
    count = _add_chords(p, tree, tree.row_counts[depth]) if tree.has_chords else tree.row_counts[depth]
    tree.counts[ROWS], bound = count, -math.inf
    for i in range(len(p.z)):
        p.z[i] = tree.z[depth - 1, i]
    p.ball[PULL] = max(tree.pull[depth - 1], LEAST_PULL)
    ball_program.centre(p, count, WARM_BARRIER)
    for steps in range(0 if depth > tree.counts[TOP] else WARM_STEPS, MOST_STEPS):
        if steps == WARM_STEPS:  # the warm start has jammed, so begin again at the centre
            p.z[:], p.ball[PULL] = 0.0, 2 * p.reach[0]
            ball_program.centre(p, count, p.reach[0])
        ball_program.step(p, count)
        tree.counts[STEPS] += 1
        if not math.isfinite(p.z.sum() + p.multiplier[:count].sum()):  # rounding error
            p.z[:], p.ball[PULL] = 0.0, 1.0
            continue
        bound, value = max(bound, ball_program.bound(p, count)), _judge(p, tree, count, f, cutoff)
        known = max(bound, tree.bounds[depth - 1])
        if bound >= cutoff or (known < cutoff and value - known < ROUGH * (cutoff - known)):
            break
    return bound


@inner
def _choose(tree: Tree, f: np.ndarray) -> int:
    """The open group with the least margin under its likelier label, since both labels then cost most; or -1.

    If no margin is short but a count is broken, only a group that can mend the count will do.
    """
    groups = tree.groups
    broken, least, chosen, least_mending, mender = follow(groups, tree.labels, f), math.inf, -1, math.inf, -1
    for leader in groups.leaders:
        j = leader if tree.labels[leader] == 0 else END
        while j != END:
            margin = groups.likely[leader] * groups.parity[j] * f[j]
            if margin < least:
                least, chosen = margin, leader
            if broken >= 0 and margin < least_mending and mends(groups, leader, broken):
                least_mending, mender = margin, leader
            j = groups.next_member[j]
    return chosen if mender < 0 else mender


@inner
def _next_sibling(tree: Tree) -> None:
    """The depth becomes 0 if there is none."""
    while tree.counts[DEPTH] and tree.on_last_child[tree.counts[DEPTH] - 1]:
        tree.counts[DEPTH] -= 1
        _leave(tree, tree.counts[DEPTH])
    depth = tree.counts[DEPTH] - 1
    if depth >= 0:
        _leave(tree, depth)
    if depth > 0:
        tree.on_last_child[depth], tree.label[depth] = True, -tree.label[depth]
    elif depth == 0:
        tree.point[0] += 1
        tree.on_last_child[0] = tree.point[0] == len(tree.slabs) - 1


@inner
def _close(p: Program, tree: Tree, bound: float) -> None:
    count = tree.counts[ROWS]
    tree.numbers[FLOOR] = min(tree.numbers[FLOOR], bound)
    log_number(tree.notes, BALANCE_LEAF if bound == math.inf else LEAF)
    if bound < math.inf:
        log_number(tree.notes, count - BIAS_ROWS)
        for r in range(count):
            if not tree.known <= r < tree.known + BIAS_ROWS:
                log_number(tree.notes, tree.row_places[r])
                log_number(tree.notes, p.multiplier[r])
    _next_sibling(tree)


@compiled
def explore(p: Program, tree: Tree, cutoff: float, until_steps: int) -> int:
    """After FOUND, the same node is solved again, for the lower cutoff."""
    f, tree.numbers[OFFERED] = np.zeros(len(tree.points)), min(tree.numbers[OFFERED], cutoff)
    while tree.counts[DEPTH]:
        if tree.counts[STEPS] >= until_steps or is_full(tree.notes):
            return PAUSED
        depth, offered = tree.counts[DEPTH], tree.numbers[OFFERED]
        for above in range(tree.counts[ENTERED], depth):
            _enter(p, tree, above)
        tree.counts[NODES] += 1
        bound = math.inf if are_broken(tree.groups) else _solve_node(p, tree, f, cutoff)
        if tree.numbers[OFFERED] < offered:
            return FOUND
        leader = _choose(tree, f) if bound < cutoff else -1
        if leader < 0:
            _close(p, tree, bound)
            continue
        tree.point[depth], tree.label[depth] = leader, tree.groups.likely[leader]
        log_number(tree.notes, tree.places[leader])
        log_number(tree.notes, tree.label[depth])
        tree.on_last_child[depth], tree.pull[depth] = False, p.ball[PULL]
        tree.bounds[depth] = max(bound, tree.bounds[depth - 1])
        for i in range(len(p.z)):
            tree.z[depth, i] = p.z[i]
        tree.counts[DEPTH] += 1
    return EXHAUSTED
