"""The N best labellings. The label search finds them if its cutoff is the N-th best value, and not the best."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic

from ..driver.trees import T
from .search import Fit, LabelSearch
from .task import Labelling

# What tells a labelling from others, its true objective, and the answer to keep.
Rater = Callable[[Fit], tuple[Hashable, float, T]]


@dataclass(frozen=True)
class _Rated(Generic[T]):
    objective: float
    bound: float  # on this labelling alone
    answer: T


class BestLabellings(LabelSearch[T]):
    """The driver's incumbent is the N-th best value so far. It keeps the answers itself, so it needs one thread."""

    every_labelling = True

    def __init__(self, task: Labelling, rate: Rater[T], count: int) -> None:
        super().__init__(task, self._keep)
        self.rate = rate
        self.count = count
        self._kept: dict[Hashable, _Rated[T]] = {}
        self._dropped = math.inf  # the least bound of any labelling that was rated, and is not among the best

    def _keep(self, fit: Fit) -> tuple[float, None]:
        """Rate a labelling, and return the N-th best value."""
        key, objective, answer = self.rate(fit)
        if math.isfinite(objective):
            self._kept[key] = _Rated(objective, fit.bound, answer)
        elif not self.task.hard:
            self._dropped = min(self._dropped, fit.bound)
        if len(self._kept) > self.count:
            worst_key = max(self._kept, key=lambda other: self._kept[other].objective)
            worst = self._kept.pop(worst_key)
            self._dropped = min(self._dropped, worst.bound)
        if len(self._kept) < self.count:
            return math.inf, None
        return max(rated.objective for rated in self._kept.values()), None

    def ranked(self, bound: float) -> list[tuple[T, float]]:
        """The answers, best first, each with a bound on all labellings but those before it. `bound` is the driver's."""
        bound = min(bound, self._dropped)
        worst_first = []
        for rated in sorted(self._kept.values(), key=lambda rated: -rated.objective):
            bound = min(bound, rated.bound)
            worst_first.append((rated.answer, bound))
        return worst_first[::-1]
