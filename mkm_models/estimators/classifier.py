"""What the classifiers share: weights, more than two classes, and a second try if the first answer is useless."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from ..errors import InputError
from ..families.common.kernels import similarity_of
from .base import FEATURES, Estimator, dataset, dense, forget_fit, weights_of
from .soundness import Rows, Verdict, judge
from .targets import UNLABELLED, gaps_marked, target_of

Choice = dict[str, object]
ClassWeight = str | Mapping[object, float] | None
TIE_BREAK = 1e-12  # by which a classifier that is 0 everywhere leans to the heavier class


def median_width(rows: Rows) -> float:
    """The γ that suits the distances between the rows."""
    return similarity_of(dataset(rows.x, 0 * rows.places, rows.weights), "rbf", "median", 1).gamma


def widths_around(median: float, factors: tuple[float, ...]) -> list[Choice]:
    return [{"gamma": float(f"{factor * median:.3g}")} for factor in factors]


class Classifier(ClassifierMixin, Estimator):
    """With more than two classes, `estimators_` holds a fitted copy for each class against the rest."""

    semi_supervised = False
    width_factors: tuple[float, ...] = (1.0, 4.0, 16.0)  # of the median width, for a second try
    class_weight: ClassWeight

    def _fit_signs(self, rows: Rows) -> None:
        """Fit two classes."""
        raise NotImplementedError

    def _other_choices(self) -> list[Choice]:
        """Values for the parameters that the user left unset, beside the width, in the order in which to try them."""
        return [{}]

    def _against_the_rest(self, count: int) -> Choice:
        """Values for unset parameters that suit one of so many classes against all others."""
        return {}

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the problem on these rows.

        If the answer has one class, or is right on fewer labelled rows than the larger class holds, then the width and
        the balance, where they are unset, are chosen from the data. That gives a warning, and `chosen_` records them.

        Args:
            X: The features, a row for each point.
            y: The classes.
            sample_weight: A weight for each row. A row of weight 3 counts as three equal rows.

        Returns:
            This estimator.
        """
        return self._fit(self._rows(X, y, sample_weight))

    def _rows(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Rows:
        forget_fit(self)
        features, labels = validate_data(self, X, gaps_marked(y), **FEATURES)
        x = dense(features)
        self.classes_, places = target_of(labels, self.semi_supervised, getattr(self, "unlabelled_as", None))
        rows = Rows(x, places, len(self.classes_), weights_of(sample_weight, x))
        if self.class_weight not in (None, "balanced"):
            rows = replace(
                rows, by_class=compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
            )
        rows = self._without_weightless_classes(rows)
        return rows.balanced() if self.class_weight == "balanced" else rows

    def _without_weightless_classes(self, rows: Rows) -> Rows:
        """A weight of 0 leaves a row out, so a class that has no other rows is left out with them."""
        if (rows.class_totals < 0).any():
            raise InputError(f"`class_weight` cannot be negative; got {self.class_weight}")
        is_kept = rows.class_totals > 0
        if is_kept.all():
            return rows
        if is_kept.sum() < 2:
            raise InputError(f"two classes are needed, but the rows with a weight above 0 have {is_kept.sum()} class")
        self.classes_ = self.classes_[is_kept]
        stays = rows.known & is_kept[rows.places]
        places = np.where(stays, np.cumsum(is_kept)[rows.places] - 1, UNLABELLED)
        weights = np.where(rows.known & ~stays, 0.0, rows.sizes)
        by_class = None if rows.by_class is None else rows.by_class[is_kept]
        return Rows(rows.x, places, len(self.classes_), weights, by_class)

    def _fit(self, rows: Rows) -> Self:
        self._fit_classes(rows)
        self.chosen_: Choice = {}
        verdict = self._verdict(rows)
        choice = self._better_choice(rows, verdict)
        other = self._fitted_with(choice | self._after_a_stall(), rows) if choice else None
        if choice and other is not None and not other._verdict(rows).flaw:
            self.__dict__.update({name: value for name, value in vars(other).items() if name.endswith("_")})
            self.chosen_ = choice
            if verdict.flaw:
                named = ", ".join(f"{name}={value!r}" for name, value in choice.items())
                message = f"with its defaults the classifier {verdict.flaw}, so it was fitted again with {named}"
                warnings.warn(message, UserWarning, stacklevel=3)
        self._warn()
        return self

    def _after_a_stall(self) -> Choice:
        """Once the default has given up one proof, it would wait as long for each of the next."""
        solutions = (getattr(each, "solution_", None) for each in getattr(self, "estimators_", [self]))
        has_stalled = any(found is not None and found.status != "optimal" for found in solutions)
        is_ours = getattr(self, "heuristic", None) == "auto" and not (self.solver or self.formulation)
        return {"heuristic": True} if has_stalled and is_ours and self.time_limit is None else {}

    def _better_choice(self, rows: Rows, verdict: Verdict) -> Choice | None:
        """Values for unset parameters that should replace the defaults, which earned this verdict."""
        return self._remedy(rows) if verdict.flaw else None

    def _fitted_with(self, choice: Choice, rows: Rows) -> Self:
        other = clone(self).set_params(**choice)
        other.classes_ = self.classes_
        other.n_features_in_ = self.n_features_in_
        other._fit_classes(rows.balanced() if "class_weight" in choice else rows)
        return other

    def _choices(self, rows: Rows) -> Iterator[Choice]:
        widths: list[Choice] = [{}]
        if getattr(self, "kernel", None) in ("rbf", "poly") and self.get_params()["gamma"] is None:
            widths = widths_around(median_width(rows), self.width_factors)
        return filter(None, (other | width for other in self._other_choices() for width in widths))

    def _remedy(self, rows: Rows) -> Choice | None:
        """The first choice that is good, or else the best that is sound. A heuristic is enough to tell."""
        quickly = {"heuristic": True, "solver": None, "formulation": None} if self.semi_supervised else {}
        best = None
        highest = -1.0
        for choice in self._choices(rows):
            try:
                verdict = self._fitted_with(choice | quickly, rows)._verdict(rows)
            except InputError:  # such as a balance that the links rule out
                continue
            if not verdict.flaw and verdict.accuracy > highest:
                best = choice
                highest = verdict.accuracy
            if verdict.is_good:
                break
        return best

    def _verdict(self, rows: Rows) -> Verdict:
        return judge(rows, [each.solution_ for each in getattr(self, "estimators_", [self])])

    def _fit_classes(self, rows: Rows) -> None:
        if rows.count == 2:
            self._fit_signs(rows)
            found = self.solution_.classifier
            knows_nothing = found is not None and not found.weights.any() and not found.bias
            self.lean_ = -TIE_BREAK if knows_nothing and rows.class_totals[0] > rows.class_totals[1] else 0.0
            if found is not None and found.similarity is None:
                self.coef_ = found.weights[None]
                self.intercept_ = np.array([found.bias])
            return
        self.estimators_ = [clone(self).set_params(**self._against_the_rest(rows.count)) for _ in self.classes_]
        weights = None if rows.weights is None and rows.by_class is None else rows.row_weights
        for at, each in enumerate(self.estimators_):
            places = np.where(rows.known, rows.places == at, UNLABELLED)
            each.classes_ = np.arange(2)
            each.n_features_in_ = self.n_features_in_
            each.set_params(**self._after_a_stall())
            each._fit_classes(replace(rows, places=places, count=2, weights=weights, by_class=None))
        if hasattr(self.estimators_[0], "coef_"):
            self.coef_ = np.vstack([each.coef_ for each in self.estimators_])
            self.intercept_ = np.concatenate([each.intercept_ for each in self.estimators_])
        if self.semi_supervised:
            self.transduction_ = self.classes_[np.where(rows.known, rows.places, self._scores(rows.x).argmax(axis=1))]

    def _scores(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([each.decision_function(x) for each in self.estimators_])

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The value of f at each row of `X`. With more than two classes, a column for each."""
        if not hasattr(self, "estimators_"):
            return super().decision_function(X) + self.lean_
        return self._scores(self._new_rows(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row of `X`."""
        scores = self.decision_function(X)
        return self.classes_[(scores >= 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
