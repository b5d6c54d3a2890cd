"""The squared-hinge S3VM against enumeration and the reference optima."""

import itertools
import json
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from support import blobs, kernel_features, near

import mkm_models as mkm
from mkm_models.core.run import Run
from mkm_models.families.squared_hinge import methods
from mkm_models.methods.cuts import search as branch_and_cut
from mkm_models.methods.cuts import valid_rows as sign_cuts


def by_enumeration(problem, allowed=lambda labels: True):
    """The optimum and its v, from the problem in w and v."""
    x, y = kernel_features(problem), problem.data.y
    w, v, signs = cp.Variable(x.shape[1]), cp.Variable(len(y)), cp.Parameter(len(y))
    loss = cp.sum_squares(w) / 2 + np.where(y != 0, problem.c1, problem.c2) @ cp.square(v - x @ w)
    balance = [] if problem.no_balance else [cp.mean(v[y == 0]) == y[y != 0].mean()]
    convex, found = cp.Problem(cp.Minimize(loss), [cp.multiply(signs, v) >= 1, *balance]), []
    for labels in filter(allowed, itertools.product(*([label] if label else [-1, 1] for label in y))):
        signs.value = np.array(labels)
        found.append((convex.solve(solver="CLARABEL"), v.value))
    return min(found, key=lambda pair: pair[0])


def random_problem(seed):
    rng = np.random.default_rng(seed)
    data = blobs(seed, int(rng.integers(2, 6)), 7, scale=rng.choice([0.3, 1, 4]), duplicates=seed % 3 == 0)
    c1, c2 = rng.choice([0.1, 1, 30]), rng.choice([0.02, 0.5, 20])
    return mkm.L2S3VM(data, c1, c2, ["rbf", "rbf", "linear"][seed % 3], no_balance=seed % 4 == 0)


@pytest.mark.parametrize("seed", [*range(12), 249, 270, 311])  # 11 and the last three end at nodes with no open sign
@pytest.mark.slow
def test_the_methods_match_enumeration_and_no_box_excludes_the_optimum(seed, tmp_path):
    problem = random_problem(seed)
    optimum, v = by_enumeration(problem)
    for method in ("branch-and-cut", "search", None):
        solution = mkm.solve(problem, method=method)
        assert (method, solution.status, solution.objective) == (method, "optimal", near(optimum))
        assert solution.bound <= optimum + 1e-6
    mkm.solve(problem, certificate=tmp_path / "c.json")
    assert mkm.check(problem, certificate=tmp_path / "c.json").ok
    for slack in (1e-5, 0.02, 1):  # as if the incumbent were this much above the optimum
        search = branch_and_cut.BranchAndCut(problem.signed_qp, optimum * (1 + slack), problem.point_at)
        explorer, node = search.explorer(False), branch_and_cut.Node(0.0, *search.root())
        explorer.cutoff, explorer.leaf_bound = search.cutoff, np.inf
        for _ in range(4):
            assert list(explorer._solve_round(node)) and node.bound <= optimum + 1e-6
            assert (node.low - 1e-4 <= v).all() and (v <= node.high + 1e-4).all()
            explorer._renew_cuts(node, node.x)


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_for_fixed_signs_is_tight_at_their_optimum_and_valid_from_any_point(seed):
    problem, rng = random_problem(seed), np.random.default_rng(seed)
    qp = problem.signed_qp
    signs = qp.signs_of(rng.normal(size=len(qp.q)))
    optimum, _ = by_enumeration(problem, allowed=lambda labels: (labels == signs).all())
    assert qp.bound_with_signs(qp.with_signs(signs))[0] == pytest.approx(optimum, rel=1e-5)
    assert qp.bound_with_signs(signs * rng.uniform(1, 1.2, len(signs)))[0] <= optimum * (1 + 1e-7)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_branching_alone_proves_the_optimum(seed, monkeypatch):
    monkeypatch.setattr(branch_and_cut, "PROGRESS", 2)  # so that every round is its node's last
    monkeypatch.setattr(branch_and_cut, "CUT_BUDGETS", [branch_and_cut.CutBudget(1, 4)])
    noise = mkm.from_arrays(np.random.default_rng(seed).normal(size=(22, 4)), [0, 1] + [None] * 20)
    problem = mkm.L2S3VM(noise, 1, 2, gamma=0.3)
    solution = mkm.solve(problem, method="branch-and-cut")
    assert solution.nodes > 1 and solution.status == "optimal"
    assert solution.objective == near(mkm.solve(problem, method="search").objective)


