"""Valid rows for the SDP of a `SignedQP` within a box l ≤ v ≤ h, and the search for violated ones.

A cut is kept as a key, (kind, i, j, k, sign of j, sign of k), and written out for whatever box the node then has.
Indices are those of X = [1 vᵀ; v V], so point p has the index p + 1.
"""

import numpy as np

from ..label_rules import LabelRules
from ..numerics.compiling import compiled
from .sdp import Rows

PRODUCT, TRIANGLE = 0, 1
VIOLATED = 1e-3
MOST_AT_A_POINT = 3  # times the mean number of new cuts at a point; spread out, they close the gap faster


def _products(i: np.ndarray, first: tuple, j: np.ndarray, second: tuple) -> Rows:
    """(a v_i + b)(c v_j + d) ≥ 0, for first = (a, b) and second = (c, d)."""
    left, right = np.zeros((len(i), 3)), np.zeros((len(i), 3))
    (left[:, 1], left[:, 0]), (right[:, 2], right[:, 0]) = first, second
    blocks = left[:, :, None] * right[:, None, :]
    return Rows(np.column_stack([np.zeros_like(i), i, j]), (blocks + blocks.transpose(0, 2, 1)) / 2, np.zeros(len(i)))


def _side(sign: np.ndarray, end: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """v - l ≥ 0 for a sign of +1, or h - v ≥ 0 for -1; scaled so that a wide box gives no large coefficients."""
    scale = sign / np.maximum(1, width / 2)
    return scale, -scale * end


def sign_rows(low: np.ndarray, high: np.ndarray) -> Rows:
    """One row a point: v² ≥ 1 while its sign is open, and else the near end of its box."""
    points, sign = np.arange(1, len(low) + 1), np.where(low > 0, 1.0, np.where(high < 0, -1.0, 0.0))
    first = np.where(sign == 0, 1, sign), np.where(sign == 0, -1, -sign * np.where(sign > 0, low, high))
    return _products(points, first, points, (sign == 0, np.ones(len(low))))


def link_rows(rules: LabelRules) -> Rows:
    """parity · v_j v_leader ≥ 1 for each open point that follows another."""
    followers = np.setdiff1d(rules.open, rules.leaders)
    rows = _products(followers + 1, (rules.parity[followers], 0), rules.leader[followers] + 1, (1, 0))
    return rows._replace(sides=np.ones(len(followers)))


def cut_rows(keys: np.ndarray, low: np.ndarray, high: np.ndarray) -> Rows:
    """A PRODUCT multiplies a bound on v_j by one on v_k: an RLT cut, or for j = k the secant.

    A TRIANGLE says that three numbers of size 1 cannot sum to 0, and charges for any size beyond that:
    (v_i ± v_j ± v_k)² + Σ (v² - 1) ≥ 1. If the sizes are 1 + e, the square is at least 1 - 2 Σe, and each v² - 1 is
    at least 2e. So it needs no box. Index 0 can be one of the three.
    """
    kind, i, j, k, sign_j, sign_k = keys.T
    width = high - low
    ends = [
        _side(sign, np.where(sign > 0, low[at - 1], high[at - 1]), width[at - 1])
        for at, sign in ((j, sign_j), (k, sign_k))
    ]
    rows = _products(j, ends[0], k, ends[1])
    signs = np.column_stack([np.ones(len(i)), sign_j, sign_k])
    triangles = (signs[:, :, None] * signs[:, None, :] + np.eye(3)) / 2
    rows.points[:, 0] = i
    return Rows(
        rows.points,
        np.where((kind == TRIANGLE)[:, None, None], triangles, rows.blocks),
        np.where(kind == TRIANGLE, 2.0, 0.0),
    )


@compiled
def worst_triangles(x: np.ndarray, amounts: np.ndarray, keys: np.ndarray) -> None:
    """For each pair i < j, the most violated triangle whose third index is above j.

    With e = X's diagonal less 1, half of the cut reads  1 + e_i + e_j + e_k + a X_ij + b (X_ik + a X_jk) ≥ 0  for the
    signs a of j and b of k. For each a, `alike` and `unlike`, the worst b makes the last term negative.
    """
    size, at = len(x), 0
    excess = np.empty(size)
    for i in range(size):
        excess[i] = x[i, i] - 1
    for i in range(size):
        for j in range(i + 1, size):
            worst, third, same = 0.0, 0, True
            base = -1 - excess[i] - excess[j]
            for k in range(j + 1, size):
                alike = base - excess[k] - x[i, j] + abs(x[i, k] + x[j, k])
                unlike = base - excess[k] + x[i, j] + abs(x[i, k] - x[j, k])
                if max(alike, unlike) > worst:
                    worst, third, same = max(alike, unlike), k, alike > unlike
            sign_j = 1 if same else -1
            amounts[at] = worst
            keys[at, 0], keys[at, 1], keys[at, 2], keys[at, 3], keys[at, 4] = TRIANGLE, i, j, third, sign_j
            keys[at, 5] = -1 if x[i, third] + sign_j * x[j, third] > 0 else 1
            at += 1


@compiled
def spread_out(keys: np.ndarray, size: int, most: int) -> np.ndarray:
    """The places of the first `most` keys, passing over those at a point that has its share already."""
    chosen, used, count = np.empty(most, np.int64), np.zeros(size, np.int64), 0
    share = 1 + MOST_AT_A_POINT * 3 * most // size
    for at in range(len(keys)):
        i, j, k = keys[at, 1], keys[at, 2], keys[at, 3]
        if count < most and (i == 0 or used[i] < share) and used[j] < share and used[k] < share:
            chosen[count] = at
            count += 1
            used[i], used[j], used[k] = used[i] + 1, used[j] + 1, used[k] + 1
    return chosen[:count]


def _worst_products(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    v, found, amounts = x[0, 1:], [], []
    for sign_j, sign_k in ((1, 1), (1, -1), (-1, -1)):
        (a, b), (c, d) = (
            _side(np.full(len(v), sign), low if sign > 0 else high, high - low) for sign in (sign_j, sign_k)
        )
        value = np.outer(a, c) * x[1:, 1:] + np.outer(a * v, d) + np.outer(b, c * v + d)
        j, k = np.nonzero((np.triu(value, 1) if sign_j == sign_k else value) < -VIOLATED)
        found.append(np.column_stack(np.broadcast_arrays(PRODUCT, 0, j + 1, k + 1, sign_j, sign_k)))
        amounts.append(-value[j, k])
    return np.concatenate(amounts), np.concatenate(found)


def violated(x: np.ndarray, low: np.ndarray, high: np.ndarray, present: np.ndarray, most: int) -> np.ndarray:
    """The keys of up to `most` of the cuts that X violates most, and that are not `present`."""
    pairs = len(x) * (len(x) - 1) // 2
    amounts, keys = np.empty(pairs), np.empty((pairs, 6), np.int64)
    worst_triangles(x, amounts, keys)
    more_amounts, more_keys = _worst_products(x, low, high)
    amounts, keys = np.concatenate([amounts, more_amounts]), np.concatenate([keys, more_keys])
    keys = keys[np.argsort(-amounts, kind="stable")[: int((amounts > VIOLATED).sum())]]
    shape = (2, len(x), len(x), len(x), 3, 3)
    codes, known = (np.ravel_multi_index(part.T, shape, mode="wrap") for part in (keys, present))
    keys = keys[~np.isin(codes, known)]
    return keys[spread_out(keys, len(x), most)]
