import math

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.svm import SVC
from support import near

import mkm_models as mkm
from mkm_models.clock import Clock
from mkm_models.methods.numerics.separation import widest_margin

CLASSES = np.arange(60) % 2
NOISE = np.random.default_rng(0).normal(size=(60, 2))
METHODS = [{}, {"formulation": "primal", "solver": "clarabel"}, {"formulation": "dual", "solver": "clarabel"}]


def hard(x, y, kernel="linear", **options):
    return mkm.solve(mkm.SVM(mkm.from_arrays(x, y), c=math.inf, kernel=kernel), **options)


def test_raw_wdbc_is_separable():
    x, y = load_breast_cancer(return_X_y=True)
    solution = hard(x, y)
    assert (solution.status, solution.objective, solution.train_accuracy) == ("optimal", near(2.92126e8), 1)


@pytest.mark.slow
@pytest.mark.parametrize("options", METHODS)
def test_no_verdict_without_a_proof(options):
    tiny = np.column_stack([NOISE, 1e-8 * (2 * CLASSES - 1)])
    assert hard(tiny, CLASSES, **options).status != "infeasible"
    assert hard(*make_moons(120, noise=0.3, random_state=0), "rbf", **options).status != "infeasible"
    assert hard(tiny, CLASSES).objective == near(0.5e16)


@pytest.mark.parametrize("options", METHODS)
def test_verdicts_with_a_proof(options):
    cross = np.array([[0, 0], [2, 2], [0, 2], [2, 0]])
    for x, y, kernel in [
        (NOISE, CLASSES, "linear"),
        (NOISE, CLASSES, "poly"),
        (cross, [0, 0, 1, 1], "linear"),
        (NOISE[[0, 1, 2, 0]], [0, 1, 0, 1], "rbf"),
    ]:
        assert hard(x, y, kernel, **options).status == "infeasible"


@pytest.mark.parametrize("seed", range(8))
def test_the_active_set_method_matches_scikit_learn(seed):
    x = np.random.default_rng(seed).normal(size=(30, 2 + seed)).round(1)
    y = np.where(x[:, 0] > 0, 1.0, -1.0)
    x[:, 0] += 0.2 * y
    assert widest_margin(x, y, Clock())[0] == pytest.approx(
        SVC(C=1e6, kernel="linear", tol=1e-8).fit(x, y).coef_[0], abs=1e-3
    )
