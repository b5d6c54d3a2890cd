"""What the estimators share: their input, their solve, and more than two classes."""

import numbers
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..api import solve
from ..clock import Ending
from ..core.by_model import model_at
from ..core.problem import Problem
from ..data import Dataset, from_arrays
from ..errors import InputError, SolverError
from ..limits import require

UNLABELLED = -1
SEARCH_UP_TO = 2000  # rows, for which `heuristic="auto"` lets the search try for a proof
FEATURES: dict[str, Any] = {"dtype": float, "accept_sparse": "csr"}


def count_of(k: Any, whole: int, most: int) -> Any:
    """An integer K as it is; a float as that share of `whole`, held to the largest K that works."""
    if isinstance(k, numbers.Integral) or not isinstance(k, numbers.Real):
        return k
    if not 0 < float(k) <= 1:
        raise InputError(f"k must be a whole number, or a fraction above 0 and at most 1; got {k}")
    return int(np.clip(round(float(k) * whole), 1, max(1, most)))


def dense(x: Any) -> np.ndarray:
    if not sparse.issparse(x):
        return x
    require("MKM_MAX_CELLS", x.shape[0] * x.shape[1], "the dense features would have {} cells")
    return x.toarray()


def seed_of(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, numbers.Integral):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def dataset(x: np.ndarray, signs: np.ndarray) -> Dataset:
    return from_arrays(x, np.where(signs == 0, np.nan, signs))


class Estimator(BaseEstimator):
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
        """The model that was solved. If the method needed none, one is built."""
        check_is_fitted(self)
        if hasattr(self, "estimators_"):
            raise AttributeError("with more than two classes, each of `estimators_` has its own `model_`")
        if self.solution_.model is None:
            self.solution_.model = model_at(self.problem_, self.solution_.point)
        return self.solution_.model

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        assert self.solution_.classifier is not None
        return self.solution_.classifier(dense(validate_data(self, X, reset=False, **FEATURES)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        tags.input_tags.sparse = True
        return tags


class _Gap:
    """Stands for None or NaN among the labels, which scikit-learn's validation refuses."""


def _gaps_marked(y: Any) -> Any:
    import pandas as pd

    if y is None or sparse.issparse(y):
        return y
    labels = np.array(np.asarray(y) if hasattr(y, "__array__") else y, dtype=object)
    gaps = pd.isna(labels)
    if not np.any(gaps) or np.all(gaps):
        return y
    labels[gaps] = _Gap
    return labels


def _places(y: np.ndarray, semi_supervised: bool) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's place among them, or UNLABELLED. In a -1/+1 target, -1 is a class."""
    marked = np.array([value in (-1, "-1") for value in y.tolist()]) & semi_supervised
    gaps = np.array([value is _Gap for value in y.tolist()])
    if marked.any() and len(set(y[~marked & ~gaps].tolist())) == 1 and gaps.any():
        marked[:] = False
    if marked.any() and len(set(y[~marked].tolist())) == 1:
        warnings.warn(
            "y holds -1 and one other value, so -1 is taken as a class and no row as unlabelled. To mark unlabelled "
            "rows with -1, call the classes 0 and 1.",
            UserWarning,
            stacklevel=4,
        )
        marked[:] = False
    marked |= gaps
    known = np.array(y[~marked].tolist()) if marked.any() else y
    check_classification_targets(known)
    classes, known_places = np.unique(known, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"two classes are needed, but the labelled rows have {len(classes)} class")
    places = np.full(len(y), UNLABELLED)
    places[~marked] = known_places
    return classes, places


class Classifier(ClassifierMixin, Estimator):
    """With more than two classes, `estimators_` holds a fitted copy for each class against the rest."""

    semi_supervised = False

    def _fit_signs(self, x: np.ndarray, signs: np.ndarray) -> None:
        """Fit two classes: `signs` is ±1, or 0 for an unlabelled row."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Any:
        """For a semi-supervised model -1 marks an unlabelled row, and `transduction_` has a label for every row."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        X, y = validate_data(self, X, _gaps_marked(y) if self.semi_supervised else y, **FEATURES)
        x = dense(X)
        self.classes_, places = _places(y, self.semi_supervised)
        known = places != UNLABELLED
        if len(self.classes_) == 2:
            self._fit_signs(x, np.where(known, 2 * places - 1, 0))
            return self
        self.estimators_ = [
            clone(self).fit(x, np.where(known, places == at, UNLABELLED)) for at in range(len(self.classes_))
        ]
        if hasattr(self.estimators_[0], "coef_"):
            self.coef_ = np.vstack([each.coef_ for each in self.estimators_])
            self.intercept_ = np.concatenate([each.intercept_ for each in self.estimators_])
        if self.semi_supervised:
            self.transduction_ = self.classes_[np.where(known, places, self._scores(x).argmax(axis=1))]
        return self

    def _scores(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([each.decision_function(x) for each in self.estimators_])

    def decision_function(self, X: Any) -> np.ndarray:
        if not hasattr(self, "estimators_"):
            return super().decision_function(X)
        return self._scores(dense(validate_data(self, X, reset=False, **FEATURES)))

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[(scores >= 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def _keep_weights(self) -> None:
        found = self.solution_.classifier
        if found is not None and found.similarity is None:
            self.coef_, self.intercept_ = found.weights[None], np.array([found.bias])
