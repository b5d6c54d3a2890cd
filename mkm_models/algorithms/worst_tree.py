"""A depth-first search over labels for SMKM, compiled. It stops at any node, and goes on from there.

By Lemma 2 the unlabelled term is the least, over s, of C (Σ_j max(0, s - d_j f_j) - K s). Every term of the sum is at
least 0, so keeping only the points labelled so far gives a bound: a `ball_program` in z = (w, b, s).

The best s is the K-th smallest |f_j|, which is at most |b| + `sway`. So the first branch is on the sign of b, and adds
the rows ±b ≥ 0 and s ≤ ±b + sway.
"""

import math
from typing import NamedTuple

import numpy as np

from . import ball_program
from .ball_program import FREE_NUMBERS, PULL, Program, dot
from .compiling import compiled, inner

DEPTH, NODES, STEPS, FINISHED = range(4)  # the places in `counts`
OBJECTIVE, FLOOR = range(2)  # the places in `numbers`: the incumbent's value, and the least bound of any leaf
SIGN_ROWS = 2
WARM_STEPS, MOST_STEPS = 12, 60  # at one node
ROUGH = 0.5  # a node is branched on once its gap is below this share of its bound's distance to the cutoff
WARM_BARRIER = 0.03  # from which a child is solved, starting at its parent's solution
LEAST_PULL = 0.1


class Tree(NamedTuple):
    """Entry d of the path's arrays is about the node at depth d and its branch. Depth 0 branches on the sign of b."""

    points: np.ndarray  # the unlabelled ones, each as (x, 1)
    known: int  # the program's first rows, which are the labelled points
    k: int
    c: float
    gap: float
    labels: np.ndarray  # 0 for an open point
    point: np.ndarray
    label: np.ndarray
    on_second_child: np.ndarray
    bounds: np.ndarray
    z: np.ndarray
    pull: np.ndarray
    best: np.ndarray  # the incumbent's z
    counts: np.ndarray
    numbers: np.ndarray


@inner
def cutoff_of(tree: Tree) -> float:
    return tree.numbers[OBJECTIVE] - tree.gap * max(1.0, abs(tree.numbers[OBJECTIVE]))


@inner
def _write_branch(p: Program, tree: Tree, depth: int) -> None:
    label, b, s = tree.label[depth], len(p.z) - 2, len(p.z) - 1
    if depth == 0:
        p.rows[tree.known, b], p.rows[tree.known + 1, b] = label, label
        return
    row, j = p.rows[tree.known + SIGN_ROWS + depth - 1], tree.point[depth]
    for i in range(s):
        row[i] = label * tree.points[j, i]
    tree.labels[j] = label


@inner
def _judge(p: Program, tree: Tree, count: int, f: np.ndarray) -> float:
    """The node's objective at z, with w drawn into the ball. If that is promising, fill `f` and offer the point."""
    z, size = p.z.copy(), len(p.z)
    length = math.sqrt(max(1.0, dot(z, z, size - FREE_NUMBERS)))
    for i in range(size - FREE_NUMBERS):
        z[i] /= length
    labelled, others = 0.0, dot(p.cost, z, size)
    for r in range(count):
        loss = p.caps[r] * max(0.0, p.targets[r] - dot(p.rows[r], z, size))
        labelled, others = (labelled + loss, others) if r < tree.known else (labelled, others + loss)
    if labelled + others < cutoff_of(tree):
        relaxed = labelled + dot(p.cost, z, size)  # with this s, and all points labelled by their signs
        for j in range(len(f)):
            f[j] = dot(tree.points[j], z, size - 1)
            relaxed += tree.c * max(0.0, z[-1] - abs(f[j]))
        if relaxed < tree.numbers[OBJECTIVE]:
            tree.numbers[OBJECTIVE] = relaxed
            for i in range(size):
                tree.best[i] = z[i]
    return labelled + others


@inner
def _solve_node(p: Program, tree: Tree, f: np.ndarray) -> float:
    """Returns a bound: one that reaches the cutoff, or one that is near enough to the node's value to branch."""
    depth = tree.counts[DEPTH]
    count, bound = tree.known + SIGN_ROWS + depth - 1, tree.bounds[depth - 1]
    for i in range(len(p.z)):
        p.z[i] = tree.z[depth - 1, i]
    p.ball[PULL] = max(tree.pull[depth - 1], LEAST_PULL)
    ball_program.centre(p, count, WARM_BARRIER)
    for steps in range(0 if depth > 1 else WARM_STEPS, MOST_STEPS):
        if bound >= cutoff_of(tree):
            break
        if steps == WARM_STEPS:  # the warm start has jammed, so begin again at the centre
            p.z[:], p.ball[PULL] = 0.0, 2 * p.reach[0]
            ball_program.centre(p, count, p.reach[0])
        ball_program.step(p, count)
        tree.counts[STEPS] += 1
        if not math.isfinite(p.z.sum() + p.multiplier[:count].sum()):  # rounding error
            p.z[:], p.ball[PULL] = 0.0, 1.0
            continue
        bound, value = max(bound, ball_program.bound(p, count)), _judge(p, tree, count, f)
        if value - bound < ROUGH * (cutoff_of(tree) - bound):
            break
    return bound


