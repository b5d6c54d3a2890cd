"""A primal-dual interior-point method for the program of `ball_program.py`, compiled, one step at a time.

With the shortfall ξ ≥ 0 and the surplus u ≥ 0 of each row, and the ball's multiplier ν and slack t, the central path is

    g + ν (w, 0, 0) = 0,     row · z + ξ - u = target,     t = (1 - ‖w‖²) / 2,
    (cap - λ) ξ = μ,         λ u = μ,                      ν t = μ,

for the barrier weight μ. A step is Newton's for these equations, with Mehrotra's predictor and corrector. The ball is
a smooth row with a slack, which the iterates may violate; as a cone it would jam a warm start. The ranges of b and s
are left out, since the rows keep both in them. No step needs to be accurate: every step keeps λ inside its box, and
that is all that the bound asks.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiling import as_record, inner
from .ball_program import OUTSIDE_BALL, Program, dot, update_gradient

TO_BOUNDARY = 0.98  # the share of the longest possible step that is taken
RIDGE = 1e-12  # relative; the least pivot of the normal equations


@dataclass
class BallChange:
    multiplier: float = 0.0
    slack: float = 0.0


class Newton(NamedTuple):
    """Room for one step. Linearising the products, and eliminating dξ and du, leaves for each row

        dλ = weight · (right_side - row · dz).

    Putting that into the first equation of the path gives the *normal equations* for dz.
    """

    weight: np.ndarray
    residual: np.ndarray  # target - row · z
    right_side: np.ndarray
    factor: np.ndarray  # the lower Cholesky factor of the normal equations
    d_z: np.ndarray
    d_multiplier: np.ndarray
    d_shortfall: np.ndarray
    d_surplus: np.ndarray
    d_ball: BallChange


def newton_for(program: Program) -> Newton:
    count, size = program.rows.shape
    return Newton(
        weight=np.zeros(count),
        residual=np.zeros(count),
        right_side=np.zeros(count),
        factor=np.zeros((size, size)),
        d_z=np.zeros(size),
        d_multiplier=np.zeros(count),
        d_shortfall=np.zeros(count),
        d_surplus=np.zeros(count),
        d_ball=as_record(BallChange()),
    )


@inner
def centre(program: Program, barrier: float) -> None:
    """Given z and ν, choose t and each row's λ, ξ and u so that the rows hold and every product is `barrier`."""
    program.scalars.ball_slack = barrier / program.scalars.ball_multiplier
    for r in range(program.scalars.row_count):
        residual = program.targets[r] - dot(program.rows[r], program.z, len(program.z))  # ξ - u
        spread = 2 * barrier / program.caps[r]
        total = spread + math.hypot(residual, spread)  # ξ + u
        program.shortfall[r] = (total + residual) / 2
        program.surplus[r] = (total - residual) / 2
        program.multiplier[r] = program.caps[r] * program.shortfall[r] / total


@inner
def _factor_normal_equations(program: Program, weight: np.ndarray, matrix: np.ndarray) -> None:
    """Factor  Σ_r weight_r row_r row_rᵀ,  plus  ν I + (ν / t) w wᵀ  on the block of w."""
    z = program.z
    size = len(z)
    for i in range(size):
        for j in range(size):
            matrix[i, j] = 0.0
    for r in range(program.scalars.row_count):
        row = program.rows[r]
        for i in range(size):
            scaled = weight[r] * row[i]
            matrix_row = matrix[i]
            for j in range(size):
                matrix_row[j] += scaled * row[j]

    ball_multiplier = program.scalars.ball_multiplier
    ball_slack = program.scalars.ball_slack
    for i in range(size - OUTSIDE_BALL):
        matrix[i, i] += ball_multiplier
        for j in range(i + 1):
            matrix[i, j] += ball_multiplier / ball_slack * z[i] * z[j]

    for i in range(size):
        for j in range(i):
            matrix[i, j] = (matrix[i, j] - dot(matrix[i], matrix[j], j)) / matrix[j, j]
        pivot = matrix[i, i] - dot(matrix[i], matrix[i], i)
        matrix[i, i] = math.sqrt(max(pivot, RIDGE * matrix[i, i]))


