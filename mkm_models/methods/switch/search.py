"""The search of `switch` on the driver: its subtrees, its answers in the model's columns, and its certificate."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...clock import Clock
from ..compiling import is_cached
from ..driver.loop import Driver
from ..driver.node_log import LogReader
from ..driver.trees import SLICE, Explored, Explorer, Job, Limit, Node, Search, State, Subtree, explore
from . import tree as switch_tree
from .epigraph import epigraph_of, onto_row, without_row
from .inequalities import inequalities_of, slacks_of
from .logic import logic_of
from .pinned import pinned
from .relaxation.node import forget
from .relaxation.program import HARD, scaled_program
from .task import NO_INDICATOR, Switching
from .tree import DONE_WITH_NODE, ENTERING, FIRST_GUESSES, GUESS, LOGIC_LEAF, RAY

FEASIBLE = 1e-7  # by which an answer may miss a row, as a share of the row's terms if those are above 1
DIVE_SWEEPS = 40  # the first dive may do the work of so many looks at all rows, for each binary
LEAST_DIVE = 10**5
NO_LITERALS = np.zeros(0, np.int64)


class Candidate(NamedTuple):
    x: np.ndarray
    is_unbounded: bool  # a ray starts at x along which the objective falls without end


class SwitchSearch(Search[np.ndarray]):
    """A subtree's state is the literals that have been branched on: all but the last, and the last."""

    kind = "switch"
    task: Switching
    least = -math.inf

    def __init__(self, task: Switching, cutoff: float = math.inf, most_nodes: float = math.inf) -> None:
        self.task = task
        self.ceiling = cutoff
        self.most_nodes = most_nodes
        self.epigraph = epigraph_of(task)
        searched = task if self.epigraph is None else without_row(task, self.epigraph)
        sides = inequalities_of(searched)
        self.scaled = scaled_program(searched, sides, slacks_of(searched, sides))
        self.logic, self._logic_sides = logic_of(searched, sides, self.scaled)
        self.binaries = np.flatnonzero(task.binary)
        self.constant = searched.objective(self.scaled.base)

    def root(self) -> State:
        return NO_LITERALS, NO_LITERALS

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self, logs_nodes)

    def literals_of(self, x: np.ndarray) -> np.ndarray:
        """Those that a point makes true. A binary that is fractional or has no value gives none."""
        values = x[self.binaries]
        known = np.flatnonzero(np.abs(np.abs(values - 0.5) - 0.5) < 1e-4)
        return 2 * known + (values[known] > 0.5)

    def judge(self, candidate: Candidate) -> tuple[float, np.ndarray | None]:
        task = self.task
        x = np.clip(candidate.x, task.lower, task.upper)
        activity = task.matrix @ x
        terms = self._sizes @ np.abs(x)
        if task.quadratic_row is not None:
            activity[task.quadratic_row] += task.row_terms.at(x)
            terms[task.quadratic_row] += abs(task.row_terms.at(x))
        miss = np.maximum(task.row_lower - activity, activity - task.row_upper)
        in_force = (task.indicator == NO_INDICATOR) | (x[task.indicator] == task.indicator_value)
        if not (miss <= FEASIBLE * np.maximum(terms, 1.0))[in_force].all():
            return math.inf, None
        return -math.inf if candidate.is_unbounded else task.objective(x), x

    @cached_property
    def _sizes(self) -> sparse.csr_matrix:
        return abs(self.task.matrix)

    @cached_property
    def origins(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row of the tree's log, the model's row and the factor that turns a multiplier into that row's."""
        scaled = self.scaled
        rows = np.concatenate([scaled.sides.origin, self._logic_sides.origin, [self.task.quadratic_row or 0]])
        return rows, np.concatenate([scaled.row_factor, self._logic_sides.sign, [scaled.ball_factor]])

    @property
    def dive_work(self) -> float:
        program = self.scaled.program
        return LEAST_DIVE + DIVE_SWEEPS * (1 + len(self.binaries)) * (len(program.rows.value) + len(program.cost) ** 2)

    def completed(self, start: np.ndarray, gap: float, clock: Clock) -> Explored[np.ndarray]:
        """The best point, or a good one, that has the binaries of the start."""
        subtree = Subtree(-math.inf, (0,), (self.literals_of(start), NO_LITERALS))
        job = Job([subtree], math.inf, Limit(gap), self.dive_work)
        explorer = _Explorer(self, logs_nodes=False)
        explorer.tree.now.most_nodes = math.inf
        return explore(self, explorer, job, lambda so_far: not clock.expired)


def run(driver: Driver[np.ndarray], search: SwitchSearch, most_work: float, clock: Clock) -> None:
    """Dive until there are both an incumbent and a bound, and then search below thresholds that rise between them."""
    progress = driver.progress
    driver.dive(min(search.dive_work, most_work), clock)
    while not progress.finished and progress.work < most_work and not clock.expired and not driver.workers.has_failed:
        if math.isfinite(driver.bound) and math.isfinite(min(progress.objective, search.ceiling)):
            search.deepens = True
            driver.deepen(most_work, clock)
            return
        search.deepens = False
        driver.deepen(min(2 * progress.work + search.dive_work, most_work), clock)
        progress.allowed = 0.0  # it is still a dive, which the first pass replaces


class _Explorer(Explorer):
    def __init__(self, search: SwitchSearch, logs_nodes: bool) -> None:
        self.search = search
        self.tree = switch_tree.new_tree(search.scaled.program, search.logic, logs_nodes)
        self.tree.now.most_nodes = search.most_nodes
        self._arguments = (pinned(search.scaled.program), pinned(search.logic), pinned(self.tree))
        task = search.task
        self._given = search.literals_of(np.where(task.lower == task.upper, task.lower, np.nan))
        self.nodes = 0
        self.work = 0

    @property
    def subtree_bound(self) -> float:
        return self.search.constant + float(self.tree.bound[0]) if self.tree.now.depth else -math.inf

    def enter(self, state: State, bound: float) -> None:
        self._branched = np.concatenate(state).astype(np.int64)
        self._fixed = np.concatenate([self._given, self._branched])
        self._nodes_before = self.nodes
        now = self.tree.now
        now.stage = ENTERING
        now.depth = 0
        now.root_bound = bound - self.search.constant
        now.leaf_bound = math.inf
        now.has_guessed = False
        now.first_guesses = FIRST_GUESSES
        self.leaf_bound = math.inf
        forget(self.search.scaled.program, self.tree.node)

    def advance(self, cutoff: float, until_work: int) -> int:
        search = self.search
        tree = self.tree
        if self.nodes == self._nodes_before:  # a subtree's first node cannot be taken up again, so it gets more
            until_work = max(until_work, self.work + SLICE // 100)
        cutoff = float(cutoff - search.constant)
        stop = switch_tree.explore(*self._arguments, self._fixed, cutoff, until_work)
        self.nodes = int(tree.now.nodes)
        self.work = int(tree.node.basis.passing.work)
        self.leaf_bound = search.constant + float(tree.now.leaf_bound)
        self.can_pause = self.nodes > self._nodes_before or self.nodes >= search.most_nodes
        return stop

    def candidate(self) -> Candidate:
        """Each slack takes the least value that its rows allow."""
        scaled = self.search.scaled
        program = scaled.program
        point = self.tree.node.point
        row = np.repeat(np.arange(len(program.group)), np.diff(program.rows.start))
        activity = np.bincount(row, program.rows.value * point[program.rows.place], len(program.group))
        slack = np.zeros(len(program.cap))
        np.maximum.at(slack, program.group, self.tree.assignment.level - activity)
        x = scaled.base.copy()
        x[scaled.core] = scaled.unit * point
        x[scaled.slacks.column] += scaled.slacks.direction * scaled.slack_unit * slack[HARD + 1 :]
        x[self.search.binaries] = self.tree.assignment.is_true[1::2]
        if self.search.epigraph is not None:
            onto_row(self.search.task, self.search.epigraph, x)
        return Candidate(x, bool(self.tree.now.is_unbounded))

    def open_subtrees(self) -> list[tuple[float, State]]:
        tree = self.tree
        depth = int(tree.now.depth)
        bounds = self.search.constant + np.concatenate([[tree.now.root_bound], tree.bound[:depth]])
        is_guessing = depth > 0 and tree.literal[depth - 1] == GUESS
        depth -= is_guessing
        path = np.concatenate([self._branched, tree.literal[:depth]])
        subtrees: list[tuple[float, State]] = []
        if is_guessing or tree.now.stage != DONE_WITH_NODE:
            subtrees.append((float(bounds[-1]), (path, NO_LITERALS)))
        for level in np.flatnonzero(~tree.is_second_child[:depth])[::-1]:
            end = len(self._branched) + level
            subtrees.append((float(bounds[level + 1]), (path[:end], path[end : end + 1] ^ 1)))
        return subtrees

    def take_nodes(self) -> Iterator[Node]:
        if not self.tree.log.used[0]:
            return
        model_row, factor = self.search.origins
        log = LogReader(self.tree.log)
        for first in log:
            if first >= 0:
                yield {"binary": int(self.search.binaries[first // 2]), "value": first % 2}
            elif first == LOGIC_LEAF:
                yield {"logic": True}
            else:
                pairs = log.several(2 * log.whole()).reshape(-1, 2)
                if self.search.epigraph is not None and first != RAY:
                    pairs[-1, 1] = -self.search.epigraph.multiplier
                pairs = pairs[pairs[:, 1] != 0]
                rows = pairs[:, 0].astype(int)
                leaf = {"rows": model_row[rows], "multipliers": factor[rows] * pairs[:, 1]}
                yield {**leaf, "ray": True} if first == RAY else leaf


def is_compiled() -> bool:
    return is_cached(switch_tree.explore)
