"""Text tables, whatever separates their cells."""

import csv
import io
import re
from typing import NamedTuple

from ...errors import InputError
from .layout import table_width, tabulate, usual_width
from .numerals import is_missing, looks_like_amount, looks_numeric
from .table import Grid, Origin, Table, require_room

WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')  # a cell between spaces
SAMPLE_LINES = 200  # from which the delimiter is judged, by the last JUDGED_ROWS and the first JUDGED_COLUMNS
SAMPLE_CHARACTERS = 2_000_000
JUDGED_ROWS = 50
JUDGED_COLUMNS = 200
EVEN_ENOUGH = 0.3  # the share of rows that a delimiter must split to one width
LEAST_SCORE = 0.05  # of a delimiter that splits rows evenly, however odd the cells
_DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_COMMENT = ("#", "%")
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_ROLES = {"", "c", "class", "m", "meta", "i", "ignore"}
_SINGLE_QUOTED = re.compile(r"^'([^']*)'$")
_LRN_KEY = re.compile(r"(#.*\n)*(%.*\n){2}%\s*9\s")  # in an .lrn file, a column of type 9 is a key


class _Fit(NamedTuple):
    """How well a delimiter explains a text."""

    is_even: bool
    score: float


def _words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [bare or quoted.replace('""', '"').strip() for quoted, bare in WORD.findall(line)]


def _records(text: str, delimiter: str) -> Grid:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    grid = []
    line = 1
    try:
        for cells in reader:
            grid.append((line, list(map(str.strip, cells))))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"row {line} cannot be split into cells ({error}); is a quote open?") from None
    return grid


def _split(text: str, delimiter: str) -> Grid:
    """Every row that is not empty, comments included."""
    if delimiter == " ":
        grid = [(number, _words(line)) for number, line in enumerate(text.split("\n"), 1)]
    else:
        grid = _records(text, delimiter)
    if "'" in text:
        grid = [
            (line, [_SINGLE_QUOTED.sub(r"\1", cell) if "'" in cell else cell for cell in cells]) for line, cells in grid
        ]
    return [row for row in grid if any(row[1])]


def _is_comment(cells: list[str], width: int, delimiter: str) -> bool:
    """A line that starts with # or %. If it is as wide as the table, as `#12,0.5,low` may be, a space must follow."""
    if not cells[0].startswith(_COMMENT):
        return False
    is_padded = width > 2 and not any(cells[1:])  # by a spreadsheet
    if len(cells) != width or is_padded:
        return True
    return cells[0][1:2] == " " or (delimiter == " " and not cells[0].strip("#%"))


def _without_comments(grid: Grid, delimiter: str) -> Grid:
    """The last comment above the rows is their header, if it has a name for each column and they have none."""
    others = [row for row in grid if not row[1][0].startswith(_COMMENT)]
    if len(others) == len(grid):
        return grid
    width = table_width(others or grid)
    kept = [row for row in grid if not _is_comment(row[1], width, delimiter)]
    if not kept or kept[0] is grid[0] or not any(map(looks_numeric, kept[0][1])):
        return kept
    line, cells = grid[grid.index(kept[0]) - 1]
    names = list(filter(None, [cells[0].lstrip("#% "), *cells[1:]]))
    is_header = len(names) == width and not any(map(looks_numeric, names))
    return [(line, names), *kept] if is_header else kept


def _has_doubled_tabs(grid: Grid) -> bool:
    """Whether the rows have unequal widths, but differ just by their empty cells."""
    if len({len(cells) for _, cells in grid[1:]}) < 2:
        return False
    return len({len(cells) - cells.count("") for _, cells in grid}) == 1


def _rows(text: str, origin: Origin) -> Grid:
    """Those that may belong to the table. `origin` gets all of them."""
    origin.grid = _split(text, origin.delimiter)
    grid = _without_comments(origin.grid, origin.delimiter)
    origin.is_aligned = origin.delimiter == " " or (origin.delimiter == "\t" and _has_doubled_tabs(grid))
    if origin.is_aligned and origin.delimiter == "\t":
        for _, cells in grid:
            cells[:] = filter(None, cells)
    return grid


