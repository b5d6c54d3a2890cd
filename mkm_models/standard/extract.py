"""Reading a Pyomo model into a `Form`."""

import math
from collections import defaultdict
from operator import itemgetter
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC
from pyomo.core.expr import numeric_expr as ex
from pyomo.core.expr.visitor import identify_variables
from pyomo.repn import generate_standard_repn
from scipy import sparse

from ..blocks import PSD, Indicator
from ..blocks.dense import Terms
from ..blocks.markers import Guard
from ..errors import InputError, MKMError, UnsupportedError
from .form import OBJECTIVE, Cone, Form, Sos
from .quadratic import Quadratic
from .understood import bounds_of, is_integer, refuse_unknown

_FIRST, _SECOND = itemgetter(0), itemgetter(1)


def _is_number(node: Any) -> bool:
    """A number, or an expression of Params."""
    return node.__class__ in pyo.native_numeric_types or not node.is_potentially_variable()


class _Rows:
    """Collects expressions as rows. Sums of linear terms, nearly all of our models, skip Pyomo's general walker."""

    def __init__(self, column: dict[int, int], variables: list[Any]) -> None:
        self.column, self.variables = column, variables
        self.ids: list[int] = []
        self.values: list[float] = []
        self.starts = [0]
        self.dense: list[tuple[int, np.ndarray, np.ndarray]] = []  # a row, with columns and values to add to it
        self.places: dict[int, np.ndarray] = {}
        self.constants: list[float] = []
        self.quadratic: dict[int, list[tuple[int, int, float]]] = defaultdict(list)
        self.nonlinear: dict[int, Any] = {}

    def add(self, expression: Any) -> None:
        self.constants.append(self._walk(expression, 1.0))
        self.starts.append(len(self.ids))

    def _id(self, variable: Any) -> int:
        if id(variable) not in self.column:  # declared outside the model
            self.column[id(variable)] = len(self.variables)
            self.variables.append(variable)
        return id(variable)

    def _walk(self, node: Any, scale: float) -> float:
        """Record `scale * node`, and return its constant."""
        kind = node.__class__
        if kind is float or kind is int:
            return scale * node
        if kind is ex.MonomialTermExpression:
            coefficient, variable = node.args
            self.ids.append(self._id(variable))
            self.values.append(scale * (coefficient if coefficient.__class__ is float else pyo.value(coefficient)))
            return 0.0
        if kind is ex.LinearExpression or kind is ex.SumExpression:
            terms = getattr(node, "_args", None)
            if terms.__class__ is Terms and terms.pending:
                return self._dense(terms, scale)
            args = node.args
            if len(args) > 24:
                args = self._bulk(args, scale)
            return sum([self._walk(arg, scale) for arg in args])
        if kind is ex.NegationExpression:
            return self._walk(node.args[0], -scale)
        if kind is ex.ProductExpression and _is_number(node.args[0]):
            return self._walk(node.args[1], scale * pyo.value(node.args[0]))
        if kind is ex.DivisionExpression and node.args[1].__class__ in (float, int):
            return self._walk(node.args[0], scale / node.args[1])
        if _is_number(node):
            return scale * float(pyo.value(node))
        if node.is_variable_type():
            self.ids.append(self._id(node))
            self.values.append(scale)
            return 0.0
        if node.is_named_expression_type():
            return self._walk(node.expr, scale)
        return self._general(node, scale)

    def _dense(self, terms: Terms, scale: float) -> float:
        if id(terms.variables) not in self.places:  # the rows of one matrix share their list of variables
            self.places[id(terms.variables)] = np.array([self.column[self._id(v)] for v in terms.variables], np.int32)
        used = terms.coefficients != 0
        self.dense.append(
            (len(self.constants), self.places[id(terms.variables)][used], scale * terms.coefficients[used])
        )
        return 0.0

    def _bulk(self, args: Any, scale: float) -> list[Any]:
        """Take a long sum's number-times-variable terms at once, and return the rest."""
        pairs = [arg.args for arg in args if arg.__class__ is ex.MonomialTermExpression]
        coefficients, ids = list(map(_FIRST, pairs)), list(map(id, map(_SECOND, pairs)))
        if not set(map(type, coefficients)) <= {float, int} or not all(map(self.column.__contains__, ids)):
            return list(args)
        self.ids += ids
        self.values += coefficients if scale == 1 else (scale * np.array(coefficients)).tolist()
        return [] if len(pairs) == len(args) else [a for a in args if a.__class__ is not ex.MonomialTermExpression]

    def _general(self, node: Any, scale: float) -> float:
        row = len(self.constants)
        repn = generate_standard_repn(node, quadratic=True)
        self.ids += map(self._id, repn.linear_vars)
        self.values += [scale * coefficient for coefficient in repn.linear_coefs]
        for (left, right), coefficient in zip(repn.quadratic_vars, repn.quadratic_coefs):
            self.quadratic[row].append((self.column[self._id(left)], self.column[self._id(right)], scale * coefficient))
        if repn.nonlinear_expr is not None:
            self.nonlinear[row] = self.nonlinear.get(row, 0) + scale * repn.nonlinear_expr
        return scale * repn.constant

    def matrix(self) -> Any:
        columns = np.fromiter(map(self.column.__getitem__, self.ids), np.int32, len(self.ids))
        shape = (len(self.constants), len(self.variables))
        matrix = sparse.csr_matrix((np.array(self.values, dtype=float), columns, self.starts), shape=shape)
        matrix.sum_duplicates()
        if self.dense:
            rows, places, values = zip(*self.dense)
            counts = np.bincount(rows, [len(part) for part in places], shape[0]).astype(int)
            more = sparse.csr_matrix((np.concatenate(values), np.concatenate(places), np.r_[0, counts.cumsum()]), shape)
            more.sum_duplicates()
            matrix = matrix + more
        matrix.eliminate_zeros()
        return matrix


