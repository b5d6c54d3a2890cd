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

from ...limits import EPSILON
from .schur import INDICES, fill_schur
from .signed_qp import SignedQP

MOST_STEPS = 60
BACKTRACK = 0.8  # a step is shortened by this factor until it stays inside the cone
SHORTEST = 1e-4  # and below this length it is not taken
TO_BOUNDARY = 0.95  # the share of the longest possible step that is taken
START_SIZE = 1.5  # of v_j at a given sign, and of its variance at an open one: a little more than the rows need
MEMORY = 0.9  # the weight of the last solution in a warm start
ROUNDINGS = 4  # allowed for in forming and factoring Z, for each of its rows


class Rows(NamedTuple):
    """Row k is ⟨blocks[k], X[points[k], points[k]]⟩ ≥ sides[k]. Index 0 of X stands for the constant 1."""

    points: np.ndarray
    blocks: np.ndarray
    sides: np.ndarray

    def at(self, x: np.ndarray) -> np.ndarray:
        """The left sides."""
        entries = x[self.points[:, :, None], self.points[:, None, :]]
        return (self.blocks * entries).sum(axis=(1, 2))

    def weighted_sum(self, y: np.ndarray, size: int) -> np.ndarray:
        """Σ y_k A_k, as a matrix of this order."""
        places = size * self.points[:, :, None] + self.points[:, None, :]
        entries = y[:, None, None] * self.blocks
        return np.bincount(places.ravel(), entries.ravel(), size**2).reshape(size, size)


def joined(*parts: Rows) -> Rows:
    return Rows(*(np.concatenate(field) for field in zip(*parts)))


# X_00 = 1 comes before the caller's rows. It is an equation, so it has no slack, and its multiplier is free.
CORNER_ROW = Rows(np.zeros((1, INDICES), np.int64), np.diag([1.0, 0.0, 0.0])[None], np.ones(1))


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


class _Variables(NamedTuple):
    """The method's variables, or a change in them. The matrices are in the space without the equation."""

    x: np.ndarray
    slack: np.ndarray  # of each row but the corner's
    y: np.ndarray
    z: np.ndarray

    def moved(self, change: "_Variables", primal: float, dual: float) -> "_Variables":
        """After steps of these lengths."""
        return _Variables(
            x=self.x + primal * change.x,
            slack=self.slack + primal * change.slack,
            y=self.y + dual * change.y,
            z=self.z + dual * change.z,
        )

    @property
    def barrier(self) -> float:
        """The mean product of a primal variable and its dual."""
        return (np.vdot(self.x, self.z) + self.slack @ self.y[1:]) / (len(self.x) + len(self.slack))


