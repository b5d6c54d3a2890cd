"""One kernel's share of the vote: its ridge by leaving one label out, and then its S3VM for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.problem import Point
from ...core.run import Run
from ...core.solution import Solution
from ...core.solving.check import conclude
from ...families.squared_hinge.problem import L2S3VM
from ..base import dataset
from ..semisupervised import NEXT_TO_NOTHING
from .kernels import Kernel

RIDGES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
ALTERNATIONS = 12
FLOOR = 1e-12  # of a loss


class Trial(NamedTuple):
    """Least squares on the labelled rows alone. Each class has a column, with the targets ±1."""

    kernel: Kernel
    ridge: float
    weights: np.ndarray  # of the labelled rows
    left_out: np.ndarray  # each labelled row's scores, had it been left out
    loss: float  # their mean squared error


def trial(kernel: Kernel, labelled_part: np.ndarray, targets: np.ndarray) -> Trial:
    """With Q the inverse of K + ridge · I, leaving out row i would miss its target by (Qy)_i / Q_ii."""
    values, vectors = linalg.eigh(labelled_part)
    found = []
    for ridge in RIDGES:
        shrunk = vectors / (np.maximum(values, 0) + ridge)
        weights = shrunk @ (vectors.T @ targets)
        misses = weights / np.einsum("ij,ij->i", shrunk, vectors)[:, None]
        found.append(Trial(kernel, ridge, weights, targets - misses, max(float((misses**2).mean()), FLOOR)))
    return min(found, key=lambda each: each.loss)


def alternate(matrix: np.ndarray, tried: Trial, targets: np.ndarray, share: float, clock: Clock) -> np.ndarray:
    """The weights of all rows, the labelled ones first, by the alternation that `l2s3vm` asks for.

    Each unlabelled row takes the class with the highest score, and its targets move just past the margin. They keep
    the labelled rows' mean. Least squares on all targets then gives new scores. `share` is U · C2 over L · C1.
    """
    count = len(targets)
    mean = targets.mean(axis=0)
    weights = np.vstack([tried.weights, np.zeros((len(matrix) - count, targets.shape[1]))])
    if not share or len(matrix) - count < 2:
        return weights
    ridges = np.where(np.arange(len(matrix)) < count, 1, (len(matrix) - count) / (share * count)) * tried.ridge
    factor = linalg.cho_factor(matrix + np.diag(ridges), overwrite_a=True)
    signs = np.zeros(0)
    for _ in range(ALTERNATIONS):
        scores = matrix[count:] @ weights
        scores += mean - scores.mean(axis=0)
        before = signs
        signs = np.where(scores.argmax(axis=1)[:, None] == np.arange(len(mean)), 1, -1)
        if np.array_equal(before, signs) or (clock.expired and len(before)):
            break
        wanted = signs * np.maximum(1, signs * scores)
        weights = linalg.cho_solve(factor, np.vstack([targets, wanted - wanted.mean(axis=0) + mean]))
    return weights


@dataclass(eq=False, repr=False)
class Member:
    """The `l2s3vm` of one kernel for one class against the rest, with its share of the vote as `weight`.

    Its `problem`, `solution` and Pyomo `model` are made on first use. The problem's rows are the principal coordinates
    of the estimator's `rows_`. The solution is a heuristic's, so `solve(member.problem)` may still improve on it.
    """

    kernel: Kernel
    label: object
    weight: float
    ridge: float
    share: float
    points: np.ndarray
    signs: np.ndarray
    alpha: np.ndarray

    def __repr__(self) -> str:
        return f"Member({self.kernel.recipe.name}, class {self.label!r}, weight {self.weight:.2f})"

    @cached_property
    def problem(self) -> L2S3VM:
        c1 = 1 / (2 * self.ridge)
        unlabelled = int((self.signs == 0).sum())
        if self.share and unlabelled >= 2:
            c2 = c1 * self.share * (len(self.signs) - unlabelled) / unlabelled
            return L2S3VM(dataset(self.points, self.signs), c1, c2, self.kernel)
        rows = np.append(np.arange(len(self.signs)), 0)  # the problem needs an unlabelled row, so it gets one
        data = dataset(self.points[rows], np.append(self.signs, 0))
        return L2S3VM(data, c1, NEXT_TO_NOTHING * c1, lambda x, points: self.kernel(x)[:, rows], no_balance=True)

    @cached_property
    def solution(self) -> Solution:
        problem = self.problem
        alpha = np.append(self.alpha, np.zeros(len(problem.data) - len(self.alpha)))
        point = Point(alpha, 0.0, problem.rules.near(problem.gram @ alpha)[problem.unlabelled])
        return conclude(Attempt.by_method(problem, "heuristic", point, lazy_model=True), Run())

    @property
    def model(self) -> Any:
        return self.solution.model

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("problem", "solution")}
