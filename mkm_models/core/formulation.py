"""What a formulation is, how its model is made, and the record that ties that model back to its problem."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, TypeAlias

import numpy as np
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC

from ..blocks import forget_rules, mutable
from ..blocks.variables import values
from ..errors import InputError
from ..standard import extract
from .problem import P, Point, Problem, is_number

if TYPE_CHECKING:
    from .run import Attempt, Run

Model: TypeAlias = Any  # a Pyomo model or Block, whose components are made as the program runs
CHECKS, LIBRARY = "checks", "library"  # purposes: the model that a point is put into, and that of the exported library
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
            model.add_component(name, mutable(value, problem.help_for(name)))
    return model


def read_hyperplane(model: Model, problem: Problem) -> Point:
    """The point in the variables `w` and `b`."""
    if not hasattr(model, "w"):
        raise InputError("the model has no variable `w`, so its formulation needs a `decode` that reads a Point")
    return Point(values(model.w), float(values(model.b)[0]) if hasattr(model, "b") else 0.0)


@dataclass(frozen=True)
class Formulation(Generic[P]):
    """One way to write a problem as a Pyomo model. Only the first two fields are needed."""

    name: str
    build: Callable[..., Model]  # of the problem; or of the problem, the bounds of its `Constants`, and any options
    decode: Callable[[Model, P], Point] = read_hyperplane  # reads a point from the variables
    encode: Callable[[Model, P, Point], None] | None = None  # writes one into them, for warm starts and checks
    latex: str | Callable[..., Mapping[str, str]] = ""  # the text; or (problem, **options) gives it by component
    equation: str = ""  # where a paper has it
    exact: bool = True  # False for a relaxation
    rests_on_bounds: bool = True  # False if it has no derived constant, so that it is right after any change
    default_for: tuple[str, ...] = ()  # CHECKS, LIBRARY, or a file's suffix
    # If its objective or its variables are not the problem's:
    dual: bool = False  # its objective bounds the problem's from below
    to_problem: Callable[[float], float] = float  # the problem's objective from the model's
    to_model: Callable[[float], float] = float  # and back
    mirrored: str = ""  # the warning to give, if its variables hold the classifier negated
    # If it takes more than one build and one solve:
    check_size: Callable[[P], None] | None = None  # refuses a problem that is too large, before any work
    prepare: Callable[[P, "Formulation[P]", "Run"], Model] | None = None
    solve: Callable[[P, "Formulation[P]", "Run"], "Attempt"] | None = None
    separate: Callable[[Model], Any] | None = None  # gives the lazy rows that the model's values violate
    grown: bool = False  # its rows come from a loop of solves, so bounds alone do not determine them
    instead: "Callable[[P], Formulation[P] | None] | None" = None  # its form for some problems, under the same name
    # Set by `register_formulation`:
    registered: bool = False
    own_decode: bool = False  # the user gave `decode`, so it counts even where the model is one of ours


@dataclass(frozen=True, eq=False)
class Origin:
    """What a model was built from. It travels with the model through `clone()`, pickle, and into a larger model."""

    problem: Problem
    formulation: Formulation[Any]
    bounds: Any = None  # what the family derived the constants from
    options: Mapping[str, Any] = field(default_factory=dict)  # the formulation's further arguments
    params: Mapping[str, np.ndarray] = field(default_factory=dict)  # the values of its mutable Params as built
    wrapper: Formulation[Any] | None = None  # a registered formulation that handed this model on, perhaps with changes
    digest: str | None = None  # of a registered formulation's model as built, since it cannot be built again safely

    def __deepcopy__(self, memo: dict[int, Any]) -> "Origin":
        return self

    @property
    def name(self) -> str:
        """The formulation that was asked for."""
        return (self.wrapper or self.formulation).name


def is_model(target: Any) -> bool:
    return hasattr(target, "component_objects") or hasattr(target, "children")


def origin_of(block: Any) -> Origin:
    return vars(block)[_ORIGIN]


def built_blocks(model: Any) -> list[Any]:
    """The model itself if we built it, or else the models of ours that it holds as Blocks."""
    if not hasattr(model, "block_data_objects"):
        return []
    if _ORIGIN in vars(model):
        return [model]
    return [block for block in model.block_data_objects(active=True) if _ORIGIN in vars(block)]


def built_block(model: Any) -> Any:
    """The one block that leads back to a problem, or None."""
    blocks = built_blocks(model)
    return blocks[0] if len(blocks) == 1 else None


def param_values(block: Model, names: Iterable[str]) -> dict[str, np.ndarray]:
    found = {name: block.find_component(name) for name in names}
    params = {name: param for name, param in found.items() if isinstance(param, pyo.Param) and param.mutable}
    try:
        return {name: np.array([item.value for item in param.values()], float) for name, param in params.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"the Params {', '.join(params)} must each hold a number: {error}") from None


def _numeric_params(model: Model) -> list[str]:
    params = [param for param in model.component_objects(pyo.Param) if param.mutable]
    numeric = [param for param in params if all(map(is_number, param.extract_values().values()))]
    return [param.getname(fully_qualified=True, relative_to=model) for param in numeric]


def changed_params(block: Model) -> dict[str, np.ndarray]:
    built = origin_of(block).params
    return {name: now for name, now in param_values(block, built).items() if not np.array_equal(now, built[name])}


def current_problem(block: Model) -> Problem:
    """The problem at the values that the model's Params hold now. A value that it cannot take is refused."""
    return origin_of(block).problem.with_params(changed_params(block))


def takes_bounds(build: Callable[..., Model]) -> bool:
    kinds = [parameter.kind for parameter in inspect.signature(build).parameters.values()]
    return sum(kind is not inspect.Parameter.KEYWORD_ONLY for kind in kinds) > 1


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
    block = built_block(model)
    if block is None:
        block, origin = (
            model,
            Origin(problem, formulation, bounds, options, param_values(model, _numeric_params(model))),
        )
    else:  # it wraps a model of ours, whose centre and constants still apply
        origin = replace(origin_of(block), wrapper=formulation)
    if formulation.registered:
        origin = replace(origin, digest=extract(model).digest)
    vars(block)[_ORIGIN] = origin
    for holder in (block, model):
        if holder.component("origin") is None:
            holder.origin = origin
    return forget_rules(model)


def decode(block: Any, problem: Problem) -> Point:
    """The point that a built model's variables hold."""
    origin = origin_of(block)
    if origin.wrapper is not None and origin.wrapper.own_decode:
        return origin.wrapper.decode(block.model(), problem)
    point = origin.formulation.decode(block, problem)
    return point.mirrored() if origin.formulation.mirrored else point


def encoder(block: Any) -> Callable[[Any, Any, Point], None] | None:
    """The function that writes a point into this model's variables, if there is one."""
    origin = origin_of(block)
    return (origin.wrapper and origin.wrapper.encode) or origin.formulation.encode
