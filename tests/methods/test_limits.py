"""Every default ends, and a method can be stopped wherever it is. These count work and calls, and never seconds."""

import enumeration
import numpy as np
import pytest
from small_trees import assert_proven, case
from support import blobs, cap_the_work, near

import mkm_models as mkm
from mkm_models.clock import Clock
from mkm_models.core.run import Run
from mkm_models.data import Similarity
from mkm_models.families.kmin import skip_sets
from mkm_models.methods.cores.search import CoreSearch
from mkm_models.methods.cores.task import CoreTask
from mkm_models.methods.driver import trees
from mkm_models.methods.numerics import active_set
from mkm_models.methods.numerics.svm_state import new_svm


@pytest.mark.parametrize("loss", ["step", "ramp"])
@pytest.mark.parametrize(("features", "scale"), [(4, 30), (3, 5000), (4, 1e4)])
def test_near_twins_of_two_classes_are_proven_at_once(loss, features, scale, monkeypatch):
    data = blobs(features, 7, features=features)
    x = data.x.copy()
    x[1] = x[0] + 1e-7
    cap_the_work(monkeypatch, "rsvm", 1e8)
    found = mkm.solve(mkm.RSVM(mkm.from_arrays(scale * x, data.y), loss=loss))
    # The other points can be separated by a w that costs next to nothing, so only the twins have a loss.
    assert (found.status, found.objective) == ("optimal", near(1 if loss == "step" else 2, 1e-2))


def test_a_fit_that_cycles_stops_at_its_step_limit(monkeypatch):
    steps = []
    monkeypatch.setattr(active_set, "solve", lambda svm, cutoff, count: steps.append(count))
    active_set.fit(new_svm(np.eye(5), np.ones(5), np.zeros(5), bias=True), np.array([1, -1, 1, -1, 1]), Clock())
    assert sum(steps) == active_set.step_limit(5)


@pytest.mark.slow
def test_cores_pause_inside_a_large_node_and_go_on():
    data = blobs(0, 1200, features=20, scale=0.3)
    problem = mkm.RSVM(data, 100, "step", "rbf", gamma=3.0)
    search = CoreSearch(CoreTask(problem.gram, data.y, problem.costs, is_step=True), lambda *found: (0.0, None))
    explorer = search.explorer(False)
    explorer.enter(search.root(), 0.0)
    works = [0]
    while explorer.advance(np.inf, 1) == trees.PAUSED:
        works.append(explorer.work)
        assert not explorer.can_pause
    assert len(works) > 2 and np.diff(works).max() < 2 * trees.SLICE and explorer.nodes == 1
    a, bias = explorer.candidate()
    assert (data.y * (problem.gram @ a + bias)).min() == near(1, 1e-6)


def test_a_certificate_of_cores_holds_after_better_answers_are_found_on_the_way(tmp_path):
    problem, method, first = case("cores")
    found = mkm.solve(problem, method=method, certificate=tmp_path / "c.json", techniques={"start": False})
    assert_proven(problem, found, tmp_path / "c.json", first.objective)


@pytest.mark.parametrize("kind", [mkm.RSVM, mkm.SVM])
def test_a_solve_computes_the_kernel_once(kind, monkeypatch):
    rows = []
    compute = Similarity.__call__
    monkeypatch.setattr(Similarity, "__call__", lambda self, x: rows.append(len(x)) or compute(self, x))
    assert mkm.solve(kind(blobs(0, 12), kernel="rbf")).status == "optimal" and sum(rows) == 12


def test_with_no_time_to_factor_the_kernel_the_svm_is_still_solved(monkeypatch):
    problem = mkm.SVM(blobs(1, 80), 3.0)
    optimum = mkm.solve(problem).objective
    monkeypatch.setattr(Clock, "allows_decomposing", lambda self, order: False)
    monkeypatch.setattr("scipy.linalg.lapack.dpotrf", None)
    found = mkm.solve(problem, method="dual")
    assert (found.status, found.objective) == ("optimal", near(optimum, 1e-6))


def test_low_rank_begins_no_round_after_its_time_is_up():
    found = mkm.solve(mkm.problem_of("moons"), method="low-rank", time_limit=1e-6)
    assert (found.status, found.record["rounds"]) == ("feasible", 1)


def test_a_search_that_rounding_error_stops_is_not_followed_by_endless_boxes(tmp_path):
    x = np.random.default_rng(3).normal(size=(6, 3)) * [1e5, 1, 100]
    x[1] = x[0]
    problem = mkm.S3VM(mkm.from_arrays(x, [1, -1, None, None, None, None]), c1=1000, c2=0.004)
    found = mkm.solve(problem, certificate=tmp_path / "c.json", time_limit=60)
    assert (found.method, found.status) == ("search", "feasible") and not (tmp_path / "c.json").exists()


@pytest.mark.parametrize("far", [-3e5, 7e5])
def test_one_far_point_does_not_cost_the_search_its_answer(far):
    x = [[0.2], [1.5], [0.7], [-0.9], [0.1], [0.8], [far]]
    data = mkm.from_arrays(x, [-1, 1, 1, None, None, None, None], sample_weight=[2, 3, 1, 3, 2, 1, 2])
    options = {"c1": 100, "c2": 0.1, "balance": "mean", "links": [(3, 2, "same"), (6, 3, "same")]}
    optimum = enumeration.optimum("s3vm", data, options)
    found = mkm.solve(mkm.S3VM(data, **options), method="search")
    assert found.objective == near(optimum, 1e-5) and found.bound <= optimum


@pytest.mark.parametrize("seed", range(6))
def test_trying_every_way_to_skip_matches_enumeration(seed):
    """The peer takes whole weights only. Halving them all, with K and M, halves the optimum."""
    data = blobs(seed, 6, features=3)
    weights = np.random.default_rng(seed).integers(2, 6, 6) if seed else np.full(6, 2)
    skip = 1 + seed % 2
    whole = mkm.from_arrays(data.x, data.y, sample_weight=weights)
    optimum = enumeration.skipping_optimum(whole, {"k": 2 * skip + 4, "skip": 2 * skip}) / 2
    problem = mkm.LMKM(mkm.from_arrays(data.x, data.y, sample_weight=weights / 2), skip + 2, skip=skip)
    found = skip_sets.ENUMERATION.attempt(problem, Run())
    assert (problem.objective(found.point), found.bound) == (near(optimum, 1e-6), near(optimum, 1e-6))
