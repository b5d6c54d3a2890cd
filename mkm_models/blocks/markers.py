"""Constraints that Pyomo lacks. No other solver interface or writer can take them, and none may pass over them.

Pyomo's LP and NL writers refuse a component of an unknown type. Its direct interfaces and its other writers skip one
without a word, so each of ours puts a `Guard` beside itself: an ordinary row, with a function that none of them knows.
"""

from collections.abc import Callable, Mapping

import pyomo.environ as pyo
from pyomo.common.modeling import unique_component_name
from pyomo.core.base.block import BlockData, declare_custom_block
from pyomo.core.base.constraint import ScalarConstraint
from pyomo.core.expr.numeric_expr import UnaryFunctionExpression

from ..errors import InputError
from .aliases import Component, Expression, Row

PSD: Component
Indicator: Component
ScalarPSD: Component
ScalarIndicator: Component


def _nothing(value: float) -> float:
    return 0.0


class Guard(ScalarConstraint):
    """Always true, and active as long as its marker is. Our own reader leaves it out."""

    marker: Component = None

    @property
    def active(self) -> bool:
        return self.marker is not None and self.marker.active and self.marker.parent_block() is self.parent_block()


class _MarkerData(BlockData):
    def guard(self) -> None:
        """Called once it is part of a block."""
        parent = self.parent_block()
        if parent is None or self.component("guarded") is not None:
            return
        self.guarded = pyo.Var(initialize=0, doc="the argument of the guard's function")
        function = f"{self.ctype.__name__}_constraint_needs_mkm_models_solve_or_export"
        guard = Guard(
            expr=UnaryFunctionExpression((self.guarded,), function, _nothing) <= 0, doc="stops other interfaces"
        )
        guard.marker = self
        parent.add_component(unique_component_name(parent, f"{self.local_name}_guard"), guard)


@declare_custom_block("PSD", new_ctype=True)
class PSDData(_MarkerData):
    """A symmetric matrix of affine expressions that must be positive semidefinite."""


@declare_custom_block("Indicator", new_ctype=True)
class IndicatorData(_MarkerData):
    """Linear rows that hold only when a binary variable has a given value."""


class _Guarded:
    _constructed: bool

    def await_parent(self) -> Component:
        """Pyomo tells a component that it has been added to a block only if it has yet to be constructed."""
        self._constructed = False
        self.filled = True
        return self

    def construct(self, data: object = None) -> None:
        if getattr(self, "filled", False):
            self._constructed = True
            self.guard()  # type: ignore[attr-defined]
        else:
            super().construct(data)  # type: ignore[misc]


class _GuardedPSD(_Guarded, ScalarPSD):  # noqa: F821
    pass


class _GuardedIndicator(_Guarded, ScalarIndicator):  # noqa: F821
    pass


def psd(size: int, entry: Callable[[int, int], Expression], doc: str | None = None) -> Component:
    """The constraint that a symmetric matrix is positive semidefinite.

    Args:
        size: Its number of rows.
        entry: `entry(i, j)` gives the expression at that place. It is asked for i ≤ j.
        doc: The component's description.

    Returns:
        The component, to add to a model.
    """
    block = _GuardedPSD(concrete=True, doc=doc)
    upper = {(i, j): entry(i, j) for i in range(size) for j in range(i, size)}
    block.size = pyo.Param(initialize=size, doc="order of the matrix")
    block.entry = pyo.Expression(list(upper), initialize=upper, doc="upper triangle, row by row")
    return block.await_parent()


def indicator(rows: Mapping[Component, tuple[Expression, int, Row]], doc: str | None = None) -> Component:
    """Rows that hold only if a binary has a given value. SCIP and Gurobi enforce them with no big M.

    Args:
        rows: For each index, `(binary, value, inequality)`.
        doc: The component's description.

    Returns:
        The component, to add to a model.
    """
    if not all(binary.is_binary() and value in (0, 1) for binary, value, _ in rows.values()):
        raise InputError("an indicator constraint needs a binary variable, and the value 0 or 1")
    block = _GuardedIndicator(concrete=True, doc=doc)
    block.ROWS = pyo.Set(initialize=list(rows), doc="index of the implications")
    block.binary = pyo.Expression(block.ROWS, initialize={n: row[0] for n, row in rows.items()}, doc="the switch")
    block.when = pyo.Param(block.ROWS, initialize={n: row[1] for n, row in rows.items()}, doc="value that turns it on")
    block.then = pyo.Constraint(block.ROWS, rule={n: row[2] for n, row in rows.items()}, doc=doc)
    return block.await_parent()
