"""A process that runs one task after another, so that a crashed or hung solver takes nothing else with it."""

import os
import pickle
import threading
from collections.abc import Callable
from typing import TypeVar

from ..errors import SolverError
from ..spelling import COMMAND_LINE, on_command_line
from .process import Child, Crashed, Hung, how_it_ended, link_to_parent

T = TypeVar("T")
STARTING_SECONDS = 120
_SINGLE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def _pickled(value: object) -> bytes:
    """Functions and classes of a script or a plugin travel whole."""
    import cloudpickle

    return cloudpickle.dumps(value)


def _reply_to(request: bytes) -> bytes:
    """A pickled pair: whether the task returned, and its result or else its exception."""
    try:
        function, arguments, is_command_line = pickle.loads(request)
        with on_command_line(is_command_line):
            return _pickled((True, function(*arguments)))
    except Exception as error:
        try:
            reply = _pickled((False, error))
            pickle.loads(reply)
        except Exception:  # some libraries' exceptions cannot travel
            reply = _pickled((False, SolverError(f"{type(error).__name__}: {error}")))
        return reply


def serve() -> None:
    """The worker's main loop. It ends with its parent, even in the middle of a task."""
    parent = link_to_parent(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows a library cannot load while a thread waits on this one
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # for solvers' banners
    parent.listen()
    parent.send(b"ready")
    for request in iter(parent.receive, None):
        parent.send(_reply_to(request))


class Worker:
    """A fresh interpreter with one BLAS thread, which is started on demand and again after any failure."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def _ready_child(self) -> Child:
        with self._lock:
            if self._is_closed:
                raise Crashed("its process was closed")
            if self._child is not None and not self._child.has_ended():
                return self._child
            self._discard()
            child = Child.spawn(serve, _SINGLE_THREAD | dict(os.environ))
            self._child = child
        self._answer_of(child, STARTING_SECONDS)
        return child

    def _answer_of(self, child: Child, timeout: float | None) -> bytes:
        try:
            answer = child.link.receive(timeout)
        except (Hung, KeyboardInterrupt):
            child.kill()
            raise
        if answer is None:
            raise Crashed(f"its process died with {how_it_ended(child.kill())}")
        return answer

    def call(self, function: Callable[..., T], *arguments: object, timeout: float | None = None) -> T:
        """The function's result, or its exception. Raises `Crashed` if the process dies, and `Hung` after `timeout`."""
        request = _pickled((function, arguments, COMMAND_LINE.get()))
        child = self._ready_child()
        child.link.send(request)
        has_returned, result = pickle.loads(self._answer_of(child, timeout))
        if not has_returned:
            raise result
        return result

    def _discard(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child = None

    def close(self) -> None:
        """Kill the process and all that it has started. Another thread's `call` then raises `Crashed`."""
        with self._lock:
            self._is_closed = True
            self._discard()
