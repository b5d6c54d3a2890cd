"""Weka's ARFF, dense or sparse. SciPy's reader takes neither strings nor sparse rows, and names no line in errors."""

import re

from ...errors import InputError
from ...limits import require
from .table import Table

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)((?:{_QUOTED}|[^,])*)")


def is_arff(text: str) -> bool:
    return re.search(r"^[ \t]*@(relation|attribute)\s", text[:200_000], re.IGNORECASE | re.MULTILINE) is not None


def _bare(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(.)", r"\1", cell[1:-1]).strip() if re.fullmatch(_QUOTED, cell) else cell


def _sparse(line: str, number: int, defaults: list[str]) -> list[str]:
    cells = list(defaults)
    for entry in filter(str.strip, _CELL.findall(line.strip("{}"))):
        found = re.fullmatch(r"\s*([0-9]{1,9})\s+(.+)", entry)
        if not found or int(found[1]) >= len(cells):
            raise InputError(f"row {number}: {entry.strip()[:40]!r} is not an attribute's index and a value")
        cells[int(found[1])] = _bare(found[2])
    return cells


def read_arff(text: str, notes: list[str]) -> Table:
    names: list[str] = []
    defaults: list[str] = []  # what a sparse row leaves out
    rows: list[list[str]] = []
    lines, in_data = [], False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("%"):
            continue
        if in_data:
            require("MKM_MAX_CELLS", (len(rows) + 1) * len(names), "the table has at least {} cells")
            cells = _sparse(line, number, defaults) if line[0] == "{" else [_bare(c) for c in _CELL.findall(line)]
            if len(cells) != len(names):
                raise InputError(f"row {number} has {len(cells)} cells, but there are {len(names)} attributes")
            rows.append(cells)
            lines.append(number)
        elif found := _ATTRIBUTE.match(line):
            if _bare(found[1]) in names:
                raise InputError(f"row {number}: the attribute {found[1]} is declared twice")
            names.append(_bare(found[1]))
            defaults.append(_bare(_CELL.findall(found[2].strip("{} "))[0]) if found[2].startswith("{") else "0")
        else:
            in_data = line.lower().startswith("@data")
    if not rows:
        raise InputError("it has no rows after @data")
    return Table(names, [list(column) for column in zip(*rows)], lines, notes=["ARFF", *notes])
