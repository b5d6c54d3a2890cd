"""Tighter bounds for `strong`, from a small semidefinite relaxation that is cut off at the incumbent.

With v = (w, b) and x̃ = (x, 1), Z stands for vvᵀ, so that t_j ≤ |f_j| becomes the convex t_j² ≤ x̃_jᵀ Z x̃_j:

    max  ±b, or s
    s.t. y_i x̃_iᵀv + η_i ≥ 1,  η ≥ 0                      labelled i
         0 ≤ t_j ≤ s,  t_j² ≤ r_j = x̃_jᵀ Z x̃_j            unlabelled j
         objective ≤ cutoff,  Σ_k Z_kk ≤ radius²,  Z ⪰ vvᵀ
         Z_bb ≤ (low + high) b - low high                 the secant of b² over b's range

Every point that reaches the cutoff is feasible in it, with Z = vvᵀ, so its optimum bounds them all. It is only as good
as the secant, so each narrowing of b's range allows the next. It ignores the rules on the labels and the mean, which
only makes the region larger.

The general `tighten` finds smaller Ms, but solves two programs a point where this solves two in all.
"""

import math
from dataclasses import replace

import clarabel
import numpy as np
from scipy import sparse

from ...clock import Clock
from ...methods.numerics.conic import ConicProgram, quiet_settings, repeated, times
from .bounds import Bounds, sway_within
from .problem import SemiSupervised

MOST_FEATURES = 40  # the cost grows with the sixth power
MOST_ENTRIES = 1e6  # unlabelled points times features squared
MOST_ROUNDS = 4
WORTHWHILE = 0.7  # another round follows only if b's range shrank to this share
ROOM = 1e-4  # relative, on the cutoff, so that the relaxation has an interior
# What the solver is asked for; the bound is valid whatever it reaches.
ACCURACY = 1e-3
FEASIBILITY = 1e-7


def applies(problem: SemiSupervised) -> bool:
    width = problem.features.shape[1]
    return width <= MOST_FEATURES and len(problem.unlabelled) * width**2 < MOST_ENTRIES and problem.norm == 2


class _Relaxation:
    """The program above, but for its objective and its secant."""

    def __init__(self, problem: SemiSupervised, bounds: Bounds) -> None:
        x = np.column_stack([problem.features - bounds.centre, np.ones(len(problem.data))])
        signed_labelled = problem.y[:, None] * x[problem.labelled]
        unlabelled = x[problem.unlabelled]
        count, order = unlabelled.shape
        j, i = np.tril_indices(order)  # Z's upper triangle, column by column
        program = ConicProgram(Z=len(i), v=order, eta=len(signed_labelled), t=count, r=count, s=1)
        z, v, eta, t, r, s = (program[name] for name in program.columns)
        one = program.one
        norm = times((i == j) & (i < order - 1), z)
        shortfalls = repeated(s, count) - t
        objective = times(problem.costs[problem.labelled], eta) + times(problem.costs[problem.unlabelled], shortfalls)
        objective += norm if problem.gain is None else -problem.gain * s
        cutoff = bounds.cutoff + ROOM * max(1, abs(bounds.cutoff))

        program.zero(r - times(unlabelled[:, i] * unlabelled[:, j] * np.where(i == j, 1, 2), z))
        if problem.gain is None:
            program.zero(s - one)
        program.nonnegative(times(signed_labelled, v) + eta - repeated(one, len(signed_labelled)), eta, t, shortfalls)
        program.nonnegative(bounds.radius**2 * one - norm, cutoff * one - objective)
        program.squares_below(t, r)
        program.semidefinite(sparse.vstack([z, v, one]), order + 1)

        self.b = v[-1]
        self.s = s
        self._b_squared = z[-1]
        self._program = program
        self._problem = problem
        self._entries_of_z = (i, j)
        self._radius = bounds.radius
        self._largest_wx = bounds.radius * np.linalg.norm(x[:, :-1], axis=1)

    def _largest_values(self, largest_b: float) -> np.ndarray:
        """Of each variable, at any point of the problem whose |b| is at most this."""
        i, j = self._entries_of_z
        v = np.append(np.full(self._program["v"].shape[0] - 1, self._radius), largest_b)
        f = self._largest_wx + largest_b
        eta = 1 + f[self._problem.labelled]
        t = f[self._problem.unlabelled]
        return np.concatenate([v[i] * v[j], v, eta, t, t**2, [max(1, t.max())]])

    def most(self, expression: sparse.csr_matrix, low: float, high: float, clock: Clock) -> float:
        """An upper bound on the expression where b lies between `low` and `high`, or infinity.

        For y in the dual cone, b - Ax in the cone gives cx ≤ by + (c - Aᵀy) x. The solver's y is always inside that
        cone, and only its residual c - Aᵀy is not quite 0, which counts here at the largest that x can be.
        """
        matrix, sides = self._program.matrices()
        secant = ((low + high) * self.b - low * high * self._program.one - self._b_squared).toarray().ravel()
        matrix = sparse.vstack([matrix, sparse.csc_matrix(-secant[:-1])], format="csc")
        sides = np.append(sides, secant[-1])
        cones = [*self._program.cones, clarabel.NonnegativeConeT(1)]
        gains = expression.toarray().ravel()[:-1]
        settings = quiet_settings(clock.remaining)
        settings.tol_gap_abs = ACCURACY
        settings.tol_gap_rel = ACCURACY
        settings.tol_feas = FEASIBILITY
        settings.iterative_refinement_enable = False
        no_curvature = sparse.csc_matrix((len(gains), len(gains)))
        found = clarabel.DefaultSolver(no_curvature, -gains, matrix, sides, cones, settings).solve()
        if str(found.status) not in ("Solved", "AlmostSolved"):
            return math.inf
        multipliers = np.array(found.z)
        residual = gains - matrix.T @ multipliers
        return float(sides @ multipliers + np.abs(residual) @ self._largest_values(max(-low, high)))


def tighten(problem: SemiSupervised, bounds: Bounds, clock: Clock) -> Bounds:
    """Bounds that keep every point of `bounds` whose objective is at most its cutoff."""
    if not applies(problem) or clock.expired:
        return bounds
    relaxation = _Relaxation(problem, bounds)
    low, high = bounds.bias
    for _ in range(MOST_ROUNDS):
        width_before = high - low
        high = min(high, relaxation.most(relaxation.b, low, high, clock))
        low = max(low, -relaxation.most(-relaxation.b, low, high, clock))
        if clock.expired or high - low > WORTHWHILE * width_before:
            break
    cap = math.inf if problem.gain is None else relaxation.most(relaxation.s, low, high, clock)
    sway = sway_within(problem, bounds)
    source = f"{bounds.source}; only b in [{low:.4g}, {high:.4g}] can reach the incumbent's {bounds.cutoff:.6g}"
    return replace(bounds, bias=(low, high), low=low - sway, high=high + sway, cap=cap, source=source)
