"""When a big M makes a solver's bound worthless."""

import numpy as np

from ..limits import ROUNDING
from ..spelling import option

UNSAFE = 1e5  # times an integrality tolerance of 1e-6, such an M switches a tenth of the margin off for free


def doubt(used: np.ndarray, valid: np.ndarray) -> str | None:
    """What is wrong with the M that a model holds for each point, given the least values known to be valid."""
    if (short := used < valid * (1 - ROUNDING)).any():
        return (
            f"M = {used[short].max():.6g} is below the valid value {valid[short].max():.6g}: it may cut off the "
            "optimum, so the solver's bound proves nothing"
        )
    if used.max() >= UNSAFE:
        advice = f"the valid M is {valid.max():.6g}" if valid.max() < UNSAFE else f"use {option('scale')}"
        return f"M = {used.max():.6g} is so large that solver tolerances make any bound unsafe; {advice}"
    return None
