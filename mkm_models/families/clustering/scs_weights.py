"""Weights under which SCS converges quickly on the clustering relaxation.

SCS is fastest when each cone's slack and multiplier are alike in size. Its own equilibration sees only the
coefficients, and leaves M, with eigenvalues near N, beside multipliers near δ/N². Its adaptive scale follows the
residuals, which new triangles upset, and on 200 points it undoes a nearly finished solve.
"""

import math

import numpy as np

from ...limits import ROUNDING
from ...solvers.base import Outcome, Scaling
from ...standard import Form
from .problem import MMC

# All of these were set by experiment, on thirteen problems.
STIFFNESS = 3.0  # the weighted slack over the weighted multiplier; anything from 2 to 5 does about as well
STEP = 4.0  # the most by which a squared weight changes in a round
BOUND = 4.0  # the weight of μ, ν ≥ 0, over that of their entries in the Schur matrix
ROW = 0.5  # the weight of a triangle, over that of M
CORNER = 2.5  # the size that δ is scaled to
FIRST_SQUARES = np.array([0.05, 0.002])  # the two cones' squared weights at the start, over δ

TRIANGLE_ENTRIES = 3  # a longer row is weighted down to the length of a triangle
LEAST_VALUE = 1e-6  # that δ is taken to have


class Balancer:
    """Follows the iterates of one relaxation. Its two cones are the Schur matrix, and M."""

    def __init__(self, problem: MMC) -> None:
        self.size = problem.size
        self.kernel_size = max(problem.gram.diagonal().mean(), ROUNDING)
        self.squares: np.ndarray | None = None  # the squared weights of the two cones
        self.value: float | None = None  # of δ, as far as it is known

    def sides(self) -> list[np.ndarray]:
        """For each cone, factors on its rows and columns that bring its entries near 1. M needs none."""
        assert self.value is not None
        of_schur = np.append(np.full(self.size, self.kernel_size**-0.5), math.sqrt(CORNER / self.value))
        return [of_schur, np.ones(self.size)]

    def follow(self, form: Form, outcome: Outcome, bound: float, upper: float) -> None:
        """Move the weights towards the balance at this iterate. The relaxation's value is between the two numbers."""
        assert outcome.x is not None
        value = float(np.clip(form.value(outcome.x), max(bound, LEAST_VALUE), max(upper, LEAST_VALUE)))
        self.value = value if self.value is None else float(np.clip(value, self.value / STEP, self.value * STEP))
        wanted = []
        for cone, dual, sides in zip(form.cones, outcome.cone_duals, self.sides()):
            slack = cone.square(cone.matrix @ outcome.x + cone.constant)
            weight = np.outer(sides, sides)
            wanted.append(STIFFNESS * np.linalg.norm(dual / weight) / np.linalg.norm(slack * weight))
        before = self.value * FIRST_SQUARES if self.squares is None else self.squares
        self.squares = np.clip(wanted, before / STEP, before * STEP)

    def scaling(self, form: Form) -> Scaling:
        """An entry's weight is the product of two sides, so each side takes the fourth root of the squared weight."""
        assert self.squares is not None
        of_schur, of_m = (sides * square ** (1 / 4) for sides, square in zip(self.sides(), self.squares))
        entries = np.maximum(1, np.diff(form.matrix.indptr))
        of_rows = ROW * of_m[0] ** 2 * np.sqrt(TRIANGLE_ENTRIES / entries)
        of_bounds = np.full(form.size, BOUND * of_schur[0] * of_schur[-1])
        return Scaling(of_rows, of_bounds, [of_schur, of_m])
