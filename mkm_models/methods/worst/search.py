"""SMKM's search as the driver sees it: the program at its root, and the way between a subtree and the compiled tree.

`task.py` states the problem, `node.py` says why a node's bound is valid, and `tree.py` walks the nodes.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..compiling import as_record
from ..driver.node_log import LogReader, new_log
from ..driver.trees import Explorer, Search, State, T
from ..label_rules import LabelRules
from ..numerics.groups import groups_of
from .ball_program import BIAS, LEVEL, OUTSIDE_BALL, Program, ProgramScalars
from .interior_point import newton_for
from .node import HIGH_ROW, LEVEL_ROW, LOW_ROW, SLAB_ROWS, Node, NodeScalars
from .task import WorstTask
from .tree import INFEASIBLE_LEAF, LEAF, Tree, TreeScalars, explore

ROW_OVERHEAD = 10  # a row costs an interior-point step as much as if it had so many more entries


class WorstSearch(Search[T]):
    """A subtree's state is the points branched on, and their labels. In place of the first point is b's slab."""

    kind = "worst"
    deepens = False
    task: WorstTask

    def __init__(self, task: WorstTask, judge: Callable[[np.ndarray, float, np.ndarray], tuple[float, T]]) -> None:
        """`judge` takes w, b and the unlabelled points' labels."""
        self.task = task
        self._judge = judge
        self.least = -task.c * task.k * task.margin_reach

    def root(self) -> State:
        return np.zeros(0, int), np.zeros(0, int)

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self.task, logs_nodes)

    def judge(self, candidate: tuple[np.ndarray, float, np.ndarray]) -> tuple[float, T]:
        return self._judge(*candidate)

    def preamble(self) -> dict[str, object]:
        return {"slabs": self.task.slabs}


def _linked_points(task: WorstTask) -> np.ndarray:
    """The unlabelled points whose label a link to a labelled point gives. They have rows at the root."""
    return np.flatnonzero((task.y == 0) & (task.rules.given != 0) & (task.c > 0))


def _root_program(task: WorstTask) -> Program:
    """In z = (w, b, s), with room for a row for every point. `set_slab` completes the slab's rows."""
    signed_points = task.rules.given[:, None] * np.column_stack([task.features, np.ones(len(task.y))])
    size = task.features.shape[1] + OUTSIDE_BALL
    count = len(task.y) + SLAB_ROWS
    rows = np.zeros((count, size))
    targets = np.zeros(count)
    caps = np.ones(count)

    # weight_i max(0, 1 - y_i f_i)
    labelled = np.flatnonzero(task.y)
    first_slab_row = len(labelled)
    rows[:first_slab_row, :LEVEL] = signed_points[labelled]
    targets[:first_slab_row] = 1
    caps[:first_slab_row] = task.weights[labelled]

    # low ≤ b ≤ high and s ≤ |b| + sway, at a penalty that is more than their multipliers can need
    first_unlabelled_row = first_slab_row + SLAB_ROWS
    rows[first_slab_row + LOW_ROW, BIAS] = 1
    rows[first_slab_row + HIGH_ROW, BIAS] = -1
    rows[first_slab_row + LEVEL_ROW, LEVEL] = -1
    targets[first_slab_row + LEVEL_ROW] = -task.sway
    caps[first_slab_row:first_unlabelled_row] = task.weights[labelled].sum() + 2 * task.c * task.k

    # cost_j max(0, s - d_j f_j)
    linked = _linked_points(task)
    linked_rows = first_unlabelled_row + np.arange(len(linked))
    rows[first_unlabelled_row:, LEVEL] = -1
    rows[linked_rows, :LEVEL] = signed_points[linked]
    caps[linked_rows] = task.c * task.weights[linked]

    cost = np.zeros(size)
    cost[LEVEL] = -task.c * task.k
    return Program(
        rows=rows,
        targets=targets,
        caps=caps,
        cost=cost,
        bias_reach=float(task.bias_reach),
        level_reach=float(task.margin_reach),
        z=np.zeros(size),
        multiplier=np.zeros(count),
        shortfall=np.zeros(count),
        surplus=np.zeros(count),
        gradient=np.zeros(size),
        scalars=as_record(ProgramScalars(row_count=first_unlabelled_row + len(linked))),
    )


def _rules_on_unlabelled(task: WorstTask) -> LabelRules:
    rules = task.rules
    kept = np.flatnonzero(task.y == 0)
    counts = tuple(count._replace(sizes=count.sizes[kept]) for count in rules.binding)
    return LabelRules(rules.given[kept], np.searchsorted(kept, rules.leader[kept]), rules.parity[kept], counts)


