"""Every formulation on every solver against optima that were computed without Pyomo."""

import numpy as np
import pytest
from support import ALL_SOLVERS, formulations, near

import mkm_models as mkm
from mkm_models.api import make_problem

SETS = ["heart", "pima", "cancer"]


def cases(shared, optima, file, model):
    rows = [row for row in optima if row["file"].startswith(file) and row["model"] == model]
    assert rows
    return [(make_problem(model, mkm.read(shared / "cases" / row["file"]), **row["params"]), row) for row in rows]


def matches(solution, row, value=float):
    assert (solution.status, solution.objective) == ("optimal", near(row["objective"]))
    assert solution.bound == near(row["objective"], 2e-4)
    assert value(solution.model_objective) == near(row["objective"], 2e-3 if solution.formulation == "dual" else 2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ALL_SOLVERS)
@pytest.mark.parametrize("name", SETS)
def test_nmkm(shared, optima, name, solver):
    found = cases(shared, optima, f"{name}-150", "nmkm")
    if solver == "scip":  # which is slow here, so it gets another case of each set
        found = [found[SETS.index(name) % len(found)]]
    for problem, row in found:
        if solver == "gurobi":  # its free licence takes 200 variables
            problem = mkm.NMKM(problem.data.take(slice(90)), **row["params"])
            row = {"objective": mkm.solve(problem, solver="clarabel").model_objective}
        default = mkm.solve(problem)
        assert (default.status, default.objective) == ("optimal", near(row["objective"]))
        for formulation in ["dual", "paper", "literal"][: 1 if solver == "highs" else 3 - problem.nonnegative]:
            solution = mkm.solve(problem, formulation, solver=solver)
            matches(solution, row, formulations("nmkm")[formulation].to_problem)
            mirrored = formulation == "literal"
            assert ((np.array(solution.labels) != default.labels) == mirrored).all()


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["scip", "gurobi"])
@pytest.mark.parametrize("model", ["smkm", "s3vm"])
@pytest.mark.parametrize("name", SETS)
def test_small_semi_supervised(shared, optima, name, model, solver):
    ((problem, row),) = cases(shared, optima, f"{name}-20-9", model)
    labels = mkm.solve(problem).labels
    for formulation in formulations(model):
        if formulation != "enumerated" or (solver, name) == ("scip", "cancer"):  # 3,060 rows pass Gurobi's licence
            matches(solution := mkm.solve(problem, formulation, solver=solver), row)
            assert solution.labels == labels


@pytest.mark.slow
@pytest.mark.parametrize("model", ["smkm", "s3vm"])
@pytest.mark.parametrize("name", SETS)
def test_the_papers_size_by_default(shared, optima, name, model):
    for problem, row in cases(shared, optima, f"{name}-50-50", model):
        matches(mkm.solve(problem), row)
        assert mkm.solve(problem, heuristic=True).objective == near(row["objective"], 0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("formulation", "solver"), [("paper", "scip"), ("compact", "gurobi"), ("strong", "gurobi")])
@pytest.mark.parametrize("model", ["smkm", "s3vm"])
def test_the_papers_size_by_name(shared, optima, model, formulation, solver):
    problem, row = cases(shared, optima, "cancer-50-50", model)[0]
    matches(mkm.solve(problem, formulation, solver=solver), row)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["scip", "gurobi"])
@pytest.mark.parametrize("formulation", ["triangle", "compact"])
def test_exact_clustering(shared, optima, formulation, solver):
    for problem, row in cases(shared, optima, "circles", "mmc"):
        if row["problem"] == "exact":
            matches(mkm.solve(problem, formulation, solver=solver), row)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ALL_SOLVERS)
def test_relaxed_clustering(shared, optima, solver):
    formulation = "sdp" if solver in ("scs", "clarabel") else "cuts"
    for problem, row in cases(shared, optima, "circles", "mmc"):
        if row["problem"] == "sdp" and (problem.size < 30 or solver in ("scs", "highs")):
            solution = mkm.solve(problem, formulation, solver=solver)
            assert solution.bound == near(row["objective"], 1e-3)
            assert solution.bound <= row["objective"] + 1e-5
            assert solution.status == "feasible"


def test_a_small_m_proves_nothing(shared):
    problem = mkm.SMKM(mkm.read(shared / "cases" / "heart-20-9.csv"), 0.5, k=4, big_m=0.5)
    solution = mkm.solve(problem)
    assert (solution.status, solution.bound, solution.model_bound) == ("feasible", None, near(6.4659))
    assert "below the valid value" in solution.warnings[0]


def test_nmkm_learns_heart_and_solvers_agree(shared):
    data = mkm.read(shared / "data" / "heart_scale")
    solutions = [mkm.solve(mkm.NMKM(data.split(0.4, seed), k=80)) for seed in range(10)]
    assert np.mean([solution.test_accuracy for solution in solutions]) >= 0.78
    first = solutions[0]
    for solver in ("scip", "ipopt"):
        assert (mkm.solve(first.problem, solver=solver).predict(data) == first.predict(data)).all()
    assert (mkm.solve(first.problem, "literal").predict(data) == -first.predict(data)).all()
