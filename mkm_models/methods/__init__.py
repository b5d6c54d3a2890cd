"""The public `build`, `export` and `solve`: the choice of route, heuristics, tightening, cut loops, the final check."""

from .building import build
from .exporting import export
from .solving import solve, solve_path

__all__ = ["build", "export", "solve", "solve_path"]
