"""Branch and cut for a `SignedQP`, on its SDP relaxation (after Piccialli, Schwiddessen and Sudoso, 2024).

A node is a box for v. Its relaxation is solved in rounds, with more cuts in each. Every iterate of every round gives a
safe bound, and shrinks the box to the points that could still beat the incumbent. Nodes are taken best bound first.
"""

import heapq
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ..clock import Clock
from . import sign_cuts
from .signed_qp import SignedQP
from .small_rows_sdp import Iterate, Relaxation, joined

Watch = Callable[[float, float, int], None]  # of the incumbent's value, the bound and the nodes

# For each point: the new cuts of a round, and all cuts. Few are faster; where they stall, the next pair is taken.
CUT_BUDGETS = ((1, 4), (2, 7), (3, 10))
IDLE = 0.03  # a cut whose multiplier is below this share of the mean is dropped
PROGRESS = 0.08  # a round that closes less than this share of the node's gap is its last
ACCURACY = 0.1  # a round ends once its own duality gap is below this share of the node's gap
FEASIBLE = 0.02  # and its primal infeasibility has fallen to this share
ROUNDINGS = 8  # random ones, after each round at the root; one after any other
WIDENING = 1e-9  # keeps rounding error from cutting a point off a box


@dataclass(order=True)
class Node:
    bound: float
    low: np.ndarray = field(compare=False)
    high: np.ndarray = field(compare=False)
    cuts: np.ndarray = field(compare=False)
    multipliers: np.ndarray = field(compare=False)  # of the sign rows, the links, and then the cuts
    x: np.ndarray | None = field(compare=False, default=None)

    @property
    def open(self) -> np.ndarray:
        return (self.low < 0) & (self.high > 0)

    def shrink(self, iterate: Iterate, cutoff: float, was_open: np.ndarray) -> None:
        """Keep only the v_j with (v_j - centre)² / spread + y_j (v_j² - 1) ≤ cutoff - bound.

        The second term is the slack of the row v_j² ≥ 1, which the relaxation has for the signs that `was_open`.
        """
        own = np.where(was_open, iterate.y[: len(self.low)], 0) * iterate.spread
        middle = iterate.centre / (1 + own)
        room = ((cutoff - iterate.bound) * iterate.spread + own - iterate.centre**2) / (1 + own) + middle**2
        half = np.sqrt(np.maximum(room, 0)) * (1 + WIDENING) + WIDENING
        low, high = np.maximum(self.low, middle - half), np.minimum(self.high, middle + half)
        self.low, self.high = (
            np.where(low > -1, np.maximum(low, 1), low),
            np.where(high < 1, np.minimum(high, -1), high),
        )


