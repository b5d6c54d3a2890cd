"""Finding a source of data, and opening it as a table in whichever format it has."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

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
    folder = os.environ.get("MKM_DATA_DIR")
    if folder and (Path(folder) / name).is_file():
        return Path(folder) / name
    raise InputError("no such file, and no instance has this name (`mkm instances` lists them)")


def _read_text(text: str, header: bool | None, notes: list[str]) -> Table:
    if is_arff(text):
        return read_arff(text, notes)
    return read_libsvm(text, notes) if is_libsvm(text) else read_delimited(text, header, notes)


def open_table(
    origin: object,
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
    if raw.startswith(source.ZIP):
        table = read_workbook(raw, header, notes, sheet)
    elif sheet is not None:
        raise InputError(f"{option('sheet')} was given, but it is no .xlsx workbook")
    else:
        encoding = encoding or source.encoding_of(raw)
        table = _read_text(source.decode(raw, notes, encoding), header, notes)
        table.origin.encoding = encoding
    table.origin.raw = raw
    table.decimal = decimal
    entry = None if os.path.exists(origin) else catalogue.ENTRIES.get(os.fspath(origin))
    if entry is not None and len(entry.counts) > 1 and not table.libsvm:
        table.label = entry.label % len(table.names)
    return table


@contextlib.contextmanager
def naming(origin: object) -> Iterator[str]:
    """Yields a short name for the source, and puts the file's name before any complaint about it."""
    if not isinstance(origin, str | os.PathLike):
        yield "data"
        return
    try:
        yield Path(origin).name
    except InputError as error:
        raise type(error)(f"{origin}: {error}") from None
