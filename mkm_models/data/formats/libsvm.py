"""The LIBSVM format. It is parsed here because scikit-learn's loader keeps no label's spelling and names no line."""

import re

import numpy as np

from ...errors import InputError
from ...limits import require
from .numerals import is_missing
from .table import Column, Origin, Table, require_room

SAMPLE_LINES = 200  # from whose first SAMPLE_CHARACTERS the format is judged
SAMPLE_CHARACTERS = 2000
FEWEST_ROWS = 100  # a narrow file counts as so many rows, since each of its columns takes room too
_PAIR = re.compile(r"(-?[0-9]{1,30}):(\S*)")
_LIKE_A_PAIR = re.compile(r"(\d+|qid):[^\s:;]*")


def _words(line: str) -> list[str]:
    return line.partition("#")[0].split()


def _is_mostly_pairs(words: list[str]) -> bool:
    pairs = sum(bool(_LIKE_A_PAIR.fullmatch(word)) for word in words[1:] or words)
    return 2 * pairs > len(words) - 1


def is_libsvm(text: str) -> bool:
    sample = [_words(line[:SAMPLE_CHARACTERS]) for line in text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES]]
    rows = [words for words in sample if len(words) > 1 or ":" in "".join(words)]
    return bool(rows) and 2 * sum(map(_is_mostly_pairs, rows)) >= len(rows)


def _entries(words: list[str], number: int) -> dict[int, float]:
    entries: dict[int, float] = {}
    for word in words:
        if word.startswith("qid:"):
            continue
        found = _PAIR.fullmatch(word)
        index = int(found[1]) if found else -1
        if not found or index < 0:
            raise InputError(f"row {number}: {word[:40]!r} is not of the form index:value, with an index of 0 or more")
        if index in entries:
            raise InputError(f"row {number}, feature {index}: the index appears twice")
        try:
            entries[index] = np.nan if is_missing(found[2]) else float(found[2].replace("_", "?"))
        except ValueError:
            raise InputError(f"row {number}, feature {index}: {found[2][:40]!r} is not a number") from None
    return entries


def read_libsvm(text: str, notes: list[str]) -> Table:
    """Columns are named by their indices as written. The labels are the last column."""
    require_room(text.count("\n"), text.count(":"))
    labels = []
    rows = []
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        words = _words(line)
        if words:
            labels.append("" if ":" in words[0] else words.pop(0))
            rows.append(_entries(words, number))
            lines.append(number)
    if not any(rows):
        raise InputError("it has no features")
    first = int(not any(0 in row for row in rows))
    last, line_of_last = max((max(row), line) for row, line in zip(rows, lines) if row)
    what = f"row {line_of_last} has the feature index {last}, so the dense table would have {{}} cells"
    require("MKM_MAX_CELLS", max(len(rows), FEWEST_ROWS) * (last + 1 - first), what, "Renumber the features")
    values = np.zeros((len(rows), last + 1 - first))
    for target, row in zip(values, rows):
        target[np.array(list(row), dtype=int) - first] = list(row.values())
    columns: list[Column] = [*values.T, labels]
    names = [*map(str, range(first, last + 1)), "label"]
    notes = [f"LIBSVM, indices from {first}", *notes]
    return Table(names, columns, lines, named=False, origin=Origin("libsvm"), notes=notes)
