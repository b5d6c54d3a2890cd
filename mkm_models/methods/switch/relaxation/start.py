"""A basis from nothing, at the minimum of the objective alone, and what it means if an artificial bound stays."""

import math

import numpy as np

from ...compiling import inner
from .basis import ARTIFICIAL, FLAT, TEMPORARY, Basis, forget_variance, release
from .dual import PIVOT, find_move, slack_of
from .program import EMPTY_ROW, HARD, Program
from .vectors import add_multiple, dot, fill, largest_size, times_rows

CURVATURES = (1e-2, 1e-6, FLAT)  # variables are released in rounds, the clearly curved first, which is stable
NO_SLOPE = 1e-12  # of the sum of its terms' sizes


@inner
def curved_part(program: Program, x: np.ndarray, objective_weight: float, ball_weight: float, out: np.ndarray) -> float:
    """½ xᵀGx for G = objective_weight · H + ball_weight · P. Gx goes into `out`."""
    hessian = program.hessian
    for k in range(len(x)):
        total = 0.0
        for entry in range(hessian.start[k], hessian.start[k + 1]):
            value = objective_weight * hessian.value[entry] + ball_weight * program.ball_value[entry]
            total += value * x[hessian.place[entry]]
        out[k] = total
    return dot(out, x) / 2


@inner
def recompute_value(program: Program, basis: Basis) -> None:
    """While the working rows hold, the dual value is the objective at x, with the quadratic row priced."""
    ball = basis.saved.ball_multiplier
    basis.passing.work += times_rows(program, basis.x, basis.activity) + len(program.hessian.value)
    basis.passing.has_moved = False
    basis.saved.farthest = max(basis.saved.farthest, largest_size(basis.x))
    value = curved_part(program, basis.x, 1.0, ball, basis.by_variable) + dot(program.cost, basis.x)
    if ball > 0:
        value += ball * (dot(program.ball_cost, basis.x) - program.ball_limit)
    for group in range(1, len(program.cap)):
        value += program.cap[group] * slack_of(basis, group)
    basis.saved.value = value


@inner
def _hold_against_cost(program: Program, basis: Basis, level: np.ndarray, j: int) -> None:
    """If the objective falls along the flat direction j, go to the bound of the variable that it holds."""
    slope = -basis.rate[j]
    terms = 0.0
    for k in range(len(basis.x)):
        terms += abs(basis.directions[k, j] * basis.normal[k])
    if abs(slope) <= NO_SLOPE * terms:
        return
    row = program.bound_row[int(basis.level[j]), int(slope < 0)]
    is_near = row != EMPTY_ROW and level[row] >= -basis.saved.box
    basis.row[j] = row if is_near else ARTIFICIAL
    basis.level[j] = level[row] if is_near else -basis.saved.box
    basis.multiplier[j] = abs(slope)
    for k in range(len(basis.x)):
        basis.directions[k, j] *= math.copysign(1.0, slope)
        basis.x[k] += basis.level[j] * basis.directions[k, j]


@inner
def _hold_all(program: Program, basis: Basis) -> None:
    """Hold every variable at 0 by a temporary row, whose level is the variable's number."""
    size = len(basis.x)
    for k in range(size):
        fill(basis.directions[k], 0.0)
        basis.directions[k, k] = 1.0
        basis.x[k] = 0.0
        basis.row[k] = TEMPORARY
        basis.group[k] = HARD
        basis.level[k] = k
        basis.multiplier[k] = 0.0
        basis.normal[k] = -program.cost[k] - basis.saved.ball_multiplier * program.ball_cost[k]
    for group in range(len(program.cap)):
        basis.key_row[group] = EMPTY_ROW
        basis.key_level[group] = 0.0
    basis.saved.working = size
    basis.saved.longest = 0.0
    basis.saved.farthest = 0.0
    basis.passing.steps = 0
    basis.passing.work += 4 * size * size
    forget_variance(basis)


@inner
def restart(program: Program, basis: Basis, level: np.ndarray, until_work: int) -> bool:
    """Hold every variable, and release those that have curvature. After False it must be called again."""
    size = len(basis.x)
    if basis.passing.releases == 0:
        _hold_all(program, basis)
    while basis.passing.releases < len(CURVATURES) * size:
        j = size - 1 - basis.passing.releases % size
        if j < basis.saved.working:
            release(program, basis, j, CURVATURES[basis.passing.releases // size])
        basis.passing.releases += 1
        if basis.passing.work >= until_work:
            return False
    basis.passing.releases = 0
    if find_move(basis) > 0:
        add_multiple(basis.x, 1.0, basis.move)
    for j in range(basis.saved.working):
        _hold_against_cost(program, basis, level, j)
    recompute_value(program, basis)
    return True


@inner
def has_artificial_bound(basis: Basis) -> bool:
    count = 0
    for j in range(basis.saved.working):
        count += basis.row[j] == ARTIFICIAL
    return count > 0


@inner
def is_unbounded(program: Program, basis: Basis, level: np.ndarray) -> bool:
    """Whether the objective falls without end, and every row keeps holding, as the artificial bounds recede."""
    ray = basis.move
    fill(ray, 0.0)
    for j in range(basis.saved.working):
        if basis.row[j] == ARTIFICIAL:
            for k in range(len(ray)):
                ray[k] -= basis.directions[k, j]
    noise = PIVOT * largest_size(ray)
    curved_part(program, ray, 1.0, basis.saved.ball_multiplier, basis.by_variable)
    steepest = largest_size(program.hessian.value) + basis.saved.ball_multiplier * largest_size(program.ball_value)
    if largest_size(basis.by_variable) > NO_SLOPE * largest_size(ray) * steepest:
        return False
    if dot(program.ball_cost, ray) > noise * largest_size(program.ball_cost):
        return False
    rate = basis.by_row
    times_rows(program, ray, rate)
    for row in range(len(level)):
        if level[row] > -math.inf and rate[row] - rate[basis.key_row[program.group[row]]] < -noise:
            return False
    slope = dot(program.cost, ray)
    for group in range(1, len(program.cap)):
        if rate[basis.key_row[group]] > noise:
            return False
        slope -= program.cap[group] * rate[basis.key_row[group]]
    return slope < -noise * program.usual_cost
