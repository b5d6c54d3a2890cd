"""The walk through a certificate's tree, which is the same for every kind."""

import abc
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

Node = dict[str, Any]
R = TypeVar("R")  # a region: the answers that a node must cover
BATCH = 256  # nodes whose bounds are computed at once
MISSING = "a leaf is missing, so some answers are not covered"


class Broken(Exception):
    """The tree proves nothing, for the reason given. `at` is a place in the batch."""

    def __init__(self, cause: str, at: int | None = None) -> None:
        super().__init__(cause)
        self.at = at


class Checker(abc.ABC, Generic[R]):
    roots: list[R]

    def arity(self, node: Node) -> int:
        return 2 if "point" in node else 0

    @abc.abstractmethod
    def children(self, region: R, node: Node) -> list[R]: ...

    @abc.abstractmethod
    def bound(self, regions: Sequence[R], nodes: Sequence[Node]) -> float:
        """A bound on all that these nodes cover and their children do not."""

    def covers_some(self, node: Node) -> bool:
        """Whether its children leave anything to this node."""
        return not self.arity(node)


class Multipliers:
    """The `points` and `multipliers` of many nodes, end to end. `owner` says whose each entry is."""

    def __init__(self, nodes: Sequence[Node], size: int, places: Sequence[int] | np.ndarray | None = None) -> None:
        self.places = np.arange(len(nodes)) if places is None else np.asarray(places)
        counts = np.array([len(node["points"]) for node in nodes], int)
        unpaired = "its multipliers and points do not pair up"
        if (wrong := counts != [len(node["multipliers"]) for node in nodes]).any():
            raise Broken(unpaired, int(self.places[wrong.argmax()]))
        self.count, self.owner = len(nodes), np.repeat(np.arange(len(nodes)), counts)
        self.points, self.values = (
            np.fromiter(itertools.chain.from_iterable(node[name] for node in nodes), kind, len(self.owner))
            for name, kind in (("points", np.int64), ("multipliers", float))
        )
        self.require((self.points >= 0) & (self.points < size) & np.isfinite(self.values), unpaired)
        self.require(np.diff(np.sort(self.owner * size + self.points), prepend=-1) > 0, unpaired)

    def require(self, holds: np.ndarray, cause: str) -> None:
        if not holds.all():
            raise Broken(cause, int(self.places[self.owner[holds.argmin()]]))

    def sums(self, entries: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, entries, self.count)


class Walk:
    """After `through`, `cause` says why the tree proves nothing, or else `bound` is what it proves."""

    def __init__(self, checker: Checker[Any]) -> None:
        self.checker, self._stack, self._batch = checker, checker.roots[::-1], list[tuple[int, Any, Node]]()
        self.bound, self.leaves, self.leaves_needed = math.inf, 0, len(checker.roots)
        self.cause: str | None = None

    def _settle(self) -> None:
        if not self._batch:
            return
        (places, regions, nodes), self._batch = zip(*self._batch), []
        try:
            with np.errstate(over="raise", invalid="raise"):
                self.bound = min(self.bound, self.checker.bound(regions, nodes))
        except Broken as broken:
            self.cause = f"node {places[broken.at or 0]}: {broken}"

    def _visit(self, place: int, node: Node) -> None:
        try:
            if not self._stack:
                raise Broken("it comes after the tree is complete")
            self._stack += self.checker.children(region := self._stack.pop(), node)[::-1]
        except Broken as broken:
            self._settle()  # an earlier node may be at fault
            self.cause = self.cause or f"node {place}: {broken}"
            return
        if self.checker.covers_some(node):
            self._batch.append((place, region, node))
        if len(self._batch) == BATCH:
            self._settle()

    def through(self, nodes: Iterable[Node]) -> "Walk":
        for place, node in enumerate(nodes):
            arity = self.checker.arity(node)
            self.leaves, self.leaves_needed = self.leaves + (not arity), self.leaves_needed + max(arity - 1, 0)
            if self.cause is None:
                self._visit(place, node)
        self._settle()
        self.cause = self.cause or (MISSING if self._stack else None)
        return self
