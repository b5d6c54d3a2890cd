"""Waiting for compiled code, within the time limit. Numba compiles each method once after installation."""

import threading
from collections.abc import Callable

from ...clock import Clock
from ..run import Run

COMPILING_SHARE = 0.7  # of the time left, to wait for the compiler on first use
LOADING_SECONDS = 1.5  # and at least this long, which is enough to load what is already compiled
POLLING_SECONDS = 0.02
COMPILING = (
    "the method was still being compiled, which happens once after installation; run this once with half a minute "
    "more, or with no time limit"
)

_loaders: dict[Callable[[], object], threading.Thread] = {}


def ready(run: Run, load: Callable[[], object]) -> bool:
    """Whether `load` ended in time. If not, the compiler goes on for as long as the program does."""
    if load not in _loaders:
        _loaders[load] = threading.Thread(target=load, daemon=True)
        _loaders[load].start()
    loader = _loaders[load]
    if not loader.is_alive():
        return True
    patience = Clock(max(COMPILING_SHARE * run.clock.remaining, LOADING_SECONDS), run.clock)
    with run.trace.during("loading compiled code; on first use that compiles it"):
        while loader.is_alive() and not patience.expired:
            loader.join(POLLING_SECONDS)
    return not loader.is_alive()
