"""From a table of runs to what a paper prints: means, tests, tables and figures."""

from .document import Report, report
from .summary import performance_profile, shifted_geometric_means

__all__ = ["Report", "performance_profile", "report", "shifted_geometric_means"]
