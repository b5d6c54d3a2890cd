"""Branch on a box around the classifier's few numbers, and not on the many points."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..driver.node_log import LogReader, new_log
from ..driver.trees import Explorer, Search, State, T
from . import tree as box_tree
from .bound import Data, Node
from .task import BoxTask, Frame
from .tree import DEPTH, LEAF, NODES, WORK, Tree

MOST_DEPTH, STACK_ROWS = 400, 24  # then the open boxes are handed back, and each starts afresh


class BoxSearch(Search[T]):
    """The task was made in this `frame`. `judge` takes a θ."""

    kind = "boxes"

    def __init__(self, task: BoxTask, frame: Frame, judge: Callable[[np.ndarray], tuple[float, T | None]]) -> None:
        self.task, self.frame, self._judge = task, frame, judge
        self.outer, self.inner = task.outer, task.inner
        self.least = self.outer(float(np.minimum(task.linear * task.low, task.linear * task.high).sum()))

    def root(self) -> State:
        """A box's two corners, and a first guess."""
        return self.task.low, self.task.high, (self.task.low + self.task.high) / 2

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self, logs_nodes)

    def judge(self, candidate: np.ndarray) -> tuple[float, T | None]:
        return self._judge(candidate)

    def preamble(self) -> dict[str, Any]:
        return {**vars(self.frame), "low": self.task.low, "high": self.task.high}


class _Explorer(Explorer):
    def __init__(self, search: BoxSearch[Any], logs_nodes: bool) -> None:
        self.search, task = search, search.task
        count, size = task.rows.shape
        arrays = [np.ascontiguousarray(array, float) for array in (task.rows, task.costs, task.curvature, task.linear)]
        rows, costs, curvature, linear = arrays
        kinds = task.kinds.astype(np.int64)
        self.data = Data(rows, kinds, costs, curvature, linear, float(task.kink), float(task.height), float(task.skip))
        low, high, theta, pull, doubt = np.zeros((5, size))
        places, sides = np.zeros((2, count), np.int64)
        caps, steps = np.zeros((2, count))
        self.node = Node(
            low, high, theta, pull, doubt, places, sides, caps, np.empty((count, size)), steps, np.zeros((2, size))
        )
        stack = STACK_ROWS * count + MOST_DEPTH * min(count, 1000)
        self.tree = Tree(
            low=np.empty((MOST_DEPTH, size)),
            high=np.empty((MOST_DEPTH, size)),
            theta=np.empty((MOST_DEPTH, size)),
            folded=np.empty((MOST_DEPTH, size + 1)),
            bounds=np.empty(MOST_DEPTH),
            ends=np.zeros(MOST_DEPTH + 2, np.int64),
            has_sibling=np.zeros(MOST_DEPTH, bool),
            sibling_low=np.empty((MOST_DEPTH, size)),
            sibling_high=np.empty((MOST_DEPTH, size)),
            points=np.empty(stack, np.int64),
            alpha=np.empty(stack),
            best=np.zeros(size),
            counts=np.zeros(3, np.int64),
            floor=np.zeros(1),
            notes=new_log(logs_nodes, 2 * (count + size + 2)),
        )
        self.nodes, self.work = 0, 0

    def enter(self, state: State, bound: float) -> None:
        tree, count = self.tree, len(self.data.rows)
        tree.low[0], tree.high[0], tree.theta[0] = state
        tree.folded[0], tree.bounds[0] = np.append(-self.data.linear, 0), self.search.inner(bound)
        tree.points[:count], tree.alpha[:count], tree.ends[1] = np.arange(count), 0, count
        tree.counts[DEPTH], tree.floor[0] = 0, np.inf

    def advance(self, cutoff: float, until_work: int) -> int:
        stop = box_tree.explore(self.data, self.node, self.tree, self.search.inner(cutoff), until_work)
        self.nodes, self.work = int(self.tree.counts[NODES]), int(self.tree.counts[WORK])
        self.leaf_bound = self.search.outer(float(self.tree.floor[0]))
        return stop

    def candidate(self) -> np.ndarray:
        return self.tree.best.copy()

    def open_subtrees(self) -> list[tuple[float, State]]:
        tree, depth = self.tree, int(self.tree.counts[DEPTH])
        boxes = [(depth, tree.low, tree.high)] if depth >= 0 else []
        boxes += [(at, tree.sibling_low, tree.sibling_high) for at in range(depth, 0, -1) if tree.has_sibling[at]]
        return [
            (self.search.outer(float(tree.bounds[at])), (low[at].copy(), high[at].copy(), tree.theta[at].copy()))
            for at, low, high in boxes
        ]

    def take_nodes(self) -> Iterator[dict[str, Any]]:
        notes, size = LogReader(self.tree.notes), len(self.node.low)
        for side in notes:
            height = notes.number()
            node: dict[str, Any] = {**notes.sparse(), **({"height": height} if self.data.skip else {})}
            if side != LEAF:
                node |= {
                    "side": side,
                    "upper": bool(notes.whole()),
                    "low": notes.several(size),
                    "high": notes.several(size),
                }
            yield node
