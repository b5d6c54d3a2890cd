"""The models as scikit-learn estimators. After `fit`, each has `problem_`, `solution_` and the Pyomo `model_`."""

import math
import numbers
import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .api import family_of, solve
from .clock import Ending
from .core.problem import Problem
from .data import Dataset, from_arrays
from .errors import InputError, SolverError
from .families.clustering.family import EXACT_UP_TO
from .families.clustering.problem import MMC
from .families.kmin.problem import LMKM, NMKM
from .families.semisupervised.s3vm import S3VM
from .families.semisupervised.smkm import SMKM

__all__ = ["LinearMKMClassifier", "MaxMarginClustering", "NMKMClassifier", "S3VMClassifier", "SMKMClassifier"]
EXACT_UNLABELLED = 60


def _count(k: Any, whole: int, most: int) -> Any:
    """An integer K as it is; a float as that share of `whole`, held to the largest K that works."""
    if isinstance(k, numbers.Integral) or not isinstance(k, numbers.Real):
        return k
    if not 0 < float(k) <= 1:
        raise InputError(f"k must be a whole number, or a fraction above 0 and at most 1; got {k}")
    return int(np.clip(round(float(k) * whole), 1, max(1, most)))


class _Estimator(BaseEstimator):
    solver: str | None
    formulation: str | None
    time_limit: float | None

    def _solve(self, problem: Problem, **options: Any) -> None:
        solution = solve(problem, self.formulation, solver=self.solver, time_limit=self.time_limit, **options)
        if solution.classifier is None:
            raise SolverError(f"no solution was found: the status is {solution.status}. {' '.join(solution.warnings)}")
        if solution.ending is Ending.CTRL_C:
            raise KeyboardInterrupt  # or a grid search would go on
        for message in solution.warnings[len(problem.warnings) :]:
            warnings.warn(
                message, ConvergenceWarning if solution.ending is not Ending.FINISHED else UserWarning, stacklevel=3
            )
        self.problem_, self.solution_ = problem, solution

    def _heuristic(self, choice: bool | str, large: bool) -> bool:
        return large and not (self.solver or self.formulation) if choice == "auto" else bool(choice)

    @property
    def model_(self) -> Any:
        """The model that was solved. If the route needed none, one is built."""
        check_is_fitted(self)
        if self.solution_.model is None:
            self.solution_.model = family_of(self.problem_).model_at(self.problem_, self.solution_.point)
        return self.solution_.model

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        assert self.solution_.classifier is not None
        return self.solution_.classifier(validate_data(self, X, reset=False, dtype=float))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        return tags


def _signs(y: np.ndarray, semi_supervised: bool) -> tuple[np.ndarray, np.ndarray]:
    """The two classes, and y as ±1 with 0 for unlabelled rows. In a -1/+1 target, -1 is a class."""
    marked = np.array([value in (-1, "-1") for value in y.tolist()]) & semi_supervised
    if marked.any() and len(set(y[~marked].tolist())) == 1:
        warnings.warn(
            "y holds -1 and one other value, so -1 is taken as a class and no row as unlabelled. To mark unlabelled "
            "rows with -1, call the classes 0 and 1.",
            UserWarning,
            stacklevel=4,
        )
        marked[:] = False
    known = np.array(y[~marked].tolist()) if marked.any() else y
    check_classification_targets(known)
    if type_of_target(known, input_name="y", raise_unknown=True) != "binary":
        raise InputError("Only binary classification is supported. For more classes, use OneVsRestClassifier.")
    if len(classes := np.unique(known)) < 2:
        raise InputError(f"two classes are needed, but the labelled rows have {len(classes)} class")
    signs = np.zeros(len(y), int)
    signs[~marked] = np.where(known == classes[1], 1, -1)
    return classes, signs


def _dataset(x: np.ndarray, signs: np.ndarray) -> Dataset:
    return from_arrays(x, np.where(signs == 0, np.nan, signs))


