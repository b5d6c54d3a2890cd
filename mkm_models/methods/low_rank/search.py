"""A `PairTask` at thousands of points, with M = VVᵀ for a V of few columns (after Burer and Monteiro, 2003).

Each round minimises an augmented Lagrangian over V, and then moves its multipliers. λ is one of them: a proximal term
around its last value makes the inner maximum smooth in V. Nothing here has to be exact, since `PairTask.bound` is valid
for any multipliers.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from ...clock import Clock
from ..cuts import valid_rows as sign_cuts
from .sweeps import ascend, press
from .task import PairTask

RANK = 24
STEPS, MEMORY = 25, 8  # of the quasi-Newton method in a round
STEADINESS = 0.05  # the margin by which the proximal term holds back a typical λ
SUM_PENALTY, TRIANGLE_PENALTY = 5.0, 0.15  # over the objective's curvature at a typical point
SLOPE_LEFT, SWEEPS = 1e-6, 40  # of the inner maximum: its accuracy, and a limit on its cost
STRAY, MOST_PASSES = 2e-3, 5  # it is begun again if a point that it left out has a larger slope, but not for ever
NEW_AT_A_POINT, VIOLATED = 5, 1e-3  # triangles in a round
NEARLY_FREE = 0.003  # a point whose margin is so near to 1 is likely to move
LEAST_CURVATURE, FLATTEST = 1e-12, 0.1  # of a typical point; and of any point, over that
CALL_WORK, ROW_WORK, TRIANGLE_WORK = 10**6, 300, 10  # overheads, in multiplications


class _Prices(NamedTuple):
    on_sums: np.ndarray
    on_triangles: np.ndarray
    penalty: float  # their part of the augmented Lagrangian, but for a constant
    product: np.ndarray  # A · V for each group, with the A of `PairTask.bound`


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


def _unit_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / lengths, lengths


class LowRank:
    """`kinds` says whether to add the triangles L1, and L2. `start` is a labelling, near which V begins."""

    def __init__(self, task: PairTask, kinds: tuple[bool, bool], start: np.ndarray, rng: np.random.Generator) -> None:
        self.task, self.kinds, size = task, kinds, len(task.caps)
        self._members = task.groups.T.tocsr()
        self._leaders = self._members.indices[self._members.indptr[:-1]]
        self._rows = rng.normal(size=(len(self._leaders), RANK)) / np.sqrt(RANK)
        self._rows[:, 0] += np.sign(self._members @ start)
        self._rows, self._diagonal = _unit_rows(self._rows)[0], np.zeros(len(self._rows))
        self._ridge = STEADINESS * max(task.gram.diagonal().mean(), LEAST_CURVATURE)
        self.multipliers, self._centre = np.zeros(size), np.zeros(size)
        self.on_sums = np.zeros(task.sizes.shape)
        self.triangles, self.on_triangles = np.zeros((0, 5), np.int64), np.zeros(0)
        self.work, self.value, self.violation = 0, np.inf, np.inf
        self._move_centre(self.v, self._maximise(self.v))

    @property
    def v(self) -> np.ndarray:
        return self.task.groups @ _unit_rows(self._rows)[0]

    def _maximise(self, v: np.ndarray) -> np.ndarray:
        """Move λ to the inner maximum at this V. Returns gram · diag(λ) · V.

        Only the points that are free, or want to leave a bound, get their part of gram ∘ M formed.
        """
        gram, caps, x = self.task.gram, self.task.caps, self.multipliers
        for passes in range(MOST_PASSES + 1):
            pulls = ((x * v.T) @ gram).T
            self.work += gram.size * RANK // 3
            slope, least = 1 - _dots(pulls, v) - self._ridge * (x - self._centre), STRAY if passes else SLOPE_LEFT
            wants = ((slope > least) & (x < caps)) | ((slope < -least) & (x > 0))
            if passes == MOST_PASSES or not wants.any():
                break
            moving = np.flatnonzero(wants | (np.abs(slope) < NEARLY_FREE) | ((x > 0) & (x < caps)))
            matrix, moved = gram[np.ix_(moving, moving)] * (v[moving] @ v[moving].T), x[moving]
            matrix.flat[:: len(moving) + 1] += self._ridge
            moves = ascend(matrix, slope[moving], moved, caps[moving], SLOPE_LEFT, SWEEPS)
            x[moving] = moved
            self.work += moves * len(moving) + 2 * RANK * matrix.size
        return pulls

    def _move_centre(self, v: np.ndarray, pulls: np.ndarray) -> None:
        margins = _dots(pulls, v)
        self._centre = self.multipliers.copy()
        norm = float(self.multipliers @ margins)
        self.value = norm + 2 * float(self.task.caps @ np.maximum(1 - margins, 0))  # at least the maximum at this V
        self._curvature = max(norm / len(v), LEAST_CURVATURE)
        self._ridge = STEADINESS * self._centre.sum() / (self._centre @ self._centre)

    def _priced(self, v: np.ndarray, pulls: np.ndarray) -> _Prices:
        """What a round that ended at V would leave."""
        task, penalty, sums = self.task, TRIANGLE_PENALTY * self._curvature, self.task.sizes @ v
        weights = SUM_PENALTY * self._curvature / task.sizes.sum(axis=1, keepdims=True) ** 2
        shifted = sums @ v.T - self.on_sums / weights
        on_sums = weights * (np.clip(shifted, task.low[:, None], task.high[:, None]) - shifted)
        forces = self.multipliers[:, None] * pulls + (task.sizes.T @ (on_sums @ v) + on_sums.T @ sums) / 2
        press(v, self.triangles, on_triangles := self.on_triangles.copy(), penalty, forces)
        price = float((on_sums**2 / weights).sum() + on_triangles @ on_triangles / penalty) / 2
        return _Prices(on_sums, on_triangles, price, -(self._members @ forces))

    def _lagrangian(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        rows, lengths = _unit_rows(flat.reshape(self._rows.shape))
        v, x = self.task.groups @ rows, self.multipliers
        prices = self._priced(v, pulls := self._maximise(v))
        value = x @ (2 - _dots(pulls, v)) - self._ridge * ((x - self._centre) ** 2).sum() + prices.penalty
        gradient = 2 * (prices.product - _dots(prices.product, rows)[:, None] * rows)
        self.work += CALL_WORK + RANK * (ROW_WORK * len(v) + TRIANGLE_WORK * len(self.triangles))
        return value / self._curvature, (gradient / lengths).ravel() / self._curvature

    def _renew_triangles(self, v: np.ndarray) -> float:
        """Drop those with no multiplier, and add violated ones among the groups. Returns the worst violation."""
        kept, size = self.on_triangles > 0, len(self._leaders)
        amounts, keys = np.empty(size * (size - 1) // 2), np.empty((size * (size - 1) // 2, 6), np.int64)
        sign_cuts.worst_triangles(v[self._leaders] @ v[self._leaders].T, amounts, keys)
        self.work += size**3 // 2
        keys[:, 1:4] = self._leaders[keys[:, 1:4]]
        amounts *= np.where((keys[:, 4] > 0) & (keys[:, 5] > 0), self.kinds[1], self.kinds[0])
        violated = np.flatnonzero(amounts > VIOLATED)
        keys, shape = keys[violated[np.argsort(-amounts[violated])]], (*(len(v),) * 3, 3, 3)
        codes, known = (
            np.ravel_multi_index(part.T, shape, mode="wrap") for part in (keys[:, 1:], self.triangles[kept])
        )
        keys = keys[~np.isin(codes, known)]
        new = keys[sign_cuts.spread_out(keys, len(v), NEW_AT_A_POINT * size), 1:]
        self.triangles = np.concatenate([self.triangles[kept], new])
        self.on_triangles = np.concatenate([self.on_triangles[kept], np.zeros(len(new))])
        return float(amounts.max(initial=0))

    def advance(self, clock: Clock, with_triangles: bool) -> None:
        """One round. Afterwards `value` is that of its V, and `violation` says how far that is from feasible."""

        def look_at_clock(intermediate_result: Any) -> None:
            if clock.expired:
                raise StopIteration

        worst = self._renew_triangles(self.v) if with_triangles and any(self.kinds) else 0.0
        options = {"maxiter": STEPS, "maxfun": 2 * STEPS, "maxcor": MEMORY, "ftol": 0, "gtol": SLOPE_LEFT}
        # A row's length only sets how far a step turns it, so the lengths make all rows about equally curved.
        crowding = np.bincount(self.triangles[:, :3].ravel(), minlength=len(self._centre))
        curvatures = np.abs(self._diagonal) / self._curvature + TRIANGLE_PENALTY * abs(self._members) @ crowding / 4
        start = (self._rows * np.sqrt(curvatures + FLATTEST)[:, None]).ravel()
        found = optimize.minimize(
            self._lagrangian, start, jac=True, method="L-BFGS-B", options=options, callback=look_at_clock
        )
        self._rows = _unit_rows(found.x.reshape(self._rows.shape))[0]
        task, v = self.task, self.v
        self.on_sums, self.on_triangles, _, product = self._priced(v, pulls := self._maximise(v))
        self._diagonal = _dots(product, self._rows)  # at which V is stationary
        self._move_centre(v, pulls)
        sums = task.sizes @ v @ v.T
        beyond = np.abs(sums - np.clip(sums, task.low[:, None], task.high[:, None])).T / task.sizes.sum(axis=1)
        self.violation = max(worst, float(beyond.max(initial=0)))

    def proof(self) -> dict[str, np.ndarray]:
        """The arguments of `PairTask.bound`, after a round."""
        active = self.on_triangles > 0
        return {
            "multipliers": self._centre,
            "diagonal": self._diagonal,
            "on_sums": self.on_sums,
            "triangles": self.triangles[active],
            "on_triangles": self.on_triangles[active],
        }
