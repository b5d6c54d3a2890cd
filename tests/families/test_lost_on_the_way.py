"""A bound is about the problem that was asked, not about a rounded or truncated one."""

import json
import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from small_trees import opened
from support import blobs, near

import mkm_models as mkm

X = np.round(blobs(5, 10).x * 32) / 32
SOME = [1, -1, 1, -1, *[None] * 6]


def test_a_linear_clustering_and_its_predictions_ignore_a_shift(tmp_path):
    plain, moved = (mkm.MMC(mkm.from_arrays(X + shift), 1, "linear") for shift in (0, 1e9))
    first, second = mkm.solve(plain), mkm.solve(moved, certificate=tmp_path / "p.json")
    assert (second.status, second.objective) == ("optimal", near(first.objective, 1e-7))
    assert second.decision_function(X + 1e9) == near(first.decision_function(X))
    assert mkm.check(moved, certificate=tmp_path / "p.json").solution.status == "optimal"


def test_a_precomputed_kernel_that_centring_would_ruin_proves_nothing():
    found = mkm.solve(mkm.MMC(mkm.from_arrays((X + 3e7) @ (X + 3e7).T), 1, "precomputed"))
    assert found.status == "feasible" and "rounding error in the kernel" in " ".join(found.warnings)
    assert found.bound <= mkm.solve(mkm.MMC(mkm.from_arrays(X), 1, "linear")).objective


def test_rbf_distances_keep_a_narrow_column_beside_a_wide_one():
    x = np.column_stack([1e9 * (np.arange(10) % 3), X[:, 1]])
    assert mkm.SVM(mkm.from_arrays(x, np.resize([1, -1], 10)), gamma=1).gram == near(np.exp(-(cdist(x, x) ** 2)), 1e-12)


@pytest.mark.parametrize("route", [{"method": "search"}, {"formulation": "sos1"}, {"formulation": "strong"}])
def test_a_dropped_eigenvalue_comes_off_the_bound(route):
    x = np.column_stack([2e6 * np.array([1, 1, -1, -1, 0, 0, 0, 0, 0, 0]), 2 * np.resize([1, -1], 10)])
    problem = mkm.SMKM(mkm.from_arrays(x @ x.T, SOME), c=0.5, k=2, kernel="precomputed")
    assert problem.features.shape[1] == 1  # the column that separates the classes is lost
    found = mkm.solve(problem, time_limit=10, **route)
    assert found.status == "feasible" and (found.bound is None or found.bound <= -2)  # the value of w = (0, 1)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("formulation", [None, "primal", "dual"])
def test_a_point_in_both_classes_leaves_no_hard_margin(kernel, formulation):
    data = mkm.from_arrays([[0.3, 1.7], [-1.1, 0.2], [2.2, 0.9], [0.3, 1.7]], [1, -1, 1, -1])
    assert mkm.solve(mkm.SVM(data, math.inf, kernel), formulation).status == "infeasible"


@pytest.mark.parametrize(
    ("x", "kernel"),
    [([[0], [0], [0], [1]], "rbf"), ([[-1], [0], [0], [1]], "linear"), ([[0], [1], [2], [9]], "linear")],
)
def test_a_clustering_with_no_hard_margin_is_infeasible(x, kernel):
    assert mkm.solve(mkm.MMC(mkm.from_arrays(x), math.inf, kernel, balance=0)).status == "infeasible"


def test_rounded_kernels_are_refused_by_that_name():
    kernel = np.exp(-0.05 * cdist(X, X) ** 2)
    with pytest.raises(mkm.InputError, match=r"eigenvalue -0\.0\d+\. Rounding"):
        mkm.solve(mkm.SVM(mkm.from_arrays(kernel.round(2), np.resize([1, -1], 10)), kernel="precomputed"))
    single = (2000 * X @ X.T / 3).astype(np.float32).astype(float)
    with pytest.raises(mkm.InputError, match="double precision"):
        mkm.solve(mkm.L2S3VM(mkm.from_arrays(single, SOME), 1e5, 1e5, "precomputed"))


def test_the_checker_sets_the_gap(cli, tmp_path):
    problem = ["mmc", "moons"]
    assert cli("solve", *problem, "--gap", 0.5, "--certificate", "c.json")[0] == 0
    code, found, _ = cli("check", *problem, "--certificate", "c.json", "--json")
    assert code == 1 and "--gap 0.5 accepts" in found["checks"][-1]["detail"]
    assert cli("check", *problem, "--certificate", "c.json", "--gap", 0.5, "--json")[1]["status"] == "optimal"


@pytest.mark.parametrize("damage", ["multiplier", "bias"])
def test_a_certificate_with_a_nan_or_a_bias_is_refused(damage, tmp_path):
    problem, path = mkm.MMC(mkm.from_arrays(X)), tmp_path / "c.json"
    mkm.solve(problem, certificate=path)
    record = opened(path)
    if damage == "multiplier":
        next(node for node in record["tree"] if node.get("multipliers"))["multipliers"][0] = math.nan
    else:
        record["point"]["bias"] = 0.5
    path.write_text(json.dumps(record))
    assert not mkm.check(problem, certificate=path).ok


def test_identical_rows_in_two_clusters_get_a_warning():
    found = mkm.solve(mkm.MMC(mkm.from_arrays([[1.0]] * 7 + [[3.0]])))
    assert "identical" in found.warnings[0] and "`balance`" in found.warnings[0]


def test_lack_of_memory_is_a_limit(monkeypatch):
    def no_room(self):
        raise MemoryError("Unable to allocate 9 GiB")

    monkeypatch.setattr(mkm.data.Similarity, "training", no_room)
    with pytest.raises(mkm.LimitError, match="9 GiB"):
        mkm.solve(mkm.MMC(mkm.from_arrays(X)))


@pytest.mark.parametrize(
    "make",
    [
        lambda data: mkm.SMKM(data, 0.1, "mean", k=20, kernel="rbf"),
        lambda data: mkm.L2S3VM(data),
        lambda data: mkm.NMKM(data.revealed(), 60),
    ],
)
def test_with_no_time_to_factor_the_kernel_the_answer_is_still_a_classifier(make, monkeypatch):
    monkeypatch.setattr(mkm.clock.Clock, "allows", lambda self, seconds: False)
    monkeypatch.setattr(np.linalg, "eigh", None)
    problem = make(mkm.read("wine").scale("standard").hide_labels(30))
    found = mkm.solve(problem, heuristic=problem.name != "nmkm", time_limit=1 if problem.name == "nmkm" else None)
    assert found.objective == near(problem.objective(found.point)) and found.train_accuracy > 0.85
