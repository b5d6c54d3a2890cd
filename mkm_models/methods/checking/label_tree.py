"""Trees that branch on labels. A branch gives an open point, and those linked to it, one label and then the other.

A leaf either has labels that break a count, or multipliers, whose bound is for a subclass to compute.
"""

from collections.abc import Sequence

import numpy as np

from ..label_rules import LabelRules
from .certificate_file import Node
from .multipliers import Multipliers
from .walk import Broken, Checker


class LabelTreeChecker(Checker[np.ndarray]):
    """A region is the labels so far, with 0 for an open point. `caps` are the multipliers' upper bounds."""

    def __init__(self, rules: LabelRules, caps: np.ndarray) -> None:
        self.rules = rules
        self.caps = caps
        self.roots = [rules.given.astype(np.int8)]
        self._groups = {leader: rules.open[rules.leader[rules.open] == leader] for leader in rules.leaders.tolist()}

    def children(self, region: np.ndarray, node: Node) -> list[np.ndarray]:
        if "point" not in node:
            return []
        point = node["point"]
        label = node["label"]
        if not 0 <= point < len(self.caps) or region[point] or label not in (-1, 1):
            raise Broken("it does not branch on an open point; is a leaf missing before it?")
        members = self._groups[self.rules.leader[point]]
        signs = label * self.rules.parity[point] * self.rules.parity[members]
        first = region.copy()
        first[members] = signs
        second = region.copy()
        second[members] = -signs
        return [first, second]

    def _breaks_a_count(self, labels: np.ndarray) -> bool:
        """Whether some count fails, even if each open group takes the label that suits that count best."""
        rules = self.rules
        for count in rules.counts:
            settled = count.sizes @ (labels > 0)
            open_sizes = count.sizes * (labels == 0)
            if_negative = np.bincount(rules.leader, open_sizes * (rules.parity == -1))
            if_positive = np.bincount(rules.leader, open_sizes * (rules.parity == 1))
            least = settled + np.minimum(if_negative, if_positive).sum()
            most = settled + np.maximum(if_negative, if_positive).sum()
            if least > count.high or most < count.low:
                return True
        return not all(count.low <= count.high for count in rules.binding)

    def multipliers(self, regions: Sequence[np.ndarray], nodes: Sequence[Node]) -> tuple[Multipliers, np.ndarray]:
        """Of the leaves that have some, with each one's label or 0. The other leaves must break a count."""
        places = []
        for place, node in enumerate(nodes):
            if "multipliers" in node:
                places.append(place)
            elif not self._breaks_a_count(regions[place][: len(self.caps)]):
                raise Broken("it claims to break the balance, but does not", place)
        found = Multipliers([nodes[place] for place in places], len(self.caps), places)
        found.put_under(self.caps[found.points])
        labels = np.array(regions)[found.places[found.owner], found.points].astype(float)
        return found, labels
