"""The classifier with nothing to set, and the graph kernel."""

import pickle

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine, make_classification, make_moons
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC
from support import near

import mkm_models as mkm
from mkm_models.api import make_problem
from mkm_models.clock import Clock
from mkm_models.data import Similarity
from mkm_models.estimators import AutoS3VMClassifier
from mkm_models.estimators.auto import classifier


def few_labels(y, count, seed=0):
    return np.where(np.random.default_rng(seed).permutation(len(y)) < count, y, -1)


def test_ten_digits_beside_scikit_learn():
    x, y = (part[:800] for part in load_digits(return_X_y=True))
    given = few_labels(y, 50)
    ours = (AutoS3VMClassifier().fit(x, given).transduction_ == y).mean()
    assert ours > (LabelSpreading("knn").fit(x, given).transduction_ == y).mean() - 0.01
    assert ours > SVC().fit(x[given >= 0], y[given >= 0]).score(x, y) + 0.05


def test_the_units_of_a_column_do_not_matter_and_new_rows_are_predicted():
    x, y = load_wine(return_X_y=True)
    given, units = np.where(np.arange(len(y)) % 12, -1, y), 10.0 ** np.arange(-6, 7)
    fitted = AutoS3VMClassifier().fit(x[::2], given[::2])
    other = pickle.loads(pickle.dumps(AutoS3VMClassifier().fit((x * units)[::2], given[::2])))
    assert fitted.predict_proba(x) == near(other.predict_proba(x * units)) and fitted.score(x[1::2], y[1::2]) > 0.85


def test_the_confidence_tells_how_often_it_is_right():
    x, y = make_classification(700, 8, flip_y=0.25, n_clusters_per_class=1, random_state=1)
    fitted = AutoS3VMClassifier().fit(x, few_labels(y, 150))
    confidence, right = fitted.predict_proba(x).max(axis=1), fitted.predict(x) == y
    assert confidence.mean() == near(right.mean(), 0.07)
    assert right[confidence > np.median(confidence)].mean() > right.mean()


def test_each_member_is_one_of_our_problems():
    x, y = make_moons(30, noise=0.1, random_state=0)
    fitted = AutoS3VMClassifier().fit(x, few_labels(y, 12))
    assert sum(member.weight for member in fitted.members_) == near(1)
    scores = sum(member.weight * member.solution.decision_function(member.points) for member in fitted.members_)
    assert np.corrcoef(scores, fitted.decision_function(x[fitted.rows_]))[0, 1] == near(1)
    best = mkm.solve(fitted.problem_)
    assert (fitted.solution_.status, best.status) == ("feasible", "optimal")
    assert best.objective - 1e-6 < fitted.solution_.objective < 1.2 * best.objective
    in_model = pyo.value(fitted.model_.loss)  # it holds the member's targets, and so has the best w for those
    assert best.objective - 1e-6 < in_model <= fitted.solution_.objective


@pytest.mark.slow
def test_wide_sparse_rows_are_never_made_dense():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    words = rng.integers(0, 150, (200, 20)) + 100 * y[:, None]
    narrow = sparse.csr_array((np.ones(4000), (np.repeat(np.arange(200), 20), words.ravel())))
    wide = sparse.hstack([narrow, sparse.csr_array((200, 5_000_000))], "csr")
    found, expected = (AutoS3VMClassifier().fit(x, few_labels(y, 20)) for x in (wide, narrow.toarray()))
    assert (found.transduction_ == y).mean() > 0.95
    assert found.decision_function(wide) == near(expected.decision_function(narrow.toarray()), 0.05)


def test_a_large_table_is_sampled_and_no_time_still_gives_labels(monkeypatch):
    monkeypatch.setattr(classifier, "MOST_ROWS", 300)
    x, y = make_moons(5000, noise=0.05, random_state=0)
    fitted = AutoS3VMClassifier(verbose=(said := []).append).fit(x, given := few_labels(y, 20))
    assert len(fitted.rows_) == 300 and (given[fitted.rows_] >= 0).sum() == 20
    assert (fitted.transduction_ == y).mean() > 0.98 and any("graph" in stage for stage in said)
    with pytest.warns(UserWarning, match="time limit"):
        assert (AutoS3VMClassifier(time_limit=0).fit(x, given).transduction_ == y).mean() > 0.7


