"""Models of many kinds whose binaries switch rows, in plain Pyomo, for the benchmark and the tests of `switch`.

Each function takes a seed and some sizes. The default sizes fit the 200 variables of Gurobi's free licence.
"""

import itertools
from collections.abc import Callable

import numpy as np
import pyomo.environ as pyo

BIG_M = 50
NONNEGATIVE = pyo.NonNegativeReals


def _dot(numbers: np.ndarray, variables: pyo.Var) -> pyo.Expression:
    return sum(float(number) * variable for number, variable in zip(numbers, variables.values()))


def _quadratic(matrix: np.ndarray, x: pyo.Var) -> pyo.Expression:
    return sum(float(matrix[i, j]) * x[i] * x[j] for i in x for j in x)


def best_subset(seed: int, rows: int = 60, features: int = 30, chosen: int = 6) -> pyo.ConcreteModel:
    """Least squares with at most so many features, which are correlated."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, features)) + 0.6 * rng.normal(size=(rows, 1))
    y = x[:, : chosen + 2] @ rng.uniform(0.3, 1, chosen + 2) + 1.5 * rng.normal(size=rows)
    m = pyo.ConcreteModel()
    m.beta = pyo.Var(range(features))
    m.used = pyo.Var(range(features), domain=pyo.Binary)
    m.above = pyo.Constraint(range(features), rule=lambda m, k: m.beta[k] <= BIG_M * m.used[k])
    m.below = pyo.Constraint(range(features), rule=lambda m, k: m.beta[k] >= -BIG_M * m.used[k])
    m.budget = pyo.Constraint(expr=sum(m.used.values()) <= chosen)
    m.error = pyo.Objective(expr=_quadratic(x.T @ x, m.beta) - 2 * _dot(x.T @ y, m.beta) + float(y @ y))
    return m


def portfolio(seed: int, assets: int = 35, held: int = 6) -> pyo.ConcreteModel:
    """The least variance for a target return, with few assets and a least share in each."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(0.5, 0.6, size=(assets, 4))
    covariance = loadings @ loadings.T + np.diag(rng.uniform(0.5, 2, assets))
    returns = rng.uniform(0, 0.1, assets)
    m = pyo.ConcreteModel()
    m.share = pyo.Var(range(assets), domain=NONNEGATIVE)
    m.held = pyo.Var(range(assets), domain=pyo.Binary)
    m.most = pyo.Constraint(range(assets), rule=lambda m, k: m.share[k] <= m.held[k])
    m.least = pyo.Constraint(range(assets), rule=lambda m, k: m.share[k] >= 0.05 * m.held[k])
    m.whole = pyo.Constraint(expr=sum(m.share.values()) == 1)
    m.target = pyo.Constraint(expr=_dot(returns, m.share) >= 0.06)
    m.budget = pyo.Constraint(expr=sum(m.held.values()) <= held)
    m.risk = pyo.Objective(expr=10 * _quadratic(covariance, m.share))
    return m


def facility_location(seed: int, sites: int = 10, customers: int = 18) -> pyo.ConcreteModel:
    """Sites with a fixed charge, and shipping costs that are quadratic."""
    rng = np.random.default_rng(seed)
    distance = np.linalg.norm(rng.random((sites, 1, 2)) - rng.random((customers, 2)), axis=2)
    m = pyo.ConcreteModel()
    m.open = pyo.Var(range(sites), domain=pyo.Binary)
    m.ship = pyo.Var(range(sites), range(customers), domain=NONNEGATIVE)
    m.served = pyo.Constraint(range(customers), rule=lambda m, j: sum(m.ship[:, j]) == 1)
    m.from_open = pyo.Constraint(range(sites), range(customers), rule=lambda m, i, j: m.ship[i, j] <= m.open[i])
    shipping = sum(50 * float(distance[pair]) * m.ship[pair] ** 2 for pair in m.ship)
    m.cost = pyo.Objective(expr=_dot(rng.uniform(5, 60, sites), m.open) + shipping)
    return m