def _merged(terms: list[tuple[int, int, float]], place: np.ndarray) -> Quadratic:
    left, right, values = (np.array(part) for part in zip(*terms))
    left, right = place[left], place[right]
    total = sparse.coo_matrix((values.astype(float), (np.minimum(left, right), np.maximum(left, right))))
    total.sum_duplicates()
    total.eliminate_zeros()
    return Quadratic(total.row, total.col, total.data)


def extract(model: Any) -> Form:
    """The active part of `model` as matrices. Variables keep their order of declaration; unused ones are left out."""
    refuse_unknown(model)
    try:
        with PauseGC():
            return _extract(model)
    except MKMError:
        raise
    except RecursionError:
        raise UnsupportedError(
            "an expression is nested too deeply to be read; give its parts variables of their own"
        ) from None
    except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise UnsupportedError(
            f"the model has an expression that cannot be read: {' '.join(str(error).split())[:300]}"
        ) from error


def _extract(model: Any) -> Form:
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) > 1:
        raise InputError(f"the model has {len(objectives)} active objectives; deactivate all but one")
    variables = list({id(v): v for v in model.component_data_objects(pyo.Var)}.values())
    table = _Rows({id(variable): index for index, variable in enumerate(variables)}, variables)

    constraints = [row for row in model.component_data_objects(pyo.Constraint, active=True) if type(row) is not Guard]
    switches = {}
    for block in model.component_data_objects(Indicator, active=True):
        for index, row in block.then.items():
            if row.active:
                switches[len(constraints)] = (table.column[table._id(block.binary[index].expr)], block.when[index])
                constraints.append(row)
    sides = []
    for constraint in constraints:
        lower, body, upper = constraint.to_bounded_expression(evaluate_bounds=True)
        table.add(body)
        sides.append((-math.inf if lower is None else lower, math.inf if upper is None else upper))
    count = len(constraints)
    table.add(objectives[0].expr if objectives else 0.0)
    spans = []
    for block in model.component_data_objects(PSD, active=True):
        spans.append((block, len(table.constants)))
        for entry in block.entry.values():
            table.add(entry.expr)
    sets = [
        (sos, [(table.column[table._id(variable)], weight) for variable, weight in sos.get_items()])
        for sos in model.component_data_objects(pyo.SOSConstraint, active=True)
        if sos.num_variables()  # an empty one says nothing
    ]
    curved = {*table.quadratic, *table.nonlinear}
    if any(row > count or row in switches for row in curved):
        raise UnsupportedError("the entries of a PSD constraint and the rows of an indicator must be linear")

    inside = [table.column[table._id(v)] for part in table.nonlinear.values() for v in identify_variables(part)]
    inside += [column for terms in table.quadratic.values() for term in terms for column in term[:2]]
    inside += [column for column, _ in switches.values()] + [column for _, items in sets for column, _ in items]
    matrix, constants = table.matrix(), np.array(table.constants, dtype=float)
    if not (np.isfinite(matrix.data).all() and np.isfinite(constants).all()):
        raise InputError("the model has a coefficient that is NaN or infinite")
    used = np.zeros(len(variables), bool)
    used[matrix.indices] = used[inside] = True
    place = np.cumsum(used) - 1
    matrix = sparse.csr_matrix((matrix.data, place[matrix.indices], matrix.indptr), (len(constants), int(used.sum())))
    variables = [variable for variable, kept in zip(variables, used) if kept]
    box = np.array([bounds_of(variable) for variable in variables], dtype=float).reshape(-1, 2)
    box = np.where(np.isnan(box), [-math.inf, math.inf], box)
    limits = np.array(sides, dtype=float).reshape(-1, 2) - constants[:count, None]
    quadratic = {OBJECTIVE if row == count else row: _merged(terms, place) for row, terms in table.quadratic.items()}
    switched = {column for column, _ in switches.values()}
    integer = [(not v.fixed or table.column[id(v)] in switched) and is_integer(v) for v in variables]
    return Form(
        model=model,
        variables=variables,
        lower=box[:, 0].copy(),
        upper=box[:, 1].copy(),
        integer=np.array(integer, dtype=bool),
        rows=constraints,
        matrix=matrix[:count],
        row_lower=limits[:, 0].copy(),
        row_upper=limits[:, 1].copy(),
        objective=objectives[0] if objectives else None,
        cost=matrix[count].toarray().ravel(),
        constant=float(constants[count]),
        sense=-1 if objectives and objectives[0].sense == pyo.maximize else 1,
        quadratic={row: terms for row, terms in quadratic.items() if len(terms.v)},
        nonlinear={OBJECTIVE if row == count else row: part for row, part in table.nonlinear.items()},
        indicators={row: (int(place[column]), int(value)) for row, (column, value) in switches.items()},
        sos=[Sos(s.name, s.level, [int(place[c]) for c, _ in items], [w for _, w in items]) for s, items in sets],
        cones=[
            Cone(
                block.name,
                pyo.value(block.size),
                matrix[at : at + len(block.entry)],
                constants[at:][: len(block.entry)],
            )
            for block, at in spans
        ],
    )