def test_every_cut_holds_at_every_feasible_point():
    rng = np.random.default_rng(0)
    low, high = np.array([-3, 1, -2.0]), np.array([4, 2.5, -1.0])
    keys = [(1, *triple, j, k) for triple in itertools.combinations(range(4), 3) for j in (-1, 1) for k in (-1, 1)]
    keys += [(0, 0, j, k, a, b) for j in (1, 2, 3) for k in (1, 2, 3) for a in (-1, 1) for b in (-1, 1)]
    rows, least = sign_cuts.cut_rows(np.array(keys), low, high), np.inf
    for _ in range(2000):
        v = rng.uniform(low, high) * rng.choice([0.01, 1], 3)
        lifted = np.r_[1, np.sign(v) * np.maximum(1, np.abs(v))]
        least = min(least, (rows.at(np.outer(lifted, lifted)) - rows.sides).min())
    assert least == near(0, 1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_separation_finds_only_violated_cuts_and_the_worst_triangle(seed):
    rng, points = np.random.default_rng(seed), 7
    x = np.corrcoef(rng.normal(size=(points + 1, 3)))  # vectors in a plane, which break many triangles
    lengths = np.r_[1, rng.uniform(1, 1.02, points)]
    x *= np.outer(lengths, lengths)
    low, high = -rng.uniform(1.02, 1.2, points), rng.uniform(1.02, 1.2, points)

    def violations(keys):
        rows = sign_cuts.cut_rows(np.array(keys), low, high)
        return rows.sides - rows.at(x)

    triples = itertools.combinations(range(points + 1), 3)
    every_triangle = [(sign_cuts.TRIANGLE, *triple, j, k) for triple in triples for j in (-1, 1) for k in (-1, 1)]
    found = sign_cuts.violated(x, low, high, present=np.empty((0, 6), int), most=500)
    triangles = found[found[:, 0] == sign_cuts.TRIANGLE]
    assert violations(found).min() > sign_cuts.VIOLATED
    assert violations(triangles).max() == pytest.approx(violations(every_triangle).max())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_the_formulations_match_enumeration(seed):
    problem = random_problem(seed)
    optimum, _ = by_enumeration(problem)
    for name in ("qcqp", "compact"):
        solution = mkm.solve(problem, name, solver=["scip", "gurobi"][seed % 2], techniques={"start": False})
        assert (solution.status, solution.model_objective) == ("optimal", near(optimum, 3e-4))
    bounds = [mkm.solve(problem, "sdp", solver=solver).bound for solver in ("scs", "clarabel")]
    assert bounds[0] == near(bounds[1]) and 0.3 * optimum < bounds[0] <= optimum + 1e-5


def test_a_row_of_the_users_widens_m():
    problem = mkm.L2S3VM(blobs(0, 4, 5), 1, 5)
    model, worst = mkm.build(problem, "compact"), -mkm.solve(problem).point.labels
    model.mine = pyo.Constraint(range(3), rule=lambda m, j: m.d[4 + j] == int(worst[j] > 0))
    solution, (optimum, _) = mkm.solve(model), by_enumeration(problem, lambda y: y[4:7] == tuple(worst[:3]))
    assert (solution.status, solution.objective) == ("optimal", near(optimum, 3e-4))


@pytest.fixture
def references(shared):
    return [
        row for row in json.loads((shared / "cases" / "kernel-optima.json").read_text()) if row["model"] == "l2s3vm"
    ]


@pytest.mark.slow
def test_the_tiny_reference_everywhere(shared, references):
    problem = mkm.L2S3VM(mkm.read(shared / "cases" / references[0]["file"]), **references[0]["params"])
    report = mkm.verify_problem(problem, solvers=["scip", "gurobi", "clarabel"], methods=["search", "branch-and-cut"])
    passed = {check.name for check in report.checks if check.ok}
    assert report.ok and report.value == near(references[0]["objective"])
    assert {"qcqp on scip", "compact on gurobi", "sdp on clarabel", "the method branch-and-cut"} <= passed


@pytest.mark.parametrize("name", ["art100", "2moons", "heart"])
@pytest.mark.slow
def test_the_smaller_benchmark_sets_are_proven(shared, references, name):
    (row,) = (row for row in references if name in row.get("data", ""))
    data = mkm.read(shared / "data" / row["data"])
    data = replace(data, y=np.where(np.isin(np.arange(len(data)), row["labelled"]), data.y, 0))
    solution = mkm.solve(mkm.L2S3VM(data, **row["params"]), gap=1e-3)
    assert solution.status == "optimal" and row["bound"] <= solution.objective <= row["objective"] * (1 + 1e-5)


@pytest.mark.parametrize("work", [1, 1e7, 1e8])
def test_a_stopped_branch_and_cut_has_a_valid_bound(work):
    problem = mkm.L2S3VM(mkm.from_arrays(np.random.default_rng(0).normal(size=(30, 4)), [0, 1] + [None] * 28), 1, 2)
    found = methods.BRANCH_AND_CUT.attempt(problem, Run(work=work))
    assert 0 <= found.bound <= mkm.solve(problem, method="search").objective and (found.cut_short or work > 1)


def test_a_large_problem_is_refused():
    with pytest.raises(mkm.LimitError, match="MKM_MAX_PSD"):
        mkm.solve(mkm.L2S3VM(blobs(0, 10, 700)), method="branch-and-cut")


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_the_defaults_classify_and_a_saved_solution_predicts(cli):
    code, found, _ = cli("solve", "l2s3vm", "wine", "--labelled", 10, "--unlabelled", 80, "-o", "s.json", "--json")
    assert (code, found["status"]) == (0, "optimal") and found["test_accuracy"] > 0.85
    assert cli("predict", "s.json", "wine", "--json")[1]["accuracy"] > 0.85
    assert cli("check", "l2s3vm", "wine", "s.json")[0] == 0


@pytest.mark.slow
def test_verify_skips_a_local_solver_and_compares_the_rest():
    report = mkm.verify_problem(mkm.problem_of("l2s3vm-wine-10-6"))
    states = {check.name: check.ok for check in report.checks}
    assert report.ok and states["qcqp on ipopt"] is None and states["qcqp on scip"] and states["the method search"]
