"""Other solvers by name, from our files, and back through `check`."""

import io
import subprocess

import cplex
import pyomo.environ as pyo
import pytest
import toys
import xpress
from pyomo.contrib.solver.common.factory import SolverFactory as NewerFactory
from support import gurobi_reading, highs_reading, near, scip_reading
from toys import market_split

import mkm_models as mkm
from mkm_models.api import make_problem

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("with_bonmin")]
PROGRAMS = {"cbc": "cbc", "glpk": "glpsol", "bonmin": "bonmin"}
TAKES = {"cplex": "lp milp qp qcp miqp sos", "xpress": "lp milp qp qcp miqp sos", "cbc": "lp milp", "glpk": "lp milp"}
TAKES["bonmin"] = "lp milp qp qcp miqp nlp"


def case(solver, *rest):
    return pytest.param(solver, *rest, marks=[pytest.mark.program(PROGRAMS[solver])] if solver in PROGRAMS else [])


NAMED = [case(name) for name in TAKES]
LINEAR = mkm.problem_of("s3vm-wine-10-6").with_parameters(norm=1)


@pytest.mark.slow
@pytest.mark.parametrize("solver", NAMED)
@pytest.mark.parametrize("toy", toys.TAKERS)
def test_a_class_is_solved_or_refused(toy, solver):
    model, optimum = toy()
    if toy.__name__ not in TAKES[solver].split():
        with pytest.raises(mkm.UnsupportedError, match="does not take"):
            mkm.solve(model, solver=solver)
        return
    solution = mkm.solve(model, solver=solver)
    assert (solution.status, solution.objective) == ("feasible" if toy is toys.nlp else "optimal", near(optimum))
    assert toy is not toys.lp or solver == "bonmin" or solution.duals == near({"limit": 1, "cap": 2})


@pytest.mark.parametrize("solver", [case("cplex"), case("xpress"), case("bonmin")])
def test_reference_cases_by_name(shared, optima, solver):
    for row in (row for row in optima if row["file"] == "heart-20-9.csv"):
        problem = make_problem(row["model"], mkm.read(shared / "cases" / row["file"]), **row["params"])
        solution = mkm.solve(problem, "compact", solver=solver)
        assert (solution.status, solution.objective) == ("optimal", near(row["objective"]))


@pytest.mark.slow
@pytest.mark.parametrize("solver", NAMED)
def test_a_problem_its_relaxation_and_the_verdicts(solver):
    for relax in (False, True):
        theirs, ours = (mkm.solve(LINEAR, "paper", solver=name, relax=relax) for name in (solver, "highs"))
        assert (theirs.status, theirs.model_objective) == (ours.status, near(ours.model_objective))
    model, _ = toys.milp()
    model.no = pyo.Constraint(expr=model.x[0] + model.x[1] >= 9)
    assert mkm.solve(model, solver=solver).status == "infeasible"


@pytest.mark.slow
@pytest.mark.parametrize("solver", NAMED)
def test_the_settings_arrive(solver, capfd):
    stopped = mkm.solve(market_split(), solver=solver, time_limit=0.5, threads=1)
    assert stopped.status in ("feasible", "unknown") and "stopped" in " ".join(stopped.warnings)
    capfd.readouterr()
    model = market_split()
    model.goal.expr += 1e5
    assert mkm.solve(model, solver=solver, gap=0.5, time_limit=60, log=True).status == "optimal"
    assert len(capfd.readouterr().out) > 200
    if solver != "cbc":  # which passes over an unknown option with a line in its log
        with pytest.raises(mkm.MKMError, match="no_such"):
            mkm.solve(toys.milp()[0], solver=solver, options={"no_such": 1})


@pytest.mark.parametrize(
    "solver",
    [
        "pyomo:highs",
        "pyomo:appsi_highs",
        "pyomo:gurobi_persistent",
        "pyomo:scip_direct",
        "pyomo:cplex_direct",
        pyo.SolverFactory("gurobi_direct"),
        NewerFactory("highs"),
        pyo.SolverFactory("cplex_persistent"),
    ],
    ids=lambda solver: solver if isinstance(solver, str) else type(solver).__name__,
)
def test_any_solver_of_pyomos(solver):
    solution = mkm.solve(LINEAR, "compact", solver=solver, gap=1e-5)
    assert (solution.status, solution.objective) == ("optimal", near(mkm.solve(LINEAR).objective))
    assert solution.solver.startswith("pyomo:")


def test_what_could_not_be_passed_or_would_be_altered_is_said():
    solution = mkm.solve(toys.lp()[0], solver="pyomo:gurobi_persistent", time_limit=9)
    assert "the time limit could not be passed" in solution.warnings[0]
    with pytest.raises(mkm.UnsupportedError, match="does not take integer"):
        mkm.solve(toys.milp()[0], solver="pyomo:ipopt")
    with pytest.raises(mkm.UnsupportedError, match="knows no solver"):
        mkm.solve(toys.lp()[0], solver="pyomo:nonsense")


@pytest.mark.program("cbc")
@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_compare_flags_cbcs_wrong_optimum(cli):
    arguments = ["s3vm", "s3vm-wine-norm1", "--formulation", "paper", "--solver", "highs", "--solver", "cbc"]
    highs, cbc = cli("compare", *arguments, "--json")[1]["rows"]
    assert highs["objective"] == near(5.8971, 1e-3) and not highs["flag"]
    assert bool(cbc["flag"]) == (cbc["claimed_objective"] > 5.9) and (cbc["flag"] or "2.10.8" not in cbc["versions"])


def by_cplex(path, out):
    model = cplex.Cplex()
    for stream in (model.set_results_stream, model.set_log_stream, model.set_warning_stream):
        stream(None)
    model.read(str(path))
    model.solve()
    model.solution.write(str(out))
    return model.solution.get_objective_value()


