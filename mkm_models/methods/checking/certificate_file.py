"""The file of a certificate, and how it is read. docs/certificates.md describes the format.

It is one JSON object, compressed by gzip. The first line has every field but the nodes of the tree, which follow on a
line each. So it is written and read a node at a time, and its size costs no memory.
"""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import orjson

from ...errors import InputError
from ...files import PathLike, Record, opened, stored

FORMAT = "search-certificate"
VERSION = 3
FIRST_KIND = "labels"  # a file of version 1 may not name its kind
TREE_BEGINS = b',"tree":['
TREE_ENDS = b"]}"
GZIP_MAGIC = b"\x1f\x8b"
COMPRESSION_LEVEL = 5  # the next takes twice as long, and gains a twentieth
BUFFER_BYTES = 1 << 18

Node = Record


def compressed(text: bytes) -> bytes:
    """One member of a gzip file. Members that are put end to end are a gzip file of all their text."""
    return gzip.compress(text, COMPRESSION_LEVEL, mtime=0)


def packed(nodes: Iterable[Node]) -> bytes:
    """Some nodes as a piece of the file, each after a comma and on a line of its own. No nodes give no bytes."""
    text = b"".join([b",\n" + orjson.dumps(node, option=orjson.OPT_SERIALIZE_NUMPY) for node in nodes])
    return compressed(text) if text else b""


def unpacked(piece: bytes) -> list[Node]:
    return list(orjson.loads(b"[" + gzip.decompress(piece).removeprefix(b",") + b"]"))


def _nodes(lines: Iterator[bytes]) -> Iterator[Node]:
    for line in lines:
        text = line.rstrip()
        if text == TREE_ENDS:
            if any(rest.strip() for rest in lines):  # reading to the end also tests the last checksum
                raise ValueError("it goes on after its tree")
            return
        yield orjson.loads(text.removesuffix(b","))
    raise ValueError("it ends in the middle of its tree")


def _text_of(file: BinaryIO) -> BinaryIO:
    buffered = io.BufferedReader(file)  # type: ignore[type-var]
    if buffered.peek().startswith(GZIP_MAGIC):
        return io.BufferedReader(gzip.GzipFile(fileobj=buffered), BUFFER_BYTES)
    return buffered


@contextlib.contextmanager
def read_certificate(path: PathLike) -> Iterator[Record]:
    """The file's fields, compressed or not. If it has a node on each line, its `tree` is read as it is used."""
    with opened(path) as file:
        try:
            text = _text_of(file)
            first_line = text.readline()
            is_by_lines = first_line.rstrip().endswith(TREE_BEGINS)
            head = first_line + (TREE_ENDS if is_by_lines else text.read())
            with stored(path, FORMAT, VERSION, head) as record:
                if is_by_lines:
                    record["tree"] = _nodes(text)
                record.setdefault("kind", FIRST_KIND)
                yield record
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
