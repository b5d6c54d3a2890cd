"""The numerical routines one by one, against scikit-learn, NumPy and their definitions."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from support import blobs, near

from mkm_models.clock import Clock
from mkm_models.data import Similarity
from mkm_models.families.common import gram as gram_module
from mkm_models.methods.boxes import envelopes
from mkm_models.methods.boxes.task import HAT, HINGE, RAMP, STEP
from mkm_models.methods.cuts.signed_qp import signs_near_total
from mkm_models.methods.label_rules import LabelRules
from mkm_models.methods.numerics import active_set, cholesky, spectral
from mkm_models.methods.numerics.smo import pairwise_duals
from mkm_models.methods.numerics.svm_state import new_svm


@pytest.mark.parametrize("seed", range(6))
def test_both_svm_solvers_match_scikit_learn(seed):
    data = blobs(seed, 40, features=3, duplicates=seed % 2)
    gram = rbf_kernel(data.x) if seed < 3 else data.x @ data.x.T
    caps = np.random.default_rng(seed).uniform(0.1, 5, 40)
    peer = SVC(kernel="precomputed", tol=1e-9).fit(gram, data.y, sample_weight=caps)
    a = np.zeros(40)
    a[peer.support_] = peer.dual_coef_[0]
    optimum = 2 * a @ data.y - a @ gram @ a

    svm = new_svm(gram, caps, np.zeros(40), bias=True)
    active_set.fit(svm, data.y, Clock())
    assert active_set.safe_value(svm) == near(optimum, 1e-6)
    *_, multipliers = pairwise_duals(gram, caps, data.y)
    a = multipliers * data.y
    assert (2 * a @ data.y - a @ gram @ a, a.sum()) == (near(optimum, 1e-6), near(0, 1e-9))


def test_the_factor_stays_that_of_its_pivots():
    rng = np.random.default_rng(0)
    gram = rbf_kernel(rng.normal(size=(8, 5)))
    factor = np.zeros((8, 8))
    pivots = np.zeros(8, int)
    for count, j in enumerate([5, 2, 7, 0, 3]):
        row = gram[j].copy()
        cholesky.subtract_rows(factor, count, factor[:, j], row)
        cholesky.append_pivot(factor, pivots, count, j, row)
    cholesky.remove_pivot(factor, pivots, 5, 1)
    kept = [5, 7, 0, 3]
    lower = np.linalg.cholesky(gram[np.ix_(kept, kept)])
    assert pivots[:4].tolist() == kept and factor[:4] == near(np.linalg.solve(lower, gram[kept]), 1e-12)
    vector = np.ones(4)
    cholesky.back_substitute(factor, pivots, 4, vector)
    assert lower.T @ vector == near(np.ones(4), 1e-12)


@pytest.mark.parametrize("kind", [HINGE, RAMP, STEP, HAT])
def test_an_envelope_is_below_its_loss_and_meets_it_at_the_ends(kind):
    losses = {
        HINGE: lambda u: np.maximum(0, 1 - u),
        RAMP: lambda u: np.clip(1 - u, 0, 2),
        STEP: lambda u: (u < 1) * 1.0,
        HAT: lambda u: np.maximum(0, 1 - np.abs(u)),
    }
    for low, high in np.sort(np.random.default_rng(kind).uniform(-3, 3, (300, 2))):
        u = np.linspace(low, high, 50)
        envelope = envelopes.envelope_on(kind, low, high, 1.0, 2.0)
        values = envelope.slope * np.maximum(0, 1 - envelope.shape * u)
        if envelope.shape == envelopes.LINE:
            values = envelope.intercept + envelope.slope * u
        excess = losses[kind](u) - values
        assert excess.min() > -1e-12 and excess[[0, -1]].max() < 1e-12
        assert envelope.error > 0 or excess.max() < 1e-12


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_a_kernel_in_strips_is_the_same_kernel(kernel, monkeypatch):
    similarity = Similarity(kernel, blobs(0, 150).x, 0.7)
    whole = gram_module.Gram.of(similarity, "svm")
    monkeypatch.setattr(gram_module, "LARGE", 10)
    strips = gram_module.Gram.of(similarity, "svm")
    assert (strips.matrix == strips.matrix.T).all()
    assert np.abs(strips.matrix - whole.matrix).max() <= 2 * strips.entry_error
    weights = np.ones(150)
    for _ in range(2):  # a kept product must survive a change to what went in or came out
        strips.times(weights)[:] = 0
        assert strips.times(weights) == near(whole.matrix @ weights, 1e-9)
        weights[0] += 1


def test_eigenvectors_from_a_sample_are_near_the_true_ones(monkeypatch):
    gram = rbf_kernel(blobs(0, 400).x, gamma=0.2)
    exact = spectral.top_vectors(gram, 2)
    monkeypatch.setattr(spectral, "EXACT_UP_TO", 300)
    monkeypatch.setattr(spectral, "SAMPLE", 200)
    assert np.abs((spectral.top_vectors(gram, 2) * exact).sum(axis=1)).min() > 0.95


def test_scores_that_tie_at_the_threshold_take_the_side_that_suits_the_total():
    scores = np.array([-1.0] * 7 + [2] * 3)
    rules = LabelRules.unlinked(np.zeros(10, int))
    for side in (1, -1):
        assert (signs_near_total(side * scores, rules, np.ones(10), side * -2.0) == np.sign(side * scores)).all()
