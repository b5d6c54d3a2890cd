"""Parameters and their limits, and agreement with scikit-learn."""

import math

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from support import blobs, mkm_optimum, near, omega

import mkm_models as mkm


def test_eq17_with_unit_weights_is_knn():
    data, new = blobs(0, 40), blobs(0, 240).x[40:]
    classifier = mkm.NMKM(data, k=2, kernel="knn", neighbours=5).classifier(mkm.Point(np.ones(40)))
    assert (np.sign(classifier(new)) == KNeighborsClassifier(5).fit(data.x, data.y).predict(new)).all()


def test_eq17_with_the_equivalent_kernel_is_bayesian_regression():
    data = blobs(0, 20)
    design = np.c_[data.x, np.ones(20)]
    mean = design @ np.linalg.solve(design.T @ design + np.eye(3), design.T @ data.y)
    assert mkm.NMKM(data, k=2, kernel=mkm.equivalent_kernel).classifier(mkm.Point(np.ones(20)))(data.x) == near(mean)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("route", [(None, None), ("primal", "scip"), ("dual", "highs"), ("dual", "clarabel")])
def test_svm_agrees_with_svc(kernel, route):
    data, new = blobs(1, 30), blobs(1, 90).x
    theirs = SVC(C=2, kernel=kernel, gamma=0.5, coef0=1, tol=1e-8).fit(data.x, data.y)
    ours = mkm.solve(mkm.SVM(data, 2, kernel), route[0], solver=route[1])
    assert ours.status == "optimal" and ours.decision_function(new) == near(theirs.decision_function(new), 5e-3)
    assert route[0] is None or ours.model_objective == near(ours.objective, 2e-4)


def test_lmkm_at_k_one_is_the_hard_margin():
    data = mkm.read("wine")
    hard, linear = mkm.solve(mkm.SVM(data, math.inf, "linear")), mkm.solve(mkm.LMKM(data, 1))
    assert -linear.objective == near(1 / np.linalg.norm(hard.point.weights)) and hard.labels == linear.labels


@pytest.mark.parametrize("formulation", [None, "primal", "dual"])
def test_no_hard_margin_on_overlapping_classes(formulation):
    solution = mkm.solve(mkm.SVM(mkm.read("iris"), math.inf, "linear"), formulation)
    assert solution.status == "infeasible" and "finite `c`" in solution.warnings[0]


@pytest.mark.parametrize("kernel", ["linear", "poly", "knn", mkm.equivalent_kernel])
def test_every_similarity_and_its_precomputed_matrix(kernel):
    data = blobs(2, 24)
    problem = mkm.NMKM(data, k=10, kernel=kernel)
    matrix = problem.similarity.training()
    optimum = mkm_optimum((matrix - np.diag(matrix.diagonal())) * data.y, data.y, 10)
    assert mkm.solve(problem).objective == near(optimum)
    assert mkm.solve(mkm.NMKM(mkm.from_arrays(matrix, data.y), k=10, kernel="precomputed")).objective == near(optimum)


def test_a_precomputed_matrix_can_be_split():
    data = blobs(2, 40)
    direct = mkm.solve(mkm.NMKM(data.split(0.3), k=8, kernel="linear"))
    matrix = mkm.from_arrays(data.x @ data.x.T, data.y)
    given = mkm.solve(mkm.NMKM(matrix.split(0.3), k=8, kernel="precomputed"))
    assert given.decision_function(matrix) == near(direct.decision_function(data))


@pytest.mark.parametrize("c", [0.2, 5, math.inf])
def test_omega_is_its_definition(c):
    data = blobs(3, 11)
    problem = mkm.MMC(data, c, gamma=1.5)
    assert problem.objective(problem.point_with(data.y)) == near(omega(data.x, 1.5, c)(data.y), 1e-6)


