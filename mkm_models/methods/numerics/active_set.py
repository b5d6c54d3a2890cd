"""The dual of an SVM by an active-set method, compiled, so that one more point costs a few passes over the data.

The SVM on the labelled points, with f = offset + Φw + b and ΦΦᵀ = K, is

    min  ‖w‖² + Σ_j 2 cap_j max(0, 1 - y_j f_j).

In the signed multipliers a = λ ∘ y, its dual is

    max  2 Σ_j a_j (y_j - offset_j) - aᵀKa   over   0 ≤ λ ≤ cap,   with Σ a = 0 if there is a bias.

Every iterate is feasible for the dual, so by weak duality its value bounds the SVM from below wherever the method
stops. The running value collects rounding error, so a proof uses `safe_value`, which computes it anew.

A multiplier strictly inside its box is *free*, and its point lies on the margin: y_j f_j = 1. A step takes the point
that most violates optimality, and moves its multiplier while the free ones move so as to stay on the margin. It ends
when that point reaches the margin and becomes free, or when some multiplier reaches a bound. The linear system of the
free points is solved with a Cholesky factor of their block of K, which is updated and never computed anew.

With a bias, `shift` is added to every entry of K in that factor. This changes nothing while Σ a = 0, which every step
keeps, and it makes the block positive definite whenever the system has one solution.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...clock import Clock
from ...limits import EPSILON
from ..compiling import compiled, inner
from ..driver.trees import SLICE
from .cholesky import append_pivot, back_substitute, remove_pivot, subtract_rows
from .svm_state import Svm, start_from

ON_MARGIN = 1e-9  # by how much a margin may miss 1
DEPENDENT = 1e-11  # a point with less of its squared length outside the free points' span counts as inside it
SUM_ERROR = 8 * EPSILON  # relative error allowed for in aᵀKa, on the sum of its terms' sizes
NO_POINT = -1

# A solve that needs more steps than these allow is cycling. It is stopped, and its bound is still valid.
LEAST_STEPS = 200
STEPS_A_POINT = 20
LEAST_STEPS_A_SLICE = 20  # between two looks at the clock

# What the loops cost beyond their multiplications, in the same units.
ROW_WORK = 4  # for each point, to read a row of the kernel and update f
PRICING_WORK = 8  # for each labelled point, to find the most violating one
PAIR_WORK = 3  # for each pair of support vectors in `safe_value`


@inner
def _schur_row(svm: Svm, j: int) -> None:
    """Write into `per_column` row j of the shifted kernel, less the factor's rows weighted by `per_free`."""
    size = len(svm.y)
    kernel_row = svm.gram[j]
    for i in range(size):
        svm.per_column[i] = kernel_row[i] + svm.shift
    svm.per_column[size] = 1.0
    subtract_rows(svm.factor, svm.scalars.free_count, svm.per_free, svm.per_column)
    svm.scalars.work += (svm.scalars.free_count + ROW_WORK) * size


@inner
def make_free(svm: Svm, j: int) -> None:
    """Add point j to the factor, unless it depends linearly on those that are free already."""
    count = svm.scalars.free_count
    for r in range(count):
        svm.per_free[r] = svm.factor[r, j]
    _schur_row(svm, j)
    if svm.per_column[j] <= DEPENDENT * (svm.diagonal[j] + svm.shift):
        return
    append_pivot(svm.factor, svm.free, count, j, svm.per_column)
    svm.is_free[j] = True
    svm.scalars.free_count += 1


@inner
def make_bound(svm: Svm, place: int) -> None:
    """Take the point `free[place]` out of the factor."""
    scalars = svm.scalars
    svm.is_free[svm.free[place]] = False
    remove_pivot(svm.factor, svm.free, scalars.free_count, place)
    scalars.free_count -= 1
    scalars.removals += 1
    scalars.work += 2 * (scalars.free_count - place) * len(svm.y)


