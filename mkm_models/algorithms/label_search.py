"""Branch on labels, and bound by the SVM on the points labelled so far (Chapelle, Sindhwani and Keerthi, 2006).

The tree is searched depth first, again and again, below a threshold that rises to the incumbent's value. Each finished
pass proves its threshold, so a search that is stopped has a useful bound, and a poor incumbent cannot lead it astray.
The thresholds are chosen so that each pass costs a few times the last, which keeps the repeated work small.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ..clock import Clock
from . import active_set, label_tree
from .active_set import BIAS, LABELLED, WORK, Machine
from .groups import groups_of
from .label_tree import BALANCE_LEAF, EXHAUSTED, FOUND, NODES, NOTED, NOTED_POINTS, Tree
from .labelling import Labelling, TreeLog

# The true objective from a = λ ∘ y, b and y; inf if they are not feasible.
Judge = Callable[[np.ndarray, float, np.ndarray], float]
Watch = Callable[[float, float, int], None]  # of the incumbent's value, the bound and the nodes

SLICE = 10**8  # work between two looks at the clock: a few hundredths of a second
FIRST_SHARE = 0.2  # of the way from the bound to the incumbent, for each of the first two thresholds
OVERSHOOT, LEAST_PASS = 200, 10**9  # a pass that costs this many times the last, and this much, is begun again lower
GROWTH = 5.0  # of the work from one pass to the next
LAST_GROWTH = 25.0  # the final pass is started as soon as it looks to cost at most this many times the last one
ALTERNATIONS = 20  # of fitting the labels and labelling by the fit
NOTES, NOTED_MULTIPLIERS = 1 << 14, 1 << 20  # that the compiled search can hold for a certificate before it pauses


class LabelSearch:
    """`objective` is the least value that `judge` has given, and `bound` is valid at all times."""

    def __init__(self, task: Labelling, judge: Judge, gap: float, watch: Watch, log: TreeLog | None = None) -> None:
        self.task, self.judge, self.gap, self.watch = task, judge, gap, watch
        self.log = log  # has the tree of the last pass, in preorder
        self.objective, self.bound, self.nodes = math.inf, task.constant, 0
        self.finished = False  # the tree is exhausted, so more work cannot change the answer
        self._machine, self._tree = _machine(task), _tree(task, log is not None)
        self._whole_range = self._tree.groups.least.copy(), self._tree.groups.most.copy()
        self._tried: set[bytes] = set()
        self._passes: list[tuple[float, int]] = []  # the threshold and the work of each finished pass

    @property
    def work(self) -> int:
        return int(self._machine.counts[WORK])

    def _fit(self, labels: np.ndarray, clock: Clock) -> None:
        """Solve the SVM on the points that have a label, from nothing."""
        s, points = self._machine, np.flatnonzero(labels)
        s.y[:], s.a[:], s.f[:], s.is_free[:], s.numbers[:] = labels, 0, self.task.offset, False, 0
        s.labelled[: len(points)], s.counts[active_set.FREE], s.counts[LABELLED] = points, 0, len(points)
        steps = 1 + SLICE // len(labels) ** 2 + label_tree.LEAST_STEPS // 10
        for _ in range(1 + (label_tree.LEAST_STEPS + label_tree.STEPS_A_POINT * len(points)) // steps):
            if active_set.solve(s, math.inf, steps) or clock.expired:
                break

    def _offer(self) -> float:
        """Judge the machine's classifier, with the labels that suit it best."""
        s = self._machine
        value = self.judge(s.a.copy(), float(s.numbers[BIAS]), self.task.rules.near(s.f))
        self.objective = min(self.objective, value)
        self.watch(self.objective, self.bound, self.nodes)
        return value

    def supervised_scores(self, clock: Clock) -> np.ndarray:
        """f of the SVM on the given labels alone. Its value is the first bound."""
        self._fit(self.task.rules.given, clock)
        self._raise_bound(active_set.safe_value(self._machine))
        return self._machine.f.copy()

    def try_starts(self, starts: Iterable[np.ndarray], clock: Clock) -> None:
        """From each vector of scores: fit its labels, label by the fit, and so on while that gives new labels."""
        for scores in starts:
            for _ in range(ALTERNATIONS):
                labels = self.task.rules.near(scores)
                if labels.tobytes() in self._tried or (clock.expired and self._tried):
                    break
                self._tried.add(labels.tobytes())
                self._fit(labels, clock)
                self._offer()
                scores = self._machine.f
            if clock.expired:
                return

    def _cutoff(self, relative: bool = False) -> float:
        """In the dual's units: a node at or above this cannot improve on the incumbent by more than the gap."""
        size = abs(self.objective) if relative else max(1, abs(self.objective))
        return math.inf if math.isinf(self.objective) else self._inner(self.objective - self.gap * size)

    def _inner(self, value: float) -> float:
        return (value - self.task.constant) / self.task.scale

    def _raise_bound(self, inner: float) -> None:
        self.bound = max(self.bound, self.task.scale * inner + self.task.constant)
        self.watch(self.objective, self.bound, self.nodes)

    def _pass(self, threshold: float, until_work: float, clock: Clock, relative: bool = False) -> bool:
        """Search all nodes below the threshold and the cutoff. Returns whether that was finished."""
        s, tree = self._machine, self._tree
        self._fit(self.task.rules.given, clock)
        tree.groups.least[:], tree.groups.most[:] = self._whole_range
        tree.counts[:], tree.floor[0], before = 0, math.inf, self.nodes
        if self.log is not None:
            self.log.clear()
        while self.work < until_work and not clock.expired:
            cutoff = min(threshold, self._cutoff(relative), self._ceiling())
            stop = label_tree.explore(s, tree, cutoff, int(min(until_work, self.work + SLICE)))
            self.nodes = before + int(tree.counts[NODES])
            if self.log is not None:
                self.log.extend(self._take_notes())
            if stop == FOUND:
                self._offer()
            elif stop == EXHAUSTED:
                self._raise_bound(float(tree.floor[0]))
                self.finished = threshold >= min(self._cutoff(), self._ceiling())
                return True
            self.watch(self.objective, self.bound, self.nodes)
        return False

    def _ceiling(self) -> float:
        """No labelling's value is above that of w = 0. With a hard margin the value is Σλ, so none may pass the cap."""
        if self.task.hard:
            return float(self.task.caps.max())
        return 2 * float(self.task.caps @ (1 + np.abs(self.task.offset))) + 1

    def _take_notes(self) -> Iterator[dict[str, Any]]:
        tree, at = self._tree, 0
        for (first, label), value in zip(tree.notes[: tree.counts[NOTED]].tolist(), tree.noted_values):
            if label:
                yield {"point": first, "label": label}
            elif first == BALANCE_LEAF:
                yield {"balance": True}
            else:
                points, multipliers = tree.noted_points[at : at + first], tree.noted_multipliers[at : at + first]
                yield {"points": points.copy(), "multipliers": multipliers.copy(), "value": float(value)}
                at += first
        tree.counts[NOTED] = tree.counts[NOTED_POINTS] = 0

    def dive(self, work: float, clock: Clock) -> None:
        """A pass with no threshold. It finishes an easy problem, and may improve the incumbent of a hard one."""
        if not self.finished:
            self._pass(math.inf, self.work + work, clock, relative=True)

    def _next_threshold(self) -> float:
        """The logarithm of the work is about linear in the threshold."""
        proven, cutoff = self._inner(self.bound), min(self._cutoff(), self._ceiling())
        doubled = 2 * proven + 1 / (self._machine.diagonal.max() or 1.0)
        if len(self._passes) < 2:
            return min(proven + FIRST_SHARE * (cutoff - proven), doubled)
        (earlier, earlier_work), (last, last_work) = self._passes[-2:]
        slope = max(math.log(last_work / earlier_work), math.log(GROWTH) / 2) / max(last - earlier, math.ulp(last))
        if slope * (cutoff - last) <= math.log(LAST_GROWTH):
            return cutoff
        return min(max(last, proven) + math.log(GROWTH) / slope, doubled)

    def deepen(self, work: float, clock: Clock) -> None:
        """Passes with rising thresholds, until the search is finished or has done this much more work."""
        until, threshold, allowed = self.work + work, self._next_threshold(), 0.0
        while not self.finished and self.work < until and not clock.expired:
            before = self.work
            allowed = max(2 * allowed, LEAST_PASS, OVERSHOOT * self._passes[-1][1] if self._passes else 0)
            if self._pass(threshold, min(until, before + allowed), clock):
                self._passes.append((threshold, self.work - before))
                threshold, allowed = self._next_threshold(), 0.0
            else:
                threshold = (threshold + self._inner(self.bound)) / 2


