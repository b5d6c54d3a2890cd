"""The method `dual` for Maximum K-Min: a dense interior-point method on the dual, certified by its gap.

With G the problem's `dual_gains`, the dual is

    min ‖Gᵀz‖   over   0 ≤ z ≤ the rows' weights,   with z summing to K/2 in each class.

Every such z gives the bound -‖Gᵀz‖, and the classifier along Gᵀz is a solution. The problem recomputes both from its
data, so nothing here has to be exact. At the optimum, z is at its cap for each class's K/2 worst points and 0 for the
best ones. So with a good guess of the ranking, only the points near that threshold need to be free.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...limits import ROUNDING, TINY
from ...methods.losses import shares_of_largest
from ...methods.numerics.boxqp import LIKE_ORDER, Solve, by_active_sets, gram_solver, iterates, shifted_solver
from ..common.convex import ACCURACY, Certified
from .problem import MaximumKMin

FEW_POINTS = 64  # on so few, the steps that settle the last digits of w cost next to nothing
FULL_ACCURACY = 1e-13
RESTRICTED_ACCURACY = 0.1  # the gap that is asked of a restricted problem, over that of the whole
NEGLIGIBLE_GAP = 1e-9  # over the largest gain; it ends a solve whose optimum is 0
LARGE_GAIN = 1e3  # beyond which that gap grows no more
FIRST_P = (1e-6, 0.5)  # the range of the start of the scaled p, in `_Restricted`

# Finishing by active sets.
NEAR = 0.3  # the relative gap from which the active bounds can be guessed
GUESS_ABOVE = 200  # points; with fewer, the remaining steps cost less than a guess

# Restricting to the points near the threshold.
BAND = 5  # places on each side of a class's (K/2)-th worst point that are always free
POINTS_A_PLACE = 20  # for each so many points, the first band is one place wider
TIED = 1e-3  # of the standard deviation; losses that differ by less are ranked alike
RESTRICTED_ROUNDS = 6  # of growing the set of free points, before all are made free
MOSTLY_FREE = 0.75  # from this share of free points on, a restriction saves nothing


def _accuracy(problem: MaximumKMin) -> float:
    return FULL_ACCURACY if len(problem.data) <= FEW_POINTS else ACCURACY


def _largest_gain(problem: MaximumKMin) -> float:
    return max(problem.dual_gains.max(), -problem.dual_gains.min())


def _allowed_part(problem: MaximumKMin, direction: np.ndarray) -> np.ndarray:
    """Of Gᵀz. If the weights may not be negative, only its positive part counts."""
    return np.maximum(direction, 0) if problem.only_nonnegative else direction


class _Iterate(NamedTuple):
    z: np.ndarray  # with the fixed entries
    gap: float  # relative, in the restricted problem


class _Restricted:
    """min ‖Gᵀz + p‖² / 2 over the `free` entries of z, with the others as in `z`.

    p ≥ 0 is there only for nonnegative weights, where it cancels the negative part of Gᵀz. The interior-point method's
    x is the free entries of z, and then p over `p_scale`, which lies in [0, 1].
    """

    def __init__(self, problem: MaximumKMin, z: np.ndarray, free: np.ndarray) -> None:
        self.problem = problem
        self.z = z
        self.free = free
        self.count = int(free.sum())
        self.caps = problem.row_weights[free]
        labels = problem.data.y[free]
        self.classes = [labels == label for label in np.unique(labels)]
        self.rows = problem.dual_gains if free.all() else problem.dual_gains[free]
        self.offset = np.where(free, 0, z) @ problem.dual_gains
        self.p_scale = 2.0 * problem.k * max(_largest_gain(problem), TINY)

        # The Hessian is formed once, unless it has p's block or a thin factor.
        is_formed = not problem.only_nonnegative and 2 * self.rows.shape[1] >= self.count
        self.hessian = self.rows @ self.rows.T if is_formed else None
        self.work = np.empty((self.count, self.count)) if is_formed else None

    def gradient(self, x: np.ndarray) -> np.ndarray:
        direction = x[: self.count] @ self.rows + self.offset
        if not self.problem.only_nonnegative:
            return self.rows @ direction
        direction += self.p_scale * x[self.count :]
        return np.concatenate([self.rows @ direction, self.p_scale * direction])

    def solver(self, x: np.ndarray, diagonal: np.ndarray) -> Solve:
        """With the Hessian plus this diagonal. The block of p is diagonal, so it is eliminated first."""
        if self.hessian is not None:
            return shifted_solver(self.hessian, diagonal, self.work)
        if not self.problem.only_nonnegative:
            return gram_solver(self.rows, diagonal)
        z_diagonal, p_diagonal = np.split(diagonal, [self.count])
        pivots = self.p_scale**2 + p_diagonal
        solve_schur = gram_solver(self.rows * np.sqrt(p_diagonal / pivots), z_diagonal)

        def solve(right: np.ndarray) -> np.ndarray:
            p_alone = (right[self.count :].T / pivots).T
            z_part = solve_schur(right[: self.count] - self.p_scale * (self.rows @ p_alone))
            p_part = p_alone - self.p_scale * ((self.rows.T @ z_part).T / pivots).T
            return np.concatenate([z_part, p_part])

        return solve

    def _judged(self, x: np.ndarray) -> _Iterate:
        """The gap is Frank and Wolfe's: by how much the linearised objective could still fall."""
        free_z = x[: self.count]
        direction = _allowed_part(self.problem, free_z @ self.rows + self.offset)
        slope = self.rows @ direction
        least = 0.0
        for members in self.classes:
            class_sum = self.z[self.free][members].sum()
            least += slope[members] @ shares_of_largest(-slope[members], class_sum, self.caps[members])
        z = self.z.copy()
        z[self.free] = free_z
        return _Iterate(z, (slope @ free_z - least) / max(direction @ direction, TINY))

    def run(self) -> Iterator[_Iterate]:
        start = self.z[self.free]
        p_count = len(self.offset) if self.problem.only_nonnegative else 0
        if p_count:
            typical_p = np.abs(start @ self.rows + self.offset).mean() / self.p_scale
            start = np.concatenate([start, np.full(p_count, np.clip(typical_p, *FIRST_P))])
        upper = np.append(self.caps, np.ones(p_count))
        equations = np.pad(np.array(self.classes, dtype=float), ((0, 0), (0, p_count)))

        may_guess = self.count > GUESS_ABOVE and not self.problem.is_weighted
        for x in iterates(self.gradient, self.solver, start, upper, equations):
            iterate = self._judged(x)
            if may_guess and iterate.gap < NEAR and self.hessian is not None:
                may_guess = False
                exact = by_active_sets(self.hessian, self.gradient, x, equations)
                if exact is not None:
                    iterate = min(iterate, self._judged(exact), key=lambda judged: judged.gap)
            yield iterate


