"""Models that are not ours: each is solved rightly, or refused with our own error."""

import warnings

import gurobipy
import pyomo.environ as pyo
import pyomo.kernel as pmo
import pyomo.solvers.tests.models as pyomos
import pytest
import toys
from pyomo.core.base.matrix_constraint import MatrixConstraint
from support import ALL_SOLVERS, near, scip_reading

import mkm_models as mkm
from mkm_models.solvers.backends import gurobi


def tiny(domain=pyo.Reals):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(4), domain=domain, bounds=(0, 10))
    m.floor = pyo.Constraint(expr=m.x[0] >= 1)
    m.cost = pyo.Objective(expr=sum(m.x.values()))
    return m


def having(name, make):
    m = tiny()
    m.add_component(name, make(m))
    return m


def sosno():
    m = having("sosno", lambda m: pyo.Suffix(direction=pyo.Suffix.EXPORT))
    m.sosno[m.x[0]] = 1
    return m


def deep(function):
    m = tiny()
    body = m.x[1]
    for _ in range(5000):
        body = function(body, m.x[2])
    m.deep = pyo.Constraint(expr=body <= 5)
    return m


def kernel():
    m = pmo.block()
    m.x = pmo.variable(lb=1)
    m.cost = pmo.objective(m.x)
    return m


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: tiny(pyo.RangeSet(0, 10, 5)), "domain of `x"),
        (lambda: tiny(pyo.Set(initialize=[0, 1, 7])), "domain of `x"),
        (lambda: tiny(pyo.RangeSet(0.5, 9.5, 1)), "domain of `x"),
        (pyo.AbstractModel, "not constructed"),
        (lambda: having("three", lambda m: pyo.SOSConstraint(var=m.x, sos=3)), "level 3"),
        (sosno, "sosno"),
        (kernel, "pyomo.kernel"),
        (lambda: having("a", lambda m: MatrixConstraint([1], [0], [0, 1], [2], [3], [m.x[0]])), "MatrixConstraint"),
        (lambda: deep(lambda body, x: 0.5 * (body + x)), "too deeply"),
        (lambda: deep(lambda body, x: pyo.sin(body)), "too deeply"),
        (lambda: having("c", lambda m: pyo.Constraint(expr=pyo.Expr_if(m.x[0] >= 1, m.x[1], 2) <= 1)), "cannot"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(make, name, tmp_path):
    for use in (mkm.solve, lambda model: mkm.export(model, tmp_path / "m.nl")):
        with pytest.raises(mkm.UnsupportedError, match=name):
            use(make())


def test_harmless_things_simply_work(tmp_path):
    empty = having("none", lambda m: pyo.SOSConstraint(var=m.x, index=[], sos=1))
    for model in (having("origin", lambda m: pyo.Set(initialize=["north"])), empty, tiny(pyo.RangeSet(0, 10))):
        assert (mkm.solve(model).objective, len(mkm.export(model, tmp_path / "m.lp"))) == (near(1), 1)
        assert mkm.inspect(model).integers in (0, 4) and mkm.check(model).ok


@pytest.mark.parametrize("solver", ALL_SOLVERS)
def test_a_point_is_checked_inside_its_bounds(solver):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0, 10)), pyo.Var(bounds=(0, 1))
    m.cap = pyo.Constraint(expr=m.x + 1e12 * m.y <= 5)
    m.cost = pyo.Objective(expr=m.y - m.x)
    solution = mkm.solve(m, solver=solver, time_limit=2)
    assert solution.status != "optimal" or solution.objective == near(-5)
    assert solution.objective is None or solution.objective > -5.001


@pytest.mark.parametrize("solver", ALL_SOLVERS)
@pytest.mark.parametrize(
    ("row", "sense"), [(lambda x: 1e-10 * x >= 1, pyo.minimize), (lambda x: 1e-16 * x <= 1, pyo.maximize)]
)
def test_a_verdict_on_extreme_numbers_carries_a_warning(solver, row, sense):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(domain=pyo.NonNegativeReals)
    m.row, m.cost = pyo.Constraint(expr=row(m.x)), pyo.Objective(expr=m.x, sense=sense)
    solution = mkm.solve(m, solver=solver, time_limit=2)
    assert solution.status not in ("infeasible", "unbounded") or "rounding error" in solution.warnings[0]


