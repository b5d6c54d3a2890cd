"""Maximum margin clustering."""

import numbers
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from ..data import Dataset
from ..data.formats.frames import label_cells
from ..data.similarity import Kernel
from ..data.unlabelled import could_mark
from ..errors import InputError
from ..families.clustering.problem import MMC
from ..families.common.kernels import similarity_of
from .base import FEATURES, SEARCH_UP_TO, Estimator, Positives, Seed, dataset, dense, forget_fit, seed_of, weights_of
from .resampling import links_among

SMALLEST = 0.7  # each side of a split gets this share of an even cluster; with two clusters, that is a balance of 30%


class _Split(NamedTuple):
    estimator: "MaxMarginClustering"
    cost: float  # its objective for each point


def _signs(labels: ArrayLike | None, count: int) -> np.ndarray:
    """±1 for the rows whose cluster is given, and 0 for the others."""
    cells = [""] * count if labels is None else label_cells(labels)
    sign_of = {"0": -1, "False": -1, "1": 1, "True": 1} | {cell: 0 for cell in set(cells) if could_mark(cell, "-1")}
    if len(cells) != count or not set(cells) <= sign_of.keys() or set(cells) - {""} == {"-1", "1"}:
        raise InputError("`labels` needs 0, 1 or -1 for each row, where -1 is unknown; a -1/+1 target is ambiguous")
    return np.array([sign_of[cell] for cell in cells])


class MaxMarginClustering(ClusterMixin, Estimator):
    """Clusters with the widest margin between them.

    For more than two, one cluster after another is split in two: always the one whose split costs least for each point.
    Each split is a problem of its own, in `estimators_`, and can be proven optimal. The clustering as a whole is not.

    Args:
        c: The weight of the points inside the margin.
        n_clusters: How many clusters to find.
        kernel: `rbf`, `linear`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is `median`.
        degree: That of `poly`.
        balance: By how much the sides of a split may differ in size. Unset, each has 70% of an even cluster or more.
        positives: For two clusters, the size of cluster 1: a number, a pair, or a share such as `"40%"`.
        heuristic: Whether to do without a proof. `auto` tries for one on up to 2,000 points.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
        random_state: The heuristic's seed.
    """

    def __init__(
        self,
        c: float = 10.0,
        *,
        n_clusters: int = 2,
        kernel: Kernel = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        balance: float | str | None = None,
        positives: Positives = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.c = c
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.balance = balance
        self.positives = positives
        self.heuristic = heuristic
        self.solver = solver
        self.formulation = formulation
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        labels: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        links: object = None,
    ) -> Self:
        """Cluster the rows. Afterwards `labels_` has the cluster of each.

        Args:
            X: The features, a row for each point.
            y: Ignored, as in all of scikit-learn's clusterers.
            labels: For two clusters, those that are known: 0 or 1, and -1, None or NaN for the others.
            sample_weight: A weight for each row.
            links: For two clusters, triples `(i, j, "same")` or `(i, j, "different")`, with rows counted from 0.
                Or a group for each row, which cross-validation needs: 0 for none, and g and -g for different clusters.

        Returns:
            This estimator.
        """
        forget_fit(self)
        x = dense(validate_data(self, X, ensure_min_samples=2, **FEATURES))
        signs = _signs(labels, len(x))
        weights = weights_of(sample_weight, x)
        links = links_among(links, len(x))
        names_are_free = self.n_clusters == 2 and not signs.any() and self.positives is None
        if names_are_free and weights is not None and np.ptp(weights):
            signs[np.where(weights > 0, x[:, 0], np.inf).argmin()] = 1  # a name that no order of the rows changes
        data = dataset(x, signs, weights)
        most = len(x) if weights is None else np.count_nonzero(weights)
        if not isinstance(self.n_clusters, numbers.Integral) or not 1 <= self.n_clusters <= most:
            raise InputError(f"`n_clusters` must be a whole number from 1 to {most}; got {self.n_clusters}")
        if self.n_clusters == 2:
            self._fit_two(data, links)
        elif labels is not None or links is not None or self.positives is not None:
            raise InputError(f"`labels`, `links` and `positives` need two clusters, not {self.n_clusters}")
        else:
            self._fit_splits(data)
        self._warn()
        return self

    def _fit_two(self, data: Dataset, links: object = None) -> None:
        problem = MMC(
            data, self.c, self.kernel, self.gamma, self.degree, self.balance, links=links, positives=self.positives
        )
        large = len(data) > SEARCH_UP_TO
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=seed_of(self.random_state))
        assert self.solution_.point is not None and self.solution_.classifier is not None
        self.n_features_in_ = data.x.shape[1]
        self.labels_ = (self.solution_.classifier(data.x) >= 0).astype(int)
        self.labels_[np.isin(data.rows, problem.data.rows)] = problem.predictions(self.solution_.point) > 0

    def _split(self, data: Dataset, gamma: float, even_size: float) -> _Split | None:
        sizes = np.ones(len(data)) if data.sample_weight is None else data.sample_weight
        if np.count_nonzero(sizes) < 2:
            return None
        least = SMALLEST * min(sizes.sum() / 2, even_size)
        balance = max(sizes.sum() - 2 * least, sizes.max()) if self.balance is None else self.balance
        split = clone(self).set_params(n_clusters=2, gamma=gamma, balance=balance)
        split._fit_two(data)
        return _Split(split, split.solution_.objective / sizes.sum())

    def _fit_splits(self, data: Dataset) -> None:
        """All splits have one kernel, so that their costs can be compared."""
        width = "median" if self.gamma is None and self.kernel == "rbf" else self.gamma
        gamma = similarity_of(data, self.kernel, width, 1).gamma
        even_size = (len(data) if data.sample_weight is None else data.sample_weight.sum()) / self.n_clusters
        self.labels_ = np.zeros(len(data), int)
        self.estimators_: list[MaxMarginClustering] = []
        self.parents_: list[int] = []
        tried: dict[int, _Split | None] = {}
        for new in range(1, self.n_clusters):
            for cluster in set(range(new)) - tried.keys():
                tried[cluster] = self._split(data.take(self.labels_ == cluster), gamma, even_size)
            _, parent, split = min((split.cost, cluster, split) for cluster, split in tried.items() if split)
            self.labels_[np.flatnonzero(self.labels_ == parent)[split.estimator.labels_ == 1]] = new
            self.estimators_.append(split.estimator)
            self.parents_.append(parent)
            del tried[parent]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """f at each row of `X`. For more clusters, a column for each, with the least margin on the way to it."""
        check_is_fitted(self)
        if not hasattr(self, "estimators_"):
            return super().decision_function(X)
        x = self._new_rows(X)
        margins = np.full((len(x), len(self.parents_) + 1), np.inf if self.parents_ else 1.0)
        for new, (parent, split) in enumerate(zip(self.parents_, self.estimators_), 1):
            f = split.decision_function(x)
            margins[:, new] = np.minimum(margins[:, parent], f)
            margins[:, parent] = np.minimum(margins[:, parent], -f)
        return margins

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of each row of `X`: its side of each margin."""
        scores = self.decision_function(X)
        return (scores >= 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the mean hinge loss of each row of `X` on its own side, so that a wider margin scores higher."""
        scores = self.decision_function(X)
        margins = np.abs(scores) if scores.ndim == 1 else scores.max(axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return -float(np.average(np.maximum(0, 1 - margins), weights=weights))
