"""The depth-first search that keeps each point or gives it up, compiled. It stops at any node, and goes on from there.

A *core* is a set of open points that cannot all be kept: with the decided points, their SVM alone would use up what
the cutoff leaves. So one of them is given up, which leaves less for the next core, on other points. A node is closed
once what is left does not even pay for the decided points' own SVM. All SVM values here are twice the objective's.
"""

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
    STEPS_A_POINT,
    VALUE,
    WORK,
    Machine,
    forget,
    note_multipliers,
    safe_value,
    solve,
)
from ..numerics.compiling import compiled, inner
from .task import GIVEN_UP, KEPT

DECIDED, NODES = range(2)  # the places in `counts`
OFFERED, FLOOR = range(2)  # the places in `numbers`: the value of `best`, and the least bound of any leaf
CORE, LEAF, BRANCH = range(3)  # what follows in the notes
NODE_WORK, STEP_WORK = 3000, 400  # overheads, in multiplications
KEPT_MARGIN = 1 - 1e-7  # from which a candidate counts as keeping a point, under the step loss


class Tree(NamedTuple):
    y: np.ndarray
    costs: np.ndarray
    prices: np.ndarray
    is_step: bool
    hard_cap: float  # stands in for an infinite one; any cap gives a valid bound
    state: np.ndarray  # KEPT, GIVEN_UP, or 0 for an open point
    trail: np.ndarray  # the decided points, in order
    has_sibling: np.ndarray  # by place on the trail: the point has yet to be given up
    in_core: np.ndarray
    score: np.ndarray
    base: Machine  # a copy of the machine on the decided points
    best: np.ndarray  # a candidate's a, and then its bias
    counts: np.ndarray
    numbers: np.ndarray
    notes: NodeLog


@inner
def _add(s: Machine, tree: Tree, j: int, state: int) -> None:
    """A point that is given up is held on the other side: at u ≤ -1 by its label, or at u ≤ 1 by an offset as well."""
    s.y[j], s.labelled[s.counts[LABELLED]] = state * tree.y[j], j
    s.caps[j] = tree.hard_cap if tree.is_step or state == GIVEN_UP else tree.costs[j]
    s.offset[j] = 2.0 * s.y[j] if tree.is_step and state == GIVEN_UP else 0.0
    s.counts[LABELLED] += 1


@inner
def _copy(source: Machine, target: Machine) -> None:
    for j in range(len(source.y)):
        target.y[j], target.a[j], target.f[j], target.is_free[j] = (
            source.y[j],
            source.a[j],
            source.f[j],
            source.is_free[j],
        )
    for r in range(source.counts[FREE]):
        target.free[r], line, copy = source.free[r], source.factor[r], target.factor[r]
        for j in range(len(line)):
            copy[j] = line[j]
    target.counts[FREE], target.counts[LABELLED] = source.counts[FREE], source.counts[LABELLED]
    target.numbers[BIAS], target.numbers[VALUE] = source.numbers[BIAS], source.numbers[VALUE]


@inner
def _solve(s: Machine, budget: float) -> None:
    solve(s, budget, LEAST_STEPS + STEPS_A_POINT * s.counts[LABELLED])
    s.counts[WORK] += STEP_WORK + 4 * len(s.y)


@inner
def _grow(s: Machine, tree: Tree, budget: float) -> int:
    """Keep the open points outside all cores, the worst first, until the budget is spent. Returns the first, or -1."""
    first = -1
    while s.numbers[VALUE] < budget:
        worst, chosen = ON_MARGIN, -1
        for j in range(len(s.y)):
            short = 1 - tree.y[j] * s.f[j]
            if short > worst and s.y[j] == 0 and not tree.in_core[j]:
                worst, chosen = short, j
        if chosen < 0:
            break
        first = chosen if first < 0 else first
        _add(s, tree, chosen, KEPT)
        _solve(s, budget)
    return first


@inner
def _note_core(s: Machine, tree: Tree) -> None:
    if len(tree.notes.numbers):
        log_number(tree.notes, CORE)
        note_multipliers(s, tree.notes)


@inner
def _take_core(s: Machine, tree: Tree) -> float:
    """Mark its open points, and raise their scores, by more if they are few. Returns their least price."""
    members, price, count, total = s.labelled[tree.counts[DECIDED] : s.counts[LABELLED]], math.inf, 0, 0.0
    for j in members:
        if s.a[j] != 0:
            tree.in_core[j], price, count, total = True, min(price, tree.prices[j]), count + 1, total + abs(s.a[j])
    for j in members:
        tree.score[j] += abs(s.a[j]) / total / count
    _note_core(s, tree)
    return price


