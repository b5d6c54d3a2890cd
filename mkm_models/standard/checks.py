"""How far a point is from satisfying a model."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .form import OBJECTIVE, Form

TOLERANCE = 1e-5  # ten times the loosest default feasibility tolerance among the solvers


class Violation(NamedTuple):
    """The worst breach of one kind. A row's amount is divided by its largest term or side, if that is above 1."""

    amount: float
    name: str


def _largest(amounts: np.ndarray, components: list) -> Violation:
    amounts = np.nan_to_num(amounts, nan=np.inf)
    if not len(amounts) or amounts.max() <= 0:
        return Violation(0.0, "")
    return Violation(float(amounts.max()), components[int(amounts.argmax())].name)


def _outside(values: np.ndarray, lower: np.ndarray, upper: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.maximum(lower - values, values - upper) / np.maximum(1, np.maximum(size, np.abs(values)))


def _largest_terms(matrix: sparse.csr_matrix, x: np.ndarray) -> np.ndarray:
    """The greatest |a_j x_j| of each row."""
    sizes = np.zeros(matrix.shape[0])
    has_terms = np.diff(matrix.indptr) > 0
    if has_terms.any():
        sizes[has_terms] = np.maximum.reduceat(np.abs(matrix.data * x[matrix.indices]), matrix.indptr[:-1][has_terms])
    return sizes


def row_violations(form: Form, x: np.ndarray) -> np.ndarray:
    """By how much each row is missed, relative to its largest term. It is negative where there is room."""
    activity = form.matrix @ x
    for row in {*form.quadratic, *form.nonlinear} - {OBJECTIVE}:
        activity[row] += form.extra_value(row, x)
    breach = _outside(activity, form.row_lower, form.row_upper, _largest_terms(form.matrix, x))
    for row, (column, value) in form.indicators.items():
        if abs(x[column] - value) > 0.5:
            breach[row] = 0
    return breach


def inside_bounds(form: Form, x: np.ndarray | float) -> np.ndarray:
    """The nearest point within the variables' bounds. A large coefficient turns a tiny step outside into real slack."""
    return np.minimum(np.maximum(x, form.lower), form.upper)


def worst_violations(form: Form, x: np.ndarray) -> dict[str, Violation]:
    """The worst violation among the `constraints`, the `bounds` and `integrality`."""
    outside = _outside(x, form.lower, form.upper, np.abs(x))
    x = inside_bounds(form, x)
    found = [_largest(row_violations(form, x), form.rows)]
    for sos in form.sos:
        members = np.abs(x[sos.columns])[np.argsort(sos.weights)]
        allowed = np.convolve(members, np.ones(min(sos.level, len(members))), "valid").max()
        found.append(Violation(float(members.sum() - allowed), sos.name))
    for cone in form.cones:
        values = np.linalg.eigvalsh(cone.square(cone.matrix @ x + cone.constant))
        found.append(Violation(float(max(0, -values[0]) / max(1, values[-1])), cone.name))
    return {
        "constraints": max(found, key=lambda violation: violation.amount),
        "bounds": _largest(outside, form.variables),
        "integrality": _largest(np.abs(x - np.round(x)) * form.integer, form.variables),
    }
