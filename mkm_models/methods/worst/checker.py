"""The leaves of SMKM's search. There is a tree of labels for each slab of the bias b.

By Lemma 2 of Dong et al., the objective is the least over a level s of

    Σ_labelled weight max(0, 1 - y f) + Σ_unlabelled C weight max(0, s - d f) - C K s.

Each term cap · max(0, t) is at least λ t for any λ from 0 to the cap, and each margin d f is at most a line in f. So

    Σ_labelled λ (1 - y f) + Σ_unlabelled λ (s - line(f)) - C K s

is below the objective. It is linear in (w, b, s), so its least value over ‖w‖ ≤ 1 is minus the length of its gradient
in w, and its least over b and s is at a corner of a set that holds the optimal ones.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ...limits import ROUNDING
from ..checking.certificate_file import Node
from ..checking.label_tree import LabelTreeChecker
from ..checking.multipliers import Multipliers
from ..checking.walk import Broken
from .task import WorstTask

MOST_SLABS = 64  # on each side of 0, so that a region can hold its slab's number in a byte


class WorstChecker(LabelTreeChecker):
    """A region holds its slab's number behind its labels."""

    def __init__(self, task: WorstTask) -> None:
        if type(task.slabs) is not int or not 1 <= task.slabs <= MOST_SLABS:
            raise Broken(f"its number of slabs is not a whole number from 1 to {MOST_SLABS}")
        super().__init__(task.rules, task.weights * np.where(task.y != 0, 1, task.c))
        self.task = task
        self._slabs = task.bias_ranges
        self._lengths = np.linalg.norm(task.features, axis=1)
        self._sway = task.sway
        self._margin_reach = task.margin_reach
        self.roots = [np.append(self.roots[0], np.int8(slab)) for slab in range(len(self._slabs))]

    def _lines(self, found: Multipliers, labels: np.ndarray, slabs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each multiplier, the slope and the intercept of a line in f that is not below its point's margin.

        With a label d that is d f. An open point's margin is at most |f|, and so at most the chord over f's range.
        """
        low = slabs[found.owner, 0] - self._lengths[found.points]
        high = slabs[found.owner, 1] + self._lengths[found.points]
        slopes = np.divide(np.abs(high) - np.abs(low), high - low, out=np.sign(high), where=high > low)
        intercepts = np.maximum(np.abs(low) - slopes * low, np.abs(high) - slopes * high)
        is_open = labels == 0
        return np.where(is_open, slopes, labels), np.where(is_open, intercepts, 0)

    def bound(self, regions: Sequence[np.ndarray], nodes: Sequence[Node]) -> float:
        task = self.task
        found, labels = self.multipliers(regions, nodes)
        slabs = self._slabs[[regions[place][-1] for place in found.places.tolist()]]
        slopes, intercepts = self._lines(found, labels, slabs)
        is_labelled = task.y[found.points] != 0
        a = found.values * slopes

        by_node = sparse.csr_matrix((a, (found.owner, found.points)), (found.count, len(task.y)))
        gradient_in_w = -(by_node @ task.features)
        gradient_in_b = -found.sums(a)
        gradient_in_s = found.sums(found.values * ~is_labelled) - task.c * task.k
        corners = [(b, s) for b in slabs.T for s in (-self._margin_reach, np.abs(b) + self._sway)]

        values = found.sums(found.values * (is_labelled - intercepts))
        values = values - np.linalg.norm(gradient_in_w, axis=1)
        values += np.min([gradient_in_b * b + gradient_in_s * s for b, s in corners], axis=0)
        errors = ROUNDING * found.sums(found.values) * (1 + task.bias_reach + self._margin_reach)
        return float((values - errors).min(initial=math.inf))
