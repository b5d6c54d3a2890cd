"""A workbook with its blanks filled in and a column added.

An .xlsx file is a zip of XML parts. A library that loads and saves one drops whatever it does not know, and the saved
values of formulas too. So the cells are written into the one sheet's XML, and all other parts are copied.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

from ..errors import InputError
from .given import Filling, Given

_TAG = r"<(?P<prefix>(?:\w+:)?){0}(?P<attributes>(?:\s+[\w:]+\s*=\s*(?:\"[^\"]*\"|'[^']*'))*)\s*"
_ELEMENT = _TAG + r"(?:/>|>(?P<inner>.*?)</(?P=prefix){0}\s*>)"
_SHEET_DATA, _ROW, _CELL, _FORMULA, _MERGED, _DIMENSION, _CALCULATION = (
    re.compile(_ELEMENT.format(name), re.DOTALL)
    for name in ("sheetData", "row", "c", "f", "mergeCell", "dimension", "calcPr")
)
# The first of the elements that follow calcPr in a workbook, or else the end.
_AFTER_CALCULATION = re.compile(
    r"<(?P<prefix>(?:\w+:)?)(?:oleSize|customWorkbookViews|pivotCaches|smartTag|webPublish|fileRecoveryPr|extLst)"
    r"|</(?P<last_prefix>(?:\w+:)?)workbook\s*>"
)


def _attribute(attributes: str, name: str) -> str | None:
    found = re.search(rf"\s{name}\s*=\s*[\"']([^\"']*)", attributes)
    return found[1] if found else None


def _without(attributes: str, name: str) -> str:
    return re.sub(rf"\s+{name}\s*=\s*(\"[^\"]*\"|'[^']*')", "", attributes)


@dataclass(frozen=True)
class _Cell:
    attributes: str = ""
    inner: str = ""
    xml: str = ""

    @property
    def style(self) -> str | None:
        return _attribute(self.attributes, "s")

    @property
    def has_formula(self) -> bool:
        return _FORMULA.search(self.inner) is not None


@dataclass(frozen=True)
class _Value:
    """What a cell holds, apart from its place."""

    type: str
    inner: str
    style: str | None = None


class _Row:
    """A row's cells by their columns from 1. A row or a cell may leave out its address if it follows the last."""

    def __init__(self, element: re.Match[str], number: int) -> None:
        self.number = number
        self.span = element.span()
        self.prefix = element["prefix"]
        self._attributes = element["attributes"]
        self.cells: dict[int, _Cell] = {}
        inner = element["inner"] or ""
        column = 0
        end = 0
        for cell in _CELL.finditer(inner):
            address = _attribute(cell["attributes"], "r")
            column = column_index_from_string(address.rstrip("0123456789")) if address else column + 1
            self.cells[column] = _Cell(cell["attributes"], cell["inner"] or "", cell[0])
            end = cell.end()
        self._after_cells = inner[end:]

    def cell(self, column: int) -> _Cell:
        return self.cells.get(column, _Cell())

    def text(self, text: str, style: str | None) -> _Value:
        p = self.prefix
        return _Value("inlineStr", f"<{p}is><{p}t>{escape(text)}</{p}t></{p}is>", style)

    def put(self, column: int, value: _Value) -> None:
        """A cell keeps its own format, if it has one."""
        style = self.cell(column).style
        style = value.style if style in (None, "0") else style
        attributes = f' r="{get_column_letter(column)}{self.number}" t="{value.type}"'
        attributes += f' s="{style}"' if style else ""
        self.cells[column] = _Cell(
            attributes, value.inner, f"<{self.prefix}c{attributes}>{value.inner}</{self.prefix}c>"
        )

    def xml(self) -> str:
        cells = "".join(cell.xml for _, cell in sorted(self.cells.items()))
        attributes = _without(self._attributes, "spans")  # a hint at the columns in use, which may be left out
        return f"<{self.prefix}row{attributes}>{cells}{self._after_cells}</{self.prefix}row>"


