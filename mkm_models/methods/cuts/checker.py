"""The trees of branch and cut. The checker keeps a box of its own for the v that might be below its `cutoff`.

A *round* lists rows r_k(v) ≥ 0 that hold on its box. For multipliers y ≥ 0, the objective is at least the quadratic
vᵀQv / 2 - Σ y_k r_k(v). If that is convex, its minimum is a bound, and its level set at the cutoff narrows the box.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...limits import EPSILON, ROUNDING
from ..checking.certificate_file import Node
from ..checking.walk import Broken, Checker
from .task import SignedTask

PRODUCT = 0  # the kinds of cut
TRIANGLE = 1
CUT_LENGTH = 6  # a cut is (kind, i, j, k, the sign of j, the sign of k)
TRIANGLE_SIDE = 2.0
ROUNDINGS = 4  # for each point, in forming and factoring a matrix
UNIT = np.eye(3)  # its rows pick one of a row's three places


class Round(NamedTuple):
    """Row k is ⟨forms[k], uuᵀ⟩ - sides[k] ≥ 0, where u is (1, v) at the three places[k]."""

    places: np.ndarray
    forms: np.ndarray
    sides: np.ndarray


class Minimum(NamedTuple):
    """The quadratic is at least bound + (v_j - centre_j)² / spread_j, for each j."""

    bound: float
    centre: np.ndarray
    spread: np.ndarray


@dataclass(frozen=True)
class Region:
    low: np.ndarray
    high: np.ndarray
    round: Round | None = None
    was_open: np.ndarray | None = None  # the signs for which the round has the row v_j² ≥ 1
    radius: float = 0.0  # a bound on ‖v‖


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of linear functions of three places, the symmetric form of their product."""
    return (first[:, :, None] * second[:, None, :] + second[:, :, None] * first[:, None, :]) / 2


def _box_sides(low: np.ndarray, high: np.ndarray, slopes: np.ndarray, place: int) -> np.ndarray:
    """slope · (v - low) where the slope is positive, and slope · (v - high) where it is not; v is at this place."""
    return np.outer(slopes, UNIT[place]) - np.outer(slopes * np.where(slopes > 0, low, high), UNIT[0])


def _sign_rows(low: np.ndarray, high: np.ndarray) -> Round:
    """v² ≥ 1 where the sign is open, and otherwise the end of the box that is nearer to 0."""
    size = len(low)
    near_end = _products(_box_sides(low, high, np.where(low > 0, 1, -1), 1), np.tile(UNIT[0], (size, 1)))
    is_open = (low <= 0) & (high >= 0)
    forms = np.where(is_open[:, None, None], np.diag([-1.0, 1, 0]), near_end)
    return Round(np.outer(np.arange(size) + 1, [0, 1, 1]), forms, np.zeros(size))


def _cut_rows(cuts: np.ndarray, low: np.ndarray, high: np.ndarray) -> Round:
    kind, i, j, k, sign_j, sign_k = cuts.T
    is_in_range = (i >= 0) & (np.minimum(j, k) >= 1) & (np.max([i, j, k], axis=0) <= len(low))
    has_signs = (np.abs(sign_j) == 1) & (np.abs(sign_k) == 1)
    is_triangle = kind == TRIANGLE
    if not (is_in_range & has_signs & (is_triangle | ((kind == PRODUCT) & (i == 0)))).all():
        raise Broken("it has a cut that is neither a product nor a triangle")
    signs = np.column_stack([np.ones(len(i)), sign_j, sign_k])
    triangles = (_products(signs, signs) + UNIT) / 2
    widths = np.maximum(1, (high - low) / 2)
    side_of_j = _box_sides(low[j - 1], high[j - 1], sign_j / widths[j - 1], 1)
    side_of_k = _box_sides(low[k - 1], high[k - 1], sign_k / widths[k - 1], 2)
    forms = np.where(is_triangle[:, None, None], triangles, _products(side_of_j, side_of_k))
    return Round(np.column_stack([i, j, k]), forms, TRIANGLE_SIDE * is_triangle)


