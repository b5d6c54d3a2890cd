"""A reader for each solver's solution file."""

import csv
import json
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...standard import Form, worst_violations
from ..nl import Layout
from .answer import ADVICE, Answer, by_name, finite_number

SIX_DIGITS = 1e-4  # how far a row can be off when each of its values is rounded so
MOST_PLAIN_OPTIONS = 4  # in AMPL's header; a larger count is two too large, and announces a tolerance after the sizes


def read_ampl(text: str, form: Form) -> Answer:
    """AMPL's text `.sol`, whose values are in the order of the `.nl` file."""
    message, _, rest = re.split(r"^(Options)\s*$", text, maxsplit=1, flags=re.MULTILINE)
    words = rest.split()
    try:
        option_count = int(words[0])
        has_tolerance = option_count > MOST_PLAIN_OPTIONS
        words = words[1 + option_count - 2 * has_tolerance :]
        row_count, dual_count, column_count, value_count = map(int, words[:4])
    except (ValueError, IndexError):
        raise InputError("the AMPL solution file has a damaged header") from None
    if not value_count:
        raise InputError(f"the solution file holds no values. Its message: {message.strip()[:200]}")
    if (row_count, column_count, value_count) != (len(form.rows), form.size, form.size):
        raise InputError(
            f"the solution is for a model with {column_count} variables and {row_count} rows, but this one has "
            f"{form.size} and {len(form.rows)}. {ADVICE}"
        )
    words = words[4 + has_tolerance :]
    if len(words) < dual_count + value_count:
        raise InputError("the solution file is cut short")
    numbers = np.array([finite_number(word) for word in words[: dual_count + value_count]])
    layout = Layout(form)
    code = re.search(r"^objno\s+\d+\s+(\d+)", rest, re.MULTILINE)
    claim = re.search(r"objective\s+([-+]?[\d.]+(?:[eE][-+]?\d+)?)", message)
    return Answer(
        source="AMPL",
        x=numbers[dual_count:][layout.place],
        objective=finite_number(claim[1]) if claim else None,
        duals=numbers[:dual_count][np.argsort(layout.rows).astype(int)] if dual_count == row_count else None,
        code=int(code[1]) if code else None,
        message=message.strip(),
    )


