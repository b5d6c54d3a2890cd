"""Excel workbooks."""

import io
import warnings

from ...errors import InputError
from ...limits import require
from .layout import Grid, tabulate
from .table import Table


def read_workbook(raw: bytes, header: bool | None, notes: list[str]) -> Table:
    """The first sheet that holds anything, with formulas at their saved values."""
    import openpyxl

    grid: Grid = []
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()
                count = 0
                for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    require("MKM_MAX_CELLS", count := count + len(values), "the sheet has at least {} cells")
                    if any(cells := ["" if value is None else str(value).strip() for value in values]):
                        grid.append((line, cells))
                if grid:
                    notes.insert(0, f"Excel sheet {sheet.title!r} (of {len(book.worksheets)})")
                    break
    except InputError:
        raise
    except Exception as error:  # openpyxl lets many kinds through
        raise InputError(f"the workbook is damaged ({error})") from None
    width = max((len(cells) for _, cells in grid), default=0)
    require("MKM_MAX_CELLS", width * len(grid), "the sheet has {} cells")
    return tabulate([(line, cells + [""] * (width - len(cells))) for line, cells in grid], header, notes)
