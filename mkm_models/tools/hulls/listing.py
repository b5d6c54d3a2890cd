"""All the integer points of a small model, and with continuous variables the vertices and rays above each."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from scipy import sparse

from ...errors import UnsupportedError
from ...limits import require
from ...standard import Form
from ..exact import generators, whole
from ..support import Simplex, support_of
from ..work import Work
from .space import Space

ROOM = 1e-6  # a partial assignment is given up only if it misses a row by more than this, relative to the row's size
BATCH_CELLS = 1_000_000  # partial assignments times rows, extended at once
WAY_OUT = "Use a smaller instance, or `classify`, which lists nothing"


def list_points(space: Space, work: Work) -> np.ndarray:
    """Points and rays whose convex hull, closed, is that of the model's points in this space. They are sorted."""
    form = space.form
    columns = np.flatnonzero(form.integer).tolist() if space.is_mixed else space.columns
    found: set[tuple[int, ...]] = set()
    for x in _assignments(form, [column for column in columns if form.integer[column]], work):
        work.keep_time()
        if space.is_mixed:
            found.update(map(tuple, _slice(space, space.exact_values(x), work)))
        elif _can_be_completed(space, x, work):
            found.add(tuple(space.point(space.exact_values(x))))
        require("MKM_MAX_HULL_POINTS", len(found), "the hull has {} points or more", WAY_OUT)
        work.say(f"listing the integer points: {len(found):,} so far")
    return np.array(sorted(found, key=lambda point: (not point[0], point)), dtype=object).reshape(
        -1, 1 + len(space.columns)
    )


def _can_be_completed(space: Space, x: np.ndarray, work: Work) -> bool:
    """Whether the other columns have values that go with these. That is exact if there are no others."""
    form = space.form
    is_known = form.lower == form.upper
    is_known[space.columns] = True
    if is_known.all():
        return space.holds(space.exact_values(x))
    if space.is_polyhedral and not form.indicators and not form.integer[~is_known].any():
        return True  # the linear program that passed this assignment was the whole question
    result = work.solve(form.with_fixed(is_known, x))
    if result.x is None and result.status != "infeasible":
        raise work.undecided(result)
    return result.x is not None


def _slice(space: Space, x: Sequence[Fraction | int], work: Work) -> list[np.ndarray]:
    """The vertices and rays of the polyhedron in the continuous columns, with the other columns at `x`."""
    place = {column: 1 + at for at, column in enumerate(space.continuous.tolist())}
    origin = [0 if column in place else value for column, value in enumerate(x)]
    rows = [whole([1] + [0] * len(place))]
    for row in space.rows:
        if row.applies(origin):
            entries = [row.slack(origin)] + [0] * len(place)
            for column, coefficient in zip(row.columns, row.coefficients):
                if column in place:
                    entries[place[column]] = -coefficient
            rows.append(whole(entries))
    cone = generators(np.array(rows, dtype=object), Work(work.clock), "vertices")
    if not any(cone.rays[:, 0]):
        return []
    found = []
    for vector in [*cone.rays, *cone.lines, *-cone.lines]:
        weight = vector[0]
        values = [vector[place[column]] if column in place else weight * value for column, value in enumerate(origin)]
        found.append(space.point(values, weight))
    return [point for point in found if any(point)]


