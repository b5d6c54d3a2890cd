"""Maximum margin clustering."""

from typing import Any

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import column_or_1d, validate_data

from ..errors import InputError
from ..families.clustering.problem import MMC
from .base import FEATURES, SEARCH_UP_TO, Estimator, dataset, dense, seed_of


class MaxMarginClustering(ClusterMixin, Estimator):
    """Two clusters with the widest margin. `heuristic="auto"` tries for a proof on up to 2,000 points.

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
        random_state: Any = 0,
    ) -> None:
        self.c, self.kernel, self.gamma, self.degree, self.balance = c, kernel, gamma, degree, balance
        self.heuristic, self.random_state = heuristic, random_state
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def fit(self, X: Any, y: Any = None, labels: Any = None) -> "MaxMarginClustering":
        x = dense(validate_data(self, X, ensure_min_samples=2, **FEATURES))
        given = np.full(len(x), -1) if labels is None else column_or_1d(labels)
        if len(given) != len(x) or not set(given.tolist()) <= {-1, 0, 1} or set(given.tolist()) == {-1, 1}:
            raise InputError("`labels` needs 0, 1 or -1 for each row, where -1 is unknown; a -1/+1 target is ambiguous")
        signs = np.where(given < 0, 0, 2 * given - 1)
        problem = MMC(dataset(x, signs), self.c, self.kernel, self.gamma, self.degree, self.balance)
        large = len(x) > SEARCH_UP_TO
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=seed_of(self.random_state))
        assert self.solution_.point is not None
        self.labels_ = (problem.predictions(self.solution_.point) > 0).astype(int)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each new point: its side of the margin."""
        return (self.decision_function(X) >= 0).astype(int)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the mean hinge loss of each point on its own side, so that a wider margin scores higher."""
        return -float(np.average(np.maximum(0, 1 - np.abs(self.decision_function(X))), weights=sample_weight))
