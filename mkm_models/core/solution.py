"""A checked answer."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..clock import Ending
from ..data import Dataset, Transform
from ..data.similarity import Kernel
from ..errors import InputError
from ..files import PathLike, Record, plain
from ..limits import DEFAULT_GAP
from ..text import html_table
from .new_rows import encoded, look_scaled
from .parameters import stored_parameters
from .problem import Classifier, Point, Problem, sign
from .stored.solution_file import OF_AN_ALTERNATIVE, plain_fields, read_solution, write_solution

if TYPE_CHECKING:
    import pandas as pd

TRACE_COLUMNS = ["seconds", "objective", "bound", "nodes"]
SHOWN_WEIGHTS = 15
SAME_GAP = 1e-9  # relative; by how much a gap that is computed again may differ
_LOOSE_GAP = "optimal only to within the gap"


@dataclass(frozen=True)
class Deferred:
    """A value that is computed when it is first asked for."""

    make: Callable[[], object]


class _OnFirstUse:
    """A field that may be given as a `Deferred`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, solution: object, owner: type) -> object:
        if solution is None:
            return None  # the field's default
        held = vars(solution)
        if isinstance(held.get(self.name), Deferred):
            held[self.name] = held[self.name].make()
        return held.get(self.name)

    def __set__(self, solution: object, value: object) -> None:
        vars(solution)[self.name] = value


def relative_gap(objective: float, bound: float) -> float:
    return abs(objective - bound) / max(1.0, abs(objective))


def accuracy(predicted: np.ndarray, truth: np.ndarray) -> float | None:
    """The share of correct labels among the rows whose label is known."""
    known = truth != 0
    return float((predicted[known] == truth[known]).mean()) if known.any() else None


