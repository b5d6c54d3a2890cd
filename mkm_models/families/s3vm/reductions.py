"""The S3VM as the task of each exact method."""

from functools import cached_property

import numpy as np

from ...core.problem import Point
from ...errors import UnsupportedError
from ...limits import require_square_matrix
from ...methods.boxes.task import HAT, HINGE, BoxTask, Frame
from ...methods.labels.task import Labelling
from ...spelling import option
from ..common.boxes import Boxes
from ..common.gram import Gram
from ..common.labels import Labels
from ..semisupervised.bounds import closed_form
from .problem import S3VM

NORM_CURVATURE = 2.0  # the second derivative of wᵀw


class S3VMLabels(Labels[S3VM]):
    def require_fit(self) -> None:
        if self.problem.norm != 2:
            advice = f"with {option('norm', 1)} name a formulation, or no method"
            raise UnsupportedError(f"the search needs the 2-norm; {advice}")
        require_square_matrix(len(self.problem.data))

    @cached_property
    def task(self) -> Labelling:
        """If the mean of f is held, the kernel is centred on the unlabelled points, and b is then the mean label."""
        problem = self.problem
        size = len(problem.data)
        caps = problem.costs / 2
        if not problem.holds_mean:
            return Labelling(problem.gram, caps, problem.rules, bias=True, offset=np.zeros(size))
        centred, _ = Gram(problem.gram.copy(), 0.0).centre(problem.mean_shares)
        return Labelling(centred.matrix, caps, problem.rules, bias=False, offset=np.full(size, problem.mean_label))

    def point_from_dual(self, a: np.ndarray, bias: float, labels: np.ndarray) -> Point:
        problem = self.problem
        if problem.holds_mean:
            a = a - a.sum() * problem.mean_shares
        weights = a
        if problem.linear:
            centre = problem.data.x.mean(axis=0)  # the linear kernel is centred there
            weights = a @ (problem.data.x - centre)
            bias -= float(weights @ centre)
        if problem.holds_mean:  # from the scores as the problem computes them, so that rounding cannot break the rule
            bias = problem.mean_label - float(problem.mean_shares @ problem.scores(weights))
        return Point(weights, bias, labels[problem.unlabelled])


class S3VMBoxes(Boxes[S3VM]):
    def require_fit(self) -> None:
        if not (self.problem.linear and self.problem.norm == 2 and self.problem.by_sign):
            cause = "the linear kernel, the 2-norm, and labels that are free: no links, count, or balance but mean"
            raise UnsupportedError(f"the method boxes needs {cause}; use {option('method', 'search')}")

    def point_near(self, weights: np.ndarray, bias: float) -> Point:
        return self.problem.point_at(weights, bias)

    def frame_along(self, point: Point) -> Frame:
        frame = super().frame_along(point)
        if self.problem.holds_mean:  # then b is fixed at this centre
            return Frame(frame.rotation, self.problem.mean_shares @ self.problem.data.x)
        return frame

    def box_task(self, frame: Frame, cutoff: float) -> BoxTask:
        """In θ = (w, b). An unlabelled point takes the class of its side, so its loss is a function of f alone."""
        problem = self.problem
        bounds = closed_form(problem, cutoff, frame.centre)
        least_bias, most_bias = bounds.bias
        if problem.holds_mean:  # b = mean(y) - w · (the unlabelled mean - centre)
            room = bounds.radius * float(np.linalg.norm(problem.mean_shares @ problem.data.x - frame.centre))
            least_bias = problem.mean_label - room
            most_bias = problem.mean_label + room
        ones = np.ones(len(frame.centre))
        is_unlabelled = problem.data.y == 0
        return BoxTask(
            rows=np.where(is_unlabelled, 1, problem.data.y)[:, None] * frame.rows(problem.data.x),
            kinds=np.where(is_unlabelled, HAT, HINGE),
            costs=problem.costs,
            curvature=np.append(NORM_CURVATURE * ones, 0),
            linear=np.zeros(len(ones) + 1),
            low=np.append(-bounds.radius * ones, least_bias),
            high=np.append(bounds.radius * ones, most_bias),
        )