def _factor(matrix: np.ndarray) -> np.ndarray | None:
    """The lower Cholesky factor, or None if the matrix is not positive definite."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
    return None if failed else factor


def _inverse(factor: np.ndarray) -> np.ndarray:
    inverse = np.tril(lapack.dpotri(factor, lower=True)[0])
    inverse += np.tril(inverse, -1).T
    return inverse


def _symmetric_part(matrix: np.ndarray) -> np.ndarray:
    return (matrix + matrix.T) / 2


def _longest_step(matrix: np.ndarray, change: np.ndarray, values: np.ndarray, changes: np.ndarray) -> float:
    """Nearly the longest step, up to 1, that keeps the matrix positive definite and the values positive."""
    fastest_fall = float((-changes / values).max(initial=0))
    length = min(1 / TO_BOUNDARY, 1 / max(fastest_fall, EPSILON))
    while length > SHORTEST and _factor(matrix + length * change) is None:
        length *= BACKTRACK
    return TO_BOUNDARY * length if length > SHORTEST else 0.0


def _step_lengths(now: _Variables, change: _Variables) -> tuple[float, float]:
    """The primal and the dual."""
    primal = _longest_step(now.x, change.x, now.slack, change.slack)
    dual = _longest_step(now.z, change.z, now.y[1:], change.y[1:])
    return primal, dual


def _interior_point(problem: SignedQP) -> np.ndarray:
    """An X inside the cone that meets the equation. It serves as a start."""
    mean = (problem.total or 0) / problem.sizes.sum()
    centre = np.r_[1, np.where(problem.counted, mean, START_SIZE * problem.rules.given)]
    covariance = np.diag(np.r_[0, np.where(problem.counted, START_SIZE, START_SIZE - 1)])
    if problem.total is not None:
        covariance[1:, 1:] -= START_SIZE * np.outer(problem.sizes, problem.sizes) / (problem.sizes @ problem.sizes)
    return np.outer(centre, centre) + covariance


class Relaxation:
    """The parts of the SDP that do not depend on its rows."""

    def __init__(self, problem: SignedQP) -> None:
        self.size = len(problem.q) + 1
        self.cost = np.pad(problem.q / 2, (1, 0))
        self.interior = _interior_point(problem)
        self.kept = np.arange(self.size)  # the indices of X that Y has
        self.eliminated: int | None = None  # and the other one
        if problem.total is not None:
            point = int(np.flatnonzero(problem.counted)[-1])
            self.eliminated = point + 1
            self.kept = np.delete(self.kept, self.eliminated)
            self.eliminated_row = np.r_[problem.total, -problem.sizes][self.kept] / problem.sizes[point]  # of T

    def expanded(self, y: np.ndarray) -> np.ndarray:
        """T Y Tᵀ."""
        if self.eliminated is None:
            return y
        with_row = np.insert(y, self.eliminated, self.eliminated_row @ y, axis=0)
        return np.insert(with_row, self.eliminated, with_row @ self.eliminated_row, axis=1)

    def reduced(self, z: np.ndarray) -> np.ndarray:
        """Tᵀ Z T."""
        if self.eliminated is None:
            return z
        index = self.eliminated
        without_row = np.delete(z, index, axis=0) + np.outer(self.eliminated_row, z[index])
        return np.delete(without_row, index, axis=1) + np.outer(without_row[:, index], self.eliminated_row)

    def _start(self, rows: Rows, x: np.ndarray | None, y: np.ndarray, scale: float) -> _Variables:
        """A point near (x, y) with room on all sides."""
        memory = 0.0 if x is None else MEMORY
        room = 1 - memory
        x = self.interior if x is None else memory * x + room * self.interior
        slack = np.maximum(rows.at(x) - rows.sides, room)
        y = np.maximum(memory * y, 0) + room**2 * scale / len(y) / slack

        # Shrink y until Z is well inside the cone but for its corner. The corner's multiplier then takes care of that.
        y[0] = 0
        kept_of_cost = room / 2 * self.reduced(self.cost)[1:, 1:]
        while True:
            z = self.reduced(self.cost - rows.weighted_sum(y, self.size))
            factor = _factor(z[1:, 1:] - kept_of_cost)
            if factor is not None:
                break
            y *= BACKTRACK
        border = blas.dtrsv(factor, z[1:, 0], lower=True)
        y[0] = z[0, 0] - border @ border - room * scale / self.size
        z[0, 0] -= y[0]
        return _Variables(x[np.ix_(self.kept, self.kept)], slack[1:], y, z)

    def _direction(
        self,
        rows: Rows,
        now: _Variables,
        w: np.ndarray,
        schur_factor: np.ndarray,
        x_aim: np.ndarray,
        slack_aim: np.ndarray,
    ) -> tuple[_Variables, np.ndarray]:
        """Newton's: dy from the Schur complement, and all else from dy. Also returns dZ W, which the corrector needs.

        The aims are where X and the slacks would go if dy were 0.
        """
        right_side = rows.sides - rows.at(self.expanded(x_aim)) + np.r_[0, slack_aim]
        d_y = lapack.dpotrs(schur_factor, right_side, lower=False)[0]
        d_z = self.reduced(rows.weighted_sum(-d_y, self.size))
        d_z_w = d_z @ w
        d_x = x_aim - now.x - _symmetric_part(now.x @ d_z_w)
        d_slack = slack_aim - now.slack - now.slack * d_y[1:] / now.y[1:]
        return _Variables(d_x, d_slack, d_y, d_z), d_z_w

    def _corrected_direction(self, rows: Rows, now: _Variables, w: np.ndarray, schur_factor: np.ndarray) -> _Variables:
        """The predictor aims at a barrier weight of 0. How far it gets sets the weight that the corrector aims at."""
        predictor, d_z_w = self._direction(rows, now, w, schur_factor, np.zeros_like(now.x), np.zeros_like(now.slack))
        predicted = now.moved(predictor, *_step_lengths(now, predictor))
        barrier = now.barrier * min(1.0, predicted.barrier / now.barrier) ** 2
        x_aim = barrier * w - _symmetric_part(predictor.x @ d_z_w)
        slack_aim = (barrier - predictor.slack * predictor.y[1:]) / now.y[1:]
        return self._direction(rows, now, w, schur_factor, x_aim, slack_aim)[0]

    def iterates(
        self, rows: Rows, x: np.ndarray | None, y: np.ndarray, scale: float, radius: float
    ) -> Iterator[Iterate]:
        """From the last solution `x`, if any, and multipliers `y`. `scale` is the objective's size; ‖v‖ ≤ `radius`."""
        rows = joined(CORNER_ROW, rows)
        count = len(rows.sides)
        now = self._start(rows, x, np.r_[0, y], scale)
        infeasibility = 1.0
        schur = np.empty((count, count))
        for _ in range(MOST_STEPS):
            # Z is formed from y at each step, so that the bound owes nothing to earlier rounding.
            weighted_rows = rows.weighted_sum(now.y, self.size)
            now = now._replace(z=self.reduced(self.cost - weighted_rows))
            factor = _factor(now.z)
            if factor is None:
                return
            w = _inverse(factor)
            full_x = self.expanded(now.x)
            full_w = self.expanded(w)

            # Forming and factoring Z is exact for a matrix near to it, so ⟨Z, X⟩ is off by at most `error`.
            magnitude = float(np.abs(now.z.diagonal()).sum() + np.abs(weighted_rows).max())
            error = ROUNDINGS * self.size * EPSILON * magnitude * (1 + radius**2)
            bound = now.y @ rows.sides + 1 / full_w[0, 0] - error
            centre = full_w[0, 1:] / full_w[0, 0]
            diagonal = full_w.diagonal()[1:]
            spread = np.maximum(diagonal - centre**2 * full_w[0, 0], 0) + self.size * EPSILON * diagonal
            yield Iterate(full_x, now.y[1:], float(np.vdot(self.cost, full_x)), infeasibility, bound, centre, spread)

            # The Schur complement is ⟨A_k, X A_l W⟩, with slack / y added on the diagonal.
            fill_schur(rows.points, rows.blocks, full_x, full_w, schur)
            schur_diagonal = np.einsum("ii->i", schur)  # a view
            schur_diagonal *= 1 + count * EPSILON
            schur_diagonal[1:] += now.slack / now.y[1:]
            schur_factor, failed = lapack.dpotrf(schur.T, lower=False, clean=False, overwrite_a=True)
            if failed:
                return
            change = self._corrected_direction(rows, now, w, schur_factor)
            primal, dual = _step_lengths(now, change)
            if primal == dual == 0:
                return
            now = now.moved(change, primal, dual)
            infeasibility *= 1 - primal
