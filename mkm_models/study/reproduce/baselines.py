"""Model selection for the experiments, with the same folds and tie rule for our models and for scikit-learn's."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from ...api import family_named
from ...data import Dataset
from ..tuning import Grid, Keywords, best_of, bounded_points, score_fold

Scorer = Callable[[Dataset, Grid], list[float]]
MOST_ITERATIONS = 200_000  # LIBSVM needs minutes at C = 2^20 on overlapping classes, where it never wins


def choose_ours(model: str, data: Dataset, grid: Grid, folds: list[np.ndarray], **options: object) -> Keywords:
    points = bounded_points(model, data, grid)
    scores = [score_fold(family_named(model), data, held, points, options)["scores"] for held in folds]
    best, _ = best_of(scores)
    return points[best]


def svm_scores(data: Dataset, grid: Grid) -> list[float]:
    """LIBSVM's accuracy on the test set at each grid point, trained on the labelled rows."""
    assert data.test is not None
    x = data.x[data.y != 0]
    y = data.y[data.y != 0]
    scores = []
    gamma = None
    for point in grid:
        if point["gamma"] != gamma:
            gamma = point["gamma"]
            train = rbf_kernel(x, gamma=gamma)
            test = rbf_kernel(data.test.x, x, gamma=gamma)
        with warnings.catch_warnings(action="ignore"):
            machine = SVC(C=point["c"], kernel="precomputed", max_iter=MOST_ITERATIONS).fit(train, y)
        scores.append(float((machine.predict(test) == data.test.truth).mean()))
    return scores


def logistic_scores(data: Dataset, grid: Grid) -> list[float]:
    assert data.test is not None
    with warnings.catch_warnings(action="ignore"):
        fitted = [LogisticRegression(C=point["c"], solver="liblinear").fit(data.x, data.y) for point in grid]
    return [float((model.predict(data.test.x) == data.test.truth).mean()) for model in fitted]


def tuned(scorer: Scorer, data: Dataset, grid: Grid, folds: list[np.ndarray]) -> tuple[float, Keywords]:
    """The test accuracy at the grid point that cross-validation chooses, and that point."""
    best = grid[best_of([scorer(data.holding_out(held), grid) for held in folds])[0]]
    return scorer(data, [best])[0], best
