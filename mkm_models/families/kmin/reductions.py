"""The Maximum K-Min classifiers as the task of each exact method."""

import math

import numpy as np

from ...core.problem import Point
from ...errors import UnsupportedError
from ...methods.boxes.task import HINGE, RAMP, BoxTask, Frame
from ...spelling import option
from ..common.boxes import Boxes
from ..common.convex import Dual, DualBound
from .problem import LMKM, MaximumKMin


class KMinDual(Dual[MaximumKMin]):
    def require_fit(self) -> None:
        if self.problem.skipped:
            raise UnsupportedError(f"with {option('skip')} there is no dual; use {option('method', 'boxes')}")

    @property
    def task(self) -> DualBound:
        return self.problem.dual_bound


class KMinBoxes(Boxes[LMKM]):
    def point_near(self, weights: np.ndarray, bias: float) -> Point:
        return self.problem.point_near(weights, bias)

    def box_task(self, frame: Frame, cutoff: float) -> BoxTask:
        """In θ = (w, b, s), the objective F is (K - M) s + Σ (-u - s)₊, without the M largest terms.

        A box suits no ball. But F is homogeneous, so the least of F + μ ‖w‖² / 2 is -F*² / 2μ, where F* is the least F
        on the ball. With μ at least |F*|, that minimum has ‖w‖ ≤ 1.
        """
        problem = self.problem
        counted = problem.k - problem.skip
        reach = problem.reach(frame.centre)
        mu = counted * reach
        ones = np.ones(len(frame.centre))
        signed_rows = problem.data.y[:, None] * frame.rows(problem.data.x)
        high = np.r_[ones, reach, 2 * reach]
        return BoxTask(
            rows=np.column_stack([signed_rows, np.ones(len(signed_rows))]),
            kinds=np.full(len(signed_rows), RAMP if problem.skip else HINGE),
            costs=problem.row_weights,
            curvature=np.r_[mu * ones, 0, 0],
            linear=np.r_[0 * ones, 0, counted],
            low=-high,
            high=high,
            kink=0.0,
            skip=problem.skip,
            outer=lambda value: math.copysign(math.sqrt(2 * mu * abs(value)), value),
            inner=lambda value: value * abs(value) / (2 * mu),
        )
