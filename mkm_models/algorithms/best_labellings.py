"""The N best labellings. The label search finds them if its cutoff is the N-th best value, and not the best."""

import math
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import numpy as np

from ..clock import Clock
from . import active_set
from .label_search import LabelSearch, Watch
from .labelling import Labelling

T = TypeVar("T")
# From a = λ ∘ y, b and y: what tells this labelling from others, its true objective, and the answer to keep.
Rater = Callable[[np.ndarray, float, np.ndarray], tuple[Hashable, float, T]]


class BestLabellings(LabelSearch, Generic[T]):
    """`objective` is the N-th best value so far. `bound` holds for each labelling that has not been rated."""

    def __init__(self, task: Labelling, rate: Rater[T], count: int, gap: float, watch: Watch) -> None:
        super().__init__(task, lambda *point: math.inf, gap, watch)
        self._tree = self._tree._replace(every_labelling=True)
        self.rate, self.count = rate, count
        self._kept: dict[Hashable, tuple[float, float, T]] = {}  # the value, its bound and the answer
        self._dropped = math.inf  # the least bound of any labelling that was rated, and is not among the best

    def _offer(self) -> float:
        s = self._machine
        bound = self.task.scale * active_set.safe_value(s) + self.task.constant
        key, value, answer = self.rate(s.a.copy(), float(s.numbers[active_set.BIAS]), s.y.copy())
        if math.isfinite(value):
            self._kept[key] = (value, bound, answer)
        elif not self.task.hard:
            self._dropped = min(self._dropped, bound)
        if len(self._kept) > self.count:
            self._dropped = min(self._dropped, self._kept.pop(max(self._kept, key=lambda key: self._kept[key][0]))[1])
        if len(self._kept) == self.count:
            self.objective = min(self.objective, max(value for value, _, _ in self._kept.values()))
        return value

    def rate_labelling(self, labels: np.ndarray, clock: Clock) -> None:
        self._fit(labels, clock)
        self._offer()

    def ranked(self) -> list[tuple[T, float]]:
        """The answers, best first, each with a bound on all labellings but those before it."""
        bound, found = min(self.bound, self._dropped), []
        for _, own_bound, answer in sorted(self._kept.values(), key=lambda kept: -kept[0]):
            bound = min(bound, own_bound)
            found.append((answer, bound))
        return found[::-1]
