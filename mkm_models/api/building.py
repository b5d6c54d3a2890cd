"""From a problem to a Pyomo model."""

from collections.abc import Mapping
from typing import Any

from ..core.formulation import Formulation, built_block, current_problem, origin_of
from ..core.problem import Problem
from ..core.registry import family_of, require_techniques
from ..core.run import Run
from ..core.solving.by_model import build_model
from ..limits import within_memory


def build(
    problem: Problem, formulation: str | Formulation | None = None, *, techniques: Mapping[str, bool] | None = None
) -> Any:
    """A plain Pyomo ConcreteModel of `problem`, by default in the paper's own formulation.

    Where the model's constants rest on a good solution, this runs the heuristic first. The model's `origin` attribute
    leads back to the problem, so that `solve` and `check` can make a classifier of its values.

    Args:
        problem: The problem to write.
        formulation: The name of one of its formulations.
        techniques: Speed techniques to force on or off, by name.

    Returns:
        The model.

    Example:
        ```python
        import mkm_models as mkm

        model = mkm.build(mkm.problem_of("smkm-wine-10-6"), "paper")
        model.margin.pprint()
        ```
    """
    family = family_of(problem)
    require_techniques(techniques or {})
    with within_memory():
        return build_model(problem, family.formulation(formulation), Run(techniques=techniques or {}))


def warnings_of(model: Any) -> list[str]:
    """What someone should know before they hand a built model to a solver."""
    if (block := built_block(model)) is None:
        return []
    problem = current_problem(block)
    found = list(problem.warnings)
    if (doubt := family_of(problem).constants.doubt(problem, block)) is not None:
        found.append(doubt)
    if mirrored := origin_of(block).formulation.mirrored:
        found.append(mirrored)
    return found
