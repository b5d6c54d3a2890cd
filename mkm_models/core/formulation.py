"""What a formulation is, how its model is made, and the record that ties that model back to its problem."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeAlias

import numpy as np
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC

from ..blocks import forget_rules, mutable
from ..blocks.variables import values
from ..errors import InputError
from ..standard import extract
from .parameters import help_for, is_number
from .problem import P, Point, Problem

Model: TypeAlias = Any  # a Pyomo model or Block, whose components are made as the program runs
Separator: TypeAlias = Callable[[Model], Any]  # gives the rows that a model's values violate
CHECKS = "checks"  # the purpose of the model that a point is put into
LIBRARY = "library"  # and of the one in the exported library
_ORIGIN = "_mkm_origin"  # `model.origin` is the public name, which a component of the user's may take over


def new_model(problem: Problem) -> Model:
    """Begin a model, with a mutable Param for each numeric field of the problem, under the field's name.

    Args:
        problem: The problem.

    Returns:
        A ConcreteModel that has nothing else yet.
    """
    model = pyo.ConcreteModel(problem.name)
    for name, value in problem.parameters().items():
        if is_number(value) and not isinstance(value, bool):
            model.add_component(name, mutable(value, help_for(problem, name)))
    return model


def _read_hyperplane(model: Model, problem: Problem) -> Point:
    if not hasattr(model, "w"):
        raise InputError("the model has no variable `w`, so its formulation needs a `decode` that reads a Point")
    return Point(values(model.w), float(values(model.b)[0]) if hasattr(model, "b") else 0.0)


@dataclass(frozen=True)
class ByNames:
    """The `decode` of a formulation that gave none. It yields to that of a model which the formulation wraps."""

    read: Callable[..., Point] = _read_hyperplane

    def __call__(self, model: Model, problem: Problem) -> Point:
        return self.read(model, problem)


@dataclass(frozen=True)
class DualUnits:
    """For a model whose objective bounds the problem's from below: the way between the units of the two."""

    to_problem: Callable[[float], float] = float
    to_model: Callable[[float], float] = float


@dataclass(frozen=True)
class Formulation(Generic[P]):
    """One way to write a problem as a Pyomo model. Only the first two fields are needed."""

    name: str
    build: Callable[..., Model]  # of the problem; or of the problem, the bounds of its `Constants`, and any options
    decode: Callable[[Model, P], Point] = ByNames()  # reads a point from the variables; by default from w and b
    encode: Callable[[Model, P, Point], None] | None = None  # writes one into them, for warm starts and checks
    latex: str | Callable[..., Mapping[str, str]] = ""  # the text; or (problem, **options) gives it by component
    equation: str = ""  # where a paper has it
    exact: bool = True  # False for a relaxation
    rests_on_bounds: bool | None = True  # False if it has no derived constant; None if `Constants` knows nothing of it
    default_for: tuple[str, ...] = ()  # CHECKS, LIBRARY, or a file's suffix
    dual: DualUnits | None = None
    check_size: Callable[[P], None] | None = None  # refuses a problem that is too large, before any work
    separate: Separator | None = None  # gives its lazy rows
    instead: "Callable[[P], Formulation[P] | None] | None" = None  # its form for some problems, under the same name

    def to_problem(self, objective: float) -> float:
        """A value of the model's objective in the problem's units."""
        return float(objective) if self.dual is None else self.dual.to_problem(objective)


@dataclass(frozen=True)
class Mirrored(Formulation[P]):
    """A formulation whose variables hold the classifier negated. Its solutions are reported so, with this warning."""

    warning: str = ""


@dataclass(frozen=True, eq=False)
class Origin:
    """What a model was built from. It travels with the model through `clone()`, pickle, and into a larger model.

    A formulation *wraps* if it builds a model of ours and hands that on, changed or inside its own. The inner model
    keeps its origin, since its constants were derived for its own problem.
    """

    problem: Problem
    formulation: Formulation
    bounds: Any = None  # what the family derived the constants from
    options: Mapping[str, object] = field(default_factory=dict)  # the formulation's further arguments
    params: Mapping[str, np.ndarray] = field(default_factory=dict)  # the values of its mutable Params as built
    digest: str | None = None  # of the whole model as built, if the formulation wraps
    wrapper: "Origin | None" = None  # that of a formulation which handed this very block on

    def __deepcopy__(self, memo: dict[int, object]) -> "Origin":
        return self

    @property
    def outermost(self) -> "Origin":
        """That of the problem and the formulation that were asked for."""
        return self.wrapper or self

    @property
    def name(self) -> str:
        return self.outermost.formulation.name

    @property
    def wraps(self) -> bool:
        return self.digest is not None

    def changed_params(self, block: Model) -> dict[str, np.ndarray]:
        """The Params that were set since the block was built, with their present values."""
        present = param_values(block, self.params)
        return {name: now for name, now in present.items() if not np.array_equal(now, self.params[name])}

    def current_problem(self, block: Model) -> Problem:
        """The problem at the values that the Params hold now. A value that it cannot take is refused."""
        changes = self.problem.parameters_from(self.changed_params(block))
        return self.problem.with_parameters(**changes) if changes else self.problem


