"""Pairs of rows that are known to share a class, or not to."""

import numbers
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..errors import InputError
from ..spelling import option
from .opening import naming, open_table

COLUMNS = ("first", "second", "kind")
KINDS = ("same", "different")


class Link(NamedTuple):
    """Two places among the source's data rows, from 0, and `same` or `different`."""

    first: int
    second: int
    kind: str


def read_links(source: Any, source_rows: int) -> tuple[Link, ...]:
    """From a file or a DataFrame, whose rows count from 1; or from triples, whose rows count from 0."""
    if not (isinstance(source, str | os.PathLike) or hasattr(source, "columns")):
        if not isinstance(source, Iterable):
            raise InputError(f"{option('links')} takes a file, or triples such as (0, 5, 'same'); got {source!r}")
        return tuple(_link(item, 0, source_rows, f"{option('links')}, entry {at}") for at, item in enumerate(source))
    with naming(source):
        table = open_table(source, header=True)
        names = [name.strip().lower() for name in table.names]
        if missing := [name for name in COLUMNS if name not in names]:
            raise InputError(f"a table of links needs the columns {', '.join(COLUMNS)}; it has no {missing[0]!r}")
        triples = zip(*(table.cells(names.index(name)) for name in COLUMNS))
        return tuple(_link(triple, 1, source_rows, f"row {line}") for triple, line in zip(triples, table.lines))


def _link(item: Any, origin: int, source_rows: int, where: str) -> Link:
    try:
        first, second, kind = item
    except (TypeError, ValueError):
        raise InputError(f"{where}: a link is two rows and a kind, such as (0, 5, 'same'); got {item!r}") from None
    if str(kind).strip().lower() not in KINDS:
        raise InputError(f"{where}: the kind of a link is {' or '.join(KINDS)}; got {kind!r}")
    rows = []
    for row in (first, second):
        whole = row.strip().replace(",", ".").removesuffix(".0") if isinstance(row, str) else row
        number = int(whole) if isinstance(whole, str) and whole.isdecimal() else whole
        if not isinstance(number, numbers.Real) or not origin <= float(number) < source_rows + origin or number % 1:
            raise InputError(
                f"{where}: there is no row {row} to link; the data has the rows {origin} to {source_rows - 1 + origin}"
            )
        rows.append(int(float(number)) - origin)
    return Link(rows[0], rows[1], str(kind).strip().lower())
