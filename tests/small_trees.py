"""A small problem for each kind of certificate, and ways to look inside one."""

import functools
import gzip
import json

import numpy as np
import pytest
from support import blobs, near

import mkm_models as mkm
from mkm_models.methods.driver import loop, trees


def noise(rows, labelled, features=4):
    labels = [0, 1] * (labelled // 2) + [None] * (rows - labelled)
    return mkm.from_arrays(np.random.default_rng(0).normal(size=(rows, features)), labels)


TREES = {
    "labels": (lambda: mkm.S3VM(noise(40, 4), balance=4), "search"),
    "worst": (lambda: mkm.SMKM(noise(30, 8, 3), 0.4, k=8), "search"),
    "worst, in slabs": (lambda: mkm.SMKM(noise(24, 8, 3), 0.4, k=9), "search"),
    "cuts": (lambda: mkm.L2S3VM(noise(34, 2), 1, 2, gamma=0.3), "branch-and-cut"),
    "boxes": (lambda: mkm.RSVM(mkm.generate("outliers", 80, features=3), 10, "step"), "boxes"),
    "cores": (lambda: mkm.RSVM(mkm.generate("outliers", 60, features=6), 10, "step"), "cores"),
}
OTHERS = {
    "dual": (lambda: mkm.NMKM(blobs(0, 30), 10), "dual"),
    "pairs": (lambda: mkm.MMC(mkm.from_arrays(mkm.read("digits").x[:40]), 0.05), "low-rank"),
}


def marked(kinds):
    """As parameters of a test. Branch and cut takes seconds even on a small problem."""
    return [pytest.param(kind, marks=[pytest.mark.slow] if kind == "cuts" else []) for kind in kinds]


@functools.cache
def case(kind):
    """The problem, its method, and its solution on one thread with no file."""
    make, method = (TREES | OTHERS)[kind]
    problem = make()
    return problem, method, mkm.solve(problem, method=method)


def assert_proven(problem, found, certificate, optimum):
    assert (found.status, found.objective) == ("optimal", near(optimum))
    report = mkm.check(problem, certificate=certificate)
    assert report.ok, report.failed


def shorten_jobs(monkeypatch):
    """So that even a small tree is handed around in many pieces."""
    for module in (trees, loop):
        monkeypatch.setattr(module, "SLICE", 200_000)
    monkeypatch.setattr(loop, "REMOTE_BUDGETS", (3 * 10**6, 10**7))


def opened(certificate):
    return json.loads(gzip.decompress(certificate.read_bytes()))
