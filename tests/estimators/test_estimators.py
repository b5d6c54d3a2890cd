import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import estimator_checks_generator
from support import FAMILIES, blobs, near

import mkm_models as mkm
from mkm_models import estimators
from mkm_models.estimators import MaxMarginClustering, S3VMClassifier, SMKMClassifier

EVERY = [getattr(estimators, name) for name in estimators.__all__]
CLASSIFIERS = [kind for kind in EVERY if kind not in (MaxMarginClustering, estimators.AutoS3VMClassifier)]
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.slow
@pytest.mark.parametrize("kind", EVERY)
def test_scikit_learns_checks(kind):
    """Two of them fit once for each sparse format. Most estimators share the line that makes those dense."""
    estimator = kind(heuristic=True) if kind is MaxMarginClustering else kind()
    checks = {check.func.__name__: check for _, check in estimator_checks_generator(estimator)}
    del checks["check_array_api_input"]  # scikit-learn skips it unless SciPy is started for it
    if kind not in (estimators.LinearMKMClassifier, estimators.AutoS3VMClassifier):
        del checks["check_estimator_sparse_array"], checks["check_estimator_sparse_matrix"]
    assert len(checks) > 35
    for check in checks.values():
        check(clone(estimator))


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_pipelines_searches_and_many_classes(kind):
    data = blobs(0, 60, features=4)
    semi = kind.semi_supervised
    y = np.where(semi & (np.arange(60) >= 48), -1, data.y > 0)
    name = f"{kind.__name__.lower()}__{next(key for key in ('c2', 'k', 'c') if key in kind().get_params())}"
    search = GridSearchCV(make_pipeline(StandardScaler(), kind()), {name: [0.5, 0.9]}, cv=3).fit(data.x, y)
    copy = pickle.loads(pickle.dumps(search))
    assert search.best_score_ > 0.8 and (copy.predict(data.x) == search.predict(data.x)).all()
    fitted = copy.best_estimator_[-1]
    assert isinstance(fitted.model_, pyo.ConcreteModel) and fitted.solution_.status == "optimal"
    x, species = load_iris(return_X_y=True)
    assert make_pipeline(StandardScaler(), OneVsRestClassifier(kind())).fit(x, species).score(x, species) > 0.8


@pytest.mark.parametrize("kind", [SMKMClassifier, S3VMClassifier])
def test_minus_one_is_unlabelled_only_beside_two_classes(kind):
    data = blobs(0, 20)
    with pytest.warns(UserWarning, match="-1 is taken as a class"):
        assert kind().fit(data.x, data.y).classes_.tolist() == [-1, 1]
    words = np.array(["no", "yes"] * 7 + [-1] * 6, dtype=object)
    fitted = kind().fit(data.x, words)
    assert len(fitted.problem_.unlabelled) == 6 and set(fitted.transduction_) == {"no", "yes"}


def test_clustering_with_some_labels():
    x, y = make_circles(40, factor=0.3, noise=0.05, random_state=0)
    for truth in (y, 1 - y):
        fitted = MaxMarginClustering().fit(x, labels=np.where(np.arange(40) < 6, truth, -1))
        assert (fitted.labels_ == truth).all() and (fitted.predict(1.02 * x) == truth).all()


@pytest.mark.parametrize("kind", [SMKMClassifier, S3VMClassifier, estimators.L2S3VMClassifier])
def test_three_classes_keep_their_unlabelled_rows(kind):
    x, species = load_iris(return_X_y=True)
    x, hidden = StandardScaler().fit_transform(x), np.arange(150) % 3 > 0
    more = {"c2": 0.05} if kind is S3VMClassifier else {}
    fitted = kind(heuristic=True, random_state=np.random.RandomState(0), **more)
    fitted.fit(sparse.csr_array(x), np.where(hidden, -1, species))
    assert [len(each.problem_.unlabelled) for each in fitted.estimators_] == [100] * 3
    assert (fitted.transduction_ == species).mean() > 0.75 and (fitted.predict(x) == fitted.transduction_)[hidden].all()


def test_a_kernel_s3vm_is_proven_and_follows_the_rings():
    x, y = make_circles(300, factor=0.3, noise=0.05, random_state=0)
    fitted = S3VMClassifier(10, 10, kernel="rbf", gamma=4).fit(x, np.where(np.arange(300) < 12, y, -1))
    assert fitted.solution_.status == "optimal" and (fitted.predict(1.02 * x) == y).all()
    clusters = MaxMarginClustering(gamma=3).fit(sparse.csr_array(x))
    assert clusters.solution_.status == "optimal" and (clusters.labels_ == y).mean() in (0, 1)


