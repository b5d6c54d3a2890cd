"""The search for violated triangle inequalities, compiled, since a matrix of order n has about n³ of them.

A triangle is a row (i, j, k, a, b) with indices i < j < k and signs a and b. With e the diagonal of X less 1, it says

    1 + e_i + e_j + e_k + a X_ij + b X_ik + ab X_jk ≥ 0.

Where X has a unit diagonal, that is the usual triangle inequality: three signs cannot sum to 0.
"""

import numpy as np

from ..compiling import compiled

TRIANGLE_WIDTH = 5
CORNERS = 3  # a triangle's row opens with its indices
MOST_AT_AN_INDEX = 3  # times the mean number of new cuts at an index; spread out, they close the gap faster


@compiled
def _find_worst(x: np.ndarray, excess: np.ndarray, violations: np.ndarray, triangles: np.ndarray) -> None:
    """The sign b multiplies X_ik + a X_jk, so for each a the worst b is the one that makes this term negative."""
    size = len(x)
    pair = 0
    for i in range(size):
        for j in range(i + 1, size):
            worst = 0.0
            third = 0
            a = 1
            without_third = -1 - excess[i] - excess[j]
            for k in range(j + 1, size):
                if_positive = without_third - excess[k] - x[i, j] + abs(x[i, k] + x[j, k])
                if_negative = without_third - excess[k] + x[i, j] + abs(x[i, k] - x[j, k])
                if max(if_positive, if_negative) > worst:
                    worst = max(if_positive, if_negative)
                    third = k
                    a = 1 if if_positive > if_negative else -1
            violations[pair] = worst
            triangles[pair, 0] = i
            triangles[pair, 1] = j
            triangles[pair, 2] = third
            triangles[pair, 3] = a
            triangles[pair, 4] = -1 if x[i, third] + a * x[j, third] > 0 else 1
            pair += 1


def worst_triangles(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair i < j: the largest violation of a triangle with k > j, or 0; and that triangle."""
    pairs = len(x) * (len(x) - 1) // 2
    violations = np.empty(pairs)
    triangles = np.empty((pairs, TRIANGLE_WIDTH), np.int64)
    _find_worst(np.ascontiguousarray(x), x.diagonal() - 1, violations, triangles)
    return violations, triangles


@compiled
def _choose_spread_out(corners: np.ndarray, share: int, uses: np.ndarray, chosen: np.ndarray) -> int:
    count = 0
    for place in range(len(corners)):
        if count == len(chosen):
            break
        i = corners[place, 0]
        j = corners[place, 1]
        k = corners[place, 2]
        if (i == 0 or uses[i] < share) and uses[j] < share and uses[k] < share:
            chosen[count] = place
            count += 1
            uses[i] += 1
            uses[j] += 1
            if k != j:
                uses[k] += 1
    return count


def spread_out(corners: np.ndarray, size: int, most: int) -> np.ndarray:
    """The places of the first `most` rows of three indices, passing over those with an index that has its share.

    Index 0 has no limit as a first index, since in a bordered matrix it stands for the constant.
    """
    share = 1 + MOST_AT_AN_INDEX * CORNERS * most // size
    chosen = np.empty(most, np.int64)
    count = _choose_spread_out(np.ascontiguousarray(corners), share, np.zeros(size, np.int64), chosen)
    return chosen[:count]


def are_new(cuts: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each row of whole numbers from -1 upwards, whether it is absent from the `known` rows."""
    shape = np.maximum(cuts.max(axis=0, initial=0), known.max(axis=0, initial=0)) + 2
    codes = np.ravel_multi_index(tuple(cuts.T + 1), shape)
    known_codes = np.ravel_multi_index(tuple(known.T + 1), shape)
    return ~np.isin(codes, known_codes)
