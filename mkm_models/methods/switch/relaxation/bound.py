"""The bound that a node's multipliers prove, computed from the program's own numbers and not from running sums.

Take multipliers λ ≥ 0 that sum to at most the cap in each group, and μ ≥ 0 for the quadratic row. With G = H + μP,
convexity gives for every feasible y and any x

    objective(y) ≥ λ · level - μ · ball_limit - ½ xᵀGx + r · y,   where r = Gx + cost + μ · ball_cost - Σ λ_i normal_i

The active set keeps r at 0 but for rounding. A larger r proves nothing here, and what rounding leaves is charged.
With the objective left out, a positive right side shows that there is no feasible point.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiling import as_record, inner
from .basis import Basis
from .dual import TIE, load_row
from .program import EMPTY_ROW, HARD, Program
from .vectors import add_multiple, add_row, add_row_sizes, combine, dot, fill, largest_size

RESIDUAL = 1e-9  # the most that an entry of r may be, as a share of its own terms
RESIDUAL_OF_LARGEST = 1e-12  # and as a share of the largest entry's terms
REACH = 10.0  # r is charged as if y were so many times as far out as x
SUM_ERROR = 8 * 2.0**-52  # allowed for in the bound, on the sum of its terms' sizes


@dataclass
class ProofScalars:
    count: int = 0
    objective_weight: float = 1.0  # 0 in a proof that there is no feasible point
    ball_multiplier: float = 0.0
    fits_caps: bool = True


class Proof(NamedTuple):
    """The rows that have a multiplier."""

    row: np.ndarray
    level: np.ndarray
    multiplier: np.ndarray
    residual: np.ndarray
    terms: np.ndarray  # the sum of the sizes of each residual's terms
    now: ProofScalars


def new_proof(program: Program) -> Proof:
    size = len(program.cost)
    most = size + 1 + len(program.cap)
    return Proof(
        row=np.zeros(most, np.int64),
        level=np.zeros(most),
        multiplier=np.zeros(most),
        residual=np.zeros(size),
        terms=np.zeros(size),
        now=as_record(ProofScalars()),
    )


@inner
def _append(proof: Proof, row: int, level: float, multiplier: float) -> None:
    proof.row[proof.now.count] = row
    proof.level[proof.now.count] = level
    proof.multiplier[proof.now.count] = multiplier
    proof.now.count += 1


@inner
def gather(program: Program, basis: Basis, proof: Proof, objective_weight: float) -> None:
    """The multipliers of the working rows, the entering row and the keys. Without the objective all caps are 0."""
    proof.now.count = 0
    proof.now.objective_weight = objective_weight
    proof.now.ball_multiplier = basis.saved.ball_multiplier
    proof.now.fits_caps = True
    used = basis.cap_used
    noise = TIE * program.usual_cost
    for j in range(basis.saved.working + 1):
        row = basis.row[j]
        multiplier = basis.multiplier[j]
        if row < 0 or (objective_weight == 0 and basis.group[j] != HARD):
            continue
        if multiplier > noise or (multiplier < -noise and program.is_equation[row]):
            used[basis.group[j]] += multiplier
            if row != EMPTY_ROW:
                _append(proof, row, basis.level[j], multiplier)
    used[HARD] = 0.0
    for group in range(1, len(used) if objective_weight else 0):
        left = program.cap[group] - used[group]
        used[group] = 0.0
        if left > noise and basis.key_row[group] != EMPTY_ROW:
            _append(proof, basis.key_row[group], basis.key_level[group], left)
        elif left < -RESIDUAL * program.cap[group] - 2 * noise:
            proof.now.fits_caps = False


@inner
def gather_ray(program: Program, basis: Basis, proof: Proof) -> None:
    """The rates at which the multipliers grow with that of an entering row that nothing stops."""
    working = basis.saved.working
    proof.now.count = 0
    proof.now.objective_weight = 0.0
    proof.now.ball_multiplier = 0.0
    proof.now.fits_caps = basis.group[working] == HARD
    _append(proof, basis.row[working], basis.level[working], 1.0)
    noise = TIE * largest_size(basis.rate[:working])
    for j in range(working):
        row = basis.row[j]
        if row < 0 or basis.group[j] != HARD:
            continue
        if basis.rate[j] < -noise or (basis.rate[j] > noise and program.is_equation[row]):
            _append(proof, row, basis.level[j], -basis.rate[j])


@inner
def proven(program: Program, basis: Basis, proof: Proof) -> float:
    """The bound of the gathered multipliers: infinite if there is no feasible point, minus infinity if they fail."""
    x = basis.x
    weight = proof.now.objective_weight
    ball = proof.now.ball_multiplier
    hessian = program.hessian
    bound = -ball * program.ball_limit if ball > 0 else 0.0
    size = abs(bound)
    for k in range(len(x)):
        gradient = 0.0
        terms = 0.0
        for entry in range(hessian.start[k], hessian.start[k + 1]):
            term = (weight * hessian.value[entry] + ball * program.ball_value[entry]) * x[hessian.place[entry]]
            gradient += term
            terms += abs(term)
        bound -= gradient * x[k] / 2
        size += terms * abs(x[k])
        proof.residual[k] = gradient + weight * program.cost[k] + ball * program.ball_cost[k]
        proof.terms[k] = terms + weight * abs(program.cost[k]) + ball * abs(program.ball_cost[k])
    rows = program.rows
    work = 2 * len(hessian.value) + len(program.cap)
    for at in range(proof.now.count):
        row = proof.row[at]
        multiplier = proof.multiplier[at]
        bound += multiplier * proof.level[at]
        size += abs(multiplier * proof.level[at])
        add_row(program, row, -multiplier, proof.residual)
        add_row_sizes(program, row, multiplier, proof.terms)
        work += 2 * (rows.start[row + 1] - rows.start[row])
    basis.passing.work += work

    usual_terms = weight * program.usual_cost + ball * program.usual_ball_slope
    floor = RESIDUAL_OF_LARGEST * (largest_size(proof.terms) + usual_terms)
    bound -= SUM_ERROR * size
    for k in range(len(x)):
        if not abs(proof.residual[k]) <= RESIDUAL * proof.terms[k] + floor:
            return -math.inf
        bound -= abs(proof.residual[k]) * REACH * (abs(x[k]) + program.usual_level)
    if not (proof.now.fits_caps and math.isfinite(bound)):
        return -math.inf
    if weight == 0:
        return math.inf if bound > 0 else -math.inf
    return bound


@inner
def refine(program: Program, basis: Basis, proof: Proof) -> None:
    """One round of iterative refinement: put x back on the working rows, and bring r back to 0."""
    working = basis.saved.working
    for j in range(working):
        if basis.row[j] >= 0:
            miss = load_row(program, basis, basis.row[j], basis.group[j], basis.level[j])
            for k in range(len(basis.x)):
                basis.x[k] += miss * basis.directions[k, j]
        else:
            basis.multiplier[j] = 0.0
    gather(program, basis, proof, 1.0)
    proven(program, basis, proof)
    combine(basis.directions, proof.residual, basis.rate)
    add_multiple(basis.multiplier[:working], 1.0, basis.rate[:working])
    fill(basis.rate[:working], 0.0)
    for k in range(len(basis.x)):
        basis.x[k] -= dot(basis.directions[k], basis.rate)
    basis.saved.farthest = 0.0
    basis.passing.has_moved = True
    basis.passing.work += 3 * len(basis.x) ** 2
