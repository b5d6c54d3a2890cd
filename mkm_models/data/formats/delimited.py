"""Text tables, whatever separates their cells."""

import csv
import io
import re

from ...errors import InputError
from .layout import Grid, tabulate, usual_width
from .table import Table, is_missing, looks_numeric, require_room

_DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_COMMENT = ("#", "%")
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_ROLES = {"", "c", "class", "m", "meta", "i", "ignore"}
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
    else:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            grid = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"row {reader.line_num} cannot be split into cells ({error}); is a quote open?") from None
    if "'" in text:
        grid = [(number, [_SINGLE_QUOTED.sub(r"\1", cell) for cell in cells]) for number, cells in grid]
    grid = _without_comments([(number, cells) for number, cells in grid if any(cells)], delimiter)
    return _without_padding(grid) if delimiter == "\t" else grid


def _is_comment(cells: list[str], width: int, delimiter: str) -> bool:
    """A line that starts with # or %. If it is as wide as the table, as `#12,0.5,low` may be, a space must follow."""
    if not cells[0].startswith(_COMMENT):
        return False
    return len(cells) != width or cells[0][1:2] == " " or (delimiter == " " and not cells[0].strip("#%"))


def _without_comments(grid: Grid, delimiter: str) -> Grid:
    """The last comment above the rows is their header, if it has a name for each column and they have none."""
    width = usual_width([row for row in grid if not row[1][0].startswith(_COMMENT)] or grid) if grid else 0
    kept = [row for row in grid if not _is_comment(row[1], width, delimiter)]
    if not kept or kept[0] is grid[0] or not any(map(looks_numeric, kept[0][1])):
        return kept
    number, (first, *others) = grid[grid.index(kept[0]) - 1]
    names = list(filter(None, [first.lstrip("#% "), *others]))
    is_header = len(names) == width and not any(map(looks_numeric, names))
    return [(number, names), *kept] if is_header else kept


def _without_padding(grid: Grid) -> Grid:
    """Rows of unequal widths that differ just by their empty cells have doubled tabs."""
    if len({len(cells) for _, cells in grid[1:]}) < 2:
        return grid
    closed = [(number, list(filter(None, cells))) for number, cells in grid]
    return closed if len({len(cells) for _, cells in closed}) == 1 else grid


def _orange_roles(grid: Grid) -> list[str] | None:
    """Orange's .tab has the columns' types in its second row, and in its third their roles, which may all be blank."""
    if len(grid) < 3 or len(grid[1][1]) != len(grid[0][1]) or not any(cell in _ORANGE_TYPES for cell in grid[1][1]):
        return None
    if not all(cell in _ORANGE_TYPES or " " in cell or not cell for cell in grid[1][1]):
        return None
    third = grid[2][1]
    if all(cell in _ORANGE_ROLES for cell in third):
        return third
    return [] if grid[2][0] == grid[1][0] + 2 else None


def _has_counts_on_top(grid: Grid) -> bool:
    """Brooks's files begin with the number of rows, and on the next line that of the features."""
    counts = [" ".join(cells).strip() for _, cells in grid[:2]]
    if len(grid) < 3 or not all(count.isdecimal() for count in counts) or int(counts[1]) + 1 != len(grid[2][1]):
        return False
    if int(counts[0]) != len(grid) - 2 and len(grid[2][1]) > 1:
        raise InputError(f"its first line announces {counts[0]} rows, but it has {len(grid) - 2}; is it cut short?")
    return len(grid[2][1]) > 1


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
    grid = _grid(text, delimiter)
    if not header and _has_counts_on_top(grid):
        table = tabulate(grid[2:], False, notes)
        table.label = 0
        notes.append("counts on the first two lines, and the label first")
        return table
    if delimiter == "\t" and header is not False and (roles := _orange_roles(grid)) is not None:
        table = tabulate([grid[0], *grid[3 if roles else 2 :]], True, notes)
        role_of = dict(zip(grid[0][1], roles))
        table.label = next((at for at, name in enumerate(table.names) if role_of.get(name) in ("c", "class")), None)
        table.not_inputs = {at for at, name in enumerate(table.names) if role_of.get(name)} - {table.label}
        notes.append("Orange's types and roles")
        return table
    table = tabulate(grid, header, notes, spaced=delimiter == " ")
    if re.match(r"(#.*\n)*(%.*\n){2}%\s*9\s", text):  # an .lrn file, whose column of type 9 is a key
        table.not_inputs = {0}
        notes.append("key column skipped")
    return table
