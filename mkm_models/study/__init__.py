"""Studying formulations: inspect, compare, tune and reproduce, on one shared runner."""

from .comparing import compare
from .inspecting import Inspection, inspect
from .results import plot_profile, plot_sweep, plot_traces, write_table
from .summary import performance_profile, shifted_geometric_means
from .tuning import Tuning, tune

__all__ = [
    "Inspection",
    "Tuning",
    "compare",
    "inspect",
    "performance_profile",
    "plot_profile",
    "plot_sweep",
    "plot_traces",
    "shifted_geometric_means",
    "tune",
    "write_table",
]
