"""Names that every solver's reader accepts, made from Pyomo's: `worst.u[3]` becomes `worst_u(3)`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pyomo.environ as pyo

from ..standard import Form

LONGEST_NAME = 200  # characters; readers take 255, and a suffix may follow
_KEYWORDS = (
    r"min|max|minimi[sz]e|maximi[sz]e|minimum|maximum|st|subject|such|to|that|bounds?|free|bin|binary|binaries"
    r"|gen|generals?|int|integers?|semis?|sos|end|lazy|user|rhs|ranges|name|marker|rows|columns|endata|objsense"
    r"|s[12]|constant|ints|pwl|pwlobj|suchthat|subjectto|subto|partials?|semicont|indicators?|gencons|delayed|cuts"
    r"|constraints|model|multi|objectives|sc|si|pi|range"
)
# Readers take these for a keyword, or for the start of a number.
_RISKY = re.compile(rf"(?:{_KEYWORDS})$|inf|nan|e[\de]|e$|[^a-z]", re.IGNORECASE)
_UNSAFE_CHARACTER = re.compile(r"[^A-Za-z0-9_(),]")


class Names(NamedTuple):
    title: str
    columns: list[str]
    rows: list[str]
    objective: str
    sets: list[str]


def _spelled(name: str) -> str:
    """With round brackets, and without the quotes that Pyomo puts around a component called `x(1)_a`."""
    if name.startswith("'") and name.endswith("'"):
        name = name[1:-1]
    return name.replace("[", "(").replace("]", ")")


def _safe(texts: Iterable[str]) -> list[str]:
    taken: set[str] = set()
    result = []
    for text in texts:
        name = _UNSAFE_CHARACTER.sub("_", _spelled(text))[:LONGEST_NAME]
        if not name or _RISKY.match(name):
            name = f"x_{name}"
        if name in taken:
            name = f"{name}_{len(taken)}"
        while name in taken:
            name += "_"
        taken.add(name)
        result.append(name)
    return result


def names(form: Form) -> Names:
    """Those of the files that we write."""
    objective = "objective" if form.objective is None else form.objective.name
    objective, *others = _safe([objective, *(row.name for row in form.rows), *(sos.name for sos in form.sos)])
    return Names(
        title=_safe([form.model.name])[0],
        columns=_safe(variable.name for variable in form.variables),
        rows=others[: len(form.rows)],
        objective=objective,
        sets=others[len(form.rows) :],
    )


def variables_in_file(model: pyo.ConcreteModel) -> dict[str, pyo.Var]:
    """For a model from `read_model`, each variable by the name that its file gave it. Empty for any other model."""
    renamed = getattr(model, "names_in_file", None)
    if renamed is None:
        return {}
    variables = model.component_data_objects(pyo.Var)
    return {renamed.get(variable.name) or _spelled(variable.name): variable for variable in variables}
