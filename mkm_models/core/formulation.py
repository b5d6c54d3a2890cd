"""What a formulation is, how its model is made, and the record that ties that model back to its problem."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC

from ..blocks import forget_rules
from ..errors import InputError
from ..standard import extract
from .problem import Point, Problem

# The mutable Params that stand for a problem's parameters. M is the model's own constant, and is treated apart.
PARAMETER_OF = {"C": "c", "C1": "c1", "C2": "c2", "K": "k"}
_ORIGIN = "_mkm_origin"  # `model.origin` is the public name, which a component of the user's may take over


@dataclass(frozen=True)
class Formulation:
    """One way to write a problem as a Pyomo model."""

    name: str
    build: Callable[..., Any]  # (problem, bounds, **options) gives the model
    decode: Callable[[Any, Any], Point]  # (model, problem) reads a point from the variables
    encode: Callable[[Any, Any, Point], None] | None = None  # (model, problem, point) writes one into them
    latex: str | Callable[..., Mapping[str, str]] = (
        ""  # the whole text; or (problem, **options) gives a line for each component
    )
    equation: str = ""  # where the paper has it
    exact: bool = True  # False for a relaxation
    dual: bool = False  # its objective bounds the problem's from below
    mirrored: bool = False  # its variables hold the classifier negated
    to_problem: Callable[[float], float] = float  # the problem's objective from the model's
    to_model: Callable[[float], float] = float  # and back
    rests_on_bounds: bool = False  # some of its constants are valid only for the problem as it was built
    big_m: str | None = None  # its default choice of M, if it takes that option
    check_size: Callable[[Any], None] | None = None  # refuses a problem that is too large, before any work
    prepare: Callable[..., Any] | None = None  # (problem, formulation, run), if building takes more than `assemble`
    solve: Callable[..., Any] | None = None  # (problem, formulation, run), if solving takes more than one solver call
    grown: bool = False  # its rows come from a loop of solves, so bounds alone do not determine them
    widening: Mapping[str, Any] = field(default_factory=dict)  # build options that drop what an edit can make false
    separate: Callable[[Any], Any] | None = None  # gives the lazy rows that the model's values violate
    registered: bool = False  # the user's own
    own_decode: bool = False  # the user gave `decode`, so it counts even where the model is one of ours


@dataclass(frozen=True, eq=False)
class Origin:
    """What a model was built from. It travels with the model through `clone()`, pickle, and into a larger model."""

    problem: Problem
    formulation: Formulation
    bounds: Any = None  # what the family derived the constants from
    options: Mapping[str, Any] = field(default_factory=dict)  # the formulation's further arguments
    params: Mapping[str, np.ndarray] = field(default_factory=dict)  # the values of C, C1, C2, K and M as built
    wrapper: Formulation | None = None  # a registered formulation that handed this model on, perhaps with changes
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


def param_values(block: Any) -> dict[str, np.ndarray]:
    found = {name: block.component(name) for name in [*PARAMETER_OF, "M"]}
    params = {name: param for name, param in found.items() if isinstance(param, pyo.Param) and param.mutable}
    try:
        return {name: np.array([item.value for item in param.values()], float) for name, param in params.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"the Params {', '.join(params)} must each hold a number: {error}") from None


def changed_params(block: Any) -> dict[str, np.ndarray]:
    built = origin_of(block).params
    now = param_values(block)
    return {name: values for name, values in now.items() if name in built and not np.array_equal(values, built[name])}


def current_problem(block: Any) -> Problem:
    """The problem at the values that the model's Params hold now. A value that it cannot take is refused."""
    problem = origin_of(block).problem
    known, changes = problem.parameters(), dict[str, Any]()
    for name, values in changed_params(block).items():
        if name == "M" and not (values > 0).all():
            raise InputError(f"M must be a positive number; got {values.min():g}")
        if name == "M" and "big_m" in known:
            changes["big_m"] = float(values[0]) if np.ptp(values) == 0 else "per-row"
        elif PARAMETER_OF.get(name) in known:
            if np.isinf(values[0]):
                raise InputError(f"the Param {name} must be finite; the hard margin is another model, so build that")
            changes[PARAMETER_OF[name]] = float(values[0])
    return problem.with_parameters(**changes) if changes else problem


def assemble(problem: Problem, formulation: Formulation, bounds: Any = None, **options: Any) -> Any:
    """Build the model, and attach its origin."""
    if formulation.check_size is not None:
        formulation.check_size(problem)
    with PauseGC():
        model = formulation.build(problem, bounds, **options)
    if not hasattr(model, "component_objects"):
        raise InputError(f"the formulation {formulation.name!r} returned {type(model).__name__}, not a Pyomo model")
    block = built_block(model)
    if block is None:
        block, origin = model, Origin(problem, formulation, bounds, options, param_values(model))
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
