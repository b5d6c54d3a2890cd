"""What a researcher's own model gets: traces, starts, lazy rows, conflicts, plugins, and the tables and figures."""

import itertools
import subprocess

import numpy as np
import pyomo.environ as pyo
import pytest
from support import mmc_optimum, near

import mkm_models as mkm

PLUGIN = """
import mkm_models as mkm

def build(problem):
    return mkm.build(problem, "compact")

mkm.register_formulation("smkm", "mine", build, separate=lambda model: [])
"""


def triangles(m):
    return [row.expr for group in (m.L1, m.L2) for row in group.values() if row.slack() < -1e-6]


@pytest.mark.parametrize("solver", ["scip", "gurobi"])
def test_lazy_triangles_reach_the_optimum(solver):
    problem = mkm.MMC(mkm.generate("moons", 7), triangles="all", balance=3)
    model = mkm.build(problem, "triangle")
    model.L1.deactivate()
    model.L2.deactivate()
    solution = mkm.solve(model, solver=solver, separate=triangles)
    assert (solution.status, solution.objective) == ("optimal", near(mmc_optimum(problem)))
    assert not triangles(model)


def knapsack():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(4), domain=pyo.Binary)
    m.goal = pyo.Objective(expr=sum((j + 1) * m.x[j] for j in m.x), sense=pyo.maximize)
    return m


@pytest.mark.parametrize("solver", ["scip", "gurobi", "highs"])
def test_separators_good_and_bad(solver):
    def pairs(m):
        return [m.x[i] + m.x[j] <= 1 for i, j in itertools.combinations(m.x, 2) if m.x[i].value + m.x[j].value > 1.5]

    found = mkm.solve(knapsack(), solver=solver, separate=pairs)
    assert (found.status, found.objective) == ("optimal", near(4))
    idle = mkm.solve(knapsack(), solver=solver, separate=lambda m: [m.x[0] <= 7])
    assert idle.objective == near(10) and "not violated" in " ".join(idle.warnings)
    with pytest.raises(mkm.InputError, match="separator raised ZeroDivisionError"):
        mkm.solve(knapsack(), solver=solver, separate=lambda m: 1 / 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(("smkm-wdbc-20-10", {"formulation": "paper", "solver": solver}) for solver in ("scip", "gurobi")),
        ("s3vm-wine-norm1", {"formulation": "compact", "solver": "highs"}),
        ("smkm-iris-10-20", {}),
        ("mmc-wine", {}),
        ("mmc-circles-12", {"formulation": "compact"}),
        ("l2s3vm-wine", {"method": "branch-and-cut", "gap": 1e-3}),
        ("svm-iris", {}),
    ],
)
def test_a_trace_is_monotone_valid_and_ends_at_the_solution(name, options):
    solution = mkm.solve(mkm.problem_of(name), **options)
    trace = solution.trace
    assert (
        len(trace) > 1 and trace["seconds"].is_monotonic_increasing and trace["bound"].dropna().is_monotonic_increasing
    )
    assert trace["objective"].dropna().is_monotonic_decreasing
    assert trace["bound"].max() <= mkm.instances()[name].objective * (1 + 1e-6)
    assert trace.iloc[-1][["objective", "bound"]].tolist() == [solution.objective, solution.bound]


@pytest.mark.parametrize("solver", ["scip", "gurobi", "highs"])
def test_a_start_is_the_first_incumbent(solver):
    problem = mkm.problem_of("s3vm-wine-norm1")
    best = mkm.solve(problem)
    again = mkm.solve(mkm.build(problem, "compact"), solver=solver, start=best, gap=0.99)
    assert again.objective == near(best.objective) == again.trace["objective"].dropna().iloc[0]


def test_the_progress_line_has_the_figures(monkeypatch):
    monkeypatch.setattr("mkm_models.core.trace.QUIET_SECONDS", -1.0)
    lines = []
    mkm.solve(mkm.problem_of("smkm-wine-10-6"), "paper", solver="scip", progress=lines.append)
    assert any("incumbent" in line and "bound" in line and "gap" in line for line in lines)


def test_a_conflict_is_irreducible():
    model = mkm.build(mkm.problem_of("smkm-wine-10-6"))
    model.mine = pyo.Constraint(expr=model.w[0] >= 2)
    solution = mkm.solve(model)
    assert solution.status == "infeasible" and sorted(solution.conflict) == ["mine", "norm"]
    assert mkm.solve(knapsack()).conflict is None


@pytest.mark.slow
@pytest.mark.program("pdflatex")
def test_one_command_gives_the_table_and_the_figure(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    arguments = ["smkm", "smkm-wine-10-6", "smkm-wdbc-20-10", "--plugin", tmp_path / "mine.py", "--jobs", 2]
    arguments += ["--formulation", "mine", "--formulation", "paper", "--solver", "scip", "--solver", "gurobi"]
    outputs = ["--wide", "-o", tmp_path / "t.tex", "--trace", tmp_path / "t.png", "--json"]
    rows = cli("compare", *arguments, *outputs)[1]["rows"]
    assert [(row["status"], row["flag"]) for row in rows] == [("optimal", "")] * 8
    assert all(0 < row["primal_dual_integral"] <= row["seconds"] >= row["first_solution_seconds"] for row in rows)
    assert (tmp_path / "t.tex").read_text().count(r"\textbf") == 3 and (tmp_path / "t.png").stat().st_size > 10_000
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    subprocess.run(["pdflatex", "-halt-on-error", page], cwd=tmp_path, check=True, capture_output=True)


def test_a_broken_plugin_is_named(cli, tmp_path):
    (tmp_path / "bad.py").write_text("x = 1\nx / 0\n")
    assert "failed at line 2" in cli("solve", "svm", "iris", "--plugin", tmp_path / "bad.py", "--json")[1]["error"]


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_sweeps_of_data_and_techniques_draw_a_line_each(tmp_path):
    problem = mkm.S3VM(mkm.read("wine").hide_labels(10, 6))
    runs = mkm.compare(problem, ["compact"], sweep={"c2": [0.5, 1], "seed": [0, 1], "start": ["on", "off"]})
    for row in runs.itertuples():
        alone = mkm.S3VM(mkm.read("wine").hide_labels(10, 6, row.data_seed), c2=row.c2)
        assert row.objective == near(mkm.solve(alone).objective)
    lines = mkm.plot_sweep(runs).axes[0].lines
    assert len(lines) == 4 and len({(line.get_marker(), line.get_linestyle()) for line in lines}) == 4
    assert sum(axes.get_visible() for axes in mkm.plot_traces(runs).axes) == 4 and mkm.plot_profile(runs).axes[0].lines
    mkm.write_table(runs, tmp_path / "t.md")
    lines = (tmp_path / "t.md").read_text().splitlines()
    assert "| gap |" in lines[0] and sum("| optimal |" in line for line in lines) == len(runs) == 8


def test_the_terms_add_up():
    for name in ("smkm-wine-10-6", "s3vm-wine-10-6", "l2s3vm-wine-10-6", "svm-iris", "mmc-circles-12"):
        solution = mkm.solve(mkm.problem_of(name))
        assert len(solution.terms) > 1 and sum(solution.terms.values()) == near(solution.objective)
    data = mkm.read("iris").hide_labels(20, 10)
    solution = mkm.solve(mkm.S3VM(data))
    assert solution.unlabelled_accuracy == np.mean((solution.predict(data) == data.truth)[data.y == 0])
    assert solution.hyperplane()["w"].startswith("sepal_length")
