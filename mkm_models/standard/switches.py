"""Which rows of a model its binaries switch, and whether the model is in the class of the solver `switch`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..methods.switch.task import NO_INDICATOR, NO_TERMS, Switching, Terms
from .form import OBJECTIVE, Form


class Switch(NamedTuple):
    """One binary of a switched row."""

    column: int
    value: int  # at which the row is tight
    big_m: float  # by how much the other value loosens the row; infinite for an indicator


class SwitchedRow(NamedTuple):
    """One side of a linear row that has both binaries and continuous variables.

    With all its `switches` at their values it says: sign · (the continuous part of the row) ≥ sign · tight.
    """

    row: int
    sign: int  # 1 for the row's lower side, -1 for its upper side
    tight: float
    switches: tuple[Switch, ...]


def binaries(form: Form) -> np.ndarray:
    """For each column, whether it is an integer between 0 and 1."""
    lower, upper = form.whole_bounds()
    return form.integer & (lower >= 0) & (upper <= 1)


def switched_rows(form: Form) -> list[SwitchedRow]:
    """Every side of a row that binaries switch. A row in binaries alone is logic, and is not among them."""
    is_binary = binaries(form)
    entries = abs(form.matrix).sign()
    has_binary = entries @ is_binary > 0
    has_binary[list(form.indicators)] = True
    has_continuous = entries @ ~is_binary > 0
    found = []
    for row in np.flatnonzero(has_binary & has_continuous).tolist():
        if row in form.quadratic or row in form.nonlinear:
            continue
        terms = [(column, value) for column, value in zip(*form.linear_terms(row)) if is_binary[column]]
        for sign, side in ((1, form.row_lower[row]), (-1, form.row_upper[row])):
            if np.isfinite(side):
                found.append(_switched_side(form, row, sign, float(side), terms))
    return found


def _switched_side(form: Form, row: int, sign: int, side: float, terms: list[tuple[int, float]]) -> SwitchedRow:
    switches = [Switch(column, int(sign * coefficient < 0), abs(coefficient)) for column, coefficient in terms]
    tight = side - sum(coefficient for _, coefficient in terms if sign * coefficient < 0)
    if row in form.indicators:
        switches.append(Switch(*form.indicators[row], np.inf))
    return SwitchedRow(row, sign, tight, tuple(switches))


def with_infinite_m(form: Form, rows: Iterable[int]) -> Form:
    """The form in which these big-M rows have no loose side: each becomes an indicator's row.

    That is a relaxation of the model. A row that has two sides, several binaries or none stays as it is.
    """
    is_binary = binaries(form)
    indicators = dict(form.indicators)
    for row in rows:
        terms = [(column, value) for column, value in zip(*form.linear_terms(row)) if is_binary[column]]
        has_lower = bool(np.isfinite(form.row_lower[row]))
        has_one_side = has_lower != np.isfinite(form.row_upper[row])
        if len(terms) == 1 and has_one_side and row not in indicators and row not in form.quadratic:
            column, coefficient = terms[0]
            indicators[row] = (column, int((coefficient < 0) == has_lower))
    return replace(form, indicators=indicators)


def unfit(form: Form) -> str | None:
    """Why the model is outside the class, by the first row or variable that does not fit; None if it is inside."""
    if form.cones:
        return f"{form.cones[0].name} is a semidefinite constraint"
    if form.sos:
        return f"{form.sos[0].name} is an SOS constraint"
    if form.nonlinear:
        return f"{_name(form, min(form.nonlinear))} is neither linear nor quadratic"
    is_binary = binaries(form)
    general = np.flatnonzero(form.integer & ~is_binary & (form.lower != form.upper))
    if len(general):
        return f"{form.variables[general[0]].name} is an integer variable that is not binary"
    quadratic_rows = sorted(set(form.quadratic) - {OBJECTIVE})
    if len(quadratic_rows) > 1:
        return f"{_name(form, quadratic_rows[1])} is a second quadratic row, after {_name(form, quadratic_rows[0])}"
    for row, terms in form.quadratic.items():
        columns = np.concatenate([terms.i, terms.j]) if row == OBJECTIVE else np.array(form.columns_in(row))
        inside = columns[is_binary[columns]]
        if len(inside):
            where = "a quadratic term" if row == OBJECTIVE else "a quadratic row"
            return f"{_name(form, row)} has the binary {form.variables[inside[0]].name} in {where}"
        if form.factors[row] is None:
            return f"{_name(form, row)} is not a convex quadratic"
    return None


def _name(form: Form, row: int) -> str:
    return f"the objective {form.objective.name}" if row == OBJECTIVE else f"the row {form.rows[row].name}"


def task_of(form: Form) -> Switching:
    """The numbers of a model that is not `unfit`."""
    indicator = np.full(len(form.rows), NO_INDICATOR)
    indicator_value = np.zeros(len(form.rows), int)
    for row, (column, value) in form.indicators.items():
        indicator[row] = column
        indicator_value[row] = value
    quadratic_row = next((row for row in form.quadratic if row != OBJECTIVE), None)
    objective_terms = Terms(*form.quadratic.get(OBJECTIVE, NO_TERMS))
    lower, upper = form.whole_bounds()
    return Switching(
        objective_terms=objective_terms._replace(value=form.sense * objective_terms.value),
        cost=form.sense * form.cost,
        constant=form.sense * form.constant,
        matrix=form.matrix,
        row_lower=form.row_lower,
        row_upper=form.row_upper,
        lower=lower,
        upper=upper,
        binary=binaries(form),
        indicator=indicator,
        indicator_value=indicator_value,
        quadratic_row=quadratic_row,
        row_terms=NO_TERMS if quadratic_row is None else Terms(*form.quadratic[quadratic_row]),
    )
