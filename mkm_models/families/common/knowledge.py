"""What the user says of the labels that a problem may choose: links between rows, and the size of a class."""

import abc
import math
import numbers
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.parameters import knowledge
from ...data.links import Link, read_links
from ...errors import InputError
from ...methods.label_rules import Count, LabelRules
from ...spelling import option
from ...text import listing
from .kernels import KernelProblem

COUNT_ROOM = 1e-9  # by which a sum of weights, or a share of a count, may pass its limit
ROWS_NAMED = 20  # in a message


def amount(value: object, whole: float, name: str = "balance") -> float:
    """A number, or a percentage of `whole`."""
    text = str(float(value) if isinstance(value, numbers.Real) else value)
    try:
        result = float(text[:-1]) * whole / 100 if text.endswith("%") else float(text)
    except ValueError:
        result = math.nan
    if not 0 <= result < math.inf:
        raise InputError(f"{option(name)} must be at least 0, or a percentage such as 10%; got {value}")
    return result


def _range_of_positives(value: object, unlabelled: int) -> tuple[int, int]:
    """The fewest and the most, from a count, a pair, `LOW:HIGH`, or shares."""
    if isinstance(value, str):
        ends = [end.strip() for end in value.split(":")]
    else:
        ends = list(np.ravel(np.array(value, object)))
    counts = [amount(end, unlabelled, "positives") for end in ends]
    if len(ends) not in (1, 2) or any(count % 1 and not str(end).endswith("%") for end, count in zip(ends, counts)):
        raise InputError(f"{option('positives')} takes a whole number, LOW:HIGH, or shares such as 40%; got {value}")
    if max(counts) > unlabelled:
        raise InputError(f"{option('positives')} is at most {unlabelled}, the number of unlabelled rows; got {value}")
    if counts[0] > counts[-1]:
        raise InputError(f"{option('positives')} needs LOW at most HIGH; got {value}")
    low = math.ceil(counts[0] - COUNT_ROOM)
    high = math.floor(counts[-1] + COUNT_ROOM)
    return (low, high) if low <= high else (round(counts[0]),) * 2  # a share stands for the nearest count


def _numbered(rows: Iterable[int]) -> str:
    return f"rows {listing([str(row + 1) for row in rows], most=ROWS_NAMED)} (counted from 1)"


def _can_be_met(rules: LabelRules) -> bool:
    return rules.best(np.zeros(len(rules.given)), exactly=False) is not None


