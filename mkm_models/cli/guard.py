"""Running the program in a child process, so that a solver's crash ends in a message instead of silence."""

import contextlib
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any


def _child(work: Callable[[], None], lifeline: int) -> None:
    def die_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    def first_interrupt(number: int, frame: object) -> None:
        """A terminal's Ctrl-C arrives more than once: directly, and passed on by the parent."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise KeyboardInterrupt

    def relayed(number: int, frame: Any) -> None:
        """SCS takes SIGINT for itself and can lose it between two checks, so the parent also sends this signal."""
        if callable(handler := signal.getsignal(signal.SIGINT)):
            handler(signal.SIGINT, frame)

    signal.signal(signal.SIGUSR1, relayed)
    threading.Thread(target=die_with_parent, daemon=True).start()
    first_interrupt.raises_keyboard_interrupt = True  # type: ignore[attr-defined]
    signal.signal(signal.SIGINT, first_interrupt)
    work()


def supervised(work: Callable[[], None]) -> int:
    """The exit code of `work`. Only Linux forks safely here; elsewhere it simply runs."""
    if sys.platform != "linux" or threading.active_count() > 1 or "--help" in sys.argv:
        work()
        return 0
    lifeline, held = os.pipe()
    sys.stdout.flush()
    if not (child := os.fork()):
        os.close(held)
        _child(work, lifeline)
        return 0

    def pass_on(number: int, frame: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, number)
            if number == signal.SIGINT:
                os.kill(child, signal.SIGUSR1)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code >= 0 or -code in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
        return code if code >= 0 else 128 - code
    cause = "it was killed, perhaps for lack of memory" if -code == signal.SIGKILL else "a solver crashed"
    message = f"{cause} ({signal.Signals(-code).name}). Existing output files are whole. Try another --solver."
    print(f"error: {message}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"status": "unknown", "ok": False, "error": message}))
    return 1
