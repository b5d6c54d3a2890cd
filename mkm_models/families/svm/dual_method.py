"""The method `dual` for the support vector machine: Eq. 7 by a dense interior-point method, certified by its gap."""

import math

import numpy as np

from ...clock import Clock
from ...methods.numerics.boxqp import margin_duals, margin_duals_of_factor
from ..common.convex import ACCURACY, Certified
from .problem import SVM

HARD_CAP = 1e9  # stands in for C = ∞, over the kernel's mean diagonal


def solve_dual(problem: SVM, found: Certified, clock: Clock) -> None:
    y, cap = problem.data.y, problem.c * problem.row_weights
    if problem.linear:  # no N x N matrix
        factor = problem.signed_rows
        size = float(np.vdot(factor, factor)) / len(y)
    else:
        size = problem.gram.diagonal().mean()
    if math.isinf(problem.c):
        cap = np.full(len(y), HARD_CAP / max(size, 1e-200))
    steps = (
        margin_duals_of_factor(factor, cap, y)
        if problem.linear
        else margin_duals(problem.gram * np.outer(y, y), cap, y)
    )
    for a in steps:
        found.steps += 1
        found.offer(problem, problem.point_with(problem.from_dual(a)), a)
        if clock.expired or found.within(ACCURACY / 100):
            break
