"""Ctrl-C in a supervised child process.

One press reaches the child several times: from the terminal, and passed on by the parent, at any later moment. So the
child cannot count presses. The parent hears each of them once, and marks a second one in memory that both share.
"""

import atexit
import contextlib
import mmap
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType

from ..clock import SECOND_PRESS_SECONDS, Clock

RETRY_SECONDS = 0.05
SIGNALLED = 128  # a shell's exit code for a program that a signal ended is this plus the signal's number

interrupted = threading.Event()  # set once Ctrl-C has aborted the program


class Presses:
    """Made before the fork. The parent notes each press, and the child asks whether there was a second."""

    def __init__(self) -> None:
        self._first_at: float | None = None
        self._shared_flag = mmap.mmap(-1, 1)

    def note(self) -> None:
        if self._first_at is None:
            self._first_at = time.monotonic()
        elif time.monotonic() > self._first_at + SECOND_PRESS_SECONDS:
            self._shared_flag[0] = 1

    @property
    def repeated(self) -> bool:
        return self._shared_flag[0] == 1


class Listener:
    """The child's handler. A first press stops the run in good order; a second, or one outside a run, aborts."""

    def __init__(self, presses: Presses) -> None:
        self._presses = presses
        self._running: Clock | None = None
        self._stopped_a_run = False

    def install(self) -> None:
        sys.unraisablehook = self._send_again_if_dropped
        signal.signal(signal.SIGUSR1, _relayed)
        signal.signal(signal.SIGINT, self)
        atexit.register(_ignore_late_copies)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self._running is not None:
            self._running.interrupt()
            self._stopped_a_run = True
        abort_was_dropped = interrupted.is_set()
        if self._presses.repeated or abort_was_dropped or not self._stopped_a_run:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            interrupted.set()
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def stopping_run(self, clock: Clock) -> Iterator[None]:
        """Send Ctrl-C to this clock. A run inside another run leaves the outer one in charge."""
        outer = self._running
        self._running = outer or clock
        try:
            yield
        finally:
            if clock.interrupted:  # perhaps by SCS, which hears Ctrl-C in our place
                self._stopped_a_run = True
            self._running = outer

    def _send_again_if_dropped(self, report: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised inside a finaliser."""
        if report.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGINT, self)
            threading.Timer(RETRY_SECONDS, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            sys.__unraisablehook__(report)


def _relayed(number: int, frame: FrameType | None) -> None:
    """SCS takes SIGINT for itself and can lose it between two checks, so the parent also sends SIGUSR1."""
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler):
        handler(signal.SIGINT, frame)


def _ignore_late_copies() -> None:
    """Python gives up its handlers as it shuts down, and a signal would then replace the exit code."""
    for number in (signal.SIGINT, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
