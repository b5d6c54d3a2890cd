"""Writing files without ever leaving half of one, and reading back our versioned JSON."""

import contextlib
import hashlib
import json
import math
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from .errors import InputError

PathLike = str | os.PathLike[str]
Content = str | bytes | Iterable[str] | Iterable[bytes]
Json = Any  # what a file holds, before it is checked
Record = dict[str, Json]

_in_use: set[Path] = set()  # the temporary files of this process


def _prefix(target: Path) -> str:
    """Of the names of this file's temporary files. It is short, however long the file's own name is."""
    return f".mkm-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]}-"


def _new_temporary(target: Path) -> Path:
    """A hidden name beside the target, which says what it is for and which process writes it."""
    temporary = target.with_name(f"{_prefix(target)}{os.getpid()}-{secrets.token_hex(4)}.tmp")
    _in_use.add(temporary)
    return temporary


def _is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def _remove_orphans(target: Path) -> None:
    """Remove what a killed process left of its attempt to write this file."""
    prefix = _prefix(target)
    with contextlib.suppress(OSError, ValueError):
        for temporary in target.parent.glob(f"{prefix}*.tmp"):
            writer = int(temporary.name.removeprefix(prefix).partition("-")[0])
            is_in_use = temporary in _in_use if writer == os.getpid() else _is_running(writer)
            if not is_in_use:
                temporary.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """A device or a pipe must be written to, not replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextlib.contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def check_writable(path: PathLike) -> None:
    """Fail now, before a long solve, if `path` cannot be written later."""
    with _explained(path):
        target = Path(path).resolve()
        if target.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        if not target.parent.is_dir():
            raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: the file is read-only")
        if not is_stream(Path(path)):
            _remove_orphans(target)
            with _staging() as staged:
                staged[target] = _new_temporary(target)
                staged[target].touch()


def make_folder(path: PathLike) -> Path:
    """Create a folder for output, with its parents."""
    with _explained(path):
        Path(path).mkdir(parents=True, exist_ok=True)
    return Path(path)


@contextlib.contextmanager
def _staging() -> Iterator[dict[Path, Path]]:
    """Temporary files by their targets. What is left of them is removed at the end, even if that is a SIGTERM."""
    staged: dict[Path, Path] = {}

    def tidy() -> None:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
            _in_use.discard(temporary)

    def terminated(number: int, frame: object) -> None:
        tidy()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, terminated)
    try:
        yield staged
    finally:
        tidy()
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _pour(content: Content, file: BinaryIO) -> None:
    for piece in [content] if isinstance(content, str | bytes) else content:
        file.write(piece.encode() if isinstance(piece, str) else piece)
    file.flush()


def write_all(contents: Mapping[Path, Content]) -> None:
    """Write files that belong together. None is replaced until all are safely on disk."""
    with _staging() as staged:
        for path, content in contents.items():
            check_writable(path)
            with _explained(path):
                if is_stream(path):
                    with open(path, "wb") as stream:
                        _pour(content, stream)
                    continue
                staged[path] = _new_temporary(path.resolve())
                with open(staged[path], "wb") as file:
                    _pour(content, file)
                    os.fsync(file.fileno())
                if path.exists():
                    shutil.copymode(path, staged[path])
        for path, temporary in staged.items():
            with _explained(path):
                os.replace(temporary, path.resolve())


def write(path: PathLike, content: Content) -> None:
    """Write one file atomically."""
    write_all({Path(path): content})


def append_line(path: PathLike, line: str) -> None:
    """Add a line to a journal, durably. A line that an earlier crash cut short is closed first."""
    with _explained(path), open(path, "a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            line = line if file.read(1) == b"\n" else "\n" + line
        file.write(f"{line}\n".encode())
        file.flush()
        os.fsync(file.fileno())


def plain(value: object) -> Json:
    """`value` in the types of strict JSON: infinity becomes "inf", NaN becomes null."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(plain(value), indent=indent, allow_nan=False) + "\n"


@contextlib.contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def read_bytes(path: PathLike) -> bytes:
    with opened(path) as file:
        return file.read()


@contextlib.contextmanager
def reading_damage(path: PathLike) -> Iterator[None]:
    """Report a missing or ill-typed field, met inside the `with`, as damage to this file."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from None


@contextlib.contextmanager
def stored(path: PathLike, kind: str, newest: int, raw: bytes | None = None) -> Iterator[Record]:
    """Open one of our JSON formats. A missing or ill-typed field inside the `with` is reported as damage."""
    raw = read_bytes(path) if raw is None else raw
    try:
        record = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a {kind} file: it is not valid JSON ({error})") from None
    if not isinstance(record, dict) or record.get("format") != f"mkm-{kind}":
        raise InputError(f'{path} is not a {kind} file: it lacks "format": "mkm-{kind}"')
    version = record.get("version")
    if not isinstance(version, int) or not 1 <= version <= newest:
        raise InputError(f"{path} has format version {version}; this release reads up to {newest}. Upgrade mkm-models.")
    with reading_damage(path):
        yield record