class BranchAndCut:
    """`best` is the incumbent v, and `bound` is valid at all times."""

    def __init__(self, problem: SignedQP, gap: float, watch: Watch, clock: Clock, seed: int = 0) -> None:
        self.problem, self.gap, self.watch, self.clock = problem, gap, watch, clock
        self.rng, self.relaxation = np.random.default_rng(seed), Relaxation(problem)
        self._links = sign_cuts.link_rows(problem.rules)
        self._fixed_rows = len(problem.q) + len(self._links.sides)
        self.best: np.ndarray | None = None
        self.objective, self.nodes, self.rounds, self.work = math.inf, 0, 0, 0.0
        self.root_bound: float | None = None
        self.waiting: list[Node] = []
        self._present: Node | None = None
        self._floor = math.inf  # the least bound of all that has been discarded
        self._budget = 0  # the place in CUT_BUDGETS
        self._tried: set[bytes] = set()

    @property
    def cutoff(self) -> float:
        return self.objective - self.gap * max(1, abs(self.objective))

    @property
    def bound(self) -> float:
        nodes = [*self.waiting[:1], *filter(None, [self._present])]
        return min(self._floor, self.objective, *(node.bound for node in nodes)) if self.nodes else 0.0

    def _offer(self, v: np.ndarray | None) -> None:
        if v is not None and self.problem.value(v) < self.objective and not self.problem.rules.broken(np.sign(v)):
            self.best, self.objective = v, self.problem.value(v)

    def try_starts(self, starts: Iterable[np.ndarray], shifted: bool = True) -> None:
        for scores in starts:
            signs = self.problem.signs_of(scores, shifted)
            if signs.tobytes() not in self._tried and not (self.clock.expired and self.best is not None):
                self._tried.add(signs.tobytes())
                self._offer(self.problem.descend(signs, self.clock))
        self.watch(self.objective, self.bound, self.nodes)

    def _round_off(self, x: np.ndarray, count: int) -> None:
        """Try the relaxation's v, and samples with its mean and covariance."""
        v = x[0, 1:]
        values, vectors = np.linalg.eigh(x[1:, 1:] - np.outer(v, v))
        self.try_starts(
            [v, *(v + self.rng.normal(size=(count, len(v))) @ (vectors * np.sqrt(np.maximum(values, 0))).T)]
        )

    def root(self) -> Node:
        """vᵀQv / 2 ≤ objective bounds each v_j."""
        reach = np.sqrt(2 * self.objective * np.linalg.inv(self.problem.q).diagonal()) * (1 + WIDENING)
        given = self.problem.rules.given
        low, high = np.where(given > 0, 1, -reach), np.where(given < 0, -1, reach)
        return Node(0.0, low, high, np.zeros((0, 6), np.int64), np.zeros(self._fixed_rows))

    def _is_empty(self, node: Node) -> bool:
        """Whether the box misses the equation or a count. First each sign that is settled is passed on to its group."""
        rules, total, sizes = self.problem.rules, self.problem.total, self.problem.sizes
        for label in (-1, 1) if len(self._links.sides) else ():
            settled = np.where(label * rules.parity > 0, node.low > 0, node.high < 0)
            signs = label * rules.parity * np.isin(rules.leader, rules.leader[settled])
            node.low, node.high = (
                np.where(signs > 0, np.maximum(node.low, 1), node.low),
                np.where(signs < 0, np.minimum(node.high, -1), node.high),
            )
        misses = total is not None and not sizes @ node.low - WIDENING <= total <= sizes @ node.high + WIDENING
        broken = any(
            count.sizes @ (node.low > 0) > count.high or count.sizes @ (node.high > 0) < count.low
            for count in rules.counts
        )
        return misses or broken or bool((node.low > node.high).any())

    def solve_round(self, node: Node) -> bool:
        """Solve the node's relaxation far enough to choose cuts. Returns whether the node is still alive."""
        rows = joined(
            sign_cuts.sign_rows(node.low, node.high), self._links, sign_cuts.cut_rows(node.cuts, node.low, node.high)
        )
        radius, was_open = float(np.linalg.norm(np.maximum(-node.low, node.high))), node.open
        self.rounds += 1
        for iterate in self.relaxation.iterates(rows, node.x, node.multipliers, self.objective, radius):
            self.work += len(rows.points) ** 3 / 3 + 30 * len(node.low) ** 3
            node.bound = max(node.bound, iterate.bound)
            self.watch(self.objective, self.bound, self.nodes)
            if node.bound >= self.cutoff:
                return False
            self._floor = min(self._floor, self.cutoff)  # what a box leaves out is only known to be above this
            node.shrink(iterate, self.cutoff, was_open)
            if self._is_empty(node):
                node.bound = self.cutoff
                return False
            node.x, node.multipliers = iterate.x, iterate.y
            settled = abs(iterate.value - iterate.bound) < ACCURACY * (self.cutoff - iterate.bound)
            if self.clock.expired or (settled and iterate.infeasibility < FEASIBLE):
                break
        return True

    def _renew_cuts(self, node: Node) -> int:
        """Drop the idle cuts, add violated ones, and return how many are new."""
        assert node.x is not None
        size, (fresh, most) = len(node.low), CUT_BUDGETS[self._budget]
        weights = node.multipliers[self._fixed_rows :]
        kept = np.argsort(-weights, kind="stable")[: (most - fresh) * size]
        kept = kept[weights[kept] > IDLE * weights.sum() / max(1, len(weights))]
        new = sign_cuts.violated(node.x, node.low, node.high, node.cuts[kept], fresh * size)
        node.cuts = np.concatenate([node.cuts[kept], new])
        node.multipliers = np.concatenate([node.multipliers[: self._fixed_rows], weights[kept], np.zeros(len(new))])
        return len(new)

    def _children(self, node: Node) -> list[Node]:
        """Branch on the open sign that explains most of the relaxation's variance."""
        assert node.x is not None
        covariance = node.x[1:, 1:] - np.outer(node.x[0, 1:], node.x[0, 1:])
        j = int(np.where(node.open, (covariance**2).sum(axis=0), -1).argmax())
        chosen, multipliers = np.arange(len(node.low)) == j, node.multipliers.copy()
        multipliers[j] = 0
        positive = replace(node, low=np.where(chosen, 1, node.low), multipliers=multipliers)
        return [positive, replace(node, high=np.where(chosen, -1, node.high), multipliers=multipliers)]

    def _process(self, node: Node) -> list[Node]:
        """The nodes that take this one's place."""
        before = -self.objective  # so that a first round is never the last
        while not self._is_empty(node) and node.open.any() and self.solve_round(node):
            if self.clock.expired or node.x is None:
                return [node] if self.clock.expired else self._close(node)
            self._round_off(node.x, ROUNDINGS if self.nodes == 1 else 1)
            if node.bound >= self.cutoff or not node.open.any():
                break
            stalled = node.bound - before < PROGRESS * (self.cutoff - before) or node.bound <= before
            if stalled and self._budget + 1 < len(CUT_BUDGETS):
                self._budget, stalled = self._budget + 1, False
            if not self._renew_cuts(node) or stalled:
                return self._children(node)
            before = node.bound
        if self._is_empty(node):
            return []
        if not node.open.any():
            self._solve_leaf(node)
        return self._close(node)

    def _solve_leaf(self, node: Node) -> None:
        """With every sign fixed, the node is a convex QP."""
        v = self.problem.with_signs(np.sign(node.low))
        if v is not None:
            self._offer(v)
            node.bound = max(node.bound, self.problem.bound_with_signs(v))

    def _close(self, node: Node) -> list[Node]:
        self._floor = min(self._floor, node.bound)
        return []

    def run(self, work: float = math.inf) -> None:
        """Until the gap is closed, the time is up, or about so many multiplications are done. It needs an incumbent."""
        self.waiting = [self.root()]
        while self.waiting and self.waiting[0].bound < self.cutoff and self.work < work and not self.clock.expired:
            self._present = heapq.heappop(self.waiting)
            self.nodes += 1
            for child in self._process(self._present):
                heapq.heappush(self.waiting, child)
            self._present = None
            self.root_bound = self.bound if self.root_bound is None else self.root_bound
        self.watch(self.objective, self.bound, self.nodes)

    @property
    def finished(self) -> bool:
        return not self.waiting or self.waiting[0].bound >= self.cutoff
