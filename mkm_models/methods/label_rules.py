"""Which labellings are allowed: some labels are given, some are tied together, and the class +1 has a size."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

REPAIRS = 3  # rounds of flipping groups towards the counts, before an integer program takes over


def labels_within(scores: np.ndarray, fewest: int, most: int) -> np.ndarray:
    """The signs of the scores, with the least certain ones changed until `fewest` to `most` are +1.

    A matrix of scores has a candidate in each column.
    """
    if fewest <= 0 and most >= len(scores):
        return np.where(scores >= 0, 1, -1)
    labels, count = np.empty(scores.shape, int), np.clip((scores >= 0).sum(axis=0), fewest, most)
    places = np.arange(len(scores)).reshape(-1, *[1] * (scores.ndim - 1))
    np.put_along_axis(labels, np.argsort(-scores, axis=0, kind="stable"), np.where(places < count, 1, -1), axis=0)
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
        found, fewest, most = [], 0, len(self.open)
        for name, sizes, low, high in self.counts:
            settled, sizes = float(sizes @ (self.given > 0)), sizes * (self.given == 0)
            if (sizes[self.open] == 1).all():
                fewest, most = max(fewest, math.ceil(low - settled)), min(most, math.floor(high - settled))
            elif low > settled or high < settled + sizes.sum():
                found.append(Count(name, sizes, low - settled, high - settled))
        if (fewest, most) != (0, len(self.open)):
            found.append(Count("points", (self.given == 0).astype(float), fewest, most))
        return found

    @cached_property
    def plain_range(self) -> tuple[int, int] | None:
        """The fewest and the most open points that may be +1, if that is the only rule on them."""
        if len(self.leaders) < len(self.open) or any(count.name != "points" for count in self.binding):
            return None
        return (int(self.binding[0].low), int(self.binding[0].high)) if self.binding else (0, len(self.open))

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
            if not low <= (total := float(sizes @ (labels > 0))) <= high:
                whole = (sizes == sizes.round()).all()
                low, high = (max(0, math.ceil(low)), min(math.floor(high), sizes.sum())) if whole else (low, high)
                return f"{name}: {total:g} positives, not {low:g} to {high:g}"
        return None

    def near(self, scores: np.ndarray) -> np.ndarray:
        """Labels that follow the scores as far as the rules allow. A matrix of scores has a candidate in each column.

        With links or weights the counts are a knapsack. Then a column of a matrix may miss them, but a vector does not.
        """
        if self.plain_range is not None:
            labels = np.broadcast_to(self.given, scores.T.shape).T.copy()
            labels[self.open] = labels_within(scores[self.open], *self.plain_range)
            return labels
        pull = self._members @ scores.reshape(len(scores), -1)
        signs = np.where(pull >= 0, 1, -1)
        for count in self.binding * (REPAIRS if scores.ndim == 1 else 1):
            self._flip_towards(count, signs, pull)
        labels = self._spread(signs).reshape(scores.shape)
        if scores.ndim == 1 and self.broken(labels) and (exact := self.best(scores, exactly=False)) is not None:
            return exact
        return labels

    def _flip_towards(self, count: Count, signs: np.ndarray, pull: np.ndarray) -> None:
        """Flip the groups that move the count most for the least loss of score, without passing its far side."""
        swing = (self._members @ count.sizes)[:, None] * signs  # by how much a flip lowers the count
        total = (count.sizes.sum() + swing.sum(axis=0)) / 2
        short = np.clip(total, count.low, count.high) - total
        gain, room = -swing * np.sign(short), np.abs(short) + count.high - count.low
        gain = np.where((gain > 0) & (gain <= room), gain, 0)
        price = np.divide(pull * signs, gain, out=np.full(gain.shape, np.inf), where=gain > 0)
        order = np.argsort(price, axis=0, kind="stable")
        gain = np.take_along_axis(gain, order, axis=0)
        flipped = (gain > 0) & (gain.cumsum(axis=0) - gain < np.abs(short)) & (gain.cumsum(axis=0) <= room)
        np.put_along_axis(signs, order, np.take_along_axis(signs, order, axis=0) * np.where(flipped, -1, 1), axis=0)

    def best(self, scores: np.ndarray, exactly: bool = True) -> np.ndarray | None:
        """The allowed labelling with the largest scores · labels, or None if none is allowed."""
        if self.plain_range is not None:
            return self.near(scores) if self.plain_range[0] <= self.plain_range[1] else None
        pull = self._members @ scores
        if not self.binding:
            return self._spread(np.where(pull >= 0, 1, -1))
        rows = []
        for _, sizes, low, high in self.binding:
            with_leaders_negative = sizes @ (self.parity < 0)
            rows.append(
                optimize.LinearConstraint(self._members @ sizes, *np.array([low, high]) - with_leaders_negative)
            )
        options = {"mip_rel_gap": 0.0 if exactly else math.inf}
        found = optimize.milp(
            -pull / (np.abs(pull).max() or 1), integrality=1, bounds=(0, 1), constraints=rows, options=options
        )
        return None if found.x is None else self._spread(np.where(found.x > 0.5, 1, -1))

    def reach(self, sizes: np.ndarray) -> tuple[float, float]:
        """Bounds on the `sizes` of the class +1 under any allowed labelling. They are attained if sizes are whole."""
        if self.plain_range is not None or not self.binding or (sizes == sizes.round()).all():
            least, most = (self.best(side * sizes) for side in (-1, 1))
            assert least is not None and most is not None
            return float(sizes @ (least > 0)), float(sizes @ (most > 0))
        # A knapsack of fractions is slow to solve exactly, so this is its linear relaxation.
        matrix, pull = np.array([self._members @ count.sizes for count in self.binding]), self._members @ sizes
        sides = np.array([[count.low, count.high] - count.sizes @ (self.parity < 0) for count in self.binding])
        rows, negative = optimize.LinearConstraint(matrix, *sides.T), sizes @ (self._spread(-np.ones(len(pull))) > 0)
        least, most = (side * optimize.milp(side * pull, bounds=(0, 1), constraints=rows).fun for side in (1, -1))
        return float(negative + least), float(negative + most)
