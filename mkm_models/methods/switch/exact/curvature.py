"""A quadratic ½ xᵀHx split as H = D + S, where D is diagonal and S is proven positive semidefinite.

S then lies above each of its tangents, and what is left has one term for each variable. Floating point only suggests
the split. The proof is in integers.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ....errors import UnsupportedError
from ....limits import EPSILON
from ..task import Terms
from .model import ExactModel, Vector, bits_for, whole, wholes

NOISE = 16 * EPSILON  # for each variable: the room for the errors of an eigenvalue and a Cholesky factor
CLEARLY_POSITIVE = 4  # an eigenvalue of this many times the noise


class Curvature(NamedTuple):
    """In the model's scale."""

    diagonal: dict[int, int]  # D, by column. It is negative only at a variable with two bounds
    coupling: dict[int, Vector]  # the rows of S


def _dominates_its_factor(matrix: np.ndarray, shift: float, noise: float) -> bool:
    """Whether matrix - shift · I is LLᵀ plus a diagonally dominant matrix, for some L. Both are semidefinite."""
    identity = np.eye(len(matrix))
    try:
        factor = np.linalg.cholesky(matrix - (shift + noise) * identity)
    except np.linalg.LinAlgError:
        return False
    bits = bits_for([matrix, np.array([shift])])
    exact_factor = wholes(factor, bits)
    rest = wholes(matrix, 2 * bits) - wholes(shift * identity, 2 * bits) - exact_factor @ exact_factor.T
    return bool((2 * rest.diagonal() >= np.abs(rest).sum(axis=1)).all())


def _is_semidefinite(matrix: np.ndarray) -> bool:
    """By fraction-free elimination (Bareiss, 1968): no pivot is negative, and a pivot of 0 has a row of zeros."""
    last_pivot = 1
    while len(matrix):
        pivot = matrix[0, 0]
        row = matrix[0, 1:]
        if pivot < 0 or (pivot == 0 and row.any()):
            return False
        matrix = matrix[1:, 1:]
        if pivot > 0:
            matrix = (pivot * matrix - np.outer(row, row)) // last_pivot
            last_pivot = pivot
    return True


def _diagonal_of_block(block: np.ndarray, is_bounded: bool) -> np.ndarray | None:
    """A D for a dense block of H, or None if there is no proof of one.

    A matrix that is singular in theory is mostly a little indefinite once it is rounded to doubles. A small negative D
    makes up for that, but has a least value only between bounds.
    """
    units = np.ldexp(1.0, -(np.frexp(block.diagonal())[1] // 2))  # powers of two, so that scaling is exact
    scaled = block * units * units[:, None]
    noise = NOISE * len(block)
    least = float(np.linalg.eigvalsh(scaled)[0])
    is_definite = least > CLEARLY_POSITIVE * noise
    if (is_definite or is_bounded) and np.array_equal(scaled / units / units[:, None], block):
        shift = least / 2 if is_definite else least - 2 * noise
        if _dominates_its_factor(scaled, shift, noise):
            return shift / units**2
    return np.zeros(len(block)) if _is_semidefinite(wholes(block, bits_for([block]))) else None


def curvature_of(model: ExactModel, terms: Terms, sign: int, name: str) -> Curvature:
    """Of sign · terms. `name` says whose they are, for a refusal."""
    task = model.task
    hessian = sign * terms.hessian(model.size)
    hessian.eliminate_zeros()
    is_bounded = np.isfinite(task.lower) & np.isfinite(task.upper)
    used = np.flatnonzero(np.diff(hessian.indptr))
    block_of = connected_components(hessian, directed=False)[1][used]
    is_alone = np.bincount(block_of)[block_of] == 1

    alone = used[is_alone]
    entries = hessian.diagonal()[alone]
    if ((entries < 0) & ~is_bounded[alone]).any():
        raise UnsupportedError(f"{name} is not convex")
    curvature = Curvature(dict(zip(alone.tolist(), wholes(entries, model.bits).tolist())), {})
    for number in np.unique(block_of[~is_alone]):
        columns = used[block_of == number]
        block = hessian[columns][:, columns].toarray()
        diagonal = _diagonal_of_block(block, bool(is_bounded[columns].all()))
        if diagonal is None:
            raise UnsupportedError(
                f"{name} is not convex in exact arithmetic: its matrix is singular but for rounding, so nothing can be "
                "proven of the model as it stands. Give its variables bounds, or write it as a sum of squares of new "
                "variables."
            )
        for place, column in enumerate(columns.tolist()):
            own = whole(float(diagonal[place]), model.bits)  # rounded down, which leaves S semidefinite
            row = wholes(block[place], model.bits)
            row[place] -= own
            curvature.diagonal[column] = own
            curvature.coupling[column] = [(other, entry) for other, entry in zip(columns.tolist(), row) if entry]
    return curvature
