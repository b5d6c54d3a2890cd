"""The classifiers that also learn from unlabelled rows."""

from dataclasses import replace
from typing import Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from ..core.problem import Problem, sign
from ..data import Dataset
from ..data.similarity import Kernel
from ..errors import InputError
from ..families.s3vm import S3VM
from ..families.smkm import SMKM
from ..families.squared_hinge.problem import L2S3VM
from .base import SEARCH_UP_TO, Positives, Seed, count_of, dataset, seed_of
from .classifier import Choice, Classifier, ClassWeight
from .resampling import links_among, require_stratifiable_target
from .soundness import Rows
from .targets import labelled_accuracy

MODELS_UP_TO = 60  # unlabelled rows, for which `heuristic="auto"` proves a mixed-integer model
SDP_UP_TO = 300  # rows, for which it runs branch and cut
NEXT_TO_NOTHING = 1e-6  # as C2 over C1, since the squared hinge needs a positive C2
BALANCES = ("mean", "5%")  # for a second try
USUAL_C2 = 1.0  # of the S3VM
LIGHT_C2 = 0.01  # times C1, for a last try


class _Shared(TypedDict, total=False):
    """The parameters that all three problems take."""

    kernel: Kernel
    gamma: float | str | None
    degree: int
    class_weight: dict[int, float] | None
    positives: Positives
    links: object


def _with_one_unlabelled(rows: Rows) -> Dataset:
    """The problem needs an unlabelled row, so it gets the mean.

    Its optimum need not be unique. Equal rows are merged and sorted, so that weights give what repeating rows gives.
    """
    table = np.column_stack([rows.x, rows.signs])[rows.sizes > 0]
    weights = rows.sizes[rows.sizes > 0]
    distinct, places = np.unique(table, axis=0, return_inverse=True)
    if rows.weights is not None or len(distinct) < len(table):
        table = distinct
        weights = np.bincount(places.ravel(), weights)
    x = np.vstack([table[:, :-1], np.average(table[:, :-1], 0, weights)])
    signs = np.append(table[:, -1], 0)
    return dataset(x, signs, None if (weights == 1).all() else np.append(weights, 1))


