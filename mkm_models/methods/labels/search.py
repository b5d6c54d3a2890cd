"""Branch on labels, and bound by the SVM on the points labelled so far (Chapelle, Sindhwani and Keerthi, 2006).

`task.py` states the problem, and `tree.py` walks the nodes. This file is what the driver sees of them.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...clock import Clock
from ..compiling import as_record
from ..driver.node_log import LogReader, new_log
from ..driver.trees import PAUSED, Explorer, Search, State, T
from ..numerics import active_set
from ..numerics.groups import groups_of, labels_from
from ..numerics.svm_state import Svm, new_svm
from .task import Labelling
from .tree import INFEASIBLE_LEAF, LEAF, Tree, TreeScalars, explore

ALTERNATIONS = 20  # of fitting the labels and labelling by the fit


class Fit(NamedTuple):
    """An SVM on some labels."""

    a: np.ndarray  # λ ∘ y
    bias: float
    labels: np.ndarray  # 0 for a point that had none
    f: np.ndarray
    bound: float  # on all labellings that complete these labels


def _svm_for(task: Labelling) -> Svm:
    return new_svm(task.gram, task.caps, task.offset, task.bias)


def _fit_of(task: Labelling, svm: Svm) -> Fit:
    bound = task.scale * active_set.safe_value(svm) + task.constant
    return Fit(svm.a.copy(), float(svm.scalars.bias), svm.y.copy(), svm.f.copy(), bound)


class LabelSearch(Search[T]):
    """A subtree's state is the leaders that have been branched on, and their labels."""

    kind = "labels"
    every_labelling = False
    task: Labelling

    def __init__(self, task: Labelling, judge: Callable[[Fit], tuple[float, T | None]]) -> None:
        self.task = task
        self._judge = judge
        self.least = task.constant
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
        longest = self.task.gram.diagonal().max() or 1.0
        return 2 * proven - self.task.constant + self.task.scale / longest


class Fitter:
    """Fits of whole labellings, for a search's first incumbents."""

    def __init__(self, task: Labelling, clock: Clock) -> None:
        self.task = task
        self.clock = clock
        self._tried: set[bytes] = set()

    @cached_property
    def _svm(self) -> Svm:
        return _svm_for(self.task)

    def __call__(self, labels: np.ndarray) -> Fit:
        active_set.fit(self._svm, labels, self.clock)
        return _fit_of(self.task, self._svm)

    def alternating(self, starts: Iterable[np.ndarray]) -> Iterator[Fit]:
        """From each vector of scores: fit its labels, label by the fit, and so on while that gives new labels."""
        for scores in starts:
            for _ in range(ALTERNATIONS):
                labels = self.task.rules.near(scores)
                if labels.tobytes() in self._tried or (self.clock.expired and self._tried):
                    break
                self._tried.add(labels.tobytes())
                fit = self(labels)
                yield fit
                scores = fit.f
            if self.clock.expired:
                return


class _Explorer(Explorer):
    def __init__(self, task: Labelling, logs_nodes: bool, every_labelling: bool) -> None:
        depth = len(task.rules.leaders)
        size = len(task.caps)
        longest_entry = 2 * size + 3  # a leaf: its mark, a unit, a count, and each point with its multiplier
        self.task = task
        self.svm = _svm_for(task)
        self.tree = Tree(
            groups=groups_of(task.rules),
            every_labelling=every_labelling,
            leader=np.zeros(depth, np.int64),
            on_second_child=np.zeros(depth, bool),
            a=np.empty((depth, size)),
            f=np.empty((depth, size)),
            is_free=np.empty((depth, size), bool),
            bias=np.empty(depth),
            value=np.empty(depth),
            scalars=as_record(TreeScalars()),
            log=new_log(logs_nodes, longest_entry),
        )
        self._least_at_root = self.tree.groups.least.copy()
        self._most_at_root = self.tree.groups.most.copy()
        self.nodes = 0
        self.work = 0

    def enter(self, state: State, bound: float) -> None:
        self._leaders = np.asarray(state[0], int)
        self._signs = np.asarray(state[1], int)
        self._bound = bound
        self.leaf_bound = math.inf

        groups = self.tree.groups
        swings = groups.swing[:, self._leaders] * self._signs
        groups.least[:] = self._least_at_root + np.maximum(swings, 0).sum(axis=1)
        groups.most[:] = self._most_at_root + np.minimum(swings, 0).sum(axis=1)

        scalars = self.tree.scalars
        scalars.depth = 0
        scalars.is_closed = False
        scalars.leaf_bound = math.inf
        self._first_fit = active_set.fitting(self.svm, labels_from(self.task.rules, self._leaders, self._signs))

    def advance(self, cutoff: float, until_work: int) -> int:
        # The fit at the subtree's root is not counted as work, or a short job might never reach its first node.
        for _ in self._first_fit:
            return PAUSED
        self.svm.scalars.work = self.work

        task = self.task
        stop = explore(self.svm, self.tree, (cutoff - task.constant) / task.scale, until_work)
        self.nodes = int(self.tree.scalars.nodes)
        self.work = int(self.svm.scalars.work)
        self.leaf_bound = task.scale * float(self.tree.scalars.leaf_bound) + task.constant
        return stop

    def candidate(self) -> Fit:
        return _fit_of(self.task, self.svm)

    def open_subtrees(self) -> list[tuple[float, State]]:
        """The present node, and then the second child of each node above it that is still on its first."""
        tree = self.tree
        path = tree.leader[: tree.scalars.depth]
        leaders = np.concatenate([self._leaders, path])
        signs = np.concatenate([self._signs, self.svm.y[path]])
        states: list[State] = [] if tree.scalars.is_closed else [(leaders, signs)]
        for depth in np.flatnonzero(~tree.on_second_child[: len(path)])[::-1]:
            last = len(self._leaders) + depth
            states.append((leaders[: last + 1], np.append(signs[:last], -signs[last])))
        return [(self._bound, state) for state in states]

    def take_nodes(self) -> Iterator[dict[str, object]]:
        log = LogReader(self.tree.log)
        for mark in log:
            if mark == LEAF:
                yield log.sparse()
            elif mark == INFEASIBLE_LEAF:
                yield {"balance": True}
            else:
                yield {"point": mark, "label": log.whole()}
