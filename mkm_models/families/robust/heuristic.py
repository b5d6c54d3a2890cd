"""Good solutions of the robust SVM without a proof: SVMs whose outliers lose their weight, and then exchanges."""

import itertools
import math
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
QUICK_MARGINS = (1, 3)  # of the class means, in `quick_point`

# When to stop, for an effort of 1.
WORK = 1.5e9  # about half a second
CALL_WORK = 5 * 10**5  # of a fit from Python, before its first step
STALE_STARTS = 40  # with no gain

# The starts.
SOFTNESS = (2.0, 1.0, 0.5, 0.25, 0.1, 0.04)  # the δ of ξ / (ξ + δ), which tends to the step loss
FAR_SHARES = (0.1, 0.6)  # the range of the share of the rows in a random start
NEAR_SHARES = (0.5, 0.95)  # and in one near the best point
TAKEN_BACK = 2  # of that point's outliers, on average
NOISE = 1.0  # the standard deviation of the logarithm of a point's weight

# The local search.
PROMISING = 3.0  # a start that ends within the cost of so many points of the best is improved by exchanges
REFITS = 10
EXCHANGES = 12  # points on each side of the margin that are tried
GAIN = 1e-9  # relative; a move must gain more than this


def quick_point(problem: RSVM) -> Point:
    """The classifier by the nearer class mean, or w = 0. It needs no compiled code."""
    y = problem.data.y
    costs = problem.costs
    shares = costs / np.where(y > 0, costs @ (y > 0), costs @ (y < 0))  # of each point in its class's mean
    weights = (y * shares) @ problem.data.x if problem.linear else y * shares
    scores = problem.scores(weights)
    middle = shares @ scores / 2
    half_distance = (y * shares) @ scores / 2
    points = [problem.trivial_point()]
    if half_distance > 0:
        for margin in QUICK_MARGINS:
            points.append(problem.point_near(weights * margin / half_distance, -middle * margin / half_distance))
    return min(points, key=problem.objective)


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
        self._hard_cap = core_search.hard_cap(task)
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

    def _kept(self, point: Point) -> np.ndarray:
        kept = np.ones(len(self.problem.data), bool)
        kept[self.problem.outliers(point)] = False
        return kept

    def refit(self, point: Point) -> Point:
        """The best classifier for the points that this one keeps, and so on while that gains."""
        for _ in range(REFITS):
            better = self._better_than(point, self._kept(point))
            if better is None:
                break
            point = better
        return point

    def _better_than(self, point: Point, kept: np.ndarray) -> Point | None:
        """The classifier for these kept points, if they are new and it is better."""
        if kept.tobytes() in self._seen or self.clock.expired:
            return None
        self._seen.add(kept.tobytes())
        self._fit(kept * (self._hard_cap if self.problem.is_step else self.problem.costs))
        found = self._point()
        return found if self.problem.objective(found) < self.problem.objective(point) * (1 - GAIN) else None

    def start(self, shares: np.ndarray, skipped: int = 0, noise: np.ndarray | float = 1.0) -> Point:
        """From the SVM in which the points have these shares of their weight.

        The softest losses lead every start to the same place, so some can be `skipped`, and the costs given `noise`.
        """
        costs = noise * self.problem.costs
        margins = self._fit(shares * self.problem.costs)
        for softness in SOFTNESS[skipped:] if self.problem.is_step else ():
            slopes = softness / (np.maximum(1 - margins, 0) + softness) ** 2  # of the soft loss, at the last fit
            margins = self._fit(costs * slopes)
        return self.refit(self._point())

    def _better_neighbour(self, point: Point) -> Point | None:
        """Take back one of the nearest outliers, or give up one of the kept points that are nearest to being one."""
        kept = self._kept(point)
        worst_first = np.argsort(self.problem.margins(point))
        nearest_outliers = worst_first[~kept[worst_first]][::-1][:EXCHANGES]
        nearest_kept = worst_first[kept[worst_first]][:EXCHANGES]
        for j in (*nearest_outliers, *nearest_kept):
            changed = kept.copy()
            changed[j] = not kept[j]
            better = self._better_than(point, changed)
            if better is not None:
                return better
        return None

    def exchange(self, point: Point) -> Point:
        """A local optimum under such changes of one point."""
        while True:
            better = self._better_neighbour(point)
            if better is None:
                return point
            point = self.refit(better)


def _on_sample(problem: RSVM, rng: np.random.Generator) -> RSVM:
    """Fewer rows of each class, which are as heavy together as the class."""
    y = problem.data.y
    weights = problem.row_weights
    samples = []
    sample_weights = []
    for members in (np.flatnonzero(y < 0), np.flatnonzero(y > 0)):
        sample = rng.permutation(members)[: math.ceil(MOST_ROWS * len(members) / len(y))]
        samples.append(sample)
        sample_weights.append(weights[sample] * weights[members].sum() / weights[sample].sum())
    rows = np.concatenate(samples)
    data = from_arrays(problem.data.x[rows], y[rows], sample_weight=np.concatenate(sample_weights))
    return replace(problem, data=data, class_weight=None)


def _random_rows(size: int, share_range: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    """1 for a row that is drawn, and 0 for the others."""
    return (rng.random(size) < rng.uniform(*share_range)).astype(float)


def _numbered_start(descent: Descent, number: int, best: Point, rng: np.random.Generator) -> Point:
    """The first is the usual SVM. Then an SVM on some rows near the best point takes turns with one on any rows."""
    size = len(descent.problem.data)
    shares = _random_rows(size, FAR_SHARES, rng) if number else np.ones(size)
    if number % 2:  # most of the rows that the best point keeps, and a few of the others
        shares = _random_rows(size, NEAR_SHARES, rng)
        given_up = descent.problem.outliers(best)
        shares[given_up] = rng.random(len(given_up)) < TAKEN_BACK / max(1, len(given_up))
    noise = rng.lognormal(sigma=NOISE, size=size)
    if number == 0:
        return descent.start(shares)
    return descent.start(shares, int(rng.integers(len(SOFTNESS))), noise)


def good_point(problem: RSVM, run: Run, effort: float = 1.0) -> Point:
    """The best of many starts, each improved by a local search. With no effort, there is one start and no search."""
    rng = np.random.default_rng(run.seed)
    best = quick_point(problem)
    if run.start is not None:
        best = min(best, problem.point_near(run.start.weights, run.start.bias), key=problem.objective)
    if not ready(run, Labels.load):
        return best
    if problem.linear and len(problem.data) > MOST_ROWS + 2:  # a sample can have one more row of each class
        found = good_point(_on_sample(problem, rng), run, effort)
        return min(best, problem.point_near(found.weights, found.bias), key=problem.objective)

    descent = Descent(problem, run.clock)
    last_gain = 0
    for number in itertools.count():
        found = _numbered_start(descent, number, best, rng)
        if effort and problem.objective(found) < problem.objective(best) + PROMISING * problem.costs.mean():
            found = descent.exchange(found)
        if problem.objective(found) < problem.objective(best) * (1 - GAIN):
            best = found
            last_gain = number
        if run.clock.expired or descent.work > effort * WORK or number > last_gain + effort * STALE_STARTS:
            break
    return best
