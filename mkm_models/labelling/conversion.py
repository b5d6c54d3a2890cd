"""The filled table in another format than it came in: every row with its cells, titles and comments included."""

import csv
import io
import math
import re
import zipfile

import numpy as np

from ..data.formats.source import BYTE_ORDER_MARK
from ..data.formats.table import UNSAVED, Grid, Table
from ..data.formats.workbook import Typed
from ..errors import InputError
from .given import Filling, Given, is_formula

SHEET_ROWS = 1_048_576  # what a sheet can hold
SHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767
SHEET_DIGITS = 15  # of a number, which a spreadsheet keeps
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def _shortest(value: float) -> str:
    return "" if math.isnan(value) else Typed(repr(value).removesuffix(".0"))


def _grid_of_columns(table: Table) -> Grid:
    """For the formats whose lines are no rows of cells. The header is line 1, if there is one."""
    columns = [list(map(_shortest, each.tolist())) if isinstance(each, np.ndarray) else each for each in table.columns]
    rows = [table.names] * table.named + [list(row) for row in zip(*columns)]
    return list(enumerate(rows, 1))


class _Cells:
    """The source's rows by their line numbers, and where the table is among them."""

    def __init__(self, given: Given) -> None:
        table = given.table
        origin = table.origin
        self._given = given
        if origin.grid:
            self.rows = dict(origin.grid)
            self._data_lines = table.lines
            self._header_lines = origin.header_lines
            self._position = given.position
        else:
            self.rows = dict(_grid_of_columns(table))
            self._data_lines = list(self.rows)[table.named :]
            self._header_lines = [1] * table.named
            self._position = given.label_at
        for line in self._header_lines:
            cells = self.rows[line]
            is_comment = origin.delimiter == " " and not cells[0].strip("#%")
            self.rows[line] = [""] * origin.header_shift + cells[is_comment:]
        in_table = {*self._data_lines, *self._header_lines}
        if origin.delimiter == " ":  # a title is one cell, not one for each word
            self.rows = {line: cells if line in in_table else [" ".join(cells)] for line, cells in self.rows.items()}
        self.width = max(len(self.rows[line]) for line in in_table)

    def _widened(self, line: int, added: str) -> list[str]:
        self.rows[line] = [*self.rows[line], *[""] * (self.width - len(self.rows[line])), added]
        return self.rows[line]

    def filled(self, filling: Filling, classes: list[str]) -> list[list[str]]:
        """All rows in order, with an empty one for each empty line."""
        for line in self._header_lines:
            self._widened(line, self._given.added_name)
        for row in (self._given.places >= 0).nonzero()[0].tolist():
            self._widened(self._data_lines[row], "")
        for row, place, confidence in filling.entries():
            self._widened(self._data_lines[row], Typed(confidence))[self._position] = classes[place]
        rows: list[list[str]] = []
        next_line = 1
        for line, cells in self.rows.items():
            rows += [[]] * (line - next_line) + [cells]
            next_line = line + 1 + ("".join(cells).count("\n") if self._given.table.origin.format == "delimited" else 0)
        return rows


def _losses(table: Table) -> list[str]:
    origin = table.origin
    if origin.format == "workbook":
        with zipfile.ZipFile(io.BytesIO(origin.raw)) as archive:
            sheets = sum(bool(re.fullmatch(r"xl/(work|chart)sheets/[^/]+", name)) for name in archive.namelist())
        others = ", nor the other sheets" if sheets > 1 else ""
        return [
            f"a text file keeps the values of the sheet {origin.sheet!r}, but no formats or formulas{others}. To keep "
            "everything, write a workbook."
        ]
    if origin.format == "arff":
        return ["the attributes' types and the comments are not kept. To keep everything, write an .arff file."]
    if origin.format == "libsvm" and re.search(rb"#|qid:", origin.raw):
        return [
            "comments and query IDs are not kept. To keep everything, let the output's name end as the table's does."
        ]
    return []


def _inert(text: str) -> str:
    return "'" + text if is_formula(text) else text


class AsText:
    """A CSV or TSV file in UTF-8. What was text in a workbook stays text when a spreadsheet opens it."""

    def __init__(self, given: Given, delimiter: str) -> None:
        self.losses = _losses(given.table)
        self._given = given
        self._delimiter = delimiter

    def _written(self, cell: str) -> str:
        if isinstance(cell, Typed):
            return cell.replace(".", self._given.mark)
        if self._given.table.origin.format == "delimited":
            return cell
        return "" if cell == UNSAVED else _inert(cell)

    def content(self, filling: Filling) -> bytes:
        origin = self._given.table.origin
        rows = _Cells(self._given).filled(filling, list(map(_inert, self._given.classes)))
        text = io.StringIO()
        if origin.encoding != "utf_8" or origin.raw.startswith(BYTE_ORDER_MARK.encode()):
            text.write(BYTE_ORDER_MARK)  # without it, Excel would take the file for Windows-1252
        writer = csv.writer(text, delimiter=self._delimiter, lineterminator="\n")
        writer.writerows(map(self._written, row) for row in rows)
        return text.getvalue().encode()


class AsWorkbook:
    """A new workbook of one sheet. A cell becomes a number only if that reads back as the same text."""

    def __init__(self, given: Given) -> None:
        self.losses = _losses(given.table)
        self._given = given
        self._mark = given.mark
        self._cells = _Cells(given)
        rows = self._cells.rows
        if max(rows) > SHEET_ROWS or self._cells.width >= SHEET_COLUMNS:
            raise InputError(f"a sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns; write it as .csv")
        for line, cells in rows.items():
            if max(map(len, cells)) > CELL_CHARACTERS:
                raise InputError(f"row {line} has a cell that is too long for a workbook; write it as .csv")

    def _number(self, text: str) -> float | None:
        if isinstance(text, Typed):
            return float(text)
        if self._mark == "," and "." in text:
            return None
        text = text.replace(self._mark, ".")
        if not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text):
            return None
        value = float(text) + 0.0  # which has no -0
        return value if f"{value:.{SHEET_DIGITS}g}" == text else None

    def content(self, filling: Filling) -> bytes:
        import openpyxl
        from openpyxl.cell import WriteOnlyCell

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet("labelled")

        def cell(text: str) -> object:
            number = self._number(text)
            if not text or number is not None:
                return number
            written = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
            written.data_type = "s"  # or it might be run as a formula
            return written

        for row in self._cells.filled(filling, self._given.classes):
            sheet.append(list(map(cell, row)))
        saved = io.BytesIO()
        book.save(saved)
        return saved.getvalue()
