"""The hard margin where the dual method finds none: a proof that there is none, or else the margin after all."""

import numpy as np

from ...clock import Clock
from ...methods.numerics.separation import hulls_meet, rows_cancel, widest_margin
from ..common.convex import Certified
from ..common.hard_margin import exact_coordinates
from .problem import SVM

MOST_FEATURES = 500  # of the dense linear programs and least-squares problems


def inseparable(problem: SVM, clock: Clock) -> bool:
    """True only with a proof."""
    x = problem.data.x
    y = problem.data.y
    if {row.tobytes() for row in x[y > 0] + 0.0} & {row.tobytes() for row in x[y < 0] + 0.0}:
        return True
    if problem.kernel == "rbf":  # it separates any distinct points
        return False
    if problem.kernel == "poly":  # its monomials would be rounded
        exact = exact_coordinates(problem)
        return exact is not None and rows_cancel(y[:, None] * exact, clock)
    x = x if problem.linear else problem.gram
    return x.shape[1] <= MOST_FEATURES and hulls_meet(x, y, clock)


def offer_widest_margin(problem: SVM, found: Certified, clock: Clock) -> None:
    in_time = not clock.expired and (problem.linear or clock.allows_decomposing(len(problem.data)))
    if not in_time or problem.features.shape[1] > MOST_FEATURES:
        return
    if (margin := widest_margin(problem.features, problem.data.y.astype(float), clock)) is not None:
        w, multipliers = margin
        found.offer(problem, problem.point_with(problem.weights_from(w)), np.maximum(multipliers, 0))
