import json

import numpy as np
import pytest
from small_trees import opened
from support import near, semi_optimum

import mkm_models as mkm
from mkm_models.clock import Clock
from mkm_models.families.smkm.search import Worst
from mkm_models.methods.driver.loop import Driver
from mkm_models.methods.worst.checker import WorstChecker
from mkm_models.methods.worst.search import WorstSearch


def case(seed):
    """With duplicates, constant and unscaled features, and C at the very limit of boundedness."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(14, rng.integers(1, 5))) * rng.choice([0.01, 1, 1, 50]) + rng.choice([0, 100])
    if seed % 3 == 0:
        x[9], x[10], x[:, -1] = x[8], x[0], x[:, 0]
    k = int(rng.integers(1, 7))
    kernel = "rbf" if seed % 4 == 1 else "linear"
    return mkm.SMKM(
        mkm.from_arrays(x, [0, 1] * 4 + [None] * 6), rng.choice([0, 0.1, 0.5, 1]) * 4 / k, k=k, kernel=kernel
    )


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.slow
def test_it_matches_enumeration(seed, monkeypatch, tmp_path):
    problem, path = case(seed), tmp_path / "c.json"
    optimum = semi_optimum(problem)
    for slabs in (1, 2, 16):
        monkeypatch.setattr(Worst, "_slabs", slabs)
        solution = mkm.solve(problem, method="search", certificate=path)
        assert (solution.status, solution.objective) == ("optimal", near(optimum))
        assert solution.bound <= optimum + 1e-6 * max(1, abs(optimum))
        assert mkm.check(problem, certificate=path).ok


@pytest.mark.parametrize("seed", range(5))
def test_a_leaf_with_open_points_is_below_every_classifier_in_its_slab(seed):
    """With one feature, a grid holds them all. With K = U and full multipliers, only the chords lose anything."""
    x = np.random.default_rng(seed).normal(size=(14, 1))
    problem = mkm.SMKM(mkm.from_arrays(x, [0, 1] * 4 + [None] * 6), 0.5, k=6)
    task = Worst(problem, choices={"slabs": 8}).task
    checker, leaf = WorstChecker(task), {"points": [*range(8, 14)], "multipliers": [0.5] * 6}
    for root, (low, high) in zip(checker.roots, task.bias_ranges, strict=True):
        classifiers = [(w, b) for w in np.linspace(-1, 1, 9) for b in np.linspace(low, high, 9)]
        least = min(-0.5 * np.abs(w * task.features[8:] + b).sum() for w, b in classifiers)
        is_one_class = min(abs(low), abs(high)) >= np.abs(task.features[8:]).max()
        bound = checker.bound([root], [leaf])
        assert bound == near(least) if is_one_class else bound <= least


@pytest.mark.parametrize("slabs", [15, 17, 0, 10**12, 16.5])
def test_a_certificate_with_other_slabs_is_rejected(slabs, tmp_path):
    problem, path = mkm.SMKM(mkm.read("smkm-wdbc-30-25"), 0.2, k=14), tmp_path / "c.json"
    mkm.solve(problem, certificate=path)
    path.write_text(json.dumps(opened(path) | {"slabs": slabs}))
    if slabs % 1:
        with pytest.raises(mkm.InputError, match="slabs"):
            mkm.check(problem, certificate=path)
    else:
        assert not mkm.check(problem, certificate=path).ok


@pytest.mark.parametrize("slabs", [1, 4])
def test_a_stopped_search_has_a_valid_bound(slabs):
    problem, optimum = mkm.problem_of("smkm-wdbc-30-25"), mkm.instances()["smkm-wdbc-30-25"].objective
    driver, bounds = (
        Driver(WorstSearch(Worst(problem, choices={"slabs": slabs}).task, lambda *found: (optimum, None)), 1e-5),
        [],
    )
    driver.offer(optimum, None)
    while not driver.progress.finished:
        driver.deepen(driver.progress.work + 1, Clock())
        bounds.append(driver.bound)
    assert len(bounds) > 20 and bounds == sorted(bounds) and optimum - 1e-3 < bounds[-1] <= optimum + 1e-6


@pytest.mark.parametrize("rule", [{"positives": 1}, {"links": [(0, 8, "same"), (9, 10, "different")]}])
def test_unlabelled_points_that_cost_nothing(rule, tmp_path):
    problem = mkm.SMKM(case(2).data, 0, k=1, **rule)
    found = mkm.solve(problem, method="search", certificate=tmp_path / "c.json")
    assert (found.status, found.objective) == ("optimal", near(mkm.solve(problem, "compact").objective))
    assert mkm.check(problem, certificate=tmp_path / "c.json").ok


def test_it_takes_a_balance():
    found = mkm.solve(mkm.problem_of("smkm-iris-balanced"), method="search")
    assert (found.status, found.objective) == ("optimal", near(mkm.instances()["smkm-iris-balanced"].objective))
