"""SMKM's search for the driver: the program at its root, and the way between a subtree and the compiled tree."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..driver.node_log import LogReader, new_log
from ..driver.trees import Explorer, Search, State, T
from ..label_rules import LabelRules
from ..numerics.groups import groups_of
from .ball_program import FREE_NUMBERS, Program
from .task import WorstTask
from .tree import BALANCE_LEAF, BIAS_ROWS, DEPTH, ENTERED, FLOOR, LEAF, NODES, STEPS, TOP, Tree, explore


class WorstSearch(Search[T]):
    """A subtree's state is the points branched on, and their labels. In place of the first point is b's slab."""

    kind = "worst"
    deepens = False

    def __init__(self, task: WorstTask, judge: Callable[[np.ndarray, float, np.ndarray], tuple[float, T]]) -> None:
        """`judge` takes w, b and the unlabelled points' labels."""
        self.task, self._judge, self.least = task, judge, -task.c * task.k * task.margin_reach

    def root(self) -> State:
        return np.zeros(0, int), np.zeros(0, int)

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self.task, logs_nodes)

    def judge(self, candidate: tuple[np.ndarray, float, np.ndarray]) -> tuple[float, T]:
        return self._judge(*candidate)

    def preamble(self) -> dict[str, Any]:
        return {"slabs": self.task.slabs}


def _root_program(task: WorstTask) -> tuple[Program, np.ndarray]:
    """Rows in z = (w, b, s): the labelled points, the three on b, and then unlabelled points as they get labels.

    Returns it with the point of each row that is in use at the root.
    """
    points, given = np.column_stack([task.features, np.ones(len(task.y))]), task.rules.given
    labelled, linked = np.flatnonzero(task.y), np.flatnonzero((task.y == 0) & (given != 0) & (task.c > 0))
    known, size, count = len(labelled), points.shape[1] + 1, len(task.y) + BIAS_ROWS
    first, on_bias = known + BIAS_ROWS, slice(known, known + BIAS_ROWS)
    rows, targets, caps = np.zeros((count, size)), np.zeros(count), np.ones(count)
    rows[:known, :-1], targets[:known], caps[:known] = (given[:, None] * points)[labelled], 1, task.weights[labelled]
    rows[on_bias, -2], targets[first - 1] = (1, -1, 0), -task.sway  # the slab gives the rest of these rows
    caps[on_bias] = task.weights[labelled].sum() + 2 * task.c * task.k  # more than their multipliers can need
    rows[first - 1 :, -1] = -1
    rows[first : first + len(linked), :-1] = (given[:, None] * points)[linked]
    caps[first : first + len(linked)] = task.c * task.weights[linked]
    cost = np.append(np.zeros(size - 1), -task.c * task.k)
    reach = np.array([task.bias_reach, task.margin_reach])
    multiplier, shortfall, excess = np.zeros((3, count))
    program = Program(rows, targets, caps, cost, reach, np.zeros(size), multiplier, shortfall, excess, np.ones(2))
    return program, np.r_[labelled, np.zeros(BIAS_ROWS, int), linked]


def _on_unlabelled(task: WorstTask) -> LabelRules:
    rules, kept = task.rules, np.flatnonzero(task.y == 0)
    counts = tuple(count._replace(sizes=count.sizes[kept]) for count in rules.binding)
    return LabelRules(rules.given[kept], np.searchsorted(kept, rules.leader[kept]), rules.parity[kept], counts)


class _Explorer(Explorer):
    def __init__(self, task: WorstTask, logs_nodes: bool) -> None:
        self.program, first_rows = _root_program(task)
        rules, x, size = _on_unlabelled(task), task.features[task.y == 0], len(self.program.z)
        depth, known = len(rules.leaders) + 2, int(np.count_nonzero(task.y))
        self.tree = Tree(
            points=np.ascontiguousarray(np.column_stack([x, np.ones(len(x))])),
            costs=task.c * task.weights[task.y == 0],
            groups=groups_of(rules),
            by_sign=rules.plain_range == (0, len(x)),
            known=known,
            slabs=task.bias_ranges,
            has_chords=task.slabs > 1,
            lengths=np.linalg.norm(x, axis=1),
            places=np.flatnonzero(task.y == 0),
            row_places=np.resize(first_rows, len(self.program.rows)),
            labels=rules.given.astype(np.int64),
            point=np.zeros(depth, np.int64),
            label=np.ones(depth, np.int64),
            on_last_child=np.zeros(depth, bool),
            row_counts=np.full(depth, len(first_rows)),
            bounds=np.zeros(depth),
            z=np.zeros((depth, size)),
            pull=np.ones(depth),
            best=np.full(size, np.nan),
            best_labels=np.zeros(len(x), np.int64),
            counts=np.zeros(6, np.int64),
            numbers=np.full(2, math.inf),
            notes=new_log(logs_nodes, 2 * len(task.y) + 2),
        )
        self._at_root = rules.given, self.tree.groups.least.copy(), self.tree.groups.most.copy()
        rows = known + (len(x) if self.tree.has_chords else 2 * min(task.k, len(x)))
        self._work_a_step = rows * (size + 10) ** 2 + size**3 // 3 + len(x) * size
        self.nodes, self.work = 0, 0

    def enter(self, state: State, bound: float) -> None:
        tree, (points, labels), is_root = self.tree, state, not len(state[0])
        if is_root:
            points, labels = np.zeros(1), np.ones(1)
        depth = len(points)
        tree.labels[:], tree.groups.least[:], tree.groups.most[:] = self._at_root
        tree.point[:depth], tree.label[:depth], tree.bounds[:depth] = points, labels, bound
        tree.on_last_child[:depth] = not is_root or len(tree.slabs) == 1
        tree.counts[[DEPTH, TOP, ENTERED]], tree.numbers[:] = (depth, depth, 0), math.inf

    def advance(self, cutoff: float, until_work: int) -> int:
        stop = explore(self.program, self.tree, float(cutoff), 1 + until_work // self._work_a_step)
        self.nodes, self.work = int(self.tree.counts[NODES]), int(self.tree.counts[STEPS]) * self._work_a_step
        self.leaf_bound = float(self.tree.numbers[FLOOR])
        return stop

    def candidate(self) -> tuple[np.ndarray, float, np.ndarray]:
        z = self.tree.best
        return z[:-FREE_NUMBERS].copy(), float(z[-FREE_NUMBERS]), self.tree.best_labels.copy()

    def open_subtrees(self) -> list[tuple[float, State]]:
        tree, depth = self.tree, int(self.tree.counts[DEPTH])
        points, labels = tree.point[:depth].copy(), tree.label[:depth].copy()
        found: list[tuple[float, State]] = [(float(tree.bounds[depth - 1]), (points, labels))]
        for end in 1 + np.flatnonzero(~tree.on_last_child[1:depth])[::-1]:
            found.append((float(tree.bounds[end]), (points[: end + 1], np.append(labels[:end], -labels[end]))))
        for slab in () if tree.on_last_child[0] else range(points[0] + 1, len(tree.slabs)):
            found.append((float(tree.bounds[0]), (np.array([slab]), labels[:1])))
        return found

    def take_nodes(self) -> Iterator[dict[str, Any]]:
        notes = LogReader(self.tree.notes)
        for first in notes:
            if first == LEAF:
                yield notes.sparse()
            else:
                yield {"balance": True} if first == BALANCE_LEAF else {"point": first, "label": notes.whole()}
