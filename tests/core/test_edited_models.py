"""Models that the user has changed, wrapped or re-parametrised, against enumeration."""

import pickle
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from support import blobs, formulations, mmc_optimum, near, semi_optimum

import mkm_models as mkm

MUTABLE = ["paper", "compact", "strong", "gdp-bigm", "gdp-hull", "sos1", "indicator"]
# Each edit on the Pyomo model, and the same on CVXPY's w and b or on the labels.
EDITS = {
    "weight": (lambda m: m.w[0] == 0, {"rows": lambda w, b: [w[0] == 0]}),
    "far bias": (lambda m: m.b >= 9, {"rows": lambda w, b: [b >= 9]}),
    "mixed": (lambda m: m.b + m.w[1] <= -4, {"rows": lambda w, b: [b + w[1] <= -4]}),
    "labels": (lambda m: m.d[8] + m.d[9] + m.d[10] == 0, {"allowed": lambda labels: max(labels[:3]) < 0}),
}


def semi(seed, scale=1.0):
    data = blobs(seed, 8, 4, scale=scale)
    return mkm.S3VM(data, 1.5, 0.7) if seed % 2 else mkm.SMKM(data, 0.5, k=2)


def sound(solution, optimum):
    """Whatever is claimed is true."""
    room = 3e-4 * max(1, abs(optimum))
    assert solution.status not in ("infeasible", "unbounded")
    assert solution.bound is None or solution.bound <= optimum + room
    assert solution.objective is None or solution.objective >= optimum - room
    assert solution.status != "optimal" or solution.objective <= optimum + room
    assert solution.status == "optimal" or solution.warnings


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 1), (2, 0.01), (3, 30), (4, 3e3), (5, 1e-3)])
def test_added_rows(seed, scale, edit):
    problem, (row, same) = semi(seed, scale), EDITS[edit]
    optimum = semi_optimum(problem, **same)
    for name in MUTABLE:
        if not hasattr(model := mkm.build(problem, name), "d") and edit == "labels":
            continue
        model.mine = pyo.Constraint(expr=row(model))
        solution = mkm.solve(model, time_limit=20)
        if name == "strong" and edit in ("far bias", "mixed"):  # its b is the bias at the centre
            assert solution.bound is None and solution.status != "infeasible"
            continue
        sound(solution, optimum)
        if scale <= 30:
            assert (name, solution.status) == (name, "optimal")
            assert problem.objective(solution.point) == near(optimum, 3e-4)


def test_a_widened_model_that_gives_no_proof_says_why():
    problem, (row, same) = semi(244, 3e3), EDITS["mixed"]
    model = mkm.build(problem, "compact")
    model.mine = pyo.Constraint(expr=row(model))
    sound(mkm.solve(model), semi_optimum(problem, **same))


def test_the_readmes_edit_is_proven_with_no_warning():
    model = mkm.build(mkm.SMKM(mkm.read("wine").hide_labels(labelled=20, unlabelled=20), c=0.5, k=4), "paper")
    model.no_alcohol = pyo.Constraint(expr=model.w[0] == 0)
    solution = mkm.solve(model)
    assert (solution.status, solution.warnings) == ("optimal", []) and solution.objective == near(pyo.value(model.loss))


@pytest.mark.parametrize("name", MUTABLE)
@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 1), (2, 20), (3, 0.02)])
def test_params_are_set_with_no_rebuild(seed, scale, name):
    problem = semi(seed, scale)
    model = pickle.loads(pickle.dumps(mkm.build(problem, name)))
    changes = {"C1": 300.0, "C2": 40.0} if seed % 2 else {"C": 0.9, "K": 4}
    for param, value in changes.items():
        model.component(param).set_value(value)
    parameters = {param.lower(): value for param, value in changes.items()}
    solution, optimum = mkm.solve(model), semi_optimum(problem.with_parameters(**parameters))
    assert (solution.status, solution.objective) == ("optimal", near(optimum, 3e-4))
    assert parameters.items() <= solution.parameters.items()


