"""From a relaxed matrix, or from the data alone, to a good feasible clustering."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...core.run import Run
from ...limits import EPSILON
from ...methods.numerics.spectral import graph_scores, top_vectors
from .problem import MMC

SEARCH_SHARE = 0.3  # of the time left, where a model is solved afterwards
HYPERPLANES = 40  # random starts
MOST_STEPS = 400  # of the tabu search
SHARPEN_UP_TO = 100  # points, for which the answer's margin is computed to the last digit
LEAST_RIDGE = 0.02  # of the least-squares margin, over the kernel's mean diagonal
EFFORT, LEAST_EFFORT, MOST_EFFORT = 4e8, 2, 24  # over N³, the QPs for each kind of move


def repair(problem: MMC, scores: np.ndarray) -> np.ndarray:
    """The signs of `scores`, with the given labels kept and the least certain points moved to meet the balance."""
    if problem.data.y.any() or problem.symmetric:
        return problem.rules.near(scores if scores @ problem.data.y >= 0 else -scores)
    return max((problem.rules.near(side * scores) for side in (1, -1)), key=lambda labels: abs(labels @ scores))


def plain_rounding(problem: MMC, m: np.ndarray) -> Point:
    """The paper's rounding: the signs of M's top eigenvector, repaired."""
    return problem.point_with(repair(problem, top_vectors(m, 1)[0]))


def _tabu(problem: MMC, starts: np.ndarray, steps: int, clock: Clock) -> np.ndarray:
    """Tabu search on the least-squares margin yᵀ(K + εI)⁻¹y, a row for each start. A flip costs O(N), not a QP."""
    size, (fewest, most) = problem.size, problem.rules.reach(np.ones(problem.size))
    ridge = max(0.5 / problem.caps.mean(), LEAST_RIDGE * problem.gram.diagonal().mean(), 1e-300)
    inverse = np.linalg.inv(problem.gram / ridge + np.eye(size)) - 1 / size
    y, everyone = starts.astype(float), np.arange(len(starts))
    pull, free_at = y @ inverse, np.tile(np.where(problem.rules.given != 0, np.inf, 0), (len(y), 1))
    value, best, lowest = (pull * y).sum(axis=1), y.copy(), np.full(len(y), np.inf)
    for step in range(steps):
        count = (y > 0).sum(axis=1)
        score = np.where((count >= fewest) & (count <= most), value / np.maximum(1, count * (size - count)), np.inf)
        best[score < lowest], lowest = y[score < lowest], np.minimum(score, lowest)
        change, after = 4 * (inverse.diagonal() - y * pull), count[:, None] - y
        room = 1 if fewest == most else 0  # with one size allowed, a swap passes through its neighbour
        allowed = (free_at <= step) & (after >= fewest - room) & (after <= most + room)
        at = np.where(allowed, change, np.inf).argmin(axis=1)
        moved = allowed[everyone, at]
        value += moved * change[everyone, at]
        pull -= (2 * moved * y[everyone, at])[:, None] * inverse[at]
        y[everyone, at] *= 1 - 2 * moved
        free_at[everyone, at] = np.maximum(free_at[everyone, at], step + 2 + (everyone + step) % (2 + size // 6))
        if clock.expired:
            break
    return best[np.argsort(lowest, kind="stable")].astype(int)


def starts(
    problem: MMC, clock: Clock, rng: np.random.Generator, count: int, m: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Roundings of `m`, or without it spectral labellings; then the best `count` of a tabu search from them."""
    if m is None:
        scores = itertools.chain(top_vectors(problem.gram, 2), graph_scores(problem.gram, problem.data.y, clock))
        source = problem.gram
    else:
        values, vectors = np.linalg.eigh(m)
        scores, source = itertools.chain([vectors[:, -1]]), vectors * np.sqrt(np.maximum(values, 0))
    found = []
    for score in scores:
        found.append(repair(problem, score))
        yield found[-1]
        if clock.expired:
            return
    found += [repair(problem, score) for score in (source @ rng.normal(size=(problem.size, HYPERPLANES))).T]
    yield from found[len(found) - HYPERPLANES : count // 2]
    if not clock.expired and clock.allows_decomposing(problem.size):
        searched = _tabu(problem, np.array(found), min(3 * problem.size, MOST_STEPS), clock)
        for labels in list({(labels * labels[0]).tobytes(): labels for labels in searched}.values())[:count]:
            yield repair(problem, labels * 1.0) if problem.rules.broken(labels) else labels


class Candidates:
    """Keeps the labelling with the lowest true objective among all that it is shown."""

    def __init__(self, problem: MMC, clock: Clock, seed: int = 0) -> None:
        self.problem, self.clock, self.rng = problem, clock, np.random.default_rng(seed)
        self.tried: dict[bytes, tuple[float, Point]] = {}
        self.effort = int(np.clip(EFFORT / problem.size**3, LEAST_EFFORT, MOST_EFFORT))
        self._distinct_row = np.unique(problem.data.x, axis=0, return_inverse=True)[1].ravel()

    @property
    def best(self) -> Point:
        return min(self.tried.values(), key=lambda pair: pair[0])[1]

    @property
    def point(self) -> Point | None:
        """The best one as it is reported, or None if none is feasible."""
        if math.isinf(self.objective):
            return None
        problem, best, y = self.problem, self.best, np.asarray(self.best.labels)
        if problem.size <= SHARPEN_UP_TO and problem.soft:
            best = Point(problem.multipliers(np.outer(y, y), accuracy=EPSILON) * y, 0.0, y)
        return problem.presented(best)

    @property
    def objective(self) -> float:
        return min((value for value, _ in self.tried.values()), default=math.inf)

    def offer(self, labels: np.ndarray) -> float:
        labels = labels * labels[0] if self.problem.symmetric else labels
        if (key := labels.tobytes()) not in self.tried:
            if self.clock.expired and self.tried:
                return math.inf
            point = self.problem.point_with(labels, self.clock)
            self.tried[key] = (math.inf if self.problem.infeasibility(point) else self.problem.objective(point), point)
        return self.tried[key][0]

    def explore(self, m: np.ndarray | None = None) -> None:
        """Try roundings of `m`, or without it spectral and random starts; then search from the best of them."""
        for labels in starts(self.problem, self.clock, self.rng, self.effort, m):
            self.offer(labels)
        is_lumpy = self.problem.is_weighted or self._distinct_row.max() + 1 < self.problem.size
        descents = 1 + self.effort // (2 if is_lumpy else 12)  # the tabu search sees neither weights nor repeats
        for _, point in sorted(self.tried.values(), key=lambda pair: pair[0])[:descents]:
            self._descend(point)

    def _moves(self, point: Point) -> Iterator[np.ndarray]:
        """Relabelling by the classifier, then flips and swaps of the points that hold the margin back most."""
        problem, y = self.problem, point.labels
        assert y is not None
        yield repair(problem, problem.gram @ point.weights)
        twins = np.where(problem.rules.given == 0, 2 * self._distinct_row + (y > 0), -1)  # equal rows move together
        own_weight = np.bincount(self._distinct_row, np.abs(point.weights))[self._distinct_row]
        alone = problem.margins(point) - own_weight * problem.gram.diagonal()
        order = list({twins[at]: at for at in np.argsort(alone, kind="stable") if twins[at] >= 0}.values())
        few = max(1, math.isqrt(self.effort // 2))
        sides = [[at for at in order if y[at] == side][:few] for side in (-1, 1)]
        for chosen in [*([at] for at in order[: self.effort // 2]), *([i, j] for i in sides[0] for j in sides[1])]:
            labels = y.copy()
            labels[np.isin(problem.rules.leader, problem.rules.leader[np.isin(twins, twins[chosen])])] *= -1
            if not problem.rules.broken(labels):
                yield labels

    def _descend(self, point: Point) -> None:
        value = self.offer(np.asarray(point.labels))
        for _ in range(2 * self.effort):
            better = next((labels for labels in self._moves(point) if self.offer(labels) < value * (1 - 1e-7)), None)
            if better is None:
                return
            value, point = self.tried[(better * better[0] if self.problem.symmetric else better).tobytes()]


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
