"""The one loop of all our tree searches: the deadline, the incumbent, the bound, the workers and the certificate's log.

A tree is searched depth first, again and again, below a threshold that rises to the incumbent's value. Each finished
pass proves its threshold, so a search that is stopped has a useful bound, and a poor incumbent cannot lead it astray.
The thresholds are chosen so that each pass costs a few times the last, which keeps the repeated work small.
"""

import heapq
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol

from ...clock import Clock
from .trees import SLICE, Explored, Key, Limit, Search, Subtree, T
from .workers import Workers

Watch = Callable[[float, float, int], None]  # of the incumbent's value, the bound and the nodes

FIRST_SHARE = 0.2  # of the way from the bound to the incumbent, for each of the first two thresholds
OVERSHOOT, LEAST_PASS = 200, 10**9  # a pass that costs this many times the last, and this much, is begun again lower
GROWTH = 5.0  # of the work from one pass to the next
LAST_GROWTH = 25.0  # the final pass is started as soon as it looks to cost at most this many times the last one
FARTHEST_LEAP = 2.0  # but not from more than this many of the last steps away, where the estimate means little
REMOTE_BUDGETS = (2 * SLICE, 40 * SLICE)  # of a job on a cluster, while subtrees are scarce, and once they are not
SLOW_NODE_BUDGET = 5000 * SLICE  # after which a slow node comes back unfinished; its dense algebra is fast
MOST_IN_A_JOB = 64  # subtrees


class Log(Protocol):
    """Where the nodes of the present pass go, for a certificate."""

    def begin(self, kind: str, preamble: dict[str, Any]) -> None: ...
    def add(self, key: Key, lines: bytes) -> None: ...


@dataclass
class Progress(Generic[T]):
    """All that a search knows. Between two jobs, a copy of it is enough to go on from."""

    proven: float  # by the finished passes
    objective: float = math.inf
    answer: T | None = None
    nodes: int = 0
    work: int = 0
    finished: bool = False  # the tree is exhausted, so more work cannot change the answer
    passes: list[tuple[float, int]] = field(default_factory=list)  # the threshold and the work of each finished one
    # Of the present pass:
    threshold: float = math.inf
    allowed: float = 0.0  # the work after which it is begun again lower
    began_at: int = 0
    leaf_bound: float = math.inf
    open: list[Subtree] = field(default_factory=list)  # a heap


class Keeper(Protocol):
    """Saves the progress now and then."""

    def is_due(self) -> bool: ...
    def save(self, search: Search[Any], progress: Progress[Any]) -> None: ...


