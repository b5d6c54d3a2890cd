"""All that it takes to add a problem from outside the package. `docs/extending.md` builds one from these names."""

from .blocks.variables import assign, values
from .core.attempt import Attempt
from .core.constants import Constants, Cutoff
from .core.family import Extras, Family, Method, Models, Step
from .core.formulation import Formulation, Model, new_model
from .core.parameters import parameter
from .core.problem import Classifier, Point, Problem
from .core.registry import register_family
from .core.run import Run
from .families.common.weights import Weighted
from .verify import Report
from .verify.family import check_contract

__all__ = [
    "Attempt",
    "Classifier",
    "Constants",
    "Cutoff",
    "Extras",
    "Family",
    "Formulation",
    "Method",
    "Model",
    "Models",
    "Point",
    "Problem",
    "Run",
    "Step",
    "Weighted",
    "assign",
    "check_family",
    "new_model",
    "parameter",
    "register_family",
    "values",
]


def check_family(problem: Problem, *, time_limit: float = 20.0) -> Report:
    """Test a registered family, as scikit-learn's `check_estimator` tests an estimator.

    The formulations and methods must agree, a point must survive being written and read, an exported file must solve
    to the same value, and a changed constant must be doubted.

    Args:
        problem: A small instance of the family's problem.
        time_limit: Seconds for each solve.

    Returns:
        A report, whose `ok` says whether the family passed.
    """
    return check_contract(problem, time_limit)
