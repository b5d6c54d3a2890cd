"""The classifiers that also learn from unlabelled rows."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..core.problem import Problem, sign
from ..data import Dataset
from ..errors import InputError
from ..families.s3vm import S3VM
from ..families.smkm import SMKM
from ..families.squared_hinge.problem import L2S3VM
from .base import SEARCH_UP_TO, count_of, dataset, seed_of
from .classifier import Choice, Classifier
from .soundness import Rows
from .targets import labelled_accuracy

MODELS_UP_TO = 60  # unlabelled rows, for which `heuristic="auto"` proves a mixed-integer model
SDP_UP_TO = 300  # rows, for which it runs branch and cut
NEXT_TO_NOTHING = 1e-6  # as C2 over C1, since the squared hinge needs a positive C2
BALANCES = ("mean", "5%")  # for a second try
USUAL_C2, LIGHT_C2 = 1.0, 0.01  # of the S3VM; the second, times C1, is for a last try


def _with_one_unlabelled(rows: Rows) -> Dataset:
    """The problem needs an unlabelled row, so it gets the mean.

    Its optimum need not be unique. Equal rows are merged and sorted, so that weights give what repeating rows gives.
    """
    table, weights = np.column_stack([rows.x, rows.signs])[rows.sizes > 0], rows.sizes[rows.sizes > 0]
    distinct, places = np.unique(table, axis=0, return_inverse=True)
    if rows.weights is not None or len(distinct) < len(table):
        table, weights = distinct, np.bincount(places.ravel(), weights)
    x, signs = np.vstack([table[:, :-1], np.average(table[:, :-1], 0, weights)]), np.append(table[:, -1], 0)
    return dataset(x, signs, None if (weights == 1).all() else np.append(weights, 1))


class _SemiSupervised(Classifier):
    semi_supervised = True
    heuristic: bool | str
    positives: Any
    random_state: Any

    def _kernel(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("kernel", "gamma", "degree")}

    def _problem(self, rows: Rows, **knowledge: Any) -> Problem:
        raise NotImplementedError

    def _supervised_problem(self, data: Dataset, **knowledge: Any) -> Problem:
        """One in which the only unlabelled row counts for nothing."""
        raise NotImplementedError

    def _too_large_to_prove(self, rows: Rows) -> bool:
        return int((~rows.known).sum()) > MODELS_UP_TO

    def _other_choices(self) -> list[Choice]:
        unset = self.get_params().get("balance", "none to set") is None and self.positives is None
        return [{"balance": balance} for balance in BALANCES] if unset else [{}]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, links: Any = None) -> Self:
        """Solve the problem on these rows. Afterwards `transduction_` has a class for each of them.

        If the answer has one class, or is right on fewer labelled rows than the larger class holds, then the width and
        the balance, where they are unset, are chosen from the data. That gives a warning, and `chosen_` records them.

        Args:
            X: The features, a row for each point.
            y: The classes, with -1, None or NaN for an unlabelled row.
            sample_weight: A weight for each row. A whole weight equals repeating the row.
            links: Triples `(i, j, "same")` or `(i, j, "different")`, with rows counted from 0.

        Returns:
            This estimator.
        """
        rows = replace(self._rows(X, y, sample_weight), links=links)
        if rows.count > 2 and (links is not None or self.positives is not None):
            raise InputError(f"`links` and `positives` need two classes; there are {rows.count}")
        return self._fit(rows)

    def _fit_signs(self, rows: Rows) -> None:
        if has_unlabelled := (rows.sizes * ~rows.known).any():
            problem = self._problem(rows, positives=self.positives, class_weight=rows.class_weight, links=rows.links)
        elif self._kernel()["kernel"] == "precomputed":
            raise InputError("with a precomputed kernel, at least one row must be unlabelled")
        else:
            problem = self._supervised_problem(_with_one_unlabelled(rows), class_weight=rows.class_weight)
        large = self._too_large_to_prove(rows)
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=seed_of(self.random_state))
        assert self.solution_.point is not None and self.solution_.classifier is not None
        found = sign(self.solution_.classifier(rows.x))  # which stands for the rows of weight 0
        if has_unlabelled:
            found[problem.data.rows] = problem.predictions(self.solution_.point)
        self.transduction_ = self.classes_[np.where(rows.known, rows.places, found > 0)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled rows of `X` and `y`, so that cross-validation can be given unlabelled ones."""
        return labelled_accuracy(self.predict(X), y, self.classes_, sample_weight)


