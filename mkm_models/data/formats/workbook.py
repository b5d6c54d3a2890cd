"""Excel workbooks."""

import datetime
import io
import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...errors import InputError
from ...limits import require
from ...spelling import option
from ...text import listing
from .layout import tabulate
from .table import UNSAVED, Grid, Origin, Table, hinting

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.worksheet import Worksheet


class Typed(str):
    """The text of a cell that the workbook stores as a number, so that its dot is a decimal mark beyond doubt."""


class _Sheet(NamedTuple):
    grid: Grid
    title: str
    all_titles: list[str]


def _candidates(book: "Workbook", name: str | None) -> list["Worksheet"]:
    if name is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    named = [sheet for sheet in book.worksheets if sheet.title.casefold() == str(name).casefold()]
    numbered = [sheet for place, sheet in enumerate(book.worksheets, 1) if str(place) == str(name)]
    if not named and not numbered:
        raise InputError(f"{option('sheet')}: there is no sheet {name!r}. The sheets are {listing(book.sheetnames)}.")
    return named or numbered


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Typed(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value).strip()


def _rows(sheet: "Worksheet") -> tuple[dict[int, list[str]], set[tuple[int, int]]]:
    """The rows by their numbers, and the places of the cells that the file lists, but with no value of any type."""
    sheet.reset_dimensions()
    rows = {}
    valueless = set()
    count = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        count += len(cells)
        require("MKM_MAX_CELLS", count, "the sheet has at least {} cells")
        texts = [_text(cell.value) for cell in cells]
        listed = [(at, cell) for at, cell in enumerate(cells) if cell.value is None and hasattr(cell, "row")]
        places = {(line, at) for at, cell in listed if cell.data_type == "n"}
        if any(texts) or places:
            rows[line] = texts
        valueless |= places
    return rows, valueless


def _read_sheet(raw: bytes, name: str | None) -> _Sheet:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
    for sheet in _candidates(book, name):
        rows, valueless = _rows(sheet)
        if valueless:
            formulas, _ = _rows(openpyxl.load_workbook(io.BytesIO(raw), read_only=True)[sheet.title])
            for line, at in valueless:
                if formulas[line][at]:
                    rows[line][at] = UNSAVED
        grid = [(line, cells) for line, cells in rows.items() if any(cells)]
        if grid:
            return _Sheet(grid, sheet.title, book.sheetnames)
    return _Sheet([], name or "", book.sheetnames)


def _hint(sheet: _Sheet) -> str:
    others = [repr(title) for title in sheet.all_titles if title != sheet.title]
    if not others:
        return ""
    was_read = f"The sheet {sheet.title!r} was read; " if sheet.title else ""
    return f"{was_read}{option('sheet')} picks another: {listing(others)}."


def read_workbook(raw: bytes, header: bool | None, notes: list[str], name: str | None = None) -> Table:
    """The named sheet, or the first visible one that holds anything, with formulas at their saved values."""
    try:
        with warnings.catch_warnings(action="ignore"):
            sheet = _read_sheet(raw, name)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets many kinds through
        raise InputError(f"the workbook is damaged ({error})") from None
    notes.insert(0, f"Excel sheet {sheet.title!r} (of {len(sheet.all_titles)})")
    width = max((len(cells) for _, cells in sheet.grid), default=0)
    require("MKM_MAX_CELLS", width * len(sheet.grid), "the sheet has {} cells")
    grid = [(line, cells + [""] * (width - len(cells))) for line, cells in sheet.grid]
    with hinting(_hint(sheet)):
        table = tabulate(grid, header, notes, Origin("workbook", grid=grid, sheet=sheet.title))
    table.hint = _hint(sheet)
    for at, column in enumerate(table.columns):
        if all(isinstance(cell, Typed) or not cell for cell in column):
            table.columns[at] = np.array([cell or "nan" for cell in column], float)
    return table
