"""The solution files that solvers write for a model file."""

from .answer import Answer
from .formats import read_ampl, read_answer
from .values import solution_text, values_of

__all__ = ["Answer", "read_ampl", "read_answer", "solution_text", "values_of"]
