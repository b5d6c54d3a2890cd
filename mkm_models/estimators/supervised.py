"""The supervised classifiers."""

import numbers
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..data.similarity import Kernel
from ..families.kmin.nonlinear import NMKM
from ..families.kmin.problem import LMKM
from ..families.robust.problem import RSVM
from ..limits import ROUNDING
from .base import SHARE_DIGITS, Seed, count_of, seed_of
from .classifier import Choice, Classifier, ClassWeight, median_width, widths_around
from .soundness import Rows, Verdict

USUAL_K = 0.5
USUAL_LINEAR_K = 0.8
TRIED_WIDTHS = (1.0, 0.5, 2.0)  # NMKM's γ over the median one, the likeliest first
PLAUSIBLE_WIDTHS = (1 / 3, 2.0)  # the same ratio, between which γ = 1 / features competes with them
NOTICEABLY = 0.05  # of accuracy, by which another must then beat it
ROWS_TO_CHOOSE = 600  # at most, on which the widths are compared
PROVE_UP_TO = 100  # rows, for which `heuristic="auto"` proves `rsvm`
FEW_FEATURES = 4  # or so many features, with a linear kernel


def _with_worst(k: float, rows: Rows) -> tuple[Rows, int]:
    """The rows, and K. A share needs a whole K, so small weights are scaled up, which changes no classifier."""
    if not isinstance(k, numbers.Integral):
        counts = np.bincount(rows.places[rows.known & (rows.sizes > 0)], minlength=2)
        smaller = rows.class_totals.min()
        to_whole = round(smaller) / smaller if abs(round(smaller) - smaller) < 10.0**-SHARE_DIGITS else 1.0
        scale = max((counts / rows.class_totals).max(), to_whole)
        if scale > 1:
            rows = replace(rows, weights=scale * rows.sizes)
    return rows, count_of(k, rows.class_totals.sum(), 2 * rows.class_totals.min())


