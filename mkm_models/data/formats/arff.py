"""Weka's ARFF, dense or sparse. SciPy's reader takes neither strings nor sparse rows, and names no line in errors."""

import re

from ...errors import InputError
from ...limits import require
from .table import Column, Origin, Table, composed, require_room

HEAD = 200_000  # characters, among which the declarations begin
QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
CELL = re.compile(rf"(?:^|,)((?:{QUOTED}|[^,])*)")
WORD = re.compile(rf"{QUOTED}|[^\s,]+")
_ROLE = re.compile(r"@(input|output)s?\s+(.+)", re.IGNORECASE)
_WEIGHT = re.compile(r"[^\s][\s,]+\{\s*[\d.eE+-]+\s*\}$")
_BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|(?<=[^\s,])%|[^%])*")


def is_arff(text: str) -> bool:
    return re.search(r"^[ \t]*@(relation|attribute)\s", text[:HEAD], re.IGNORECASE | re.MULTILINE) is not None


def _bare(cell: str) -> str:
    cell = composed(cell.strip())
    return re.sub(r"\\(.)", r"\1", cell[1:-1]).strip() if re.fullmatch(QUOTED, cell) else cell


def without_comment(line: str) -> str:
    """A comment starts at a % that is neither quoted nor part of a word."""
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return line if found is None else found[0].rstrip()


def _sparse(line: str, number: int, defaults: list[str]) -> list[str]:
    cells = list(defaults)
    for entry in filter(str.strip, CELL.findall(line.strip("{}"))):
        found = re.fullmatch(r"\s*([0-9]{1,9})\s+(.+)", entry)
        if not found or int(found[1]) >= len(cells):
            raise InputError(f"row {number}: {entry.strip()[:40]!r} is not an attribute's index and a value")
        cells[int(found[1])] = _bare(found[2])
    return cells


def _cells(line: str, number: int, defaults: list[str]) -> list[str]:
    """A row of data. Weka also takes white space between the cells, and a comma after the last."""
    if _WEIGHT.search(line):
        raise InputError(f"row {number} ends in an instance weight; weights are not supported, so remove them")
    if line[0] == "{":
        return _sparse(line, number, defaults)
    cells = CELL.findall(line)
    if len(cells) == len(defaults) + 1 and not cells[-1].strip():
        cells.pop()
    if len(cells) < len(defaults):
        words = WORD.findall(line)
        cells = words if len(words) == len(defaults) else cells
    if len(cells) != len(defaults):
        raise InputError(f"row {number} has {len(cells)} cells, but there are {len(defaults)} attributes")
    return [_bare(cell) for cell in cells]


def _roles(table: Table, roles: dict[str, list[str]]) -> None:
    """KEEL's @inputs and @outputs."""
    unknown = [name for names in roles.values() for name in names if name not in table.names]
    if unknown:
        raise InputError(f"@inputs or @outputs names {unknown[0]!r}, which is no attribute")
    if outputs := roles.get("output"):
        table.label = table.names.index(outputs[0])
        table.not_inputs = {table.names.index(name) for name in outputs[1:]}
    if inputs := roles.get("input"):
        table.not_inputs = {at for at, name in enumerate(table.names) if name not in inputs} - {table.label}


def read_arff(text: str, notes: list[str]) -> Table:
    names: list[str] = []
    defaults: list[str] = []  # what a sparse row leaves out
    nominal: dict[int, set[str]] = {}
    roles: dict[str, list[str]] = {}
    rows: list[list[str]] = []
    lines = []
    in_data = False
    require_room(text.count("\n"), text.count(","))
    for number, written in enumerate(text.split("\n"), 1):
        line = without_comment(written.strip())
        if not line:
            continue
        if in_data:
            require("MKM_MAX_CELLS", (len(rows) + 1) * len(names), "the table has at least {} cells")
            rows.append(_cells(line, number, defaults))
            lines.append(number)
        elif found := ATTRIBUTE.match(line):
            if _bare(found[1]) in names:
                raise InputError(f"row {number}: the attribute {found[1]} is declared twice")
            values = ["0"]
            if found[2].startswith("{"):
                values = [_bare(value) for value in CELL.findall(found[2].strip("{} "))]
                nominal[len(names)] = set(values)
            names.append(_bare(found[1]))
            defaults.append(values[0])
        elif found := _ROLE.match(line):
            roles[found[1].lower()] = [_bare(name) for name in CELL.findall(found[2]) if name.strip()]
        else:
            in_data = line.lower().startswith("@data")
    if not rows:
        raise InputError("it has no rows after @data")
    columns: list[Column] = [list(column) for column in zip(*rows)]
    table = Table(names, columns, lines, origin=Origin("arff"), notes=["ARFF", *notes], nominal=nominal)
    _roles(table, roles)
    return table
