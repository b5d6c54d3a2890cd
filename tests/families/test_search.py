"""The label search against enumeration and the reference optima, and its certificate."""

import json
import math

import numpy as np
import pyomo.environ as pyo
import pytest
from sklearn.datasets import make_moons
from support import blobs, cap_the_work, formulations, mmc_optimum, near, semi_optimum

import mkm_models as mkm
from mkm_models.api import make_problem
from mkm_models.core.registry import family_of
from mkm_models.core.run import Run
from mkm_models.families.common import labels


def clustering(seed):
    rng, labelled = np.random.default_rng(seed), [0, 0, 2, 1][seed % 4]
    c = rng.choice([1e-3, 0.3, 10, 1e3, math.inf])
    data = blobs(seed, labelled, 8 - labelled, duplicates=seed % 3 == 1 and c < math.inf)
    return mkm.MMC(data, c, gamma=rng.choice([0.05, 1, 5]) if c < math.inf else 1, balance=rng.choice([0, 2, 8]))


def s3vm(seed):
    rng = np.random.default_rng(seed)
    scale, kernel = rng.choice([0.01, 1, 1, 300]), ["linear", "linear", "rbf"][seed % 3]
    data = blobs(seed, 6, 6, int(rng.integers(1, 4)), scale, duplicates=seed % 4 == 1)
    c1, c2 = rng.choice([1e-3, 1, 50]), rng.choice([0, 0.1, 1, 50])
    return mkm.S3VM(data, c1, c2, rng.choice([None, 0, 2]), kernel=kernel, gamma=0.7 / scale**2)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize(("make", "enumerate_"), [(clustering, mmc_optimum), (s3vm, semi_optimum)])
def test_the_search_matches_enumeration(make, enumerate_, seed, tmp_path):
    problem = make(seed)
    optimum = enumerate_(problem)
    for start in (True, False):
        solution = mkm.solve(problem, techniques={"start": start}, certificate=tmp_path / "proof.json")
        assert (solution.status, solution.method, solution.objective) == ("optimal", "search", near(optimum))
        assert solution.bound <= optimum + 1e-6 * max(1, optimum)
        assert mkm.check(problem, certificate=tmp_path / "proof.json").solution.status == "optimal"


@pytest.mark.parametrize("seed", range(6))
def test_a_singular_kernel_and_a_poor_start(seed):
    problem = mkm.MMC(blobs(seed, 0, 14, duplicates=True), [0.2, 30][seed % 2], "linear", balance=2 * (seed % 3))
    poor = mkm.solve(problem, heuristic=True)
    poor.point = problem.point_with(np.resize([1, 1, -1, -1, 1, -1], 14)[np.argsort(problem.data.x[:, 1] ** 2)])
    assert mkm.solve(problem, start=poor).objective == near(mkm.solve(problem, "compact").model_objective, 3e-4)


@pytest.mark.parametrize("work", [0, 1e5, 1e6, 1e7])
@pytest.mark.parametrize("name", ["joined-circles", "s3vm-iris-balanced"])
def test_a_stopped_search_has_a_valid_bound(name, work, monkeypatch):
    monkeypatch.setattr(labels, "FIRST_DIVE", work / 10)
    problem, optimum = mkm.problem_of(name), mkm.instances()[name].objective
    found = labels.label_search(family_of(problem).method("search").reduction, lambda *_: []).attempt(
        problem, Run(work=work)
    )
    assert found.bound <= optimum + 1e-6 <= problem.objective(found.point) + 2e-6 and (work > 1e5 or found.cut_short)


@pytest.mark.slow
def test_the_default_gives_up_the_same_way_each_time(monkeypatch):
    cap_the_work(monkeypatch, "mmc", 2e9)
    problem = mkm.MMC(mkm.read("digits"))
    first, second = (mkm.solve(problem) for _ in range(2))
    assert (first.status, first.labels, first.bound, first.nodes) == (
        "feasible",
        second.labels,
        second.bound,
        second.nodes,
    )
    assert "`method='search'`" in first.warnings[-1] and first.train_accuracy > 0.9 and first.gap < 0.7


