"""`strong` and its techniques, the heuristic, and models that the user changed."""

import numpy as np
import pyomo.environ as pyo
import pytest
from support import blobs, near, semi_optimum

import mkm_models as mkm
from mkm_models.core.registry import known_techniques
from mkm_models.standard import extract, worst_violations


def random_problem(seed):
    rng = np.random.default_rng(seed)
    data = blobs(seed, 8, 6, int(rng.integers(1, 5)), scale=rng.choice([0.05, 1, 1, 40]), duplicates=seed % 3 == 0)
    balance = rng.choice([None, None, 0, 2])
    if seed % 2:
        return mkm.S3VM(data, rng.choice([0.1, 1, 8]), rng.choice([0.1, 1, 8]), balance)
    k = int(rng.integers(1, 7))
    return mkm.SMKM(data, rng.choice([0.2, 0.7, 1]) * 4 / k, k=k, balance=balance)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_strong_with_every_tightening_has_the_enumerated_optimum(seed):
    problem = random_problem(seed)
    optimum = semi_optimum(problem)
    for good_start in (True, False):  # without it the incumbent is w = 0
        solution = mkm.solve(problem, "strong", techniques={"tighten": True, "start": good_start})
        assert (solution.status, solution.objective) == ("optimal", near(optimum))
        assert solution.model_objective == near(optimum, 3e-4)
    heuristic = mkm.solve(problem, heuristic=True)
    assert (heuristic.status, heuristic.bound) == ("feasible", None) and heuristic.objective > optimum - 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_the_threshold_loses_no_optimum_and_admits_the_start(seed):
    rng = np.random.default_rng(seed)
    data = blobs(seed, 9, 5, scale=rng.choice([0.1, 1, 10]), duplicates=seed % 3 == 0)
    labels = np.r_[np.where(np.arange(9) < rng.choice([1, 4, 8]), 1.0, -1.0), [np.nan] * 5]  # a class may stay empty
    data, balance = mkm.from_arrays(data.x, labels), rng.choice([1.2, 3])
    problem = mkm.S3VM(data, balance=balance, norm=1 + seed % 4 // 2) if seed % 2 else mkm.SMKM(data, 0.3, balance, k=3)
    optimum, model = semi_optimum(problem), mkm.build(problem, "strong")
    assert len(model.above) == 5 and mkm.solve(model).objective == near(optimum, 3e-4)
    model.origin.formulation.encode(model, problem, mkm.solve(problem, heuristic=True).point)
    form = extract(model)
    assert max(worst_violations(form, form.point()).values()).amount < 1e-7


@pytest.mark.slow
def test_the_threshold_shrinks_a_balanced_search():
    problem = mkm.S3VM(mkm.problem_of("s3vm-iris-balanced").data.take(slice(0, None, 3)), 1, 0.25, balance=2)
    on, off = (mkm.solve(problem, techniques={"threshold": choice}) for choice in (True, False))
    assert on.objective == near(off.objective) and on.nodes < off.nodes / 2


def test_more_features_than_rows_are_solved_in_the_row_space():
    data = blobs(0, 6, 4, features=40, scale=0.2)
    for problem in (mkm.SMKM(data, 0.5, k=2), mkm.S3VM(data)):
        solution = mkm.solve(problem, method="model")
        assert (solution.status, solution.objective) == ("optimal", near(semi_optimum(problem)))
        assert (len(solution.model.w), len(solution.point.weights)) == (10, 40)


def test_tightening_tightens():
    problem = mkm.problem_of("smkm-wdbc-30-25")
    loose, tight = (mkm.build(problem, "strong", techniques={"tighten": on}) for on in (False, True))
    assert tight.b.ub - tight.b.lb < 0.5 * (loose.b.ub - loose.b.lb)
    assert (
        mkm.inspect(loose).relaxation + 0.1
        < mkm.inspect(tight).relaxation
        < mkm.instances()["smkm-wdbc-30-25"].objective
    )


def effect(solution):
    """All that a technique can change: the model's size and numbers, or the course of the solve."""
    return extract(solution.model).digest, solution.nodes, solution.record.get("rounds")


# For each technique, a problem on which it is at work.
AT_WORK = {
    "tighten": ("smkm-wdbc-30-25", "strong", {"tighten": True}),
    "threshold": ("smkm-iris-balanced", "strong", {}),
    "resume": ("mmc-circles-12", "cuts", {}),
    "priorities": ("smkm-wdbc-30-25", "strong", {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("technique", known_techniques())
def test_each_technique_changes_the_run_but_not_the_answer(technique):
    name, formulation, forced = AT_WORK.get(technique, ("smkm-wdbc-20-10", "strong", {}))
    on = mkm.solve(mkm.problem_of(name), formulation, techniques=forced)
    off = mkm.solve(mkm.problem_of(name), formulation, techniques={technique: False})
    assert effect(on) != effect(off) and on.bound == near(off.bound, 1e-3)
    assert [on.objective, off.objective] == near([mkm.instances()[name].objective] * 2)


def test_a_stopped_solver_gives_incumbent_bound_and_gap():
    stop = {"solver": "scip", "options": {"limits/nodes": 20}}
    solution = mkm.solve(mkm.problem_of("s3vm-iris-balanced"), "compact", techniques={"start": True}, **stop)
    assert solution.status == "feasible" and solution.gap > 1e-4 and solution.bound < solution.objective


@pytest.mark.slow
def test_the_heuristic_learns_from_thousands_of_points():
    data = blobs(0, 2020, features=5).hide_labels(20, 2000)
    for problem in (mkm.SMKM(data, 0.02, k=200), mkm.S3VM(data, 1, 0.02, balance="5%")):
        assert mkm.solve(problem, heuristic=True).train_accuracy > 0.93


@pytest.mark.parametrize("solver", ["scip", "gurobi"])
def test_a_huge_m_is_never_trusted(solver):
    problem = mkm.SMKM(mkm.read("smkm-wdbc-20-10"), 0.5, k=3, big_m=1e6)
    for target in (problem, mkm.build(problem)):
        solution = mkm.solve(target, solver=solver)
        assert solution.status != "optimal" and "unsafe" in " ".join(solution.warnings)
        assert solution.objective > mkm.instances()["smkm-wdbc-20-10"].objective - 1e-3


def test_a_changed_convex_model_keeps_its_bias_and_objective():
    model = mkm.build(mkm.problem_of("wine"))
    model.b.fix(0.25)
    model.loss.expr += 100
    solution = mkm.solve(model)
    assert solution.point.bias == 0.25 and solution.objective == near(pyo.value(model.loss)) and solution.objective > 90


def test_a_relaxation_is_a_bound():
    problem = mkm.problem_of("smkm-wdbc-20-10")
    solution = mkm.solve(problem, solver="ipopt", relax=True)
    assert solution.status == "feasible" and solution.bound == near(solution.model_objective)
    assert solution.bound < mkm.solve(problem).objective <= solution.objective + 1e-6
    assert mkm.solve(problem, "sos1", relax=True).status == "unbounded"