ONE_CLASS = mkm.from_arrays(np.eye(4), [1, 1, None, None])
REFUSALS = [
    (lambda: mkm.NMKM(blobs(0, 9), k=9), "largest K that works is 8"),
    (lambda: mkm.LMKM(blobs(0, 9), k=0), "from 1 to 8"),
    (lambda: mkm.NMKM(blobs(0, 9), k=2.5), "whole number"),
    (lambda: mkm.NMKM(blobs(0, 9), k=2, gamma=-1), "gamma"),
    (lambda: mkm.NMKM(blobs(0, 9), k=2, kernel="precomputed"), "one column for each"),
    (lambda: mkm.NMKM(ONE_CLASS, k=1), "only one class"),
    (lambda: mkm.build(mkm.NMKM(blobs(0, 9), k=2, nonnegative=True), "literal"), "no mirror image"),
    (lambda: mkm.solve(mkm.SVM(blobs(0, 9), kernel="knn")), "positive semidefinite"),
    (lambda: mkm.SMKM(blobs(0, 8, 9), 1, k=5), "largest K that works is 4 .* largest C that works at this K is 0.8"),
    (lambda: mkm.SMKM(blobs(0, 8, 3), 0.1, k=4), "from 1 to 3"),
    (lambda: mkm.SMKM(blobs(0, 8, 5), k=2, balance=0), "smallest balance that works is 1"),
    (lambda: mkm.S3VM(ONE_CLASS), "only one class"),
    (lambda: mkm.S3VM(blobs(0, 8)), "needs unlabelled rows"),
    (lambda: mkm.S3VM(blobs(0, 8, 2), c1=math.nan), "positive number"),
    (lambda: mkm.S3VM(blobs(0, 8, 2), big_m="large"), "global, per-row"),
    (lambda: mkm.build(mkm.SMKM(blobs(0, 8, 2), k=1, big_m="per-row")), "one M for all rows"),
    (lambda: mkm.solve(mkm.SMKM(blobs(0, 8, 2), k=1, big_m=50), "strong"), "takes no `big_m`"),
    (lambda: mkm.MMC(blobs(0, 0, 7), balance=0), "N = 7 is odd"),
    (lambda: mkm.MMC(mkm.from_arrays(np.eye(6), [1] * 5 + [None]), balance=2), "smallest that works is 4"),
    (lambda: mkm.MMC(blobs(0, 0, 6), without="L9"), "L1, L2"),
    (lambda: mkm.build(mkm.MMC(blobs(0, 0, 400))), "triangle rows.*triangles='lazy'"),
    (lambda: mkm.solve(mkm.MMC(blobs(0, 0, 700)), "sdp"), "MKM_MAX_PSD"),
    (lambda: mkm.solve(mkm.NMKM(blobs(0, 20_000), k=2)), "MKM_MAX_CELLS"),
    (lambda: mkm.build(mkm.NMKM(blobs(0, 11_000), k=2)), "MKM_MAX_NONZEROS"),
    (lambda: mkm.build(mkm.NMKM(blobs(0, 90), k=40), "enumerated"), "MKM_MAX_SUBSETS"),
]


@pytest.mark.parametrize(("attempt", "message"), REFUSALS)
def test_a_refusal_names_the_cause(attempt, message):
    with pytest.raises(mkm.InputError, match=message):
        attempt()


def test_the_limits_themselves_work():
    assert mkm.solve(mkm.NMKM(blobs(0, 9), k=8)).status == "optimal"
    assert mkm.solve(mkm.SMKM(blobs(0, 6, 30), 0.1, k=30), heuristic=True).status == "feasible"  # 0.1 * 30 > 3


def test_an_unbounded_smkm_with_a_given_m_is_an_artefact():
    solution = mkm.solve(mkm.SMKM(blobs(0, 4, 6), 2, k=4, big_m=100))
    assert (solution.status, solution.bound) == ("feasible", None) and "artefact" in " ".join(solution.warnings)


def test_a_limit_can_be_overridden(monkeypatch):
    monkeypatch.setenv("MKM_MAX_NONZEROS", "50")
    with pytest.raises(mkm.LimitError, match="the limit is 50"):
        mkm.build(mkm.NMKM(blobs(0, 10), k=2))


def test_degenerate_optima_are_explained():
    assert "collapsed" in mkm.solve(mkm.LMKM(mkm.read("iris"), k=1)).warnings[0]
    assert "`balance=1`" in mkm.solve(mkm.S3VM(blobs(0, 4, 10), c1=0.01, c2=5)).warnings[0]
