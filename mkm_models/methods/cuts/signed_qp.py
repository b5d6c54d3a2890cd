"""A convex quadratic over variables that must each be at least 1 in size, and good solutions of it.

With the signs fixed, a `SignedTask` is a convex QP with one bound on each variable, and at most one equation. This
file solves that QP, bounds it by its dual, and searches locally over the signs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...clock import Clock
from ...limits import EPSILON
from ..label_rules import LabelRules
from ..losses import point_of_balance
from .task import SignedTask

PENALTY = 1e6  # on the equation, relative to the quadratic; what is left of it is repaired exactly
PATIENCE = 5  # exchanges of whole blocks that bring no progress, before single exchanges, which cannot cycle
MOST_EXCHANGES = 500
SWAPS_A_POINT = 8  # pairs of points that are compared for a swap, over the number of points
FLIPS = 4  # that are tried with an exact solve, on each side, when no swap helps
GAIN = 1e-9  # relative; a move must gain more than this
ROUNDINGS = 4  # allowed for in solving with Q, for each of its rows


class DualBound(NamedTuple):
    value: float
    on_signs: np.ndarray  # the multipliers that give it
    on_equation: float


class _Move(NamedTuple):
    points: list[int]
    changes: np.ndarray  # in their v
    gain: float


def signs_near_total(scores: np.ndarray, rules: LabelRules, sizes: np.ndarray, total: float | None) -> np.ndarray:
    """Allowed signs that follow the scores, about the threshold at which sizes · signs is nearly `total`."""
    if total is not None:
        counted = sizes > 0
        scores = scores - point_of_balance(scores[counted], sizes[counted], (sizes.sum() - total) / 2)
        if sizes @ np.sign(scores) > total:  # many scores can lie at the threshold, and would all count as positive
            scores = np.where(scores == 0, -EPSILON, scores)
    return rules.near(scores)


@dataclass(frozen=True, eq=False)
class SignedQP(SignedTask):
    @cached_property
    def counted(self) -> np.ndarray:
        """Whether each point is in the equation."""
        return self.sizes > 0

    def value(self, v: np.ndarray) -> float:
        return float(v @ self.q @ v) / 2

    @cached_property
    def _penalised(self) -> tuple[np.ndarray, np.ndarray]:
        """The Hessian and the linear term with the equation as a penalty."""
        if self.total is None:
            return self.q, np.zeros(len(self.q))
        weight = PENALTY * self.q.diagonal().mean() / self.sizes.max() ** 2
        return self.q + weight * np.outer(self.sizes, self.sizes), -weight * self.total * self.sizes

    def with_signs(self, signs: np.ndarray, start: np.ndarray | None = None) -> np.ndarray | None:
        """The best v with these signs, by block principal pivoting; None if they cannot meet the equation.

        It writes v = signs + step. The step is 0 at the bound points, and makes the gradient 0 at the free ones.
        """
        hessian, linear = self._penalised
        size = len(signs)
        gradient_at_signs = hessian @ signs + linear
        free = np.zeros(size, bool) if start is None else signs * start > 1
        fewest_wrong = size + 1
        patience = PATIENCE
        for _ in range(MOST_EXCHANGES):
            step = np.zeros(size)
            free_rows = hessian[free]
            if free.any():
                step[free] = -linalg.cho_solve(linalg.cho_factor(free_rows[:, free]), gradient_at_signs[free])
            gradient = gradient_at_signs + step[free] @ free_rows

            # A free point is wrong if it is inside its bound, and a bound one if its multiplier is negative.
            is_wrong = signs * np.where(free, step, gradient) < -GAIN * self.q.diagonal()
            wrong = np.flatnonzero(is_wrong)
            if not len(wrong):
                break
            patience = PATIENCE if len(wrong) < fewest_wrong else patience - 1
            fewest_wrong = min(fewest_wrong, len(wrong))
            exchanged = wrong if patience > 0 else wrong[-1:]
            free[exchanged] = ~free[exchanged]
        return self._on_the_equation(signs * (1 + np.maximum(signs * step, 0)))

    def _on_the_equation(self, v: np.ndarray) -> np.ndarray | None:
        """Share what the equation lacks among points that can take it without crossing their bounds."""
        if self.total is None:
            return v
        shortfall = self.total - self.sizes @ v
        has_room = self.sizes * (np.abs(v) - 1) > abs(shortfall)
        would_grow = self.counted & (v * shortfall > 0)
        takers = has_room if has_room.any() else would_grow
        if not takers.any():
            return v if abs(shortfall) < GAIN else None
        v[takers] += shortfall / self.sizes[takers].sum()
        return v

    def bound_with_signs(self, v: np.ndarray) -> DualBound:
        """A safe bound on all points with the signs of v. It is tight if v is the best of them."""
        if self.total is None:
            return self._dual_bound(v, 0.0)
        # At the best v, the equation's multiplier is the largest slope of a negative point or the least of a positive.
        slope = self.q @ v / np.where(self.counted, self.sizes, 1)
        of_negative = np.sort(slope[self.counted & (v < 0)])
        of_positive = np.sort(slope[self.counted & (v > 0)])
        bounds = [self._dual_bound(v, multiplier) for multiplier in (*of_negative[-1:], *of_positive[:1])]
        return max(bounds, key=lambda bound: bound.value)

    def _dual_bound(self, v: np.ndarray, on_equation: float) -> DualBound:
        """The Lagrangian's minimum, with this multiplier on the equation and those that v suggests on the signs.

        The Lagrangian is  vᵀQv / 2 - linear · v + Σ on_signs + on_equation · total,  and any on_signs ≥ 0 are valid.
        """
        signs = np.sign(v)
        on_signs = np.maximum(signs * (self.q @ v - on_equation * self.sizes), 0)
        linear = signs * on_signs + on_equation * self.sizes
        minimiser = linalg.cho_solve(linalg.cho_factor(self.q), linear)
        rounding = ROUNDINGS * len(v) * EPSILON * np.trace(self.q) * (minimiser @ minimiser)
        value = on_signs.sum() + on_equation * (self.total or 0) - linear @ minimiser / 2 - rounding
        return DualBound(float(value), on_signs, float(on_equation))

    def signs_of(self, scores: np.ndarray, shifted: bool = True) -> np.ndarray:
        """The signs of the scores; if `shifted`, about the threshold at which they nearly meet the equation."""
        return signs_near_total(scores, self.rules, self.sizes, self.total if shifted else None).astype(float)

    def _flip_costs(self, v: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """By how much the objective rises if one v_j alone changes its sign. It is infinite where the sign is given."""
        return np.where(self.rules.given == 0, 2 * v * (self.q.diagonal() * v - gradient), np.inf)

    def _cheapest_on_side(self, v: np.ndarray, costs: np.ndarray, side: int, count: int) -> np.ndarray:
        """Of the open points with this sign."""
        points = np.flatnonzero((self.rules.given == 0) & (side * v > 0))
        return points[np.argsort(costs[points])[:count]]

    def _best_cheap_move(self, v: np.ndarray, gradient: np.ndarray) -> _Move | None:
        """A flip of one point; or under the equation, a swap of the values of a negative and a positive point."""
        flip_costs = self._flip_costs(v, gradient)
        if self.total is None:
            point = int(flip_costs.argmin())
            return _Move([point], np.array([-2 * v[point]]), -flip_costs[point])
        count = math.isqrt(SWAPS_A_POINT * len(v))
        rising = self._cheapest_on_side(v, flip_costs, -1, count)
        falling = self._cheapest_on_side(v, flip_costs, 1, count)
        if not len(rising) or not len(falling):
            return None
        diagonal = self.q.diagonal()
        step = v[falling] - v[rising, None]
        curvature = diagonal[rising, None] + diagonal[falling] - 2 * self.q[np.ix_(rising, falling)]
        costs = step * (gradient[rising, None] - gradient[falling]) + step**2 * curvature / 2
        i, j = np.unravel_index(costs.argmin(), costs.shape)
        return _Move([int(rising[i]), int(falling[j])], np.array([step[i, j], -step[i, j]]), -costs[i, j])

    def _after_cheap_moves(self, v: np.ndarray) -> np.ndarray:
        """Make the moves that need no new solve, while they gain."""
        v = v.copy()
        gradient = self.q @ v
        for _ in range(len(v)):
            move = self._best_cheap_move(v, gradient)
            if move is None or move.gain <= GAIN * abs(v @ gradient):
                break
            v[move.points] += move.changes
            gradient += move.changes @ self.q[move.points]
        return v

    def _neighbours(self, v: np.ndarray) -> Iterator[np.ndarray]:
        """Signs worth an exact solve: those that the cheap moves lead to, and then the likeliest flips of a group."""
        signs = np.sign(v)
        moved = np.sign(self._after_cheap_moves(v))
        if (moved != signs).any():
            yield moved
        flip_costs = self._flip_costs(v, self.q @ v)
        for side in (-1, 1):
            for point in self._cheapest_on_side(v, flip_costs, side, FLIPS):
                yield np.where(self.rules.leader == self.rules.leader[point], -signs, signs)

    def _better_neighbour(self, v: np.ndarray) -> np.ndarray | None:
        to_beat = self.value(v) * (1 - GAIN)
        for signs in self._neighbours(v):
            found = None if self.rules.broken(signs) else self.with_signs(signs, v)
            if found is not None and self.value(found) < to_beat:
                return found
        return None

    def descend(self, signs: np.ndarray, clock: Clock) -> np.ndarray | None:
        """A local optimum from these signs, under swaps and single flips."""
        best = self.with_signs(signs)
        while best is not None and not clock.expired:
            better = self._better_neighbour(best)
            if better is None:
                break
            best = better
        return best
