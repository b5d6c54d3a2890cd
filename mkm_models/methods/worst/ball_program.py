"""A small convex program by a compiled interior-point method, one step at a time:

    min  cost · z + Σ_r caps_r · max(0, targets_r - rows_r · z)   with ‖w‖ ≤ 1,   where z = (w, two free numbers).

Row r has the multiplier λ in (0, cap), the shortfall ξ and the excess u, with rows_r · z + ξ - u = targets_r.
The ball is a smooth row with a slack, which the iterates may violate; as a cone it would jam a warm start.
"""

import math
from typing import NamedTuple

import numpy as np

from ...limits import ROUNDING
from ..numerics.compiling import inner

FREE_NUMBERS = 2
PULL, ROOM = range(2)  # the places in `ball`: its multiplier, and its slack (1 - ‖w‖²) / 2
TO_BOUNDARY = 0.98  # the share of the longest possible step that is taken
RIDGE = 1e-12  # relative, on the diagonal of the normal equations


class Program(NamedTuple):
    rows: np.ndarray
    targets: np.ndarray
    caps: np.ndarray
    cost: np.ndarray
    reach: np.ndarray  # of the two free numbers: no solution of interest has a larger absolute value
    z: np.ndarray
    multiplier: np.ndarray
    shortfall: np.ndarray
    excess: np.ndarray
    ball: np.ndarray


@inner
def dot(first: np.ndarray, second: np.ndarray, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += first[i] * second[i]
    return total


@inner
def centre(p: Program, count: int, barrier: float) -> None:
    """From z and the ball's multiplier, put the first `count` rows on the central path at this barrier weight."""
    p.ball[ROOM] = barrier / p.ball[PULL]
    for r in range(count):
        miss, spread = p.targets[r] - dot(p.rows[r], p.z, len(p.z)), 2 * barrier / p.caps[r]
        total = spread + math.hypot(miss, spread)
        p.shortfall[r], p.excess[r] = (total + miss) / 2, (total - miss) / 2
        p.multiplier[r] = p.caps[r] * p.shortfall[r] / total


@inner
def _pushed(p: Program, count: int) -> np.ndarray:
    """cost - Σ λ_r rows_r."""
    left = p.cost.copy()
    for r in range(count):
        for i in range(len(left)):
            left[i] -= p.multiplier[r] * p.rows[r, i]
    return left


@inner
def bound(p: Program, count: int) -> float:
    """The Lagrangian's least value over the ball and the `reach`. It is valid for any multipliers in their boxes."""
    left, size = _pushed(p, count), len(p.z) - FREE_NUMBERS
    value = dot(p.multiplier, p.targets, count) - math.sqrt(dot(left, left, size))
    for i in range(FREE_NUMBERS):
        value -= abs(left[size + i]) * p.reach[i]
    return value - ROUNDING * p.multiplier[:count].sum() * (1 + p.reach.sum())


@inner
def _factor(p: Program, count: int, weights: np.ndarray) -> np.ndarray:
    """The lower Cholesky factor of the normal equations."""
    size = len(p.z)
    matrix = np.zeros((size, size))
    for r in range(count):
        row = p.rows[r]
        for i in range(size):
            scaled, line = weights[r] * row[i], matrix[i]
            for j in range(size):
                line[j] += scaled * row[j]
    for i in range(size - FREE_NUMBERS):
        matrix[i, i] += p.ball[PULL]
        for j in range(i + 1):
            matrix[i, j] += p.ball[PULL] / p.ball[ROOM] * p.z[i] * p.z[j]
    for i in range(size):
        for j in range(i):
            matrix[i, j] = (matrix[i, j] - dot(matrix[i], matrix[j], j)) / matrix[j, j]
        matrix[i, i] = math.sqrt(max(matrix[i, i] - dot(matrix[i], matrix[i], i), RIDGE * matrix[i, i]))
    return matrix


@inner
def _solve(factor: np.ndarray, x: np.ndarray) -> None:
    for i in range(len(x)):
        x[i] = (x[i] - dot(factor[i], x, i)) / factor[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= factor[i, i]
        for j in range(i):
            x[j] -= factor[i, j] * x[i]


@inner
def step(p: Program, count: int) -> None:
    """One Newton step towards the central path: a predictor and a corrector, after Mehrotra.

    On the path the products (cap - λ) ξ, λ u and pull · room all equal the barrier weight. Solving the linearised
    products for the changes in ξ and u leaves, for each row,  dλ = weight · (side - row · dz).  Putting that into the
    condition that the Lagrangian is flat in z gives the normal equations for dz. The predictor aims at a barrier of
    0; how far it gets sets the corrector's `aim`. No step needs to be accurate, since `bound` holds for any λ.
    """
    size, w_size, pull, room = len(p.z), len(p.z) - FREE_NUMBERS, p.ball[PULL], p.ball[ROOM]
    weights, miss, side, d_multiplier, d_shortfall, d_excess = np.zeros((6, count))
    barrier = pull * room
    for r in range(count):
        unused = p.caps[r] - p.multiplier[r]
        weights[r] = 1 / (p.shortfall[r] / unused + p.excess[r] / p.multiplier[r])
        miss[r] = p.targets[r] - dot(p.rows[r], p.z, size)
        barrier += unused * p.shortfall[r] + p.multiplier[r] * p.excess[r]
    barrier /= 2 * count + 1
    factor, left = _factor(p, count, weights), _pushed(p, count)
    off_ball = (1 - dot(p.z, p.z, w_size)) / 2 - room
    aim, d_pull, d_room, length, d_z = 0.0, 0.0, 0.0, 1.0, left
    for _ in range(2):  # the predictor's products count only as far as its step would go
        d_z, ball_aim = -left, (aim - length * d_pull * d_room) / room
        for r in range(count):  # for now, the two changes hold the part that does not depend on the step in λ
            d_shortfall[r] = (aim + length * d_multiplier[r] * d_shortfall[r]) / (p.caps[r] - p.multiplier[r])
            d_excess[r] = (aim - length * d_multiplier[r] * d_excess[r]) / p.multiplier[r]
            side[r] = miss[r] - d_shortfall[r] + d_excess[r]
            for i in range(size):
                d_z[i] += weights[r] * side[r] * p.rows[r, i]
        for i in range(w_size):
            d_z[i] -= p.z[i] * (ball_aim - pull * off_ball / room)
        _solve(factor, d_z)
        # The other changes follow from dz. The step stops short of where any of them would reach 0.
        d_room = off_ball - dot(p.z, d_z, w_size)
        d_pull = ball_aim - pull - pull * d_room / room
        fastest_fall = max(TO_BOUNDARY, -d_room / room, -d_pull / pull)
        for r in range(count):
            d_multiplier[r] = weights[r] * (side[r] - dot(p.rows[r], d_z, size))
            up, down = d_multiplier[r] / (p.caps[r] - p.multiplier[r]), -d_multiplier[r] / p.multiplier[r]
            d_shortfall[r] += p.shortfall[r] * (up - 1)
            d_excess[r] += p.excess[r] * (down - 1)
            fastest_fall = max(fastest_fall, up, down, -d_shortfall[r] / p.shortfall[r], -d_excess[r] / p.excess[r])
        length = TO_BOUNDARY / fastest_fall
        aim = barrier * (1 - length) ** 2
    for i in range(size):
        p.z[i] += length * d_z[i]
    for r in range(count):
        p.multiplier[r] += length * d_multiplier[r]
        p.shortfall[r] += length * d_shortfall[r]
        p.excess[r] += length * d_excess[r]
    p.ball[PULL], p.ball[ROOM] = pull + length * d_pull, room + length * d_room
