"""A Pyomo model read once into matrices. Every solver, writer and checker works from this one reading."""

from .checks import Violation, worst_violations
from .extract import extract
from .features import Feature
from .form import Cone, Form
from .quadratic import Quadratic

__all__ = ["Cone", "Feature", "Form", "Quadratic", "Violation", "extract", "worst_violations"]