@dataclass(eq=False, repr=False)
class Solution:
    """A checked answer, as `solve` returns it.

    `model`, `problem`, `duals`, `conflict`, `alternatives` and `ending` live in memory only. The rest survives `save`.

    Attributes:
        status: `optimal`, `feasible`, `infeasible`, `unbounded` or `unknown`.
        objective: The problem's objective, recomputed from the data.
        bound: A value that no solution can beat, if one was proven.
        model_objective: What the solver said of the model as built.
        model_bound: Its bound on that model.
        root_bound: Its bound before it branched.
        nodes: The size of the search tree.
        solver: The solver that ran, or `builtin` for a method of our own.
        formulation: The formulation that it solved.
        method: `model`, or the method of our own that ran.
        warnings: What you should know about this answer.
        seconds: The time of `build`, `solve` and the `total`.
        rows: The training rows, counted from 0 among the source's data rows.
        labels: The label predicted for each, in the source's spelling.
        train_accuracy: The share of the training rows that are right, hidden labels included.
        unlabelled_accuracy: The same for the hidden labels alone.
        test_accuracy: The same for the test set.
        model_name: The problem's name, such as `smkm`.
        parameters: Its parameters.
        data: The data's name, hash and classes.
        record: The versions and settings that were used.
        terms: The parts of the objective, by name.
        point: The weights, the bias and the chosen labels.
        classifier: f, as a function of scaled rows.
        transform: The columns, filling and scaling that new rows go through.
        outliers: The rows that `rsvm`, or `lmkm` with `skip`, gave up.
        alternatives: The best labellings, the best first, if `best` was asked for.
        duals: For a convex model, each row's multiplier by its name.
        conflict: For an infeasible model, rows that cannot hold together.
        model: The Pyomo model, with the answer in its variables.
        problem: The problem that was solved.
        trace_rows: The rows of `trace`.
        ending: Whether the solve finished, or met a limit or Ctrl-C.
    """

    status: str
    objective: float | None = None
    bound: float | None = None
    model_objective: float | None = None
    model_bound: float | None = None
    root_bound: float | None = None
    nodes: int | None = None
    solver: str | None = None
    formulation: str | None = None
    warnings: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    rows: list[int] | None = None
    labels: list[str] | None = None
    train_accuracy: float | None = None
    test_accuracy: float | None = None
    model_name: str | None = None
    parameters: Record = field(default_factory=dict)
    data: Record = field(default_factory=dict)
    record: Record = field(default_factory=dict)
    point: Point | None = None
    classifier: Classifier | None = None
    transform: Transform | None = None
    duals: dict[str, float] | None = None
    model: Any = _OnFirstUse()
    problem: Problem | None = None
    method: str | None = None
    terms: dict[str, float] | None = None
    unlabelled_accuracy: float | None = None
    trace_rows: list[Record] | None = None
    ending: Ending = Ending.FINISHED
    conflict: Any = _OnFirstUse()
    outliers: list[int] | None = None
    alternatives: list["Solution"] = field(default_factory=list)

    @property
    def in_doubt(self) -> list[int]:
        """The rows whose label is not the same in all `alternatives`."""
        by_row = zip(*(other.labels or () for other in self.alternatives))
        return [row for row, labels in zip(self.rows or (), by_row) if len(set(labels)) > 1]

    @property
    def trace(self) -> "pd.DataFrame":
        """The course of the solve, as a DataFrame."""
        import pandas as pd

        frame = pd.DataFrame(self.trace_rows or [], columns=TRACE_COLUMNS)
        return frame.astype({"seconds": float, "objective": float, "bound": float, "nodes": "Int64"})

    @property
    def gap(self) -> float | None:
        return None if self.objective is None or self.bound is None else relative_gap(self.objective, self.bound)

    @property
    def classes(self) -> tuple[str, str]:
        """The names of the classes -1 and +1."""
        negative, positive = self.data["classes"]
        return negative, positive

    def attach(self, problem: Problem, point: Point | None, mirrored: bool = False) -> None:
        """Record the problem, and with a point also its classifier, labels and accuracies. `mirrored` negates it."""
        data = problem.data
        self.problem = problem
        self.model_name = problem.name
        self.transform = data.transform
        self.parameters = stored_parameters(problem)
        self.data = {
            "name": data.name,
            "sha256": data.digest,
            "classes": list(data.classes),
            "read_as": list(data.notes),
        }
        if problem.knowledge():
            self.data["knowledge"] = problem.knowledge()
        self.rows = data.rows.tolist()
        self.warnings[:0] = problem.warnings
        if point is None:
            return
        self.terms = problem.terms(point) or None
        given_up = problem.outliers(point)
        self.outliers = None if given_up is None else data.rows[given_up].tolist()
        point = point.mirrored() if mirrored else point
        self.point = point
        self.classifier = problem.classifier(point)
        predicted = problem.predictions(point)
        self.labels = self.names(predicted).tolist()
        self.train_accuracy = accuracy(predicted, data.truth)
        self.unlabelled_accuracy = accuracy(predicted[data.y == 0], data.truth[data.y == 0])
        if data.test is not None:
            self.test_accuracy = accuracy(sign(self.classifier(data.test.x)), data.test.truth)
        self.warnings += problem.diagnose(point)

    def names(self, signs: np.ndarray) -> np.ndarray:
        return np.array(self.classes)[(signs > 0).astype(int)]

    def encode(self, source: object, **options: object) -> Dataset:
        """New rows from a file, a DataFrame or an array, with the training data's columns, filling and scaling."""
        if self.classifier is None or self.transform is None:
            why = f"its status is {self.status}" if self.model_name else "its model was not built from a problem"
            raise InputError(f"this solution has no classifier: {why}")
        return encoded(source, self.transform, self.classes, **options)

    def decision_function(self, x: object) -> np.ndarray:
        """f(x) for unscaled rows: an array, a DataFrame, a Dataset or a file."""
        rows = self.encode(x)
        if not isinstance(x, Dataset) and look_scaled(rows):
            advice = "Give the Dataset itself, or the rows as they were before scaling"
            warnings.warn(f"these rows look scaled already, and are scaled again. {advice}.", stacklevel=3)
        assert self.classifier is not None
        return self.classifier(rows.x)

    def predict(self, x: object) -> np.ndarray:
        """The class of each row, as -1 or +1; `names` gives these in the data's own spelling."""
        return sign(self.decision_function(x))

    def summary(self) -> Record:
        """The fields that `--json` prints."""
        summary = plain_fields(vars(self)) | {"gap": self.gap}
        if self.alternatives:
            others = [{name: getattr(other, name) for name in OF_AN_ALTERNATIVE} for other in self.alternatives]
            summary |= {"alternatives": others, "in_doubt": self.in_doubt}
        return plain(summary)

    def save(self, path: PathLike) -> None:
        """Write self-contained JSON to `path`, atomically."""
        write_solution(path, self.summary(), vars(self), [vars(other) for other in self.alternatives])

    @classmethod
    def load(cls, path: PathLike, kernel: Kernel | None = None) -> "Solution":
        """Read a saved solution. A similarity that was a Python function must be given again, as `kernel`."""
        solution = cls.load_unjudged(path, kernel)
        mismatch = solution.status_mismatch()
        if mismatch is not None:
            raise InputError(f"{path} is damaged: {mismatch}")
        return solution

    def status_mismatch(self) -> str | None:
        """How the status contradicts the objective and the bound, if it does."""
        if (self.objective is not None) != (self.status in ("optimal", "feasible")):
            return f"the status {self.status} does not go with the objective {self.objective}"
        if self.status != "optimal":
            return None
        if self.gap is None:
            return "it claims to be optimal, but has no bound"
        allowed = self.record.get("gap", DEFAULT_GAP)
        if "gap" not in self.record and any(_LOOSE_GAP in warning for warning in self.warnings):
            return None  # the first release kept no record of the gap that was asked for, only this warning
        if self.gap > allowed * (1 + SAME_GAP):
            return f"it claims to be optimal, but its gap is {self.gap:.3g}"
        return None

    @classmethod
    def load_unjudged(cls, path: PathLike, kernel: Kernel | None = None) -> "Solution":
        """The same without testing the status, which `check` does in its report."""
        fields, alternatives = read_solution(path, kernel)
        solution = cls(**fields)
        solution.alternatives = [replace(solution, **own, alternatives=[]) for own in alternatives]
        return solution

    def hyperplane(self) -> dict[str, str]:
        """w and b for display, if the classifier is linear and small."""
        classifier = self.classifier
        if classifier is None or self.transform is None:
            return {}
        if classifier.similarity is not None or len(classifier.weights) > SHOWN_WEIGHTS:
            return {}
        named = zip(self.transform.features, classifier.weights)
        weights = [f"{name} {value:.4g}" if self.transform.named else f"{value:.4g}" for name, value in named]
        return {"w": ", ".join(weights), "b": f"{classifier.bias:.4g}"}

    def _headline(self) -> dict[str, object]:
        names = ("status", "objective", "bound", "gap", "formulation", "solver", "train_accuracy", "test_accuracy")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def __repr__(self) -> str:
        return f"Solution({', '.join(f'{name}={value!r}' for name, value in self._headline().items())})"

    def _repr_html_(self) -> str:
        notes = {f"warning {number}": text for number, text in enumerate(self.warnings, 1)}
        details = {**(self.terms or {}), **self.hyperplane(), "unlabelled_accuracy": self.unlabelled_accuracy}
        return html_table(f"{self.model_name or 'model'} solution", self._headline() | details | notes)
