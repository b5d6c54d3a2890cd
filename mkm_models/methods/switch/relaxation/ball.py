"""The multiplier μ of the quadratic row g(x) ≤ 0.

Every μ ≥ 0 moves the row into the objective and gives a valid bound φ(μ). φ is concave, and its slope is g at the
minimiser, so the best μ is a root of g. It is bracketed between a μ that is too low and one that is too high. Where g
jumps across 0, a point between the two minimisers satisfies the row.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiling import as_record, inner
from .basis import FLAT, Basis, forget_variance, make_conjugate, release
from .dual import LEAST_STEPS, NONE, change_key, find_move, ratio_test, set_entering, take_step
from .program import EMPTY_ROW, HARD, Program
from .start import curved_part, recompute_value
from .vectors import add_multiple, as_index, copy, dot

LOW, HIGH = range(2)
EXACT = 1e-9  # the share of its terms by which the row may be missed, and the bound may fall short at a solution
SHARE_OF_GAP = 0.1  # by which the bound may fall short at a node that will be branched on
LEAP = 10.0  # the factor by which μ changes when there is no model of g to follow
FARTHEST_LEAP = 100.0
MOST_TRIALS = 80
LONGEST_REPRICE = 10**9  # in work; a larger basis is made afresh, which a time limit can interrupt


@dataclass
class BracketScalars:
    trials: int = 0


class Bracket(NamedTuple):
    """Each array has a LOW and a HIGH end. An end that has not been found has the multiplier 0 or infinity."""

    multiplier: np.ndarray
    excess: np.ndarray  # g
    objective: np.ndarray
    x: np.ndarray
    now: BracketScalars


def new_bracket(program: Program) -> Bracket:
    return Bracket(np.zeros(2), np.zeros(2), np.zeros(2), np.zeros((2, len(program.cost))), as_record(BracketScalars()))


def first_multiplier(program: Program) -> float:
    """One that gives the row's gradient about the size of the objective's; 0 if there is no such row."""
    return 0.0 if math.isinf(program.ball_limit) else program.usual_cost / program.usual_ball_slope


@inner
def open_bracket(bracket: Bracket) -> None:
    bracket.multiplier[LOW] = 0.0
    bracket.multiplier[HIGH] = math.inf
    bracket.now.trials = 0


@inner
def _newton(basis: Basis, excess: float) -> float:
    """The root of the model g = a + b / μ², which is exact for a linear objective and these working rows; else 0."""
    multiplier = basis.saved.ball_multiplier
    curved = find_move(basis) * multiplier / 2
    if curved <= excess or curved == 0:
        return 0.0
    factor = math.sqrt(curved / (curved - excess))
    return multiplier * min(max(factor, 1 / FARTHEST_LEAP), FARTHEST_LEAP)


@inner
def next_multiplier(program: Program, basis: Basis, bracket: Bracket, gap: float, point: np.ndarray) -> float:
    """The μ to try next, or 0 if this one is good enough for the gap to the cutoff. `point` is then the best one."""
    multiplier = basis.saved.ball_multiplier
    curved = curved_part(program, basis.x, 0.0, 1.0, basis.normal)
    add_multiple(basis.normal, 1.0, program.ball_cost)
    linear = dot(program.ball_cost, basis.x)
    excess = curved + linear - program.ball_limit
    terms = curved + abs(linear) + abs(program.ball_limit)
    size = abs(basis.saved.value) + multiplier * terms + program.usual_cost * program.usual_level
    enough = EXACT * size + SHARE_OF_GAP * min(gap, size)
    bracket.now.trials += 1
    if abs(excess) <= EXACT * terms or 0 <= -multiplier * excess <= enough or bracket.now.trials > MOST_TRIALS:
        return 0.0

    end = LOW if excess > 0 else HIGH
    bracket.multiplier[end] = multiplier
    bracket.excess[end] = excess
    bracket.objective[end] = basis.saved.value - multiplier * excess
    copy(bracket.x[end], basis.x)
    low = bracket.multiplier[LOW]
    high = bracket.multiplier[HIGH]
    proposal = _newton(basis, excess)
    if gap > 0 and proposal > 0 and excess * (proposal - multiplier) <= enough:
        return 0.0
    if low == 0 or high == math.inf:
        # Newton's steps may all stay on one side, but a solution needs no other.
        if proposal > 0:
            return proposal
        return multiplier * LEAP if excess > 0 else multiplier / LEAP

    span = bracket.excess[LOW] - bracket.excess[HIGH]
    crossing = (bracket.objective[HIGH] - bracket.objective[LOW]) / span  # of φ's tangents at the two ends
    if bracket.objective[LOW] + crossing * bracket.excess[LOW] - basis.saved.value <= enough:
        share_of_high = bracket.excess[LOW] / span
        for k in range(len(point)):
            point[k] = bracket.x[LOW, k] + share_of_high * (bracket.x[HIGH, k] - bracket.x[LOW, k])
        return 0.0
    if low < proposal < high and bracket.now.trials % 3:
        return proposal
    return crossing if low < crossing < high else math.sqrt(low * high)


@inner
def reprice(program: Program, basis: Basis, multiplier: float) -> bool:
    """Change μ and keep the multipliers feasible. False if the basis must be made afresh.

    The change adds a multiple of g's gradient to the Lagrangian's. That enters like a row whose multiplier goes to 1.
    """
    change = multiplier - basis.saved.ball_multiplier
    curved_part(program, basis.x, 0.0, -change, basis.normal)
    add_multiple(basis.normal, -change, program.ball_cost)
    basis.saved.ball_multiplier = multiplier
    basis.saved.longest = 0.0
    if (len(basis.x) - basis.saved.working) * len(basis.x) ** 2 > LONGEST_REPRICE:
        return False
    forget_variance(basis)
    for j in range(basis.saved.working, len(basis.x)):
        if not make_conjugate(program, basis, j, len(basis.x), FLAT):
            return False
    left = 1.0
    for _ in range(LEAST_STEPS + 4 * len(basis.x)):
        set_entering(basis, as_index(EMPTY_ROW), as_index(HARD), 0.0, 0.0)
        curvature = find_move(basis)
        length, blocking_row, blocking_group = ratio_test(program, basis)
        take_step(basis, min(length, left), curvature)
        if left <= length:
            recompute_value(program, basis)
            return True
        left -= length
        if blocking_row == NONE:
            change_key(basis, blocking_group)
        elif not release(program, basis, blocking_row, FLAT):
            return False
    return False
