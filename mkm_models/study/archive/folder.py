"""The files of an archive: their names, their hashes, and reading none from outside."""

import hashlib
import re
import unicodedata
from pathlib import Path, PurePosixPath

from ...errors import InputError
from ...files import read_bytes
from ..fingerprint import file_sha256

FORMAT = "study"
VERSION = 1
DEFINITION = "study.json"
HASHES = "SHA256SUMS"
REQUIREMENTS = "requirements.txt"
RUNS = "results/runs.csv"
DATA = "data"
SCRIPTS = "scripts"
LONGEST_NAME = 100  # characters


def file_name(name: str) -> str:
    """A user's name as that of a file, on any system."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w.=+-]+", "-", letters).strip("-.")[:LONGEST_NAME] or "unnamed"


class Contents:
    """The files of an archive before they are written, by their paths in it."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._by_folded_path: dict[str, str] = {}  # some systems take `a` and `A` for one name

    def add(self, path: str, content: str | bytes) -> str:
        """Returns the path that it got: a number is added if another file has this one."""
        content = content.encode() if isinstance(content, str) else content
        wanted = PurePosixPath(path)
        stem = wanted.name.partition(".")[0]
        number = 1
        while self.files.get(self._by_folded_path.get(path.casefold(), ""), content) != content:
            number += 1
            path = str(wanted.with_name(f"{stem}-{number}{wanted.name.removeprefix(stem)}"))
        path = self._by_folded_path.setdefault(path.casefold(), path)
        self.files[path] = content
        return path

    def hashes(self) -> str:
        """As `sha256sum --check` reads them."""
        return "".join(f"{hashlib.sha256(self.files[path]).hexdigest()}  {path}\n" for path in sorted(self.files))


def inside(folder: Path, path: str) -> Path:
    target = (folder / path).resolve()
    if not target.is_relative_to(folder.resolve()):
        raise InputError(f"the archive {folder} names {path}, which is outside it")
    return target


def recorded_hashes(folder: Path) -> dict[str, str]:
    lines = read_bytes(folder / HASHES).decode(errors="replace").splitlines()
    entries = [re.fullmatch(r"([0-9a-f]{64}) [ *](.+)", line) for line in lines if line]
    if not all(entries):
        raise InputError(f"{folder / HASHES} is damaged: a line is not a hash and a path")
    return {entry[2]: entry[1] for entry in entries if entry}


def changed_files(folder: Path) -> list[str]:
    """Those that are gone, or differ from what was archived."""
    return [
        path
        for path, digest in recorded_hashes(folder).items()
        if not inside(folder, path).is_file() or file_sha256(folder / path) != digest
    ]
