"""The search by cores for the driver. It suits many features, or a kernel, and few points that are given up."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..driver.node_log import LogReader, new_log
from ..driver.trees import Explorer, Search, State, T
from ..numerics.active_set import WORK, new_machine
from . import tree as core_tree
from .task import GIVEN_UP, CoreTask
from .tree import CORE, DECIDED, FLOOR, LEAF, NODES, Tree

HARD_CAP = 200  # times the objective of w = 0, which no useful sum of multipliers comes near


def hard_cap(task: CoreTask) -> float:
    return HARD_CAP * float(task.prices.sum())


class CoreSearch(Search[T]):
    """A subtree's state is the decided points, and the decisions. `judge` takes a = λ ∘ y and the bias."""

    kind, least = "cores", 0.0

    def __init__(self, task: CoreTask, judge: Callable[[np.ndarray, float], tuple[float, T | None]]) -> None:
        self.task, self._judge = task, judge

    def root(self) -> State:
        return np.zeros(0, int), np.zeros(0, int)

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self.task, logs_nodes)

    def judge(self, candidate: np.ndarray) -> tuple[float, T | None]:
        return self._judge(candidate[:-1], float(candidate[-1]))


class _Explorer(Explorer):
    def __init__(self, task: CoreTask, logs_nodes: bool) -> None:
        size = len(task.y)
        self.machine, base = (new_machine(task.gram, np.zeros(size), np.zeros(size), True) for _ in range(2))
        self.tree = Tree(
            y=task.y.astype(np.int64),
            costs=task.costs.astype(float),
            prices=task.prices.astype(float),
            is_step=task.is_step,
            hard_cap=hard_cap(task),
            state=np.zeros(size, np.int64),
            trail=np.zeros(size, np.int64),
            has_sibling=np.zeros(size, bool),
            in_core=np.zeros(size, bool),
            score=np.zeros(size),
            base=base,
            best=np.zeros(size + 1),
            counts=np.zeros(2, np.int64),
            numbers=np.zeros(2),
            notes=new_log(logs_nodes, (size + 3) ** 2),  # at most so many cores, each with the decided points
        )
        self.nodes, self.work = 0, 0

    def enter(self, state: State, bound: float) -> None:
        tree, (points, decisions) = self.tree, (np.asarray(part, int) for part in state)
        tree.state[:], tree.has_sibling[:], tree.numbers[:], self._bound = 0, False, math.inf, bound
        tree.state[points], tree.trail[: len(points)], tree.counts[DECIDED] = decisions, points, len(points)

    def advance(self, cutoff: float, until_work: int) -> int:
        stop = core_tree.explore(self.machine, self.tree, float(cutoff), until_work)
        self.nodes, self.work = int(self.tree.counts[NODES]), int(self.machine.counts[WORK])
        self.leaf_bound = float(self.tree.numbers[FLOOR])
        return stop

    def candidate(self) -> np.ndarray:
        return self.tree.best.copy()

    def open_subtrees(self) -> list[tuple[float, State]]:
        points = self.tree.trail[: self.tree.counts[DECIDED]].copy()
        decisions, ends = self.tree.state[points], np.flatnonzero(self.tree.has_sibling[: len(points)])[::-1]
        siblings = [(points[: end + 1], np.append(decisions[:end], GIVEN_UP)) for end in ends]
        return [(self._bound, state) for state in [(points, decisions), *siblings]]

    def take_nodes(self) -> Iterator[dict[str, Any]]:
        notes, cores = LogReader(self.tree.notes), []
        for what in notes:
            if what == CORE:
                cores.append(notes.sparse())
                continue
            if what == LEAF:
                yield {"cores": cores}
            else:
                point, kept = notes.whole(), list(iter(notes.whole, -1))
                yield {"point": point, **({"keep": kept, "cores": cores} if kept else {})}
            cores = []
