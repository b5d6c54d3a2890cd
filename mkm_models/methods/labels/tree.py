"""The depth-first search over labels, compiled. It stops at any node, and goes on from there when called again."""

import math
from typing import NamedTuple

import numpy as np

from ..driver.node_log import NodeLog, is_full, log_number
from ..driver.trees import EXHAUSTED, FOUND, PAUSED
from ..numerics.active_set import (
    BIAS,
    FREE,
    LABELLED,
    LEAST_STEPS,
    ON_MARGIN,
    ROTATIONS,
    STEPS_A_POINT,
    VALUE,
    WORK,
    Machine,
    make_bound,
    make_free,
    note_multipliers,
    safe_value,
    solve,
)
from ..numerics.compiling import compiled, inner
from ..numerics.groups import END, Groups, are_broken, commit, follow, mends

DEPTH, NODES, AT_LEAF = range(3)  # the places in `Tree.counts`
LEAF, BALANCE_LEAF = -1, -2  # in the notes, in place of the point that is branched on
NODE_WORK = 3000  # the overhead of a node, in the units of `WORK`, which are about one multiplication each
NEAR_FLOOR = 1e-3  # of the gap; lets a point whose likelier label costs nothing be ranked by its other label
FRESH_FACTOR = 5000  # rotations after which the factor is computed anew


class Tree(NamedTuple):
    """The path from the root to the present node. Row d of each array is the state at depth d."""

    groups: Groups
    every_labelling: bool  # go on to the whole labellings, even where the signs of f are the best of them
    point: np.ndarray  # the leader of the group branched on
    on_second_child: np.ndarray
    a: np.ndarray
    f: np.ndarray
    is_free: np.ndarray
    numbers: np.ndarray
    counts: np.ndarray
    floor: np.ndarray  # one number: the least bound of any leaf so far
    notes: NodeLog


@inner
def _rise(miss: float, variance: float, cap: float) -> float:
    """About how much the bound rises when a point that misses its margin by so much gets its label."""
    if miss <= 0:
        return 0.0
    return miss * miss / variance if miss < cap * variance else cap * (2 * miss - cap * variance)


@inner
def _choose(s: Machine, tree: Tree, gap: float) -> int:
    """The open group whose two labels raise the bound most, or -1 if its likely labels cost nothing more."""
    groups, size, count = tree.groups, len(s.y), s.counts[FREE]
    broken, inside = follow(groups, s.y, s.f), tree.every_labelling
    for leader in groups.leaders:
        j = leader if s.y[leader] == 0 else END
        while j != END:
            inside |= groups.likely[leader] * groups.parity[j] * s.f[j] < 1 - ON_MARGIN and s.caps[j] > 0
            j = groups.next_member[j]
    if not inside and broken < 0:
        return -1
    variance = s.by_point  # what the free points leave unexplained of each point
    for j in range(size):
        variance[j] = s.diagonal[j] + s.shift
    for r in range(count):
        line = s.factor[r]
        for j in range(size):
            variance[j] -= line[j] * line[j]
    best, chosen = -1.0, -1
    for leader in groups.leaders:
        if s.y[leader] == 0 and (inside or mends(groups, leader, broken)):
            near, far, j = 0.0, 0.0, leader
            while j != END:
                margin, spread = groups.likely[leader] * groups.parity[j] * s.f[j], max(variance[j], 0.0)
                near += _rise(1 - margin, spread, s.caps[j])
                far += _rise(1 + margin, spread, s.caps[j])
                j = groups.next_member[j]
            score = (min(gap, near) + NEAR_FLOOR * gap) * min(gap, far)
            if score > best:
                best, chosen = score, leader
    s.counts[WORK] += (count + 20) * size
    return chosen


@inner
def _close(s: Machine, tree: Tree, value: float) -> None:
    """Make the node a leaf with this bound."""
    tree.floor[0], tree.counts[AT_LEAF] = min(tree.floor[0], value), 1
    if len(tree.notes.numbers):
        log_number(tree.notes, LEAF)
        note_multipliers(s, tree.notes)
        log_number(tree.notes, value)


