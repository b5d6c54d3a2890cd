"""The value of a point of an SVM's dual, which bounds that SVM from below by weak duality."""

import math

import numpy as np
from scipy import sparse

from ...limits import EPSILON
from .multipliers import Multipliers

ROUNDINGS = 3  # of each term of a value, beside those of its sum
NEGLIGIBLE = 1e-8  # relative; a value whose plain sum may be off by more is summed exactly
DENSE_SHARE = 0.05  # from this share of non-zeros on, a dense product is the faster


def _balanced(found: Multipliers, labels: np.ndarray) -> np.ndarray:
    """The multipliers, with those of each node's heavier class shrunk until Σ λ y = 0."""
    by_class = np.array([found.sums(found.values * (labels == label)) for label in (-1, 1)])
    shares = np.divide(by_class.min(axis=0), by_class, out=np.zeros(by_class.shape), where=by_class > 0)
    return found.values * shares[(labels > 0).astype(int), found.owner]


def _kernel_products(gram: np.ndarray, found: Multipliers, a: np.ndarray) -> np.ndarray:
    """For each entry, its point's component of Ka, where a is that of the entry's node."""
    is_used = np.zeros(len(gram), bool)
    is_used[found.points] = True
    used = np.flatnonzero(is_used)
    columns = (np.cumsum(is_used) - 1)[found.points]
    by_node = sparse.coo_matrix((a, (found.owner, columns)), (found.count, len(used)))
    is_dense = len(a) > DENSE_SHARE * found.count * len(used)
    products = (by_node.toarray() if is_dense else by_node.tocsr()) @ gram[np.ix_(used, used)]
    return products[found.owner, columns]


def dual_values(
    gram: np.ndarray, found: Multipliers, labels: np.ndarray, targets: np.ndarray, bias: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each node 2 Σ λ target - aᵀKa, with a = λ ∘ labels; and the most that rounding can have added to it.

    As |K_ij| ≤ √(K_ii K_jj), the terms of aᵀKa sum to at most (Σ λ_j √K_jj)² in size.
    """
    multipliers = _balanced(found, labels) if bias else found.values
    a = multipliers * labels
    gains = 2 * multipliers * targets
    values = found.sums(gains - a * _kernel_products(gram, found, a))

    lengths = np.sqrt(np.abs(gram.diagonal()[found.points]))
    magnitudes = found.sums(multipliers * lengths) ** 2 + found.sums(np.abs(gains))
    errors = (found.sums(np.ones(len(a))) + ROUNDINGS) * EPSILON * magnitudes
    for node in np.flatnonzero(errors > NEGLIGIBLE * np.abs(values)):
        own = found.owner == node
        points = found.points[own]
        terms = np.append(gains[own], -a[own, None] * gram[np.ix_(points, points)] * a[own])
        values[node] = math.fsum(terms)
        errors[node] = ROUNDINGS * EPSILON * np.abs(terms).sum()
    return values, errors
