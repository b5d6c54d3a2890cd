"""The SVM's dual by sequential minimal optimisation, for when there is no time to factor the kernel.

    max  Σ λ - aᵀKa / 2   over   0 ≤ λ ≤ caps,   with a = λ ∘ y and Σ a = 0.

A step raises one a and lowers another by as much, so every iterate is feasible and gives a bound. It reads two rows of
the kernel. The pair is chosen as by Fan, Chen and Lin (2005): the steepest point, and the partner that gains most.
"""

from collections.abc import Iterator

import numpy as np

from ...limits import ROUNDING

STEPS_AN_ITERATE = 1000
STEPS_A_POINT = 200  # after which it gives up
TOLERANCE = 1e-9  # on the difference between two points' slopes


def pairwise_duals(gram: np.ndarray, caps: np.ndarray, y: np.ndarray) -> Iterator[np.ndarray]:
    """Yields λ now and then, and at the end."""
    low = np.minimum(0, y * caps)
    high = np.maximum(0, y * caps)
    diagonal = gram.diagonal().copy()
    a = np.zeros(len(y))
    slope = y.astype(float)  # y - Ka
    for step in range(1, STEPS_A_POINT * len(y)):
        rising = int(np.where(a < high, slope, -np.inf).argmax())
        advantage = np.where(a > low, np.maximum(slope[rising] - slope, 0), 0)
        if advantage.max() <= TOLERANCE:
            break
        curvature = np.maximum(diagonal[rising] + diagonal - 2 * gram[rising], ROUNDING)
        falling = int((advantage**2 / curvature).argmax())

        length = min(advantage[falling] / curvature[falling], high[rising] - a[rising], a[falling] - low[falling])
        a[rising] += length
        a[falling] -= length
        slope -= length * (gram[rising] - gram[falling])
        if step % STEPS_AN_ITERATE == 0:
            yield a * y
    yield a * y
