"""The big-M models of the S3VM."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..problems import S3VM, Bounds, Point
from . import semi
from .origin import assign


def _rows(m: Any, if_positive: Any, if_negative: Any) -> None:
    @m.Constraint(m.UNLABELLED, doc="the margin of a point in the positive class")
    def positive(m: Any, j: int) -> Any:
        return m.f[j] + if_positive[j] + m.M[j] * (1 - m.d[j]) >= 1

    @m.Constraint(m.UNLABELLED, doc="the margin of a point in the negative class")
    def negative(m: Any, j: int) -> Any:
        return -m.f[j] + if_negative[j] + m.M[j] * m.d[j] >= 1


def paper(problem: S3VM, bounds: Bounds) -> Any:
    """Eq. 21."""
    m = semi.classifier(problem, bounds)
    semi.per_row_m(m, problem, bounds, "global")
    m.xi = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of the point as a positive one")
    m.z = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of the point as a negative one")
    _rows(m, m.xi, m.z)
    return semi.minimise(m, problem, pyo.quicksum(m.xi[j] + m.z[j] for j in m.UNLABELLED))


def compact(problem: S3VM, bounds: Bounds) -> Any:
    """Eq. 21 with one slack a point, since only one of its two rows is ever in force, and an M for each point."""
    m = semi.classifier(problem, bounds)
    semi.per_row_m(m, problem, bounds, "per-row")
    m.xi = pyo.Var(m.UNLABELLED, domain=pyo.NonNegativeReals, doc="hinge loss of each unlabelled point")
    _rows(m, m.xi, m.xi)
    return semi.minimise(m, problem, pyo.quicksum(m.xi.values()))


def encode(m: Any, point: Point) -> None:
    f, d = semi.encode(m, point)
    big = np.array(list(m.M.values()))
    as_positive, as_negative = np.maximum(0, 1 - f - big * (1 - d)), np.maximum(0, 1 + f - big * d)
    if hasattr(m, "z"):
        assign(m.z, as_negative)
    assign(m.xi, as_positive if hasattr(m, "z") else np.maximum(as_positive, as_negative))
