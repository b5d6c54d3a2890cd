"""The matrix M = yyᵀ of Xu et al., and the triples of points that their L1 and L2 range over.

A model keeps m_ij for i < j only, so M's symmetry and its unit diagonal hold by construction.
"""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyomo.environ as pyo

from ....blocks.aliases import Expression
from ....core.formulation import Model
from ....limits import require
from ....spelling import option
from ...common.knowledge_rows import add_row_weights, ties_of
from ..problem import MMC

Triple = tuple[int, int, int]

LATEX = {
    "L1": r"m_{ij} + m_{jk} - m_{ik} \le 1 \quad (\mathcal L_1)",
    "L2": r"m_{ij} + m_{jk} + m_{ik} \ge -1 \quad (\mathcal L_2)",
    "L3": r"\sum_i m_{ij} \le N - 2 \quad (\mathcal L_3)",
    "L4": r"-\ell \le \sum_i m_{ij} \le \ell \quad (\mathcal L_4)",
    "S1": r"m_{ij} = y_i y_j \quad (\mathcal S_1)",
    "S2": r"\sum_{i \le n} m_{ij} \ge 2 - n \quad (\mathcal S_2)",
    "must_link": r"m_{ij} = 1 \quad \text{for must-links}",
    "cannot_link": r"m_{ij} = -1 \quad \text{for cannot-links}",
    "positives": r"\text{the size of a cluster, in } \textstyle\sum_j m_{ij}",
}
DOC = {
    "L1": "being in one cluster is transitive",
    "L2": "there are at most two clusters",
    "L3": "there are at least two clusters",
    "L4": "the clusters are balanced",
    "S1": "m_ij = y_i y_j for labelled points",
    "S2": "an unlabelled point joins some labelled point",
}


class Triangles(NamedTuple):
    """L1 holds for each chain (i, j, k), in which j is the middle point and i < k. L2 holds for each i < j < k."""

    chains: list[Triple]
    triples: list[Triple]

    @classmethod
    def over(cls, problem: MMC, triples: Iterable[Triple]) -> "Triangles":
        """All four inequalities of each sorted triple, less those that the user leaves out."""
        triples = list(triples)
        chains = [chain for i, j, k in triples for chain in ((j, i, k), (i, j, k), (i, k, j))]
        return cls([] if "L1" in problem.without else chains, [] if "L2" in problem.without else triples)


NONE = Triangles([], [])


def require_triangles(problem: MMC) -> None:
    each = sum(rows for name, rows in (("L1", 3), ("L2", 1)) if name not in problem.without)
    advice = (
        f"Solve with {option('triangles', 'lazy')}, use the `compact` formulation, leave them out with "
        f"{option('without', 'L1,L2')}"
    )
    what = f"L1 and L2 on {problem.size} points are {{}} triangle rows"
    require("MKM_MAX_TRIANGLES", each * math.comb(problem.size, 3), what, advice)


def all_triangles(problem: MMC) -> Triangles:
    require_triangles(problem)
    if {"L1", "L2"} <= set(problem.without):
        return NONE
    return Triangles.over(problem, itertools.combinations(range(problem.size), 3))


def reference_triangles(problem: MMC) -> Triangles:
    """The triangles through the reference point. On ±1 entries they force M = yyᵀ, and so imply all the others."""
    at = problem.reference[0]
    require("MKM_MAX_TRIANGLES", 2 * problem.size**2, "`triangle` needs {} rows", "Use `compact`, or name none")
    others = itertools.combinations([point for point in range(problem.size) if point != at], 2)
    return Triangles.over(problem, (tuple(sorted((at, j, k))) for j, k in others))  # type: ignore[misc]


