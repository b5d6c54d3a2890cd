"""What runs inside SCIP's search: a reporter of its progress, and a handler for lazy rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyscipopt
from pyscipopt import SCIP_EVENTTYPE, SCIP_RESULT

from ..standard import Form
from .base import Watch, finite

LAST = -10_000_000  # a priority below that of all SCIP's own handlers, so that we see only points which pass them


def follow(model: Any, watch: Watch) -> None:
    """Call `watch` whenever the incumbent or the bound improves."""

    def report(model: Any, event: Any) -> None:
        best = model.getSolObjVal(model.getBestSol()) if model.getNSols() else None
        watch(finite(best), finite(model.getDualbound()), model.getNTotalNodes())

    model.attachEventHandlerCallback(report, [SCIP_EVENTTYPE.BESTSOLFOUND, SCIP_EVENTTYPE.DUALBOUNDIMPROVED])


class LazyRows(pyscipopt.Conshdlr):
    """Rejects each candidate solution that the separator has rows against, and adds those rows."""

    def __init__(self, variables: list[Any], separate: Callable[[np.ndarray], Form]) -> None:
        self.variables, self.separate = variables, separate
        self.error: BaseException | None = None
        self.waiting: list[
            Form
        ] = []  # rows found while checking a heuristic's point, when SCIP allows none to be added

    @classmethod
    def attached(cls, model: Any, variables: list[Any], separate: Callable[[np.ndarray], Form]) -> "LazyRows":
        handler = cls(variables, separate)
        model.includeConshdlr(
            handler, "lazy", "the user's lazy rows", enfopriority=LAST, chckpriority=LAST, needscons=False
        )
        # Presolving must not argue from the absence of rows that are yet to come.
        model.setParams({"misc/allowstrongdualreds": False, "misc/allowweakdualreds": False})
        model.setParams({"constraints/components/maxprerounds": 0, "constraints/components/propfreq": -1})
        return handler

    def _violated(self, solution: Any) -> bool:
        if self.error is not None:
            return False
        try:
            rows = self.separate(np.array([self.model.getSolVal(solution, variable) for variable in self.variables]))
        except Exception as error:  # SCIP cannot carry it
            self.error = error
            self.model.interruptSolve()
            return False
        self.waiting.append(rows)
        return bool(rows.rows)

    def _enforce(self) -> dict[str, Any]:
        if not self._violated(None):
            return {"result": SCIP_RESULT.FEASIBLE}
        for rows in self.waiting:
            for row, sides in enumerate(zip(rows.row_lower.tolist(), rows.row_upper.tolist())):
                body = pyscipopt.quicksum(value * self.variables[at] for at, value in zip(*rows.linear_terms(row)))
                lower, upper = (side if math.isfinite(side) else None for side in sides)
                self.model.addCons(pyscipopt.ExprCons(body, lhs=lower, rhs=upper))
        self.waiting = []
        return {"result": SCIP_RESULT.CONSADDED}

    def conscheck(self, constraints: Any, solution: Any, *flags: Any) -> dict[str, Any]:
        return {"result": SCIP_RESULT.INFEASIBLE if self._violated(solution) else SCIP_RESULT.FEASIBLE}

    def consenfolp(self, *arguments: Any) -> dict[str, Any]:
        return self._enforce()

    def consenfops(self, *arguments: Any) -> dict[str, Any]:
        return self._enforce()

    def conslock(self, constraint: Any, locktype: int, positive: int, negative: int) -> None:
        for variable in self.variables:
            self.model.addVarLocksType(variable, locktype, positive + negative, positive + negative)
