"""The method `dual` for the support vector machine: Eq. 7 by a dense interior-point method, certified by its gap."""

import math

import numpy as np

from ...clock import Clock
from ...limits import TINY
from ...methods.numerics.boxqp import LIKE_ORDER, margin_duals, margin_duals_of_factor
from ...methods.numerics.smo import pairwise_duals
from ..common.convex import ACCURACY, Certified
from .problem import SVM

HARD_CAP = 1e9  # stands in for C = ∞, over the kernel's mean diagonal
SHARPER = 0.01  # the share of the usual gap at which to stop, since the last steps are cheap


def _mean_diagonal(problem: SVM) -> float:
    if problem.linear:
        return float(np.vdot(problem.signed_rows, problem.signed_rows)) / len(problem.data)
    return float(problem.gram.diagonal().mean())


def solve_dual(problem: SVM, found: Certified, clock: Clock) -> None:
    y = problem.data.y
    caps = problem.c * problem.row_weights
    if math.isinf(problem.c):
        caps = np.full(len(y), HARD_CAP / max(_mean_diagonal(problem), TINY))
    if problem.linear:  # it needs no N x N matrix
        iterates = margin_duals_of_factor(problem.signed_rows, caps, y)
    elif not clock.allows_decomposing(int(LIKE_ORDER * len(y))):
        iterates = pairwise_duals(problem.gram, caps, y)
    else:
        iterates = margin_duals(problem.gram * np.outer(y, y), caps, y)
    for a in iterates:
        found.steps += 1
        found.offer(problem, problem.point_with(problem.from_dual(a)), a)
        if clock.expired or found.within(SHARPER * ACCURACY):
            break
