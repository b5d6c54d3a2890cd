"""Changes to the data that leave the optimum alone, or move it in a known way, never lead to a false bound.

MKM_CAMPAIGN=3000 runs so many seeds in place of the few that CI runs.
"""

import os

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import FAMILIES, near

import mkm_models as mkm
from mkm_models.api import make_problem

OPTIONS = {
    "nmkm": {"k": 4},
    "lmkm": {"k": 4},
    "svm": {"c": 2.0},
    "rsvm": {"c": 2.0},
    "smkm": {"c": 0.5, "k": 2},
    "s3vm": {"c1": 2.0, "c2": 0.5},
    "l2s3vm": {"c1": 2.0, "c2": 0.5},
    "mmc": {"c": 2.0, "balance": 4},
}
CHANGES = ["shift", "column", "precomputed", "repeat", "reorder"]


def kernel_of(x, kernel):
    if kernel == "rbf":
        return np.exp(-0.5 * cdist(x, x, "sqeuclidean"))
    return x @ x.T if kernel == "linear" else (0.5 * x @ x.T + 1) ** 3


def problem_on(model, x, y, kernel, options, precomputed=False):
    if model == "lmkm":
        return make_problem(model, mkm.from_arrays(x, y), **options)
    if precomputed:
        return make_problem(model, mkm.from_arrays(kernel_of(x, kernel), y), kernel="precomputed", **options)
    return make_problem(model, mkm.from_arrays(x, y), kernel=kernel, gamma=0.5, **options)


def doubled(model, options):
    """The options under which each row twice gives a known multiple of the value, and that multiple."""
    if "k" in options:
        return options | {"k": 2 * options["k"]}, 2
    return {name: 2 * value if name == "balance" else value / 2 for name, value in options.items()}, 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(int(os.environ.get("MKM_CAMPAIGN", 80))))
@pytest.mark.slow
def test_no_bound_is_above_a_known_value(seed, record_property):
    rng, model = np.random.default_rng(seed), list(OPTIONS)[seed % len(OPTIONS)]
    change = CHANGES[seed // len(OPTIONS) % len(CHANGES)]
    kernel = "linear" if model == "lmkm" else str(rng.choice(["linear", "rbf", "poly"]))
    y = np.resize([-1.0, 1.0], 8)
    x = np.round(64 * (rng.normal(size=(8, 2)) + 0.7 * y[:, None])) / 64  # so that a shift is exact
    y[{"mmc": 0, "smkm": 4, "s3vm": 4, "l2s3vm": 4}.get(model, 8) :] = np.nan
    options = OPTIONS[model]
    if change == "shift" and (kernel == "poly" or model in ("nmkm", "l2s3vm")):
        kernel = "rbf"
    if change == "column" and (kernel == "poly" or model == "nmkm"):
        kernel = "rbf"
    if change == "repeat" and model == "nmkm":  # a point's own copy would count in its margin
        change = "reorder"
    known = mkm.solve(problem_on(model, x, y, kernel, options))
    assert known.status == "optimal"
    value, is_optimum, size, precomputed = known.objective, True, 1, change == "precomputed"
    if change == "shift":
        size = 10.0 ** rng.integers(1, 10)
        x, precomputed = x + size, rng.random() < 0.25 and size < 1e5  # beyond it, the products are another kernel
    elif change == "column":
        size = 10.0 ** rng.integers(1, 9)
        x[:, 0] = np.round(x[:, 0]) if kernel == "rbf" else x[:, 0]
        value = mkm.solve(problem_on(model, x, y, kernel, options)).objective
        x, precomputed = x * [size, 1], rng.random() < 0.3
        if kernel == "rbf":
            value = mkm.solve(problem_on(model, x, y, kernel, options, precomputed=True)).objective
        is_optimum = kernel == "rbf"  # and otherwise w_1 / size is as good as w_1 was
    elif change == "repeat":
        options, factor = doubled(model, options)
        x, y, value, is_optimum = np.tile(x, (2, 1)), np.tile(y, 2), factor * value, model not in ("mmc", "l2s3vm")
    elif change == "reorder":
        order = rng.permutation(8)
        x, y = x[order], y[order]
    exact = [f.name for f in FAMILIES[model].formulations.values() if f.exact and f.name != "enumerated"]
    formulation = str(rng.choice(exact)) if rng.random() < 0.4 and change != "repeat" else None
    formulation = "compact" if formulation == "qcqp" else formulation  # whose spatial branching can take minutes
    well_scaled = size <= 10
    try:
        found = mkm.solve(problem_on(model, x, y, kernel, options, precomputed), formulation, time_limit=20)
    except mkm.MKMError as error:
        record_property("outcome", "refused")
        assert not well_scaled and "scale" in str(error)
        return
    record_property("outcome", found.status)
    assert found.status == "optimal" or not well_scaled, found.warnings
    assert found.status not in ("infeasible", "unbounded")
    assert found.bound is None or found.bound <= value + 2e-5 * max(1, abs(value))
    assert not (is_optimum and found.status == "optimal") or found.objective == near(value, 3e-4)
