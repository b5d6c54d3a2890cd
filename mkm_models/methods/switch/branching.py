"""Which binary to branch on, and a guess at all of them. Only the speed of the search depends on this file.

Each open literal gets an estimate of how far it would raise the bound, corrected by how its earlier estimates turned
out, as with pseudo-costs. A *choice* is a set of literals of which one must be true: a binary's two, or those of a
clause. The search takes the choice whose subtrees look smallest in sum.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiling import inner
from .assignment import Assignment, fix, is_open
from .logic import Logic
from .relaxation.basis import Basis, update_variance
from .relaxation.program import Program
from .relaxation.vectors import add_multiple, as_index

NO_LITERAL = -1
COMMON = -1  # the place of the correction that all literals share
DECAY = 6.0  # a subtree is taken to shrink like exp(-DECAY · rise / gap)
LEAST_VARIANCE = 0.02  # in usual levels per usual cost; at a vertex it ranks the rows by their violations
SATISFIED = 100.0  # a row that is missed by fewer tolerances counts as holding
REGRET_STEPS = 30  # a guess fixes the binaries in so many rounds, each down to a lower regret
REGRET_STEP = 0.75
OTHER_ROWS = 0.3  # the share at which a literal's other violated rows count beside its worst
OWN_PACE = 0.2  # at which a literal's correction follows what its children show
COMMON_PACE = 0.02
MOST_SURPRISE = 3.0  # the largest factor by which one child counts as having proved an estimate wrong
MOST_CORRECTION = 1e3
CAUTION = 1e12  # the weight of a violated row beside a price, in a guess that only has to be feasible
LITERAL_WORK = 6


class Estimates(NamedTuple):
    rise: np.ndarray  # for each open literal
    predicted: np.ndarray  # the rise that its rows promise
    correction: np.ndarray  # the factor by which such promises have turned out wrong


def new_estimates(logic: Logic) -> Estimates:
    count = len(logic.price)
    return Estimates(np.zeros(count), np.zeros(count), np.ones(count + 1))


@inner
def learn(estimates: Estimates, literal: int, predicted: float, actual: float, is_cut_short: bool) -> None:
    """Move the literal's correction, and the common one, towards what a child has shown.

    A child that was cut short shows only that its rise is at least `actual`.
    """
    corrected = predicted * estimates.correction[literal] * estimates.correction[COMMON]
    if not (0 < corrected < math.inf and math.isfinite(actual)) or (is_cut_short and actual <= corrected):
        return
    surprise = min(max(actual / corrected, 1 / MOST_SURPRISE), MOST_SURPRISE) - 1
    for place, pace in ((literal, OWN_PACE), (COMMON, COMMON_PACE)):
        correction = estimates.correction[place] * (1 + pace * surprise)
        estimates.correction[place] = min(max(correction, 1 / MOST_CORRECTION), MOST_CORRECTION)


@inner
def estimate_rises(program: Program, basis: Basis, logic: Logic, assignment: Assignment, estimates: Estimates) -> None:
    """A literal's price, and its worst row's rise if the working rows stay: quadratic, and linear past the cap."""
    update_variance(program, basis)
    raised = logic.rows_of_literal
    price = assignment.reduced_price
    least_variance = LEAST_VARIANCE * program.usual_level / program.usual_cost
    for literal in range(len(price)):
        if not is_open(assignment.is_true, literal):
            continue
        rise = 0.0
        for entry in range(raised.start[literal], raised.start[literal + 1]):
            row = raised.place[entry]
            group = program.group[row]
            violation = logic.tight[row] - basis.activity[row] - basis.slack[group]
            if violation <= SATISFIED * basis.saved.tolerance:
                continue
            variance = max(basis.variance[row], least_variance)
            multiplier = min(violation / variance, program.cap[group])
            gain = multiplier * (violation - variance * multiplier / 2)
            gain /= assignment.missing[row] ** 2
            rise = max(rise, gain) + OTHER_ROWS * min(rise, gain)
        estimates.predicted[literal] = rise
        rise *= estimates.correction[literal] * estimates.correction[COMMON]
        estimates.rise[literal] = rise + max(price[literal] - price[literal ^ 1], 0.0)
    basis.passing.work += LITERAL_WORK * (len(price) + len(raised.value))


@inner
def _charge_budgets(logic: Logic, assignment: Assignment, estimates: Estimates, gap: float) -> None:
    """Where the preferred literals do not fit into a row of logic, each is charged the gap by the room it takes."""
    rise = estimates.rise
    members = logic.literals_of_logic
    for row in range(len(logic.capacity)):
        if logic.is_clause[row]:
            continue
        wanted = 0.0
        for entry in range(members.start[row], members.start[row + 1]):
            literal = as_index(members.place[entry])
            if is_open(assignment.is_true, literal) and rise[literal] < rise[literal ^ 1]:
                wanted += members.value[entry]
        if wanted <= assignment.room[row]:
            continue
        for entry in range(members.start[row], members.start[row + 1]):
            rise[members.place[entry]] += gap * members.value[entry] / assignment.room[row]


@inner
def _relative_size(scaled_rise: float) -> float:
    """About exp(-scaled_rise), but cheaper, and it never rounds to 0."""
    return 1 / (1 + scaled_rise / 8) ** 8


@inner
def _clause_size(logic: Logic, assignment: Assignment, rise: np.ndarray, row: int, scale: float) -> tuple[float, int]:
    """The size of a clause's subtrees and its best literal. The size is infinite if it can be met at no cost."""
    members = logic.literals_of_logic
    size = 0.0
    best = NO_LITERAL
    for entry in range(members.start[row], members.start[row + 1]):
        option = as_index(members.place[entry]) ^ 1
        if assignment.is_true[option ^ 1]:
            continue
        if assignment.is_true[option] or rise[option] <= rise[option ^ 1]:
            return math.inf, best
        size += _relative_size(scale * rise[option])
        if best == NO_LITERAL or rise[option] < rise[best]:
            best = option
    return size, best


