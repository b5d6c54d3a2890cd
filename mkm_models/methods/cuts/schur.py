"""The Schur matrix of an SDP whose rows each involve three indices, compiled, since it has millions of entries."""

import numpy as np

from ..compiling import compiled

INDICES = 3  # of X, in one row


@compiled
def _fill(
    points: np.ndarray,
    blocks: np.ndarray,
    x: np.ndarray,
    w: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
) -> None:
    """X A_k W has rank three, so for each k it is written as left · rightᵀ. Then an entry costs nine products."""
    for k in range(len(points)):
        x_first = x[points[k, 0]]
        x_second = x[points[k, 1]]
        x_third = x[points[k, 2]]
        for r in range(INDICES):
            first = blocks[k, r, 0]
            second = blocks[k, r, 1]
            third = blocks[k, r, 2]
            w_row = w[points[k, r]]
            for j in range(len(x)):
                left[j, r] = first * x_first[j] + second * x_second[j] + third * x_third[j]
                right[j, r] = w_row[j]

        for other in range(k + 1):
            total = 0.0
            for a in range(INDICES):
                i = points[other, a]
                for b in range(INDICES):
                    j = points[other, b]
                    entry = left[i, 0] * right[j, 0] + left[i, 1] * right[j, 1] + left[i, 2] * right[j, 2]
                    total += blocks[other, a, b] * entry
            out[k, other] = total


def fill_schur(points: np.ndarray, blocks: np.ndarray, x: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """out[k, l] = trace(A_k X A_l W) for l ≤ k, where A_k is `blocks[k]` on the rows and columns `points[k]`."""
    left = np.empty((len(x), INDICES))
    right = np.empty((len(x), INDICES))
    _fill(points, blocks, x, w, left, right, out)
