"""What runs inside Gurobi's search: a reporter of its progress, and the separation of lazy rows and cuts."""

import math
from collections.abc import Callable

import gurobipy as gp
import numpy as np
from gurobipy import GRB

from ...standard import Form
from ..base import Settings, finite


def linear_part(form: Form, row: int, variables: list[gp.Var]) -> gp.LinExpr:
    used, values = form.linear_terms(row)
    return gp.LinExpr(values, [variables[column] for column in used])


def relations(lower: float, upper: float) -> list[tuple[str, float]]:
    """A row's sides, each with its sense."""
    sides = [(GRB.EQUAL, lower)] if lower == upper else [(GRB.GREATER_EQUAL, lower), (GRB.LESS_EQUAL, upper)]
    return [(sense, side) for sense, side in sides if math.isfinite(side)]


class Callback:
    """Gurobi would print an exception and go on, so one is kept in `error` and ends the search."""

    def __init__(self, settings: Settings, variables: list[gp.Var]) -> None:
        self.settings = settings
        self.variables = variables
        self.root_bound: float | None = None
        self.error: Exception | None = None

    @property
    def wheres(self) -> list[int]:
        """The places from which it wants to be called."""
        places = [GRB.Callback.MIP]
        if self.settings.separate is not None:
            places.append(GRB.Callback.MIPSOL)
        if self.settings.cuts:
            places.append(GRB.Callback.MIPNODE)
        return places

    def __call__(self, model: gp.Model, where: int) -> None:
        if self.error is not None:
            return
        try:
            if where == GRB.Callback.MIP:
                self._report(model)
            elif where == GRB.Callback.MIPSOL and self.settings.separate is not None:
                candidate = np.array(model.cbGetSolution(self.variables))
                self._add(model.cbLazy, self.settings.separate(candidate))
            elif where == GRB.Callback.MIPNODE and model.cbGet(GRB.Callback.MIPNODE_STATUS) == GRB.OPTIMAL:
                relaxation = np.array(model.cbGetNodeRel(self.variables))
                for separate in self.settings.cuts.values():
                    self._add(model.cbCut, separate(relaxation))
        except Exception as error:
            self.error = error
            model.terminate()

    def _report(self, model: gp.Model) -> None:
        bound = finite(model.cbGet(GRB.Callback.MIP_OBJBND))
        nodes = int(model.cbGet(GRB.Callback.MIP_NODCNT))
        if nodes == 0:
            self.root_bound = bound
        if self.settings.watch is not None:
            self.settings.watch(finite(model.cbGet(GRB.Callback.MIP_OBJBST)), bound, nodes)

    def _add(self, add: Callable[[gp.LinExpr, str, float], None], rows: Form) -> None:
        for row, (lower, upper) in enumerate(rows.sides()):
            for sense, side in relations(lower, upper):
                add(linear_part(rows, row, self.variables), sense, side)
