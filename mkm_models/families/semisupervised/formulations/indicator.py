"""The choice of class as implications, which SCIP and Gurobi enforce without an M."""

from .... import blocks
from ....core.formulation import Model
from ....core.problem import Point
from ..bounds import Bounds
from ..problem import SemiSupervised
from . import parts
from .loss import Loss


def indicator(loss: Loss, problem: SemiSupervised, bounds: Bounds) -> Model:
    """d_j = 1 ⇒ g_j ≤ f_j,  d_j = 0 ⇒ g_j ≤ -f_j."""
    m = parts.with_signed_margins(loss, problem, bounds)
    m.positive = blocks.indicator({j: (m.d[j], 1, m.g[j] - m.f[j] <= 0) for j in m.UNLABELLED}, "d_j = 1: g_j <= f_j")
    m.negative = blocks.indicator({j: (m.d[j], 0, m.g[j] + m.f[j] <= 0) for j in m.UNLABELLED}, "d_j = 0: g_j <= -f_j")
    return m


def latex(loss: Loss, problem: SemiSupervised) -> dict[str, str]:
    rows = {"positive": r"d_j = 1 \Rightarrow g_j \le f_j", "negative": r"d_j = 0 \Rightarrow g_j \le -f_j"}
    return parts.latex(problem, loss.latex_in_margins(problem), rows)


def encode(loss: Loss, m: Model, problem: SemiSupervised, point: Point) -> None:
    parts.encode_margins(loss, m, problem, point)
