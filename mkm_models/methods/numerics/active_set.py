"""The dual of an SVM by an active-set method, compiled, so that one more point costs a few passes over the data.

The variables are a = λ ∘ y. Those strictly inside their box are *free*, and their points lie on the margin. The free
points' block of the kernel is LLᵀ, and `factor` holds L⁻¹ times their rows of the kernel, so it holds L itself too. A
last column has L⁻¹e. With a bias, `shift` is added to every entry of the kernel. That changes nothing while Σa = 0,
which every step keeps, and it makes the block positive definite.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...clock import Clock
from ..driver.node_log import NodeLog, log_number
from ..driver.trees import SLICE
from .compiling import compiled, inner

ON_MARGIN = 1e-9  # by how much a margin may miss 1
DEPENDENT = 1e-11  # a point with less of its squared length outside the free points' span counts as inside it
SUM_ERROR = 8 * 2.0**-52  # relative error allowed for in aᵀKa, on the sum of its terms' sizes
FREE, LABELLED, WORK, ROTATIONS = range(4)  # the places in `counts`
BIAS, VALUE = range(2)  # the places in `numbers`
STEPS_A_POINT, LEAST_STEPS = 20, 200  # a solve that needs more is cycling; its bound is still valid


class Machine(NamedTuple):
    """An SVM on the points that have a label so far."""

    gram: np.ndarray
    diagonal: np.ndarray
    caps: np.ndarray
    offset: np.ndarray
    shift: float  # 0 without a bias
    y: np.ndarray  # 0 for a point without a label
    labelled: np.ndarray  # the points with one
    a: np.ndarray
    f: np.ndarray  # at every point
    free: np.ndarray  # the free points, in the order of the factor's rows
    is_free: np.ndarray
    factor: np.ndarray
    counts: np.ndarray
    numbers: np.ndarray
    by_row: np.ndarray  # scratch space
    by_point: np.ndarray


@inner
def _left_over(s: Machine, j: int) -> None:
    """Into `by_point`: row j of the kernel, less the factor's rows weighted by `by_row`."""
    out, size = s.by_point, len(s.y)
    row = s.gram[j]
    for i in range(size):
        out[i] = row[i] + s.shift
    out[size] = 1.0
    for r in range(s.counts[FREE]):
        weight, line = s.by_row[r], s.factor[r]
        for i in range(size + 1):
            out[i] -= weight * line[i]
    s.counts[WORK] += (s.counts[FREE] + 4) * size


@inner
def make_free(s: Machine, j: int) -> None:
    """One more row of the factor, unless the point depends on those that are free already."""
    count = s.counts[FREE]
    for r in range(count):
        s.by_row[r] = s.factor[r, j]
    _left_over(s, j)
    if s.by_point[j] <= DEPENDENT * (s.diagonal[j] + s.shift):
        return
    scale, line = 1 / math.sqrt(s.by_point[j]), s.factor[count]
    for i in range(len(line)):
        line[i] = scale * s.by_point[i]
    s.free[count], s.is_free[j] = j, True
    s.counts[FREE] = count + 1


@inner
def make_bound(s: Machine, place: int) -> None:
    """Take the free point at `place` out of the factor, by Givens rotations."""
    count = s.counts[FREE] - 1
    s.is_free[s.free[place]] = False
    for r in range(place, count):
        j = s.free[r] = s.free[r + 1]
        upper, lower = s.factor[r], s.factor[r + 1]
        length = math.hypot(upper[j], lower[j])
        cosine, sine = upper[j] / length, lower[j] / length
        for i in range(len(upper)):
            upper[i], lower[i] = cosine * upper[i] + sine * lower[i], cosine * lower[i] - sine * upper[i]
    s.counts[FREE] = count
    s.counts[ROTATIONS] += 1
    s.counts[WORK] += 2 * (count - place) * len(s.y)


