"""Numbers as people write them: with either decimal mark, grouped digits, a currency, a unit or a per cent sign."""

import contextlib
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MISSING = frozenset({"", "?", "na", "n/a", "nan", "<na>", "null", "#n/a"})
TRUTH = {"true": 1.0, "false": 0.0}
MOST_MARKS = 2000  # cells with a dot or a comma, among which a column's decimal mark is looked for
ENOUGH_MARKS = 10  # of them that show the same one

_GROUPED = {  # by the mark between the thousands; India groups the higher digits in twos
    ",": r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?",
    ".": r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?",
}
_SPACED = r"[1-9]\d{0,2}(?:[\s'’]\d{3})+(?:[.,]\d+)?"
_DIGITS = rf"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?|{_GROUPED[',']}|{_GROUPED['.']}"
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč"
_UNIT = r"%|°[CF]?|[kcmµ]m|[kmµ]g|m[lLs]|min|lbs?|oz|ft|kWh?|km/h|m[²³]|(?<=\s)[mglLsht]"
_PLAIN = re.compile(rf"[+\-−]?(?:{_DIGITS}|inf|infinity)", re.IGNORECASE | re.ASCII)
_AMOUNT = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[+\-−])?(?:(?P<before>{_CURRENCY})\s?(?P<inner_sign>[\-−])?)?"
    rf"(?P<digits>{_DIGITS}|{_SPACED})(?P<last_sign>-)?(?:\s?(?P<after>{_CURRENCY}|{_UNIT}))?(?(bracket)\))"
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # ASCII as East Asian keyboards type it
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Amount(NamedTuple):
    """A cell that holds a number, taken apart."""

    digits: str  # with their dots and commas
    is_negative: bool
    unit: str

    @property
    def mark(self) -> str | None:
        """The decimal mark that it shows. There is none in 12, and in 1,234 the comma could be either."""
        marks = [char for char in self.digits if char in ".,"]
        if not marks:
            return None
        if len(marks) > 1 and len(set(marks)) == 1:
            return other_mark(marks[0])
        if self.unit == "%" or not _EITHER_WAY.fullmatch(self.digits):
            return marks[-1]
        return "." if self.unit in ("$", "£") else None

    def value(self, mark: str) -> float | None:
        """None if it is no number with this decimal mark."""
        between = other_mark(mark)
        if between in self.digits and not re.fullmatch(_GROUPED[between], self.digits):
            return None
        try:
            size = float(self.digits.replace(between, "").replace(",", "."))
        except ValueError:
            return None
        if self.unit == "%":
            size /= 100
        return -size if self.is_negative else size


class Numbers(NamedTuple):
    """A column as numbers."""

    values: np.ndarray  # NaN for a gap or a stray
    strays: list[int]  # the rows that hold something else


class Marks(NamedTuple):
    """What a column tells of its decimal mark."""

    shown: str | None
    doubtful: int | None  # the first row that could be read with either


def other_mark(mark: str) -> str:
    return "." if mark == "," else ","


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a bare number."""
    return _PLAIN.fullmatch(cell) is not None


def looks_like_amount(cell: str) -> bool:
    """Whether it is a number, bare or not."""
    return looks_numeric(cell) or _AMOUNT.fullmatch(cell.translate(_FULL_WIDTH)) is not None


def amount_of(cell: str) -> Amount | None:
    """Accountants write a negative amount in brackets, and some systems put the sign last."""
    found = _AMOUNT.fullmatch(cell.translate(_FULL_WIDTH))
    if found is None:
        return None
    is_negative = found["sign"] in ("-", "−") or any(found.group("bracket", "inner_sign", "last_sign"))
    return Amount(re.sub(r"[\s'’]", "", found["digits"]), is_negative, found["before"] or found["after"] or "")


def marks_in(cells: Sequence[str]) -> Marks:
    marked = (row for row, cell in enumerate(cells) if "." in cell or "," in cell)
    shown: Counter[str] = Counter()
    doubtful = None
    for row in itertools.islice(marked, MOST_MARKS):
        amount = amount_of(cells[row])
        if amount is not None and amount.mark is not None:
            shown[amount.mark] += 1
            if shown[amount.mark] == ENOUGH_MARKS:
                break
        elif amount is not None and doubtful is None:
            doubtful = row
    return Marks(shown.most_common(1)[0][0] if shown else None, doubtful)


def _bare_value(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell)
    except ValueError:
        return math.nan


def _bare_values(cells: Sequence[str], mark: str) -> np.ndarray:
    """The cells that Python reads by itself, which is fast. The others are NaN."""
    if mark == ",":
        cells = ["" if "." in cell else cell.replace(",", ".") for cell in cells]
    if "_" not in "".join(cells):
        with contextlib.suppress(ValueError):
            return np.fromiter(map(float, cells), float, len(cells))
    return np.fromiter(map(_bare_value, cells), float, len(cells))


def read_numbers(cells: Sequence[str], mark: str) -> Numbers:
    """An amount in another unit than the column's usual one is a stray."""
    values = _bare_values(cells, mark)
    others = [row for row in np.flatnonzero(np.isnan(values)).tolist() if not is_missing(cells[row])]
    amounts = {cell: amount_of(cell) for cell in {cells[row] for row in others}}
    units = Counter(amount.unit for row in others if (amount := amounts[cells[row]]) and amount.unit)
    allowed_units = {"", *(unit for unit, _ in units.most_common(1))}
    known = {
        cell: amount.value(mark) if amount and amount.unit in allowed_units else TRUTH.get(cell.lower())
        for cell, amount in amounts.items()
    }
    strays = []
    for row in others:
        value = known[cells[row]]
        if value is None:
            strays.append(row)
        else:
            values[row] = value
    return Numbers(values, strays)
