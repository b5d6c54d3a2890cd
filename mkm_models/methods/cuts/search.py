"""Branch and cut for a `SignedQP`, on its SDP relaxation (after Piccialli, Schwiddessen and Sudoso, 2024).

A node is a box for v. Its relaxation is solved in rounds, with more cuts in each. Every iterate of every round gives a
safe bound, and shrinks the box to the points that could still beat the incumbent. Nodes are taken best bound first.
"""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...clock import Clock
from ..driver.trees import EXHAUSTED, FOUND, HAND_BACK, PAUSED, Explorer, Search, State, T
from . import valid_rows as sign_cuts
from .sdp import Iterate, Relaxation, joined
from .signed_qp import SignedQP

# For each point: the new cuts of a round, and all cuts. Few are faster; where they stall, the next pair is taken.
CUT_BUDGETS = ((1, 4), (2, 7), (3, 10))
IDLE = 0.03  # a cut whose multiplier is below this share of the mean is dropped
PROGRESS = 0.08  # a round that closes less than this share of the node's gap is its last
ACCURACY = 0.1  # a round ends once its own duality gap is below this share of the node's gap
FEASIBLE = 0.02  # and its primal infeasibility has fallen to this share
ROUNDINGS = 8  # random ones, after each round at the root; one after any other
WIDENING = 1e-9  # keeps rounding error from cutting a point off a box


@dataclass
class Node:
    bound: float
    low: np.ndarray
    high: np.ndarray
    cuts: np.ndarray
    multipliers: np.ndarray  # of the sign rows, the links, and then the cuts
    x: np.ndarray | None = None  # the last relaxation's solution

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


class BranchAndCut(Search[T]):
    """A state is a `Node`'s arrays. `cutoff` is the value of some answer, and `answer` makes one from a v."""

    kind, least, lasting = "cuts", 0.0, 4
    deepens, has_slow_nodes = False, True

    def __init__(self, problem: SignedQP, cutoff: float, answer: Callable[[np.ndarray], T], seed: int = 0) -> None:
        self.problem, self.cutoff, self.answer, self.seed = problem, cutoff, answer, seed
        self.task = problem

    def root(self) -> State:
        """vᵀQv / 2 ≤ cutoff bounds each v_j."""
        reach = np.sqrt(2 * self.cutoff * np.linalg.inv(self.problem.q).diagonal()) * (1 + WIDENING)
        rules = self.problem.rules
        low, high = np.where(rules.given > 0, 1, -reach), np.where(rules.given < 0, -1, reach)
        return low, high, np.zeros((0, 6), np.int64), np.zeros(len(low) + len(rules.open) - len(rules.leaders))

    def explorer(self, logs_nodes: bool) -> Explorer:
        return _Explorer(self, logs_nodes)

    def judge(self, candidate: np.ndarray) -> tuple[float, T]:
        return self.problem.value(candidate), self.answer(candidate)


