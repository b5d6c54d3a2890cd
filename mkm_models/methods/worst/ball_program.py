"""The convex program at a node of SMKM's search, and the bound that any multipliers give on it.

In z = (w, b, s), with ‖w‖ ≤ 1, |b| ≤ bias_reach and |s| ≤ level_reach, the program is

    min  cost · z + Σ_r cap_r max(0, target_r - row_r · z).

Take any λ with 0 ≤ λ_r ≤ cap_r. As cap_r max(0, t) ≥ λ_r t for every t, the objective is at least the Lagrangian

    λ · target + g · z,   where   g = cost - Σ_r λ_r row_r.

That is linear in z, so its least value over the ball and the two ranges is

    λ · target - ‖g_w‖ - bias_reach |g_b| - level_reach |g_s|.

This is `dual_bound`. It needs no optimality of λ, so it is valid after every step of `interior_point.py`.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...limits import ROUNDING
from ..compiling import inner

# z ends with the bias b and the level s.
BIAS = -2
LEVEL = -1
OUTSIDE_BALL = 2  # how many entries of z are not w's


@dataclass
class ProgramScalars:
    row_count: int = 0  # the rows in use are the first so many
    ball_multiplier: float = 1.0
    ball_slack: float = 1.0  # (1 - ‖w‖²) / 2, once the iterate is feasible


class Program(NamedTuple):
    """The data, and an iterate. Once that is feasible, row_r · z + shortfall_r - surplus_r = target_r."""

    rows: np.ndarray
    targets: np.ndarray
    caps: np.ndarray
    cost: np.ndarray
    bias_reach: float
    level_reach: float
    z: np.ndarray
    multiplier: np.ndarray  # λ, strictly between 0 and its cap
    shortfall: np.ndarray
    surplus: np.ndarray
    gradient: np.ndarray  # g, as `update_gradient` left it
    scalars: ProgramScalars


@inner
def dot(first: np.ndarray, second: np.ndarray, size: int) -> float:
    """Of the first `size` entries."""
    total = 0.0
    for i in range(size):
        total += first[i] * second[i]
    return total


@inner
def update_gradient(program: Program) -> None:
    """g = cost - Σ_r λ_r row_r."""
    gradient = program.gradient
    for i in range(len(gradient)):
        gradient[i] = program.cost[i]
    for r in range(program.scalars.row_count):
        multiplier = program.multiplier[r]
        for i in range(len(gradient)):
            gradient[i] -= multiplier * program.rows[r, i]


@inner
def dual_bound(program: Program) -> float:
    """The Lagrangian's least value, less an allowance for rounding error."""
    update_gradient(program)
    gradient = program.gradient
    bound = dot(program.multiplier, program.targets, program.scalars.row_count)
    bound -= math.sqrt(dot(gradient, gradient, len(gradient) - OUTSIDE_BALL))
    bound -= abs(gradient[BIAS]) * program.bias_reach
    bound -= abs(gradient[LEVEL]) * program.level_reach

    multiplier_sum = 0.0
    for r in range(program.scalars.row_count):
        multiplier_sum += program.multiplier[r]
    return bound - ROUNDING * multiplier_sum * (1 + program.bias_reach + program.level_reach)