def _orange_roles(grid: Grid) -> list[str] | None:
    """Orange's .tab has the columns' types in its second row, and in its third their roles, which may all be blank."""
    if len(grid) < 3:
        return None
    (_, names), (types_line, types), (third_line, third) = grid[:3]
    if len(types) != len(names) or not any(cell in _ORANGE_TYPES for cell in types):
        return None
    if not all(cell in _ORANGE_TYPES or " " in cell or not cell for cell in types):
        return None
    if all(cell in _ORANGE_ROLES for cell in third):
        return third
    return [] if third_line == types_line + 2 else None


def _orange_table(grid: Grid, roles: list[str], notes: list[str], origin: Origin) -> Table:
    table = tabulate([grid[0], *grid[3 if roles else 2 :]], True, notes, origin)
    role_of = dict(zip(grid[0][1], roles))
    table.label = next((at for at, name in enumerate(table.names) if role_of.get(name) in ("c", "class")), None)
    table.not_inputs = {at for at, name in enumerate(table.names) if role_of.get(name)} - {table.label}
    origin.role_lines = [grid[1][0], grid[1][0] + 1]
    notes.append("Orange's types and roles")
    return table


def _has_counts_on_top(grid: Grid) -> bool:
    """Brooks's files begin with the number of rows, and on the next line that of the features."""
    counts = [" ".join(cells).strip() for _, cells in grid[:2]]
    if len(grid) < 3 or not all(count.isdecimal() for count in counts):
        return False
    rows, features = map(int, counts)
    if features == 0 or features + 1 != len(grid[2][1]):
        return False
    if rows != len(grid) - 2:
        raise InputError(f"its first line announces {rows} rows, but it has {len(grid) - 2}; is it cut short?")
    return True


def _cleanness(cell: str) -> float:
    """How much a cell looks as if it had been cut out at the right places."""
    if looks_numeric(cell) or is_missing(cell):
        return 1.0
    if looks_like_amount(cell):
        return 0.75
    return 0.0 if re.search(r"[\t;,|]", cell) else 0.5


def _fit(text: str, delimiter: str) -> _Fit:
    """A good delimiter gives rows of one width, whose cells are numbers or single words."""
    try:
        grid = _rows(text, Origin(delimiter=delimiter))
    except InputError:
        return _Fit(False, 0.0)
    if not grid or table_width(grid) < 2:
        return _Fit(False, 0.0)
    widths = {table_width(grid), usual_width(grid)}
    rows = [cells for _, cells in grid if len(cells) in widths]
    cells = [cell for row in rows[-JUDGED_ROWS:] for cell in row[:JUDGED_COLUMNS]]
    evenness = len(rows) / len(grid)
    return _Fit(evenness > EVEN_ENOUGH, round(evenness * (LEAST_SCORE + sum(map(_cleanness, cells)) / len(cells)), 6))


def _delimiter(sample: str) -> str:
    fits = {delimiter: _fit(sample, delimiter) for delimiter in _DELIMITERS}
    best_score = max(fit.score for fit in fits.values())
    if not best_score:
        return ";"  # a single column
    # Tabs and semicolons are hardly ever inside a cell, so if they split the rows evenly they are the delimiter.
    strong = [delimiter for delimiter in "\t;" if fits[delimiter].is_even and fits[delimiter].score >= best_score / 2]
    return max(strong or fits, key=fits.__getitem__)


def read_delimited(text: str, header: bool | None, notes: list[str]) -> Table:
    sample = "\n".join(text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES])[:SAMPLE_CHARACTERS]
    origin = Origin("delimited", delimiter=_delimiter(sample))
    top = _rows(sample, origin)
    line_count = text.count("\n")
    require_room(line_count, line_count * (usual_width(top) if top else 1))
    notes.insert(0, f"{_DELIMITERS[origin.delimiter]}-separated table")
    grid = _rows(text, origin)
    if not header and _has_counts_on_top(grid):
        table = tabulate(grid[2:], False, notes, origin)
        table.label = 0
        notes.append("counts on the first two lines, and the label first")
        return table
    roles = _orange_roles(grid) if origin.delimiter == "\t" and header is not False else None
    if roles is not None:
        return _orange_table(grid, roles, notes, origin)
    table = tabulate(grid, header, notes, origin)
    if _LRN_KEY.match(text):
        table.not_inputs = {0}
        notes.append("key column skipped")
    return table