@pytest.mark.parametrize(
    ("instance", "param", "value"),
    [("nmkm-wine-12", "K", 6), ("iris", "K", 50), ("svm-iris", "C", 0.3), ("mmc-circles-12", "C", 40)],
)
def test_the_other_models_params(instance, param, value):
    problem = mkm.problem_of(instance)
    if problem.name == "mmc":  # `triangle` is slow on all twelve
        problem = replace(problem, data=problem.data.take(slice(8)))
    for name in formulations(problem.name).keys() - {"enumerated", "cuts"}:
        model = mkm.build(problem, name)
        model.component(param).set_value(value)
        solution, fresh = (
            mkm.solve(model),
            mkm.solve(mkm.build(problem.with_parameters(**{param.lower(): value}), name)),
        )
        assert (solution.status, solution.objective) == ("optimal", near(fresh.objective, 3e-4))
        assert (solution.parameters, solution.labels) == (fresh.parameters, fresh.labels)


def test_pyomos_own_solver_sees_a_new_param():
    model = mkm.build(problem := semi(0))
    model.C, model.K = 0.9, 3
    pyo.SolverFactory("gurobi_direct").solve(model)
    report = mkm.check(model)
    assert report.ok and report.value == near(semi_optimum(problem.with_parameters(c=0.9, k=3)))


@pytest.mark.parametrize(
    ("param", "value", "message"),
    [("K", 9, "from 1 to 4"), ("K", 1.5, "whole"), ("C", 5, "unbounded"), ("C", -1, "positive"), ("M", 0, "positive")],
)
def test_a_param_out_of_range_is_refused(param, value, message):
    model = mkm.build(semi(0))
    model.component(param).set_value(value)
    with pytest.raises(mkm.InputError, match=message):
        mkm.solve(model)


@pytest.mark.parametrize(("seed", "name"), [(0, "paper"), (0, "compact"), (1, "paper"), (1, "gdp-bigm")])
def test_m_is_read_from_the_model(seed, name):
    model = mkm.build(problem := semi(seed), name)
    for value, status in ((0.3, "feasible"), (500, "optimal"), (1e7, "feasible")):
        model.M = value
        solution = mkm.solve(model)
        assert (solution.status, solution.parameters["big_m"]) == (status, value)
        sound(solution, semi_optimum(problem))


def test_sum_largest_takes_a_param():
    m = pyo.ConcreteModel()
    m.K = pyo.Param(initialize=1, mutable=True)
    m.worst = mkm.sum_largest([3, 1, 4], m.K)
    m.goal = pyo.Objective(expr=m.worst.total)
    m.K = 2
    assert mkm.solve(m).objective == near(7) and mkm.verify_block(m).ok
    m.K = 4
    with pytest.raises(mkm.InputError, match="from 1 to 3"):
        mkm.solve(m)


@pytest.mark.parametrize("name", MUTABLE)
def test_infeasible_only_if_it_is_so_without_the_constants(name):
    model = mkm.build(semi(0), name)
    model.mine = pyo.Constraint(expr=model.w[0] >= 2)
    solution = mkm.solve(model)
    assert solution.status == "infeasible" and {"mine", "norm"} <= set(solution.conflict)
    assert name == "strong" or set(solution.conflict) == {"mine", "norm"}


@pytest.mark.parametrize(
    "rewrite",
    [lambda m: m.norm.deactivate(), lambda m: m.loss.set_value(m.loss.expr - m.b), lambda m: m.worst.s.setlb(0)],
)
def test_other_edits_prove_nothing(rewrite):
    rewrite(model := mkm.build(semi(0)))
    solution = mkm.solve(model)
    assert (solution.status, solution.bound) == ("feasible", None) and "nothing is proven" in solution.warnings[0]


@pytest.mark.parametrize("name", ["compact", "triangle"])
@pytest.mark.parametrize("seed", range(3))
def test_rows_on_a_clustering(seed, name):
    problem = mkm.MMC(blobs(seed, 0, 7), 30, gamma=1, balance=3)
    model, best = mkm.build(problem, name), mkm.solve(problem).point.labels
    model.mine = pyo.Constraint(range(1, 4), rule=lambda m, j: m.y[j] == -int(best[j] * best[0]))
    optimum = mmc_optimum(problem, lambda y: all(y[j] == -best[j] * best[0] for j in range(1, 4)))
    solution = mkm.solve(model)
    assert (solution.status, solution.objective) == ("optimal", near(optimum, 3e-4))


