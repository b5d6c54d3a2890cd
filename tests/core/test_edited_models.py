"""Models that the user has changed, wrapped or re-parametrised, against enumeration."""

import pickle
from dataclasses import replace
from itertools import product

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from support import blobs, formulations, mmc_optimum, near, semi_optimum

import mkm_models as mkm
from mkm_models.solvers import switch

MUTABLE = ["paper", "compact", "strong", "gdp-bigm", "gdp-hull", "sos1", "indicator"]
# Each edit on the Pyomo model, and the same on CVXPY's w and b or on the labels.
EDITS = {
    "weight": (lambda m: m.w[0] == 0, {"rows": lambda w, b: [w[0] == 0]}),
    "far bias": (lambda m: m.b >= 9, {"rows": lambda w, b: [b >= 9]}),
    "mixed": (lambda m: m.b + m.w[1] <= -4, {"rows": lambda w, b: [b + w[1] <= -4]}),
    "labels": (lambda m: m.d[8] + m.d[9] + m.d[10] == 0, {"allowed": lambda labels: max(labels[:3]) < 0}),
}


@pytest.fixture(autouse=True, scope="module")
def switch_is_loaded():
    """So that the default gives it the first turn."""
    switch.load()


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


def on_the_centre(model, rows):
    """The b of `strong` and of `rsvm` is the bias at a centre."""
    centre = model.origin.bounds.centre
    return lambda w, b: rows(w, b + centre @ w)


# Each formulation meets each edit once, on one of these scales in turn.
SCALES = [1, 1, 0.01, 30, 3e3, 1e-3]


@pytest.mark.slow
@pytest.mark.parametrize(("case", "edit", "name"), [(n, *pair) for n, pair in enumerate(product(EDITS, MUTABLE))])
def test_added_rows(case, edit, name):
    scale = SCALES[case % len(SCALES)]
    problem = semi(case, scale)
    row, same = EDITS[edit]
    if edit == "labels":  # `sos1` has labels only if something is asked of them
        problem = problem.with_parameters(balance=3)
    model = mkm.build(problem, name)
    if "rows" in same:
        same = {"rows": on_the_centre(model, same["rows"])}
    optimum = semi_optimum(problem, **same)
    model.mine = pyo.Constraint(expr=row(model))
    for solver in ("scip",) if name in ("strong", "sos1") else ("scip", None):
        solution = mkm.solve(model, solver=solver)
        sound(solution, optimum)
        if scale <= 30:
            assert (solution.status, problem.objective(solution.point)) == ("optimal", near(optimum, 3e-4))


def test_an_edit_is_proven_on_a_first_use_too(monkeypatch):
    monkeypatch.setattr(switch, "is_compiled", lambda: False)
    model = mkm.build(problem := semi(1), "paper")
    model.far = pyo.Constraint(expr=model.b >= 400)
    solution = mkm.solve(model)
    assert (solution.status, solution.objective) == ("optimal", near(semi_optimum(problem, lambda w, b: [b >= 400])))


def test_a_solver_without_indicators_proves_what_the_constants_allow_and_no_more():
    problem = mkm.S3VM(blobs(1, 8, 4), norm=1)
    for (row, same), status in ((EDITS["weight"], "optimal"), ((lambda m: m.b >= 900, None), "unknown")):
        model = mkm.build(problem, "compact" if same else "gdp-hull")
        model.mine = pyo.Constraint(expr=row(model))
        solution = mkm.solve(model, solver="highs")
        if same:
            assert (solution.status, solution.objective) == (status, near(semi_optimum(problem, **same)))
        else:
            assert solution.status in ("feasible", "unknown") and solution.bound is None
            assert "switch reads M as infinite" in " ".join(solution.warnings)


def robust_optimum(problem, rows, price):
    """The ramp loss, with a price on each point that is given up, by enumeration."""
    w, b, kept = cp.Variable(2), cp.Variable(), cp.Parameter(len(problem.data), nonneg=True)
    xi = cp.Variable(len(problem.data), bounds=[0, 2])
    shortfalls = cp.multiply(kept, 1 - cp.multiply(problem.data.y, problem.data.x @ w + b))
    convex = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + problem.c * cp.sum(xi)), [shortfalls <= xi, *rows(w, b)])
    values = []
    for choice in product([0, 1], repeat=len(problem.data)):
        kept.value = np.array(choice)
        values.append(convex.solve(solver="CLARABEL") + (2 * problem.c + price) * choice.count(0))
    return min(values)


