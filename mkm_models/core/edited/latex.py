"""A built model's mathematics: a line for each of its components that is there and active."""

from collections.abc import Sequence

import pyomo.environ as pyo

from ...text import latex as escaped
from ..formulation import Model, origin_of

_BREAK = " \\\\\n"


def lines_of(block: Model) -> dict[str, str]:
    """The LaTeX of each component in force, by its name. The objective comes first."""
    origin = origin_of(block)
    source = origin.formulation.latex
    lines = {} if isinstance(source, str) else source(origin.current_problem(block), **origin.options)
    found = {name: block.find_component(name) for name in lines}
    return {name: lines[name] for name, part in found.items() if part is not None and part.active}


def latex_of(block: Model, edited: Sequence[str] = ()) -> str:
    """`edited` names the components that the user added or changed, whose mathematics we do not know."""
    given = origin_of(block).formulation.latex
    if isinstance(given, str):
        return given
    objectives = []
    rows = []
    domains = []
    for name, line in lines_of(block).items():
        component = block.find_component(name)
        if component.ctype is pyo.Objective:
            objectives.append((r"\min" if component.sense == pyo.minimize else r"\max") + rf" \quad & {line}")
        elif component.ctype is pyo.Var:
            domains.append(line)
        else:
            rows.append(line)
    if not rows:
        return ""
    if domains:
        rows.append(r", \quad ".join(domains))
    if edited:
        rows.append(rf"\text{{added or changed: {escaped(', '.join(edited))}}}")
    lines = [*objectives, rf"\text{{s.t.}} \quad & {rows[0]}", *(f"& {row}" for row in rows[1:])]
    return "\\begin{aligned}\n" + _BREAK.join(lines) + "\n\\end{aligned}"
