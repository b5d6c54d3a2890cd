"""Running the program in a child process, so that a solver's crash ends in a message instead of silence."""

import contextlib
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from .interrupts import SIGNALLED, Listener, Presses, interrupted
from .process import CAN_FORK, Child, Link


def _usable_streams() -> None:
    """A closed stream swallows its text, and a character that a stream cannot encode is written as an escape."""
    for name in ("stdin", "stdout", "stderr"):  # in this order, so that each gets its usual descriptor
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")


def _run(work: Callable[[], None], presses: Presses, parent: Link) -> NoReturn:
    parent.listen()
    Listener(presses).install()
    try:
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        work()
    except (Exception, KeyboardInterrupt):
        if not interrupted.is_set() or os.environ.get("MKM_DEBUG"):
            raise
        print("error: interrupted", file=sys.stderr)
        sys.exit(SIGNALLED + signal.SIGINT)
    sys.exit(0)


def _report_crash(number: int) -> None:
    cause = "it was killed, perhaps for lack of memory" if number == signal.SIGKILL else "a solver crashed"
    message = f"{cause} ({signal.Signals(number).name}). Existing output files are whole. Try another --solver."
    print(f"error: {message}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"status": "unknown", "ok": False, "error": message}))


def supervised(work: Callable[[], None]) -> int:
    """The exit code of `work`. Where a fork is not safe, it simply runs."""
    _usable_streams()
    if not CAN_FORK or threading.active_count() > 1 or "--help" in sys.argv:
        work()
        return 0
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # whoever started us may ignore it, which loses the exit code
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGUSR1))  # until each process has its handlers
    presses = Presses()
    child = Child.fork(partial(_run, work, presses))

    def pass_on(number: int, frame: object) -> None:
        if number == signal.SIGINT:
            presses.note()
        with contextlib.suppress(ProcessLookupError):
            os.kill(child.pid, number)
            if number == signal.SIGINT:
                os.kill(child.pid, signal.SIGUSR1)

    passed_on = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in passed_on:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    exit_code = child.wait()
    for number in passed_on:
        signal.signal(number, signal.SIG_IGN)
    assert exit_code is not None
    if exit_code >= 0:
        return exit_code
    if -exit_code in (*passed_on, signal.SIGPIPE):
        return SIGNALLED - exit_code
    _report_crash(-exit_code)
    return 1
