"""The dual active-set method of Goldfarb and Idnani, for the program of program.py with its quadratic row priced.

x always minimises the Lagrangian for multipliers that are never negative, and that sum to the cap in each group. So
the value is a lower bound at every step, and a child, whose levels are only higher, goes on from its parent.

A slack is not a variable here. One row of its group, the *key*, holds with equality and defines it, and the other
rows of the group are taken less the key. The key's multiplier is what they leave of the cap.
"""

import math

import numpy as np

from ...compiling import inner
from .basis import (
    FLAT,
    TEMPORARY,
    Basis,
    add_entering,
    exchange,
    release,
)
from .program import EMPTY_ROW, HARD, Program
from .vectors import LOOP_WORK, add_multiple, add_row, as_index, combine, dot, fill, largest_size, times_rows

OPTIMAL, CUT_OFF, INFEASIBLE, INTERRUPTED, STUCK = range(5)
NONE = -1
PIVOT = 1e-10  # a rate below this share of the largest counts as 0
DEPENDENT = 1e-21  # a row with less curvature, for its length and that of the free directions, has none
TIE = 1e-13  # by this share of the usual cost a multiplier may fall below 0, so that a tie goes to the larger pivot
DRIFT = 1e-13  # the rounding error in x, as a share of its largest entry on the way
LEAST_STEPS = 1000  # a solve that needs more than these, and so many for each row, is cycling
STEPS_A_ROW = 50
STEP_WORK = 200


@inner
def load_row(program: Program, basis: Basis, row: int, group: int, level: float) -> float:
    """Put the row's normal, less that of its key, into `basis.normal`. Returns by how much x misses the row."""
    fill(basis.normal, 0.0)
    add_row(program, row, 1.0, basis.normal)
    add_row(program, basis.key_row[group], -1.0, basis.normal)
    return level - basis.key_level[group] - dot(basis.normal, basis.x)


