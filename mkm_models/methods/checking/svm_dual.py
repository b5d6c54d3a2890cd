"""The value of a point of an SVM's dual, which bounds that SVM from below."""

import math

import numpy as np
from scipy import sparse

from ...limits import EPSILON
from .walk import Multipliers

ROUNDINGS = 3  # of each term of a value, beside those of its sum
NEGLIGIBLE = 1e-8  # relative; a value whose plain sum may be off by more is summed exactly


def dual_values(
    gram: np.ndarray, found: Multipliers, labels: np.ndarray, targets: np.ndarray, bias: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each node 2 Σ λ target - aᵀKa, with a = λ ∘ labels; and the most that rounding can have added to it."""
    weights = found.values.copy()
    if bias:  # make Σ a = 0, by shrinking the heavier class
        sums = np.array([found.sums(weights * (labels == label)) for label in (-1, 1)])
        shares = np.divide(sums.min(axis=0), sums, out=np.zeros(sums.shape), where=sums > 0)
        weights *= shares[(labels > 0).astype(int), found.owner]
    a, gains = weights * labels, 2 * weights * targets
    used, columns = np.unique(found.points, return_inverse=True)
    products = sparse.csr_matrix((a, (found.owner, columns)), (found.count, len(used))) @ gram[np.ix_(used, used)]
    values = found.sums(gains - a * products[found.owner, columns])
    sizes = found.sums(weights * np.sqrt(np.abs(gram.diagonal()[found.points]))) ** 2 + found.sums(np.abs(gains))
    errors = (found.sums(np.ones(len(a))) + ROUNDINGS) * EPSILON * sizes
    for node in np.flatnonzero(errors > NEGLIGIBLE * np.abs(values)):
        own = found.owner == node
        terms = np.append(gains[own], -a[own, None] * gram[np.ix_(found.points[own], found.points[own])] * a[own])
        values[node], errors[node] = math.fsum(terms), ROUNDINGS * EPSILON * np.abs(terms).sum()
    return values, errors
