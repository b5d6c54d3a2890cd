"""The families by name, and the formulations that users add to them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, fields
from importlib.metadata import entry_points
from typing import Any

from ..data import Dataset
from ..errors import InputError
from ..spelling import option
from .family import Family
from .formulation import ByNames, Formulation, Model, Separator
from .parameters import help_for
from .problem import P, Point, Problem
from .run import COMMON_TECHNIQUES

ENTRY_POINT = "mkm_models.families"
FAMILIES: dict[str, Family] = {}


def register_family(family: Family[P]) -> None:
    """Make a family known to every command by its problem's name.

    Args:
        family: The family.
    """
    known = FAMILIES.get(family.name, family).problem
    if known is not family.problem and known.__module__.startswith(f"{ENTRY_POINT}."):
        raise InputError(f"{family.name} is the name of one of the package's own models; choose another")
    FAMILIES[family.name] = family


def _load_installed(model: str) -> None:
    """An entry point names a Family, or a module that registers its own. One of the model's name is tried first."""
    for entry in sorted(entry_points(group=ENTRY_POINT), key=lambda entry: entry.name != model):
        if model in FAMILIES:
            return
        try:
            loaded = entry.load()
        except Exception as error:
            raise InputError(f"the installed family {entry.name} failed: {type(error).__name__}: {error}") from error
        if isinstance(loaded, Family):
            register_family(loaded)


def family_named(model: str) -> Family:
    if model not in FAMILIES:
        _load_installed(model)
    if model not in FAMILIES:
        raise InputError(f"unknown model {model!r}; the models are {', '.join(FAMILIES)}")
    return FAMILIES[model]


def family_of(problem: P) -> Family[P]:
    if not isinstance(problem, Problem):
        raise InputError(f"expected a problem such as NMKM or SMKM, or a Pyomo model; got {type(problem).__name__}")
    return family_named(problem.name)


def known_techniques() -> dict[str, str]:
    """Any problem takes any of them, so that one comparison can hold several models."""
    own = [family.extras.techniques for family in FAMILIES.values()]
    return COMMON_TECHNIQUES | {name: text for techniques in own for name, text in techniques.items()}


def require_techniques(names: Iterable[str]) -> None:
    if unknown := [name for name in names if name not in known_techniques()]:
        raise InputError(f"unknown technique {unknown[0]!r}; the techniques are {', '.join(known_techniques())}")


def parameters_of(model: str) -> list[str]:
    return [field.name for field in fields(family_named(model).problem) if field.name != "data"]


def make_problem(model: str, data: Dataset, **parameters: object) -> Problem:
    """A problem by its name on the command line."""
    known = parameters_of(model)
    if unknown := [name for name in parameters if name not in known]:
        raise InputError(f"{model} has no option {option(unknown[0])}; its options are {', '.join(map(option, known))}")
    kind = family_named(model).problem
    for field in fields(kind):
        if field.name in known and field.name not in parameters and field.default is field.default_factory is MISSING:
            raise InputError(
                f"{model} needs {option(field.name)}, {help_for(kind, field.name) or 'which has no default'}"
            )
    return kind(data, **parameters)


@dataclass(frozen=True)
class _WithoutProblem:
    """A user's function of the model, and perhaps a point, which is not handed the problem as ours are."""

    function: Callable[..., Any]

    def __call__(self, model: Model, problem: Problem, *point: Point) -> Any:
        return self.function(model, *point)


def register_formulation(
    model: str,
    name: str,
    build: Callable[..., Model],
    *,
    decode: Callable[[Model], Point] | None = None,
    latex: str = "",
    exact: bool = True,
    separate: Separator | None = None,
    start: Callable[[Model, Point], None] | None = None,
) -> None:
    """Add a formulation of your own, which `solve`, `export`, `verify` and `compare` then know by name.

    Args:
        model: The problem's name, such as `smkm`.
        name: That of the formulation.
        build: `build(problem)` or `build(problem, bounds)` returns a ConcreteModel with the problem's objective.
        decode: `decode(model)` reads a Point. By default the variables are read by the paper's names: a or w, b, d.
        latex: Its mathematics, for `inspect`.
        exact: False for a relaxation.
        separate: `separate(model)` returns the lazy rows that the model's current values violate.
        start: `start(model, point)` writes a point into the variables, so that the model can be warm-started.
    """
    family = family_named(model)
    is_familys_own = name in family.formulations and family.formulations[name].rests_on_bounds is not None
    if name in family.methods or is_familys_own:
        raise InputError(f"{model} already has a formulation or method {name!r}")
    if not re.fullmatch(r"\w[\w.+-]*", name) or not callable(build):
        raise InputError("a formulation needs a name of letters, digits and dashes, and a function that builds it")
    family.formulations[name] = Formulation(
        name,
        build,
        ByNames(family.formulation().decode) if decode is None else _WithoutProblem(decode),
        None if start is None else _WithoutProblem(start),
        latex,
        exact=exact,
        rests_on_bounds=None,
        separate=separate,
    )
