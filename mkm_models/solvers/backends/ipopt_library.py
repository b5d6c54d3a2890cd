"""The Ipopt library that CasADi's wheel carries, fed with our matrices."""

import contextlib
import io

import casadi
import numpy as np
from scipy import sparse

from ...clock import Clock
from ...standard import Form
from ...standard.form import OBJECTIVE
from ...standard.translate import translate
from ..base import Options, Outcome, Stop, bad_option, typed

_STOPS = {
    "Solve_Succeeded": Stop.CONVERGED,
    "Solved_To_Acceptable_Level": Stop.CONVERGED,
    "Infeasible_Problem_Detected": Stop.INFEASIBLE,
    "Diverging_Iterates": Stop.INFEASIBLE_OR_UNBOUNDED,
    "User_Requested_Stop": Stop.LIMIT,
    **dict.fromkeys([f"Maximum_{what}_Exceeded" for what in ("Iterations", "CpuTime", "WallTime")], Stop.LIMIT),
}


class _Watch(casadi.Callback):
    """Called at each iteration; a non-zero result stops Ipopt."""

    def __init__(self, clock: Clock) -> None:
        casadi.Callback.__init__(self)
        self.clock = clock
        self.construct("watch", {})

    def get_n_in(self) -> int:
        return casadi.nlpsol_n_out()

    def get_sparsity_in(self, index: int) -> casadi.Sparsity:
        return casadi.Sparsity(0, 0)

    def eval(self, arguments: object) -> list[int]:
        return [int(self.clock.expired)]


def _constant(matrix: sparse.spmatrix) -> casadi.DM:
    matrix = sparse.csc_matrix(matrix)
    matrix.sort_indices()
    return casadi.DM(casadi.Sparsity(*matrix.shape, matrix.indptr.tolist(), matrix.indices.tolist()), matrix.data)


def _curved(form: Form, x: casadi.MX) -> casadi.MX:
    """The quadratic and nonlinear part of every row, and last of the objective."""
    total = casadi.MX(len(form.rows) + 1, 1)
    for row, terms in form.quadratic.items():
        total[row] += casadi.bilin(_constant(terms.symmetric(form.size)), x, x)
    if form.nonlinear:
        scalars = casadi.vertsplit(x)
        for row in form.nonlinear:
            total[row] += translate(form, row, scalars, casadi, "ipopt")
    return total


def _check_options(options: Options) -> None:
    """CasADi meets a bad value only when it starts to solve, so try each option on a problem of one variable."""
    x = casadi.SX.sym("x")
    for key, value in options.items():
        try:
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                quiet = {"print_level": 0, "sb": "yes", key: value}
                casadi.nlpsol("probe", "ipopt", {"x": x, "f": x * x}, {"ipopt": quiet, "print_time": False})()
        except RuntimeError:
            raise bad_option("ipopt", key, value) from None


def solve(form: Form, options: Options, start: np.ndarray, clock: Clock) -> Outcome:
    options = {key: typed(value) for key, value in options.items()}
    x = casadi.MX.sym("x", form.size)
    no_parameters = casadi.MX.sym("p", 0)
    curved = _curved(form, x)
    matrix = _constant(form.matrix)
    cost = form.sense * (casadi.dot(casadi.DM(form.cost), x) + curved[OBJECTIVE])
    rest = curved[: len(form.rows), 0]
    rows = casadi.densify(casadi.mtimes(matrix, x) + rest)
    watch = _Watch(clock)
    settings = {"ipopt": options, "print_time": False, "iteration_callback": watch, "show_eval_warnings": False}
    if form.rows:  # differentiating a dense constant matrix would cost a pass per column
        settings["jac_g"] = casadi.Function("jac_g", [x, no_parameters], [rows, matrix + casadi.jacobian(rest, x)])
    try:
        solver = casadi.nlpsol("mkm", "ipopt", {"x": x, "f": casadi.densify(cost), "g": rows}, settings)
        found = solver(x0=start, lbx=form.lower, ubx=form.upper, lbg=form.row_lower, ubg=form.row_upper)
    except RuntimeError:
        _check_options(options)
        raise
    status = solver.stats()["return_status"]
    duals = -form.sense * np.array(found["lam_g"]).ravel()
    return Outcome(_STOPS.get(status, Stop.TROUBLE), status, np.array(found["x"]).ravel(), duals=duals)
