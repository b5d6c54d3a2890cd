"""The families by name, and the formulations that users add to them."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from ..data import Dataset
from ..errors import InputError
from ..spelling import option
from .family import Family
from .formulation import Formulation
from .problem import Point, Problem

FAMILIES: dict[str, Family] = {}


def register_family(family: Family) -> None:
    """From here on, every command knows the family's problem by its name."""
    FAMILIES[family.name] = family


def family_named(model: str) -> Family:
    if model not in FAMILIES:
        raise InputError(f"unknown model {model!r}; the models are {', '.join(FAMILIES)}")
    return FAMILIES[model]


def family_of(problem: Any) -> Family:
    if not isinstance(problem, Problem):
        raise InputError(f"expected a problem such as NMKM or SMKM, or a Pyomo model; got {type(problem).__name__}")
    return family_named(problem.name)


def parameters_of(model: str) -> list[str]:
    return [field.name for field in fields(family_named(model).problem) if field.name != "data"]


def make_problem(model: str, data: Dataset, **parameters: Any) -> Problem:
    """A problem by its name on the command line."""
    known = parameters_of(model)
    if unknown := [name for name in parameters if name not in known]:
        raise InputError(f"{model} has no option {option(unknown[0])}; its options are {', '.join(map(option, known))}")
    if "k" in known and "k" not in parameters:
        raise InputError(f"{model} needs {option('k')}, the number of worst points that count")
    return family_named(model).problem(data, **parameters)


@dataclass(frozen=True)
class _UsersBuild:
    """A user's function of the problem, and of the bounds too if it has a second parameter."""

    function: Callable[..., Any]

    def __call__(self, problem: Problem, bounds: Any) -> Any:
        return self.function(*(problem, bounds)[: len(inspect.signature(self.function).parameters)])


@dataclass(frozen=True)
class _WithoutProblem:
    """A user's function of the model, and perhaps a point, which is not handed the problem as ours are."""

    function: Callable[..., Any]

    def __call__(self, model: Any, problem: Problem, *point: Point) -> Any:
        return self.function(model.model(), *point)


def register_formulation(
    model: str,
    name: str,
    build: Callable[..., Any],
    *,
    decode: Callable[[Any], Point] | None = None,
    latex: str = "",
    exact: bool = True,
    separate: Callable[[Any], Any] | None = None,
    start: Callable[[Any, Point], None] | None = None,
) -> None:
    """Add a formulation of your own, which `solve`, `export`, `verify` and `compare` then know by `name`.

    `build(problem)` or `build(problem, bounds)` returns a ConcreteModel whose objective is the problem's. Unless
    `decode(model)` says otherwise, its variables are read by the names in the model's first formulation: a or w, b, d.
    `separate(model)` returns the lazy rows that the model's current values violate. `start(model, point)` writes a
    point into the variables, so that the model can be warm-started.
    """
    family = family_named(model)
    if name in family.methods or (name in family.formulations and not family.formulations[name].registered):
        raise InputError(f"{model} already has a formulation or method {name!r}")
    if not re.fullmatch(r"\w[\w.+-]*", name) or not callable(build):
        raise InputError("a formulation needs a name of letters, digits and dashes, and a function that builds it")
    first = family.formulation()
    family.formulations[name] = Formulation(
        name,
        _UsersBuild(build),
        first.decode if decode is None else _WithoutProblem(decode),
        None if start is None else _WithoutProblem(start),
        latex,
        exact=exact,
        rests_on_bounds=any(other.rests_on_bounds for other in family.formulations.values()),
        separate=separate,
        registered=True,
        own_decode=decode is not None,
    )
