"""The connection to a Dask cluster: whether it can run our code, and whether it is still there."""

import functools
import importlib
import pickle
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import cloudpickle

from ..._version import __version__
from ...clock import Clock
from ...errors import InputError, UnsupportedError

if TYPE_CHECKING:
    from distributed import Client

R = TypeVar("R")
PACKAGE = __name__.partition(".")[0]
ANSWER_SECONDS = 10  # for the scheduler to answer
WORKER_SECONDS = 30  # for a worker to come, when there is none
LOOK_SECONDS = 0.25  # between two counts of the workers


def guarded(function: Callable[..., R], *arguments: object, where: str = "a Dask worker") -> Callable[..., R]:
    """The call as a Dask task, which raises ImportError on a machine that lacks this very version of the package.

    The task is a closure, so it is sent by value, and needs nothing of ours until it has looked. Whatever the task is
    given comes after the `arguments`.
    """
    ours = __version__
    package = PACKAGE
    call = cloudpickle.dumps(functools.partial(function, *arguments))

    def task(*more: object) -> "R":  # in quotes, or the task would refer to this module
        try:
            theirs = importlib.import_module(package).__version__
        except ImportError as error:
            raise ImportError(f"{where} cannot import mkm-models ({error}); install version {ours} there") from None
        if theirs != ours:
            raise ImportError(f"{where} has mkm-models {theirs}, and this program has {ours}; they must be the same")
        return pickle.loads(call)(*more)

    return task


def _require_same_package(client: "Client") -> None:
    """Dask unpickles every task on the scheduler, so that needs the package too."""
    client.run_on_scheduler(guarded(int, where="the Dask scheduler"))
    for answer in client.run(guarded(int), on_error="return").values():
        if isinstance(answer, ImportError):  # any other error is of a worker that has just left
            raise answer


def connect(scheduler: str) -> "Client":
    """A Dask client, which the caller must close. The scheduler and its present workers have our version."""
    try:
        import distributed
    except ImportError:
        raise UnsupportedError('a scheduler needs the `dask` extra: pip install ".[dask]" in a clone') from None
    try:
        client = distributed.Client(scheduler, timeout=ANSWER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    try:
        _require_same_package(client)
    except (ImportError, OSError) as error:
        client.close()
        raise InputError(f"cannot use the cluster at {scheduler}: {error}") from None
    return client


class Cluster:
    """Keeps count of a client's workers. Once there is a `failure`, nothing more should be asked of it."""

    def __init__(self, client: "Client") -> None:
        self.client = client
        self.failure: str | None = None
        self.threads: dict[str, int] = {}  # of each worker, by its address
        self._since_look: Clock | None = None
        self._since_worker = Clock()

    def fail(self, cause: str) -> None:
        self.failure = self.failure or cause

    def look(self) -> None:
        """Count the workers, unless that was done a moment ago. Call it often while waiting for the cluster."""
        if self.failure or (self._since_look is not None and self._since_look.elapsed < LOOK_SECONDS):
            return
        had_worker = bool(self.threads)
        try:
            if self.client.status != "running":
                raise ConnectionError
            self.threads = self.client.nthreads(callback_timeout=ANSWER_SECONDS)
        except (OSError, AttributeError, RuntimeError):  # the last two if the client closes meanwhile
            self.fail("the connection to the Dask scheduler was lost")
        self._since_look = Clock()
        if had_worker or self.threads:
            self._since_worker = Clock()
        elif self._since_worker.elapsed > WORKER_SECONDS:
            advice = "start one with `dask worker ADDRESS`"
            self.fail(f"the Dask scheduler has had no worker for {WORKER_SECONDS} seconds; {advice}")

    def wait_for_worker(self, clock: Clock) -> None:
        """Until there is one, or the `clock` has run out. Raises InputError if none comes."""
        self.look()
        if not self.threads and not self.failure:
            demand = self.client.submit(int, pure=False)  # an adaptive cluster starts a worker only for a task
            while not (self.threads or self.failure or clock.expired):
                time.sleep(LOOK_SECONDS)
                self.look()
            demand.release()
        if self.failure:
            raise InputError(self.failure)
