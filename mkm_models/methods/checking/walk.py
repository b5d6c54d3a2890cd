"""The walk through a certificate's tree, which is the same for every kind."""

import abc
import math
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from .certificate_file import Node

R = TypeVar("R")  # a region: the answers that a node must cover
BATCH = 256  # nodes whose bounds are computed at once
MISSING = "a leaf is missing, so some answers are not covered"


class Broken(Exception):
    """The tree proves nothing, for the reason given. `at` is a place in the batch."""

    def __init__(self, cause: str, at: int | None = None) -> None:
        super().__init__(cause)
        self.at = at


class Checker(abc.ABC, Generic[R]):
    """What the nodes of one kind of certificate mean."""

    roots: list[R]  # together they hold every answer

    def arity(self, node: Node) -> int:
        """How many children it has."""
        return 2 if "point" in node else 0

    @abc.abstractmethod
    def children(self, region: R, node: Node) -> list[R]:
        """Their regions, in the order in which they follow."""

    @abc.abstractmethod
    def bound(self, regions: Sequence[R], nodes: Sequence[Node]) -> float:
        """A bound on all that these nodes cover and their children do not."""

    def covers_some(self, node: Node) -> bool:
        """Whether its children leave anything to this node."""
        return not self.arity(node)


class _Visit(NamedTuple, Generic[R]):
    place: int  # in the tree, in preorder
    region: R
    node: Node


class Walk(Generic[R]):
    """After `through`, `cause` says why the tree proves nothing, or else `bound` is what it proves."""

    def __init__(self, checker: Checker[R]) -> None:
        self.checker = checker
        self.bound = math.inf
        self.cause: str | None = None
        self.leaves = 0
        self.leaves_needed = len(checker.roots)
        self._waiting = checker.roots[::-1]  # the regions that no node has taken yet; the next is the last
        self._batch: list[_Visit[R]] = []

    def _settle_batch(self) -> None:
        batch = self._batch
        self._batch = []
        if not batch:
            return
        try:
            with np.errstate(over="raise", invalid="raise"):
                bound = self.checker.bound([visit.region for visit in batch], [visit.node for visit in batch])
            if math.isnan(bound):
                raise Broken("its bound is not a number")
            self.bound = min(self.bound, bound)
        except Broken as broken:
            self.cause = f"node {batch[broken.at or 0].place}: {broken}"

    def _visit(self, place: int, node: Node) -> None:
        try:
            if not self._waiting:
                raise Broken("it comes after the tree is complete")
            region = self._waiting.pop()
            self._waiting += reversed(self.checker.children(region, node))
        except Broken as broken:
            self._settle_batch()  # an earlier node may be at fault
            self.cause = self.cause or f"node {place}: {broken}"
            return
        if self.checker.covers_some(node):
            self._batch.append(_Visit(place, region, node))
        if len(self._batch) == BATCH:
            self._settle_batch()

    def through(self, nodes: Iterable[Node]) -> "Walk[R]":
        """After a fault it goes on counting the leaves, since a missing one is the likeliest cause."""
        for place, node in enumerate(nodes):
            arity = self.checker.arity(node)
            if arity == 0:
                self.leaves += 1
            else:
                self.leaves_needed += arity - 1
            if self.cause is None:
                self._visit(place, node)
        self._settle_batch()
        if self.cause is None and self._waiting:
            self.cause = MISSING
        return self
