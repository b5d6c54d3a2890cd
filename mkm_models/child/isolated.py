"""Running a solver that we cannot stop from outside in a process of its own, which we can."""

import contextlib
import os
import pickle
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from typing import NoReturn, TypeVar

from ..clock import Clock
from ..errors import MKMError, SolverError
from .process import Child, Crashed, Hung, Link, how_it_ended, kill_family

T = TypeVar("T")
GRACE_SECONDS = 1.5  # for a solver to stop by its own time limit, and again to answer Ctrl-C
POLL_SECONDS = 0.02


def _listen_from_another_process(parent: Link) -> None:
    """A busy solver may let no thread of ours run, so it takes a process to notice that the parent is gone."""
    group = os.getpid()
    if os.fork() == 0:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        parent.outgoing.close()
        parent.incoming.read(1)
        kill_family(group)
        os._exit(0)


def _on_ctrl_c(stop: Callable[[], None]) -> None:
    """A thread calls `stop`, since Python runs no handler while the main one is inside a solver."""
    heard, hearing = os.pipe()
    os.set_blocking(hearing, False)
    signal.signal(signal.SIGINT, lambda number, frame: None)
    signal.set_wakeup_fd(hearing)

    def listen() -> None:
        os.read(heard, 1)
        stop()

    threading.Thread(target=listen, daemon=True).start()


def _answer(work: Callable[[], object], stop: Callable[[], None], folder: str, parent: Link) -> NoReturn:
    try:
        os.setsid()  # it leads a new group of processes, which holds all that it starts and nothing else
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        _listen_from_another_process(parent)
        tempfile.tempdir = folder
        _on_ctrl_c(stop)
        try:
            result = work()
        except MKMError as error:
            result = error
        except Exception as error:
            result = SolverError(f"the solver's process failed: {type(error).__name__}: {error}")
        if sys.stdout is not None:
            sys.stdout.flush()
        parent.send(pickle.dumps(result))
    finally:
        os._exit(0)


def _wait(child: Child, clock: Clock) -> bytes | None:
    """The child's answer. It gets a grace after the limit, then Ctrl-C, and another grace. None if it gave none."""
    with contextlib.suppress(Hung):
        return _receive_until(child, clock)
    with contextlib.suppress(Hung):
        return _receive_until(child, Clock(GRACE_SECONDS, clock))  # which Ctrl-C ends at once
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGINT)
    with contextlib.suppress(Hung):
        return child.link.receive(GRACE_SECONDS)
    return None


def _receive_until(child: Child, clock: Clock) -> bytes | None:
    while not clock.expired:
        with contextlib.suppress(Hung):
            return child.link.receive(POLL_SECONDS)
    return child.link.receive(0)


def isolated(work: Callable[[], T], stop: Callable[[], None], name: str, clock: Clock) -> T | None:
    """The result of `work`, or None if it had to be killed. Nothing that it starts outlives this call, or us.

    `stop` is called in the child, to ask the solver `name` to stop. This needs `CAN_FORK`.
    """
    with tempfile.TemporaryDirectory(prefix="mkm-", ignore_cleanup_errors=True) as folder:
        child = Child.fork(partial(_answer, work, stop, folder))
        try:
            answer = _wait(child, clock)
        finally:
            exit_code = child.kill()
    if answer is None and clock.expired:
        return None
    if answer is None:
        raise Crashed(f"{name} crashed or gave no answer ({how_it_ended(exit_code)})")
    result = pickle.loads(answer)
    if isinstance(result, MKMError):
        raise result
    return result
