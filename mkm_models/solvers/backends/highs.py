"""HiGHS, through highspy."""

from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from ...clock import Clock
from ...errors import SolverError
from ...standard import Form
from ...standard.form import OBJECTIVE
from ..base import Outcome, Settings, Stop, Watch, bad_option, finite

_STOPS = {
    "kOptimal": Stop.CONVERGED,
    "kInfeasible": Stop.INFEASIBLE,
    "kUnbounded": Stop.UNBOUNDED,
    "kUnboundedOrInfeasible": Stop.INFEASIBLE_OR_UNBOUNDED,
    **dict.fromkeys(["kTimeLimit", "kIterationLimit", "kSolutionLimit", "kInterrupt", "kHighsInterrupt"], Stop.LIMIT),
}
_ERROR = highspy.HighsStatus.kError


class _Basis(NamedTuple):
    columns: list[highspy.HighsBasisStatus]
    rows: list[highspy.HighsBasisStatus]
    form: Form


def _load(highs: highspy.Highs, form: Form) -> None:
    """As a minimisation."""
    matrix = form.matrix.tocsc()
    lp = highspy.HighsLp()
    lp.num_col_ = form.size
    lp.num_row_ = len(form.rows)
    lp.col_cost_ = form.sense * form.cost
    lp.offset_ = form.sense * form.constant
    lp.col_lower_ = form.lower
    lp.col_upper_ = form.upper
    lp.row_lower_ = form.row_lower
    lp.row_upper_ = form.row_upper
    lp.a_matrix_.start_ = matrix.indptr
    lp.a_matrix_.index_ = matrix.indices
    lp.a_matrix_.value_ = matrix.data
    if form.integer.any():
        lp.integrality_ = [highspy.HighsVarType(int(whole)) for whole in form.integer]
    status = highs.passModel(lp)
    if status != _ERROR and OBJECTIVE in form.quadratic:
        q = sparse.tril(2 * form.sense * form.quadratic[OBJECTIVE].symmetric(form.size), format="csc")
        triangular = int(highspy.HessianFormat.kTriangular)
        status = highs.passHessian(form.size, q.nnz, triangular, q.indptr, q.indices, q.data)
    if status == _ERROR:
        raise SolverError("highs rejected the model, most likely for a coefficient above 1e15; scale the data")


def _resume(highs: highspy.Highs, form: Form, last: _Basis) -> None:
    """Start from the last basis, with the slack of each new row basic."""
    known = dict(zip(map(id, last.form.rows), last.rows))
    basis = highspy.HighsBasis()
    basis.col_status = last.columns
    basis.row_status = [known.get(id(row), highspy.HighsBasisStatus.kBasic) for row in form.rows]
    if len(last.columns) == form.size:
        highs.setBasis(basis)


def _configure(highs: highspy.Highs, settings: Settings, clock: Clock) -> None:
    ours = {
        "output_flag": settings.log,
        "mip_rel_gap": settings.solver_gap,
        "mip_abs_gap": settings.solver_gap,
        "mip_max_nodes": settings.node_limit,
        "threads": settings.threads,
        "random_seed": settings.seed,
        "time_limit": float(clock.remaining),
    }
    for key, value in settings.merged("highs", ours).items():
        if highs.setOptionValue(key, value) == _ERROR:
            raise bad_option("highs", key, value)
    highs.HandleUserInterrupt = True


class _Progress:
    """Notes the root's bound, and passes the search's progress on."""

    def __init__(self, sense: int, watch: Watch | None) -> None:
        self.sense = sense
        self.watch = watch
        self.root_bound: float | None = None

    def __call__(self, event: highspy.HighsCallbackEvent) -> None:
        state = event.data_out
        bound = finite(self.sense * state.mip_dual_bound)
        if state.mip_node_count == 0:
            self.root_bound = bound
        if self.watch is not None:
            self.watch(finite(self.sense * state.mip_primal_bound), bound, state.mip_node_count)


def _outcome(highs: highspy.Highs, form: Form, settings: Settings, root_bound: float | None) -> Outcome:
    status = highs.getModelStatus()
    solution = highs.getSolution()
    outcome = Outcome(_STOPS.get(status.name, Stop.TROUBLE), highs.modelStatusToString(status))
    if solution.value_valid:
        outcome.x = np.array(solution.col_value)
    if form.discrete:
        info = highs.getInfo()
        outcome.bound = finite(form.sense * info.mip_dual_bound)
        outcome.nodes = info.mip_node_count
        outcome.root_bound = root_bound if info.mip_node_count > 1 else outcome.bound
        is_at_limit = settings.node_limit is not None and info.mip_node_count >= settings.node_limit
        if status.name == "kSolutionLimit" and is_at_limit:
            outcome.stop = Stop.NODE_LIMIT
    elif outcome.stop is Stop.CONVERGED:
        outcome.duals = form.sense * np.array(solution.row_dual)
        basis = highs.getBasis()
        if basis.valid:
            outcome.state = _Basis(basis.col_status, basis.row_status, form)
    return outcome


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    highs = highspy.Highs()
    _configure(highs, settings, clock)
    _load(highs, form)
    if settings.start is not None and form.discrete:
        highs.setSolution(form.size, np.arange(form.size, dtype=np.int32), settings.start)
    if isinstance(settings.resume, _Basis):
        _resume(highs, form, settings.resume)
    progress = _Progress(form.sense, settings.watch)
    if form.discrete:
        highs.cbMipInterrupt.subscribe(progress)
        highs.cbMipImprovingSolution.subscribe(progress)

    def work() -> None:
        highs.run()
        highs.resetGlobalScheduler(True)  # or a later run could not change the number of threads

    clock.watch(work, highs.cancelSolve)
    return _outcome(highs, form, settings, progress.root_bound)
