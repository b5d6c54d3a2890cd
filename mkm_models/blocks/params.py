"""Mutable Params."""

from collections.abc import Iterable

import pyomo.environ as pyo
from pyomo.core.base.param import IndexedParam

from .aliases import Component


class _Settable(IndexedParam):
    """An indexed Param that can also be set as a whole, like a scalar one: `model.M = 50`."""

    def set_value(self, value: float) -> None:
        self.store_values(value)


def mutable(value: float, doc: str) -> Component:
    """A constant that the user can set, and then solve again with no rebuild."""
    return pyo.Param(initialize=value, mutable=True, within=pyo.Reals, doc=doc)


def mutable_for_each(index: Component, values: Iterable[float], doc: str) -> Component:
    """The same with a value for each member of `index`."""
    return _Settable(index, initialize=dict(zip(index, map(float, values))), mutable=True, within=pyo.Reals, doc=doc)
