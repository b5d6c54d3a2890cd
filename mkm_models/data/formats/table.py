"""A file's columns before they have any meaning, and where they stand in that file."""

import contextlib
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from ...errors import InputError
from ...limits import require
from ...spelling import option
from ...text import listing
from . import numerals
from .numerals import Numbers, is_missing

UNSAVED = "#UNSAVED!"  # stands for a workbook's formula that has no saved value
ROOM_OF_CELL = 4  # what a cell of text takes while it is read, in cells of MKM_MAX_CELLS
ROOM_OF_ROW = 24
ENOUGH_CELLS = 100  # from which a column is judged to be text
Column = Sequence[str] | np.ndarray
Row = tuple[int, list[str]]  # the number of the line on which it starts, and its cells
Grid = list[Row]  # the rows that are not empty


def require_room(rows: int, cells: int) -> None:
    what = f"reading {rows:,} rows as text would take the room of {{}} cells"
    require("MKM_MAX_CELLS", ROOM_OF_ROW * rows + ROOM_OF_CELL * cells, what, "Use fewer rows, or `from_arrays`")


def composed(text: str) -> str:
    """é is one character or two, as the system that saved it likes. Here it is one."""
    return unicodedata.normalize("NFC", text)


def distinct_names(headings: Sequence[str]) -> list[str]:
    """A heading that comes again is called `unit (2)`, `unit (3)` and so on."""
    taken = set(headings)
    seen: Counter[str] = Counter()
    names = []
    for heading in headings:
        seen[heading] += 1
        name = heading
        if seen[heading] > 1:
            numbered = (f"{heading} ({number})" for number in itertools.count(seen[heading]))
            name = next(each for each in numbered if each not in taken)
            taken.add(name)
        names.append(name)
    return names


@contextlib.contextmanager
def hinting(hint: str) -> Iterator[None]:
    """Add a sentence to any complaint."""
    try:
        yield
    except InputError as error:
        raise (type(error)(f"{str(error).rstrip('.')}. {hint}") if hint else error) from None


@dataclass
class Origin:
    """The file that a table came from, with all that is needed to find a cell there again."""

    format: Literal["delimited", "workbook", "arff", "libsvm", "memory"] = "memory"
    raw: bytes = b""  # unpacked
    encoding: str = "utf_8"
    grid: Grid = field(default_factory=list)  # of a delimited file or a sheet, with the titles and comments
    positions: list[int] = field(default_factory=list)  # of each column among a row's cells
    header_lines: list[int] = field(default_factory=list)  # a header may be repeated further down
    header_shift: int = 0  # 1 if the header has no cell for the row names, as R writes it
    role_lines: list[int] = field(default_factory=list)  # Orange's lines of types and roles
    delimiter: str = ","
    is_aligned: bool = False  # a run of delimiters counts as one, so no cell can be empty
    sheet: str = ""


