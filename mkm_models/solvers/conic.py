"""The bridge from a model to conic form: minimise xᵀPx/2 + qᵀx subject to b - Ax in a product of cones."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from ..standard import Form
from ..standard.form import OBJECTIVE
from .base import Scaling


class Conic:
    """Cones come in the order zero, non-negative, second-order, PSD.

    SCS reads a PSD matrix's upper triangle by rows, and Clarabel `by_columns`.
    """

    def __init__(self, form: Form, by_columns: bool) -> None:
        self.form = form
        self.q = form.sense * form.cost
        self.p = sparse.csc_matrix((form.size, form.size))
        if OBJECTIVE in form.quadratic:
            self.p = sparse.triu(2 * form.sense * form.quadratic[OBJECTIVE].symmetric(form.size), format="csc")
        self.curved = [row for row in form.quadratic if row != OBJECTIVE]
        both = sparse.vstack([form.matrix, sparse.identity(form.size)], format="csr")
        lower, upper = np.concatenate([form.row_lower, form.lower]), np.concatenate([form.row_upper, form.upper])
        lower[self.curved], upper[self.curved] = -np.inf, np.inf
        equal = lower == upper
        groups = [np.flatnonzero(chosen) for chosen in (equal, ~equal & (upper < np.inf), ~equal & (lower > -np.inf))]
        self.source = np.concatenate(groups)
        self.sign = np.repeat([1.0, 1.0, -1.0], [len(group) for group in groups])
        self.zero, self.nonnegative = len(groups[0]), len(groups[1]) + len(groups[2])
        parts = [sparse.diags(self.sign) @ both[self.source]] if len(self.source) else [both[:0]]
        sides = [np.concatenate([upper[groups[0]], upper[groups[1]], -lower[groups[2]]])]
        self.second_order: list[int] = []
        self._rates: list[np.ndarray] = []
        for row in self.curved:
            part, side, rate = self._second_order(row)
            parts.append(part)
            sides.append(side)
            self.second_order.append(len(side))
            self._rates.append(rate)
        self._layouts = []
        for cone in form.cones:
            i, j = np.triu_indices(cone.size)
            order = np.lexsort((i, j)) if by_columns else np.arange(len(i))
            scale = np.where(i == j, 1, math.sqrt(2))[order]
            parts.append(sparse.diags(-scale) @ cone.matrix[order])
            sides.append(scale * cone.constant[order])
            self._layouts.append((order, scale))
        self.a, self.b = sparse.vstack(parts, format="csc"), np.concatenate(sides)

    def _second_order(self, row: int) -> tuple[Any, np.ndarray, np.ndarray]:
        """‖Fx‖² + aᵀx ≤ r as a cone, and how the cone's right side moves with the row's."""
        form = self.form
        sign = 1.0 if np.isfinite(form.row_upper[row]) else -1.0
        if row in form.second_order:
            head, tail, constant = form.second_order[row]
            part, zeros = sparse.vstack([-head, tail, sparse.csr_matrix(head.shape)]), np.zeros(tail.shape[0] + 1)
            return (
                part,
                np.r_[zeros, math.sqrt(constant)],
                np.r_[sign / 2, zeros],
            )  # the rate is still to be over the head
        factor, linear = form.factors[row], sign * form.matrix[row]
        r = form.row_upper[row] if sign > 0 else -form.row_lower[row]
        zeros = np.zeros(factor.shape[0])
        if not linear.nnz and r > 0:
            root = math.sqrt(r)
            return sparse.vstack([linear, factor]), np.r_[root, zeros], np.r_[sign / (2 * root), zeros]
        return sparse.vstack([linear, linear, 2 * factor]), np.r_[r + 1, r - 1, zeros], np.r_[sign, sign, zeros]

    def duals(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The model's row duals and PSD dual matrices, from the conic multipliers."""
        form, at = self.form, len(self.source)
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

    def keys(self) -> list[tuple[int, float]]:
        """An identity for each conic row that survives adding and removing constraints."""
        owners = [*self.form.rows, *self.form.variables]
        linear = [(id(owners[source]), sign) for source, sign in zip(self.source.tolist(), self.sign.tolist())]
        return linear + [(at, 0.0) for at in range(len(self.b) - len(linear))]
