"""What the estimators share: their input and their solve."""

import numbers
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..api import solve
from ..clock import Ending
from ..core.problem import Problem
from ..core.solving.by_model import model_at
from ..data import Dataset, from_arrays
from ..errors import InputError, SolverError
from ..limits import ROUNDING, require

SEARCH_UP_TO = 2000  # rows, for which `heuristic="auto"` lets the search try for a proof
SHARE_DIGITS = 5  # to which a share of the rows is taken, so that a weight's last digits cannot tip its rounding
FEATURES = {"dtype": float, "accept_sparse": "csr"}
Seed = int | np.random.RandomState | None
Positives = int | str | tuple[int, int] | None


def count_of(k: float, whole: float, most: float) -> int:
    """An integer K as it is; a float as that share of `whole`, held to the largest K that works."""
    if isinstance(k, numbers.Integral) or not isinstance(k, numbers.Real):
        return k  # type: ignore[return-value]  # the problem refuses what is no number
    if not 0 < k <= 1:
        raise InputError(f"k must be a whole number, or a fraction above 0 and at most 1; got {k}")
    return int(np.clip(round(round(k * whole, SHARE_DIGITS)), 1, max(1, most * (1 + ROUNDING))))


def dense(x: np.ndarray | sparse.csr_array) -> np.ndarray:
    if isinstance(x, np.ndarray):
        return x
    require("MKM_MAX_CELLS", x.shape[0] * x.shape[1], "the dense features would have {} cells")
    return x.toarray()


def seed_of(random_state: Seed) -> int:
    if random_state is None or isinstance(random_state, numbers.Integral):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def dataset(x: np.ndarray, signs: np.ndarray, weights: np.ndarray | None = None) -> Dataset:
    return from_arrays(x, np.where(signs == 0, np.nan, signs), sample_weight=weights)


def weights_of(sample_weight: ArrayLike | None, x: np.ndarray) -> np.ndarray | None:
    """Checked as a `Dataset` checks them. One number stands for all rows."""
    if sample_weight is None:
        return None
    given = np.asarray(sample_weight)
    weights = from_arrays(x[:, :1], sample_weight=given if given.ndim else np.full(len(x), given)).sample_weight
    if weights is None or not weights.any():
        raise InputError("every row has a weight of zero")
    return weights


def forget_fit(estimator: BaseEstimator) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_") and not name.startswith("_")]:
        delattr(estimator, name)


class Estimator(BaseEstimator):
    solver: str | None
    formulation: str | None
    time_limit: float | None

    def _solve(self, problem: Problem, heuristic: bool = False, seed: int = 0) -> None:
        solution = solve(
            problem, self.formulation, solver=self.solver, time_limit=self.time_limit, heuristic=heuristic, seed=seed
        )
        if solution.classifier is None:
            raise SolverError(f"no solution was found: the status is {solution.status}. {' '.join(solution.warnings)}")
        if solution.ending is Ending.CTRL_C:
            raise KeyboardInterrupt  # or a grid search would go on
        self.problem_ = problem
        self.solution_ = solution

    def _warn(self) -> None:
        """Pass on what the solutions that were kept have to say."""
        for each in getattr(self, "estimators_", [self]):
            kind = UserWarning if each.solution_.ending is Ending.FINISHED else ConvergenceWarning
            for message in each.solution_.warnings[len(each.problem_.warnings) :]:
                warnings.warn(message, kind, stacklevel=3)

    def _heuristic(self, choice: bool | str, large: bool) -> bool:
        return large and not (self.solver or self.formulation) if choice == "auto" else bool(choice)

    def _new_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return dense(validate_data(self, X, reset=False, **FEATURES))

    @property
    def model_(self) -> Any:
        """The model that was solved. If the method needed none, one is built."""
        check_is_fitted(self)
        if hasattr(self, "estimators_"):
            raise AttributeError("with more than two classes, each of `estimators_` has its own `model_`")
        if self.solution_.model is None:
            self.solution_.model = model_at(self.problem_, self.solution_.point)
        return self.solution_.model

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        x = self._new_rows(X)
        assert self.solution_.classifier is not None
        return self.solution_.classifier(x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        tags.input_tags.sparse = True
        return tags
