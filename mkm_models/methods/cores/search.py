"""The search by cores, as the driver sees it. It suits many features, or a kernel, and few points that are given up.

`task.py` states the problem, and `bound.py` says why a node's bound is valid.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..compiling import as_record
from ..driver.node_log import LogReader, new_log
from ..driver.trees import Explorer, Search, State, T
from ..numerics.svm_state import Svm, new_svm
from .state import BRANCH, CORE, END_OF_POINTS, LEAF, Tree, TreeScalars
from .task import GIVEN_UP, OPEN, CoreTask
from .tree import explore

HARD_CAP = 200  # times the objective of w = 0, which no useful sum of multipliers comes near


def hard_cap(task: CoreTask) -> float:
    """The cap on the multiplier of a point that may have no loss."""
    return HARD_CAP * float(task.prices.sum())


class CoreSearch(Search[T]):
    """A subtree's state is the decided points, and the decisions. `judge` takes a = λ ∘ y and the bias."""

    kind = "cores"
    least = 0.0
    task: CoreTask

    def __init__(self, task: CoreTask, judge: Callable[[np.ndarray, float], tuple[float, T | None]]) -> None:
        self.task = task
        self._judge = judge

    def root(self) -> State:
        return np.zeros(0, int), np.zeros(0, int)

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self.task, logs_nodes)

    def judge(self, candidate: tuple[np.ndarray, float]) -> tuple[float, T | None]:
        return self._judge(*candidate)


def _empty_svm(task: CoreTask) -> Svm:
    """The tree sets each point's cap and offset as it decides the point."""
    size = len(task.y)
    return new_svm(task.gram, caps=np.zeros(size), offset=np.zeros(size), bias=True)


class _Explorer(Explorer):
    def __init__(self, task: CoreTask, logs_nodes: bool) -> None:
        size = len(task.y)
        longest_entry = (size + 4) ** 2  # at most so many cores, each with the decided points
        self.svm = _empty_svm(task)
        self.tree = Tree(
            y=task.y.astype(np.int64),
            costs=task.costs.astype(float),
            prices=task.prices.astype(float),
            is_step=task.is_step,
            hard_cap=hard_cap(task),
            decision=np.full(size, OPEN, np.int64),
            trail=np.zeros(size, np.int64),
            has_sibling=np.zeros(size, bool),
            in_core=np.zeros(size, bool),
            score=np.zeros(size),
            decided_svm=_empty_svm(task),
            candidate_a=np.zeros(size),
            scalars=as_record(TreeScalars()),
            log=new_log(logs_nodes, longest_entry),
        )
        self.nodes = 0
        self.work = 0

    def enter(self, state: State, bound: float) -> None:
        points = np.asarray(state[0], int)
        decisions = np.asarray(state[1], int)
        self._bound = bound
        self._cores: list[dict[str, object]] = []  # that have been read from the log, while their node has not
        tree = self.tree
        tree.decision[:] = OPEN
        tree.decision[points] = decisions
        tree.trail[: len(points)] = points
        tree.has_sibling[:] = False
        tree.scalars.decided_count = len(points)
        tree.scalars.is_inside_node = False
        tree.scalars.candidate_value = math.inf
        tree.scalars.leaf_bound = math.inf

    def advance(self, cutoff: float, until_work: int) -> int:
        stop = explore(self.svm, self.tree, float(cutoff), until_work)
        self.nodes = int(self.tree.scalars.nodes)
        self.work = int(self.svm.scalars.work)
        self.leaf_bound = float(self.tree.scalars.leaf_bound)
        self.can_pause = not self.tree.scalars.is_inside_node
        return stop

    def candidate(self) -> tuple[np.ndarray, float]:
        return self.tree.candidate_a.copy(), float(self.tree.scalars.candidate_bias)

    def open_subtrees(self) -> list[tuple[float, State]]:
        """The present node, and then the sibling of each decision that has one, the last first."""
        points = self.tree.trail[: self.tree.scalars.decided_count].copy()
        decisions = self.tree.decision[points]
        states: list[State] = [(points, decisions)]
        for place in np.flatnonzero(self.tree.has_sibling[: len(points)])[::-1]:
            states.append((points[: place + 1], np.append(decisions[:place], GIVEN_UP)))
        return [(self._bound, state) for state in states]

    def take_nodes(self) -> Iterator[dict[str, object]]:
        """In the log, a node's cores come before the node."""
        log = LogReader(self.tree.log)
        for mark in log:
            if mark == CORE:
                self._cores.append(log.sparse())
                continue
            cores = self._cores
            self._cores = []
            if mark == LEAF:
                yield {"cores": cores}
            elif mark == BRANCH:
                point = log.whole()
                kept = list(iter(log.whole, END_OF_POINTS))
                yield {"point": point, "keep": kept, "cores": cores} if kept else {"point": point}
