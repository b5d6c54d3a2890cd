"""`AutoS3VMClassifier`: the sample, the vote, and the probabilities."""

import math
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ...clock import CUBES_A_SECOND, Clock
from ...core.parameters import is_number
from ...core.problem import CHUNK, Problem
from ...core.solution import Solution
from ...errors import InputError
from ..base import FEATURES, Seed, forget_fit, seed_of
from ..resampling import require_stratifiable_target
from ..targets import UNLABELLED, gaps_marked, labelled_accuracy, target_of
from .kernels import RECIPES, Kernel
from .members import Member, Trial, alternate, trial
from .scaling import Matrix
from .space import Space

MOST_ROWS = 3000  # of the sample
FEWEST_ROWS = 200  # however short the time
LABELLED_SHARE = 0.6  # of the sample, at most, if there are unlabelled rows to fill it
CUBES = 6  # what a fit costs, in eigendecompositions
CELLS_A_SECOND = 5e6  # pairs of a row and a training row that prediction gets through
TRIALS_SHARE = 0.55  # of the time left
FITS_SHARE = 0.6
SHARPNESS = 0.25  # a kernel's weight is its loss to the power of minus this, times the labels
MOST_KERNELS = 4
LEAST_WEIGHT = 0.02
TEMPERATURES = (1e-3, 30.0)  # the range of the factor from scores to log-odds
WITH_GAPS = FEATURES | {"ensure_all_finite": "allow-nan"}


class _Vote(NamedTuple):
    """A kernel's part in the decision."""

    kernel: Kernel
    share: float
    weights: np.ndarray  # of the training rows, with a column for each class


