"""The robust SVM and the K-Min that skips its outliers, against enumeration and Brooks's published values."""

import enumeration
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunct
from support import blobs, formulations, near, semi_optimum

import mkm_models as mkm


def robust_optimum(problem):
    kernel = {} if problem.linear else {"gamma": problem.gamma}
    return enumeration.robust_optimum(problem.data, {"c": problem.c, "loss": problem.loss, **kernel})


def case(seed):
    """On a grid, so with ties and duplicates; at the least C the optimum is w = 0."""
    rng = np.random.default_rng(seed)
    y = np.resize([-1, 1], 8)
    x = rng.normal(size=(8, rng.integers(1, 4))) + 0.5 * y[:, None]
    x = (np.round(x) if seed % 3 == 0 else x) + rng.choice([0, 100])
    data = mkm.from_arrays(x, y, sample_weight=rng.uniform(0.5, 3, 8) if seed % 5 == 4 else None)
    kernel = "rbf" if seed % 7 == 5 else "linear"
    return mkm.RSVM(data, rng.choice([0.01, 0.5, 3, 100]), ["ramp", "step"][seed % 2], kernel, 0.5)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.slow
def test_every_method_and_formulation_matches_enumeration(seed, tmp_path):
    problem = case(seed)
    optimum = robust_optimum(problem)
    for method in ["cores", "boxes"][: 1 + problem.linear]:
        found = mkm.solve(problem, method=method, certificate=tmp_path / "c.json", techniques={"start": seed % 4 < 2})
        assert (method, found.status, found.objective) == (method, "optimal", near(optimum))
        assert found.bound <= optimum + 1e-6 and mkm.check(problem, certificate=tmp_path / "c.json").ok
    margins = problem.data.y * found.decision_function(problem.data)
    assert found.outliers == np.flatnonzero(margins < 1 if problem.is_step else margins <= -1).tolist()
    for name in formulations("rsvm") if seed < 8 else ():
        found = mkm.solve(problem, name)
        assert (name, found.status, found.objective) == (name, "optimal", near(optimum))
    assert mkm.solve(problem, heuristic=True).objective > optimum - 1e-6


@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_an_optimum_at_zero(loss):
    problem = mkm.RSVM(mkm.from_arrays([[0, 0], [1, 1], [1, 0], [0, 1], [0.5, 0.5]], [1, 1, -1, -1, 1]), 0.01, loss)
    for way in ({"method": "boxes"}, {"method": "cores"}, {"formulation": "paper"}):
        found = mkm.solve(problem, gap=1e-6, **way)
        assert (found.status, found.objective) == ("optimal", near(robust_optimum(problem), 1e-6))
        assert (
            found.point.weights == near(0, 2e-3 if problem.is_step else 2e-2) and "a whole class" in found.warnings[0]
        )


@pytest.mark.parametrize("seed", range(6))
def test_the_two_methods_agree_beyond_enumeration(seed):
    problem = mkm.RSVM(mkm.generate("outliers", 50, seed=seed, features=2 + seed % 3), 10.0 ** (seed - 2), "step")
    boxes, cores = (mkm.solve(problem, method=method) for method in ("boxes", "cores"))
    assert (boxes.status, cores.status, boxes.objective) == ("optimal", "optimal", near(cores.objective))


def test_far_outliers_are_given_up_and_do_not_move_the_boundary():
    clean = blobs(0, 60)
    x, y = np.vstack([clean.x, clean.x[clean.y > 0][:6] + 30]), np.r_[clean.y, [-1] * 6]
    plain, found = mkm.solve(mkm.RSVM(clean)), mkm.solve(mkm.RSVM(mkm.from_arrays(x, y)))
    assert set(range(60, 66)) <= set(found.outliers) and (found.predict(clean.x) == plain.predict(clean.x)).all()
    assert mkm.solve(mkm.SVM(mkm.from_arrays(x, y), kernel="linear")).train_accuracy < found.train_accuracy - 0.1