@inner
def _solve_factored(factor: np.ndarray, x: np.ndarray) -> None:
    """Replace x by (LLᵀ)⁻¹ x."""
    for i in range(len(x)):
        x[i] = (x[i] - dot(factor[i], x, i)) / factor[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= factor[i, i]
        for j in range(i):
            x[j] -= factor[i, j] * x[i]


@inner
def _find_direction(program: Program, newton: Newton, barrier: float, last_length: float) -> float:
    """Replace `newton`'s direction by the one towards the path at this barrier weight. Returns the step's length.

    The products of the last direction's changes are corrected for, as far as its step would have gone.
    """
    z = program.z
    size = len(z)
    w_size = size - OUTSIDE_BALL
    count = program.scalars.row_count
    ball_multiplier = program.scalars.ball_multiplier
    ball_slack = program.scalars.ball_slack
    ball_residual = (1 - dot(z, z, w_size)) / 2 - ball_slack
    ball_target = (barrier - last_length * newton.d_ball.multiplier * newton.d_ball.slack) / ball_slack

    # The normal equations. Until dλ is known, dξ and du hold only their parts that do not depend on it.
    d_z = newton.d_z
    for i in range(size):
        d_z[i] = -program.gradient[i]
    for r in range(count):
        last_change = last_length * newton.d_multiplier[r]
        below_cap = program.caps[r] - program.multiplier[r]
        newton.d_shortfall[r] = (barrier + last_change * newton.d_shortfall[r]) / below_cap
        newton.d_surplus[r] = (barrier - last_change * newton.d_surplus[r]) / program.multiplier[r]
        newton.right_side[r] = newton.residual[r] - newton.d_shortfall[r] + newton.d_surplus[r]
        weighted_side = newton.weight[r] * newton.right_side[r]
        for i in range(size):
            d_z[i] += weighted_side * program.rows[r, i]
    for i in range(w_size):
        d_z[i] -= z[i] * (ball_target - ball_multiplier * ball_residual / ball_slack)
    _solve_factored(newton.factor, d_z)

    # The other changes follow from dz. The step stops short of where any positive variable would reach 0.
    d_slack = ball_residual - dot(z, d_z, w_size)
    d_ball_multiplier = ball_target - ball_multiplier - ball_multiplier * d_slack / ball_slack
    newton.d_ball.slack = d_slack
    newton.d_ball.multiplier = d_ball_multiplier
    fastest_fall = max(TO_BOUNDARY, -d_slack / ball_slack, -d_ball_multiplier / ball_multiplier)  # relative
    for r in range(count):
        newton.d_multiplier[r] = newton.weight[r] * (newton.right_side[r] - dot(program.rows[r], d_z, size))
        towards_cap = newton.d_multiplier[r] / (program.caps[r] - program.multiplier[r])
        towards_zero = -newton.d_multiplier[r] / program.multiplier[r]
        newton.d_shortfall[r] += program.shortfall[r] * (towards_cap - 1)
        newton.d_surplus[r] += program.surplus[r] * (towards_zero - 1)
        shortfall_fall = -newton.d_shortfall[r] / program.shortfall[r]
        surplus_fall = -newton.d_surplus[r] / program.surplus[r]
        fastest_fall = max(fastest_fall, towards_cap, towards_zero, shortfall_fall, surplus_fall)
    return TO_BOUNDARY / fastest_fall


@inner
def step(program: Program, newton: Newton) -> None:
    """The predictor aims at a barrier weight of 0. How far it gets sets the weight that the corrector aims at."""
    scalars = program.scalars
    count = scalars.row_count
    products = scalars.ball_multiplier * scalars.ball_slack
    for r in range(count):
        below_cap = program.caps[r] - program.multiplier[r]
        products += below_cap * program.shortfall[r] + program.multiplier[r] * program.surplus[r]
        newton.weight[r] = 1 / (program.shortfall[r] / below_cap + program.surplus[r] / program.multiplier[r])
        newton.residual[r] = program.targets[r] - dot(program.rows[r], program.z, len(program.z))
        newton.d_multiplier[r] = 0.0
        newton.d_shortfall[r] = 0.0
        newton.d_surplus[r] = 0.0
    newton.d_ball.multiplier = 0.0
    newton.d_ball.slack = 0.0
    barrier = products / (2 * count + 1)

    _factor_normal_equations(program, newton.weight, newton.factor)
    update_gradient(program)
    predicted_length = _find_direction(program, newton, 0.0, 0.0)
    length = _find_direction(program, newton, barrier * (1 - predicted_length) ** 2, predicted_length)

    for i in range(len(program.z)):
        program.z[i] += length * newton.d_z[i]
    for r in range(count):
        program.multiplier[r] += length * newton.d_multiplier[r]
        program.shortfall[r] += length * newton.d_shortfall[r]
        program.surplus[r] += length * newton.d_surplus[r]
    scalars.ball_multiplier += length * newton.d_ball.multiplier
    scalars.ball_slack += length * newton.d_ball.slack


@inner
def has_broken_down(program: Program) -> bool:
    """Whether rounding error has left an infinity or a NaN in z or λ."""
    total = 0.0
    for i in range(len(program.z)):
        total += program.z[i]
    for r in range(program.scalars.row_count):
        total += program.multiplier[r]
    return not math.isfinite(total)
