"""The trees of branch and cut. The checker keeps a box of its own for the v that might be below its `cutoff`.

A *round* lists rows r_k(v) ≥ 0 that hold on its box. For multipliers y ≥ 0, the objective is at least the quadratic
vᵀQv / 2 - Σ y_k r_k(v). If that is convex, its minimum is a bound, and its level set at the cutoff narrows the box.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from ...limits import EPSILON, ROUNDING
from ..checking.walk import Broken, Checker, Node
from .task import SignedTask

PRODUCT, TRIANGLE = 0, 1
ROUNDINGS = 4  # for each point, in forming and factoring a matrix


@dataclass(frozen=True)
class Round:
    """Row k is ⟨forms[k], uuᵀ⟩ - sides[k] ≥ 0, where u is (1, v) at the three places[k]."""

    places: np.ndarray
    forms: np.ndarray
    sides: np.ndarray
    is_open: np.ndarray
    radius: float


@dataclass(frozen=True)
class Region:
    low: np.ndarray
    high: np.ndarray
    round: Round | None = None


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, :, None] * second[:, None, :] + second[:, :, None] * first[:, None, :]) / 2


class CutChecker(Checker[Region | None]):
    """A region of None holds nothing that is below the cutoff."""

    def __init__(self, task: SignedTask, cutoff: float) -> None:
        self.task, self.cutoff, size = task, cutoff, len(task.q)
        # v = origin + basis · t meets the equation.
        self.origin, self.basis = np.zeros(size), np.eye(size)
        if task.total is not None:
            self.origin = task.sizes * task.total / (task.sizes @ task.sizes)
            self.basis = linalg.null_space(task.sizes[None])
        reach, given = np.sqrt(2 * max(cutoff, 0) * np.linalg.inv(task.q).diagonal()), task.rules.given
        self.roots = [self._narrowed(np.where(given > 0, 1, -reach), np.where(given < 0, -1, reach))]

    def arity(self, node: Node) -> int:
        return 2 if "point" in node else int("leaf" not in node)

    def _narrowed(self, low: np.ndarray, high: np.ndarray, rows: Round | None = None) -> Region | None:
        """The box without the gap between -1 and 1, and with each settled sign passed on to its group."""
        task, rules, is_open = self.task, self.task.rules, self.task.rules.given == 0
        positive, negative = low > -1, high < 1
        for label in (-1, 1):
            settled = rules.leader[is_open & np.where(label * rules.parity > 0, positive, negative)]
            signs = label * rules.parity * (is_open & np.isin(rules.leader, settled))
            positive, negative = positive | (signs > 0), negative | (signs < 0)
        low, high = np.where(positive, np.maximum(low, 1), low), np.where(negative, np.minimum(high, -1), high)
        room = ROUNDING * task.sizes.sum()
        misses = task.total is not None and not task.sizes @ low - room <= task.total <= task.sizes @ high + room
        broken = any(sizes @ positive > most or sizes @ ~negative < least for _, sizes, least, most in rules.counts)
        return None if misses or broken or (low > high).any() else Region(low, high, rows)

    def _round(self, region: Region, node: Node) -> Round:
        low, high, rules = np.array(node["low"], float), np.array(node["high"], float), self.task.rules
        if not ((low <= region.low) & (high >= region.high)).all():
            raise Broken("its box leaves out points that are not known to be worse")
        kind, i, j, k, sign_j, sign_k = (cuts := np.array(node["cuts"], np.int64).reshape(-1, 6)).T
        in_range = (i >= 0) & (np.minimum(j, k) >= 1) & (cuts[:, 1:4].max(axis=1, initial=0) <= len(low))
        if not (
            in_range & (np.abs(cuts[:, 4:]) == 1).all(axis=1) & ((kind == TRIANGLE) | ((kind == PRODUCT) & (i == 0)))
        ).all():
            raise Broken("it has a cut that is neither a product nor a triangle")

        def bound_on(points: np.ndarray, signs: np.ndarray, place: int, scaled: bool = True) -> np.ndarray:
            """v - low, or for a sign of -1, high - v."""
            scale = signs / np.maximum(1, (high - low)[points] / 2) if scaled else signs
            return np.outer(scale, unit[place]) - np.outer(
                scale * np.where(signs > 0, low[points], high[points]), unit[0]
            )

        unit, points, is_open = np.eye(3), np.arange(len(low)), (low <= 0) & (high >= 0)
        near_end = _products(bound_on(points, np.where(low > 0, 1, -1), 1, False), np.tile(unit[0], (len(low), 1)))
        own = np.where(is_open[:, None, None], np.diag([-1.0, 1, 0]), near_end)
        followers = np.setdiff1d(rules.open, rules.leaders)
        links = _products(np.outer(rules.parity[followers], unit[1]), np.tile(unit[2], (len(followers), 1)))
        signs = np.column_stack([np.ones(len(i)), sign_j, sign_k])
        triangles, products = (
            (_products(signs, signs) + unit) / 2,
            _products(bound_on(j - 1, sign_j, 1), bound_on(k - 1, sign_k, 2)),
        )
        pairs = np.column_stack([np.r_[points, followers], np.r_[points, rules.leader[followers]]]) + 1
        return Round(
            places=np.vstack([np.pad(pairs, ((0, 0), (1, 0))), cuts[:, 1:4]]),
            forms=np.vstack([own, links, np.where((kind == TRIANGLE)[:, None, None], triangles, products)]),
            sides=np.r_[np.zeros(len(low)), np.ones(len(followers)), 2.0 * (kind == TRIANGLE)],
            is_open=is_open,
            radius=float(np.linalg.norm(np.maximum(-region.low, region.high))),
        )

    def _shrunk(self, region: Region, y: np.ndarray) -> Region | None:
        rows, size = region.round, len(region.low) + 1
        if rows is None or y.shape != rows.sides.shape or not (np.isfinite(y) & (y >= 0)).all():
            raise Broken("its multipliers are not one number of at least 0 for each row of the round")
        cells = size * rows.places[:, :, None] + rows.places[:, None, :]
        weighted = np.bincount(cells.ravel(), (y[:, None, None] * rows.forms).ravel(), size**2).reshape(size, size)
        z = np.pad(self.task.q / 2, (1, 0)) - weighted
        try:
            factor = linalg.cholesky(self.basis.T @ z[1:, 1:] @ self.basis, lower=True, check_finite=False)
        except linalg.LinAlgError:
            raise Broken("its multipliers leave a quadratic that is not convex") from None
        root = linalg.solve_triangular(factor, self.basis.T, lower=True, check_finite=False)
        centre = self.origin - (root @ (z[1:, 0] + z[1:, 1:] @ self.origin)) @ root
        error = (
            ROUNDINGS * size * EPSILON * (np.abs(z.diagonal()).sum() + np.abs(weighted).max()) * (1 + rows.radius**2)
        )
        bound = y @ rows.sides + np.r_[1, centre] @ z @ np.r_[1, centre] - error
        if bound >= self.cutoff:
            return None
        # Off the centre the quadratic rises by (v_j - centre_j)² / spread_j, and an open point's own row is slack.
        spread = (root**2).sum(axis=0)
        own = np.where(rows.is_open, y[: size - 1], 0) * spread
        middle = centre / (1 + own)
        half = np.sqrt(np.maximum(((self.cutoff - bound) * spread + own - centre**2) / (1 + own) + middle**2, 0))
        return self._narrowed(np.maximum(region.low, middle - half), np.minimum(region.high, middle + half), rows)

    def children(self, region: Region | None, node: Node) -> list[Region | None]:
        if region is None or "leaf" in node:
            return [None] * self.arity(node)
        if "point" in node:
            chosen = np.arange(len(region.low)) == node["point"]
            positive = self._narrowed(np.where(chosen, np.maximum(region.low, 1), region.low), region.high)
            return [positive, self._narrowed(region.low, np.where(chosen, np.minimum(region.high, -1), region.high))]
        if "cuts" in node:
            return [replace(region, round=self._round(region, node))]
        return [self._shrunk(region, np.array(node["multipliers"], float))]

    def _with_signs(self, region: Region, node: Node) -> float:
        """The Lagrangian's minimum, with a multiplier on each row sign · v ≥ 1 and one on the equation."""
        task, signs = self.task, np.where(region.low > 0, 1, np.where(region.high < 0, -1, 0))
        on_signs = np.maximum(np.array(node["on_signs"], float), 0) * np.abs(signs)
        on_equation = 0.0 if task.total is None else float(node["on_equation"])
        pull = signs * on_signs + on_equation * task.sizes
        lowest = linalg.solve(task.q, pull, assume_a="pos")
        error = ROUNDINGS * len(pull) * EPSILON * np.trace(task.q) * (lowest @ lowest)
        return float(on_signs.sum() + on_equation * (task.total or 0) - pull @ lowest / 2 - error)

    def bound(self, regions: Sequence[Region | None], nodes: Sequence[Node]) -> float:
        least = self.cutoff
        for region, node in zip(regions, nodes):
            if region is not None:
                least = min(least, self._with_signs(region, node) if "on_signs" in node else -math.inf)
        return least
