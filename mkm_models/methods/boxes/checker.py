"""Trees that halve a box.

Take any slope g for a point. On the interval of its u, its loss is at least g · u plus the least of loss - g · u, which
is at an end or a kink. Summed over the points, that leaves a function of θ with one term for each side of the box.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...limits import EPSILON
from ..checking.walk import Broken, Checker, Multipliers, Node
from .task import HAT, HINGE, STEP, BoxTask

Box = tuple[list[float], list[float]]
MOST_CELLS = 1 << 18  # boxes times points, at once
ROUNDINGS = 64  # allowed for, on the size of each sum


class BoxChecker(Checker[Box]):
    def __init__(self, task: BoxTask) -> None:
        self.task, self.roots = task, [(task.low.tolist(), task.high.tolist())]

    def arity(self, node: Node) -> int:
        return 2 if "side" in node else 0

    def covers_some(self, node: Node) -> bool:
        return True

    def children(self, region: Box, node: Node) -> list[Box]:
        if "side" not in node:
            return []
        low, high, side = node["low"], node["high"], node["side"]
        if not 0 <= side < len(low) == len(high) == len(region[0]) or not all(a <= b for a, b in zip(low, high)):
            raise Broken("it does not halve a box")
        middle = (low[side] + high[side]) / 2
        halves = [(low, [*high[:side], middle, *high[side + 1 :]]), ([*low[:side], middle, *low[side + 1 :]], high)]
        return halves[::-1] if node["upper"] else halves

    def _intervals(self, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        middle, half = (low + high) / 2, (high - low) / 2
        u, reach = middle @ rows.T, (half + ROUNDINGS * EPSILON * (np.abs(middle) + half)) @ np.abs(rows.T)
        return u - reach, u + reach

    def _lines(
        self, points: np.ndarray, low: np.ndarray, high: np.ndarray, height: np.ndarray, given: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each box, the constant and the slopes in θ of a line below these points' losses.

        A point's slope is `given`, or where that is NaN, that of its loss's chord.
        """
        task, kinds = self.task, self.task.kinds[points]
        start, end = self._intervals(task.rows[points], low, high)

        def loss(u: np.ndarray) -> np.ndarray:
            short = np.maximum(task.kink - np.where(kinds == HAT, np.abs(u), u), 0)
            capped = np.minimum(short, np.where((kinds == HINGE) | (kinds == HAT), math.inf, height))
            return task.costs[points] * np.where(kinds == STEP, short > 0, capped)

        at_start, at_end = loss(start), loss(end)
        slopes = np.divide(at_end - at_start, end - start, out=np.zeros(start.shape), where=end > start)
        slopes = slopes if given is None else np.where(np.isnan(given), slopes, given)
        levels = np.minimum(at_start - slopes * start, at_end - slopes * end)
        for kink in (task.kink, -task.kink) if (kinds == HAT).any() else (task.kink,):  # a peak is never the least
            u = np.clip(kink, start, end)
            levels = np.minimum(levels, loss(u) - slopes * u)
        size = (np.abs(levels) + np.abs(slopes) * np.maximum(-start, end)).sum(axis=1)
        return levels.sum(axis=1) - ROUNDINGS * EPSILON * size, slopes @ task.rows[points]

    def _least(self, slopes: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Of curvature θ² / 2 + slope θ, side by side."""
        curvature = self.task.curvature
        best = np.where(curvature > 0, -slopes / np.where(curvature > 0, curvature, 1), np.where(slopes > 0, low, high))
        theta = np.clip(best, low, high)
        return (curvature * theta / 2 + slopes) * theta

    def bound(self, regions: Sequence[Box], nodes: Sequence[Node]) -> float:
        task, found = self.task, Multipliers(nodes, len(self.task.rows))
        low, high = np.array(regions, float).transpose(1, 0, 2)
        heights = np.array([[node["height"] if task.skip else task.height] for node in nodes], float)
        if not (heights >= 0).all():
            raise Broken("its height is negative", int(heights.argmin()))
        # Neighbours in the tree are close together, so most losses are one line on all of these boxes.
        hull = low.min(axis=0, keepdims=True), high.max(axis=0, keepdims=True)
        start, end = (ends[0] for ends in self._intervals(task.rows, *hull))
        bends = [task.kink, task.kink - task.height, 0, -task.kink]
        in_doubt = (start < task.kink) if task.skip else np.any([(start <= u) & (u <= end) for u in bends], axis=0)
        in_doubt[found.points] = True
        points, (level, slope) = np.flatnonzero(in_doubt), self._lines(np.flatnonzero(~in_doubt), *hull, heights[:1])
        levels, slopes = level - task.skip * heights[:, 0], np.tile(slope + task.linear, (len(nodes), 1))
        for first in range(0, len(nodes), step := 1 + MOST_CELLS // (len(points) + 1)):
            part, own = slice(first, first + step), (found.owner >= first) & (found.owner < first + step)
            given = np.full((len(low[part]), len(points)), np.nan)
            given[found.owner[own] - first, np.searchsorted(points, found.points[own])] = -found.values[own]
            level, slope = self._lines(points, low[part], high[part], heights[part], given)
            levels[part], slopes[part] = levels[part] + level, slopes[part] + slope
        terms = self._least(slopes, low, high)
        bounds, is_leaf = levels + terms.sum(axis=1), np.array(["side" not in node for node in nodes])
        # A branch answers for the slabs that it cuts off its box.
        kept = np.array([(node["low"], node["high"]) if "side" in node else box for box, node in zip(regions, nodes)])
        below = np.where(kept[:, 0] > low, self._least(slopes, low, np.clip(kept[:, 0], low, high)), math.inf)
        above = np.where(kept[:, 1] < high, self._least(slopes, np.clip(kept[:, 1], low, high), high), math.inf)
        rise = np.where(is_leaf, 0, (np.minimum(below, above) - terms).min(axis=1))
        return task.outer(float((bounds + rise).min()))
