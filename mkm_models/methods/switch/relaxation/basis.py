"""The state of the dual active set, and its basis of conjugate directions.

The *working* rows hold with equality. Column j of `directions` belongs to working row j: a unit step along it raises
that row by 1 and leaves the other working rows as they are. The remaining columns are *free*: they leave all working
rows as they are. Under the Hessian they have length 1, and are orthogonal to each other and to the first kind.

So the Hessian need only be positive definite on the free directions, and a variable without curvature is exact:
some working row always holds it. The memory is the square of the variables, however many rows there are.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiling import as_record, inner
from .program import Program
from .vectors import LOOP_WORK, add_multiple, combine, copy, dot, fill, subtract_outer, swap_columns, times_rows

# A working row that is none of the model's holds a variable without curvature until a row of the model takes over.
TEMPORARY = -1  # its multiplier is 0, and it leaves as soon as that would change
ARTIFICIAL = -2  # a far bound against a cost; while it has a multiplier, the program's value bounds nothing
FLAT = 1e-11  # a direction has no curvature if that is this share of what its variables have one by one
NOISE = 1e-24  # or if it is this share of what the most curved variable would give it


@dataclass
class Saved:
    """The scalars that a node hands on to its children."""

    working: int = 0  # how many rows
    value: float = 0.0  # of the dual, as a running sum; bound.py computes the one that counts
    ball_multiplier: float = 0.0
    box: float = 0.0  # how far away the artificial bounds are
    tolerance: float = 0.0  # by which a row may be missed
    farthest: float = 0.0  # the largest variable since x was last refined
    longest: float = 0.0  # the largest squared length that a free direction has had


@dataclass
class Passing:
    work: int = 0
    changes: int = 0  # to the free directions, that `variance` lacks; past the room for them, it is computed afresh
    has_moved: bool = True  # since `activity` was computed
    releases: int = 0  # that have been tried, by a restart that is under way
    steps: int = 0  # at this node


class Basis(NamedTuple):
    memory: np.ndarray  # all of the following, down to `saved`, so that one copy saves or restores them
    directions: np.ndarray
    x: np.ndarray
    activity: np.ndarray  # normal · x, for each row
    variance: np.ndarray  # Σ (normal · direction)² over the free directions, for each switched row
    row: np.ndarray  # of each working row; one more place is for the row that is entering
    group: np.ndarray
    level: np.ndarray  # at which it entered, which a later binary may have raised
    multiplier: np.ndarray
    key_row: np.ndarray  # of each group: the row that sets its slack, and takes what the others leave of the cap
    key_level: np.ndarray
    saved: Saved
    passing: Passing
    changed: np.ndarray  # the directions that became free or ceased to be
    change_sign: np.ndarray
    normal: np.ndarray  # of the entering row
    rate: np.ndarray  # of the entering row along each direction
    move: np.ndarray  # of x, for a unit of the entering row's multiplier
    freed: np.ndarray  # the direction that was last made conjugate
    overlap: np.ndarray  # how much of it was taken off each other direction
    by_variable: np.ndarray  # scratch space
    by_row: np.ndarray
    cap_used: np.ndarray  # by each group's working rows; this and the next are all 0 between uses
    key_fall: np.ndarray  # how fast each key's multiplier falls
    slack: np.ndarray  # of each group, at the last look at all rows
    violated: np.ndarray


def new_basis(program: Program) -> Basis:
    size = len(program.cost)
    rows = len(program.group)
    groups = len(program.cap)
    layout = as_record(Saved()).dtype  # type: ignore[attr-defined]
    lengths = [size * size, size, rows, program.switched_end, *[size + 1] * 4, groups, groups, layout.itemsize // 8]
    memory = np.zeros(sum(lengths))
    parts = iter(np.split(memory, np.cumsum(lengths)))
    return Basis(
        memory=memory,
        directions=next(parts).reshape(size, size),
        x=next(parts),
        activity=next(parts),
        variance=next(parts),
        row=next(parts).view(np.int64),
        group=next(parts).view(np.int64),
        level=next(parts),
        multiplier=next(parts),
        key_row=next(parts).view(np.int64),
        key_level=next(parts),
        saved=next(parts).view(layout).view(np.recarray)[0],
        passing=as_record(Passing()),
        changed=np.empty((size, size)),
        change_sign=np.zeros(size),
        normal=np.zeros(size),
        rate=np.zeros(size),
        move=np.zeros(size),
        by_variable=np.zeros(size),
        freed=np.zeros(size),
        overlap=np.zeros(size),
        by_row=np.zeros(rows),
        cap_used=np.zeros(groups),
        key_fall=np.zeros(groups),
        slack=np.zeros(groups),
        violated=np.zeros(rows + groups, np.int64),
    )


@inner
def forget_variance(basis: Basis) -> None:
    basis.passing.changes = len(basis.change_sign) + 1


@inner
def _note_change(basis: Basis, direction: np.ndarray, weight: float) -> None:
    count = basis.passing.changes
    if count < len(basis.change_sign):
        copy(basis.changed[count], direction)
        basis.change_sign[count] = weight
    basis.passing.changes = count + 1


@inner
def make_conjugate(program: Program, basis: Basis, j: int, count: int, least_curvature: float) -> bool:
    """Give direction j the length 1, and make the first `count` orthogonal to it. False, with no change, if flat."""
    direction = basis.freed
    product = basis.by_variable
    hessian = program.hessian
    for k in range(len(direction)):
        direction[k] = basis.directions[k, j]
        product[k] = 0.0
    one_by_one = 0.0
    steepest = 0.0
    for k in range(len(direction)):
        if direction[k] == 0:
            continue
        for entry in range(hessian.start[k], hessian.start[k + 1]):
            value = hessian.value[entry] + basis.saved.ball_multiplier * program.ball_value[entry]
            product[hessian.place[entry]] += value * direction[k]
            if hessian.place[entry] == k:
                one_by_one += value * direction[k] ** 2
                steepest = max(steepest, value)
        basis.passing.work += 2 * (hessian.start[k + 1] - hessian.start[k])
    curvature = dot(direction, product)
    squared_length = dot(direction, direction)
    if curvature <= least_curvature * one_by_one + NOISE * steepest * squared_length:
        return False

    scale = 1 / math.sqrt(curvature)
    for k in range(len(direction)):
        direction[k] *= scale
        product[k] *= scale
    basis.passing.work += combine(basis.directions, product, basis.overlap[:count])
    basis.passing.work += subtract_outer(basis.directions, direction, basis.overlap[:count])
    for k in range(len(direction)):
        basis.directions[k, j] = direction[k]
    basis.saved.longest = max(basis.saved.longest, squared_length / curvature)
    _note_change(basis, direction, 1.0)
    return True


@inner
def release(program: Program, basis: Basis, j: int, least_curvature: float) -> bool:
    """Take working row j out, which frees its direction. False, with no change, if that direction is flat."""
    if not make_conjugate(program, basis, j, basis.saved.working, least_curvature):
        return False
    last = basis.saved.working - 1
    swap_columns(basis.directions, j, last)
    basis.row[j] = basis.row[last]
    basis.group[j] = basis.group[last]
    basis.level[j] = basis.level[last]
    basis.multiplier[j] = basis.multiplier[last]
    basis.saved.working = last
    return True


@inner
def add_entering(basis: Basis, curvature: float) -> None:
    """Make the entering row a working one. A Householder reflection leaves it only one free direction to take."""
    working = basis.saved.working
    rate = basis.rate
    pivot = working
    for j in range(working, len(rate)):
        if abs(rate[j]) > abs(rate[pivot]):
            pivot = j
    swap_columns(basis.directions, working, pivot)
    pivot_rate = rate[pivot]
    rate[pivot] = rate[working]
    length = math.copysign(math.sqrt(curvature), pivot_rate)
    reflection = 1 / (length * (length + pivot_rate))
    for k in range(len(rate)):
        line = basis.directions[k]
        if basis.move[k] == 0 and line[working] == 0:
            continue
        own = basis.move[k] / curvature
        reflected = reflection * (basis.move[k] + length * line[working])
        for j in range(len(line)):
            line[j] -= rate[j] * (own if j < working else reflected)
        line[working] = own
        basis.passing.work += len(rate) // 2 + 2 * LOOP_WORK
    _note_change(basis, basis.move, -1 / curvature)
    basis.saved.working = working + 1


@inner
def exchange(basis: Basis, j: int, violation: float) -> None:
    """The entering row takes over the flat direction j, along which x moves until that row holds: a simplex pivot."""
    direction = basis.move
    for k in range(len(direction)):
        direction[k] = basis.directions[k, j] / basis.rate[j]
    basis.passing.work += subtract_outer(basis.directions, direction, basis.rate)
    for k in range(len(direction)):
        basis.directions[k, j] = direction[k]
    add_multiple(basis.x, violation, direction)
    entering = basis.saved.working
    basis.row[j] = basis.row[entering]
    basis.group[j] = basis.group[entering]
    basis.level[j] = basis.level[entering]
    basis.multiplier[j] = basis.multiplier[entering]
    forget_variance(basis)


@inner
def update_variance(program: Program, basis: Basis) -> None:
    """By the changes since the last time, or from the free directions if those are fewer."""
    size = len(basis.x)
    working = basis.saved.working
    if basis.passing.changes >= size - working:
        fill(basis.variance, 0.0)
        basis.passing.changes = 0
        for j in range(working, size):
            for k in range(size):
                basis.move[k] = basis.directions[k, j]
            _note_change(basis, basis.move, 1.0)
    product = basis.by_row[: len(basis.variance)]
    for change in range(basis.passing.changes):
        basis.passing.work += times_rows(program, basis.changed[change], product)
        weight = basis.change_sign[change]
        for row in range(len(basis.variance)):
            basis.variance[row] += weight * product[row] ** 2
    basis.passing.changes = 0
