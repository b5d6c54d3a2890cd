"""One suite over all back ends, with a test for each trap."""

import importlib.util
from dataclasses import replace
from pathlib import Path

import gurobipy
import numpy as np
import pyomo.environ as pyo
import pytest
import toys
from support import ALL_SOLVERS, blobs, near
from toys import market_split

import mkm_models as mkm
from mkm_models import solvers
from mkm_models.clock import Clock
from mkm_models.standard import extract


@pytest.mark.parametrize("solver", ALL_SOLVERS)
@pytest.mark.parametrize("toy", toys.TAKERS)
def test_a_class_is_solved_or_refused(toy, solver):
    model, optimum = toy()
    if solver in toys.TAKERS[toy].split():
        solution = mkm.solve(model, solver=solver)
        assert solution.objective == near(optimum) == pyo.value(model.goal)
        assert solution.status == ("feasible" if (toy, solver) == (toys.nlp, "ipopt") else "optimal")
    else:
        with pytest.raises(
            mkm.UnsupportedError, match=f"Solvers that can: {toys.TAKERS[toy].replace(' ', ', ')}(, switch)?\\."
        ):
            mkm.solve(model, solver=solver)


@pytest.mark.parametrize("toy", [toys.lp, toys.qp, toys.qcp, toys.nlp])
def test_both_ipopts(either_ipopt, toy):
    model, optimum = toy()
    solution = mkm.solve(model, solver="ipopt")
    assert solution.objective == near(optimum)
    assert ("executable" in solution.record["version"]) == (either_ipopt == "executable")
    expected = {toys.lp: {"limit": 1, "cap": 2}, toys.qp: {"limit": 6}, toys.qcp: {"limit": 0, "ball": -2 / 3}}
    assert toy is toys.nlp or solution.duals == near(expected[toy])


@pytest.mark.parametrize("options", [{"no_such_option": "1"}, {"mu_strategy": "sideways"}, {"max_iter": "-4"}])
def test_both_ipopts_report_bad_options(either_ipopt, options):
    with pytest.raises(mkm.InputError, match=next(iter(options))):
        mkm.solve(toys.lp()[0], solver="ipopt", options=options)


@pytest.mark.parametrize("solver", ["gurobi", "highs", "clarabel", "scs"])
def test_duals_are_rates_of_change(solver):
    model, _ = toys.lp()
    model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    assert mkm.solve(model, solver=solver).duals == near({"limit": 1, "cap": 2})
    assert model.dual[model.cap] == near(2)
    assert mkm.solve(toys.qp()[0], solver=solver).duals == near({"limit": 6})
    if solver != "highs":
        assert mkm.solve(toys.qcp()[0], solver=solver).duals["ball"] == near(-2 / 3, 1e-3)


@pytest.mark.parametrize("solver", ALL_SOLVERS)
def test_infeasible_and_unbounded_are_told_apart(solver):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(2))
    m.below = pyo.Constraint(expr=m.x[0] + m.x[1] <= 1)
    m.goal = pyo.Objective(expr=m.x[0])
    solution = mkm.solve(m, solver=solver)
    assert (solution.status, solution.objective) == ("unbounded", None)
    m.above = pyo.Constraint(expr=m.x[0] + m.x[1] >= 2)
    assert mkm.solve(m, solver=solver).status == "infeasible"


@pytest.mark.parametrize("solver", ALL_SOLVERS)
def test_options_threads_and_log(solver, capfd):
    with pytest.raises(mkm.InputError, match="no_such"):
        mkm.solve(toys.lp()[0], solver=solver, options={"no_such": "1"})
    capfd.readouterr()
    for threads in (1, 2):  # HiGHS must be told to let go of its first pool
        assert mkm.solve(toys.lp()[0], solver=solver, threads=threads, gap=1e-5).status == "optimal"
    assert capfd.readouterr().out == ""
    mkm.solve(toys.lp()[0], solver=solver, log=True)
    assert len(capfd.readouterr().out) > 200


ONE_STEP = {
    "scip": {"limits/nodes": "0"},
    "ipopt": {"max_iter": "1"},
    "gurobi": {"BarIterLimit": "1"},
    "highs": {"qp_iteration_limit": "1"},
    "clarabel": {"max_iter": "1"},
    "scs": {"max_iters": "1"},
}


@pytest.mark.parametrize("solver", ALL_SOLVERS)
def test_an_option_and_a_time_limit_reach_the_solver(solver):
    model = mkm.build(mkm.NMKM(mkm.read("wine").take(slice(20, 100)), k=9), "dual")
    assert mkm.solve(model.clone(), solver=solver, options=ONE_STEP[solver]).status in ("unknown", "feasible")
    solution = mkm.solve(model, solver=solver, time_limit=0)
    assert (solution.status, solution.objective, solution.warnings) == ("unknown", None, ["stopped at the time limit"])


