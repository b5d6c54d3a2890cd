"""Making a finished model picklable."""

import pyomo.environ as pyo
from pyomo.gdp import Disjunct, Disjunction

from .aliases import Component


def forget_rules(block: Component) -> Component:
    """Drop the rules that built `block`. Pyomo keeps them, and a local function cannot be pickled."""
    kinds = (pyo.Constraint, pyo.Expression, pyo.Objective, pyo.SOSConstraint, Disjunct, Disjunction)
    for component in block.component_objects(kinds, descend_into=(pyo.Block, Disjunct)):
        for name in ("_rule", "_init_rule"):
            if getattr(component, name, None) is not None:
                setattr(component, name, None)
    return block
