"""What each column of a table is: the label, numbers or categories. An option beats the file, which beats a guess."""

import itertools
import math
import re

import numpy as np

from ..errors import InputError
from ..spelling import option
from ..text import listing
from .formats.numerals import is_missing, looks_like_amount
from .formats.table import Table

NEARLY_UNIQUE = 0.9  # distinct values for each row
FEWEST_TO_JUDGE = 10  # rows
FEWEST_TO_SUM = 4  # rows above a total
AS_PRINTED = 1e-3  # how closely a total matches their sum
FEW_CODES = 12  # so many different numbers beside a word may be codes
SEVERAL_WORDS = 3  # so many different words, in WORDY of the rows, make codes of any numbers
WORDY = 0.1
SERIAL = 1.1  # the range of a serial number, over the number of rows
LARGE_ID = 1e5
MOST_TO_JUDGE = 1000  # columns, among which IDs are looked for
MORE_MIXED = 5  # how much more often the last column must change than a first one that the rows are grouped by
_LIKELY_LABELS = {"class", "target", "outcome", "diagnosis"}


def label_column(table: Table, label: str | int | None) -> int | None:
    folded = [name.casefold() for name in table.names]
    if label == "none" and "none" not in folded:
        return None
    if label is not None:
        return table.find(label, "label")
    if table.label is not None:
        return table.label
    if "label" in folded:
        table.require_one_of_its_name(folded.index("label"), "label")
        return folded.index("label")
    if _only_the_first_can_be_the_label(table):
        table.notes.append("the label first")
        return 0
    likely = [name for name in table.names if name.casefold() in _LIKELY_LABELS]
    is_headerless = not table.named and not table.libsvm and len(table.names) > 1
    if likely and folded[-1] not in _LIKELY_LABELS:
        table.warnings.append(
            f"the last column was taken as the label; give {option('label', likely[0])} if you meant that one"
        )
    elif is_headerless and MORE_MIXED * _blocks(table.cells(0)) < _changes(table.cells(-1)):
        table.warnings.append(
            f"the rows are grouped by the first column; give {option('label', 1)} if that is the label"
        )
    return len(table.names) - 1


def _only_the_first_can_be_the_label(table: Table) -> bool:
    """As in Brooks's validation files: no header, -1 or 1 in the first column, and measurements in the last."""
    if table.named or table.libsvm or len(table) < FEWEST_TO_JUDGE:
        return False
    has_signs_first = {cell.removeprefix("+") for cell in table.cells(0)} == {"-1", "1"}
    return has_signs_first and len(set(table.cells(-1))) > NEARLY_UNIQUE * len(table)


def _changes(cells: list[str]) -> int:
    return sum(above != below for above, below in itertools.pairwise(cells))


def _blocks(cells: list[str]) -> float:
    """How often a column's value changes; infinite if it does not come in blocks of one value each."""
    changes = _changes(cells)
    return changes if 0 < changes == len(set(cells)) - 1 else math.inf


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def holds_codes(table: Table, at: int) -> bool:
    """Whether a column of numbers and words names things, as 1 to 5 and B do, or measures them with a few mistakes."""
    values, strays = table.as_numbers(at)
    if not strays:
        return False
    numbers = values[~np.isnan(values)]
    distinct = np.unique(numbers)
    cells = table.columns[at]
    words = [cells[row] for row in strays if not looks_like_amount(cells[row].lstrip("<>≤≥~ "))]
    if len(set(words)) >= SEVERAL_WORDS and len(words) >= WORDY * len(table):
        return True
    return bool(words) and len(distinct) <= FEW_CODES and (_is_whole(distinct) or 2 * len(distinct) <= len(numbers))


def holds_categories(table: Table, at: int) -> bool:
    return at in table.nominal or table.is_text(at) or holds_codes(table, at)


def categories(table: Table, at: int) -> list[str]:
    """A column's values. Case is ignored, unless the file declares two that differ only in case."""
    declared = table.nominal.get(at, set()) - {"?", ""}
    cells = set(table.cells(at))
    found = {cell for cell in cells if cell in declared or not is_missing(cell)}
    if len(table) >= FEWEST_TO_JUDGE and len(found) >= NEARLY_UNIQUE * len(table):
        drop = option("drop", table.names[at])
        table.warnings.append(f"{table.title(at)} differs in nearly every row, so it teaches nothing; see {drop}")
    if "NA" in cells - found:
        table.warnings.append(f"{table.title(at)}: NA was read as a gap. If it is a category, spell it another way.")
    if len({value.casefold() for value in declared}) < len(declared):
        return sorted(found)
    return sorted({cell.casefold() for cell in found})


