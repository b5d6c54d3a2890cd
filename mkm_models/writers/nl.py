"""AMPL's text `.nl` format, with the `.row` and `.col` files that hold its names.

It is written from the matrices, so that its names, its relaxation and its speed match the other formats'.
"""

import enum
import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from pyomo.core.expr.visitor import identify_variables

from ..errors import UnsupportedError
from ..standard import Form
from ..standard.form import OBJECTIVE
from ..standard.translate import translate
from .names import names
from .numbers import digits

# The format's numbers for operations.
_NEGATION = 16
_SUM = 54
_OPERATORS = {"add": 0, "mul": 2, "truediv": 3, "pow": 5}
_FUNCTION_CODES = {"fabs": 15, "tanh": 37, "tan": 38, "sqrt": 39, "sinh": 40, "sin": 41, "log10": 42, "log": 43}
_FUNCTION_CODES |= {"exp": 44, "cosh": 45, "cos": 46, "atan": 49, "asin": 51, "acos": 53}


class _Node(str):
    """An expression in the format's prefix notation."""

    def __neg__(self) -> "_Node":
        return _apply(_NEGATION, self)


def _apply(opcode: int, *operands: _Node | float) -> _Node:
    return _Node(f"o{opcode}\n" + "".join(x if isinstance(x, _Node) else f"n{x!r}\n" for x in operands))


for _name, _code in _OPERATORS.items():
    setattr(_Node, f"__{_name}__", lambda left, right, code=_code: _apply(code, left, right))
    setattr(_Node, f"__r{_name}__", lambda right, left, code=_code: _apply(code, left, right))
_FUNCTIONS = SimpleNamespace(**{name: partial(_apply, code) for name, code in _FUNCTION_CODES.items()})


class _Group(enum.IntEnum):
    """The variables, in the format's order: by where they are nonlinear, and the integer ones of each kind last."""

    IN_BOTH = 0
    INTEGER_IN_BOTH = 1
    IN_ROWS = 2
    INTEGER_IN_ROWS = 3
    IN_OBJECTIVE = 4
    INTEGER_IN_OBJECTIVE = 5
    LINEAR = 6
    BINARY = 7
    INTEGER = 8


class Layout:
    """The order that the format imposes: nonlinear rows first, and variables by their `_Group`.

    `columns` and `rows` list ours in that order, and `place` is where each of our columns stands.
    """

    def __init__(self, form: Form) -> None:
        self.curved: dict[int, set[int]] = {row: {*q.i.tolist(), *q.j.tolist()} for row, q in form.quadratic.items()}
        for row, part in form.nonlinear.items():
            self.curved.setdefault(row, set()).update(form.column[id(v)] for v in identify_variables(part))
        in_rows = np.zeros(form.size, bool)
        in_objective = np.zeros(form.size, bool)
        for row, members in self.curved.items():
            (in_objective if row == OBJECTIVE else in_rows)[list(members)] = True
        kinds = [_Group.IN_BOTH, _Group.IN_ROWS, _Group.IN_OBJECTIVE]
        group = np.select([in_rows & in_objective, in_rows, in_objective], kinds, _Group.LINEAR) + form.integer
        is_binary = (form.lower == 0) & (form.upper == 1)
        group[(group == _Group.BINARY) & ~is_binary] = _Group.INTEGER
        self.counts = np.bincount(group, minlength=len(_Group)).tolist()
        self.columns = np.argsort(group, kind="stable")
        self.place = np.argsort(self.columns)
        self.rows = sorted(range(len(form.rows)), key=lambda row: row not in self.curved)


def _expression(form: Form, layout: Layout, row: int, constant: float = 0.0) -> str:
    terms = [f"n{constant!r}\n"] if constant else []
    if row in form.quadratic:
        for i, j, v in form.quadratic[row].terms():
            left = layout.place[i]
            right = layout.place[j]
            terms.append(f"o2\nn{v!r}\n" + (f"o5\nv{left}\nn2\n" if i == j else f"o2\nv{left}\nv{right}\n"))
    if row in form.nonlinear:
        terms.append(translate(form, row, [_Node(f"v{at}\n") for at in layout.place], _FUNCTIONS, "a .nl file"))
    if len(terms) <= 1:
        return terms[0] if terms else "n0\n"
    operator = f"o{_OPERATORS['add']}\n" if len(terms) == 2 else f"o{_SUM}\n{len(terms)}\n"
    return operator + "".join(terms)


def _gradient(form: Form, layout: Layout, row: int) -> tuple[np.ndarray, np.ndarray]:
    """A row's linear terms in the file's order, with a zero for each variable that is only nonlinear in it."""
    if row == OBJECTIVE:
        used = np.flatnonzero(form.cost)
        values = form.cost[used]
    else:
        span = slice(form.matrix.indptr[row], form.matrix.indptr[row + 1])
        used = form.matrix.indices[span]
        values = form.matrix.data[span]
    if row in layout.curved:
        extra = np.array(sorted(layout.curved[row] - set(used.tolist())), dtype=int)
        used = np.concatenate([used, extra])
        values = np.concatenate([values, np.zeros(len(extra))])
    order = np.argsort(layout.place[used])
    return layout.place[used][order], values[order]


