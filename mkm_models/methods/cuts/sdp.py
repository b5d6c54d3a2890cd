"""A primal-dual interior-point method (HKM direction, predictor-corrector) for the SDP of a `SignedQP`:

    min ⟨Q, V⟩ / 2   over X = [1 vᵀ; v V] ⪰ 0,   with rows ⟨A_k, X⟩ ≥ b_k that each involve three indices of X.

The equation sizes · v = total is eliminated: X = T Y Tᵀ, where T works its last point out from the others.

The dual iterates are always feasible, so each of them gives a bound and a box, however early the method stops. For
y ≥ 0 put Z = cost - Σ y_k A_k. At X = (1, v)(1, v)ᵀ the objective is y · b + (1, v)ᵀ Z (1, v) + Σ y_k (row k's slack).
Z is positive definite, so with W = Z⁻¹ the middle term is at least 1 / W_00, which it attains at v = W_0· / W_00; and
it grows by (v_j - centre_j)² / spread_j as one entry moves away, where spread_j = W_jj - W_0j² / W_00.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from .schur import fill_schur
from .signed_qp import EPSILON, SignedQP

MOST_STEPS = 60
BACKTRACK, SHORTEST = 0.8, 1e-4  # a step is shortened by this factor until it stays inside the cone
INSIDE = 0.95  # of the way to the boundary
START_SIZE = 1.5  # of v_j at a given sign, and of its variance at an open one: a little more than the rows need
MEMORY = 0.9  # the weight of the last solution in a warm start


class Rows(NamedTuple):
    """Row k is ⟨blocks[k], X[points[k], points[k]]⟩ ≥ sides[k]. Index 0 of X stands for the constant 1."""

    points: np.ndarray
    blocks: np.ndarray
    sides: np.ndarray

    def at(self, x: np.ndarray) -> np.ndarray:
        return (self.blocks * x[self.points[:, :, None], self.points[:, None, :]]).sum(axis=(1, 2))

    def weighted_sum(self, y: np.ndarray, size: int) -> np.ndarray:
        places = size * self.points[:, :, None] + self.points[:, None, :]
        return np.bincount(places.ravel(), (y[:, None, None] * self.blocks).ravel(), size**2).reshape(size, size)


def joined(*parts: Rows) -> Rows:
    return Rows(*(np.concatenate(field) for field in zip(*parts)))


@dataclass
class Iterate:
    """For any v and j, the objective is at least `bound` + (v_j - centre_j)² / spread_j + Σ y_k (row k's slack)."""

    x: np.ndarray
    y: np.ndarray
    value: float  # of the primal iterate
    infeasibility: float  # of the primal iterate, as a share of what it was at the start
    bound: float
    centre: np.ndarray
    spread: np.ndarray


def _factor(matrix: np.ndarray) -> np.ndarray | None:
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
    return None if failed else factor


def _longest_step(matrix: np.ndarray, change: np.ndarray, values: np.ndarray, changes: np.ndarray) -> float:
    """Nearly the longest step, up to 1, that keeps the matrix positive definite and the values positive."""
    length = min(1 / INSIDE, 1 / max(float((-changes / values).max(initial=0)), EPSILON))
    while length > SHORTEST and _factor(matrix + length * change) is None:
        length *= BACKTRACK
    return INSIDE * length if length > SHORTEST else 0.0


class Relaxation:
    """The parts of the SDP that do not depend on its rows."""

    def __init__(self, problem: SignedQP) -> None:
        self.size = len(problem.q) + 1
        self.cost = np.pad(problem.q / 2, (1, 0))
        self.kept, self.last, self.row = np.arange(self.size), -1, np.zeros(0)
        if problem.total is not None:
            self.last = 1 + int(np.flatnonzero(problem.counted)[-1])
            self.kept = np.delete(self.kept, self.last)
            self.row = np.r_[problem.total, -problem.sizes][self.kept] / problem.sizes[self.last - 1]  # T's last row
        # Any X inside the cone that meets the equation will do as a start.
        mean = (problem.total or 0) / problem.sizes.sum()
        centre = np.r_[1, np.where(problem.counted, mean, START_SIZE * problem.rules.given)]
        spread = np.diag(np.r_[0, np.where(problem.counted, START_SIZE, START_SIZE - 1)])
        if problem.total is not None:
            spread[1:, 1:] -= START_SIZE * np.outer(problem.sizes, problem.sizes) / (problem.sizes @ problem.sizes)
        self.interior = np.outer(centre, centre) + spread

    def expanded(self, y: np.ndarray) -> np.ndarray:
        """T Y Tᵀ."""
        if self.last < 0:
            return y
        with_row = np.insert(y, self.last, self.row @ y, axis=0)
        return np.insert(with_row, self.last, with_row @ self.row, axis=1)

    def reduced(self, z: np.ndarray) -> np.ndarray:
        """Tᵀ Z T."""
        if self.last < 0:
            return z
        without_row = np.delete(z, self.last, axis=0) + np.outer(self.row, z[self.last])
        return np.delete(without_row, self.last, axis=1) + np.outer(without_row[:, self.last], self.row)

    def _start(self, rows: Rows, x: np.ndarray | None, y: np.ndarray, scale: float) -> tuple[np.ndarray, ...]:
        """A point near (x, y) with room on all sides. Row 0 is X_00 = 1, whose multiplier is free."""
        memory = 0.0 if x is None else MEMORY
        x = self.interior if x is None else memory * x + (1 - memory) * self.interior
        slack = np.maximum(rows.at(x) - rows.sides, 1 - memory)
        y = np.maximum(memory * y, 0) + (1 - memory) ** 2 * scale / len(y) / slack
        while True:
            y[0] = 0
            z = self.reduced(self.cost - rows.weighted_sum(y, self.size))
            factor = _factor(z[1:, 1:] - (1 - memory) / 2 * self.reduced(self.cost)[1:, 1:])
            if factor is not None:
                break
            y *= BACKTRACK
        along = blas.dtrsv(factor, z[1:, 0], lower=True)
        y[0] = z[0, 0] - along @ along - (1 - memory) * scale / self.size
        return x[np.ix_(self.kept, self.kept)], y, slack[1:]

    def iterates(
        self, rows: Rows, x: np.ndarray | None, y: np.ndarray, scale: float, radius: float
    ) -> Iterator[Iterate]:
        """From the last solution `x`, if any, and multipliers `y`. `scale` is the objective's size; ‖v‖ ≤ `radius`."""
        rows = joined(Rows(np.zeros((1, 3), np.int64), np.diag([1.0, 0, 0])[None], np.ones(1)), rows)
        x, y, slack = self._start(rows, x, np.r_[0, y], scale)
        count, infeasibility = len(y), 1.0
        schur = np.empty((count, count))
        for _ in range(MOST_STEPS):
            weighted = rows.weighted_sum(y, self.size)
            z = self.reduced(self.cost - weighted)
            if (factor := _factor(z)) is None:
                return
            w = np.tril(lapack.dpotri(factor, lower=True)[0])
            w += np.tril(w, -1).T
            full_x, full_w = self.expanded(x), self.expanded(w)
            # Forming and factoring Z is exact for a matrix within this of it, so ⟨Z, X⟩ is off by at most `error`.
            error = (
                4 * self.size * EPSILON * float(np.abs(z.diagonal()).sum() + np.abs(weighted).max()) * (1 + radius**2)
            )
            centre = full_w[0, 1:] / full_w[0, 0]
            spread = (
                np.maximum(full_w.diagonal()[1:] - centre**2 * full_w[0, 0], 0)
                + self.size * EPSILON * full_w.diagonal()[1:]
            )
            bound = y @ rows.sides + 1 / full_w[0, 0] - error
            yield Iterate(full_x, y[1:], float(np.vdot(self.cost, full_x)), infeasibility, bound, centre, spread)

            # The Newton step: dy from the Schur complement ⟨A_k, X A_l W⟩, and then dZ and dX from dy.
            fill_schur(rows.points, rows.blocks, full_x, full_w, schur)
            schur.flat[:: count + 1] *= 1 + count * EPSILON
            schur.flat[count + 1 :: count + 1] += slack / y[1:]
            factored, failed = lapack.dpotrf(schur.T, lower=False, clean=False, overwrite_a=True)
            if failed:
                return
            mu = (np.vdot(x, z) + slack @ y[1:]) / (len(x) + len(slack))
            target, slack_target = np.zeros_like(x), np.zeros(len(slack))  # for the predictor
            for corrector in (False, True):
                right = rows.sides - rows.at(self.expanded(target)) + np.r_[0, slack_target]
                dy = lapack.dpotrs(factored, right, lower=False)[0]
                dz = self.reduced(rows.weighted_sum(-dy, self.size))
                dz_w = dz @ w
                dx = x @ dz_w
                dx = target - x - (dx + dx.T) / 2
                d_slack = slack_target - slack - slack * dy[1:] / y[1:]
                primal, dual = _longest_step(x, dx, slack, d_slack), _longest_step(z, dz, y[1:], dy[1:])
                if not corrector:
                    reached = np.vdot(x + primal * dx, z + dual * dz) + (slack + primal * d_slack) @ (y + dual * dy)[1:]
                    aim = mu * min(1.0, reached / (len(x) + len(slack)) / mu) ** 2
                    second_order = dx @ dz_w
                    target = aim * w - (second_order + second_order.T) / 2
                    slack_target = (aim - d_slack * dy[1:]) / y[1:]
            if primal == dual == 0:
                return
            x, slack, y = x + primal * dx, slack + primal * d_slack, y + dual * dy
            infeasibility *= 1 - primal
