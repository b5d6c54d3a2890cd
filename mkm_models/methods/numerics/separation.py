"""Whether a hyperplane separates two classes, and the widest margin if one does, however the features are scaled."""

import math
from fractions import Fraction

import numpy as np
from scipy import optimize

from ...clock import Clock
from ...limits import EPSILON

MOST_FOR_FRACTIONS = 60  # points, beyond which exact elimination takes too long
STEPS_A_FEATURE = 50
NO_MOVE = 1e-9  # a change in a margin that is only rounding error


def _standardised(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features in [-1, 1], with their centres and scales. That does not change what can be separated."""
    centre = x.mean(axis=0)
    scale = np.abs(x - centre).max(axis=0)
    scale[scale == 0] = 1
    return (x - centre) / scale, centre, scale


def _signed_rows(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return y[:, None] * np.column_stack([x, np.ones(len(x))])


def _solve_lp(clock: Clock, size: int, **rows: object) -> np.ndarray | None:
    limit = {"time_limit": clock.remaining} if math.isfinite(clock.remaining) else {}
    return optimize.linprog(np.zeros(size), method="highs-ds", options=limit, **rows).x


def _cancel_exactly(rows: np.ndarray) -> bool:
    """Whether weights of at least 0 that sum to 1 make these rows cancel, by elimination in rational numbers."""
    size = len(rows)
    equations = [[*map(Fraction, column), Fraction(0)] for column in rows.T.tolist()] + [[Fraction(1)] * (size + 1)]
    system = np.array(equations, dtype=object)
    for at in range(size):
        if not len(pivots := at + np.flatnonzero(system[at:, at])):
            return False
        system[[at, pivots[0]]] = system[[pivots[0], at]]
        pivot_row = system[at] / system[at, at]
        system -= np.outer(system[:, at], pivot_row)
        system[at] = pivot_row
    return not system[size:, size].any() and bool((system[:size, size] >= 0).all())


def _cancel_robustly(rows: np.ndarray) -> bool:
    """The same for a square system whose weights are positive by more than rounding error could explain."""
    system = np.vstack([rows.T, np.ones(len(rows))])
    if system.shape[0] != system.shape[1] or (error := EPSILON * system.size * np.linalg.cond(system)) >= 1:
        return False
    return bool(np.linalg.solve(system, np.eye(len(rows))[-1]).min() > error)


def _support(rows: np.ndarray, clock: Clock) -> np.ndarray:
    """The few rows that a linear program finds to cancel; none if it finds no such rows."""
    system = np.vstack([rows.T, np.ones(len(rows))])
    weights = _solve_lp(clock, len(rows), A_eq=system, b_eq=np.append(np.zeros(rows.shape[1]), 1))
    return np.zeros(0, int) if weights is None else np.flatnonzero(weights > 0)


def rows_cancel(rows: np.ndarray, clock: Clock) -> bool:
    """True only with a proof that some convex combination of these rows of Fractions is 0."""
    if not len(rows):
        return False
    rounded = rows.astype(float)
    used = _support(rounded / np.maximum(np.abs(rounded).max(axis=0, initial=0), 1e-300), clock)
    return 0 < len(used) <= MOST_FOR_FRACTIONS and _cancel_exactly(rows[used])


def hulls_meet(x: np.ndarray, y: np.ndarray, clock: Clock) -> bool:
    """True only with a proof: a point that is a convex combination of each class. False proves nothing."""
    x = x[:, np.ptp(x, axis=0) > 0]
    rows = _signed_rows(_standardised(x)[0], y)
    if not len(used := _support(rows, clock)):
        return False
    if _cancel_robustly(rows[used]):
        return True
    return len(used) <= MOST_FOR_FRACTIONS and _cancel_exactly(_signed_rows(x[used], y[used]))


def _on_margin(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The shortest w, with its bias and multipliers, that puts all these points exactly on the margin."""
    differences = x[1:] - x[0]
    w = np.linalg.lstsq(differences, y[1:] - y[0], rcond=EPSILON)[0]
    signed = np.linalg.lstsq(differences.T, w, rcond=EPSILON)[0]
    return w, float(y[0] - x[0] @ w), y * np.append(-signed.sum(), signed)


def widest_margin(x: np.ndarray, y: np.ndarray, clock: Clock) -> tuple[np.ndarray, np.ndarray] | None:
    """w and the multipliers of the hard margin, by a primal active-set method from any separating hyperplane.

    It never forms inner products of the points, which would square their condition number.
    """
    scaled, centre, scale = _standardised(x)
    start = _solve_lp(clock, x.shape[1] + 1, A_ub=-_signed_rows(scaled, y), b_ub=-np.ones(len(y)), bounds=(None, None))
    if start is None:
        return None
    x, w, bias = x - centre, start[:-1] / scale, start[-1]
    active, multipliers = [int(np.argmin(y * (x @ w + bias)))], np.zeros(len(y))
    for _ in range(STEPS_A_FEATURE * (x.shape[1] + 1)):
        aim, aim_bias, found = _on_margin(x[active], y[active])
        margins, aimed = y * (x @ w + bias), y * (x @ aim + aim_bias)
        blocking = np.setdiff1d(np.flatnonzero((aimed < 1 - NO_MOVE) & (aimed < margins - NO_MOVE)), active)
        if len(blocking):
            steps = np.maximum(margins[blocking] - 1, 0) / (margins - aimed)[blocking]
            w, bias = w + steps.min() * (aim - w), bias + steps.min() * (aim_bias - bias)
            active.append(int(blocking[steps.argmin()]))
        else:
            w, bias, multipliers = aim, aim_bias, np.zeros(len(y))
            multipliers[active] = found
            if found.min() >= 0:
                break
            active.pop(int(found.argmin()))
        if clock.expired:
            break
    return w, multipliers
