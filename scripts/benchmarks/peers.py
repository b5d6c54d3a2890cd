"""What a researcher would type without this package. Each peer takes only the data and parameters of a problem."""

import itertools
from typing import Any

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
from pyomo.contrib.solver.common.factory import SolverFactory
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import mkm_models as mkm

from .common import done

M = 100
SLACK = 5e-4  # relative: through M, SCIP's tolerances can put a value that nobody checks this far below the truth


def typed_semi_supervised(problem: mkm.SMKM | mkm.S3VM, time_limit: float) -> mkm.Solution:
    """Eq. 23 for SMKM and Eq. 21 for the S3VM, on SCIP's defaults."""
    x = problem.data.x
    y = problem.data.y
    labelled = np.flatnonzero(y).tolist()
    unlabelled = np.flatnonzero(y == 0).tolist()
    features = range(x.shape[1])
    m = pyo.ConcreteModel()
    m.w = pyo.Var(features)
    m.b = pyo.Var()
    m.d = pyo.Var(unlabelled, domain=pyo.Binary)
    m.eta = pyo.Var(labelled, domain=pyo.NonNegativeReals)
    m.u = pyo.Var(unlabelled, domain=pyo.NonNegativeReals)
    m.v = pyo.Var(unlabelled, domain=pyo.NonNegativeReals)
    f = [sum(row[k] * m.w[k] for k in features) + m.b for row in x.tolist()]
    norm = sum(m.w[k] ** 2 for k in features)
    slacks = sum(m.u[j] + m.v[j] for j in unlabelled)
    m.margin = pyo.Constraint(labelled, rule=lambda m, i: int(y[i]) * f[i] + m.eta[i] >= 1)
    if isinstance(problem, mkm.SMKM):
        m.s = pyo.Var()
        m.alpha = pyo.Constraint(unlabelled, rule=lambda m, j: f[j] + M * (1 - m.d[j]) - m.s - m.u[j] <= 0)
        m.beta = pyo.Constraint(unlabelled, rule=lambda m, j: -f[j] + M * m.d[j] - m.s - m.v[j] <= 0)
        m.ball = pyo.Constraint(expr=norm <= 1)
        m.loss = pyo.Objective(expr=sum(m.eta.values()) + problem.c * (problem.k * m.s + slacks))
        constant = problem.c * problem.k * M
    else:
        m.positive = pyo.Constraint(unlabelled, rule=lambda m, j: f[j] + m.u[j] + M * (1 - m.d[j]) >= 1)
        m.negative = pyo.Constraint(unlabelled, rule=lambda m, j: -f[j] + m.v[j] + M * m.d[j] >= 1)
        m.loss = pyo.Objective(expr=problem.c1 * sum(m.eta.values()) + problem.c2 * slacks + norm)
        constant = 0
    result = SolverFactory("scip_direct").solve(
        m,
        time_limit=time_limit,
        load_solutions=False,
        raise_exception_on_nonoptimal_result=False,
        solver_options={"display/verblevel": 0},  # or Pyomo hangs once the log passes 64 KB
    )
    status = "optimal" if result.solution_status.name == "optimal" else "feasible"
    value = result.incumbent_objective - constant
    return mkm.Solution(status, value + SLACK * max(1, abs(value)), result.objective_bound - constant)


def _similarities(x: np.ndarray) -> np.ndarray:
    s = rbf_kernel(x)
    np.fill_diagonal(s, 0)
    return s


def cvxpy_model(x: np.ndarray, t: np.ndarray, k: int) -> cp.Problem:
    a = cp.Variable(len(x))
    b = cp.Variable()
    losses = -cp.multiply(t, (_similarities(x) * t) @ a + b)
    return cp.Problem(cp.Minimize(cp.sum_largest(losses, k)), [cp.norm(a) <= 1])


def cvxpy_nmkm(problem: mkm.NMKM) -> mkm.Solution:
    value = cvxpy_model(problem.data.x, problem.data.y, problem.k).solve(solver="CLARABEL")
    return mkm.Solution("optimal", value, value)


def typed_nmkm(x: np.ndarray, t: np.ndarray, k: int) -> Any:
    """Eq. 20 with `sum(...)`."""
    s = (_similarities(x) * t).tolist()
    labels = t.tolist()
    points = range(len(x))
    m = pyo.ConcreteModel()
    m.a = pyo.Var(points)
    m.b = pyo.Var()
    m.s = pyo.Var()
    m.u = pyo.Var(points, domain=pyo.NonNegativeReals)

    @m.Constraint(points)
    def cover(m: Any, n: int) -> Any:
        return -labels[n] * (sum(s[n][i] * m.a[i] for i in points if i != n) + m.b) <= m.s + m.u[n]

    m.ball = pyo.Constraint(expr=sum(m.a[i] ** 2 for i in points) <= 1)
    m.loss = pyo.Objective(expr=k * m.s + sum(m.u[n] for n in points))
    return m


def cvxpy_sdp(problem: mkm.MMC) -> mkm.Solution:
    """The relaxation of Xu et al. with every triangle, as one sparse matrix, on SCS."""
    x = problem.data.x
    n = len(x)
    centring = np.eye(n) - 1 / n
    kernel = centring @ rbf_kernel(x, gamma=problem.gamma) @ centring
    m = cp.Variable((n, n), PSD=True)
    delta = cp.Variable()
    mu = cp.Variable(n, nonneg=True)
    nu = cp.Variable(n, nonneg=True)
    i, j, k = np.array(list(itertools.combinations(range(n), 3))).T
    ij, ik, jk = (sparse.identity(n * n, format="csr")[a * n + b] for a, b in ((i, j), (i, k), (j, k)))
    triangles = sparse.vstack([ij + ik - jk, ij + jk - ik, ik + jk - ij, -ij - ik - jk])
    border = cp.reshape(1 + mu - nu, (n, 1), order="C")
    corner = cp.reshape(delta - 2 * problem.c * cp.sum(nu), (1, 1), order="C")
    constraints = [
        cp.bmat([[cp.multiply(kernel, m), border], [border.T, corner]]) >> 0,
        cp.diag(m) == 1,
        cp.abs(cp.sum(m, axis=0)) <= problem.balance,
        triangles @ cp.vec(m, order="C") <= 1,
    ]
    return done(root_bound=cp.Problem(cp.Minimize(delta), constraints).solve(solver="SCS"))