@pytest.mark.parametrize(("name", "solver"), [("paper", None), ("strong", "switch"), ("gdp", "scip")])
def test_an_edited_robust_svm_keeps_its_proof(name, solver):
    problem = mkm.RSVM(blobs(2, 5), c=2)
    model = mkm.build(problem, name)
    model.far = pyo.Constraint(expr=model.b >= 500)  # far outside the ranges that M rests on
    model.loss.expr += 0.5 * sum(model.z.values())
    solution = mkm.solve(model, solver=solver)
    optimum = robust_optimum(problem, on_the_centre(model, lambda w, b: [b >= 500]), 0.5)
    assert (solution.status, solution.objective) == ("optimal", near(optimum))
    assert "cut this solution off" in " ".join(solution.warnings)


@pytest.mark.parametrize("solver", ["switch", "scip"])
@pytest.mark.parametrize("name", ["paper", "gdp-hull"])
def test_a_new_objective_keeps_its_proof(name, solver):
    problem = semi(1)
    model = mkm.build(problem, name)
    model.loss.deactivate()
    model.mine = pyo.Objective(expr=model.loss.expr + 100 * (model.b - 40) ** 2)
    solution = mkm.solve(model, solver=solver)
    x, y = problem.data.x, problem.data.y
    w, b = cp.Variable(2), cp.Variable()  # so large a bias puts every unlabelled point in the positive class
    losses = cp.pos(1 - cp.multiply(np.where(y == 0, 1, y), x @ w + b)) @ np.where(y == 0, 0.7, 1.5)
    optimum = cp.Problem(cp.Minimize(losses + cp.sum_squares(w) + 100 * (b - 40) ** 2)).solve(solver="CLARABEL")
    assert (solution.status, solution.objective) == ("optimal", near(optimum))


def test_an_edited_ranked_range_keeps_its_proof():
    problem = mkm.LMKM(blobs(0, 6), k=3, skip=1)
    model = mkm.build(problem)
    model.far = pyo.Constraint(expr=model.b >= 50)
    w, b = cp.Variable(2), cp.Variable()
    losses = -cp.multiply(problem.data.y, problem.data.x @ w + b)
    rest = [losses[np.arange(6) != left_out] for left_out in range(6)]
    optimum = min(cp.Problem(cp.Minimize(cp.sum_largest(r, 2)), [cp.norm(w) <= 1, b >= 50]).solve() for r in rest)
    solution = mkm.solve(model)
    assert (solution.status, solution.objective) == ("optimal", near(optimum))


@pytest.mark.parametrize("name", ["paper", "strong"])
def test_a_fixed_variable_in_a_quadratic_row_is_no_rewriting(name):
    model = mkm.build(problem := semi(0), name)
    model.w[0].fix(0.5)
    solution = mkm.solve(model)
    optimum = semi_optimum(problem, lambda w, b: [w[0] == 0.5])
    assert (solution.status, problem.objective(solution.point)) == ("optimal", near(optimum))


def test_the_readmes_edit_is_proven_with_no_warning():
    model = mkm.build(mkm.SMKM(mkm.read("wine").hide_labels(labelled=20, unlabelled=20), c=0.5, k=4), "paper")
    model.no_alcohol = pyo.Constraint(expr=model.w[0] == 0)
    solution = mkm.solve(model)
    assert (solution.status, solution.warnings) == ("optimal", []) and solution.objective == near(pyo.value(model.loss))


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "name"), list(enumerate(MUTABLE * 2)))
def test_params_are_set_with_no_rebuild(seed, name):
    problem = semi(seed, [1, 20, 0.02][seed % 3])
    model = pickle.loads(pickle.dumps(mkm.build(problem, name)))
    changes = {"C1": 300.0, "C2": 40.0} if seed % 2 else {"C": 0.9, "K": 4}
    for param, value in changes.items():
        model.component(param).set_value(value)
    parameters = {param.lower(): value for param, value in changes.items()}
    solution, optimum = mkm.solve(model), semi_optimum(problem.with_parameters(**parameters))
    assert (solution.status, solution.objective) == ("optimal", near(optimum, 3e-4))
    assert parameters.items() <= solution.parameters.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("instance", "param", "value"),
    [("nmkm-wine-12", "K", 6), ("iris", "K", 50), ("svm-iris", "C", 0.3), ("mmc-circles-12", "C", 40)],
)
def test_the_other_models_params(instance, param, value):
    problem = mkm.problem_of(instance)
    if problem.name == "mmc":  # `triangle` is slow on all twelve
        problem = replace(problem, data=problem.data.take(slice(6)))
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


