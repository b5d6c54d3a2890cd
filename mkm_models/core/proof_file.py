"""The certificate of a search. Its tree goes to disk as it grows, so its size costs no memory."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from .._version import __version__
from ..errors import InputError
from ..files import PathLike, check_writable, plain, write
from .problem import Point, Problem

FORMAT, VERSION = "search-certificate", 2
PIECE = 1 << 20  # bytes that are copied at once


class Leaves:
    """The nodes of a tree, a line of JSON each, in a file with no name beside the certificate to be."""

    def __init__(self, path: PathLike) -> None:
        check_writable(path)
        self.path = Path(path)
        is_stream = self.path.exists() and not self.path.is_file()
        self._file = tempfile.TemporaryFile(dir=None if is_stream else self.path.resolve().parent, buffering=0)  # noqa: SIM115
        self._failure: OSError | None = None

    def clear(self) -> None:
        """Begin another tree."""
        self._file.seek(0)
        self._file.truncate()
        self._failure = None

    def extend(self, nodes: Iterable[dict[str, Any]]) -> None:
        """A full disk must not cost the answer, so it is reported only by `save`."""
        lines = b"".join(b",\n" + orjson.dumps(node, option=orjson.OPT_SERIALIZE_NUMPY) for node in nodes)
        try:
            while lines and self._failure is None:
                lines = lines[self._file.write(lines) :]
        except OSError as error:
            self._failure = error

    def save(self, problem: Problem, point: Point, gap: float) -> None:
        """Write the certificate: what it is about, and then the tree."""
        if self._failure is not None:
            raise InputError(f"cannot write {self.path}: {self._failure.strerror}")
        head = {
            "format": f"mkm-{FORMAT}",
            "version": VERSION if problem.knowledge() else 1,
            "written_by": __version__,
            "model": problem.name,
            "parameters": problem.stored_parameters(),
            "data": {"name": problem.data.name, "sha256": problem.data.digest},
            "gap": gap,
            "objective": problem.objective(point),
            "point": vars(point),
        }

        def pieces() -> Iterator[bytes]:
            yield orjson.dumps(plain(head)).removesuffix(b"}") + b',"tree":['
            self._file.seek(1)  # past the first comma
            yield from iter(lambda: self._file.read(PIECE), b"")
            yield b"\n]}\n"

        write(self.path, pieces())

    def close(self) -> None:
        self._file.close()
