"""A dense interior-point method for convex problems over a box:

    min  F(z)   over   0 ≤ z ≤ upper,   with   equations · z = constant.

The duals of all our kernel models have this shape. With a dense Hessian, one LAPACK Cholesky factorisation a step is
an order of magnitude faster than a sparse conic solver. Every iterate is inside the box and keeps the equations, so a
caller can take a bound from any of them, and judges each by its own duality gap.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import lapack

from ...limits import TINY

Solve = Callable[[np.ndarray], np.ndarray]  # the inverse of some matrix, times a vector or a matrix
Gradient = Callable[[np.ndarray], np.ndarray]

RIDGES = (1e-15, 1e-13, 1e-11, 1e-8, 1e-5)  # over the largest diagonal entry; tried in turn until a matrix factors
WOODBURY_RIDGE = 1e-13  # over each row's squared length; keeps the identity from dividing by nearly 0
MOST_STEPS = 80
LIKE_ORDER = 0.75  # the steps of a solve cost as much as the eigenvalues of a matrix this much smaller
TO_BOUNDARY = 0.995  # the share of the longest possible step that is taken
SLOWEST_FALL = 1e-9  # relative; a variable that falls more slowly limits no step
LEAST_FIRST_MULTIPLIER = 1e-12
MOST_GUESSES = 8  # at the active bounds


def shifted_solver(matrix: np.ndarray, diagonal: np.ndarray, work: np.ndarray | None = None) -> Solve:
    """A function that solves with `matrix + diag(diagonal)`. The factor is kept in `work`, if that is given."""
    work = np.empty(matrix.shape) if work is None else work
    largest = max(matrix.diagonal().max(), TINY)
    for ridge in RIDGES:
        work[:] = matrix
        work.flat[:: len(work) + 1] += diagonal + ridge * largest
        factor, failed = lapack.dpotrf(work.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            return lambda right: lapack.dpotrs(factor, right, lower=True)[0]
    raise np.linalg.LinAlgError("the matrix is not positive semidefinite")


def gram_solver(factor: np.ndarray, diagonal: np.ndarray) -> Solve:
    """Solves with FFᵀ + diag(diagonal). A thin F, as in a linear model, goes through Woodbury's identity."""
    if 2 * factor.shape[1] >= len(factor):
        return shifted_solver(factor @ factor.T, diagonal)
    diagonal = diagonal + WOODBURY_RIDGE * np.einsum("ij,ij->i", factor, factor)
    scaled = factor / diagonal[:, None]
    solve_small = shifted_solver(factor.T @ scaled, np.ones(factor.shape[1]))

    def woodbury(right: np.ndarray) -> np.ndarray:
        return (right.T / diagonal).T - scaled @ solve_small(scaled.T @ right)

    def refined(right: np.ndarray) -> np.ndarray:
        first = woodbury(right)
        residual = right - (first.T * diagonal).T - factor @ (factor.T @ first)
        return first + woodbury(residual)

    return refined


def _longest_step(values: np.ndarray, changes: np.ndarray) -> float:
    """That keeps `values` positive."""
    return 1 / max(SLOWEST_FALL, float((-changes / values).max()))


