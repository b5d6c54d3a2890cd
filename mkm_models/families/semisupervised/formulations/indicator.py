"""The choice of class as implications, which SCIP and Gurobi enforce without an M."""

from typing import Any

from .... import blocks
from ....core.problem import Point
from ..problem import Bounds, SemiSupervised
from . import parts


def indicator(problem: SemiSupervised, bounds: Bounds) -> Any:
    """d_j = 1 ⇒ g_j ≤ f_j,  d_j = 0 ⇒ g_j ≤ -f_j."""
    m = parts.supervised_part(problem, bounds)
    parts.add_labels(m, problem)
    parts.add_signed_margins(m, problem, bounds)
    parts.add_loss_of_margins(m, problem, m.g)
    m.positive = blocks.indicator({j: (m.d[j], 1, m.g[j] - m.f[j] <= 0) for j in m.UNLABELLED}, "d_j = 1: g_j <= f_j")
    m.negative = blocks.indicator({j: (m.d[j], 0, m.g[j] + m.f[j] <= 0) for j in m.UNLABELLED}, "d_j = 0: g_j <= -f_j")
    return m


def latex(problem: SemiSupervised) -> dict[str, str]:
    rows = {"positive": r"d_j = 1 \Rightarrow g_j \le f_j", "negative": r"d_j = 0 \Rightarrow g_j \le -f_j"}
    return parts.latex_of_margins(problem, rows)


def encode(m: Any, problem: SemiSupervised, point: Point) -> None:
    parts.encode_margins(m, problem, point)
