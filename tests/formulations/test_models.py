"""Each formulation against enumeration and CVXPY, on seeded data."""

import itertools
import pickle

import numpy as np
import pyomo.environ as pyo
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from support import MODELS, blobs, formulations, mkm_optimum, near, semi_optimum

import mkm_models as mkm
from mkm_models.standard import extract, worst_violations


@pytest.mark.parametrize("seed", range(6))
def test_maximum_k_min(seed):
    data, k = blobs(seed, 9), [1, 2, 3, 4, 7, 8][seed]
    similarity = rbf_kernel(data.x) - np.eye(9)
    cases = [(mkm.LMKM(data, k), mkm_optimum(data.x, data.y, k))]
    cases += [(mkm.NMKM(data, k, nonnegative=n), mkm_optimum(similarity * data.y, data.y, k, n)) for n in (False, True)]
    for problem, optimum in cases:
        default = mkm.solve(problem)
        assert (default.solver, default.objective, default.bound) == ("builtin", near(optimum), near(optimum))
        for name, formulation in formulations(problem.name).items():
            if not (name == "literal" and problem.only_nonnegative):
                solution = mkm.solve(problem, name)
                assert formulation.to_problem(solution.model_objective) == near(optimum, 1e-3)
                side = -1 if name == "literal" else 1
                assert solution.decision_function(data) == near(side * default.decision_function(data), 2e-3)


@pytest.mark.parametrize(("name", "side"), [("paper", 1), ("enumerated", 1), ("literal", -1)])
def test_the_models_own_variables_have_the_right_sign(name, side):
    data = blobs(0, 12)
    model = mkm.build(mkm.NMKM(data, k=3), name)
    mkm.solve(model)
    f = (rbf_kernel(data.x) - np.eye(12)) @ (np.array([a.value for a in model.a.values()]) * data.y) + model.b.value
    assert np.sort(side * data.y * f)[:3].sum() == near(-pyo.value(model.loss)) and pyo.value(model.loss) < -0.01


