"""Reading a Pyomo model into a `Form`."""

import math
from collections.abc import Iterator

import numpy as np
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC
from pyomo.core.expr.visitor import identify_variables
from pyomo.gdp import Disjunct, Disjunction
from scipy import sparse

from ..blocks import PSD, Indicator
from ..blocks.markers import Guard
from ..errors import InputError, MKMError, UnsupportedError
from .disjunctions import choice_of, rows_of
from .expressions import Expressions
from .form import OBJECTIVE, Component, Cone, Form, Sos
from .quadratic import Quadratic
from .understood import TRANSFORM, active_components, bounds_of, is_integer

SHOWN_CHARACTERS = 300  # of Pyomo's error


def extract(model: Component) -> Form:
    """The active part of `model` as matrices. Variables keep their order of declaration; unused ones are left out."""
    try:
        with PauseGC():
            return _Reading(model).form()
    except MKMError:
        raise
    except RecursionError:
        raise UnsupportedError(
            "an expression is nested too deeply to be read; give its parts variables of their own"
        ) from None
    except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
        said = " ".join(str(error).split())[:SHOWN_CHARACTERS]
        raise UnsupportedError(f"the model has an expression that cannot be read: {said}") from error


class _Reading:
    """A model's expressions in one table: its rows, then its objective, then the entries of its PSD matrices.

    The table has a column for every variable. `form` keeps those that are in use.
    """

    def __init__(self, model: Component) -> None:
        self.model = model
        self.components = active_components(model)
        declared = model.component_objects(pyo.Var)  # those of inactive blocks too, since a row may use them
        self.table = Expressions(variable for group in declared for variable in group.values())
        self.objective = self._only_objective()
        self.rows = [row for row in self._members(pyo.Constraint) if type(row) is not Guard]
        self.indicators: dict[int, tuple[int, int]] = {}
        for block in self._members(Indicator):
            self._add_switched_rows(block)
        for disjunct in self._members(Disjunct):
            for row in rows_of(disjunct):
                self._add_switched_row(row, disjunct.binary_indicator_var, 1)
        self.sides: list[tuple[float, float]] = []
        for row in self.rows:
            self._add_body(*row.to_bounded_expression(evaluate_bounds=True))
        for disjunction in self._members(Disjunction):
            self.rows.append(disjunction)
            self._add_body(*choice_of(disjunction))
        self.objective_row = len(self.rows)
        self.table.add(0.0 if self.objective is None else self.objective.expr)
        self.cones = [(block, self._add_entries(block)) for block in self._members(PSD)]
        self.sets = [self._ordered_set(sos) for sos in self._members(pyo.SOSConstraint) if sos.num_variables()]
        self._require_linear_where_needed()

    def _add_body(self, lower: float | None, body: Component, upper: float | None) -> None:
        self.table.add(body)
        self.sides.append((-math.inf if lower is None else lower, math.inf if upper is None else upper))

    def _require_linear_where_needed(self) -> None:
        for row in sorted({*self.table.quadratic, *self.table.nonlinear}):
            if row > self.objective_row:
                raise UnsupportedError("the entries of a PSD constraint must be linear")
            if row in self.indicators:
                advice = "" if self.rows[row].parent_block().ctype is Indicator else f" {TRANSFORM}"
                raise UnsupportedError(f"`{self.rows[row].name}` is switched, so it must be linear.{advice}")

    def _members(self, kind: type) -> Iterator[Component]:
        """The active ones, each once, even if a Reference names it again."""
        members = {id(member): member for group in self.components[kind] for member in group.values()}
        return (member for member in members.values() if member.active)

    def _only_objective(self) -> Component:
        objectives = list(self._members(pyo.Objective))
        if len(objectives) > 1:
            raise InputError(f"the model has {len(objectives)} active objectives; deactivate all but one")
        return objectives[0] if objectives else None

    def _add_switched_rows(self, block: Component) -> None:
        for index, row in block.then.items():
            if row.active:
                self._add_switched_row(row, block.binary[index].expr, int(block.when[index]))

    def _add_switched_row(self, row: Component, binary: Component, value: int) -> None:
        self.indicators[len(self.rows)] = (self.table.column_of(binary), value)
        self.rows.append(row)

    def _add_entries(self, block: Component) -> slice:
        first = len(self.table)
        for entry in block.entry.values():
            self.table.add(entry.expr)
        return slice(first, len(self.table))

    def _ordered_set(self, sos: Component) -> Sos:
        variables, weights = zip(*sos.get_items())
        return Sos(sos.name, sos.level, list(map(self.table.column_of, variables)), list(weights))

    def _columns_outside_matrix(self) -> list[int]:
        table = self.table
        columns = [table.column_of(v) for part in table.nonlinear.values() for v in identify_variables(part)]
        columns += [column for terms in table.quadratic.values() for term in terms for column in term[:2]]
        columns += [column for column, _ in self.indicators.values()]
        return columns + [column for sos in self.sets for column in sos.columns]

    def _integers(self, columns: list[int]) -> np.ndarray:
        """A fixed variable is a number, unless it is the switch of an indicator."""
        switches = {column for column, _ in self.indicators.values()}
        by_domain: dict[int, bool] = {}
        integer = np.zeros(len(columns), bool)
        for place, column in enumerate(columns):
            variable = self.table.variables[column]
            if not variable.fixed or column in switches:
                domain = id(variable.domain)
                if domain not in by_domain:
                    by_domain[domain] = is_integer(variable)
                integer[place] = by_domain[domain]
        return integer

    def _key(self, row: int) -> int:
        return OBJECTIVE if row == self.objective_row else row

    def form(self) -> Form:
        table = self.table
        outside_matrix = self._columns_outside_matrix()
        whole = table.matrix()
        constants = np.array(table.constants, dtype=float)
        products = [value for terms in table.quadratic.values() for _, _, value in terms]
        if not (np.isfinite(whole.data).all() and np.isfinite(constants).all() and np.isfinite(products).all()):
            raise InputError("the model has a coefficient that is NaN or infinite")

        is_used = np.zeros(len(table.variables), bool)
        is_used[whole.indices] = True
        is_used[outside_matrix] = True
        used = np.flatnonzero(is_used).tolist()
        place = np.cumsum(is_used) - 1
        variables = [table.variables[column] for column in used]
        matrix = sparse.csr_matrix((whole.data, place[whole.indices], whole.indptr), (len(table), len(used)))

        count = self.objective_row
        bounds = np.array(list(map(bounds_of, variables)), dtype=float).reshape(-1, 2)
        bounds = np.where(np.isnan(bounds), [-math.inf, math.inf], bounds)
        sides = np.array(self.sides, dtype=float).reshape(-1, 2) - constants[:count, None]
        cost = np.zeros(len(used))
        in_objective = slice(matrix.indptr[count], matrix.indptr[count + 1])
        cost[matrix.indices[in_objective]] = matrix.data[in_objective]
        quadratic = {self._key(row): _merged(terms, place) for row, terms in table.quadratic.items()}
        return Form(
            model=self.model,
            variables=variables,
            lower=bounds[:, 0].copy(),
            upper=bounds[:, 1].copy(),
            integer=self._integers(used),
            rows=self.rows,
            matrix=matrix[:count],
            row_lower=sides[:, 0].copy(),
            row_upper=sides[:, 1].copy(),
            objective=self.objective,
            cost=cost,
            constant=float(constants[count]),
            sense=-1 if self.objective is not None and self.objective.sense == pyo.maximize else 1,
            quadratic={row: terms for row, terms in quadratic.items() if len(terms.v)},
            nonlinear={self._key(row): part for row, part in table.nonlinear.items()},
            indicators={row: (int(place[column]), value) for row, (column, value) in self.indicators.items()},
            sos=[sos._replace(columns=place[sos.columns].tolist()) for sos in self.sets],
            cones=[Cone(block.name, pyo.value(block.size), matrix[at], constants[at]) for block, at in self.cones],
        )


def _merged(terms: list[tuple[int, int, float]], place: np.ndarray) -> Quadratic:
    """With each pair of columns once, in order, and no zeros."""
    left, right, values = zip(*terms)
    first = np.minimum(place[list(left)], place[list(right)])
    second = np.maximum(place[list(left)], place[list(right)])
    width = len(place)
    pairs, pair_of_term = np.unique(first * width + second, return_inverse=True)
    totals = np.bincount(pair_of_term, np.array(values, dtype=float))
    i, j = np.divmod(pairs[totals != 0], width)
    return Quadratic(i.astype(np.int32), j.astype(np.int32), totals[totals != 0])
