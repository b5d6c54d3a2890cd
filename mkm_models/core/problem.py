"""What all problems share."""

import abc
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np

from ..clock import Clock
from ..data import Dataset, Similarity
from ..errors import InputError
from ..spelling import option
from ..text import html_maths, html_table
from .parameters import given_knowledge, values_of

SLACK = 1e-5  # by how much a point may miss a constraint and still count as feasible
CHUNK = 2000  # new rows whose similarities are held at once


def sign(values: np.ndarray) -> np.ndarray:
    """Zero counts as positive."""
    return np.where(values >= 0, 1, -1)


@dataclass(frozen=True, eq=False)
class Point:
    """A candidate answer.

    Attributes:
        weights: w for a linear classifier, and otherwise a weight for each training row.
        bias: b.
        labels: The ±1 labels that the problem lets the solver choose, if any.
    """

    weights: np.ndarray
    bias: float = 0.0
    labels: np.ndarray | None = None

    def mirrored(self) -> "Point":
        return Point(-self.weights, -self.bias, self.labels)


@dataclass(frozen=True, eq=False)
class Classifier:
    """f(x) = weights · x + bias, or with a similarity f(x) = Σ weights_i s(x, x_i) + bias.

    Attributes:
        weights: One for each feature, or with a similarity for each training row.
        bias: The constant.
        similarity: The kernel, with its training rows.
    """

    weights: np.ndarray
    bias: float
    similarity: Similarity | None = None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.similarity is None:
            return x @ self.weights + self.bias
        parts = [self.similarity(x[at : at + CHUNK]) @ self.weights for at in range(0, len(x), CHUNK)]
        return np.concatenate(parts) + self.bias


@dataclass(frozen=True, eq=False, repr=False)
class Problem(abc.ABC):
    """Data and parameters. Each problem has one objective, to be minimised, which all its formulations report.

    A subclass is a frozen dataclass, whose fields are its options. It sets `name` and `supervised`, and defines
    `objective` and `classifier`. All else has a default.

    Attributes:
        data: The rows.
    """

    name: ClassVar[str]
    supervised: ClassVar[bool | None] = None  # True leaves the unlabelled rows out; False keeps them, with y = 0
    takes_weights: ClassVar[bool] = False  # see `Weighted`
    model_only: ClassVar[tuple[str, ...]] = ()  # parameters that change the models, but not the problem
    mathematics: ClassVar[str] = ""  # the problem in LaTeX
    data: Dataset
    given_data = cast("Dataset | None", None)  # with its unlabelled rows, if a supervised problem left those out

    def __post_init__(self) -> None:
        if not isinstance(self.data, Dataset):
            raise InputError(f"{self.name} needs a Dataset, from mkm_models.read or mkm_models.from_arrays")
        for item in fields(self):
            value = getattr(self, item.name)
            if isinstance(value, np.ndarray) and "ndarray" not in str(item.type):
                if value.ndim:
                    raise InputError(f"{option(item.name)} takes one value, not an array; `compare` can sweep several")
                self._set(item.name, value.item())
        if self.data.sample_weight is not None and not self.takes_weights:
            raise InputError(f"{self.name} takes no {option('sample_weight')}: its class does not derive from Weighted")
        if self.supervised:
            self._keep_labelled()

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.parameters().items() if value is not None)
        return f"{type(self).__name__}({self.data!r}; {shown})"

    def _repr_html_(self) -> str:
        return html_maths(self.latex) + html_table(type(self).__name__, {"data": self.data, **self.parameters()})

    @property
    def latex(self) -> str:
        return self.mathematics

    def parameters(self) -> dict[str, Any]:
        return values_of(self)

    def knowledge(self) -> list[str]:
        """What the user has said beyond the data's labels, which a saved solution must share to be of this problem."""
        names = given_knowledge(self)
        return names if self.data.sample_weight is None else [*names, "sample_weight"]

    def with_parameters(self, **changes: Any) -> Self:
        """The problem on the same data with other parameters, which are checked as usual."""
        return replace(self, **changes)

    def parameters_from(self, changed: Mapping[str, np.ndarray]) -> dict[str, object]:
        """The parameters that a model's changed Params stand for: each for the field of its name, in any case."""
        changes: dict[str, object] = {}
        for name, values in changed.items():
            if name.lower() not in self.parameters() or len(values) != 1:
                continue
            if np.isinf(values[0]):
                raise InputError(f"the Param {name} must be finite; an infinite one makes another model, so build that")
            changes[name.lower()] = float(values[0])
        return changes

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    @abc.abstractmethod
    def objective(self, point: Point) -> float:
        """The objective at `point`, straight from the data."""

    @abc.abstractmethod
    def classifier(self, point: Point) -> Classifier:
        """The function f that `point` stands for."""

    def terms(self, point: Point) -> dict[str, float]:
        """The objective's terms by name. They sum to it."""
        return {}

    @property
    def relaxed_on_purpose(self) -> bool:
        """Whether the user asked for models that lack some of the problem's constraints."""
        return False

    @property
    def dense(self) -> bool:
        """Whether a row of its models has an entry for every training point, as with a kernel."""
        return False

    @property
    def has_optimum(self) -> bool:
        """Whether that is known without solving. A hard margin, for one, may not exist."""
        return True

    def require_time(self, clock: Clock) -> None:  # noqa: B027 (most problems need none)
        """Refuse a time limit that is too short for work on the data which nothing can cut short."""

    def infeasibility(self, point: Point) -> str | None:
        """The constraint that `point` breaks, if any."""
        return None

    def value_if_feasible(self, point: Point) -> float:
        return math.inf if self.infeasibility(point) else self.objective(point)

    def bound_error(self, bound: float, on_features: bool) -> float:
        """By how much a bound on the problem as computed may exceed the optimum of the problem as asked.

        A kernel is rounded, and `on_features` says that the bound rests on a factor of it, which is truncated too.
        """
        return 0.0

    def predictions(self, point: Point) -> np.ndarray:
        """The ±1 label of each training row."""
        return sign(self.classifier(point)(self.data.x))

    def outliers(self, point: Point) -> np.ndarray | None:
        """The training rows that `point` gives up, if the problem is one that can."""
        return None

    def presented(self, point: Point) -> Point:
        """Of the points that mean the same as `point`, the one to report."""
        return point

    def diagnose(self, point: Point) -> list[str]:
        """What the user should know about this answer."""
        return []

    @property
    def warnings(self) -> list[str]:
        """What the user should know about the data and parameters."""
        if self.supervised is None and not self.data.y.all():
            unsaid = f"unlabelled rows enter {self.name} with y = 0; its class should set `supervised` to True or False"
            return [*self.data.warnings, unsaid]
        return self.data.warnings

    def _need_both_classes(self) -> None:
        y = self.data.y if self.data.sample_weight is None else self.data.y[self.data.sample_weight > 0]
        if not ((y > 0).any() and (y < 0).any()):
            found = "no row has a label" if not y.any() else "only one class is labelled"
            found += "" if len(y) == len(self.data) else ", once those of weight zero are left out"
            raise InputError(f"{self.name} needs labelled rows of both classes, but {found}")

    def _keep_labelled(self) -> None:
        """A supervised problem has no use for unlabelled rows."""
        self._need_both_classes()
        ignored = int((self.data.y == 0).sum())
        if ignored:
            alerts = (*self.data.alerts, f"{self.name} is supervised, so {ignored} unlabelled rows were left out")
            self._set("given_data", self.data)
            self._set("data", replace(self.data.take(self.data.y != 0), alerts=alerts))


P = TypeVar("P", bound=Problem)