def three_and_eight():
    x, digit = load_digits(return_X_y=True)
    return x[np.isin(digit, (3, 8))], 1 * (digit[np.isin(digit, (3, 8))] == 8)


@pytest.mark.parametrize(
    ("estimator", "scaled"),
    [(estimators.NMKMClassifier(), False), *((S3VMClassifier(kernel="rbf", heuristic=True), z) for z in (False, True))],
)
def test_a_useless_default_is_fitted_again(estimator, scaled):
    x, y = shuffle(*three_and_eight(), random_state=0)
    x, rows = StandardScaler().fit_transform(x) if scaled else x / 16, slice(None if estimator.semi_supervised else 20)
    with pytest.warns(UserWarning, match="fitted again with .*gamma"):
        estimator.fit(x[rows], np.where(np.arange(len(y)) < 20, y, -1)[rows])
    assert estimator.score(x, y) > 0.8 and estimator.gamma is None
    assert estimator.problem_.gamma == estimator.chosen_["gamma"]


def test_what_the_user_set_and_a_sound_answer_are_kept():
    x, y = three_and_eight()
    given = np.where(np.arange(len(y)) < 20, y, -1)
    with pytest.warns(UserWarning, match="one class"):
        assert not S3VMClassifier(kernel="rbf", gamma=1, balance="100%", heuristic=True).fit(x, given).chosen_
    data = blobs(0, 30)
    fitted = estimators.NMKMClassifier().fit(data.x, data.y)
    assert not fitted.chosen_ and fitted.solution_.objective == near(mkm.solve(mkm.NMKM(data, 15)).objective)


def test_knowledge_reaches_the_problem():
    data, weights, links = blobs(1, 6, 6), np.linspace(0.5, 2, 12), [(6, 7, "same"), (8, 10, "different")]
    fitted = S3VMClassifier(positives=2, class_weight={"a": 3}).fit(data.x, [*"ababab", *[None] * 6], weights, links)
    weighted = mkm.from_arrays(data.x, np.where(data.y, data.y, np.nan), sample_weight=weights)
    found = mkm.solve(mkm.S3VM(weighted, positives=2, class_weight={-1: 3}, links=links), "compact")
    assert fitted.solution_.objective == near(found.objective) and (fitted.transduction_[6:] == "b").sum() == 2
    clusters = MaxMarginClustering().fit(data.x, links=links, sample_weight=weights).labels_
    assert clusters[6] == clusters[7] and clusters[8] != clusters[10]


def test_the_robust_classifier_lists_its_outliers():
    data = mkm.generate("outliers", 100)
    fitted = estimators.RobustSVMClassifier().fit(data.x, data.y)
    assert set(np.flatnonzero(data.x[:, 0] > 5)) <= set(fitted.outliers_) and fitted.score(data.x, data.y) > 0.8


def rings():
    angles, y = np.linspace(0, 2 * np.pi, 120, endpoint=False), np.arange(120) % 3
    return np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + 2 * y[:, None]), y


@pytest.mark.parametrize(
    ("data", "least"), [(make_blobs(90, random_state=8), 0.99), (rings(), 0.99), (load_iris(return_X_y=True), 0.7)]
)
def test_three_clusters(data, least):
    fitted = MaxMarginClustering(n_clusters=3).fit(data[0])
    assert (
        adjusted_rand_score(data[1], fitted.labels_) > least
        and (fitted.predict(data[0]) == fitted.labels_).mean() > 0.97
    )
    assert [split.solution_.status for split in fitted.estimators_] == ["optimal"] * 2


@pytest.mark.parametrize("pair", [(2, 8), (5, 6), (7, 9)])
def test_the_default_nmkm_is_near_svc(pair):
    x, digit = load_digits(return_X_y=True)
    x, y = x[np.isin(digit, pair)] / 16, digit[np.isin(digit, pair)]
    for seed in range(4):
        known, _, labels, _ = train_test_split(x, y, train_size=24, stratify=y, random_state=seed)
        assert estimators.NMKMClassifier().fit(known, labels).score(x, y) > SVC().fit(known, labels).score(x, y) - 0.1


