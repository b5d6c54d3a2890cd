"""A file's bytes, unpacked within the size limit, and its text in whichever encoding it was saved."""

import bz2
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from pathlib import Path

import charset_normalizer

from ...errors import InputError
from ...limits import limit, require
from ...spelling import option

_PACKERS = {rb"\x1f\x8b": ("gzip", gzip.open), rb"BZh[1-9]": ("bzip2", bz2.open), rb"\xfd7zXZ": ("xz", lzma.open)}
# In order of preference. The library's own ranking is for prose, and puts cp1252 before UTF-8 in a small Chinese table.
_ENCODINGS = {
    "utf_8": None,
    "cp1252": "Windows-1252",
    "utf_16": "UTF-16",
    "utf_16_le": "UTF-16-LE",
    "utf_16_be": "UTF-16-BE",
    "utf_32": "UTF-32",
}
ANY_MESS = 10  # charset-normalizer's limit for text that looks unlike prose, as every table does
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
                    while piece := stream.read(1 << 22):  # measure first, keeping nothing
                        size += len(piece)
                        require("MKM_MAX_BYTES", size, "it unpacks to at least {} bytes")
                    stream.seek(0)
                    notes.append(name)
                    return stream.read()
        return _unzip(raw, notes) if raw.startswith(b"PK\x03\x04") else raw
    except InputError:
        raise
    except _BROKEN as error:
        raise InputError(f"the archive is damaged or cut short ({error})") from None


def load(path: Path, notes: list[str]) -> bytes:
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


def decode(raw: bytes, notes: list[str], encoding: str | None = None) -> str:
    """Text with Unix line ends."""
    _refuse_other_formats(raw)
    if encoding is not None:
        try:
            text = raw.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"it cannot be read with {option('encoding', encoding)}: {error}") from None
    else:
        found = charset_normalizer.from_bytes(raw, cp_isolation=list(_ENCODINGS), threshold=ANY_MESS)
        readings = {match.encoding: str(match) for match in found if "\0" not in str(match)}
        if not (names := [name for name in _ENCODINGS if name in readings]):
            raise InputError(
                f"it is not text in UTF-8, UTF-16 or Windows-1252, nor an .xlsx workbook; see {option('encoding')}"
            )
        chosen = max(names, key=lambda name: "\n" in readings[name] or "\r" in readings[name])  # the right byte order
        text, encoding = readings[chosen], _ENCODINGS[chosen]
    if encoding is not None:
        notes.append(encoding)
    text = unicodedata.normalize("NFC", text)  # é is one character or two, as the system that saved it likes
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