@inner
def _direction(svm: Svm, j: int) -> float:
    """How all else moves when a_j rises by 1, while the free points stay on the margin and Σ a stays 0.

    The free a fall by `per_free`, and f rises by `per_column` plus the rise of the bias, which is returned.
    """
    count = svm.scalars.free_count
    ones = len(svm.y)  # the factor's column for the vector of ones
    bias_rate = 0.0
    if svm.shift > 0:
        product = 0.0
        squared_length = 0.0
        for r in range(count):
            product += svm.factor[r, ones] * svm.factor[r, j]
            squared_length += svm.factor[r, ones] ** 2
        bias_rate = (1 - product) / squared_length
    for r in range(count):
        svm.per_free[r] = svm.factor[r, j] + bias_rate * svm.factor[r, ones]
    _schur_row(svm, j)
    back_substitute(svm.factor, svm.free, count, svm.per_free)
    svm.scalars.work += count * count
    return bias_rate


@inner
def _step_to_bound(multiplier: float, cap: float, rate: float) -> float:
    """The length of the step that takes a multiplier, which moves at this rate, to 0 or to its cap."""
    if rate == 0:
        return math.inf
    distance = cap - multiplier if rate > 0 else -multiplier
    return max(0.0, distance / rate)


@inner
def _step(svm: Svm, j: int) -> bool:
    """Move a_j towards its best value. Returns False if a free point met its bound first, so that j must move again."""
    scalars = svm.scalars
    residual = svm.y[j] - svm.f[j]  # half the dual's slope in a_j

    # With no free point, Σ a = 0 holds a_j still. But the bias can put the point on the margin.
    if svm.shift > 0 and scalars.free_count == 0:
        for i in range(len(svm.f)):
            svm.f[i] += residual
        scalars.bias += residual
        make_free(svm, j)
        return True

    sign = math.copysign(1.0, residual)
    bias_rate = _direction(svm, j)
    curvature = svm.per_column[j] + bias_rate
    is_curved = curvature > DEPENDENT * (svm.diagonal[j] + svm.shift)

    # The ratio test: the step ends at the margin, at j's own bound, or at the bound of a free point that blocks it.
    to_margin = abs(residual) / curvature if is_curved else math.inf
    to_own_bound = _step_to_bound(svm.y[j] * svm.a[j], svm.caps[j], svm.y[j] * sign)
    length = min(to_margin, to_own_bound)
    blocking_place = NO_POINT
    for r in range(scalars.free_count):
        i = svm.free[r]
        rate = -sign * svm.per_free[r]
        to_bound = _step_to_bound(svm.y[i] * svm.a[i], svm.caps[i], svm.y[i] * rate)
        if to_bound < length and abs(rate) > DEPENDENT:
            length = to_bound
            blocking_place = r

    change = sign * length
    svm.a[j] += change
    for r in range(scalars.free_count):
        svm.a[svm.free[r]] -= change * svm.per_free[r]
    for i in range(len(svm.f)):
        svm.f[i] += change * (svm.per_column[i] + bias_rate)
    scalars.bias += change * bias_rate
    scalars.value += length * (2 * abs(residual) - curvature * length)

    is_blocked = blocking_place != NO_POINT
    if not is_blocked and to_margin < to_own_bound:
        make_free(svm, j)
        return True

    # One multiplier has reached a bound, but for rounding error. Put it there exactly.
    stopped = svm.free[blocking_place] if is_blocked else j
    is_at_cap = abs(svm.a[stopped]) > svm.caps[stopped] / 2
    svm.a[stopped] = svm.y[stopped] * svm.caps[stopped] if is_at_cap else 0.0
    if is_blocked:
        make_bound(svm, blocking_place)
    return not is_blocked


