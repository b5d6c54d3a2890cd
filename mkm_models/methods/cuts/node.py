"""A node of branch and cut: a box for v, the cuts of its relaxation, and how an iterate of that narrows it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .checker import Lagrangian, Round
from .sdp import Iterate, Rows
from .signed_qp import SignedQP

WIDENING = 1e-9  # keeps rounding error from cutting a point off a box
# For a certificate:
BOX_STEPS = 100  # a box's ends are rounded outwards, to so many steps in a unit
MULTIPLIER_BITS = range(10, 40, 3)  # that are tried for the largest multiplier
AFFORDABLE = 0.01  # rounding may take this share of its distance to the cutoff off a bound that is below it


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
        """Marks the points whose sign is not settled."""
        return (self.low < 0) & (self.high > 0)

    @property
    def radius(self) -> float:
        """A bound on ‖v‖."""
        return float(np.linalg.norm(np.maximum(-self.low, self.high)))

    def shrink(self, iterate: Iterate, cutoff: float, was_open: np.ndarray) -> None:
        """Keep only the v_j with (v_j - centre)² / spread + y_j (v_j² - 1) ≤ cutoff - bound, and with |v_j| ≥ 1.

        The second term is the slack of the row v_j² ≥ 1, which the relaxation has for the signs that `was_open`.
        """
        own = np.where(was_open, iterate.y[: len(self.low)], 0) * iterate.spread
        middle = iterate.centre / (1 + own)
        room = ((cutoff - iterate.bound) * iterate.spread + own - iterate.centre**2) / (1 + own) + middle**2
        half_width = np.sqrt(np.maximum(room, 0)) * (1 + WIDENING) + WIDENING
        low = np.maximum(self.low, middle - half_width)
        high = np.minimum(self.high, middle + half_width)
        self.low = np.where(low > -1, np.maximum(low, 1), low)
        self.high = np.where(high < 1, np.minimum(high, -1), high)

    def round_box(self) -> None:
        """To few digits. Only an end that is already beyond ±1 moves, so no sign is opened again."""
        self.low = np.minimum(self.low, np.floor(BOX_STEPS * self.low) / BOX_STEPS)
        self.high = np.maximum(self.high, np.ceil(BOX_STEPS * self.high) / BOX_STEPS)

    def pass_signs_on(self, problem: SignedQP) -> None:
        """Give each sign that is settled to the points that are linked to it."""
        rules = problem.rules
        for label in (-1, 1):
            settled = np.where(label * rules.parity > 0, self.low > 0, self.high < 0)
            signs = label * rules.parity * np.isin(rules.leader, rules.leader[settled])
            self.low = np.where(signs > 0, np.maximum(self.low, 1), self.low)
            self.high = np.where(signs < 0, np.minimum(self.high, -1), self.high)

    def is_empty(self, problem: SignedQP) -> bool:
        """Whether the box has no point, or misses the equation or a count."""
        if (self.low > self.high).any():
            return True
        least = problem.sizes @ self.low - WIDENING
        most = problem.sizes @ self.high + WIDENING
        if problem.total is not None and not least <= problem.total <= most:
            return True
        return any(
            count.sizes @ (self.low > 0) > count.high or count.sizes @ (self.high > 0) < count.low
            for count in problem.rules.counts
        )


def with_few_digits(
    lagrangian: Lagrangian, rows: Rows, iterate: Iterate, radius: float, cutoff: float
) -> tuple[Iterate, dict[str, object]]:
    """The iterate with its multipliers rounded, as far as its bound allows; and those as a node of a certificate."""
    needed = min(cutoff, iterate.bound - AFFORDABLE * max(0.0, cutoff - iterate.bound))
    for bits in MULTIPLIER_BITS:
        exponent = math.frexp(iterate.y.max())[1] - bits
        units = np.rint(np.ldexp(iterate.y, -exponent))
        y = np.ldexp(units, exponent)
        minimum = lagrangian.minimum(Round(*rows), y, radius)
        if minimum is not None and minimum.bound >= needed:
            rounded = replace(iterate, y=y, bound=minimum.bound, centre=minimum.centre, spread=minimum.spread)
            return rounded, {"exponent": exponent, "multipliers": units.astype(np.int64)}
    return iterate, {"multipliers": iterate.y}
