"""The bound at a node of the search by cores, compiled, and why it is valid.

A node has decided some points. Each answer in it pays the prices of those that are given up, and at least the value of
the SVM on the decided points, since the others only add losses. The *budget* is what the prices leave of the cutoff.

A *core* is a set of open points that cannot all be kept, because their SVM together with the decided points would use
up the budget. So an answer below the cutoff gives up one of them, and the budget falls by their least price. Cores
share no open point, so no price is counted twice, and the smaller budget makes the next core easier to find. A node is
closed once the budget does not even pay for the decided points' own SVM.

Every SVM value is that of a feasible dual, and so a lower bound. SVM values and budgets are twice the objective's.
"""

import math

from ..compiling import inner
from ..driver.node_log import log_number
from ..numerics.active_set import NO_POINT, ON_MARGIN, safe_value, solve, step_limit
from ..numerics.svm_log import log_multipliers
from ..numerics.svm_state import Svm, add_label, clear_multipliers
from .state import CORE, Tree
from .task import GIVEN_UP, KEPT, RAMP_HEIGHT

# Overheads, in multiplications.
NODE_WORK = 3000
SOLVE_WORK = 400
POINT_WORK = 4  # for each point, at each solve

KEPT_MARGIN = 1 - 1e-7  # from which a candidate counts as keeping a point, under the step loss
IMPROVEMENT = 1 - 1e-7  # a candidate's value must be below this share of the last one's


@inner
def _add_point(svm: Svm, tree: Tree, j: int, decision: int) -> None:
    """A point that is given up is held on the other side: at u ≤ -1 by its label, or at u ≤ 1 by an offset as well."""
    add_label(svm, j, decision * tree.y[j])
    is_given_up = decision == GIVEN_UP
    svm.caps[j] = tree.hard_cap if tree.is_step or is_given_up else tree.costs[j]
    svm.offset[j] = 2.0 * svm.y[j] if tree.is_step and is_given_up else 0.0  # -u + 2 ≥ 1 says that u ≤ 1


@inner
def copy_solution(source: Svm, target: Svm) -> None:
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
def begin_node(svm: Svm, tree: Tree, cutoff: float) -> None:
    """Find the budget that the given-up points leave, and solve the SVM on the decided points, from a = 0."""
    scalars = tree.scalars
    for j in range(len(svm.y)):
        svm.y[j] = 0
        svm.offset[j] = 0.0
        tree.in_core[j] = False
        tree.score[j] = 0.0
    svm.scalars.labelled_count = 0
    budget = 2 * cutoff
    for j in tree.trail[: scalars.decided_count]:
        _add_point(svm, tree, j, tree.decision[j])
        if tree.decision[j] == GIVEN_UP:
            budget -= 2 * tree.prices[j]
    clear_multipliers(svm)
    _solve(svm, budget)
    scalars.decided_value = safe_value(svm)
    copy_solution(svm, tree.decided_svm)

    scalars.is_inside_node = True
    scalars.cutoff = cutoff
    scalars.budget = budget
    scalars.most_violated = NO_POINT
    scalars.nodes += 1
    svm.scalars.work += NODE_WORK


@inner
def _most_violated(svm: Svm, tree: Tree) -> int:
    """Of the open points that are neither in the SVM nor in a core; or NO_POINT if it keeps them all."""
    largest = ON_MARGIN
    chosen = NO_POINT
    for j in range(len(svm.y)):
        shortfall = 1 - tree.y[j] * svm.f[j]
        if shortfall > largest and svm.y[j] == 0 and not tree.in_core[j]:
            largest = shortfall
            chosen = j
    return chosen


@inner
def log_core(svm: Svm, tree: Tree, needed: float) -> None:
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
def find_cores(svm: Svm, tree: Tree, until_work: int) -> bool:
    """Grow cores until the budget is spent, or the SVM keeps all other points. Returns False if the work ran out first.

    A core grows by keeping the most violated point, until its SVM's value reaches the budget.
    """
    scalars = tree.scalars
    while scalars.decided_value < scalars.budget:
        if svm.scalars.value >= scalars.budget:
            is_empty = svm.scalars.labelled_count == scalars.decided_count
            if is_empty or safe_value(svm) < scalars.budget:  # only rounding error has reached the budget
                break
            log_core(svm, tree, scalars.budget)
            scalars.budget -= 2 * _take_core(svm, tree)
            copy_solution(tree.decided_svm, svm)
            continue
        if svm.scalars.work >= until_work:
            return False
        j = _most_violated(svm, tree)
        if j == NO_POINT:
            break
        if scalars.most_violated == NO_POINT:
            scalars.most_violated = j
        _add_point(svm, tree, j, KEPT)
        _solve(svm, scalars.budget)
    return True


@inner
def offer_candidate(svm: Svm, tree: Tree) -> bool:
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
