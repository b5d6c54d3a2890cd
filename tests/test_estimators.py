import pickle

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_circles
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import blobs

from mkm_models import estimators
from mkm_models.estimators import MaxMarginClustering, S3VMClassifier, SMKMClassifier

CLASSIFIERS = [getattr(estimators, name) for name in estimators.__all__ if name.endswith("Classifier")]
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("kind", [*CLASSIFIERS, MaxMarginClustering])
def test_scikit_learns_checks(kind):
    estimator = kind(heuristic=True) if kind is MaxMarginClustering else kind()
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 35 and not [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_pipelines_searches_and_many_classes(kind):
    data = blobs(0, 60, features=4)
    semi = kind.semi_supervised
    y = np.where(semi & (np.arange(60) >= 48), -1, data.y > 0)
    name = f"{kind.__name__.lower()}__{'c2' if 'S3VM' in kind.__name__ else 'k'}"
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
