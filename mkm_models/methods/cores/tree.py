"""The depth-first search that keeps each point or gives it up, compiled. It can stop, and go on from there.

A node that its cores do not close has two children: one keeps a point, and the other gives it up. `bound.py` says why
a node's bound is valid.
"""

import math

import numpy as np

from ..compiling import compiled, inner
from ..driver.node_log import is_full, log_number
from ..driver.trees import EXHAUSTED, FOUND, PAUSED, SLICE
from ..numerics.active_set import NO_POINT
from ..numerics.svm_state import Svm
from .bound import begin_node, copy_solution, find_cores, log_core, offer_candidate
from .state import BRANCH, END_OF_POINTS, LEAF, RESTART, Tree
from .task import GIVEN_UP, KEPT, OPEN


@inner
def _choose_point(score: np.ndarray, most_violated: int) -> int:
    """The point with the largest share in the node's cores, or the most violated one if the node has no core."""
    chosen = most_violated
    best_score = 0.0
    for j in range(len(score)):
        if score[j] > best_score:
            best_score = score[j]
            chosen = j
    return chosen


@inner
def _keep(tree: Tree, j: int, has_sibling: bool) -> None:
    place = tree.scalars.decided_count
    tree.decision[j] = KEPT
    tree.trail[place] = j
    tree.has_sibling[place] = has_sibling
    tree.scalars.decided_count += 1


@inner
def _must_be_kept(tree: Tree, j: int, chosen: int, slack: float) -> bool:
    return tree.decision[j] == OPEN and not tree.in_core[j] and j != chosen and 2 * tree.prices[j] >= slack


@inner
def _least_kept_price(tree: Tree, chosen: int, slack: float) -> float:
    """Of the points that a branch keeps in both children."""
    least = math.inf
    for j in range(len(tree.y)):
        if _must_be_kept(tree, j, chosen, slack):
            least = min(least, tree.prices[j])
    return least


@inner
def _branch(tree: Tree, chosen: int, slack: float) -> None:
    """Go to the child that keeps the chosen point.

    The `slack` is what the cores and the decided points leave of the budget. A point outside the cores whose price
    would use it up is kept in both children.
    """
    log_number(tree.log, BRANCH)
    log_number(tree.log, chosen)
    for j in range(len(tree.y)):
        if _must_be_kept(tree, j, chosen, slack):
            _keep(tree, j, False)
            log_number(tree.log, j)
    log_number(tree.log, END_OF_POINTS)
    _keep(tree, chosen, True)


@inner
def _backtrack(tree: Tree) -> bool:
    """Reopen points back to the last one that has yet to be given up, and give it up. Returns False if none has."""
    place = tree.scalars.decided_count - 1
    while place >= 0 and not tree.has_sibling[place]:
        tree.decision[tree.trail[place]] = OPEN
        place -= 1
    tree.scalars.decided_count = place + 1
    if place < 0:
        return False
    tree.decision[tree.trail[place]] = GIVEN_UP
    tree.has_sibling[place] = False
    return True


@compiled
def explore(svm: Svm, tree: Tree, cutoff: float, until_work: int) -> int:
    """Search below `cutoff`. After FOUND, the same node is solved again, for the lower cutoff."""
    scalars = tree.scalars
    scalars.candidate_value = min(scalars.candidate_value, cutoff)
    pause_inside_node = max(until_work, svm.scalars.work) + SLICE
    while scalars.is_inside_node or (svm.scalars.work < until_work and not is_full(tree.log)):
        if not scalars.is_inside_node:
            begin_node(svm, tree, cutoff)
        if not find_cores(svm, tree, pause_inside_node):
            return PAUSED
        scalars.is_inside_node = False

        # If the cores leave some budget, the last SVM keeps all other points, and may be a good answer.
        slack = scalars.budget - scalars.decided_value
        if slack > 0 and offer_candidate(svm, tree):
            log_number(tree.log, RESTART)
            return FOUND
        copy_solution(tree.decided_svm, svm)

        if slack > 0 and scalars.most_violated != NO_POINT:
            # This is for the answers that give up a point which both children keep.
            scalars.leaf_bound = min(scalars.leaf_bound, scalars.cutoff)
            chosen = _choose_point(tree.score, scalars.most_violated)
            log_core(svm, tree, scalars.budget - 2 * _least_kept_price(tree, chosen, slack))
            _branch(tree, chosen, slack)
            continue
        scalars.leaf_bound = min(scalars.leaf_bound, scalars.cutoff - max(0.0, slack) / 2)
        log_core(svm, tree, scalars.budget)
        log_number(tree.log, LEAF)
        if not _backtrack(tree):
            return EXHAUSTED
    return PAUSED
