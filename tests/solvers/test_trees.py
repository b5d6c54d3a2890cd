"""What reaches a solver's tree, and what comes back from it: node limits, root bounds, cuts and permutations."""

import itertools
from dataclasses import replace

import numpy as np
import pyomo.environ as pyo
import pytest
import toys
from scipy import sparse
from support import near

import mkm_models as mkm
from mkm_models import solvers
from mkm_models.solvers import Settings
from mkm_models.solvers.base import Stop
from mkm_models.standard import extract

pytestmark = pytest.mark.filterwarnings("ignore")
BARE = {
    "scip": {f"{part}/emphasis": "off" for part in ("presolving", "separating", "heuristics")},
    "gurobi": {"Presolve": 0, "Cuts": 0, "Heuristics": 0},
}
CLIQUES = 3
MEMBERS = 5


def cliques():
    """A stable set of disjoint cliques, by their edges. The relaxation takes half of every vertex."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(CLIQUES), range(MEMBERS), domain=pyo.Binary)
    pairs = list(itertools.combinations(range(MEMBERS), 2))
    m.edge = pyo.Constraint(range(CLIQUES), pairs, rule=lambda m, c, i, j: m.x[c, i] + m.x[c, j] <= 1)
    m.size = pyo.Objective(expr=sum((1 + i / 100) * m.x[c, i] for c, i in m.x), sense=pyo.maximize)
    return extract(m)


def clique_rows(form, chosen, most=1.0):
    """A separator of `at most so many of a clique`, for the chosen cliques."""
    matrix = sparse.csr_matrix(np.kron(np.eye(CLIQUES), np.ones(MEMBERS))[chosen])
    count = len(chosen)
    sides = {"row_lower": np.full(count, -np.inf), "row_upper": np.full(count, most)}
    rows = replace(form, rows=form.rows[:count], matrix=matrix, **sides)
    return lambda x: rows.with_rows(np.flatnonzero(matrix @ x > most + 1e-6))


@pytest.mark.parametrize("permutation", [None, 3])
@pytest.mark.parametrize("solver", BARE)
def test_cuts_close_the_root_and_are_counted_by_family(solver, permutation):
    form = cliques()
    plain = solvers.run(form, solver, Settings(options=BARE[solver]))
    cuts = {"first": clique_rows(form, [0]), "others": clique_rows(form, [1, 2])}
    result = solvers.run(form, solver, Settings(options=BARE[solver], cuts=cuts, permutation=permutation))
    assert (result.status, result.objective) == ("optimal", near(CLIQUES * 1.04))
    assert result.outcome.cuts_added == {"first": 1, "others": 2}
    assert result.outcome.root_bound == near(result.objective) and plain.outcome.root_bound > result.objective + 1


@pytest.mark.parametrize("solver", BARE)
def test_cuts_that_the_answer_refutes_prove_nothing(solver):
    form = cliques()
    start = np.tile(np.eye(MEMBERS)[0], CLIQUES)
    cuts = {"wishful": clique_rows(form, [0, 1], most=0.0)}
    result = solvers.run(form, solver, Settings(options=BARE[solver], cuts=cuts, start=start))
    assert (result.status, result.bound) == ("feasible", None) and "'wishful' are not valid" in result.warnings[0]


@pytest.mark.parametrize("solver", BARE)
def test_a_separators_error_comes_out(solver):
    def broken(x):
        raise mkm.InputError("no such row")

    with pytest.raises(mkm.InputError, match="no such row"):
        solvers.run(cliques(), solver, Settings(options=BARE[solver], cuts={"broken": broken}))


def test_what_a_solver_would_pass_over_is_refused():
    form = cliques()
    cuts = Settings(cuts={"all": clique_rows(form, [0, 1, 2])})
    assert solvers.run(form, settings=cuts).solver == "scip"
    for solver in ("highs", "cplex"):
        with pytest.raises(mkm.UnsupportedError, match=f"{solver} cannot separate.*scip or gurobi"):
            solvers.run(form, solver, cuts)
    with pytest.raises(mkm.UnsupportedError, match="search tree"):
        solvers.run(form.relaxed(), "scip", cuts)
    with pytest.raises(mkm.UnsupportedError, match="node limit cannot be passed"):
        solvers.run(form, "pyomo:highs", Settings(node_limit=5))
    with pytest.raises(mkm.InputError, match="whole number"):
        Settings(node_limit=-1)


def knapsacks():
    """Maximised, with a gap at the root that takes every solver some dozens of nodes."""
    rng = np.random.default_rng(0)
    weights = rng.integers(20, 100, (5, 30))
    gains = (weights.mean(axis=0) + rng.uniform(0, 10, 30)).tolist()
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(30), domain=pyo.Binary)
    m.room = pyo.ConstraintList()
    for row in weights.tolist():
        m.room.add(sum(weight * x for weight, x in zip(row, m.x.values())) <= sum(row) // 2)
    m.gain = pyo.Objective(expr=sum(gain * x for gain, x in zip(gains, m.x.values())), sense=pyo.maximize)
    return extract(m)


PROGRAMS = [pytest.param(name, marks=pytest.mark.program(name)) for name in ("cbc", "bonmin")]


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["scip", "gurobi", "highs", "cplex", "xpress", *PROGRAMS])
def test_a_node_limit_stops_the_search_with_a_valid_bound(solver, with_bonmin):
    form = knapsacks()
    relaxation = solvers.run(form.relaxed()).objective
    result = solvers.run(form, solver, Settings(node_limit=8, threads=1, seed=1))
    assert result.outcome.stop is Stop.NODE_LIMIT and 8 <= result.outcome.nodes <= 20
    assert result.warnings == [f"{solver} stopped at the node limit"]
    if solver in ("scip", "gurobi", "highs"):
        assert result.objective < result.bound <= result.outcome.root_bound < relaxation - 1e-3


@pytest.mark.parametrize("toy", toys.TAKERS)
def test_a_permutation_changes_no_answer(toy):
    model, optimum = toy()
    form = extract(model)
    plain = solvers.run(form)
    for seed in range(3):
        shuffled = solvers.run(form, settings=Settings(permutation=seed, start=plain.x))
        assert (shuffled.status, shuffled.objective) == ("optimal", near(optimum))
        assert plain.outcome.duals is None or shuffled.outcome.duals == near(plain.outcome.duals)


def test_a_permutation_reaches_the_solver(monkeypatch):
    seen = []
    backend = solvers.SOLVERS["highs"].backend
    solve = backend.solve
    monkeypatch.setattr(backend, "solve", lambda form, *rest: seen.append(form.digest) or solve(form, *rest))
    for seed in (None, 0, 1, 1):
        solvers.run(cliques(), "highs", Settings(permutation=seed))
    assert len(set(seen)) == 3 and seen[2] == seen[3]


@pytest.mark.slow
@pytest.mark.parametrize("solver", BARE)
def test_cuts_may_use_variables_that_presolving_removes(solver):
    def with_complements():
        m = knapsacks().model
        m.left_out = pyo.Var(m.x.index_set(), bounds=(0, 1))
        m.either = pyo.Constraint(m.x.index_set(), rule=lambda m, j: m.x[j] + m.left_out[j] == 1)
        return m

    def covers(m):
        """Of items that do not fit together, one is left out."""
        fullest_first = sorted(m.x, key=lambda j: -m.x[j].value)
        for weights in np.random.default_rng(0).integers(20, 100, (5, 30)):
            count = np.searchsorted(weights[fullest_first].cumsum(), weights.sum() // 2, side="right") + 1
            total = sum(m.left_out[j] for j in fullest_first[:count])
            if pyo.value(total) < 0.9:
                yield total >= 1

    plain = mkm.solve(with_complements(), solver="gurobi")
    found = mkm.solve(with_complements(), solver=solver, cuts={"covers": covers}, node_limit=30)
    assert found.record["cuts"]["covers"] > 0 and found.bound >= plain.objective - 1e-6 >= found.objective - 0.2