@pytest.mark.parametrize("kind", [estimators.NMKMClassifier, estimators.LinearMKMClassifier])
@pytest.mark.parametrize("count", [21, 30])
def test_a_weight_means_one_thing(kind, count):
    data = blobs(3, count)
    weights = np.where(data.y > 0, 2, 1)
    expected = kind().fit(data.x.repeat(weights, axis=0), data.y.repeat(weights)).decision_function(data.x)
    fits = [kind().fit(data.x, data.y, weights * factor) for factor in (1, 1 + 1e-9, 1 - 1e-9)]
    for fitted in [*fits, kind(class_weight={1: 2}).fit(data.x, data.y)]:
        assert fitted.decision_function(data.x) == near(expected)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_class_of_weight_zero_is_left_out(kind):
    x = np.array([[0.0], [1], [4], [5], [8], [9]])
    y = [*"aabbcc"]
    for fitted in (kind().fit(x, y, [0, 0, 1, 1, 1, 1]), kind(class_weight={"a": 0}).fit(x, y)):
        assert fitted.classes_.tolist() == ["b", "c"] and fitted.predict(x[2:]).tolist() == y[2:]


def test_a_value_that_equals_the_default_is_kept():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    x = rng.normal(size=(60, 1)) + 0.1 * y[:, None]
    assert "k" in estimators.LinearMKMClassifier().fit(x, y).chosen_
    assert estimators.LinearMKMClassifier(k=0.8).fit(x, y).problem_.k == 48
    fitted = estimators.NMKMClassifier(k=0.5, nonnegative=False).fit(x, y)
    assert (fitted.problem_.k, fitted.problem_.nonnegative) == (30, False)
    assert not any("c2" in choice for choice in S3VMClassifier(c2=1.0)._other_choices())


@pytest.mark.parametrize("kind", [S3VMClassifier, MaxMarginClustering])
def test_links_name_the_same_samples_in_every_fold_or_are_refused(kind):
    data = blobs(2, 8, 10)
    y = np.where(data.y, data.y > 0, -1)
    folds = {"cv": [(np.arange(2, 18), np.arange(2))], "return_estimator": True, "error_score": "raise"}
    with pytest.raises(mkm.InputError, match="a group for each row"):
        cross_validate(kind(), data.x, y, params={"links": [(8, 9, "same")]}, **folds)
    groups = np.zeros(18, int)
    groups[[0, 8, 9, 10]] = [5, 5, 5, -5]
    fitted = cross_validate(kind(), data.x, y, params={"links": groups}, **folds)["estimator"][0]
    assert [tuple(link) for link in fitted.problem_.links] == [(6, 7, "same"), (6, 8, "different")]
    in_pipeline = make_pipeline(StandardScaler(), kind())
    in_pipeline.fit(data.x, y, **{f"{kind.__name__.lower()}__links": [(8, 9, "same")]})
    assert len(in_pipeline[-1].problem_.links) == 1


def test_cross_validation_with_blanks_among_words():
    data = blobs(0, 12, 6)
    words = np.array(["", "yes", "no"], object)[data.y]
    expected = cross_val_score(S3VMClassifier(), data.x, np.where(data.y, data.y > 0, -1), cv=3)
    assert cross_val_score(S3VMClassifier(), data.x, words, cv=3, error_score="raise") == near(expected)
    words[words == ""] = None
    for run in (partial(cross_val_score, S3VMClassifier()), GridSearchCV(S3VMClassifier(), {"c1": [1]}).fit):
        with pytest.raises(mkm.InputError, match="KFold"):
            run(data.x, words)
    assert np.isfinite(
        cross_val_score(S3VMClassifier(), data.x, words, cv=KFold(2, shuffle=True, random_state=0))
    ).all()


def test_after_one_proof_is_given_up_no_other_is_tried(monkeypatch):
    steps = [replace(step, patience=1e-9) for step in FAMILIES["smkm"].default]
    monkeypatch.setattr(FAMILIES["smkm"], "default", steps)
    y = np.arange(33) % 3
    x = np.random.default_rng(0).normal(size=(33, 70)) + y[:, None] * np.resize([1, -1, 0], 70) + (y[:, None] == 1)
    fitted = SMKMClassifier(balance="mean").fit(x, np.where(np.arange(33) < 9, y, -1))
    assert [each.heuristic for each in fitted.estimators_] == ["auto", True, True]
