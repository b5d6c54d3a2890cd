"""The depth-first search over labels, compiled. It stops at any node, and goes on from there when called again.

A node has given labels to some groups, and covers all labellings that complete them. Its bound is the dual value of
the SVM on the points that have a label. That is valid because an open point only adds a loss, which is never negative.
A child starts from its parent's multipliers, which stay feasible, so it usually takes a few active-set steps.

Values here are those of the SVM in `active_set.py`, without the task's scale and constant.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiling import compiled, inner
from ..driver.node_log import NodeLog, is_full, log_number
from ..driver.trees import EXHAUSTED, FOUND, PAUSED
from ..numerics.active_set import NO_POINT, ON_MARGIN, make_bound, make_free, safe_value, solve, step_limit
from ..numerics.groups import END, FIX, UNDO, Groups, is_infeasible, narrow_counts
from ..numerics.svm_log import log_multipliers
from ..numerics.svm_state import Svm, add_label
from .branching import choose_group

# In the log, these stand in place of the point that is branched on.
LEAF = -1
INFEASIBLE_LEAF = -2

NODE_WORK = 3000  # the overhead of a node, in multiplications
MOST_REMOVALS = 5000  # from the SVM's factor, after which it is computed anew


@dataclass
class TreeScalars:
    depth: int = 0  # of the present node, below the subtree's root
    is_closed: bool = False  # the present node is a leaf, and has been dealt with
    leaf_bound: float = math.inf  # the least bound of any leaf so far
    nodes: int = 0


class Tree(NamedTuple):
    """The path from the subtree's root to the present node. Row d of each array is about the node at depth d."""

    groups: Groups
    every_labelling: bool  # go on to the whole labellings, even where the signs of f are the best of them
    leader: np.ndarray  # of the group that the node branches on
    on_second_child: np.ndarray
    a: np.ndarray  # these five are the node's solved SVM, from which its second child starts
    f: np.ndarray
    is_free: np.ndarray
    bias: np.ndarray
    value: np.ndarray
    scalars: TreeScalars
    log: NodeLog


@inner
def _label_group(svm: Svm, groups: Groups, leader: int, label: int) -> None:
    narrow_counts(groups, leader, label, FIX)
    j = leader
    while j != END:
        add_label(svm, j, label * groups.parity[j])
        j = groups.next_member[j]


@inner
def _unlabel_group(svm: Svm, groups: Groups, leader: int) -> None:
    """For the group that was labelled last."""
    narrow_counts(groups, leader, svm.y[leader], UNDO)
    j = leader
    while j != END:
        svm.y[j] = 0
        svm.scalars.labelled_count -= 1
        j = groups.next_member[j]


@inner
def _close(svm: Svm, tree: Tree, bound: float) -> None:
    """Make the node a leaf with this bound."""
    tree.scalars.leaf_bound = min(tree.scalars.leaf_bound, bound)
    tree.scalars.is_closed = True
    if len(tree.log.numbers):
        log_number(tree.log, LEAF)
        log_multipliers(svm, tree.log, tree.scalars.leaf_bound, math.inf)


@inner
def _branch(svm: Svm, tree: Tree, leader: int) -> None:
    """Save the node's SVM, and go to the child with the likelier label."""
    depth = tree.scalars.depth
    for j in range(len(svm.y)):
        tree.a[depth, j] = svm.a[j]
        tree.f[depth, j] = svm.f[j]
        tree.is_free[depth, j] = svm.is_free[j]
    tree.bias[depth] = svm.scalars.bias
    tree.value[depth] = svm.scalars.value
    tree.leader[depth] = leader
    tree.on_second_child[depth] = False

    label = tree.groups.likely[leader]
    _label_group(svm, tree.groups, leader, label)
    tree.scalars.depth += 1
    log_number(tree.log, leader)
    log_number(tree.log, label)


@inner
def _restore(svm: Svm, tree: Tree, depth: int) -> None:
    """Go back to the SVM that was saved at this depth. The factor is not saved, so it is updated to its free points."""
    for j in range(len(svm.y)):
        svm.a[j] = tree.a[depth, j]
        svm.f[j] = tree.f[depth, j]
    svm.scalars.bias = tree.bias[depth]
    svm.scalars.value = tree.value[depth]

    refactors = svm.scalars.removals > MOST_REMOVALS
    for place in range(svm.scalars.free_count - 1, -1, -1):
        if refactors or not tree.is_free[depth, svm.free[place]]:
            make_bound(svm, place)
    if refactors:
        svm.scalars.removals = 0
    for j in svm.labelled[: svm.scalars.labelled_count]:
        if tree.is_free[depth, j] and not svm.is_free[j]:
            make_free(svm, j)


@inner
def _backtrack(svm: Svm, tree: Tree) -> bool:
    """Go up to the last node with a child left, and enter that child. Returns False if there is none."""
    scalars = tree.scalars
    while scalars.depth > 0 and tree.on_second_child[scalars.depth - 1]:
        scalars.depth -= 1
        _unlabel_group(svm, tree.groups, tree.leader[scalars.depth])
    if scalars.depth == 0:
        return False
    parent = scalars.depth - 1
    leader = tree.leader[parent]
    other_label = -svm.y[leader]
    tree.on_second_child[parent] = True
    _unlabel_group(svm, tree.groups, leader)
    _label_group(svm, tree.groups, leader, other_label)
    _restore(svm, tree, parent)
    return True


@inner
def _prunes(svm: Svm, cutoff: float) -> bool:
    """Solve the node's SVM as far as needed. Returns whether a safe value, left in `value`, reaches the cutoff."""
    steps = step_limit(svm.scalars.labelled_count)
    solve(svm, cutoff, steps)
    if svm.scalars.value < cutoff:
        return False
    svm.scalars.value = safe_value(svm)
    if svm.scalars.value >= cutoff:
        return True
    solve(svm, math.inf, steps)  # only rounding error had passed the cutoff
    bound = safe_value(svm)
    if bound >= cutoff:
        svm.scalars.value = bound
    return bound >= cutoff


@compiled
def explore(svm: Svm, tree: Tree, cutoff: float, until_work: int) -> int:
    """Search below `cutoff`. With FOUND, the SVM is the solution of a whole labelling, and its leaf is closed."""
    while svm.scalars.work < until_work and not is_full(tree.log):
        if tree.scalars.is_closed and not _backtrack(svm, tree):
            return EXHAUSTED
        tree.scalars.is_closed = False
        tree.scalars.nodes += 1
        svm.scalars.work += NODE_WORK

        if is_infeasible(tree.groups):
            tree.scalars.is_closed = True
            log_number(tree.log, INFEASIBLE_LEAF)
            continue
        if _prunes(svm, cutoff):
            _close(svm, tree, svm.scalars.value)
            continue

        gap = max(cutoff - svm.scalars.value, ON_MARGIN * cutoff)
        leader = choose_group(svm, tree.groups, gap, tree.every_labelling)
        if leader == NO_POINT:
            # A caller that wants every labelling keeps the bound of each one itself.
            _close(svm, tree, math.inf if tree.every_labelling else safe_value(svm))
            return FOUND
        _branch(svm, tree, leader)
    return PAUSED
