"""HiGHS, through highspy."""

from typing import Any

import highspy
import numpy as np
from scipy import sparse

from ..clock import Clock
from ..errors import SolverError
from ..standard import Form
from ..standard.form import OBJECTIVE
from .base import Outcome, Settings, Stop, bad_option, finite

_STOPS = {
    "kOptimal": Stop.CONVERGED,
    "kInfeasible": Stop.INFEASIBLE,
    "kUnbounded": Stop.UNBOUNDED,
    "kUnboundedOrInfeasible": Stop.INFEASIBLE_OR_UNBOUNDED,
    **dict.fromkeys(["kTimeLimit", "kIterationLimit", "kSolutionLimit", "kInterrupt", "kHighsInterrupt"], Stop.LIMIT),
}
_ERROR = highspy.HighsStatus.kError


def _load(highs: Any, form: Form) -> None:
    lp = highspy.HighsLp()
    lp.num_col_, lp.num_row_ = form.size, len(form.rows)
    lp.col_cost_, lp.offset_ = form.sense * form.cost, form.sense * form.constant
    lp.col_lower_, lp.col_upper_, lp.row_lower_, lp.row_upper_ = form.lower, form.upper, form.row_lower, form.row_upper
    matrix = form.matrix.tocsc()
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    if form.integer.any():
        lp.integrality_ = [highspy.HighsVarType(int(whole)) for whole in form.integer]
    status = highs.passModel(lp)
    if status != _ERROR and OBJECTIVE in form.quadratic:
        q = sparse.tril(2 * form.sense * form.quadratic[OBJECTIVE].symmetric(form.size), format="csc")
        status = highs.passHessian(
            form.size, q.nnz, int(highspy.HessianFormat.kTriangular), q.indptr, q.indices, q.data
        )
    if status == _ERROR:
        raise SolverError("highs rejected the model, most likely for a coefficient above 1e15; scale the data")


def _resume(highs: Any, form: Form, state: Any) -> None:
    """Start from the last basis, with the slack of each new row basic."""
    columns, rows, statuses = state
    known = dict(zip(map(id, rows), statuses))
    basis = highspy.HighsBasis()
    basis.col_status = columns
    basis.row_status = [known.get(id(row), highspy.HighsBasisStatus.kBasic) for row in form.rows]
    if len(columns) == form.size:
        highs.setBasis(basis)


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    highs = highspy.Highs()
    ours = {
        "output_flag": settings.log,
        "mip_rel_gap": settings.solver_gap,
        "mip_abs_gap": settings.solver_gap,
        "threads": settings.threads,
        "random_seed": settings.seed,
        "time_limit": float(clock.remaining),
    }
    for key, value in settings.merged("highs", ours).items():
        if highs.setOptionValue(key, value) == _ERROR:
            raise bad_option("highs", key, value)
    _load(highs, form)
    if settings.start is not None and form.discrete:
        highs.setSolution(form.size, np.arange(form.size, dtype=np.int32), settings.start)
    if settings.resume is not None:
        _resume(highs, form, settings.resume)
    highs.HandleUserInterrupt = True
    if (watch := settings.watch) is not None and form.discrete:

        def report(event: Any) -> None:
            state = event.data_out
            objective, bound = (finite(form.sense * value) for value in (state.mip_primal_bound, state.mip_dual_bound))
            watch(objective, bound, state.mip_node_count)

        highs.cbMipInterrupt.subscribe(report)
        highs.cbMipImprovingSolution.subscribe(report)

    def work() -> None:
        highs.run()
        highs.resetGlobalScheduler(True)  # or a later run could not change the number of threads

    clock.watch(work, highs.cancelSolve)
    status, info, solution = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
    outcome = Outcome(_STOPS.get(status.name, Stop.TROUBLE), highs.modelStatusToString(status))
    if solution.value_valid:
        outcome.x = np.array(solution.col_value)
    if form.discrete:
        outcome.bound, outcome.nodes = finite(form.sense * info.mip_dual_bound), info.mip_node_count
    elif outcome.stop is Stop.CONVERGED:
        outcome.duals = form.sense * np.array(solution.row_dual)
        if (basis := highs.getBasis()).valid:
            outcome.state = (basis.col_status, form.rows, basis.row_status)
    return outcome
