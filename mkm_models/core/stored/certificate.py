"""The certificate of a method. Its tree goes to disk as it grows, so its size costs no memory."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import orjson

from ..._version import __version__
from ...errors import InputError
from ...files import PathLike, check_writable, plain, write
from ...methods.driver.trees import Key, as_lines
from ..problem import Point, Problem

FORMAT, VERSION = "search-certificate", 2
FIRST_KIND = "labels"  # the only one that version 1 has
TREE_BEGINS = b',"tree":['
PIECE = 1 << 20  # bytes that are copied at once


def identity_of(problem: Problem) -> dict[str, Any]:
    """What a file says of the problem that it is about."""
    data = {"name": problem.data.name, "sha256": problem.data.digest}
    return {"written_by": __version__, "model": problem.name, "parameters": problem.stored_parameters(), "data": data}


class Leaves:
    """The nodes of a tree, a line of JSON each. They arrive in any order, in pieces, which `save` puts in preorder.

    They wait in a file with no name beside the certificate to be, or, to survive a restart, in the file `lasting`.
    """

    def __init__(self, path: PathLike, lasting: Path | None = None) -> None:
        check_writable(path)
        self.path, self._lasts = Path(path), lasting is not None
        is_stream = self.path.exists() and not self.path.is_file()
        folder = None if is_stream else self.path.resolve().parent
        self._file: IO[bytes] = lasting.open("a+b", 0) if lasting else tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._failure: OSError | None = None
        self.kind, self.preamble = FIRST_KIND, dict[str, Any]()
        self.pieces: list[tuple[Key, int, int]] = []  # each with its offset and its length

    def begin(self, kind: str, preamble: dict[str, Any]) -> None:
        """Another tree. The last one stays in a lasting file, since the checkpoint on disk may still refer to it."""
        self.kind, self.preamble, self.pieces, self._failure = kind, preamble, [], None
        if not self._lasts:
            self._file.truncate(0)

    def add(self, key: Key, lines: bytes) -> None:
        """A full disk must not cost the answer, so it is reported only by `save`."""
        try:
            self.pieces.append((key, self._file.seek(0, os.SEEK_END), len(lines)))
            while lines and self._failure is None:
                lines = lines[self._file.write(lines) :]
        except OSError as error:
            self._failure = error

    def hold(self, kind: str, nodes: Iterable[dict[str, Any]]) -> None:
        """A whole proof that needs no search."""
        self.begin(kind, {})
        self.add((), as_lines(nodes))

    def secure(self) -> int:
        """Make sure that all pieces are on disk. Returns the size of their file."""
        if self._failure is not None:
            raise InputError(f"cannot write {self.path}: {self._failure.strerror}")
        if self._lasts:
            os.fsync(self._file.fileno())
        return self._file.seek(0, os.SEEK_END)

    def _in_preorder(self) -> Iterator[bytes]:
        for place, (_, offset, length) in enumerate(sorted(self.pieces)):
            end, at = offset + length, self._file.seek(offset + (place == 0))  # past the first comma
            for start in range(at, end, PIECE):
                yield self._file.read(min(PIECE, end - start))

    def save(self, problem: Problem, point: Point, gap: float) -> None:
        """Write the certificate: what it is about, and then the tree."""
        self.secure()
        version = VERSION if problem.knowledge() or self.kind != FIRST_KIND else 1
        head = {"format": f"mkm-{FORMAT}", "version": version, **identity_of(problem), "gap": gap}
        head |= {"objective": problem.objective(point), "point": vars(point), "kind": self.kind, **self.preamble}
        first_line = orjson.dumps(plain(head)).removesuffix(b"}") + TREE_BEGINS
        write(self.path, (piece for part in ([first_line], self._in_preorder(), [b"\n]}\n"]) for piece in part))

    def close(self) -> None:
        self._file.close()
