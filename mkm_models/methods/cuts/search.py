"""Branch and cut for a `SignedQP`, on its SDP relaxation (after Piccialli, Schwiddessen and Sudoso, 2024).

A node is a box for v. Its relaxation is solved in rounds, with more cuts in each. Every iterate of every round gives a
safe bound, as `sdp.py` shows, and shrinks the box to the points that could still beat the incumbent. Nodes are taken
best bound first.
"""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import Generic, NamedTuple

import numpy as np

from ...clock import Clock
from ..driver.trees import EXHAUSTED, FOUND, HAND_BACK, PAUSED, Explorer, Search, State, T
from . import valid_rows
from .checker import CUT_LENGTH, Lagrangian
from .node import WIDENING, Node, with_few_digits
from .sdp import Iterate, Relaxation, Rows, joined
from .signed_qp import SignedQP


class CutBudget(NamedTuple):
    """For each point."""

    new: int  # cuts in one round
    most: int  # cuts in all


CUT_BUDGETS = (CutBudget(1, 4), CutBudget(2, 7), CutBudget(3, 10))  # few are faster; if they stall, the next is taken
IDLE = 0.03  # a cut whose multiplier is below this share of the mean is dropped
PROGRESS = 0.08  # a round that closes less than this share of the node's gap is its last
ACCURACY = 0.1  # a round ends once its own duality gap is below this share of the node's gap
FEASIBLE = 0.02  # and its primal infeasibility has fallen to this share
ROUNDINGS = 8  # random ones, after each round at the root; one after any other
DENSE_PRODUCTS = 30  # of two matrices of the relaxation's order, in one iterate


class BranchAndCut(Search[T]):
    """A state is a `Node`'s arrays. `cutoff` is the value of some answer, and `answer` makes one from a v."""

    kind = "cuts"
    task: SignedQP
    least = 0.0
    lasting = 4  # all but the relaxation's solution
    deepens = False
    has_slow_nodes = True

    def __init__(self, task: SignedQP, cutoff: float, answer: Callable[[np.ndarray], T], seed: int = 0) -> None:
        self.task = task
        self.cutoff = cutoff
        self.answer = answer
        self.seed = seed

    def root(self) -> State:
        """vᵀQv / 2 ≤ cutoff bounds each v_j."""
        reach = np.sqrt(2 * self.cutoff * np.linalg.inv(self.task.q).diagonal()) * (1 + WIDENING)
        rules = self.task.rules
        low = np.where(rules.given > 0, 1, -reach)
        high = np.where(rules.given < 0, -1, reach)
        links = len(rules.open) - len(rules.leaders)
        return low, high, np.zeros((0, CUT_LENGTH), np.int64), np.zeros(len(low) + links)

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self, logs_nodes)

    def judge(self, candidate: np.ndarray) -> tuple[float, T]:
        return self.task.value(candidate), self.answer(candidate)


