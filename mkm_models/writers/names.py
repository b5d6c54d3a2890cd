"""Names that every solver's reader accepts, made from Pyomo's: `worst.u[3]` becomes `worst_u(3)`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..standard import Form

_KEYWORDS = (
    r"min|max|minimi[sz]e|maximi[sz]e|minimum|maximum|st|subject|such|to|that|bounds?|free|bin|binary|binaries"
    r"|gen|generals?|int|integers?|semis?|sos|end|lazy|user|rhs|ranges|name|marker|rows|columns|endata|objsense"
    r"|s[12]|constant|ints|pwl|pwlobj|suchthat|subjectto|subto|partials?|semicont|indicators?|gencons|delayed|cuts"
    r"|constraints|model|multi|objectives|sc|si|pi|range"
)
# Readers take these for a keyword, or for the start of a number.
_RISKY = re.compile(rf"(?:{_KEYWORDS})$|inf|nan|e[\de]|e$|[^a-z]", re.IGNORECASE)


class Names(NamedTuple):
    title: str
    columns: list[str]
    rows: list[str]
    objective: str
    sets: list[str]


def _safe(texts: Iterable[str]) -> list[str]:
    taken: set[str] = set()
    result = []
    for text in texts:
        name = re.sub(r"[^A-Za-z0-9_(),]", "_", unquoted(text).replace("[", "(").replace("]", ")"))[:200]
        name = base = f"x_{name}" if not name or _RISKY.match(name) else name
        while name in taken:
            name = f"{base}_{len(taken)}" if name == base else name + "_"
        taken.add(name)
        result.append(name)
    return result


def unquoted(name: str) -> str:
    """Pyomo puts quotes around a component's name that has a bracket or a dot, as one from a model file may."""
    return name[1:-1] if name.startswith("'") and name.endswith("'") else name


def names(form: Form) -> Names:
    objective = "objective" if form.objective is None else form.objective.name
    rows = _safe([objective, *(row.name for row in form.rows), *(sos.name for sos in form.sos)])
    count = len(form.rows) + 1
    columns = _safe(variable.name for variable in form.variables)
    return Names(_safe([form.model.name])[0], columns, rows[1:count], rows[0], rows[count:])
