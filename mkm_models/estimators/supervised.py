"""The supervised Maximum K-Min classifiers."""

from typing import Any

import numpy as np

from ..families.kmin.nonlinear import NMKM
from ..families.kmin.problem import LMKM
from .base import Classifier, count_of, dataset


def _worst(k: Any, signs: np.ndarray) -> Any:
    return count_of(k, len(signs), 2 * min((signs > 0).sum(), (signs < 0).sum()))


class NMKMClassifier(Classifier):
    """Nonlinear Maximum K-Min. A float `k` is a share of the training rows, at most twice the smaller class."""

    def __init__(
        self,
        k: float = 0.5,
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        neighbours: int = 5,
        nonnegative: bool = False,
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.k, self.kernel, self.gamma, self.degree = k, kernel, gamma, degree
        self.neighbours, self.nonnegative = neighbours, nonnegative
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _fit_signs(self, x: np.ndarray, signs: np.ndarray) -> None:
        k = _worst(self.k, signs)
        self._solve(NMKM(dataset(x, signs), k, self.kernel, self.gamma, self.degree, self.neighbours, self.nonnegative))


class LinearMKMClassifier(Classifier):
    """Linear Maximum K-Min. A float `k` is a share of the training rows, at most twice the smaller class."""

    def __init__(
        self,
        k: float = 0.8,
        *,
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.k, self.solver, self.formulation, self.time_limit = k, solver, formulation, time_limit

    def _fit_signs(self, x: np.ndarray, signs: np.ndarray) -> None:
        self._solve(LMKM(dataset(x, signs), _worst(self.k, signs)))
        self._keep_weights()
