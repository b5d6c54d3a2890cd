"""Any Pyomo model on any back end, through one call and one result type."""

from .base import Result, Settings
from .dispatch import choose, run
from .table import SOLVERS, Solver, solver_named

__all__ = ["SOLVERS", "Result", "Settings", "Solver", "choose", "run", "solver_named"]
