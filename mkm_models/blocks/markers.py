"""Constraints that Pyomo lacks. Each is a component type of its own, so Pyomo's writers refuse it, not drop it."""

from collections.abc import Callable
from typing import Any

import pyomo.environ as pyo
from pyomo.core.base.block import BlockData, declare_custom_block

from ..errors import InputError

PSD: Any
Indicator: Any


@declare_custom_block("PSD", new_ctype=True)
class PSDData(BlockData):
    """A symmetric matrix of affine expressions that must be positive semidefinite."""


@declare_custom_block("Indicator", new_ctype=True)
class IndicatorData(BlockData):
    """Linear rows that hold only when a binary variable has a given value."""


def psd(size: int, entry: Callable[[int, int], Any], doc: str | None = None) -> Any:
    """The constraint that the symmetric matrix with `entry(i, j)`, asked for i ≤ j, is positive semidefinite."""
    block = PSD(concrete=True, doc=doc)  # noqa: F821
    upper = {(i, j): entry(i, j) for i in range(size) for j in range(i, size)}
    block.size = pyo.Param(initialize=size, doc="order of the matrix")
    block.entry = pyo.Expression(list(upper), initialize=upper, doc="upper triangle, row by row")
    return block


def indicator(rows: dict[Any, tuple[Any, int, Any]], doc: str | None = None) -> Any:
    """Implications: for each `index: (binary, value, inequality)`, binary = value implies the inequality."""
    if not all(binary.is_binary() and value in (0, 1) for binary, value, _ in rows.values()):
        raise InputError("an indicator constraint needs a binary variable, and the value 0 or 1")
    block = Indicator(concrete=True, doc=doc)  # noqa: F821
    block.ROWS = pyo.Set(initialize=list(rows), doc="index of the implications")
    block.binary = pyo.Expression(block.ROWS, initialize={n: row[0] for n, row in rows.items()}, doc="the switch")
    block.when = pyo.Param(block.ROWS, initialize={n: row[1] for n, row in rows.items()}, doc="value that turns it on")
    block.then = pyo.Constraint(block.ROWS, rule={n: row[2] for n, row in rows.items()}, doc=doc)
    return block