class NMKMClassifier(Classifier):
    """Nonlinear Maximum K-Min: a kernel classifier that makes the K smallest margins as large as it can.

    Its accuracy depends on the RBF kernel's width much more than an SVM's does. So unless `gamma` is given, it compares
    a few widths on the training rows, and `chosen_` records what it took in place of the defaults.

    Args:
        k: How many of the smallest margins count. A float is a share of the rows, at most twice the smaller class.
            Unset, it is 0.5, or with more than two classes 0.5 over their number.
        kernel: `rbf`, `linear`, `poly`, `knn`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features, or a better one.
        degree: That of `poly`.
        neighbours: Those of `knn` and `graph`.
        nonnegative: Whether the points' weights must be at least 0. Unset, it is chosen along with the width.
        class_weight: `balanced`, or a weight for each class.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
    """

    width_factors = (2.0, 4.0, 8.0, 16.0)

    def __init__(
        self,
        k: float | None = None,
        *,
        kernel: Kernel = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        neighbours: int = 5,
        nonnegative: bool | None = None,
        class_weight: ClassWeight = None,
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.k = k
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.neighbours = neighbours
        self.nonnegative = nonnegative
        self.class_weight = class_weight
        self.solver = solver
        self.formulation = formulation
        self.time_limit = time_limit

    def _rows(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Rows:
        """A weight multiplies a row's loss. Equal rows become one of their total weight, so repeating does the same."""
        rows = super()._rows(X, y, sample_weight)
        weights = rows.row_weights * rows.known
        if self.kernel == "precomputed":  # its columns stand for the rows, so they all stay
            return Rows(rows.x, rows.places, rows.count, None if (weights == 1).all() else weights)
        kept = np.flatnonzero(weights)
        table = np.column_stack([rows.x, rows.places])[kept]
        _, firsts, groups = np.unique(table, axis=0, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        totals = np.bincount(groups.ravel(), weights[kept])[order]
        distinct = kept[firsts[order]]
        return Rows(rows.x[distinct], rows.places[distinct], rows.count, None if (totals == 1).all() else totals)

    def _other_choices(self) -> list[Choice]:
        return [{}, {"k": 1.0}] if self.k is None and self.gamma is None else [{}]

    def _against_the_rest(self, count: int) -> Choice:
        """Half of all rows would be every row of the one class, and then no margin is worse than another."""
        return {"k": USUAL_K / count} if self.k is None else {}

    def _better_choice(self, rows: Rows, verdict: Verdict) -> Choice | None:
        """The width that is right most often, both with each row's own term (Eq. 17) and without it (Eq. 18).

        Too wide a kernel wins Eq. 18 by negative weights, which ruin Eq. 17. Too narrow a one does the opposite.
        """
        if self.kernel != "rbf" or self.gamma is not None or rows.is_lopsided:
            return super()._better_choice(rows, verdict)
        median = median_width(rows)
        low, high = PLAUSIBLE_WIDTHS
        is_plausible = not verdict.flaw and low * median <= 1 / rows.x.shape[1] <= high * median
        to_beat = verdict.lesser_accuracy + NOTICEABLY if is_plausible else 0.0
        sample = rows if isinstance(self.k, numbers.Integral) else rows.thinned(ROWS_TO_CHOOSE)
        signs: list[Choice] = [{}, {"nonnegative": True}] if self.nonnegative is None else [{}]
        best = None
        for choice in (width | sign for sign in signs for width in widths_around(median, TRIED_WIDTHS)):
            if to_beat >= 1:
                break
            tried = self._fitted_with(choice | {"solver": None, "formulation": None}, sample)._verdict(sample)
            if not tried.flaw and tried.lesser_accuracy > to_beat + ROUNDING:
                best = choice
                to_beat = tried.lesser_accuracy
        return best or super()._better_choice(rows, verdict)

    def _fit_signs(self, rows: Rows) -> None:
        rows, k = _with_worst(USUAL_K if self.k is None else self.k, rows)
        options = (self.kernel, self.gamma, self.degree, self.neighbours, bool(self.nonnegative))
        self._solve(NMKM(rows.data, k, *options, class_weight=rows.class_weight))


class LinearMKMClassifier(Classifier):
    """Linear Maximum K-Min: the hyperplane that makes the K smallest margins as large as it can.

    Args:
        k: How many of the smallest margins count. A float is a share of the rows, at most twice the smaller class.
            Unset, it is 0.8.
        class_weight: `balanced`, or a weight for each class.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
    """

    def __init__(
        self,
        k: float | None = None,
        *,
        class_weight: ClassWeight = None,
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.k = k
        self.class_weight = class_weight
        self.solver = solver
        self.formulation = formulation
        self.time_limit = time_limit

    def _other_choices(self) -> list[Choice]:
        """With the classes balanced and every point counted, w joins their means, so it cannot collapse."""
        unset = self.k is None and self.class_weight is None
        return [{"k": 1.0}, {"k": 1.0, "class_weight": "balanced"}] if unset else [{}]

    def _fit_signs(self, rows: Rows) -> None:
        rows, k = _with_worst(USUAL_LINEAR_K if self.k is None else self.k, rows)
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
        kernel: Kernel = "linear",
        gamma: float | str | None = None,
        degree: int = 3,
        class_weight: ClassWeight = None,
        heuristic: bool | str = "auto",
        solver: str | None = None,
        formulation: str | None = None,
        time_limit: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.c = c
        self.loss = loss
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.class_weight = class_weight
        self.heuristic = heuristic
        self.solver = solver
        self.formulation = formulation
        self.time_limit = time_limit
        self.random_state = random_state

    def _other_choices(self) -> list[Choice]:
        return [{}, {"class_weight": "balanced"}] if self.class_weight is None else [{}]

    def _fit_signs(self, rows: Rows) -> None:
        problem = RSVM(
            rows.data, self.c, self.loss, self.kernel, self.gamma, self.degree, class_weight=rows.class_weight
        )
        large = len(rows.x) > PROVE_UP_TO and not (problem.linear and rows.x.shape[1] <= FEW_FEATURES)
        self._solve(problem, heuristic=self._heuristic(self.heuristic, large), seed=seed_of(self.random_state))
        self.outliers_ = np.array(self.solution_.outliers, int)