@inner
def _choose(tree: Tree, f: np.ndarray) -> int:
    """The open point that is nearest to the boundary, since both its labels cost most; -1 if none is open."""
    least, chosen = math.inf, -1
    for j in range(len(f)):
        if tree.labels[j] == 0 and abs(f[j]) < least:
            least, chosen = abs(f[j]), j
    return chosen


@inner
def _next_sibling(p: Program, tree: Tree) -> None:
    while tree.counts[DEPTH] and tree.on_second_child[tree.counts[DEPTH] - 1]:
        tree.counts[DEPTH] -= 1
        if tree.counts[DEPTH]:
            tree.labels[tree.point[tree.counts[DEPTH]]] = 0
    depth = tree.counts[DEPTH] - 1
    if depth < 0:
        tree.counts[FINISHED] = 1
    else:
        tree.on_second_child[depth], tree.label[depth] = True, -tree.label[depth]


@compiled
def explore(p: Program, tree: Tree, until_steps: int) -> None:
    f = np.zeros(len(tree.points))
    while tree.counts[STEPS] < until_steps and not tree.counts[FINISHED]:
        depth = tree.counts[DEPTH]
        _write_branch(p, tree, depth - 1)
        tree.counts[NODES] += 1
        bound = _solve_node(p, tree, f)
        nearest = _choose(tree, f) if bound < cutoff_of(tree) else -1
        if nearest < 0:
            tree.numbers[FLOOR] = min(tree.numbers[FLOOR], bound)
            _next_sibling(p, tree)
            continue
        tree.point[depth], tree.label[depth] = nearest, 1 if f[nearest] >= 0 else -1
        tree.on_second_child[depth], tree.bounds[depth], tree.pull[depth] = False, bound, p.ball[PULL]
        for i in range(len(p.z)):
            tree.z[depth, i] = p.z[i]
        tree.counts[DEPTH] += 1


class WorstSearch:
    """`features` are centred on the unlabelled mean. No optimum has |b| above `bias_reach`; `objective` is attained."""

    def __init__(
        self, features: np.ndarray, y: np.ndarray, c: float, k: int, bias_reach: float, objective: float, gap: float
    ) -> None:
        points, known = np.column_stack([features, np.ones(len(y))]), np.count_nonzero(y)
        unlabelled, size, count = features[y == 0], points.shape[1] + 1, len(y) + SIGN_ROWS
        lengths, depth = np.sort(np.linalg.norm(unlabelled, axis=1)), len(unlabelled) + 1
        # At least U - K + 1 points are as far out as the K-th nearest, and Σ (w · x)² is at most the 2-norm squared.
        sway = min(lengths[k - 1], np.linalg.norm(unlabelled, 2) / math.sqrt(len(unlabelled) - k + 1))
        rows, targets, caps = np.zeros((count, size)), np.zeros(count), np.full(count, float(c))
        rows[:known, :-1], targets[:known], caps[:known] = (y[:, None] * points)[y != 0], 1, 1
        rows[known + 1 :, -1], targets[known + 1] = -1, -sway
        caps[known : known + SIGN_ROWS] = known + 2 * c * k  # more than their multipliers can need
        cost, reach = np.append(np.zeros(size - 1), -c * k), np.array([bias_reach, bias_reach + lengths[-1]])
        self._program = Program(
            rows,
            targets,
            caps,
            cost,
            reach,
            np.zeros(size),
            np.zeros(count),
            np.zeros(count),
            np.zeros(count),
            np.ones(2),
        )
        self._tree = Tree(
            points=np.ascontiguousarray(points[y == 0]),
            known=int(known),
            k=int(k),
            c=float(c),
            gap=float(gap),
            labels=np.zeros(len(unlabelled), np.int64),
            point=np.zeros(depth, np.int64),
            label=np.ones(depth, np.int64),
            on_second_child=np.zeros(depth, bool),
            bounds=np.full(depth, -c * k * reach[1]),
            z=np.zeros((depth, size)),
            pull=np.ones(depth),
            best=np.full(size, np.nan),
            counts=np.array([1, 0, 0, 0]),
            numbers=np.array([objective, math.inf]),
        )
        self.work_a_step = (known + 2 * k) * (size + 10) ** 2 + size**3 // 3 + len(unlabelled) * size

    def advance(self, work: float) -> None:
        explore(self._program, self._tree, int(self._tree.counts[STEPS] + 1 + work // self.work_a_step))

    def lower_objective(self, objective: float) -> None:
        self._tree.numbers[OBJECTIVE] = min(objective, self.objective)

    @property
    def objective(self) -> float:
        return float(self._tree.numbers[OBJECTIVE])

    @property
    def best(self) -> tuple[np.ndarray, float] | None:
        """w and b of the best point that the search itself has found."""
        z = self._tree.best
        return None if np.isnan(z[0]) else (z[:-FREE_NUMBERS].copy(), float(z[-FREE_NUMBERS]))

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
