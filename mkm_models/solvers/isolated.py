"""Running a solver that we cannot stop from outside in a process of its own, which we can."""

import contextlib
import os
import pickle
import select
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from typing import NoReturn, TypeVar

from ..clock import Clock
from ..errors import MKMError, SolverError

T = TypeVar("T")
AVAILABLE = sys.platform == "linux"  # elsewhere a process with threads cannot fork safely
GRACE_SECONDS = 1.5  # for a solver to stop by its own time limit, and again to answer Ctrl-C
POLL_SECONDS = 0.02


def _end_group_with(lifeline: int, group: int) -> NoReturn:
    """A process that only waits for the program to end, since a busy solver may let no thread of ours run."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.read(lifeline, 1)
    os.killpg(group, signal.SIGKILL)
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


def _child(work: Callable[[], object], stop: Callable[[], None], answer: int, lifeline: int, folder: str) -> NoReturn:
    try:
        os.setsid()  # it leads a new group of processes, which holds all that it starts and nothing else
        group = os.getpid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if not os.fork():
            os.close(answer)
            _end_group_with(lifeline, group)
        tempfile.tempdir = folder
        _on_ctrl_c(stop)
        try:
            result = work()
        except MKMError as error:
            result = error
        except Exception as error:
            result = SolverError(f"the solver's process failed: {type(error).__name__}: {error}")
        sys.stdout.flush()
        with open(answer, "wb") as stream:
            pickle.dump(result, stream)
    finally:
        os._exit(0)


def _wait(answer: int, group: int, clock: Clock) -> bytes | None:
    """What the child wrote, or None if it answered neither its limit nor Ctrl-C."""
    overdue, ignoring = None, None
    while not select.select([answer], [], [], POLL_SECONDS)[0]:
        if overdue is None and clock.expired:
            overdue = Clock(GRACE_SECONDS, clock)  # which Ctrl-C ends at once
        if ignoring is None and overdue is not None and overdue.expired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGINT)
            ignoring = Clock(GRACE_SECONDS)
        if ignoring is not None and ignoring.expired:
            return None
    with open(answer, "rb", closefd=False) as stream:
        return stream.read()


def isolated(work: Callable[[], T], stop: Callable[[], None], name: str, clock: Clock) -> T | None:
    """The result of `work`, or None if it had to be killed. Nothing that it starts outlives this call, or us."""
    (answer, answering), (lifeline, held) = os.pipe(), os.pipe()
    sys.stdout.flush()
    with tempfile.TemporaryDirectory(prefix="mkm-", ignore_cleanup_errors=True) as folder:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of our idle helper threads
            child = os.fork()
        if not child:
            os.close(held)
            _child(work, stop, answering, lifeline, folder)
        try:
            os.close(answering)
            written = _wait(answer, child, clock)
        finally:
            os.kill(child, signal.SIGKILL)  # it may not have made its group yet
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            for descriptor in (answer, lifeline, held):
                os.close(descriptor)
    if not written and clock.expired:
        return None
    if not written:
        raise SolverError(f"{name} crashed or gave no answer (exit code {code})")
    if isinstance(result := pickle.loads(written), MKMError):
        raise result
    return result
