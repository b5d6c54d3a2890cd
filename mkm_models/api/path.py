"""A problem solved along the values of one parameter."""

from collections.abc import Iterable
from typing import Any

from ..core.problem import Problem
from ..core.registry import family_of, parameters_of
from ..core.solution import Solution
from ..errors import InputError
from .solving import solve


def solve_path(
    problem: Problem, ks: Iterable[int] | None = None, *, cs: Iterable[float] | None = None, **options: Any
) -> list[Solution]:
    """Solve a problem for each value of one parameter. Each solve starts from the last one's solution.

    Args:
        problem: The problem.
        ks: Values of K.
        cs: Values of C. For a problem with two weights that is `c2`, the weight of the unlabelled points.
        **options: Those of `solve`; or the values of another parameter under its own name, as in `c1=[1, 10]`.

    Returns:
        A solution for each value.
    """
    known = parameters_of(family_of(problem).name)
    paths = {name: options.pop(name) for name in list(options) if name in known}
    paths |= {} if ks is None else {"k": ks}
    paths |= {} if cs is None else {"c2" if "c2" in known else "c": cs}
    if len(paths) != 1:
        raise InputError("a path needs the values of one parameter: give `ks` or `cs`")
    ((name, values),) = paths.items()
    if name not in known:
        raise InputError(f"a path of {name.upper()} needs a problem that has a {name.upper()}; {problem.name} has none")
    start = options.pop("start", None)
    solutions = []
    for value in values:
        problem = problem.with_parameters(**{name: value})
        start = solve(problem, start=start, **options)
        solutions.append(start)
    return solutions