class SMKMClassifier(_SemiSupervised):
    """Semi-supervised Maximum K-Min: it keeps the boundary away from the K nearest unlabelled rows.

    Args:
        c: The weight of the unlabelled rows. `auto` is 1, or half the largest C that keeps the problem bounded.
        k: How many unlabelled rows count. A float is a share of them.
        balance: By how much their classes may differ from the labelled rows' proportion, or `mean`.
        positives: How many unlabelled rows are in the later class: a number, a pair, or a share such as `"40%"`.
        kernel: `linear`, `rbf`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        class_weight: `balanced`, or a weight for each class.
        heuristic: Whether to do without a proof. `auto` tries for one on up to 60 unlabelled rows.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
        random_state: The heuristic's seed.
    """

    def __init__(
        self,
        c: float | str = "auto",
        k: float = 0.2,
        *,
        balance: float | str | None = None,
        positives: Any = None,
        kernel: Any = "linear",
        gamma: float | str | None = None,
        degree: int = 3,
        class_weight: Any = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.c, self.k, self.balance, self.heuristic, self.random_state = c, k, balance, heuristic, random_state
        self.kernel, self.gamma, self.degree, self.class_weight = kernel, gamma, degree, class_weight
        self.solver, self.formulation, self.time_limit, self.positives = solver, formulation, time_limit, positives

    def _supervised_problem(self, data: Dataset, **knowledge: Any) -> Problem:
        return SMKM(data, 0.0, k=1, **self._kernel(), **knowledge)

    def _problem(self, rows: Rows, **knowledge: Any) -> Problem:
        total = float(rows.sizes @ ~rows.known)
        k = count_of(self.k, total, total)
        c: Any = min(1.0, rows.class_totals.min() / (2 * max(k, 1))) if self.c == "auto" else self.c
        return SMKM(rows.data, c, k=k, balance=self.balance, **self._kernel(), **knowledge)


class S3VMClassifier(_SemiSupervised):
    """The semi-supervised SVM: it chooses the unlabelled rows' classes so that the margin is widest.

    Args:
        c1: The weight of the labelled rows' losses.
        c2: That of the unlabelled rows' losses.
        balance: By how much their classes may differ from the labelled rows' proportion, or `mean`.
        positives: How many unlabelled rows are in the later class: a number, a pair, or a share such as `"40%"`.
        norm: 2, or 1 for few nonzero weights.
        kernel: `linear`, `rbf`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        class_weight: `balanced`, or a weight for each class.
        heuristic: Whether to do without a proof. `auto` tries for one on up to 2,000 rows, if the norm is 2.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
        random_state: The heuristic's seed.

    Example:
        ```python
        from mkm_models.estimators import S3VMClassifier

        fitted = S3VMClassifier().fit([[0], [1], [2], [7], [8], [9]], [0, -1, -1, -1, -1, 1])
        assert fitted.transduction_.tolist() == [0, 0, 0, 1, 1, 1]
        ```
    """

    def __init__(
        self,
        c1: float = 1.0,
        c2: float = USUAL_C2,
        *,
        balance: float | str | None = None,
        positives: Any = None,
        norm: int = 2,
        kernel: Any = "linear",
        gamma: float | str | None = None,
        degree: int = 3,
        class_weight: Any = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.c1, self.c2, self.balance, self.positives, self.norm = c1, c2, balance, positives, norm
        self.heuristic, self.random_state = heuristic, random_state
        self.kernel, self.gamma, self.degree, self.class_weight = kernel, gamma, degree, class_weight
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _supervised_problem(self, data: Dataset, **knowledge: Any) -> Problem:
        return S3VM(data, self.c1, 0.0, norm=self.norm, **self._kernel(), **knowledge)

    def _problem(self, rows: Rows, **knowledge: Any) -> Problem:
        return S3VM(rows.data, self.c1, self.c2, self.balance, norm=self.norm, **self._kernel(), **knowledge)

    def _too_large_to_prove(self, rows: Rows) -> bool:
        return len(rows.x) > SEARCH_UP_TO if self.norm == 2 else super()._too_large_to_prove(rows)

    def _other_choices(self) -> list[Choice]:
        """Even with a balance, very many unlabelled rows can outweigh the labels."""
        choices = super()._other_choices()
        is_ours_to_choose = self.c2 == USUAL_C2 and self.balance is None and self.positives is None
        return [*choices, choices[0] | {"c2": LIGHT_C2 * self.c1}] if is_ours_to_choose else choices


class L2S3VMClassifier(_SemiSupervised):
    """The semi-supervised SVM with the squared hinge loss.

    Args:
        c1: The weight of the labelled rows' losses.
        c2: That of the unlabelled rows' losses. Unset, they weigh a fifth as much in all as the labelled rows.
        kernel: `rbf`, `linear`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        no_balance: Whether to drop the rule that the unlabelled rows have the labelled rows' mean.
        positives: How many unlabelled rows are in the later class: a number, a pair, or a share such as `"40%"`.
        class_weight: `balanced`, or a weight for each class.
        heuristic: Whether to do without a proof. `auto` tries for one on up to 300 rows.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
        random_state: The heuristic's seed.
    """

    def __init__(
        self,
        c1: float = 1.0,
        c2: float | None = None,
        *,
        kernel: Any = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        no_balance: bool = False,
        positives: Any = None,
        class_weight: Any = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.c1, self.c2, self.no_balance, self.positives = c1, c2, no_balance, positives
        self.kernel, self.gamma, self.degree, self.class_weight = kernel, gamma, degree, class_weight
        self.heuristic, self.random_state = heuristic, random_state
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _supervised_problem(self, data: Dataset, **knowledge: Any) -> Problem:
        return L2S3VM(data, self.c1, NEXT_TO_NOTHING * self.c1, no_balance=True, **self._kernel(), **knowledge)

    def _problem(self, rows: Rows, **knowledge: Any) -> Problem:
        return L2S3VM(rows.data, self.c1, self.c2, no_balance=self.no_balance, **self._kernel(), **knowledge)

    def _too_large_to_prove(self, rows: Rows) -> bool:
        return len(rows.x) > SDP_UP_TO