class Driver(Generic[T]):
    """`progress.objective` is the least value that was judged or offered, and `bound` is valid at all times."""

    def __init__(
        self,
        search: Search[T],
        gap: float,
        watch: Watch = lambda *state: None,
        log: Log | None = None,
        workers: Workers | None = None,
        keeper: Keeper | None = None,
        progress: Progress[T] | None = None,
    ) -> None:
        self.search, self.gap, self.watch, self.log, self.keeper = search, gap, watch, log, keeper
        self.workers, self.is_resumed = workers or Workers(search, log is not None), progress is not None
        self.progress: Progress[T] = progress or Progress(search.least)
        self._lock, self._recalled, self._hungry = threading.Lock(), False, False
        self.root_bound: float | None = None  # if the root was a job of its own
        self._in_hand: list[Explored[T]] = []  # what has been counted of each job that is under way

    @property
    def bound(self) -> float:
        now = self.progress
        if not now.open and not self._in_hand:
            return now.proven
        waiting = [job.subtree_bound for job in self._in_hand] + [subtree.bound for subtree in now.open[:1]]
        return max(now.proven, min(now.leaf_bound, *waiting))

    def offer(self, objective: float, answer: T | None) -> None:
        if objective < self.progress.objective:
            self.progress.objective, self.progress.answer = objective, answer
        if self.workers.size == 1 or not self._in_hand:  # beside other threads, only the main loop can read the bound
            self._show()

    def prove(self, bound: float) -> None:
        self.progress.proven = max(self.progress.proven, bound)
        self._show()

    def _show(self) -> None:
        self.watch(self.progress.objective, self.bound, self.progress.nodes)

    def _cutoff(self) -> float:
        return min(Limit(self.gap)(self.progress.objective), self.search.ceiling)

    def _begin(self, threshold: float, allowed: float) -> None:
        self.prove(self.bound)
        now = self.progress
        now.threshold, now.allowed, now.began_at, now.leaf_bound = threshold, allowed, now.work, math.inf
        now.open = [Subtree(self.search.least, (0,), self.search.root())]
        if self.log is not None:
            self.log.begin(self.search.kind, self.search.preamble())

    def _absorb(self, found: Explored[T], counted: Explored[T]) -> None:
        """Take what a job has found since it was last `counted`, and tell it of a better incumbent."""
        with self._lock:
            now = self.progress
            now.nodes, now.work = now.nodes + found.nodes - counted.nodes, now.work + found.work - counted.work
            counted.nodes, counted.work, counted.subtree_bound = (
                found.nodes,
                found.work,
                max(counted.subtree_bound, found.subtree_bound),
            )
            while found.notes and self.log is not None:
                self.log.add(*found.notes.pop(0))
            self.offer(found.objective, found.answer)
            found.objective = now.objective

    def _start_job(self, limit: Limit, until_work: float, clock: Clock) -> None:
        """A worker on a cluster gets several subtrees, spread evenly over the heap, since most end at once."""
        now, counted = self.progress, Explored[T](math.inf)
        subtrees, budget = [heapq.heappop(now.open)], until_work - now.work
        if self.workers.is_remote and self.search.has_slow_nodes:
            budget = min(budget, SLOW_NODE_BUDGET)
        elif self.workers.is_remote:
            budget = min(budget, REMOTE_BUDGETS[len(now.open) > 2 * self.workers.size])
            share = min(MOST_IN_A_JOB, len(now.open) // self.workers.size)
            subtrees = [now.open.pop() for _ in range(share)] + subtrees  # the last of a heap are among its smallest

        def report(found: Explored[T]) -> bool:
            self._absorb(found, counted)
            must_share = self._hungry and found.work >= SLICE and not self.search.has_slow_nodes
            return not (self._recalled or must_share or self._must_pause(until_work, clock, found.can_pause))

        counted.subtree_bound = min(subtree.bound for subtree in subtrees)
        self._in_hand.append(counted)
        self.workers.start(subtrees, now.objective, limit, budget, report, counted)

    def _end_job(self, found: Explored[T], counted: Explored[T]) -> None:
        self._absorb(found, counted)
        self.progress.leaf_bound = min(self.progress.leaf_bound, found.leaf_bound)
        for subtree in found.open:
            heapq.heappush(self.progress.open, subtree)
        self._in_hand.remove(counted)
        if self.progress.nodes == 1 and not self.is_resumed:
            self.root_bound = self.bound if self.progress.open else self.progress.leaf_bound

    def _must_pause(self, until_work: float, clock: Clock, can_pause: bool = True) -> bool:
        must_save = can_pause and self.keeper is not None and self.keeper.is_due()
        return self.progress.work >= until_work or clock.expired or must_save

    def _go_on(self, until_work: float, clock: Clock, least_size: float = 1.0) -> bool:
        """Search the open subtrees below the threshold and the cutoff. Returns whether the pass was finished."""
        now, workers = self.progress, self.workers
        limit = Limit(self.gap, min(now.threshold, self.search.ceiling), least_size)
        self._recalled = False
        try:
            while workers.busy or (now.open and now.work < until_work and not clock.expired):
                if self.keeper is not None and not workers.busy and self.keeper.is_due():
                    self.keeper.save(self.search, now)
                while now.open and workers.busy < workers.size and not self._must_pause(until_work, clock):
                    self._start_job(limit, until_work, clock)
                self._hungry = workers.busy < workers.size
                for job in workers.ended(abandoning=clock.expired):
                    self._end_job(*job)
                self._hungry &= not now.open
                self._show()
        finally:
            self._recalled = True
        if now.open:
            return False
        now.finished = now.threshold >= self._cutoff()
        self.prove(now.leaf_bound)
        return True

    def dive(self, until: float, clock: Clock) -> None:
        """A pass with no threshold. It finishes an easy problem, and may improve the incumbent of a hard one."""
        if not self.progress.finished and not self.is_resumed:
            self._begin(math.inf, 0.0)
            self._go_on(until, clock, least_size=0.0)

    def _next_threshold(self) -> float:
        """The logarithm of the work is about linear in the threshold."""
        proven, cutoff, passes = self.bound, self._cutoff(), self.progress.passes
        if len(passes) < 2:
            return min(proven + FIRST_SHARE * (cutoff - proven), self.search.highest_threshold(proven))
        (earlier, earlier_work), (last, last_work) = passes[-2:]
        slope = max(math.log(last_work / earlier_work), math.log(GROWTH) / 2) / max(last - earlier, math.ulp(last))
        is_near = cutoff - last <= FARTHEST_LEAP * (last - earlier)
        if is_near and slope * (cutoff - last) <= math.log(LAST_GROWTH):
            return cutoff
        step = min(math.log(GROWTH) / slope, (cutoff - last) / 2)
        return min(max(last, proven) + step, self.search.highest_threshold(proven))

    def deepen(self, until: float, clock: Clock) -> None:
        """Passes with rising thresholds, until the search is finished or has done so much work in all."""
        now = self.progress
        while not now.finished and now.work < until and not clock.expired:
            usual = max(LEAST_PASS, OVERSHOOT * now.passes[-1][1] if now.passes else 0)
            if not self.search.deepens:
                if not now.open:
                    self._begin(math.inf, math.inf)
            elif not now.open or not now.allowed:
                self._begin(self._next_threshold(), usual)
            elif now.work >= now.began_at + now.allowed:
                self._begin((now.threshold + self.bound) / 2, max(2 * now.allowed, usual))
            if self._go_on(min(until, now.began_at + now.allowed), clock):
                now.passes.append((now.threshold, max(1, now.work - now.began_at)))

    def close(self) -> None:
        if self.keeper is not None and not self._in_hand:
            self.keeper.save(self.search, self.progress)
        self.workers.close()
