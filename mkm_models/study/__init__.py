"""Studying formulations: inspect, compare, report, replicate, tune and reproduce, on one shared runner."""

from .archive import Replication, replicate
from .comparing import compare
from .inspecting import Inspection, inspect
from .reporting import Report, performance_profile, report, shifted_geometric_means
from .results import plot_profile, plot_sweep, plot_traces, write_table
from .runs import read_runs
from .tuning import Tuning, tune

__all__ = [
    "Inspection",
    "Replication",
    "Report",
    "Tuning",
    "compare",
    "inspect",
    "performance_profile",
    "plot_profile",
    "plot_sweep",
    "plot_traces",
    "read_runs",
    "replicate",
    "report",
    "shifted_geometric_means",
    "tune",
    "write_table",
]
