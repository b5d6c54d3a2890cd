"""Disjunctions of Pyomo's GDP, read as they stand, with no transformation and so with no big M.

The rows of a disjunct are indicator rows of its binary, and a disjunction is one row over those binaries.
"""

import math
from collections.abc import Iterator

import pyomo.environ as pyo
from pyomo.core.expr.numeric_expr import LinearExpression

from ..errors import UnsupportedError
from .form import Component
from .understood import TRANSFORM, active_components

_SAY_NOTHING = (pyo.Var, pyo.Block, pyo.Suffix)


def rows_of(disjunct: Component) -> Iterator[Component]:
    """Those that must hold if it is chosen."""
    for kind, groups in active_components(disjunct).items():
        if kind in _SAY_NOTHING:
            continue
        members = [member for group in groups for member in group.values() if member.active]
        if members and kind is not pyo.Constraint:
            raise UnsupportedError(f"`{members[0].name}` is a {kind.__name__} inside a disjunct. {TRANSFORM}")
        yield from members


def choice_of(disjunction: Component) -> tuple[float, LinearExpression, float]:
    """The row that chooses exactly one of its disjuncts, or without `xor` at least one, between its sides."""
    for disjunct in disjunction.disjuncts:
        binary = disjunct.binary_indicator_var
        if not disjunct.active and not (binary.fixed and binary.value == 0):
            raise UnsupportedError(f"`{disjunct.name}` is not active, but `{disjunction.name}` may still choose it")
    body = LinearExpression([disjunct.binary_indicator_var for disjunct in disjunction.disjuncts])
    return 1.0, body, 1.0 if disjunction.xor else math.inf
