"""An inequality in a model's own names, which can be printed, evaluated, and read from Pyomo or from text."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyomo.environ as pyo
from pyomo.core.expr.relational_expr import RelationalExpression
from pyomo.repn import generate_standard_repn

from ..core.formulation import Model
from ..errors import InputError, UnsupportedError
from ..standard import Form
from ..text import number

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


@dataclass(frozen=True, repr=False)
class Inequality:
    """Σ coefficient · variable + Σ product · variable · variable ≤ rhs, or with `equation` = rhs."""

    coefficients: Mapping[str, float]
    rhs: float
    products: Mapping[tuple[str, str], float] = field(default_factory=dict)
    equation: bool = False
    row: str | None = None  # the row or bound of the model that says the same, or the rows that it follows from

    def violation(self, point: Mapping[str, float]) -> float:
        """By how much the left side exceeds the right."""
        linear = sum(value * point[name] for name, value in self.coefficients.items())
        quadratic = sum(value * point[left] * point[right] for (left, right), value in self.products.items())
        return linear + quadratic - self.rhs

    def times(self, factor: float) -> "Inequality":
        coefficients = {name: factor * value for name, value in self.coefficients.items()}
        products = {pair: factor * value for pair, value in self.products.items()}
        return Inequality(coefficients, factor * self.rhs, products, self.equation, self.row)

    def expression(self, model: Model) -> RelationalExpression:
        """As a Pyomo expression in the variables of `model`, ready to be a row."""
        variable = {item.name: item for item in model.component_data_objects(pyo.Var)}
        body = sum(value * variable[name] for name, value in self.coefficients.items())
        body += sum(value * variable[left] * variable[right] for (left, right), value in self.products.items())
        return body == self.rhs if self.equation else body <= self.rhs

    def __repr__(self) -> str:
        terms = {f"{left}*{right}": value for (left, right), value in self.products.items()} | dict(self.coefficients)
        sign = -1 if terms and max(terms.values()) < 0 else 1
        relation = "==" if self.equation else "<=" if sign > 0 else ">="
        words = []
        for name, value in sorted(terms.items(), key=lambda term: sign * term[1] < 0):
            factor = "" if number(abs(value)) == "1" else f"{number(abs(value))} "
            words.append(f"{'+' if sign * value > 0 else '-'} {factor}{name}")
        return f"{' '.join(words).removeprefix('+ ') or 0} {relation} {number(sign * self.rhs)}"


def sides_of(form: Form, row: int) -> list[Inequality]:
    """A row as one inequality for each finite side."""
    names = form.variables
    coefficients = {names[column].name: value for column, value in zip(*form.linear_terms(row))}
    terms = form.quadratic[row].terms() if row in form.quadratic else []
    products = {product_of(names[i].name, names[j].name): value for i, j, value in terms}
    name = form.rows[row].name
    below_upper = Inequality(coefficients, float(form.row_upper[row]), products, row=name)
    above_lower = Inequality(coefficients, float(form.row_lower[row]), products, row=name).times(-1)
    return [side for side in (below_upper, above_lower) if math.isfinite(side.rhs)]


def product_of(left: str, right: str) -> tuple[str, str]:
    return min(left, right), max(left, right)


def inequalities_of(form: Form) -> Iterator[Inequality]:
    """Every side of every row that always holds, and then every bound."""
    for row in range(len(form.rows)):
        if row not in form.indicators:
            yield from sides_of(form, row)
    for variable, lower, upper in zip(form.variables, form.lower.tolist(), form.upper.tolist()):
        if math.isfinite(lower):
            yield Inequality({variable.name: -1.0}, -lower, row=f"lower bound of {variable.name}")
        if math.isfinite(upper):
            yield Inequality({variable.name: 1.0}, upper, row=f"upper bound of {variable.name}")


def read_inequality(given: object, names: Sequence[str]) -> Inequality:
    """From an Inequality, a Pyomo expression or row, or text such as `x[1] + 2 x[2] <= 3`, in these variables."""
    if isinstance(given, Inequality):
        found = given
    elif isinstance(given, str):
        found = _from_text(given, names)
    else:
        found = _from_pyomo(given)
    if found.products:
        raise UnsupportedError("only a linear inequality can be classified")
    unknown = found.coefficients.keys() - set(names)
    if unknown:
        raise InputError(f"the inequality has the variable {min(unknown)}, which the model does not have")
    if not all(map(math.isfinite, [found.rhs, *found.coefficients.values()])):
        raise InputError("the inequality has a number that is NaN or infinite")
    return found


def _from_pyomo(given: object) -> Inequality:
    relation = given.expr if hasattr(given, "to_bounded_expression") and hasattr(given, "expr") else given
    if not isinstance(relation, RelationalExpression):
        raise InputError(f"give one inequality, such as `m.x[0] + m.x[1] <= 1`; got {type(given).__name__}")
    if relation.nargs() != 2:
        raise InputError("this inequality has two sides; give one at a time")
    if getattr(relation, "strict", False):
        raise InputError("a strict inequality is no row of a model; write <= or >=")
    smaller, larger = relation.args
    terms = generate_standard_repn(smaller - larger, quadratic=False)
    if not terms.is_linear():
        raise UnsupportedError("only a linear inequality can be classified")
    coefficients = {variable.name: float(value) for variable, value in zip(terms.linear_vars, terms.linear_coefs)}
    return Inequality(coefficients, -float(terms.constant), equation=not hasattr(relation, "strict"))


def _from_text(text: str, names: Sequence[str]) -> Inequality:
    parts = re.split(r"(<=|>=|==?)", "".join(text.split()))
    if len(parts) != 3 or not all(parts):
        raise InputError(f"an inequality has two sides, with <=, >= or == between them; got {text!r}")
    left, relation, right = parts
    name_of = {"".join(name.split()): name for name in names}
    any_name = "|".join(map(re.escape, sorted(name_of, key=len, reverse=True)))
    term = re.compile(rf"([+-]?)(?:({_NUMBER})\*?)?({any_name})?(?=[+-]|$)")
    totals: dict[str | None, float] = defaultdict(float)  # None stands for the constant
    for side, side_sign in ((left, 1), (right, -1)):
        position = 0
        while position < len(side):
            found = term.match(side, position)
            if found is None or not (found[2] or found[3]):
                raise InputError(f"cannot read {side[position:]!r} as a number times one of the model's variables")
            totals[name_of.get(found[3])] += side_sign * float(found[1] + (found[2] or "1"))
            position = found.end()
    coefficients = {name: value for name, value in totals.items() if name is not None and value}
    read = Inequality(coefficients, -totals[None], equation=relation.startswith("="))
    return read.times(-1) if relation == ">=" else read