@pytest.mark.parametrize("name", MUTABLE)
def test_a_wrapper_keeps_the_centre_and_the_guard(name):
    mkm.register_formulation("smkm", "mine", lambda problem: mkm.build(problem, name))
    problem = semi(2)
    for target in ((problem, "mine"), (mkm.build(problem, "mine").clone(),)):
        solution = mkm.solve(*target)
        assert (solution.status, solution.formulation) == ("optimal", "mine")
        assert problem.objective(solution.point) == near(semi_optimum(problem))
    if name in ("paper", "enumerated", "compact", "gdp-bigm"):
        small = problem.with_parameters(big_m=0.3)
        assert [mkm.solve(*target).bound for target in ((small, "mine"), (mkm.build(small, "mine"),))] == [None, None]


def test_inside_a_larger_model():
    outer, problem = pyo.ConcreteModel(), semi(0)
    outer.inner, outer.shift = mkm.build(problem, "compact"), pyo.Var(bounds=(9, 10))
    outer.link = pyo.Constraint(expr=outer.inner.b >= outer.shift)
    solution = mkm.solve(outer)
    assert solution.status == "optimal" and solution.point.bias == near(9)
    assert solution.objective == near(semi_optimum(problem, lambda w, b: [b >= 9]), 3e-4)
    outer.other = mkm.build(problem)
    outer.other.loss.deactivate()
    assert (mkm.solve(outer).bound, mkm.solve(outer).classifier) == (None, None)


@pytest.mark.parametrize("rename", [False, True])
@pytest.mark.parametrize("scaled", ["w", "b", "margin"])
def test_after_scaling_the_classifier_is_right_or_absent(scaled, rename):
    model = mkm.build(problem := semi(0))
    model.scaling_factor = pyo.Suffix(direction=pyo.Suffix.EXPORT)
    model.scaling_factor[model.component(scaled)] = 10
    solution = mkm.solve(pyo.TransformationFactory("core.scale_model").create_using(model, rename=rename))
    assert solution.objective == near(semi_optimum(problem))
    assert solution.point is None or problem.objective(solution.point) == near(solution.objective)


def test_a_component_called_origin_does_not_lose_the_guard():
    model = mkm.build(semi(0).with_parameters(big_m=0.3))
    model.origin = pyo.Set(initialize=["north"])
    assert mkm.solve(model).bound is None


@pytest.mark.parametrize("solver", ["highs", "scip", "clarabel", "ipopt", "scs"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e5), (1e-4, 0), (1e4, 0)])
def test_convex_models_on_badly_scaled_data(solver, scale, offset):
    data = blobs(3, 20)
    problem = mkm.SVM(mkm.from_arrays(data.x * scale + offset, data.y), 30, "linear")
    w, b = cp.Variable(2), cp.Variable()  # in the units of the clean data
    value = cp.sum_squares(w) / 2 / scale**2 + 30 * cp.sum(cp.pos(1 - cp.multiply(data.y, data.x @ w + b)))
    for rows in ([], [w[0] == 0]):
        model = mkm.build(problem)
        if rows:
            model.w[0].fix(0)
        try:
            solution = mkm.solve(model, solver=solver, time_limit=2)
        except mkm.SolverError as error:
            assert (scale, offset) != (1, 0) and "scale" in str(error)
            continue
        sound(solution, cp.Problem(cp.Minimize(value), rows).solve(solver="CLARABEL"))
        assert solution.status == "optimal" or (scale, offset) != (1, 0)


def test_a_python_callers_error_names_the_keyword(cli):
    with pytest.raises(mkm.InputError, match="`c` must be a positive number"):
        mkm.SVM(blobs(0, 6), c=-np.pi)
    assert "--c must be a positive number" in cli("solve", "svm", "iris", "--c", -1)[2]
