"""The N best labellings. The label search finds them if its cutoff is the N-th best value, and not the best."""

import math
from collections.abc import Callable, Hashable

from ..driver.trees import T
from .search import Fit, LabelSearch
from .task import Labelling

# What tells a labelling from others, its true objective, and the answer to keep.
Rater = Callable[[Fit], tuple[Hashable, float, T]]


class BestLabellings(LabelSearch[T]):
    """The driver's incumbent is the N-th best value so far. It keeps the answers itself, so it needs one thread."""

    every_labelling = True

    def __init__(self, task: Labelling, rate: Rater[T], count: int) -> None:
        super().__init__(task, self._keep)
        self.rate, self.count = rate, count
        self._kept: dict[Hashable, tuple[float, float, T]] = {}  # the value, its bound and the answer
        self._dropped = math.inf  # the least bound of any labelling that was rated, and is not among the best

    def _keep(self, fit: Fit) -> tuple[float, None]:
        key, value, answer = self.rate(fit)
        if math.isfinite(value):
            self._kept[key] = (value, fit.bound, answer)
        elif not self.task.hard:
            self._dropped = min(self._dropped, fit.bound)
        if len(self._kept) > self.count:
            self._dropped = min(self._dropped, self._kept.pop(max(self._kept, key=lambda key: self._kept[key][0]))[1])
        return max(kept[0] for kept in self._kept.values()) if len(self._kept) == self.count else math.inf, None

    def ranked(self, bound: float) -> list[tuple[T, float]]:
        """The answers, best first, each with a bound on all labellings but those before it. `bound` is the driver's."""
        bound, found = min(bound, self._dropped), []
        for _, own_bound, answer in sorted(self._kept.values(), key=lambda kept: -kept[0]):
            bound = min(bound, own_bound)
            found.append((answer, bound))
        return found[::-1]
