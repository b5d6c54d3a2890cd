"""Whether a hyperplane separates two classes, and the widest margin if one does, however the features are scaled.

By Gordan's theorem, no hyperplane separates the classes exactly if some convex combination of the rows y_j (x_j, 1)
is 0. A linear program suggests the few rows of such a combination, and they count as a proof only once that is
confirmed in a way that rounding cannot have caused.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ...clock import Clock
from ...limits import EPSILON, TINY

MOST_FOR_FRACTIONS = 60  # points, beyond which exact elimination takes too long
STEPS_A_FEATURE = 50
NO_MOVE = 1e-9  # a change in a margin that is only rounding error


class _Standardised(NamedTuple):
    x: np.ndarray  # in [-1, 1]
    centre: np.ndarray
    scale: np.ndarray


def _standardised(x: np.ndarray) -> _Standardised:
    """That does not change what can be separated."""
    centre = x.mean(axis=0)
    scale = np.abs(x - centre).max(axis=0)
    scale[scale == 0] = 1
    return _Standardised((x - centre) / scale, centre, scale)


def _signed_rows(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return y[:, None] * np.column_stack([x, np.ones(len(x))])


def _feasible_vertex(clock: Clock, size: int, **rows: object) -> np.ndarray | None:
    """`rows` are keywords of SciPy's `linprog`."""
    limit = {"time_limit": clock.remaining} if math.isfinite(clock.remaining) else {}
    return optimize.linprog(np.zeros(size), method="highs-ds", options=limit, **rows).x


def _cancel_exactly(rows: np.ndarray) -> bool:
    """Whether weights of at least 0 that sum to 1 make these rows cancel, by elimination in rational numbers."""
    size = len(rows)
    cancelling = [[*map(Fraction, column), Fraction(0)] for column in rows.T.tolist()]
    summing_to_one = [Fraction(1)] * (size + 1)
    system = np.array([*cancelling, summing_to_one], dtype=object)  # its last column is the right side
    for column in range(size):
        candidates = column + np.flatnonzero(system[column:, column])
        if not len(candidates):
            return False
        system[[column, candidates[0]]] = system[[candidates[0], column]]
        pivot_row = system[column] / system[column, column]
        system -= np.outer(system[:, column], pivot_row)
        system[column] = pivot_row
    weights = system[:size, size]
    is_consistent = not system[size:, size].any()
    return is_consistent and bool((weights >= 0).all())


def _cancel_robustly(rows: np.ndarray) -> bool:
    """The same for a square system whose weights are positive by more than rounding error could explain."""
    system = np.vstack([rows.T, np.ones(len(rows))])
    if system.shape[0] != system.shape[1]:
        return False
    error = EPSILON * system.size * np.linalg.cond(system)
    if error >= 1:
        return False
    weights = np.linalg.solve(system, np.eye(len(rows))[-1])
    return bool(weights.min() > error)


def _support(rows: np.ndarray, clock: Clock) -> np.ndarray:
    """The few rows that a linear program finds to cancel; none if it finds no such rows."""
    system = np.vstack([rows.T, np.ones(len(rows))])
    weights = _feasible_vertex(clock, len(rows), A_eq=system, b_eq=np.append(np.zeros(rows.shape[1]), 1))
    return np.zeros(0, int) if weights is None else np.flatnonzero(weights > 0)


def rows_cancel(rows: np.ndarray, clock: Clock) -> bool:
    """True only with a proof that some convex combination of these rows of Fractions is 0."""
    if not len(rows):
        return False
    rounded = rows.astype(float)
    scale = np.maximum(np.abs(rounded).max(axis=0, initial=0), TINY)
    used = _support(rounded / scale, clock)
    return 0 < len(used) <= MOST_FOR_FRACTIONS and _cancel_exactly(rows[used])


def hulls_meet(x: np.ndarray, y: np.ndarray, clock: Clock) -> bool:
    """True only with a proof: a point that is a convex combination of each class. False proves nothing."""
    x = x[:, np.ptp(x, axis=0) > 0]
    rows = _signed_rows(_standardised(x).x, y)
    used = _support(rows, clock)
    if not len(used):
        return False
    if _cancel_robustly(rows[used]):
        return True
    return len(used) <= MOST_FOR_FRACTIONS and _cancel_exactly(_signed_rows(x[used], y[used]))


def _on_margin(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The shortest w, with its bias and multipliers, that puts all these points exactly on the margin."""
    differences = x[1:] - x[0]
    w = np.linalg.lstsq(differences, y[1:] - y[0], rcond=EPSILON)[0]
    bias = float(y[0] - x[0] @ w)
    signed = np.linalg.lstsq(differences.T, w, rcond=EPSILON)[0]  # λ ∘ y for all but the first
    return w, bias, y * np.append(-signed.sum(), signed)


def widest_margin(x: np.ndarray, y: np.ndarray, clock: Clock) -> tuple[np.ndarray, np.ndarray] | None:
    """w and the multipliers of  min ‖w‖² / 2  with every y (w · x + b) ≥ 1; or None if no start is found.

    It is a primal active-set method from any separating hyperplane. It never forms inner products of the points,
    which would square their condition number.
    """
    standard = _standardised(x)
    rows = _signed_rows(standard.x, y)
    start = _feasible_vertex(clock, rows.shape[1], A_ub=-rows, b_ub=-np.ones(len(y)), bounds=(None, None))
    if start is None:
        return None
    x = x - standard.centre
    w = start[:-1] / standard.scale
    bias = start[-1]
    active = [int(np.argmin(y * (x @ w + bias)))]
    multipliers = np.zeros(len(y))
    for _ in range(STEPS_A_FEATURE * rows.shape[1]):
        target_w, target_bias, active_multipliers = _on_margin(x[active], y[active])
        margins = y * (x @ w + bias)
        target_margins = y * (x @ target_w + target_bias)
        would_cross = (target_margins < 1 - NO_MOVE) & (target_margins < margins - NO_MOVE)
        blocking = np.setdiff1d(np.flatnonzero(would_cross), active)
        if len(blocking):  # go as far as the first point that reaches the margin, and hold it there
            lengths = np.maximum(margins[blocking] - 1, 0) / (margins - target_margins)[blocking]
            w = w + lengths.min() * (target_w - w)
            bias = bias + lengths.min() * (target_bias - bias)
            active.append(int(blocking[lengths.argmin()]))
        else:  # go all the way, and release the point with the most negative multiplier
            w = target_w
            bias = target_bias
            multipliers = np.zeros(len(y))
            multipliers[active] = active_multipliers
            if active_multipliers.min() >= 0:
                break
            active.pop(int(active_multipliers.argmin()))
        if clock.expired:
            break
    return w, multipliers
