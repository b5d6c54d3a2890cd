import itertools
import math

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles
from support import blobs, mmc_optimum, near, omega

import mkm_models as mkm
from mkm_models.families.clustering.triangle_pool import separate


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_bound_optimum_and_rounding_are_in_order(seed):
    labelled = [0, 0, 2, 3, 1, 0][seed % 6]
    data = blobs(seed, labelled, 7 + seed % 2 - labelled, duplicates=seed % 3 == 1)
    c = math.inf if seed % 6 == 2 else [0.3, 4][seed % 2]
    problem = mkm.MMC(data, c, gamma=1, balance=[1, 2, 9][seed % 3], triangles=["lazy", "all"][seed // 6])
    optimum, true_value = mmc_optimum(problem), omega(data.x, 1, c)
    for name in ("compact", "triangle"):
        exact = mkm.solve(problem, name, techniques={"start": seed % 2 == 0})
        assert (exact.status, exact.objective, exact.model_objective) == ("optimal", near(optimum), near(optimum, 3e-4))
    plain = mkm.MMC(data, **problem.parameters() | {"rounding": "plain"})
    found = [mkm.solve(plain, "sdp"), mkm.solve(plain, "sdp", solver="clarabel"), mkm.solve(problem, "cuts")]
    for solution in found:
        y = solution.point.labels
        assert solution.bound - 1e-6 <= optimum <= solution.objective + 1e-6
        assert solution.objective == near(true_value(y)) and solution.bound == near(found[1].bound, 1e-3)
        assert abs(y.sum()) <= problem.balance and (y * data.y >= 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["scs", "clarabel"])
@pytest.mark.parametrize(
    ("seed", "labelled", "size", "kernel"),
    [(9, 1, 10, "rbf"), (13, 1, 15, "linear"), (47, 3, 7, "linear"), (50, 3, 14, "linear")],
)
def test_the_bound_is_tight_where_the_kernel_is_singular(seed, labelled, size, kernel, solver):
    data = blobs(seed, labelled, size - labelled, duplicates=seed % 2 == 1)
    problem = mkm.MMC(data, 30, kernel=kernel, balance=2, rounding="plain")
    whole = mkm.solve(mkm.build(problem, "sdp"), solver="clarabel").objective
    solution = mkm.solve(problem, "sdp", solver=solver)
    assert solution.record["converged"] and solution.bound == near(whole, 3e-4)


@pytest.mark.parametrize(("shape", "solver"), [("moons", "highs"), ("gaussians", "gurobi")])
@pytest.mark.slow
def test_cuts_get_past_the_plateaus_of_a_linear_kernel(shape, solver):
    problem = mkm.MMC(mkm.generate(shape, 20, seed=1), kernel="linear", rounding="plain")
    solution = mkm.solve(problem, "cuts", solver=solver)
    assert solution.record["converged"] and solution.bound == near(mkm.solve(problem, "sdp").bound, 5e-4)


def test_circles_are_clustered_on_the_defaults():
    x, y = make_circles(60, factor=0.3, noise=0.05, random_state=0)
    solution = mkm.solve(mkm.MMC(mkm.from_arrays(x, y)))
    assert (solution.method, solution.status, solution.train_accuracy) == ("search", "optimal", 1)
    assert 0.35 < (KMeans(2, n_init=5, random_state=0).fit_predict(x) == y).mean() < 0.65
    new, truth = make_circles(100, factor=0.3, noise=0.05, random_state=1)
    assert (solution.predict(new) == 2 * truth - 1).all()


@pytest.mark.parametrize("parameters", [{}, {"c": 10, "gamma": 4, "balance": 2}])
def test_close_circles_get_at_least_the_true_labellings_objective(parameters):
    x, y = make_circles(60, factor=0.5, noise=0.05, random_state=0)
    problem = mkm.MMC(mkm.from_arrays(x, y), **parameters)
    assert mkm.solve(problem, heuristic=True).objective <= omega(x, problem.gamma, problem.c)(2 * y - 1) + 1e-5


def test_scoring_labels_do_not_steer_the_clustering():
    data = blobs(0, 14)
    solutions = [mkm.solve(mkm.MMC(mkm.from_arrays(data.x, y))) for y in (data.y, np.sort(data.y), None)]
    assert [solution.objective for solution in solutions] == near([solutions[0].objective] * 3)
    assert solutions[0].status == "optimal" and solutions[2].train_accuracy is None


def test_triangles_strengthen_the_relaxation_and_a_whole_model_has_the_same_value():
    problem = mkm.MMC(blobs(1, 0, 9), gamma=1, balance=1)
    model, lazy = mkm.build(problem, "sdp"), mkm.solve(problem, "sdp").bound
    assert mkm.solve(model).objective == near(lazy, 1e-3)
    model.L1.deactivate()
    model.L2.deactivate()
    without = mkm.solve(mkm.MMC(problem.data, gamma=1, balance=1, without="L1,L2"), "sdp").bound
    assert mkm.solve(model).objective == near(without, 1e-3) and without < lazy - 0.01


@pytest.mark.parametrize("solver", ["scip", "gurobi", "highs", "ipopt"])
def test_a_solver_without_the_cone_refuses_the_sdp(solver):
    with pytest.raises(mkm.UnsupportedError, match=r"PSD.*clarabel, scs"):
        mkm.solve(mkm.MMC(blobs(0, 0, 6)), "sdp", solver=solver)


@pytest.mark.parametrize("seed", range(4))
def test_the_separator_finds_what_a_loop_finds(seed):
    m = np.random.default_rng(seed).uniform(-1, 1, (7, 7))
    m = np.triu(m, 1) + np.triu(m, 1).T + np.eye(7)
    chains = {(i, j, k): m[i, j] + m[j, k] - m[i, k] - 1 for i, j, k in itertools.permutations(range(7), 3) if i < k}
    triples = {(i, j, k): -1 - m[i, j] - m[j, k] - m[i, k] for i, j, k in itertools.combinations(range(7), 3)}
    found, worst = separate(m, (), 1000, 1e-9)
    for rows, excess in ((found.chains, chains), (found.triples, triples)):
        assert set(rows) == {index for index, amount in excess.items() if amount > 1e-9}
    assert worst == near(max(*chains.values(), *triples.values()))


@pytest.mark.parametrize("name", ["sdp", "cuts"])
def test_a_stopped_relaxation_still_gives_a_labelling(name):
    solution = mkm.solve(mkm.problem_of("moons"), name, time_limit=1)
    assert solution.status == "feasible" and (solution.bound or 0) < solution.objective
    assert "the bound is valid" in " ".join(solution.warnings)


@pytest.mark.parametrize("name", [None, "triangle", "sdp", "cuts"])
@pytest.mark.parametrize("points", [[[0], [1]], [[0], [1], [5]], [[2, 2]] * 5])
def test_two_points_and_identical_points(points, name):
    problem = mkm.MMC(mkm.from_arrays(points))
    solution = mkm.solve(problem, name)
    assert solution.objective == near(mmc_optimum(problem)) and solution.bound <= solution.objective
