"""One deadline for a whole run, which Ctrl-C also brings forward."""

import contextlib
import enum
import math
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TypeVar

T = TypeVar("T")
OVERRUN_SECONDS = 1.0  # by which a step that cannot be cut short may pass the deadline
CUBES_A_SECOND = 5e9  # N³ over the seconds of one eigendecomposition, roughly
POLL_SECONDS = 0.05  # between two looks at Ctrl-C, while native code runs
ABORT_SECONDS = 5  # for native code to stop, once the run is aborted
SECOND_PRESS_SECONDS = 1.0  # a Ctrl-C that follows the first sooner than this counts as the same one

_Inbox = queue.SimpleQueue[Callable[[], None]]
_idle: list[_Inbox] = []
_own = threading.local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _helper() -> _Inbox:
    """An idle helper thread's inbox. Threads are reused: SCIP's CppAD crashes once it has seen some dozens of them."""
    with contextlib.suppress(IndexError):
        return _idle.pop()
    inbox: _Inbox = queue.SimpleQueue()

    def serve() -> None:
        _own.inbox = inbox
        while True:
            inbox.get()()

    threading.Thread(target=serve, daemon=True).start()
    return inbox


class Ending(enum.Enum):
    """Why a run ended. Code tests this, never the text of a message."""

    FINISHED = "finished"
    TIME_LIMIT = "stopped at the time limit"
    CTRL_C = "stopped by Ctrl-C"
    OWN_LIMIT = "stopped at a limit of the method or solver"


class Clock:
    """Time left for a run. Every loop and solver that could run long asks it whether to stop."""

    def __init__(self, seconds: float | None = None, parent: "Clock | None" = None) -> None:
        self._start = time.perf_counter()
        self._seconds = math.inf if seconds is None else seconds
        self._parent = parent
        self._interrupted_at: float | None = None

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(0.0, self._seconds - self.elapsed)

    def allows(self, seconds: float) -> bool:
        """Whether a step that cannot be cut short, and should take about so long, may begin."""
        return seconds <= self.remaining + OVERRUN_SECONDS

    def allows_decomposing(self, order: int) -> bool:
        """The same for the eigenvectors or the inverse of a dense matrix."""
        return self.allows(order**3 / CUBES_A_SECOND)

    @property
    def expired(self) -> bool:
        return self.remaining <= 0

    @property
    def interrupted(self) -> bool:
        return self._interrupted_at is not None or (self._parent is not None and self._parent.interrupted)

    @property
    def ending(self) -> Ending | None:
        """Why the run must stop now, if it must."""
        if self.interrupted:
            return Ending.CTRL_C
        return Ending.TIME_LIMIT if self.expired else None

    def give_up(self) -> None:
        """Count the limit as reached, because it cut a stage short, although some time was left for the next."""
        self._seconds = min(self._seconds, self.elapsed)

    def interrupt(self) -> None:
        if self._parent is not None:
            self._parent.interrupt()
        elif self._interrupted_at is None:
            self._interrupted_at = self.elapsed

    def share(self, fraction: float, at_most: float = math.inf) -> "Clock":
        """A clock for one stage, which may use this fraction of what is left."""
        return Clock(min(self.remaining * fraction, at_most), self)

    @contextlib.contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """Let Ctrl-C stop the run in good order. A second one, a second or more later, aborts it."""

        def handle(number: int, frame: FrameType | None) -> None:
            if self._interrupted_at is not None and self.elapsed > self._interrupted_at + SECOND_PRESS_SECONDS:
                raise KeyboardInterrupt
            self.interrupt()

        before = signal.getsignal(signal.SIGINT)
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and before is signal.default_int_handler:
            signal.signal(signal.SIGINT, handle)
            try:
                yield
            finally:
                signal.signal(signal.SIGINT, before)
        elif in_main_thread and hasattr(before, "stopping_run"):  # the command line's handler
            with before.stopping_run(self):  # type: ignore[union-attr]
                yield
        else:  # an application's own handler is left in charge
            yield

    def watch(self, work: Callable[[], T], stop: Callable[[], object]) -> T:
        """Run native code beside this thread, which stays free to hear Ctrl-C and then calls `stop`."""
        results: list[T] = []
        errors: list[BaseException] = []
        done = threading.Event()

        def run() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            finally:
                _idle.append(_own.inbox)
                done.set()

        _helper().put(run)
        try:
            while not done.wait(POLL_SECONDS):
                if self.interrupted:
                    stop()
        except BaseException:
            stop()
            done.wait(ABORT_SECONDS)
            raise
        if errors:
            raise errors[0]
        return results[0]