def is_model(target: object) -> bool:
    return hasattr(target, "component_objects") or hasattr(target, "children")


def origin_of(block: Model) -> Origin:
    return vars(block)[_ORIGIN]


def built_blocks(model: Model) -> list[Model]:
    """Every block that a formulation returned: the model itself or a part of it, the outer ones first."""
    if not hasattr(model, "block_data_objects"):
        return []
    return [block for block in model.block_data_objects(active=True) if _ORIGIN in vars(block)]


def built_block(model: Model) -> Model:
    """The one block that leads back to a problem; None if there is none, or if several stand side by side."""
    if _ORIGIN in getattr(model, "__dict__", ()):
        return model
    blocks = built_blocks(model)
    return blocks[0] if blocks and len(built_blocks(blocks[0])) == len(blocks) else None


def param_values(block: Model, names: Iterable[str]) -> dict[str, np.ndarray]:
    found = {name: block.find_component(name) for name in names}
    params = {name: param for name, param in found.items() if isinstance(param, pyo.Param) and param.mutable}
    try:
        return {name: np.array([item.value for item in param.values()], float) for name, param in params.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"the Params {', '.join(params)} must each hold a number: {error}") from None


def set_param(block: Model, name: str, numbers: Iterable[float]) -> None:
    param = block.find_component(name)
    param.store_values(dict(zip(param, map(float, numbers))))


def _numeric_params(model: Model) -> list[str]:
    params = [param for param in model.component_objects(pyo.Param) if param.mutable]
    numeric = [param for param in params if all(map(is_number, param.extract_values().values()))]
    return [param.getname(fully_qualified=True, relative_to=model) for param in numeric]


def changed_params(block: Model) -> dict[str, np.ndarray]:
    return origin_of(block).changed_params(block)


def takes_bounds(build: Callable[..., Model]) -> bool:
    kinds = [parameter.kind for parameter in inspect.signature(build).parameters.values()]
    return sum(kind is not inspect.Parameter.KEYWORD_ONLY for kind in kinds) > 1


def has_constants(block: Model) -> bool:
    """Whether a built block may hold numbers that were derived for its problem, such as a big M."""
    formulation = origin_of(block).formulation
    if formulation.rests_on_bounds is None:
        return takes_bounds(formulation.build) or extract(block).discrete
    return formulation.rests_on_bounds


@dataclass(frozen=True)
class _Inside:
    """The `decode` or `encode` of a wrapped model, which is handed its own block and its own problem."""

    function: Callable[..., Any]
    origin: Origin
    path: str | None  # from the wrapper's model to that block; None if they are one

    def __call__(self, model: Model, problem: Problem, *point: Point) -> Any:
        block = model if self.path is None else model.find_component(self.path)
        return self.function(block, self.origin.current_problem(block), *point)


def _wrapping(formulation: Formulation[P], model: Model) -> Formulation[P]:
    """The formulation with what it did not say for itself taken from the one model that it wraps."""
    block = built_block(model)
    if block is None:
        return formulation
    origin = origin_of(block).outermost
    inner = origin.formulation
    path = None if block is model else block.name
    if isinstance(formulation.decode, ByNames):
        formulation = replace(formulation, decode=_Inside(inner.decode, origin, path))
    if formulation.encode is None and inner.encode is not None:
        formulation = replace(formulation, encode=_Inside(inner.encode, origin, path))
    if formulation.separate is None and path is None:
        formulation = replace(formulation, separate=inner.separate)
    return replace(formulation, exact=formulation.exact and inner.exact, dual=formulation.dual or inner.dual)


def assemble(problem: P, formulation: Formulation[P], bounds: object = None, **options: object) -> Model:
    """Build the model, and attach its origin."""
    formulation = (formulation.instead and formulation.instead(problem)) or formulation
    if formulation.check_size is not None:
        formulation.check_size(problem)
    arguments = (problem, bounds) if takes_bounds(formulation.build) else (problem,)
    with PauseGC():
        model = formulation.build(*arguments, **options)
    if not hasattr(model, "component_objects"):
        raise InputError(f"the formulation {formulation.name!r} returned {type(model).__name__}, not a Pyomo model")
    origin = Origin(problem, formulation, bounds, options, param_values(model, _numeric_params(model)))
    if built_blocks(model):
        origin = replace(origin, formulation=_wrapping(formulation, model), digest=extract(model).digest)
    if _ORIGIN in vars(model):
        origin = replace(origin_of(model), wrapper=origin)
    model.__dict__[_ORIGIN] = origin
    if model.component("origin") is None:
        model.origin = origin
    return forget_rules(model)


def decode(block: Model, problem: Problem) -> Point:
    """The point that a built model's variables hold."""
    return origin_of(block).outermost.formulation.decode(block, problem)
