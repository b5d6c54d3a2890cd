"""Finding a source of data, and opening it as a table in whichever format it has."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..spelling import option
from . import catalogue, library
from .formats import source
from .formats.arff import is_arff, read_arff
from .formats.delimited import read_delimited
from .formats.frames import from_frame, from_matrix
from .formats.libsvm import is_libsvm, read_libsvm
from .formats.table import Table
from .formats.workbook import read_workbook


def locate(name: str | os.PathLike[str]) -> Path:
    """A file, else a bundled instance, else one of the papers' data sets, else a file in MKM_DATA_DIR."""
    if os.path.exists(name):
        return Path(name)
    if os.fspath(name) in library.instances():
        return library.instances()[os.fspath(name)].path
    if os.fspath(name) in catalogue.ENTRIES:
        return catalogue.fetch(os.fspath(name))
    if (folder := os.environ.get("MKM_DATA_DIR")) and (path := Path(folder) / name).is_file():
        return path
    raise InputError("no such file, and no instance has this name (`mkm instances` lists them)")


def open_table(
    origin: Any,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"{option('decimal')} must be . or , not {decimal!r}")
    if not isinstance(origin, str | os.PathLike):
        return from_frame(origin) if hasattr(origin, "columns") else from_matrix(origin)
    notes: list[str] = []
    raw = source.load(locate(origin), notes)
    if raw.startswith(b"PK\x03\x04"):
        table = read_workbook(raw, header, notes, sheet)
    elif sheet is not None:
        raise InputError(f"{option('sheet')} was given, but it is no .xlsx workbook")
    elif is_arff(text := source.decode(raw, notes, encoding)):
        table = read_arff(text, notes)
    else:
        table = read_libsvm(text, notes) if is_libsvm(text) else read_delimited(text, header, notes)
    table.decimal = decimal
    entry = None if os.path.exists(origin) else catalogue.ENTRIES.get(os.fspath(origin))
    if entry is not None and len(entry.counts) > 1 and not table.libsvm:
        table.label = entry.label % len(table.names)
    return table


@contextlib.contextmanager
def naming(origin: Any) -> Iterator[str]:
    """Yields a short name for the source, and puts the file's name before any complaint about it."""
    is_path = isinstance(origin, str | os.PathLike)
    try:
        yield Path(origin).name if is_path else "data"
    except InputError as error:
        raise (type(error)(f"{origin}: {error}") if is_path else error) from None