@inner
def _direction(s: Machine, j: int) -> float:
    """The rates, for a unit rise of a_j that keeps the free points on the margin, of f and of minus the free a.

    They go to `by_point` and `by_row`. Returns the rate of the bias.
    """
    count, size, rate = s.counts[FREE], len(s.y), 0.0
    if s.shift > 0:
        along, length = 0.0, 0.0
        for r in range(count):
            along += s.factor[r, size] * s.factor[r, j]
            length += s.factor[r, size] ** 2
        rate = (1 - along) / length
    for r in range(count):
        s.by_row[r] = s.factor[r, j] + rate * s.factor[r, size]
    _left_over(s, j)
    for r in range(count - 1, -1, -1):
        line, rest = s.factor[r], s.by_row[r]
        for later in range(r + 1, count):
            rest -= line[s.free[later]] * s.by_row[later]
        s.by_row[r] = rest / line[s.free[r]]
    s.counts[WORK] += count * count
    return rate


@inner
def _room(s: Machine, j: int, rate: float) -> float:
    """How far a step can go until a_j, which moves at this rate, meets an end of its box."""
    multiplier, growth = s.y[j] * s.a[j], s.y[j] * rate
    if growth == 0:
        return math.inf
    return max(0.0, (s.caps[j] - multiplier) / growth if growth > 0 else -multiplier / growth)


@inner
def _step(s: Machine, j: int) -> bool:
    """Move a_j towards its best value. Returns whether j is settled, or a free point met its bound first."""
    miss = s.y[j] - s.f[j]
    if s.shift > 0 and s.counts[FREE] == 0:  # Σa = 0 holds a_j still, but the bias can put the point on the margin
        for i in range(len(s.f)):
            s.f[i] += miss
        s.numbers[BIAS] += miss
        make_free(s, j)
        return True
    side, bias_rate = math.copysign(1.0, miss), _direction(s, j)
    curvature = s.by_point[j] + bias_rate
    to_margin = abs(miss) / curvature if curvature > DEPENDENT * (s.diagonal[j] + s.shift) else math.inf
    to_end = _room(s, j, side)
    length, blocker = min(to_margin, to_end), -1
    for r in range(s.counts[FREE]):
        room = _room(s, s.free[r], -side * s.by_row[r])
        if room < length and abs(s.by_row[r]) > DEPENDENT:
            length, blocker = room, r
    step = side * length
    s.a[j] += step
    for r in range(s.counts[FREE]):
        s.a[s.free[r]] -= step * s.by_row[r]
    for i in range(len(s.f)):
        s.f[i] += step * (s.by_point[i] + bias_rate)
    s.numbers[BIAS] += step * bias_rate
    s.numbers[VALUE] += length * (2 * abs(miss) - curvature * length)
    stopped = j if blocker < 0 else s.free[blocker]
    if blocker < 0 and to_margin < to_end:
        make_free(s, j)
        return True
    s.a[stopped] = s.y[stopped] * s.caps[stopped] if abs(s.a[stopped]) > s.caps[stopped] / 2 else 0.0
    if blocker >= 0:
        make_bound(s, blocker)
    return blocker < 0


@inner
def _most_violating(s: Machine) -> int:
    """The labelled point that is furthest on the wrong side of the margin for its multiplier, or -1."""
    worst, chosen = ON_MARGIN, -1
    for j in s.labelled[: s.counts[LABELLED]]:
        short, multiplier = 1 - s.y[j] * s.f[j], s.y[j] * s.a[j]
        can_move = multiplier < s.caps[j] if short > 0 else multiplier > 0
        if abs(short) > worst and can_move and not s.is_free[j]:
            worst, chosen = abs(short), j
    s.counts[WORK] += 8 * s.counts[LABELLED]
    return chosen


