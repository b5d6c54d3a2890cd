"""What a Pyomo model may hold. Anything not listed here is refused by name, since passing over it changes the model."""

from collections import defaultdict

import pyomo.environ as pyo
from pyomo.core.base.block import BlockData
from pyomo.core.base.constraint import ConstraintData, ScalarConstraint
from pyomo.dae import ContinuousSet
from pyomo.gdp import Disjunct, Disjunction
from pyomo.network import Port

from ..blocks import PSD, Indicator, SumLargest
from ..blocks.markers import Guard
from ..errors import InputError, UnsupportedError
from .form import Component

TRANSFORM = "Transform it first, for example with gdp.bigm or gdp.hull."
_READ = {pyo.Block, pyo.Var, pyo.Constraint, pyo.Objective, pyo.SOSConstraint, pyo.Suffix, PSD, Indicator}
_READ |= {Disjunct, Disjunction}
# These say nothing on their own. They matter only through a row or an objective that uses them.
_INERT = {pyo.Set, pyo.RangeSet, pyo.SetOf, ContinuousSet, pyo.Param, pyo.Expression, pyo.ExternalFunction}
_INERT |= {pyo.BooleanVar, pyo.BuildAction, pyo.BuildCheck, Port}
_PLAIN_ROWS = (ConstraintData, ScalarConstraint, Guard)
_SOS_SUFFIXES = ("sosno", "sos")  # AMPL's way to state SOS constraints


def _has_active_member(component: Component) -> bool:
    members = component.values() if component.is_indexed() else [component]
    return any(getattr(member, "active", True) for member in members)


def _refuse_component(component: Component) -> None:
    kind = component.ctype
    if kind not in _READ and _has_active_member(component):
        raise UnsupportedError(
            f"the model has an active {kind.__name__}, `{component.name}`, which a solver would ignore. " + TRANSFORM
        )
    if kind is pyo.Suffix and component.local_name in _SOS_SUFFIXES and len(component):
        raise UnsupportedError(
            f"the suffix `{component.name}` states SOS constraints in a way that is not read; use SOSConstraint"
        )
    if kind is pyo.Constraint and any(type(row) not in _PLAIN_ROWS for row in component.values()):
        raise UnsupportedError(
            f"`{component.name}` is a {type(component).__name__}, which is not read; write its rows as a Constraint"
        )
    levels = {sos.level for sos in component.values() if sos.active} - {1, 2} if kind is pyo.SOSConstraint else None
    if levels:
        raise UnsupportedError(
            f"`{component.name}` is an SOS of level {levels.pop()}; solvers take only the levels 1 and 2"
        )


def active_components(model: Component) -> dict[type, list[Component]]:
    """By their type, block by block in the order of declaration. One that is not understood is refused."""
    if not isinstance(model, BlockData):
        raise UnsupportedError(
            f"a {type(model).__module__}.{type(model).__name__} is not read; use a ConcreteModel, and not pyomo.kernel"
        )
    if not model.parent_component().is_constructed():
        raise UnsupportedError("this AbstractModel is not constructed; pass the result of its create_instance()")
    components = defaultdict(list)
    for block in model.block_data_objects(active=True):
        if isinstance(block, SumLargest):
            block.check_k()
        for component in block.component_objects(active=True, descend_into=False):
            if component.ctype not in _INERT:
                _refuse_component(component)
                components[component.ctype].append(component)
    return components


def is_integer(variable: Component) -> bool:
    """Whether its domain is a run of whole numbers; False for an interval of the reals; and any other is refused."""
    domain = variable.domain
    if domain is pyo.Reals or domain is pyo.NonNegativeReals:
        return False
    first, last, step = domain.get_interval() or (None, None, None)
    if step == 0 or (first is not None and first == last):
        return False
    if step == 1 and all(end is None or end == int(end) for end in (first, last)):
        return True
    raise UnsupportedError(
        f"the domain of `{variable.name}` is neither an interval nor a run of whole numbers, so a solver would "
        "alter it. Write it with integer variables."
    )


def bounds_of(variable: Component) -> tuple[float | None, float | None]:
    if not variable.fixed:
        return variable.bounds
    if variable.value is None:
        raise InputError(f"the variable {variable.name} is fixed, but has no value")
    return variable.value, variable.value
