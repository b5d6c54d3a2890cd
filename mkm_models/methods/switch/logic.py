"""What the binaries do, in the arrays that the compiled search reads.

A *literal* 2 b + v says that binary b has the value v, so `literal ^ 1` is its opposite. A literal may have a price,
raise the levels of some rows, and use up room in some rows of logic.
"""

from typing import NamedTuple

import numpy as np

from .inequalities import Inequalities
from .relaxation.program import Compressed, Scaled, compressed
from .task import NO_INDICATOR, Switching

GRID_BITS = 50  # a row of logic is counted in so many bits, so that its sums are exact in floating point
ALLOWANCE = 1e-9  # by which a row of logic may be missed, relative to its least weight


class Logic(NamedTuple):
    """A row of logic is Σ weight · literal ≤ capacity, with positive weights.

    A switched row's level is `tight`, less the big M of each of its literals that is not yet true.
    """

    price: np.ndarray  # of each literal
    tight: np.ndarray
    switches_of_row: Compressed
    rows_of_literal: Compressed
    capacity: np.ndarray
    heaviest: np.ndarray  # the largest weight in each row of logic
    literals_of_logic: Compressed
    logic_of_literal: Compressed
    is_clause: np.ndarray  # the row says no more than that one of its literals is false
    priced_rows: np.ndarray  # the rows of logic that may force a price to be paid
    lighter: np.ndarray  # for each binary, the literal that uses less room


class Literals(NamedTuple):
    """Inequalities in literals: each of them adds its weight to the level that is left with none."""

    row: np.ndarray
    literal: np.ndarray
    weight: np.ndarray
    tight: np.ndarray  # the level with all of them


def _in_literals(task: Switching, sides: Inequalities) -> Literals:
    """An indicator has an infinite weight. Its binary's own coefficient is a constant while the row is in force."""
    number = np.cumsum(task.binary) - 1
    entries = sides.in_columns(task.binary)
    indicator = sides.indicator[entries.row]
    is_own = (indicator != NO_INDICATOR) & (indicator // 2 == entries.column)
    tight_value = np.where(is_own, indicator % 2, entries.value < 0).astype(int)
    indicated = np.flatnonzero(sides.indicator != NO_INDICATOR)
    switch = sides.indicator[indicated]
    literal = 2 * number[entries.column] + tight_value
    return Literals(
        row=np.concatenate([entries.row[~is_own], indicated]),
        literal=np.concatenate([literal[~is_own], 2 * number[switch // 2] + switch % 2]),
        weight=np.concatenate([np.abs(entries.value[~is_own]), np.full(len(indicated), np.inf)]),
        tight=sides.level - np.bincount(entries.row, entries.value * tight_value, len(sides.level)),
    )


def _on_grid(rows: Literals) -> tuple[np.ndarray, np.ndarray]:
    """The weights rounded down and the capacities rounded up, which loses no assignment."""
    count = len(rows.tight)
    is_finite = np.isfinite(rows.weight)
    excess = np.maximum(rows.tight, 0.0)  # by which all literals together miss the row
    weight = np.where(is_finite, rows.weight, 2 * excess[rows.row])
    total = np.bincount(rows.row, weight, count)
    least = np.full(count, np.inf)
    np.minimum.at(least, rows.row[weight > 0], weight[weight > 0])
    least[np.isinf(least)] = 1.0
    step = np.exp2(np.ceil(np.log2(np.maximum(total, least))) - GRID_BITS)
    capacity = total - excess + ALLOWANCE * np.minimum(least, 1.0)
    return np.floor(weight / step[rows.row]) * step[rows.row], np.ceil(capacity / step) * step


def logic_of(task: Switching, sides: Inequalities, scaled: Scaled) -> tuple[Logic, Inequalities]:
    """The logic, and the inequalities that its rows come from."""
    literal_count = 2 * int(task.binary.sum())
    price = np.zeros(literal_count)
    price[1::2] = task.cost[task.binary]
    switches = _in_literals(task, scaled.sides)

    in_binaries = sides.chosen(np.flatnonzero(sides.count_in_rows(~task.binary) == 0))
    rows = _in_literals(task, in_binaries)
    count = len(rows.tight)
    weight, capacity = _on_grid(rows)
    heaviest = np.zeros(count)
    np.maximum.at(heaviest, rows.row, weight)
    lightest = np.full(count, np.inf)
    np.minimum.at(lightest, rows.row, weight)
    total = np.bincount(rows.row, weight, count)
    saves_price = price[rows.literal] < price[rows.literal ^ 1]
    saving_weight = np.bincount(rows.row, weight * saves_price, count)
    has_price = np.bincount(rows.row, price[rows.literal | 1] != 0, count) > 0
    is_priced = has_price & (saving_weight > 0) & (in_binaries.indicator == NO_INDICATOR)
    load = np.bincount(rows.literal, weight / np.maximum(capacity, heaviest)[rows.row], literal_count)
    logic = Logic(
        price=price,
        tight=switches.tight,
        switches_of_row=compressed(switches.row, switches.literal, switches.weight, len(switches.tight)),
        rows_of_literal=compressed(switches.literal, switches.row, switches.weight, literal_count),
        capacity=capacity,
        heaviest=heaviest,
        literals_of_logic=compressed(rows.row, rows.literal, weight, count),
        logic_of_literal=compressed(rows.literal, rows.row, weight, literal_count),
        is_clause=(total > capacity) & (total - lightest <= capacity),
        priced_rows=np.flatnonzero(is_priced),
        lighter=np.arange(0, literal_count, 2) + (load[1::2] < load[::2]),
    )
    return logic, in_binaries
