"""The semi-supervised SVM: the problem of Eq. 21 of Dong et al."""

from dataclasses import dataclass

import numpy as np

from ...core.parameters import parameter, positive
from ...core.problem import Point
from ...data.similarity import Kernel
from ...errors import InputError
from ...methods.losses import hinge
from ...spelling import option
from ..semisupervised.problem import SemiSupervised


@dataclass(frozen=True, eq=False, repr=False)
class S3VM(SemiSupervised):
    """The semi-supervised SVM: min C₁ Σ_i hinge(y_i f_i) + C₂ Σ_j hinge((2 d_j - 1) f_j) + ‖w‖² over binary d.

    Args:
        data: Labelled and unlabelled rows.
        c1: The weight of a labelled row.
        c2: That of an unlabelled row.
        balance: By how much the chosen classes may differ from the labelled rows' proportion, or `mean`.
        big_m: `global`, `per-row` or a number, for the formulations that have an M.
        norm: 2, or 1 for ‖w‖₁ as the last term.
        kernel: `rbf`, `linear`, `poly`, `graph`, `precomputed`, or a function of two sets of rows.
        gamma: The kernel's width: a number, `scale` or `median`. Unset, it is 1 / features.
        degree: That of `poly`.
        class_weight: `balanced`, or a weight for each class by its name.
        links: Triples `(i, j, "same")` or `(i, j, "different")`, with rows counted from 0; or a file of links.
        positives: How many unlabelled rows are in the class +1: a number, a pair, or a share such as `"40%"`.
    """

    name = "s3vm"
    in_ball = False
    m_rule = "1 + max |f_j|"
    c1: float = parameter(1.0, "the weight of the labelled points")
    c2: float = parameter(1.0, "the weight of the unlabelled points; without a default it is C1 L / 5U")
    balance: float | str | None = parameter(None, "the imbalance allowed: a number, a share such as 10%, or mean")
    big_m: float | str | None = parameter(None, "the big M: global, per-row or a number")
    norm: int = parameter(2, "the norm of w: 1 or 2")
    kernel: Kernel = "linear"
    gamma: float | str | None = None
    degree: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("c1", positive("c1", self.c1))
        self._set("c2", positive("c2", self.c2, zero=True))
        if self.norm not in (1, 2):
            raise InputError(f"{option('norm')} must be 1 or 2; got {self.norm}")
        if self.norm == 1 and not self.linear:
            raise InputError(f"{option('norm', 1)} needs the linear kernel: it depends on the coordinates of w")

    @property
    def latex(self) -> str:
        size = r"w^\top w" if self.norm == 2 else r"\lVert w \rVert_1"
        return (
            r"\min_{w,\; b,\; d \in \{0, 1\}^U} \; C_1 \sum_i \max(0,\, 1 - y_i f_i)"
            rf" + C_2 \sum_j \max\big(0,\, 1 - (2 d_j - 1) f_j\big) + {size}"
        )

    def value(self, w: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
        labelled_loss, unlabelled_loss = self._losses(labelled, unlabelled)
        return labelled_loss + unlabelled_loss + (np.abs(w) ** self.norm).sum(axis=0)

    def terms(self, point: Point) -> dict[str, float]:
        size = self.squared_norm(point.weights) if self.norm == 2 else np.abs(point.weights).sum()
        found = (*self._losses(*self.margins(point)), size)
        return dict(zip(("labelled loss", "unlabelled loss", "norm"), map(float, found)))

    def _losses(self, labelled: np.ndarray, unlabelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = self.weights_at(self.labelled)
        unknown = self.weights_at(self.unlabelled)
        return self.c1 * hinge(labelled, known), self.c2 * hinge(unlabelled, unknown)

    @property
    def costs(self) -> np.ndarray:
        return self.row_weights * np.where(self.data.y != 0, self.c1, self.c2)

    def unlabelled_pull(self, margins: np.ndarray) -> np.ndarray:
        return self.costs[self.unlabelled, None] * (margins < 1)

    def bias_limit(self, cutoff: float, sway: float) -> float:
        """Every labelled point of one class loses at least |b| - sway."""
        return sway + cutoff / float(min(self.costs @ (self.data.y > 0), self.costs @ (self.data.y < 0)))

    @property
    def unlabelled_weight(self) -> str:
        return option("c2")

    def bound_error(self, bound: float, on_features: bool) -> float:
        if not self.holds_mean:
            return self.margin_error(bound, float(self.costs.max()) / 2, on_features)
        # The offset no longer lets the bound limit Σλ, but the caps do; and the mean's multiplier is as large again.
        total = float(self.costs.sum())
        return 0.0 if self.linear and on_features else self.computed.form_error(total, total, on_features)

    def radius(self, cutoff: float) -> float:
        return cutoff ** (1 / self.norm)

    def lengths(self, x: np.ndarray) -> np.ndarray:
        return np.linalg.norm(x, ord=2 if self.norm == 2 else np.inf, axis=1)

    def valid_m(self, reach: np.ndarray) -> np.ndarray:
        return 1 + reach
