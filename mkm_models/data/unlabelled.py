"""The one rule for which rows have no label, in files, arrays and estimators.

1. A blank has no label: an empty cell, None, NaN, `?` or the word `unlabelled`.
2. Nor has the value that the user names with `unlabelled_as`. Every other value is then a class.
3. If none is named, a value that is a marker by custom (NA, or the source's own -1 or 0) is the marker here too,
   provided that the column has no blank, and that two classes remain. Beside blanks it is a class, with a warning.
4. Between two such values we do not choose.
"""

from collections.abc import Collection, Sequence
from enum import Enum
from typing import NamedTuple

from ..errors import InputError
from ..spelling import option
from ..text import listing
from .formats.numerals import is_missing
from .labels import key_of

BLANKS = ("", "?", "unlabelled", "unlabeled")
ONLY_EMPTY = "blank"  # as `unlabelled_as`, it says that whatever is written in a cell is a class


class Custom(Enum):
    """The number with which a kind of source marks its unlabelled rows."""

    NONE = None
    LIBSVM = "0"  # between -1 and 1; arrays follow it too
    SCIKIT_LEARN = "-1"


class Markers(NamedTuple):
    """The values of a column that mean no label, and what the user should know about that choice."""

    values: set[str]
    warnings: list[str]


def is_blank(cell: str) -> bool:
    return cell.casefold() in BLANKS


def could_mark(cell: str, named: str | None) -> bool:
    """Whether a value that is known to be no class, as in a test set, means no label."""
    return is_blank(cell) or is_missing(cell) or (named is not None and key_of(cell) == key_of(named))


def _customary(given: set[str], custom: Custom) -> set[str]:
    """The values that are markers by custom, and without which the column still has classes."""
    words = {cell for cell in given if is_missing(cell)}
    others = {key_of(cell) for cell in given - words}
    if len(others) == 1 and not next(iter(others)).is_number:  # NA and EU are two classes
        return set()
    is_zero_between = custom is Custom.LIBSVM and others == {key_of("-1"), key_of("0"), key_of("1")}
    is_third = custom is Custom.SCIKIT_LEARN and len(others) > 2
    if is_zero_between or is_third:
        return words | {cell for cell in given if key_of(cell) == key_of(custom.value or "")}
    return words


def _by_custom(blanks: set[str], candidates: set[str], custom: Custom, where: str) -> Markers:
    names = sorted({key_of(cell): cell for cell in sorted(candidates)}.values())
    if not names:
        return Markers(blanks, [])
    if blanks:
        kept = (
            f"{where} has both blanks and {listing(names)}. Only the blanks were taken as unlabelled; if "
            f"{names[0]} is no class, give {option('unlabelled_as', names[0])}"
        )
        return Markers(blanks, [kept])
    if len(names) > 1:
        raise InputError(
            f"{where} has {' and '.join(names)}, and either could mark its unlabelled rows. Say which does, as in "
            f"{option('unlabelled_as', names[0])}, or make those cells blank."
        )
    if custom is Custom.LIBSVM and key_of(names[0]).is_number:
        advice = f"If -1 does, as in scikit-learn, give {option('unlabelled_as', -1)}"
        return Markers(candidates, [f"of the labels -1, 0 and 1, 0 was taken to mark unlabelled rows. {advice}"])
    if custom is Custom.SCIKIT_LEARN and not key_of(names[0]).is_number:
        advice = f"If it is a class, give {option('unlabelled_as', ONLY_EMPTY)}"
        return Markers(candidates, [f"{names[0]} was taken to mark the unlabelled rows of {where}. {advice}"])
    return Markers(candidates, [])


def markers_among(
    cells: Collection[str], where: str, custom: Custom, named: str | None = None, classes: Sequence[str] = ()
) -> Markers:
    """Apply the rule to a column of labels. `named` is `unlabelled_as`, and `classes` are known to be no markers."""
    class_keys = {key_of(name) for name in classes}
    values = {cell for cell in set(cells) if key_of(cell) not in class_keys}
    blanks = {cell for cell in values if is_blank(cell)}
    if named in ("", ONLY_EMPTY) and not any(cell.casefold() == ONLY_EMPTY for cell in values):
        return Markers(values & {""}, [])
    if named is not None:
        marked = {cell for cell in values if key_of(cell) == key_of(named)}
        absent = f"{option('unlabelled_as')}: no row has the label {named!r}"
        return Markers(blanks | marked, [] if marked else [absent])
    found = _by_custom(blanks, _customary(set(cells) - blanks, custom) & values, custom, where)
    spellings = sorted({cell.casefold() for cell in blanks})
    if "" in spellings and len(spellings) > 1:
        found.warnings.append(
            f"{where} has both empty cells and {spellings[1]!r}, and all were taken as unlabelled. If "
            f"{spellings[1]!r} is a class, give {option('unlabelled_as', ONLY_EMPTY)}"
        )
    return found
