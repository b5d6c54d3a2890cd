"""Any Pyomo model on any back end, through one call and one result type."""

from .base import Result, Separator, Settings, TooLargeForLicence, Watch
from .catalogue import SOLVERS, THROUGH_PYOMO, Solver, solver_named
from .choosing import choose, others
from .dispatch import run
from .infeasibility import conflict

__all__ = [
    "SOLVERS",
    "THROUGH_PYOMO",
    "Result",
    "Separator",
    "Settings",
    "Solver",
    "TooLargeForLicence",
    "Watch",
    "choose",
    "conflict",
    "others",
    "run",
    "solver_named",
]
