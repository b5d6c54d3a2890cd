"""The workers of a Dask cluster, as explorers of subtrees."""

import collections
import math
import pickle
import queue
import threading
import uuid
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING

import cloudpickle

from .cluster import ANSWER_SECONDS, Cluster, guarded
from .trees import Explored, Job, Key, Report, Search, T, explore
from .workers import POLL_SECONDS, Ended, Workers

if TYPE_CHECKING:
    from distributed import Future

JOBS_A_THREAD = 2  # so that a worker has its next job while the last one's result is on its way
MOST_LOSSES = 3  # of one subtree with its worker, as Dask itself allows by default

_of_this_thread = threading.local()


def _explore_remotely(name: str, logs_nodes: bool, job: Job, pickled_search: bytes) -> Explored:
    """A worker's thread keeps its explorer from one job of the search `name` to the next."""
    if getattr(_of_this_thread, "name", None) != name:
        _of_this_thread.search = pickle.loads(pickled_search)
        _of_this_thread.explorer = _of_this_thread.search.explorer(logs_nodes)
        _of_this_thread.name = name
    return explore(_of_this_thread.search, _of_this_thread.explorer, job)


class RemoteWorkers(Workers[T]):
    """The search's data goes to each worker once, and to one that joins later when it is first seen.

    A job that is lost comes back with its subtrees untouched, so the bound stays valid whatever the cluster does.
    """

    is_remote = True

    def __init__(self, search: Search[T], logs_nodes: bool, cluster: Cluster) -> None:
        super().__init__(search, logs_nodes)
        self._cluster = cluster
        self._name = uuid.uuid4().hex
        self._data: Future | None = None
        self._holders: set[str] = set()  # the workers that were sent the data
        self._demand: Future | None = None
        self._running: dict[Future, tuple[Job, Explored[T]]] = {}
        self._unsent: list[Ended[T]] = []  # the jobs that Dask did not take
        self._finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._losses: collections.Counter[Key] = collections.Counter()
        self.size = 0  # until the first look at the cluster

    @property
    def busy(self) -> int:
        return len(self._running) + len(self._unsent)

    @property
    def has_failed(self) -> bool:
        return self._cluster.failure is not None

    def _fail(self, error: Exception) -> None:
        if self._cluster.client.status != "running":
            self._cluster.fail("the connection to the Dask scheduler was lost")
        elif isinstance(error, ImportError):
            self._cluster.fail(str(error))
        else:
            self._cluster.fail(f"the search ended on the Dask cluster with {type(error).__name__}: {error}")

    def _follow_the_cluster(self) -> None:
        """Take as many jobs as there are workers for, and see that these have the data."""
        cluster = self._cluster
        cluster.look()
        self.size = JOBS_A_THREAD * sum(cluster.threads.values())
        if self.has_failed:
            return
        if not cluster.threads:  # an adaptive cluster starts a worker only for a task
            self._demand = self._demand or cluster.client.submit(int, pure=False)
            return
        self._demand = None
        if self._data is None or self._data.status != "finished" or not self._holders >= cluster.threads.keys():
            self._send_data()

    def _send_data(self) -> None:
        client = self._cluster.client
        try:
            if self._data is None or self._data.status != "finished":  # every worker that held it is gone
                (self._data,) = client.scatter([cloudpickle.dumps(self.search)], hash=False, timeout=ANSWER_SECONDS)
            client.replicate([self._data])
            self._holders = set(self._cluster.threads)
        except (OSError, ValueError, KeyError, AssertionError):  # a worker left meanwhile, which the next look shows
            self.size = 0

    def start(self, job: Job, report: Report[T], ticket: Explored[T]) -> None:
        task = guarded(_explore_remotely, self._name, self.logs_nodes, job)
        try:
            future = self._cluster.client.submit(task, self._data, key=f"mkm-{uuid.uuid4().hex}")
        except Exception as error:
            self._unsent.append((self._lost(job, error), ticket))
            return
        self._running[future] = (job, ticket)
        future.add_done_callback(self._finished.put)

    def _lost(self, job: Job, error: Exception) -> Explored[T]:
        """Dask runs a dead worker's job again, but cancels it if that worker had the only copy of the data."""
        from distributed import KilledWorker

        keys = [subtree.key for subtree in job.subtrees]
        self._losses.update(keys)
        is_lost = isinstance(error, CancelledError | TimeoutError)
        if isinstance(error, KilledWorker) or (is_lost and max(map(self._losses.__getitem__, keys)) > MOST_LOSSES):
            self._cluster.fail("a subtree killed each Dask worker that it met, perhaps for want of memory")
        elif not is_lost:
            self._fail(error)
        return Explored(math.inf, open=job.subtrees)

    def _collect(self, future: "Future") -> Ended[T]:
        job, ticket = self._running.pop(future)
        try:
            found = future.result(timeout=ANSWER_SECONDS)
        except Exception as error:
            return self._lost(job, error), ticket
        for subtree in job.subtrees:
            self._losses.pop(subtree.key, None)
        return found, ticket

    def _abandon(self) -> list[Ended[T]]:
        """What is ready is taken. Dask cancels the other jobs, since nothing refers to them any more."""
        ended = []
        for future in list(self._running):
            if future.status == "finished" and not self.has_failed:
                ended.append(self._collect(future))
            else:
                job, ticket = self._running.pop(future)
                ended.append((Explored(math.inf, open=job.subtrees), ticket))
                future.release()
        return ended

    def ended(self, abandoning: bool) -> list[Ended[T]]:
        if self._unsent:
            return [self._unsent.pop()]
        if abandoning or self.has_failed:
            return self._abandon()
        try:
            self._follow_the_cluster()
        except Exception as error:
            self._fail(error)
        try:
            future = self._finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return []
        return [self._collect(future)] if future in self._running else []

    def close(self) -> None:
        for future in self._running:
            future.release()