class _Explorer(Explorer):
    """It works on one node, in a generator that yields after each iterate, and hands back the node's children."""

    def __init__(self, search: BranchAndCut[Any], logs_nodes: bool) -> None:
        self.problem, self.scale, self.logs_nodes = search.problem, search.cutoff, logs_nodes
        self.rng, self.relaxation = np.random.default_rng(search.seed), Relaxation(self.problem)
        self._links = sign_cuts.link_rows(self.problem.rules)
        self._fixed_rows = len(self.problem.q) + len(self._links.sides)
        self._budget = 0  # the place in CUT_BUDGETS
        self._tried, self._notes = set[bytes](), list[dict[str, Any]]()
        self.nodes, self.work = 0, 0

    def enter(self, state: State, bound: float) -> None:
        low, high, cuts, *others = state
        self._open = [Node(bound, low, high, np.asarray(cuts, np.int64).reshape(-1, 6), *others)]
        self._steps, self.leaf_bound = self._process(self._open[0]), math.inf

    def advance(self, cutoff: float, until_work: int) -> int:
        self.cutoff = cutoff
        return next(self._steps)

    def candidate(self) -> np.ndarray:
        return self._found

    def open_subtrees(self) -> list[tuple[float, State]]:
        return [
            (node.bound, (node.low, node.high, node.cuts, node.multipliers, *([] if node.x is None else [node.x])))
            for node in self._open
        ]

    def take_nodes(self) -> list[dict[str, Any]]:
        taken, self._notes = self._notes, []
        return taken

    def _note(self, **node: Any) -> None:
        self._notes += [node] * self.logs_nodes

    def _offer(self, v: np.ndarray | None) -> Iterator[int]:
        if v is not None and self.problem.value(v) < self.scale and not self.problem.rules.broken(np.sign(v)):
            self._found, self.scale = v, self.problem.value(v)
            yield FOUND

    def _round_off(self, x: np.ndarray, count: int) -> Iterator[int]:
        """Try the relaxation's v, and samples with its mean and covariance."""
        v = x[0, 1:]
        values, vectors = np.linalg.eigh(x[1:, 1:] - np.outer(v, v))
        samples = v + self.rng.normal(size=(count, len(v))) @ (vectors * np.sqrt(np.maximum(values, 0))).T
        for signs in map(self.problem.signs_of, [v, *samples]):
            if signs.tobytes() not in self._tried:
                self._tried.add(signs.tobytes())
                yield from self._offer(self.problem.descend(signs, Clock()))
                yield PAUSED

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

    def _solve_round(self, node: Node) -> Generator[int, None, bool]:
        """Solve the node's relaxation far enough to choose cuts. Returns whether the node is still alive."""
        rows = joined(
            sign_cuts.sign_rows(node.low, node.high), self._links, sign_cuts.cut_rows(node.cuts, node.low, node.high)
        )
        radius, was_open = float(np.linalg.norm(np.maximum(-node.low, node.high))), node.open
        self._note(low=node.low, high=node.high, cuts=node.cuts)
        for iterate in self.relaxation.iterates(rows, node.x, node.multipliers, self.scale, radius):
            self.work += len(rows.points) ** 3 // 3 + 30 * len(node.low) ** 3
            node.bound, box = max(node.bound, iterate.bound), (node.low, node.high)
            if node.bound >= self.cutoff:
                self._note(multipliers=iterate.y)
                return False
            self.leaf_bound = min(self.leaf_bound, self.cutoff)  # what a box leaves out is only known to be above this
            node.shrink(iterate, self.cutoff, was_open)
            if not np.array_equal(box, (node.low, node.high)) or iterate.bound == node.bound:
                self._note(multipliers=iterate.y)
            if self._is_empty(node):
                node.bound = self.cutoff
                return False
            node.x, node.multipliers = iterate.x, iterate.y
            settled = abs(iterate.value - iterate.bound) < ACCURACY * (self.cutoff - iterate.bound)
            yield PAUSED
            if settled and iterate.infeasibility < FEASIBLE:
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
        self._note(point=j, label=1)
        positive = replace(node, low=np.where(chosen, 1, node.low), multipliers=multipliers)
        return [positive, replace(node, high=np.where(chosen, -1, node.high), multipliers=multipliers)]

    def _process(self, node: Node) -> Iterator[int]:
        self.nodes, self.can_pause = self.nodes + 1, False
        before, is_root = -self.scale, node.bound == 0  # so that a first round is never the last
        while node.bound < self.cutoff and not self._is_empty(node) and node.open.any():
            if not (yield from self._solve_round(node)) or node.x is None:
                break
            yield from self._round_off(node.x, ROUNDINGS if is_root else 1)
            if node.bound >= self.cutoff or not node.open.any():
                break
            stalled = node.bound - before < PROGRESS * (self.cutoff - before) or node.bound <= before
            if stalled and self._budget + 1 < len(CUT_BUDGETS):
                self._budget, stalled = self._budget + 1, False
            if not self._renew_cuts(node) or stalled:
                self._open = self._children(node)
                yield HAND_BACK
            self.can_pause = before > -self.scale  # between two rounds, once one of them has had the chance to branch
            yield PAUSED
            before, self.can_pause = node.bound, False
        leaf: dict[str, Any] = {}
        if self._is_empty(node):
            node.bound = math.inf
        elif not node.open.any() and (v := self.problem.with_signs(np.sign(node.low))) is not None:
            yield from self._offer(v)  # with every sign fixed, the node is a convex QP
            bound, leaf["on_signs"], leaf["on_equation"] = self.problem.bound_with_signs(v)
            node.bound = max(node.bound, bound)
        self._note(leaf=True, **leaf)
        self.leaf_bound = min(self.leaf_bound, node.bound)
        yield EXHAUSTED

    @property
    def subtree_bound(self) -> float:
        return min(self.leaf_bound, *(node.bound for node in self._open))
