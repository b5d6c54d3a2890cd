"""A general nonlinear Pyomo expression, rebuilt from another library's variables."""

import operator
from collections.abc import Sequence
from functools import reduce

import pyomo.environ as pyo
from pyomo.core.expr import numeric_expr as ex

from ..errors import UnsupportedError
from .form import Component, Form


def translate(form: Form, row: int, variables: Sequence[object], library: object, who: str) -> Component:
    """The nonlinear part of `row` over `variables`, taking exp, log and the like from `library`."""

    def visit(node: Component) -> Component:
        if node.__class__ in pyo.native_numeric_types or not node.is_potentially_variable() or node.is_fixed():
            return float(pyo.value(node))
        if node.is_variable_type():
            return variables[form.column[id(node)]]
        if node.is_named_expression_type():
            return visit(node.expr)
        args = [visit(arg) for arg in node.args]
        if isinstance(node, ex.AbsExpression):
            return library.fabs(args[0]) if hasattr(library, "fabs") else abs(args[0])
        if isinstance(node, ex.UnaryFunctionExpression) and hasattr(library, node.getname()):
            return getattr(library, node.getname())(args[0])
        if isinstance(node, ex.SumExpression):
            return reduce(operator.add, args)
        if isinstance(node, ex.ProductExpression):
            return args[0] * args[1]
        if isinstance(node, ex.DivisionExpression):
            return args[0] / args[1]
        if isinstance(node, ex.PowExpression):
            return args[0] ** args[1]
        if isinstance(node, ex.NegationExpression):
            return -args[0]
        raise TypeError(node.getname())

    try:
        return visit(form.nonlinear[row])
    except RecursionError:
        raise UnsupportedError(f"a nonlinear term is nested too deeply for {who}") from None
    except (TypeError, NotImplementedError) as error:
        raise UnsupportedError(f"{who} cannot take a nonlinear term of this model: {error}") from None
