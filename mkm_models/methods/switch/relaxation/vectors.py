"""Loops over vectors and matrices that allocate nothing. Those that return a number of work count multiplications."""

from collections.abc import Callable
from typing import cast

import numpy as np

from ...compiling import inner
from .program import Program

LOOP_WORK = 8  # what it costs to start an inner loop
SCATTERED = -1
# Numba compiles a function again for each type of integer, and for each constant, that it is called with.
as_index = cast(Callable[[int], int], np.int64)


@inner
def fill(target: np.ndarray, value: float) -> None:
    for k in range(len(target)):
        target[k] = value


@inner
def copy(target: np.ndarray, source: np.ndarray) -> None:
    for k in range(len(target)):
        target[k] = source[k]


@inner
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for k in range(len(target)):
        target[k] += factor * source[k]


@inner
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@inner
def largest_size(values: np.ndarray) -> float:
    largest = 0.0
    for k in range(len(values)):
        largest = max(largest, abs(values[k]))
    return largest


@inner
def combine(lines: np.ndarray, weights: np.ndarray, out: np.ndarray) -> int:
    """The weighted sum of a matrix's lines, as far as `out` reaches. Four at a time, so `out` is written less often."""
    fill(out, 0.0)
    used = 0
    in_fours = len(lines) - len(lines) % 4
    for k in range(0, in_fours, 4):
        first = weights[k]
        second = weights[k + 1]
        third = weights[k + 2]
        fourth = weights[k + 3]
        if first != 0 or second != 0 or third != 0 or fourth != 0:
            block = lines[k:]
            for j in range(len(out)):
                out[j] += first * block[0, j] + second * block[1, j] + third * block[2, j] + fourth * block[3, j]
            used += 2
    for k in range(in_fours, len(lines)):
        add_multiple(out, weights[k], lines[k])
        used += 1
    return used * (len(out) // 3 + LOOP_WORK)


@inner
def subtract_outer(lines: np.ndarray, vector: np.ndarray, weights: np.ndarray) -> int:
    """Take the vector, times its weight, off each of the first columns."""
    work = 0
    for k in range(len(vector)):
        if vector[k] != 0:
            add_multiple(lines[k, : len(weights)], -vector[k], weights)
            work += len(weights) // 2 + LOOP_WORK
    return work


@inner
def swap_columns(lines: np.ndarray, first: int, second: int) -> None:
    for k in range(len(lines)):
        held = lines[k, first]
        lines[k, first] = lines[k, second]
        lines[k, second] = held


@inner
def _run_of(program: Program, row: int) -> int:
    """The first variable of a long row that has an entry for each one up to its last, so that its loops vectorise."""
    rows = program.rows
    length = as_index(rows.start[row + 1] - rows.start[row])
    if length < LOOP_WORK:
        return SCATTERED
    first = as_index(rows.place[rows.start[row]])
    last = as_index(rows.place[rows.start[row + 1] - 1])
    return first if last - first == length - 1 else SCATTERED


@inner
def add_row(program: Program, row: int, factor: float, target: np.ndarray) -> None:
    rows = program.rows
    first = _run_of(program, row)
    if first == SCATTERED:
        for entry in range(rows.start[row], rows.start[row + 1]):
            target[rows.place[entry]] += factor * rows.value[entry]
    else:
        values = rows.value[rows.start[row] : rows.start[row + 1]]
        add_multiple(target[first : first + len(values)], factor, values)


@inner
def add_row_sizes(program: Program, row: int, factor: float, target: np.ndarray) -> None:
    """As `add_row`, with each term's absolute value."""
    rows = program.rows
    first = _run_of(program, row)
    if first == SCATTERED:
        for entry in range(rows.start[row], rows.start[row + 1]):
            target[rows.place[entry]] += abs(factor * rows.value[entry])
    else:
        values = rows.value[rows.start[row] : rows.start[row + 1]]
        run = target[first:]
        for k in range(len(values)):
            run[k] += abs(factor * values[k])


@inner
def times_rows(program: Program, vector: np.ndarray, out: np.ndarray) -> int:
    """The product of each row's normal with the vector, as far as `out` reaches."""
    work = combine(program.dense_columns, vector, out)
    columns = program.sparse_columns
    for k in range(len(program.dense_columns), len(vector)):
        if vector[k] != 0:
            for entry in range(columns.start[k], columns.start[k + 1]):
                if columns.place[entry] >= len(out):
                    break
                out[columns.place[entry]] += vector[k] * columns.value[entry]
            work += columns.start[k + 1] - columns.start[k] + LOOP_WORK
    return work
