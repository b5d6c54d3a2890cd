"""Writing files without ever leaving half of one, and reading back our versioned JSON."""

import contextlib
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

from .errors import InputError

PathLike = str | os.PathLike[str]
Content = str | bytes | Iterable[str] | Iterable[bytes]


def _temporary(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}.tmp")


def _is_stream(path: Path) -> bool:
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
        if not _is_stream(Path(path)):
            with _staging() as staged:
                staged.setdefault(target, _temporary(target)).touch()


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
        for where in staged.values():
            where.unlink(missing_ok=True)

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


def write_all(contents: Mapping[Path, Content]) -> None:
    """Write files that belong together. None is replaced until all are safely on disk."""
    with _staging() as staged:
        for path, content in contents.items():
            check_writable(path)
            with _explained(path):
                stream = _is_stream(path)
                where = path if stream else staged.setdefault(path, _temporary(path.resolve()))
                with open(where, "wb") as file:
                    for piece in [content] if isinstance(content, str | bytes) else content:
                        file.write(piece.encode() if isinstance(piece, str) else piece)
                    file.flush()
                    if not stream:
                        os.fsync(file.fileno())
                if not stream and path.exists():
                    shutil.copymode(path, where)
        for path, where in staged.items():
            with _explained(path):
                os.replace(where, path.resolve())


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


def plain(value: Any) -> Any:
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


def to_json(value: Any, indent: int | None = None) -> str:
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
def stored(path: PathLike, kind: str, newest: int, raw: bytes | None = None) -> Iterator[dict[str, Any]]:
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
    try:
        yield record
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from None
