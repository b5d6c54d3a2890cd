"""Who explores the subtrees: this thread, several threads, or the workers of a Dask cluster."""

import concurrent.futures
import queue
import threading
import uuid
from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

from ...errors import InputError, UnsupportedError
from .trees import Explored, Explorer, Limit, Search, Subtree, explore

POLL_SECONDS, CONNECT_SECONDS = 0.02, 10
Report = Callable[[Explored[Any]], bool]
Ticket = Any  # the caller's own record of a job, which comes back with its result


class Workers:
    """One thread: the caller's own. A job is done by the time that `start` returns, so a run is repeatable."""

    size = 1
    is_remote = False  # then a job cannot be reached while it runs, so its budget is kept short

    def __init__(self, search: Search[Any], logs_nodes: bool) -> None:
        self.search, self.logs_nodes = search, logs_nodes
        self._explorers: queue.SimpleQueue[Explorer] = queue.SimpleQueue()
        self._jobs: dict[Any, Ticket] = {}  # by their futures
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()

    @property
    def busy(self) -> int:
        return len(self._jobs)

    def _explore(self, *job: Any) -> Explored[Any]:
        try:
            explorer = self._explorers.get_nowait()
        except queue.Empty:
            explorer = self.search.explorer(self.logs_nodes)
        found = explore(self.search, explorer, *job)
        self._explorers.put(explorer)
        return found

    def _submit(self, job: tuple[Any, ...], report: Report) -> Any:
        future: concurrent.futures.Future[Explored[Any]] = concurrent.futures.Future()
        future.set_result(self._explore(*job, report))
        return future

    def start(
        self, subtrees: list[Subtree], objective: float, limit: Limit, budget: float, report: Report, ticket: Ticket
    ) -> None:
        future = self._submit((subtrees, objective, limit, budget), report)
        self._jobs[future] = ticket
        future.add_done_callback(self._done.put)

    def _result(self, future: Any) -> Explored[Any]:
        return future.result()

    def ended(self, abandoning: bool) -> list[tuple[Any, ...]]:
        """The result and the ticket of a job that ends within a moment, if any. `abandoning` asks not to wait."""
        try:
            future = self._done.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return []
        return [(self._result(future), self._jobs.pop(future))] if future in self._jobs else []

    def close(self) -> None:
        """Release the threads, or the cluster."""


class Threads(Workers):
    """The explorers are compiled, and hold no lock on the interpreter while they work."""

    def __init__(self, search: Search[Any], logs_nodes: bool, size: int) -> None:
        super().__init__(search, logs_nodes)
        self.size, self._pool = size, concurrent.futures.ThreadPoolExecutor(size)
        self._limits = threadpool_limits(1)  # each core has its own subtree already

    def _submit(self, job: tuple[Any, ...], report: Report) -> Any:
        return self._pool.submit(self._explore, *job, report)

    def close(self) -> None:
        self._pool.shutdown(wait=False)
        self._limits.restore_original_limits()


def connect(scheduler: str) -> Any:
    """A Dask client, which the caller must close."""
    try:
        import distributed
    except ImportError:
        raise UnsupportedError('a scheduler needs the `dask` extra: pip install ".[dask]" in a clone') from None
    try:
        return distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None


_on_this_worker = threading.local()


def _explore_remotely(name: str, search: Search[Any], logs_nodes: bool, job: Callable[[], Any]) -> Explored[Any]:
    if getattr(_on_this_worker, "name", None) != name:
        _on_this_worker.name, _on_this_worker.explorer = name, search.explorer(logs_nodes)
    return explore(search, _on_this_worker.explorer, *job())


class Cluster(Workers):
    """The search's data goes to each worker once. Dask runs a lost worker's job again on another."""

    is_remote = True
    JOBS_A_THREAD = 2  # so that a worker has its next job while the last one's result is on its way

    def __init__(self, search: Search[Any], logs_nodes: bool, client: Any) -> None:
        super().__init__(search, logs_nodes)
        self._client, self._name, self._subtrees = client, uuid.uuid4().hex, dict[Any, list[Subtree]]()
        if not client.nthreads():
            raise InputError("the Dask scheduler has no worker; start one with `dask worker ADDRESS`")
        self._send()

    def _send(self) -> None:
        self._data = self._client.scatter([self.search], broadcast=True, hash=False)[0]
        self.size = self.JOBS_A_THREAD * max(1, sum(self._client.nthreads().values()))

    def _submit(self, job: tuple[Any, ...], report: Report) -> Any:
        if self._data.status != "finished":  # every worker that held it is gone
            self._send()
        future = self._client.submit(
            _explore_remotely, self._name, self._data, self.logs_nodes, lambda: job, pure=False
        )
        self._subtrees[future] = job[0]
        return future

    def _result(self, future: Any) -> Explored[Any]:
        from distributed import KilledWorker

        untouched = Explored[Any](float("inf"), open=self._subtrees.pop(future))
        try:
            return future.result() if future.done() else untouched
        except (KilledWorker, concurrent.futures.CancelledError):
            return untouched

    def ended(self, abandoning: bool) -> list[tuple[Any, ...]]:
        if not abandoning:
            return super().ended(abandoning)
        return [(self._result(future), self._jobs.pop(future)) for future in list(self._jobs)]

    def close(self) -> None:
        self._client.cancel(list(self._jobs))
