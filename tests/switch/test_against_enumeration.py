"""`switch` agrees with enumeration on small odd models, and a search that is stopped has a valid bound."""

import functools
import math
from collections import Counter

import pytest
from switch.odd_models import as_pyomo, odd_model, optimum

import mkm_models as mkm
from mkm_models import solvers
from mkm_models.standard import extract

pytestmark = pytest.mark.slow
SEEDS = range(250)
INFEASIBLE_BY_THE_BALL = (491, 556, 644, 680)


@functools.cache
def reference(seed):
    return optimum(odd_model(seed))


def solved(seed, spread=0.0, **settings):
    """The status, the objective and the bound, as if the model minimised. Every other one maximises."""
    sense = 1 if seed % 2 else -1
    form = extract(as_pyomo(odd_model(seed), seed, spread, sense))
    result = solvers.run(form, "switch", solvers.Settings(**settings))
    objective = math.inf if result.objective is None else sense * result.objective
    return result.status, objective, -math.inf if result.bound is None else sense * result.bound


@pytest.mark.parametrize("spread", [0, 3], ids=["as it is", "in units from 1e-3 to 1e3"])
def test_every_verdict_and_optimum_is_that_of_enumeration(spread):
    statuses = Counter()
    for seed in (*SEEDS, *INFEASIBLE_BY_THE_BALL):
        best = reference(seed)
        status, objective, bound = solved(seed, spread)
        statuses[status] += 1
        assert status == {math.inf: "infeasible", -math.inf: "unbounded"}.get(best, "optimal"), seed
        if status == "optimal":
            assert objective == pytest.approx(best, rel=1e-4, abs=1e-4), seed
            assert bound <= best + 1e-6 * max(1, abs(best)), seed
    assert min(statuses[status] for status in ("optimal", "infeasible", "unbounded")) >= 3


def test_a_stop_after_any_node_has_a_valid_bound():
    stopped = 0
    for seed in SEEDS[:100]:
        best = reference(seed)
        for nodes in (1, 2, 4) if math.isfinite(best) else ():
            status, objective, bound = solved(seed, node_limit=nodes)
            room = 1e-6 * max(1, abs(best))
            assert bound - room <= best <= objective + room, (seed, nodes)
            stopped += status != "optimal"
    assert stopped >= 20


@pytest.mark.parametrize("seed", [80, 90, 99, 153, 223])
def test_the_proof_holds_where_a_fixed_variable_is_in_a_product(seed, tmp_path):
    model = as_pyomo(odd_model(seed), seed)
    assert mkm.solve(model, solver="switch", certificate=tmp_path / "proof").status == "optimal"
    assert mkm.check(model, certificate=tmp_path / "proof").ok