def _range(lower: float, upper: float) -> str:
    if lower == upper:
        return f"4 {lower!r}\n"
    if lower == -math.inf:
        return "3\n" if upper == math.inf else f"1 {upper!r}\n"
    return f"2 {lower!r}\n" if upper == math.inf else f"0 {lower!r} {upper!r}\n"


def _sos_suffixes(form: Form, layout: Layout) -> Iterator[str]:
    members = [
        (layout.place[column], number if sos.level == 1 else -number, weight)
        for number, sos in enumerate(form.sos, 1)
        for column, weight in zip(sos.columns, sos.weights)
    ]
    if len({member[0] for member in members}) < len(members):
        raise UnsupportedError("a .nl file cannot hold a variable that is in two SOS constraints; use .lp or .mps")
    yield f"S0 {len(members)} sosno\n" + "".join(f"{at} {number}\n" for at, number, _ in sorted(members))
    yield f"S4 {len(members)} ref\n" + "".join(f"{at} {weight}\n" for at, _, weight in sorted(members))


def _header(form: Form, layout: Layout, row_nonzeros: int, objective_nonzeros: int) -> str:
    count = layout.counts
    equations = form.row_lower == form.row_upper
    ranges = np.isfinite(form.row_lower) & np.isfinite(form.row_upper) & ~equations
    # Each of these three counts up to the last variable of its kind.
    curved_in_both = sum(count[: _Group.IN_ROWS])
    curved_in_rows = sum(count[: _Group.IN_OBJECTIVE])
    curved_anywhere = sum(count[: _Group.LINEAR])
    curved_in_objective = curved_anywhere if curved_anywhere > curved_in_rows else curved_in_both
    discrete = [
        _Group.BINARY,
        _Group.INTEGER,
        _Group.INTEGER_IN_BOTH,
        _Group.INTEGER_IN_ROWS,
        _Group.INTEGER_IN_OBJECTIVE,
    ]
    return (
        "g3 1 1 0\n"
        f" {form.size} {len(form.rows)} 1 {ranges.sum()} {equations.sum()}\n"
        f" {len(layout.curved.keys() - {OBJECTIVE})} {int(OBJECTIVE in layout.curved)}\n"
        " 0 0\n"  # network rows
        f" {curved_in_rows} {curved_in_objective} {curved_in_both}\n"
        " 0 0 0 1\n"  # network variables, external functions and flags
        f" {' '.join(str(count[group]) for group in discrete)}\n"
        f" {row_nonzeros} {objective_nonzeros}\n"
        " 255 255\n"  # the longest names
        " 0 0 0 0 0\n"  # common subexpressions
    )


def lines(form: Form, layout: Layout, start: np.ndarray | None = None) -> Iterator[str]:
    gradients = [_gradient(form, layout, row) for row in [*layout.rows, OBJECTIVE]]
    columns_of_rows = np.concatenate([[], *(used for used, _ in gradients[:-1])]).astype(int)
    per_column = np.bincount(columns_of_rows, minlength=form.size)
    yield _header(form, layout, len(columns_of_rows), len(gradients[-1][0]))
    if form.sos:
        yield from _sos_suffixes(form, layout)
    for at, row in enumerate(layout.rows):
        yield f"C{at}\n{_expression(form, layout, row)}"
    yield f"O0 {int(form.sense == -1)}\n{_expression(form, layout, OBJECTIVE, form.constant)}"
    if start is not None:
        yield f"x{form.size}\n" + "".join(f"{at} {x!r}\n" for at, x in enumerate(start[layout.columns].tolist()))
    if form.rows:
        yield "r\n" + "".join(map(_range, form.row_lower[layout.rows].tolist(), form.row_upper[layout.rows].tolist()))
    yield "b\n" + "".join(map(_range, form.lower[layout.columns].tolist(), form.upper[layout.columns].tolist()))
    yield f"k{form.size - 1}\n" + "".join(f"{total}\n" for total in np.cumsum(per_column)[:-1].tolist())
    labels = [str(at) for at in range(form.size)]
    for at, (used, values) in enumerate(gradients):
        if len(used):
            yield f"J{at} {len(used)}\n" if at < len(form.rows) else f"G0 {len(used)}\n"
            yield "".join([f"{labels[column]} {value}\n" for column, value in zip(used.tolist(), digits(values))])


def files(form: Form, path: Path) -> dict[Path, Iterable[str]]:
    layout = Layout(form)
    label = names(form)
    return {
        path: lines(form, layout),
        path.with_suffix(".row"): [*(label.rows[row] + "\n" for row in layout.rows), label.objective + "\n"],
        path.with_suffix(".col"): [label.columns[column] + "\n" for column in layout.columns],
    }
