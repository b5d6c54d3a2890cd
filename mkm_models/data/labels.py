"""From a column of labels as people write them to ±1, with 0 for an unlabelled row."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..spelling import option
from ..text import listing
from .formats.table import is_missing, looks_numeric

DEFAULT_CLASSES = ("-1", "1")
REST = "rest"
FEW_CLASSES = 20  # so many may have one row each
UNLABELLED_WORDS = ("unlabelled", "unlabeled")
Key = tuple[int, float, str]


class Labels(NamedTuple):
    y: np.ndarray
    classes: tuple[str, str]
    kept: np.ndarray  # False for the rows of a class that was not chosen


def _key(cell: str) -> Key:
    """Equal for two spellings of one label, and in sorting order: numbers by value, then words without case."""
    if looks_numeric(cell):
        try:
            return 0, float(cell.replace(",", ".").replace("−", "-")), ""
        except ValueError:
            pass
    return 1, 0.0, " ".join(unicodedata.normalize("NFC", cell).casefold().split())


def means_no_label(cell: str) -> bool:
    return is_missing(cell) or cell.casefold() in UNLABELLED_WORDS


def _keys(cells: Sequence[str], marker: str | None, chosen: Sequence[str]) -> list[Key | None]:
    """None marks an unlabelled row. NA, "unlabelled" and the like do so too, unless they are one of two words."""
    distinct = {cell: _key(cell) for cell in set(cells) - {"", "?"}}
    if marker is not None:
        distinct = {cell: key for cell, key in distinct.items() if key != _key(marker)}
    others = {key for cell, key in distinct.items() if not means_no_label(cell)}
    if len(others) != 1 or next(iter(others))[0] == 0:
        others |= {_key(name) for name in chosen}
        distinct = {cell: key for cell, key in distinct.items() if key in others}
    return [distinct.get(cell) for cell in cells]


def _spellings(keys: list[Key | None], cells: Sequence[str]) -> dict[Key, str]:
    """The most common one of each label."""
    spelling: dict[Key, str] = {}
    for (key, cell), _ in Counter(zip(keys, cells)).most_common():
        if key is not None:
            spelling.setdefault(key, cell)
    return spelling


def occurs(label: str, cells: Sequence[str]) -> bool:
    return _key(label) in {_key(cell) for cell in set(cells)}


def zero_between(cells: Sequence[str], chosen: Sequence[str] | None) -> bool:
    """Whether the labels are -1, 0 and 1, and 0 is not chosen as a class."""
    found = {_key(cell) for cell in set(cells) if not means_no_label(cell)}
    return found == {_key("-1"), _key("0"), _key("1")} and not occurs("0", chosen or ())


def _too_many(spelling: dict[Key, str], keys: list[Key | None], lines: Sequence[int], where: str) -> InputError:
    counts = Counter(key for key in keys if key is not None)
    found = listing(f"{spelling[key]} ({counts[key]})" for key in sorted(spelling))
    rarest = min(counts, key=counts.__getitem__)
    marker = spelling.get(_key("-1"), spelling[max(counts, key=counts.__getitem__)])
    semi = (
        f"If {marker[:40]} marks unlabelled rows, give {option('unlabelled_as', marker[:40])}. "
        if len(counts) == 3
        else ""
    )
    return InputError(
        f"{where} has {len(spelling)} classes, not two: {found}. The rarest is first on row "
        f"{lines[keys.index(rarest)]}. {semi}Pick two with {option('classes', 'A,B')}, name another column with "
        f"{option('label')}, "
        f"or give {option('label', 'none')} if there are no labels."
    )


def _pair(spelling: dict[Key, str]) -> tuple[str, str]:
    names = [spelling[key] for key in sorted(spelling)]
    if len(names) != 1:
        return (names[0], names[1]) if names else DEFAULT_CLASSES
    key = _key(names[0])
    if key[0] == 0 and key[1] <= 0:
        return names[0], "1"
    return "-1" if key[0] == 0 else f"not {names[0]}", names[0]


def encode(
    cells: Sequence[str], lines: Sequence[int], where: str, chosen: Sequence[str] | None, marker: str | None
) -> Labels:
    """The label that sorts later is +1. `chosen` picks two classes; "rest" as the second stands for all others.

    A row whose label is the `marker` is unlabelled.
    """
    for line, cell in zip(lines, cells):
        if "\n" in cell:
            raise InputError(f"{where}: the label that ends on row {line} spans several lines; is a quote open?")
    keys = _keys(cells, marker, chosen or ())
    spelling = _spellings(keys, cells)
    if chosen is not None:
        wanted = [_key(name) for name in chosen]
        if len(set(wanted)) != 2 or len(wanted) != 2:
            raise InputError(
                f"{option('classes')} needs two different labels, as in {option('classes', 'A,B')}; got "
                f"{listing(chosen)}"
            )
        if wanted[1] == _key(REST) and wanted[1] not in spelling:
            keys = [key if key in (None, wanted[0]) else wanted[1] for key in keys]
            spelling[wanted[1]] = REST
        if absent := [name for name, key in zip(chosen, wanted) if key not in spelling]:
            raise InputError(
                f"{option('classes')}: {where} has no label {absent[0]!r}; it has {listing(spelling.values())}"
            )
        spelling = {key: spelling[key] for key in wanted}
    if len(spelling) > 2:
        raise _too_many(spelling, keys, lines, where)
    classes = _pair(spelling)
    sign = {_key(classes[0]): -1, _key(classes[1]): 1, None: 0}
    return Labels(np.array([sign.get(key, 0) for key in keys], int), classes, np.array([key in sign for key in keys]))


def match(cells: Sequence[str], classes: tuple[str, str], zero_is_blank: bool, marker: str | None) -> Labels:
    """Labels in terms of the classes of a training set; `kept` is False where a label is neither."""
    sign = {_key(classes[0]): -1, _key(classes[1]): 1}
    rest = sign.get(_key(REST))
    if marker is None and zero_is_blank and sign.keys() == {_key("-1"), _key("1")}:
        marker = "0"
    if marker is not None:
        sign[_key(marker)] = 0
    found = [sign.get(_key(cell), 0 if means_no_label(cell) else rest) for cell in cells]
    return Labels(np.array([value or 0 for value in found], int), classes, np.array([v is not None for v in found]))


def encode_many(cells: Sequence[str], marker: str | None, where: str) -> tuple[list[str], np.ndarray]:
    """Any number of classes: their usual spellings, and each row's place among them, or -1 if it has no label."""
    keys = _keys(cells, marker, ())
    spelling = _spellings(keys, cells)
    place = {key: at for at, key in enumerate(sorted(spelling))}
    places = np.array([-1 if key is None else place[key] for key in keys])
    other = f"If it is the wrong column, name another with {option('label')}"
    if len(place) < 2:
        raise InputError(f"{where} needs some rows of at least two classes, and has {len(place)}. {other}.")
    if None not in keys:
        raise InputError(
            f"{where} has no blank to fill in. {other}; if a value marks them, give {option('unlabelled_as')}."
        )
    if len(place) > max(FEW_CLASSES, (places >= 0).sum() / 2):
        raise InputError(f"{where} has {len(place)} different values, so it holds no classes. {other}.")
    return [spelling[key] for key in place], places
