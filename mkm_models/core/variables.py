"""Moving numbers between arrays and a model's variables."""

from ..blocks.variables import assign, values

__all__ = ["assign", "values"]
