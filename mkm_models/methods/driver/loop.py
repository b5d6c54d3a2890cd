"""The one loop of all our tree searches: the deadline, the incumbent, the bound, the workers and the certificate.

A tree is searched depth first, again and again, below a threshold that rises to the incumbent's value. Each finished
pass proves its threshold, so a search that is stopped has a useful bound, and a poor incumbent cannot lead it astray.
The thresholds are chosen so that each pass costs a few times the last, which keeps the repeated work small.
"""

import heapq
import math
import threading
from collections.abc import Callable, Mapping
from typing import Generic, Protocol

from ...clock import Clock
from .checkpoint import Checkpoint
from .progress import Pass, Progress
from .trees import SLICE, Explored, Job, Key, Limit, Search, Subtree, T
from .workers import Workers

Watch = Callable[[float, float, int], None]  # of the incumbent's value, the bound and the nodes

FIRST_SHARE = 0.2  # of the way from the bound to the incumbent, for each of the first two thresholds
OVERSHOOT = 200  # a pass that costs this many times the last is begun again lower
LEAST_PASS = 10**9  # but not before it has done this much work
GROWTH = 5.0  # of the work from one pass to the next
LAST_GROWTH = 25.0  # the final pass is started as soon as it looks to cost at most this many times the last one
FARTHEST_LEAP = 2.0  # but not from more than this many of the last steps away, where the estimate means little
REMOTE_BUDGETS = (2 * SLICE, 40 * SLICE)  # of a job on a cluster, while subtrees are scarce, and once they are not
SLOW_NODE_BUDGET = 5000 * SLICE  # after which a slow node comes back unfinished; its dense algebra is fast
MOST_IN_A_JOB = 64  # subtrees


def ignore(objective: float, bound: float, nodes: int) -> None:
    """The `Watch` of a search that nobody watches."""


class TreeLog(Protocol):
    """Where the nodes of the present pass go, in pieces from `certificate_file.packed`."""

    def begin(self, kind: str, preamble: Mapping[str, object]) -> None: ...
    def add(self, key: Key, piece: bytes) -> None: ...


