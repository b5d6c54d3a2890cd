"""The sums that the objectives are made of, along the first axis, so that each column can be a candidate."""

from typing import Any, TypeAlias

import numpy as np

from ..limits import ROUNDING

Sums: TypeAlias = Any  # a float for a vector, and an array for a matrix


def shares_of_largest(losses: np.ndarray, k: float, weights: np.ndarray | None = None) -> np.ndarray:
    """How much of each entry is among the K largest. An entry with a weight counts as that many."""
    order = np.argsort(-losses, axis=0, kind="stable")
    ranked_weights = np.ones(losses.shape) if weights is None else weights[order]
    weight_before = ranked_weights.cumsum(axis=0) - ranked_weights
    shares = np.empty(losses.shape)
    np.put_along_axis(shares, order, np.clip(k - weight_before, 0, ranked_weights), axis=0)
    return shares


def theta(losses: np.ndarray, k: int, weights: np.ndarray | None = None) -> Sums:
    """Θ_K, the sum of the K largest entries."""
    if weights is not None:
        return (shares_of_largest(losses, k, weights) * losses).sum(axis=0)
    smaller = len(losses) - k
    return np.partition(losses, smaller, axis=0)[smaller:].sum(axis=0)


def kth_largest(losses: np.ndarray, k: float, weights: np.ndarray | None = None) -> float:
    """The least entry that Θ_K counts, which is the best s in Lemma 2."""
    return float(losses[shares_of_largest(losses, k, weights) > k * ROUNDING].min())


def point_of_balance(values: np.ndarray, weights: np.ndarray, below: float) -> float:
    """The middle of the places that have a weight of `below` under them. For half the total, that is the median."""
    order = np.argsort(values, kind="stable")
    reached = weights[order].cumsum()
    places = np.searchsorted(reached, [below * (1 - ROUNDING), below * (1 + ROUNDING)])
    return float(values[order[np.minimum(places, len(values) - 1)]].mean())


def hinge(margins: np.ndarray, weights: np.ndarray | None = None) -> Sums:
    """The sum of max(0, 1 - margin)."""
    losses = np.maximum(0, 1 - margins)
    return losses.sum(axis=0) if weights is None else weights @ losses
