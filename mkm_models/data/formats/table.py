"""A file's columns before they have any meaning, and the reading of one column as numbers."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...limits import require
from ...spelling import option
from ...text import listing

MISSING = frozenset({"", "?", "na", "n/a", "nan", "<na>", "null", "#n/a"})
_NUMBER = re.compile(r"[+\-−]?((\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_TRUTH = {"true": 1.0, "false": 0.0}
_DECORATED = re.compile(
    r"[-+(]?(?P<before>[$€£¥₹]?)\s?-?\d[\d.,]*((?P<between>[\s'’])\d{3}[\d.,]*)*\s?(?P<after>[$€£¥₹%]?)\)?"
)
UNSAVED = "#UNSAVED!"  # stands for a workbook's formula that has no saved value
ROOM_OF_CELL, ROOM_OF_ROW = 4, 24  # what text takes while it is read, in cells of MKM_MAX_CELLS
Column = Sequence[str] | np.ndarray


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def decoration(cell: str) -> str | None:
    """Advice for a cell that would be a number, but for a currency sign, a per cent sign or spaces between digits."""
    found = _DECORATED.fullmatch(cell)
    if sign := found and (found["before"] or found["after"] or found["between"]):
        named = "the space between its thousands" if sign.isspace() else f"the sign {sign}"
        return f"{cell[:40]!r} is not a number because of {named}. Save the column as plain numbers."
    return None


def require_room(rows: int, cells: int) -> None:
    what = f"reading {rows:,} rows as text would take the room of {{}} cells"
    require("MKM_MAX_CELLS", ROOM_OF_ROW * rows + ROOM_OF_CELL * cells, what, "Use fewer rows, or `from_arrays`")


@contextlib.contextmanager
def hinting(hint: str) -> Iterator[None]:
    """Add a sentence to any complaint."""
    try:
        yield
    except InputError as error:
        raise (type(error)(f"{str(error).rstrip('.')}. {hint}") if hint else error) from None


@dataclass
class Table:
    """Columns of text cells, or of numbers with NaN for a gap. Without a header the names are "1", "2", ..."""

    names: list[str]
    columns: list[Column]
    lines: Sequence[int]  # where each row stands in the file
    named: bool = True
    libsvm: bool = False
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    label: int | None = None  # the column that the source itself names as the label
    not_inputs: set[int] = field(default_factory=set)  # columns that the source itself says are no features
    nominal: dict[int, set[str]] = field(default_factory=dict)  # columns declared as categories, with their values
    unused: set[int] = field(default_factory=set)  # these have no say in the decimal mark
    hint: str = ""  # for any complaint about the table

    def __len__(self) -> int:
        return len(self.lines)

    def title(self, column: int) -> str:
        name = self.names[column]
        return f"feature {name}" if self.libsvm else f"column {name!r}" if self.named else f"column {name}"

    def place(self, row: int, column: int) -> str:
        return f"row {self.lines[row]}, {self.title(column)}"

    def find(self, key: str | int, keyword: str) -> int:
        """A column by its name, or by its position from 1; -1 is the last."""
        text = str(key).strip()
        for fold in (str, str.casefold) if isinstance(key, str) or self.libsvm else ():
            if len(found := [at for at, name in enumerate(self.names) if fold(name) == fold(text)]) == 1:
                return found[0]
        text = {"first": "1", "last": "-1"}.get(text, text)
        if re.fullmatch(r"-?\d{1,9}", text) and abs(position := int(text)) <= len(self.names) and not self.libsvm:
            if position == 0:
                self.warnings.append(f"columns count from 1; {option(keyword, 0)} was taken as the first column")
            return position % len(self.names) if position <= 0 else position - 1
        raise InputError(f"{option(keyword)}: there is no column {key!r}. The columns are {listing(self.names, 12)}.")

    @cached_property
    def mark(self) -> str:
        """The decimal mark. 1,234 could be either of two numbers, so some other cell must settle it."""
        if self.decimal:
            return self.decimal
        commas = [
            (row, at, cell)
            for at, column in enumerate(self.columns)
            if at not in self.unused and not isinstance(column, np.ndarray) and "," in "".join(column)
            for row, cell in enumerate(column)
            if "," in cell and looks_numeric(cell)
        ]
        if not commas:
            return "."
        if any(not _GROUPED[","].fullmatch(cell) for _, _, cell in commas):
            self.notes.append("decimal commas")
            return ","
        if any("." in cell or cell.count(",") > 1 for _, _, cell in commas):
            self.notes.append("commas between thousands")
            return "."
        row, at, cell = commas[0]
        raise InputError(
            f"{self.place(row, at)}: the comma in {cell!r} could be a decimal mark or separate thousands. "
            f"Say which with {option('decimal', ',')} or {option('decimal', '.')}"
        )

    def number(self, cell: str) -> float | None:
        """The value of one cell; None if it is not a number in this table's notation."""
        if not looks_numeric(cell):
            return None
        cell, other = cell.replace("−", "-"), "." if self.mark == "," else ","
        if other in cell:
            sure = self.decimal or other == "," or "," in cell or cell.count(".") > 1
            if not (sure and _GROUPED[other].fullmatch(cell)):
                return None
        try:
            return float(cell.replace(other, "").replace(",", "."))
        except ValueError:
            return None

    def is_text(self, at: int) -> bool:
        """Whether most of a column is words. A few words among numbers are mistakes, not categories."""
        column = self.columns[at]
        if isinstance(column, np.ndarray):
            return False
        cells = [cell for cell in column[:500] if not is_missing(cell)] or [c for c in column if not is_missing(c)]
        return 2 * sum(looks_numeric(cell) or cell.lower() in _TRUTH for cell in cells) < len(cells)

    def numbers(self, at: int) -> np.ndarray:
        """A column's values, with NaN for the missing ones."""
        column = self.columns[at]
        values = column if isinstance(column, np.ndarray) else self._parse(at)
        if np.isinf(values).any():
            raise InputError(f"{self.place(int(np.isinf(values).argmax()), at)}: the value is infinite")
        return values

    def _doubt_dots(self, column: Sequence[str], at: int) -> None:
        """1.200 beside 950 may be twelve hundred."""
        if self.decimal or not all(_GROUPED["."].fullmatch(cell) for cell in column if "." in cell):
            return
        dotted = next((cell for cell in column if "." in cell), None)
        if dotted and any(re.fullmatch(r"-?\d{2,3}", cell) for cell in column):
            self.warnings.append(
                f"{self.title(at)}: the dot in {dotted!r} was read as a decimal mark. If it separates thousands, give "
                f"{option('decimal', ',')}"
            )

    def _parse(self, at: int) -> np.ndarray:
        column = self.cells(at)
        if self.mark == ".":
            self._doubt_dots(column, at)
        if self.mark == "." and "_" not in "".join(column):
            try:
                return np.array(list(map(float, column)))
            except ValueError:
                pass
        values = np.empty(len(column))
        for row, cell in enumerate(column):
            value = np.nan if is_missing(cell) else _TRUTH.get(cell.lower(), self.number(cell))
            if value is None:
                cause = decoration(cell) or f"{cell[:40]!r} is not a number"
                if looks_numeric(cell):
                    cause += f" with the decimal mark '{self.mark}' (see {option('decimal')})"
                raise InputError(f"{self.place(row, at)}: {cause}")
            values[row] = value
        return values

    def cells(self, at: int) -> list[str]:
        """A column as text."""
        column = self.columns[at]
        if isinstance(column, np.ndarray):
            return ["" if value != value else f"{value:.15g}" for value in column.tolist()]
        if UNSAVED in column:
            raise InputError(
                f"{self.place(column.index(UNSAVED), at)}: the formula has no saved value. Open the workbook in a "
                "spreadsheet program and save it again."
            )
        return list(column) if "".join(column).isascii() else [unicodedata.normalize("NFC", cell) for cell in column]
