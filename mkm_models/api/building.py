"""From a problem to a Pyomo model."""

from collections.abc import Mapping

from ..core.formulation import Formulation, Model
from ..core.problem import Problem
from ..core.registry import family_of
from ..core.run import Run
from ..core.solving.by_model import build_model
from ..limits import within_memory
from .techniques import build_tightened, needs_tightening, require_for_building


def build(
    problem: Problem, formulation: str | Formulation | None = None, *, techniques: Mapping[str, bool] | None = None
) -> Model:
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
    chosen = family_of(problem).formulation(formulation)
    run = Run(formulation=chosen, techniques=techniques or {})
    require_for_building(problem, chosen, run)
    with within_memory():
        return build_tightened(problem, run) if needs_tightening(problem, run) else build_model(problem, chosen, run)