def with_sets(problem: MMC, triangles: Triangles | None) -> Model:
    """An empty model with the index sets. With no `triangles` named, it has all."""
    triangles = all_triangles(problem) if triangles is None else triangles
    labelled = np.flatnonzero(problem.data.y).tolist()
    m = pyo.ConcreteModel("mmc")
    m.POINTS = pyo.RangeSet(0, problem.size - 1, doc="points")
    m.PAIRS = pyo.Set(initialize=list(itertools.combinations(range(problem.size), 2)), dimen=2, doc="pairs i < j")
    m.CHAINS = pyo.Set(initialize=triangles.chains, dimen=3, doc="(i, j, k) with j in the middle, and i < k")
    m.TRIPLES = pyo.Set(initialize=triangles.triples, dimen=3, doc="triples i < j < k")
    m.LABELLED = pyo.Set(initialize=labelled, doc="labelled points")
    m.UNLABELLED = pyo.Set(initialize=np.flatnonzero(problem.data.y == 0).tolist(), doc="unlabelled points")
    add_row_weights(m, problem)
    return m


def symmetric(m: Model) -> dict[tuple[int, int], Expression]:
    """M's entry for any two points."""
    entries = {key: entry for (i, j), entry in m.m.items() for key in ((i, j), (j, i))}
    return entries | {(i, i): 1 for i in m.POINTS}


def add_given_labels(m: Model, problem: MMC) -> None:
    """S1: m_ij = y_i y_j among the n labelled points. S2: Σ over them of m_ij ≥ 2 - n, for each unlabelled j."""
    y = problem.data.y.tolist()
    M = symmetric(m)
    if len(m.LABELLED) > 1:
        known = list(itertools.combinations(m.LABELLED, 2))
        m.S1 = pyo.Constraint(known, rule=lambda m, i, j: M[i, j] == y[i] * y[j], doc=DOC["S1"])
    if min(y) < 0 < max(y):  # with one class labelled, S2 would exclude true labellings
        least = 2 - len(m.LABELLED)
        m.S2 = pyo.Constraint(m.UNLABELLED, rule=lambda m, j: sum(M[i, j] for i in m.LABELLED) >= least, doc=DOC["S2"])


def column_sums(m: Model, problem: MMC) -> tuple[list[Expression], list[Expression]]:
    """Σ_i m_ij for each j; and for the balance, the same with a point counted as often as the data's weights say."""
    M = symmetric(m)
    sizes = problem.multiplicity.tolist()
    plain = [sum(M[i, j] for i in m.POINTS) for j in m.POINTS]
    if problem.data.sample_weight is None:
        return plain, plain
    return plain, [sum(sizes[i] * M[i, j] for i in m.POINTS) for j in m.POINTS]


def add_links(m: Model, problem: MMC) -> None:
    if together := ties_of(problem, 1):
        m.must_link = pyo.Constraint(together, rule=lambda m, i, j: m.m[i, j] == 1, doc="the two share a cluster")
    if apart := ties_of(problem, -1):
        m.cannot_link = pyo.Constraint(
            apart, rule=lambda m, i, j: m.m[i, j] == -1, doc="the two are in different clusters"
        )


def add_relaxed_count(m: Model, problem: MMC) -> None:
    """The count limits Σ y_j. A labelled point's row of M gives that sum; with none, all of M gives its square."""
    if problem.positives is None:
        return
    low, high = (2 * count - len(problem.unlabelled) for count in problem.positives)
    (at, label) = problem.reference
    M = symmetric(m)
    if problem.data.y.any():
        row = (low, label * sum(M[at, j] for j in m.UNLABELLED), high)
    else:
        row = (max(low, -high, 0) ** 2, problem.size + 2 * sum(m.m.values()), max(-low, high) ** 2)
    m.positives = pyo.Constraint(expr=row, doc="the size of the positive cluster")


def leave_out(m: Model, problem: MMC) -> Model:
    for name in problem.without:
        if hasattr(m, name):
            m.component(name).deactivate()
    return m


def matrix(m: Model) -> np.ndarray:
    """M's current value."""
    full = np.zeros((len(m.POINTS),) * 2)
    full[np.triu_indices(len(full), 1)] = [pyo.value(item, exception=False) or 0.0 for item in m.m.values()]
    return full + full.T + np.eye(len(full))
