"""Writing a certificate. Its tree goes to disk as it grows, already compressed, so its size costs no memory."""

import gzip
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import orjson

from ...errors import InputError
from ...files import PathLike, check_writable, is_stream, plain, write
from ...limits import limit
from ..checking.certificate_file import FORMAT, GZIP_MAGIC, TREE_BEGINS, TREE_ENDS, VERSION, Node, compressed, packed
from .subject import Subject, digest_of
from .trees import Key

SIZE_LIMIT = "MKM_MAX_CERTIFICATE"


class Piece(NamedTuple):
    """Where some consecutive nodes lie in the file of pieces. Sorting puts the pieces in preorder."""

    key: Key
    offset: int
    length: int


class CertificateWriter:
    """Collects the pieces of a tree in any order, and `save` puts them in preorder.

    The pieces wait in a file with no name beside the certificate to be or, to survive a restart, in the file `lasting`.
    A full disk or the size limit must not cost the answer, so they only end the writing, and `save` reports them.
    """

    def __init__(self, path: PathLike, subject: Subject, gap: float, lasting: Path | None = None) -> None:
        check_writable(path)
        self.path = Path(path)
        self.subject = self._given_subject = subject
        self.gap = gap
        self.kind = ""
        self.preamble: Mapping[str, object] = {}
        self.pieces: list[Piece] = []
        self.failure: str | None = None  # why the present tree is not whole
        self._most_bytes = limit(SIZE_LIMIT)
        self._tree_bytes = 0
        self._file = self._file_of_pieces(lasting)
        self._secured_bytes = self._file.seek(0, os.SEEK_END)  # a checkpoint may refer to these

    def _file_of_pieces(self, lasting: Path | None) -> IO[bytes]:
        if lasting is not None:
            check_writable(lasting)
            return lasting.open("a+b", buffering=0)
        folder = None if is_stream(self.path) else self.path.resolve().parent
        return tempfile.TemporaryFile(dir=folder, buffering=0)

    def go_on(self, kind: str, preamble: Mapping[str, object], pieces: Iterable[Piece]) -> None:
        """Take up a tree of which these pieces are on disk, and drop the present one."""
        self.kind = kind
        self.preamble = preamble
        self.pieces = list(pieces)
        self.failure = None
        self._tree_bytes = sum(piece.length for piece in self.pieces)
        self._file.truncate(self._secured_bytes)

    def begin(self, kind: str, preamble: Mapping[str, object]) -> None:
        self.go_on(kind, preamble, [])

    def add(self, key: Key, piece: bytes) -> None:
        if self.failure is not None:
            return
        self._tree_bytes += len(piece)
        if self._tree_bytes > self._most_bytes:
            way_out = f"Raise the environment variable {SIZE_LIMIT}"
            self._give_up(f"{self.path} would pass the limit of {self._most_bytes:,} bytes. {way_out}.")
            return
        try:
            self.pieces.append(Piece(key, self._file.seek(0, os.SEEK_END), len(piece)))
            while piece:
                written = self._file.write(piece)
                piece = piece[written:]
        except OSError as error:
            self._give_up(f"cannot write {self.path}: {error.strerror}")

    def identify(self, task: object) -> None:
        """A subject with no data, as a model is, goes by the digest of its task."""
        if self._given_subject.data_digest is None:
            self.subject = replace(self._given_subject, data_digest=digest_of(task))

    def _give_up(self, cause: str) -> None:
        """Free the disk, which the answer and the checkpoint may need."""
        self.begin(self.kind, self.preamble)
        self.failure = cause

    def hold(self, kind: str, nodes: Iterable[Node]) -> None:
        """A whole proof that needs no search."""
        self.begin(kind, {})
        self.add((), packed(nodes))

    def secure(self) -> int:
        """Make sure that the pieces so far are on disk and stay there, for a checkpoint. Returns their file's size."""
        os.fsync(self._file.fileno())
        self._secured_bytes = self._file.seek(0, os.SEEK_END)
        return self._secured_bytes

    def _members(self, head: Mapping[str, object]) -> Iterator[bytes]:
        yield compressed(orjson.dumps(plain(head)).removesuffix(b"}") + TREE_BEGINS)
        for place, piece in enumerate(sorted(self.pieces)):
            self._file.seek(piece.offset)
            member = self._file.read(piece.length)
            if not member.startswith(GZIP_MAGIC):  # as a checkpoint of version 1 keeps it
                member = compressed(member)
            if place == 0:
                member = compressed(gzip.decompress(member).removeprefix(b","))
            yield member
        yield compressed(b"\n" + TREE_ENDS + b"\n")

    def save(self, objective: float | None, point: Mapping[str, object] | None, **more: object) -> None:
        """Write the certificate of this answer, or of there being none: what it is about, `more`, and the tree."""
        if self.failure is not None:
            raise InputError(self.failure)
        head = {
            "format": f"mkm-{FORMAT}",
            "version": VERSION,
            **self.subject.as_record(),
            "gap": self.gap,
            "objective": objective,
            "point": point,
            "kind": self.kind,
            **self.preamble,
            **more,
        }
        write(self.path, self._members(head))

    def close(self) -> None:
        self._file.close()
