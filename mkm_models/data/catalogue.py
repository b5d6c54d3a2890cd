"""The papers' data sets by name: from MKM_DATA_DIR, else from the cache, else downloaded from their publishers."""

import io
import os
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..files import make_folder, write
from ..limits import require
from .formats import source
from .formats.delimited import read_delimited
from .formats.libsvm import is_libsvm, read_libsvm

PATIENCE = 30  # seconds without an answer, after which a download fails
_LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/"
_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"


@dataclass(frozen=True)
class Entry:
    """`width` counts the label too. `counts` are the sizes of the classes in column `label`, smallest first."""

    file: str
    url: str | None
    width: int
    counts: tuple[int, ...]
    credit: str
    label: int = -1


def _libsvm(name: str, features: int, counts: tuple[int, int], credit: str) -> Entry:
    return Entry(name, f"{_LIBSVM}binary/{name.replace('.gz', '')}", features + 1, counts, credit)


_SPLICE = "Delve form of UCI Splice-junction Gene Sequences; Towell, Noordewier and Shavlik"
_USPS = (147, 160, 166, 166, 170, 177, 198, 200, 264, 359)
ENTRIES = {
    "australian": _libsvm("australian", 14, (307, 383), "UCI Statlog (Australian Credit Approval); Quinlan"),
    "breast-cancer": _libsvm("breast-cancer", 10, (239, 444), "UCI Breast Cancer Wisconsin; Wolberg, Mangasarian"),
    "colon-cancer": Entry("colon-cancer.gz", f"{_LIBSVM}binary/colon-cancer.bz2", 2001, (22, 40), "Alon et al. 1999"),
    "diabetes": _libsvm("diabetes", 8, (268, 500), "Pima Indians Diabetes; NIDDK, Sigillito"),
    "fourclass": _libsvm("fourclass", 2, (307, 555), "Ho and Kleinberg 1996"),
    "german.numer": _libsvm("german.numer", 24, (300, 700), "UCI Statlog (German Credit); Hofmann"),
    "heart": _libsvm("heart", 13, (120, 150), "UCI Statlog (Heart)"),
    "ionosphere": _libsvm("ionosphere_scale", 34, (126, 225), "UCI Ionosphere; Sigillito, Wing, Hutton and Baker"),
    # LIBSVM's present liver-disorders is another task, so this is the original.
    "liver-disorders": Entry("bupa.data", f"{_UCI}liver-disorders/bupa.data", 7, (145, 200), "UCI; BUPA, Forsyth"),
    "splice": _libsvm("splice", 60, (483, 517), _SPLICE),
    "splice.t": _libsvm("splice.t.gz", 60, (1044, 1131), _SPLICE),
    "house-votes-84": Entry(
        "house-votes-84.data", f"{_UCI}voting-records/house-votes-84.data", 17, (168, 267), "UCI; Schlimmer", 0
    ),
    "flare": Entry("flare.data2", f"{_UCI}solar-flare/flare.data2", 13, (1066,), "UCI Solar Flare; Bradshaw", 9),
    "usps": Entry("usps-test.csv.gz", f"{_LIBSVM}multiclass/usps.t.bz2", 257, _USPS, "USPS test digits; Hull 1994", 0),
    "umist-faces": Entry(
        "umist-faces-28x23.csv.gz",
        None,
        645,
        (19, 19, 20, 22, 23, 24, 26, 26, 26, 26, 26, 30, 32, 33, 34, 34, 34, 35, 38, 48),
        "UMIST faces, reduced to 28 x 23; Graham and Allinson 1998",
        0,
    ),
}


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(os.environ.get("MKM_CACHE_DIR") or Path(base) / "mkm-models")


def _check(name: str, raw: bytes, where: object) -> None:
    entry = ENTRIES[name]
    try:
        text = source.decode(source.unpack(raw, []), [])
        table = read_libsvm(text, []) if is_libsvm(text) else read_delimited(text, None, [])
        cells = table.cells(-1 if table.libsvm else min(entry.label, len(table.names) - 1))
        counts = tuple(sorted(Counter(cell.lstrip("+") for cell in cells).values()))
        if (len(table.names), counts) == (entry.width, entry.counts):
            return
        cause = f"it has {len(table.names)} columns and classes of {counts[:12]}, not {entry.width} and {entry.counts}"
    except InputError as error:
        cause = str(error)
    raise InputError(f"{where} is not the {name} data: {cause}")


class _Capped(io.BytesIO):
    def write(self, piece: bytes) -> int:  # type: ignore[override]
        require("MKM_MAX_BYTES", self.tell() + len(piece), "the download has at least {} bytes")
        return super().write(piece)


def _download(name: str, url: str) -> bytes:
    import pooch

    print(f"downloading {name}", file=sys.stderr)
    received = _Capped()
    try:
        pooch.HTTPDownloader(timeout=PATIENCE)(url, received, None)
    except OSError as error:
        raise InputError(
            f"could not download {url} ({error}). Put {ENTRIES[name].file} in a folder, and name it in MKM_DATA_DIR."
        ) from None
    return received.getvalue()


def fetch(name: str) -> Path:
    """The file of a data set, checked for its shape and class counts. MKM_DATA_URL names a mirror."""
    entry = ENTRIES[name]
    for folder in (os.environ.get("MKM_DATA_DIR"), cache_folder()):
        path = Path(folder or "") / entry.file
        if folder and path.is_file():
            _check(name, path.read_bytes(), path)
            return path
    mirror = os.environ.get("MKM_DATA_URL")
    url = f"{mirror.rstrip('/')}/{entry.file}" if mirror else entry.url
    if url is None:
        raise InputError(f"no publisher offers this form of {name}. Put {entry.file} in the folder MKM_DATA_DIR.")
    raw = _download(name, url)
    _check(name, raw, url)
    path = make_folder(cache_folder()) / entry.file
    write(path, raw)
    return path
