"""A buffer in which compiled code writes the nodes of a certificate, as a run of numbers for each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..compiling import inner

USUAL_ROOM = 1 << 20  # numbers
WHOLE = 2.0**53  # no index or count is larger


class NodeLog(NamedTuple):
    """With no room, nothing is kept."""

    numbers: np.ndarray
    used: np.ndarray
    longest: int  # of what one node can write


def new_log(keeps: bool, longest: int) -> NodeLog:
    return NodeLog(np.empty(USUAL_ROOM + 2 * longest if keeps else 0), np.zeros(1, np.int64), longest)


@inner
def log_number(notes: NodeLog, number: float) -> None:
    if len(notes.numbers):
        notes.numbers[notes.used[0]] = number
        notes.used[0] += 1


@inner
def is_full(notes: NodeLog) -> bool:
    return 0 < len(notes.numbers) < notes.used[0] + notes.longest


class LogReader:
    """Takes the numbers out of the buffer, in order. Iterating gives the first number of each node."""

    def __init__(self, notes: NodeLog) -> None:
        self._numbers, self._at = notes.numbers[: notes.used[0]].copy(), 0
        self._wholes = np.clip(self._numbers, -WHOLE, WHOLE).astype(np.int64)
        notes.used[0] = 0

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

    def sparse(self) -> dict[str, np.ndarray]:
        """A count, and then so many pairs of a point and its multiplier."""
        pairs = self.several(2 * self.whole())
        points = self._wholes[self._at - len(pairs) : self._at : 2]
        return {"points": points.copy(), "multipliers": pairs[1::2].copy()}
