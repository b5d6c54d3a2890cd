"""Finding the table in a grid of cells: titles above it, the header, an index column, empty margins."""

import re
from collections import Counter

from ...errors import InputError
from ...spelling import option
from ...text import listing
from .table import Table, is_missing, looks_numeric

Grid = list[tuple[int, list[str]]]  # the line number and cells of each row that is not empty


def usual_width(grid: Grid) -> int:
    """The commonest number of cells; of equally common ones, the one met last, since titles come first."""
    return Counter(len(cells) for _, cells in reversed(grid)).most_common(1)[0][0]


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    sample = rows[len(rows) // 2 :][:200]
    found = []
    for at, column in enumerate(zip(*sample)):
        cells = [cell for cell in column if not is_missing(cell)]
        if cells and 2 * sum(map(looks_numeric, cells)) > len(cells):
            found.append(at)
    return found


class _Judge:
    """Says what a row near the top is, by comparing it with the body."""

    def __init__(self, grid: Grid) -> None:
        self.width = usual_width(grid)
        self.rows = [cells for _, cells in grid if len(cells) == self.width]
        self.numeric = _numeric_columns(self.rows)
        self.filled = max(sum(map(bool, cells)) for cells in self.rows[-50:])

    def _alone(self, cells: list[str], at: int) -> bool:
        return sum(row[at].casefold() == cells[at].casefold() for row in self.rows) == 1

    def counts(self, cells: list[str]) -> bool:
        """pandas heads unnamed columns 0, 1, 2, ... Data could too, but then its last cell would recur as a label."""
        numbers = [cell for cell in cells if looks_numeric(cell)]
        runs = ([str(start + step) for step in range(len(numbers))] for start in (0, 1))
        return len(self.rows) > 4 and len(numbers) > (cells[0] != "") and numbers in runs and self._alone(cells, -1)

    def is_data(self, cells: list[str]) -> bool:
        if len(cells) != self.width:
            return len(cells) > 1 and 2 * sum(map(looks_numeric, cells)) > len(cells)
        if "label" in map(str.casefold, cells) or self.counts(cells):
            return False
        if not self.numeric:
            return (
                sum(map(bool, cells)) > 1 and 2 * sum(self._alone(cells, at) for at in range(self.width)) <= self.width
            )
        present = [cells[at] for at in self.numeric if not is_missing(cells[at])]
        if not present:  # every number is missing: a title padded with empty cells, or data if its label recurs
            return any(cell and not self._alone(cells, at) for at, cell in enumerate(cells))
        return 2 * sum(map(looks_numeric, present)) >= len(present)

    def is_full(self, cells: list[str]) -> bool:
        """Whether a row could name every column. R writes no name for the column of row names."""
        named = sum(map(bool, cells))
        if len(cells) == self.width - 1:
            return (
                named == len(cells) > 1 and len({row[0] for row in self.rows}) == len(self.rows) and self._row_names()
            )
        return len(cells) == self.width and (named > max(1, self.filled / 2) or named == self.filled == 1)

    def _row_names(self) -> bool:
        return all(row[0].isdigit() or not looks_numeric(row[0]) for row in self.rows)


def _is_measurement(name: str, short_row: bool) -> bool:
    """A whole number, such as a year, can name a column. In a row that lacks a cell, it is likelier broken data."""
    return looks_numeric(name) and any(map(str.isdigit, name)) and (short_row or not name.isdigit())


def _split(grid: Grid, judge: _Judge, header: bool | None, spaced: bool) -> tuple[int | None, int]:
    """The place of the header in the grid, and of the first row of data."""
    first = next((at for at, (_, cells) in enumerate(grid[:60]) if judge.is_data(cells)), None)
    above = grid[: 60 if first is None else first + bool(header)]
    full = [at for at, (_, cells) in enumerate(above) if judge.is_full(cells)]
    full = [at for at in full if len(grid[at][1]) == judge.width] or full[-1:]
    if not full:
        return None, first or 0
    labelled = [at for at in full if "label" in map(str.casefold, grid[at][1])]
    at = labelled[0] if labelled else full[-1] if spaced and first is not None else full[0]
    return (None, at) if header is False else (at, at + 1)


def tabulate(grid: Grid, header: bool | None, notes: list[str], spaced: bool = False) -> Table:
    """`spaced` says that white space separates the cells, so that a title can have as many cells as a row."""
    if not grid:
        raise InputError("it holds no data")
    judge = _Judge(grid)
    head, start = _split(grid, judge, header, spaced)
    body, warnings = grid[start:], []
    if skipped := [line for at, (line, _) in enumerate(grid[:start]) if at != head]:
        notes.append(f"title on line {listing(skipped)} skipped")
    for line, cells in (row for at, row in enumerate(grid[:start]) if at != head):
        if any(map(looks_numeric, cells)) and (not spaced or looks_numeric(cells[0])):
            warnings.append(f"row {line} holds a number, but does not fit the table, so it was skipped as a title")
    if not body:
        raise InputError("it has a header but no rows of data")
    for line, cells in body:
        if len(cells) != judge.width:
            hint = " Write ? for an empty cell." if spaced and len(cells) < judge.width else ""
            raise InputError(f"row {line} has {len(cells)} cells, but the other rows have {judge.width}.{hint}")
    columns = [list(column) for column in zip(*(cells for _, cells in body))]
    names = [""] * judge.width
    if head is not None:
        given = grid[head][1]
        names[-len(given) :] = [given[0].removeprefix("#").strip() or given[0], *given[1:]]
        if header is None and all(looks_numeric(name) for name in names if name):
            warnings.append(
                f"row {grid[head][0]} counts the columns, so it was taken as a header; see {option('no_header')}"
            )
        elif header is None and any(_is_measurement(name, len(given) < judge.width) for name in given):
            cut = "If it is a row that lacks a cell, a feature is lost; mend it" if len(given) < judge.width else None
            advice = cut or f"See {option('no_header')}"
            warnings.append(f"row {grid[head][0]} holds a number, but was taken as a header. {advice}.")
    notes.append("no header" if head is None else f"header on line {grid[head][0]}")
    kept = [at for at in range(judge.width) if names[at] or any(columns[at])]
    while head is not None and len(kept) > 1 and re.fullmatch(r"(Unnamed: \d+(\.\d+)?)?", names[kept[0]]):
        if len(set(columns[kept[0]])) < len(body) and not all(map(str.isdigit, columns[kept[0]])):
            break
        if len(set(columns[kept[0]])) <= 2 < len(body):
            break
        notes.append("index column skipped")
        kept.pop(0)
    names = [names[at] or str(place) for place, at in enumerate(kept, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"the header has the column {repeated[0]!r} more than once; rename one, or give {option('no_header')}"
        )
    lines = [line for line, _ in body]
    return Table(names, [columns[at] for at in kept], lines, named=head is not None, notes=notes, warnings=warnings)