@inner
def choose_literal(logic: Logic, assignment: Assignment, estimates: Estimates, gap: float) -> int:
    """The literal of the first child, or NO_LITERAL if every choice looks to have a literal that costs nothing."""
    rise = estimates.rise
    if gap == math.inf:
        gap = 0.0
        for literal in range(len(rise)):
            if is_open(assignment.is_true, literal):
                gap += rise[literal]
    if not gap > 0:
        return NO_LITERAL
    _charge_budgets(logic, assignment, estimates, gap)
    scale = DECAY / gap
    least_size = math.inf
    chosen = NO_LITERAL
    for literal in range(0, len(rise), 2):
        if is_open(assignment.is_true, literal) and min(rise[literal], rise[literal + 1]) > 0:
            size = _relative_size(scale * rise[literal]) + _relative_size(scale * rise[literal + 1])
            if size < least_size:
                least_size = size
                chosen = literal + int(rise[literal + 1] < rise[literal])
    for row in range(len(logic.capacity)):
        if logic.is_clause[row]:
            size, best = _clause_size(logic, assignment, rise, row, scale)
            if size < least_size:
                least_size = size
                chosen = best
    return chosen


@inner
def shun_violated_rows(estimates: Estimates) -> None:
    """Let a row that would be violated outweigh any price, for a guess that only has to be feasible."""
    add_multiple(estimates.rise, CAUTION, estimates.predicted)


@inner
def _preferred(logic: Logic, rise: np.ndarray, binary: int) -> tuple[int, float]:
    """A binary's better literal, and by how much the other is worse."""
    literal = logic.lighter[binary]
    regret = rise[literal ^ 1] - rise[literal]
    return (literal, regret) if regret >= 0 else (literal ^ 1, -regret)


@inner
def most_urgent(logic: Logic, assignment: Assignment, estimates: Estimates) -> int:
    """The better literal of the open binary with the largest regret."""
    chosen = NO_LITERAL
    largest = -1.0
    for binary in range(len(logic.lighter)):
        literal, regret = _preferred(logic, estimates.rise, binary)
        if is_open(assignment.is_true, literal) and (chosen == NO_LITERAL or regret > largest):
            largest = regret
            chosen = literal
    return chosen


@inner
def guess_all(logic: Logic, assignment: Assignment, estimates: Estimates) -> None:
    """Give every open binary its better literal. Those with most to lose go first, so the logic overrules the rest."""
    urgent = most_urgent(logic, assignment, estimates)
    least_regret = estimates.rise[urgent ^ 1] - estimates.rise[urgent]
    rounds = REGRET_STEPS if len(logic.capacity) else 0
    for rounds_left in range(rounds, -2, -1):
        for binary in range(len(logic.lighter)):
            literal, regret = _preferred(logic, estimates.rise, binary)
            is_due = regret >= least_regret or rounds_left < 0 or (rounds_left == 0 and regret > 0)
            if is_due and is_open(assignment.is_true, literal) and not assignment.now.has_conflict:
                fix(logic, assignment, literal)
        least_regret *= REGRET_STEP
