"""A text file with its blanks filled in and a column added. Every other byte stays as it is."""

import codecs
import re

from ..data.formats import arff
from ..data.formats.delimited import WORD
from ..data.formats.source import BYTE_ORDER_MARK, END_OF_FILE
from ..data.formats.table import Origin
from ..errors import InputError
from ..spelling import option
from .given import Filling, Given, is_formula

GAP = "?"  # the confidence of a given label, where a cell cannot be empty
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_ORANGE_CELLS = ("c", "meta")  # the type and the role of the added column


def _exact_codec(origin: Origin) -> str:
    """One that leaves the byte order mark in the text, so that it is written back as it came."""
    name = codecs.lookup(origin.encoding).name
    if name in ("utf-16", "utf-32"):
        return f"{name}-be" if origin.raw.startswith(BYTE_ORDER_MARK.encode(f"{name}-be")) else f"{name}-le"
    return name.removesuffix("-sig")


class _Lines:
    """A file's lines by their numbers from 1, to be edited and put together again."""

    def __init__(self, origin: Origin) -> None:
        self._codec = _exact_codec(origin)
        text = origin.raw.decode(self._codec)
        if text.encode(self._codec) != origin.raw:
            raise InputError(
                f"with {option('encoding', origin.encoding)} some characters would not be written back as they came; "
                "save it as UTF-8"
            )
        body = text.lstrip(BYTE_ORDER_MARK)
        self._start = text[: len(text) - len(body)]
        self._end = body[len(body.rstrip(END_OF_FILE)) :]
        self._pieces = [*_LINE_END.split(body.rstrip(END_OF_FILE)), ""]  # a line, its end, the next line, ...

    def __len__(self) -> int:
        return len(self._pieces) // 2

    def __getitem__(self, number: int) -> str:
        return self._pieces[2 * number - 2]

    def __setitem__(self, number: int, text: str) -> None:
        self._pieces[2 * number - 2] = text

    def end_of(self, number: int) -> str:
        return self._pieces[2 * number - 1]

    def join(self, number: int, later: int) -> None:
        """Move a later line to the end of this one, with the line break between them."""
        self[number] += self.end_of(number) + self[later]
        self._pieces[2 * number - 1] = self.end_of(later)
        self._pieces[2 * later - 2 : 2 * later] = ["", ""]

    def to_bytes(self) -> bytes:
        return (self._start + "".join(self._pieces) + self._end).encode(self._codec)


def _inert(written: str) -> str:
    """A class as the file spells it, with an apostrophe in front if a spreadsheet would run it."""
    text = written.lstrip(' "')
    return written[: len(written) - len(text)] + "'" + text if is_formula(text) else written


def _replaced(line: str, span: tuple[int, int], text: str) -> str:
    return line[: span[0]] + text + line[span[1] :]


class DelimitedCopy:
    """A filled cell is a copy of one that the user wrote, with its quotes and padding."""

    def __init__(self, given: Given) -> None:
        self.losses: list[str] = []
        self._given = given
        self._origin = given.table.origin
        self._delimiter = self._origin.delimiter
        self._lines = _Lines(self._origin)
        # A cell as the csv module reads it: a quote opens it only at its start, and text may follow the closing one.
        between = re.escape(self._delimiter)
        self._cell = re.compile(rf'{between}( *"[^"]*(?:""[^"]*)*(?:"[^{between}]*|\Z)|[^{between}]*)')
        self._open_cell = re.compile(r' *"[^"]*(?:""[^"]*)*')
        written = {*given.table.lines, *self._origin.header_lines}
        self._width = max(len(cells) for line, cells in self._origin.grid if line in written)

    def _cells(self, number: int) -> list[str]:
        """The row that starts on a line, in pieces that the delimiter joins again. It may go on over more lines."""
        if '"' not in self._lines[number]:
            return self._lines[number].split(self._delimiter)
        for later in range(number + 1, len(self._lines) + 2):
            cells = self._cell.findall(self._delimiter + self._lines[number])
            if later > len(self._lines) or not self._open_cell.fullmatch(cells[-1]):
                break
            self._lines.join(number, later)
        return cells

    def _aligned_span(self, number: int) -> tuple[int, int]:
        """Where the label stands in a line whose cells are set apart by runs of spaces or tabs."""
        line = self._lines[number]
        cells = WORD.finditer(line) if self._delimiter == " " else re.finditer(r"[^\t]*\S[^\t]*", line)
        spans = [cell.span() for cell in cells]
        return spans[self._given.position] if self._given.position < len(spans) else (len(line), len(line))

    def _label_cell(self, number: int) -> str:
        if self._origin.is_aligned:
            return self._lines[number][slice(*self._aligned_span(number))]
        return self._cells(number)[self._given.position]

    def _enter_aligned(self, number: int, label: str | None, added: str) -> None:
        line = self._lines[number]
        if label is not None:
            span = self._aligned_span(number)
            line = _replaced(line, span, label if span[0] < span[1] else self._delimiter + label)
        self._lines[number] = line + self._delimiter + (added or GAP)

    def _enter(self, number: int, label: str | None, added: str, lacking: int = 0) -> None:
        """Fill in a row's label, unless that is None, and add a cell. A header may be `lacking` its first cell."""
        if self._origin.is_aligned:
            self._enter_aligned(number, label, added)
            return
        cells = self._cells(number)
        is_all_quoted = cells[0].startswith('"') and all(cell.startswith('"') for cell in cells)
        cells += [""] * (self._width - lacking - len(cells))
        if label is not None:
            cells[self._given.position] = label
        cells.append(f'"{added}"' if is_all_quoted or self._delimiter in added else added)
        self._lines[number] = self._delimiter.join(cells)

    def content(self, filling: Filling) -> bytes:
        given = self._given
        numbers = given.table.lines
        spellings = [_inert(self._label_cell(numbers[row])) for row in given.examples]
        for number in self._origin.header_lines:
            self._enter(number, None, given.added_name, self._origin.header_shift)
        for number, cell in zip(self._origin.role_lines, _ORANGE_CELLS):
            self._enter(number, None, cell)
        for row, place, confidence in filling.entries(given.mark):
            self._enter(numbers[row], spellings[place], confidence)
        for row in (given.places >= 0).nonzero()[0].tolist():
            self._enter(numbers[row], None, "")
        return self._lines.to_bytes()