def test_a_row_on_a_variable_that_moves_with_m_is_about_the_model_as_written():
    model = mkm.build(semi(0), "paper")
    model.mine = pyo.Constraint(expr=model.worst.s <= 0.5)  # in Eq. 23, s is about M
    plain = model.clone()
    del plain._mkm_origin
    solution = mkm.solve(model)
    assert (
        solution.objective == near(mkm.solve(plain, solver="gurobi").objective) and pyo.value(model.worst.s) <= 0.5001
    )


def test_a_relaxed_binary_gives_m_a_meaning_so_nothing_is_proven():
    model = mkm.build(semi(1), "paper")
    model.d[8].domain = pyo.UnitInterval
    solution = mkm.solve(model)
    assert (solution.status, solution.bound) == ("feasible", None) and "nothing is proven" in solution.warnings[0]


def test_a_users_own_m_in_a_new_row_is_honoured():
    problem = semi(1)
    model = mkm.build(problem, "paper")
    model.used = pyo.Var(domain=pyo.Binary)
    model.above = pyo.Constraint(expr=model.w[0] <= 0.05 * model.used)
    model.below = pyo.Constraint(expr=model.w[0] >= -0.05 * model.used)
    optimum = semi_optimum(problem, lambda w, b: [cp.abs(w[0]) <= 0.05])
    solution = mkm.solve(model, solver="switch")
    assert (solution.status, solution.objective) == ("optimal", near(optimum)) and optimum > semi_optimum(
        problem
    ) + 0.01


@pytest.mark.parametrize(("seed", "name"), [(0, "compact"), (1, "triangle"), (2, "compact")])
def test_rows_on_a_clustering(seed, name):
    problem = mkm.MMC(blobs(seed, 0, 7), 30, gamma=1, balance=3)
    model, best = mkm.build(problem, name), mkm.solve(problem).point.labels
    model.mine = pyo.Constraint(range(1, 4), rule=lambda m, j: m.y[j] == -int(best[j] * best[0]))
    optimum = mmc_optimum(problem, lambda y: all(y[j] == -best[j] * best[0] for j in range(1, 4)))
    solution = mkm.solve(model)
    assert (solution.status, solution.objective) == ("optimal", near(optimum, 3e-4))


@pytest.mark.slow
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


@pytest.mark.parametrize("solver", [None, "scip"])
def test_a_model_put_together_from_two_of_ours_keeps_its_proof(solver):
    first, second = mkm.S3VM(blobs(1, 6, 3)), mkm.S3VM(blobs(2, 6, 3), c2=0.3)
    both = pyo.ConcreteModel()
    both.first, both.second = mkm.build(first, "paper"), mkm.build(second, "gdp-hull")
    both.first.loss.deactivate()
    both.second.loss.deactivate()
    both.far = pyo.Constraint(expr=both.first.b >= 60)
    both.further = pyo.Constraint(expr=both.second.b <= -70)
    both.total = pyo.Objective(expr=both.first.loss.expr + both.second.loss.expr)
    optimum = semi_optimum(first, lambda w, b: [b >= 60]) + semi_optimum(second, lambda w, b: [b <= -70])
    solution = mkm.solve(both, solver=solver)
    assert (solution.status, solution.objective, solution.classifier) == ("optimal", near(optimum), None)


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


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["highs", "scip", "clarabel", "ipopt", "scs"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e5), (1e-4, 0), (1e4, 0)])
def test_convex_models_on_badly_scaled_data(solver, scale, offset):
    data = blobs(3, 8)
    problem = mkm.SVM(mkm.from_arrays(data.x * scale + offset, data.y), 30, "linear")
    w, b = cp.Variable(2), cp.Variable()  # in the units of the clean data
    value = cp.sum_squares(w) / 2 / scale**2 + 30 * cp.sum(cp.pos(1 - cp.multiply(data.y, data.x @ w + b)))
    for rows in ([], [w[0] == 0]):
        model = mkm.build(problem)
        if rows:
            model.w[0].fix(0)
        try:
            solution = mkm.solve(model, solver=solver, time_limit=None if (scale, offset) == (1, 0) else 0.3)
        except mkm.SolverError as error:
            assert (scale, offset) != (1, 0) and "scale" in str(error)
            continue
        sound(solution, cp.Problem(cp.Minimize(value), rows).solve(solver="CLARABEL"))
        assert solution.status == "optimal" or (scale, offset) != (1, 0)


def test_a_python_callers_error_names_the_keyword(cli):
    with pytest.raises(mkm.InputError, match="`c` must be a positive number"):
        mkm.SVM(blobs(0, 6), c=-np.pi)
    assert "--c must be a positive number" in cli("solve", "svm", "iris", "--c", -1)[2]
