"""What a tree search must supply, so that one driver can run it on one core, on many, or from a checkpoint.

A *subtree* is a small plain value, such as the labels fixed so far, or a box. `explore` takes some subtrees and a
budget of work, and gives back what it proved and the subtrees that are still open. It keeps nothing between calls.
"""

import abc
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import orjson

T = TypeVar("T")  # an answer
Key = tuple[int, ...]  # sorting by it puts subtrees in the order in which a certificate lists them
State = tuple[np.ndarray, ...]
EXHAUSTED, PAUSED, FOUND, HAND_BACK = range(4)  # why `advance` returns
SLICE = 10**8  # work between two looks at the clock; about one multiplication each, so a few hundredths of a second


class Subtree(NamedTuple):
    bound: float
    key: Key
    state: State


class Explorer(abc.ABC):
    """The memory in which one thread walks a subtree, depth first. All its values are in the problem's objective."""

    nodes: int  # in all subtrees so far
    work: int
    leaf_bound: float  # the least bound of any leaf of the present subtree
    can_pause = True  # False while a stop would lose so much work that the search might never get past this node

    @property
    def subtree_bound(self) -> float:
        """A bound on the whole of the present subtree, if that can rise while it is explored."""
        return -math.inf

    @abc.abstractmethod
    def enter(self, state: State, bound: float) -> None: ...

    @abc.abstractmethod
    def advance(self, cutoff: float, until_work: int) -> int:
        """Close nodes whose bound reaches `cutoff`. After FOUND, `candidate` may be better than that."""

    @abc.abstractmethod
    def candidate(self) -> Any: ...

    @abc.abstractmethod
    def open_subtrees(self) -> list[tuple[float, State]]:
        """The bound and the state of each subtree that is still open, in the order in which they would come."""

    @abc.abstractmethod
    def take_nodes(self) -> Iterable[dict[str, Any]]:
        """The certificate's nodes since the last call."""


class Search(abc.ABC, Generic[T]):
    """The data of a search. It can be sent to another machine."""

    kind: str  # of its certificate
    least: float  # no answer is better
    ceiling = math.inf  # and none is worse
    deepens = True  # it goes in passes below rising thresholds
    has_slow_nodes = False  # then a job is one node, and the one with the least bound comes first
    lasting: int | None = None  # how many arrays of a state a checkpoint needs; the others only warm a start

    @abc.abstractmethod
    def root(self) -> State: ...

    @abc.abstractmethod
    def explorer(self, logs_nodes: bool) -> Explorer: ...

    @abc.abstractmethod
    def judge(self, candidate: Any) -> tuple[float, T | None]:
        """The true objective of an answer that the candidate leads to, and that answer; infinity if there is none."""

    def preamble(self) -> dict[str, Any]:
        """The choices that the tree rests on. A certificate and a checkpoint state them."""
        return {}

    def highest_threshold(self, proven: float) -> float:
        """For a pass that follows the proof of this bound."""
        return math.inf


@dataclass(frozen=True)
class Limit:
    """What a node's bound must reach: the incumbent's value less the gap, or a `threshold` if that is lower."""

    gap: float
    threshold: float = math.inf
    least_size: float = 1.0  # the gap is relative to the objective, or to this if it is larger

    def __call__(self, objective: float) -> float:
        room = 0.0 if math.isinf(objective) else self.gap * max(self.least_size, abs(objective))
        return min(self.threshold, objective - room)


@dataclass(eq=False)
class Explored(Generic[T]):
    objective: float
    answer: T | None = None
    leaf_bound: float = math.inf
    subtree_bound: float = -math.inf  # a bound on the subtree in hand
    can_pause: bool = True
    open: list[Subtree] = field(default_factory=list)
    nodes: int = 0
    work: int = 0
    notes: list[tuple[Key, bytes]] = field(default_factory=list)


def as_lines(nodes: Iterable[dict[str, Any]]) -> bytes:
    return b"".join(b",\n" + orjson.dumps(node, option=orjson.OPT_SERIALIZE_NUMPY) for node in nodes)


def explore(
    search: Search[T],
    explorer: Explorer,
    subtrees: list[Subtree],
    objective: float,
    limit: Limit,
    budget: float,
    report: Callable[[Explored[T]], bool] = lambda so_far: True,
) -> Explored[T]:
    """`report` is called after each slice. It may take the notes and lower the objective, and says whether to go on."""
    found, (nodes, work), goes_on = Explored[T](objective), (explorer.nodes, explorer.work), True
    for subtree in subtrees:
        if not goes_on:
            found.open.append(subtree)
            continue
        explorer.enter(subtree.state, subtree.bound)
        stop = PAUSED
        while goes_on and stop != EXHAUSTED:
            stop = explorer.advance(limit(found.objective), int(min(work + budget, explorer.work + SLICE)))
            if stop == FOUND and (judged := search.judge(explorer.candidate()))[0] < found.objective:
                found.objective, found.answer = judged
            if lines := as_lines(explorer.take_nodes()):
                found.notes.append((subtree.key, lines))
            found.nodes, found.work, found.subtree_bound = (
                explorer.nodes - nodes,
                explorer.work - work,
                explorer.subtree_bound,
            )
            found.can_pause = explorer.can_pause
            goes_on = report(found) and stop != HAND_BACK and (found.work < budget or not found.can_pause)
        found.leaf_bound = min(found.leaf_bound, explorer.leaf_bound)
        rest = [] if stop == EXHAUSTED else explorer.open_subtrees()
        found.open += [Subtree(bound, (*subtree.key, at), state) for at, (bound, state) in enumerate(rest)]
    return found