@inner
def find_move(basis: Basis) -> float:
    """The rates and the move that go with `basis.normal`. Returns how fast that move raises the row."""
    working = basis.saved.working
    basis.passing.work += STEP_WORK + combine(basis.directions, basis.normal, basis.rate)
    free_rate = basis.rate[working:]
    curvature = dot(free_rate, free_rate)
    if curvature <= DEPENDENT * basis.saved.longest * dot(basis.normal, basis.normal):
        fill(free_rate, 0.0)
        fill(basis.move, 0.0)
        return 0.0
    for k in range(len(basis.move)):
        basis.move[k] = dot(basis.directions[k, working:], free_rate)
    basis.passing.work += len(basis.move) * (len(free_rate) // 2 + LOOP_WORK)
    return curvature


@inner
def move_after_release(basis: Basis, j: int) -> float:
    """Bring the rates and the move up to date once working row j is released. Returns the gain in curvature."""
    working = basis.saved.working
    freed_rate = dot(basis.normal, basis.freed)
    add_multiple(basis.rate[: working + 1], -freed_rate, basis.overlap)
    basis.rate[j] = basis.rate[working]
    basis.rate[working] = freed_rate
    add_multiple(basis.move, freed_rate, basis.freed)
    basis.passing.work += STEP_WORK
    return freed_rate**2


@inner
def ratio_test(program: Program, basis: Basis) -> tuple[float, int, int]:
    """How far the entering multiplier can rise, and the working row or else the group whose key then has none left."""
    working = basis.saved.working
    least_rate = PIVOT * max(largest_size(basis.rate[:working]), largest_size(basis.normal))
    tie = TIE * program.usual_cost
    used = basis.cap_used
    key_fall = basis.key_fall
    best = math.inf
    length = math.inf
    blocking_row = NONE
    blocking_group = NONE
    for j in range(working):
        used[basis.group[j]] += basis.multiplier[j]
        key_fall[basis.group[j]] -= basis.rate[j]
        fall = abs(basis.rate[j]) if basis.row[j] == TEMPORARY else basis.rate[j]
        left = 0.0 if basis.row[j] == TEMPORARY else max(basis.multiplier[j], 0.0)
        may_leave = basis.row[j] < 0 or not program.is_equation[basis.row[j]]
        if may_leave and fall > least_rate and left + tie < best * fall:
            best = (left + tie) / fall
            length = left / fall
            blocking_row = j
    used[basis.group[working]] += basis.multiplier[working]
    key_fall[basis.group[working]] += 1.0
    for j in range(working + 1):
        group = basis.group[j]
        fall = key_fall[group]
        left = max(program.cap[group] - used[group], 0.0)
        if fall > min(least_rate, 0.5) and left + tie < best * fall:
            best = (left + tie) / fall
            length = left / fall
            blocking_row = NONE
            blocking_group = group
        used[group] = 0.0
        key_fall[group] = 0.0
    return length, blocking_row, blocking_group


@inner
def take_step(basis: Basis, length: float, curvature: float) -> None:
    working = basis.saved.working
    add_multiple(basis.multiplier[:working], -length, basis.rate[:working])
    basis.multiplier[working] += length
    if curvature > 0:
        add_multiple(basis.x, length, basis.move)
    basis.passing.has_moved = True


@inner
def change_key(basis: Basis, group: int) -> bool:
    """A working row of the group becomes its key, and the old key a working row. False if the group has none."""
    chosen = NONE
    for j in range(basis.saved.working):
        if basis.group[j] == group and (chosen == NONE or basis.multiplier[j] > basis.multiplier[chosen]):
            chosen = j
    if chosen == NONE:
        return False
    for k in range(len(basis.x)):
        total = 0.0
        for j in range(basis.saved.working):
            if basis.group[j] == group:
                total += basis.directions[k, j]
        basis.directions[k, chosen] = -total
    old_row = basis.key_row[group]
    old_level = basis.key_level[group]
    basis.key_row[group] = basis.row[chosen]
    basis.key_level[group] = basis.level[chosen]
    basis.row[chosen] = old_row
    basis.level[chosen] = old_level
    basis.multiplier[chosen] = 0.0
    basis.passing.work += len(basis.x) * basis.saved.working
    return True


@inner
def set_entering(basis: Basis, row: int, group: int, level: float, multiplier: float) -> None:
    place = basis.saved.working
    basis.row[place] = row
    basis.group[place] = group
    basis.level[place] = level
    basis.multiplier[place] = multiplier


@inner
def _enter(program: Program, basis: Basis, row: int, group: int, level: float, target: float) -> int:
    """Raise the row's multiplier until the row holds. After INFEASIBLE the rates are those of a Farkas ray."""
    multiplier = 0.0
    violation = load_row(program, basis, row, group, level)
    if violation <= basis.saved.tolerance:
        return OPTIMAL
    curvature = find_move(basis)
    for _ in range(LEAST_STEPS + 4 * len(basis.x)):
        set_entering(basis, row, group, level, multiplier)
        to_block, blocking_row, blocking_group = ratio_test(program, basis)
        to_hold = max(violation, 0.0) / curvature if curvature > 0 else math.inf
        length = min(to_block, to_hold)
        if length == math.inf:
            return INFEASIBLE
        take_step(basis, length, curvature)
        multiplier += length
        basis.saved.value += length * (violation - curvature * length / 2)
        violation -= curvature * length
        if basis.saved.value >= target:
            return CUT_OFF
        if to_hold <= to_block:
            add_entering(basis, curvature)
            return OPTIMAL
        if blocking_row != NONE:
            if not release(program, basis, blocking_row, FLAT):
                exchange(basis, blocking_row, violation)
                return OPTIMAL
            curvature += move_after_release(basis, blocking_row)
        elif change_key(basis, blocking_group):
            violation = load_row(program, basis, row, group, level)
            curvature = find_move(basis)
        else:
            basis.key_row[group] = row
            basis.key_level[group] = level
            return OPTIMAL
    return STUCK


@inner
def slack_of(basis: Basis, group: int) -> float:
    return basis.key_level[group] - basis.activity[basis.key_row[group]]


@inner
def _find_violated(program: Program, basis: Basis, level: np.ndarray) -> int:
    """List the violated rows, the worst first, and count them. A slack below 0 is listed as minus its group."""
    if basis.passing.has_moved:
        basis.passing.work += times_rows(program, basis.x, basis.activity)
        basis.saved.farthest = max(basis.saved.farthest, largest_size(basis.x))
        basis.passing.has_moved = False
    tolerance = basis.saved.tolerance + DRIFT * basis.saved.farthest
    slack = basis.slack
    violated = basis.violated
    count = 0
    worst = 0.0
    worst_at = 0
    for group in range(1, len(slack)):
        slack[group] = slack_of(basis, group)
        if -slack[group] > tolerance:
            if -slack[group] > worst:
                worst = -slack[group]
                worst_at = count
            violated[count] = -group
            count += 1
    for row in range(len(level)):
        violation = level[row] - basis.activity[row] - slack[program.group[row]]
        if violation > tolerance:
            if violation > worst:
                worst = violation
                worst_at = count
            violated[count] = row
            count += 1
    first = violated[worst_at]
    violated[worst_at] = violated[0]
    violated[0] = first
    basis.passing.work += len(level) + len(slack)
    return count


@inner
def solve(program: Program, basis: Basis, level: np.ndarray, target: float, until_work: int) -> int:
    """Go on until no row is violated or the value reaches the target. After INTERRUPTED it can be called again.

    After each look at all rows the violated ones enter in turn, if they are still violated by then.
    """
    most_steps = LEAST_STEPS + STEPS_A_ROW * len(level)
    while basis.passing.steps < most_steps:
        set_entering(basis, as_index(EMPTY_ROW), as_index(HARD), 0.0, 0.0)
        if basis.saved.value >= target:
            return CUT_OFF
        count = _find_violated(program, basis, level)
        if count == 0:
            return OPTIMAL
        for listed in basis.violated[:count]:
            if basis.passing.work >= until_work:
                return INTERRUPTED
            row = max(listed, EMPTY_ROW)
            group = -listed if listed < 0 else as_index(program.group[row])
            basis.passing.steps += 1
            basis.passing.work += len(basis.x) + 4 * LOOP_WORK
            outcome = _enter(program, basis, row, group, level[row], target)
            if outcome != OPTIMAL:
                return outcome
    return STUCK
