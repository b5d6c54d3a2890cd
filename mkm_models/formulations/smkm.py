"""The big-M models of SMKM."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..blocks import subset_sums, sum_largest
from ..problems import SMKM, Bounds, Point
from . import semi
from .origin import assign_largest


def _printed(problem: SMKM, bounds: Bounds, largest: Callable[[Any, int], Any]) -> Any:
    """The K largest of the 2U printed rows are those that M lifts, so the printed objective is ours plus C K M."""
    m = semi.classifier(problem, bounds)
    semi.one_m(m, problem, bounds)
    alpha = [m.f[j] + m.M * (1 - m.d[j]) for j in m.UNLABELLED]
    beta = [-m.f[j] + m.M * m.d[j] for j in m.UNLABELLED]
    m.worst = largest(alpha + beta, problem.k)
    return semi.minimise(m, problem, m.worst.total - problem.k * m.M)


def paper(problem: SMKM, bounds: Bounds) -> Any:
    """Eq. 23, less the constant C K M."""
    return _printed(problem, bounds, sum_largest)


def enumerated(problem: SMKM, bounds: Bounds) -> Any:
    """Eq. 22 with Eq. 10's subsets, less the constant C K M."""
    return _printed(problem, bounds, subset_sums)


def compact(problem: SMKM, bounds: Bounds) -> Any:
    """One loss a point: -f_j if d_j = 1 and f_j if d_j = 0. M pushes the other row down, so there is no constant."""
    m = semi.classifier(problem, bounds)
    semi.per_row_m(m, problem, bounds, "per-row")
    if_positive = {j: -m.f[j] - m.M[j] * (1 - m.d[j]) for j in m.UNLABELLED}
    if_negative = {j: m.f[j] - m.M[j] * m.d[j] for j in m.UNLABELLED}
    m.worst = sum_largest(if_positive, problem.k, floor=if_negative)
    return semi.minimise(m, problem, m.worst.total)


def encode_paper(m: Any, point: Point) -> None:
    f, d = semi.encode(m, point)
    assign_largest(m.worst, np.concatenate([f + m.M.value * (1 - d), -f + m.M.value * d]), m.origin.problem.k)


def encode_compact(m: Any, point: Point) -> None:
    f, d = semi.encode(m, point)
    big = np.array(list(m.M.values()))
    assign_largest(m.worst, np.maximum(-f - big * (1 - d), f - big * d), m.origin.problem.k)
