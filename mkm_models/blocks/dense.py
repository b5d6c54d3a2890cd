"""Dense linear algebra as Pyomo expressions, without the cost of `sum(...)`."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pyomo.common.gc_manager import PauseGC
from pyomo.core.expr.numeric_expr import LinearExpression, SumExpression

from ..limits import require


def _members(variables: Any) -> list[Any]:
    return list(variables.values() if hasattr(variables, "values") else variables)


def require_coefficients(count: int) -> None:
    require("MKM_MAX_NONZEROS", count, "the model would have {} coefficients", "Use fewer rows")


def affine_rows(matrix: ArrayLike, variables: Iterable[Any]) -> list[Any]:
    """The entries of `matrix @ variables`, each one linear expression with its zeros left out."""
    columns = _members(variables)
    values = np.asarray(matrix, dtype=float)
    if values.ndim != 2 or values.shape[1] != len(columns):
        raise ValueError(f"a matrix of shape {values.shape} cannot multiply {len(columns)} variables")
    require_coefficients(int(np.count_nonzero(values)))
    rows = []
    with PauseGC():
        for row in values:
            used = row != 0
            members = columns if used.all() else list(compress(columns, used.tolist()))
            rows.append(LinearExpression(linear_coefs=row[used].tolist(), linear_vars=members))
    return rows


def dot(coefficients: ArrayLike, variables: Iterable[Any]) -> Any:
    """The inner product of numbers and variables."""
    return affine_rows([coefficients], variables)[0]  # type: ignore[arg-type]


def squared_norm(variables: Iterable[Any]) -> Any:
    """The sum of squares."""
    return SumExpression([variable**2 for variable in _members(variables)])
