"""The constraints of Xu et al. on the matrix M = yyᵀ. A model keeps m_ij for i < j; the diagonal is 1."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC

from ..limits import require
from ..problems import MMC

# A triangle inequality on the points i < j < k. Kinds 0, 1 and 2 are L1 with i, j or k in the middle; 3 is L2.
Triangle = tuple[int, int, int, int]


def start(problem: MMC) -> Any:
    m = pyo.ConcreteModel("mmc")
    m.POINTS = pyo.RangeSet(0, problem.size - 1, doc="points")
    m.PAIRS = pyo.Set(initialize=list(itertools.combinations(range(problem.size), 2)), dimen=2, doc="pairs i < j")
    return m


def entry(m: Any, i: int, j: int) -> Any:
    return 1 if i == j else m.m[min(i, j), max(i, j)]


def matrix(m: Any) -> np.ndarray:
    """M's current value."""
    full = np.zeros((len(m.POINTS),) * 2)
    full[np.triu_indices(len(full), 1)] = [pyo.value(item, exception=False) or 0.0 for item in m.m.values()]
    return full + full.T + np.eye(len(full))


def add_families(m: Any, problem: MMC) -> None:
    """L3, L4, S1 and S2, with L1 and L2 still empty."""
    size, y = problem.size, problem.data.y
    labelled = np.flatnonzero(y).tolist()
    m.L1 = pyo.Constraint(pyo.Any, doc="m_ik >= m_ij + m_jk - 1: being in one cluster is transitive")
    m.L2 = pyo.Constraint(pyo.Any, doc="m_jk >= -m_ij - m_ik - 1: there are at most two clusters")
    column = [pyo.quicksum(entry(m, i, j) for i in m.POINTS) for j in m.POINTS]
    m.L3 = pyo.Constraint(m.POINTS, rule=lambda m, j: column[j] <= size - 2, doc="there are at least two clusters")
    limit = int(problem.balance or 0)
    m.L4 = pyo.Constraint(m.POINTS, rule=lambda m, j: (-limit, column[j], limit), doc="the clusters are balanced")
    if len(labelled) > 1:

        @m.Constraint(list(itertools.combinations(labelled, 2)), doc="m_ij = y_i y_j for labelled points")
        def S1(m: Any, i: int, j: int) -> Any:
            return m.m[i, j] == int(y[i] * y[j])

    if y.min() < 0 < y.max():  # with one class labelled, S2 would exclude true labellings

        @m.Constraint(np.flatnonzero(y == 0).tolist(), doc="an unlabelled point joins some labelled point")
        def S2(m: Any, j: int) -> Any:
            return pyo.quicksum(entry(m, i, j) for i in labelled) >= 2 - len(labelled)


def leave_out(m: Any, problem: MMC) -> Any:
    for name in problem.without:
        if hasattr(m, name):
            m.component(name).deactivate()
    return m


def row_of(m: Any, triangle: Triangle) -> tuple[Any, tuple[int, int, int]]:
    """The family of a triangle inequality, and its index there. In L1 the second point is the middle one."""
    i, j, k, kind = triangle
    return (m.L2, (i, j, k)) if kind == 3 else (m.L1, [(j, i, k), (i, j, k), (i, k, j)][kind])


def add_triangles(m: Any, triangles: Iterable[Triangle]) -> None:
    pair = {key: item for (i, j), item in m.m.items() for key in ((i, j), (j, i))}
    with PauseGC():
        for triangle in triangles:
            family, (i, j, k) = row_of(m, triangle)
            if family is m.L1:
                family[i, j, k] = pair[i, j] + pair[j, k] - pair[i, k] <= 1
            else:
                family[i, j, k] = pair[i, j] + pair[j, k] + pair[i, k] >= -1


def kinds(problem: MMC) -> list[int]:
    return [0, 1, 2] * ("L1" not in problem.without) + [3] * ("L2" not in problem.without)


def all_triangles(problem: MMC) -> Iterable[Triangle]:
    require(
        "MKM_MAX_TRIANGLES",
        len(kinds(problem)) * math.comb(problem.size, 3),
        f"L1 and L2 on {problem.size} points are {{}} triangle rows",
        "Solve with --triangles lazy, use the `compact` formulation, leave them out with --without L1,L2",
    )
    wanted = kinds(problem)
    return ((*triple, kind) for triple in itertools.combinations(range(problem.size), 3) for kind in wanted)


def reference_triangles(problem: MMC) -> list[Triangle]:
    """The triangles through the reference point. On ±1 entries they force M = yyᵀ, and so imply all the others."""
    at, wanted = problem.reference[0], kinds(problem)
    require("MKM_MAX_TRIANGLES", 2 * problem.size**2, "`triangle` needs {} rows", "Use `compact` or --heuristic")
    triples = [sorted((at, j, k)) for j, k in itertools.combinations(range(problem.size), 2) if at not in (j, k)]
    return [(i, j, k, kind) for i, j, k in triples for kind in wanted]
