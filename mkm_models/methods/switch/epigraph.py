"""A quadratic row that only states the objective, as in: minimise t subject to q(x) ≤ t.

If t is in no other row, and no bound stops it from falling, the row holds with equality at every optimum. Its
multiplier is then fixed by t's cost, and the row moves into the objective once and for all.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .task import NO_TERMS, Switching, Terms


class Epigraph(NamedTuple):
    column: int  # of t
    coefficient: float  # of t in the row
    side: float  # the row's finite one
    multiplier: float  # negative on an upper side


def epigraph_of(task: Switching) -> Epigraph | None:
    row = task.quadratic_row
    if row is None:
        return None
    is_alone = np.bincount(task.matrix.indices, minlength=len(task.cost)) == 1
    for terms in (task.objective_terms, task.row_terms):
        is_alone[terms.first] = False
        is_alone[terms.second] = False
    can_fall = np.isinf(np.where(task.cost > 0, task.lower, task.upper))
    has_upper = bool(np.isfinite(task.row_upper[row]))
    side = task.row_upper[row] if has_upper else task.row_lower[row]
    linear = task.matrix[row]
    for column, coefficient in zip(linear.indices.tolist(), linear.data.tolist()):
        multiplier = task.cost[column] / coefficient
        if is_alone[column] and can_fall[column] and multiplier != 0 and (multiplier < 0) == has_upper:
            return Epigraph(column, coefficient, float(side), float(multiplier))
    return None


def without_row(task: Switching, epigraph: Epigraph) -> Switching:
    """The task with t taken from the row and put into the objective. In the new task t is 0."""
    weighted = task.row_terms._replace(value=-epigraph.multiplier * task.row_terms.value)
    is_row = np.arange(len(task.row_lower)) == task.quadratic_row
    is_t = np.arange(len(task.cost)) == epigraph.column
    return replace(
        task,
        objective_terms=Terms(*map(np.concatenate, zip(task.objective_terms, weighted))),
        cost=task.cost - epigraph.multiplier * task.matrix[task.quadratic_row].toarray().ravel(),
        constant=task.constant + epigraph.multiplier * epigraph.side,
        row_lower=np.where(is_row, -np.inf, task.row_lower),
        row_upper=np.where(is_row, np.inf, task.row_upper),
        lower=np.where(is_t, 0.0, task.lower),
        upper=np.where(is_t, 0.0, task.upper),
        quadratic_row=None,
        row_terms=NO_TERMS,
    )


def onto_row(task: Switching, epigraph: Epigraph, x: np.ndarray) -> None:
    """Move t until the row holds with equality."""
    activity = task.row_terms.at(x) + (task.matrix[task.quadratic_row] @ x).item()
    x[epigraph.column] += (epigraph.side - activity) / epigraph.coefficient
