"""The robust SVM as the task of each exact method: `boxes` for few features, and `cores` for many."""

from functools import cached_property

import numpy as np

from ...clock import Clock
from ...core.constants import CUTOFF_ROOM
from ...core.problem import Point
from ...core.reduction import TreeReduction
from ...errors import UnsupportedError
from ...limits import require_square_matrix
from ...methods.boxes.task import RAMP, STEP, BoxTask, Frame
from ...methods.cores.checker import CoreChecker
from ...methods.cores.task import CoreTask
from ...methods.driver.loop import Driver
from ...methods.driver.trees import Search
from ...spelling import option
from ..common.boxes import Boxes
from .problem import RSVM


class Cores(TreeReduction[RSVM, CoreTask, tuple[np.ndarray, float]]):
    """A candidate is an SVM's a = λ ∘ y, and its bias."""

    kind = "cores"
    stage = "searching for the points to give up"

    def require_fit(self) -> None:
        require_square_matrix(len(self.problem.data))

    @cached_property
    def task(self) -> CoreTask:
        problem = self.problem
        return CoreTask(problem.gram, problem.data.y, problem.costs, problem.is_step)

    @staticmethod
    def load() -> None:
        from ...methods.cores.search import CoreSearch

        tiny = CoreTask(np.eye(2), np.array([1, -1]), np.ones(2), is_step=True)
        Driver(CoreSearch[None](tiny, lambda a, bias: (1.0, None)), 0.1).dive(1, Clock())

    def search(self) -> Search[Point]:
        from ...methods.cores.search import CoreSearch

        return CoreSearch(self.task, lambda a, bias: self.judge((a, bias)))

    def lift(self, found: tuple[np.ndarray, float]) -> Point:
        a, bias = found
        problem = self.problem
        if not problem.linear:
            return problem.point_near(a, bias)
        centre = problem.data.x.mean(axis=0)  # the linear kernel is centred there
        w = a @ (problem.data.x - centre)
        return problem.point_near(w, bias - float(w @ centre))

    def checker(self, objective: float, needed: float) -> CoreChecker:
        return CoreChecker(self.task)


class RobustBoxes(Boxes[RSVM]):
    def require_fit(self) -> None:
        if not self.problem.linear:
            raise UnsupportedError(f"the method boxes needs the linear kernel; use {option('method', 'cores')}")

    def point_near(self, weights: np.ndarray, bias: float) -> Point:
        return self.problem.point_near(weights, bias)

    def box_task(self, frame: Frame, cutoff: float) -> BoxTask:
        """In θ = (w, b). Once |b| passes the largest |w · x| by 1, every loss is 0 or at its ceiling, and stays so."""
        problem = self.problem
        rows = frame.rows(problem.data.x)
        radius = problem.radius(cutoff)
        longest_row = np.linalg.norm(rows[:, :-1], axis=1).max()
        ones = np.ones(len(frame.centre))
        high = np.append(radius * ones, radius * longest_row + 1 + CUTOFF_ROOM)
        return BoxTask(
            rows=problem.data.y[:, None] * rows,
            kinds=np.full(len(rows), STEP if problem.is_step else RAMP),
            costs=problem.costs,
            curvature=np.append(ones, 0),
            linear=np.zeros(len(high)),
            low=-high,
            high=high,
        )
