"""A buffer in which compiled code writes the nodes of a certificate, as a run of numbers for each.

Multipliers are written as whole multiples of a *unit*, a power of two. Any multipliers give a valid bound, and a leaf's
bound is mostly well above the cutoff. So each tree halves the unit from `coarsest_unit` until the rounded multipliers
still close the node, which takes a digit or two for each in place of seventeen.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..compiling import inner

USUAL_ROOM = 1 << 18  # numbers
LARGEST_WHOLE = 2.0**53
EXACT = 0.0  # the unit of multipliers that are not rounded
MOST_HALVINGS = 30  # of the unit, after which the multipliers are written exactly
COARSEST_STEPS = 2  # the largest multiplier is at least this many units


class NodeLog(NamedTuple):
    """With no room, nothing is kept."""

    numbers: np.ndarray
    used: np.ndarray  # its one entry says how many
    longest: int  # of what one node can write


def new_log(logs_nodes: bool, longest: int) -> NodeLog:
    room = USUAL_ROOM + 2 * longest if logs_nodes else 0
    return NodeLog(np.empty(room), np.zeros(1, np.int64), longest)


@inner
def log_number(log: NodeLog, number: float) -> None:
    if len(log.numbers):
        log.numbers[log.used[0]] = number
        log.used[0] += 1


@inner
def is_full(log: NodeLog) -> bool:
    return 0 < len(log.numbers) < log.used[0] + log.longest


@inner
def power_of_two_below(number: float) -> float:
    """The largest one that is not above a positive number."""
    return math.ldexp(0.5, math.frexp(number)[1])


@inner
def coarsest_unit(largest_multiplier: float) -> float:
    return power_of_two_below(largest_multiplier / COARSEST_STEPS)


@inner
def in_units(multiplier: float, unit: float) -> float:
    """What is written for a multiplier."""
    return multiplier if unit == EXACT else np.rint(multiplier / unit)


@inner
def begin_multipliers(log: NodeLog, unit: float) -> int:
    """Write the unit and a count of 0. Returns the count's place, for `log_multiplier`."""
    log_number(log, unit)
    log_number(log, 0)
    return int(log.used[0]) - 1


@inner
def log_multiplier(log: NodeLog, count_at: int, point: int, written: float) -> None:
    log.numbers[count_at] += 1
    log_number(log, point)
    log_number(log, written)


class LogReader:
    """Takes the numbers out of the buffer, in order. Iterating gives the first number of each node."""

    def __init__(self, log: NodeLog) -> None:
        self._numbers = log.numbers[: log.used[0]].copy()
        self._wholes = np.clip(self._numbers, -LARGEST_WHOLE, LARGEST_WHOLE).astype(np.int64)
        self._at = 0
        log.used[0] = 0

    def __iter__(self) -> Iterator[int]:
        while self._at < len(self._numbers):
            yield self.whole()

    def number(self) -> float:
        self._at += 1
        return self._numbers.item(self._at - 1)

    def whole(self) -> int:
        return int(self.number())

    def several(self, count: int) -> np.ndarray:
        self._at += count
        return self._numbers[self._at - count : self._at]

    def wholes(self, count: int) -> np.ndarray:
        self._at += count
        return self._wholes[self._at - count : self._at]

    def sparse(self) -> dict[str, object]:
        """What `begin_multipliers` and `log_multiplier` wrote, as the fields of a node."""
        unit = self.number()
        count = self.whole()
        pairs = slice(self._at, self._at + 2 * count)
        self._at = pairs.stop
        points = self._wholes[pairs][0::2].copy()
        if unit == EXACT or count == 0:
            return {"points": points, "multipliers": self._numbers[pairs][1::2].copy()}
        exponent = math.frexp(unit)[1] - 1
        return {"points": points, "exponent": exponent, "multipliers": self._wholes[pairs][1::2].copy()}
