"""`SolverFactory("mkm")` does what a script expects of a solver of Pyomo's, and claims no more than it has."""

import io

import pyomo.environ as pyo
import pytest
import toys
from support import near

import mkm_models as mkm
import mkm_models.pyomo_plugin

Condition = pyo.TerminationCondition


@pytest.mark.parametrize("toy", [toys.lp, toys.milp, toys.qcp, toys.sos, toys.sdp])
def test_an_optimum_is_loaded(toy):
    model, optimum = toy()
    with pyo.SolverFactory("mkm") as solver:
        results = solver.solve(model, symbolic_solver_labels=True)
    pyo.assert_optimal_termination(results)
    assert [pyo.value(model.goal), results.problem.lower_bound, results.problem.upper_bound] == near([optimum] * 3)
    assert solver.available() and solver.solution.status == "optimal" and not len(results.solution)
    model.solutions.store_to(results)
    results.write(ostream=(written := io.StringIO()))
    assert "Termination condition: optimal" in written.getvalue() and "x[1]" in written.getvalue()


def test_without_loading_it_behaves_as_gurobis_interface():
    seen = {}
    for name in ("mkm", "gurobi_direct"):
        model, _ = toys.lp()
        model.x[0].value = -3
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
        results = pyo.SolverFactory(name).solve(model, load_solutions=False)
        assert (model.x[0].value, model.x[1].value, len(model.dual)) == (-3, None, 0)
        model.solutions.load_from(results)
        seen[name] = [model.x[0].value, model.x[1].value, model.dual[model.cap], results.problem.upper_bound]
    assert seen["mkm"] == near(seen["gurobi_direct"])


def test_each_ending_has_its_condition():
    infeasible, _ = toys.milp()
    infeasible.no = pyo.Constraint(expr=infeasible.x[0] >= 9)
    unbounded, _ = toys.lp()
    unbounded.limit.deactivate()
    concave, _ = toys.qp()
    concave.goal.sense = pyo.minimize
    cases = [
        (infeasible, {}, Condition.infeasible, False),
        (unbounded, {}, Condition.unbounded, False),
        (toys.milp()[0], {"timelimit": 0}, Condition.maxTimeLimit, False),
        (toys.market_split(), {"node_limit": 2, "solver": "gurobi"}, Condition.maxEvaluations, True),
        (concave, {"options": {"solver": "ipopt"}}, Condition.feasible, True),
    ]
    for model, keywords, condition, has_point in cases:
        results = pyo.SolverFactory("mkm").solve(model, **keywords)
        assert results.solver.termination_condition == condition and not pyo.check_optimal_termination(results)
        assert (model.x[0].value is not None) == has_point
        assert results.problem.lower_bound < results.problem.upper_bound


def test_options_reach_solve_or_the_solver_or_are_refused(capfd):
    solver = pyo.SolverFactory("mkm", solver="scip")
    solver.options["gap"] = 0.01
    solver.solve(toys.milp()[0], tee=True, options={"presolving/maxrounds": 0})
    record = solver.solution.record
    assert (solver.solution.solver, record["gap"], record["options"]) == ("scip", 0.01, {"presolving/maxrounds": 0})
    assert "SCIP Status" in capfd.readouterr().out and "presolving/maxrounds" not in solver.options
    for wrong in ({"options": {"no_such": 1}}, {"no_such": 1}):
        with pytest.raises(mkm.InputError, match="no_such"):
            solver.solve(toys.milp()[0], **wrong)


def test_a_warm_start_is_the_incumbent():
    model, _ = toys.milp()
    model.x.set_values({0: 1, 1: 0})
    results = pyo.SolverFactory("mkm").solve(model, warmstart=True, timelimit=0)
    assert results.solver.termination_condition == Condition.maxTimeLimit and results.problem.lower_bound == 10