@pytest.mark.slow
@pytest.mark.parametrize(("size", "c"), [(80, 0.03), (80, 0.3), (110, 0.1), (357, 0.01)])
def test_at_a_small_c_the_default_proves_what_the_search_cannot(size, c):
    problem = mkm.MMC(mkm.from_arrays(mkm.problem_of("mmc-digits").data.x[:size]), c)
    solution = mkm.solve(problem)
    assert (solution.status, solution.method, solution.warnings) == ("optimal", "low-rank", [])
    assert solution.objective == near(mkm.solve(problem, heuristic=True).objective)
    assert solution.trace["bound"].dropna().is_monotonic_increasing


@pytest.mark.slow
@pytest.mark.parametrize("without", ["", "L1,L2", "L1,L2,L3,L4"])
@pytest.mark.parametrize("seed", range(5))
def test_low_rank_solves_the_papers_relaxation(seed, without):
    data, c = blobs(seed, 2 * (seed % 2), 14, features=4), [0.01, 0.1, 0.1, 0.03, 10][seed]
    problem = mkm.MMC(data, c, balance=[2, 4, 16][seed % 3], links=[(3, 7, "different")], without=without)
    found = mkm.solve(problem, method="low-rank")
    model = mkm.build(problem.with_parameters(triangles="all"), "sdp")
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11)
    relaxation = mkm.solve(model, solver="clarabel", options=tolerances).objective
    assert (0.999 if c <= 0.1 else 0.98) * relaxation < found.bound <= relaxation * (1 + 1e-5)  # Clarabel's accuracy
    assert found.objective >= mkm.solve(problem, method="search").bound


def test_every_kernel_reference_is_proven_by_default(shared):
    rows = [row for row in json.loads((shared / "cases" / "kernel-optima.json").read_text()) if "file" in row]
    for row in rows:
        problem = make_problem(row["model"], mkm.read(shared / "cases" / row["file"]), **row["params"])
        solution = mkm.solve(problem)
        assert (row["file"], solution.status, solution.objective) == (row["file"], "optimal", near(row["objective"]))


@pytest.mark.parametrize("kind", ["smkm", "s3vm"])
def test_every_formulation_takes_a_kernel(kind, tmp_path):
    x, y = make_moons(11, noise=0.1, random_state=0)
    data = mkm.from_arrays(x, y).hide_labels(6, 5)
    problem = make_problem(kind, data, kernel="rbf", gamma=2, **{"c": 0.5, "k": 2} if kind == "smkm" else {"c1": 4})
    optimum, default = semi_optimum(problem), mkm.solve(problem)
    for name in formulations(kind):
        solution = mkm.solve(problem, name)
        assert (name, solution.model_objective, solution.labels) == (name, near(optimum, 3e-4), default.labels)
    default.save(tmp_path / "s.json")
    scores = mkm.Solution.load(tmp_path / "s.json").decision_function(x)
    assert scores == near(problem.scores(default.point.weights) + default.point.bias)
    assert mkm.solve(problem, heuristic=True).objective == near(optimum, 0.05) and mkm.plot(default)


def test_the_default_still_gives_a_model():
    solution = mkm.solve(mkm.problem_of("s3vm-wdbc-20-10"))
    assert solution.method == "search" and pyo.value(solution.model.loss) == near(solution.objective)
    assert solution.model is solution.model and mkm.check(solution.model).ok


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_a_tuned_rbf_s3vm_learns_two_moons(shared):
    data = mkm.read(shared / "data" / "sdp-s3vm" / "2moons.txt").take(slice(None, None, 2)).hide_labels(30)
    assert mkm.tune("s3vm", data, fixed={"kernel": "rbf"}, folds=3).solution.unlabelled_accuracy >= 0.98