@pytest.mark.parametrize("solver", ["clarabel", "scs", "scip", "gurobi", "ipopt", "cplex"])
@pytest.mark.parametrize("rotated", [False, True])
def test_a_second_order_cone_is_convex(solver, rotated):
    m = pyo.ConcreteModel()
    m.x, m.y, m.t, m.u = (
        pyo.Var(bounds=(3, 9)),
        pyo.Var(bounds=(4, 9)),
        pyo.Var(bounds=(0, None)),
        pyo.Var(bounds=(0, 5)),
    )
    m.cone = pyo.Constraint(expr=m.x**2 + m.y**2 <= (m.t * m.u if rotated else m.t**2))
    m.cost = pyo.Objective(expr=m.t)
    solution = mkm.solve(m, solver=solver)
    assert (solution.status, solution.objective, solution.record["class"]) == ("optimal", near(5), "QCP")
    assert solver not in ("clarabel", "scs", "ipopt") or solution.duals["cone"] == near(-0.2 if rotated else -0.1, 1e-3)
    m.t.setlb(None)
    assert mkm.inspect(m, time_limit=0).problem_class == "non-convex QCP"


def test_old_duals_are_cleared():
    model, _ = toys.lp()
    model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    mkm.solve(model, solver="highs")
    assert len(model.dual) == 2
    mkm.solve(model, solver="scip", threads=500)
    assert not len(model.dual)


def test_gurobi_keeps_one_environment_and_takes_options_before_it_starts(tmp_path, monkeypatch):
    made, make = [], gurobipy.Env
    monkeypatch.setattr(gurobi.gp, "Env", lambda **given: made.append(given) or make(**given))
    options = {"ThreadLimit": "1", "LogFile": str(tmp_path / "log")}
    for _ in range(3):
        assert mkm.solve(toys.milp()[0], solver="gurobi", options=options).status == "optimal"
    assert len(made) == 1 and (tmp_path / "log").read_text().count("Optimal solution found") == 3


@pytest.mark.program("ipopt")
@pytest.mark.parametrize("either_ipopt", ["executable"], indirect=True)
def test_the_ipopt_executable_says_why_it_failed(either_ipopt):
    model = having("bad", lambda m: pyo.Constraint(expr=pyo.log(m.x[1] - 20) <= 1))
    assert "Invalid number" in " ".join(mkm.solve(model, solver="ipopt", time_limit=30).warnings)


def generated(name):
    case = pyomos.base.all_models(name)()
    case.generate_model()
    return case.model


@pytest.mark.parametrize("name", sorted(pyomos.base.all_models()))
def test_pyomos_own_models_agree_with_its_own_interface_or_are_refused(name, tmp_path):
    try:
        mkm.inspect(generated(name), time_limit=0)
    except mkm.InputError:
        assert name.endswith("_kernel") or "compiled" in name
        return
    theirs = generated(name)
    said = pyo.SolverFactory("gurobi_direct").solve(theirs, load_solutions=False, options={"DualReductions": 0})
    status, sense = (
        str(said.solver.termination_condition),
        next(theirs.component_data_objects(pyo.Objective, active=True)).sense,
    )
    if "unbounded" in name:  # Gurobi 13.0.0 calls the integer one optimal
        status = "unbounded"
    value = said.problem.upper_bound if sense == pyo.minimize else said.problem.lower_bound
    for solver in ALL_SOLVERS:
        try:
            solution = mkm.solve(generated(name), solver=solver)
        except mkm.UnsupportedError:
            assert solver not in ("scip", "gurobi")
            continue
        unproven = solver == "ipopt" and name.startswith("QCP")  # it sees the cone as a non-convex row
        assert (solver, solution.status) == (solver, "feasible" if unproven else status) and (
            status != "optimal" or solution.objective == near(value)
        )
    for suffix in (".lp", ".mps", ".nl"):
        with warnings.catch_warnings(record=True, action="always") as negated:
            try:
                mkm.export(generated(name), tmp_path / f"m{suffix}")
            except mkm.InputError:
                continue
        read = scip_reading(tmp_path / f"m{suffix}")
        assert (read.getStatus() in ("optimal", "gaplimit")) == (status == "optimal")
        assert status != "optimal" or read.getObjVal() == near(-value if negated else value)
