"""Quadratic rows that are not convex as functions, but whose feasible set is a second-order cone."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .quadratic import Quadratic


class SecondOrder(NamedTuple):
    """‖tail @ x‖² + constant ≤ (head @ x)², where head @ x ≥ 0."""

    head: Any
    tail: Any
    constant: float


def as_cone(terms: Quadratic, constant: float, lower: np.ndarray) -> SecondOrder | None:
    """terms + constant ≤ 0, if that is ‖Fx‖² + constant ≤ c t² or ≤ c y z, with t, y, z ≥ 0 by their bounds."""
    if constant < 0:
        return None
    size = len(lower)
    for at in np.flatnonzero((terms.v < 0) & (lower[terms.i] >= 0) & (lower[terms.j] >= 0)).tolist():
        y, z = int(terms.i[at]), int(terms.j[at])
        rest = Quadratic(*(np.delete(part, at) for part in terms))
        if {y, z} & {*rest.i.tolist(), *rest.j.tolist()} or (factor := rest.factor(1, size)) is None:
            continue
        half = math.sqrt(-terms.v[at]) / 2  # c y z = (half (y + z))² - (half (y - z))²
        head, across = (sparse.csr_matrix(([half, side * half], ([0, 0], [y, z])), (1, size)) for side in (1, -1))
        return SecondOrder(head, sparse.vstack([factor, across], format="csr"), constant)
    return None