@inner
def _offer(s: Machine, tree: Tree) -> bool:
    """Whether the machine's classifier is the best so far."""
    value = 0.0
    for j in range(len(s.y)):
        f = s.f[j] - s.offset[j]
        u = tree.y[j] * f
        loss = (1.0 if u < KEPT_MARGIN else 0.0) if tree.is_step else min(2.0, max(0.0, 1 - u))
        value += s.a[j] * (f - s.numbers[BIAS]) / 2 + tree.costs[j] * loss
    if value >= tree.numbers[OFFERED] * KEPT_MARGIN:
        return False
    tree.numbers[OFFERED], tree.best[-1] = value, s.numbers[BIAS]
    for j in range(len(s.y)):
        tree.best[j] = s.a[j]
    return True


@inner
def _decide(tree: Tree, j: int, has_sibling: bool) -> None:
    at = tree.counts[DECIDED]
    tree.state[j], tree.trail[at], tree.has_sibling[at], tree.counts[DECIDED] = KEPT, j, has_sibling, at + 1


@inner
def _branch(tree: Tree, chosen: int, left: float) -> None:
    """Keep each point outside the cores whose price is more than is `left`. Then keep the chosen one, for now."""
    log_number(tree.notes, BRANCH)
    log_number(tree.notes, chosen)
    for j in range(len(tree.y)):
        if tree.state[j] == 0 and not tree.in_core[j] and j != chosen and 2 * tree.prices[j] >= left:
            _decide(tree, j, False)
            log_number(tree.notes, j)
    log_number(tree.notes, -1)
    _decide(tree, chosen, True)


@inner
def _next_sibling(tree: Tree) -> bool:
    at = tree.counts[DECIDED] - 1
    while at >= 0 and not tree.has_sibling[at]:
        tree.state[tree.trail[at]], at = 0, at - 1
    tree.counts[DECIDED] = at + 1
    if at >= 0:
        tree.state[tree.trail[at]], tree.has_sibling[at] = GIVEN_UP, False
    return at >= 0


@inner
def _solve_decided(s: Machine, tree: Tree, cutoff: float) -> tuple[float, float]:
    """Returns the budget that the given-up points leave, and the value of the decided points' SVM."""
    for j in range(len(s.y)):
        s.y[j], s.offset[j], tree.in_core[j], tree.score[j] = 0, 0.0, False, 0.0
    s.counts[LABELLED], budget = 0, 2 * cutoff
    for j in tree.trail[: tree.counts[DECIDED]]:
        _add(s, tree, j, tree.state[j])
        budget -= 2 * tree.prices[j] if tree.state[j] == GIVEN_UP else 0.0
    forget(s)
    _solve(s, budget)
    return budget, safe_value(s)


@compiled
def explore(s: Machine, tree: Tree, cutoff: float, until_work: int) -> int:
    """After FOUND, the same node is solved again, for the lower cutoff."""
    tree.numbers[OFFERED] = min(tree.numbers[OFFERED], cutoff)
    while s.counts[WORK] < until_work and not is_full(tree.notes):
        tree.counts[NODES] += 1
        s.counts[WORK] += NODE_WORK
        noted, chosen = tree.notes.used[0], -1
        budget, base = _solve_decided(s, tree, cutoff)
        _copy(s, tree.base)
        while base < budget:
            first = _grow(s, tree, budget)
            chosen = first if chosen < 0 else chosen
            if first < 0 or s.numbers[VALUE] < budget or safe_value(s) < budget:
                break
            budget -= 2 * _take_core(s, tree)
            _copy(tree.base, s)
        if base < budget and _offer(s, tree):
            tree.notes.used[0] = noted
            return FOUND
        _copy(tree.base, s)
        _note_core(s, tree)
        is_open = base < budget and chosen >= 0
        tree.numbers[FLOOR] = min(tree.numbers[FLOOR], cutoff if is_open else cutoff + min(0.0, base - budget) / 2)
        if is_open:
            _branch(tree, tree.score.argmax() if tree.score.max() > 0 else chosen, budget - base)
            continue
        log_number(tree.notes, LEAF)
        if not _next_sibling(tree):
            return EXHAUSTED
    return PAUSED
