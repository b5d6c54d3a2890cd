"""The binaries that are fixed at a node: what follows from them, how to take it back, and what they must cost."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiling import as_record, inner
from .logic import Logic
from .relaxation.vectors import as_index

MOST_BREAKPOINTS = 100  # passed in the search for one row's multiplier; any multiplier gives a valid bound


@dataclass
class AssignmentScalars:
    length: int = 0  # of the trail
    has_conflict: bool = False


class Assignment(NamedTuple):
    is_true: np.ndarray  # for each literal
    trail: np.ndarray  # the true literals, in the order in which they were fixed
    room: np.ndarray  # left in each row of logic
    level: np.ndarray  # of each row of the program
    missing: np.ndarray  # how many of each row's literals are not true
    reduced_price: np.ndarray  # of each literal, under the multipliers
    multiplier: np.ndarray  # of each row of logic
    now: AssignmentScalars


def new_assignment(logic: Logic) -> Assignment:
    switches = logic.switches_of_row
    missing = np.diff(switches.start).astype(np.int64)
    row = np.repeat(np.arange(len(missing)), missing)
    return Assignment(
        is_true=np.zeros(len(logic.price), bool),
        trail=np.zeros(len(logic.lighter), np.int64),
        room=logic.capacity.copy(),
        level=logic.tight - np.bincount(row, switches.value, len(missing)),
        missing=missing,
        reduced_price=logic.price.copy(),
        multiplier=np.zeros(len(logic.capacity)),
        now=as_record(AssignmentScalars()),
    )


@inner
def is_open(is_true: np.ndarray, literal: int) -> bool:
    return not (is_true[literal] or is_true[literal ^ 1])


@inner
def _set(logic: Logic, assignment: Assignment, literal: int, is_true: bool) -> None:
    """Make one literal true or open. A level is summed afresh, since adding and taking off a big M would round it."""
    assignment.is_true[literal] = is_true
    change = 1 if is_true else -1
    uses = logic.logic_of_literal
    for entry in range(uses.start[literal], uses.start[literal + 1]):
        assignment.room[uses.place[entry]] -= change * uses.value[entry]
    raised = logic.rows_of_literal
    switches = logic.switches_of_row
    for entry in range(raised.start[literal], raised.start[literal + 1]):
        row = raised.place[entry]
        level = logic.tight[row]
        for switch in range(switches.start[row], switches.start[row + 1]):
            if not assignment.is_true[switches.place[switch]]:
                level -= switches.value[switch]
        assignment.level[row] = level
        assignment.missing[row] -= change


@inner
def _push(logic: Logic, assignment: Assignment, literal: int) -> None:
    assignment.trail[assignment.now.length] = literal
    assignment.now.length += 1
    _set(logic, assignment, literal, True)


@inner
def _enforce(logic: Logic, assignment: Assignment, row: int) -> None:
    """Every open literal that does not fit into the row is false."""
    if assignment.room[row] < 0:
        assignment.now.has_conflict = True
        return
    members = logic.literals_of_logic
    for entry in range(members.start[row], members.start[row + 1]):
        literal = as_index(members.place[entry])
        if members.value[entry] > assignment.room[row] and is_open(assignment.is_true, literal):
            _push(logic, assignment, literal ^ 1)


@inner
def _propagate(logic: Logic, assignment: Assignment, first: int) -> None:
    """Draw all consequences of the literals from this place of the trail on."""
    uses = logic.logic_of_literal
    at = first
    while at < assignment.now.length and not assignment.now.has_conflict:
        literal = assignment.trail[at]
        for entry in range(uses.start[literal], uses.start[literal + 1]):
            row = as_index(uses.place[entry])
            if assignment.room[row] < logic.heaviest[row]:
                _enforce(logic, assignment, row)
        at += 1


@inner
def fix(logic: Logic, assignment: Assignment, literal: int) -> None:
    """Make the literal true, with all that the logic implies."""
    if assignment.is_true[literal ^ 1]:
        assignment.now.has_conflict = True
    elif not assignment.is_true[literal]:
        first = assignment.now.length
        _push(logic, assignment, literal)
        _propagate(logic, assignment, first)


@inner
def undo(logic: Logic, assignment: Assignment, length: int) -> None:
    """Go back to an earlier length of the trail, at which there was no conflict."""
    while assignment.now.length > length:
        assignment.now.length -= 1
        _set(logic, assignment, assignment.trail[assignment.now.length], False)
    assignment.now.has_conflict = False


@inner
def fix_only(logic: Logic, assignment: Assignment, literals: np.ndarray) -> None:
    """Begin again, with these literals and what the logic implies."""
    undo(logic, assignment, as_index(0))
    for row in range(len(logic.capacity)):
        _enforce(logic, assignment, row)
    _propagate(logic, assignment, as_index(0))
    for literal in literals:
        fix(logic, assignment, literal)


@inner
def _best_multiplier(logic: Logic, assignment: Assignment, row: int) -> float:
    """The charge per unit of weight from which the open literals that are still cheaper than their opposites fit."""
    members = logic.literals_of_logic
    price = assignment.reduced_price
    multiplier = 0.0
    for _ in range(MOST_BREAKPOINTS):
        wanted = 0.0
        next_breakpoint = math.inf
        for entry in range(members.start[row], members.start[row + 1]):
            literal = as_index(members.place[entry])
            breakpoint_ = (price[literal ^ 1] - price[literal]) / members.value[entry]
            if breakpoint_ > multiplier and is_open(assignment.is_true, literal):
                wanted += members.value[entry]
                next_breakpoint = min(next_breakpoint, breakpoint_)
        if wanted <= assignment.room[row]:
            break
        multiplier = next_breakpoint
    return multiplier


@inner
def least_price(logic: Logic, assignment: Assignment) -> float:
    """A lower bound on Σ price · literal over all ways to fix the open binaries within the logic.

    Multipliers π ≥ 0 move the rows of logic into the objective, and each open binary then takes its cheaper literal.
    That is a valid bound for any π. One pass of coordinate ascent chooses them.
    """
    price = assignment.reduced_price
    members = logic.literals_of_logic
    bound = 0.0
    if len(logic.priced_rows):
        for literal in range(len(price)):
            price[literal] = logic.price[literal]
    for row in logic.priced_rows:
        multiplier = _best_multiplier(logic, assignment, row)
        assignment.multiplier[row] = multiplier
        bound -= multiplier * assignment.room[row]
        for entry in range(members.start[row], members.start[row + 1]):
            if not assignment.is_true[members.place[entry]]:
                price[members.place[entry]] += multiplier * members.value[entry]
    for literal in range(0, len(price), 2):
        at_zero = math.inf if assignment.is_true[literal + 1] else price[literal]
        at_one = math.inf if assignment.is_true[literal] else price[literal + 1]
        bound += min(at_zero, at_one)
    return bound
