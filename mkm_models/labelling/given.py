"""The labels that a table comes with, of any number of classes, and those that we add."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ..data import columns, labels
from ..data.formats.table import Table
from ..data.unlabelled import Custom, could_mark, markers_among
from ..errors import InputError
from ..estimators.targets import UNLABELLED
from ..spelling import option
from ..text import listing

FEW_CLASSES = 20  # so many may have one row each
CONFIDENCE = "confidence"
_FORMULA = re.compile(r"\s*(=.|[+\-@].*[(|!])", re.DOTALL)


@dataclass(frozen=True)
class Given:
    """A table with its label column understood."""

    table: Table
    label_at: int
    classes: list[str]
    places: np.ndarray  # of each row's class, or UNLABELLED
    examples: list[int]  # for each class, a row that has its usual spelling

    @cached_property
    def blank_rows(self) -> list[int]:
        return np.flatnonzero(self.places == UNLABELLED).tolist()

    @property
    def position(self) -> int:
        """That of the label among the cells of a row of the file."""
        return self.table.origin.positions[self.label_at]

    @property
    def added_name(self) -> str:
        """The heading of the column that we add."""
        taken = {name.casefold() for name in self.table.names}
        name = CONFIDENCE
        while name in taken:
            name += "_"
        return name

    @property
    def mark(self) -> str:
        """The decimal mark that the table's owner uses."""
        return self.table.decimal or ("," if self.table.marks_shown == {","} else ".")


@dataclass(frozen=True)
class Filling:
    """For each row that had no label, the place of its class and the probability that this is right."""

    rows: list[int]
    places: list[int]
    confidence: list[float]

    def entries(self, mark: str = ".") -> Iterator[tuple[int, int, str]]:
        """Each row with its place, and its confidence as text."""
        texts = (f"{value:.3f}".replace(".", mark) for value in self.confidence)
        return zip(self.rows, self.places, texts)


class Writer(Protocol):
    """Makes the new file. Whatever would stop it is refused when it is created."""

    losses: list[str]  # what the user's file has, and the new one cannot keep

    def content(self, filling: Filling) -> bytes: ...


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run a cell of a text file. A class such as `+` or `-ve` calls nothing."""
    return _FORMULA.match(text) is not None


def _is_our_confidence(table: Table) -> bool:
    """Whether the last column was added by an earlier run."""
    last = len(table.names) - 1
    if last < 2 or table.names[last].rstrip("_") != CONFIDENCE or table.is_text(last):
        return False
    values = table.as_numbers(last).values
    return bool(np.isnan(values).any() and not (values > 1).any() and (values % 1 > 0).any())


def _could_be_filled(table: Table, at: int) -> bool:
    """Whether a column has blanks, and otherwise a few values that recur."""
    if table.is_unsaved(at):
        return False
    counts = Counter(table.cells(at))
    classes = [count for cell, count in counts.items() if not could_mark(cell, None)]
    return sum(classes) < len(table) and 2 <= len(classes) <= min(FEW_CLASSES, sum(classes) / 2)


def _only_other_candidate(table: Table) -> int | None:
    """The one column that could be the label, if the last has no blank or fewer than two classes."""
    last = len(table.names) - 1
    if table.libsvm or table.is_unsaved(last):
        return None
    values = set(table.cells(last))
    classes = {cell for cell in values if not could_mark(cell, None)}
    if len(classes) >= 2 and classes != values:
        return None
    candidates = [at for at in range(last) if _could_be_filled(table, at)]
    if len(candidates) != 1:
        return None
    table.warnings.append(
        f"{table.title(candidates[0])} was taken as the label, since the last column has nothing to fill in or to "
        f"learn from; {option('label')} names another"
    )
    return candidates[0]


def _label_column(table: Table, label: str | None, unlabelled_as: str | None) -> int:
    is_open = label is None and table.label is None and "label" not in map(str.casefold, table.names)
    if _is_our_confidence(table):
        table.not_inputs.add(len(table.names) - 1)
        table.warnings.append(f"{table.title(-1)} is from an earlier run, so it was not used")
        if is_open:
            table.label = len(table.names) - 2
    elif is_open and unlabelled_as is None:
        table.label = _only_other_candidate(table)
    at = columns.label_column(table, label)
    if at is None:
        raise InputError(f"it needs a column with some labels; name that with {option('label')}")
    return at


def _require_work(places: np.ndarray, count: int, where: str) -> None:
    other = f"If it is the wrong column, name another with {option('label')}"
    labelled = int((places != UNLABELLED).sum())
    if count < 2:
        raise InputError(f"{where} needs some rows of at least two classes, and has {count}. {other}.")
    if labelled == len(places):
        raise InputError(
            f"{where} has no blank to fill in. {other}; if a value marks them, give {option('unlabelled_as')}."
        )
    if count > max(FEW_CLASSES, labelled / 2):
        raise InputError(f"{where} has {count} different values, so it holds no classes. {other}.")


def given_labels(table: Table, label: str | None, unlabelled_as: str | None) -> Given:
    at = _label_column(table, label, unlabelled_as)
    cells = table.cells(at)
    where = "the label column" if table.libsvm else f"the label {table.title(at)}"
    labels.require_single_lines(cells, table.lines, where)
    markers = markers_among(cells, where, Custom.LIBSVM if table.libsvm else Custom.NONE, unlabelled_as)
    table.warnings += markers.warnings

    spelling = labels.usual_spellings(cells, markers.values)
    place_of_key = {key: place for place, key in enumerate(spelling)}
    place_of = {cell: place_of_key[labels.key_of(cell)] for cell in set(cells) - markers.values}
    places = np.array([place_of.get(cell, UNLABELLED) for cell in cells])
    _require_work(places, len(spelling), where)

    classes = list(spelling.values())
    merged = [f"{cell} as {classes[place]}" for cell, place in sorted(place_of.items()) if cell != classes[place]]
    if merged:
        table.warnings.append(f"{where} has several spellings of a class, and was read with {listing(merged)}")
    return Given(table, at, classes, places, [cells.index(name) for name in classes])
