"""The continuous program that bounds a node, scaled, in the arrays that the compiled search reads.

    min  ½ xᵀHx + cost · x + Σ_g cap_g s_g
    s.t. normal_i · x + s_g ≥ level_i          for each row i, where g = group_i
         ½ xᵀPx + ball_cost · x ≤ ball_limit   the quadratic row, if there is one
         s ≥ 0

The rows that share a slack are a *group*. The group HARD has no slack, and so an infinite cap. Only the levels
depend on the binaries.
"""

import math
from typing import NamedTuple

import numpy as np

from ..inequalities import Inequalities, Slacks, core_columns, fixed_columns, starts_of
from ..task import NO_INDICATOR, Switching, Terms

HARD = 0
EMPTY_ROW = 0  # 0 · x + s_g ≥ 0, which serves every group as its slack's bound
LARGEST_USUAL_LEVEL = 100.0  # larger levels may be far limits that say nothing of the size of x
DENSE_SHARE = 0.2  # a column with entries in more of the rows is stored with its zeros, so that its loops vectorise


class Compressed(NamedTuple):
    """Line k of a sparse matrix has `value[start[k]:start[k + 1]]` at the rising `place[start[k]:start[k + 1]]`."""

    start: np.ndarray
    place: np.ndarray
    value: np.ndarray


class Program(NamedTuple):
    rows: Compressed
    dense_columns: np.ndarray  # those of the first variables
    sparse_columns: Compressed  # those of the others
    switched_end: int  # no row from here on is switched
    group: np.ndarray
    cap: np.ndarray
    is_equation: np.ndarray  # the row's opposite is always in force too, so its multiplier may have either sign
    bound_row: np.ndarray  # for each variable, the rows of its lower and its upper bound, or EMPTY_ROW
    hessian: Compressed
    ball_value: np.ndarray  # the entries of P, in the places of H's
    cost: np.ndarray
    ball_cost: np.ndarray
    ball_limit: float  # infinite without a quadratic row
    usual_ball_slope: float  # the scale of the quadratic row's gradient
    usual_level: float  # the scale of x
    usual_cost: float  # the scale of the multipliers


class Scaled(NamedTuple):
    """A program, and the way back from it to the model."""

    program: Program
    sides: Inequalities  # the program's rows in the model's columns, scaled
    row_factor: np.ndarray  # a row of the program is this multiple of the model's row `sides.origin`
    ball_factor: float
    core: np.ndarray  # the model's column for each variable of the program
    unit: np.ndarray  # the model's variable is this multiple of the program's
    slacks: Slacks
    slack_unit: np.ndarray
    base: np.ndarray  # the model's point when all the program's variables and all binaries are 0


def compressed(line: np.ndarray, place: np.ndarray, value: np.ndarray, line_count: int) -> Compressed:
    order = np.lexsort((place, line))
    start = starts_of(np.bincount(line, minlength=line_count))
    return Compressed(start.astype(np.uint32), place[order].astype(np.uint32), value[order].astype(float))