def ramp_loss(seed: int, points: int = 60, features: int = 3, squared: bool = True) -> pyo.ConcreteModel:
    """An SVM in which no point costs more than 2, with the squared or the 1-norm of w."""
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], points)
    x = rng.normal(size=(points, features)) + 0.55 * y[:, None]
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(features))
    m.b = pyo.Var()
    m.loss = pyo.Var(range(points), bounds=(0, 2))
    m.outlier = pyo.Var(range(points), domain=pyo.Binary)
    m.margin = pyo.Constraint(
        range(points), rule=lambda m, i: int(y[i]) * (_dot(x[i], m.w) + m.b) + m.loss[i] + BIG_M * m.outlier[i] >= 1
    )
    norm = sum(w**2 for w in m.w.values()) / 2
    if not squared:
        m.size = pyo.Var(range(features), domain=NONNEGATIVE)
        m.sized = pyo.Constraint(range(features), [-1, 1], rule=lambda m, k, sign: m.size[k] >= sign * m.w[k])
        norm = sum(m.size.values())
    m.cost = pyo.Objective(expr=norm + sum(m.loss.values()) + 2 * sum(m.outlier.values()))
    return m


def linear_ramp_loss(seed: int, points: int = 60) -> pyo.ConcreteModel:
    return ramp_loss(seed, points, squared=False)


def feasible_subsystem(seed: int, rows: int = 60, variables: int = 5) -> pyo.ConcreteModel:
    """The most rows of an infeasible system that can hold together."""
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(rows, variables))
    levels = rng.normal(-0.7, 1, rows)
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(variables), bounds=(-5, 5))
    m.kept = pyo.Var(range(rows), domain=pyo.Binary)
    m.rows = pyo.Constraint(
        range(rows), rule=lambda m, i: _dot(normals[i], m.x) >= float(levels[i]) - BIG_M * (1 - m.kept[i])
    )
    m.count = pyo.Objective(expr=sum(m.kept.values()), sense=pyo.maximize)
    return m


