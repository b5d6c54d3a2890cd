"""The method `dual` for Maximum K-Min: min ‖Gᵀz‖ by a dense interior-point method, certified by its gap."""

from collections.abc import Iterator

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...limits import ROUNDING
from ...methods.losses import shares_of_largest
from ...methods.numerics.boxqp import Solve, by_active_sets, gram_solver, iterates, shifted_solver
from ..common.convex import ACCURACY, Certified
from .problem import MaximumKMin

NEAR = 0.3  # the relative gap from which the active bounds can be guessed
GUESS_ABOVE = 200  # points; with fewer, the remaining steps cost less than a guess
RESTRICTED_ROUNDS = 6  # of growing the set of free points, before all are made free
MOSTLY_FREE = 0.75  # from this share of free points on, a restriction saves nothing
LIKE_ORDER = 0.75  # the interior-point steps cost as much as the eigenvalues of a matrix this much smaller
TINY, FULL_ACCURACY = 64, 1e-13  # on so few points, the steps that settle the last digits of w cost next to nothing
BAND = 5  # places on each side of a class's (K/2)-th worst point that are always free


def _accuracy(problem: MaximumKMin) -> float:
    return FULL_ACCURACY if len(problem.data) <= TINY else ACCURACY


class _Restricted:
    """min ‖Gᵀz + p‖²/2 over the `free` entries of z, with the others as in `z`.

    p is there only for a ≥ 0, where it cancels the negative part of Gᵀz. It is scaled by `room` into the box [0, 1].
    """

    def __init__(self, problem: MaximumKMin, z: np.ndarray, free: np.ndarray) -> None:
        self.problem, self.z, self.free, self.count = problem, z, free, int(free.sum())
        self.rows = problem.dual_gains if free.all() else problem.dual_gains[free]
        self.offset = np.where(free, 0, z) @ problem.dual_gains
        self.room = 2.0 * problem.k * max(problem.dual_gains.max(), -problem.dual_gains.min(), 1e-300)
        plain = not problem.only_nonnegative and 2 * self.rows.shape[1] >= self.count
        self.gram = self.rows @ self.rows.T if plain else None
        self.work = np.empty((self.count,) * 2) if plain else None

    def gradient(self, x: np.ndarray) -> np.ndarray:
        direction = x[: self.count] @ self.rows + self.offset
        if not self.problem.only_nonnegative:
            return self.rows @ direction
        direction += self.room * x[self.count :]
        return np.concatenate([self.rows @ direction, self.room * direction])

    def solver(self, x: np.ndarray, diagonal: np.ndarray) -> Solve:
        if self.gram is not None:
            return shifted_solver(self.gram, diagonal, self.work)
        if not self.problem.only_nonnegative:
            return gram_solver(self.rows, diagonal)
        pivots = self.room**2 + diagonal[self.count :]
        schur = gram_solver(self.rows * np.sqrt(diagonal[self.count :] / pivots), diagonal[: self.count])

        def solve(right: np.ndarray) -> np.ndarray:
            tail = (right[self.count :].T / pivots).T
            head = schur(right[: self.count] - self.room * (self.rows @ tail))
            return np.concatenate([head, tail - self.room * ((self.rows.T @ head).T / pivots).T])

        return solve

    def run(self) -> Iterator[tuple[np.ndarray, bool]]:
        """Each iterate as a whole z, and whether it solves this restricted problem."""
        y, first = self.problem.data.y[self.free], self.z[self.free]
        classes = [y == label for label in np.unique(y)]
        start = first
        if self.problem.only_nonnegative:
            size = np.abs(first @ self.rows + self.offset).mean() / self.room
            start = np.concatenate([first, np.full(len(self.offset), min(max(size, 1e-6), 0.5))])
        equations = np.pad(np.array(classes, dtype=float), ((0, 0), (0, len(start) - self.count)))
        may_guess, caps = self.count > GUESS_ABOVE and not self.problem.is_weighted, self.problem.row_weights[self.free]

        def judged(x: np.ndarray) -> tuple[np.ndarray, float]:
            z = self.z.copy()
            z[self.free] = x[: self.count]
            direction = x[: self.count] @ self.rows + self.offset
            direction = np.maximum(direction, 0) if self.problem.only_nonnegative else direction
            slope = self.rows @ direction
            least = sum(
                slope[side] @ shares_of_largest(-slope[side], first[side].sum(), caps[side]) for side in classes
            )
            slack = slope @ z[self.free] - least
            return z, slack / max(direction @ direction, 1e-300)

        for x in iterates(
            self.gradient, self.solver, start, np.append(caps, np.ones(len(start) - self.count)), equations
        ):
            z, gap = judged(x)
            if may_guess and gap < NEAR and self.gram is not None:
                may_guess, exact = False, by_active_sets(self.gram, self.gradient, x, equations)
                z, gap = min([(z, gap), judged(x if exact is None else exact)], key=lambda pair: pair[1])
            yield z, gap <= 0.1 * _accuracy(self.problem)