@pytest.mark.parametrize("solver", ["scip", "gurobi", "highs"])
@pytest.mark.parametrize("how", ["time", "interrupt"])
def test_a_stopped_search_keeps_its_incumbent(solver, how):
    """No solver proves this model in hours, and choosing nothing is feasible."""
    form = extract(market_split())
    clock = Clock(0.2 if how == "time" else None)
    if how == "time":
        settings = solvers.Settings(start=np.r_[np.zeros(50), form.row_lower])
    else:
        settings = solvers.Settings(watch=lambda found, bound, nodes: None in (found, bound) or clock.interrupt())
    result = solvers.run(form, solver, settings, clock)
    assert result.status == "feasible" and result.outcome.stop is solvers.base.Stop.LIMIT
    assert (how == "time" and result.bound is None) or result.bound < result.objective


@pytest.mark.parametrize("solver", ["scip", "gurobi", "highs"])
def test_a_warm_start_reaches_the_solver(solver):
    """With the right side set from a hidden point, only the start can supply the optimum so soon."""
    form, x = extract(market_split()), np.r_[np.random.default_rng(1).integers(0, 2, 50), np.zeros(6)]
    form = replace(form, row_lower=form.matrix @ x, row_upper=form.matrix @ x)
    result = solvers.run(form, solver, solvers.Settings(start=x, node_limit=1))
    assert (result.status, result.objective) == ("optimal", near(0))


@pytest.mark.slow
def test_scip_survives_many_nonlinear_solves():
    assert [mkm.solve(toys.qcp()[0], solver="scip").objective for _ in range(80)] == near([-3] * 80)


@pytest.mark.slow
def test_scip_survives_a_huge_log(capfd):
    mkm.solve(market_split(), solver="scip", log=True, options={"display/freq": 1, "limits/nodes": 1500})
    assert len(capfd.readouterr().out) > 2 * 65536


def test_a_stop_at_a_loose_gap_says_so():
    model = market_split()
    model.goal.expr += 1000
    solution = mkm.solve(model, solver="scip", gap=0.5)
    assert solution.gap > 1e-4 and "only to within the gap" in solution.warnings[0]


def test_a_relaxation_goes_to_a_continuous_solver():
    assert mkm.solve(toys.milp()[0], solver="ipopt", relax=True).bound == near(12)


def test_a_nonconvex_model_is_not_called_optimal_by_a_local_solver():
    model, _ = toys.qp()
    model.goal.sense = pyo.minimize
    assert mkm.solve(model, solver="ipopt").status == "feasible"
    assert mkm.solve(model).status == "optimal"
    with pytest.raises(mkm.UnsupportedError, match="non-convex"):
        mkm.solve(model, solver="clarabel")


def test_an_infeasible_answer_is_not_accepted(monkeypatch):
    lie = solvers.base.Outcome(solvers.base.Stop.CONVERGED, "fine", np.array([9.0, 0.0]))
    monkeypatch.setattr(solvers.SOLVERS["highs"].backend, "solve", lambda *_: lie)
    solution = mkm.solve(toys.lp()[0], solver="highs")
    assert solution.status == "unknown" and "violates cap" in solution.warnings[0]


def test_a_missing_solver_says_how_to_get_it(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "gurobipy" else find(name))
    with pytest.raises(mkm.UnsupportedError, match=r"gurobi is not installed; install the `gurobi` extra"):
        mkm.solve(toys.lp()[0], solver="gurobi")


def test_gurobis_size_limit_is_explained(monkeypatch):
    monkeypatch.setenv("GRB_LICENSE_FILE", str(next(Path(gurobipy.__file__).parent.rglob("gurobi.lic"))))
    with pytest.raises(mkm.UnsupportedError, match="200 variables"):
        mkm.solve(mkm.problem_of("wine"), solver="gurobi")


def test_a_cut_loop_that_outgrows_the_licence_keeps_its_bound(monkeypatch):
    problem = mkm.MMC(blobs(2, 0, 8), 2, rounding="plain")
    backend = solvers.SOLVERS["gurobi"].backend
    optimise = backend._optimise
    values = []

    def licensed(model, form, *rest):
        if values and values[-1] > 0:
            raise gurobipy.GurobiError(gurobipy.GRB.Error.SIZE_LIMIT_EXCEEDED, "Model too large")
        outcome = optimise(model, form, *rest)
        values.append(form.value(outcome.x))
        return outcome

    monkeypatch.setattr(backend, "_optimise", licensed)
    solution = mkm.solve(problem, "cuts", solver="gurobi")
    assert solution.bound == near(values[-1]) and "size-limited licence" in " ".join(solution.warnings)


def test_an_expired_licence_is_explained(monkeypatch):
    def expired(*_, **__):
        raise gurobipy.GurobiError(10009, "License expired 2020-01-01")

    monkeypatch.setattr(gurobipy, "Env", expired)
    with pytest.raises(mkm.UnsupportedError, match="no usable licence: License expired"):
        mkm.solve(toys.lp()[0], solver="gurobi")


def test_a_crashing_executable_is_explained(tmp_path, monkeypatch):
    (program := tmp_path / "ipopt").write_text("#!/bin/sh\nkill -SEGV $$\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(mkm.SolverError, match="ipopt crashed"):
        mkm.solve(toys.lp()[0], solver="ipopt")
