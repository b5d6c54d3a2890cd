"""Free-format MPS with the quadratic and SOS sections.

Pyomo's own writer leaves a variable out of COLUMNS if it appears only in quadratic terms, which Gurobi rejects.
Readers disagree on the sign of an objective's constant, so it multiplies a variable fixed at 1. GLPK rejects the
section OBJSENSE and CBC ignores it, so it is written only for a maximisation that neither of them can take anyway.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..standard import Form
from ..standard.form import OBJECTIVE
from .names import names
from .numbers import digits


def _columns(form: Form, columns: list[str], rows: list[str], objective: str) -> Iterator[str]:
    matrix = form.matrix.tocsc()
    for column, (name, cost) in enumerate(zip(columns, form.cost.tolist())):
        span = slice(matrix.indptr[column], matrix.indptr[column + 1])
        entries = zip(matrix.indices[span].tolist(), digits(matrix.data[span]))
        text = "".join([f"    {name}  {rows[row]}  {value}\n" for row, value in entries])
        if cost or not text:
            text = f"    {name}  {objective}  {cost!r}\n{text}"
        if form.integer[column]:
            text = f"    MARKER  'MARKER'  'INTORG'\n{text}    MARKER  'MARKER'  'INTEND'\n"
        yield text


def _bounds(form: Form, columns: list[str]) -> Iterator[str]:
    for name, lower, upper in zip(columns, form.lower.tolist(), form.upper.tolist()):
        if lower == -math.inf and upper == math.inf:
            yield f" FR BOUND_SET  {name}\n"
        else:
            yield f" MI BOUND_SET  {name}\n" if lower == -math.inf else f" LO BOUND_SET  {name}  {lower!r}\n"
            yield f" PL BOUND_SET  {name}\n" if upper == math.inf else f" UP BOUND_SET  {name}  {upper!r}\n"


def is_negated(form: Form) -> bool:
    return form.sense == -1 and not form.quadratic


def _uncrossed(form: Form) -> Form:
    """A range cannot be empty in this format, so such a row becomes two."""
    crossed = form.row_lower > form.row_upper
    if not crossed.any():
        return form
    upper_halves = replace(form.with_rows(np.flatnonzero(crossed)), row_lower=np.full(crossed.sum(), -math.inf))
    return replace(form, row_upper=np.where(crossed, math.inf, form.row_upper)).plus_rows(upper_halves)


def _row_type(lower: float, upper: float) -> str:
    """A range is its lower side here, and its width in RANGES."""
    if lower == upper:
        return "E"
    if lower > -math.inf:
        return "G"
    return "L" if upper < math.inf else "N"


def lines(form: Form) -> Iterator[str]:
    form = _uncrossed(form)
    title, columns, rows, objective, sets = names(form)
    if is_negated(form):
        form = replace(form, cost=0.0 - form.cost, constant=-form.constant, sense=1)
        # `read_model` knows this line, and restores the sense.
        yield "* The model maximises. This file minimises the negated objective.\n"
    sides = list(zip(rows, form.row_lower.tolist(), form.row_upper.tolist()))
    yield f"NAME {title} FREE\n"
    if form.sense == -1:
        yield "OBJSENSE\n    MAX\n"
    yield f"ROWS\n N  {objective}\n"
    for name, lower, upper in sides:
        yield f" {_row_type(lower, upper)}  {name}\n"
    yield "COLUMNS\n"
    if form.constant:
        yield f"    Constant  {objective}  {form.constant!r}\n"
    yield from _columns(form, columns, rows, objective)
    yield "RHS\n"
    for name, lower, upper in sides:
        side = lower if lower > -math.inf else upper
        if math.isfinite(side):
            yield f"    RIGHT_SIDE  {name}  {side!r}\n"
    ranges = [f"    RANGE_SET  {name}  {hi - lo!r}\n" for name, lo, hi in sides if 0 < hi - lo < math.inf]
    if ranges:
        yield "RANGES\n" + "".join(ranges)
    yield "BOUNDS\n"
    if form.constant:
        yield " FX BOUND_SET  Constant  1\n"
    yield from _bounds(form, columns)
    if form.sos:
        yield "SOS\n"
        for name, sos in zip(sets, form.sos):
            yield f" S{sos.level} {name}\n"
            yield "".join(f"    {columns[column]}  {weight}\n" for column, weight in zip(sos.columns, sos.weights))
    for row, terms in sorted(form.quadratic.items()):
        # QUADOBJ holds one triangle of Q in x'Qx / 2; QCMATRIX holds all of Q in x'Qx.
        yield "QUADOBJ\n" if row == OBJECTIVE else f"QCMATRIX  {rows[row]}\n"
        for i, j, v in terms.terms():
            if row == OBJECTIVE or i == j:
                yield f"    {columns[i]}  {columns[j]}  {2 * v if row == OBJECTIVE and i == j else v!r}\n"
            else:
                yield f"    {columns[i]}  {columns[j]}  {v / 2!r}\n    {columns[j]}  {columns[i]}  {v / 2!r}\n"
    yield "ENDATA\n"