@inner
def _most_violating(svm: Svm) -> int:
    """The labelled point that is furthest on the wrong side of the margin for its multiplier, or NO_POINT."""
    largest = ON_MARGIN
    chosen = NO_POINT
    for j in svm.labelled[: svm.scalars.labelled_count]:
        shortfall = 1 - svm.y[j] * svm.f[j]
        multiplier = svm.y[j] * svm.a[j]
        can_move = multiplier < svm.caps[j] if shortfall > 0 else multiplier > 0
        if abs(shortfall) > largest and can_move and not svm.is_free[j]:
            largest = abs(shortfall)
            chosen = j
    svm.scalars.work += PRICING_WORK * svm.scalars.labelled_count
    return chosen


@compiled
def safe_value(svm: Svm) -> float:
    """The dual value 2 Σ a_j (y_j - offset_j) - aᵀKa, from the kernel itself and not from the running sums.

    Every a inside its box gives a valid bound, so a is first put there. Two allowances come off. As |K_ij| is at most
    √(K_ii K_jj), the terms of aᵀKa sum to at most (Σ |a_j| √K_jj)² in size, which bounds their rounding error. And
    with a bias the dual needs Σ a = 0; what rounding leaves of that sum would enter the Lagrangian as 2 b Σ a.
    """
    support = svm.per_column  # the points whose multiplier is not 0
    count = 0
    for j in svm.labelled[: svm.scalars.labelled_count]:
        multiplier = min(max(svm.y[j] * svm.a[j], 0.0), svm.caps[j])
        svm.a[j] = svm.y[j] * multiplier
        if multiplier != 0:
            support[count] = j
            count += 1

    linear = 0.0
    quadratic = 0.0
    magnitude = 0.0  # Σ |a_j| √K_jj
    imbalance = 0.0  # Σ a_j
    for place in range(count):
        j = int(support[place])
        kernel_row = svm.gram[j]
        with_earlier = 0.0
        for earlier in range(place):
            i = int(support[earlier])
            with_earlier += kernel_row[i] * svm.a[i]
        quadratic += svm.a[j] * (2 * with_earlier + svm.diagonal[j] * svm.a[j])
        linear += svm.a[j] * (svm.y[j] - svm.offset[j])
        magnitude += abs(svm.a[j]) * math.sqrt(abs(svm.diagonal[j]))
        imbalance += svm.a[j]
    svm.scalars.work += PAIR_WORK * count * count

    for_rounding = SUM_ERROR * magnitude * magnitude
    for_imbalance = 2 * abs(imbalance) * (1 + abs(svm.scalars.bias)) if svm.shift > 0 else 0.0
    return 2 * linear - quadratic - for_rounding - for_imbalance


@compiled
def solve(svm: Svm, cutoff: float, steps: int) -> bool:
    """Raise the dual value until it is optimal or reaches `cutoff`. Returns False if the steps ran out first."""
    entering = NO_POINT
    for _ in range(steps):
        if svm.scalars.value >= cutoff:
            return True
        if entering == NO_POINT:
            entering = _most_violating(svm)
        if entering == NO_POINT:
            return True
        if _step(svm, entering):
            entering = NO_POINT
    return False


@inner
def step_limit(labelled_count: int) -> int:
    return LEAST_STEPS + STEPS_A_POINT * labelled_count


def fitting(svm: Svm, labels: np.ndarray) -> Iterator[None]:
    """Solve the SVM on the points that have a label, from a = 0. It yields now and then, for a look at the clock."""
    start_from(svm, labels)
    steps_left = step_limit(svm.scalars.labelled_count)
    steps_a_slice = SLICE // len(labels) ** 2 + LEAST_STEPS_A_SLICE
    while not solve(svm, math.inf, min(steps_a_slice, steps_left)):
        steps_left -= steps_a_slice
        if steps_left <= 0:
            return
        yield


def fit(svm: Svm, labels: np.ndarray, clock: Clock) -> None:
    """Solve the SVM on the points that have a label, or stop at a feasible a when the time is up."""
    for _ in fitting(svm, labels):
        if clock.expired:
            return
