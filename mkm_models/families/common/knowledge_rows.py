"""The user's weights, links and counts as Params and rows of a model. Nothing is added for what was not given."""

import re
from collections.abc import Mapping

import pyomo.environ as pyo

from ...blocks.aliases import Component, Expression
from ...core.formulation import Model
from .knowledge import ChoosingLabels
from .weights import Weighted

LATEX = {
    "must_link": r"d_i = d_j \quad \text{for must-links}",
    "cannot_link": r"d_i + d_j = 1 \quad \text{for cannot-links}",
    "positives": r"\underline P \le \sum_j d_j \le \overline P",
}


def add_row_weights(m: Model, problem: Weighted) -> None:
    if problem.is_weighted:
        weights = dict(enumerate(problem.row_weights.tolist()))
        m.row_weight = pyo.Param(range(len(weights)), initialize=weights, doc="p: the weight of each point's loss")


def weight_of(m: Model, point: int) -> float:
    return m.row_weight[point] if hasattr(m, "row_weight") else 1


def weighted_sum(m: Model, losses: Component) -> Expression:
    """Σ p_i loss_i, for a Var or a dict that is indexed by points."""
    if hasattr(m, "row_weight"):
        return sum(m.row_weight[point] * loss for point, loss in losses.items())
    return sum(losses.values())


def with_weights(problem: Weighted, latex: str) -> str:
    """A loss in LaTeX, with a weight in each sum over points."""
    return re.sub(r"\\sum_([ijn]) ", r"\\sum_\1 p_\1 ", latex) if problem.is_weighted else latex


def ties_of(problem: ChoosingLabels, sign: int) -> list[tuple[int, int]]:
    """The pairs of points with y_i y_j = sign."""
    return [(min(i, j), max(i, j)) for i, j, product in problem.ties if product == sign]


def add_links_and_count(m: Model, problem: ChoosingLabels, positive: Mapping[int, Expression]) -> None:
    """`positive[j]` is 1 if the unlabelled point j is in the class +1, and else 0."""
    d = {**dict(enumerate((problem.data.y > 0).astype(int).tolist())), **positive}
    if together := ties_of(problem, 1):
        m.must_link = pyo.Constraint(together, rule=lambda m, i, j: d[i] == d[j], doc="the two share a class")
    if apart := ties_of(problem, -1):
        m.cannot_link = pyo.Constraint(
            apart, rule=lambda m, i, j: d[i] + d[j] == 1, doc="the two are in different classes"
        )
    if problem.positives is not None:
        count = sum(d[j] for j in problem.unlabelled.tolist())
        m.positives = pyo.Constraint(
            expr=(problem.positives[0], count, problem.positives[1]), doc="the size of the class +1"
        )