@compiled
def safe_value(s: Machine) -> float:
    """The dual value 2 Σ a_j (y_j - offset_j) - aᵀKa, from the kernel itself and not from the running sums.

    Any a inside its box gives a valid bound, so a is first put there. Two allowances come off. As |K_ij| is at most
    √(K_ii K_jj), the terms of aᵀKa sum to at most (Σ |a_j| √K_jj)² in size, which bounds their rounding error. And
    with a bias the dual needs Σa = 0; what rounding leaves of that sum would enter the Lagrangian as 2 b Σa.
    """
    support, count = s.by_point, 0  # the points with a multiplier, in scratch space
    for j in s.labelled[: s.counts[LABELLED]]:
        s.a[j] = s.y[j] * min(max(s.y[j] * s.a[j], 0.0), s.caps[j])
        if s.a[j] != 0:
            support[count] = j
            count += 1
    linear, quadratic, size, total = 0.0, 0.0, 0.0, 0.0
    for at in range(count):
        j = int(support[at])
        row, with_earlier = s.gram[j], 0.0
        for earlier in range(at):
            i = int(support[earlier])
            with_earlier += row[i] * s.a[i]
        quadratic += s.a[j] * (2 * with_earlier + s.diagonal[j] * s.a[j])
        linear += s.a[j] * (s.y[j] - s.offset[j])
        size += abs(s.a[j]) * math.sqrt(abs(s.diagonal[j]))
        total += s.a[j]
    s.counts[WORK] += 3 * count * count
    unbalanced = 2 * abs(total) * (1 + abs(s.numbers[BIAS])) if s.shift > 0 else 0.0
    return 2 * linear - quadratic - SUM_ERROR * size * size - unbalanced


@compiled
def solve(s: Machine, cutoff: float, steps: int) -> bool:
    """Raise the dual value until it is optimal or passes `cutoff`. Returns False if the steps ran out first."""
    j = -1
    for _ in range(steps):
        if s.numbers[VALUE] >= cutoff:
            return True
        if j < 0:
            j = _most_violating(s)
        if j < 0:
            return True
        if _step(s, j):
            j = -1
    return False


@inner
def forget(s: Machine) -> None:
    """Set all multipliers to 0. The labels stay."""
    for j in range(len(s.y)):
        s.a[j], s.f[j], s.is_free[j] = 0.0, s.offset[j], False
    s.counts[FREE], s.numbers[BIAS], s.numbers[VALUE] = 0, 0.0, 0.0


@inner
def note_multipliers(s: Machine, notes: NodeLog) -> None:
    """Their number, and then each point with its multiplier."""
    log_number(notes, np.count_nonzero(s.a))
    for j in s.labelled[: s.counts[LABELLED]]:
        if s.a[j] != 0:
            log_number(notes, j)
            log_number(notes, abs(s.a[j]))


def new_machine(gram: np.ndarray, caps: np.ndarray, offset: np.ndarray, bias: bool) -> Machine:
    size, diagonal = len(caps), gram.diagonal().copy()
    return Machine(
        gram=np.ascontiguousarray(gram, dtype=float),
        diagonal=diagonal,
        caps=np.array(caps, dtype=float),
        offset=np.array(offset, dtype=float),
        shift=(float(diagonal.mean()) or 1.0) if bias else 0.0,
        y=np.zeros(size, np.int64),
        labelled=np.zeros(size, np.int64),
        a=np.zeros(size),
        f=np.zeros(size),
        free=np.zeros(size, np.int64),
        is_free=np.zeros(size, bool),
        factor=np.empty((size, size + 1)),  # it takes memory only for the rows that are used
        counts=np.zeros(4, np.int64),
        numbers=np.zeros(2),
        by_row=np.zeros(size),
        by_point=np.zeros(size + 1),
    )


def fitting(s: Machine, labels: np.ndarray) -> Iterator[None]:
    """Solve the SVM on the points that have a label, from nothing. It yields now and then, for a look at the clock."""
    points = np.flatnonzero(labels)
    s.y[:], s.a[:], s.f[:], s.is_free[:], s.numbers[:] = labels, 0, s.offset, False, 0
    s.labelled[: len(points)], s.counts[FREE], s.counts[LABELLED] = points, 0, len(points)
    steps = SLICE // len(labels) ** 2 + LEAST_STEPS // 10
    for _ in range(1 + (LEAST_STEPS + STEPS_A_POINT * len(points)) // steps):
        if solve(s, math.inf, steps):
            return
        yield


def fit(s: Machine, labels: np.ndarray, clock: Clock) -> None:
    for _ in fitting(s, labels):
        if clock.expired:
            return
