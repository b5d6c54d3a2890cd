"""Removing the devices by which writers and SCIP's parser get round what they lack.

Each step rewrites the program into one with the same solutions and values, and acts only where that is so.
"""

import math
import re

from .lp_text import ONE
from .program import Program, Row

_STANDS_FOR_ONE = ("Constant", "ONE_VAR_CONSTANT")  # ours and Gurobi's; Pyomo's
_EPIGRAPHS = {"quadobj": "quadobjvar", "qmatrix": "qmatrixvar"}  # SCIP's rows and variables for a quadratic objective
_HALF_OF_ROW = re.compile(r"(?:ind[lr]hs_)?(?P<name>.*?)(?:\.lo|\.hi|_eqneg)?")
_PLACEHOLDER_ROW = "no.rows"  # of our .lp, since GLPK needs a row


def remove(program: Program, is_negated: bool) -> None:
    """`is_negated` says that the file minimises the negative of what its model maximises."""
    _restore_quadratic_objective(program)
    _restore_constant(program)
    _join_halves(program)
    program.rows = [row for row in program.rows if row.name != _PLACEHOLDER_ROW or any(row.terms.coefficients)]
    if is_negated:
        program.objective = program.objective.negated()
        program.constant = -program.constant
        program.maximises = not program.maximises


def _is_used(program: Program, column: int, apart_from: Row | None = None) -> bool:
    """Whether the column is anywhere but in the linear part of the objective."""
    for row in program.rows:
        if row is not apart_from and column in row.terms.columns:
            return True
        if row.terms.has_product_of(column) or (row.switch is not None and row.switch[0] == column):
            return True
    return program.objective.has_product_of(column) or any(column in sos.columns for sos in program.sets)


def _restore_quadratic_objective(program: Program) -> None:
    """Minimising t subject to q(x) - t ≤ 0, with t free and nowhere else, is minimising q(x)."""
    for row in [row for row in program.rows if row.name in _EPIGRAPHS]:
        epigraph = _epigraph_in(program, row)
        if epigraph is not None:
            row.terms.take(epigraph)
            program.objective.take(epigraph)
            program.objective.products += row.terms.products
            program.rows = [other for other in program.rows if other is not row]
            program.helpers.add(epigraph)


def _epigraph_in(program: Program, row: Row) -> int | None:
    sides = (0.0, math.inf) if program.maximises else (-math.inf, 0.0)
    if row.terms.coefficients != [-1.0] or (row.lower, row.upper) != sides:
        return None
    epigraph = row.terms.columns[0]
    column = program.columns[epigraph]
    is_free = column.lower == -math.inf and column.upper == math.inf and not column.is_integer
    cost = dict(zip(program.objective.columns, program.objective.coefficients)).get(epigraph)
    fits = column.name == _EPIGRAPHS[row.name] and is_free and cost == 1
    return epigraph if fits and not _is_used(program, epigraph, apart_from=row) else None


def _restore_constant(program: Program) -> None:
    """A variable that is fixed at 1 carries the objective's constant."""
    for place, column in enumerate(program.columns):
        is_one = column.name == ONE or (column.name in _STANDS_FOR_ONE and column.lower == column.upper == 1)
        if is_one and not _is_used(program, place):
            program.constant += program.objective.take(place)
            program.helpers.add(place)


def _join_halves(program: Program) -> None:
    """Our .lp has a range as `r.lo` and `r.hi`, and the parser splits a switched range or equation in the same way."""
    joined: list[Row] = []
    may_be_half = False
    for row in program.rows:
        if row.switch is None and not row.name.endswith((".lo", ".hi")):
            joined.append(row)
            may_be_half = False
        elif may_be_half and _absorb(joined[-1], row):
            may_be_half = False
        else:
            joined.append(row)
            may_be_half = True
    program.rows = joined


def _whole_name(half: Row) -> str:
    match = _HALF_OF_ROW.fullmatch(half.name)
    return half.name if match is None else match["name"]


def _absorb(first: Row, second: Row) -> bool:
    """Make `first` stand for both, if they are the halves of one row."""
    if _whole_name(first) != _whole_name(second) or first.switch != second.switch:
        return False
    if first.terms == second.terms:
        first.lower = max(first.lower, second.lower)
        first.upper = min(first.upper, second.upper)
    elif first.terms == second.terms.negated():
        first.lower = max(first.lower, -second.upper)
        first.upper = min(first.upper, -second.lower)
    else:
        return False
    first.name = _whole_name(first)
    return True
