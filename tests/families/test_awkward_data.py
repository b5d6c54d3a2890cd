"""Changes that must not move an optimum, and data at the edge of what floating point allows."""

import numpy as np
import pytest
from support import blobs, mkm_optimum, near

import mkm_models as mkm
from mkm_models.api import make_problem

MODELS = {"nmkm": {"k": 5}, "lmkm": {"k": 9}, "svm": {}, "smkm": {"c": 0.5, "k": 3}, "s3vm": {"balance": 2}, "mmc": {}}


def solved(model, x, y):
    return mkm.solve(make_problem(model, mkm.from_arrays(x, y), **MODELS[model]))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("model", MODELS)
def test_order_names_and_constant_features_change_nothing(model, seed):
    data, rng = blobs(seed, 10, 6, features=3), np.random.default_rng(seed)
    rows, first = rng.permutation(16), solved(model, data.x, data.y)
    others = [solved(model, data.x[rows], data.y[rows]), solved(model, data.x, -data.y)]
    others.append(solved(model, data.x[:, [2, 0, 1]], data.y))
    if model in ("lmkm", "smkm", "s3vm", "mmc"):  # the others' default gamma counts the features
        others.append(solved(model, np.c_[data.x, np.full(16, 7.0)], data.y))
    assert [(s.status, s.objective) for s in [first, *others]] == [("optimal", near(first.objective))] * (
        len(others) + 1
    )
    assert (others[1].predict(data.x) == -first.predict(data.x)).all()


@pytest.mark.parametrize("model", MODELS)
def test_duplicate_rows_with_opposite_labels(model):
    data = blobs(0, 10, 4)
    x = data.x.copy()
    x[1] = x[0]
    problem = make_problem(model, mkm.from_arrays(x, data.y), **MODELS[model])
    first = next(iter(mkm.api.family_named(model).formulations))
    assert mkm.solve(problem).objective == near(mkm.solve(problem, first, solver="scip").model_objective, 3e-4)


@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_extreme_scales_are_right_or_refused(factor):
    data = blobs(0, 10, 6)
    for model in ("lmkm", "mmc"):
        plain, scaled = solved(model, data.x, data.y), solved(model, data.x * factor, data.y)
        assert scaled.labels == plain.labels
        assert scaled.objective == pytest.approx(plain.objective * (factor if model == "lmkm" else 1), rel=1e-4)
    for model in ("smkm", "s3vm"):
        if factor > 1:
            with pytest.raises(mkm.InputError, match="use `Dataset"):
                solved(model, data.x * factor, data.y)
        else:
            assert solved(model, data.x * factor, data.y).objective == near(solved(model, data.x * 0, data.y).objective)
    assert factor < 1 or "collapsed" in solved("nmkm", data.x * factor, data.y).warnings[-1]
    standard = [mkm.from_arrays(data.x * by, data.y).scale("standard") for by in (1, factor)]
    assert standard[0].x == near(standard[1].x)


@pytest.mark.parametrize("solver", ["clarabel", "ipopt", "gurobi", "scip"])
@pytest.mark.parametrize("formulation", ["paper", "dual"])
@pytest.mark.slow
def test_a_problem_with_an_optimum_is_never_called_infeasible_or_unbounded(formulation, solver):
    """The kernel's entries reach 10¹⁴. Whatever a solver makes of that, all that we report must be true."""
    problem = mkm.NMKM(blobs(0, 20, scale=100), k=12, kernel="poly")
    scale = np.abs(problem.gains).max()  # the objective is homogeneous in the kernel
    optimum = scale * mkm_optimum(problem.data.y[:, None] * problem.gains / scale, problem.data.y, 12)
    room = 1e-6 * scale
    for arguments in [(problem, formulation), (mkm.build(problem, formulation),)]:
        try:
            solution = mkm.solve(*arguments, solver=solver, time_limit=0.3)
        except mkm.SolverError as error:
            assert "scale the data" in str(error)
            continue
        assert solution.status in ("optimal", "feasible", "unknown")
        assert solution.bound is None or solution.bound <= optimum + room
        if solution.status == "unknown":
            assert any("scale the" in warning or "time limit" in warning for warning in solution.warnings)
            continue
        assert solution.objective >= optimum - room
        assert solution.status != "optimal" or solution.objective == pytest.approx(optimum, rel=2e-4, abs=room)


@pytest.mark.parametrize("seed", range(4))
def test_highs_takes_the_dual_on_small_features(seed):
    problem = mkm.LMKM(blobs(seed, 60, features=8, scale=0.003), k=31)
    ours, theirs = (mkm.solve(problem, "dual", solver=solver, time_limit=20) for solver in ("highs", "clarabel"))
    assert (ours.status, ours.objective) == ("optimal", pytest.approx(theirs.objective, rel=1e-4))
    assert ours.duals["count"] == pytest.approx(theirs.duals["count"], rel=1e-2)
