"""Calls that are easily made get an answer, or a message that helps."""

import numpy as np
import pytest
import sklearn
import toys
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import blobs, near

import mkm_models as mkm
from mkm_models.cli import terminal
from mkm_models.estimators import MaxMarginClustering, NMKMClassifier, S3VMClassifier


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
def test_rows_that_are_scaled_already_get_a_warning(scaling, recwarn):
    data = mkm.from_arrays(blobs(0, 40, features=3).x / 20 + 3, blobs(0, 40).y).scale(scaling)
    solution = mkm.solve(mkm.SVM(data))
    assert (solution.predict(data.raw) == solution.predict(data)).all() and not recwarn
    for rows in (data.x, data.x[:5]):
        with pytest.warns(UserWarning, match="scaled already"):
            solution.predict(rows)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_none_and_nan_are_unlabelled_among_words(gap):
    data = blobs(0, 12)
    words = [gap if at > 5 else "yes" if label > 0 else "no" for at, label in enumerate(data.y)]
    fitted, coded = S3VMClassifier().fit(data.x, words), S3VMClassifier().fit(data.x, [0, 1] * 3 + [-1] * 6)
    assert fitted.classes_.tolist() == ["no", "yes"] and fitted.coef_ == near(coded.coef_)
    assert fitted.score(data.x, words) == coded.score(data.x, [0, 1] * 3 + [-1] * 6)


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_compare_takes_a_model_and_a_parameter_no_array():
    model, optimum = toys.milp()
    assert mkm.compare(model, solvers=["highs", "scip"])["objective"].tolist() == near([optimum] * 2)
    with pytest.raises(mkm.InputError, match="`c` takes one value"):
        mkm.SVM(blobs(0, 4), c=np.array([1.0, 2.0]))


def test_three_classes_point_to_the_estimators_and_a_pipeline_scores_a_clustering():
    x = blobs(0, 12).x
    with pytest.raises(AttributeError, match="estimators_"):
        _ = NMKMClassifier().fit(x, np.arange(12) % 3).model_
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(StandardScaler(), MaxMarginClustering()).fit(x).score(x) <= 0


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_messages_on_the_command_line(cli):
    assert "The instance wine brings --k" in cli("solve", "nmkm", "wine", "--labelled", 6)[2]
    assert "bool" not in cli("solve", "--help")[1]
    lines = cli("tune", "lmkm", "iris", "--folds", 2)[1].splitlines()
    chosen = next(line for line in lines if line.endswith("*")).split()[0]
    assert any(f"(k={chosen})" in line for line in lines)


def test_a_narrow_screen_splits_no_cell(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "WIDTH_OF_PIPE", 40)
    cells = ["compact", "scip", "optimal", "1.52639", "1.52631", "0.000123", "123456", "0.0412"]
    terminal.table([f"column {at}" for at in range(len(cells))], [cells])
    shown = capsys.readouterr().out
    assert set(cells) <= set(shown.split()) and max(map(len, shown.splitlines())) <= 40


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_a_sweep_has_no_empty_panel_and_no_negative_axis():
    runs = mkm.compare(mkm.SVM(blobs(0, 30)), methods=["dual"], sweep={"c": [0.01, 1, 1000]})
    panels = mkm.plot_sweep(runs, "c").axes
    assert len(panels) == 2 and panels[0].get_ylim()[0] > 0
