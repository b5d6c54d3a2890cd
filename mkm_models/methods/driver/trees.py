"""What a tree search must supply, so that one driver can run it on one core, on many, or from a checkpoint.

A *subtree* is a small plain value, such as the labels fixed so far, or a box. `explore` takes some subtrees and a
budget of work, and gives back what it proved and the subtrees that are still open. It keeps nothing between calls.
"""

import abc
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..checking.certificate_file import Node, packed

T = TypeVar("T")  # an answer
Key = tuple[int, ...]  # sorting by it puts subtrees in the order in which a certificate lists them
State = tuple[np.ndarray, ...]

# Why `Explorer.advance` returns:
EXHAUSTED = 0  # the subtree has no open node left
PAUSED = 1  # the work is done, or the log of nodes is full
FOUND = 2  # there is a candidate
HAND_BACK = 3  # the open nodes should go back to the driver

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
    def enter(self, state: State, bound: float) -> None:
        """Begin a subtree."""

    @abc.abstractmethod
    def advance(self, cutoff: float, until_work: int) -> int:
        """Close nodes whose bound reaches `cutoff`. After FOUND, `candidate` may be better than that."""

    @abc.abstractmethod
    def candidate(self) -> object:
        """What `Search.judge` is to be given."""

    @abc.abstractmethod
    def open_subtrees(self) -> list[tuple[float, State]]:
        """The bound and the state of each subtree that is still open, in the order in which they would come."""

    @abc.abstractmethod
    def take_nodes(self) -> Iterable[Node]:
        """The certificate's nodes since the last call, in preorder."""


class Search(abc.ABC, Generic[T]):
    """The data of a search. It can be sent to another machine."""

    task: object  # all the numbers that its bounds rest on; their digest identifies a checkpoint
    kind: str  # of its certificate
    least: float  # no answer is better
    ceiling = math.inf  # and none is worse
    deepens = True  # it goes in passes below rising thresholds
    has_slow_nodes = False  # then a job is one node, and the one with the least bound comes first
    lasting: int | None = None  # how many arrays of a state a checkpoint needs; the others only warm a start

    @abc.abstractmethod
    def root(self) -> State:
        """The state of the whole tree."""

    @abc.abstractmethod
    def explorer(self, logs_nodes: bool) -> Explorer:
        """One for each thread. With `logs_nodes` it keeps its nodes for a certificate."""

    @abc.abstractmethod
    def judge(self, candidate: Any) -> tuple[float, T | None]:
        """The true objective of an answer that the candidate leads to, and that answer; infinity if there is none."""

    def preamble(self) -> Mapping[str, object]:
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


class Job(NamedTuple):
    subtrees: list[Subtree]
    objective: float  # of the incumbent
    limit: Limit
    budget: float  # of work


@dataclass(eq=False)
class Explored(Generic[T]):
    """What a job has found so far."""

    objective: float
    answer: T | None = None
    leaf_bound: float = math.inf  # the least bound of its leaves
    subtree_bound: float = -math.inf  # a bound on the subtree in hand
    can_pause: bool = True
    open: list[Subtree] = field(default_factory=list)
    nodes: int = 0
    work: int = 0
    pieces: list[tuple[Key, bytes]] = field(default_factory=list)  # of the certificate, each with its subtree's key


# Called after each slice of a job. It may take the pieces and lower the objective, and says whether to go on.
Report = Callable[[Explored[T]], bool]


def explore(search: Search[T], explorer: Explorer, job: Job, report: Report[T] | None = None) -> Explored[T]:
    """Walk the job's subtrees in turn, until its budget is spent or the `report` says to stop."""
    found = Explored[T](job.objective)
    nodes_before = explorer.nodes
    work_before = explorer.work
    goes_on = True
    for subtree in job.subtrees:
        if not goes_on:
            found.open.append(subtree)
            continue
        explorer.enter(subtree.state, subtree.bound)
        stop = PAUSED
        while goes_on and stop != EXHAUSTED:
            until_work = int(min(work_before + job.budget, explorer.work + SLICE))
            stop = explorer.advance(job.limit(found.objective), until_work)
            if stop == FOUND:
                objective, answer = search.judge(explorer.candidate())
                if objective < found.objective:
                    found.objective = objective
                    found.answer = answer
            piece = packed(explorer.take_nodes())
            if piece:
                found.pieces.append((subtree.key, piece))
            found.nodes = explorer.nodes - nodes_before
            found.work = explorer.work - work_before
            found.subtree_bound = explorer.subtree_bound
            found.can_pause = explorer.can_pause
            is_wanted = report is None or report(found)
            has_budget = found.work < job.budget or not found.can_pause
            goes_on = is_wanted and has_budget and stop != HAND_BACK
        found.leaf_bound = min(found.leaf_bound, explorer.leaf_bound)
        if stop != EXHAUSTED:
            for place, (bound, state) in enumerate(explorer.open_subtrees()):
                found.open.append(Subtree(bound, (*subtree.key, place), state))
    return found
