"""A model's feasible points, seen on some of its columns, with its rows in exact arithmetic.

A point x is kept as whole numbers (q, qx) with q > 0, and a ray r as (0, r). An inequality aᵀx ≤ b is (b, -a), so that
it holds where its product with a point is at least 0.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...errors import UnsupportedError
from ...standard import Form, worst_violations
from ..exact import fraction, whole
from ..inequality import Inequality
from ..snapshot import names_of

CURVED_TOLERANCE = 1e-9  # to which a whole point must satisfy a quadratic row or a cone


class ExactRow(NamedTuple):
    """Σ coefficient · x[column] ≤ side, in whole numbers; only while `switch`, a column and a value, holds."""

    columns: list[int]
    coefficients: list[int]
    side: int
    switch: tuple[int, int] | None = None

    def applies(self, x: Sequence[Fraction | int]) -> bool:
        return self.switch is None or x[self.switch[0]] == self.switch[1]

    def slack(self, x: Sequence[Fraction | int]) -> Fraction | int:
        return self.side - sum([value * x[column] for column, value in zip(self.columns, self.coefficients)])


class Space:
    def __init__(self, form: Form, columns: Sequence[int]) -> None:
        self.form = form.without_objective()
        self.columns = list(columns)
        self.names = names_of(form.variables[column] for column in columns)
        is_constant = form.lower == form.upper
        self.continuous = np.flatnonzero(~form.integer & ~is_constant)
        self.is_mixed = bool(np.isin(self.continuous, self.columns).any())
        self.is_polyhedral = not (self.form.quadratic or form.cones or form.sos)
        if self.is_mixed and not self.is_polyhedral:
            raise UnsupportedError(
                "with quadratic rows, cones or SOS constraints a hull can be taken on integer variables only"
            )

    @cached_property
    def rows(self) -> list[ExactRow]:
        """Each side of each linear row, and each bound."""
        form = self.form
        rows = []
        for row in range(len(form.rows)):
            if row not in form.quadratic:
                columns, values = form.linear_terms(row)
                rows += _sides(columns, values, form.row_lower[row], form.row_upper[row], form.indicators.get(row))
        for column, (lower, upper) in enumerate(zip(*form.whole_bounds())):
            rows += _sides([column], [1.0], lower, upper, None)
        return rows

    def holds(self, x: Sequence[Fraction | int]) -> bool:
        """Whether these values of all the columns satisfy the model."""
        if any(row.slack(x) < 0 for row in self.rows if row.applies(x)):
            return False
        if self.is_polyhedral:
            return True
        return worst_violations(self.form, np.array(x, float))["constraints"].amount <= CURVED_TOLERANCE

    def exact_values(self, x: np.ndarray) -> list[Fraction | int]:
        """The integers rounded, and the other columns as the fractions that they stand for."""
        return [round(value) if integer else fraction(value) for value, integer in zip(x.tolist(), self.form.integer)]

    def point(self, x: Sequence[Fraction | int], weight: int = 1) -> np.ndarray:
        """From the values of all the columns. With a weight of 0 it is a ray."""
        return whole([weight, *(x[column] for column in self.columns)])

    def values(self, point: np.ndarray) -> dict[str, Fraction | int]:
        weight = point[0] or 1
        return {
            name: entry // weight if entry % weight == 0 else Fraction(entry, weight)
            for name, entry in zip(self.names, point[1:])
        }

    def has(self, inequality: Inequality) -> bool:
        """Whether it is linear, and in these columns alone."""
        return not inequality.products and inequality.coefficients.keys() <= set(self.names)

    def vector(self, inequality: Inequality) -> np.ndarray:
        entries = [-fraction(inequality.coefficients.get(name, 0)) for name in self.names]
        return whole([fraction(inequality.rhs), *entries])

    def inequality(self, vector: np.ndarray, equation: bool = False, row: str | None = None) -> Inequality:
        coefficients = {name: -entry for name, entry in zip(self.names, vector[1:]) if entry}
        return Inequality(coefficients, vector[0], equation=equation, row=row)


def _sides(
    columns: list[int], values: list[float], lower: float, upper: float, switch: tuple[int, int] | None
) -> list[ExactRow]:
    sides = []
    for sign, side in ((1, upper), (-1, -lower)):
        if math.isfinite(side):
            scaled = whole([fraction(side), *(sign * fraction(value) for value in values)]).tolist()
            sides.append(ExactRow(columns, scaled[1:], scaled[0], switch))
    return sides
