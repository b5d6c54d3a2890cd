"""The bridge from a model to conic form: minimise xᵀPx/2 + qᵀx subject to b - Ax in a product of cones."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..standard import Form
from ..standard.form import OBJECTIVE
from .base import Scaling


class _SecondOrder(NamedTuple):
    """The rows of A and b for one cone, and how b moves with the right side of the model's row."""

    a: sparse.csr_matrix
    b: np.ndarray
    rate: np.ndarray


class _Triangle(NamedTuple):
    """The order in which the solver reads a PSD matrix's upper triangle, and the factor of each entry."""

    order: np.ndarray
    scale: np.ndarray


def _triangle(size: int, by_columns: bool) -> _Triangle:
    i, j = np.triu_indices(size)
    order = np.lexsort((i, j)) if by_columns else np.arange(len(i))
    return _Triangle(order, np.where(i == j, 1, math.sqrt(2))[order])


def _second_order(form: Form, row: int) -> _SecondOrder:
    """The row ‖Fx‖² + aᵀx ≤ r as ‖(r - 1 - aᵀx, 2Fx)‖ ≤ r + 1 - aᵀx, or in one of two simpler ways."""
    sign = 1.0 if np.isfinite(form.row_upper[row]) else -1.0
    if row in form.second_order:  # it is a cone already; `duals` has yet to divide its rate by the head's value
        head, tail, constant = form.second_order[row]
        zeros = np.zeros(tail.shape[0] + 1)
        a = sparse.vstack([-head, tail, sparse.csr_matrix(head.shape)])
        return _SecondOrder(a, np.r_[zeros, math.sqrt(constant)], np.r_[sign / 2, zeros])
    factor = form.factors[row]
    assert factor is not None
    linear = sign * form.matrix[row]
    r = form.row_upper[row] if sign > 0 else -form.row_lower[row]
    zeros = np.zeros(factor.shape[0])
    if not linear.nnz and r > 0:  # a ball
        radius = math.sqrt(r)
        return _SecondOrder(sparse.vstack([linear, factor]), np.r_[radius, zeros], np.r_[sign / (2 * radius), zeros])
    a = sparse.vstack([linear, linear, 2 * factor])
    return _SecondOrder(a, np.r_[r + 1, r - 1, zeros], np.r_[sign, sign, zeros])


class Conic:
    """Cones come in the order zero, non-negative, second-order, PSD.

    Each linear row of A is `sign` times its `source`, which counts the model's rows and then its variables' bounds.
    SCS reads a PSD matrix's upper triangle by rows, and Clarabel `by_columns`.
    """

    def __init__(self, form: Form, by_columns: bool) -> None:
        self.form = form
        self.q = form.sense * form.cost
        self.p = sparse.csc_matrix((form.size, form.size))
        if OBJECTIVE in form.quadratic:
            self.p = sparse.triu(2 * form.sense * form.quadratic[OBJECTIVE].symmetric(form.size), format="csc")
        self.curved = [row for row in form.quadratic if row != OBJECTIVE]

        rows_and_bounds = sparse.vstack([form.matrix, sparse.identity(form.size)], format="csr")
        lower = np.concatenate([form.row_lower, form.lower])
        upper = np.concatenate([form.row_upper, form.upper])
        lower[self.curved] = -np.inf
        upper[self.curved] = np.inf
        equations = np.flatnonzero(lower == upper)
        at_most = np.flatnonzero((lower != upper) & (upper < np.inf))
        at_least = np.flatnonzero((lower != upper) & (lower > -np.inf))
        self.source = np.concatenate([equations, at_most, at_least])
        self.sign = np.repeat([1.0, 1.0, -1.0], [len(equations), len(at_most), len(at_least)])
        self.zero = len(equations)
        self.nonnegative = len(at_most) + len(at_least)
        parts = [sparse.diags(self.sign) @ rows_and_bounds[self.source] if len(self.source) else rows_and_bounds[:0]]
        sides = [upper[equations], upper[at_most], -lower[at_least]]

        cones = [_second_order(form, row) for row in self.curved]
        self.second_order = [len(cone.b) for cone in cones]
        self._rates = [cone.rate for cone in cones]
        parts += [cone.a for cone in cones]
        sides += [cone.b for cone in cones]

        self._layouts = [_triangle(cone.size, by_columns) for cone in form.cones]
        for cone, (order, scale) in zip(form.cones, self._layouts):
            parts.append(sparse.diags(-scale) @ cone.matrix[order])
            sides.append(scale * cone.constant[order])
        self.a = sparse.vstack(parts, format="csc")
        self.b = np.concatenate(sides)

    def duals(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The model's row duals and PSD dual matrices, from the conic multipliers."""
        form = self.form
        at = len(self.source)
        rows = np.bincount(self.source, self.sign * y[:at], len(form.rows) + form.size)[: len(form.rows)].astype(float)
        for row, rate in zip(self.curved, self._rates):
            rows[row] = rate @ y[at : at + len(rate)]
            if row in form.second_order:
                rows[row] /= max((form.second_order[row].head @ x)[0], np.finfo(float).eps)
            at += len(rate)
        matrices = []
        for cone, (order, scale) in zip(form.cones, self._layouts):
            upper = np.empty(len(order))
            upper[order] = y[at : at + len(order)] / scale
            matrices.append(cone.square(upper))
            at += len(order)
        return -form.sense * rows, matrices

    def spread(self, scaling: Scaling) -> np.ndarray:
        """The weight of each conic row."""
        cones = [np.outer(sides, sides)[np.triu_indices(len(sides))] for sides in scaling.cones]
        linear = np.concatenate([scaling.rows, scaling.bounds])[self.source]
        curved = np.repeat(scaling.rows[self.curved], self.second_order)
        return np.concatenate([linear, curved, *(cone[order] for cone, (order, _) in zip(cones, self._layouts))])

    def row_keys(self) -> list[tuple[int, float]]:
        """An identity for each conic row that survives adding and removing constraints."""
        owners = [*self.form.rows, *self.form.variables]
        linear = [(id(owners[source]), sign) for source, sign in zip(self.source.tolist(), self.sign.tolist())]
        return linear + [(at, 0.0) for at in range(len(self.b) - len(linear))]
