"""Running the program in a child process, so that a solver's crash ends in a message instead of silence."""

import contextlib
import json
import os
import signal
import sys
import threading
from collections.abc import Callable

from .interrupts import Listener, Presses, interrupted


def _usable_streams() -> None:
    """A closed stream swallows its text, and a character that a stream cannot encode is written as an escape."""
    for name in ("stdin", "stdout", "stderr"):  # in this order, so that each gets its usual descriptor
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")


def _child(work: Callable[[], None], lifeline: int, presses: Presses) -> None:
    def die_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=die_with_parent, daemon=True).start()
    Listener(presses).install()
    try:
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        work()
    except (Exception, KeyboardInterrupt):
        if not interrupted.is_set() or os.environ.get("MKM_DEBUG"):
            raise
        print("error: interrupted", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)


def supervised(work: Callable[[], None]) -> int:
    """The exit code of `work`. Only Linux forks safely here; elsewhere it simply runs."""
    _usable_streams()
    if sys.platform != "linux" or threading.active_count() > 1 or "--help" in sys.argv:
        work()
        return 0
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGUSR1))  # until each process has its handlers
    lifeline, held = os.pipe()
    presses = Presses()
    sys.stdout.flush()
    if not (child := os.fork()):
        os.close(held)
        _child(work, lifeline, presses)
        return 0

    def pass_on(number: int, frame: object) -> None:
        if number == signal.SIGINT:
            presses.note()
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, number)
            if number == signal.SIGINT:
                os.kill(child, signal.SIGUSR1)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    if code >= 0 or -code in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
        return code if code >= 0 else 128 - code
    cause = "it was killed, perhaps for lack of memory" if -code == signal.SIGKILL else "a solver crashed"
    message = f"{cause} ({signal.Signals(-code).name}). Existing output files are whole. Try another --solver."
    print(f"error: {message}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"status": "unknown", "ok": False, "error": message}))
    return 1