def _assignments(form: Form, columns: list[int], work: Work) -> Iterator[np.ndarray]:
    """The values of these integer columns that the linear rows do not rule out, with any other column at a bound or 0.

    The search extends many partial assignments at once, and drops one when the other columns' bounds cannot bring some
    row back between its sides. If there are other columns, a linear program also tests each branch and each leaf.
    """
    relaxed = form.relaxed()
    linear = relaxed.with_rows([row for row in range(len(relaxed.rows)) if row not in relaxed.quadratic])
    box = _box(form, columns, work)
    if box is None:
        return
    lower, upper = box
    has_others = (lower < upper).sum() > (lower < upper)[columns].sum()
    program = Simplex(linear, work.clock) if has_others else None
    entries = linear.matrix[:, columns].toarray()
    windows = _windows(linear, columns, lower, upper)
    pending = [np.zeros((1, 0))]
    while pending:
        work.keep_time()
        batch = pending.pop()
        depth = batch.shape[1]
        if depth == len(columns):
            for values in batch:
                if program is None or _is_feasible(program, columns, values, work):
                    x = np.clip(0.0, lower, upper)
                    x[columns] = values
                    yield x
            continue
        choices = np.arange(lower[columns[depth]], upper[columns[depth]] + 1)
        most_parents = max(1, BATCH_CELLS // max(1, len(choices) * len(entries)))
        if len(batch) > most_parents:
            pending.append(batch[most_parents:])
            batch = batch[:most_parents]
        parents = np.repeat(np.arange(len(batch)), len(choices))
        children = np.column_stack([batch[parents], np.tile(choices, len(batch))])
        touched = np.flatnonzero(entries[:, depth])
        activity = children @ entries[touched, : depth + 1].T
        least, most = windows[depth]
        is_alive = ((activity >= least[touched]) & (activity <= most[touched])).all(axis=1)
        if program is not None and depth + 1 < len(columns):
            has_siblings = np.bincount(parents[is_alive], minlength=len(batch))[parents] > 1
            for child in np.flatnonzero(is_alive & has_siblings):
                is_alive[child] = _is_feasible(program, columns, children[child], work)
        survivors = children[is_alive]
        step = len(survivors) if program is None else 1  # with a program for each, reach the leaves early
        pending += [survivors[start : start + step] for start in range(0, len(survivors), max(1, step))]


def _is_feasible(program: Simplex, columns: list[int], values: np.ndarray, work: Work) -> bool:
    found = program.maximise(np.zeros(program.form.size), dict(zip(columns, values.tolist())))
    if found.bound == math.inf:
        work.keep_time()
        raise UnsupportedError("highs cannot tell whether an assignment is feasible; scale the model")
    return found.x is not None


def _box(form: Form, columns: list[int], work: Work) -> tuple[np.ndarray, np.ndarray] | None:
    """The bounds, with those of these columns drawn in to what the relaxation allows. None if it is empty."""
    lower, upper = form.whole_bounds()
    wide = [column for column in columns if upper[column] - lower[column] > 1]
    support = support_of(form, work.clock)
    for column in wide:
        direction = np.zeros(form.size)
        direction[column] = 1
        highest = support.maximise(direction).bound
        lowest = -support.maximise(-direction).bound
        work.keep_time()
        if lowest > highest + ROOM:
            return None
        upper[column] = min(upper[column], np.floor(highest + ROOM * max(1, abs(highest))))
        lower[column] = max(lower[column], np.ceil(lowest - ROOM * max(1, abs(lowest))))
        name = form.variables[column].name
        if math.isinf(upper[column] - lower[column]):
            raise UnsupportedError(
                f"the integer variable {name} is unbounded, so the points cannot be listed. Bound it, or use `classify`"
            )
        require("MKM_MAX_HULL_POINTS", int(upper[column] - lower[column]), f"{name} has over {{}} values", WAY_OUT)
    return lower, upper


def _windows(form: Form, columns: list[int], lower: np.ndarray, upper: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """For each depth, the least and the most that the columns up to there may add to each row."""
    positive = sparse.csr_matrix(form.matrix.maximum(0))
    negative = sparse.csr_matrix(form.matrix.minimum(0))
    positive.eliminate_zeros()  # or a stored 0 would meet an infinite bound
    negative.eliminate_zeros()
    room = ROOM * (1 + abs(form.matrix[:, columns]) @ np.maximum(-lower, upper)[columns])
    rest_lower = lower.copy()
    rest_upper = upper.copy()
    windows: list[tuple[np.ndarray, ...]] = []
    for column in columns:
        rest_lower[column] = 0
        rest_upper[column] = 0
        rest_least = positive @ rest_lower + negative @ rest_upper
        rest_most = positive @ rest_upper + negative @ rest_lower
        windows.append((form.row_lower - rest_most - room, form.row_upper - rest_least + room))
    return windows
