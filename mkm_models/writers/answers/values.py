"""The answer to a model file, under the names of that file."""

import math
from collections.abc import Mapping

import pyomo.environ as pyo

from ..names import variables_in_file


def _nearest_to_zero(variable: pyo.Var) -> float:
    if variable.lb is not None and variable.lb > 0:
        return float(math.ceil(variable.lb) if variable.is_integer() else variable.lb)
    if variable.ub is not None and variable.ub < 0:
        return float(math.floor(variable.ub) if variable.is_integer() else variable.ub)
    return 0.0


def values_of(model: pyo.ConcreteModel) -> dict[str, float]:
    """The values in a solved model from `read_model`. A variable that is in no row gets one within its bounds."""
    return {
        name: _nearest_to_zero(variable) if variable.value is None else variable.value + 0.0
        for name, variable in variables_in_file(model).items()
    }


def solution_text(objective: float, values: Mapping[str, float]) -> str:
    """A `.sol` in Gurobi's format, which solvers read as a start."""
    lines = [f"{name} {value!r}\n" for name, value in values.items()]
    return f"# Objective value = {objective!r}\n" + "".join(lines)