class Lagrangian:
    """vᵀQv / 2 - Σ y_k r_k(v), on the v = origin + basis · t that meet the task's equation."""

    def __init__(self, task: SignedTask) -> None:
        self.cost = np.pad(task.q / 2, (1, 0))
        self.origin = np.zeros(len(task.q))
        self.basis = np.eye(len(task.q))
        if task.total is not None:
            self.origin = task.sizes * task.total / (task.sizes @ task.sizes)
            self.basis = linalg.null_space(task.sizes[None])

    def minimum(self, rows: Round, y: np.ndarray, radius: float) -> Minimum | None:
        """Less an allowance for rounding error where ‖v‖ ≤ radius. None if the quadratic is not strictly convex."""
        size = len(self.cost)
        cells = size * rows.places[:, :, None] + rows.places[:, None, :]
        weighted = np.bincount(cells.ravel(), (y[:, None, None] * rows.forms).ravel(), size**2).reshape(size, size)
        z = self.cost - weighted
        try:
            factor = linalg.cholesky(self.basis.T @ z[1:, 1:] @ self.basis, lower=True, check_finite=False)
        except linalg.LinAlgError:
            return None
        root = linalg.solve_triangular(factor, self.basis.T, lower=True, check_finite=False)  # of the inverse
        half_gradient = z[1:, 0] + z[1:, 1:] @ self.origin
        centre = self.origin - (root @ half_gradient) @ root
        magnitude = np.abs(z.diagonal()).sum() + np.abs(weighted).max()
        error = ROUNDINGS * size * EPSILON * magnitude * (1 + radius**2)
        bound = y @ rows.sides + np.r_[1, centre] @ z @ np.r_[1, centre] - error
        return Minimum(float(bound), centre, (root**2).sum(axis=0))


