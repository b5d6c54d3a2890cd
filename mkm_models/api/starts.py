"""What the user gives as `start`, as a point of the problem or as values of a model's variables."""

from collections.abc import Mapping
from typing import TypeAlias

import pyomo.environ as pyo

from ..core.formulation import Model, built_block, origin_of
from ..core.problem import Point, Problem
from ..core.solution import Solution
from ..errors import InputError

Values: TypeAlias = Mapping[str, float | None]  # by the names of the variables
Start: TypeAlias = Solution | Values | bool | None


def start_of_problem(start: Start, problem: Problem) -> Point | None:
    if start is None or start is False:
        return None
    is_alike = isinstance(start, Solution) and start.model_name == problem.name
    if not isinstance(start, Solution) or not is_alike or start.data.get("sha256") != problem.data.digest:
        raise InputError("`start` must be a solution of the same model on the same data")
    if start.point is not None and start.record.get("mirrored"):
        return start.point.mirrored()
    return start.point


def start_of_model(start: Start, model: Model) -> tuple[Point | None, Values | None]:
    """A solution of the model's problem is written into it by its formulation. Any other goes by name."""
    if start is None or start is False:
        return None, None
    if start is True:
        return None, _values_in(model)
    if isinstance(start, Mapping):
        return None, start
    if not isinstance(start, Solution):
        raise InputError(f"`start` must be a solution, a dict of values by name, or True; got {type(start).__name__}")
    block = built_block(model)
    if block is not None and start.model_name:
        return start_of_problem(start, origin_of(block).outermost.problem), None
    if start.objective is None:
        return None, None
    if "values" not in start.record and start.model is None:
        raise InputError("`start` holds no values of a model's variables")
    return None, start.record.get("values") or _values_in(start.model)


def _values_in(model: Model) -> Values:
    return {variable.name: variable.value for variable in model.component_data_objects(pyo.Var)}
