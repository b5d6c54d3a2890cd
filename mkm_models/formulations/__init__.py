"""Problems as Pyomo models: a module per model, and one table of what exists. Nothing here solves."""

from .origin import Formulation, Origin
from .table import assemble, formulation_named, formulations, register_formulation

__all__ = ["Formulation", "Origin", "assemble", "formulation_named", "formulations", "register_formulation"]
