"""The Schur matrix of an SDP whose rows each involve three indices, compiled, since it has millions of entries."""

import numpy as np

from ..numerics.compiling import compiled


@compiled
def fill_schur(points: np.ndarray, blocks: np.ndarray, x: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """out[k, l] = trace(A_k X A_l W) for l ≤ k, where A_k is `blocks[k]` on the rows and columns `points[k]`."""
    left, right = np.empty((len(x), 3)), np.empty((len(x), 3))
    for k in range(len(points)):
        i0, i1, i2 = points[k, 0], points[k, 1], points[k, 2]
        for r in range(3):
            a0, a1, a2, row = blocks[k, r, 0], blocks[k, r, 1], blocks[k, r, 2], w[points[k, r]]
            for j in range(len(x)):
                left[j, r], right[j, r] = a0 * x[i0, j] + a1 * x[i1, j] + a2 * x[i2, j], row[j]
        for other in range(k + 1):
            total = 0.0
            for a in range(3):
                j = points[other, a]
                l0, l1, l2 = left[j, 0], left[j, 1], left[j, 2]
                for b in range(3):
                    j = points[other, b]
                    total += blocks[other, a, b] * (l0 * right[j, 0] + l1 * right[j, 1] + l2 * right[j, 2])
            out[k, other] = total
