"""The supervised classifiers."""

import numbers
from dataclasses import replace
from typing import Any

import numpy as np

from ..families.kmin.nonlinear import NMKM
from ..families.kmin.problem import LMKM
from ..families.robust.problem import RSVM
from ..limits import require
from .base import count_of, seed_of
from .classifier import Choice, Classifier
from .soundness import Rows

USUAL_K, USUAL_LINEAR_K = 0.5, 0.8
PROVE_UP_TO, FEW_FEATURES = 100, 4  # rows, or features of a linear kernel, for which `heuristic="auto"` proves `rsvm`


def _with_worst(k: Any, rows: Rows) -> tuple[Rows, Any]:
    """The rows, and K. A share needs a whole K, so small weights are scaled up, which changes no classifier."""
    counts = np.bincount(rows.places[rows.sizes > 0], minlength=2)
    if not isinstance(k, numbers.Integral) and counts.all() and (scale := (counts / rows.class_totals).max()) > 1:
        rows = replace(rows, weights=scale * rows.sizes)
    return rows, count_of(k, rows.class_totals.sum(), 2 * rows.class_totals.min())


class NMKMClassifier(Classifier):
    """Nonlinear Maximum K-Min: a kernel classifier that makes the K smallest margins as large as it can.

    Args:
        k: How many of the smallest margins count. A float is a share of the rows, at most twice the smaller class.
        kernel: `rbf`, `linear`, `poly`, `knn`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        neighbours: Those of `knn` and `graph`.
        nonnegative: Whether the points' weights must be at least 0.
        class_weight: `balanced`, or a weight for each class.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
    """

    width_factors = (2.0, 4.0, 8.0, 16.0)

    def __init__(
        self,
        k: float = USUAL_K,
        *,
        kernel: Any = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        neighbours: int = 5,
        nonnegative: bool = False,
        class_weight: Any = None,
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.k, self.kernel, self.gamma, self.degree = k, kernel, gamma, degree
        self.neighbours, self.nonnegative, self.class_weight = neighbours, nonnegative, class_weight
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        """In `nmkm` a weight is on the loss alone. In scikit-learn a whole one repeats the row, as it does here."""
        rows = super()._rows(X, y, sample_weight)
        if rows.weights is None or (rows.weights % 1).any() or self.kernel == "precomputed":
            return rows
        require("MKM_MAX_CELLS", int(rows.weights.sum()) ** 2, "repeating the rows by their weights takes {} cells")
        repeated = np.repeat(np.arange(len(rows.x)), rows.weights.astype(int))
        return replace(rows, x=rows.x[repeated], places=rows.places[repeated], weights=None)

    def _other_choices(self) -> list[Choice]:
        return [{}, {"k": 1.0}] if self.k == USUAL_K and self.gamma is None else [{}]

    def _fit_signs(self, rows: Rows) -> None:
        rows, k = _with_worst(self.k, rows)
        options = (self.kernel, self.gamma, self.degree, self.neighbours, self.nonnegative)
        self._solve(NMKM(rows.data, k, *options, class_weight=rows.class_weight))


class LinearMKMClassifier(Classifier):
    """Linear Maximum K-Min: the hyperplane that makes the K smallest margins as large as it can.

    Args:
        k: How many of the smallest margins count. A float is a share of the rows, at most twice the smaller class.
        class_weight: `balanced`, or a weight for each class.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
    """

    def __init__(
        self,
        k: float = USUAL_LINEAR_K,
        *,
        class_weight: Any = None,
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.k, self.class_weight = k, class_weight
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _other_choices(self) -> list[Choice]:
        """With the classes balanced and every point counted, w joins their means, so it cannot collapse."""
        unset = self.k == USUAL_LINEAR_K and self.class_weight is None
        return [{"k": 1.0}, {"k": 1.0, "class_weight": "balanced"}] if unset else [{}]

    def _fit_signs(self, rows: Rows) -> None:
        rows, k = _with_worst(self.k, rows)
        self._solve(LMKM(rows.data, k, class_weight=rows.class_weight))


class RobustSVMClassifier(Classifier):
    """The SVM whose loss has a ceiling, so that it can give up outliers. After `fit`, `outliers_` lists those rows.

    Args:
        c: The weight of the losses.
        loss: `ramp` or `step`.
        kernel: `linear`, `rbf`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        class_weight: `balanced`, or a weight for each class.
        heuristic: Whether to do without a proof. `auto` tries for one on up to 100 rows, or up to 4 linear features.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
        random_state: The heuristic's seed.
    """

    def __init__(
        self,
        c: float = 1.0,
        *,
        loss: str = "ramp",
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
        self.c, self.loss, self.kernel, self.gamma, self.degree = c, loss, kernel, gamma, degree
        self.class_weight, self.heuristic, self.random_state = class_weight, heuristic, random_state
        self.solver, self.formulation, self.time_limit = solver, formulation, time_limit

    def _other_choices(self) -> list[Choice]:
        return [{}, {"class_weight": "balanced"}] if self.class_weight is None else [{}]

    def _fit_signs(self, rows: Rows) -> None:
        problem = RSVM(
            rows.data, self.c, self.loss, self.kernel, self.gamma, self.degree, class_weight=rows.class_weight
        )
        large = len(rows.x) > PROVE_UP_TO and not (problem.linear and rows.x.shape[1] <= FEW_FEATURES)
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=seed_of(self.random_state))
        self.outliers_ = np.array(self.solution_.outliers, int)