def clusterwise_regression(seed: int, points: int = 26, lines: int = 3) -> pyo.ConcreteModel:
    """Each point belongs to one of some lines, and pays its distance from it."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, points).tolist()
    y = (rng.normal(size=lines)[rng.integers(lines, size=points)] * x + 0.3 * rng.normal(size=points)).tolist()
    m = pyo.ConcreteModel()
    m.slope = pyo.Var(range(lines), bounds=(-5, 5))
    m.height = pyo.Var(range(lines), bounds=(-5, 5))
    m.error = pyo.Var(range(points), domain=NONNEGATIVE)
    m.on = pyo.Var(range(points), range(lines), domain=pyo.Binary)
    m.one = pyo.Constraint(range(points), rule=lambda m, i: sum(m.on[i, :]) == 1)
    m.ordered = pyo.Constraint(range(lines - 1), rule=lambda m, k: m.slope[k] <= m.slope[k + 1])

    @m.Constraint(range(points), range(lines), [-1, 1])
    def fits(m: pyo.ConcreteModel, i: int, k: int, sign: int) -> pyo.Expression:
        return m.error[i] >= sign * (m.slope[k] * x[i] + m.height[k] - y[i]) - BIG_M * (1 - m.on[i, k])

    m.total = pyo.Objective(expr=sum(m.error.values()))
    return m


def chance_constrained(seed: int, scenarios: int = 120, goods: int = 10, lost: int = 10) -> pyo.ConcreteModel:
    """The cheapest purchase that covers two demands in all but a few scenarios."""
    rng = np.random.default_rng(seed)
    yields = rng.uniform(0.3, 1.5, size=(scenarios, 2, goods))
    m = pyo.ConcreteModel()
    m.buy = pyo.Var(range(goods), domain=NONNEGATIVE)
    m.lost = pyo.Var(range(scenarios), domain=pyo.Binary)
    m.covers = pyo.Constraint(
        range(scenarios), range(2), rule=lambda m, s, k: _dot(yields[s, k], m.buy) + 10 * m.lost[s] >= 10
    )
    m.risk = pyo.Constraint(expr=sum(m.lost.values()) <= lost)
    m.cost = pyo.Objective(expr=_dot(rng.uniform(1, 1.3, goods), m.buy))
    return m


def hybrid_control(seed: int, horizon: int = 25) -> pyo.ConcreteModel:
    """Steer a state to 0 when it turns one way or the other, by the sign of its first entry."""
    rng = np.random.default_rng(seed)
    steps = range(horizon)
    m = pyo.ConcreteModel()
    m.state = pyo.Var(range(horizon + 1), range(2), bounds=(-20, 20))
    m.push = pyo.Var(steps, bounds=(-0.3, 0.3))
    m.mode = pyo.Var(steps, domain=pyo.Binary)
    m.begins = pyo.Constraint(range(2), rule=lambda m, k: m.state[0, k] == float(rng.uniform(3, 6)))
    m.rows = pyo.ConstraintList()
    for t, side in itertools.product(steps, [-1, 1]):
        off = BIG_M * (m.mode[t] if side < 0 else 1 - m.mode[t])
        turn = 0.95 * np.array([[0.5, -side * 0.866], [side * 0.866, 0.5]])
        m.rows.add(side * m.state[t, 0] >= -off)
        for k in range(2):
            drift = sum(float(turn[k, j]) * m.state[t, j] for j in range(2))
            miss = m.state[t + 1, k] - drift - k * m.push[t]
            m.rows.add(miss <= off)
            m.rows.add(miss >= -off)
    m.cost = pyo.Objective(expr=sum(x**2 for x in m.state.values()) + sum(u**2 for u in m.push.values()))
    return m


def layout(seed: int, boxes: int = 8) -> pyo.ConcreteModel:
    """Rectangles that may not overlap, each as near as it can be to a place of its own."""
    rng = np.random.default_rng(seed)
    half = rng.uniform(1, 2.5, (boxes, 2)).tolist()
    wish = rng.uniform(-2, 2, (boxes, 2)).tolist()
    pairs = list(itertools.combinations(range(boxes), 2))
    m = pyo.ConcreteModel()
    m.centre = pyo.Var(range(boxes), range(2), bounds=(-15, 15))
    m.apart = pyo.Var(pairs, range(2), [-1, 1], domain=pyo.Binary)
    m.some_side = pyo.Constraint(pairs, rule=lambda m, i, j: sum(m.apart[i, j, :, :]) >= 1)

    @m.Constraint(pairs, range(2), [-1, 1])
    def separated(m: pyo.ConcreteModel, i: int, j: int, axis: int, side: int) -> pyo.Expression:
        off = BIG_M * (1 - m.apart[i, j, axis, side])
        return side * (m.centre[i, axis] - m.centre[j, axis]) >= half[i][axis] + half[j][axis] - off

    m.cost = pyo.Objective(expr=sum((m.centre[i, axis] - wish[i][axis]) ** 2 for i, axis in m.centre))
    return m


def job_shop(seed: int, jobs: int = 7, machines: int = 6) -> pyo.ConcreteModel:
    """The shortest schedule in which each job visits the machines in its own order."""
    rng = np.random.default_rng(seed)
    length = rng.integers(1, 30, (jobs, machines)).tolist()
    horizon = int(np.sum(length))
    pairs = list(itertools.combinations(range(jobs), 2))
    m = pyo.ConcreteModel()
    m.start = pyo.Var(range(jobs), range(machines), domain=NONNEGATIVE)
    m.end = pyo.Var(domain=NONNEGATIVE)
    m.first = pyo.Var(pairs, range(machines), domain=pyo.Binary)
    m.rows = pyo.ConstraintList()
    for job in range(jobs):
        route = rng.permutation(machines).tolist()
        for machine, after in zip(route, [*(m.start[job, later] for later in route[1:]), m.end]):
            m.rows.add(after >= m.start[job, machine] + length[job][machine])
    for i, j, k in m.first:
        m.rows.add(m.start[j, k] >= m.start[i, k] + length[i][k] - horizon * (1 - m.first[i, j, k]))
        m.rows.add(m.start[i, k] >= m.start[j, k] + length[j][k] - horizon * m.first[i, j, k])
    m.makespan = pyo.Objective(expr=m.end)
    return m


def widest_gap(seed: int, points: int = 40, features: int = 5) -> pyo.ConcreteModel:
    """The hyperplane through the origin that is farthest from the nearest point: a linear objective in a ball."""
    x = np.random.default_rng(seed).normal(size=(points, features))
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(features))
    m.margin = pyo.Var(bounds=(0, 10))
    m.side = pyo.Var(range(points), domain=pyo.Binary)
    m.norm = pyo.Constraint(expr=sum(w**2 for w in m.w.values()) <= 1)
    m.above = pyo.Constraint(range(points), rule=lambda m, i: _dot(x[i], m.w) >= m.margin - BIG_M * (1 - m.side[i]))
    m.below = pyo.Constraint(range(points), rule=lambda m, i: -_dot(x[i], m.w) >= m.margin - BIG_M * m.side[i])
    m.width = pyo.Objective(expr=10 * m.margin, sense=pyo.maximize)
    return m


KINDS: dict[str, Callable[..., pyo.ConcreteModel]] = {
    build.__name__: build
    for build in (
        best_subset,
        portfolio,
        facility_location,
        ramp_loss,
        linear_ramp_loss,
        feasible_subsystem,
        clusterwise_regression,
        chance_constrained,
        hybrid_control,
        layout,
        job_shop,
        widest_gap,
    )
}