def by_xpress(path, out, writer="writeSlxSol", suffix=".slx"):
    model = xpress.problem()
    model.controls.outputlog = 0
    model.readProb(str(path))
    model.optimize()
    getattr(model, writer)(str(out.with_suffix("")))
    out.with_suffix(suffix).rename(out)
    return model.attributes.objval


def by_glpk(flag):
    def run(path, out):
        subprocess.run(["glpsol", "--lp" if path.suffix == ".lp" else "--freemps", path, flag, out], check=True)

    return run


WRITERS = [
    case("cplex", by_cplex),
    case("xpress", by_xpress),
    case("xpress", lambda path, out: by_xpress(path, out, "writePrtSol", ".prt")),
    case("xpress", lambda path, out: by_xpress(path, out, "writeSol", ".asc")),
    case("cbc", lambda path, out: subprocess.run(["cbc", path, "solve", "solu", out], check=True)),
    case(
        "cbc",
        lambda path, out: subprocess.run(["cbc", path, "solve", "printingOptions", "all", "solu", out], check=True),
    ),
    case("glpk", by_glpk("-o")),
    case("glpk", by_glpk("-w")),
    case("highs", lambda path, out: highs_reading(path).writeSolution(str(out), 4)),
    case("gurobi", lambda path, out: gurobi_reading(path).write(str(out))),
    case("scip", lambda path, out: scip_reading(path).writeBestSol(str(out))),
]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize(("solver", "run"), WRITERS)
def test_every_reader_takes_our_files_and_check_takes_theirs_back(solver, run, suffix, tmp_path):
    path, out, problem = tmp_path / f"m{suffix}", tmp_path / "answer.sol", LINEAR.with_parameters(balance=3)
    for formulation in ("paper", "strong"):  # with a range; and with a constant
        mkm.export(problem, path, formulation)
        run(path, out)
        report = mkm.check(problem, out, manifest=f"{path}.manifest.json")
        assert report.ok and report.value == near(mkm.solve(problem).objective), report
    for toy in (toys.lp, toys.milp):  # maximised
        model, optimum = toy()
        mkm.export(model, path)
        run(path, out)
        report = mkm.check(model, out)
        assert report.ok and report.value == near(optimum), report


def test_an_unknown_format_gets_the_list(tmp_path):
    (tmp_path / "a.sol").write_text("<answer>\n  42\n</answer>\n")
    with pytest.raises(mkm.InputError, match=r"no format that is read.*CPLEX.*GLPK"):
        mkm.check(LINEAR, tmp_path / "a.sol")


@pytest.mark.parametrize("run", [by_cplex, by_xpress])
def test_reserved_words_are_kept_out_of_names(run, tmp_path):
    m = pyo.ConcreteModel()
    for name in ["ee", "EE1", "pwl", "suchthat", "subjectto", "ints", "semi", "partial", "infinity", "gencons", "end"]:
        m.add_component(name, pyo.Var(domain=pyo.Integers, bounds=(0.5, 3)))
    m.goal = pyo.Objective(expr=sum(m.component_data_objects(pyo.Var)))
    mkm.export(m, tmp_path / "m.lp")
    assert run(tmp_path / "m.lp", tmp_path / "a.sol") == near(11)


@pytest.mark.parametrize("suffix", [".lp", ".mps", ".nl"])
def test_a_crossed_range_stays_infeasible(suffix, tmp_path):
    model, _ = toys.lp()
    model.low = pyo.Param(initialize=4, mutable=True)
    model.crossed = pyo.Constraint(expr=(model.low, model.x[0] - model.x[1], 2))
    mkm.export(model, tmp_path / f"m{suffix}")
    assert scip_reading(tmp_path / f"m{suffix}").getStatus() == mkm.solve(model).status == "infeasible"


def test_check_takes_the_values_that_a_model_holds():
    problem = mkm.problem_of("smkm-wine-10-6")
    model = mkm.build(problem)
    with pytest.raises(mkm.InputError, match="has no value"):
        mkm.check(model)
    pyo.SolverFactory("cplex_direct").solve(model)
    report, ours = mkm.check(model), mkm.solve(problem)
    assert report.ok and (report.solution.status, report.value) == ("feasible", near(ours.objective))
    assert (report.solution.predict("wine") == ours.predict("wine")).all()
    model.w[0].value = 2
    assert not mkm.check(model).ok and mkm.check(model).solution.classifier is None


@pytest.mark.parametrize("toy", [toys.switched, toys.sdp])
def test_no_other_interface_answers_another_problem(toy, tmp_path):
    names = (
        "scip_direct gurobi_direct gurobi_persistent gurobi_direct_v2 gurobi_persistent_v2 cplex_direct xpress_direct"
    )
    for name in [*names.split(), "highs", "appsi_highs", "appsi_gurobi", "gurobi_direct_minlp"]:
        model, solver = toy()[0].clone(), pyo.SolverFactory(name)
        with pytest.raises(Exception, match=r"."):
            if name == "gurobi_persistent":
                solver.set_instance(model)
            solver.solve(model)
    for suffix in ("lp", "mps", "nl", "gms", "bar"):
        with pytest.raises(Exception, match=r"."):
            toy()[0].write(str(tmp_path / f"m.{suffix}"))


def test_a_marker_that_is_switched_off_or_removed_stops_nobody():
    for remove in (lambda m: m.rule.deactivate(), lambda m: m.del_component("rule")):
        model, _ = toys.switched()
        model.pprint(io.StringIO())
        remove(model)
        pyo.SolverFactory("gurobi_direct").solve(model)
        assert pyo.value(model.goal) == near(22) == mkm.solve(model).objective
