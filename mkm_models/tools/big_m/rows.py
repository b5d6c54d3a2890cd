"""The big Ms of a form, one for each binary of each switched row, and the form with other values in their place."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...standard import Form
from ...standard.switches import binaries, switched_rows
from ..snapshot import Named, with_variables

MOST_BINARIES = 3  # a row with more weighs them, as a capacity does, and is not switched by them


class BigM(NamedTuple):
    """The row says excess(x) ≤ written · |x[binary] - tight_at|, so it is tight at one value and loose at the other."""

    row: int
    sign: int  # 1 for the row's lower side, -1 for its upper side
    binary: int
    tight_at: int
    written: float  # infinite for an indicator

    def is_loose(self, x: np.ndarray) -> bool:
        return round(x[self.binary]) != self.tight_at

    def linear_excess(self, form: Form) -> tuple[np.ndarray, float]:
        """The linear part of the excess, and its constant."""
        columns, values = form.linear_terms(self.row)
        direction = np.zeros(form.size)
        direction[columns] = -self.sign * np.array(values)
        side = form.row_lower[self.row] if self.sign > 0 else form.row_upper[self.row]
        constant = self.sign * side + direction[self.binary] * self.tight_at
        direction[self.binary] = 0
        return direction, float(constant)

    def needed_at(self, form: Form, x: np.ndarray) -> float:
        """The least M that admits this point."""
        if not self.is_loose(x):
            return 0.0
        direction, constant = self.linear_excess(form)
        return max(0.0, float(direction @ x) + constant - self.sign * form.extra_value(self.row, x))


def big_ms(form: Form) -> list[BigM]:
    """Those of the rows that have one side, and those of the indicators. A row may be quadratic in other variables."""
    is_binary = binaries(form)
    found = []
    for switched in switched_rows(_with_curvature_as_column(form)):
        row = switched.row
        has_one_side = math.isinf(form.row_lower[row]) or math.isinf(form.row_upper[row])
        curved = [*form.quadratic[row].i, *form.quadratic[row].j] if row in form.quadratic else []
        switches = switched.switches
        if row in form.indicators:
            switches = switches[-1:]
        elif not has_one_side or len(switches) > MOST_BINARIES or is_binary[curved].any():
            continue
        found += [BigM(row, switched.sign, *switch) for switch in switches]
    return found


def _with_curvature_as_column(form: Form) -> Form:
    """A linear form without the constant columns, in which one new column stands for any row's quadratic terms."""
    is_curved = np.array([row in form.quadratic for row in range(len(form.rows))], float)
    is_free = sparse.diags((form.lower < form.upper) | form.integer, dtype=float)
    matrix = sparse.hstack([form.matrix @ is_free, sparse.csr_matrix(is_curved[:, None])], format="csr")
    matrix.eliminate_zeros()
    return replace(with_variables(form, ["curvature"]), matrix=matrix, quadratic={})


def with_ms(form: Form, ms: Sequence[BigM], values: np.ndarray) -> Form:
    """The form with these values of M, and the tight sides as they are. An indicator's row stays an indicator's.

    Where a value is infinite, a new variable s ≥ 0 takes the place of M's term, and an indicator holds it at 0 while
    the row is tight. That serves quadratic rows, and rows with several binaries, as well as plain ones.
    """
    changed = [(m, value) for m, value in zip(ms, values.tolist()) if math.isfinite(m.written) and value != m.written]
    if not changed:
        return form
    unlimited = [m for m, value in changed if math.isinf(value)]
    wider = with_variables(form, [f"the slack of {form.rows[m.row].name}" for m in unlimited], lower=0.0)
    entries = [(m.row, slack, float(m.sign)) for slack, m in enumerate(unlimited, form.size)]
    shift = np.zeros(len(form.rows))
    for m, value in changed:
        growth = (value if math.isfinite(value) else 0.0) - m.written
        entries.append((m.row, m.binary, m.sign * growth * (1 - 2 * m.tight_at)))
        shift[m.row] -= m.sign * growth * m.tight_at
    rows, columns, changes = zip(*entries)
    matrix = sparse.csr_matrix(wider.matrix + sparse.csr_matrix((changes, (rows, columns)), wider.matrix.shape))
    matrix.eliminate_zeros()
    wider = replace(wider, matrix=matrix, row_lower=form.row_lower + shift, row_upper=form.row_upper + shift)
    if not unlimited:
        return wider
    holds = replace(
        wider,
        rows=[Named(form.rows[m.row].name) for m in unlimited],
        matrix=sparse.identity(wider.size, format="csr")[form.size :],
        row_lower=np.full(len(unlimited), -np.inf),
        row_upper=np.zeros(len(unlimited)),
        quadratic={},
        indicators={at: (m.binary, m.tight_at) for at, m in enumerate(unlimited)},
    )
    return wider.plus_rows(holds)


def curved_columns(form: Form, ms: Sequence[BigM]) -> list[int]:
    """The variables in the quadratic terms of these rows."""
    terms = [form.quadratic[m.row] for m in ms if m.row in form.quadratic]
    return sorted({column for part in terms for column in [*part.i.tolist(), *part.j.tolist()]})
