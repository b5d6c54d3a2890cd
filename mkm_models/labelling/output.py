"""Which file to make: an edited copy if the output is of the source's own kind, and else a conversion."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path

from ..data.formats.table import Origin
from ..errors import InputError
from .conversion import AsText, AsWorkbook
from .given import Filling, Given, Writer
from .text_copy import ArffCopy, DelimitedCopy, LibsvmCopy
from .workbook_copy import WorkbookCopy, suffix_of_workbook

_PACKERS: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
_TEXT_COPIES: dict[str, Callable[[Given], Writer]] = {
    "delimited": DelimitedCopy,
    "arff": ArffCopy,
    "libsvm": LibsvmCopy,
}
_DELIMITERS = {".csv": ",;", ".tsv": "\t"}  # those that suit each name


class _Packed:
    def __init__(self, inner: Writer, pack: Callable[[bytes], bytes]) -> None:
        self.losses = inner.losses
        self._inner = inner
        self._pack = pack

    def content(self, filling: Filling) -> bytes:
        return self._pack(self._inner.content(filling))


def _suffix(name: str) -> str:
    """That of the file inside, if it is compressed."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in (*_PACKERS, ".zip") else path.suffix


def _is_own_kind(origin: Origin, source_suffix: str, suffix: str) -> bool:
    if origin.format == "workbook":
        return suffix == suffix_of_workbook(origin.raw)
    if suffix in (".xlsx", ".xlsm"):
        return False
    if origin.format == "delimited" and (suffix in ("", ".txt") or origin.delimiter in _DELIMITERS.get(suffix, "")):
        return True
    return suffix == source_suffix or (suffix == ".arff" and origin.format == "arff")


def _plain_writer(given: Given, source: str, output: str) -> Writer:
    origin = given.table.origin
    suffix = _suffix(output)
    is_zip = output.lower().endswith(".zip")
    if not is_zip and _is_own_kind(origin, _suffix(source), suffix):
        return WorkbookCopy(given) if origin.format == "workbook" else _TEXT_COPIES[origin.format](given)
    if is_zip or suffix not in ("", ".csv", ".tsv", ".xlsx"):
        raise InputError(f"cannot write {output}: its name must end as the table's does, or in .csv, .tsv or .xlsx")
    if suffix != ".xlsx":
        return AsText(given, "\t" if suffix == ".tsv" else ";" if given.mark == "," else ",")
    if origin.format == "workbook":
        raise InputError(f"cannot write {output}: the workbook has macros, which only an .xlsm file can keep")
    return AsWorkbook(given)


def writer_for(given: Given, source: str, output: str) -> Writer:
    writer = _plain_writer(given, source, output)
    pack = _PACKERS.get(Path(output).suffix.lower())
    return writer if pack is None else _Packed(writer, pack)