def test_kernels_that_are_too_slow_for_the_time_limit_lose_their_vote(monkeypatch):
    monkeypatch.setattr(classifier, "MOST_ROWS", 200)
    monkeypatch.setattr(classifier.Clock, "allows", lambda clock, seconds: False)
    x, y = make_classification(2100, 6, random_state=0)
    given = few_labels(y, 12)
    assert len(AutoS3VMClassifier().fit(x, given).members_) > 1
    with pytest.warns(UserWarning, match="1 of its kernels"):
        fitted = AutoS3VMClassifier(time_limit=1e6).fit(x, given)
    assert [member.weight for member in fitted.members_] == near([1]) and sum(fitted.kernels_.values()) == near(1)


def test_a_new_point_takes_the_mean_of_its_neighbours_in_the_graph():
    rng = np.random.default_rng(1)
    points, new, weights = rng.normal(size=(30, 2)), rng.normal(size=(9, 2)), rng.normal(size=(30, 3))
    similarity = Similarity("graph", points, neighbours=4)
    nearest = NearestNeighbors(n_neighbors=4).fit(points).kneighbors(new)[1]
    expected = similarity.training()[nearest].mean(axis=1)
    assert similarity(new) == near(expected, 1e-9) and similarity.times(new, weights) == near(expected @ weights, 1e-9)


def test_a_time_limit_that_the_graph_kernel_alone_would_break_is_refused():
    points = np.random.default_rng(0).normal(size=(9000, 2))
    data = mkm.from_arrays(points, points[:, 0] > 0)
    few_labels = data.hide_labels(20)
    problems = [
        mkm.NMKM(data, k=5, kernel="graph"),
        mkm.MMC(data, kernel="graph"),
        mkm.S3VM(few_labels, kernel="graph"),
        mkm.L2S3VM(few_labels, kernel="graph"),
    ]
    for problem in problems:
        with pytest.raises(mkm.LimitError, match=r"9,000 rows.*time_limit"):
            mkm.solve(problem, time_limit=5)
    Similarity("graph", points[:500]).require_time(Clock(0))
    Similarity("rbf", points).require_time(Clock(0))


def test_the_graph_kernel_is_its_formula():
    x = scale(np.random.default_rng(0).normal(size=(40, 3)))
    graph = (graph := kneighbors_graph(x, 7).toarray()) + graph.T
    inverse = np.linalg.inv(1.03 * np.eye(40) - graph / np.sqrt(np.outer(graph.sum(0), graph.sum(0))))
    gram = mkm.SVM(mkm.from_arrays(x + 1e6, np.arange(40) % 2), kernel="graph").gram
    assert gram == near(inverse @ inverse / (inverse @ inverse).diagonal().mean(), 1e-9)


@pytest.mark.parametrize("model", ["nmkm", "svm", "rsvm", "smkm", "s3vm", "l2s3vm", "mmc"])
@pytest.mark.parametrize("kernel", [{"kernel": "graph"}, {"kernel": "rbf", "gamma": "median"}])
def test_every_kernel_model_predicts_new_rows_from_its_file(model, kernel, tmp_path):
    data, new = mkm.generate("circles", 100), mkm.generate("circles", 50, seed=1)
    options = {"nmkm": {"k": 30, "nonnegative": True}, "smkm": {"k": 5, "c": 0.5}}.get(model, {})
    data = data if model == "mmc" else data.hide_labels(88, 12)
    mkm.solve(make_problem(model, data, **kernel, **options)).save(tmp_path / "s.json")
    assert (mkm.Solution.load(tmp_path / "s.json").predict(new.x) == new.y).mean() > 0.95