def _sample(places: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The rows to train on, the labelled ones first. Too many of these are thinned in proportion to their classes."""
    known = np.flatnonzero(places != UNLABELLED)
    others = np.flatnonzero(places == UNLABELLED)
    room = max(size - len(others), int(LABELLED_SHARE * size))
    if len(known) > room:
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
        unlabelled_as: The value of y that marks an unlabelled row, where that is in doubt.
        scale: False takes the columns as they are, with no scaling and no limit on wild cells.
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
        unlabelled_as: object = None,
        scale: bool = True,
        time_limit: float | None = None,
        verbose: bool | Callable[[str], None] = False,
        random_state: Seed = 0,
    ) -> None:
        self.unlabelled_weight = unlabelled_weight
        self.unlabelled_as = unlabelled_as
        self.scale = scale
        self.time_limit = time_limit
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        require_stratifiable_target()
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags

    def _say(self, stage: str) -> None:
        if callable(self.verbose):
            self.verbose(stage)
        elif self.verbose:
            print(stage, file=sys.stderr)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows of `X`. In `y`, an unlabelled row has None, NaN or "", or else -1. Returns itself."""
        forget_fit(self)
        for name, value in {"unlabelled_weight": self.unlabelled_weight, "time_limit": self.time_limit or 0}.items():
            if not is_number(value) or not 0 <= value < math.inf:
                raise InputError(f"`{name}` must be a number of at least 0; got {value}")
        clock = Clock(self.time_limit)
        x, labels = validate_data(self, X, gaps_marked(y), **WITH_GAPS)
        self.classes_, places = target_of(labels, semi_supervised=True, unlabelled_as=self.unlabelled_as)

        rows_to_fit = (clock.remaining * CUBES_A_SECOND / CUBES) ** (1 / 3)
        rows_to_predict_from = clock.remaining * CELLS_A_SECOND / len(places)
        size = int(np.clip(min(rows_to_fit, rows_to_predict_from), FEWEST_ROWS, MOST_ROWS))
        self.rows_ = _sample(places, size, np.random.default_rng(seed_of(self.random_state)))
        self._say("scaling the columns")
        self._space = Space(x[self.rows_], self.scale)
        had_time = self._fit_members(self._space(x[self.rows_]), places[self.rows_], clock)
        if x.shape[0] > CHUNK and self.time_limit is not None:
            had_time &= self._keep_votes_in_time(x, clock)
        if not had_time or size < min(len(places), MOST_ROWS):
            used = f"{len(self.rows_)} rows, and {len(self._votes)} of its kernels voted"
            warnings.warn(f"to keep to the time limit, it trained on {used}", ConvergenceWarning, stacklevel=2)

        self._say("labelling the rows")
        known = places != UNLABELLED
        self.label_distributions_ = special.softmax(self._log_odds(x), axis=1)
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
            self.kernels_[recipe.name] = 0.0
            kernel = Kernel(recipe, points)
            matrix = kernel.fitted()
            found.append((trial(kernel, matrix[: len(targets), : len(targets)], targets), matrix))
            found = sorted(found, key=lambda pair: pair[0].loss)[:MOST_KERNELS]
        return found

    def _add_members(
        self, vote: _Vote, ridge: float, unlabelled: float, points: np.ndarray, targets: np.ndarray
    ) -> None:
        """One for each class against the rest. Of two classes, the first is only the second's mirror image."""
        first = 1 if len(self.classes_) == 2 else 0
        for at, label in enumerate(self.classes_.tolist()[first:], first):
            signs = np.append(targets[:, at], np.zeros(len(points) - len(targets)))
            alpha = vote.weights[:, at]
            self.members_.append(Member(vote.kernel, label, vote.share, ridge, unlabelled, points, signs, alpha))

    def _fit_members(self, points: np.ndarray, places: np.ndarray, clock: Clock) -> bool:
        """Returns whether there was time for all of it."""
        labels = places[places != UNLABELLED]
        targets = np.where(labels[:, None] == np.arange(len(self.classes_)), 1.0, -1.0)
        found = self._trials(points, targets, clock.share(TRIALS_SHARE))
        shares = special.softmax([-SHARPNESS * len(labels) * math.log(tried.loss) for tried, _ in found])
        shares = shares[shares >= LEAST_WEIGHT] / shares[shares >= LEAST_WEIGHT].sum()
        self.members_: list[Member] = []
        self._votes: list[_Vote] = []
        fitting = clock.share(FITS_SHARE)
        left_out = np.zeros(targets.shape)
        supervised_scores = np.zeros((len(points), len(self.classes_)))
        final_scores = np.zeros_like(supervised_scores)
        for share, (tried, matrix) in zip(shares.tolist(), found):
            self._say(f"fitting the S3VM with the kernel {tried.kernel.recipe.name}")
            unlabelled_weight = 0.0 if fitting.expired else self.unlabelled_weight
            vote = _Vote(tried.kernel, share, alternate(matrix, tried, targets, unlabelled_weight, fitting))
            self._votes.append(vote)
            self.kernels_[tried.kernel.recipe.name] = share
            self._add_members(vote, tried.ridge, unlabelled_weight, points, targets)
            left_out += share * tried.left_out
            supervised_scores += share * (matrix[:, : len(labels)] @ tried.weights)
            final_scores += share * (matrix @ vote.weights)
        # Only the scores of rows that were left out are honest. The S3VM spreads the scores, which adds no certainty.
        spread = np.std(final_scores) / np.std(supervised_scores) if np.std(supervised_scores) > 0 else 1.0
        self._temperature = _temperature(left_out, labels) / max(spread, 1.0)
        return len(self.kernels_) == len(RECIPES) and not fitting.expired

    def _keep_votes_in_time(self, x: Matrix, clock: Clock) -> bool:
        """Drop the lightest kernels, if their pace on the first rows is too slow for all. Returns whether all stay."""
        stopwatch = Clock()
        points = self._space(x[:CHUNK])
        kept: list[_Vote] = []
        for vote in self._votes:
            vote.kernel.scores(points, vote.weights)
            if kept and not clock.allows(stopwatch.elapsed * x.shape[0] / CHUNK):
                break
            kept.append(vote)
        if len(kept) == len(self._votes):
            return True
        total = sum(vote.share for vote in kept)
        self._votes = [vote._replace(share=vote.share / total) for vote in kept]
        shares = {vote.kernel.recipe.name: vote.share for vote in self._votes}
        self.kernels_ = dict.fromkeys(self.kernels_, 0.0) | shares
        self.members_ = [member for member in self.members_ if member.kernel.recipe.name in shares]
        for member in self.members_:
            member.weight /= total
        return False

    def _log_odds(self, x: Matrix) -> np.ndarray:
        scores = np.zeros((x.shape[0], len(self.classes_)))
        for at in range(0, x.shape[0], CHUNK):
            points = self._space(x[at : at + CHUNK])
            for vote in self._votes:
                scores[at : at + CHUNK] += vote.share * vote.kernel.scores(points, vote.weights)
        return self._temperature * scores

    def _checked_log_odds(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._log_odds(validate_data(self, X, reset=False, **WITH_GAPS))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The log-odds of the later class at each row of `X`. With more than two classes, a score for each."""
        scores = self._checked_log_odds(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's probability at each row of `X`, calibrated on the labelled rows alone."""
        return special.softmax(self._checked_log_odds(X), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row of `X`."""
        scores = self._checked_log_odds(X)
        return self.classes_[scores.argmax(axis=1)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labelled rows of `X` and `y`, so that cross-validation can be given unlabelled ones."""
        return labelled_accuracy(self.predict(X), y, self.classes_, sample_weight, self.unlabelled_as)

    @property
    def solution_(self) -> Solution:
        """That of the weightiest member."""
        check_is_fitted(self)
        return self.members_[0].solution

    @property
    def problem_(self) -> Problem:
        """That of the weightiest member."""
        check_is_fitted(self)
        return self.members_[0].problem

    @property
    def model_(self) -> Any:
        """That of the weightiest member."""
        return self.solution_.model