def _root_node(task: WorstTask, rules: LabelRules, program: Program) -> Node:
    unlabelled = np.flatnonzero(task.y == 0)
    labelled = np.flatnonzero(task.y)
    x = task.features[unlabelled]
    root_places = np.concatenate([labelled, np.zeros(SLAB_ROWS, int), _linked_points(task)])
    return Node(
        points=np.ascontiguousarray(np.column_stack([x, np.ones(len(x))])),
        costs=task.c * task.weights[unlabelled],
        lengths=np.linalg.norm(x, axis=1),
        places=unlabelled,
        labelled_rows=len(labelled),
        row_places=np.resize(root_places, len(program.rows)),
        by_sign=rules.plain_range == (0, len(x)),
        labels=rules.given.astype(np.int64),
        trial=np.zeros(len(program.z)),
        f=np.zeros(len(x)),
        trial_labels=np.zeros(len(x), np.int64),
        candidate=np.full(len(program.z), np.nan),
        candidate_labels=np.zeros(len(x), np.int64),
        scalars=as_record(NodeScalars()),
    )


class _Explorer(Explorer):
    def __init__(self, task: WorstTask, logs_nodes: bool) -> None:
        rules = _rules_on_unlabelled(task)
        self.program = _root_program(task)
        self.newton = newton_for(self.program)
        self.node = _root_node(task, rules, self.program)
        self.groups = groups_of(rules)
        self._labels_at_root = rules.given
        self._least_at_root = self.groups.least.copy()
        self._most_at_root = self.groups.most.copy()

        size = len(self.program.z)
        depths = len(rules.leaders) + 2  # the root, the slab, and one for each group
        longest_entry = 2 * len(task.y) + 3  # a leaf: its mark, a unit, a count, and each point with its multiplier
        self.tree = Tree(
            slabs=task.bias_ranges,
            has_chords=task.slabs > 1,
            choice=np.zeros(depths, np.int64),
            label=np.ones(depths, np.int64),
            on_last_child=np.zeros(depths, bool),
            row_counts=np.full(depths, self.program.scalars.row_count),
            bounds=np.zeros(depths),
            z=np.zeros((depths, size)),
            ball_multiplier=np.ones(depths),
            scalars=as_record(TreeScalars()),
            log=new_log(logs_nodes, longest_entry),
        )

        # A step forms the normal equations, factors them, and computes f. Without chords, a node has about 2K labels.
        unlabelled = len(self.node.points)
        usual_rows = self.node.labelled_rows + (unlabelled if self.tree.has_chords else 2 * min(task.k, unlabelled))
        self._work_a_step = usual_rows * (size + ROW_OVERHEAD) ** 2 + size**3 // 3 + unlabelled * size
        self.nodes = 0
        self.work = 0

    def enter(self, state: State, bound: float) -> None:
        """The whole tree is entered at its first slab, with the others still to come."""
        choices, labels = state
        is_whole_tree = len(choices) == 0
        if is_whole_tree:
            choices = np.zeros(1)
            labels = np.ones(1)
        self.node.labels[:] = self._labels_at_root
        self.node.scalars.candidate_value = math.inf
        self.groups.least[:] = self._least_at_root
        self.groups.most[:] = self._most_at_root

        tree = self.tree
        depth = len(choices)
        tree.choice[:depth] = choices
        tree.label[:depth] = labels
        tree.bounds[:depth] = bound
        tree.on_last_child[:depth] = not is_whole_tree or len(tree.slabs) == 1
        tree.scalars.depth = depth
        tree.scalars.root_depth = depth
        tree.scalars.applied = 0
        tree.scalars.leaf_bound = math.inf

    def advance(self, cutoff: float, until_work: int) -> int:
        until_steps = 1 + until_work // self._work_a_step
        self.node.f[:] = 0.0
        stop = explore(self.program, self.newton, self.node, self.groups, self.tree, float(cutoff), until_steps)
        self.nodes = int(self.tree.scalars.nodes)
        self.work = int(self.node.scalars.steps) * self._work_a_step
        self.leaf_bound = float(self.tree.scalars.leaf_bound)
        return stop

    def candidate(self) -> tuple[np.ndarray, float, np.ndarray]:
        z = self.node.candidate
        return z[:BIAS].copy(), float(z[BIAS]), self.node.candidate_labels.copy()

    def open_subtrees(self) -> list[tuple[float, State]]:
        """The present node, the second children that are still to come above it, and the slabs after its own."""
        tree = self.tree
        depth = int(tree.scalars.depth)
        choices = tree.choice[:depth].copy()
        labels = tree.label[:depth].copy()
        subtrees: list[tuple[float, State]] = [(float(tree.bounds[depth - 1]), (choices, labels))]
        for above in range(depth - 1, 0, -1):
            if not tree.on_last_child[above]:
                sibling = choices[: above + 1], np.append(labels[:above], -labels[above])
                subtrees.append((float(tree.bounds[above]), sibling))
        if not tree.on_last_child[0]:
            for slab in range(choices[0] + 1, len(tree.slabs)):
                subtrees.append((float(tree.bounds[0]), (np.array([slab]), labels[:1])))
        return subtrees

    def take_nodes(self) -> Iterator[dict[str, object]]:
        log = LogReader(self.tree.log)
        for mark in log:
            if mark == LEAF:
                yield log.sparse()
            elif mark == INFEASIBLE_LEAF:
                yield {"balance": True}
            else:
                yield {"point": mark, "label": log.whole()}
