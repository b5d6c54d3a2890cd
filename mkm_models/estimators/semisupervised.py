"""The classifiers that also learn from unlabelled rows."""

import math
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from ..core.problem import Problem
from ..data import Dataset
from ..errors import InputError
from ..families.semisupervised.s3vm import S3VM
from ..families.semisupervised.smkm import SMKM
from ..families.squared_hinge.problem import L2S3VM
from .base import SEARCH_UP_TO, Classifier, count_of, dataset, seed_of

MODELS_UP_TO = 60  # unlabelled rows, for which `heuristic="auto"` proves a mixed-integer model
SDP_UP_TO = 300  # rows, for which it runs branch and cut
NEXT_TO_NOTHING = 1e-6  # as C2 over C1, since the squared hinge needs a positive C2


class _SemiSupervised(Classifier):
    semi_supervised = True
    heuristic: bool | str
    random_state: Any

    def _kernel(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("kernel", "gamma", "degree")}

    def _problem(self, data: Dataset, weight: float) -> Problem:
        """`weight` is 0 if the unlabelled rows are to count for nothing, and else 1."""
        raise NotImplementedError

    def _too_large_to_prove(self, signs: np.ndarray) -> bool:
        return int((signs == 0).sum()) > MODELS_UP_TO

    def _fit_signs(self, x: np.ndarray, signs: np.ndarray) -> None:
        if signs.all():  # the problem needs an unlabelled row, so it gets one that carries no weight
            if self._kernel()["kernel"] == "precomputed":
                raise InputError("with a precomputed kernel, at least one row must be unlabelled")
            problem = self._problem(dataset(np.vstack([x, x[:1]]), np.append(signs, 0)), 0.0)
        else:
            problem = self._problem(dataset(x, signs), 1.0)
        large = self._too_large_to_prove(signs)
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=seed_of(self.random_state))
        self._keep_weights()
        assert self.solution_.point is not None
        found = np.where(signs != 0, signs, problem.predictions(self.solution_.point)[: len(signs)])
        self.transduction_ = self.classes_[(found > 0).astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled rows, so that cross-validation can be given unlabelled ones too."""
        predicted, y = self.predict(X), column_or_1d(np.array(y, dtype=object))
        known = ~pd.isna(y)
        known[known] = [value not in (-1, "-1") or value in self.classes_.tolist() for value in y[known].tolist()]
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(predicted[known] == y[known], weights=weights)) if known.any() else math.nan


class SMKMClassifier(_SemiSupervised):
    """Semi-supervised Maximum K-Min. A float `k` is a share of the unlabelled rows.

    `c="auto"` is 1, or half the largest bounded C if that is less. `heuristic="auto"` proves the optimum for up to
    60 unlabelled rows.
    """

    def __init__(
        self,
        c: float | str = "auto",
        k: float = 0.2,
        *,
        balance: float | str | None = None,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: int = 3,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.c, self.k, self.balance, self.heuristic, self.random_state = c, k, balance, heuristic, random_state
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _problem(self, data: Dataset, weight: float) -> Problem:
        if not weight:
            return SMKM(data, 0.0, k=1, **self._kernel())
        count = int((data.y == 0).sum())
        k = count_of(self.k, count, count)
        c: Any = min(1.0, min((data.y > 0).sum(), (data.y < 0).sum()) / (2 * max(k, 1))) if self.c == "auto" else self.c
        return SMKM(data, c, k=k, balance=self.balance, **self._kernel())


class S3VMClassifier(_SemiSupervised):
    """The semi-supervised SVM. `heuristic="auto"` tries for a proof on up to 2,000 rows, if the norm is 2."""

    def __init__(
        self,
        c1: float = 1.0,
        c2: float = 1.0,
        *,
        balance: float | str | None = None,
        norm: int = 2,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: int = 3,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.c1, self.c2, self.balance, self.norm = c1, c2, balance, norm
        self.heuristic, self.random_state = heuristic, random_state
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _problem(self, data: Dataset, weight: float) -> Problem:
        return S3VM(data, self.c1, weight * self.c2, self.balance if weight else None, norm=self.norm, **self._kernel())

    def _too_large_to_prove(self, signs: np.ndarray) -> bool:
        return len(signs) > SEARCH_UP_TO if self.norm == 2 else super()._too_large_to_prove(signs)


class L2S3VMClassifier(_SemiSupervised):
    """The semi-supervised SVM with the squared hinge. `heuristic="auto"` tries for a proof on up to 300 rows."""

    def __init__(
        self,
        c1: float = 1.0,
        c2: float | None = None,
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        no_balance: bool = False,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.c1, self.c2, self.no_balance = c1, c2, no_balance
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.heuristic, self.random_state = heuristic, random_state
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _problem(self, data: Dataset, weight: float) -> Problem:
        if not weight:
            return L2S3VM(data, self.c1, NEXT_TO_NOTHING * self.c1, no_balance=True, **self._kernel())
        return L2S3VM(data, self.c1, self.c2, no_balance=self.no_balance, **self._kernel())

    def _too_large_to_prove(self, signs: np.ndarray) -> bool:
        return len(signs) > SDP_UP_TO
