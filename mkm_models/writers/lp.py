"""The CPLEX LP format, in the dialect that SCIP, Gurobi, HiGHS, CPLEX, Xpress, CBC and GLPK all read.

Pyomo's own writer has no indicator constraints, and writes squares in a way that SCIP rejects.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..standard import Form
from ..standard.form import OBJECTIVE
from .names import names
from .numbers import digits


def _body(form: Form, row: int, columns: list[str]) -> str:
    used, values = form.linear_terms(row)
    text = "".join([f" +{value} {columns[column]}\n" for column, value in zip(used, digits(values))])
    if row in form.quadratic:
        twice = 2 if row == OBJECTIVE else 1
        terms = "".join(
            f" +{twice * v!r} {columns[i]}" + (" ^2\n" if i == j else f" * {columns[j]}\n")
            for i, j, v in form.quadratic[row].terms()
        )
        text += f" + [\n{terms} ]" + (" / 2\n" if row == OBJECTIVE else "\n")
    return text.replace("+-", "-") or f" +0 {columns[0]}\n"


def _sides(lower: float, upper: float) -> list[tuple[str, str]]:
    """A row's (name suffix, relation) pairs. The format has no ranges, so a range is two rows."""
    if lower == upper:
        return [("", f"= {lower!r}")]
    if math.isfinite(lower) and math.isfinite(upper):
        return [(".lo", f">= {lower!r}"), (".hi", f"<= {upper!r}")]
    return [("", f"{sign} {side!r}") for sign, side in ((">=", lower), ("<=", upper)) if math.isfinite(side)]


def lines(form: Form) -> Iterator[str]:
    title, columns, rows, objective, sets = names(form)
    yield f"\\ {title}\n{'Minimize' if form.sense == 1 else 'Maximize'}\n{objective}:\n"
    if form.constant:  # readers disagree on a bare number here, so it multiplies a variable fixed at 1
        yield f" {form.constant:+} Constant\n"
    yield _body(form, OBJECTIVE, columns)
    yield "Subject To\n"
    for row, (lower, upper) in enumerate(form.sides()):
        switch = ""
        if row in form.indicators:
            switch = f" {columns[form.indicators[row][0]]} = {form.indicators[row][1]} ->"
        body = _body(form, row, columns)
        for suffix, relation in _sides(lower, upper):
            yield f"{rows[row]}{suffix}:{switch}\n{body} {relation}\n"
    if not (np.isfinite(form.row_lower) | np.isfinite(form.row_upper)).any():  # GLPK needs a row
        yield f"no.rows:\n +0 {columns[0]}\n >= 0\n"
    yield "Bounds\n Constant = 1\n" if form.constant else "Bounds\n"
    binary = form.integer & (form.lower == 0) & (form.upper == 1)
    for name, lower, upper, skip in zip(columns, form.lower.tolist(), form.upper.tolist(), binary):
        if lower == -math.inf and upper == math.inf:
            yield f" {name} free\n"
        elif not skip:
            yield f" {lower!r} <= {name} <= {'+inf' if upper == math.inf else repr(upper)}\n"
    for section, chosen in (("Binaries", binary), ("Generals", form.integer & ~binary)):
        if chosen.any():
            yield section + "\n" + "".join(f" {name}\n" for name, member in zip(columns, chosen) if member)
    if form.sos:
        yield "SOS\n"
        for name, sos in zip(sets, form.sos):
            members = "".join(f" {columns[column]}:{weight}\n" for column, weight in zip(sos.columns, sos.weights))
            yield f"{name}: S{sos.level}::\n{members}"
    yield "End\n"
