"""SMKM's search from Python: the program at its root, and what can be read from the tree at any moment."""

import math
from dataclasses import dataclass

import numpy as np

from .ball_program import FREE_NUMBERS, Program
from .groups import groups_of
from .label_rules import LabelRules
from .losses import kth_largest
from .worst_tree import BIAS_ROWS, DEPTH, FINISHED, FLOOR, NODES, OBJECTIVE, STEPS, Tree, explore


@dataclass(frozen=True, eq=False)
class WorstTask:
    """min Σ_i weight_i hinge(y_i f_i) + C Θ_K(-labels · f), with f = features · w + b and ‖w‖ ≤ 1."""

    features: np.ndarray  # centred on the unlabelled mean
    y: np.ndarray
    weights: np.ndarray
    c: float
    k: int
    rules: LabelRules
    bias_reach: float  # no optimum has a larger |b|
    bias: float | None = None  # if b is fixed

    @property
    def sway(self) -> float:
        """A bound on the K-th smallest |w · x| of the unlabelled points."""
        x, weights = self.features[self.y == 0], self.weights[self.y == 0]
        by_length = -kth_largest(-np.linalg.norm(x, axis=1), self.k, weights)
        # The points that are at least as far out have this weight, and Σ weight (w · x)² is at most the 2-norm squared.
        beyond = max(weights.sum() - self.k + (weights % 1 == 0).all(), weights.min())
        return min(by_length, float(np.linalg.norm(np.sqrt(weights)[:, None] * x, 2)) / math.sqrt(beyond))

    @property
    def bias_sizes(self) -> tuple[float, float]:
        return (0.0, self.bias_reach) if self.bias is None else (abs(self.bias),) * 2


def _root_program(task: WorstTask) -> tuple[Program, int]:
    """Rows in z = (w, b, s): the labelled points, the three on b, and then unlabelled points as they get labels.

    Returns it with the number of rows that are in use at the root.
    """
    points, given = np.column_stack([task.features, np.ones(len(task.y))]), task.rules.given
    labelled, linked = np.flatnonzero(task.y), np.flatnonzero((task.y == 0) & (given != 0))
    known, size, count = len(labelled), points.shape[1] + 1, len(task.y) + BIAS_ROWS
    first, on_bias = known + BIAS_ROWS, slice(known, known + BIAS_ROWS)
    rows, targets, caps = np.zeros((count, size)), np.zeros(count), np.ones(count)
    rows[:known, :-1], targets[:known], caps[:known] = (given[:, None] * points)[labelled], 1, task.weights[labelled]
    targets[on_bias] = task.bias_sizes[0], -task.bias_sizes[1], -task.sway
    caps[on_bias] = task.weights[labelled].sum() + 2 * task.c * task.k  # more than their multipliers can need
    rows[first - 1 :, -1] = -1
    rows[first : first + len(linked), :-1] = (given[:, None] * points)[linked]
    caps[first : first + len(linked)] = task.c * task.weights[linked]
    cost = np.append(np.zeros(size - 1), -task.c * task.k)
    reach = task.bias_reach + np.array([0, np.linalg.norm(task.features[task.y == 0], axis=1).max()])
    multiplier, shortfall, excess = np.zeros((3, count))
    program = Program(rows, targets, caps, cost, reach, np.zeros(size), multiplier, shortfall, excess, np.ones(2))
    return program, first + len(linked)


def _on_unlabelled(task: WorstTask) -> LabelRules:
    rules, kept = task.rules, np.flatnonzero(task.y == 0)
    counts = tuple(count._replace(sizes=count.sizes[kept]) for count in rules.binding)
    return LabelRules(rules.given[kept], np.searchsorted(kept, rules.leader[kept]), rules.parity[kept], counts)


class WorstSearch:
    """`objective` is the value of some feasible point."""

    def __init__(self, task: WorstTask, objective: float, gap: float) -> None:
        self._program, first_rows = _root_program(task)
        rules, x, size = _on_unlabelled(task), task.features[task.y == 0], len(self._program.z)
        depth, known = len(rules.leaders) + 2, int(np.count_nonzero(task.y))
        self._tree = tree = Tree(
            points=np.ascontiguousarray(np.column_stack([x, np.ones(len(x))])),
            costs=task.c * task.weights[task.y == 0],
            groups=groups_of(rules),
            by_sign=rules.plain_range == (0, len(x)),
            known=known,
            least_bias=float(task.bias_sizes[0]),
            most_bias=float(task.bias_sizes[1]),
            gap=float(gap),
            labels=rules.given.astype(np.int64),
            point=np.zeros(depth, np.int64),
            label=np.ones(depth, np.int64),
            on_second_child=np.zeros(depth, bool),
            row_counts=np.full(depth, first_rows),
            bounds=np.full(depth, -task.c * task.k * self._program.reach[1]),
            z=np.zeros((depth, size)),
            pull=np.ones(depth),
            best=np.full(size, np.nan),
            best_labels=np.zeros(len(x), np.int64),
            counts=np.array([1, 0, 0, 0]),
            numbers=np.array([objective, math.inf]),
        )
        if task.bias is not None:  # its sign has one child only
            tree.label[0], tree.on_second_child[0] = 1 if task.bias >= 0 else -1, True
        self.work_a_step = (known + 2 * min(task.k, len(x))) * (size + 10) ** 2 + size**3 // 3 + len(x) * size

    def advance(self, work: float) -> None:
        explore(self._program, self._tree, int(self._tree.counts[STEPS] + 1 + work // self.work_a_step))

    def lower_objective(self, objective: float) -> None:
        self._tree.numbers[OBJECTIVE] = min(objective, self.objective)

    @property
    def objective(self) -> float:
        return float(self._tree.numbers[OBJECTIVE])

    @property
    def best(self) -> tuple[np.ndarray, float, np.ndarray] | None:
        """w, b and the labels of the best point that the search itself has found."""
        z = self._tree.best
        return (
            None
            if np.isnan(z[0])
            else (z[:-FREE_NUMBERS].copy(), float(z[-FREE_NUMBERS]), self._tree.best_labels.copy())
        )

    @property
    def bound(self) -> float:
        """The least over the leaves, the present node, and the second children that are still to come."""
        tree, depth = self._tree, self._tree.counts[DEPTH]
        waiting = tree.bounds[:depth][~tree.on_second_child[:depth] | (np.arange(depth) == depth - 1)]
        return float(waiting.min(initial=tree.numbers[FLOOR]))

    @property
    def nodes(self) -> int:
        return int(self._tree.counts[NODES])

    @property
    def work(self) -> int:
        return int(self._tree.counts[STEPS]) * int(self.work_a_step)

    @property
    def finished(self) -> bool:
        return bool(self._tree.counts[FINISHED])
