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
from .exact.spanning import with_spanning_rows
from .task import NO_INDICATOR, Switching

LEAST_POSITIVE = math.ulp(0.0)
RAY_LENGTHS = (2.0**10, 2.0**25, 2.0**40)  # that are tried, as multiples of the objective's size
ALMOST = ". In an undamaged file, that means that free variables have columns which are dependent but for rounding"


class SwitchChecker(Checker[Values | None]):
    """A region is the binaries that are fixed, with all that the logic implies; or None if that contradicts itself."""

    def __init__(self, task: Switching, needed: float = math.inf) -> None:
        """A leaf gets a second try if its bound is below the one that is `needed`."""
        self.task = task
        self.needed = needed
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

    def _least_value(self, values: Values, on_rows: dict[int, float], weight: int, enough: float) -> float:
        """Of the Lagrangian. If the leaf's own rows do not give `enough`, more are tried."""
        dual, held = self.repair.dual(on_rows, weight)
        bound = self.lagrangian.least_value(dual, values)
        if bound >= enough:
            return bound
        columns = sorted(held.union(self.repair.flat_and_free(dual)))
        widened = with_spanning_rows(self.task, columns, values, on_rows)
        if widened == on_rows:
            return bound
        dual, _ = self.repair.dual(widened, weight)
        return max(bound, self.lagrangian.least_value(dual, values))

    def _ray_bound(self, values: Values, on_rows: dict[int, float]) -> float:
        """Rows that contradict each other but for rounding have solutions far out, where the objective is large."""
        if self._least_value(values, on_rows, weight=0, enough=LEAST_POSITIVE) > 0:
            return math.inf
        if math.isfinite(self.needed) and on_rows:
            unit = max(1, abs(self.needed)) / max(map(abs, on_rows.values()))
            for length in RAY_LENGTHS:
                far_out = {row: length * unit * multiplier for row, multiplier in on_rows.items()}
                bound = self._least_value(values, far_out, weight=1, enough=self.needed)
                if bound >= self.needed:
                    return bound
        raise Broken(f"it claims that its rows contradict each other, but its multipliers do not show that{ALMOST}")

    def _leaf_bound(self, values: Values, node: Node) -> float:
        if "rows" not in node:
            raise Broken("it claims that the rows in binaries alone cannot hold, but nothing shows that")
        on_rows = self._multipliers(values, node)
        if node.get("ray"):
            return self._ray_bound(values, on_rows)
        bound = self._least_value(values, on_rows, weight=1, enough=self.needed)
        if bound == -math.inf:
            raise Broken(f"its multipliers leave the Lagrangian without a least value{ALMOST}")
        return bound

    def bound(self, regions: Sequence[Values | None], nodes: Sequence[Node]) -> float:
        least = math.inf
        for place, (values, node) in enumerate(zip(regions, nodes)):
            if values is not None:
                try:
                    least = min(least, self._leaf_bound(values, node))
                except Broken as broken:
                    raise Broken(str(broken), place) from None
        return least