def suffix_of_workbook(raw: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        return ".xlsm" if b"sheet.macroEnabled.main" in archive.read("[Content_Types].xml") else ".xlsx"


def _related(archive: zipfile.ZipFile, part: str) -> list[tuple[ElementTree.Element, str]]:
    """A part's relationships, each with the name of the part that it points to."""
    folder, name = posixpath.split(part)
    relationships = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    targets = (posixpath.normpath(posixpath.join(folder, each.get("Target", ""))) for each in relationships)
    return [(each, target.lstrip("/")) for each, target in zip(relationships, targets)]


def _parts(archive: zipfile.ZipFile, title: str) -> tuple[str, str]:
    """The names of the workbook's own part, and of a sheet's."""
    book = next(part for each, part in _related(archive, "") if each.get("Type", "").endswith("/officeDocument"))
    sheet = next(
        each for each in ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet") if each.get("name") == title
    )
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    return book, next(part for each, part in _related(archive, book) if each.get("Id") == key)


def _recalculating(book: str) -> str:
    """A formula may count the labels, so the next program to open the workbook is asked to work them all out again."""
    found = _CALCULATION.search(book)
    if found and _attribute(found["attributes"], "fullCalcOnLoad") in ("1", "true"):
        return book
    if found:
        attributes = _without(found["attributes"], "fullCalcOnLoad") + ' fullCalcOnLoad="1"'
        return book[: found.start("attributes")] + attributes + book[found.end("attributes") :]
    following = _AFTER_CALCULATION.search(book)
    assert following is not None
    prefix = following["prefix"] or following["last_prefix"] or ""
    return f'{book[: following.start()]}<{prefix}calcPr fullCalcOnLoad="1"/>{book[following.start() :]}'


class WorkbookCopy:
    """A filled cell gets the type and the value of one that the user wrote."""

    def __init__(self, given: Given) -> None:
        self._given = given
        self._archive = zipfile.ZipFile(io.BytesIO(given.table.origin.raw))
        try:
            self._book_part, self._sheet_part = _parts(self._archive, given.table.origin.sheet)
            self._xml = self._archive.read(self._sheet_part).decode()
            self._rows = self._table_rows()
        except (KeyError, StopIteration, ValueError, ElementTree.ParseError):
            raise InputError("the workbook is laid out in a way that we cannot edit; write the table as .csv") from None
        self._label_column = given.position + 1
        ranges = self._ranges()
        self._require_free_blanks(ranges)
        last_used = max(column for row in self._rows.values() for column, cell in row.cells.items() if cell.inner)
        self._added_column = 1 + max([last_used, self._label_column, *(right for _, _, right, _ in ranges)])
        self.losses = []
        if any(name.startswith("_xmlsignatures/") for name in self._archive.namelist()):
            self.losses.append("the workbook is signed, and its signature does not hold for an edited copy")

    def _table_rows(self) -> dict[int, _Row]:
        table = self._given.table
        data = _SHEET_DATA.search(self._xml)
        found = {}
        number = 0
        for element in _ROW.finditer(self._xml, *data.span("inner")) if data else ():
            number = int(_attribute(element["attributes"], "r") or number + 1)
            found[number] = element
        return {number: _Row(found[number], number) for number in sorted([*table.origin.header_lines, *table.lines])}

    def _ranges(self) -> list[tuple[int, int, int, int]]:
        """The merged cells and the results of array formulas that reach into the table: left, top, right, bottom."""
        arrays = [each for each in _FORMULA.finditer(self._xml) if _attribute(each["attributes"], "t") == "array"]
        addresses = [_attribute(each["attributes"], "ref") for each in [*_MERGED.finditer(self._xml), *arrays]]
        first = min(self._rows)
        last = max(self._rows)
        return [area for area in map(range_boundaries, filter(None, addresses)) if area[1] <= last and area[3] >= first]

    def _require_free_blanks(self, ranges: list[tuple[int, int, int, int]]) -> None:
        column = self._label_column
        covered = {
            row for left, top, right, bottom in ranges if left <= column <= right for row in range(top, bottom + 1)
        }
        for row in self._given.blank_rows:
            number = self._given.table.lines[row]
            address = f"{get_column_letter(column)}{number}"
            if self._rows[number].cell(column).has_formula:
                raise InputError(
                    f"the cell {address} holds a formula, which its label would replace. Clear such cells, or write "
                    "the table as .csv."
                )
            if number in covered:
                raise InputError(
                    f"the cell {address} is merged with others or belongs to an array formula, so it cannot take a "
                    "label of its own. Split those cells."
                )

    def _class_value(self, place: int) -> _Value:
        """A number may need its format to read as the same class. A word's look, such as its colour, is not copied."""
        row = self._rows[self._given.table.lines[self._given.examples[place]]]
        cell = row.cell(self._label_column)
        kind = _attribute(cell.attributes, "t") or "n"
        if kind == "str":  # the text that a formula gave
            return row.text(self._given.classes[place], None)
        return _Value(kind, _FORMULA.sub("", cell.inner), cell.style if kind in ("n", "d") else None)

    def _widened(self, head: str) -> str:
        """The part of the sheet before its rows, which states their extent."""
        found = _DIMENSION.search(head)
        extent = (
            re.fullmatch(r"([A-Z]+\d+):([A-Z]+)(\d+)", _attribute(found["attributes"], "ref") or "") if found else None
        )
        if not found or not extent or column_index_from_string(extent[2]) >= self._added_column:
            return head
        attributes = f' ref="{extent[1]}:{get_column_letter(self._added_column)}{extent[3]}"'
        return head[: found.start("attributes")] + attributes + head[found.end("attributes") :]

    def _sheet(self, filling: Filling) -> str:
        given = self._given
        values = [self._class_value(place) for place in range(len(given.classes))]
        edited = [self._rows[number] for number in given.table.origin.header_lines]
        for row in edited:
            row.put(self._added_column, row.text(given.added_name, row.cell(self._label_column).style))
        for at, place, confidence in filling.entries():
            row = self._rows[given.table.lines[at]]
            row.put(self._label_column, values[place])
            row.put(self._added_column, _Value("n", f"<{row.prefix}v>{confidence}</{row.prefix}v>"))
            edited.append(row)
        pieces = []
        done = 0
        for row in sorted(edited, key=lambda row: row.span):
            pieces += [self._xml[done : row.span[0]], row.xml()]
            done = row.span[1]
        return "".join([self._widened(pieces[0]), *pieces[1:], self._xml[done:]])

    def content(self, filling: Filling) -> bytes:
        parts = {member: self._archive.read(member) for member in self._archive.infolist()}
        changed = {self._sheet_part: self._sheet(filling)}
        sheets = (part for member, part in parts.items() if "/worksheets/" in member.filename)
        if any(re.search(rb"<(\w+:)?f[\s>]", part) for part in sheets):
            changed[self._book_part] = _recalculating(self._archive.read(self._book_part).decode())
        saved = io.BytesIO()
        with zipfile.ZipFile(saved, "w") as copy:
            for member, part in parts.items():
                copy.writestr(member, changed.get(member.filename, part))
        return saved.getvalue()
