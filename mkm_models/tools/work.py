"""The time that a tool has, its progress, and its calls of a solver."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from .. import solvers
from ..clock import Clock
from ..errors import InputError
from ..limits import within_memory
from ..standard import Form

Progress = Callable[[str], None]
DEFAULT_SECONDS = 60.0
FINE_GAP = 1e-6  # the tools compare optima, so they ask for more than a solve does


class UndecidedError(Exception):
    """Neither a proof nor a witness was found. The message says why, and the tool then answers "unknown"."""


@dataclass(frozen=True)
class Work:
    clock: Clock
    progress: Progress | None = None

    def say(self, stage: str) -> None:
        if self.progress is not None:
            self.progress(stage)

    def share(self, fraction: float) -> "Work":
        """The work of one stage, which may use this fraction of the time left."""
        return replace(self, clock=self.clock.share(fraction))

    def titled(self, title: str) -> "Work":
        return replace(self, progress=lambda stage: self.say(f"{title} {stage}"))

    def keep_time(self) -> None:
        if self.clock.ending is not None:
            raise UndecidedError(self.clock.ending.value)

    def solve(self, form: Form, solver: str | None = None, settings: solvers.Settings | None = None) -> solvers.Result:
        return solvers.run(form, solver, settings or solvers.Settings(gap=FINE_GAP), self.clock)

    def undecided(self, result: solvers.Result) -> UndecidedError:
        """Why this run settled nothing."""
        if self.clock.ending is not None:
            return UndecidedError(self.clock.ending.value)
        return UndecidedError(f"{result.solver} gave no answer that passes the check ({result.outcome.message})")


def check_time_limit(time_limit: float) -> None:
    if not time_limit >= 0:
        raise InputError(f"the time limit must be at least 0 seconds; got {time_limit}")


@contextlib.contextmanager
def working(time_limit: float, progress: Progress | None) -> Iterator[Work]:
    """Ctrl-C ends the work as the time limit does, with what is known by then."""
    check_time_limit(time_limit)
    clock = Clock(time_limit)
    with within_memory(), clock.catching_ctrl_c():
        yield Work(clock, progress)
