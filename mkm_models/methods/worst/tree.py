"""The depth-first search over labels for SMKM, compiled. It stops at any node, and goes on from there.

The branch at depth 0 chooses a slab of the bias, and every later one gives a group of unlabelled points its label. So
the leaves cover every classifier and every allowed labelling. `node.py` says why a node's bound is valid.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiling import compiled, inner
from ..driver.node_log import NodeLog, is_full, log_number
from ..driver.trees import EXHAUSTED, FOUND, PAUSED
from ..numerics.groups import END, FIX, NO_COUNT, UNDO, Groups, flip_helps, guess_labels, is_infeasible, narrow_counts
from .ball_program import Program
from .interior_point import Newton
from .leaf_log import log_multipliers
from .node import Node, add_chords, add_row, set_slab, solve_node

# In the log, these stand in place of the point that is branched on.
LEAF = -1
INFEASIBLE_LEAF = -2

NO_GROUP = -1
LEAST_BALL_MULTIPLIER = 0.1  # of a warm start


@dataclass
class TreeScalars:
    depth: int = 0  # of the present node; 0 once the subtree is exhausted
    root_depth: int = 0  # of the subtree's root
    applied: int = 0  # how many of the branches above the node have their labels and rows in place
    leaf_bound: float = math.inf  # the least bound of any leaf so far
    nodes: int = 0


class Tree(NamedTuple):
    """The path to the present node. Entry d of each array is about the node at depth d and its branch."""

    slabs: np.ndarray  # the least and the most b of each
    has_chords: bool
    choice: np.ndarray  # the slab at depth 0, and below it the leader of the group that is branched on
    label: np.ndarray  # of the leader, in the child that the path takes
    on_last_child: np.ndarray
    row_counts: np.ndarray  # of the node's program, without the chords
    bounds: np.ndarray
    z: np.ndarray  # these two are the node's solution, from which its children start
    ball_multiplier: np.ndarray
    scalars: TreeScalars
    log: NodeLog


@inner
def _apply_branch(program: Program, node: Node, groups: Groups, tree: Tree, depth: int) -> None:
    """Set the slab, or the labels and the rows, that the branch at this depth chooses."""
    choice = tree.choice[depth]
    program.scalars.row_count = tree.row_counts[depth]
    if depth == 0:
        set_slab(program, node, tree.slabs[choice, 0], tree.slabs[choice, 1])
    else:
        narrow_counts(groups, choice, tree.label[depth], FIX)
        j = choice
        while j != END:
            node.labels[j] = tree.label[depth] * groups.parity[j]
            add_row(program, node, j, float(node.labels[j]), 0.0)
            j = groups.next_member[j]
    tree.row_counts[depth + 1] = program.scalars.row_count
    tree.scalars.applied = depth + 1


@inner
def _undo_branch(labels: np.ndarray, groups: Groups, tree: Tree, depth: int) -> None:
    tree.scalars.applied = depth
    if depth == 0:
        return
    j = tree.choice[depth]
    narrow_counts(groups, j, tree.label[depth], UNDO)
    while j != END:
        labels[j] = 0
        j = groups.next_member[j]


@inner
def _choose_group(groups: Groups, labels: np.ndarray, f: np.ndarray) -> int:
    """The open group with the least margin under its likelier label, since both labels then cost most; or NO_GROUP.

    If the likelier labels violate a count, a group whose other label helps that count comes first.
    """
    violated = guess_labels(groups, labels, f)
    least_margin = math.inf
    chosen = NO_GROUP
    least_helping_margin = math.inf
    helping = NO_GROUP
    for leader in groups.leaders:
        j = leader if labels[leader] == 0 else END
        while j != END:
            margin = groups.likely[leader] * groups.parity[j] * f[j]
            if margin < least_margin:
                least_margin = margin
                chosen = leader
            if violated != NO_COUNT and margin < least_helping_margin and flip_helps(groups, leader, violated):
                least_helping_margin = margin
                helping = leader
            j = groups.next_member[j]
    return chosen if helping == NO_GROUP else helping


@inner
def _backtrack(labels: np.ndarray, groups: Groups, tree: Tree) -> None:
    """Go up to the last node with a child left, and turn to that child. The depth becomes 0 if there is none."""
    scalars = tree.scalars
    while scalars.depth > 0:
        parent = scalars.depth - 1
        _undo_branch(labels, groups, tree, parent)
        if tree.on_last_child[parent]:
            scalars.depth = parent
        elif parent == 0:
            tree.choice[0] += 1
            tree.on_last_child[0] = tree.choice[0] == len(tree.slabs) - 1
            return
        else:
            tree.label[parent] = -tree.label[parent]
            tree.on_last_child[parent] = True
            return


@inner
def _branch(program: Program, tree: Tree, leader: int, label: int, bound: float) -> None:
    """Save the node's solution, and turn to the child with this label."""
    depth = tree.scalars.depth
    tree.choice[depth] = leader
    tree.label[depth] = label
    tree.on_last_child[depth] = False
    tree.bounds[depth] = max(bound, tree.bounds[depth - 1])
    tree.ball_multiplier[depth] = program.scalars.ball_multiplier
    for i in range(len(program.z)):
        tree.z[depth, i] = program.z[i]
    tree.scalars.depth += 1


@compiled
def explore(
    program: Program, newton: Newton, node: Node, groups: Groups, tree: Tree, cutoff: float, until_steps: int
) -> int:
    """Search below `cutoff`. After FOUND, the same node is solved again, for the lower cutoff."""
    scalars = tree.scalars
    node.scalars.candidate_value = min(node.scalars.candidate_value, cutoff)
    while scalars.depth > 0:
        if node.scalars.steps >= until_steps or is_full(tree.log):
            return PAUSED
        depth = scalars.depth
        parent = depth - 1
        for above in range(scalars.applied, depth):
            _apply_branch(program, node, groups, tree, above)
        scalars.nodes += 1
        if is_infeasible(groups):
            log_number(tree.log, INFEASIBLE_LEAF)
            _backtrack(node.labels, groups, tree)
            continue

        program.scalars.row_count = tree.row_counts[depth]
        if tree.has_chords:
            add_chords(program, node)
        for i in range(len(program.z)):
            program.z[i] = tree.z[parent, i]
        program.scalars.ball_multiplier = max(tree.ball_multiplier[parent], LEAST_BALL_MULTIPLIER)

        value_to_beat = node.scalars.candidate_value
        bound = solve_node(program, newton, node, groups, depth > scalars.root_depth, tree.bounds[parent], cutoff)
        if node.scalars.candidate_value < value_to_beat:
            return FOUND

        leader = _choose_group(groups, node.labels, node.f) if bound < cutoff else NO_GROUP
        if leader == NO_GROUP:
            scalars.leaf_bound = min(scalars.leaf_bound, bound)
            if len(tree.log.numbers):
                log_number(tree.log, LEAF)
                log_multipliers(program, node, tree.log, scalars.leaf_bound)
            _backtrack(node.labels, groups, tree)
        else:
            log_number(tree.log, node.places[leader])
            log_number(tree.log, groups.likely[leader])
            _branch(program, tree, leader, groups.likely[leader], bound)
    return EXHAUSTED