@pytest.mark.parametrize("formulation", ["paper", "gdp"])
def test_each_m_is_just_enough_for_the_worst_classifier(formulation):
    """With every point given up, the (w, b) in the ranges that is worst for a point meets its row with no slack."""
    data = blobs(0, 6)
    model = mkm.build(mkm.RSVM(data, 3, "step"), formulation)
    ranges = model.origin.bounds
    for variable in model.component_data_objects(pyo.Var, descend_into=(pyo.Block, Disjunct)):
        if variable.is_binary():
            variable.set_value(0 if variable.name.startswith("kept") else 1)
    inequalities = [row for row in model.component_data_objects(pyo.Constraint, active=True) if not row.equality]
    for point, label in zip(data.x - data.x.mean(axis=0), data.y):
        worst = -label * np.sqrt(2 * ranges.cutoff) * point / np.linalg.norm(point)
        model.w.set_values(dict(enumerate(worst)))
        model.b.set_value(-label * ranges.high[-1])
        assert min(row.slack() for row in inequalities) == near(0, 1e-3)


@pytest.mark.parametrize("counts", ["20\n2\n", ""])
def test_brookss_layouts_have_the_label_first(counts, tmp_path):
    data = blobs(0, 20)
    (tmp_path / "rows").write_text(counts + "".join(f"{y} {a} {b}\n" for y, (a, b) in zip(data.y, data.x)))
    found = mkm.read(tmp_path / "rows")
    assert (found.y == data.y).all() and (found.x == data.x).all()


@pytest.mark.slow
def test_the_reference_values_of_the_ramp_loss(shared):
    folder = shared / "data" / "brooks"
    for row in pd.read_csv(folder / "ramp.csv").query("boxes < 5000").itertuples():
        found = mkm.solve(mkm.RSVM(mkm.read(folder / row.file), row.C))
        assert (row.file, found.status, found.objective) == (row.file, "optimal", near(row.objective, 2e-4))


@pytest.mark.slow
def test_the_published_bounds_with_two_features(shared):
    folder = shared / "data" / "brooks"
    for row in pd.read_csv(folder / "published.csv").query("fold == 1 and features == 2 and rows > 100").itertuples():
        found = mkm.solve(mkm.RSVM(mkm.read(folder / row.file), row.C, "step"))
        assert found.status == "optimal" and row.best_lb * 0.9998 <= found.objective <= row.best_ub * 1.0002


@pytest.mark.parametrize("seed", range(8))
def test_boxes_solve_the_linear_s3vm(seed, tmp_path):
    data = blobs(seed, 6, 6, 1 + seed % 3, duplicates=seed % 2)
    problem = mkm.S3VM(data, [0.3, 10][seed % 2], [0, 0.1, 1, 20][seed % 4])
    found = mkm.solve(problem, method="boxes", certificate=tmp_path / "c.json")
    assert (found.status, found.objective) == ("optimal", near(semi_optimum(problem)))
    assert mkm.check(problem, certificate=tmp_path / "c.json").ok


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.slow
def test_skipping_matches_enumeration(seed, tmp_path):
    data, skip = blobs(seed, 10, features=1 + seed % 3, duplicates=seed % 3 == 0), 1 + seed % 2
    problem = mkm.LMKM(data, skip + 1 + seed % 4, skip=skip)
    optimum = enumeration.skipping_optimum(data, {"k": problem.k, "skip": skip})
    for way in ({"method": "boxes", "certificate": tmp_path / "c.json"}, {"formulation": "paper"}):
        found = mkm.solve(problem, **way)
        assert (found.status, found.objective) == ("optimal", near(optimum)) and len(found.outliers) == skip
    assert mkm.check(problem, certificate=tmp_path / "c.json").ok


def test_refusals_name_the_cause(cli):
    assert "ramp or step" in cli("solve", "rsvm", "iris", "--loss", "hinge")[2]
    assert "linear kernel" in cli("solve", "rsvm", "iris", "--kernel", "rbf", "--method", "boxes")[2]
    assert "K must be above 5" in cli("solve", "lmkm", "iris", "--k", 5, "--skip", 5)[2]
