"""Names for Pyomo's objects, whose members and operators are made as the program runs and so have no static types."""

from typing import Any, TypeAlias

Component: TypeAlias = Any  # a Var, Param, Set, Block and so on, indexed or not
Expression: TypeAlias = Any  # a number, a variable, or arithmetic on them
Row: TypeAlias = Any  # a comparison of expressions
