"""Who explores the subtrees on this machine: the caller's thread, or several threads."""

import queue
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic

from threadpoolctl import threadpool_limits

from .trees import Explored, Explorer, Job, Report, Search, T, explore

POLL_SECONDS = 0.02
Ended = tuple[Explored[T], Explored[T]]  # a job's result, and the ticket that it was started with


class Workers(Generic[T]):
    """One thread: the caller's own. A job is done by the time that `start` returns, so a run is repeatable."""

    size = 1  # how many jobs may be under way
    is_remote = False  # then a job cannot be reached while it runs, so its budget is kept short

    def __init__(self, search: Search[T], logs_nodes: bool) -> None:
        self.search = search
        self.logs_nodes = logs_nodes
        self._idle_explorers: queue.SimpleQueue[Explorer] = queue.SimpleQueue()
        self._tickets: dict[Future[Explored[T]], Explored[T]] = {}
        self._done: queue.SimpleQueue[Future[Explored[T]]] = queue.SimpleQueue()

    @property
    def busy(self) -> int:
        return len(self._tickets)

    @property
    def has_failed(self) -> bool:
        """Whether they can take no more jobs, so that the search must stop as at a limit."""
        return False

    def _explore(self, job: Job, report: Report[T] | None = None) -> Explored[T]:
        try:
            explorer = self._idle_explorers.get_nowait()
        except queue.Empty:
            explorer = self.search.explorer(self.logs_nodes)
        found = explore(self.search, explorer, job, report)
        self._idle_explorers.put(explorer)
        return found

    def _submit(self, job: Job, report: Report[T]) -> Future[Explored[T]]:
        future: Future[Explored[T]] = Future()
        future.set_result(self._explore(job, report))
        return future

    def start(self, job: Job, report: Report[T], ticket: Explored[T]) -> None:
        """The `ticket` is the caller's own record of the job, which comes back with the result."""
        future = self._submit(job, report)
        self._tickets[future] = ticket
        future.add_done_callback(self._done.put)

    def ended(self, abandoning: bool) -> list[Ended[T]]:
        """The jobs that end within a moment. `abandoning` asks not to wait for those that cannot be told to stop."""
        try:
            future = self._done.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return []
        return [(future.result(), self._tickets.pop(future))]

    def close(self) -> None:
        """Release the threads, or the cluster."""


class Threads(Workers[T]):
    """The explorers are compiled, and hold no lock on the interpreter while they work."""

    def __init__(self, search: Search[T], logs_nodes: bool, size: int) -> None:
        super().__init__(search, logs_nodes)
        self.size = size
        self._pool = ThreadPoolExecutor(size)
        self._limits = threadpool_limits(1)  # each core has its own subtree already

    def _submit(self, job: Job, report: Report[T]) -> Future[Explored[T]]:
        return self._pool.submit(self._explore, job, report)

    def close(self) -> None:
        self._pool.shutdown(wait=False)
        self._limits.restore_original_limits()
