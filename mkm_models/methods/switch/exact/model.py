"""A model's numbers as integers, without any rounding.

Every double is a whole multiple of some power of two. So one `scale` turns all of a model's numbers into integers.
"""

import math
from collections.abc import Iterable

import numpy as np

from ..task import Switching

MANTISSA_BITS = 53
LEAST_BITS = 64  # of the scale, so that rounding a quotient down to a whole number loses nothing that matters
Vector = list[tuple[int, int]]  # sparse: columns with their entries


def bits_for(arrays: Iterable[np.ndarray]) -> int:
    """A number of binary places that holds every finite entry of these arrays exactly."""
    bits = LEAST_BITS
    for array in arrays:
        exponents = np.frexp(array[np.isfinite(array)])[1]
        bits = max(bits, MANTISSA_BITS - int(exponents.min(initial=0)))
    return bits


def whole(number: float, bits: int) -> int:
    """number · 2^bits. It is exact if `bits_for` gave the bits, and is otherwise rounded down."""
    numerator, denominator = number.as_integer_ratio()
    return (numerator << bits) // denominator


def wholes(array: np.ndarray, bits: int) -> np.ndarray:
    """The same for each entry, as an array of Python's integers."""
    return np.array([whole(number, bits) for number in array.ravel().tolist()], object).reshape(array.shape)


def float_below(numerator: int, denominator: int) -> float:
    """A double that is not above the quotient, and as near to it as can be."""
    try:
        nearest = numerator / denominator
    except OverflowError:
        return -math.inf if numerator < 0 else math.nextafter(math.inf, 0)
    top, bottom = nearest.as_integer_ratio()
    return nearest if top * denominator <= numerator * bottom else math.nextafter(nearest, -math.inf)


class ExactModel:
    """Each number of the task times `scale`, with None for infinity.

    The rows past the task's own are the bounds of its columns, in order. A row is converted when it is first used.
    """

    def __init__(self, task: Switching) -> None:
        self.task = task
        self.row_count, self.size = task.matrix.shape
        linear = [task.cost, task.matrix.data, task.row_lower, task.row_upper, task.lower, task.upper]
        self.bits = bits_for([*linear, np.array([task.constant]), task.objective_terms.value, task.row_terms.value])
        self.scale = 1 << self.bits
        self.constant = whole(float(task.constant), self.bits)
        self.cost: list[int] = wholes(task.cost, self.bits).tolist()
        self.lower = self._sides(task.lower)
        self.upper = self._sides(task.upper)
        self.row_lower = self._sides(task.row_lower) + self.lower
        self.row_upper = self._sides(task.row_upper) + self.upper
        self._rows: dict[int, Vector] = {}

    def _sides(self, sides: np.ndarray) -> list[int | None]:
        return [whole(side, self.bits) if math.isfinite(side) else None for side in sides.astype(float).tolist()]

    def row(self, index: int) -> Vector:
        if index >= self.row_count:
            return [(index - self.row_count, self.scale)]
        if index not in self._rows:
            matrix = self.task.matrix
            span = slice(matrix.indptr[index], matrix.indptr[index + 1])
            entries = zip(matrix.indices[span].tolist(), matrix.data[span].tolist())
            self._rows[index] = [(column, whole(value, self.bits)) for column, value in entries if value]
        return self._rows[index]

    def side(self, row: int, multiplier: int) -> int | None:
        """The side that a multiplier is on: the lower if it is positive, and the upper if it is negative."""
        return self.row_lower[row] if multiplier > 0 else self.row_upper[row]
