"""Branch on a box around the classifier's few numbers, and not on the many points.

`task.py` states the problem, `bound.py` says why a box's bound is valid, and `tree.py` walks the boxes. This file is
what the driver sees of them.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..compiling import as_record
from ..driver.node_log import LogReader, new_log
from ..driver.trees import Explorer, Search, State, T
from .bound import Node, NodeScalars, TaskData
from .relaxation import Stack
from .task import BoxTask, Frame
from .tree import LEAF, Tree, TreeScalars, explore

# Once the path or the stack is full, the open boxes are handed back to the driver, and each starts afresh.
MOST_DEPTH = 400
WHOLE_LISTS = 24  # the stack has room for so many lists of all the points
SHORT_LIST = 1000  # and for one of this length at each depth


class BoxSearch(Search[T]):
    """A subtree's state is a box's two corners, and a first guess of θ.

    The task was made in this `frame`. `judge` takes a θ.
    """

    kind = "boxes"
    task: BoxTask

    def __init__(self, task: BoxTask, frame: Frame, judge: Callable[[np.ndarray], tuple[float, T | None]]) -> None:
        self.task = task
        self.frame = frame
        self._judge = judge
        least_linear_term = np.minimum(task.linear * task.low, task.linear * task.high).sum()
        self.least = task.outer(float(least_linear_term))

    def root(self) -> State:
        return self.task.low, self.task.high, (self.task.low + self.task.high) / 2

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self.task, logs_nodes)

    def judge(self, candidate: np.ndarray) -> tuple[float, T | None]:
        return self._judge(candidate)

    def preamble(self) -> dict[str, object]:
        return {**vars(self.frame), "low": self.task.low, "high": self.task.high}


class _Explorer(Explorer):
    def __init__(self, task: BoxTask, logs_nodes: bool) -> None:
        count, size = task.rows.shape
        stack_size = WHOLE_LISTS * count + MOST_DEPTH * min(count, SHORT_LIST)
        longest_entry = 2 * (count + size + 3)  # a branch at which every point is a hinge
        self.task = task
        self.data = TaskData(
            rows=np.ascontiguousarray(task.rows, float),
            kinds=task.kinds.astype(np.int64),
            costs=np.ascontiguousarray(task.costs, float),
            curvature=np.ascontiguousarray(task.curvature, float),
            kink=float(task.kink),
            height=float(task.height),
            skip=float(task.skip),
        )
        self.node = Node(
            low=np.zeros(size),
            high=np.zeros(size),
            theta=np.zeros(size),
            slope=np.zeros(size),
            error_by_side=np.zeros(size),
            hinge_entries=np.zeros(count, np.int64),
            hinge_signs=np.zeros(count, np.int64),
            hinge_caps=np.zeros(count),
            hinge_rows=np.empty((count, size)),
            per_point=np.zeros(count),
            per_side=np.zeros((2, size)),
            scalars=as_record(NodeScalars()),
        )
        self.stack = Stack(
            points=np.empty(stack_size, np.int64),
            alpha=np.empty(stack_size),
            starts=np.zeros(MOST_DEPTH + 2, np.int64),
            folded_slope=np.empty((MOST_DEPTH, size)),
            folded_constant=np.empty(MOST_DEPTH),
        )
        self.tree = Tree(
            low=np.empty((MOST_DEPTH, size)),
            high=np.empty((MOST_DEPTH, size)),
            theta=np.empty((MOST_DEPTH, size)),
            bounds=np.empty(MOST_DEPTH),
            has_sibling=np.zeros(MOST_DEPTH, bool),
            sibling_low=np.empty((MOST_DEPTH, size)),
            sibling_high=np.empty((MOST_DEPTH, size)),
            scalars=as_record(TreeScalars()),
            log=new_log(logs_nodes, longest_entry),
        )
        self.nodes = 0
        self.work = 0

    def enter(self, state: State, bound: float) -> None:
        """At a subtree's root no point is folded, and every α is 0."""
        low, high, theta = state
        tree = self.tree
        tree.low[0] = low
        tree.high[0] = high
        tree.theta[0] = theta
        tree.bounds[0] = self.task.inner(bound)
        tree.scalars.depth = 0
        tree.scalars.leaf_bound = math.inf

        stack = self.stack
        count = len(self.task.rows)
        stack.points[:count] = np.arange(count)
        stack.alpha[:count] = 0.0
        stack.starts[1] = count
        stack.folded_slope[0] = self.task.linear
        stack.folded_constant[0] = 0.0

    def advance(self, cutoff: float, until_work: int) -> int:
        stop = explore(self.data, self.node, self.stack, self.tree, self.task.inner(cutoff), until_work)
        self.nodes = int(self.tree.scalars.nodes)
        self.work = int(self.tree.scalars.work)
        self.leaf_bound = self.task.outer(float(self.tree.scalars.leaf_bound))
        return stop

    def candidate(self) -> np.ndarray:
        return self.node.theta.copy()

    def _subtree(self, depth: int, lows: np.ndarray, highs: np.ndarray) -> tuple[float, State]:
        bound = self.task.outer(float(self.tree.bounds[depth]))
        return bound, (lows[depth].copy(), highs[depth].copy(), self.tree.theta[depth].copy())

    def open_subtrees(self) -> list[tuple[float, State]]:
        """The next box, and then the siblings that are still to come, the deepest first."""
        tree = self.tree
        depth = int(tree.scalars.depth)
        if depth < 0:
            return []
        subtrees = [self._subtree(depth, tree.low, tree.high)]
        for above in range(depth, 0, -1):
            if tree.has_sibling[above]:
                subtrees.append(self._subtree(above, tree.sibling_low, tree.sibling_high))
        return subtrees

    def take_nodes(self) -> Iterator[dict[str, object]]:
        log = LogReader(self.tree.log)
        size = len(self.node.low)
        for side in log:
            height = log.number()
            lagrangian = log.sparse()
            if self.task.skip:
                lagrangian["height"] = height
            if side == LEAF:
                yield lagrangian
                continue
            branch: dict[str, object] = {"side": side, "upper": bool(log.whole())}
            trim = log.wholes(2 * size).tolist()
            yield {**branch, "trim": trim, **lagrangian} if any(trim) else branch
