"""Studying formulations: inspect, compare, tune and reproduce, on one shared runner."""

from .comparing import compare
from .inspecting import Inspection, inspect
from .summary import performance_profile, shifted_geometric_means
from .tuning import Tuning, tune

__all__ = ["Inspection", "Tuning", "compare", "inspect", "performance_profile", "shifted_geometric_means", "tune"]