@inner
def _label(s: Machine, groups: Groups, leader: int, label: int) -> None:
    commit(groups, leader, label, 1)
    j = leader
    while j != END:
        s.y[j], s.labelled[s.counts[LABELLED]] = label * groups.parity[j], j
        s.counts[LABELLED] += 1
        j = groups.next_member[j]


@inner
def _unlabel(s: Machine, groups: Groups, leader: int) -> None:
    """For the group that was labelled last."""
    commit(groups, leader, s.y[leader], -1)
    j = leader
    while j != END:
        s.y[j] = 0
        s.counts[LABELLED] -= 1
        j = groups.next_member[j]


@inner
def _branch(s: Machine, tree: Tree, j: int) -> None:
    """Keep the node's state, and go to the child with the likelier label."""
    depth, label = tree.counts[DEPTH], tree.groups.likely[j]
    for i in range(len(s.y)):
        tree.a[depth, i], tree.f[depth, i], tree.is_free[depth, i] = s.a[i], s.f[i], s.is_free[i]
    tree.numbers[depth, BIAS], tree.numbers[depth, VALUE] = s.numbers[BIAS], s.numbers[VALUE]
    tree.point[depth], tree.on_second_child[depth] = j, False
    _label(s, tree.groups, j, label)
    tree.counts[DEPTH] += 1
    log_number(tree.notes, j)
    log_number(tree.notes, label)


@inner
def _next_sibling(s: Machine, tree: Tree) -> bool:
    """Go up to the last node with a child left, restore its state, and enter that child. False if there is none."""
    while tree.counts[DEPTH] and tree.on_second_child[tree.counts[DEPTH] - 1]:
        tree.counts[DEPTH] -= 1
        _unlabel(s, tree.groups, tree.point[tree.counts[DEPTH]])
    if not tree.counts[DEPTH]:
        return False
    depth = tree.counts[DEPTH] - 1
    j, tree.on_second_child[depth] = tree.point[depth], True
    other = -s.y[j]
    _unlabel(s, tree.groups, j)
    _label(s, tree.groups, j, other)
    for i in range(len(s.y)):
        s.a[i], s.f[i] = tree.a[depth, i], tree.f[depth, i]
    s.numbers[BIAS], s.numbers[VALUE] = tree.numbers[depth, BIAS], tree.numbers[depth, VALUE]
    afresh = s.counts[ROTATIONS] > FRESH_FACTOR
    for place in range(s.counts[FREE] - 1, -1, -1):
        if afresh or not tree.is_free[depth, s.free[place]]:
            make_bound(s, place)
    if afresh:
        s.counts[ROTATIONS] = 0
    for i in s.labelled[: s.counts[LABELLED]]:
        if tree.is_free[depth, i] and not s.is_free[i]:
            make_free(s, i)
    return True


@compiled
def explore(s: Machine, tree: Tree, cutoff: float, until_work: int) -> int:
    """Search below `cutoff`. With FOUND, the machine holds a whole labelling's solution, and the leaf is closed."""
    while s.counts[WORK] < until_work:
        if is_full(tree.notes):
            return PAUSED
        if tree.counts[AT_LEAF] and not _next_sibling(s, tree):
            return EXHAUSTED
        tree.counts[AT_LEAF] = 0
        tree.counts[NODES] += 1
        s.counts[WORK] += NODE_WORK
        if are_broken(tree.groups):
            tree.counts[AT_LEAF] = 1
            log_number(tree.notes, BALANCE_LEAF)
            continue
        steps = LEAST_STEPS + STEPS_A_POINT * s.counts[LABELLED]
        solve(s, cutoff, steps)
        if s.numbers[VALUE] >= cutoff:
            s.numbers[VALUE] = safe_value(s)
            if s.numbers[VALUE] >= cutoff:
                _close(s, tree, s.numbers[VALUE])
                continue
            solve(s, math.inf, steps)  # only rounding error had passed the cutoff
            value = safe_value(s)
            if value >= cutoff:
                _close(s, tree, value)
                continue
        j = _choose(s, tree, max(cutoff - s.numbers[VALUE], ON_MARGIN * cutoff))
        if j < 0:
            _close(s, tree, math.inf if tree.every_labelling else safe_value(s))  # then the caller keeps its bound
            return FOUND
        _branch(s, tree, j)
    return PAUSED
