"""Seeded data, and optima found without the package: by enumeration and CVXPY."""

import itertools
import os
import sys
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pyscipopt
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import mkm_models as mkm
import mkm_models.api
from mkm_models.core.registry import FAMILIES

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("MKM_SHARED_DIR", ROOT.parent / "shared"))
MKM = [sys.executable, "-m", "mkm_models"]
ALL_SOLVERS = ["scip", "ipopt", "gurobi", "highs", "clarabel", "scs"]


MODELS = {name: family.problem for name, family in FAMILIES.items()}


def formulations(model):
    return dict(FAMILIES[model].formulations)


def manual_family():
    """The source of the family that docs/extending.md builds."""
    return (ROOT / "docs" / "extending.md").read_text("utf-8").split("```python\n")[1].split("```")[0]


def cap_the_work(monkeypatch, model, work, steps=None):
    """Let the default's steps, or only the first so many, give up after this much work."""
    default = list(FAMILIES[model].default)
    default[:steps] = [replace(step, work=min(step.work, work)) for step in default[:steps]]
    monkeypatch.setattr(FAMILIES[model], "default", default)


def near(value, tolerance=1e-4):
    return pytest.approx(value, rel=tolerance, abs=tolerance)


def blobs(seed, labelled, unlabelled=0, features=2, scale=1.0, duplicates=False):
    """Overlapping classes; the unlabelled rows come last."""
    rng = np.random.default_rng(seed)
    y = np.resize([-1.0, 1.0], labelled + unlabelled)
    x = (rng.normal(size=(len(y), features)) + 0.8 * y[:, None] + rng.normal(size=features)) * scale
    if duplicates:
        x[-1], x[-3] = x[-2], x[0]
    y[labelled:] = np.nan
    return mkm.from_arrays(x, y)


def _solved(objective, constraints):
    return cp.Problem(objective, constraints).solve(solver="CLARABEL")


def mkm_optimum(features, t, k, nonnegative=False):
    a, b = cp.Variable(features.shape[1], nonneg=nonnegative), cp.Variable()
    return _solved(cp.Minimize(cp.sum_largest(-cp.multiply(t, features @ a + b), k)), [cp.norm(a) <= 1])


def kernel_features(problem):
    if problem.kernel == "linear":
        return problem.data.x
    values, vectors = np.linalg.eigh(rbf_kernel(problem.data.x, gamma=problem.gamma))
    return vectors * np.sqrt(np.maximum(values, 0))


def semi_optimum(problem, rows=lambda w, b: [], allowed=lambda labels: True):
    """`rows` and `allowed` restrict the classifier and the labels, as a user's edits do."""
    x, y = kernel_features(problem), problem.data.y
    count = int((y == 0).sum())
    w, b, signs = cp.Variable(x.shape[1]), cp.Variable(), cp.Parameter(count)
    hinge = cp.sum(cp.pos(1 - cp.multiply(y[y != 0], x[y != 0] @ w + b)))
    margins = cp.multiply(signs, x[y == 0] @ w + b)
    if problem.name == "smkm":
        convex = cp.Problem(
            cp.Minimize(hinge + problem.c * cp.sum_largest(-margins, problem.k)), [cp.norm(w) <= 1, *rows(w, b)]
        )
    else:
        size = cp.sum_squares(w) if problem.norm == 2 else cp.norm1(w)
        convex = cp.Problem(
            cp.Minimize(problem.c1 * hinge + problem.c2 * cp.sum(cp.pos(1 - margins)) + size), rows(w, b)
        )
    values = []
    for labels in itertools.product([-1, 1], repeat=count):
        balanced = problem.balance is None or abs(sum(labels) - count * y[y != 0].mean()) <= problem.balance + 1e-9
        if balanced and allowed(labels):
            signs.value = np.array(labels)
            values.append(convex.solve(solver="CLARABEL"))
    return min(values)


def omega(x, gamma, c):
    """ω as a function of the labels, from its definition as a maximum over λ."""
    centring = np.eye(len(x)) - 1 / len(x)
    values, vectors = np.linalg.eigh(centring @ rbf_kernel(x, gamma=gamma) @ centring)
    weights, y = cp.Variable(len(x), nonneg=True), cp.Parameter(len(x))
    gain = 2 * cp.sum(weights) - cp.sum_squares((vectors * np.sqrt(np.maximum(values, 0))).T @ cp.multiply(y, weights))
    convex = cp.Problem(cp.Maximize(gain), [weights <= c] if np.isfinite(c) else [])

    def at(labels):
        y.value = np.array(labels)
        return convex.solve(solver="CLARABEL")

    return at


def mmc_optimum(problem, allowed=lambda labels: True):
    at, given, size = omega(problem.data.x, problem.gamma, problem.c), problem.data.y, len(problem.data)
    choices = [[label] if label else [-1, 1] for label in given]
    choices[0] = choices[0] if given.any() else [1]
    limit = min(problem.balance, size - 2)
    return min(at(y) for y in itertools.product(*choices) if abs(sum(y)) <= limit and allowed(y))


def scip_reading(path):
    model = pyscipopt.Model()
    model.hideOutput()
    model.setParams({"misc/usesymmetry": 0, "limits/gap": 1e-6, "limits/absgap": 1e-6, "limits/time": 60})
    model.readProblem(str(path))
    model.optimize()
    return model


def gurobi_reading(path):
    import gurobipy

    model = gurobipy.read(str(path), gurobipy.Env(params={"OutputFlag": 0, "MIPGap": 1e-6}))
    model.optimize()
    return model


def highs_reading(path):
    import highspy

    model = highspy.Highs()
    model.silent()
    assert model.readModel(str(path)) != highspy.HighsStatus.kError
    model.run()
    model.resetGlobalScheduler(True)
    return model
