"""A valid lower bound on the clustering problem from approximate multipliers of its semidefinite relaxation.

For λ in its box, ω(M) ≥ 2λᵀe - ⟨K ∘ λλᵀ, M⟩. Add the rows on M with their multipliers, and any diagonal shift; what is
left is ⟨Z, M⟩, which is at least N times Z's least eigenvalue, since M ⪰ 0 has trace N. Nothing in this needs the
multipliers to be accurate, so a first-order solver can be stopped at any time.
"""

import math

import numpy as np
from scipy import optimize

from ...solvers.base import Outcome
from ...standard import Form
from .problem import MMC

SOFTNESS = 5e-5  # of the soft minimum of the eigenvalues, relative to the mean multiplier


def safe_bound(problem: MMC, form: Form, outcome: Outcome, polish: int = 0) -> float:
    """With `polish`, that many quasi-Newton steps on λ and the shift raise the bound first."""
    assert outcome.duals is not None
    size, (schur, semidefinite) = problem.size, outcome.cone_duals
    sides = np.where(outcome.duals > 0, form.row_lower, form.row_upper)
    duals, sides = np.where(np.isfinite(sides), outcome.duals, 0), np.where(np.isfinite(sides), sides, 0)
    pull = np.zeros((size, size))
    pull[np.triu_indices(size, 1)] = (duals @ form.matrix)[[form.column[id(v)] for v in form.model.m.values()]]
    pull, constant = (pull + pull.T) / 2, float(duals @ sides)
    schur = schur / max(schur[size, size], 1e-12)
    caps = problem.c * problem.row_weights
    multipliers = np.clip(-schur[:size, size], 0, caps)
    total = max(float(multipliers.sum()), 1e-12)
    units = np.repeat([total / size, total / size], size)
    best = -math.inf

    def negated(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        """The bound with a soft minimum of the eigenvalues, and its gradient."""
        nonlocal best
        weights, diagonal = np.split(scaled * units, 2)
        weights = np.clip(weights, 0, caps)
        values, vectors = np.linalg.eigh(-problem.gram * np.outer(weights, weights) - pull - np.diag(diagonal))
        value = 2 * weights.sum() + constant + diagonal.sum() + size * values[0]
        best, softness = max(best, float(value)), SOFTNESS * total / size
        shares = np.exp((values[0] - values) / softness)
        m = size * (vectors * (shares / shares.sum())) @ vectors.T
        slope = np.concatenate([2 - 2 * (problem.gram * m) @ weights, 1 - m.diagonal()])
        return -(value - size * softness * np.log(shares.sum())) / total, -slope * units / total

    # The solver's matrix stands for λλᵀ, but exceeds it where K ∘ M is singular, as with duplicate points. Only its
    # own diagonal then gives the dual's value; the squares of λ are often better at an early iterate.
    squares = (multipliers**2, schur.diagonal()[:size])
    shifts = [-problem.gram.diagonal() * square - semidefinite.diagonal() for square in squares]
    start = min((np.concatenate([multipliers, shift]) / units for shift in shifts), key=lambda point: negated(point)[0])
    if polish:
        box = [(0, cap) for cap in caps / units[0]] + [(-math.inf, math.inf)] * size
        options = {"maxfun": polish, "ftol": 0, "gtol": 0, "maxcor": 20}
        optimize.minimize(negated, start, jac=True, method="L-BFGS-B", bounds=box, options=options)
    return best
