"""Starting a child process, talking to it, and ending it.

Two pipes join the processes, and a thread on each side reads its pipe. So each learns at once that the other is gone,
on every system and however many files are open, and a child then ends itself with all that it has started.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import IO, NoReturn

from ..errors import SolverError

CAN_FORK = sys.platform == "linux"  # elsewhere a process with threads cannot fork safely
_OWN_GROUP_ON_WINDOWS = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


class Crashed(SolverError):
    """A child process ended without an answer."""


class Hung(SolverError):
    """A child process gave no answer in time."""


class Link:
    """One end of the two pipes. A message is a string of bytes."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], when_gone: Callable[[], None] | None = None) -> None:
        self.incoming = incoming
        self.outgoing = outgoing
        self._when_gone = when_gone
        self._inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def listen(self) -> None:
        threading.Thread(target=self._fill_inbox, daemon=True).start()

    def _fill_inbox(self) -> None:
        with contextlib.suppress(EOFError, OSError, ValueError, pickle.UnpicklingError), self.incoming:
            while True:
                self._inbox.put(pickle.load(self.incoming))
        if self._when_gone is not None:
            self._when_gone()
        self._inbox.put(None)

    def send(self, message: bytes) -> None:
        """A message to a process that is gone is dropped, and `receive` then says so."""
        with contextlib.suppress(OSError, ValueError):
            pickle.dump(message, self.outgoing)
            self.outgoing.flush()

    def receive(self, timeout: float | None = None) -> bytes | None:
        """The next message, or None if the other process is gone. Raises `Hung` once the seconds have passed."""
        try:
            return self._inbox.get(timeout=timeout if timeout is None else min(timeout, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise Hung("it ran far past its time limit, and was killed") from None


def kill_family(leader: int) -> None:
    """Kill a process that leads a group, and all that it has started, such as a solver that is a program."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
        return
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process(leader)
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.Error):
                member.kill()


def _end_with_parent() -> NoReturn:
    kill_family(os.getpid())
    os._exit(1)


def link_to_parent(incoming: int, outgoing: int) -> Link:
    """The child's end, from two descriptors. Once it listens, the child ends with its parent."""
    if hasattr(signal, "SIGCHLD"):  # if that were still ignored, the exit code of a solver's program would be lost
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    return Link(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"), _end_with_parent)


class Child:
    """The parent's handle on one process."""

    def __init__(self, pid: int, link: Link, process: "subprocess.Popen[bytes] | None" = None) -> None:
        self.pid = pid
        self.link = link
        self._process = process
        self._has_ended = False
        self._was_killed = False
        self._exit_code: int | None = None
        self._lock = threading.Lock()
        link.listen()

    @classmethod
    def fork(cls, main: Callable[[Link], NoReturn]) -> "Child":
        """A copy of this process, which runs `main` with its end of the link. It starts at once, with all our data."""
        from_parent, to_child = os.pipe()
        from_child, to_parent = os.pipe()
        if sys.stdout is not None:
            sys.stdout.flush()  # or both would print what is in the buffer
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of our idle helper threads
            pid = os.fork()
        if pid == 0:
            os.close(to_child)
            os.close(from_child)
            main(link_to_parent(from_parent, to_parent))
        os.close(from_parent)
        os.close(to_parent)
        return cls(pid, Link(os.fdopen(from_child, "rb"), os.fdopen(to_child, "wb")))

    @classmethod
    def spawn(cls, main: Callable[[], None], environment: Mapping[str, str]) -> "Child":
        """A fresh interpreter, which imports `main` and runs it. Its end of the link is its standard streams."""
        import_path = os.pathsep.join(folder or os.getcwd() for folder in sys.path)
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {main.__module__} import {main.__name__} as main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**environment, "PYTHONPATH": import_path},
            start_new_session=True,  # with the next line: it leads a group, and Ctrl-C is the parent's to handle
            creationflags=_OWN_GROUP_ON_WINDOWS,
        )
        assert process.stdout is not None and process.stdin is not None
        return cls(process.pid, Link(process.stdout, process.stdin), process)

    def has_ended(self, wait: bool = False) -> bool:
        if self._has_ended:
            return True
        if self._process is not None:
            code = self._process.wait() if wait else self._process.poll()
            self._has_ended = code is not None
            self._exit_code = None if _exit_codes_are_discarded() else code
            return self._has_ended
        try:
            ended, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
        except ChildProcessError:  # the system has collected it, since SIGCHLD is ignored
            self._has_ended = True
            return True
        if ended:
            self._has_ended = True
            self._exit_code = os.waitstatus_to_exitcode(status)
        return self._has_ended

    def wait(self) -> int | None:
        """Its exit code, which is negative for a signal, and None in a program that ignores SIGCHLD."""
        self.has_ended(wait=True)
        return self._exit_code

    def kill(self) -> int | None:
        """End it and all that it has started, from any thread. Gives the exit code as `wait` does."""
        with self._lock:
            if self._was_killed:  # by now its number may be another's
                return self._exit_code
            self._was_killed = True
            kill_family(self.pid)
            if self._process is None and not self.has_ended():  # a fork may not have made its group yet
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self.pid, signal.SIGKILL)
                kill_family(self.pid)
            with contextlib.suppress(OSError):
                self.link.outgoing.close()
            return self.wait()


def _exit_codes_are_discarded() -> bool:
    return hasattr(signal, "SIGCHLD") and signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN


def how_it_ended(exit_code: int | None) -> str:
    return "an unknown exit code" if exit_code is None else f"exit code {exit_code}"
