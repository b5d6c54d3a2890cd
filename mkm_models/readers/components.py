"""A `Program` as a Pyomo model, under the names of its file."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

import pyomo.environ as pyo
from pyomo.core.expr.numeric_expr import LinearExpression, MonomialTermExpression, SumExpression
from pyomo.core.expr.relational_expr import EqualityExpression, InequalityExpression, RangedExpression

from ..blocks import indicator
from ..errors import InputError
from .program import Column, OrderedSet, Program, Row, Terms

Index = int | str | tuple[int | str, ...] | None  # None is that of a scalar component
Groups = dict[str, dict[Index, int]]  # by a component's name and an index in it, the place in the file

_PART = r"(?:0|-?[1-9][0-9]{0,17}|[A-Za-z_][A-Za-z0-9_]*)"
_SUBSCRIPTED = re.compile(rf"([A-Za-z][A-Za-z0-9_]*)(?:\(({_PART}(?:,{_PART})*)\)|\[({_PART}(?:,{_PART})*)\])")
_SWITCHED_ROWS = "_then"  # how the rows of an indicator block end in our own files
_RESERVED = {*dir(pyo.ConcreteModel()), "origin", "dual", "names_in_file"}


def _index(subscript: str) -> Index:
    parts = tuple(int(part) if part[0] in "-0123456789" else part for part in subscript.split(","))
    return parts[0] if len(parts) == 1 else parts


def _grouped(names: Sequence[str], unnamed: str) -> Groups:
    """`x(1)` and `x(2)` are members of one component, unless something else is called `x`. A repeat gets a number."""
    plain = set(names)
    groups: Groups = defaultdict(dict)
    for place, name in enumerate(names):
        name = name or f"{unnamed}({place + 1})"
        subscripted = _SUBSCRIPTED.fullmatch(name)
        if subscripted is not None and subscripted[1] not in plain:
            members = groups[subscripted[1]]
            if members.setdefault(_index(subscripted[2] or subscripted[3]), place) == place:
                continue
        while name in groups:
            name = f"{name}_{place + 1}"
        groups[name][None] = place
        plain.add(name)
    return groups


def _domain(column: Column) -> pyo.Set:
    if column.is_integer:
        return pyo.Binary if column.lower >= 0 and column.upper <= 1 else pyo.Integers
    return pyo.NonNegativeReals if column.lower == 0 else pyo.Reals


class _Builder:
    def __init__(self, title: str) -> None:
        self.model = pyo.ConcreteModel(title)
        self.model.names_in_file = {}  # of the variables whose name in Pyomo does not tell, for solution files
        self.variables: dict[int, pyo.Var] = {}

    def add(self, name: str, component: pyo.Component) -> None:
        """A name that is taken, by another component or by Pyomo, gains an underscore."""
        while name in _RESERVED or self.model.component(name) is not None:
            name += "_"
        self.model.add_component(name, component)

    def add_variables(self, program: Program) -> None:
        kept = [place for place in range(len(program.columns)) if place not in program.helpers]
        for name, members in _grouped([program.columns[place].name for place in kept], "column").items():
            component = pyo.Var() if None in members else pyo.Var(_index_set(members))
            self.add(name, component)
            for index, member in members.items():
                column = program.columns[kept[member]]
                variable = component[index]
                variable.domain = _domain(column)
                variable.lower = column.lower if column.lower != -math.inf else None
                variable.upper = column.upper if column.upper != math.inf else None
                self.variables[kept[member]] = variable
                if component.local_name != name or "[" in column.name:
                    self.model.names_in_file[variable.name] = column.name

    def expression(self, terms: Terms) -> SumExpression:
        variables = self.variables
        pairs = zip(terms.coefficients, map(variables.__getitem__, terms.columns))
        linear = LinearExpression(list(map(MonomialTermExpression, pairs)))
        if not terms.products:
            return linear
        products = [
            coefficient * (variables[first] ** 2 if first == second else variables[first] * variables[second])
            for first, second, coefficient in terms.products
        ]
        return SumExpression([linear, *products] if terms.columns else products)

    def relation(self, row: Row) -> InequalityExpression | EqualityExpression | RangedExpression:
        body = self.expression(row.terms)
        if row.lower == math.inf or row.upper == -math.inf:
            raise InputError(f"its row {row.name} would have to be infinite")
        if row.lower == row.upper:
            return EqualityExpression((body, row.lower))
        if row.lower == -math.inf:
            return InequalityExpression((body, row.upper), False)
        if row.upper == math.inf:
            return InequalityExpression((row.lower, body), False)
        return RangedExpression((row.lower, body, row.upper), (False, False))

    def add_objective(self, program: Program) -> None:
        sense = pyo.maximize if program.maximises else pyo.minimize
        objective = pyo.Objective(expr=self.expression(program.objective) + program.constant, sense=sense)
        self.add(program.objective_name or "objective", objective)

    def add_rows(self, rows: list[Row]) -> None:
        for name, members in _grouped([row.name for row in rows], "row").items():
            component = pyo.Constraint() if None in members else pyo.Constraint(_index_set(members))
            self.add(name, component)
            for index, member in members.items():
                component[index] = self.relation(rows[member])

    def add_switched_rows(self, rows: list[Row]) -> None:
        """Each indexed name is a block of indicators. The other rows share one, whose indices are their names."""
        blocks: Groups = defaultdict(dict)
        for name, members in _grouped([row.name for row in rows], "indicator").items():
            if None in members:
                blocks[""][name] = members[None]
            else:
                blocks[name] = members
        for name, members in blocks.items():
            implications: dict[Hashable, tuple] = {}
            for index, member in members.items():
                row = rows[member]
                assert row.switch is not None
                binary, value = row.switch
                if not self.variables[binary].is_binary():
                    raise InputError(f"{self.variables[binary].name} switches the row {row.name}, but is not binary")
                implications[index] = (self.variables[binary], value, self.relation(row))
            self.add(name.removesuffix(_SWITCHED_ROWS) or "indicators", indicator(implications))

    def add_sets(self, sets: list[OrderedSet]) -> None:
        for level in (1, 2):
            chosen = [sos for sos in sets if sos.level == level and sos.columns]
            for name, members in _grouped([sos.name for sos in chosen], f"sos{level}").items():
                indexed_by = [] if None in members else [_index_set(members)]
                component = pyo.SOSConstraint(*indexed_by, rule=_no_members_yet, sos=level)
                self.add(name, component)
                for index, member in members.items():
                    variables = [self.variables[column] for column in chosen[member].columns]
                    component.add(index, variables, chosen[member].weights)


def _no_members_yet(model: pyo.ConcreteModel, *index: object) -> object:
    return pyo.SOSConstraint.Skip


def _index_set(members: dict[Index, int]) -> pyo.Set:
    lengths = {len(index) if isinstance(index, tuple) else 1 for index in members}
    indices = pyo.Set(initialize=list(members), dimen=lengths.pop() if len(lengths) == 1 else None)
    indices.construct()
    return indices


def to_model(program: Program, title: str) -> pyo.ConcreteModel:
    builder = _Builder(title or "model")
    builder.add_variables(program)
    builder.add_objective(program)
    builder.add_rows([row for row in program.rows if row.switch is None])
    builder.add_switched_rows([row for row in program.rows if row.switch is not None])
    builder.add_sets(program.sets)
    return builder.model
