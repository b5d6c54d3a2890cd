"""Reading the solution files that solvers write for our model files."""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..standard import Form
from ..text import listing
from .names import names
from .nl import Layout

_CLAIM = re.compile(r"^(?:#\s*)?objective(?: value)?\s*[:= ]\s*(\S+)\s*$", re.IGNORECASE | re.MULTILINE)
# Variables that SCIP's readers add to a model, and then list in its solutions.
_HELPERS = re.compile(r"quadobjvar|qmatrixvar|nlobjvar|objconstant|objvar|indslack_.*|indlin_.*|.*_neg|Constant")


@dataclass(frozen=True)
class Answer:
    """A point in the order of the Form's variables, and what its file claims."""

    source: str
    x: np.ndarray
    objective: float | None = None
    duals: np.ndarray | None = None
    code: int | None = None  # AMPL's solve result
    message: str = ""
    precision: float = 0.0  # relative, of a file that rounds its numbers


def _number(text: str) -> float:
    try:
        if np.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"the solution file has {text[:40]!r} where a finite number should be")


def read_ampl(text: str, form: Form) -> Answer:
    """AMPL's text `.sol`, whose values are in the order of the `.nl` file."""
    message, _, rest = re.split(r"^(Options)\s*$", text, maxsplit=1, flags=re.MULTILINE)
    words = rest.split()
    try:
        options = int(words[0])
        at = 1 + (options - 2 if options > 4 else options)
        rows, duals, columns, values = map(int, words[at : at + 4])
    except (ValueError, IndexError):
        raise InputError("the AMPL solution file has a damaged header") from None
    if not values:
        raise InputError(f"the solution file holds no values. Its message: {message.strip()[:200]}")
    if (rows, columns, values) != (len(form.rows), form.size, form.size):
        raise InputError(
            f"the solution is for a model with {columns} variables and {rows} rows, but this one has {form.size} and "
            f"{len(form.rows)}. Give the export's manifest, or the same options and formulation."
        )
    at += 4 + (options > 4)
    if len(words) < at + duals + values:
        raise InputError("the solution file is cut short")
    numbers = np.array([_number(word) for word in words[at : at + duals + values]])
    layout = Layout(form)
    code = re.search(r"^objno\s+\d+\s+(\d+)", rest, re.MULTILINE)
    claim = re.search(r"objective\s+([-+]?[\d.]+(?:[eE][-+]?\d+)?)", message)
    return Answer(
        "AMPL",
        numbers[duals:][layout.place],
        _number(claim[1]) if claim else None,
        numbers[:duals][np.argsort(layout.rows).astype(int)] if duals == rows else None,
        int(code[1]) if code else None,
        message.strip(),
    )


def _by_name(source: str, pairs: list[list[str]], form: Form, claim: float | None, complete: bool) -> Answer:
    column = {name: index for index, name in enumerate(names(form).columns)}
    if any(len(pair) < 2 for pair in pairs):
        line = next(pair for pair in pairs if len(pair) < 2)
        raise InputError(f"the solution file has a line that is not a name and a value: {line[0][:40]!r}")
    values = {pair[0]: _number(pair[1]) for pair in pairs}
    advice = "Give the export's manifest, or the same options and formulation."
    if unknown := [name for name in values if name not in column and not _HELPERS.fullmatch(name)]:
        raise InputError(f"the solution has variables that this model lacks: {listing(unknown, 4)}. {advice}")
    if complete and (absent := [name for name in column if name not in values]):
        raise InputError(f"the solution lacks the variables {listing(absent, 4)}. {advice}")
    return Answer(source, np.array([values.get(name, 0.0) for name in column]), claim)


def read_answer(text: str, form: Form) -> Answer:
    """A solution written by SCIP, Gurobi, HiGHS or an AMPL solver, told apart by its content."""
    if re.search(r"^Options\s*$", text, re.MULTILINE):
        return read_ampl(text, form)
    found = _CLAIM.search(text)
    claim = _number(found[1]) if found else None
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if lines[:1] == ["Model status"]:
        primal = text.split("# Dual solution values")[0]
        block = re.search(r"^# Columns (-?\d+)\s*\n(.*?)(?=^#|\Z)", primal, re.MULTILINE | re.DOTALL)
        if block is None:
            raise InputError("the HiGHS solution file holds no values")
        pairs = [line.split() for line in block[2].splitlines() if line.strip()]
        return _by_name("HiGHS", pairs, form, claim, complete=int(block[1]) > 0)
    if "no solution available" in text:
        raise InputError("the SCIP solution file holds no values: " + " / ".join(lines[:2]))
    headings = ("#", "objective value:", "solution status:")
    pairs = [line.split() for line in lines if not line.startswith(headings)]
    scip = any(line.startswith(headings[1:]) for line in lines)  # SCIP leaves out the zeros
    if not pairs and not scip:
        raise InputError("the solution file holds no values")
    return _by_name("SCIP" if scip else "Gurobi", pairs, form, claim, complete=not scip)
