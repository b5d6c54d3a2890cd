"""`AutoS3VMClassifier`: the sample, the vote, and the probabilities."""

import math
import sys
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ...clock import CUBES_A_SECOND, Clock
from ...core.parameters import is_number
from ...core.problem import CHUNK
from ...core.solution import Solution
from ...errors import InputError
from ..base import FEATURES, forget_fit, seed_of
from ..targets import UNLABELLED, gaps_marked, labelled_accuracy, places_of
from .kernels import RECIPES, Kernel
from .members import Member, Trial, alternate, trial
from .space import Space

MOST_ROWS, FEWEST_ROWS, LABELLED_SHARE = 3000, 200, 0.6  # of the sample, whatever the time; and of it, at most
CUBES, CELLS_A_SECOND = 6, 5e6  # what a fit costs in N³; and the pairs of rows that prediction gets through
TRIALS_SHARE, FITS_SHARE = 0.55, 0.6  # of the time left
SHARPNESS = 0.25  # a kernel's weight is its loss to the power of minus this, times the labels
MOST_KERNELS, LEAST_WEIGHT = 4, 0.02
TEMPERATURES = (1e-3, 30.0)  # the range of the factor from scores to log-odds
WITH_GAPS = FEATURES | {"ensure_all_finite": "allow-nan"}


