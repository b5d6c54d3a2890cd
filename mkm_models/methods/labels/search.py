"""Branch on labels, and bound by the SVM on the points labelled so far (Chapelle, Sindhwani and Keerthi, 2006)."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...clock import Clock
from ..driver.node_log import LogReader, new_log
from ..driver.trees import PAUSED, Explorer, Search, State, T
from ..numerics import active_set
from ..numerics.active_set import BIAS, WORK, Machine
from ..numerics.groups import groups_of, labels_from
from . import tree as label_tree
from .task import Labelling
from .tree import AT_LEAF, BALANCE_LEAF, DEPTH, LEAF, NODES, Tree

ALTERNATIONS = 20  # of fitting the labels and labelling by the fit


class Fit(NamedTuple):
    """An SVM on some labels."""

    a: np.ndarray  # λ ∘ y
    bias: float
    labels: np.ndarray  # 0 for a point that had none
    f: np.ndarray
    bound: float  # on all labellings that complete these labels


def _fit_of(task: Labelling, s: Machine) -> Fit:
    bound = task.scale * active_set.safe_value(s) + task.constant
    return Fit(s.a.copy(), float(s.numbers[BIAS]), s.y.copy(), s.f.copy(), bound)


class LabelSearch(Search[T]):
    """A subtree's state is the leaders that have been branched on, and their labels."""

    kind = "labels"
    every_labelling = False

    def __init__(self, task: Labelling, judge: Callable[[Fit], tuple[float, T | None]]) -> None:
        self.task, self._judge, self.least = task, judge, task.constant
        # No labelling's value is above that of w = 0. With a hard margin the value is Σλ, so none may pass the cap.
        most = task.caps.max() if task.hard else 2 * task.caps @ (1 + np.abs(task.offset)) + 1
        self.ceiling = task.scale * float(most) + task.constant

    def root(self) -> State:
        return np.zeros(0, int), np.zeros(0, int)

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self.task, logs_nodes, self.every_labelling)

    def judge(self, candidate: Fit) -> tuple[float, T | None]:
        return self._judge(candidate)

    def highest_threshold(self, proven: float) -> float:
        """Twice the bound, and the least that one point can add."""
        return 2 * proven - self.task.constant + self.task.scale / (self.task.gram.diagonal().max() or 1.0)


class Fitter:
    """Fits of whole labellings, for a search's first incumbents."""

    def __init__(self, task: Labelling, clock: Clock) -> None:
        self.task, self.clock, self._tried = task, clock, set[bytes]()

    @cached_property
    def _machine(self) -> Machine:
        return active_set.new_machine(self.task.gram, self.task.caps, self.task.offset, self.task.bias)

    def __call__(self, labels: np.ndarray) -> Fit:
        active_set.fit(self._machine, labels, self.clock)
        return _fit_of(self.task, self._machine)

    def alternating(self, starts: Iterable[np.ndarray]) -> Iterator[Fit]:
        """From each vector of scores: fit its labels, label by the fit, and so on while that gives new labels."""
        for scores in starts:
            for _ in range(ALTERNATIONS):
                labels = self.task.rules.near(scores)
                if labels.tobytes() in self._tried or (self.clock.expired and self._tried):
                    break
                self._tried.add(labels.tobytes())
                yield (fit := self(labels))
                scores = fit.f
            if self.clock.expired:
                return


class _Explorer(Explorer):
    def __init__(self, task: Labelling, logs_nodes: bool, every_labelling: bool) -> None:
        depth, size = len(task.rules.leaders), len(task.caps)
        self.task, self.machine = task, active_set.new_machine(task.gram, task.caps, task.offset, task.bias)
        self.tree = Tree(
            groups=groups_of(task.rules),
            every_labelling=every_labelling,
            point=np.zeros(depth, np.int64),
            on_second_child=np.zeros(depth, bool),
            a=np.empty((depth, size)),
            f=np.empty((depth, size)),
            is_free=np.empty((depth, size), bool),
            numbers=np.empty((depth, 2)),
            counts=np.zeros(3, np.int64),
            floor=np.zeros(1),
            notes=new_log(logs_nodes, 2 * size + 3),
        )
        self._whole_range = self.tree.groups.least.copy(), self.tree.groups.most.copy()
        self.nodes, self.work = 0, 0

    def enter(self, state: State, bound: float) -> None:
        self._leaders, self._signs = (np.asarray(part, int) for part in state)
        tree, swings = self.tree, self.tree.groups.swing[:, self._leaders] * self._signs
        tree.groups.least[:] = self._whole_range[0] + np.maximum(swings, 0).sum(axis=1)
        tree.groups.most[:] = self._whole_range[1] + np.minimum(swings, 0).sum(axis=1)
        tree.counts[DEPTH], tree.counts[AT_LEAF], tree.floor[0], self.leaf_bound, self._bound = (
            0,
            0,
            math.inf,
            math.inf,
            bound,
        )
        self._fitting = active_set.fitting(self.machine, labels_from(self.task.rules, self._leaders, self._signs))

    def advance(self, cutoff: float, until_work: int) -> int:
        s, task = self.machine, self.task
        for _ in self._fitting:  # this is not counted as work, or a short job might never reach its first node
            return PAUSED
        s.counts[WORK] = self.work
        stop = label_tree.explore(s, self.tree, (cutoff - task.constant) / task.scale, until_work)
        self.nodes, self.work = int(self.tree.counts[NODES]), int(s.counts[WORK])
        self.leaf_bound = task.scale * float(self.tree.floor[0]) + task.constant
        return stop

    def candidate(self) -> Fit:
        return _fit_of(self.task, self.machine)

    def open_subtrees(self) -> list[tuple[float, State]]:
        tree, depth, fixed = self.tree, int(self.tree.counts[DEPTH]), len(self._leaders)
        leaders, signs = (
            np.r_[self._leaders, tree.point[:depth]],
            np.r_[self._signs, self.machine.y[tree.point[:depth]]],
        )
        states: list[State] = [] if tree.counts[AT_LEAF] else [(leaders, signs)]
        for end in fixed + np.flatnonzero(~tree.on_second_child[:depth])[::-1]:
            states.append((leaders[: end + 1], np.append(signs[:end], -signs[end])))
        return [(self._bound, state) for state in states]

    def take_nodes(self) -> Iterator[dict[str, Any]]:
        notes = LogReader(self.tree.notes)
        for first in notes:
            if first == LEAF:
                yield {**notes.sparse(), "value": notes.number()}
            else:
                yield {"balance": True} if first == BALANCE_LEAF else {"point": first, "label": notes.whole()}
