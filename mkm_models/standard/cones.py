"""Quadratic rows that are not convex as functions, but whose feasible set is a second-order cone."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .quadratic import Quadratic


class SecondOrder(NamedTuple):
    """‖tail @ x‖² + constant ≤ (head @ x)², where head @ x ≥ 0."""

    head: sparse.csr_matrix
    tail: sparse.csr_matrix
    constant: float


def as_cone(terms: Quadratic, constant: float, lower: np.ndarray) -> SecondOrder | None:
    """terms + constant ≤ 0, if that is ‖Fx‖² + constant ≤ c t² or ≤ c y z, with t, y, z ≥ 0 by their bounds."""
    if not 0 <= constant < math.inf:
        return None
    size = len(lower)
    for at in np.flatnonzero((terms.v < 0) & (lower[terms.i] >= 0) & (lower[terms.j] >= 0)).tolist():
        y = int(terms.i[at])
        z = int(terms.j[at])
        rest = Quadratic(*(np.delete(part, at) for part in terms))
        if {y, z} & {*rest.i.tolist(), *rest.j.tolist()}:
            continue
        factor = rest.factor(1, size)
        if factor is None:
            continue
        half = math.sqrt(-terms.v[at]) / 2  # c y z = (half (y + z))² - (half (y - z))²
        head = sparse.csr_matrix(([half, half], ([0, 0], [y, z])), (1, size))
        across = sparse.csr_matrix(([half, -half], ([0, 0], [y, z])), (1, size))
        return SecondOrder(head, sparse.vstack([factor, across], format="csr"), constant)
    return None
