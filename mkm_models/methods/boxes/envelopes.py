"""Each loss of a `BoxTask`, and its convex envelope on an interval: the largest convex function that stays below it."""

import math
from typing import NamedTuple

from ...limits import ROUNDING
from ..compiling import inner
from .task import HAT, HINGE, STEP

# The shapes of an envelope. For a hinge, the value is also the sign of u in it.
LINE = 0  # intercept + slope · u
FALLING_HINGE = 1  # slope · max(0, kink - u)
RISING_HINGE = -1  # slope · max(0, kink + u)


class Envelope(NamedTuple):
    shape: int
    slope: float
    intercept: float
    error: float  # about the most by which the loss exceeds it; 0 exactly if they are equal on the interval


@inner
def loss_at(kind: int, u: float, kink: float, height: float) -> float:
    if kind == STEP:
        return 1.0 if u < kink else 0.0
    if kind == HAT:
        return max(0.0, kink - abs(u))
    hinge = max(0.0, kink - u)
    return hinge if kind == HINGE else min(hinge, height)


@inner
def envelope_on(kind: int, low: float, high: float, kink: float, height: float) -> Envelope:
    """For low ≤ u ≤ high."""
    if low >= kink or (kind == HAT and high <= -kink):
        return Envelope(LINE, 0.0, 0.0, 0.0)
    if kind == STEP:
        if high < kink:
            return Envelope(LINE, 0.0, 1.0, 0.0)
        return Envelope(FALLING_HINGE, 1 / (kink - low), 0.0, 1.0)

    # The other losses fall at the rate 1 from a peak to the kink. A hat is mirrored, so that the interval leans right.
    sign = FALLING_HINGE
    start = low
    end = high
    if kind == HAT and low + high < 0:
        sign = RISING_HINGE
        start = -high
        end = -low
    if kind == HINGE:
        peak = -math.inf
    elif kind == HAT:
        peak = 0.0
    else:
        peak = kink - height

    # On one side of the peak, the loss is convex already.
    if start >= peak:
        if end <= kink:
            return Envelope(LINE, -float(sign), kink, 0.0)
        return Envelope(sign, 1.0, 0.0, 0.0)
    if end <= peak:
        return Envelope(LINE, 0.0, height, 0.0)

    # Across the peak, the envelope is the chord from the start to the kink, or to the end if that comes first.
    chord_end = min(end, kink)
    at_start = loss_at(kind, start, kink, height)
    slope = (kink - chord_end - at_start) / (chord_end - start)
    error = max(kink - peak - at_start - slope * (peak - start), ROUNDING)
    if end <= kink or at_start == 0:
        return Envelope(LINE, sign * slope, at_start - slope * start, error)
    return Envelope(sign, -slope, 0.0, error)