class CutChecker(Checker[Region | None]):
    """A region of None holds nothing that is below the cutoff."""

    def __init__(self, task: SignedTask, cutoff: float) -> None:
        self.task = task
        self.cutoff = cutoff
        self.lagrangian = Lagrangian(task)
        reach = np.sqrt(2 * max(cutoff, 0) * np.linalg.inv(task.q).diagonal())
        given = task.rules.given
        self.roots = [self._narrowed(Region(np.where(given > 0, 1, -reach), np.where(given < 0, -1, reach)))]

    def arity(self, node: Node) -> int:
        return 2 if "point" in node else int("leaf" not in node)

    def _narrowed(self, region: Region) -> Region | None:
        """The box without the gap between -1 and 1, and with each settled sign passed on to its group."""
        task = self.task
        rules = task.rules
        is_open = rules.given == 0
        positive = region.low > -1
        negative = region.high < 1
        for label in (-1, 1):
            settled = rules.leader[is_open & np.where(label * rules.parity > 0, positive, negative)]
            signs = label * rules.parity * (is_open & np.isin(rules.leader, settled))
            positive = positive | (signs > 0)
            negative = negative | (signs < 0)
        low = np.where(positive, np.maximum(region.low, 1), region.low)
        high = np.where(negative, np.minimum(region.high, -1), region.high)

        room = ROUNDING * task.sizes.sum()
        meets_equation = task.total is None or task.sizes @ low - room <= task.total <= task.sizes @ high + room
        breaks_count = any(
            count.sizes @ positive > count.high or count.sizes @ ~negative < count.low for count in rules.counts
        )
        if not meets_equation or breaks_count or (low > high).any():
            return None
        return replace(region, low=low, high=high)

    def _link_rows(self) -> Round:
        """parity · v_follower · v_leader ≥ 1."""
        rules = self.task.rules
        followers = np.setdiff1d(rules.open, rules.leaders)
        places = np.column_stack([np.zeros_like(followers), followers + 1, rules.leader[followers] + 1])
        forms = _products(np.outer(rules.parity[followers], UNIT[1]), np.tile(UNIT[2], (len(followers), 1)))
        return Round(places, forms, np.ones(len(followers)))

    def _with_round(self, region: Region, node: Node) -> Region:
        low = np.array(node["low"], float).reshape(region.low.shape)
        high = np.array(node["high"], float).reshape(region.high.shape)
        if not ((low <= region.low) & (high >= region.high)).all():
            raise Broken("its box leaves out points that are not known to be worse")
        cuts = np.array(node["cuts"], np.int64).reshape(-1, CUT_LENGTH)
        parts = (_sign_rows(low, high), self._link_rows(), _cut_rows(cuts, low, high))
        return replace(
            region,
            round=Round(*map(np.concatenate, zip(*parts))),
            was_open=(low <= 0) & (high >= 0),
            radius=float(np.linalg.norm(np.maximum(-region.low, region.high))),
        )

    def _shrunk(self, region: Region, node: Node) -> Region | None:
        y = np.ldexp(np.array(node["multipliers"], float), node.get("exponent", 0))
        if region.round is None or y.shape != region.round.sides.shape or not (np.isfinite(y) & (y >= 0)).all():
            raise Broken("its multipliers are not one number of at least 0 for each row of the round")
        minimum = self.lagrangian.minimum(region.round, y, region.radius)
        if minimum is None:
            raise Broken("its multipliers leave a quadratic that is not convex")
        bound, centre, spread = minimum
        if bound >= self.cutoff:
            return None
        # Keep the v_j with (v_j - centre_j)² / spread_j + y_j (v_j² - 1) ≤ cutoff - bound, where y_j is on v_j² ≥ 1.
        own = np.where(region.was_open, y[: len(centre)], 0) * spread  # type: ignore[arg-type]
        middle = centre / (1 + own)
        half_width = np.sqrt(np.maximum(((self.cutoff - bound) * spread + own - centre**2) / (1 + own) + middle**2, 0))
        low = np.maximum(region.low, middle - half_width)
        high = np.minimum(region.high, middle + half_width)
        return self._narrowed(replace(region, low=low, high=high))

    def children(self, region: Region | None, node: Node) -> list[Region | None]:
        if region is None or "leaf" in node:
            return [None] * self.arity(node)
        if "point" in node:
            is_chosen = np.arange(len(region.low)) == node["point"]
            positive = Region(np.where(is_chosen, np.maximum(region.low, 1), region.low), region.high)
            negative = Region(region.low, np.where(is_chosen, np.minimum(region.high, -1), region.high))
            return [self._narrowed(positive), self._narrowed(negative)]
        if "cuts" in node:
            return [self._with_round(region, node)]
        return [self._shrunk(region, node)]

    def _with_signs(self, region: Region, node: Node) -> float:
        """The Lagrangian's minimum, with a multiplier on each row sign · v ≥ 1 and one on the equation."""
        task = self.task
        signs = np.where(region.low > 0, 1, np.where(region.high < 0, -1, 0))
        on_signs = np.maximum(np.array(node["on_signs"], float), 0) * np.abs(signs)
        on_equation = 0.0 if task.total is None else float(node["on_equation"])
        linear = signs * on_signs + on_equation * task.sizes
        minimiser = linalg.solve(task.q, linear, assume_a="pos")
        error = ROUNDINGS * len(linear) * EPSILON * np.trace(task.q) * (minimiser @ minimiser)
        return float(on_signs.sum() + on_equation * (task.total or 0) - linear @ minimiser / 2 - error)

    def bound(self, regions: Sequence[Region | None], nodes: Sequence[Node]) -> float:
        least = self.cutoff
        for region, node in zip(regions, nodes):
            if region is not None:
                least = min(least, self._with_signs(region, node) if "on_signs" in node else -math.inf)
        return least
