"""The compiled inner loops of the method `low-rank`: over the points' multipliers, and over the triangles."""

import numpy as np

from ..numerics.compiling import compiled


@compiled
def ascend(matrix: np.ndarray, slope: np.ndarray, x: np.ndarray, caps: np.ndarray, least: float, most: int) -> int:
    """Raise a function with the Hessian -`matrix` and this `slope` at x, over 0 ≤ x ≤ caps. Both change in place.

    It stops once no slope that could move x is above `least`, or after `most` sweeps. Returns the moves made.
    """
    moves = 0
    for _ in range(most):
        before = moves
        for i in range(len(x)):
            change = min(max(x[i] + slope[i] / matrix[i, i], 0.0), caps[i]) - x[i]
            if change != 0 and abs(slope[i]) > least:
                x[i], moves, row = x[i] + change, moves + 1, matrix[i]
                for j in range(len(x)):
                    slope[j] -= change * row[j]
        if moves == before:
            break
    return moves


@compiled
def press(v: np.ndarray, triangles: np.ndarray, multipliers: np.ndarray, penalty: float, pulls: np.ndarray) -> None:
    """Move each triangle's multiplier by `penalty` times its violation at VVᵀ. Add its part of T · V to `pulls`."""
    for at in range(len(triangles)):
        i, j, k, a, b = triangles[at, 0], triangles[at, 1], triangles[at, 2], triangles[at, 3], triangles[at, 4]
        slack = 1.0
        for r in range(v.shape[1]):
            slack += v[i, r] * (a * v[j, r] + b * v[k, r]) + a * b * v[j, r] * v[k, r]
        multipliers[at] = max(multipliers[at] - penalty * slack, 0.0)
        half = multipliers[at] / 2
        for r in range(v.shape[1] if half > 0 else 0):
            pulls[i, r] += half * (a * v[j, r] + b * v[k, r])
            pulls[j, r] += half * a * (v[i, r] + b * v[k, r])
            pulls[k, r] += half * b * (v[i, r] + a * v[j, r])
