"""More rows for a leaf whose own are linearly dependent but for rounding, as with three points on a line.

In exact arithmetic such rows leave open a direction in the free variables, along which the leaf's few rows would allow
a far better point, very far out. Other rows of the model close it. They get tiny multipliers that cancel each other,
which cost the bound next to nothing and give `repair.py` what it needs. None of this has to be trusted either.
"""

import numpy as np
from scipy import linalg, optimize, sparse

from ..task import NO_INDICATOR, Switching
from .logic import Values

DEPENDENT = 1e-10  # a singular value below this share of the largest is only rounding error
TINY = 2.0**-42  # the new multipliers, as a share of the leaf's largest
REACHED = 1e-8  # the most by which a combination of rows may miss a direction
MOST_CELLS = 10**7  # rows times free variables


def _unit_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows with the length 1, and the lengths that they had. A row of zeros stays one."""
    lengths = np.linalg.norm(matrix, axis=1)
    lengths[lengths == 0] = 1
    return matrix / lengths[:, None], lengths


def with_spanning_rows(task: Switching, free: list[int], values: Values, on_rows: dict[int, float]) -> dict[int, float]:
    """The multipliers, with more on rows that push both ways along each open direction of the `free` columns."""
    row_count = task.matrix.shape[0]
    used = [row for row in on_rows if row < row_count]
    if not free or not used or row_count * len(free) > MOST_CELLS:
        return on_rows
    in_free = sparse.csr_matrix(task.matrix[:, free]).toarray()
    normals, lengths = _unit_rows(_unit_rows(in_free.T)[0].T)
    open_directions = linalg.null_space(normals[used], DEPENDENT)

    is_usable = (task.indicator == NO_INDICATOR) | (np.array(values)[task.indicator] == task.indicator_value)
    is_usable[used] = False
    if task.quadratic_row is not None:
        is_usable[task.quadratic_row] = False
    rows, is_upper = np.nonzero(is_usable[:, None] & np.isfinite(np.column_stack([task.row_lower, task.row_upper])))
    signs = 1 - 2 * is_upper
    pushes = (signs[:, None] * normals[rows] @ open_directions).T
    pushes[np.abs(pushes) < DEPENDENT] = 0
    if not pushes.any():
        return on_rows

    amounts = np.zeros(len(rows))
    identity = np.eye(len(pushes))
    for direction in (*identity, *-identity):
        try:
            combination, miss = optimize.nnls(pushes, direction)
        except RuntimeError:  # it did not converge
            continue
        if miss < REACHED:
            amounts += combination
    size = TINY * max(abs(on_rows[row]) * lengths[row] for row in used)
    widened = dict(on_rows)
    for side in np.flatnonzero(amounts):
        row = int(rows[side])
        widened[row] = widened.get(row, 0.0) + float(size * signs[side] * amounts[side] / lengths[row])
    return widened
