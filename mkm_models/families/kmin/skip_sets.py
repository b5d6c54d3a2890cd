"""`lmkm --skip` on few rows, by trying every way to skip.

The objective is the least, over ways σ to take a weight of M off the rows, of the sum of the K - M largest losses under
the weights that are left. The best σ takes the largest losses first, so it takes some rows whole and at most one in
part. For each such σ the problem is a convex `lmkm`, and the least of their dual bounds is a bound on the whole.

Boxes are slow where a row is skipped in part, or losses tie, since no one height of their ramps is then exact.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.family import Method
from ...core.run import Run
from ...limits import ROUNDING
from ..common.convex import Certified
from .dual_method import solve_dual
from .problem import LMKM

MOST_WAYS = 2000  # each takes some milliseconds
MOST_ROWS = 200


def solve_reweighted(problem: LMKM, weights: np.ndarray, k: int, clock: Clock) -> Certified:
    """The convex problem in which the rows have these weights, and none is skipped."""
    found = Certified()
    solve_dual(LMKM(replace(problem.data, sample_weight=weights), k), found, clock, None)
    return found


def _ways_to_skip(weights: np.ndarray, amount: float, first: int = 0) -> Iterator[np.ndarray]:
    """The weights that are left. Rows from `first` on may go whole, and any one row may make up the rest."""
    for row in np.flatnonzero(weights).tolist():
        left = weights.copy()
        if math.isclose(weights[row], amount, rel_tol=ROUNDING):
            left[row] = 0
            if row >= first:  # or else this way comes in another order
                yield left
        elif weights[row] > amount:
            left[row] -= amount
            yield left
        elif row >= first:
            left[row] = 0
            yield from _ways_to_skip(left, amount - weights[row], row + 1)


def has_few_ways(problem: LMKM) -> bool:
    """Decided by an upper bound: the sets of rows that could go whole, times the rows that could make up the rest."""
    size = len(problem.data)
    if not problem.skip or size > MOST_ROWS:
        return False
    most_whole = int((np.sort(problem.row_weights).cumsum() < problem.skip).sum())
    return size * sum(math.comb(size, count) for count in range(most_whole + 1)) <= MOST_WAYS


def _enumerate(problem: LMKM, run: Run) -> Attempt:
    run.say("trying every way to skip")
    attempt = Attempt.by_method(problem, "enumeration", run.start, lazy_model=True)
    bound = math.inf
    for weights in _ways_to_skip(problem.row_weights.astype(float), problem.skip):
        if run.clock.expired:
            attempt.cut_short = True
            return attempt
        found = solve_reweighted(problem, weights, problem.k - problem.skip, run.clock)
        attempt.offer(found.point)
        bound = min(bound, found.bound)
    attempt.prove(bound)
    return attempt


ENUMERATION = Method("enumeration", _enumerate)
