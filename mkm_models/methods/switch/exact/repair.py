"""Multipliers that are right but for rounding, made exactly right.

A variable with no curvature and no bound on one side makes the Lagrangian unbounded, unless its gradient is exactly 0
or has the other sign. No double can be relied on for that. So a few multipliers get a correction, solved for in
fractions. Nothing here needs to be trusted: whatever multipliers come out, `Lagrangian.least_value` judges them.
"""

import math
from fractions import Fraction

import numpy as np

from .lagrangian import ROW, Dual, Key, Lagrangian

SHRINK = 1 - 2.0**-36  # on every multiplier, which keeps most slacks' gradients on the right side with no equation
MOST_ROUNDS = 50
Equation = tuple[dict[Key, int], int]  # Σ coefficient · correction = the right side


def _without(equation: Equation, pivot: Key, pivot_equation: Equation) -> Equation:
    """The equation with this unknown eliminated, in lowest terms."""
    coefficients, side = equation
    pivot_coefficients, pivot_side = pivot_equation
    common = math.gcd(coefficients[pivot], pivot_coefficients[pivot])
    own_factor = pivot_coefficients[pivot] // common
    pivot_factor = coefficients[pivot] // common
    combined = {key: own_factor * coefficient for key, coefficient in coefficients.items()}
    for key, coefficient in pivot_coefficients.items():
        combined[key] = combined.get(key, 0) - pivot_factor * coefficient
    side = own_factor * side - pivot_factor * pivot_side
    divisor = math.gcd(side, *combined.values()) or 1
    return {key: coefficient // divisor for key, coefficient in combined.items() if coefficient}, side // divisor


def _solved(equations: list[Equation], room: dict[Key, int]) -> dict[Key, Fraction]:
    """By Gaussian elimination, the shortest equation first. An equation that cannot be met is left out.

    Each pivot is the unknown that can do most within its `room`, which is the binary logarithm of how far it may move.
    """
    waiting = sorted(equations, key=lambda equation: -len(equation[0]))
    pivots = []
    while waiting:
        equation = waiting.pop()
        coefficients = equation[0]
        if coefficients:
            pivot = max(coefficients, key=lambda key: coefficients[key].bit_length() + room[key])
            pivots.append((pivot, equation))
            waiting = [_without(other, pivot, equation) if pivot in other[0] else other for other in waiting]
    corrections: dict[Key, Fraction] = {}
    for pivot, (coefficients, side) in reversed(pivots):
        known = sum(coefficients[key] * correction for key, correction in corrections.items() if key in coefficients)
        corrections[pivot] = Fraction(side - known) / coefficients[pivot]
    return corrections


class Repair:
    def __init__(self, lagrangian: Lagrangian) -> None:
        task = lagrangian.model.task
        self.lagrangian = lagrangian
        self._no_lower = set(np.flatnonzero(np.isinf(task.lower)).tolist())
        self._no_upper = set(np.flatnonzero(np.isinf(task.upper)).tolist())
        self._free = self._no_lower & self._no_upper
        self._one_sided = self._no_lower ^ self._no_upper
        self._entries: dict[Key, tuple[dict[int, int], list[tuple[int, int]]]] = {}

    def _effect(self, key: Key) -> tuple[dict[int, int], list[tuple[int, int]]]:
        """What a unit of this multiplier adds to the gradient: all of it, and the part at variables with one bound."""
        if key not in self._entries:
            sign, vector = self.lagrangian.effect(key)
            by_column = {column: sign * entry for column, entry in vector}
            self._entries[key] = by_column, [item for item in vector if item[0] in self._one_sided]
        return self._entries[key]

    def flat_and_free(self, dual: Dual) -> list[int]:
        """The columns whose gradient must be exactly 0."""
        return sorted(self._free - self.lagrangian.diagonal(dual).keys())

    def _unbounded_columns(self, dual: Dual) -> set[int]:
        curved = self.lagrangian.diagonal(dual)
        return {
            column
            for column, gradient in dual.gradient.items()
            if gradient and column in (self._no_lower if gradient > 0 else self._no_upper) and column not in curved
        }

    def _room(self, dual: Dual, key: Key, held: set[int]) -> int:
        """A y may move until it changes its sign, or the gradient of a variable with one bound does."""
        if key.sort != ROW:
            return dual.denominator.bit_length()
        room = dual.multipliers[key].bit_length()
        for column, entry in self._effect(key)[1]:
            if column not in held:
                room = min(room, dual.gradient[column].bit_length() - entry.bit_length())
        return room

    def _corrected(self, dual: Dual, held: set[int]) -> Dual:
        """With a gradient of exactly 0 at the `held` columns, as far as its multipliers can bring that about."""
        coefficients: dict[int, dict[Key, int]] = {column: {} for column in held}
        for key in dual.multipliers:
            effect = self._effect(key)[0]
            for column in effect.keys() & held:
                coefficients[column][key] = effect[column]
        equations = [(coefficients[column], -dual.gradient[column]) for column in sorted(held)]
        corrections = _solved(equations, {key: self._room(dual, key, held) for key in dual.multipliers})

        common = math.lcm(*(correction.denominator for correction in corrections.values()))
        corrected = Dual(
            denominator=common * dual.denominator,
            weight=common * dual.weight,
            multipliers={key: common * multiplier for key, multiplier in dual.multipliers.items()},
            gradient={column: common * gradient for column, gradient in dual.gradient.items()},
        )
        for key, correction in corrections.items():
            self.lagrangian.add(corrected, key, correction.numerator * (common // correction.denominator))
        return corrected

    def _rows_without_side(self, dual: Dual) -> set[int]:
        side = self.lagrangian.model.side
        return {
            key.index
            for key, multiplier in dual.multipliers.items()
            if key.sort == ROW and multiplier and side(key.index, multiplier) is None
        }

    def dual(self, on_rows: dict[int, float], weight: int) -> tuple[Dual, set[int]]:
        """One that is near these multipliers, and has a finite bound if corrections to them can give it one.

        A column whose gradient has the wrong sign is held at 0 from then on, and a y with the wrong sign is dropped.
        The columns that were held come back too.
        """
        on_rows = {row: SHRINK * multiplier for row, multiplier in on_rows.items()}
        given = dual = self.lagrangian.dual(on_rows, weight)
        held: set[int] = set()
        for _ in range(MOST_ROUNDS):
            dropped = self._rows_without_side(dual)
            unbounded = self._unbounded_columns(dual)
            if dropped:
                on_rows = {row: multiplier for row, multiplier in on_rows.items() if row not in dropped}
                given = self.lagrangian.dual(on_rows, weight)
            elif unbounded <= held:
                break
            held = held.union(unbounded, self.flat_and_free(given)) & given.gradient.keys()
            dual = self._corrected(given, held)
        return dual, held
