"""`switch` on models of many kinds, against SCIP, and under the terms of a run."""

import functools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from switch_models import KINDS, ramp_loss

import mkm_models as mkm
from mkm_models import solvers
from mkm_models.clock import Clock
from mkm_models.methods.driver.loop import Driver
from mkm_models.methods.switch import tree
from mkm_models.methods.switch.search import SwitchSearch, run
from mkm_models.methods.switch.task import NO_INDICATOR, Switching, Terms
from mkm_models.solvers import switch
from mkm_models.standard import extract

pytestmark = pytest.mark.slow
SMALL = {
    "best_subset": {"rows": 15, "features": 7, "chosen": 2},
    "portfolio": {"assets": 7, "held": 2},
    "facility_location": {"sites": 3, "customers": 4},
    "ramp_loss": {"points": 14},
    "linear_ramp_loss": {"points": 14},
    "feasible_subsystem": {"rows": 18, "variables": 2},
    "clusterwise_regression": {"points": 7, "lines": 2},
    "chance_constrained": {"scenarios": 12, "goods": 3, "lost": 2},
    "hybrid_control": {"horizon": 4},
    "layout": {"boxes": 3},
    "job_shop": {"jobs": 3, "machines": 3},
    "widest_gap": {"points": 7, "features": 2},
}


@pytest.fixture(autouse=True, scope="module")
def loaded():
    switch.load()
    assert switch.is_compiled()


def with_passes():
    """Too large for the first dive."""
    return ramp_loss(2, points=45)


@functools.cache
def plain():
    return solvers.run(extract(with_passes()), "switch")


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_is_scips_and_its_proof_holds_exactly(kind, tmp_path):
    model = KINDS[kind](1, **SMALL[kind])
    ours = mkm.solve(model, solver="switch", certificate=tmp_path / "proof")
    assert ours.status == "optimal"
    assert ours.objective == pytest.approx(mkm.solve(model, solver="scip").objective, rel=2e-4, abs=2e-4)
    assert mkm.check(model, certificate=tmp_path / "proof").ok


def test_threads_and_a_cluster_find_the_same_optimum(cluster):
    for terms in ({"threads": 3}, {"scheduler": cluster.scheduler_address}):
        solution = mkm.solve(with_passes(), solver="switch", **terms)
        assert (solution.status, solution.objective) == ("optimal", pytest.approx(plain().objective, rel=1e-4))


def test_a_search_goes_on_from_its_checkpoint(tmp_path):
    terms = {"solver": "switch", "checkpoint": tmp_path / "search.json", "options": {"work": 3e6}}
    runs = [mkm.solve(with_passes(), **terms)]
    while runs[-1].status != "optimal":
        assert runs[-1].bound <= plain().objective
        assert len(runs) < 30
        runs.append(mkm.solve(with_passes(), **terms))
    assert len(runs) > 1
    assert runs[-1].objective == pytest.approx(plain().objective, rel=1e-4)


def test_a_start_needs_only_its_binaries():
    form = extract(with_passes())
    start = np.where(form.integer, plain().x, 1e3)
    assert solvers.run(form, "switch", solvers.Settings(node_limit=1)).objective > 1.01 * plain().objective
    started = solvers.run(form, "switch", solvers.Settings(node_limit=1, start=start))
    assert started.objective == pytest.approx(plain().objective)


def test_a_cutoff_below_the_optimum_is_proven_as_a_bound():
    cutoff = 0.9 * plain().objective
    result = solvers.run(extract(with_passes()), "switch", solvers.Settings(options={"cutoff": cutoff}))
    assert result.x is None
    assert cutoff <= result.bound <= plain().objective


def test_ctrl_c_leaves_an_incumbent_and_a_bound(capsys):
    clock = Clock()

    def press(objective, bound, nodes):
        if objective is not None and bound is not None:
            clock.interrupt()

    result = solvers.run(extract(with_passes()), "switch", solvers.Settings(watch=press, log=True), clock)
    assert result.status == "feasible"
    assert result.bound <= plain().objective <= result.objective
    assert f"{result.objective:.8g}" in capsys.readouterr().out


def test_a_path_that_is_deeper_than_the_room_for_its_bases(monkeypatch):
    expected = plain().objective
    monkeypatch.setattr(tree, "SAVED_NUMBERS", 1)
    assert solvers.run(extract(with_passes()), "switch").objective == pytest.approx(expected, rel=1e-4)


def test_memory_does_not_grow_with_the_square_of_the_rows():
    """A ramp loss on 20,000 points, whose Gram matrix alone would take 3.2 GB."""
    points = 20_000
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(points, 10)) + 0.7
    each = sparse.identity(points)
    matrix = sparse.hstack([margins, each, 100 * each], format="csr")
    w = np.arange(10)
    task = Switching(
        objective_terms=Terms(w, w, np.ones(10)),
        cost=np.repeat([0.0, 1, 2], [10, points, points]),
        constant=0.0,
        matrix=matrix,
        row_lower=np.ones(points),
        row_upper=np.full(points, np.inf),
        lower=np.repeat([-np.inf, 0], [10, 2 * points]),
        upper=np.repeat([np.inf, 1], [10 + points, points]),
        binary=np.repeat([False, True], [10 + points, points]),
        indicator=np.full(points, NO_INDICATOR),
        indicator_value=np.zeros(points, int),
    )
    tracemalloc.start()
    search = SwitchSearch(task)
    driver = Driver(search, 1e-4)
    run(driver, search, 5e8, Clock())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert 0 <= driver.bound < driver.progress.objective < points / 2
