"""Finding the table in a grid of cells: titles and notes around it, the header, an index column, empty margins."""

import re
from collections import Counter

from ...errors import InputError
from ...spelling import option
from ...text import listing
from .numerals import is_missing, looks_like_amount, looks_numeric
from .table import ENOUGH_CELLS, Grid, Origin, Table, composed, distinct_names

TOP = 60  # rows, among which the header is looked for
SAMPLE = 500  # rows from each end, with which a row is compared
FEWEST_UNDER_COUNTS = 5  # rows, from which a first row of 0, 1, 2, ... is a header
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|mean|average):?", re.IGNORECASE)
_NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?)?")


def usual_width(grid: Grid) -> int:
    """The commonest number of cells; of equally common ones, the one met last, since titles come first."""
    return Counter(len(cells) for _, cells in reversed(grid)).most_common(1)[0][0]


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    """Those that hold numbers for the most part. The later rows tell, since the first may be titles."""
    found = []
    for at, column in enumerate(zip(*rows[len(rows) // 2 :][:ENOUGH_CELLS])):
        cells = [cell for cell in column if not is_missing(cell)]
        if 2 * sum(map(looks_like_amount, cells)) > len(cells):
            found.append(at)
    return found


def _has_numbers_at(cells: list[str], numeric: list[int]) -> bool:
    return 2 * sum(is_missing(cells[at]) or looks_like_amount(cells[at]) for at in numeric) >= len(numeric)


def table_width(grid: Grid) -> int:
    """How many cells a whole row has. Some systems leave out a row's last cells if they are empty, and some add one."""
    width = usual_width(grid)
    usual = [cells for _, cells in grid if len(cells) == width]
    if len(usual) == len(grid):
        return width
    numeric = _numeric_columns(usual)
    wider = Counter(len(cells) for _, cells in grid if len(cells) > width and _has_numbers_at(cells, numeric))
    is_under_words = False  # of the usual width: a header, unless a wider one follows
    for _, cells in grid[:TOP]:
        is_words = bool(numeric) and not any(map(looks_like_amount, cells))
        if wider[len(cells)] > 1 and cells[-1] and (is_words or not is_under_words):
            return len(cells)
        if len(cells) == width and not is_words:
            break
        is_under_words |= len(cells) == width
    while width > 1 and not any(cells[width - 1] for _, cells in grid if len(cells) >= width):
        width -= 1
    return width


class _Body:
    """A sample of the whole rows. It says what some other row is, by comparing the two."""

    def __init__(self, grid: Grid, width: int) -> None:
        whole = [cells for _, cells in grid if len(cells) == width]
        self.width = width
        self.rows = whole if len(whole) <= 2 * SAMPLE else whole[:SAMPLE] + whole[-SAMPLE:]
        self.numeric = _numeric_columns(self.rows)
        self.most_filled = max(sum(map(bool, cells)) for cells in self.rows[len(self.rows) // 2 :])
        self._counts: dict[int, Counter[str]] = {}

    def _count(self, cell: str, at: int) -> int:
        """How often a column has this value."""
        if at not in self._counts:
            self._counts[at] = Counter(row[at].casefold() for row in self.rows)
        return self._counts[at][cell.casefold()]

    def _recurs(self, cells: list[str], at: int) -> bool:
        return self._count(cells[at], at) > 1

    def _is_number_of(self, cell: str, at: int) -> bool:
        """`5 mm` may well be the heading of a column of bare numbers."""
        if looks_numeric(cell):
            return True
        return looks_like_amount(cell) and not all(
            is_missing(row[at]) or looks_numeric(row[at]) for row in self.rows[-3:]
        )

    def _counts_the_columns(self, cells: list[str]) -> bool:
        """pandas heads unnamed columns 0, 1, 2, ... Data could too, but then its last cell would recur as a label."""
        numbers = [cell for cell in cells if looks_numeric(cell)]
        runs = ([str(start + step) for step in range(len(numbers))] for start in (0, 1))
        is_a_run = len(numbers) > (cells[0] != "") and numbers in runs
        return is_a_run and len(self.rows) >= FEWEST_UNDER_COUNTS and not self._recurs(cells, -1)

    def is_data(self, cells: list[str]) -> bool:
        if len(cells) != self.width:
            return len(cells) > 1 and 2 * sum(map(looks_numeric, cells)) > len(cells)
        if "label" in map(str.casefold, cells) or self._counts_the_columns(cells):
            return False
        if not self.numeric:
            recurring = sum(self._recurs(cells, at) for at in range(self.width))
            return sum(map(bool, cells)) > 1 and 2 * recurring >= self.width
        present = [at for at in self.numeric if not is_missing(cells[at])]
        if not present:  # every number is missing: a title padded with empty cells, or data if its label recurs
            return any(cell and self._recurs(cells, at) for at, cell in enumerate(cells))
        return 2 * sum(self._is_number_of(cells[at], at) for at in present) >= len(present)

    def could_be_header(self, cells: list[str]) -> bool:
        """Whether a row could name every column. R writes no name for the column of row names."""
        named = sum(map(bool, cells))
        if len(cells) == self.width - 1:
            return named == len(cells) > 1 and self._has_row_names()
        return len(cells) == self.width and (named > max(1, self.most_filled / 2) or named == self.most_filled == 1)

    def _has_row_names(self) -> bool:
        names = [row[0] for row in self.rows]
        return len(set(names)) == len(names) and all(name.isdigit() or not looks_numeric(name) for name in names)

    def is_units(self, cells: list[str]) -> bool:
        """Whether a row has words, and nothing else, where the numbers should be."""
        if len(cells) != self.width or any(looks_like_amount(cells[at]) for at in self.numeric):
            return False
        has_a_label = cells[-1] != "" and self._recurs(cells, -1)
        return not has_a_label and any(not is_missing(cells[at]) for at in self.numeric)

    def is_note(self, cells: list[str]) -> bool:
        """Whether a row is one cell of text, in the table's first column, that no other row has."""
        filled = [at for at, cell in enumerate(cells) if cell]
        if len(filled) != 1 or not self.numeric or self.most_filled < 2 or filled[0] >= self.width:
            return False
        at = filled[0]
        is_first = not any(any(row[:at]) for row in self.rows)
        return is_first and not looks_like_amount(cells[at]) and not self._recurs(cells, at)

    def is_footer(self, cells: list[str]) -> bool:
        """Whether a last row is a note or a total."""
        if len(cells) != self.width:
            return self.is_note(cells) or (len(self.numeric) > 1 and not any(map(looks_like_amount, cells)))
        at = next(at for at, cell in enumerate(cells) if cell)
        is_summary = _SUMMARY.fullmatch(cells[at]) and "" in cells[at:] and not self._recurs(cells, at)
        return bool(is_summary) or self.is_note(cells)

    def ends_early(self, cells: list[str]) -> bool:
        """Whether the cells that a short row lacks are its last ones."""
        last = len(cells) - 1
        cell = cells[last]
        if last in self.numeric:
            return is_missing(cell) or looks_like_amount(cell)
        return not cell or self._count(cell, -1) <= self._count(cell, last)


def _split(grid: Grid, body: _Body, header: bool | None, spaced: bool) -> tuple[int | None, int]:
    """The place of the header in the grid, and of the first row of data."""
    first = next((at for at, (_, cells) in enumerate(grid[:TOP]) if body.is_data(cells)), None)
    above = grid[: TOP if first is None else first + bool(header)]
    candidates = [at for at, (_, cells) in enumerate(above) if body.could_be_header(cells)]
    candidates = [at for at in candidates if len(grid[at][1]) == body.width] or candidates[-1:]
    if not candidates:
        return None, first or 0
    labelled = [at for at in candidates if "label" in map(str.casefold, grid[at][1])]
    by_place = candidates[-1] if spaced and first is not None else candidates[0]
    head = labelled[0] if labelled else by_place
    return (None, head) if header is False else (head, head + 1)


def _skip_titles(titles: Grid, spaced: bool, table: Table) -> None:
    if titles:
        table.notes.append(f"title on line {listing(line for line, _ in titles)} skipped")
    for line, cells in titles:
        if any(map(looks_numeric, cells)) and (not spaced or looks_numeric(cells[0])):
            table.warnings.append(f"row {line} holds numbers but does not fit the table, so it was skipped as a title")


def _rows_of_data(rows: Grid, body: _Body, headings: list[str] | None, table: Table) -> Grid:
    """Without a line of units, notes, repeated headers, and the footer."""
    if headings is not None and len(rows) > 2 and body.is_units(rows[0][1]):
        table.warnings.append(f"row {rows[0][0]} has words in place of numbers, so it was taken as part of the header")
        rows = rows[1:]
    while len(rows) > 2 and body.is_footer(rows[-1][1]):
        table.warnings.append(f"row {rows[-1][0]} is a note or a total below the table, so it was skipped")
        rows = rows[:-1]
    kept = []
    for row in rows:
        line, cells = row
        if cells == headings and not any(map(looks_numeric, cells)):
            table.origin.header_lines.append(line)
        elif cells.count("") == len(cells) - 1 and body.is_note(cells):
            table.warnings.append(f"row {line} holds only {''.join(cells)[:40]!r}, so it was skipped as a note")
        else:
            kept.append(row)
    return kept


def _made_whole(rows: Grid, body: _Body, spaced: bool, table: Table) -> Grid:
    """With blanks for the cells that rows leave out at their ends. Any other row of the wrong width is refused."""
    uneven = [(line, cells) for line, cells in rows if len(cells) != body.width]
    if not uneven:
        return rows
    is_a_habit = len(uneven) > 1 and not spaced
    may_be_cut_short = uneven == rows[-1:]
    lacks_words = body.width - 1 not in body.numeric and not may_be_cut_short
    for line, cells in uneven:
        is_plausible = is_a_habit or (lacks_words and len(cells) == body.width - 1)
        if len(cells) > body.width or not is_plausible or not body.ends_early(cells):
            hint = " Write ? for an empty cell." if spaced and len(cells) < body.width else ""
            raise InputError(f"row {line} has {len(cells)} cells, but the other rows have {body.width}.{hint}")
    table.warnings.append(
        f"the cells that are left out at the end of row {listing(line for line, _ in uneven)} were taken as blank"
    )
    return [(line, cells + [""] * (body.width - len(cells))) for line, cells in rows]


def _doubt_header(line: int, headings: list[str], is_short: bool, table: Table) -> None:
    """A whole number, such as a year, can name a column. In a row that lacks a cell, it is likelier broken data."""
    numbers = [name for name in headings if looks_numeric(name) and any(map(str.isdigit, name))]
    if all(looks_numeric(name) for name in headings if name):
        table.warnings.append(f"row {line} counts the columns, so it was taken as a header; see {option('no_header')}")
    elif numbers and is_short:
        table.warnings.append(
            f"row {line} holds a number, but was taken as a header. If it is a row that lacks a cell, a feature is "
            "lost; mend it."
        )
    elif not all(map(str.isdigit, numbers)):
        table.warnings.append(f"row {line} holds a number, but was taken as a header. See {option('no_header')}.")


def _is_index(heading: str, column: list[str]) -> bool:
    """Whether a first column is the row names of pandas or R."""
    if not _NO_NAME.fullmatch(heading):
        return False
    count = len(set(column))
    return (count == len(column) or all(map(str.isdigit, column))) and not count <= 2 < len(column)


def tabulate(grid: Grid, header: bool | None, notes: list[str], origin: Origin) -> Table:
    """The table among these rows. Where its header and columns stand is entered in `origin`."""
    if not grid:
        raise InputError("it holds no data")
    spaced = origin.delimiter == " "  # then a title can have as many cells as a row
    width = table_width(grid)
    grid = [row if len(row[1]) <= width or any(row[1][width:]) else (row[0], row[1][:width]) for row in grid]
    body = _Body(grid, width)
    head, start = _split(grid, body, header, spaced)
    table = Table([], [], [], named=head is not None, origin=origin, notes=notes)
    _skip_titles([row for at, row in enumerate(grid[:start]) if at != head], spaced, table)

    given = None
    headings = [""] * width
    if head is not None:
        line, given = grid[head]
        origin.header_lines.append(line)
        origin.header_shift = width - len(given)
        headings[origin.header_shift :] = [given[0].removeprefix("#").strip() or given[0], *given[1:]]
        if header is None:
            _doubt_header(line, given, origin.header_shift > 0, table)
    notes.append("no header" if head is None else f"header on line {grid[head][0]}")

    rows = _made_whole(_rows_of_data(grid[start:], body, given, table), body, spaced, table)
    if not rows:
        raise InputError("it has a header but no rows of data")
    columns = [[cells[at] for _, cells in rows] for at in range(width)]
    kept = [at for at in range(width) if headings[at] or any(columns[at])]
    while head is not None and len(kept) > 1 and _is_index(headings[kept[0]], columns[kept[0]]):
        notes.append("index column skipped")
        kept.pop(0)
    origin.positions = kept
    table.names = distinct_names([composed(headings[at]) or str(place) for place, at in enumerate(kept, 1)])
    table.columns = [columns[at] for at in kept]
    table.lines = [line for line, _ in rows]
    return table
