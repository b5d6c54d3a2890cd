"""Pairs of rows that are known to share a class, or not to."""

import numbers
import os
from collections.abc import Iterable
from typing import NamedTuple

from ..errors import InputError
from ..spelling import option
from .formats.numerals import amount_of, looks_numeric
from .formats.table import Table
from .opening import naming, open_table

COLUMNS = ("first", "second", "kind")
KINDS = ("same", "different")


class Link(NamedTuple):
    """Two places among the source's data rows, from 0, and `same` or `different`."""

    first: int
    second: int
    kind: str


def read_links(source: object, source_rows: int) -> tuple[Link, ...]:
    """From a file or a DataFrame, whose rows count from 1; or from triples, whose rows count from 0."""
    if not (isinstance(source, str | os.PathLike) or hasattr(source, "columns")):
        if not isinstance(source, Iterable):
            raise InputError(f"{option('links')} takes a file, or triples such as (0, 5, 'same'); got {source!r}")
        return tuple(_link(item, 0, source_rows, f"{option('links')}, entry {at}") for at, item in enumerate(source))
    with naming(source):
        table = open_table(source)
        names = [name.lower() for name in table.names]
        if not set(COLUMNS) <= set(names):
            raise InputError(_how_to_convert(table))
        triples = zip(*(table.cells(names.index(name)) for name in COLUMNS))
        return tuple(_link(triple, 1, source_rows, f"row {line}") for triple, line in zip(triples, table.lines))


def _how_to_convert(table: Table) -> str:
    """Other programs' files do not say whether their rows count from 0, so they cannot be read as they are."""
    needs = f"a table of links needs the header {','.join(COLUMNS)}"
    if table.named:
        absent = next(name for name in COLUMNS if name not in map(str.lower, table.names))
        return f"{needs}; it has no {absent!r}. Its rows count from 1, and a kind is {' or '.join(KINDS)}."
    return (
        f"{needs}, and this one has none. To convert lines of `i j ±1`, as COP-KMeans has them: put that header on "
        "top, separate the cells as it does, add 1 to i and j if they count from 0, and write `same` for 1 and "
        "`different` for -1. The line `0 2 1` becomes `1,3,same`."
    )


def _number(row: object) -> float | None:
    """A row's number in any spelling that a spreadsheet may give it, such as 13.0, 1.3E+01 or 1,300."""
    if not isinstance(row, str):
        return float(row) if isinstance(row, numbers.Real) else None
    amount = amount_of(row.strip())
    if amount is None or amount.unit:
        return None
    if amount.mark is not None:
        return amount.value(amount.mark)
    readings = {amount.value(mark) for mark in ".,"}
    whole = [value for value in readings if value is not None and value.is_integer()]
    return whole[0] if len(whole) == 1 else None


def _link(item: object, origin: int, source_rows: int, where: str) -> Link:
    parts = list(item) if isinstance(item, Iterable) else []
    if len(parts) != len(COLUMNS):
        raise InputError(f"{where}: a link is two rows and a kind, such as (0, 5, 'same'); got {item!r}")
    kind = str(parts[2]).strip().lower()
    if kind not in KINDS:
        signs = " Write `same` for 1 and `different` for -1." if looks_numeric(kind) else ""
        raise InputError(f"{where}: the kind of a link is {' or '.join(KINDS)}; got {parts[2]!r}.{signs}")
    rows = []
    for row in parts[:2]:
        number = _number(row)
        if number is None or not origin <= number < source_rows + origin or not number.is_integer():
            raise InputError(
                f"{where}: there is no row {row} to link; the data has the rows {origin} to {source_rows - 1 + origin}"
            )
        rows.append(int(number) - origin)
    return Link(rows[0], rows[1], kind)
