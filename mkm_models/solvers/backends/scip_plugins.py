"""What runs inside SCIP's search: a reporter of its progress, a handler for lazy rows, and a separator of cuts."""

import math
from collections.abc import Callable

import numpy as np
import pyscipopt
from pyscipopt import SCIP_EVENTTYPE, SCIP_RESULT
from pyscipopt.scip import Solution

from ...standard import Form
from ..base import Separator, Watch, finite

LAST = -10_000_000  # a priority below that of all SCIP's own handlers, so that we see only points which pass them
FIRST = 1_000_000  # and one above that of its own separators
AT_ROOT = 0  # as the frequency of a separator
Verdict = dict[str, int]


def side_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def values_in(model: pyscipopt.Model, solution: Solution | None, variables: list[pyscipopt.Variable]) -> np.ndarray:
    """With no `solution`, those of the present node's relaxation."""
    return np.array([model.getSolVal(solution, variable) for variable in variables])


class _AtEachRound(pyscipopt.Sepa):
    """SCIP has no event for a round of cuts, so this is a separator that adds none."""

    def __init__(self, call: Callable[[], None]) -> None:
        self.call = call

    def sepaexeclp(self) -> Verdict:
        self.call()
        return {"result": SCIP_RESULT.DIDNOTRUN}


def follow(model: pyscipopt.Model, watch: Watch) -> None:
    """Call `watch` at each of the root's rounds of cuts, after each node, and when the incumbent or bound improves."""

    def report() -> None:
        best = model.getSolObjVal(model.getBestSol()) if model.getNSols() else None
        watch(finite(best), finite(model.getDualbound()), model.getNTotalNodes())

    events = [SCIP_EVENTTYPE.BESTSOLFOUND, SCIP_EVENTTYPE.DUALBOUNDIMPROVED, SCIP_EVENTTYPE.NODESOLVED]
    model.attachEventHandlerCallback(lambda model, event: report(), events)
    model.includeSepa(_AtEachRound(report), "progress", "reports the root's progress", priority=FIRST, freq=AT_ROOT)


class Asker:
    """Puts SCIP's points to a separator. SCIP cannot carry an exception, so one is kept and ends the search."""

    def __init__(self, model: pyscipopt.Model, variables: list[pyscipopt.Variable]) -> None:
        self.model = model
        self.variables = variables
        self.error: Exception | None = None

    def violated_rows(self, separate: Separator, solution: Solution | None = None) -> Form | None:
        if self.error is not None:
            return None
        try:
            rows = separate(values_in(self.model, solution, self.variables))
        except Exception as error:
            self.error = error
            self.model.interruptSolve()
            return None
        return rows if rows.rows else None


class LazyRows(pyscipopt.Conshdlr):
    """Rejects each candidate solution that the separator has rows against, and adds those rows."""

    def __init__(self, asker: Asker, separate: Separator) -> None:
        self.asker = asker
        self.separate = separate
        self.waiting: list[Form] = []  # found while checking a heuristic's point, when SCIP allows no row to be added

    def attach(self) -> None:
        model = self.asker.model
        model.includeConshdlr(
            self, "lazy", "the user's lazy rows", enfopriority=LAST, chckpriority=LAST, needscons=False
        )
        # Presolving must not argue from the absence of rows that are yet to come.
        model.setParams({"misc/allowstrongdualreds": False, "misc/allowweakdualreds": False})
        model.setParams({"constraints/components/maxprerounds": 0, "constraints/components/propfreq": -1})

    def _is_violated(self, solution: Solution | None) -> bool:
        rows = self.asker.violated_rows(self.separate, solution)
        if rows is not None:
            self.waiting.append(rows)
        return rows is not None

    def _enforce(self) -> Verdict:
        if not self._is_violated(None):
            return {"result": SCIP_RESULT.FEASIBLE}
        x = self.asker.variables
        for rows in self.waiting:
            for row, (lower, upper) in enumerate(rows.sides()):
                body = pyscipopt.quicksum(value * x[column] for column, value in zip(*rows.linear_terms(row)))
                self.model.addCons(pyscipopt.ExprCons(body, lhs=side_or_none(lower), rhs=side_or_none(upper)))
        self.waiting = []
        return {"result": SCIP_RESULT.CONSADDED}

    def conscheck(self, constraints: object, solution: Solution, *flags: object) -> Verdict:
        return {"result": SCIP_RESULT.INFEASIBLE if self._is_violated(solution) else SCIP_RESULT.FEASIBLE}

    def consenfolp(self, *arguments: object) -> Verdict:
        return self._enforce()

    def consenfops(self, *arguments: object) -> Verdict:
        return self._enforce()

    def conslock(self, constraint: object, locktype: int, positive: int, negative: int) -> None:
        for variable in self.asker.variables:
            self.model.addVarLocksType(variable, locktype, positive + negative, positive + negative)


class Cuts(pyscipopt.Sepa):
    """Adds the valid rows that a node's LP solution violates. They hold in the whole tree."""

    def __init__(self, asker: Asker, separators: list[Separator]) -> None:
        self.asker = asker
        self.separators = separators

    def attach(self) -> None:
        self.asker.model.includeSepa(self, "user", "the user's cuts", priority=FIRST, freq=1)
        self.asker.model.setParam("separating/user/expbackoff", 1)  # at every depth, not only at 1, 4, 16 and so on

    def _add(self, rows: Form, row: int, lower: float, upper: float) -> bool:
        """Whether the row shows that the node is infeasible."""
        model = self.model
        cut = model.createEmptyRowSepa(self, "user", side_or_none(lower), side_or_none(upper), local=False)
        model.cacheRowExtensions(cut)
        for column, value in zip(*rows.linear_terms(row)):
            model.addVarToRow(cut, model.getTransformedVar(self.asker.variables[column]), value)
        model.flushRowExtensions(cut)
        is_infeasible = model.addCut(cut, forcecut=True)
        model.releaseRow(cut)
        return is_infeasible

    def sepaexeclp(self) -> Verdict:
        result = SCIP_RESULT.DIDNOTFIND
        for separate in self.separators:
            rows = self.asker.violated_rows(separate)
            if rows is None:
                continue
            for row, (lower, upper) in enumerate(rows.sides()):
                if self._add(rows, row, lower, upper):
                    return {"result": SCIP_RESULT.CUTOFF}
            result = SCIP_RESULT.SEPARATED
        return {"result": result}