class _SemiSupervised(Classifier):
    semi_supervised = True
    heuristic: bool | str
    positives: Positives
    random_state: Seed
    kernel: Kernel
    gamma: float | str | None
    degree: int
    unlabelled_as: object

    def __sklearn_tags__(self) -> Tags:
        require_stratifiable_target()
        return super().__sklearn_tags__()

    def _problem(self, rows: Rows, **shared: Unpack[_Shared]) -> Problem:
        raise NotImplementedError

    def _supervised_problem(self, data: Dataset, **shared: Unpack[_Shared]) -> Problem:
        """One in which the only unlabelled row counts for nothing."""
        raise NotImplementedError

    def _too_large_to_prove(self, rows: Rows) -> bool:
        return int((~rows.known).sum()) > MODELS_UP_TO

    def _other_choices(self) -> list[Choice]:
        unset = self.get_params().get("balance", "none to set") is None and self.positives is None
        return [{"balance": balance} for balance in BALANCES] if unset else [{}]

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, links: object = None) -> Self:
        """Solve the problem on these rows. Afterwards `transduction_` has a class for each of them.

        If the answer has one class, or is right on fewer labelled rows than the larger class holds, then the width and
        the balance, where they are unset, are chosen from the data. That gives a warning, and `chosen_` records them.

        Args:
            X: The features, a row for each point.
            y: The classes, with None, NaN or "" for an unlabelled row. If there is none of those, -1 marks one.
            sample_weight: A weight for each row. A row of weight 3 counts as three equal rows.
            links: Triples `(i, j, "same")` or `(i, j, "different")`, with rows counted from 0. Or a group for each
                row, which cross-validation needs: 0 for none, and g and -g for rows of different classes.

        Returns:
            This estimator.
        """
        rows = self._rows(X, y, sample_weight)
        rows = replace(rows, links=links_among(links, len(rows.x)))
        if rows.count > 2 and (rows.links is not None or self.positives is not None):
            raise InputError(f"`links` and `positives` need two classes; there are {rows.count}")
        return self._fit(rows)

    def _fit_signs(self, rows: Rows) -> None:
        shared = _Shared(kernel=self.kernel, gamma=self.gamma, degree=self.degree, class_weight=rows.class_weight)
        has_unlabelled = (rows.sizes * ~rows.known).any()
        if has_unlabelled:
            shared.update({"positives": self.positives, "links": rows.links})
            problem = self._problem(rows, **shared)
        elif self.kernel == "precomputed":
            raise InputError("with a precomputed kernel, at least one row must be unlabelled")
        else:
            problem = self._supervised_problem(_with_one_unlabelled(rows), **shared)
        large = self._too_large_to_prove(rows)
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=seed_of(self.random_state))
        assert self.solution_.point is not None and self.solution_.classifier is not None
        found = sign(self.solution_.classifier(rows.x))  # which stands for the rows of weight 0
        if has_unlabelled:
            found[problem.data.rows] = problem.predictions(self.solution_.point)
        self.transduction_ = self.classes_[np.where(rows.known, rows.places, found > 0)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labelled rows of `X` and `y`, so that cross-validation can be given unlabelled ones."""
        return labelled_accuracy(self.predict(X), y, self.classes_, sample_weight, self.unlabelled_as)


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
        unlabelled_as: The value of y that marks an unlabelled row, where that is in doubt.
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
        positives: Positives = None,
        kernel: Kernel = "linear",
        gamma: float | str | None = None,
        degree: int = 3,
        class_weight: ClassWeight = None,
        unlabelled_as: object = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.c = c
        self.k = k
        self.balance = balance
        self.positives = positives
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.class_weight = class_weight
        self.unlabelled_as = unlabelled_as
        self.heuristic = heuristic
        self.solver = solver
        self.formulation = formulation
        self.time_limit = time_limit
        self.random_state = random_state

    def _supervised_problem(self, data: Dataset, **shared: Unpack[_Shared]) -> Problem:
        return SMKM(data, 0.0, k=1, **shared)

    def _problem(self, rows: Rows, **shared: Unpack[_Shared]) -> Problem:
        total = float(rows.sizes @ ~rows.known)
        k = count_of(self.k, total, total)
        c = min(1.0, rows.class_totals.min() / (2 * max(k, 1))) if self.c == "auto" else self.c
        return SMKM(rows.data, c, k=k, balance=self.balance, **shared)  # type: ignore[arg-type]


class S3VMClassifier(_SemiSupervised):
    """The semi-supervised SVM: it chooses the unlabelled rows' classes so that the margin is widest.

    Args:
        c1: The weight of the labelled rows' losses.
        c2: That of the unlabelled rows' losses. Unset, it is 1.
        balance: By how much their classes may differ from the labelled rows' proportion, or `mean`.
        positives: How many unlabelled rows are in the later class: a number, a pair, or a share such as `"40%"`.
        norm: 2, or 1 for few nonzero weights.
        kernel: `linear`, `rbf`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        class_weight: `balanced`, or a weight for each class.
        unlabelled_as: The value of y that marks an unlabelled row, where that is in doubt.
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
        c2: float | None = None,
        *,
        balance: float | str | None = None,
        positives: Positives = None,
        norm: int = 2,
        kernel: Kernel = "linear",
        gamma: float | str | None = None,
        degree: int = 3,
        class_weight: ClassWeight = None,
        unlabelled_as: object = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.c1 = c1
        self.c2 = c2
        self.balance = balance
        self.positives = positives
        self.norm = norm
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.class_weight = class_weight
        self.unlabelled_as = unlabelled_as
        self.heuristic = heuristic
        self.solver = solver
        self.formulation = formulation
        self.time_limit = time_limit
        self.random_state = random_state

    def _supervised_problem(self, data: Dataset, **shared: Unpack[_Shared]) -> Problem:
        return S3VM(data, self.c1, 0.0, norm=self.norm, **shared)

    def _problem(self, rows: Rows, **shared: Unpack[_Shared]) -> Problem:
        c2 = USUAL_C2 if self.c2 is None else self.c2
        return S3VM(rows.data, self.c1, c2, self.balance, norm=self.norm, **shared)

    def _too_large_to_prove(self, rows: Rows) -> bool:
        return len(rows.x) > SEARCH_UP_TO if self.norm == 2 else super()._too_large_to_prove(rows)

    def _other_choices(self) -> list[Choice]:
        """Even with a balance, very many unlabelled rows can outweigh the labels."""
        choices = super()._other_choices()
        is_ours_to_choose = self.c2 is None and self.balance is None and self.positives is None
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
        unlabelled_as: The value of y that marks an unlabelled row, where that is in doubt.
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
        kernel: Kernel = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        no_balance: bool = False,
        positives: Positives = None,
        class_weight: ClassWeight = None,
        unlabelled_as: object = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.c1 = c1
        self.c2 = c2
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.no_balance = no_balance
        self.positives = positives
        self.class_weight = class_weight
        self.unlabelled_as = unlabelled_as
        self.heuristic = heuristic
        self.solver = solver
        self.formulation = formulation
        self.time_limit = time_limit
        self.random_state = random_state

    def _supervised_problem(self, data: Dataset, **shared: Unpack[_Shared]) -> Problem:
        return L2S3VM(data, self.c1, NEXT_TO_NOTHING * self.c1, no_balance=True, **shared)

    def _problem(self, rows: Rows, **shared: Unpack[_Shared]) -> Problem:
        return L2S3VM(rows.data, self.c1, self.c2, no_balance=self.no_balance, **shared)

    def _too_large_to_prove(self, rows: Rows) -> bool:
        return len(rows.x) > SDP_UP_TO
