"""What a worker can say of its own run, beside the answer: the machine, the memory, the log, the files read."""

import base64
import contextlib
import ctypes
import functools
import os
import platform
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType

import psutil

from ..fingerprint import is_in_library, is_installed

LONGEST_LOG = 2_000_000  # bytes; of a longer log, the beginning and the end are kept
C_LIBRARY = "ucrtbase" if os.name == "nt" else None
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/")
NOT_DATA = ("importlib", "mkm_models.api", "mkm_models.study")  # what these modules read: code, or a licence
KIB = 1024
RESET_PEAK = "5"  # what Linux takes in /proc/self/clear_refs


def _linux_says(file: str, field: str) -> str | None:
    try:
        found = re.search(rf"^{field}\s*:\s*(.+)$", Path("/proc", file).read_text(), re.MULTILINE)
    except OSError:
        return None
    return found and found[1]


@functools.cache
def machine() -> str:
    """As a paper describes it. The host's name is no part of that."""
    processor = _linux_says("cpuinfo", "model name") or platform.processor() or platform.machine()
    memory = round(psutil.virtual_memory().total / KIB**3)
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return f"{processor}, {os.cpu_count()} cores, {memory} GB, {system}"


def forget_peak_memory() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text(RESET_PEAK)


def peak_megabytes() -> float | None:
    """Since `forget_peak_memory`. Only Linux tells."""
    peak = _linux_says("self/status", "VmHWM")
    return None if peak is None else round(int(peak.split()[0]) / KIB)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL(C_LIBRARY).fflush(None)


@contextlib.contextmanager
def captured_output() -> Iterator[Callable[[], str]]:
    """Yields a function that gives all that was printed so far, by Python, by C or by a child process."""
    with tempfile.TemporaryFile() as file:

        def printed() -> str:
            _flush()
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            if size <= LONGEST_LOG:
                return file.read().decode(errors="replace")
            beginning = file.read(LONGEST_LOG // 2)
            file.seek(size - LONGEST_LOG // 2)
            return (beginning + b"\n(the middle of the log is left out)\n" + file.read()).decode(errors="replace")

        _flush()
        before = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        try:
            for descriptor in before:
                os.dup2(file.fileno(), descriptor)
            yield printed
        finally:
            _flush()
            for descriptor, kept in before.items():
                os.dup2(kept, descriptor)
                os.close(kept)


_listeners: list[set[str]] = []


def _is_read_by_user() -> bool:
    """Whether the call comes from the user's code, and not from an import or a solve that it began."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        module = frame.f_globals.get("__name__") or "__main__"
        if module.startswith(NOT_DATA):
            return False
        if not is_installed(module):
            return True
        frame = frame.f_back
    return False


def _on_open(event: str, arguments: tuple) -> None:
    if event != "open" or not _listeners or isinstance(arguments[0], int):
        return
    path, _, flags = arguments
    file = os.path.abspath(os.fsdecode(path))
    is_data = not flags & (os.O_WRONLY | os.O_RDWR) and not file.startswith(SYSTEM_FOLDERS) and not is_in_library(file)
    if is_data and _is_read_by_user():
        _listeners[-1].add(file)


@functools.cache
def _start_listening() -> None:
    sys.addaudithook(_on_open)  # which cannot be taken off again


@contextlib.contextmanager
def files_read() -> Iterator[set[str]]:
    """The files that the user's code opens through Python. A journal must follow them, and an archive hold them."""
    _start_listening()
    _listeners.append(set())
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


def packed(log: str) -> str:
    """Compressed, for a line of the journal."""
    return base64.b64encode(zlib.compress(log.encode())).decode()


def unpacked(log: str) -> str:
    return zlib.decompress(base64.b64decode(log)).decode()
