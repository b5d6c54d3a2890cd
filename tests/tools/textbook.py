"""Polytopes and pairs of formulations whose facts are in the textbooks."""

import itertools

import numpy as np
import pyomo.environ as pyo


def with_rows(model, rows, name="rows"):
    model.add_component(name, pyo.ConstraintList())
    for row in rows:
        model.component(name).add(row)
    return model


def binaries(index):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(list(index), domain=pyo.Binary)
    return m


def cut(points):
    m = binaries(itertools.combinations(range(points), 2))
    triangles = [(m.x[i, j], m.x[i, k], m.x[j, k]) for i, j, k in itertools.combinations(range(points), 3)]
    with_rows(m, [sum(sides) <= 2 for sides in triangles], "perimeter")
    return with_rows(m, [2 * side <= sum(sides) for sides in triangles for side in sides], "triangle")


def stable_set(nodes, edges):
    m = binaries(range(nodes))
    return with_rows(m, [m.x[i] + m.x[j] <= 1 for i, j in edges], "edge")


def cycle(nodes):
    return [(i, (i + 1) % nodes) for i in range(nodes)]


def degree_rows(nodes, relation):
    m = binaries(itertools.combinations(range(nodes), 2))
    return with_rows(m, [relation(sum(m.x[e] for e in m.x if node in e)) for node in range(nodes)], "degree")


def subtour_rows(m, nodes):
    subsets = [set(s) for size in range(2, nodes - 1) for s in itertools.combinations(range(nodes), size)]
    return with_rows(m, [sum(m.x[e] for e in m.x if set(e) <= s) <= len(s) - 1 for s in subsets], "subtour")


def assignment(nodes):
    m = binaries(itertools.permutations(range(nodes), 2))
    ends = itertools.product(range(nodes), (0, 1))
    return with_rows(m, [sum(m.x[arc] for arc in m.x if arc[end] == node) == 1 for node, end in ends], "degree")


def mtz(nodes):
    m = assignment(nodes)
    m.u = pyo.Var(range(1, nodes), bounds=(1, nodes - 1))
    arcs = itertools.permutations(range(1, nodes), 2)
    return with_rows(m, [m.u[i] - m.u[j] + (nodes - 1) * m.x[i, j] <= nodes - 2 for i, j in arcs], "order")


def facility_location(strong, sites=3, clients=3):
    m = pyo.ConcreteModel("strong" if strong else "weak")
    m.y = pyo.Var(range(sites), domain=pyo.Binary)
    m.x = pyo.Var(range(sites), range(clients), bounds=(0, 1))
    m.cost = pyo.Objective(expr=sum(m.y.values()) + sum(((i + j) % sites == 0) * 3 * m.x[i, j] for i, j in m.x))
    with_rows(m, [sum(m.x[i, j] for i in m.y) == 1 for j in range(clients)], "served")
    if strong:
        return with_rows(m, [m.x[i, j] <= m.y[i] for i, j in m.x], "opened")
    return with_rows(m, [sum(m.x[i, j] for j in range(clients)) <= clients * m.y[i] for i in m.y], "opened")


def lot_sizing(demand, big_m=None):
    periods = range(len(demand))
    m = pyo.ConcreteModel("lots")
    m.y = pyo.Var(periods, domain=pyo.Binary)
    m.x = pyo.Var(periods, domain=pyo.NonNegativeReals)
    m.met = pyo.Constraint(periods[:-1], rule=lambda m, t: sum(m.x[k] for k in range(t + 1)) >= sum(demand[: t + 1]))
    m.total = pyo.Constraint(expr=sum(m.x.values()) == sum(demand))
    m.setup = pyo.Constraint(periods, rule=lambda m, t: m.x[t] <= (big_m or sum(demand[t:])) * m.y[t])
    m.cost = pyo.Objective(expr=sum(9 * m.y[t] + (len(demand) - t) * m.x[t] for t in periods))
    return m


def lot_sizing_by_shares(demand):
    """Krarup and Bilde's formulation, whose relaxation is the hull."""
    m = lot_sizing(demand)
    m.share = pyo.Var([(t, k) for t in m.y for k in m.y if t <= k], domain=pyo.NonNegativeReals)
    with_rows(m, [m.share[t, k] <= m.y[t] for t, k in m.share], "opened")
    with_rows(m, [sum(m.share[t, k] for t in range(k + 1)) == 1 for k in m.y], "served")
    return with_rows(m, [m.x[t] == sum(demand[k] * m.share[t, k] for k in m.y if k >= t) for t in m.y], "made")


def two_boxes(transformation=None):
    from pyomo.gdp import Disjunction

    m = pyo.ConcreteModel(transformation or "boxes")
    m.x = pyo.Var([0, 1], bounds=(0, 10))
    m.either = Disjunction(expr=[[m.x[0] <= 2, m.x[1] <= 3], [m.x[0] >= 6, m.x[0] <= 8, m.x[1] >= 7]])
    m.cost = pyo.Objective(expr=m.x[1] - 2 * m.x[0])
    if transformation:
        pyo.TransformationFactory(transformation).apply_to(m)
    return m


def polytope(matrix, sides, bounds=(-3, 3), domain=pyo.Reals):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(np.shape(matrix)[1]), bounds=bounds, domain=domain)
    rows = [(row, side) for row, side in zip(np.asarray(matrix).tolist(), np.asarray(sides).tolist()) if any(row)]
    return with_rows(m, [sum(a * m.x[k] for k, a in enumerate(row)) <= side for row, side in rows])


def outliers(seed, big_m, size=8):
    """A line through points, of which each may be given up at a price."""
    rng = np.random.default_rng(seed)
    x = np.round(rng.normal(size=size), 2).tolist()
    y = np.round(x + 0.3 * rng.normal(size=size) + 6 * (np.arange(size) < 2), 2).tolist()
    m = pyo.ConcreteModel("outliers")
    m.w = pyo.Var()
    m.b = pyo.Var()
    m.e = pyo.Var(range(size), domain=pyo.NonNegativeReals)
    m.z = pyo.Var(range(size), domain=pyo.Binary)
    m.above = pyo.Constraint(range(size), rule=lambda m, i: y[i] - m.w * x[i] - m.b <= m.e[i] + big_m * m.z[i])
    m.below = pyo.Constraint(range(size), rule=lambda m, i: m.e[i] + big_m * m.z[i] >= m.w * x[i] + m.b - y[i])
    m.cost = pyo.Objective(expr=m.w**2 + m.b**2 + sum(m.e.values()) + sum(m.z.values()))
    return m
