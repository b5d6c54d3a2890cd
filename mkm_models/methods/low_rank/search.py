"""A `PairTask` at thousands of points, with M = VVᵀ for a V of few columns (after Burer and Monteiro, 2003).

V has rows of unit length, so M is positive semidefinite with a unit diagonal. The limits on the column sums and the
triangles go into an augmented Lagrangian. Each round minimises that over V by a quasi-Newton method, and then moves
its multipliers. The SVM's λ is treated as one of them: a proximal term around its last value makes the inner maximum
smooth in V. Nothing here has to be exact, since `PairTask.bound` is valid for any multipliers.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from ...clock import Clock
from ..numerics.triangles import CORNERS, TRIANGLE_WIDTH, are_new, spread_out, worst_triangles
from .sweeps import ascend, price_triangles
from .task import PairTask

RANK = 24  # the columns of V

# The quasi-Newton method in a round.
STEPS = 25
MEMORY = 8
FLATTEST = 0.1  # the least curvature that is assumed of a row of V, over a typical point's
LEAST_CURVATURE = 1e-12  # of a typical point

# The augmented Lagrangian. The penalties are multiples of the objective's curvature at a typical point.
SUM_PENALTY = 5.0
TRIANGLE_PENALTY = 0.15
CORNER_CURVATURE = TRIANGLE_PENALTY / 4  # about what a triangle's penalty adds at each of its corners
PROXIMAL = 0.05  # the margin by which the proximal term holds back a typical λ

# The inner maximum over λ.
TOLERANCE = 1e-6  # on a slope
MOST_SWEEPS = 40
NEARLY_FREE = 0.003  # a point whose margin is so near to 1 is likely to move
LEFT_OUT_TOLERANCE = 2e-3  # a pass is followed by another if a point that it left out has a larger slope
MOST_PASSES = 5

# Triangles.
NEW_AT_A_POINT = 5  # in a round
VIOLATED = 1e-3  # by how much one must be, to be added

# Costs in multiplications. A product of dense matrices makes several in the time of one elsewhere.
CALL_WORK = 10**6
ROW_WORK = 300
TRIANGLE_WORK = 10
DENSE_SPEEDUP = 3


class _Multipliers(NamedTuple):
    """What a round would leave if it ended at some V."""

    on_sums: np.ndarray
    on_triangles: np.ndarray
    penalty: float  # their part of the augmented Lagrangian, but for a constant
    product: np.ndarray  # A · V for each group, with the A of `PairTask.bound`


def _row_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


class LowRank:
    """`kinds` says whether to add the triangles L1, and L2. `start` is a labelling, near which V begins."""

    def __init__(self, task: PairTask, kinds: tuple[bool, bool], start: np.ndarray, rng: np.random.Generator) -> None:
        size = len(task.caps)
        self.task = task
        self.kinds = kinds
        self.work = 0
        self.value = np.inf
        self.violation = np.inf

        # Each group has one row of V, which its members take with their signs.
        self._members = task.groups.T.tocsr()
        self._leaders = self._members.indices[self._members.indptr[:-1]]
        rows = rng.normal(size=(len(self._leaders), RANK)) / np.sqrt(RANK)
        rows[:, 0] += np.sign(self._members @ start)
        self._rows = _unit_rows(rows)

        self.multipliers = np.zeros(size)  # λ
        self.on_sums = np.zeros(task.sizes.shape)
        self.triangles = np.zeros((0, TRIANGLE_WIDTH), np.int64)
        self.on_triangles = np.zeros(0)
        self._on_diagonal = np.zeros(len(rows))

        # The proximal term is  weight · ‖λ - centre‖².
        self._proximal_centre = np.zeros(size)
        self._proximal_weight = PROXIMAL * max(task.gram.diagonal().mean(), LEAST_CURVATURE)
        self._move_centre(self.v, self._maximise(self.v))

    @property
    def v(self) -> np.ndarray:
        return self.task.groups @ _unit_rows(self._rows)

    def _maximise(self, v: np.ndarray) -> np.ndarray:
        """Move λ to the inner maximum at this V. Returns the *scores* gram · diag(λ) · V.

        A point's margin is its row of the scores times its row of V. Only the points that are free, or want to leave a
        bound, get their part of gram ∘ M formed.
        """
        gram = self.task.gram
        caps = self.task.caps
        multipliers = self.multipliers
        for passes in range(MOST_PASSES + 1):
            scores = ((multipliers * v.T) @ gram).T
            self.work += gram.size * RANK // DENSE_SPEEDUP
            slope = 1 - _row_dots(scores, v) - self._proximal_weight * (multipliers - self._proximal_centre)
            tolerance = LEFT_OUT_TOLERANCE if passes else TOLERANCE
            would_rise = (slope > tolerance) & (multipliers < caps)
            would_fall = (slope < -tolerance) & (multipliers > 0)
            if passes == MOST_PASSES or not (would_rise | would_fall).any():
                break

            is_free = (multipliers > 0) & (multipliers < caps)
            moving = np.flatnonzero(would_rise | would_fall | is_free | (np.abs(slope) < NEARLY_FREE))
            hessian = gram[np.ix_(moving, moving)] * (v[moving] @ v[moving].T)
            hessian[np.diag_indices_from(hessian)] += self._proximal_weight
            moved = multipliers[moving]
            moves = ascend(hessian, slope[moving], moved, caps[moving], TOLERANCE, MOST_SWEEPS)
            multipliers[moving] = moved
            self.work += moves * len(moving) + 2 * RANK * hessian.size
        return scores

    def _move_centre(self, v: np.ndarray, scores: np.ndarray) -> None:
        """Centre the proximal term on the present λ, and scale it and the penalties anew."""
        margins = _row_dots(scores, v)
        squared_norm = float(self.multipliers @ margins)
        losses = float(self.task.caps @ np.maximum(1 - margins, 0))
        self.value = squared_norm + 2 * losses  # a primal value, so at least the maximum at this V
        self._curvature = max(squared_norm / len(v), LEAST_CURVATURE)
        self._proximal_centre = self.multipliers.copy()
        self._proximal_weight = PROXIMAL * self.multipliers.sum() / (self.multipliers @ self.multipliers)

    def _next_multipliers(self, v: np.ndarray, scores: np.ndarray) -> _Multipliers:
        """Each multiplier moves by its penalty times its row's violation at VVᵀ."""
        task = self.task
        summed_rows = task.sizes @ v
        sum_penalties = SUM_PENALTY * self._curvature / task.sizes.sum(axis=1, keepdims=True) ** 2
        shifted_sums = summed_rows @ v.T - self.on_sums / sum_penalties
        allowed_sums = np.clip(shifted_sums, task.low[:, None], task.high[:, None])
        on_sums = sum_penalties * (allowed_sums - shifted_sums)

        # -A · V for each point has a term from the SVM, one from the sums, and one from the triangles.
        of_sums = (task.sizes.T @ (on_sums @ v) + on_sums.T @ summed_rows) / 2
        by_point = self.multipliers[:, None] * scores + of_sums
        triangle_penalty = TRIANGLE_PENALTY * self._curvature
        on_triangles = self.on_triangles.copy()
        price_triangles(v, self.triangles, on_triangles, triangle_penalty, by_point)

        penalty = float((on_sums**2 / sum_penalties).sum() + on_triangles @ on_triangles / triangle_penalty) / 2
        return _Multipliers(on_sums, on_triangles, penalty, -(self._members @ by_point))

    def _lagrangian(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        """Its value and gradient, at rows of any length, in units of the typical curvature."""
        unscaled = flat.reshape(self._rows.shape)
        lengths = np.linalg.norm(unscaled, axis=1, keepdims=True)
        rows = unscaled / lengths
        v = self.task.groups @ rows
        scores = self._maximise(v)
        moved = self._next_multipliers(v, scores)
        self.work += CALL_WORK + RANK * (ROW_WORK * len(v) + TRIANGLE_WORK * len(self.triangles))

        svm_dual = self.multipliers @ (2 - _row_dots(scores, v))
        proximal_term = self._proximal_weight * ((self.multipliers - self._proximal_centre) ** 2).sum()
        value = svm_dual - proximal_term + moved.penalty
        along_sphere = moved.product - _row_dots(moved.product, rows)[:, None] * rows
        gradient = 2 * along_sphere / lengths
        return value / self._curvature, gradient.ravel() / self._curvature

    def _renew_triangles(self, v: np.ndarray) -> float:
        """Drop those with no multiplier, and add violated ones among the groups. Returns the worst violation."""
        group_count = len(self._leaders)
        violations, triangles = worst_triangles(v[self._leaders] @ v[self._leaders].T)
        self.work += group_count**3 // 2
        wants_l1, wants_l2 = self.kinds
        is_l2 = (triangles[:, CORNERS:] > 0).all(axis=1)
        violations *= np.where(is_l2, wants_l2, wants_l1)

        violated = np.flatnonzero(violations > VIOLATED)
        new = triangles[violated[np.argsort(-violations[violated])]]
        new[:, :CORNERS] = self._leaders[new[:, :CORNERS]]
        kept = self.on_triangles > 0
        new = new[are_new(new, self.triangles[kept])]
        new = new[spread_out(new[:, :CORNERS], len(v), NEW_AT_A_POINT * group_count)]
        self.triangles = np.concatenate([self.triangles[kept], new])
        self.on_triangles = np.concatenate([self.on_triangles[kept], np.zeros(len(new))])
        return float(violations.max(initial=0))

    def _minimise(self, clock: Clock) -> None:
        """Some quasi-Newton steps in V."""

        def look_at_clock(intermediate_result: optimize.OptimizeResult) -> None:
            if clock.expired:
                raise StopIteration

        # A row's length only sets how far a step turns it, so the lengths make all rows about equally curved.
        triangles_at = np.bincount(self.triangles[:, :CORNERS].ravel(), minlength=len(self.multipliers))
        curvatures = np.abs(self._on_diagonal) / self._curvature + CORNER_CURVATURE * abs(self._members) @ triangles_at
        start = self._rows * np.sqrt(curvatures + FLATTEST)[:, None]
        options = {"maxiter": STEPS, "maxfun": 2 * STEPS, "maxcor": MEMORY, "ftol": 0, "gtol": TOLERANCE}
        found = optimize.minimize(
            self._lagrangian, start.ravel(), jac=True, method="L-BFGS-B", options=options, callback=look_at_clock
        )
        self._rows = _unit_rows(found.x.reshape(self._rows.shape))

    def _sum_violation(self, v: np.ndarray) -> float:
        """The most by which a column sum misses its limits, as a share of its range's scale."""
        task = self.task
        sums = task.sizes @ v @ v.T
        beyond = np.abs(sums - np.clip(sums, task.low[:, None], task.high[:, None]))
        return float((beyond / task.sizes.sum(axis=1, keepdims=True)).max(initial=0))

    def advance(self, clock: Clock, with_triangles: bool) -> None:
        """One round. Afterwards `value` is that of its V, and `violation` says how far that is from feasible."""
        triangle_violation = self._renew_triangles(self.v) if with_triangles and any(self.kinds) else 0.0
        self._minimise(clock)

        v = self.v
        scores = self._maximise(v)
        moved = self._next_multipliers(v, scores)
        self.on_sums = moved.on_sums
        self.on_triangles = moved.on_triangles
        self._on_diagonal = _row_dots(moved.product, self._rows)  # the multipliers at which V is stationary
        self._move_centre(v, scores)
        self.violation = max(triangle_violation, self._sum_violation(v))

    def proof(self) -> dict[str, np.ndarray]:
        """The arguments of `PairTask.bound`, after a round."""
        active = self.on_triangles > 0
        return {
            "multipliers": self._proximal_centre,
            "diagonal": self._on_diagonal,
            "on_sums": self.on_sums,
            "triangles": self.triangles[active],
            "on_triangles": self.on_triangles[active],
        }
