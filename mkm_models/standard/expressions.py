"""Pyomo expressions as the rows of a matrix, with their quadratic and nonlinear parts beside it.

Pyomo's general walker is slow, and nearly every row is a sum of linear terms. So those are read here, and only the rest
goes to that walker.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.var import ScalarVar, VarData
from pyomo.core.expr.numeric_expr import (
    DivisionExpression,
    LinearExpression,
    MonomialTermExpression,
    NegationExpression,
    PowExpression,
    ProductExpression,
    SumExpression,
)
from pyomo.repn import generate_standard_repn
from scipy import sparse

from ..blocks.dense import Terms
from .form import Component

_VARIABLES = (VarData, ScalarVar)


def _is_number(node: Component) -> bool:
    """A number, or an expression of Params."""
    return node.__class__ in pyo.native_numeric_types or not node.is_potentially_variable()


def _is_free_variable(node: Component) -> bool:
    return node.__class__ in _VARIABLES and not node.fixed


class _DensePart(NamedTuple):
    row: int
    columns: np.ndarray
    values: np.ndarray


class Expressions:
    """Collects one expression a row. A variable from outside the model gets a column after the model's own."""

    def __init__(self, variables: Iterable[Component]) -> None:
        by_id = {id(variable): variable for variable in variables}
        self.variables = list(by_id.values())
        self.constants: list[float] = []
        self.quadratic: dict[int, list[tuple[int, int, float]]] = defaultdict(list)
        self.nonlinear: dict[int, Component] = {}
        self._column = dict(zip(by_id, range(len(by_id))))
        # The linear terms of all rows, and where those of each row start.
        self._term_variables: list[Component] = []
        self._term_values: list[float] = []
        self._starts = [0]
        self._dense_parts: list[_DensePart] = []
        self._dense_columns: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.constants)

    def column_of(self, variable: Component) -> int:
        if id(variable) not in self._column:
            self._column[id(variable)] = len(self.variables)
            self.variables.append(variable)
        return self._column[id(variable)]

    def add(self, expression: Component) -> None:
        self.constants.append(self._record((expression,), 1.0))
        self._starts.append(len(self._term_values))

    def _record(self, terms: Sequence[Component], scale: float) -> float:
        """Record `scale` times the sum of the terms, and return its constant. The common kinds come first."""
        variables = self._term_variables
        values = self._term_values
        constant = 0.0
        for term in terms:
            kind = term.__class__
            if kind is MonomialTermExpression:
                coefficient, variable = term.args
                if coefficient.__class__ is not float and coefficient.__class__ is not int:
                    coefficient = pyo.value(coefficient)
                variables.append(variable)
                values.append(scale * coefficient)
            elif kind is VarData or kind is ScalarVar:
                variables.append(term)
                values.append(scale)
            elif kind is float or kind is int:
                constant += scale * term
            elif kind is LinearExpression or kind is SumExpression:
                deferred = getattr(term, "_args", None)
                if deferred.__class__ is Terms and deferred.pending:
                    self._record_dense(deferred, scale)
                else:
                    constant += self._record(term.args, scale)
            else:
                constant += self._record_other(term, scale)
        return constant

    def _record_other(self, node: Component, scale: float) -> float:
        kind = node.__class__
        if kind is ProductExpression:
            left, right = node.args
            if _is_number(left):
                return self._record((right,), scale * pyo.value(left))
            if _is_number(right) and pyo.value(right) != 0:  # Pyomo's walker drops whatever is multiplied by 0
                return self._record((left,), scale * pyo.value(right))
            if _is_free_variable(left) and _is_free_variable(right):
                return self._record_product(left, right, scale)
        elif kind is NegationExpression:
            return self._record(node.args, -scale)
        elif kind is PowExpression:
            base, exponent = node.args
            if exponent.__class__ is int and exponent == 2 and _is_free_variable(base):
                return self._record_product(base, base, scale)
        elif kind is DivisionExpression and node.args[1].__class__ in (float, int):
            return self._record(node.args[:1], scale / node.args[1])
        elif _is_number(node):
            return scale * float(pyo.value(node))
        elif node.is_variable_type():
            self._term_variables.append(node)
            self._term_values.append(scale)
            return 0.0
        elif node.is_named_expression_type():
            return self._record((node.expr,), scale)
        return self._record_by_pyomo(node, scale)

    def _record_product(self, left: Component, right: Component, coefficient: float) -> float:
        self.quadratic[len(self)].append((self.column_of(left), self.column_of(right), coefficient))
        return 0.0

    def _record_dense(self, terms: Terms, scale: float) -> None:
        shared = id(terms.variables)  # the rows of one matrix share their list of variables
        if shared not in self._dense_columns:
            self._dense_columns[shared] = np.array(list(map(self.column_of, terms.variables)), np.int32)
        used = terms.coefficients != 0
        part = _DensePart(len(self), self._dense_columns[shared][used], scale * terms.coefficients[used])
        self._dense_parts.append(part)

    def _record_by_pyomo(self, node: Component, scale: float) -> float:
        parts = generate_standard_repn(node, quadratic=True)
        self._term_variables += parts.linear_vars
        self._term_values += [scale * coefficient for coefficient in parts.linear_coefs]
        for (left, right), coefficient in zip(parts.quadratic_vars, parts.quadratic_coefs):
            self._record_product(left, right, scale * coefficient)
        if parts.nonlinear_expr is not None:
            self.nonlinear[len(self)] = self.nonlinear.get(len(self), 0) + scale * parts.nonlinear_expr
        return scale * parts.constant

    def _term_columns(self) -> np.ndarray:
        count = len(self._term_variables)
        try:
            return np.fromiter(map(self._column.__getitem__, map(id, self._term_variables)), np.int32, count)
        except KeyError:  # some variable is from outside the model, which takes the slower way
            return np.fromiter(map(self.column_of, self._term_variables), np.int32, count)

    def matrix(self) -> sparse.csr_matrix:
        """The linear parts, over all of `variables`."""
        columns = self._term_columns()
        shape = (len(self), len(self.variables))
        matrix = sparse.csr_matrix((np.array(self._term_values, dtype=float), columns, self._starts), shape=shape)
        matrix.sum_duplicates()
        if self._dense_parts:
            rows, places, values = zip(*self._dense_parts)
            counts = np.bincount(rows, [len(part) for part in places], len(self)).astype(int)
            starts = np.r_[0, counts.cumsum()]
            dense = sparse.csr_matrix((np.concatenate(values), np.concatenate(places), starts), shape)
            dense.sum_duplicates()
            matrix = matrix + dense
        matrix.eliminate_zeros()
        return matrix
