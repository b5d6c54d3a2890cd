"""A table with a few labels of any number of classes, and that table written back with its blanks filled in."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import PathLike, write
from ..spelling import option
from ..text import csv_text, printable
from . import columns, labels
from .formats.table import Table, hinting
from .opening import naming, open_table
from .read import dataset_of

SUFFIXES = (".csv", ".tsv", ".xlsx")
CONFIDENCE = "confidence"


@dataclass
class PartlyLabelled:
    table: Table
    label_at: int
    x: np.ndarray
    classes: list[str]
    places: np.ndarray  # of each row's class, or -1
    warnings: list[str]

    def write(self, path: PathLike, places: np.ndarray, confidence: np.ndarray) -> None:
        """Every cell as it was read, but for the blank labels; and a last column with their confidence."""
        table, blank, suffix = self.table, np.flatnonzero(self.places < 0).tolist(), Path(path).suffix.lower()
        cells = [
            table.cells(at) if isinstance(kept, np.ndarray) else list(kept) for at, kept in enumerate(table.columns)
        ]
        mark, added = table.mark, [""] * len(table)
        for row in blank:
            cells[self.label_at][row], added[row] = (
                self.classes[places[row]],
                f"{confidence[row]:.3f}".replace(".", mark),
            )
        name = CONFIDENCE
        while name in table.names:
            name += "_"
        header, rows = [*table.names, name], list(zip(*cells, added))
        if suffix == ".xlsx":
            write(path, _workbook(table, header if table.named else None, rows))
        else:
            delimiter = "\t" if suffix == ".tsv" else ";" if mark == "," else ","
            write(path, csv_text(header if table.named else None, rows, delimiter))


def _workbook(table: Table, header: list[str] | None, rows: list[tuple[str, ...]]) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("labelled")

    def cell(text: str, is_name: bool) -> Any:
        is_code = text[:1] == "0" and text[1:2].isdigit()  # such as 007
        if not text or (
            not is_name and not is_code and (number := table.number(text)) is not None and np.isfinite(number)
        ):
            return number if text else None
        written = WriteOnlyCell(sheet, "\n".join(map(printable, text.split("\n"))))
        written.data_type = "s"  # or it might be run as a formula
        return written

    for row in [header] * bool(header) + rows:
        sheet.append([cell(text, row is header) for text in row or ()])
    book.save(saved)
    return saved.getvalue()


def _useless(table: Table, used: list[int]) -> dict[int, str]:
    """The columns that teach nothing, each with the reason."""
    found = {}
    for at in used:
        distinct = {cell for cell in table.cells(at) if not labels.means_no_label(cell)}
        if not distinct:
            found[at] = "is empty"
        elif table.is_text(at):
            if len(table) >= columns.FEWEST_TO_JUDGE and len(distinct) >= columns.NEARLY_UNIQUE * len(table):
                found[at] = "has other text in nearly every row"
        elif columns.is_called_an_identifier(table.names[at]) and columns.is_distinct_and_whole(table.numbers(at)):
            found[at] = "is an ID"
    return found


def read_partly_labelled(
    source: Any, label: str | None, drop: Sequence[str], unlabelled_as: str | None, **layout: Any
) -> PartlyLabelled:
    """Text columns are encoded, gaps are filled in, and columns that teach nothing are left out."""
    with naming(source) as name, hinting((table := open_table(source, **layout)).hint):
        if (at := columns.label_column(table, label)) is None:
            raise InputError(f"it needs a column with some labels; name that with {option('label')}")
        if table.libsvm and unlabelled_as is None and labels.zero_between(table.cells(at), None):
            unlabelled_as = "0"
        classes, places = labels.encode_many(table.cells(at), unlabelled_as, f"the label {table.title(at)}")
        dropped = {table.find(key, "drop") for key in drop}
        table.unused = dropped | table.not_inputs
        useless = _useless(table, sorted(set(range(len(table.names))) - table.unused - {at}))
        table.warnings += [f"{table.title(column)} {why}, so it was not used" for column, why in useless.items()]
        blanked = [[""] * len(table) if column == at else cells for column, cells in enumerate(table.columns)]
        features = replace(table, columns=blanked, label=at, not_inputs=table.not_inputs | useless.keys())
        data = dataset_of(features, name, None, drop, None, "impute", True, None, False, None)
        return PartlyLabelled(
            replace(table, unused=features.unused, notes=[]), at, data.x, classes, places, [*data.alerts]
        )
