"""Tasks on a Dask cluster. Even there each gets a process of its own, or a crash would take the Dask worker down."""

import queue
import threading
from collections.abc import Generator
from typing import TYPE_CHECKING

from ..child import Worker
from ..errors import InputError, SolverError
from ..methods.driver.cluster import LOOK_SECONDS, Cluster, connect, guarded
from .task import Row, Task, row_from

if TYPE_CHECKING:
    from distributed import Future

WAITING_TASKS = 256  # beyond one for each thread: enough for an adaptive cluster to grow on, and little memory
_IDLE: "queue.SimpleQueue[Worker]" = queue.SimpleQueue()


def _on_dask_worker(payload: bytes, timeout: float | None) -> Row:
    """Dask cannot stop a task that has begun. So this one watches whether it is still wanted, and stops its process."""
    from distributed import get_worker

    dask_worker = get_worker()
    key = dask_worker.get_current_task()
    try:
        worker = _IDLE.get_nowait()
    except queue.Empty:
        worker = Worker()
    is_done = threading.Event()
    is_cancelled = threading.Event()

    def watch() -> None:
        while not is_done.wait(LOOK_SECONDS):
            if getattr(dask_worker.state.tasks.get(key), "state", "cancelled") == "cancelled":
                is_cancelled.set()
                worker.close()
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        return row_from(worker, payload, timeout)
    finally:
        is_done.set()
        watcher.join()
        if not is_cancelled.is_set():
            _IDLE.put(worker)


def _row_of(future: "Future", scheduler: str) -> Row:
    try:
        return future.result()
    except ImportError as error:  # of a worker that joined late
        raise InputError(f"cannot use the cluster at {scheduler}: {error}") from None
    except Exception as error:
        return {"status": "crashed", "note": f"Dask lost the task: {error}"}


def on_dask(tasks: dict[int, Task], scheduler: str) -> Generator[tuple[int, Row], None, None]:
    """Each task's place and row, as they come. Closing the client, as Ctrl-C does, cancels all that is left."""
    unsent = list(reversed(tasks))
    places: dict[Future, int] = {}
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    with connect(scheduler) as client:
        cluster = Cluster(client)
        run = guarded(_on_dask_worker)
        while unsent or places:
            cluster.look()
            if cluster.failure:
                raise SolverError(f"{cluster.failure}. {len(unsent) + len(places)} runs were not made.")
            while unsent and len(places) < sum(cluster.threads.values()) + WAITING_TASKS:
                at = unsent.pop()
                future = client.submit(run, tasks[at].payload(), tasks[at].timeout, pure=False)
                places[future] = at
                future.add_done_callback(finished.put)
            try:
                future = finished.get(timeout=LOOK_SECONDS)
            except queue.Empty:
                continue
            yield places.pop(future), _row_of(future, scheduler)