def _ours(text: str, form: Form) -> Answer:
    """What `mkm solve` saved for a model file."""
    try:
        saved = json.loads(text)
        pairs = [(name, str(value)) for name, value in saved["record"]["values"].items()]
        claim = str(saved["objective"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError("it is damaged, or is the solution of MODEL DATA and not of a model file") from None
    return by_name("mkm", pairs, form, claim, complete=True)


def _first(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
    return found[1] if found else None


def _words(text: str) -> list[list[str]]:
    return [line.split() for line in text.splitlines() if line.strip()]


def _highs(text: str, form: Form) -> Answer:
    primal = text.split("# Dual solution values")[0]
    block = re.search(r"^# Columns (-?\d+)[^\n]*\n(.*?)(?=^#|\Z)", primal, re.MULTILINE | re.DOTALL)
    if block is None:
        raise InputError("the HiGHS solution file holds no values")
    return by_name("HiGHS", _words(block[2]), form, _first(r"^Objective (\S+)", text), complete=int(block[1]) > 0)


def _scip(text: str, form: Form) -> Answer:
    if "no solution available" in text:
        raise InputError(f"the SCIP solution file holds no values: {' '.join(text.split())[:100]}")
    pairs = [
        words for words in _words(text) if words[0] not in ("objective", "solution", "=obj=") and words[0][0] != "#"
    ]
    return by_name("SCIP", pairs, form, _first(r"^(?:objective value:|=obj=)\s*(\S+)", text), complete=False)


def _gurobi(text: str, form: Form) -> Answer:
    pairs = [words for words in _words(text) if not words[0].startswith("#")]
    return by_name("Gurobi", pairs, form, _first(r"^#\s*objective value\s*[=:]\s*(\S+)", text), complete=True)


def _cplex(text: str, form: Form) -> Answer:
    """Of a pool of solutions, the first."""
    first = text.split("</CPLEXSolution>")[0]
    attributes = (dict(re.findall(r'(\w+)="([^"]*)"', tag)) for tag in re.findall(r"<variable\s([^>]*)>", first))
    pairs = [(found.get("name", ""), found.get("value", "")) for found in attributes]
    if not pairs:
        raise InputError("the CPLEX solution file holds no values")
    return by_name("CPLEX", pairs, form, _first(r'objectiveValue="([^"]*)"', first), complete=False)


def _xpress_slx(text: str, form: Form) -> Answer:
    return by_name("Xpress", [words[1:] for words in _words(text) if words[0] == "C"], form, None, complete=True)


def _xpress_asc(text: str, form: Form) -> Answer:
    rows = [[cell.strip() for cell in row] for row in csv.reader(text.splitlines()) if len(row) > 4]
    answer = by_name("Xpress", [(row[1], row[4]) for row in rows if row[2] == "C"], form, None, complete=True)
    return replace(answer, precision=SIX_DIGITS)


def _xpress_report(text: str, form: Form) -> Answer:
    pairs = [(words[2], words[4]) for words in _words(text.partition("Columns Section")[2]) if words[0] == "C"]
    answer = by_name("Xpress", pairs, form, _first(r"^Objective function value is\s+(\S+)", text), complete=True)
    return replace(answer, precision=SIX_DIGITS)


def _cbc(text: str, form: Form) -> Answer:
    """It leaves out the zeros, marks a violation with **, and may list the rows first, numbered from 0 as well."""
    status, _, body = text.strip().partition("\n")
    if re.search("infeasible|unbounded|no integer solution", status, re.IGNORECASE):
        raise InputError(f"the CBC solution file holds no solution: {status[:100]}")
    lines = _words(body.replace("**", ""))
    numbers = [finite_number(words[0]) for words in lines]
    first_column = max((at for at in range(1, len(lines)) if numbers[at] <= numbers[at - 1]), default=0)
    pairs = [words[1:] for words in lines[first_column:]]
    return by_name("CBC", pairs, form, _first(r"objective value\s+(\S+)", status), complete=False)


def _glpk_status(text: str) -> None:
    status = _first(r"Status:\s+(.*)", text) or ""
    if re.search("UNDEFINED|EMPTY|INFEASIBLE|UNBOUNDED", status):
        raise InputError(f"the GLPK solution file holds no solution: its status is {status[:40]}")


def _glpk_report(text: str, form: Form) -> Answer:
    """The output of `glpsol -o`. A long name has a line to itself; a status or a star may come before the value."""
    _glpk_status(text)
    table = text.partition("Column name")[2].split("\n\n")[0]
    pairs = re.findall(r"^\s*\d+ (\S+)\s+(?:(?:\*|B|N[LUFS])\s+)?(\S+)", table, re.MULTILINE)
    answer = by_name("GLPK", pairs, form, _first(r"^Objective:.*=\s*(\S+)", text), complete=True)
    return replace(answer, precision=SIX_DIGITS)


def _glpk_raw(text: str, form: Form) -> Answer:
    """The output of `glpsol -w`. It has no names, and numbers the columns as its model file first mentions them."""
    _glpk_status(text)
    lines = _words(text)
    summary = next(words for words in lines if words[0] == "s")
    values = np.array([finite_number(words[3 if summary[1] == "bas" else 2]) for words in lines if words[0] == "j"])
    if len(values) != form.size + bool(form.constant):
        raise InputError(f"the solution has {len(values)} variables, but this model has {form.size}. {ADVICE}")
    values = values[1:] if form.constant else values  # both of our formats begin with the variable for the constant
    mentions = [*np.flatnonzero(form.cost).tolist(), *form.matrix.indices.tolist(), *range(form.size)]
    if not form.cost.any():
        mentions.insert(0, 0)  # an empty objective is written as 0 times the first variable
    from_lp = values[np.argsort(list(dict.fromkeys(mentions)))]
    claim = finite_number(summary[-1])

    def misfit(x: np.ndarray) -> float:
        return max(worst_violations(form, x).values()).amount + abs(abs(form.value(x)) - abs(claim))

    return Answer("GLPK", min(values, from_lp, key=misfit), claim)


# What tells each format from the others, and its reader.
_READERS: list[tuple[str, Callable[[str, Form], Answer]]] = [
    (r'\A\{\s*"format":\s*"mkm-solution"', _ours),
    (r"^Options\s*$", read_ampl),
    (r"\AModel status", _highs),
    (r"<CPLEXSolutions?\b", _cplex),
    (r"\ANAME\b(.|\n)*^ENDATA", _xpress_slx),
    (r'\A\d+,"', _xpress_asc),
    (r"^Columns Section", _xpress_report),
    (r"\A.* - objective value ", _cbc),
    (r"\AProblem:.*\nRows:", _glpk_report),
    (r"^s (mip|bas|ipt) \d", _glpk_raw),
    (r"^(objective value:|solution status:|=obj=|no solution available)", _scip),
    (r"\A(#.*\n\s*)*[^\s#]+[ \t]+[-+.\d]\S*[ \t]*$|\A# (Solution for|Objective value)", _gurobi),
]
FORMATS = (
    "the .sol of SCIP, Gurobi or CPLEX; HiGHS's raw or sparse solution; Xpress's .slx, .asc or .prt; CBC's solution; "
    "GLPK's -o or -w; AMPL's text .sol; and our JSON"
)


def read_answer(text: str, form: Form) -> Answer:
    """A solver's solution file, whose format is told by its content."""
    for pattern, reader in _READERS:
        if re.search(pattern, text.lstrip(), re.MULTILINE):
            try:
                answer = reader(text, form)
            except (IndexError, csv.Error):
                raise InputError("the solution file is damaged or cut short") from None
            value = form.value(answer.x)
            negated = form.sense < 0 and answer.objective is not None and answer.objective * value < 0
            return replace(answer, objective=-(answer.objective or 0)) if negated else answer  # as an .mps may have it
    raise InputError(f"it is in no format that is read. Those are {FORMATS}.")
