"""What the problems with a kernel share: the similarity from their options, and their classifier."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...clock import Clock
from ...core.problem import Classifier, Point, sign
from ...data import Dataset, Similarity
from ...data.graph import NEIGHBOURS
from ...data.similarity import Kernel, squared_distances
from ...errors import InputError
from ...limits import EPSILON, ROUNDING, require_coefficients
from ...methods.losses import point_of_balance
from ...spelling import option
from .gram import Gram
from .weights import Weighted

WIDTH_SAMPLE = 2000  # rows that the median is taken from
MEDIAN_WIDTH = 2.0  # gamma times the median squared distance
WIDTH_DIGITS = 10  # that a computed gamma keeps, so that it is the same on every machine
WIDTH_FACTORS = (0.25, 1.0, 4.0, 16.0, 64.0)  # times the default gamma of 1 / features


def _total_variance(x: np.ndarray, weights: np.ndarray) -> float:
    """The number of features times the variance of all entries."""
    mean = np.average(x.mean(axis=1), weights=weights)
    return float(np.average(((x - mean) ** 2).sum(axis=1), weights=weights))


def _median_squared_distance(x: np.ndarray, weights: np.ndarray | None) -> float:
    """Between rows that differ, in an evenly spaced sample. It is 0 if no rows differ."""
    step = 1 + len(x) // WIDTH_SAMPLE
    sample = x[::step]
    distances = squared_distances(sample, sample)
    distinct = distances > ROUNDING * distances.max()
    if not distinct.any():
        return 0.0
    if weights is None:
        return float(np.median(distances[distinct]))
    pair_weights = np.outer(weights[::step], weights[::step])[distinct]
    return point_of_balance(distances[distinct], pair_weights, pair_weights.sum() / 2)


def _named_width(data: Dataset, name: str) -> float:
    """`scale` is scikit-learn's 1 / (features · variance). `median` suits the distances between the rows."""
    if name == "scale":
        width = _total_variance(data.x, np.ones(len(data)) if data.sample_weight is None else data.sample_weight)
    elif name == "median":
        width = _median_squared_distance(data.x, data.sample_weight) / MEDIAN_WIDTH
    else:
        raise InputError(f"{option('gamma')} must be a positive number, scale or median; got {name}")
    return float(f"{1 / width:.{WIDTH_DIGITS}g}") if width > 0 else 1.0


def similarity_of(
    data: Dataset, kernel: Kernel, gamma: float | str | None, degree: int, neighbours: int = NEIGHBOURS
) -> Similarity:
    gamma = _named_width(data, gamma) if isinstance(gamma, str) else gamma
    columns = None
    if kernel == "precomputed":
        if data.transform.scaling != "none":
            raise InputError(f"a precomputed similarity cannot be scaled; leave out {option('scale')}")
        serial = int(data.transform.libsvm and data.transform.columns[0] == "0")  # LIBSVM numbers the rows there
        width = data.x.shape[1] - serial
        if width != data.source_rows:
            raise InputError(
                f"a precomputed similarity needs one column for each of the {data.source_rows} rows, beside the "
                f"label; there are {width}"
            )
        columns = data.rows + serial
    return Similarity(kernel, data.x, 1 / data.x.shape[1] if gamma is None else gamma, degree, neighbours, columns)


@dataclass(frozen=True, eq=False, repr=False)
class KernelProblem(Weighted):
    """A problem with the fields `kernel`, `gamma` and `degree`, about f(x) = wᵀφ(x) + b.

    A Point's weights are w for the linear kernel, and otherwise the α of f(x) = Σ α_i k(x, x_i) + b.
    """

    if TYPE_CHECKING:

        @property
        def kernel(self) -> Kernel: ...
        @property
        def gamma(self) -> float | str | None: ...
        @property
        def degree(self) -> int: ...

    @property
    def linear(self) -> bool:
        return self.kernel == "linear"

    @property
    def dense(self) -> bool:
        return not self.linear

    @cached_property
    def similarity(self) -> Similarity:
        return similarity_of(self.data, self.kernel, self.gamma, self.degree)

    def require_time(self, clock: Clock) -> None:
        if not self.linear:
            self.similarity.require_time(clock)

    @cached_property
    def computed(self) -> Gram:
        """The kernel with its errors. The linear one is centred, which the bias makes up for."""
        return Gram.of_centred(self.data.x) if self.linear else Gram.of(self.similarity, self.name)

    @property
    def gram(self) -> np.ndarray:
        return self.computed.matrix

    @property
    def features(self) -> np.ndarray:
        """The points in the space where w lives: x itself, or the rows of a Φ with ΦΦᵀ = K."""
        return self.data.x if self.linear else self.computed.features

    def weights_from(self, w: np.ndarray) -> np.ndarray:
        """A Point's weights from the w of `features`."""
        return w if self.linear else self.computed.expansion(w)

    def w_of(self, point: Point) -> np.ndarray:
        return point.weights if self.linear else point.weights @ self.features

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """f at every training row, less the bias."""
        return self.data.x @ weights if self.linear else self.computed.times(weights)

    def predictions(self, point: Point) -> np.ndarray:
        return sign(self.scores(point.weights) + point.bias)

    def score_error(self, weights: np.ndarray) -> float:
        """The most by which rounding can have moved one of the `scores`."""
        if self.linear:
            return len(weights) * EPSILON * float((np.abs(self.data.x) @ np.abs(weights)).max())
        return self.computed.entry_error * float(np.abs(weights).sum())

    def squared_norm(self, weights: np.ndarray) -> float:
        return max(0.0, float(weights @ (weights if self.linear else self.scores(weights))))

    def margin_error(self, value: float, cap: float, on_features: bool) -> float:
        """What the kernel's errors can have added to a bound `value` on ‖w‖² + 2 Σ cap_i hinge_i, with cap_i ≤ `cap`.

        The dual is 2 Σλ - aᵀKa with |a| = λ. At its optimum aᵀKa ≤ Σλ, so some multiple of the best λ reaches `value`
        with Σλ ≤ `value`. On the true kernel that λ loses no more than the error of aᵀKa.
        """
        exact = self.linear and on_features
        return 0.0 if exact else self.computed.form_error(max(value, 0.0), cap, on_features)

    def classifier(self, point: Point) -> Classifier:
        return Classifier(point.weights, point.bias, None if self.linear else self.similarity)


def require_dense_model(problem: KernelProblem) -> None:
    """Refuse a kernel model that is too large before its matrix is computed, let alone its rows."""
    if problem.kernel in ("rbf", "poly", "graph"):
        require_coefficients(len(problem.data) ** 2)


def width_grid(data: Dataset, kernel: object) -> dict[str, list[float]]:
    """The RBF widths that `tune` tries. The papers give none."""
    return {"gamma": [factor / data.x.shape[1] for factor in WIDTH_FACTORS]} if kernel == "rbf" else {}