class _Explorer(Explorer, Generic[T]):
    """It works on one node, in a generator that yields after each iterate, and hands back the node's children."""

    def __init__(self, search: BranchAndCut[T], logs_nodes: bool) -> None:
        self.task = search.task
        self.best_value = search.cutoff
        self.logs_nodes = logs_nodes
        self.nodes = 0
        self.work = 0
        self._rng = np.random.default_rng(search.seed)
        self._relaxation = Relaxation(self.task)
        self._lagrangian = Lagrangian(self.task) if logs_nodes else None
        self._links = valid_rows.link_rows(self.task.rules)
        self._rows_before_cuts = len(self.task.q) + len(self._links.sides)
        self._budget = 0  # the place in CUT_BUDGETS
        self._tried_signs: set[bytes] = set()
        self._logged: list[dict[str, object]] = []

    def enter(self, state: State, bound: float) -> None:
        low, high, cuts, *others = state
        node = Node(bound, low, high, np.asarray(cuts, np.int64).reshape(-1, CUT_LENGTH), *others)
        self._open = [node]
        self._steps = self._process(node)
        self.leaf_bound = math.inf

    def advance(self, cutoff: float, until_work: int) -> int:
        self.cutoff = cutoff
        return next(self._steps)

    def candidate(self) -> np.ndarray:
        return self._found

    @property
    def subtree_bound(self) -> float:
        return min(self.leaf_bound, *(node.bound for node in self._open))

    def open_subtrees(self) -> list[tuple[float, State]]:
        return [
            (node.bound, (node.low, node.high, node.cuts, node.multipliers, *([] if node.x is None else [node.x])))
            for node in self._open
        ]

    def take_nodes(self) -> list[dict[str, object]]:
        taken = self._logged
        self._logged = []
        return taken

    def _log(self, **fields: object) -> None:
        if self.logs_nodes:
            self._logged.append(fields)

    def _offer(self, v: np.ndarray | None) -> Iterator[int]:
        if v is not None and self.task.value(v) < self.best_value and not self.task.rules.broken(np.sign(v)):
            self._found = v
            self.best_value = self.task.value(v)
            yield FOUND

    def _round_off(self, x: np.ndarray, count: int) -> Iterator[int]:
        """Try the signs of the relaxation's v, and of `count` samples with its mean and covariance."""
        v = x[0, 1:]
        variances, axes = np.linalg.eigh(x[1:, 1:] - np.outer(v, v))
        samples = v + self._rng.normal(size=(count, len(v))) @ (axes * np.sqrt(np.maximum(variances, 0))).T
        for signs in map(self.task.signs_of, [v, *samples]):
            if signs.tobytes() not in self._tried_signs:
                self._tried_signs.add(signs.tobytes())
                yield from self._offer(self.task.descend(signs, Clock()))
                yield PAUSED

    def _is_empty(self, node: Node) -> bool:
        if len(self._links.sides):
            node.pass_signs_on(self.task)
        return node.is_empty(self.task)

    def _use(self, node: Node, rows: Rows, iterate: Iterate, radius: float, was_open: np.ndarray) -> bool:
        """Raise the node's bound and shrink its box by an iterate. Returns whether the node is still alive."""
        if self._lagrangian is not None:
            iterate, fields = with_few_digits(self._lagrangian, rows, iterate, radius, self.cutoff)
            self._log(**fields)
        node.bound = max(node.bound, iterate.bound)
        if node.bound >= self.cutoff:
            return False
        self.leaf_bound = min(self.leaf_bound, self.cutoff)  # what a box leaves out is only known to be above this
        node.shrink(iterate, self.cutoff, was_open)
        if self._is_empty(node):
            node.bound = self.cutoff
            return False
        return True

    def _solve_round(self, node: Node) -> Generator[int, None, bool]:
        """Solve the node's relaxation far enough to choose cuts. Returns whether the node is still alive.

        A certificate must list each iterate that is used. So with one, only the round's best is.
        """
        if self.logs_nodes:
            node.round_box()
        self._log(low=node.low, high=node.high, cuts=node.cuts)
        cut_rows = valid_rows.cut_rows(node.cuts, node.low, node.high)
        rows = joined(valid_rows.sign_rows(node.low, node.high), self._links, cut_rows)
        radius = node.radius
        was_open = node.open
        best: Iterate | None = None
        for iterate in self._relaxation.iterates(rows, node.x, node.multipliers, self.best_value, radius):
            self.work += len(rows.points) ** 3 // 3 + DENSE_PRODUCTS * len(node.low) ** 3
            if self.logs_nodes and max(node.bound, iterate.bound) < self.cutoff:
                best = iterate if best is None or iterate.bound > best.bound else best
            elif not self._use(node, rows, iterate, radius, was_open):
                return False
            node.x = iterate.x
            node.multipliers = iterate.y
            is_accurate = abs(iterate.value - iterate.bound) < ACCURACY * (self.cutoff - iterate.bound)
            yield PAUSED
            if is_accurate and iterate.infeasibility < FEASIBLE:
                break
        return best is None or self._use(node, rows, best, radius, was_open)

    def _renew_cuts(self, node: Node, x: np.ndarray) -> int:
        """Drop the idle cuts, add those that `x` violates, and return how many are new."""
        size = len(node.low)
        budget = CUT_BUDGETS[self._budget]
        on_cuts = node.multipliers[self._rows_before_cuts :]
        kept = np.argsort(-on_cuts, kind="stable")[: (budget.most - budget.new) * size]
        kept = kept[on_cuts[kept] > IDLE * on_cuts.sum() / max(1, len(on_cuts))]
        new = valid_rows.violated(x, node.low, node.high, node.cuts[kept], budget.new * size)
        node.cuts = np.concatenate([node.cuts[kept], new])
        on_others = node.multipliers[: self._rows_before_cuts]
        node.multipliers = np.concatenate([on_others, on_cuts[kept], np.zeros(len(new))])
        return len(new)

    def _children(self, node: Node, x: np.ndarray) -> list[Node]:
        """Branch on the open sign that explains most of the relaxation's variance."""
        covariance = x[1:, 1:] - np.outer(x[0, 1:], x[0, 1:])
        point = int(np.where(node.open, (covariance**2).sum(axis=0), -1).argmax())
        self._log(point=point, label=1)
        is_chosen = np.arange(len(node.low)) == point
        multipliers = node.multipliers.copy()
        multipliers[point] = 0
        positive = replace(node, low=np.where(is_chosen, 1, node.low), multipliers=multipliers)
        negative = replace(node, high=np.where(is_chosen, -1, node.high), multipliers=multipliers)
        return [positive, negative]

    def _close(self, node: Node) -> Iterator[int]:
        """Make the node a leaf. With every sign settled, it is a convex QP."""
        multipliers: dict[str, object] = {}
        if self._is_empty(node):
            node.bound = math.inf
        elif not node.open.any():
            v = self.task.with_signs(np.sign(node.low))
            if v is not None:
                yield from self._offer(v)
                bound, on_signs, on_equation = self.task.bound_with_signs(v)
                multipliers = {"on_signs": on_signs, "on_equation": on_equation}
                node.bound = max(node.bound, bound)
        self._log(leaf=True, **multipliers)
        self.leaf_bound = min(self.leaf_bound, node.bound)
        yield EXHAUSTED

    def _process(self, node: Node) -> Iterator[int]:
        self.nodes += 1
        self.can_pause = False
        is_root = node.bound == 0
        last_bound = -self.best_value  # so that a first round is never the last
        while node.bound < self.cutoff and not self._is_empty(node) and node.open.any():
            is_alive = yield from self._solve_round(node)
            if not is_alive or node.x is None:
                break
            yield from self._round_off(node.x, ROUNDINGS if is_root else 1)
            if node.bound >= self.cutoff or not node.open.any():
                break
            has_stalled = node.bound - last_bound < PROGRESS * (self.cutoff - last_bound) or node.bound <= last_bound
            if has_stalled and self._budget + 1 < len(CUT_BUDGETS):
                self._budget += 1
                has_stalled = False
            if not self._renew_cuts(node, node.x) or has_stalled:
                self._open = self._children(node, node.x)
                yield HAND_BACK
            self.can_pause = last_bound > -self.best_value  # between two rounds, once one has had the chance to branch
            yield PAUSED
            last_bound = node.bound
            self.can_pause = False
        yield from self._close(node)
