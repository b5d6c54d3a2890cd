"""What the rows in binaries alone imply, exactly.

Each side of such a row is written as Σ weight · [x_column = value] ≤ capacity, with positive weights. If the binaries
that are fixed exceed the capacity, no answer has them. An open binary whose weight does not fit takes its other value.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..task import NO_INDICATOR
from .model import ExactModel

OPEN = 2
Values = bytearray  # for each column 0, 1 or OPEN; a continuous one is always OPEN


class Knapsack(NamedTuple):
    members: list[tuple[int, int, int]]  # each a weight, a column and the value at which it weighs; the heaviest first
    capacity: int


def _knapsack(model: ExactModel, row: int, sign: int, side: int) -> Knapsack:
    """sign · row ≤ sign · side, in units of 1 / scale². An indicator weighs just enough to put the row in force."""
    task = model.task
    indicator = int(task.indicator[row])
    indicator_value = int(task.indicator_value[row])
    capacity = sign * side * model.scale
    members = []
    for column, entry in model.row(row):
        weight = sign * entry * model.scale
        if not task.binary[column]:
            capacity -= sign * entry * (model.lower[column] or 0)
        elif column == indicator:
            capacity -= weight * indicator_value
        elif weight > 0:
            members.append((weight, column, 1))
        else:
            members.append((-weight, column, 0))
            capacity -= weight
    if indicator != NO_INDICATOR:
        excess = max(0, sum(weight for weight, _, _ in members) - capacity)
        members.append((excess, indicator, indicator_value))
        capacity += excess
    return Knapsack(sorted(members, reverse=True), capacity)


class Logic:
    def __init__(self, model: ExactModel) -> None:
        task = self.task = model.task
        is_variable = ~task.binary & (task.lower != task.upper)
        is_logic = (task.matrix != 0) @ is_variable == 0
        if task.quadratic_row is not None:
            is_logic[task.quadratic_row] = False
        self._knapsacks = [
            _knapsack(model, row, sign, side)
            for row in np.flatnonzero(is_logic).tolist()
            for sign, side in ((-1, model.row_lower[row]), (1, model.row_upper[row]))
            if side is not None
        ]
        self._loaded_by: dict[tuple[int, int], list[Knapsack]] = defaultdict(list)
        for knapsack in self._knapsacks:
            for _, column, value in knapsack.members:
                self._loaded_by[column, value].append(knapsack)

    def _propagated(self, values: Values, to_visit: list[Knapsack]) -> Values | None:
        while to_visit:
            members, capacity = to_visit.pop()
            room = capacity - sum([weight for weight, column, value in members if values[column] == value])
            if room < 0:
                return None
            for weight, column, value in members:
                if weight <= room:
                    break
                if values[column] == OPEN:
                    values[column] = 1 - value
                    to_visit += self._loaded_by.get((column, 1 - value), ())
        return values

    def root(self) -> Values | None:
        """What holds of every answer; None if there is no answer."""
        task = self.task
        if (task.lower > task.upper).any() or (task.row_lower > task.row_upper)[task.indicator == NO_INDICATOR].any():
            return None
        values = np.where(task.binary & (task.lower == task.upper), task.lower, OPEN).astype(np.uint8)
        return self._propagated(Values(values.tobytes()), list(self._knapsacks))

    def fixed(self, values: Values | None, column: int, value: int) -> Values | None:
        """The same among the answers that have these values, and this one too."""
        if values is None or values[column] == 1 - value:
            return None
        values = values.copy()
        values[column] = value
        return self._propagated(values, list(self._loaded_by.get((column, value), ())))
