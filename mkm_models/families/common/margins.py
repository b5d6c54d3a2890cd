"""What a plot shows of a classifier whose margin is at f = ±1."""

import numpy as np

from ...core.problem import Point, Problem

ON_MARGIN = 1e-4


def unit_margin(problem: Problem, point: Point) -> float:
    return 1.0


def support_vectors(problem: Problem, point: Point) -> tuple[np.ndarray, str]:
    """The rows on the margin or inside it, for their given or chosen class."""
    labels = np.where(problem.data.y != 0, problem.data.y, problem.predictions(point))
    return np.flatnonzero(labels * problem.classifier(point)(problem.data.x) < 1 + ON_MARGIN), "support vector"