def _refuse_text(table: Table, words: list[int]) -> None:
    cells = table.cells(words[0])
    row = next(row for row, cell in enumerate(cells) if not is_missing(cell) and not looks_like_amount(cell))
    others = f" So do {listing(table.title(at) for at in words[1:])}." if len(words) > 1 else ""
    raise InputError(
        f"{table.title(words[0])} holds text, such as {cells[row][:40]!r} on row {table.lines[row]}.{others} "
        f"Give {option('one_hot')} to encode text, {option('drop')} to leave it out, or {option('label')} if "
        "it is the label."
    )


def levels(table: Table, used: list[int], one_hot: bool, fills_gaps: bool) -> dict[str, list[str]]:
    """The values of each column that is to be encoded as categories. Words that would be left over are refused."""
    if one_hot:
        table.unused |= table.nominal.keys()
    else:
        words = [at for at in used if table.is_text(at)]
        if words:
            _refuse_text(table, words)
        coded = [table.title(at) for at in used if len(table.nominal.get(at, ())) > 2]
        if coded:
            table.warnings.append(
                f"the codes of the categories in {listing(coded)} were read as numbers; see {option('one_hot')}"
            )
    found = {}
    for at in used:
        if one_hot and holds_categories(table, at):
            found[table.names[at]] = categories(table, at)
            continue
        values, strays = table.as_numbers(at)
        if not strays or (fills_gaps and not holds_codes(table, at)):
            continue
        may_be_codes = holds_codes(table, at) or _is_whole(values[~np.isnan(values)])
        if one_hot and may_be_codes:
            table.warnings.append(f"{table.complaint(strays[0], at)}, so the column was encoded as categories")
            found[table.names[at]] = categories(table, at)
            continue
        as_codes = f"{option('one_hot')} if the column holds codes"
        as_gaps = f"{option('missing', 'impute')} to take such cells as gaps"
        raise InputError(
            f"{table.complaint(strays[0], at)}. Mend the cell, or give {as_codes if may_be_codes else as_gaps}, or "
            f"{option('drop', table.names[at])} to leave the column out."
        )
    return found


def is_empty(table: Table, at: int) -> bool:
    column = table.columns[at]
    if isinstance(column, np.ndarray):
        return bool(np.isnan(column).all())
    declared = table.nominal.get(at, set())
    return all(is_missing(cell) and cell not in declared for cell in column)


def is_called_an_identifier(name: str) -> bool:
    return re.search(r"(?i:(^|[\W_])(id|index|key|no|nr|row)$)|[a-z]I[dD]$", name) is not None


def is_distinct_and_whole(column: np.ndarray) -> bool:
    if len(column) < FEWEST_TO_JUDGE or not _is_whole(column):
        return False
    return len(np.unique(column)) >= NEARLY_UNIQUE * len(column)


def identifiers(features: list[str], raw: np.ndarray) -> list[str]:
    """Warnings about the columns that look like IDs."""
    found = []
    for name, column in zip(features, raw.T[:MOST_TO_JUDGE]):
        if not is_distinct_and_whole(column):
            continue
        if is_called_an_identifier(name) or np.ptp(column) < SERIAL * len(column) or np.median(column) > LARGE_ID:
            found.append(f"column {name!r} looks like an ID, not a measurement; {option('drop', name)} leaves it out")
    return found


def ends_in_a_total(raw: np.ndarray) -> bool:
    """Whether the last row is the sum of the others, in most of the columns where that would show."""
    if len(raw) <= FEWEST_TO_SUM:
        return False
    above = np.nan_to_num(raw[:-1])
    sums = above.sum(axis=0)
    telling = ~np.isnan(raw[-1]) & (np.abs(sums) > np.abs(above).max(axis=0))
    matching = np.isclose(raw[-1], sums, rtol=AS_PRINTED)[telling]
    return 2 * int(matching.sum()) > len(matching)