def _sample(places: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The rows to train on, the labelled ones first. Too many of these are thinned in proportion to their classes."""
    known, others = np.flatnonzero(places != UNLABELLED), np.flatnonzero(places == UNLABELLED)
    if len(known) > (room := max(size - len(others), int(LABELLED_SHARE * size))):
        members = [rng.permutation(known[places[known] == at]) for at in range(places.max() + 1)]
        known = np.concatenate([rows[: math.ceil(room * len(rows) / len(known))] for rows in members])
    return np.concatenate([known, np.sort(rng.permutation(others)[: max(0, size - len(known))])])


def _temperature(scores: np.ndarray, places: np.ndarray) -> float:
    """The factor that makes the scores' softmax fit the labels best, which are softened as in Platt's scaling."""
    doubt = 1 / (np.bincount(places)[places, None] + 2)
    wanted = np.where(places[:, None] == np.arange(scores.shape[1]), 1 - doubt, doubt / (scores.shape[1] - 1))

    def loss(factor: float) -> float:
        return -float((wanted * special.log_softmax(factor * scores, axis=1)).sum())

    return float(optimize.minimize_scalar(loss, bounds=TEMPERATURES, method="bounded").x)


class AutoS3VMClassifier(ClassifierMixin, BaseEstimator):
    """Learns from a few labelled rows and many unlabelled ones, with nothing to set.

    It scales the columns, and tries seven kernels by leaving out one labelled row at a time. The best few each get a
    semi-supervised SVM for every class, and these vote. It takes gaps (NaN), and sparse input of any width. Of more
    than 3,000 rows it trains on a sample.

    Args:
        unlabelled_weight: How much all unlabelled rows weigh together, as a share of the labelled ones.
        time_limit: Seconds for the whole of `fit`. With less time it trains on fewer rows, and tries fewer kernels.
        verbose: True reports progress on standard error. A function is called with each report.
        random_state: The seed of the sample.

    Attributes:
        transduction_: A class for every training row.
        label_distributions_: Each training row's probability of each class.
        kernels_: Each kernel's share of the vote.
        members_: The problems behind the vote, the weightiest first. Each has a `problem`, `solution` and `model`.
        rows_: The rows that they were trained on.

    Example:
        ```python
        from sklearn.datasets import make_moons
        from mkm_models.estimators import AutoS3VMClassifier

        X, truth = make_moons(300, noise=0.05, random_state=0)
        y = [label if row < 10 else -1 for row, label in enumerate(truth)]
        assert (AutoS3VMClassifier().fit(X, y).transduction_ == truth).mean() > 0.95
        ```
    """

    semi_supervised = True

    def __init__(
        self,
        *,
        unlabelled_weight: float = 0.3,
        time_limit: float | None = None,
        verbose: bool | Callable[[str], None] = False,
        random_state: Any = 0,
    ) -> None:
        self.unlabelled_weight, self.time_limit = unlabelled_weight, time_limit
        self.verbose, self.random_state = verbose, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _say(self, stage: str) -> None:
        if callable(self.verbose):
            self.verbose(stage)
        elif self.verbose:
            print(stage, file=sys.stderr)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows of `X`. In `y`, an unlabelled row has -1, None or NaN. Returns this estimator."""
        forget_fit(self)
        for name, value in {"unlabelled_weight": self.unlabelled_weight, "time_limit": self.time_limit or 0}.items():
            if not is_number(value) or not 0 <= value < math.inf:
                raise InputError(f"`{name}` must be a number of at least 0; got {value}")
        clock, (X, y) = Clock(self.time_limit), validate_data(self, X, gaps_marked(y), **WITH_GAPS)
        self.classes_, places = places_of(y, semi_supervised=True)
        in_time = min((clock.remaining * CUBES_A_SECOND / CUBES) ** (1 / 3), clock.remaining * CELLS_A_SECOND / len(y))
        size = int(np.clip(in_time, FEWEST_ROWS, MOST_ROWS))
        self.rows_ = _sample(places, size, np.random.default_rng(seed_of(self.random_state)))
        self._say("scaling the columns")
        self._space = Space(X[self.rows_])
        if not self._fit_members(self._space(X[self.rows_]), places[self.rows_], clock) or size < min(
            len(y), MOST_ROWS
        ):
            message = (
                f"to keep to the time limit, it trained on {len(self.rows_)} rows with {len(self.kernels_)} kernels"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._say("labelling the rows")
        known, self.label_distributions_ = places != UNLABELLED, special.softmax(self._log_odds(X), axis=1)
        self.label_distributions_[known] = np.eye(len(self.classes_))[places[known]]
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        return self

    def _trials(self, points: np.ndarray, targets: np.ndarray, clock: Clock) -> list[tuple[Trial, np.ndarray]]:
        """The best few, the best first, each with its matrix."""
        found: list[tuple[Trial, np.ndarray]] = []
        self.kernels_: dict[str, float] = {}
        for recipe in RECIPES:
            if found and clock.expired:
                break
            self._say(f"trying the kernel {len(self.kernels_) + 1} of {len(RECIPES)}: {recipe.name}")
            matrix, self.kernels_[recipe.name] = (kernel := Kernel(recipe, points)).fitted(), 0.0
            found.append((trial(kernel, matrix[: len(targets), : len(targets)], targets), matrix))
            found = sorted(found, key=lambda pair: pair[0].loss)[:MOST_KERNELS]
        return found

    def _fit_members(self, points: np.ndarray, places: np.ndarray, clock: Clock) -> bool:
        """Returns whether there was time for all of it."""
        labels = places[places != UNLABELLED]
        targets = np.where(labels[:, None] == np.arange(len(self.classes_)), 1.0, -1.0)
        found = self._trials(points, targets, clock.share(TRIALS_SHARE))
        votes = special.softmax([-SHARPNESS * len(labels) * math.log(tried.loss) for tried, _ in found])
        votes = votes[votes >= LEAST_WEIGHT] / votes[votes >= LEAST_WEIGHT].sum()
        self.members_, self._votes, fitting = list[Member](), [], clock.share(FITS_SHARE)
        left_out, before, after = np.zeros(targets.shape), 0.0, 0.0
        for vote, (tried, matrix) in zip(votes.tolist(), found):
            self._say(f"fitting the S3VM with the kernel {tried.kernel.recipe.name}")
            share = 0.0 if fitting.expired else self.unlabelled_weight
            weights = alternate(matrix, tried, targets, share, fitting)
            self.kernels_[tried.kernel.recipe.name] = vote
            self._votes.append((tried.kernel, vote * weights))
            for at in range(len(self.classes_))[len(self.classes_) == 2 :]:
                signs = np.append(targets[:, at], np.zeros(len(points) - len(labels)))
                label, alpha = self.classes_.tolist()[at], weights[:, at]
                self.members_.append(Member(tried.kernel, label, vote, tried.ridge, share, points, signs, alpha))
            left_out += vote * tried.left_out
            before, after = before + vote * matrix[:, : len(labels)] @ tried.weights, after + vote * matrix @ weights
        # Only the scores of rows that were left out are honest. The S3VM spreads the scores, which adds no certainty.
        spread = np.std(after) / np.std(before) if np.std(before) > 0 else 1.0
        self._temperature = _temperature(left_out, labels) / max(spread, 1.0)
        return len(self.kernels_) == len(RECIPES) and not fitting.expired

    def _log_odds(self, X: Any) -> np.ndarray:
        parts = (self._space(X[at : at + CHUNK]) for at in range(0, X.shape[0], CHUNK))
        return self._temperature * np.vstack(
            [sum(kernel(x) @ weights for kernel, weights in self._votes) for x in parts]
        )

    def _checked_log_odds(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._log_odds(validate_data(self, X, reset=False, **WITH_GAPS))

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of the later class at each row of `X`. With more than two classes, a score for each."""
        scores = self._checked_log_odds(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability at each row of `X`, calibrated on the labelled rows alone."""
        return special.softmax(self._checked_log_odds(X), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of `X`."""
        scores = self._checked_log_odds(X)
        return self.classes_[scores.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled rows of `X` and `y`, so that cross-validation can be given unlabelled ones."""
        return labelled_accuracy(self.predict(X), y, self.classes_, sample_weight)

    @property
    def solution_(self) -> Solution:
        """That of the weightiest member."""
        check_is_fitted(self)
        return self.members_[0].solution

    @property
    def problem_(self) -> Any:
        """That of the weightiest member."""
        return self.solution_.problem

    @property
    def model_(self) -> Any:
        """That of the weightiest member."""
        return self.solution_.model