@dataclass
class Table:
    """Columns of text cells, or of numbers with NaN for a gap. Without a header the names are "1", "2", ..."""

    names: list[str]
    columns: list[Column]
    lines: Sequence[int]  # where each row starts in the file
    named: bool = True
    origin: Origin = field(default_factory=Origin)
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    label: int | None = None  # the column that the source itself names as the label
    not_inputs: set[int] = field(default_factory=set)  # columns that the source itself says are no features
    nominal: dict[int, set[str]] = field(default_factory=dict)  # columns declared as categories, with their values
    unused: set[int] = field(default_factory=set)  # these have no say in the decimal mark
    hint: str = ""  # for any complaint about the table
    _numbers: dict[int, Numbers] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def libsvm(self) -> bool:
        return self.origin.format == "libsvm"

    def title(self, column: int) -> str:
        name = self.names[column]
        if self.libsvm:
            return f"feature {name}"
        return f"column {name!r}" if self.named else f"column {name}"

    def place(self, row: int, column: int) -> str:
        return f"row {self.lines[row]}, {self.title(column)}"

    def find(self, key: str | int, keyword: str) -> int:
        """A column by its name, or by its position from 1; -1 is the last."""
        text = composed(str(key).strip())
        for fold in (str, str.casefold) if isinstance(key, str) or self.libsvm else ():
            found = [at for at, name in enumerate(self.names) if fold(name) == fold(text)]
            if len(found) == 1:
                self.require_one_of_its_name(found[0], keyword)
                return found[0]
        text = {"first": "1", "last": "-1"}.get(text, text)
        if self.libsvm or not re.fullmatch(r"-?\d{1,9}", text) or abs(int(text)) > len(self.names):
            raise InputError(
                f"{option(keyword)}: there is no column {key!r}. The columns are {listing(self.names, 12)}."
            )
        position = int(text)
        if position == 0:
            self.warnings.append(f"columns count from 1; {option(keyword, 0)} was taken as the first column")
        return position % len(self.names) if position <= 0 else position - 1

    def require_one_of_its_name(self, at: int, keyword: str) -> None:
        name = self.names[at]
        if f"{name} (2)" in self.names:
            raise InputError(
                f"the header has the column {name!r} more than once. Name the one that you mean by its position, as "
                f"in {option(keyword, at + 1)} or {option(keyword, self.names.index(f'{name} (2)') + 1)}"
            )

    def cells(self, at: int) -> list[str]:
        """A column as text."""
        column = self.columns[at]
        if isinstance(column, np.ndarray):
            return ["" if value != value else f"{value:.15g}" for value in column.tolist()]
        if self.is_unsaved(at):
            raise InputError(
                f"{self.place(column.index(UNSAVED), at)}: the formula has no saved value. Open the workbook in a "
                "spreadsheet program and save it again."
            )
        return list(column) if "".join(column).isascii() else list(map(composed, column))

    def is_unsaved(self, at: int) -> bool:
        """Whether a column has a formula whose value the workbook lacks."""
        column = self.columns[at]
        return self.origin.format == "workbook" and not isinstance(column, np.ndarray) and UNSAVED in column

    def is_text(self, at: int) -> bool:
        """Whether most of a column's different values are words."""
        column = self.columns[at]
        if isinstance(column, np.ndarray):
            return False
        values = set(itertools.islice(itertools.filterfalse(is_missing, column), ENOUGH_CELLS))
        count = sum(numerals.looks_like_amount(cell) or cell.lower() in numerals.TRUTH for cell in values)
        return 2 * count < len(values)

    @cached_property
    def marks_shown(self) -> set[str]:
        """The decimal marks that the columns in use show beyond doubt."""
        marks = {
            numerals.marks_in(column).shown
            for at, column in enumerate(self.columns)
            if at not in self.unused and not isinstance(column, np.ndarray) and not self.is_text(at)
        }
        return {mark for mark in marks if mark is not None}

    def _mark(self, at: int, cells: Sequence[str]) -> str:
        """A column's decimal mark. 1,234 could be either of two numbers, so some other cell must settle it."""
        if self.decimal:
            return self.decimal
        shown, doubtful = numerals.marks_in(cells)
        if shown or doubtful is None:
            return shown or "."
        if len(self.marks_shown) == 1:
            return next(iter(self.marks_shown))
        cell = cells[doubtful]
        if "," in cell:
            raise InputError(
                f"{self.place(doubtful, at)}: the comma in {cell!r} could be a decimal mark or separate thousands. "
                f"Say which with {option('decimal', ',')} or {option('decimal', '.')}"
            )
        if any(re.fullmatch(r"-?\d{2,3}", other) for other in cells):  # 1.200 beside 950 may be twelve hundred
            self.warnings.append(
                f"{self.title(at)}: the dot in {cell!r} was read as a decimal mark. If it separates thousands, give "
                f"{option('decimal', ',')}"
            )
        return "."

    def as_numbers(self, at: int) -> Numbers:
        """A column's numbers, and the rows that hold something else."""
        column = self.columns[at]
        if isinstance(column, np.ndarray):
            return Numbers(column, [])
        if at not in self._numbers:
            cells = self.cells(at)
            mark = self._mark(at, cells)
            if mark == "," and "decimal commas" not in self.notes:
                self.notes.append("decimal commas")
            self._numbers[at] = numerals.read_numbers(cells, mark)
        return self._numbers[at]

    def complaint(self, row: int, at: int) -> str:
        """Why a stray cell is no number."""
        cell = self.columns[at][row]
        amount = numerals.amount_of(cell)
        cause = "is not a number"
        if amount is not None and amount.value(self._mark(at, self.cells(at))) is None:
            cause += f" with the column's decimal mark (see {option('decimal')})"
        elif amount is not None:
            cause = "is in another unit than the rest of the column"
        return f"{self.place(row, at)}: {cell[:40]!r} {cause}"

    def numbers(self, at: int, strays_are_gaps: bool = False) -> np.ndarray:
        """A column's values, with NaN for the gaps."""
        values, strays = self.as_numbers(at)
        if strays and not strays_are_gaps:
            raise InputError(self.complaint(strays[0], at))
        if strays:
            count = "it was taken as a gap" if len(strays) == 1 else f"{len(strays)} such cells were taken as gaps"
            self.warnings.append(f"{self.complaint(strays[0], at)}; {count}")
        return values
