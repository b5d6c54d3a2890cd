"""A valid lower bound on the clustering problem from approximate multipliers of its semidefinite relaxation.

For λ in its box, ω(M) ≥ 2λᵀe - ⟨K ∘ λλᵀ, M⟩. Add the rows on M with their multipliers, and any diagonal shift; what is
left is ⟨Z, M⟩, which is at least N times Z's least eigenvalue, since M ⪰ 0 has trace N. Nothing in this needs the
multipliers to be accurate, so a first-order solver can be stopped at any time.
"""

import math

import numpy as np
from scipy import optimize

from ...limits import ROUNDING
from ...solvers.base import Outcome
from ...standard import Form
from .problem import MMC

SOFTNESS = 5e-5  # of the soft minimum of the eigenvalues, relative to the mean multiplier
MEMORY = 20  # of the quasi-Newton method


def _priced_rows(form: Form, duals: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """The linear rows times their multipliers: the coefficients of M, and the sum of the right sides."""
    sides = np.where(duals > 0, form.row_lower, form.row_upper)
    has_side = np.isfinite(sides)
    duals = np.where(has_side, duals, 0)
    columns_of_m = [form.column[id(entry)] for entry in form.model.m.values()]
    upper = np.zeros((size, size))
    upper[np.triu_indices(size, 1)] = (duals @ form.matrix)[columns_of_m]
    return (upper + upper.T) / 2, float(duals @ np.where(has_side, sides, 0))


def safe_bound(problem: MMC, form: Form, outcome: Outcome, polish: int = 0) -> float:
    """With `polish`, that many quasi-Newton steps on λ and the shift raise the bound first."""
    assert outcome.duals is not None
    size = problem.size
    caps = problem.c * problem.row_weights
    of_rows, constant = _priced_rows(form, outcome.duals, size)

    # The multiplier of the Schur cone stands for (λ, -1)(λ, -1)ᵀ.
    on_schur, on_m = outcome.cone_duals
    on_schur = on_schur / max(on_schur[size, size], ROUNDING)
    first_multipliers = np.clip(-on_schur[:size, size], 0, caps)
    total = max(float(first_multipliers.sum()), ROUNDING)
    unit = total / size
    softness = SOFTNESS * total / size
    best = -math.inf

    def negated(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        """Keep the bound at (λ, shift) / unit. Return, for a minimiser, a smooth version of it and its gradient."""
        nonlocal best
        multipliers, shift = np.split(scaled * unit, 2)
        multipliers = np.clip(multipliers, 0, caps)
        z = -problem.gram * np.outer(multipliers, multipliers) - of_rows - np.diag(shift)
        values, vectors = np.linalg.eigh(z)
        bound = 2 * multipliers.sum() + constant + shift.sum() + size * values[0]
        best = max(best, float(bound))

        shares = np.exp((values[0] - values) / softness)
        smooth_bound = bound - size * softness * np.log(shares.sum())
        m = size * (vectors * (shares / shares.sum())) @ vectors.T
        gradient = np.concatenate([2 - 2 * (problem.gram * m) @ multipliers, 1 - m.diagonal()])
        return -smooth_bound / total, -gradient * unit / total

    # The solver's matrix stands for λλᵀ, but exceeds it where K ∘ M is singular, as with duplicate points. Only its
    # own diagonal then gives the dual's value; the squares of λ are often better at an early iterate.
    starts = []
    for squares in (first_multipliers**2, on_schur.diagonal()[:size]):
        shift = -problem.gram.diagonal() * squares - on_m.diagonal()
        starts.append(np.concatenate([first_multipliers, shift]) / unit)
    start = min(starts, key=lambda scaled: negated(scaled)[0])
    if polish:
        box = [(0, cap) for cap in caps / unit] + [(-math.inf, math.inf)] * size
        options = {"maxfun": polish, "ftol": 0, "gtol": 0, "maxcor": MEMORY}
        optimize.minimize(negated, start, jac=True, method="L-BFGS-B", bounds=box, options=options)
    return best
