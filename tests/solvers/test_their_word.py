"""No more is taken from a solver than it said, and none can pass its limit or outlive us."""

import os
import sys
import threading
import time
from pathlib import Path

import highspy
import psutil
import pyomo.environ as pyo
import pytest
import toys
from support import blobs, near

import mkm_models as mkm
from mkm_models import solvers
from mkm_models.clock import Clock
from mkm_models.solvers.base import Stop
from mkm_models.standard import extract

pytestmark = pytest.mark.filterwarnings("ignore")


def program(folder, name, body, monkeypatch):
    """An AMPL solver on PATH, which runs `body` with the path of its model, less the suffix, as `stem`."""
    (folder / name).write_text(
        f"#!{sys.executable}\nimport os, signal, sys, time\n"
        f"if '-v' in sys.argv: sys.exit(print('{name} 1.0 ASL(20190605)'))\n"
        f"stem = next(word for word in sys.argv if word.endswith('.nl'))[:-3]\n{body}\n"
    )
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], str(folder)]))


def parabola():
    m = pyo.ConcreteModel()
    m.x = pyo.Var()
    m.floor, m.cost = pyo.Constraint(expr=m.x >= 0), pyo.Objective(expr=(m.x - 3) ** 2)
    return m


@pytest.mark.parametrize(("code", "status", "bound"), [(0, "optimal", 4), (150, "feasible", None)])
def test_solved_but_error_likely_is_no_proof(code, status, bound, tmp_path, monkeypatch):
    answer = f"done\\n\\nOptions\\n3\\n1\\n1\\n0\\n2\\n0\\n2\\n2\\n1\\n1\\nobjno 0 {code}\\n"
    program(tmp_path, "mock", f"open(stem + '.sol', 'w').write('{answer}')", monkeypatch)
    found = mkm.solve(parabola(), solver="pyomo:mock")
    assert (found.status, found.objective, found.bound) == (status, 4, bound)


@pytest.mark.parametrize("solver", ["cplex", "pyomo:gurobi_direct", "xpress"])
def test_with_sos_sets_alone_the_bound_is_not_the_incumbent(solver):
    problem = mkm.S3VM(blobs(4, 6, 30), norm=1)
    loose = {"options": {"MIPGap": 0.9}} if "gurobi" in solver else {}
    found = mkm.solve(problem, "sos1", solver=solver, gap=0.9, threads=1, **loose)
    assert found.model_bound < found.model_objective - 1e-3
    assert found.model_bound <= mkm.solve(problem, heuristic=True).objective


@pytest.mark.program("cbc")
def test_cbc_proves_nothing_at_a_gap_of_the_users_and_refuses_an_unknown_option():
    model = toys.market_split()
    model.goal.expr += 1e5
    assert mkm.solve(model, solver="cbc", options={"ratioGap": 0.5}).status == "feasible"
    for solver in ("cbc", "pyomo:highs", "pyomo:appsi_highs"):
        with pytest.raises(mkm.InputError, match="no_such"):
            mkm.solve(toys.milp()[0], solver=solver, options={"no_such": 1})


@pytest.mark.program("glpsol")
def test_glpk_takes_fractional_bounds_a_switch_and_an_infeasible_lp(cli):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(domain=pyo.Integers, bounds=(-2.5, 6.2))
    m.room, m.cost = pyo.Constraint(expr=m.x <= 9), pyo.Objective(expr=m.x)
    assert mkm.solve(m, solver="glpk").objective == -2
    model = toys.lp()[0]
    model.no = pyo.Constraint(expr=model.x[0] + model.x[1] >= 99)
    assert mkm.solve(model, solver="glpk").status == "infeasible"
    assert cli("solve", "s3vm", "s3vm-wine-10-6", "--norm", 1, "--solver", "glpk", "--option", "cuts=")[0] == 0


DEAF = "signal.signal(2, signal.SIG_IGN); open({!r}, 'w').write(str(os.getpid())); time.sleep(600)"


def is_gone(pid):
    for _ in range(600):
        state = Path(f"/proc/{pid}/stat")
        try:
            if state.read_text().split()[2] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.1)
    return False


@pytest.mark.slow
def test_a_solver_that_ignores_its_limit_is_killed(tmp_path, monkeypatch):
    program(tmp_path, "deaf", DEAF.format(str(tmp_path / "pid")), monkeypatch)
    found = mkm.solve(parabola(), solver="pyomo:deaf", time_limit=3)
    assert found.status == "unknown" and "killed" in found.warnings[0]
    assert not (tmp_path / "pid").exists() or is_gone((tmp_path / "pid").read_text())


@pytest.mark.parametrize(
    "solver", ["xpress", "pyomo:highs", "pyomo:appsi_highs", pytest.param("glpk", marks=pytest.mark.program("glpsol"))]
)
def test_ctrl_c_stops_a_solver_of_pyomos(solver):
    earlier = set(psutil.Process().children(recursive=True))
    clock = Clock()

    def press():
        while len(set(psutil.Process().children(recursive=True)) - earlier) < 2:  # the solver's process and its watcher
            time.sleep(0.05)
        time.sleep(0.3)
        clock.interrupt()

    threading.Thread(target=press, daemon=True).start()
    result = solvers.run(extract(toys.market_split()), solver, clock=clock)
    assert result.outcome.stop is Stop.LIMIT and result.status in ("feasible", "unknown")


def test_highs_runs_in_a_child_after_it_has_run_here():
    highs = highspy.Highs()
    highs.silent()
    highs.resetGlobalScheduler(True)
    highs.setOptionValue("threads", 2)
    highs.run()
    problem = mkm.problem_of("s3vm-wine-10-6").with_parameters(norm=1)
    assert mkm.solve(problem, "compact", solver="pyomo:highs", time_limit=120).status == "optimal"


def test_a_start_may_lack_a_variable_or_be_of_no_use():
    model = mkm.build(mkm.S3VM(blobs(1, 4, 4)), "paper")
    first = mkm.solve(model)
    model.spare = pyo.Var(domain=pyo.Binary)
    model.cap = pyo.Constraint(expr=model.w[1] <= 0.05 * model.spare)
    values = [mkm.solve(model.clone(), solver=solver, start=first).objective for solver in ("gurobi", "scip")]
    assert values == near([mkm.solve(model).objective] * 2)
    dual = mkm.build(problem := mkm.SVM(blobs(1, 8)), "dual")
    assert mkm.solve(dual, start=mkm.solve(dual)).objective == near(mkm.solve(problem).objective)