def _first_multipliers(slope: np.ndarray, slacks: np.ndarray, equations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the equations and of the bounds: those that make the start stationary, the latter moved away from 0."""
    on_equations = np.linalg.lstsq(equations.T, slope, rcond=None)[0] if len(equations) else np.zeros(0)
    reduced = slope - equations.T @ on_equations
    on_bounds = np.maximum(np.concatenate([reduced, -reduced]), 0)
    typical_slack = np.minimum(*np.split(slacks, 2)).mean()
    on_bounds += max(np.abs(reduced).mean(), LEAST_FIRST_MULTIPLIER) * typical_slack / slacks
    return on_equations, on_bounds


def iterates(
    gradient: Gradient,
    solver: Callable[[np.ndarray, np.ndarray], Solve],
    start: np.ndarray,
    upper: float | np.ndarray,
    equations: np.ndarray,
) -> Iterator[np.ndarray]:
    """Mehrotra's predictor and corrector, from a `start` strictly inside the box. `equations @ z` stays as it is there.

    `solver(z, d)` solves with the Hessian at z plus diag(d). On the central path, each bound's slack times its
    multiplier is the barrier weight. The iterates end early if rounding error leaves no step to take.
    """
    size = len(start)
    slacks = np.concatenate([start, upper - start])  # of the lower bounds, which is z itself, and then of the upper
    right_sides = equations @ start
    slope = gradient(start)
    on_equations, on_bounds = _first_multipliers(slope, slacks, equations)
    for _ in range(MOST_STEPS):
        z = slacks[:size]
        barrier = slacks @ on_bounds / len(slacks)
        ratios = on_bounds / slacks
        if not (np.isfinite(ratios).all() and barrier > TINY):
            return
        try:
            solve = solver(z, ratios[:size] + ratios[size:])
            z_per_multiplier = solve(equations.T) if len(equations) else equations.T
            inverse_schur = np.linalg.inv(equations @ z_per_multiplier)
        except np.linalg.LinAlgError:
            return

        # `centring` is the product that each bound aims at, over its slack. The predictor aims at 0.
        centring = np.zeros(len(slacks))
        for is_predictor in (True, False):
            d_z = solve(equations.T @ on_equations - slope + centring[:size] - centring[size:])
            d_on_equations = inverse_schur @ (right_sides - equations @ (z + d_z))
            d_z += z_per_multiplier @ d_on_equations
            d_slacks = np.concatenate([d_z, -d_z])
            d_on_bounds = centring - on_bounds - ratios * d_slacks
            longest = min(_longest_step(slacks, d_slacks), _longest_step(on_bounds, d_on_bounds))
            length = min(1.0, TO_BOUNDARY * longest)
            if is_predictor:
                predicted = (slacks + length * d_slacks) @ (on_bounds + length * d_on_bounds) / len(slacks)
                next_barrier = (predicted / barrier) ** 3 * barrier
                centring = (next_barrier - d_slacks * d_on_bounds) / slacks

        slacks = slacks + length * d_slacks
        on_bounds = on_bounds + length * d_on_bounds
        on_equations = on_equations + length * d_on_equations
        slope = gradient(slacks[:size])
        yield slacks[:size]


def by_active_sets(hessian: np.ndarray, gradient: Gradient, z: np.ndarray, equations: np.ndarray) -> np.ndarray | None:
    """The exact minimum over the unit box from a `z` near it, or None if a few guesses at the active bounds fail.

    This is the primal-dual active-set method. An entry is guessed to be at a bound if a gradient step would take it
    there, and each guess factorises only the block of the others. The equations must share no entry.
    """
    right_sides = equations @ z
    slope = gradient(z)
    insideness = z * (1 - z)
    on_equations = (equations @ (insideness * slope)) / (equations @ insideness)
    reduced = slope - equations.T @ on_equations
    curvature = np.abs(reduced).mean() / np.minimum(z, 1 - z).mean() + TINY
    for _ in range(MOST_GUESSES):
        trial = z - reduced / curvature
        free = (trial > 0) & (trial < 1)
        z = np.where(trial >= 1, 1.0, 0.0)
        rows = equations[:, free]
        if not rows.any(axis=1).all():
            return None
        try:
            block = hessian[free][:, free]
            solve = shifted_solver(block, np.zeros(len(block)))
            unconstrained = solve(-gradient(z)[free])
            z_per_multiplier = solve(rows.T)
            on_equations = np.linalg.solve(rows @ z_per_multiplier, right_sides - equations @ z - rows @ unconstrained)
        except np.linalg.LinAlgError:
            return None
        z[free] = unconstrained + z_per_multiplier @ on_equations
        reduced = np.where(free, 0, gradient(z) - equations.T @ on_equations)
        is_outside = (z < 0) | (z > 1)
        would_leave_bound = np.where(z == 1, reduced, -reduced) > 0
        if not (is_outside | would_leave_bound).any():
            return z
    return None


def margin_duals(gram: np.ndarray, c: np.ndarray, labels: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Iterates for the SVM's dual, max Σa - aᵀ gram a / 2 over 0 ≤ a ≤ c, with a · labels = 0 if those are given."""
    work = np.empty(gram.shape)
    start, equations = _margin_start(gram.diagonal(), c, labels)
    return iterates(lambda a: gram @ a - 1, lambda _, shift: shifted_solver(gram, shift, work), start, c, equations)


def margin_duals_of_factor(factor: np.ndarray, c: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """The same for gram = FFᵀ, which is never formed if F is thin."""
    start, equations = _margin_start(np.einsum("ij,ij->i", factor, factor), c, labels)
    return iterates(
        lambda a: factor @ (a @ factor) - 1, lambda _, shift: gram_solver(factor, shift), start, c, equations
    )


def _margin_start(diagonal: np.ndarray, c: np.ndarray, labels: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """A point inside the box, and the equations that it meets."""
    start = np.minimum(c / 2, 1 / max(diagonal.mean(), TINY))
    if labels is None:
        return start, np.zeros((0, len(start)))
    class_sums = np.where(labels > 0, start @ (labels > 0), start @ (labels < 0))
    return start * class_sums.min() / class_sums, labels[None].astype(float)
