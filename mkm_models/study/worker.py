"""A process that runs tasks for the runner, so that a crashed or hung solver takes nothing else with it."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from typing import IO, Any

import psutil

from ..errors import InputError
from ..spelling import on_command_line

_SINGLE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
STARTING_SECONDS = 120
OWN_GROUP_ON_WINDOWS = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def _kill_descendants(pid: int) -> None:
    """Such as a solver that is a program of its own."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


def _listen(stream: IO[bytes], inbox: "queue.Queue[Any]") -> None:
    """Pass on each message from the other process, and None once it is gone."""
    with contextlib.suppress(EOFError, OSError, ValueError, pickle.UnpicklingError), stream:
        while True:
            inbox.put(pickle.load(stream))
    inbox.put(None)


def serve() -> None:
    """The worker's main loop. It ends with its parent, even in the middle of a task."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows a library cannot load while a thread waits on this one
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # for solvers' banners
    inbox: queue.Queue[Any] = queue.Queue()

    def listen() -> None:
        _listen(requests, inbox)
        _kill_descendants(os.getpid())
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    reply: Any = "ready"
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        if (payload := inbox.get()) is None:
            return
        try:
            function, arguments, command_line = pickle.loads(payload)
            with on_command_line(command_line):
                reply = function(*arguments)
        except InputError as error:
            reply = {"status": "error", "note": str(error), "refusal": str(error)}
        except Exception as error:
            reply = {"status": "error", "note": f"{type(error).__name__}: {error}"}


class Worker:
    """The parent's handle on one process, which is started on demand and again after any failure."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.inbox: queue.Queue[Any] = queue.Queue()
        self.closed = False

    def _start(self) -> None:
        environment = (
            _SINGLE_THREAD | dict(os.environ) | {"PYTHONPATH": os.pathsep.join(p or os.getcwd() for p in sys.path)}
        )
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # with the next line: Ctrl-C is the parent's to handle
            creationflags=OWN_GROUP_ON_WINDOWS,
        )
        self.inbox = queue.Queue()
        threading.Thread(target=_listen, args=(self.process.stdout, self.inbox), daemon=True).start()
        self.inbox.get(timeout=STARTING_SECONDS)

    def run(self, payload: bytes, timeout: float | None) -> dict[str, Any]:
        """The task's result, or a row with the status "crashed" or "hung"."""
        try:
            if not self.closed and (self.process is None or self.process.poll() is not None):
                self._start()
            if not self.closed and self.process is not None and self.process.stdin is not None:
                pickle.dump(payload, self.process.stdin)
                self.process.stdin.flush()
                if (reply := self.inbox.get(timeout=timeout)) is not None:
                    return reply
        except queue.Empty:
            self.stop()
            return {"status": "hung", "note": "it ran far past its time limit, and was killed"}
        except (OSError, ValueError):
            pass
        return {"status": "crashed", "note": f"its process died with exit code {self.stop()}"}

    def stop(self) -> int | None:
        process, self.process = self.process, None
        if process is None:
            return None
        _kill_descendants(process.pid)
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        with contextlib.suppress(OSError):
            process.stdin and process.stdin.close()
        return process.wait()

    def close(self) -> None:
        self.closed = True
        self.stop()
