"""Trees that branch on labels. A branch gives an open point, and those linked to it, one label and then the other.

A leaf either has labels that break a count, or multipliers on the points labelled so far. Those are a point of the dual
for every labelling below the leaf, so their value bounds them all.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ...limits import EPSILON, ROUNDING
from ..checking.svm_dual import dual_values
from ..checking.walk import Broken, Checker, Multipliers, Node
from ..label_rules import LabelRules
from ..worst.task import WorstTask
from .task import Labelling

CLAIM = 1e-9  # relative; by how much more than rounding error a leaf's value may differ from the one it states
MOST_SLABS = 64  # on each side of 0, so that a region can hold its slab's number in a byte


class _Labels(Checker[np.ndarray]):
    """A region is the labels so far, with 0 for an open point."""

    def __init__(self, rules: LabelRules, caps: np.ndarray) -> None:
        self.rules, self.caps, self.roots = rules, caps, [rules.given.astype(np.int8)]
        self._groups = {leader: rules.open[rules.leader[rules.open] == leader] for leader in rules.leaders.tolist()}

    def children(self, region: np.ndarray, node: Node) -> list[np.ndarray]:
        if "point" not in node:
            return []
        point, label = node["point"], node["label"]
        if not 0 <= point < len(self.caps) or region[point] or label not in (-1, 1):
            raise Broken("it does not branch on an open point; is a leaf missing before it?")
        members, first, second = self._groups[self.rules.leader[point]], region.copy(), region.copy()
        signs = label * self.rules.parity[point] * self.rules.parity[members]
        first[members], second[members] = signs, -signs
        return [first, second]

    def _is_out_of_reach(self, y: np.ndarray) -> bool:
        """Whether some count fails, even if each open group takes the label that suits that count best."""
        rules = self.rules
        for _, sizes, low, high in rules.counts:
            by_label = [np.bincount(rules.leader, sizes * (y == 0) * (rules.parity == label)) for label in (-1, 1)]
            least, most = (sizes @ (y > 0) + extreme(*by_label).sum() for extreme in (np.minimum, np.maximum))
            if least > high or most < low:
                return True
        return not all(count.low <= count.high for count in rules.binding)

    def multipliers(self, regions: Sequence[np.ndarray], nodes: Sequence[Node]) -> tuple[Multipliers, np.ndarray]:
        """Of the leaves that have some, with each one's label or 0. The other leaves must break a count."""
        places = [at for at, node in enumerate(nodes) if "multipliers" in node]
        for at in sorted(set(range(len(nodes))) - set(places)):
            if not self._is_out_of_reach(regions[at][: len(self.caps)]):
                raise Broken("it claims to break the balance, but does not", at)
        found = Multipliers([nodes[at] for at in places], len(self.caps), places)
        labels = np.array(regions)[found.places[found.owner].astype(int), found.points].astype(float)
        found.require(
            (found.values >= 0) & (found.values <= self.caps[found.points]), "a multiplier lies outside its box"
        )
        return found, labels


class LabelChecker(_Labels):
    def __init__(self, task: Labelling) -> None:
        super().__init__(task.rules, task.caps)
        self.task = task

    def bound(self, regions: Sequence[np.ndarray], nodes: Sequence[Node]) -> float:
        task, (found, labels) = self.task, self.multipliers(regions, nodes)
        found.require(labels != 0, "it has a multiplier on a point without a label")
        values, errors = dual_values(task.gram, found, labels, 1 - labels * task.offset[found.points], task.bias)
        for at, value, error in zip(found.places.tolist(), values.tolist(), errors.tolist()):
            if not abs(value - (stated := float(nodes[at]["value"]))) <= CLAIM * max(1, error / EPSILON):
                raise Broken(f"its multipliers give {value:.10g}, not the {stated:.10g} that it states", at)
        return task.scale * float((values - errors).min(initial=math.inf)) + task.constant


class WorstChecker(_Labels):
    """There is a tree for each slab of b, whose number a region holds behind its labels."""

    def __init__(self, task: WorstTask) -> None:
        if type(task.slabs) is not int or not 1 <= task.slabs <= MOST_SLABS:
            raise Broken(f"its number of slabs is not a whole number from 1 to {MOST_SLABS}")
        super().__init__(task.rules, task.weights * np.where(task.y != 0, 1, task.c))
        self.task, self._ranges, self._lengths = task, task.bias_ranges, np.linalg.norm(task.features, axis=1)
        self._sway, self._margin_reach = task.sway, task.margin_reach
        self.roots = [np.append(self.roots[0], np.int8(slab)) for slab in range(len(self._ranges))]

    def _lines(self, found: Multipliers, labels: np.ndarray, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each multiplier, the slope and the height of a line in f that is not below its point's margin.

        With a label d that is d f. An open point's margin is at most |f|, and so at most the chord over f's range.
        """
        low, high = ranges[found.owner].T + np.outer([-1, 1], self._lengths[found.points])
        slopes = np.divide(np.abs(high) - np.abs(low), high - low, out=np.sign(high), where=high > low)
        heights = np.maximum(np.abs(low) - slopes * low, np.abs(high) - slopes * high)
        return np.where(labels == 0, slopes, labels), np.where(labels == 0, heights, 0)

    def bound(self, regions: Sequence[np.ndarray], nodes: Sequence[Node]) -> float:
        """The least of  Σ_labelled λ (1 - y f) + Σ_others λ (s - line(f)) - C K s  over ‖w‖ ≤ 1 and the slab."""
        task, (found, labels) = self.task, self.multipliers(regions, nodes)
        ranges = self._ranges[[regions[at][-1] for at in found.places.tolist()]]
        slopes, heights = self._lines(found, labels, ranges)
        is_labelled, a = task.y[found.points] != 0, found.values * slopes
        pulls = sparse.csr_matrix((a, (found.owner, found.points)), (found.count, len(task.y))) @ task.features
        on_b, on_s = -found.sums(a), found.sums(found.values * ~is_labelled) - task.c * task.k
        values = found.sums(found.values * (is_labelled - heights)) - np.linalg.norm(pulls, axis=1)
        corners = [(b, s) for b in ranges.T for s in (-self._margin_reach, np.abs(b) + self._sway)]
        values += np.min([on_b * b + on_s * s for b, s in corners], axis=0)
        errors = ROUNDING * found.sums(found.values) * (1 + task.bias_reach + self._margin_reach)
        return float((values - errors).min(initial=math.inf))
