"""From a relaxed matrix, or from the data alone, to a good feasible clustering."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...core.run import Run
from ...limits import EPSILON, TINY
from ...methods.numerics.spectral import graph_scores, top_vectors
from .problem import MMC

SEARCH_SHARE = 0.3  # of the time left, where a model is solved afterwards
EIGENVECTORS = 2  # of the kernel, as starts
HYPERPLANES = 40  # random starts

# The tabu search.
LEAST_RIDGE = 0.02  # of the least-squares margin, over the kernel's mean diagonal
STEPS_A_POINT = 3
MOST_STEPS = 400
LEAST_TENURE = 2  # steps for which a flipped point may not flip back
POINTS_A_TENURE = 6  # for each so many points, the longest tenure is one step more

# The descent with exact objectives. Its *effort* is the number of QPs for each kind of move.
EFFORT = 4e8  # over N³
LEAST_EFFORT = 2
MOST_EFFORT = 24
EFFORT_A_DESCENT = 12  # for each so much effort, one more labelling is descended from
EFFORT_A_DESCENT_IF_LUMPY = 2  # with weights or repeated rows, which the tabu search does not see
GAIN = 1e-7  # relative; a move must gain more than this
SHARPEN_UP_TO = 100  # points, for which the answer's margin is computed to the last digit
FIXED = -1  # in place of the twins of a point whose label is given


def repair(problem: MMC, scores: np.ndarray) -> np.ndarray:
    """The signs of `scores`, with the given labels kept and the least certain points moved to meet the balance."""
    if problem.data.y.any() or problem.symmetric:
        return problem.rules.near(scores if scores @ problem.data.y >= 0 else -scores)
    either_way = [problem.rules.near(scores), problem.rules.near(-scores)]
    return max(either_way, key=lambda labels: abs(labels @ scores))


def plain_rounding(problem: MMC, m: np.ndarray) -> Point:
    """The paper's rounding: the signs of M's top eigenvector, repaired."""
    return problem.point_with(repair(problem, top_vectors(m, 1)[0]))


def _tabu(problem: MMC, starts: np.ndarray, clock: Clock) -> np.ndarray:
    """Tabu search on the least-squares margin yᵀ(K + εI)⁻¹y, so that a flip costs O(N) and not a QP.

    There is a walk for each row of `starts`. Returns the best labelling of each, the best first.
    """
    size = problem.size
    fewest, most = problem.rules.reach(np.ones(size))
    leeway = 1 if fewest == most else 0  # with one size allowed, a swap passes through its neighbour
    ridge = max(1 / (2 * problem.caps.mean()), LEAST_RIDGE * problem.gram.diagonal().mean(), TINY)
    form = np.linalg.inv(problem.gram / ridge + np.eye(size)) - 1 / size

    labels = starts.astype(float)
    walks = np.arange(len(labels))
    half_gradient = labels @ form
    value = (half_gradient * labels).sum(axis=1)
    tabu_until = np.tile(np.where(problem.rules.given != 0, np.inf, 0), (len(labels), 1))
    best = labels.copy()
    best_score = np.full(len(labels), np.inf)
    for step in range(min(STEPS_A_POINT * size, MOST_STEPS)):
        positives = (labels > 0).sum(axis=1)
        is_balanced = (positives >= fewest) & (positives <= most)
        split_pairs = np.maximum(1, positives * (size - positives))
        score = np.where(is_balanced, value / split_pairs, np.inf)
        best[score < best_score] = labels[score < best_score]
        best_score = np.minimum(score, best_score)

        change = 4 * (form.diagonal() - labels * half_gradient)  # in the value, by each flip
        positives_after = positives[:, None] - labels
        allowed = (tabu_until <= step) & (positives_after >= fewest - leeway) & (positives_after <= most + leeway)
        chosen = np.where(allowed, change, np.inf).argmin(axis=1)
        moves = allowed[walks, chosen]  # False for a walk that has no flip left
        value += moves * change[walks, chosen]
        half_gradient -= (2 * moves * labels[walks, chosen])[:, None] * form[chosen]
        labels[walks, chosen] *= np.where(moves, -1, 1)
        tenure = LEAST_TENURE + (walks + step) % (LEAST_TENURE + size // POINTS_A_TENURE)
        tabu_until[walks, chosen] = np.maximum(tabu_until[walks, chosen], step + tenure)
        if clock.expired:
            break
    return best[np.argsort(best_score, kind="stable")].astype(int)


def starts(
    problem: MMC, clock: Clock, rng: np.random.Generator, count: int, m: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Roundings of `m`, or without it spectral labellings; then the best `count` of a tabu search from them."""
    scores: Iterable[np.ndarray]
    if m is None:
        eigenvectors = top_vectors(problem.gram, EIGENVECTORS)
        scores = itertools.chain(eigenvectors, graph_scores(problem.gram, problem.data.y, clock))
        embedding = problem.gram
    else:
        values, vectors = np.linalg.eigh(m)
        scores = [vectors[:, -1]]
        embedding = vectors * np.sqrt(np.maximum(values, 0))

    spectral = []
    for score in scores:
        spectral.append(repair(problem, score))
        yield spectral[-1]
        if clock.expired:
            return
    random_scores = embedding @ rng.normal(size=(problem.size, HYPERPLANES))
    found = spectral + [repair(problem, score) for score in random_scores.T]
    yield from found[len(spectral) : count // 2]

    if clock.expired or not clock.allows_decomposing(problem.size):
        return
    distinct = {(labels * labels[0]).tobytes(): labels for labels in _tabu(problem, np.array(found), clock)}
    for labels in list(distinct.values())[:count]:
        yield repair(problem, labels.astype(float)) if problem.rules.broken(labels) else labels


class _Tried(NamedTuple):
    objective: float
    point: Point


class Candidates:
    """Keeps the labelling with the lowest true objective among all that it is shown."""

    def __init__(self, problem: MMC, clock: Clock, seed: int = 0) -> None:
        self.problem = problem
        self.clock = clock
        self.rng = np.random.default_rng(seed)
        self.tried: dict[bytes, _Tried] = {}
        self.effort = int(np.clip(EFFORT / problem.size**3, LEAST_EFFORT, MOST_EFFORT))
        self._distinct_row = np.unique(problem.data.x, axis=0, return_inverse=True)[1].ravel()  # of each point

    def _best_first(self) -> list[_Tried]:
        return sorted(self.tried.values(), key=lambda tried: tried.objective)

    @property
    def best(self) -> Point:
        return self._best_first()[0].point

    @property
    def objective(self) -> float:
        return min((tried.objective for tried in self.tried.values()), default=math.inf)

    @property
    def point(self) -> Point | None:
        """The best one as it is reported, or None if none is feasible."""
        if math.isinf(self.objective):
            return None
        problem = self.problem
        best = self.best
        if problem.size <= SHARPEN_UP_TO and problem.soft:
            labels = np.asarray(best.labels)
            multipliers = problem.multipliers(np.outer(labels, labels), accuracy=EPSILON)
            best = Point(multipliers * labels, 0.0, labels)
        return problem.presented(best)

    def offer(self, labels: np.ndarray) -> _Tried | None:
        """Fit the labels, unless that has been done. The result is None if there is no time for it."""
        if self.problem.symmetric:
            labels = labels * labels[0]
        key = labels.tobytes()
        if key not in self.tried:
            if self.clock.expired and self.tried:
                return None
            point = self.problem.point_with(labels, self.clock)
            self.tried[key] = _Tried(self.problem.value_if_feasible(point), point)
        return self.tried[key]

    def explore(self, m: np.ndarray | None = None) -> None:
        """Try roundings of `m`, or without it spectral and random starts; then search from the best of them."""
        for labels in starts(self.problem, self.clock, self.rng, self.effort, m):
            self.offer(labels)
        has_repeats = self._distinct_row.max() + 1 < self.problem.size
        is_lumpy = self.problem.is_weighted or has_repeats
        descents = 1 + self.effort // (EFFORT_A_DESCENT_IF_LUMPY if is_lumpy else EFFORT_A_DESCENT)
        for tried in self._best_first()[:descents]:
            self._descend(tried)

    def _moves(self, point: Point) -> Iterator[np.ndarray]:
        """Relabelling by the classifier, then flips and swaps of the points that hold the margin back most."""
        problem = self.problem
        leader = problem.rules.leader
        y = np.asarray(point.labels)
        yield repair(problem, problem.gram @ point.weights)

        # Twins are equal rows with the same label, and move together. One of each kind stands for them.
        twins = np.where(problem.rules.given == 0, 2 * self._distinct_row + (y > 0), FIXED)
        own_multiplier = np.bincount(self._distinct_row, np.abs(point.weights))[self._distinct_row]
        margin_by_others = problem.margins(point) - own_multiplier * problem.gram.diagonal()
        by_twins = {twins[j]: j for j in np.argsort(margin_by_others, kind="stable") if twins[j] != FIXED}
        worst_first = list(by_twins.values())

        flip_count = self.effort // 2
        swapped_a_side = max(1, math.isqrt(flip_count))
        negative = [j for j in worst_first if y[j] < 0][:swapped_a_side]
        positive = [j for j in worst_first if y[j] > 0][:swapped_a_side]
        flips = [[j] for j in worst_first[:flip_count]]
        swaps = [[i, j] for i in negative for j in positive]
        for chosen in flips + swaps:
            with_twins = np.isin(twins, twins[chosen])
            with_groups = np.isin(leader, leader[with_twins])
            labels = np.where(with_groups, -y, y)
            if not problem.rules.broken(labels):
                yield labels

    def _descend(self, best: _Tried) -> None:
        """Take the first move that gains, again and again."""
        for _ in range(2 * self.effort):
            for labels in self._moves(best.point):
                tried = self.offer(labels)
                if tried is not None and tried.objective < best.objective * (1 - GAIN):
                    best = tried
                    break
            else:
                return


def searched(problem: MMC, run: Run) -> Candidates:
    """The heuristic as the first stage of a run."""
    run.say("searching for a good clustering")
    found = Candidates(problem, run.clock.share(SEARCH_SHARE), run.seed)
    if run.start is not None:
        found.offer(repair(problem, np.asarray(run.start.labels, dtype=float)))
    found.explore()
    found.clock = run.clock
    run.trace.note(found.objective)
    return found
