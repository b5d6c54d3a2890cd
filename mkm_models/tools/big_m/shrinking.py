"""Smaller Ms and bounds under a cutoff, after Belotti et al. (2016).

Let R be the continuous relaxation, cut to the points whose objective is no worse than the cutoff. Each feasible point
that good lies in R. So M' = max {excess(x): x in R, with the binary at its loose value} admits them all, and so do the
least and the most that a variable takes on R. Each smaller M makes R smaller, so it pays to go round again.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...standard import Form
from ..snapshot import objective_terms, with_row
from ..support import Extreme, support_of
from ..work import Work
from .rows import BigM, curved_columns, with_ms

ROOM = 1e-5  # relative; on the cutoff and on each result, so that no solver's tolerance cuts off a point that counts
MOST_ROUNDS = 12
WORTHWHILE = 0.05  # another round follows only if the last took this share off the Ms, on average
REFRESH = 20  # after so many rows the relaxation takes in the Ms found so far, which costs a few solves
SHARE_OF_MS = 0.75  # of the time; the rest is for the bounds


def with_room(value: float) -> float:
    return value + ROOM * max(1.0, abs(value)) if math.isfinite(value) else value


class Shrinking:
    """The `values` of the Ms, and the bounds, which only ever shrink. They begin at `start`, which may be infinite."""

    def __init__(self, form: Form, ms: Sequence[BigM], start: np.ndarray, cutoff: float | None, work: Work) -> None:
        self.form = form
        self.ms = ms
        self.cutoff = cutoff
        self.work = work
        self.values = start.astype(float)
        self.lower, self.upper = form.whole_bounds()
        self.rounds = 0
        self._refresh()

    def shrunk(self) -> Form:
        return with_ms(replace(self.form, lower=self.lower, upper=self.upper), self.ms, self.values)

    def _refresh(self) -> None:
        form = replace(self.form, lower=self.lower.copy(), upper=self.upper.copy())
        self._current = with_ms(form, self.ms, self.values)
        self._support = support_of(self._cut_off(self._current), self.work.clock)

    def _cut_off(self, form: Form) -> Form:
        if self.cutoff is None:
            return form
        side = with_room(form.sense * self.cutoff) - form.sense * form.constant
        scale = max(1.0, abs(side))  # a cone with a large constant is ill conditioned
        linear, quadratic = objective_terms(form, form.sense / scale)
        return with_row(form, "the cutoff", linear, upper=side / scale, quadratic=quadratic)

    def is_empty(self) -> bool:
        return self._support.maximise(np.zeros(self._current.size)).bound == -math.inf

    def run(self) -> None:
        """Shrink the Ms and then the bounds."""
        self.shrink_ms(self.work.share(SHARE_OF_MS))
        is_general = ~self.form.integer | (self.upper - self.lower > 1)
        self._shrink_bounds(np.flatnonzero(is_general).tolist(), self.work)

    def shrink_ms(self, work: Work) -> None:
        while self.ms and self.rounds < MOST_ROUNDS and not work.clock.expired:
            self.rounds += 1
            before = self.values.copy()
            self._shrink_bounds(curved_columns(self.form, self.ms), work)
            for at in range(len(self.ms)):
                if work.clock.expired:
                    break
                work.say(f"shrinking the Ms: round {self.rounds}, row {at + 1:,} of {len(self.ms):,}")
                self._shrink_m(at)
                if (at + 1) % REFRESH == 0 or at + 1 == len(self.ms):
                    self._refresh()
            shrank = self.values < before
            gains = 1 - self.values[shrank] / before[shrank]
            if gains.sum() < WORTHWHILE * len(self.ms):
                break

    def _shrink_m(self, at: int) -> None:
        m = self.ms[at]
        loose_at = 1 - m.tight_at
        if self.values[at] == 0:
            return
        if not self.lower[m.binary] <= loose_at <= self.upper[m.binary]:
            self.values[at] = 0
            return
        direction, constant = m.linear_excess(self._current)
        direction[self.form.size :] = 0  # without the slacks that stand for infinite Ms, the excess is only larger
        curved = self._largest_curved_part(m, direction)
        found = self._support.maximise(direction, {m.binary: loose_at})
        if found.bound == -math.inf and self.lower[m.binary] < self.upper[m.binary]:
            self.lower[m.binary] = m.tight_at
            self.upper[m.binary] = m.tight_at
            self.values[at] = 0
        elif math.isfinite(found.bound + curved):
            self.values[at] = min(self.values[at], max(0.0, with_room(found.bound + constant + curved)))

    def _largest_curved_part(self, m: BigM, direction: np.ndarray) -> float:
        """The most that a row's quadratic terms add to its excess within the bounds.

        A convex square takes its variable's linear term out of `direction`: their sum is largest at an end.
        """
        total = 0.0
        for i, j, value in self.form.quadratic[m.row].terms() if m.row in self.form.quadratic else ():
            weight = -m.sign * value
            if i == j and weight < 0:
                total += weight * np.clip(0.0, self.lower[i], self.upper[i]) ** 2
            elif np.isinf([self.lower[[i, j]], self.upper[[i, j]]]).any():
                return math.inf
            elif i == j:
                total += max(weight * end**2 + direction[i] * end for end in (self.lower[i], self.upper[i]))
                direction[i] = 0
            else:
                total += (weight * np.outer([self.lower[i], self.upper[i]], [self.lower[j], self.upper[j]])).max()
        return float(total)

    def _shrink_bounds(self, columns: list[int], work: Work) -> None:
        """A bound that some point found on the way already reaches cannot shrink, and takes no solve."""
        least_seen = np.full(self.form.size, np.inf)
        most_seen = np.full(self.form.size, -np.inf)
        for done, column in enumerate(columns):
            work.say(f"shrinking the bounds: variable {done + 1:,} of {len(columns):,}")
            for sign, bounds, seen in ((1, self.upper, most_seen), (-1, self.lower, least_seen)):
                if work.clock.expired or with_room(sign * seen[column]) >= sign * bounds[column]:
                    continue
                found = self._farthest(column, sign)
                if found.x is not None:
                    np.minimum(least_seen, found.x[: self.form.size], out=least_seen)
                    np.maximum(most_seen, found.x[: self.form.size], out=most_seen)
                    reach = with_room(found.bound)
                    reach = math.floor(reach) if self.form.integer[column] else reach
                    bounds[column] = sign * min(sign * bounds[column], reach)
        if columns:
            self._refresh()

    def _farthest(self, column: int, sign: int) -> Extreme:
        direction = np.zeros(self._current.size)
        direction[column] = sign
        return self._support.maximise(direction)
