"""Text tables, whatever separates their cells."""

import csv
import io
import re

from ...errors import InputError
from .layout import Grid, tabulate, usual_width
from .table import Table, is_missing, looks_numeric, require_room

_DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_SINGLE_QUOTED = re.compile(r"^'([^']*)'$")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


def _grid(text: str, delimiter: str) -> Grid:
    if delimiter == " ":
        grid = [
            (
                number,
                [b or a.replace('""', '"').strip() for a, b in _WORD.findall(line)] if '"' in line else line.split(),
            )
            for number, line in enumerate(text.split("\n"), 1)
        ]
        grid = [(number, cells[1:] if cells[:1] == ["#"] and number == 1 else cells) for number, cells in grid]
    else:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            grid = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"row {reader.line_num} cannot be split into cells ({error}); is a quote open?") from None
    if "'" in text:
        grid = [(number, [_SINGLE_QUOTED.sub(r"\1", cell) for cell in cells]) for number, cells in grid]
    filled = [(number, cells) for number, cells in grid if any(cells)]
    width = usual_width(filled) if filled else 0
    return [(number, cells) for number, cells in filled if len(cells) == width or not cells[0].startswith("#")]


def _fit(text: str, delimiter: str) -> tuple[bool, float]:
    """How well a delimiter explains the text: by rows of one width, whose cells are numbers or single words."""
    try:
        grid = _grid(text, delimiter)
    except InputError:
        return False, 0.0
    if not grid or (width := usual_width(grid)) < 2:
        return False, 0.0
    rows = [cells for _, cells in grid if len(cells) == width]
    cells = [cell for row in rows[-50:] for cell in row[:200]]
    clean = sum(1 if looks_numeric(c) or is_missing(c) else 0.5 * (not re.search(r"[\t;,|]", c)) for c in cells)
    even = len(rows) / len(grid)
    return even > 0.3, round(even * (0.05 + clean / len(cells)), 6)


def read_delimited(text: str, header: bool | None, notes: list[str]) -> Table:
    sample = "\n".join(text.split("\n", 200)[:200])[:2_000_000]
    fits = {delimiter: _fit(sample, delimiter) for delimiter in _DELIMITERS}
    # Tabs and semicolons are hardly ever inside a cell, so if they split the rows evenly they are the delimiter.
    strong = [d for d in "\t;" if fits[d][0] and fits[d][1] >= 0.5 * max(score for _, score in fits.values())]
    delimiter = max(strong or fits, key=fits.__getitem__)
    if not fits[delimiter][1]:
        delimiter = ";"  # a single column
    rows, top = text.count("\n"), _grid(sample, delimiter) if fits[delimiter][1] else []
    require_room(rows, rows * usual_width(top) if top else rows)
    notes.insert(0, f"{_DELIMITERS[delimiter]}-separated table")
    return tabulate(_grid(text, delimiter), header, notes, spaced=delimiter == " ")
