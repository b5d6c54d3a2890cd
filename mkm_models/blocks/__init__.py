"""Reusable Pyomo pieces. They know nothing of the problems, and fit in anyone's model."""

from .dense import affine_rows, dot, squared_norm
from .largest import SumLargest, assign_largest, subset_sums, sum_largest
from .markers import PSD, Indicator, indicator, psd
from .params import mutable, mutable_for_each
from .rules import forget_rules

__all__ = [
    "PSD",
    "Indicator",
    "SumLargest",
    "affine_rows",
    "assign_largest",
    "dot",
    "forget_rules",
    "indicator",
    "mutable",
    "mutable_for_each",
    "psd",
    "squared_norm",
    "subset_sums",
    "sum_largest",
]
