"""Weights under which SCS converges quickly on the clustering relaxation.

SCS is fastest when each cone's slack and multiplier are alike in size. Its own equilibration sees only the
coefficients, and leaves M, with eigenvalues near N, beside multipliers near δ/N². Its adaptive scale follows the
residuals, which new triangles upset, and on 200 points it undoes a nearly finished solve.
"""

import math

import numpy as np

from ...solvers.base import Outcome, Scaling
from ...standard import Form
from .problem import MMC

STIFFNESS = 3.0  # the weighted slack over the weighted multiplier; anything from 2 to 5 does about as well
STEP = 4.0  # the most by which a squared weight changes in a round
BOUND = 4.0  # the weight of μ, ν ≥ 0, over that of their entries in the Schur matrix
ROW = 0.5  # the weight of a triangle, over that of M
CORNER = 2.5  # the size that δ is scaled to
FIRST_SQUARES = np.array(
    [0.05, 0.002]
)  # the two cones' squared weights at the start, over δ; all were tuned on 13 problems


class Balancer:
    """Follows the iterates of one relaxation."""

    def __init__(self, problem: MMC) -> None:
        self.size, self.kernel = problem.size, max(problem.gram.diagonal().mean(), 1e-12)
        self.squares: np.ndarray | None = None  # the squared weights of the two cones
        self.value: float | None = None

    def sides(self) -> list[np.ndarray]:
        """What brings both parts of the Schur matrix near 1. M needs nothing."""
        assert self.value is not None
        return [np.append(np.full(self.size, self.kernel**-0.5), math.sqrt(CORNER / self.value)), np.ones(self.size)]

    def follow(self, form: Form, outcome: Outcome, bound: float, upper: float) -> None:
        """Move the weights towards the balance at this iterate. The relaxation's value is between the two numbers."""
        assert outcome.x is not None
        value = float(np.clip(form.value(outcome.x), max(bound, 1e-6), max(upper, 1e-6)))
        self.value = value if self.value is None else float(np.clip(value, self.value / STEP, self.value * STEP))
        wanted = []
        for cone, dual, sides in zip(form.cones, outcome.cone_duals, self.sides()):
            slack, weight = cone.square(cone.matrix @ outcome.x + cone.constant), np.outer(sides, sides)
            wanted.append(STIFFNESS * np.linalg.norm(dual / weight) / np.linalg.norm(slack * weight))
        before = self.value * FIRST_SQUARES if self.squares is None else self.squares
        self.squares = np.clip(wanted, before / STEP, before * STEP)

    def scaling(self, form: Form) -> Scaling:
        assert self.squares is not None
        schur, m = (sides * square**0.25 for sides, square in zip(self.sides(), self.squares))
        rows = ROW * m[0] ** 2 * np.sqrt(3 / np.maximum(1, np.diff(form.matrix.indptr)))
        return Scaling(rows, np.full(form.size, BOUND * schur[0] * schur[-1]), [schur, m])
