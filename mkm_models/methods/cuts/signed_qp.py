"""A convex quadratic over variables that must each be at least 1 in size, and good solutions of it."""

import math
from dataclasses import dataclass
from functools import cached_property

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
FLIPS = 4  # that are tried with an exact solve, on each side, when no swap helps
GAIN = 1e-9  # relative; a move must gain more than this


def signs_near_total(scores: np.ndarray, rules: LabelRules, sizes: np.ndarray, total: float | None) -> np.ndarray:
    """Allowed signs that follow the scores, about the threshold at which sizes · signs is nearly `total`."""
    if total is not None:
        scores = scores - point_of_balance(scores[sizes > 0], sizes[sizes > 0], (sizes.sum() - total) / 2)
        if sizes @ np.sign(scores) > total:  # many scores can lie at the threshold, and would all count as positive
            scores = np.where(scores == 0, -EPSILON, scores)
    return rules.near(scores)


@dataclass(frozen=True, eq=False)
class SignedQP(SignedTask):
    @cached_property
    def counted(self) -> np.ndarray:
        return self.sizes > 0

    def value(self, v: np.ndarray) -> float:
        return float(v @ self.q @ v) / 2

    @cached_property
    def _penalised(self) -> tuple[np.ndarray, np.ndarray]:
        """The Hessian and the linear term with the equation as a penalty."""
        if self.total is None:
            return self.q, np.zeros(len(self.q))
        weight, row = PENALTY * self.q.diagonal().mean() / self.sizes.max() ** 2, self.sizes
        return self.q + weight * np.outer(row, row), -weight * self.total * row

    def with_signs(self, signs: np.ndarray, start: np.ndarray | None = None) -> np.ndarray | None:
        """The best v with these signs, by block principal pivoting; None if they cannot meet the equation."""
        (hessian, linear), size = self._penalised, len(signs)
        slope = hessian @ signs + linear
        free = np.zeros(size, bool) if start is None else signs * start > 1
        fewest, patience = size + 1, PATIENCE
        for _ in range(MOST_EXCHANGES):
            step, rows = np.zeros(size), hessian[free]
            step[free] = -linalg.cho_solve(linalg.cho_factor(rows[:, free]), slope[free]) if free.any() else 0
            wrong = np.where(free, signs * step, signs * (slope + step[free] @ rows)) < -GAIN * self.q.diagonal()
            if not wrong.any():
                break
            fewest, patience = (wrong.sum(), PATIENCE) if wrong.sum() < fewest else (fewest, patience - 1)
            free[wrong if patience > 0 else np.flatnonzero(wrong)[-1]] ^= True
        return self._on_the_equation(signs * (1 + np.maximum(signs * step, 0)))

    def _on_the_equation(self, v: np.ndarray) -> np.ndarray | None:
        if self.total is None:
            return v
        short = self.total - self.sizes @ v
        outward = self.counted & (v * short > 0)
        with_room = self.sizes * (np.abs(v) - 1) > abs(short)
        takers = with_room if with_room.any() else outward
        if not takers.any():
            return v if abs(short) < GAIN else None
        v[takers] += short / self.sizes[takers].sum()
        return v

    def bound_with_signs(self, v: np.ndarray) -> tuple[float, np.ndarray, float]:
        """A safe bound on all points with the signs of v, with its multipliers. It is tight if v is the best point."""
        if self.total is None:
            return self._dual_value(v, 0.0)
        # At the best v, the equation's multiplier is the largest slope of a negative point or the least of a positive.
        slope = self.q @ v / np.where(self.counted, self.sizes, 1)
        negative, positive = slope[self.counted & (v < 0)], slope[self.counted & (v > 0)]
        candidates = [*np.sort(negative)[-1:], *np.sort(positive)[:1]]
        return max((self._dual_value(v, multiplier) for multiplier in candidates), key=lambda found: found[0])

    def _dual_value(self, v: np.ndarray, on_equation: float) -> tuple[float, np.ndarray, float]:
        """The Lagrangian's minimum, with this multiplier on the equation and those that v suggests on the signs."""
        signs = np.sign(v)
        on_signs = np.maximum(signs * (self.q @ v - on_equation * self.sizes), 0)
        pull = signs * on_signs + on_equation * self.sizes
        lowest = linalg.cho_solve(linalg.cho_factor(self.q), pull)
        rounding = 4 * len(v) * EPSILON * np.trace(self.q) * (lowest @ lowest)
        value = on_signs.sum() + on_equation * (self.total or 0) - pull @ lowest / 2 - rounding
        return float(value), on_signs, float(on_equation)

    def signs_of(self, scores: np.ndarray, shifted: bool = True) -> np.ndarray:
        """The signs of the scores; if `shifted`, about the threshold at which they nearly meet the equation."""
        return signs_near_total(scores, self.rules, self.sizes, self.total if shifted else None).astype(float)

    def _cheap_moves(self, v: np.ndarray) -> np.ndarray:
        """Moves that need no new solve, while they gain: flips, or under the equation swaps of two values."""
        v, slope, diagonal = v.copy(), self.q @ v, self.q.diagonal()
        for _ in range(len(v)):
            flip = np.where(self.rules.given == 0, 2 * v * (diagonal * v - slope), np.inf)
            if self.total is None:
                points, changes, gain = [int(flip.argmin())], [-2 * v[flip.argmin()]], -flip.min()
            else:
                up, down = (np.flatnonzero((self.rules.given == 0) & (side * v > 0)) for side in (-1, 1))
                if not len(up) or not len(down):
                    break
                up, down = (side[np.argsort(flip[side])[: math.isqrt(8 * len(v))]] for side in (up, down))
                step = v[down] - v[up, None]
                curvature = diagonal[up, None] + diagonal[down] - 2 * self.q[np.ix_(up, down)]
                cost = step * (slope[up, None] - slope[down]) + step**2 * curvature / 2
                i, j = np.unravel_index(cost.argmin(), cost.shape)
                points, changes, gain = [int(up[i]), int(down[j])], [step[i, j], -step[i, j]], -cost[i, j]
            if gain <= GAIN * abs(v @ slope):
                break
            v[points] += changes
            slope += np.array(changes) @ self.q[points]
        return v

    def descend(self, signs: np.ndarray, clock: Clock) -> np.ndarray | None:
        """A local optimum from these signs, under swaps and single flips."""
        best = self.with_signs(signs)
        while best is not None and not clock.expired:
            target, moved = self.value(best) * (1 - GAIN), np.sign(self._cheap_moves(best))
            trials = [moved] if (moved != np.sign(best)).any() else []
            flip = best * (self.q.diagonal() * best - self.q @ best)
            for side in (-1, 1):
                points = np.flatnonzero((self.rules.given == 0) & (side * best > 0))
                trials += [
                    np.sign(best) * np.where(self.rules.leader == self.rules.leader[j], -1, 1)
                    for j in points[np.argsort(flip[points])[:FLIPS]]
                ]
            found = (self.with_signs(trial, best) for trial in trials if not self.rules.broken(trial))
            if (better := next((v for v in found if v is not None and self.value(v) < target), None)) is None:
                break
            best = better
        return best
