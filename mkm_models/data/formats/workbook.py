"""Excel workbooks."""

import io
import warnings
from typing import Any

from ...errors import InputError
from ...limits import require
from ...spelling import option
from ...text import listing
from .layout import Grid, tabulate
from .table import UNSAVED, Table, hinting


def _candidates(book: Any, name: str | None) -> list[Any]:
    if name is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    named = [sheet for sheet in book.worksheets if sheet.title.casefold() == str(name).casefold()]
    numbered = [sheet for place, sheet in enumerate(book.worksheets, 1) if str(place) == str(name)]
    if not named and not numbered:
        raise InputError(f"{option('sheet')}: there is no sheet {name!r}. The sheets are {listing(book.sheetnames)}.")
    return named or numbered


def _grid(sheet: Any) -> tuple[dict[int, list[str]], set[tuple[int, int]]]:
    """The rows by their numbers, and the places of the cells that the file lists, but with no value of any type."""
    sheet.reset_dimensions()
    rows, valueless, count = {}, set(), 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        require("MKM_MAX_CELLS", count := count + len(cells), "the sheet has at least {} cells")
        texts = ["" if cell.value is None else str(cell.value).strip() for cell in cells]
        listed = [(at, cell) for at, cell in enumerate(cells) if cell.value is None and hasattr(cell, "row")]
        places = {(line, at) for at, cell in listed if cell.data_type == "n"}
        if any(texts) or places:
            rows[line] = texts
        valueless |= places
    return rows, valueless


def _read_sheet(raw: bytes, name: str | None) -> tuple[Grid, str, list[str]]:
    """The cells, the title of their sheet, and all the titles."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
    for sheet in _candidates(book, name):
        rows, valueless = _grid(sheet)
        if valueless:
            formulas, _ = _grid(openpyxl.load_workbook(io.BytesIO(raw), read_only=True)[sheet.title])
            for line, at in valueless:
                if formulas[line][at]:
                    rows[line][at] = UNSAVED
        if grid := [(line, cells) for line, cells in rows.items() if any(cells)]:
            return grid, sheet.title, book.sheetnames
    return [], name or "", book.sheetnames


def read_workbook(raw: bytes, header: bool | None, notes: list[str], sheet: str | None = None) -> Table:
    """The named sheet, or the first visible one that holds anything, with formulas at their saved values."""
    try:
        with warnings.catch_warnings(action="ignore"):
            grid, title, titles = _read_sheet(raw, sheet)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets many kinds through
        raise InputError(f"the workbook is damaged ({error})") from None
    notes.insert(0, f"Excel sheet {title!r} (of {len(titles)})")
    hint = ""
    if others := [repr(other) for other in titles if other != title]:
        hint = f"The sheet {title!r} was read; " if title else ""
        hint += f"{option('sheet')} picks another: {listing(others)}."
    width = max((len(cells) for _, cells in grid), default=0)
    require("MKM_MAX_CELLS", width * len(grid), "the sheet has {} cells")
    with hinting(hint):
        table = tabulate([(line, cells + [""] * (width - len(cells))) for line, cells in grid], header, notes)
    table.hint = hint
    return table