class _Classifier(ClassifierMixin, _Estimator):
    def _read(self, X: Any, y: Any, semi_supervised: bool = False) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=float)
        self.classes_, signs = _signs(y, semi_supervised)
        return X, signs

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) >= 0
        return self.classes_[positive.astype(int)]

    def _keep_weights(self) -> None:
        assert self.solution_.classifier is not None
        self.coef_, self.intercept_ = (
            self.solution_.classifier.weights[None],
            np.array([self.solution_.classifier.bias]),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _worst(k: Any, signs: np.ndarray) -> Any:
    return _count(k, len(signs), 2 * min((signs > 0).sum(), (signs < 0).sum()))


class NMKMClassifier(_Classifier):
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

    def fit(self, X: Any, y: Any) -> "NMKMClassifier":
        x, signs = self._read(X, y)
        k = _worst(self.k, signs)
        self._solve(
            NMKM(_dataset(x, signs), k, self.kernel, self.gamma, self.degree, self.neighbours, self.nonnegative)
        )
        return self


class LinearMKMClassifier(_Classifier):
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

    def fit(self, X: Any, y: Any) -> "LinearMKMClassifier":
        x, signs = self._read(X, y)
        self._solve(LMKM(_dataset(x, signs), _worst(self.k, signs)))
        self._keep_weights()
        return self


class _SemiSupervised(_Classifier):
    heuristic: bool | str
    random_state: int | None

    def _problem(self, data: Dataset, weight: float) -> Problem:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Any:
        """-1 in `y` marks an unlabelled row. `transduction_` then has a label for every training row."""
        x, signs = self._read(X, y, semi_supervised=True)
        if signs.all():  # the problem needs an unlabelled row, so it gets one that carries no weight
            problem = self._problem(_dataset(np.vstack([x, x[:1]]), np.append(signs, 0)), 0.0)
        else:
            problem = self._problem(_dataset(x, signs), 1.0)
        large = int((signs == 0).sum()) > EXACT_UNLABELLED
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=self.random_state or 0)
        self._keep_weights()
        assert self.solution_.point is not None
        found = np.where(signs != 0, signs, problem.predictions(self.solution_.point)[: len(signs)])
        self.transduction_ = self.classes_[(found > 0).astype(int)]
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled rows, so that cross-validation can be given unlabelled ones too."""
        predicted, y = self.predict(X), column_or_1d(y)
        known = np.array([value not in (-1, "-1") or value in self.classes_.tolist() for value in y.tolist()])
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
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.c, self.k, self.balance, self.heuristic, self.random_state = c, k, balance, heuristic, random_state
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _problem(self, data: Dataset, weight: float) -> Problem:
        if not weight:
            return SMKM(data, 0.0, k=1)
        count = int((data.y == 0).sum())
        k = _count(self.k, count, count)
        c: Any = min(1.0, min((data.y > 0).sum(), (data.y < 0).sum()) / (2 * max(k, 1))) if self.c == "auto" else self.c
        return SMKM(data, c, k=k, balance=self.balance)


class S3VMClassifier(_SemiSupervised):
    """The semi-supervised SVM. `heuristic="auto"` proves the optimum for up to 60 unlabelled rows."""

    def __init__(
        self,
        c1: float = 1.0,
        c2: float = 1.0,
        *,
        balance: float | str | None = None,
        norm: int = 2,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.c1, self.c2, self.balance, self.norm = c1, c2, balance, norm
        self.heuristic, self.random_state = heuristic, random_state
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _problem(self, data: Dataset, weight: float) -> Problem:
        return S3VM(data, self.c1, weight * self.c2, self.balance if weight else None, norm=self.norm)


class MaxMarginClustering(ClusterMixin, _Estimator):
    """Two clusters with the widest margin. `heuristic="auto"` proves the optimum for up to 20 free points.

    As in all of scikit-learn's clusterers, `y` is ignored. Known labels go in `labels`, with -1 for the unknown.
    """

    def __init__(
        self,
        c: float = 10.0,
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        balance: float | str | None = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.c, self.kernel, self.gamma, self.degree, self.balance = c, kernel, gamma, degree, balance
        self.heuristic, self.random_state = heuristic, random_state
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def fit(self, X: Any, y: Any = None, labels: Any = None) -> "MaxMarginClustering":
        x = validate_data(self, X, dtype=float, ensure_min_samples=2)
        given = np.full(len(x), -1) if labels is None else column_or_1d(labels)
        if len(given) != len(x) or not set(given.tolist()) <= {-1, 0, 1} or set(given.tolist()) == {-1, 1}:
            raise InputError("`labels` needs 0, 1 or -1 for each row, where -1 is unknown; a -1/+1 target is ambiguous")
        signs = np.where(given < 0, 0, 2 * given - 1)
        problem = MMC(_dataset(x, signs), self.c, self.kernel, self.gamma, self.degree, self.balance)
        large = int((problem.data.y == 0).sum()) > EXACT_UP_TO
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=self.random_state or 0)
        assert self.solution_.point is not None
        self.labels_ = (problem.predictions(self.solution_.point) > 0).astype(int)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each new point: its side of the margin."""
        return (self.decision_function(X) >= 0).astype(int)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean hinge loss of each point on its own side, so that a wider margin scores higher."""
        return -float(np.maximum(0, 1 - np.abs(self.decision_function(X))).mean())
