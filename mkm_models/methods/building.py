"""From a problem to a Pyomo model."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from ..errors import InputError
from ..formulations import Formulation, assemble, formulation_named
from ..problems import MMC, Problem, SemiSupervised
from ..standard import Form, extract
from . import cluster, convex, semi
from .run import Run


def family(problem: Problem) -> ModuleType:
    """The module with `prepare`, `route` and `interpret` for this kind of problem."""
    if not isinstance(problem, Problem):
        raise InputError(f"expected a problem such as NMKM or SMKM, or a Pyomo model; got {type(problem).__name__}")
    return semi if isinstance(problem, SemiSupervised) else cluster if isinstance(problem, MMC) else convex


def build(
    problem: Problem, formulation: str | Formulation | None = None, *, techniques: Mapping[str, bool] | None = None
) -> Any:
    """A plain Pyomo ConcreteModel of `problem`, by default in the paper's own formulation.

    Its `origin` attribute leads back to the problem, so that `solve` can make a classifier of its solution.
    """
    module = family(problem)
    return module.prepare(problem, formulation_named(problem.name, formulation), Run(techniques=techniques or {}))


def is_unchanged(form: Form, relaxed: bool = False) -> bool:
    """Whether a model with an origin is still as `build` made it."""
    origin = form.model.origin
    fresh = extract(assemble(origin.problem, origin.formulation, origin.bounds, **origin.options))
    return form.same_as(fresh.relaxed() if relaxed else fresh)
