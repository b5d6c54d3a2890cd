"""From a column of labels as people write them to classes: ±1 for a problem, with 0 for an unlabelled row."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..spelling import option
from ..text import listing
from .formats.numerals import looks_numeric
from .formats.table import composed

DEFAULT_CLASSES = ("-1", "1")
REST = "rest"
_WHOLE = re.compile(r"[+-]?((0|[1-9]\d*)(\.0*)?|\d\.\d*0e[+-]\d\d)")  # the last is how NumPy saves one
_ESCAPED = re.compile(r"^'(?=[=+\-@])")  # the apostrophe that keeps a spreadsheet from running a cell


class Key(NamedTuple):
    """Equal for two spellings of one label, and in sorting order: numbers by value, then words."""

    is_word: bool
    value: Decimal
    text: str

    @property
    def is_number(self) -> bool:
        return not self.is_word


class Labels(NamedTuple):
    y: np.ndarray
    classes: tuple[str, str]
    kept: np.ndarray  # False for the rows of a class that was not chosen


def key_of(cell: str) -> Key:
    """Words are compared without case, and 1, +1 and 1.0 are one label. But 1.1 and 1.10 are two, as are 7 and 007."""
    text = " ".join(composed(_ESCAPED.sub("", cell)).casefold().split())
    if not looks_numeric(text):
        return Key(True, Decimal(0), text)
    text = text.replace(",", ".").replace("−", "-")
    try:
        value = Decimal(text)
    except InvalidOperation:
        return Key(True, Decimal(0), text)
    is_whole = _WHOLE.fullmatch(text) and value == value.to_integral_value()
    return Key(False, value, "" if is_whole else text)


def keys_of(cells: Sequence[str], markers: Collection[str]) -> list[Key | None]:
    """Each row's class, or None if it is unlabelled."""
    known = {cell: key_of(cell) for cell in set(cells) if cell not in markers}
    return [known.get(cell) for cell in cells]


def usual_spellings(cells: Sequence[str], markers: Collection[str]) -> dict[Key, str]:
    """Each class with its commonest spelling, in sorting order."""
    spelling: dict[Key, str] = {}
    for cell, _ in Counter(cells).most_common():
        if cell not in markers:
            spelling.setdefault(key_of(cell), cell)
    return dict(sorted(spelling.items()))


def _among(name: str, classes: Collection[Key]) -> Key:
    """The class that a name from elsewhere means: 0.50 finds 0.5, if no other class has that value."""
    key = key_of(name)
    equal = [other for other in classes if key.is_number and other.is_number and other.value == key.value]
    return equal[0] if len(equal) == 1 else key


def _too_many(spelling: dict[Key, str], keys: list[Key | None], lines: Sequence[int], where: str) -> InputError:
    counts = Counter(key for key in keys if key is not None)
    found = listing(f"{name} ({counts[key]})" for key, name in spelling.items())
    rarest = min(counts, key=counts.__getitem__)
    likely = next((key for key in map(key_of, ("NA", "N/A", "null", "NaN", "-1")) if key in counts), None)
    marker = spelling[likely or max(counts, key=counts.__getitem__)][:40]
    if_marker = f"If {marker} marks unlabelled rows, give {option('unlabelled_as', marker)}. "
    return InputError(
        f"{where} has {len(spelling)} classes, not two: {found}. The rarest is first on row "
        f"{lines[keys.index(rarest)]}. {if_marker if len(counts) == 3 else ''}Pick two with "
        f"{option('classes', 'A,B')}, name another column with {option('label')}, or give {option('label', 'none')} "
        "if there are no labels."
    )


def _pair(spelling: dict[Key, str]) -> tuple[str, str]:
    """The names of -1 and +1. A class that no row has gets a name of ours."""
    names = [spelling[key] for key in sorted(spelling)]
    if len(names) != 1:
        return (names[0], names[1]) if names else DEFAULT_CLASSES
    key = key_of(names[0])
    if key.is_word:
        return f"not {names[0]}", names[0]
    return (names[0], "1") if key.value <= 0 else ("-1", names[0])


def require_single_lines(cells: Sequence[str], lines: Sequence[int], where: str) -> None:
    broken = [cell for cell in set(cells) if "\n" in cell]
    if broken:
        line = lines[min(map(cells.index, broken))]
        raise InputError(f"{where}: the label on row {line} spans several lines; is a quote open?")


def encode(
    cells: Sequence[str], lines: Sequence[int], where: str, chosen: Sequence[str] | None, markers: Collection[str]
) -> Labels:
    """The label that sorts later is +1. `chosen` picks two classes; "rest" as the second stands for all others."""
    require_single_lines(cells, lines, where)
    keys = keys_of(cells, markers)
    spelling = usual_spellings(cells, markers)
    if chosen is not None:
        wanted = [_among(name, spelling) for name in chosen]
        if len(set(wanted)) != 2 or len(wanted) != 2:
            raise InputError(
                f"{option('classes')} needs two different labels, as in {option('classes', 'A,B')}; got "
                f"{listing(chosen)}"
            )
        if wanted[1] == key_of(REST) and wanted[1] not in spelling:
            keys = [key if key in (None, wanted[0]) else wanted[1] for key in keys]
            spelling[wanted[1]] = REST
        absent = [name for name, key in zip(chosen, wanted) if key not in spelling]
        if absent:
            raise InputError(
                f"{option('classes')}: {where} has no label {absent[0]!r}; it has {listing(spelling.values())}"
            )
        spelling = {key: spelling[key] for key in wanted}
    if len(spelling) > 2:
        raise _too_many(spelling, keys, lines, where)
    classes = _pair(spelling)
    sign = {key_of(classes[0]): -1, key_of(classes[1]): 1, None: 0}
    return Labels(np.array([sign.get(key, 0) for key in keys], int), classes, np.array([key in sign for key in keys]))


def match(cells: Sequence[str], classes: tuple[str, str], markers: Collection[str]) -> Labels:
    """Labels in terms of the classes of a training set; `kept` is False where a label is neither."""
    sign = {key_of(classes[0]): -1, key_of(classes[1]): 1}
    rest = sign.get(key_of(REST))
    sign_of = {cell: sign.get(_among(cell, sign), 0 if cell in markers else rest) for cell in set(cells)}
    found = [sign_of[cell] for cell in cells]
    kept = np.array([value is not None for value in found])
    return Labels(np.array([value or 0 for value in found], int), classes, kept)
