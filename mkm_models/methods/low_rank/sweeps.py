"""The compiled inner loops of the method `low-rank`: over the points' multipliers, and over the triangles."""

import numpy as np

from ..compiling import compiled


@compiled
def ascend(
    matrix: np.ndarray, gradient: np.ndarray, x: np.ndarray, caps: np.ndarray, tolerance: float, most_sweeps: int
) -> int:
    """Coordinate ascent over 0 ≤ x ≤ caps, on a quadratic with the Hessian -`matrix` and this `gradient` at x.

    Both x and the gradient change in place. It stops once no slope that could move x is above the `tolerance`.
    Returns how many moves it made.
    """
    moves = 0
    for _ in range(most_sweeps):
        moves_before = moves
        for i in range(len(x)):
            best = min(max(x[i] + gradient[i] / matrix[i, i], 0.0), caps[i])
            change = best - x[i]
            if change == 0 or abs(gradient[i]) <= tolerance:
                continue
            x[i] += change
            moves += 1
            row = matrix[i]
            for j in range(len(x)):
                gradient[j] -= change * row[j]
        if moves == moves_before:
            break
    return moves


@compiled
def price_triangles(
    v: np.ndarray, triangles: np.ndarray, multipliers: np.ndarray, penalty: float, product: np.ndarray
) -> None:
    """Move each triangle's multiplier by `penalty` times its violation at VVᵀ, and add T · V to `product`.

    T is that of `PairTask.on_triangles`, with the new multipliers.
    """
    for place in range(len(triangles)):
        i = triangles[place, 0]
        j = triangles[place, 1]
        k = triangles[place, 2]
        a = triangles[place, 3]
        b = triangles[place, 4]
        slack = 1.0
        for r in range(v.shape[1]):
            slack += v[i, r] * (a * v[j, r] + b * v[k, r]) + a * b * v[j, r] * v[k, r]
        multipliers[place] = max(multipliers[place] - penalty * slack, 0.0)
        half = multipliers[place] / 2
        if half == 0:
            continue
        for r in range(v.shape[1]):
            product[i, r] += half * (a * v[j, r] + b * v[k, r])
            product[j, r] += half * a * (v[i, r] + b * v[k, r])
            product[k, r] += half * b * (v[i, r] + a * v[j, r])
