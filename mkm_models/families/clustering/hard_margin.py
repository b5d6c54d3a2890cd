"""A proof that no clustering has a hard margin."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.run import Run
from ...methods.checking.certificate_file import Node, unpacked
from ...methods.driver.loop import Driver
from ...methods.numerics.separation import MOST_FOR_FRACTIONS, rows_cancel
from ...spelling import option
from ..common.hard_margin import exact_coordinates
from .reductions import ClusterLabels


class _Tree:
    """Keeps the nodes of one pass on one thread, which come in preorder."""

    def begin(self, kind: str, preamble: Mapping[str, object]) -> None:
        self.nodes: list[Node] = []

    def add(self, key: tuple[int, ...], piece: bytes) -> None:
        self.nodes += unpacked(piece)


def _every_leaf_cancels(reduction: ClusterLabels, tree: list[Node], clock: Clock) -> bool:
    """The leaves cover all labellings. One has no margin if the y_i φ_i of its support cancel, about the mean of φ."""
    problem = reduction.problem
    coordinates = exact_coordinates(problem)
    if coordinates is None:
        return False
    sizes = np.array([Fraction(size) for size in problem.multiplicity.tolist()])
    rules = reduction.task.rules
    centred = coordinates - sizes @ coordinates / sizes.sum()
    labels = rules.given.copy()
    path: list[tuple[int, int]] = []  # each branch's point, and its label in the first child
    for node in tree:
        if "point" in node:
            group = rules.leader == node["point"]
            labels[group] = node["label"] * rules.parity[group]
            path.append((node["point"], node["label"]))
            continue
        points = node.get("points")
        if points is not None and (clock.expired or not rows_cancel(labels[points, None] * centred[points], clock)):
            return False
        while path and labels[path[-1][0]] != path[-1][1]:
            path.pop()
        if path:
            labels[rules.leader == path[-1][0]] *= -1
    return True


def settle(reduction: ClusterLabels, attempt: Attempt, run: Run) -> Attempt:
    """For an attempt that found no clustering with a hard margin: `infeasible`, if that can be proven."""
    problem = reduction.problem
    if problem.soft or attempt.point is not None or attempt.cut_short:
        return attempt
    from ...methods.labels.search import LabelSearch

    tree = _Tree()
    driver = Driver[None](LabelSearch(reduction.task, lambda fit: (math.inf, None)), 0.0, log=tree)
    if problem.size <= MOST_FOR_FRACTIONS**2:
        driver.dive(2 * attempt.record["work"], run.clock)
    if driver.progress.finished and _every_leaf_cancels(reduction, tree.nodes, run.clock):
        attempt.verdict = "infeasible"
        attempt.bound = None
        cause = "no clustering has a hard margin"
    else:
        cause = "no labelling with a hard margin was found, and no proof that there is none"
    attempt.warnings.append(f"{cause}; use a finite {option('c')}")
    return attempt
