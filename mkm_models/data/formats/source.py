"""A file's bytes, unpacked within the size limit, and its text in whichever encoding it was saved."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path

from ...errors import InputError
from ...limits import limit, require

_PACKERS = {rb"\x1f\x8b": ("gzip", gzip.open), rb"BZh[1-9]": ("bzip2", bz2.open), rb"\xfd7zXZ": ("xz", lzma.open)}
_MARKS = [
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
]
_BROKEN = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, ValueError)


def _unzip(raw: bytes, notes: list[str]) -> bytes:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
        require("MKM_MAX_BYTES", sum(member.file_size for member in members), "it unpacks to {} bytes")
        if any(member.filename.startswith("xl/") for member in members):
            return raw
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


def decode(raw: bytes, notes: list[str]) -> str:
    """Text with Unix line ends."""
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old .xls or a password-protected workbook; save it as .xlsx or CSV")
    candidates = [name for mark, name in _MARKS if raw.startswith(mark)][:1]
    head = raw[:2000]
    if not candidates and head.count(0) > len(head) / 4:
        candidates = ["UTF-16-LE" if head[1::2].count(0) > head[::2].count(0) else "UTF-16-BE"]
    for encoding in candidates or ["UTF-8", "Windows-1252"]:
        try:
            text = raw.decode(encoding).lstrip("\ufeff").rstrip("\x1a")
        except UnicodeError:
            continue
        if "\0" not in text:
            notes += [encoding] * (encoding != "UTF-8")
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252, nor an .xlsx workbook")
