"""A Cholesky factor that gains and loses one index at a time, as an active-set method needs it.

Let K be positive semidefinite, and P an ordered set of its indices, the *pivots*, with K[P, P] = LLᵀ. The first
`count` rows of `factor` hold R = L⁻¹ K[P, :]. Two things follow:

- R[:, P] = Lᵀ, so the factor holds L itself, and nothing else needs to be kept;
- K - RᵀR is the Schur complement of K[P, P]: what the pivots leave unexplained of K.

K may have more columns than rows. A further column v is carried along as L⁻¹ v[P]. Each routine costs `count` passes
over a row, and none allocates. The caller keeps `count`.
"""

import math

import numpy as np

from ..compiling import inner


@inner
def subtract_rows(factor: np.ndarray, count: int, weights: np.ndarray, vector: np.ndarray) -> None:
    """vector -= Rᵀ weights. With row j of K, and R[:, j] as the weights, that leaves row j of the Schur complement."""
    for r in range(count):
        weight = weights[r]
        row = factor[r]
        for i in range(len(vector)):
            vector[i] -= weight * row[i]


@inner
def append_pivot(factor: np.ndarray, pivots: np.ndarray, count: int, j: int, schur_row: np.ndarray) -> None:
    """Make j the last pivot. `schur_row` is row j of the Schur complement, and its entry j must be positive."""
    scale = 1 / math.sqrt(schur_row[j])
    row = factor[count]
    for i in range(len(row)):
        row[i] = scale * schur_row[i]
    pivots[count] = j


@inner
def remove_pivot(factor: np.ndarray, pivots: np.ndarray, count: int, place: int) -> None:
    """Take out `pivots[place]`. The later ones move up, and Givens rotations make R[:, P] triangular again."""
    for r in range(place, count - 1):
        j = pivots[r + 1]
        pivots[r] = j
        upper = factor[r]
        lower = factor[r + 1]
        length = math.hypot(upper[j], lower[j])
        cosine = upper[j] / length
        sine = lower[j] / length
        for i in range(len(upper)):
            above = upper[i]
            below = lower[i]
            upper[i] = cosine * above + sine * below
            lower[i] = cosine * below - sine * above


@inner
def back_substitute(factor: np.ndarray, pivots: np.ndarray, count: int, vector: np.ndarray) -> None:
    """Replace the first `count` entries of the vector by L⁻ᵀ times them."""
    for r in range(count - 1, -1, -1):
        row = factor[r]
        rest = vector[r]
        for later in range(r + 1, count):
            rest -= row[pivots[later]] * vector[later]
        vector[r] = rest / row[pivots[r]]
