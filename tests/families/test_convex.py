"""The dual route and its certificate."""

from dataclasses import replace

import pytest
from support import blobs, near

import mkm_models as mkm
from mkm_models.families.kmin import dual_method, family


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["nmkm", "nonnegative", "lmkm"])
def test_a_path_of_k_matches_separate_conic_solves(kind):
    data = blobs(5, 200, features=3)
    problem = mkm.LMKM(data, 1) if kind == "lmkm" else mkm.NMKM(data, 1, nonnegative=kind != "nmkm")
    path = mkm.solve_path(problem, [3, 60, 71, 90, 199, 200, 120])
    for solution in path:
        assert (solution.solver, solution.status) == ("builtin", "optimal")
        assert solution.objective == near(mkm.solve(solution.problem, solver="clarabel").model_objective)
    assert path[0].problem.gains is path[-1].problem.gains


def test_the_active_set_finish_is_exact():
    solution = mkm.solve(problem := mkm.NMKM(blobs(5, 260, features=3), 60))
    assert solution.gap < 1e-10 and solution.objective == near(mkm.solve(problem, solver="clarabel").model_objective)


def test_a_failed_certificate_falls_back_on_the_conic_solver(monkeypatch):
    monkeypatch.setattr(dual_method, "iterates", lambda *_: iter(()))
    solution = mkm.solve(mkm.problem_of("wine"))
    assert (solution.solver, solution.status) == ("clarabel", "optimal")
    assert solution.objective == near(mkm.instances()["wine"].objective)


def test_sharpening_does_not_hide_a_wrong_model(monkeypatch):
    paper = family.NONLINEAR_K_MIN.formulations["paper"]

    def wrong(problem):
        model = paper.build(problem)
        model.a[0].setlb(0.9)
        return model

    monkeypatch.setitem(family.NONLINEAR_K_MIN.formulations, "paper", replace(paper, build=wrong))
    solution = mkm.solve(mkm.problem_of("wine"), "paper")
    assert solution.status == "feasible" and "is not the problem's optimum" in solution.warnings[0]