def _evenly(problem: MaximumKMin) -> np.ndarray:
    """The z that gives each point of a class the same share of its weight."""
    y, weights = problem.data.y, problem.row_weights
    return weights * np.minimum(1, problem.k / 2 / np.where(y > 0, weights @ (y > 0), weights @ (y < 0)))


def _start(problem: MaximumKMin, losses: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """z = 1 for the fixed points among each class's K/2 worst and 0 for the others; the free ones share the rest."""
    if problem.is_weighted:  # then all are free that can be
        z = _evenly(problem)
        return z, z < problem.row_weights * (1 - ROUNDING)
    z, free, half = np.zeros(len(losses)), free.copy(), problem.k / 2
    for label in (-1, 1):
        members = np.flatnonzero(problem.data.y == label)
        members = members[np.argsort(-losses[members], kind="stable")]
        if len(members) == half:
            z[members], free[members] = 1, False
            continue
        free[members[max(0, int(half) - BAND) : int(half) + BAND]] = True
        z[members[: int(half)]] = ~free[members[: int(half)]]
        z[members[free[members]]] = (half - z[members].sum()) / free[members].sum()
    return z, free


def _near_threshold(problem: MaximumKMin, losses: np.ndarray, reach: int) -> np.ndarray:
    """In each class, the points within `reach` places of the (K/2)-th worst, and those tied with any of them."""
    near = np.zeros(len(losses), bool)
    for label in (-1, 1):
        members = problem.data.y == label
        ranked, tie = -np.sort(-losses[members]), 1e-3 * losses[members].std()
        high, low = ranked[max(0, problem.k // 2 - reach)], ranked[min(len(ranked) - 1, problem.k // 2 + reach)]
        near |= members & (losses <= high + tie) & (losses >= low - tie)
    return near


def _first_order(problem: MaximumKMin, found: Certified, clock: Clock) -> None:
    """Frank and Wolfe's method, whose steps need no factorisation: move z towards each class's K/2 worst points."""
    y, z = problem.data.y, _evenly(problem)
    direction = z @ problem.dual_gains
    while True:
        found.steps += 1
        found.offer(problem, problem.point_along(direction), z)
        if clock.expired or found.within(ACCURACY):
            return
        pull = np.maximum(direction, 0) if problem.only_nonnegative else direction
        gains, vertex = problem.dual_gains @ pull, np.zeros(len(y))
        for members in (np.flatnonzero(y > 0), np.flatnonzero(y < 0)):
            vertex[members] = shares_of_largest(-gains[members], problem.k / 2, problem.row_weights[members])
        change = vertex @ problem.dual_gains - direction
        if not (length := np.clip(-(pull @ change) / max(change @ change, 1e-300), 0, 1)):
            return
        z, direction = z + length * (vertex - z), direction + length * change


def solve_dual(problem: MaximumKMin, found: Certified, clock: Clock, guess: Point | None) -> None:
    """With a `guess`, only the points near the threshold are free at first, and the set grows until it suffices."""
    size = len(problem.data)
    found.offer(problem, problem.point_along(np.zeros(problem.dual_gains.shape[1])), None)
    if not clock.allows_decomposing(int(LIKE_ORDER * min(problem.dual_gains.shape))):
        _first_order(problem, found, clock)
        return
    floor = 1e-9 * min(max(problem.dual_gains.max(), -problem.dual_gains.min()), 1e3)  # for an optimum of zero
    losses, free = np.zeros(size), np.ones(size, bool)
    if guess is not None and guess.weights.any() and not problem.is_weighted:
        losses = problem.losses(guess)
        free = _near_threshold(problem, losses, 2 * BAND + size // 20)
    for rounds in range(RESTRICTED_ROUNDS + 1):
        whole = free.mean() > MOSTLY_FREE or rounds == RESTRICTED_ROUNDS
        z, free = _start(problem, losses, free | whole)
        for z, done in _Restricted(problem, z, free).run() if free.any() else [(z, True)]:  # noqa: B020
            found.steps += 1
            if done or whole or clock.expired:
                found.offer(problem, problem.point_along(z @ problem.dual_gains), z)
            if done or clock.expired or found.within(_accuracy(problem), floor):
                break
        found.offer(problem, problem.point_along(direction := z @ problem.dual_gains), z)
        if whole or clock.expired or found.within(_accuracy(problem), floor):
            break
        losses = -problem.dual_gains @ (np.maximum(direction, 0) if problem.only_nonnegative else direction)
        free = (
            free | _near_threshold(problem, losses, 2 * BAND) | (_start(problem, losses, np.zeros(size, bool))[0] != z)
        )
