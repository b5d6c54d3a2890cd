"""What the classifiers share: weights, more than two classes, and a second try if the first answer is useless."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from ..core.kernels import similarity_of
from ..errors import InputError
from .base import FEATURES, Estimator, dataset, dense, forget_fit, weights_of
from .soundness import Rows, Verdict, judge
from .targets import UNLABELLED, gaps_marked, places_of

Choice = dict[str, Any]
TIE_BREAK = 1e-12  # by which a classifier that is 0 everywhere leans to the heavier class


class Classifier(ClassifierMixin, Estimator):
    """With more than two classes, `estimators_` holds a fitted copy for each class against the rest."""

    semi_supervised = False
    width_factors: tuple[float, ...] = (1.0, 4.0, 16.0)  # of the median width, for a second try
    class_weight: Any

    def _fit_signs(self, rows: Rows) -> None:
        """Fit two classes."""
        raise NotImplementedError

    def _other_choices(self) -> list[Choice]:
        """Values for the parameters that the user left unset, beside the width, in the order in which to try them."""
        return [{}]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem on these rows.

        If the answer has one class, or is right on fewer labelled rows than the larger class holds, then the width and
        the balance, where they are unset, are chosen from the data. That gives a warning, and `chosen_` records them.

        Args:
            X: The features, a row for each point.
            y: The classes.
            sample_weight: A weight for each row. A whole weight equals repeating the row.

        Returns:
            This estimator.
        """
        return self._fit(self._rows(X, y, sample_weight))

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        forget_fit(self)
        X, y = validate_data(self, X, gaps_marked(y) if self.semi_supervised else y, **FEATURES)
        x, (self.classes_, places) = dense(X), places_of(y, self.semi_supervised)
        return self._with_class_weights(Rows(x, places, len(self.classes_), weights_of(sample_weight, x)))

    def _with_class_weights(self, rows: Rows) -> Rows:
        if self.class_weight != "balanced":
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
            return rows if self.class_weight is None else replace(rows, by_class=by_class)
        totals = replace(rows, by_class=None).class_totals
        return replace(rows, by_class=totals.mean() / np.where(totals > 0, totals, 1))

    def _fit(self, rows: Rows) -> Self:
        self._fit_classes(rows)
        self.chosen_: Choice = {}
        if (flaw := self._verdict(rows).flaw) and (choice := self._remedy(rows)):
            other = self._fitted_with(choice, rows)
            if not other._verdict(rows).flaw:
                self.__dict__.update({name: value for name, value in vars(other).items() if name.endswith("_")})
                self.chosen_, named = choice, ", ".join(f"{name}={value!r}" for name, value in choice.items())
                message = f"with its defaults the classifier {flaw}, so it was fitted again with {named}"
                warnings.warn(message, UserWarning, stacklevel=3)
        self._warn()
        return self

    def _fitted_with(self, choice: Choice, rows: Rows) -> Self:
        other = clone(self).set_params(**choice)
        other.classes_, other.n_features_in_ = self.classes_, self.n_features_in_
        other._fit_classes(other._with_class_weights(rows))
        return other

    def _choices(self, rows: Rows) -> Iterator[Choice]:
        widths: list[Choice] = [{}]
        if getattr(self, "kernel", None) in ("rbf", "poly") and self.get_params()["gamma"] is None:
            median = similarity_of(dataset(rows.x, 0 * rows.places, rows.weights), "rbf", "median", 1).gamma
            widths = [{"gamma": float(f"{factor * median:.3g}")} for factor in self.width_factors]
        return filter(None, (other | width for other in self._other_choices() for width in widths))

    def _remedy(self, rows: Rows) -> Choice | None:
        """The first choice that is good, or else the best that is sound. A heuristic is enough to tell."""
        quickly = {"heuristic": True, "solver": None, "formulation": None} if self.semi_supervised else {}
        best, highest = None, -1.0
        for choice in self._choices(rows):
            try:
                verdict = self._fitted_with(choice | quickly, rows)._verdict(rows)
            except InputError:  # such as a balance that the links rule out
                continue
            if not verdict.flaw and verdict.accuracy > highest:
                best, highest = choice, verdict.accuracy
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
                self.coef_, self.intercept_ = found.weights[None], np.array([found.bias])
            return
        self.estimators_ = [clone(self) for _ in self.classes_]
        weights = None if rows.weights is None and rows.by_class is None else rows.row_weights
        for at, each in enumerate(self.estimators_):
            places = np.where(rows.known, rows.places == at, UNLABELLED)
            each.classes_, each.n_features_in_ = np.arange(2), self.n_features_in_
            each._fit_classes(replace(rows, places=places, count=2, weights=weights, by_class=None))
        if hasattr(self.estimators_[0], "coef_"):
            self.coef_ = np.vstack([each.coef_ for each in self.estimators_])
            self.intercept_ = np.concatenate([each.intercept_ for each in self.estimators_])
        if self.semi_supervised:
            self.transduction_ = self.classes_[np.where(rows.known, rows.places, self._scores(rows.x).argmax(axis=1))]

    def _scores(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([each.decision_function(x) for each in self.estimators_])

    def decision_function(self, X: Any) -> np.ndarray:
        """The value of f at each row of `X`. With more than two classes, a column for each."""
        if not hasattr(self, "estimators_"):
            return super().decision_function(X) + self.lean_
        return self._scores(dense(validate_data(self, X, reset=False, **FEATURES)))

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of `X`."""
        scores = self.decision_function(X)
        return self.classes_[(scores >= 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
