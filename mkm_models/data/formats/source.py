"""A file's bytes, unpacked within the size limit, and its text in whichever encoding it was saved."""

import bz2
import gzip
import io
import lzma
import math
import re
import zipfile
import zlib
from pathlib import Path

import charset_normalizer

from ...errors import InputError
from ...limits import limit, require
from ...spelling import option

_PACKERS = {rb"\x1f\x8b": ("gzip", gzip.open), rb"BZh[1-9]": ("bzip2", bz2.open), rb"\xfd7zXZ": ("xz", lzma.open)}
ZIP = b"PK\x03\x04"
PIECE = 1 << 22  # bytes that are unpacked at a time
ENCODINGS = {"utf_8": "UTF-8", "cp1252": "Windows-1252", "utf_16": "UTF-16", "utf_32": "UTF-32"}
BYTE_ORDER_MARK = "\ufeff"
END_OF_FILE = "\x1a"  # as DOS writes it
_OTHER_FORMATS = {
    b"MATLAB ": "a MATLAB .mat file",
    b"\x93NUMPY": "a NumPy file",
    b"PAR1": "a Parquet file",
    b"ARROW1": "a Feather file",
    b"\x89HDF": "an HDF5 file",
    **dict.fromkeys([b"RDX2\n", b"RDX3\n"], "an R .rda file"),
    b"X\n\0\0\0": "an R .rds file",
}
_BROKEN = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, ValueError)


def _unzip(raw: bytes, notes: list[str]) -> bytes:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
        require("MKM_MAX_BYTES", sum(member.file_size for member in members), "it unpacks to {} bytes")
        if any(member.filename.startswith("xl/") for member in members):
            return raw
        if members and members[0].filename.endswith(".npy"):
            _refuse_other_formats(archive.read(members[0]))
        if len(members) != 1:
            raise InputError(f"it is an archive of {len(members)} files; unpack the one you want")
        notes.append("zip")
        return archive.read(members[0])


def unpack(raw: bytes, notes: list[str]) -> bytes:
    """Undo one layer of compression, known by its first bytes. A workbook stays as it is."""
    try:
        for magic, (name, opener) in _PACKERS.items():
            if re.match(magic, raw):
                size = 0
                with opener(io.BytesIO(raw)) as stream:  # type: ignore[operator]
                    while piece := stream.read(PIECE):  # measure first, keeping nothing
                        size += len(piece)
                        require("MKM_MAX_BYTES", size, "it unpacks to at least {} bytes")
                    stream.seek(0)
                    notes.append(name)
                    return stream.read()
        return _unzip(raw, notes) if raw.startswith(ZIP) else raw
    except InputError:
        raise
    except _BROKEN as error:
        raise InputError(f"the archive is damaged or cut short ({error})") from None


def load(path: Path, notes: list[str]) -> bytes:
    """A file's bytes, unpacked. `notes` gains the name of the compression."""
    try:
        require("MKM_MAX_BYTES", path.stat().st_size, "it has {} bytes")
        with open(path, "rb") as file:
            raw = file.read() if path.is_file() else file.read(limit("MKM_MAX_BYTES") + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None
    require("MKM_MAX_BYTES", len(raw), "it has at least {} bytes")
    return unpack(raw, notes)


def _refuse_other_formats(raw: bytes) -> None:
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old .xls or a password-protected workbook; save it as .xlsx or CSV")
    for magic, name in _OTHER_FORMATS.items():
        if raw.startswith(magic) and b"\0" in raw[:1000]:
            raise InputError(f"it is {name}. Load it in Python, and use `from_arrays` or give `read` a DataFrame.")


def encoding_of(raw: bytes) -> str:
    """Unicode, or else Windows-1252. A table is no prose, so the library is not asked how much it looks like any."""
    _refuse_other_formats(raw)
    found = charset_normalizer.from_bytes(
        raw, cp_isolation=list(ENCODINGS), steps=1, chunk_size=1, threshold=math.inf, preemptive_behaviour=False
    ).best()
    if found is None or "\0" in str(found):
        raise InputError(
            "it is not text in UTF-8, in Windows-1252 or in UTF-16 with a byte order mark, nor an .xlsx workbook. "
            f"Name any other encoding, as in {option('encoding', 'utf-16-le')}"
        )
    return found.encoding


def decode(raw: bytes, notes: list[str], encoding: str | None = None) -> str:
    """Text with Unix line ends. `notes` gains the name of the encoding, unless that is UTF-8."""
    encoding = encoding or encoding_of(raw)
    try:
        text = raw.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"it cannot be read with {option('encoding', encoding)}: {error}") from None
    if encoding != "utf_8":
        notes.append(ENCODINGS.get(encoding, encoding))
    return text.lstrip(BYTE_ORDER_MARK).rstrip(END_OF_FILE).replace("\r\n", "\n").replace("\r", "\n")