def _evenly(problem: MaximumKMin) -> np.ndarray:
    """The z that gives each point of a class the same share of its weight."""
    y = problem.data.y
    weights = problem.row_weights
    class_weights = np.where(y > 0, weights @ (y > 0), weights @ (y < 0))
    return weights * np.minimum(1, problem.k / 2 / class_weights)


def _start(problem: MaximumKMin, losses: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A z, and which of its entries are free: those given, and a band around each class's threshold.

    z is 1 for the fixed points among each class's K/2 worst, and 0 for the other fixed ones. The free share the rest.
    """
    if problem.is_weighted:  # then all are free that can be
        z = _evenly(problem)
        return z, z < problem.row_weights * (1 - ROUNDING)
    z = np.zeros(len(losses))
    free = free.copy()
    threshold = problem.k // 2
    for label in (-1, 1):
        members = np.flatnonzero(problem.data.y == label)
        members = members[np.argsort(-losses[members], kind="stable")]
        if 2 * len(members) == problem.k:  # the whole class counts
            z[members] = 1
            free[members] = False
            continue
        free[members[max(0, threshold - BAND) : threshold + BAND]] = True
        worst = members[:threshold]
        z[worst[~free[worst]]] = 1
        free_members = members[free[members]]
        z[free_members] = (problem.k / 2 - z[members].sum()) / len(free_members)
    return z, free


def _near_threshold(problem: MaximumKMin, losses: np.ndarray, places: int) -> np.ndarray:
    """In each class, the points within so many places of the (K/2)-th worst, and those tied with any of them."""
    near = np.zeros(len(losses), bool)
    threshold = problem.k // 2
    for label in (-1, 1):
        members = problem.data.y == label
        worst_first = -np.sort(-losses[members])
        tie = TIED * losses[members].std()
        high = worst_first[max(0, threshold - places)] + tie
        low = worst_first[min(len(worst_first) - 1, threshold + places)] - tie
        near |= members & (low <= losses) & (losses <= high)
    return near


def _offer(problem: MaximumKMin, found: Certified, z: np.ndarray) -> None:
    found.offer(problem, problem.point_along(z @ problem.dual_gains), z)


def _first_order(problem: MaximumKMin, found: Certified, clock: Clock) -> None:
    """Frank and Wolfe's method, whose steps need no factorisation: move z towards each class's K/2 worst points."""
    y = problem.data.y
    z = _evenly(problem)
    direction = z @ problem.dual_gains
    while True:
        found.steps += 1
        found.offer(problem, problem.point_along(direction), z)
        if clock.expired or found.within(ACCURACY):
            return
        weights = _allowed_part(problem, direction)
        losses = -(problem.dual_gains @ weights)
        vertex = np.zeros(len(y))
        for members in (y > 0, y < 0):
            vertex[members] = shares_of_largest(losses[members], problem.k / 2, problem.row_weights[members])
        change = vertex @ problem.dual_gains - direction
        length = np.clip(-(weights @ change) / max(change @ change, TINY), 0, 1)
        if length == 0:
            return
        z = z + length * (vertex - z)
        direction = direction + length * change


def solve_dual(problem: MaximumKMin, found: Certified, clock: Clock, guess: Point | None) -> None:
    """With a `guess`, only the points near the threshold are free at first, and the set grows until it suffices."""
    size = len(problem.data)
    found.offer(problem, problem.point_along(np.zeros(problem.dual_gains.shape[1])), None)
    if not clock.allows_decomposing(int(LIKE_ORDER * min(problem.dual_gains.shape))):
        _first_order(problem, found, clock)
        return
    accuracy = _accuracy(problem)
    negligible = NEGLIGIBLE_GAP * min(_largest_gain(problem), LARGE_GAIN)

    losses = np.zeros(size)
    free = np.ones(size, bool)
    if guess is not None and guess.weights.any() and not problem.is_weighted:
        losses = problem.losses(guess)
        free = _near_threshold(problem, losses, 2 * BAND + size // POINTS_A_PLACE)

    for rounds in range(RESTRICTED_ROUNDS + 1):
        is_whole = free.mean() > MOSTLY_FREE or rounds == RESTRICTED_ROUNDS
        z, free = _start(problem, losses, free | is_whole)
        for iterate in _Restricted(problem, z, free).run() if free.any() else [_Iterate(z, 0.0)]:
            z = iterate.z
            found.steps += 1
            is_last = iterate.gap <= RESTRICTED_ACCURACY * accuracy or clock.expired
            if is_last or is_whole:
                _offer(problem, found, z)
            if is_last or found.within(accuracy, negligible):
                break
        _offer(problem, found, z)
        if is_whole or clock.expired or found.within(accuracy, negligible):
            break

        # Rank the points anew. Free those near the threshold, and those that the new ranking would fix otherwise.
        losses = -problem.dual_gains @ _allowed_part(problem, z @ problem.dual_gains)
        z_by_rank, _ = _start(problem, losses, np.zeros(size, bool))
        free = free | _near_threshold(problem, losses, 2 * BAND) | (z_by_rank != z)
