"""Any Pyomo model on any back end, through one call and one result type."""

from .base import Result, Settings, Watch
from .catalogue import SOLVERS, THROUGH_PYOMO, Solver, solver_named
from .dispatch import choose, others, run
from .infeasibility import conflict

__all__ = [
    "SOLVERS",
    "THROUGH_PYOMO",
    "Result",
    "Settings",
    "Solver",
    "Watch",
    "choose",
    "conflict",
    "others",
    "run",
    "solver_named",
]
