"""inspect, tune, reproduce and the instance library."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import MODELS, blobs, near, scip_reading

import mkm_models as mkm
from mkm_models.study import tuning
from mkm_models.study.tuning import folds_of

pytestmark = pytest.mark.usefixtures("one_worker")


def test_inspect_counts_by_family(cli, tmp_path):
    found = cli("inspect", "smkm", "smkm-wine-10-6", "--plot", "p.pdf", "--json")[1]
    assert (found["problem_class"], found["integers"], found["solvers"]) == ("MIQCP", 6, ["scip", "gurobi", "switch"])
    assert found["variables"] == {"w": 13, "b": 1, "eta": 10, "d": 6, "worst.s": 1, "worst.u": 12}
    assert found["rows"] == {"margin": 10, "worst.cover": 12, "norm": 1}
    x = np.linalg.norm(mkm.read("smkm-wine-10-6").x, axis=1)
    assert found["big_m"]["largest"] == near(2 * (x[mkm.read("smkm-wine-10-6").y == 0].max() + x.max() + 1))
    assert (tmp_path / "p.pdf").read_bytes().startswith(b"%PDF")
    assert "bad scaling" in cli("inspect", "smkm", "smkm-wine-10-6", "--big-m", 1e7)[2]
    assert cli("inspect", "nmkm", "wine", "--latex")[1].startswith("\\begin{aligned}")


def test_notebook_displays_escape_text():
    problem = mkm.LMKM(mkm.from_arrays(blobs(0, 6).x, ["<b>", "a"] * 3), 4)
    assert "&lt;b&gt;" in problem._repr_html_() and "optimal" in mkm.solve(problem)._repr_html_()
    assert "QCP" in mkm.inspect(problem)._repr_html_() and "sorting" in mkm.verify_lemmas([1], 1)._repr_html_()


def test_tuning_matches_scikit_learn_with_scaling_inside_the_folds():
    x, y = blobs(0, 40).x.copy(), blobs(0, 40).y
    x[0, 0] = 500  # a fold that scaled with this row would differ
    data = mkm.from_arrays(x, y).scale("standard")
    found = mkm.tune("svm", data, grid={"c": [0.3, 30]}, fixed={"gamma": 2}, folds=4)
    splits = [(np.setdiff1d(range(40), held), held) for held in folds_of(data, 4, 0)]
    theirs = [
        cross_val_score(make_pipeline(StandardScaler(), SVC(C=c, gamma=2)), x, y, cv=splits).mean() for c in (0.3, 30)
    ]
    assert found.table["accuracy"].tolist() == near(theirs) and all(y[held].sum() == 0 for _, held in splits)


def test_tuning_skips_unbounded_points_and_ignores_the_test_labels():
    data = mkm.read("wdbc").hide_labels(60, 0)
    flipped = replace(data, test=replace(data.test, y=-data.test.y, truth=-data.test.truth))
    first, second = (mkm.tune("lmkm", rows, folds=3) for rows in (data, flipped))
    assert first.table.equals(second.table) and first.solution.test_accuracy == near(1 - second.solution.test_accuracy)
    # The smaller class has 22 rows: six values of K exceed 44, and 43 is too large for a fold.
    assert (first.skipped, len(first.table)) == (7, 14) and first.solution.test_accuracy > 0.9


@pytest.mark.parametrize(
    ("model", "name", "axis"), [("smkm", "smkm-wine-20-30", "c=0.25,32"), ("mmc", "mmc-moons-4-14", "c=1,10")]
)
def test_tuning_on_the_command_line(cli, model, name, axis):
    fixed = ["--k", 4] if model == "smkm" else ["--gamma", 2]
    code, found, _ = cli("tune", model, name, *fixed, "--grid", axis, "--folds", 2, "-o", "s.json", "--json")
    assert (code, found["status"], found["skipped"]) == (0, "optimal", int(model == "smkm"))


@pytest.mark.slow
def test_figure_1_shows_what_the_paper_says(cli, tmp_path):
    rows = cli("reproduce", "mkm-fig1", "--quick", "--json")[1]["table"]
    hard, two, four, everything = (float(row["tilt (degrees)"].split()[0]) for row in rows)
    assert hard == two > 2 * max(four, everything) and (tmp_path / "results" / "mkm-fig1-quick.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "case", "method", "low", "high"),
    [
        ("mkm-table2", "breast-cancer", "NMKM", 0.93, 1),
        ("mkm-fig2", "Cancer", "SMKM", 0.93, 1),
        ("mmc-table1", "Circles", "Maximum margin", 0, 0),
        ("mmc-table2", "HWD 1-7", "Maximum margin", 0, 0.15),
    ],
)
def test_a_quick_reproduction(cli, shared, monkeypatch, name, case, method, low, high):
    monkeypatch.setenv("MKM_DATA_DIR", str(shared / "data"))
    code, found, _ = cli("reproduce", name, "--quick", "--seeds", 1, "--json")
    assert code == 0 and low <= next(run[method] for run in found["runs"] if run["data"] == case) <= high
    assert all("paper" in " ".join(row) for row in found["table"])


def test_the_library_covers_every_model():
    library = mkm.instances().values()
    assert len(library) >= 30 and {instance.model for instance in library} == set(MODELS)
    assert {instance.difficulty for instance in library} == {"trivial", "easy", "hard", "open"}


@pytest.mark.slow
@pytest.mark.parametrize("name", mkm.instances())
def test_an_instance_has_its_stated_objective(name):
    instance = mkm.instances()[name]
    quick = instance.difficulty in ("trivial", "easy")
    solution = mkm.solve(mkm.problem_of(name), heuristic=not quick)
    assert solution.objective == near(instance.objective, 1e-4 if quick else 0.1)
    assert solution.objective > instance.objective - 1e-4 * max(1, abs(instance.objective)) and instance.credit


@pytest.mark.slow
def test_the_library_is_exported_with_its_optima(cli, tmp_path, monkeypatch):
    small = {name: entry for name, entry in mkm.instances().items() if entry.path.stat().st_size < 30_000}
    assert {entry.model for entry in small.values()} == {entry.model for entry in mkm.instances().values()}
    monkeypatch.setattr("mkm_models.study.library.instances", lambda: small)
    assert cli("instances", "--export", "lib")[0] == 0
    solu = [line.split() for line in (tmp_path / "lib" / "mkm-models.solu").read_text().splitlines()]
    assert {name for _, name, _ in solu} == {path.stem for path in (tmp_path / "lib").glob("*.lp")} == set(small)
    values = {name: float(value) for kind, name, value in solu if kind == "=opt="}
    for name in ("smkm-wine-10-6", "svm-wine-hard", "mmc-circles-12"):
        assert scip_reading(tmp_path / "lib" / f"{name}.lp").getObjVal() == near(values[name])


@pytest.mark.slow
def test_models_are_compared_by_accuracy_on_the_same_splits(cli):
    options = ["--labelled", 10, "--unlabelled", 30, "--kernel", "linear", "--c2", 0.1, "--sweep", "seed=1,2"]
    code, found, _ = cli("compare", "svm,s3vm", "wine", *options, "--json")
    assert code == 0 and [row["instance"] for row in found["accuracy"]] == ["wine, svm", "wine, s3vm"]
    for row in found["rows"]:
        data = mkm.read("wine").hide_labels(10, 30, row["data_seed"])
        own = mkm.solve(mkm.S3VM(data, c2=0.1) if row["model"] == "s3vm" else mkm.SVM(data, kernel="linear"))
        hidden = (own.predict(data) == data.truth)[data.y == 0].mean()
        assert (row["unlabelled_accuracy"], row["test_accuracy"]) == near((hidden, own.test_accuracy))


def test_tuning_that_runs_out_of_time_chooses_among_what_it_scored(monkeypatch):
    data, grid = blobs(0, 40), {"c": np.logspace(-2, 2, 9).tolist()}
    whole, real = mkm.tune("svm", data, grid=grid, fixed={"gamma": 1}, folds=2), tuning.Runner.__call__
    late = {"status": "hung", "note": tuning.OUT_OF_TIME}
    monkeypatch.setattr(
        tuning.Runner, "__call__", lambda self, tasks: real(self, tasks[:7]) + [late] * (len(tasks) - 7)
    )
    found = mkm.tune("svm", data, grid=grid, fixed={"gamma": 1}, folds=2, total_time=1000)
    assert found.untried == 6 and "6 of the 9" in found.solution.warnings[-1]
    assert len(found.table.merge(whole.table)) == 3 and found.table.c.max() > 100 * found.table.c.min()
    with pytest.raises(mkm.InputError, match="total_time"):
        mkm.tune("svm", data, total_time=1e-9)


def test_a_plot_shows_the_margin_the_support_vectors_and_the_errors():
    found = mkm.solve(mkm.SVM(data := blobs(0, 60), kernel="linear"))
    axes, peer = mkm.plot(found).axes[0], SVC(kernel="linear", tol=1e-8).fit(data.x, data.y)
    drawn = dict(zip(*axes.get_legend_handles_labels()[::-1]))
    assert len(drawn["support vector"].get_offsets()) == len(peer.support_) and "margin" in drawn
    assert len(drawn["wrong class"].get_offsets()) == (peer.predict(data.x) != data.y).sum() > 0
