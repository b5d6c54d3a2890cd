"""Which labellings are allowed: some labels are given, some are tied together, and the class +1 has a size."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

REPAIRS = 3  # rounds of flipping groups towards the counts, before an integer program takes over
PLAIN = "points"  # the name of the count in which each open point has the size 1


def labels_within(scores: np.ndarray, fewest: int, most: int) -> np.ndarray:
    """The signs of the scores, with the least certain ones changed until `fewest` to `most` are +1.

    A matrix of scores has a candidate in each column.
    """
    if fewest <= 0 and most >= len(scores):
        return np.where(scores >= 0, 1, -1)
    count = np.clip((scores >= 0).sum(axis=0), fewest, most)
    ranks = np.arange(len(scores)).reshape(-1, *[1] * (scores.ndim - 1))
    order = np.argsort(-scores, axis=0, kind="stable")
    labels = np.empty(scores.shape, int)
    np.put_along_axis(labels, order, np.where(ranks < count, 1, -1), axis=0)
    return labels


class Count(NamedTuple):
    """The `sizes` of the points in the class +1 must sum to between `low` and `high`."""

    name: str
    sizes: np.ndarray
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class LabelRules:
    """An open point's label is its `parity` times that of its `leader`. A leader and its followers are a *group*."""

    given: np.ndarray  # ±1, or 0 for an open point
    leader: np.ndarray
    parity: np.ndarray
    counts: tuple[Count, ...] = ()

    @classmethod
    def unlinked(cls, given: np.ndarray, *counts: Count) -> "LabelRules":
        return cls(given, np.arange(len(given)), np.ones(len(given), int), counts)

    def with_label(self, point: int, label: int) -> "LabelRules":
        """With an open point's label given, and so those of its group."""
        in_group = (self.leader == self.leader[point]) & (self.given == 0)
        given = np.where(in_group, label * self.parity[point] * self.parity, self.given)
        return LabelRules(given, self.leader, self.parity, self.counts)

    @cached_property
    def open(self) -> np.ndarray:
        return np.flatnonzero(self.given == 0)

    @cached_property
    def leaders(self) -> np.ndarray:
        return np.unique(self.leader[self.open])

    @cached_property
    def binding(self) -> list[Count]:
        """The counts that exclude some labelling, on the open points alone. Those of plain points are merged."""
        found = []
        is_open = self.given == 0
        fewest = 0
        most = len(self.open)
        for count in self.counts:
            settled = float(count.sizes @ (self.given > 0))
            sizes = count.sizes * is_open
            if (sizes[is_open] == 1).all():
                fewest = max(fewest, math.ceil(count.low - settled))
                most = min(most, math.floor(count.high - settled))
            elif count.low > settled or count.high < settled + sizes.sum():
                found.append(Count(count.name, sizes, count.low - settled, count.high - settled))
        if fewest > 0 or most < len(self.open):
            found.append(Count(PLAIN, is_open.astype(float), fewest, most))
        return found

    @cached_property
    def plain_range(self) -> tuple[int, int] | None:
        """The fewest and the most open points that may be +1, if that is the only rule on them."""
        has_links = len(self.leaders) < len(self.open)
        if has_links or any(count.name != PLAIN for count in self.binding):
            return None
        if not self.binding:
            return 0, len(self.open)
        return int(self.binding[0].low), int(self.binding[0].high)

    @cached_property
    def _members(self) -> sparse.csr_matrix:
        """A row for each group, with its members' parities."""
        places = (np.searchsorted(self.leaders, self.leader[self.open]), self.open)
        return sparse.csr_matrix((self.parity[self.open], places), shape=(len(self.leaders), len(self.given)))

    def _spread(self, signs: np.ndarray) -> np.ndarray:
        """All labels, from those of the leaders."""
        return ((self._members.T @ signs).T + self.given).T.astype(int)

    def broken(self, labels: np.ndarray) -> str | None:
        """The rule that a whole labelling breaks, if any."""
        if (labels != np.where(self.given == 0, self.parity * labels[self.leader], self.given)).any():
            return "a given label or a link is broken"
        for name, sizes, low, high in self.counts:
            total = float(sizes @ (labels > 0))
            if low <= total <= high:
                continue
            if (sizes == sizes.round()).all():
                low = max(0, math.ceil(low))
                high = min(math.floor(high), sizes.sum())
            return f"{name}: {total:g} positives, not {low:g} to {high:g}"
        return None

    def completed(self, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """These labels, and where they are 0, the sign that each group's scores suggest. That may break a count."""
        by_scores = self._spread(np.where(self._members @ scores >= 0, 1, -1))
        return np.where(labels == 0, by_scores, labels)

    def near(self, scores: np.ndarray) -> np.ndarray:
        """Labels that follow the scores as far as the rules allow. A matrix of scores has a candidate in each column.

        With links or weights the counts are a knapsack. Then a column of a matrix may miss them, but a vector does not.
        """
        if self.plain_range is not None:
            labels = np.broadcast_to(self.given, scores.T.shape).T.copy()
            labels[self.open] = labels_within(scores[self.open], *self.plain_range)
            return labels
        is_vector = scores.ndim == 1
        group_scores = self._members @ scores.reshape(len(scores), -1)
        signs = np.where(group_scores >= 0, 1, -1)
        for _ in range(REPAIRS if is_vector else 1):
            for count in self.binding:
                self._flip_towards(count, signs, group_scores)
        labels = self._spread(signs).reshape(scores.shape)
        if is_vector and self.broken(labels):
            allowed = self.best(scores, exactly=False)
            return labels if allowed is None else allowed
        return labels

    def _flip_towards(self, count: Count, signs: np.ndarray, group_scores: np.ndarray) -> None:
        """Flip the groups that move the count most for the least loss of score, without passing its far side."""
        fall = (self._members @ count.sizes)[:, None] * signs  # by how much a flip lowers the count
        total = (count.sizes.sum() + fall.sum(axis=0)) / 2
        shortfall = np.clip(total, count.low, count.high) - total
        needed = np.abs(shortfall)
        allowed = needed + count.high - count.low
        progress = -fall * np.sign(shortfall)
        progress = np.where((progress > 0) & (progress <= allowed), progress, 0)

        # The greedy rule for a knapsack: take the flips in the order of their price, until the count is in its range.
        price = np.divide(group_scores * signs, progress, out=np.full(progress.shape, np.inf), where=progress > 0)
        order = np.argsort(price, axis=0, kind="stable")
        progress = np.take_along_axis(progress, order, axis=0)
        reached = progress.cumsum(axis=0)
        is_flipped = (progress > 0) & (reached - progress < needed) & (reached <= allowed)
        ordered_signs = np.take_along_axis(signs, order, axis=0)
        np.put_along_axis(signs, order, np.where(is_flipped, -ordered_signs, ordered_signs), axis=0)

    @cached_property
    def _count_rows(self) -> optimize.LinearConstraint:
        """The binding counts, in a variable for each group that is 1 if its leader is +1, and else 0."""
        matrix = np.array([self._members @ count.sizes for count in self.binding])
        at_zero = np.array([count.sizes @ (self.parity < 0) for count in self.binding])
        low = np.array([count.low for count in self.binding])
        high = np.array([count.high for count in self.binding])
        return optimize.LinearConstraint(matrix, low - at_zero, high - at_zero)

    def best(self, scores: np.ndarray, exactly: bool = True) -> np.ndarray | None:
        """The allowed labelling with the largest scores · labels, or None if none is allowed.

        If not `exactly`, it is the first allowed labelling that the integer program finds.
        """
        if self.plain_range is not None:
            fewest, most = self.plain_range
            return self.near(scores) if fewest <= most else None
        group_scores = self._members @ scores
        if not self.binding:
            return self._spread(np.where(group_scores >= 0, 1, -1))
        costs = -group_scores / (np.abs(group_scores).max() or 1)
        options = {"mip_rel_gap": 0.0 if exactly else math.inf}
        found = optimize.milp(costs, integrality=1, bounds=(0, 1), constraints=self._count_rows, options=options)
        return None if found.x is None else self._spread(np.where(found.x.round() == 1, 1, -1))

    def reach(self, sizes: np.ndarray) -> tuple[float, float]:
        """Bounds on the `sizes` of the class +1 under any allowed labelling. They are attained if sizes are whole."""
        if self.plain_range is not None or not self.binding or (sizes == sizes.round()).all():
            smallest = self.best(-sizes)
            largest = self.best(sizes)
            assert smallest is not None and largest is not None
            return float(sizes @ (smallest > 0)), float(sizes @ (largest > 0))

        # A knapsack of fractions is slow to solve exactly, so this is its linear relaxation.
        group_sizes = self._members @ sizes
        at_zero = sizes @ (self._spread(-np.ones(len(group_sizes))) > 0)
        least = optimize.milp(group_sizes, bounds=(0, 1), constraints=self._count_rows).fun
        most = -optimize.milp(-group_sizes, bounds=(0, 1), constraints=self._count_rows).fun
        return float(at_zero + least), float(at_zero + most)
