"""Dense linear algebra as Pyomo expressions, without the cost of `sum(...)`."""

from collections import UserList
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from pyomo.common.gc_manager import PauseGC
from pyomo.core.expr.numeric_expr import LinearExpression, MonomialTermExpression, SumExpression

from ..limits import require_coefficients
from .aliases import Component, Expression


def _members(variables: Component) -> list[Expression]:
    return list(variables.values() if hasattr(variables, "values") else variables)


class Terms(UserList):
    """The terms of a long linear expression, kept as an array until Pyomo first looks at them.

    A million term objects take longer to make, and to read back, than all the rest of a build. Our own reader takes
    the array as long as it is `pending`; to everything else this is the usual list of terms.
    """

    def __init__(self, coefficients: np.ndarray, variables: list[Expression]) -> None:
        self.coefficients = coefficients
        self.variables = variables
        self.length = int(np.count_nonzero(coefficients))

    @property
    def pending(self) -> bool:
        return "data" not in vars(self)

    @cached_property
    def data(self) -> list[Expression]:  # type: ignore[override]
        used = self.coefficients != 0
        pairs = zip(self.coefficients[used].tolist(), compress(self.variables, used.tolist()))
        return list(map(MonomialTermExpression, pairs))

    def __len__(self) -> int:
        return self.length if self.pending else len(self.data)

    def __iter__(self) -> Iterator[Expression]:
        return iter(self.data)

    def __getitem__(self, index: Component) -> Expression:
        return self.data[index]

    def __add__(self, other: Iterable[Expression]) -> Component:
        return self.data + list(other)

    def __radd__(self, other: Iterable[Expression]) -> Component:
        return list(other) + self.data

    def copy(self) -> Component:
        return list(self.data)


# Where Pyomo keeps a sum's terms is private. If a release moves them, rows are simply built in full.
_DEFERRABLE = set(getattr(SumExpression, "__slots__", ())) == {"_args", "_nargs"}
_LONG = 64  # terms; a shorter row is cheaper to build at once


def _row(coefficients: np.ndarray, variables: list[Expression]) -> Expression:
    terms = Terms(coefficients.copy(), variables)
    if not _DEFERRABLE or len(terms) < _LONG:
        return LinearExpression(terms.data)
    row = LinearExpression([])
    row._args = terms
    row._nargs = len(terms)
    return row


def affine_rows(matrix: ArrayLike, variables: Iterable[Expression], plus: Expression = None) -> list[Expression]:
    """The entries of `matrix @ variables`, each one linear expression with its zeros left out.

    `plus` is a variable to add to each, such as a bias. That is much faster than adding it to a long row afterwards.
    """
    columns = _members(variables)
    values = np.asarray(matrix, dtype=float)
    if values.ndim != 2 or values.shape[1] != len(columns):
        raise ValueError(f"a matrix of shape {values.shape} cannot multiply {len(columns)} variables")
    require_coefficients(int(np.count_nonzero(values)))
    if plus is not None:
        columns = [*columns, plus]
        values = np.column_stack([values, np.ones(len(values))])
    with PauseGC():
        return [_row(row, columns) for row in values]


def dot(coefficients: ArrayLike, variables: Iterable[Expression]) -> Expression:
    """The inner product of numbers and variables."""
    return affine_rows([coefficients], variables)[0]  # type: ignore[arg-type]


def squared_norm(variables: Iterable[Expression]) -> Expression:
    """The sum of squares."""
    return SumExpression([variable**2 for variable in _members(variables)])
