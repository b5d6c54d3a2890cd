"""All that it takes to add a problem. The package's own families use nothing else of its core.

Most families need only the first group of names. `docs/extending.md` builds one from them.
"""

from typing import TYPE_CHECKING

from .blocks.variables import assign, values
from .core.constants import CUTOFF_ROOM, UNSAFE_M, Constants, Cutoff, doubt_of_m
from .core.family import Extras, Family, Grid, Method, Models, SolverOptions, Step
from .core.finding import AGREEMENT, Check
from .core.formulation import (
    CHECKS,
    LIBRARY,
    Formulation,
    Model,
    assemble,
    built_block,
    changed_params,
    new_model,
    origin_of,
)
from .core.gram import Gram, require_moderate
from .core.kernels import KernelProblem, require_dense_model, similarity_of, width_grid
from .core.problem import LARGEST_WEIGHT, SLACK, Classifier, P, Point, Problem, is_number, knowledge, parameter, sign
from .core.registry import family_of, register_family
from .core.run import Attempt, Run
from .core.solution import Solution
from .core.solving.by_model import quick_attempt, solve_built, solve_by_model, without_model
from .core.solving.driving import driving
from .core.trace import Trace
from .core.weights import Weighted
from .solvers import Result, choose, solver_named
from .solvers.base import Outcome, Scaling, Stop
from .standard import Feature, Form

if TYPE_CHECKING:
    from .verify import Report

# fmt: off
__all__ = [  # noqa: RUF022
    # A problem, its models and its methods
    "Problem", "parameter", "Point", "Classifier", "Formulation", "Model", "new_model", "values", "assign",
    "Constants", "Cutoff", "Method", "Run", "Attempt", "Step", "Extras", "Family", "register_family", "check_family",
    # Problems with weights or a kernel, and checks of parameters and points
    "Weighted", "knowledge", "KernelProblem", "Gram", "similarity_of", "width_grid", "require_dense_model",
    "require_moderate",
    "P", "is_number", "sign", "LARGEST_WEIGHT", "SLACK",
    # Constants and checks of your own kind
    "origin_of", "built_block", "changed_params", "doubt_of_m", "CUTOFF_ROOM", "UNSAFE_M", "Check", "AGREEMENT",
    "Solution", "Grid",
    # Models that take more than one build and one solve
    "Models", "SolverOptions", "CHECKS", "LIBRARY", "family_of", "assemble", "solve_built", "solve_by_model",
    "quick_attempt", "without_model", "Trace", "Form", "Feature", "Result", "Outcome", "Scaling", "Stop",
    "choose", "solver_named",
    # A tree search of your own, with threads, a cluster and a checkpoint
    "driving",
]
# fmt: on


def check_family(problem: Problem, *, time_limit: float = 20.0) -> "Report":
    """Test a registered family, as scikit-learn's `check_estimator` tests an estimator.

    The formulations and methods must agree, a point must survive being written and read, an exported file must solve
    to the same value, and a changed constant must be doubted.

    Args:
        problem: A small instance of the family's problem.
        time_limit: Seconds for each solve.

    Returns:
        A report, whose `ok` says whether the family passed.
    """
    from .verify.family import check_contract  # which needs the families, and they need this module

    return check_contract(problem, time_limit)
