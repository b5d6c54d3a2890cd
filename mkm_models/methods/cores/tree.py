"""The depth-first search that keeps each point or gives it up, compiled. It stops at any node, and goes on from there.

A node has decided some points. Each answer in it pays the prices of those that are given up, and at least the value of
the SVM on the decided points, since the others only add losses. The *budget* is what the prices leave of the cutoff.

A *core* is a set of open points that cannot all be kept, because their SVM together with the decided points would use
up the budget. So an answer below the cutoff gives up one of them, and the budget falls by their least price. Cores
share no open point, so no price is counted twice, and the smaller budget makes the next core easier to find. A node is
closed once the budget does not even pay for the decided points' own SVM.

Every SVM value is that of a feasible dual, and so a lower bound. SVM values and budgets are twice the objective's.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiling import compiled, inner
from ..driver.node_log import NodeLog, is_full, log_number
from ..driver.trees import EXHAUSTED, FOUND, PAUSED
from ..numerics.active_set import NO_POINT, ON_MARGIN, safe_value, solve, step_limit
from ..numerics.svm_log import log_multipliers
from ..numerics.svm_state import Svm, add_label, clear_multipliers
from .task import GIVEN_UP, KEPT, OPEN, RAMP_HEIGHT

CORE, LEAF, BRANCH = range(3)  # the marks that open an entry of the log
END_OF_POINTS = -1  # in the log, after the points that a branch keeps

# Overheads, in multiplications.
NODE_WORK = 3000
SOLVE_WORK = 400
POINT_WORK = 4  # for each point, at each solve

KEPT_MARGIN = 1 - 1e-7  # from which a candidate counts as keeping a point, under the step loss
IMPROVEMENT = 1 - 1e-7  # a candidate's value must be below this share of the last one's


@dataclass
class TreeScalars:
    decided_count: int = 0
    candidate_value: float = math.inf
    candidate_bias: float = 0.0
    leaf_bound: float = math.inf  # the least bound of any leaf so far
    nodes: int = 0


class Tree(NamedTuple):
    y: np.ndarray
    costs: np.ndarray
    prices: np.ndarray  # of giving each point up
    is_step: bool
    hard_cap: float  # stands in for an infinite one; any cap gives a valid bound
    decision: np.ndarray  # KEPT, GIVEN_UP or OPEN for each point
    trail: np.ndarray  # the decided points, in order
    has_sibling: np.ndarray  # by place on the trail: the point has yet to be given up
    in_core: np.ndarray
    score: np.ndarray  # for branching: each point's share in the node's cores
    decided_svm: Svm  # a copy of the solved SVM on the decided points, from which each core is grown
    candidate_a: np.ndarray
    scalars: TreeScalars
    log: NodeLog


@inner
def _add_point(svm: Svm, tree: Tree, j: int, decision: int) -> None:
    """A point that is given up is held on the other side: at u ≤ -1 by its label, or at u ≤ 1 by an offset as well."""
    add_label(svm, j, decision * tree.y[j])
    is_given_up = decision == GIVEN_UP
    svm.caps[j] = tree.hard_cap if tree.is_step or is_given_up else tree.costs[j]
    svm.offset[j] = 2.0 * svm.y[j] if tree.is_step and is_given_up else 0.0  # -u + 2 ≥ 1 says that u ≤ 1


@inner
def _copy_solution(source: Svm, target: Svm) -> None:
    for j in range(len(source.y)):
        target.y[j] = source.y[j]
        target.a[j] = source.a[j]
        target.f[j] = source.f[j]
        target.is_free[j] = source.is_free[j]
    for r in range(source.scalars.free_count):
        target.free[r] = source.free[r]
        source_row = source.factor[r]
        target_row = target.factor[r]
        for j in range(len(source_row)):
            target_row[j] = source_row[j]
    target.scalars.free_count = source.scalars.free_count
    target.scalars.labelled_count = source.scalars.labelled_count
    target.scalars.bias = source.scalars.bias
    target.scalars.value = source.scalars.value


@inner
def _solve(svm: Svm, budget: float) -> None:
    solve(svm, budget, step_limit(svm.scalars.labelled_count))
    svm.scalars.work += SOLVE_WORK + POINT_WORK * len(svm.y)


@inner
def _solve_decided(svm: Svm, tree: Tree, cutoff: float) -> float:
    """Solve the SVM on the decided points, from a = 0. Returns the budget that the given-up points leave."""
    for j in range(len(svm.y)):
        svm.y[j] = 0
        svm.offset[j] = 0.0
        tree.in_core[j] = False
        tree.score[j] = 0.0
    svm.scalars.labelled_count = 0
    budget = 2 * cutoff
    for j in tree.trail[: tree.scalars.decided_count]:
        _add_point(svm, tree, j, tree.decision[j])
        if tree.decision[j] == GIVEN_UP:
            budget -= 2 * tree.prices[j]
    clear_multipliers(svm)
    _solve(svm, budget)
    return budget


@inner
def _grow_core(svm: Svm, tree: Tree, budget: float) -> int:
    """Keep open points that are in no core, the most violated first, until the budget is spent or none is violated.

    Returns the first of them, or NO_POINT.
    """
    first = NO_POINT
    while svm.scalars.value < budget:
        largest = ON_MARGIN
        chosen = NO_POINT
        for j in range(len(svm.y)):
            shortfall = 1 - tree.y[j] * svm.f[j]
            if shortfall > largest and svm.y[j] == 0 and not tree.in_core[j]:
                largest = shortfall
                chosen = j
        if chosen == NO_POINT:
            break
        if first == NO_POINT:
            first = chosen
        _add_point(svm, tree, chosen, KEPT)
        _solve(svm, budget)
    return first


@inner
def _log_core(svm: Svm, tree: Tree, needed: float) -> None:
    if len(tree.log.numbers):
        log_number(tree.log, CORE)
        log_multipliers(svm, tree.log, needed, tree.hard_cap)


@inner
def _take_core(svm: Svm, tree: Tree) -> float:
    """The core is the added points that have a multiplier. Mark them, and return their least price.

    Their scores rise by their shares of the multipliers, and by more if they are few.
    """
    added = svm.labelled[tree.scalars.decided_count : svm.scalars.labelled_count]
    least_price = math.inf
    members = 0
    total = 0.0
    for j in added:
        if svm.a[j] != 0:
            tree.in_core[j] = True
            least_price = min(least_price, tree.prices[j])
            members += 1
            total += abs(svm.a[j])
    for j in added:
        tree.score[j] += abs(svm.a[j]) / total / members
    return least_price


@inner
def _offer_candidate(svm: Svm, tree: Tree) -> bool:
    """Keep the SVM's classifier as the candidate, if it is the best so far. Returns whether it is."""
    objective = 0.0
    for j in range(len(svm.y)):
        f = svm.f[j] - svm.offset[j]
        margin = tree.y[j] * f
        step_loss = 1.0 if margin < KEPT_MARGIN else 0.0
        ramp_loss = min(RAMP_HEIGHT, max(0.0, 1 - margin))
        loss = step_loss if tree.is_step else ramp_loss
        share_of_norm = svm.a[j] * (f - svm.scalars.bias)  # these sum to ‖w‖²
        objective += share_of_norm / 2 + tree.costs[j] * loss
    if objective >= tree.scalars.candidate_value * IMPROVEMENT:
        return False
    tree.scalars.candidate_value = objective
    tree.scalars.candidate_bias = svm.scalars.bias
    for j in range(len(svm.y)):
        tree.candidate_a[j] = svm.a[j]
    return True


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
    while svm.scalars.work < until_work and not is_full(tree.log):
        scalars.nodes += 1
        svm.scalars.work += NODE_WORK
        logged_before = tree.log.used[0]
        budget = _solve_decided(svm, tree, cutoff)
        decided_value = safe_value(svm)
        _copy_solution(svm, tree.decided_svm)

        most_violated = NO_POINT  # by the decided points' SVM
        while decided_value < budget:
            first = _grow_core(svm, tree, budget)
            if most_violated == NO_POINT:
                most_violated = first
            if first == NO_POINT or svm.scalars.value < budget or safe_value(svm) < budget:
                break
            _log_core(svm, tree, budget)
            budget -= 2 * _take_core(svm, tree)
            _copy_solution(tree.decided_svm, svm)

        # If the cores leave some budget, the last SVM keeps all other points, and may be a good answer.
        slack = budget - decided_value
        if slack > 0 and _offer_candidate(svm, tree):
            tree.log.used[0] = logged_before
            return FOUND
        _copy_solution(tree.decided_svm, svm)

        if slack > 0 and most_violated != NO_POINT:
            scalars.leaf_bound = min(
                scalars.leaf_bound, cutoff
            )  # for the answers that give up a point which the branch keeps
            chosen = _choose_point(tree.score, most_violated)
            _log_core(svm, tree, budget - 2 * _least_kept_price(tree, chosen, slack))
            _branch(tree, chosen, slack)
            continue
        scalars.leaf_bound = min(scalars.leaf_bound, cutoff - max(0.0, slack) / 2)
        _log_core(svm, tree, budget)
        log_number(tree.log, LEAF)
        if not _backtrack(tree):
            return EXHAUSTED
    return PAUSED
