"""A dense interior-point method for convex quadratic problems over a box.

The duals of all our kernel models have this shape. With a dense Hessian, one LAPACK Cholesky factorisation a step is
an order of magnitude faster than a sparse conic solver. Callers judge each iterate by their own duality gap.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import lapack

Solve = Callable[[np.ndarray], np.ndarray]


def shifted_solver(matrix: np.ndarray, diagonal: np.ndarray, work: np.ndarray | None = None) -> Solve:
    """A function that solves with `matrix + diag(diagonal)`. The factor is kept in `work`, if that is given."""
    work = np.empty(matrix.shape) if work is None else work
    noise = 1e-15 * max(matrix.diagonal().max(), 1e-300)
    for shift in noise * np.array([1, 1e2, 1e4, 1e7, 1e10]):
        work[:] = matrix
        work.flat[:: len(work) + 1] += diagonal + shift
        factor, failed = lapack.dpotrf(work.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            return lambda right: lapack.dpotrs(factor, right, lower=True)[0]
    raise np.linalg.LinAlgError("the matrix is not positive semidefinite")


def gram_solver(factor: np.ndarray, diagonal: np.ndarray) -> Solve:
    """Solves with FFᵀ + diag(diagonal). A thin F, as in a linear model, goes through Woodbury's identity."""
    if 2 * factor.shape[1] >= len(factor):
        return shifted_solver(factor @ factor.T, diagonal)
    diagonal = diagonal + 1e-13 * np.einsum("ij,ij->i", factor, factor)
    scaled = factor / diagonal[:, None]
    inner = shifted_solver(factor.T @ scaled, np.ones(factor.shape[1]))

    def woodbury(right: np.ndarray) -> np.ndarray:
        return (right.T / diagonal).T - scaled @ inner(scaled.T @ right)

    def refined(right: np.ndarray) -> np.ndarray:
        first = woodbury(right)
        return first + woodbury(right - (first.T * diagonal).T - factor @ (factor.T @ first))

    return refined


def _step(values: np.ndarray, changes: np.ndarray) -> float:
    """The longest step that keeps `values` positive."""
    return 1 / max(1e-9, float((-changes / values).max()))


def iterates(
    gradient: Callable[[np.ndarray], np.ndarray],
    solver: Callable[[np.ndarray, np.ndarray], Solve],
    start: np.ndarray,
    upper: float | np.ndarray,
    equations: np.ndarray,
    most: int = 80,
) -> Iterator[np.ndarray]:
    """Mehrotra's iterates for a convex function over 0 ≤ z ≤ upper, keeping `equations @ z` as at the interior `start`.

    `solver(z, d)` solves with the Hessian at z plus diag(d).
    """
    size = len(start)
    gaps = np.concatenate([start, upper - start])  # to the lower bounds, then to the upper
    target, slope = equations @ start, gradient(start)
    prices = np.linalg.lstsq(equations.T, slope, rcond=None)[0] if len(equations) else np.zeros(0)
    reduced = slope - equations.T @ prices
    duals = np.maximum(np.concatenate([reduced, -reduced]), 0)
    duals += max(np.abs(reduced).mean(), 1e-12) * np.minimum(gaps[:size], gaps[size:]).mean() / gaps
    for _ in range(most):
        z = gaps[:size]
        mu = gaps @ duals / (2 * size)
        ratios = duals / gaps
        if not (np.isfinite(ratios).all() and mu > 1e-200):
            return
        try:
            solve = solver(z, ratios[:size] + ratios[size:])
            spread = solve(equations.T) if len(equations) else equations.T
            inverse = np.linalg.inv(equations @ spread)
        except np.linalg.LinAlgError:
            return
        pull = np.zeros(2 * size)  # zero for the predictor, then towards the central path
        for corrector in (False, True):
            move = solve(equations.T @ prices - slope + pull[:size] - pull[size:])
            change = inverse @ (target - equations @ (z + move))
            move += spread @ change
            moves = np.concatenate([move, -move])
            shifts = pull - duals - ratios * moves
            length = min(1.0, 0.995 * min(_step(gaps, moves), _step(duals, shifts)))
            if not corrector:
                reached = (gaps + length * moves) @ (duals + length * shifts) / (2 * size)
                pull = ((reached / mu) ** 3 * mu - moves * shifts) / gaps
        gaps, duals, prices = gaps + length * moves, duals + length * shifts, prices + length * change
        slope = gradient(gaps[:size])
        yield gaps[:size]


def by_active_sets(
    hessian: np.ndarray, gradient: Callable[[np.ndarray], np.ndarray], z: np.ndarray, equations: np.ndarray
) -> np.ndarray | None:
    """The exact minimum over the unit box from a `z` near it, or None if a few guesses at the active bounds fail.

    Each guess factorises only the block of the entries strictly inside the box.
    """
    target, slope, weights = equations @ z, gradient(z), z * (1 - z)
    reduced = slope - equations.T @ ((equations @ (weights * slope)) / (equations @ weights))
    curvature = np.abs(reduced).mean() / np.minimum(z, 1 - z).mean() + 1e-300
    for _ in range(8):
        trial = z - reduced / curvature
        free = (trial > 0) & (trial < 1)
        z, rows = np.where(trial >= 1, 1.0, 0.0), equations[:, free]
        if not rows.any(axis=1).all():
            return None
        try:
            solve = shifted_solver(block := hessian[free][:, free], np.zeros(len(block)))
            base, spread = solve(-gradient(z)[free]), solve(rows.T)
            prices = np.linalg.solve(rows @ spread, target - equations @ z - rows @ base)
        except np.linalg.LinAlgError:
            return None
        z[free] = base + spread @ prices
        reduced = np.where(free, 0, gradient(z) - equations.T @ prices)
        wrong = (z < 0) | (z > 1) | (np.where(z > 0.5, reduced, -reduced) > 0)
        if not wrong.any():
            return z
    return None


def margin_duals(gram: np.ndarray, c: np.ndarray, labels: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Iterates for max Σa - aᵀ gram a / 2 over 0 ≤ a ≤ c: Eq. 7, with Σ a t = 0 only if `labels` are given."""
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
    start = np.minimum(c / 2, 1 / max(diagonal.mean(), 1e-300))
    if labels is None:
        return start, np.zeros((0, len(start)))
    sums = np.where(labels > 0, start @ (labels > 0), start @ (labels < 0))
    return start * sums.min() / sums, labels[None].astype(float)
