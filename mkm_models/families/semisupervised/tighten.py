"""Tighter bounds for `strong`, from a small semidefinite relaxation that is cut off at the incumbent.

With v = (w, b), Z stands for vvᵀ, so that t_j ≤ |f_j| becomes the convex t_j² ≤ x̃_jᵀ Z x̃_j. The relaxation is only as
good as its bound on Z_bb, the secant over b's range, so each narrowing of that range allows the next. It ignores the
rules on the labels and the mean, which only makes the region larger.
"""

import math
from dataclasses import replace

import clarabel
import numpy as np
from scipy import sparse

from ...clock import Clock
from ...methods.numerics.conic import ConicProgram, quiet_settings, repeated, times
from .bounds import Bounds
from .problem import SemiSupervised

MOST_FEATURES = 40  # the cost grows with the sixth power
MOST_ENTRIES = 1e6  # unlabelled points times features squared
MOST_ROUNDS = 4
WORTHWHILE = 0.7  # another round follows only if b's range shrank to this share
ROOM = 1e-4  # relative, on the cutoff, so that the relaxation has an interior
ACCURACY, FEASIBILITY = 1e-3, 1e-7  # that the solver is asked for; the bound is valid whatever it reaches


def applies(problem: SemiSupervised) -> bool:
    width = problem.features.shape[1]
    return width <= MOST_FEATURES and len(problem.unlabelled) * width**2 < MOST_ENTRIES and problem.norm == 2


class _Relaxation:
    """The common form of `SemiSupervised`, with t_j = min(|f_j|, s) and r_j = x̃_jᵀ Z x̃_j for f_j²."""

    def __init__(self, problem: SemiSupervised, bounds: Bounds) -> None:
        x = np.column_stack([problem.features - bounds.centre, np.ones(len(problem.data))])
        known, unknown = problem.y[:, None] * x[problem.labelled], x[problem.unlabelled]
        (count, order), costs = unknown.shape, problem.costs
        j, i = np.tril_indices(order)  # Z's upper triangle, column by column
        self.program = program = ConicProgram(Z=len(i), v=order, eta=len(known), t=count, r=count, s=1)
        z, v, eta, t, r, s = (program[name] for name in program.columns)
        one, norm = program.one, times((i == j) & (i < order - 1), z)
        objective = times(costs[problem.labelled], eta) + times(costs[problem.unlabelled], repeated(s, count) - t)
        objective += norm if problem.gain is None else -problem.gain * s
        cutoff = bounds.cutoff + ROOM * max(1, abs(bounds.cutoff))

        program.zero(r - times(unknown[:, i] * unknown[:, j] * np.where(i == j, 1, 2), z))
        if problem.gain is None:
            program.zero(s - one)
        program.nonnegative(times(known, v) + eta - repeated(one, len(known)), eta, t, repeated(s, count) - t)
        program.nonnegative(bounds.radius**2 * one - norm, cutoff * one - objective)
        program.squares_below(t, r)
        program.semidefinite(sparse.vstack([z, v, one]), order + 1)
        self.b, self.bb, self.s = v[-1], z[-1], s
        self.radius, self.sway = bounds.radius, bounds.radius * np.linalg.norm(x[:, :-1], axis=1)
        self.labelled, self.unlabelled, self.entries = problem.labelled, problem.unlabelled, (i, j)

    def _largest_values(self, bias: float) -> np.ndarray:
        """Of each variable, at any point of the problem with |b| ≤ `bias`."""
        v = np.append(np.full(self.program["v"].shape[0] - 1, self.radius), bias)
        f, (i, j) = self.sway + bias, self.entries
        free = f[self.unlabelled]
        return np.concatenate([v[i] * v[j], v, 1 + f[self.labelled], free, free**2, [max(1, free.max())]])

    def most(self, expression: sparse.csr_matrix, bias: tuple[float, float], clock: Clock) -> float:
        """An upper bound on the expression, or infinity.

        For y in the dual cone, b - Ax in the cone gives cx ≤ by + (c - Aᵀy) x. The solver's y is always inside that
        cone, and only its residual c - Aᵀy is not quite 0, which counts here at the largest that x can be.
        """
        (low, high), (a, sides) = bias, self.program.matrices()
        secant = ((low + high) * self.b - low * high * self.program.one - self.bb).toarray().ravel()
        a, sides = sparse.vstack([a, sparse.csc_matrix(-secant[:-1])], format="csc"), np.append(sides, secant[-1])
        cones, gains = [*self.program.cones, clarabel.NonnegativeConeT(1)], expression.toarray().ravel()[:-1]
        settings = quiet_settings(clock.remaining)
        settings.tol_gap_abs = settings.tol_gap_rel = ACCURACY
        settings.tol_feas, settings.iterative_refinement_enable = FEASIBILITY, False
        found = clarabel.DefaultSolver(sparse.csc_matrix((len(gains),) * 2), -gains, a, sides, cones, settings).solve()
        if str(found.status) not in ("Solved", "AlmostSolved"):
            return math.inf
        y = np.array(found.z)
        return float(sides @ y + np.abs(gains - a.T @ y) @ self._largest_values(max(-low, high)))


def tighten(problem: SemiSupervised, bounds: Bounds, clock: Clock) -> Bounds:
    """Bounds that keep every point of `bounds` whose objective is at most its cutoff."""
    if not applies(problem) or clock.expired:
        return bounds
    relaxation, (low, high) = _Relaxation(problem, bounds), bounds.bias
    for _ in range(MOST_ROUNDS):
        before = high - low
        high = min(high, relaxation.most(relaxation.b, (low, high), clock))
        low = max(low, -relaxation.most(-relaxation.b, (low, high), clock))
        if clock.expired or high - low > WORTHWHILE * before:
            break
    cap = math.inf if problem.gain is None else relaxation.most(relaxation.s, (low, high), clock)
    sway = problem.sway(bounds)
    source = f"{bounds.source}; only b in [{low:.4g}, {high:.4g}] can reach the incumbent's {bounds.cutoff:.6g}"
    return replace(bounds, bias=(low, high), low=low - sway, high=high + sway, cap=cap, source=source)
