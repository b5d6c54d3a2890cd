"""The public `build`, `export` and `solve`. Importing it makes every family known."""

from .. import families as _families  # noqa: F401
from ..core.registry import family_named, family_of, make_problem, parameters_of, register_family, register_formulation
from .building import build
from .exporting import export
from .path import solve_path
from .solving import solve

__all__ = [
    "build",
    "export",
    "family_named",
    "family_of",
    "make_problem",
    "parameters_of",
    "register_family",
    "register_formulation",
    "solve",
    "solve_path",
]
