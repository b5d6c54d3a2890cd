import numpy as np
import pytest
from support import near, semi_optimum

import mkm_models as mkm
from mkm_models.algorithms.driver import Driver
from mkm_models.algorithms.worst_search import WorstSearch
from mkm_models.clock import Clock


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


@pytest.mark.parametrize("seed", range(24))
def test_it_matches_enumeration(seed):
    solution, optimum = mkm.solve(case(seed), method="search"), semi_optimum(case(seed))
    assert (solution.status, solution.objective) == ("optimal", near(optimum))
    assert solution.bound <= optimum + 1e-6 * max(1, abs(optimum))


def test_a_stopped_search_has_a_valid_bound():
    problem, optimum = mkm.problem_of("smkm-wdbc-30-25"), mkm.instances()["smkm-wdbc-30-25"].objective
    driver, bounds = Driver(WorstSearch(problem.worst_task(), lambda *found: (optimum, None)), 1e-5), []
    driver.offer(optimum, None)
    while not driver.progress.finished:
        driver.deepen(driver.progress.work + 1, Clock())
        bounds.append(driver.bound)
    assert len(bounds) > 20 and bounds == sorted(bounds) and optimum - 1e-3 < bounds[-1] <= optimum + 1e-6


def test_it_takes_a_balance():
    found = mkm.solve(mkm.problem_of("smkm-iris-balanced"), method="search")
    assert (found.status, found.objective) == ("optimal", near(mkm.instances()["smkm-iris-balanced"].objective))
