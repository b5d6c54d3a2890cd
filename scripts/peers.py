"""What a researcher would type without this package. Each peer goes from data in memory to an objective value."""

import itertools
from typing import Any

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
from pyomo.contrib.solver.common.factory import SolverFactory
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

M = 100


def typed_semi_supervised(x: np.ndarray, y: np.ndarray, p: dict[str, float], seconds: float) -> tuple[float, bool]:
    """Eq. 23 if `p` has a K, else Eq. 21, on SCIP's defaults. Returns the objective, and whether it is proven."""
    labelled, unlabelled, features = np.flatnonzero(y).tolist(), np.flatnonzero(y == 0).tolist(), range(x.shape[1])
    m = pyo.ConcreteModel()
    m.w, m.b, m.d = pyo.Var(features), pyo.Var(), pyo.Var(unlabelled, domain=pyo.Binary)
    m.eta = pyo.Var(labelled, domain=pyo.NonNegativeReals)
    m.u, m.v = (pyo.Var(unlabelled, domain=pyo.NonNegativeReals) for _ in range(2))
    f = [sum(row[k] * m.w[k] for k in features) + m.b for row in x.tolist()]
    norm, slacks = sum(m.w[k] ** 2 for k in features), sum(m.u[j] + m.v[j] for j in unlabelled)
    m.margin = pyo.Constraint(labelled, rule=lambda m, i: int(y[i]) * f[i] + m.eta[i] >= 1)
    if "k" in p:
        m.s = pyo.Var()
        m.alpha = pyo.Constraint(unlabelled, rule=lambda m, j: f[j] + M * (1 - m.d[j]) - m.s - m.u[j] <= 0)
        m.beta = pyo.Constraint(unlabelled, rule=lambda m, j: -f[j] + M * m.d[j] - m.s - m.v[j] <= 0)
        m.ball = pyo.Constraint(expr=norm <= 1)
        m.loss = pyo.Objective(expr=sum(m.eta.values()) + p["c"] * (p["k"] * m.s + slacks))
    else:
        m.positive = pyo.Constraint(unlabelled, rule=lambda m, j: f[j] + m.u[j] + M * (1 - m.d[j]) >= 1)
        m.negative = pyo.Constraint(unlabelled, rule=lambda m, j: -f[j] + m.v[j] + M * m.d[j] >= 1)
        m.loss = pyo.Objective(expr=p["c1"] * sum(m.eta.values()) + p["c2"] * slacks + norm)
    result = SolverFactory("scip_direct").solve(
        m,
        time_limit=seconds,
        load_solutions=False,
        raise_exception_on_nonoptimal_result=False,
        solver_options={"display/verblevel": 0},  # or Pyomo hangs once the log passes 64 KB
    )
    constant = p["c"] * p["k"] * M if "k" in p else 0
    return result.incumbent_objective - constant, result.solution_status.name == "optimal"


def _similarities(x: np.ndarray) -> np.ndarray:
    s = rbf_kernel(x)
    np.fill_diagonal(s, 0)
    return s


def cvxpy_nmkm(x: np.ndarray, t: np.ndarray, k: int) -> cp.Problem:
    a, b = cp.Variable(len(x)), cp.Variable()
    losses = -cp.multiply(t, (_similarities(x) * t) @ a + b)
    return cp.Problem(cp.Minimize(cp.sum_largest(losses, k)), [cp.norm(a) <= 1])


def typed_nmkm(x: np.ndarray, t: np.ndarray, k: int) -> Any:
    """Eq. 20 with `sum(...)`."""
    s, labels, points = (_similarities(x) * t).tolist(), t.tolist(), range(len(x))
    m = pyo.ConcreteModel()
    m.a, m.b, m.s, m.u = pyo.Var(points), pyo.Var(), pyo.Var(), pyo.Var(points, domain=pyo.NonNegativeReals)

    @m.Constraint(points)
    def cover(m: Any, n: int) -> Any:
        return -labels[n] * (sum(s[n][i] * m.a[i] for i in points if i != n) + m.b) <= m.s + m.u[n]

    m.ball = pyo.Constraint(expr=sum(m.a[i] ** 2 for i in points) <= 1)
    m.loss = pyo.Objective(expr=k * m.s + sum(m.u[n] for n in points))
    return m


def cvxpy_sdp(x: np.ndarray, c: float, gamma: float, balance: int) -> float:
    """The relaxation of Xu et al. with every triangle, as one sparse matrix, on SCS."""
    n = len(x)
    centring = np.eye(n) - 1 / n
    kernel = centring @ rbf_kernel(x, gamma=gamma) @ centring
    m, delta = cp.Variable((n, n), PSD=True), cp.Variable()
    mu, nu = cp.Variable(n, nonneg=True), cp.Variable(n, nonneg=True)
    i, j, k = np.array(list(itertools.combinations(range(n), 3))).T
    ij, ik, jk = (sparse.identity(n * n, format="csr")[a * n + b] for a, b in ((i, j), (i, k), (j, k)))
    triangles = sparse.vstack([ij + ik - jk, ij + jk - ik, ik + jk - ij, -ij - ik - jk])
    border = cp.reshape(1 + mu - nu, (n, 1), order="C")
    corner = cp.reshape(delta - 2 * c * cp.sum(nu), (1, 1), order="C")
    constraints = [
        cp.bmat([[cp.multiply(kernel, m), border], [border.T, corner]]) >> 0,
        cp.diag(m) == 1,
        cp.abs(cp.sum(m, axis=0)) <= balance,
        triangles @ cp.vec(m, order="C") <= 1,
    ]
    return cp.Problem(cp.Minimize(delta), constraints).solve(solver="SCS")
