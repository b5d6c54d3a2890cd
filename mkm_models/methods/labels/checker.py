"""The leaves of the label search.

A leaf has multipliers on the points that have a label so far. They are a point of the SVM's dual for every labelling
below the leaf, so their value bounds all of those.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...limits import EPSILON
from ..checking.certificate_file import Node
from ..checking.label_tree import LabelTreeChecker
from ..checking.svm_dual import dual_values
from ..checking.walk import Broken
from .task import Labelling

CLAIM = 1e-9  # relative; by how much more than rounding error a leaf's value may differ from one that it states


class LabelChecker(LabelTreeChecker):
    def __init__(self, task: Labelling) -> None:
        super().__init__(task.rules, task.caps)
        self.task = task

    def bound(self, regions: Sequence[np.ndarray], nodes: Sequence[Node]) -> float:
        task = self.task
        found, labels = self.multipliers(regions, nodes)
        found.require(labels != 0, "it has a multiplier on a point without a label")
        targets = 1 - labels * task.offset[found.points]
        values, errors = dual_values(task.gram, found, labels, targets, task.bias)
        for place, value, error in zip(found.places.tolist(), values.tolist(), errors.tolist()):
            stated = float(nodes[place].get("value", value))  # the first two versions of the format state it
            if not abs(value - stated) <= CLAIM * max(1, error / EPSILON):
                raise Broken(f"its multipliers give {value:.10g}, not the {stated:.10g} that it states", place)
        return task.scale * float((values - errors).min(initial=math.inf)) + task.constant
