"""Trees that halve a box.

Take any slope g for a point. On the interval of its u, its loss is at least g · u plus the least of loss - g · u, which
is at an end or a kink. Summed over the points, that leaves a function of θ with one term for each side of the box. Its
least value bounds a leaf. A branch first trims its box, and the same function must bound what is trimmed off.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...limits import EPSILON
from ..checking.certificate_file import Node
from ..checking.multipliers import Multipliers
from ..checking.walk import Broken, Checker
from .task import HAT, HINGE, STEP, TRIM_STEPS, BoxTask

MOST_CELLS = 1 << 18  # boxes times points, at once
ROUNDINGS = 64  # allowed for, on the size of each sum


class Box(NamedTuple):
    low: list[float]
    high: list[float]


def _trimmed(box: Box, node: Node) -> Box:
    """What a branch keeps of its box. It states that box, or how many steps it trims off each lower and upper end."""
    if "low" in node:
        return Box(node["low"], node["high"])
    if "trim" not in node:
        return box
    size = len(box.low)
    if len(node["trim"]) != 2 * size:
        raise Broken("it does not trim each end of its box")
    kept = Box([], [])
    for low, high, off_low, off_high in zip(box.low, box.high, node["trim"][:size], node["trim"][size:]):
        step = math.ldexp(0.5, math.frexp((high - low) / TRIM_STEPS)[1])  # the power of two below
        kept.low.append(low + step * off_low)
        kept.high.append(high - step * off_high)
    return kept


class BoxChecker(Checker[Box]):
    def __init__(self, task: BoxTask) -> None:
        self.task = task
        self.roots = [Box(task.low.tolist(), task.high.tolist())]

    def arity(self, node: Node) -> int:
        return 2 if "side" in node else 0

    def covers_some(self, node: Node) -> bool:
        return "side" not in node or "trim" in node or "low" in node

    def children(self, region: Box, node: Node) -> list[Box]:
        if "side" not in node:
            return []
        low, high = _trimmed(region, node)
        side = node["side"]
        if not 0 <= side < len(low) == len(high) == len(region.low) or not all(a <= b for a, b in zip(low, high)):
            raise Broken("it does not halve a box")
        middle = (low[side] + high[side]) / 2
        lower = Box(low, [*high[:side], middle, *high[side + 1 :]])
        upper = Box([*low[:side], middle, *low[side + 1 :]], high)
        return [upper, lower] if node["upper"] else [lower, upper]

    def _intervals(self, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each box and each row, the least and the most u, a little widened for rounding error."""
        middle = (low + high) / 2
        half_width = (high - low) / 2
        u = middle @ rows.T
        radius = (half_width + ROUNDINGS * EPSILON * (np.abs(middle) + half_width)) @ np.abs(rows.T)
        return u - radius, u + radius

    def _losses(self, points: np.ndarray, u: np.ndarray, height: np.ndarray) -> np.ndarray:
        task = self.task
        kinds = task.kinds[points]
        shortfall = np.maximum(task.kink - np.where(kinds == HAT, np.abs(u), u), 0)
        capped = np.minimum(shortfall, np.where((kinds == HINGE) | (kinds == HAT), math.inf, height))
        return task.costs[points] * np.where(kinds == STEP, shortfall > 0, capped)

    def _lines(
        self, points: np.ndarray, low: np.ndarray, high: np.ndarray, height: np.ndarray, given: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each box, the constant and the slopes in θ of a line below these points' losses.

        A point's slope is `given`, or where that is NaN, that of its loss's chord.
        """
        task = self.task
        start, end = self._intervals(task.rows[points], low, high)
        at_start = self._losses(points, start, height)
        at_end = self._losses(points, end, height)
        slopes = np.divide(at_end - at_start, end - start, out=np.zeros(start.shape), where=end > start)
        if given is not None:
            slopes = np.where(np.isnan(given), slopes, given)

        intercepts = np.minimum(at_start - slopes * start, at_end - slopes * end)
        has_hat = (task.kinds[points] == HAT).any()
        for kink in (task.kink, -task.kink) if has_hat else (task.kink,):  # a peak is never the least
            u = np.clip(kink, start, end)
            intercepts = np.minimum(intercepts, self._losses(points, u, height) - slopes * u)
        magnitude = (np.abs(intercepts) + np.abs(slopes) * np.maximum(-start, end)).sum(axis=1)
        return intercepts.sum(axis=1) - ROUNDINGS * EPSILON * magnitude, slopes @ task.rows[points]

    def _lagrangians(
        self, found: Multipliers, low: np.ndarray, high: np.ndarray, heights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each box, the constant and the slopes of the function that is below the objective on it."""
        task = self.task
        # Neighbours in the tree are close together, so most losses are one line on all of these boxes.
        hull_low = low.min(axis=0, keepdims=True)
        hull_high = high.max(axis=0, keepdims=True)
        (start,), (end,) = self._intervals(task.rows, hull_low, hull_high)
        if task.skip:
            may_bend = start < task.kink
        else:
            bends = [task.kink, task.kink - task.height, 0, -task.kink]
            may_bend = np.any([(start <= u) & (u <= end) for u in bends], axis=0)
        may_bend[found.points] = True
        shared_constant, shared_slopes = self._lines(np.flatnonzero(~may_bend), hull_low, hull_high, heights[:1])
        constants = shared_constant - task.skip * heights[:, 0]
        slopes = np.tile(shared_slopes + task.linear, (len(low), 1))

        points = np.flatnonzero(may_bend)
        at_once = 1 + MOST_CELLS // (len(points) + 1)
        for first in range(0, len(low), at_once):
            part = slice(first, first + at_once)
            own = (found.owner >= first) & (found.owner < first + at_once)
            given = np.full((len(low[part]), len(points)), np.nan)
            given[found.owner[own] - first, np.searchsorted(points, found.points[own])] = -found.values[own]
            own_constants, own_slopes = self._lines(points, low[part], high[part], heights[part], given)
            constants[part] += own_constants
            slopes[part] += own_slopes
        return constants, slopes

    def _least_terms(self, slopes: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Of curvature θ² / 2 + slope θ, side by side."""
        curvature = self.task.curvature
        is_curved = curvature > 0
        best = np.where(is_curved, -slopes / np.where(is_curved, curvature, 1), np.where(slopes > 0, low, high))
        theta = np.clip(best, low, high)
        return (curvature * theta / 2 + slopes) * theta

    def bound(self, regions: Sequence[Box], nodes: Sequence[Node]) -> float:
        task = self.task
        low, high = np.array(regions, float).transpose(1, 0, 2)
        heights = np.array([[node["height"] if task.skip else task.height] for node in nodes], float)
        if not (heights >= 0).all():
            raise Broken("its height is negative", int(heights.argmin()))
        constants, slopes = self._lagrangians(Multipliers(nodes, len(task.rows)), low, high, heights)
        terms = self._least_terms(slopes, low, high)

        # On an end that a branch trims off, that side's term is higher than on the whole box.
        kept = [_trimmed(box, node) if "side" in node else box for box, node in zip(regions, nodes)]
        kept_low, kept_high = np.array(kept, float).transpose(1, 0, 2)
        below = np.where(kept_low > low, self._least_terms(slopes, low, np.clip(kept_low, low, high)), math.inf)
        above = np.where(kept_high < high, self._least_terms(slopes, np.clip(kept_high, low, high), high), math.inf)
        is_leaf = np.array(["side" not in node for node in nodes])
        rise = np.where(is_leaf, 0, (np.minimum(below, above) - terms).min(axis=1))
        least = float((constants + terms.sum(axis=1) + rise).min())
        return least if least == math.inf else task.outer(least)