class _Groups:
    """The rows that links connect. Each has a root, and a parity: +1 if it shares the root's class."""

    def __init__(self, links: Sequence[Link]) -> None:
        neighbours = defaultdict(list)
        for first, second, kind in links:
            neighbours[first].append((second, 1 if kind == "same" else -1))
            neighbours[second].append((first, 1 if kind == "same" else -1))
        self.parent: dict[int, int] = {}
        self.parity: dict[int, int] = {}
        self.members: list[list[int]] = []
        for root in sorted(neighbours):
            if root not in self.parent:
                self._grow(root, neighbours)

    def _grow(self, root: int, neighbours: dict[int, list[tuple[int, int]]]) -> None:
        self.parent[root] = root
        self.parity[root] = 1
        reached = [root]
        self.members.append(reached)
        for row in reached:
            for other, sign in neighbours[row]:
                if other not in self.parent:
                    self.parent[other] = row
                    self.parity[other] = sign * self.parity[row]
                    reached.append(other)
                elif self.parity[other] != sign * self.parity[row]:
                    cycle = _numbered(self.path(row, other))
                    raise InputError(
                        f"the links contradict each other: {cycle} form a cycle with an odd number of `different`"
                    )

    def path(self, first: int, last: int) -> list[int]:
        """The rows on the way from one to the other."""
        up = [first]
        down = [last]
        for way in (up, down):
            while self.parent[way[-1]] != way[-1]:
                way.append(self.parent[way[-1]])
        meeting = next(row for row in up if row in down)
        return up[: up.index(meeting) + 1] + down[: down.index(meeting)][::-1]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChoosingLabels(KernelProblem):
    """A problem that labels the unlabelled rows, within the `rules`. A subclass must call `_settle_rules`."""

    supervised = False
    links: Any = knowledge("pairs of rows that are in the same class, or in different ones")
    positives: Any = knowledge("how many unlabelled rows are in the class +1")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.links is not None:
            self._set("links", read_links(self.links, self.data.source_rows) or None)
        if self.positives is not None:
            self._set("positives", _range_of_positives(self.positives, len(self.unlabelled)))

    @cached_property
    def unlabelled(self) -> np.ndarray:
        return np.flatnonzero(self.data.y == 0)

    @cached_property
    def ties(self) -> list[tuple[int, int, int]]:
        """(i, j, ±1) for y_i = ±y_j, by place in the data. These imply all links, even through rows that are gone.

        Each open point i of a group is tied to the same j, which has a label if any of the group has.
        """
        groups = _Groups(self.links or ())
        y = self.data.y.tolist()
        found = []
        place = {row: at for at, row in enumerate(self.data.rows.tolist())}
        for members in groups.members:
            present = sorted((row for row in members if row in place), key=lambda row: (not y[place[row]], row))
            for row in present[1:]:
                point = place[row]
                anchor = place[present[0]]
                sign = groups.parity[row] * groups.parity[present[0]]
                if not y[point]:
                    found.append((point, anchor, sign))
                elif y[point] != sign * y[anchor]:
                    chain = _numbered(groups.path(present[0], row))
                    said = "one class" if sign > 0 else "different classes"
                    raise InputError(
                        f"the links contradict the labels: those along {chain} put the first and the last in {said}"
                    )
        return found

    @abc.abstractmethod
    def _own_counts(self) -> list[Count]:
        """The problem's own limits on the class +1, such as a balance."""

    @cached_property
    def rules(self) -> LabelRules:
        given = self.data.y.copy()
        leader = np.arange(len(self.data))
        parity = np.ones(len(self.data), int)
        for point, anchor, sign in self.ties:
            if given[anchor]:
                given[point] = sign * given[anchor]
            else:
                leader[point] = anchor
                parity[point] = sign
        known = [] if self.positives is None else [Count("positives", (self.data.y == 0) * 1.0, *self.positives)]
        return LabelRules(given, leader, parity, (*self._own_counts(), *known))

    def _settle_rules(self) -> None:
        """Refuse links and counts that no labelling meets, and name the fewest that are to blame."""
        rules = self.rules
        if _can_be_met(rules):
            return
        if self.ties:
            tied = sorted({int(self.data.rows[row]) for point, anchor, _ in self.ties for row in (point, anchor)})
            for count in rules.counts:
                if not _can_be_met(LabelRules(rules.given, rules.leader, rules.parity, (count,))):
                    between = f"given the links between {_numbered(tied)}"
                    raise InputError(f"no labelling meets {self._asked(count)}, {between}")
        asked = [self._asked(count) for count in rules.counts]
        if self.ties:
            asked.append("the links")
        raise InputError(f"no labelling meets {' and '.join(asked)}")

    def _asked(self, count: Count) -> str:
        value = getattr(self, count.name, None)
        if value is None:
            return "the need for both classes"
        return option(count.name, ":".join(map(str, value)) if count.name == "positives" else value)

    def broken_rule(self, labels: np.ndarray) -> str | None:
        """The link or the count that a label for every row breaks, if any."""
        for point, anchor, sign in self.ties:
            if labels[point] != sign * labels[anchor]:
                said = "one class" if sign > 0 else "different classes"
                return f"links: {_numbered(self.data.rows[[anchor, point]].tolist())} must be in {said}"
        return self.rules.broken(labels)

    def all_labels(self, chosen: np.ndarray | None) -> np.ndarray:
        """The given labels, with those `chosen` for the unlabelled rows."""
        labels = self.data.y.copy()
        labels[self.unlabelled] = chosen
        return labels
