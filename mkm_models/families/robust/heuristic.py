"""Good solutions of the robust SVM without a proof: SVMs whose outliers lose their weight, and then exchanges."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...core.run import Run
from ...core.solving.compiler import ready
from ...data import from_arrays
from ..common.labels import Labels
from .problem import RSVM
from .reductions import Cores

MOST_ROWS = 600  # of a linear problem; beyond them the heuristic works on a sample
WORK = 1.5e9  # for an effort of 1, after which no further start is tried; about half a second
CALL_WORK = 5 * 10**5  # of a fit from Python, before its first step
STALE_STARTS = 40  # and the same after so many starts with no gain
SOFTNESS = (2.0, 1.0, 0.5, 0.25, 0.1, 0.04)  # the δ of ξ / (ξ + δ), which tends to the step loss
FAR_SHARES, NEAR_SHARES = (0.1, 0.6), (0.5, 0.95)  # of the rows in a start
TAKEN_BACK = 2  # outliers, on average
NOISE = 1.0  # the standard deviation of the logarithm of a point's weight
PROMISING = 3.0  # a start that ends within the cost of so many points of the best is improved by exchanges
REFITS = 10
EXCHANGES = 12  # points on each side of the margin that are tried
GAIN = 1e-9  # relative; a move must gain more than this


def quick_point(problem: RSVM) -> Point:
    """The classifier by the nearer class mean, or w = 0. It needs no compiled code."""
    y, costs = problem.data.y, problem.costs
    a = y * costs / np.where(y > 0, costs @ (y > 0), costs @ (y < 0))
    weights = a @ problem.data.x if problem.linear else a
    scores = problem.scores(weights)
    middle, spread = np.abs(a) @ scores / 2, a @ scores / 2
    along = [problem.point_near(weights * s / spread, -middle * s / spread) for s in (1, 3)] if spread > 0 else []
    return min([problem.trivial_point(), *along], key=problem.objective)


class Descent:
    """Fits of the SVM with other weights on the points. A weight of 0 gives the point up."""

    def __init__(self, problem: RSVM, clock: Clock) -> None:
        from ...methods.cores import search as core_search
        from ...methods.numerics import active_set, svm_state

        self.problem = problem
        self.clock = clock
        self._reduction = Cores(problem)
        self._reduction.require_fit()
        task = self._reduction.task
        self._fit_labels = active_set.fit
        self._hard = core_search.hard_cap(task)
        self._svm = svm_state.new_svm(task.gram, problem.costs, np.zeros(len(problem.data)), bias=True)
        self._seen: set[bytes] = set()

    @property
    def work(self) -> int:
        return int(self._svm.scalars.work)

    def _fit(self, caps: np.ndarray) -> np.ndarray:
        """Returns the margins."""
        y = self.problem.data.y
        self._svm.caps[:] = caps
        self._svm.scalars.work += CALL_WORK
        self._fit_labels(self._svm, y * (caps > 0), self.clock)
        return y * self._svm.f

    def _point(self) -> Point:
        return self._reduction.lift((self._svm.a.copy(), float(self._svm.scalars.bias)))

    def refit(self, point: Point) -> Point:
        """The best classifier for the points that this one keeps, and so on while that gains."""
        for _ in range(REFITS):
            kept = np.ones(len(self.problem.data), bool)
            kept[self.problem.outliers(point)] = False
            if (better := self._gain(kept, point)) is None:
                break
            point = better
        return point

    def _gain(self, kept: np.ndarray, point: Point) -> Point | None:
        if kept.tobytes() in self._seen or self.clock.expired:
            return None
        self._seen.add(kept.tobytes())
        self._fit(kept * (self._hard if self.problem.is_step else self.problem.costs))
        found = self._point()
        return found if self.problem.objective(found) < self.problem.objective(point) * (1 - GAIN) else None

    def start(self, shares: np.ndarray, skipped: int = 0, noise: np.ndarray | float = 1.0) -> Point:
        """From the SVM in which the points have these shares of their weight.

        The softest losses lead every start to the same place, so some can be `skipped`, and the costs given `noise`.
        """
        costs, margins = noise * self.problem.costs, self._fit(shares * self.problem.costs)
        for softness in SOFTNESS[skipped:] if self.problem.is_step else ():
            margins = self._fit(costs * softness / (np.maximum(1 - margins, 0) + softness) ** 2)
        return self.refit(self._point())

    def _moves(self, point: Point) -> Iterator[np.ndarray]:
        """Take back one of the nearest outliers, or give up one of the kept points that are nearest to being one."""
        margins, kept = self.problem.margins(point), np.ones(len(self.problem.data), bool)
        kept[self.problem.outliers(point)] = False
        order = np.argsort(margins)
        for j in [*order[~kept[order]][::-1][:EXCHANGES], *order[kept[order]][:EXCHANGES]]:
            yield kept ^ (np.arange(len(kept)) == j)

    def exchange(self, point: Point) -> Point:
        while better := next(filter(None, (self._gain(kept, point) for kept in self._moves(point))), None):
            point = self.refit(better)
        return point


def _on_sample(problem: RSVM, rng: np.random.Generator) -> RSVM:
    """Fewer rows of each class, which are as heavy together as the class."""
    y, chosen, weights = problem.data.y, [], []
    for members in (np.flatnonzero(y < 0), np.flatnonzero(y > 0)):
        sample = rng.permutation(members)[: math.ceil(MOST_ROWS * len(members) / len(y))]
        chosen.append(sample)
        weights.append(
            problem.row_weights[sample] * problem.row_weights[members].sum() / problem.row_weights[sample].sum()
        )
    rows = np.concatenate(chosen)
    return replace(
        problem,
        data=from_arrays(problem.data.x[rows], y[rows], sample_weight=np.concatenate(weights)),
        class_weight=None,
    )


def good_point(problem: RSVM, run: Run, effort: float = 1.0) -> Point:
    """The first start is the usual SVM, and with no effort the only one. The others are SVMs on some of the rows."""
    best, rng = quick_point(problem), np.random.default_rng(run.seed)
    if run.start is not None:
        best = min(best, problem.point_near(run.start.weights, run.start.bias), key=problem.objective)
    if not ready(run, Labels.load):
        return best
    if problem.linear and len(problem.data) > MOST_ROWS + 2:
        found = good_point(_on_sample(problem, rng), run, effort)
        return min(best, problem.point_near(found.weights, found.bias), key=problem.objective)
    descent, size, gained_at = Descent(problem, run.clock), len(problem.data), 0
    for count in itertools.count():
        shares = (rng.random(size) < rng.uniform(*FAR_SHARES)) * 1.0 if count else np.ones(size)
        if count % 2:  # near the best point: most of the rows that it keeps, and a few of the others
            shares, given_up = (rng.random(size) < rng.uniform(*NEAR_SHARES)) * 1.0, problem.outliers(best)
            shares[given_up] = rng.random(len(given_up)) < TAKEN_BACK / max(1, len(given_up))
        noise = rng.lognormal(sigma=NOISE, size=size)
        found = descent.start(shares, int(rng.integers(len(SOFTNESS))), noise) if count else descent.start(shares)
        if effort and problem.objective(found) < problem.objective(best) + PROMISING * problem.costs.mean():
            found = descent.exchange(found)
        if problem.objective(found) < problem.objective(best) * (1 - GAIN):
            best, gained_at = found, count
        if run.clock.expired or descent.work > effort * WORK or count > gained_at + effort * STALE_STARTS:
            break
    return best
