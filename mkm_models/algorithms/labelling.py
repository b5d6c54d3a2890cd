"""The problem that the label search solves, and that its certificate is checked against."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np


def labels_within(scores: np.ndarray, fewest: int, most: int) -> np.ndarray:
    """The signs of the scores, with the least certain ones changed until `fewest` to `most` are +1.

    A matrix of scores has a candidate in each column.
    """
    if fewest <= 0 and most >= len(scores):
        return np.where(scores >= 0, 1, -1)
    labels, count = np.empty(scores.shape, int), np.clip((scores >= 0).sum(axis=0), fewest, most)
    places = np.arange(len(scores)).reshape(-1, *[1] * (scores.ndim - 1))
    np.put_along_axis(labels, np.argsort(-scores, axis=0, kind="stable"), np.where(places < count, 1, -1), axis=0)
    return labels


class TreeLog(Protocol):
    """Where a search puts the nodes of its tree, for a certificate."""

    def clear(self) -> None: ...
    def extend(self, nodes: Iterable[dict[str, Any]], /) -> None: ...


@dataclass(frozen=True, eq=False)
class Labelling:
    """Choose the open labels y_j = ±1 so that this SVM has the least value:

        scale · min {‖w‖² + Σ 2 cap_i hinge(y_i f_i)} + constant,   f = offset + Φw + b,   ΦΦᵀ = gram.

    No term is negative, so the SVM on only some of the points is a lower bound, and so is each point of its dual:

        2 Σ λ_i (1 - y_i offset_i) - ⟨gram ∘ λλᵀ, yyᵀ⟩,   0 ≤ λ ≤ cap,   and λᵀy = 0 if there is a bias.
    """

    gram: np.ndarray
    caps: np.ndarray
    given: np.ndarray  # ±1, or 0 for an open point
    positives: tuple[int, int]  # the fewest and the most of the open points that may be +1
    bias: bool
    offset: np.ndarray
    scale: float = 1.0
    constant: float = 0.0
    hard: bool = False  # the caps only stand in for infinity

    @cached_property
    def open(self) -> np.ndarray:
        return np.flatnonzero(self.given == 0)

    def labels_from(self, scores: np.ndarray) -> np.ndarray:
        """The signs of the scores, but for the given labels, and the least certain points moved for the balance."""
        labels = self.given.copy()
        labels[self.open] = labels_within(scores[self.open], *self.positives)
        return labels