def _machine(task: Labelling) -> Machine:
    size, diagonal = len(task.caps), task.gram.diagonal().copy()
    return Machine(
        gram=np.ascontiguousarray(task.gram, dtype=float),
        diagonal=diagonal,
        caps=np.array(task.caps, dtype=float),
        offset=np.array(task.offset, dtype=float),
        shift=(float(diagonal.mean()) or 1.0) if task.bias else 0.0,
        y=np.zeros(size, np.int64),
        labelled=np.zeros(size, np.int64),
        a=np.zeros(size),
        f=np.zeros(size),
        free=np.zeros(size, np.int64),
        is_free=np.zeros(size, bool),
        factor=np.empty((size, size + 1)),  # like the tree's arrays, it takes memory only for the rows that are used
        counts=np.zeros(4, np.int64),
        numbers=np.zeros(2),
        by_row=np.zeros(size),
        by_point=np.zeros(size + 1),
    )


def _tree(task: Labelling, keep: bool) -> Tree:
    depth, size = len(task.rules.leaders), len(task.caps)
    return Tree(
        groups=groups_of(task.rules),
        every_labelling=False,
        point=np.zeros(depth, np.int64),
        on_second_child=np.zeros(depth, bool),
        a=np.empty((depth, size)),
        f=np.empty((depth, size)),
        is_free=np.empty((depth, size), bool),
        numbers=np.empty((depth, 2)),
        counts=np.zeros(5, np.int64),
        floor=np.zeros(1),
        notes=np.empty((NOTES if keep else 0, 2), np.int64),
        noted_values=np.empty(NOTES if keep else 0),
        noted_points=np.empty(NOTED_MULTIPLIERS if keep else 0, np.int64),
        noted_multipliers=np.empty(NOTED_MULTIPLIERS if keep else 0),
    )
