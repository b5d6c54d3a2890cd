"""What all problems share."""

import abc
import math
import numbers
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..data import Dataset, Similarity
from ..errors import InputError
from ..spelling import option
from ..text import html_maths, html_table

SLACK = 1e-5  # by how much a point may miss a constraint and still count as feasible
LARGEST_WEIGHT = 1e12  # of C and M; beyond it a double cannot hold both terms of an objective
CHUNK = 2000  # new rows whose similarities are held at once


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real)


def theta(losses: np.ndarray, k: int) -> Any:
    """Θ_K, the sum of the K largest entries, along the first axis."""
    return np.partition(losses, len(losses) - k, axis=0)[len(losses) - k :].sum(axis=0)


def hinge(margins: np.ndarray) -> Any:
    return np.maximum(0, 1 - margins).sum(axis=0)


def sign(values: np.ndarray) -> np.ndarray:
    """Eq. 1: zero counts as positive."""
    return np.where(values >= 0, 1, -1)


@dataclass(frozen=True, eq=False)
class Point:
    """A candidate answer: w or a, b, and the ±1 labels that the problem lets the solver choose."""

    weights: np.ndarray
    bias: float = 0.0
    labels: np.ndarray | None = None

    def mirrored(self) -> "Point":
        return Point(-self.weights, -self.bias, self.labels)


@dataclass(frozen=True, eq=False)
class Classifier:
    """f(x) = weights · x + bias, or with a similarity f(x) = Σ weights_i s(x, x_i) + bias."""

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
    """Data and parameters. Each problem has one objective, to be minimised, which all its formulations report."""

    name: ClassVar[str]
    model_only: ClassVar[tuple[str, ...]] = ()  # parameters that change the models, but not the problem
    mathematics: ClassVar[str] = ""  # the problem in LaTeX
    data: Dataset

    def __post_init__(self) -> None:
        if not isinstance(self.data, Dataset):
            raise InputError(f"{self.name} needs a Dataset, from mkm_models.read or mkm_models.from_arrays")
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray) and "ndarray" not in str(field.type):
                if value.ndim:
                    raise InputError(f"{option(field.name)} takes one value, not an array; `compare` can sweep several")
                self._set(field.name, value.item())

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.parameters().items() if value is not None)
        return f"{type(self).__name__}({self.data!r}; {shown})"

    def _repr_html_(self) -> str:
        return html_maths(self.latex) + html_table(type(self).__name__, {"data": self.data, **self.parameters()})

    @property
    def latex(self) -> str:
        return self.mathematics

    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "data"}

    def stored_parameters(self) -> dict[str, Any]:
        """As a file holds them. A function cannot be stored."""
        return {name: "callable" if callable(value) else value for name, value in self.parameters().items()}

    def with_parameters(self, **changes: Any) -> Self:
        """The problem on the same data with other parameters, which are checked as usual."""
        return replace(self, **changes)

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    @abc.abstractmethod
    def objective(self, point: Point) -> float:
        """The objective at `point`, straight from the data."""

    @abc.abstractmethod
    def classifier(self, point: Point) -> Classifier: ...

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

    def infeasibility(self, point: Point) -> str | None:
        """The constraint that `point` breaks, if any."""
        return None

    def bound_error(self, bound: float, on_features: bool) -> float:
        """By how much a bound on the problem as computed may exceed the optimum of the problem as asked.

        A kernel is rounded, and `on_features` says that the bound rests on a factor of it, which is truncated too.
        """
        return 0.0

    def predictions(self, point: Point) -> np.ndarray:
        """The ±1 label of each training row."""
        return sign(self.classifier(point)(self.data.x))

    def diagnose(self, point: Point) -> list[str]:
        """What the user should know about this answer."""
        return []

    @property
    def warnings(self) -> list[str]:
        """What the user should know about the data and parameters."""
        return self.data.warnings

    def _need_both_classes(self) -> None:
        if not ((self.data.y > 0).any() and (self.data.y < 0).any()):
            found = "no row has a label" if not self.data.y.any() else "only one class is labelled"
            raise InputError(f"{self.name} needs labelled rows of both classes, but {found}")

    def _keep_labelled(self) -> None:
        """A supervised problem has no use for unlabelled rows."""
        self._need_both_classes()
        if ignored := int((self.data.y == 0).sum()):
            alerts = (*self.data.alerts, f"{self.name} is supervised, so {ignored} unlabelled rows were left out")
            self._set("data", replace(self.data.take(self.data.y != 0), alerts=alerts))

    def _positive(self, name: str, *, zero: bool = False, infinite: bool = False) -> None:
        value = getattr(self, name)
        value = math.inf if isinstance(value, str) and value == "inf" else value
        if not is_number(value) or not (value > 0 or (zero and value == 0)):
            allowed = "a positive number or 0" if zero else "a positive number"
            raise InputError(f"{option(name)} must be {allowed}; got {value}")
        if float(value) > LARGEST_WEIGHT and not (infinite and value == math.inf):
            allowed = f"at most {LARGEST_WEIGHT:g}, or inf" if infinite else f"at most {LARGEST_WEIGHT:g}"
            raise InputError(f"{option(name)} must be {allowed}; got {value}")
        self._set(name, float(value))

    def _count(self, name: str, most: int, of_what: str) -> None:
        value = getattr(self, name)
        if not is_number(value) or not 1 <= value <= most or value != int(value):
            raise InputError(f"K must be a whole number from 1 to {most}, {of_what}; got {value}")
        self._set(name, int(value))


def amount(value: Any, whole: int) -> float:
    """A balance: a number, or a percentage of `whole`."""
    try:
        result = float(value[:-1]) * whole / 100 if isinstance(value, str) and value.endswith("%") else float(value)
    except (TypeError, ValueError):
        result = math.nan
    if not 0 <= result < math.inf:
        raise InputError(f"{option('balance')} must be at least 0, or a percentage such as 10%; got {value}")
    return result