class LibsvmCopy:
    """The format has no place for another column, so the confidence is a comment."""

    def __init__(self, given: Given) -> None:
        self.losses: list[str] = []
        self._given = given
        self._lines = _Lines(given.table.origin)

    def content(self, filling: Filling) -> bytes:
        table = self._given.table
        markers = table.cells(self._given.label_at)
        for row, place, confidence in filling.entries():
            line = self._lines[table.lines[row]]
            start = len(line) - len(line.lstrip())
            label = self._given.classes[place] + ("" if markers[row] else " ")
            line = _replaced(line, (start, start + len(markers[row])), label)
            self._lines[table.lines[row]] = f"{line} # {self._given.added_name} {confidence}"
        return self._lines.to_bytes()


class ArffCopy:
    """The confidence is one more attribute."""

    def __init__(self, given: Given) -> None:
        self.losses: list[str] = []
        self._given = given
        self._lines = _Lines(given.table.origin)

    def _label_span(self, line: str) -> tuple[int, int] | None:
        """None if a sparse row leaves the label out."""
        at = self._given.label_at
        if line.lstrip().startswith("{"):
            entries = re.finditer(rf"[{{,]\s*(\d+)\s+({arff.QUOTED}|[^,}}]*)", line)
            return next((entry.span(2) for entry in entries if int(entry[1]) == at), None)
        spans = [cell.span(1) for cell in arff.CELL.finditer(line)]
        if len(spans) < len(self._given.table.names):
            spans = [word.span() for word in arff.WORD.finditer(line)]
        return spans[at]

    def _spelling(self, place: int) -> str:
        name = self._given.classes[place]
        return name if re.fullmatch(r"[\w.+-]+", name) else "'" + re.sub(r"(['\\])", r"\\\1", name) + "'"

    def _enter(self, number: int, label: str | None, confidence: str) -> None:
        line = self._lines[number]
        data = arff.without_comment(line).rstrip()
        comment = line[len(data) :]
        count = len(self._given.table.names)
        if label is not None:
            span = self._label_span(data)
            if span is None:
                raise InputError(f"row {number} is sparse and leaves out its label; write the table as .csv")
            data = _replaced(data, span, label)
        cell_count = len(arff.CELL.findall(data))
        if data.lstrip().startswith("{"):
            data = f"{data[:-1]}{', ' if data.strip('{} ') else ''}{count} {confidence}}}"
        elif cell_count > count:  # it ends in a comma
            data += confidence
        else:
            data += ("," if cell_count == count else " ") + confidence
        self._lines[number] = data + comment

    def content(self, filling: Filling) -> bytes:
        given = self._given
        numbers = given.table.lines
        last = max(number for number in range(1, numbers[0]) if arff.ATTRIBUTE.match(self._lines[number].strip()))
        self._lines[last] += f"{self._lines.end_of(last)}@attribute {given.added_name} numeric"
        spellings = [self._spelling(place) for place in range(len(given.classes))]
        for row, place, confidence in filling.entries():
            self._enter(numbers[row], spellings[place], confidence)
        for row in (given.places >= 0).nonzero()[0].tolist():
            self._enter(numbers[row], None, GAP)
        return self._lines.to_bytes()
