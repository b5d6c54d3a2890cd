"""Tighter bounds for `strong`, from a small semidefinite relaxation that is cut off at the incumbent.

With v = (w, b), Z stands for vvᵀ, so that t_j ≤ |f_j| becomes the convex t_j² ≤ x̃_jᵀ Z x̃_j. The relaxation is only as
good as its bound on Z_bb, the secant over b's range, so each narrowing of that range allows the next. It ignores the
balance, which only makes the region larger.
"""

import math
from dataclasses import replace

import clarabel
import numpy as np
from scipy import sparse

from ...clock import Clock
from .problem import Bounds, SemiSupervised
from .s3vm import S3VM
from .smkm import SMKM

MOST_FEATURES = 40  # the cost grows with the sixth power
MOST_ENTRIES = 1e6  # unlabelled points times features squared
MOST_ROUNDS = 4
WORTHWHILE = 0.7  # another round follows only if b's range shrank to this share


def applies(problem: SemiSupervised) -> bool:
    width = problem.features.shape[1]
    small = width <= MOST_FEATURES and len(problem.unlabelled) * width**2 < MOST_ENTRIES
    return small and not (isinstance(problem, S3VM) and problem.norm == 1)


class _Relaxation:
    """Columns: the upper triangle of [[Z, v], [vᵀ, 1]] by columns, then η, t, r_j = x̃_jᵀ Z x̃_j, and s."""

    def __init__(self, problem: SemiSupervised, bounds: Bounds) -> None:
        x = np.column_stack([problem.features - bounds.centre, np.ones(len(problem.data))])
        known, unknown = problem.y[:, None] * x[problem.labelled], x[problem.unlabelled]
        (count, order), labelled = unknown.shape, len(known)
        j, i = np.tril_indices(order + 1)
        square, size = order * (order + 1) // 2, len(i) + labelled + 2 * count + 1
        self.bb, self.b, self.s = square - 1, len(i) - 2, size - 1
        pick = sparse.identity(size, format="csr")
        ends = np.cumsum([0, square, order, 1, labelled, count, count, 1])
        z, v, one, eta, t, r, s = (pick[start:end] for start, end in zip(ends, ends[1:]))  # noqa: RUF007
        diagonal = (i == j)[:square]
        forms = sparse.csr_matrix(unknown[:, i[:square]] * unknown[:, j[:square]] * np.where(diagonal, 1, 2))
        trace = sparse.csr_matrix(diagonal & (i[:square] < order - 1), dtype=float) @ z
        total = lambda rows: sparse.csr_matrix(rows.sum(axis=0))  # noqa: E731
        if isinstance(problem, SMKM):
            objective = total(eta) - problem.c * (total(t) - (count - problem.k) * s)
        else:
            assert isinstance(problem, S3VM)
            objective = problem.c1 * total(eta) + problem.c2 * (count * one - total(t)) + trace
        cutoff = bounds.cutoff + 1e-4 * max(1, abs(bounds.cutoff))
        # Each block is an expression that must lie in its cone; the constant 1 is a column fixed by the first row.
        zero = [one, r - forms @ z, *([s - one] if isinstance(problem, S3VM) else [])]
        positive = [
            sparse.csr_matrix(known) @ v + eta - one[[0] * labelled],
            eta,
            t,
            s[[0] * count] - t,
            bounds.radius**2 * one - trace,
            cutoff * one - objective,
        ]
        ones = one[[0] * count]
        cones = sparse.vstack([r + ones, r - ones, 2 * t], format="csr")[np.arange(3 * count).reshape(3, -1).T.ravel()]
        semidefinite = sparse.diags(np.where(i == j, 1, math.sqrt(2))) @ pick[: len(i)]
        self.head, self.tail = sparse.vstack(zero + positive), sparse.vstack([cones, semidefinite])
        self.pick, self.one = pick, one
        self.cones = [
            clarabel.ZeroConeT(sum(block.shape[0] for block in zero)),
            clarabel.NonnegativeConeT(sum(block.shape[0] for block in positive) + 1),
            *[clarabel.SecondOrderConeT(3)] * count,
            clarabel.PSDTriangleConeT(order + 1),
        ]

    def most(self, column: int, sign: int, bias: tuple[float, float], clock: Clock) -> float:
        """An upper bound on sign times a column, with a margin for the solver's tolerance; infinite if unsure."""
        low, high = bias
        secant = (low + high) * self.pick[self.b] - low * high * self.one - self.pick[self.bb]
        a = -sparse.vstack([self.head, secant, self.tail], format="csc")
        sides, cost = np.zeros(a.shape[0]), np.zeros(a.shape[1])
        sides[0], cost[column] = -1, -sign
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads, settings.time_limit = False, 1, float(clock.remaining)
        settings.tol_gap_abs = settings.tol_gap_rel = 1e-3
        settings.tol_feas, settings.iterative_refinement_enable = 1e-6, False
        found = clarabel.DefaultSolver(
            sparse.csc_matrix((len(cost),) * 2), cost, a, sides, self.cones, settings
        ).solve()
        if str(found.status) != "Solved":
            return math.inf
        value = max(-found.obj_val_dual, -found.obj_val)
        residual = np.abs(a.T @ np.array(found.z) + cost) @ (1 + np.abs(found.x))
        return value + 10 * float(residual) + 2e-3 * (1 + abs(value))


def tighten(problem: SemiSupervised, bounds: Bounds, clock: Clock) -> Bounds:
    """Bounds that keep every point of `bounds` whose objective is at most its cutoff."""
    if not applies(problem) or clock.expired:
        return bounds
    relaxation, (low, high) = _Relaxation(problem, bounds), bounds.bias
    for _ in range(MOST_ROUNDS):
        before = high - low
        high = min(high, relaxation.most(relaxation.b, 1, (low, high), clock))
        low = max(low, -relaxation.most(relaxation.b, -1, (low, high), clock))
        if clock.expired or high - low > WORTHWHILE * before:
            break
    cap = relaxation.most(relaxation.s, 1, (low, high), clock) if isinstance(problem, SMKM) else math.inf
    sway = problem.sway(bounds)
    source = f"{bounds.source}; only b in [{low:.4g}, {high:.4g}] can reach the incumbent's {bounds.cutoff:.6g}"
    return replace(bounds, bias=(low, high), low=low - sway, high=high + sway, cap=cap, source=source)
