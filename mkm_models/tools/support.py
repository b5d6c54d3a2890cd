"""The largest value of many linear functions over one convex set, without handing the set to a solver each time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import clarabel
import highspy
import numpy as np

from ..clock import Clock
from ..solvers.conic import Conic
from ..standard import Form

LP_TOLERANCE = 1e-9
CONIC_GAP = 1e-6  # the bound is valid at any gap
FAR = 10.0  # a variable with no bound is charged its residual at this multiple of the maximiser's size
_STATUS = highspy.HighsModelStatus


class Extreme(NamedTuple):
    """`bound` is at least the maximum: -inf if the set is empty, and inf if it is unbounded or the solver failed."""

    bound: float
    x: np.ndarray | None = None


class Simplex:
    """Over the linear rows and bounds of a form, by HiGHS. Each solve starts from the last basis."""

    def __init__(self, form: Form, clock: Clock) -> None:
        self.form = form
        self.clock = clock
        self.columns = np.arange(form.size, dtype=np.int32)
        self.highs = highspy.Highs()
        self.highs.setOptionValue("output_flag", False)
        self.highs.setOptionValue("presolve", "off")
        self.highs.setOptionValue("primal_feasibility_tolerance", LP_TOLERANCE)
        self.highs.setOptionValue("dual_feasibility_tolerance", LP_TOLERANCE)
        self.highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self.highs.addVars(form.size, form.lower, form.upper)
        matrix = form.matrix.tocsr()
        rows = len(form.rows)
        self.highs.addRows(rows, form.row_lower, form.row_upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)

    def use_row(self, row: int, used: bool) -> None:
        sides = (self.form.row_lower[row], self.form.row_upper[row]) if used else (-math.inf, math.inf)
        self.highs.changeRowBounds(row, *sides)

    def maximise(self, direction: np.ndarray, fixed: Mapping[int, float] | None = None) -> Extreme:
        """With the columns in `fixed` held at their values."""
        self.highs.changeColsCost(self.form.size, self.columns, direction)
        for column, value in (fixed or {}).items():
            self.highs.changeColBounds(column, value, value)
        found = self._run()
        for column in fixed or {}:
            self.highs.changeColBounds(column, self.form.lower[column], self.form.upper[column])
        return found

    def reach(self, direction: np.ndarray, cap: float) -> np.ndarray | None:
        """A point at which the function is largest, among those at which it is at most `cap`."""
        used = np.flatnonzero(direction).astype(np.int32)
        self.highs.addRow(-math.inf, cap, len(used), used, direction[used])
        found = self.maximise(direction)
        self.highs.deleteRows(1, np.array([len(self.form.rows)], np.int32))
        return found.x

    def _run(self) -> Extreme:
        self.highs.setOptionValue("time_limit", self.highs.getRunTime() + self.clock.remaining)
        self.highs.run()
        if self.highs.getModelStatus() not in (_STATUS.kOptimal, _STATUS.kInfeasible, _STATUS.kUnbounded):
            self.highs.clearSolver()  # the last basis may have been the trouble
            self.highs.run()
        status = self.highs.getModelStatus()
        if status == _STATUS.kOptimal:
            return Extreme(self.highs.getObjectiveValue(), np.array(self.highs.getSolution().col_value))
        return Extreme(-math.inf if status == _STATUS.kInfeasible else math.inf)


class InteriorPoint:
    """Over a form with convex quadratic rows or cones, by Clarabel.

    The set is {x: b - Ax ∈ K}. For any z in K's dual cone, dᵀx ≤ bᵀz + (d - Aᵀz)ᵀx on it. The solver's z is inside that
    cone, and its residual d - Aᵀz, which is not quite 0, is charged at the size that x can have.
    """

    def __init__(self, form: Form, clock: Clock) -> None:
        self.form = form
        self.clock = clock
        self.conic = Conic(form.without_objective(), by_columns=True)
        cones = [
            clarabel.ZeroConeT(self.conic.zero),
            clarabel.NonnegativeConeT(self.conic.nonnegative),
            *map(clarabel.SecondOrderConeT, self.conic.second_order),
            *(clarabel.PSDTriangleConeT(cone.size) for cone in form.cones),
        ]
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.presolve_enable = False  # with either of these two, the data could not be updated
        settings.chordal_decomposition_enable = False
        settings.max_threads = 1
        settings.tol_gap_abs = CONIC_GAP
        settings.tol_gap_rel = CONIC_GAP
        self.solver = clarabel.DefaultSolver(self.conic.p, self.conic.q, self.conic.a, self.conic.b, cones, settings)
        self.solver.set_termination_callback(lambda _: clock.expired)

    def maximise(self, direction: np.ndarray, fixed: Mapping[int, float] | None = None) -> Extreme:
        """With the columns in `fixed`, which must have both bounds, held at their values."""
        sides = self.conic.b.copy()
        for column, value in (fixed or {}).items():
            bounds = np.flatnonzero(self.conic.source == len(self.form.rows) + column)
            sides[bounds] = self.conic.sign[bounds] * value
        self.solver.update(q=-direction, b=sides)
        found = self.solver.solve()
        if str(found.status) == "PrimalInfeasible":
            return Extreme(-math.inf)
        if str(found.status) not in ("Solved", "AlmostSolved"):
            return Extreme(math.inf)
        x = np.array(found.x)
        multipliers = np.array(found.z)
        residual = direction - self.conic.a.T @ multipliers
        size = np.minimum(np.maximum(-self.form.lower, self.form.upper), FAR * (1 + np.abs(x).max()))
        return Extreme(float(sides @ multipliers + np.abs(residual) @ size), x)


def support_of(form: Form, clock: Clock) -> Simplex | InteriorPoint:
    """Over the form's continuous relaxation, less any row that is not convex. That only makes the set larger."""
    relaxed = form.without_objective().relaxed()
    not_convex = {row for row, factor in relaxed.factors.items() if factor is None} - relaxed.second_order.keys()
    if not_convex:
        relaxed = relaxed.with_rows([row for row in range(len(relaxed.rows)) if row not in not_convex])
    return InteriorPoint(relaxed, clock) if relaxed.quadratic or relaxed.cones else Simplex(relaxed, clock)