def _largest(index: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """For each index, a power of two near its largest value in size, so that scaling by it rounds nothing."""
    largest = np.zeros(count)
    np.maximum.at(largest, index, np.abs(values))
    return np.exp2(np.round(np.log2(np.where(largest > 0, largest, 1.0))))


def _usual(values: np.ndarray) -> float:
    """The lower median of the sizes that are not 0."""
    sizes = np.sort(np.abs(values[(values != 0) & np.isfinite(values)]))
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 1.0


def _without_slacks(
    task: Switching, sides: Inequalities, slacks: Slacks
) -> tuple[Inequalities, np.ndarray, np.ndarray]:
    """The program's rows, their groups and slacks' coefficients. A slack's upper bound repeats its rows, hard."""
    row_count, size = task.matrix.shape
    group_of_column = np.full(size, HARD)
    group_of_column[slacks.column] = 1 + np.arange(len(slacks.column))
    is_slack = group_of_column != HARD
    entries = sides.in_columns(is_slack)
    slack = group_of_column[entries.column] - 1
    group = np.full(len(sides.level), HARD)
    group[entries.row] = slack + 1
    coefficient = np.ones(len(sides.level))
    coefficient[entries.row] = np.abs(entries.value)
    level = sides.level.copy()
    level[entries.row] -= entries.value * slacks.floor[slack]

    is_kept = (sides.count_in_rows(~task.binary) > 0) & ((sides.origin < row_count) | (group == HARD))
    width = np.concatenate([[np.inf], slacks.width])[group]
    is_switched = sides.are_switched(task)
    kept = np.concatenate([np.flatnonzero(is_kept & is_switched), np.flatnonzero(is_kept & ~is_switched)])
    repeated = np.flatnonzero(is_kept & np.isfinite(width))
    rows = sides.in_columns(~is_slack).chosen(np.concatenate([kept, repeated]))
    rows = Inequalities(
        origin=np.concatenate([[0], rows.origin]),
        sign=np.concatenate([[0.0], rows.sign]),
        level=np.concatenate([[0.0], level[kept], level[repeated] - (coefficient * width)[repeated]]),
        indicator=np.concatenate([[NO_INDICATOR], rows.indicator]),
        row=rows.row + 1,
        column=rows.column,
        value=rows.value,
    )
    groups = np.concatenate([[HARD], group[kept], np.full(len(repeated), HARD)])
    return rows, groups, np.concatenate([[1.0], coefficient[kept], np.ones(len(repeated))])


def _gradient(terms: Terms, x: np.ndarray) -> np.ndarray:
    by_first = np.bincount(terms.first, terms.value * x[terms.second], len(x))
    return by_first + np.bincount(terms.second, terms.value * x[terms.first], len(x))


def _hessians(task: Switching, variable: np.ndarray, unit: np.ndarray) -> tuple[Compressed, np.ndarray]:
    """H, and the entries of the quadratic row's Hessian in the same places. A place may occur more than once."""
    objective = task.objective_terms
    first = np.concatenate([objective.first, task.row_terms.first])
    second = np.concatenate([objective.second, task.row_terms.second])
    in_objective = np.arange(len(first)) < len(objective.first)
    value = np.concatenate([objective.value, task.row_terms.value]) * np.where(first == second, 2, 1)
    kept = np.flatnonzero(np.minimum(variable[first], variable[second]) >= 0)
    mirrored = kept[first[kept] != second[kept]]
    entries = np.concatenate([kept, mirrored])
    line = variable[np.concatenate([first[kept], second[mirrored]])]
    place = variable[np.concatenate([second[kept], first[mirrored]])]
    scaled = value[entries] * unit[line] * unit[place]
    hessian = compressed(line, place, scaled * in_objective[entries], len(unit))
    return hessian, compressed(line, place, scaled * ~in_objective[entries], len(unit)).value


def _ball(task: Switching, base: np.ndarray) -> tuple[float, np.ndarray, float]:
    """The sign that makes the quadratic row an upper limit, its linear part around `base`, and that limit."""
    if task.quadratic_row is None:
        return 1.0, np.zeros(len(base)), math.inf
    upper = task.row_upper[task.quadratic_row]
    sign = 1.0 if np.isfinite(upper) else -1.0
    side = upper if sign > 0 else task.row_lower[task.quadratic_row]
    linear = task.matrix[task.quadratic_row].toarray().ravel()
    limit = sign * (side - task.row_terms.at(base) - linear @ base)
    return sign, sign * (linear + _gradient(task.row_terms, base)), float(limit)


def _units(rows: Inequalities, variable: np.ndarray, size: int) -> np.ndarray:
    """Units in which each variable's largest coefficient is near 1, among the rows that have several variables."""
    row_count = len(rows.level)
    has_several = (np.bincount(rows.row, minlength=row_count) > 1)[rows.row]
    relative = rows.value / _largest(rows.row, rows.value, row_count)[rows.row]
    return 1 / _largest(variable[has_several], relative[has_several], size)


def scaled_program(task: Switching, sides: Inequalities, slacks: Slacks) -> Scaled:
    """Slacks become caps on multipliers, and rows and columns are scaled so that their largest entries are near 1."""
    model_rows = len(task.row_lower)
    is_core = core_columns(task, slacks)
    rows, group, slack_coefficient = _without_slacks(task, sides, slacks)
    row_count = len(group)
    entries = rows.in_columns(is_core)
    is_dense = np.bincount(entries.column, minlength=len(is_core)) > DENSE_SHARE * row_count
    core = np.concatenate([np.flatnonzero(is_dense), np.flatnonzero(is_core & ~is_dense)])
    variable_of_column = np.full(len(is_core), -1)
    variable_of_column[core] = np.arange(len(core))
    variable = variable_of_column[entries.column]
    unit = _units(entries, variable, len(core))

    # The rows of a group are scaled together, so that their slack keeps the coefficient 1 in each.
    value = entries.value * unit[variable] / slack_coefficient[entries.row]
    group_size = _largest(group[entries.row], value, 1 + len(slacks.column))
    row_size = np.where(group == HARD, _largest(entries.row, value, row_count), group_size[group])
    value /= row_size[entries.row]
    scale = 1 / (slack_coefficient * row_size)
    rows = rows._replace(level=scale * rows.level, value=scale[rows.row] * rows.value)
    cap = np.concatenate([[np.inf], slacks.direction * task.cost[slacks.column] * group_size[1:]])

    base = np.where(fixed_columns(task), task.lower, 0.0)
    base[slacks.column] = slacks.floor
    cost = (task.cost + _gradient(task.objective_terms, base))[core] * unit
    hessian, ball_value = _hessians(task, variable_of_column, unit)
    ball_sign, ball_cost, ball_limit = _ball(task, base)

    is_bound = rows.origin >= model_rows
    bounds = np.flatnonzero(is_bound & (rows.sign != 0))
    bound_row = np.full((len(task.cost), 2), EMPTY_ROW)
    bound_row[rows.origin[bounds] - model_rows, (rows.sign[bounds] < 0).astype(int)] = bounds
    is_switched = rows.are_switched(task)
    is_equation = np.concatenate([task.row_lower == task.row_upper, np.zeros(len(task.cost), bool)])[rows.origin]
    tight = rows.level - np.bincount(rows.row, np.minimum(rows.value, 0) * task.binary[rows.column], row_count)
    usual_level = min(_usual(tight[~is_bound]), LARGEST_USUAL_LEVEL)
    in_dense = is_dense[entries.column]
    dense_columns = np.zeros((is_dense.sum(), row_count))
    dense_columns[variable[in_dense], entries.row[in_dense]] = value[in_dense]
    ball_cost = ball_cost[core] * unit
    ball_slope = np.abs(ball_value).max(initial=0) * usual_level + np.abs(ball_cost).max(initial=0)
    program = Program(
        rows=compressed(entries.row, variable, value, row_count),
        dense_columns=dense_columns,
        sparse_columns=compressed(variable[~in_dense], entries.row[~in_dense], value[~in_dense], len(core)),
        switched_end=1 + int(np.flatnonzero(is_switched).max(initial=0)),
        group=group.astype(np.uint32),
        cap=cap,
        is_equation=is_equation & ~is_switched & (rows.sign != 0),
        bound_row=np.ascontiguousarray(bound_row[core]),
        hessian=hessian,
        ball_value=ball_sign * ball_value,
        cost=cost,
        ball_cost=ball_cost,
        ball_limit=ball_limit,
        usual_ball_slope=float(ball_slope or 1.0),
        usual_level=usual_level,
        usual_cost=_usual(np.concatenate([cost, cap, usual_level * hessian.value])),
    )
    return Scaled(program, rows, rows.sign * scale, -ball_sign, core, unit, slacks, group_size[1:], base)
