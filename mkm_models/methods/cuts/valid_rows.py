"""Valid rows for the SDP of a `SignedQP` within a box l ≤ v ≤ h, and the search for violated ones.

A cut is kept as a key, (kind, i, j, k, sign of j, sign of k), and written out for whatever box the node then has.
Indices are those of X = [1 vᵀ; v V], so point p has the index p + 1.
"""

from typing import NamedTuple

import numpy as np

from ..label_rules import LabelRules
from ..numerics.triangles import are_new, spread_out, worst_triangles
from .sdp import Rows

PRODUCT = 0  # the kinds of cut
TRIANGLE = 1
KEY_INDICES = slice(1, 4)  # i, j and k
VIOLATED = 1e-3  # by how much a cut must be, to be added
TRIANGLE_SIDE = 2.0  # of a triangle's row, as `cut_rows` scales it


class _Factor(NamedTuple):
    """slope · v + intercept, for one entry of v in each row."""

    slope: np.ndarray | float
    intercept: np.ndarray | float


def _products(i: np.ndarray, first: _Factor, j: np.ndarray, second: _Factor) -> Rows:
    """The rows  first(v_i) · second(v_j) ≥ 0,  on the indices (0, i, j)."""
    zeros = np.zeros(len(i))
    left = np.column_stack([zeros + first.intercept, zeros + first.slope, zeros])
    right = np.column_stack([zeros + second.intercept, zeros, zeros + second.slope])
    blocks = left[:, :, None] * right[:, None, :]
    symmetric = (blocks + blocks.transpose(0, 2, 1)) / 2
    return Rows(np.column_stack([np.zeros_like(i), i, j]), symmetric, zeros)


def _box_side(sign: np.ndarray | int, low: np.ndarray, high: np.ndarray) -> _Factor:
    """v - l ≥ 0 for a sign of +1, or h - v ≥ 0 for -1; scaled so that a wide box gives no large coefficients."""
    slope = sign / np.maximum(1, (high - low) / 2)
    return _Factor(slope, -slope * np.where(sign > 0, low, high))


def sign_rows(low: np.ndarray, high: np.ndarray) -> Rows:
    """One row a point: (v - 1)(v + 1) ≥ 0 while its sign is open, and else the near end of its box, times 1."""
    indices = np.arange(1, len(low) + 1)
    is_open = (low <= 0) & (high >= 0)
    sign = np.where(low > 0, 1.0, -1.0)
    near_end = np.where(low > 0, low, high)
    first = _Factor(np.where(is_open, 1, sign), np.where(is_open, -1, -sign * near_end))
    second = _Factor(is_open.astype(float), 1.0)
    return _products(indices, first, indices, second)


def link_rows(rules: LabelRules) -> Rows:
    """parity · v_j v_leader ≥ 1 for each open point that follows another."""
    followers = np.setdiff1d(rules.open, rules.leaders)
    leaders = rules.leader[followers]
    rows = _products(followers + 1, _Factor(rules.parity[followers], 0.0), leaders + 1, _Factor(1.0, 0.0))
    return rows._replace(sides=np.ones(len(followers)))


def cut_rows(keys: np.ndarray, low: np.ndarray, high: np.ndarray) -> Rows:
    """A PRODUCT multiplies a bound on v_j by one on v_k: an RLT cut, or for j = k the secant.

    A TRIANGLE says that three numbers of size 1 cannot sum to 0, and charges for any size beyond that:
    (v_i ± v_j ± v_k)² + Σ (v² - 1) ≥ 1. If the sizes are 1 + e, the square is at least 1 - 2 Σe, and each v² - 1 is
    at least 2e. So it needs no box. Index 0 can be one of the three. Its row is half of that inequality.
    """
    kind, i, j, k, sign_j, sign_k = keys.T
    side_of_j = _box_side(sign_j, low[j - 1], high[j - 1])
    side_of_k = _box_side(sign_k, low[k - 1], high[k - 1])
    product_blocks = _products(j, side_of_j, k, side_of_k).blocks

    signs = np.column_stack([np.ones(len(i)), sign_j, sign_k])
    triangle_blocks = (signs[:, :, None] * signs[:, None, :] + np.eye(signs.shape[1])) / 2

    is_triangle = kind == TRIANGLE
    return Rows(
        points=np.column_stack([i, j, k]),
        blocks=np.where(is_triangle[:, None, None], triangle_blocks, product_blocks),
        sides=np.where(is_triangle, TRIANGLE_SIDE, 0.0),
    )


def _violated_triangles(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The violations and the keys."""
    violations, triangles = worst_triangles(x)
    is_violated = violations > VIOLATED
    return violations[is_violated], np.insert(triangles[is_violated], 0, TRIANGLE, axis=1)


def _violated_products(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, sign_j: int, sign_k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The violations and the keys, among the products of these two sides of the box."""
    v = x[0, 1:]
    a, b = _box_side(sign_j, low, high)
    c, d = _box_side(sign_k, low, high)
    slack = np.outer(a, c) * x[1:, 1:] + np.outer(a * v, d) + np.outer(b, c * v + d)  # (a v_j + b)(c v_k + d)
    if sign_j == sign_k:  # then j and k can be exchanged, and j = k is a square
        slack = np.triu(slack, 1)
    j, k = np.nonzero(slack < -VIOLATED)
    keys = np.column_stack(np.broadcast_arrays(PRODUCT, 0, j + 1, k + 1, sign_j, sign_k))
    return -slack[j, k], keys


def violated(x: np.ndarray, low: np.ndarray, high: np.ndarray, present: np.ndarray, most: int) -> np.ndarray:
    """The keys of up to `most` of the cuts that X violates most, and that are not `present`."""
    found = [_violated_triangles(x)]
    for sign_j, sign_k in ((1, 1), (1, -1), (-1, -1)):
        found.append(_violated_products(x, low, high, sign_j, sign_k))
    violations = np.concatenate([violations for violations, _ in found])
    keys = np.concatenate([keys for _, keys in found])
    keys = keys[np.argsort(-violations, kind="stable")]
    keys = keys[are_new(keys, present)]
    return keys[spread_out(keys[:, KEY_INDICES], len(x), most)]