def semi_problem(seed):
    data = blobs(seed, 8, 5, scale=[1, 0.2, 8][seed % 3], duplicates=seed % 4 == 1)
    balance = [None, 1, None, 3][seed // 2 % 4]
    if seed % 2:
        return mkm.S3VM(data, 1.5, [0.3, 2][seed % 4 // 2], balance, norm=1 + (seed % 3 > 0))
    return mkm.SMKM(data, 0.9 if balance is None else 2, k=1 + seed // 2 % 4 if balance != 1 else 5, balance=balance)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 7, 8, 9, 10])
def test_semi_supervised(seed):
    problem = semi_problem(seed)
    optimum = semi_optimum(problem)
    for name, formulation in formulations(problem.name).items():
        solution = mkm.solve(problem, name, solver=["scip", "gurobi"][seed // 6])
        assert (name, solution.status, solution.objective) == (name, "optimal", near(optimum))
        assert (name, solution.model_objective) == (name, near(optimum, 2e-4))
        if formulation.encode:  # a warm start must be feasible, and have the same value
            formulation.encode(solution.model, problem, solution.point)
            form = extract(solution.model)
            assert max(worst_violations(form, form.point()).values()).amount < 1e-6
            assert form.value(form.point()) == near(optimum)


def test_the_one_norm_goes_to_highs():
    problem = mkm.S3VM(blobs(4, 8, 5), norm=1)
    for name in ("paper", "compact", "strong", "gdp-hull"):
        assert mkm.solve(problem, name, solver="highs").model_objective == near(semi_optimum(problem))


# Pinned, so that a change which weakens a formulation shows.
RELAXATIONS = {
    "smkm": {
        "paper": -3.5604,
        "enumerated": -3.5604,
        "compact": -2.8156,
        "strong": -2.6902,
        "gdp-bigm": -2.8156,
        "gdp-hull": -2.8156,
        "sos1": -np.inf,
        "indicator": -2.8156,
    },
}


def test_each_smkm_relaxation_keeps_its_value():
    problem = mkm.problem_of("smkm-wine-10-6")
    found = {formulation: mkm.inspect(problem, formulation).relaxation for formulation in formulations("smkm")}
    assert found == near(RELAXATIONS["smkm"], 1e-3)


# At the root the S3VM's relaxation is just the SVM of the labelled points, whatever M is: d = 1/2 costs nothing. So it
# is pinned where M counts, with each d_j held near the wrong label.
NEAR_WRONG = {"paper": 5.3827, "compact": 5.4925, "strong": 7.9617, "gdp-bigm": 5.4925, "gdp-hull": 5.4925}


@pytest.mark.parametrize("formulation", NEAR_WRONG)
def test_each_s3vm_relaxation_keeps_its_strength(formulation):
    problem = mkm.problem_of("s3vm-wine-10-6")
    wrong, supervised = -mkm.solve(problem).point.labels, mkm.solve(problem.with_parameters(c2=0)).objective

    def relaxation(model):
        for d, label in zip(model.d.values(), wrong):
            d.bounds = (0.5 + 0.47 * label,) * 2
        return mkm.inspect(model).relaxation

    value = relaxation(mkm.build(problem, formulation))
    assert value == near(NEAR_WRONG[formulation], 1e-3) and value > supervised + 0.1
    if formulation in ("paper", "compact", "gdp-bigm"):
        assert relaxation(mkm.build(problem.with_parameters(big_m=1e4), formulation)) == near(supervised)


@pytest.mark.parametrize("formulation", ["sos1", "indicator"])
def test_logic_alone_relaxes_to_the_supervised_svm(formulation):
    problem = mkm.problem_of("s3vm-wine-10-6")
    assert mkm.inspect(problem, formulation).relaxation == near(mkm.solve(problem.with_parameters(c2=0)).objective)


@pytest.mark.parametrize("size", [4, 5])
def test_l1_to_l3_admit_exactly_the_two_class_partitions(size):
    model = mkm.build(mkm.MMC(blobs(0, 0, size)), "cuts")
    matrices = np.array(list(itertools.product([-1, 1], repeat=len(model.m))))
    form = extract(model)
    points = np.zeros((len(matrices), form.size))
    points[:, [form.column[id(entry)] for entry in model.m.values()]] = matrices
    activity = (form.matrix @ points.T).T
    holds = (activity >= form.row_lower) & (activity <= form.row_upper)

    def admitted(families):
        rows = [row.parent_component().name in families for row in form.rows]
        return set(map(tuple, matrices[holds[:, rows].all(axis=1)]))

    labellings = [y for y in itertools.product([-1, 1], repeat=size) if abs(sum(y)) < size]
    partitions = {tuple(y[i] * y[j] for i, j in model.m) for y in labellings}
    assert admitted({"L1", "L2", "L3"}) == partitions and len(partitions) == 2 ** (size - 1) - 1
    for dropped in ("L1", "L2", "L3"):
        assert admitted({"L1", "L2", "L3"} - {dropped}) > partitions


@pytest.mark.parametrize("name", ["triangle", "sdp", "cuts"])
def test_clustering_names_its_families(name):
    model = mkm.build(mkm.MMC(blobs(0, 3, 3), without="L2"), name)
    assert [len(model.component(family)) for family in ("L1", "L3", "L4", "S1", "S2")] == [60, 6, 6, 3, 3]
    assert not model.L2.active
    one_class = mkm.from_arrays(blobs(0, 5).x, [1, 1, None, None, None])
    assert not hasattr(mkm.build(mkm.MMC(one_class), name), "S2")


@pytest.mark.parametrize(("name", "formulation"), [(m, f) for m in MODELS for f in formulations(m)])
def test_a_model_is_plain_documented_and_picklable(name, formulation):
    problem = MODELS[name](blobs(0, 4, 2), **({"k": 2} if name.endswith("mkm") else {}))
    model = mkm.build(problem, formulation)
    assert type(model) is pyo.ConcreteModel and model.origin.formulation.latex
    assert all(c.doc for c in model.component_objects((pyo.Var, pyo.Constraint, pyo.Objective), descend_into=False))
    copy = pickle.loads(pickle.dumps(model.clone()))
    assert copy.origin.formulation.name == formulation and extract(copy).digest == extract(model).digest
