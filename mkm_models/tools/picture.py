"""Relaxations and integer points, projected on two linear expressions."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.formulation import Model
from ..errors import InputError, LimitError, UnsupportedError
from ..standard import Feature, Form
from .hulls.listing import list_points
from .hulls.space import Space
from .inequality import read_inequality
from .relaxations.region import with_epigraph
from .snapshot import at_integers, names_of, snapshot, with_row
from .support import support_of
from .work import UndecidedError, Work

OBJECTIVE_AXIS = "objective"
FINENESS = 1e-3  # of the picture's size: an outline is refined until no point lies this far outside it
MOST_CORNERS = 200
COMPASS = np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]])


class Picture(NamedTuple):
    labels: list[str]
    window: np.ndarray  # for each axis, the least and the most that is drawn
    is_open: np.ndarray  # in the same shape: whether some relaxation goes on beyond that
    outlines: dict[str, np.ndarray]  # the corners of each relaxation's shadow
    pieces: list[np.ndarray]  # the same for the first model at each assignment of its integers; often one point


class _View(NamedTuple):
    """A form, and the map `matrix @ x + offset` from its columns to the plane."""

    form: Form
    matrix: np.ndarray
    offset: np.ndarray


def picture(models: Mapping[str, Model], axes: Sequence[object], with_points: bool, work: Work) -> Picture:
    views = {name: _view(model, axes) for name, model in models.items()}
    try:
        window, is_open = _window(views, work)
        outlines = {name: _outline(view, window, work) for name, view in views.items()}
        pieces = _pieces(next(iter(views.values())), window, work) if with_points else []
    except UndecidedError as error:
        raise LimitError(f"the picture could not be drawn: {error}. Allow more time, or leave out the points") from None
    first = next(iter(models.values()))
    return Picture([str(_for_model(axis, first)) for axis in axes], window, is_open, outlines, pieces)


def _for_model(axis: object, model: Model) -> object:
    return axis(model) if callable(axis) and not hasattr(axis, "is_expression_type") else axis


def _at_most_zero(axis: Model) -> object:
    if isinstance(axis, str):
        return f"{axis} <= 0"
    if not hasattr(axis, "is_expression_type") or (hasattr(axis, "is_indexed") and axis.is_indexed()):
        raise InputError(f"an axis is one variable or a linear expression; got {axis!s}")
    return axis <= 0


def _view(model: Model, axes: Sequence[object]) -> _View:
    form = snapshot(model)
    names = names_of(form.variables)
    expressions = [_for_model(axis, model) for axis in axes]
    if OBJECTIVE_AXIS not in names and any(isinstance(axis, str) and axis == OBJECTIVE_AXIS for axis in expressions):
        form = with_epigraph(form, OBJECTIVE_AXIS)
        names.append(OBJECTIVE_AXIS)
    form = form.without_objective()
    if Feature.NONCONVEX in form.features:
        raise UnsupportedError(f"the relaxation of {model.name} is not convex, so its outline cannot be drawn")
    rows = [read_inequality(_at_most_zero(axis), names) for axis in expressions]
    matrix = np.array([[row.coefficients.get(name, 0.0) for name in names] for row in rows], float)
    return _View(form, matrix, np.array([-row.rhs for row in rows], float))


def _window(views: Mapping[str, _View], work: Work) -> tuple[np.ndarray, np.ndarray]:
    """It holds all that is bounded. An open side lies as far beyond the known points as those are apart."""
    points = []
    is_open = np.zeros((2, 2), bool)
    for name, view in views.items():
        support = support_of(view.form, work.clock)
        inner = support.maximise(np.zeros(view.form.size)).x
        work.keep_time()
        if inner is None:
            raise InputError(f"the relaxation of {name} has no point to draw")
        points.append(view.matrix @ inner + view.offset)
        for axis in range(2):
            for end, sign in enumerate((-1, 1)):
                x = support.maximise(sign * view.matrix[axis]).x
                is_open[axis, end] |= x is None
                points += [] if x is None else [view.matrix @ x + view.offset]
    window = np.column_stack([np.min(points, axis=0), np.max(points, axis=0)])
    span = np.maximum(np.ptp(window, axis=1), np.maximum(1.0, np.abs(window).max(axis=1) / 2))
    return window + is_open * np.outer(span, [-1, 1]), is_open


def _outline(view: _View, window: np.ndarray, work: Work) -> np.ndarray:
    """The corners, anticlockwise. Each edge is pushed outwards by one solve, until none moves."""
    size = np.where(np.ptp(window, axis=1) > 0, np.ptp(window, axis=1), 1.0)
    form = view.form
    for row, (lowest, highest), room in zip(view.matrix, window - view.offset[:, None], FINENESS * size):
        form = with_row(form, "the window", row, lowest - room, highest + room)
    support = support_of(form, work.clock)

    def farthest(direction: np.ndarray) -> np.ndarray | None:
        found = support.maximise(direction / size @ view.matrix)
        work.keep_time()
        if found.bound == math.inf:
            raise UndecidedError("a solver failed on the outline")
        return None if found.x is None else (view.matrix @ found.x + view.offset) / size

    corners = [corner for corner in map(farthest, COMPASS) if corner is not None]
    at = 0
    while at < len(corners) < MOST_CORNERS:
        edge = corners[(at + 1) % len(corners)] - corners[at]
        length = np.linalg.norm(edge)
        normal = np.array([edge[1], -edge[0]]) / max(length, FINENESS)
        found = farthest(normal) if length > FINENESS else None
        if found is not None and normal @ (found - corners[at]) > FINENESS:
            corners.insert(at + 1, found)
        else:
            at += 1
    return np.reshape(corners, (-1, 2)) * size


def _pieces(view: _View, window: np.ndarray, work: Work) -> list[np.ndarray]:
    form = view.form
    if not form.integer.any():
        return []
    used = np.flatnonzero(view.matrix.any(axis=0))
    if form.integer[used].all():
        points = list_points(Space(form, used.tolist()), work)[:, 1:].astype(float)
        return list(np.unique(points @ view.matrix[:, used].T + view.offset, axis=0)[:, None, :])
    assignments = list_points(Space(form, np.flatnonzero(form.integer).tolist()), work)
    pieces: list[np.ndarray] = []
    for values in assignments[:, 1:].astype(float):
        work.say(f"drawing the integer points: {len(pieces):,} of {len(assignments):,}")
        x = np.zeros(form.size)
        x[form.integer] = values
        pieces.append(_outline(view._replace(form=at_integers(form, x)), window, work))
    return [piece for piece in pieces if len(piece)]
