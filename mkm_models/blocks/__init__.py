"""Reusable Pyomo pieces. They know nothing of the problems, and fit in anyone's model."""

from .dense import affine_rows, dot, squared_norm
from .largest import SumLargest, assign_largest, subset_sums, sum_largest
from .markers import PSD, Indicator, indicator, psd
from .params import mutable, mutable_for_each
from .ranked import RankedRange, assign_ranked, ranked_range
from .rules import forget_rules

__all__ = [
    "PSD",
    "Indicator",
    "RankedRange",
    "SumLargest",
    "affine_rows",
    "assign_largest",
    "assign_ranked",
    "dot",
    "forget_rules",
    "indicator",
    "mutable",
    "mutable_for_each",
    "psd",
    "ranked_range",
    "squared_norm",
    "subset_sums",
    "sum_largest",
]
