"""The trees of `switch`, checked against the model's own numbers in exact rational arithmetic.

A branch gives a binary each of its two values, so the leaves cover every answer. A leaf is closed by the rows in
binaries alone (`exact/logic.py`), or has multipliers whose Lagrangian bounds it (`exact/lagrangian.py`). There is no
tolerance and no allowance for rounding: a bound that comes from here is true of the model as it stands.
"""

import math
from collections.abc import Sequence

from ..checking.certificate_file import Node
from ..checking.walk import Broken, Checker
from .exact.lagrangian import Lagrangian
from .exact.logic import Logic, Values
from .exact.model import ExactModel
from .exact.repair import Repair
from .task import NO_INDICATOR, Switching


class SwitchChecker(Checker[Values | None]):
    """A region is the binaries that are fixed, with all that the logic implies; or None if that contradicts itself."""

    def __init__(self, task: Switching) -> None:
        self.task = task
        self.model = ExactModel(task)
        self.logic = Logic(self.model)
        self.lagrangian = Lagrangian(self.model)
        self.repair = Repair(self.lagrangian)
        self.roots = [self.logic.root()]
        self._coupled = set(self.lagrangian.coupled)
        self._indicators = {
            row: (column, value)
            for row, (column, value) in enumerate(zip(task.indicator.tolist(), task.indicator_value.tolist()))
            if column != NO_INDICATOR
        }

    def arity(self, node: Node) -> int:
        return 2 if "binary" in node else 0

    def children(self, region: Values | None, node: Node) -> list[Values | None]:
        if "binary" not in node:
            return []
        column = node["binary"]
        first = node["value"]
        if not (0 <= column < self.model.size and self.task.binary[column] and first in (0, 1)):
            raise Broken("it does not give a binary its two values")
        return [self.logic.fixed(region, column, value) for value in (int(first), 1 - int(first))]

    def _multipliers(self, values: Values, node: Node) -> dict[int, float]:
        """By row. One on a variable's bound is left out where the least value between the bounds is found anyway."""
        model = self.model
        if len(node["rows"]) != len(node["multipliers"]):
            raise Broken("its multipliers and rows do not pair up")
        on_rows: dict[int, float] = {}
        for row, multiplier in zip(node["rows"], node["multipliers"]):
            if type(row) is not int or not 0 <= row < model.row_count + model.size:
                raise Broken("it has a multiplier on a row that the model lacks")
            if row in self._indicators:
                column, value = self._indicators[row]
                if values[column] != value:
                    raise Broken("it has a multiplier on a row that is not switched on")
            if row < model.row_count or row - model.row_count in self._coupled:
                on_rows[row] = on_rows.get(row, 0.0) + float(multiplier)
        if not all(map(math.isfinite, on_rows.values())):
            raise Broken("a multiplier is not a number")
        return {row: multiplier for row, multiplier in on_rows.items() if multiplier}

    def _leaf_bound(self, values: Values, node: Node) -> float:
        if "rows" not in node:
            raise Broken("it claims that the rows in binaries alone cannot hold, but nothing shows that")
        is_ray = bool(node.get("ray"))
        dual = self.repair.dual(self._multipliers(values, node), weight=0 if is_ray else 1)
        bound = self.lagrangian.least_value(dual, values)
        if is_ray and not bound > 0:
            raise Broken("it claims that its rows contradict each other, but its multipliers do not show that")
        if bound == -math.inf:
            raise Broken("its multipliers leave the Lagrangian without a least value")
        return math.inf if is_ray else bound

    def bound(self, regions: Sequence[Values | None], nodes: Sequence[Node]) -> float:
        least = math.inf
        for place, (values, node) in enumerate(zip(regions, nodes)):
            if values is not None:
                try:
                    least = min(least, self._leaf_bound(values, node))
                except Broken as broken:
                    raise Broken(str(broken), place) from None
        return least
