"""What a solution file says, matched to a model's variables."""

import contextlib
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...standard import Form
from ...text import listing
from ..names import names, variables_in_file

# Variables that a reader adds to a model, or that a writer adds to a file, and that a solution then lists.
_HELPERS = re.compile(
    r"quadobjvar|qmatrixvar|nlobjvar|objconstant|objvar|ind(slack|lin)_.*|.*_neg|MPS_Rg.*|Constant|ONE_VAR_CONSTANT"
)
ADVICE = "Give the export's manifest, or the same options and formulation."
SHOWN_NAMES = 4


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


def finite_number(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise InputError(f"the solution file has {text[:40]!r} where a finite number should be")


def by_name(source: str, pairs: Iterable[Sequence[str]], form: Form, claim: str | None, complete: bool) -> Answer:
    """From pairs of a name and a value. `complete` says that the format lists the zeros too."""
    values = {}
    for pair in pairs:
        if len(pair) < 2:
            raise InputError(f"the solution file has a line that is not a name and a value: {pair[0][:40]!r}")
        values[pair[0]] = finite_number(pair[1])
    if complete and not values:
        raise InputError(f"the {source} solution file holds no values")

    # A model that was read from a file has that file's names, unless the solution is of our export of it.
    columns = names(form).columns
    in_file = variables_in_file(form.model)
    advice = "It is the solution of another model." if in_file else ADVICE
    if in_file and len(values.keys() & in_file.keys()) >= len(values.keys() & set(columns)):
        name_of = {id(variable): name for name, variable in in_file.items()}
        columns = [name_of.get(id(variable), ours) for variable, ours in zip(form.variables, columns)]

    known = {*columns, *in_file}
    unknown = [name for name in values if name not in known and not _HELPERS.fullmatch(name)]
    if unknown:
        raise InputError(f"the solution has variables that this model lacks: {listing(unknown, SHOWN_NAMES)}. {advice}")
    absent = [name for name in columns if name not in values]
    if complete and absent:
        raise InputError(f"the solution lacks the variables {listing(absent, SHOWN_NAMES)}. {advice}")
    x = np.array([values.get(name, 0.0) for name in columns])
    return Answer(source, x, None if claim is None else finite_number(claim))
