"""The sides of a model's rows as inequalities, and which of its variables are slacks of them."""

from typing import NamedTuple

import numpy as np

from .task import NO_INDICATOR, Switching


class Inequalities(NamedTuple):
    """Inequality i is Σ value · x[column] ≥ level[i], over the entries whose `row` is i.

    It is `sign` times the model's row `origin`. An origin past the model's rows is the bound of the column so many
    past them. Variables that their bounds fix are part of the level.
    """

    origin: np.ndarray
    sign: np.ndarray
    level: np.ndarray
    indicator: np.ndarray  # the literal 2 · column + value under which it holds, or NO_INDICATOR
    row: np.ndarray
    column: np.ndarray
    value: np.ndarray

    def count_in_rows(self, columns: np.ndarray) -> np.ndarray:
        """How many of the marked columns each inequality has."""
        return np.bincount(self.row[columns[self.column]], minlength=len(self.level))

    def are_switched(self, task: Switching) -> np.ndarray:
        return (self.count_in_rows(task.binary) > 0) | (self.indicator != NO_INDICATOR)

    def chosen(self, rows: np.ndarray) -> "Inequalities":
        """These inequalities, in this order. One may be chosen twice."""
        lengths = np.bincount(self.row, minlength=len(self.level))
        new_row = np.repeat(np.arange(len(rows)), lengths[rows])
        shift = starts_of(lengths)[rows] - starts_of(lengths[rows])[:-1]
        entries = np.arange(len(new_row)) + shift[new_row]
        return Inequalities(
            origin=self.origin[rows],
            sign=self.sign[rows],
            level=self.level[rows],
            indicator=self.indicator[rows],
            row=new_row,
            column=self.column[entries],
            value=self.value[entries],
        )

    def in_columns(self, columns: np.ndarray) -> "Inequalities":
        """With only the entries in the marked columns."""
        kept = columns[self.column]
        return self._replace(row=self.row[kept], column=self.column[kept], value=self.value[kept])


class Slacks(NamedTuple):
    """The variables that only loosen rows, at a linear cost. Slack s stands for x[column] = floor + direction · s."""

    column: np.ndarray
    direction: np.ndarray
    floor: np.ndarray
    width: np.ndarray  # the most that s may be


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of some runs begins when they are laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def fixed_columns(task: Switching) -> np.ndarray:
    """The constants. One in a product with another variable is none, as a proof needs its bounds' multipliers."""
    is_fixed = (task.lower == task.upper) & ~task.binary
    for terms in (task.objective_terms, task.row_terms):
        is_product = terms.first != terms.second
        is_fixed[terms.first[is_product]] = False
        is_fixed[terms.second[is_product]] = False
    return is_fixed


def inequalities_of(task: Switching) -> Inequalities:
    """Every finite side of a linear row, and then every finite bound of a continuous variable."""
    row_count, size = task.matrix.shape
    is_fixed = fixed_columns(task)
    is_continuous = ~is_fixed & ~task.binary
    constants = task.matrix @ np.where(is_fixed, task.lower, 0.0)
    lower = np.concatenate([task.row_lower - constants, np.where(is_continuous, task.lower, -np.inf)])
    upper = np.concatenate([task.row_upper - constants, np.where(is_continuous, task.upper, np.inf)])
    if task.quadratic_row is not None:
        lower[task.quadratic_row] = -np.inf
        upper[task.quadratic_row] = np.inf

    literals = np.where(task.indicator == NO_INDICATOR, NO_INDICATOR, 2 * task.indicator + task.indicator_value)
    lengths = np.concatenate([np.diff(task.matrix.indptr), np.ones(size, int)])
    rows_and_bounds = Inequalities(
        origin=np.arange(row_count + size),
        sign=np.ones(row_count + size),
        level=lower,
        indicator=np.concatenate([literals, np.full(size, NO_INDICATOR)]),
        row=np.repeat(np.arange(row_count + size), lengths),
        column=np.concatenate([task.matrix.indices, np.arange(size)]),
        value=np.concatenate([task.matrix.data, np.ones(size)]),
    )
    origin, is_upper = np.nonzero(np.isfinite(np.column_stack([lower, upper])))
    sign = 1.0 - 2 * is_upper
    sides = rows_and_bounds.in_columns(~is_fixed).chosen(origin)
    level = np.where(is_upper, -upper[origin], lower[origin])
    return sides._replace(sign=sign, level=level, value=sign[sides.row] * sides.value)


def slacks_of(task: Switching, sides: Inequalities) -> Slacks:
    """Slacks of which no two share a row. Of several in one row, the one that is in the fewest rows is taken."""
    row_count, size = task.matrix.shape
    is_linear = ~fixed_columns(task) & ~task.binary
    for terms in (task.objective_terms, task.row_terms):
        is_linear[terms.first] = False
        is_linear[terms.second] = False
    if task.quadratic_row is not None:
        is_linear[task.matrix[task.quadratic_row].indices] = False

    in_row = (sides.origin < row_count)[sides.row] & is_linear[sides.column]
    row = sides.row[in_row]
    column = sides.column[in_row]
    rising = np.bincount(column[sides.value[in_row] > 0], minlength=size)
    falling = np.bincount(column[sides.value[in_row] < 0], minlength=size)
    direction = np.where((falling > 0) | ((rising == 0) & (task.cost < 0)), -1.0, 1.0)
    floor = np.where(direction > 0, task.lower, task.upper)
    is_slack = is_linear & (np.minimum(rising, falling) == 0) & (direction * task.cost >= 0) & np.isfinite(floor)

    rank = np.where(is_slack, (rising + falling) * size + np.arange(size), np.inf)
    best_in_row = np.full(len(sides.level), np.inf)
    np.minimum.at(best_in_row, row, rank[column])
    is_slack[column[rank[column] > best_in_row[row]]] = False

    columns = np.flatnonzero(is_slack)
    return Slacks(columns, direction[columns], floor[columns], (task.upper - task.lower)[columns])


def core_columns(task: Switching, slacks: Slacks) -> np.ndarray:
    """Marks the variables in whose space the active set works: those that are not binary, fixed or slacks."""
    is_core = ~fixed_columns(task) & ~task.binary
    is_core[slacks.column] = False
    return is_core