class Driver(Generic[T]):
    """`progress.objective` is the least value that was judged or offered, and `bound` is valid at all times."""

    def __init__(
        self,
        search: Search[T],
        gap: float,
        watch: Watch = ignore,
        log: TreeLog | None = None,
        workers: Workers[T] | None = None,
        checkpoint: Checkpoint | None = None,
        progress: Progress[T] | None = None,
    ) -> None:
        self.search = search
        self.gap = gap
        self.watch = watch
        self.log = log
        self.workers = workers or Workers(search, log is not None)
        self.checkpoint = checkpoint
        self.is_resumed = progress is not None
        self.progress: Progress[T] = progress or Progress(search.least)
        self.root_bound: float | None = None  # if the root was a job of its own
        self._under_way: list[Explored[T]] = []  # for each job, what has been counted of it
        self._lock = threading.Lock()
        self._is_recalling = False  # the jobs under way must stop
        self._has_idle_worker = False  # so a job should hand back some of its subtrees

    @property
    def bound(self) -> float:
        """Every answer lies in a leaf of the present pass, in an open subtree, or in a job that is under way."""
        progress = self.progress
        if not progress.open and not self._under_way:
            return progress.proven
        waiting = [job.subtree_bound for job in self._under_way] + [subtree.bound for subtree in progress.open[:1]]
        return max(progress.proven, min(progress.leaf_bound, *waiting))

    def offer(self, objective: float, answer: T | None) -> None:
        if objective < self.progress.objective:
            self.progress.objective = objective
            self.progress.answer = answer
        if self.workers.size == 1 or not self._under_way:  # beside other threads, only the main loop can read the bound
            self._show()

    def prove(self, bound: float) -> None:
        self.progress.proven = max(self.progress.proven, bound)
        self._show()

    def _show(self) -> None:
        self.watch(self.progress.objective, self.bound, self.progress.nodes)

    def _cutoff(self) -> float:
        return min(Limit(self.gap)(self.progress.objective), self.search.ceiling)

    def _begin_pass(self, threshold: float, allowed: float) -> None:
        self.prove(self.bound)
        progress = self.progress
        progress.threshold = threshold
        progress.allowed = allowed
        progress.began_at = progress.work
        progress.leaf_bound = math.inf
        progress.open = [Subtree(self.search.least, (0,), self.search.root())]
        if self.log is not None:
            self.log.begin(self.search.kind, self.search.preamble())

    def _absorb(self, found: Explored[T], counted: Explored[T]) -> None:
        """Take what a job has found since it was last `counted`, and tell it of a better incumbent."""
        with self._lock:
            self.progress.nodes += found.nodes - counted.nodes
            self.progress.work += found.work - counted.work
            counted.nodes = found.nodes
            counted.work = found.work
            counted.subtree_bound = max(counted.subtree_bound, found.subtree_bound)
            while found.pieces and self.log is not None:
                self.log.add(*found.pieces.pop(0))
            self.offer(found.objective, found.answer)
            found.objective = self.progress.objective

    def _next_job(self, limit: Limit, until_work: float) -> Job:
        """A worker on a cluster gets several subtrees, since most end at once."""
        waiting = self.progress.open
        subtrees = [heapq.heappop(waiting)]
        budget = until_work - self.progress.work
        if self.workers.is_remote and self.search.has_slow_nodes:
            budget = min(budget, SLOW_NODE_BUDGET)
        elif self.workers.is_remote:
            while_scarce, once_plenty = REMOTE_BUDGETS
            budget = min(budget, once_plenty if len(waiting) > 2 * self.workers.size else while_scarce)
            share = min(MOST_IN_A_JOB, len(waiting) // self.workers.size)
            subtrees = [waiting.pop() for _ in range(share)] + subtrees  # the last of a heap have the smallest trees
        return Job(subtrees, self.progress.objective, limit, budget)

    def _start_job(self, limit: Limit, until_work: float, clock: Clock) -> None:
        job = self._next_job(limit, until_work)
        counted = Explored[T](math.inf, subtree_bound=min(subtree.bound for subtree in job.subtrees))

        def report(found: Explored[T]) -> bool:
            self._absorb(found, counted)
            must_share = self._has_idle_worker and found.work >= SLICE and not self.search.has_slow_nodes
            must_save = found.can_pause and self._must_save()
            return not (self._is_recalling or must_share or must_save or self._must_stop(until_work, clock))

        self._under_way.append(counted)
        self.workers.start(job, report, counted)

    def _end_job(self, found: Explored[T], counted: Explored[T]) -> None:
        self._absorb(found, counted)
        progress = self.progress
        progress.leaf_bound = min(progress.leaf_bound, found.leaf_bound)
        for subtree in found.open:
            heapq.heappush(progress.open, subtree)
        self._under_way.remove(counted)
        if progress.nodes == 1 and not self.is_resumed:
            self.root_bound = self.bound if progress.open else progress.leaf_bound

    def _must_stop(self, until_work: float, clock: Clock) -> bool:
        return self.progress.work >= until_work or clock.expired or self.workers.has_failed

    def _must_save(self) -> bool:
        return self.checkpoint is not None and self.checkpoint.is_due()

    def _save(self) -> None:
        if self.checkpoint is not None and not self._under_way:
            self.checkpoint.save(self.search, self.progress)

    def _continue_pass(self, until_work: float, clock: Clock, least_size: float = 1.0) -> bool:
        """Search the open subtrees below the threshold and the cutoff. Returns whether the pass was finished."""
        progress = self.progress
        workers = self.workers
        limit = Limit(self.gap, min(progress.threshold, self.search.ceiling), least_size)
        self._is_recalling = False
        try:
            while workers.busy or (progress.open and not self._must_stop(until_work, clock)):
                if not workers.busy and self._must_save():
                    self._save()
                while progress.open and workers.busy < workers.size:
                    if self._must_stop(until_work, clock) or self._must_save():
                        break
                    self._start_job(limit, until_work, clock)
                self._has_idle_worker = workers.busy < workers.size
                for found, counted in workers.ended(abandoning=clock.expired):
                    self._end_job(found, counted)
                self._has_idle_worker &= not progress.open
                self._show()
        finally:
            self._is_recalling = True
        if progress.open:
            return False
        progress.finished = progress.threshold >= self._cutoff()
        self.prove(progress.leaf_bound)
        return True

    def dive(self, until: float, clock: Clock) -> None:
        """A pass with no threshold. It finishes an easy problem, and may improve the incumbent of a hard one.

        A resumed search keeps the pass that it has. It goes on with it if that is a dive.
        """
        progress = self.progress
        if progress.finished or self.workers.has_failed:
            return
        if not self.is_resumed or not (progress.open or progress.passes):
            self._begin_pass(math.inf, allowed=0.0)
        if progress.open and not progress.allowed:
            self._continue_pass(until, clock, least_size=0.0)

    def _next_threshold(self) -> float:
        """The logarithm of the work is about linear in the threshold, so the last two passes give its slope."""
        proven = self.bound
        cutoff = self._cutoff()
        highest = self.search.highest_threshold(proven)
        if len(self.progress.passes) < 2:
            return min(proven + FIRST_SHARE * (cutoff - proven), highest)
        earlier, last = self.progress.passes[-2:]
        last_step = last.threshold - earlier.threshold
        last_growth = max(math.log(last.work / earlier.work), math.log(GROWTH) / 2)
        slope = last_growth / max(last_step, math.ulp(last.threshold))
        distance = cutoff - last.threshold
        if distance <= FARTHEST_LEAP * last_step and slope * distance <= math.log(LAST_GROWTH):
            return cutoff
        step = min(math.log(GROWTH) / slope, distance / 2)
        return min(max(last.threshold, proven) + step, highest)

    def deepen(self, until: float, clock: Clock) -> None:
        """Passes with rising thresholds, until the search is finished or has done so much work in this run."""
        progress = self.progress
        while not progress.finished and not self._must_stop(until, clock):
            usual = max(LEAST_PASS, OVERSHOOT * progress.passes[-1].work if progress.passes else 0)
            if not self.search.deepens:
                if not progress.open:
                    self._begin_pass(math.inf, math.inf)
                progress.allowed = math.inf  # a dive becomes the one pass
            elif not progress.open or not progress.allowed:
                self._begin_pass(self._next_threshold(), usual)
            elif progress.work >= progress.began_at + progress.allowed:
                self._begin_pass((progress.threshold + self.bound) / 2, max(2 * progress.allowed, usual))
            if self._continue_pass(min(until, progress.began_at + progress.allowed), clock):
                progress.passes.append(Pass(progress.threshold, max(1, progress.work - progress.began_at)))

    def close(self) -> None:
        try:
            self._save()
        finally:
            self.workers.close()
