"""The squared-hinge S3VM on the eleven data sets of SDP-S3VM."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

import mkm_models as mkm

from .common import FRESH_SEED, Bench, Benchmark, done

GAP = 1e-3
SHARES = (0.05, 0.2, 1.0)  # C2 as a multiple of (L/U) C1; the default is the second


def _references(bench: Bench) -> Iterator[tuple[str, mkm.Dataset, dict[str, Any]]]:
    """Smallest first: the name, the data with all its labels, and the reference."""
    rows = [row for row in bench.references("kernel-optima.json") if "data" in row]
    for row in sorted(rows, key=lambda row: len(row["labelled"])):
        yield Path(row["data"]).name.partition(".")[0], bench.data(row["data"]), row


def _on_reference_splits(bench: Bench) -> dict[str, mkm.L2S3VM]:
    problems = {}
    for name, data, row in _references(bench):
        labels = np.where(np.isin(np.arange(len(data)), row["labelled"]), data.y, np.nan)
        problems[name] = mkm.L2S3VM(mkm.from_arrays(data.x, labels), **row["params"])
    return problems


def proofs(bench: Bench) -> pd.DataFrame:
    """The default, on the reference split and on a fresh one."""
    problems = _on_reference_splits(bench)
    for name, data, row in _references(bench):
        problems[f"{name}, fresh"] = mkm.L2S3VM(
            data.hide_labels(len(row["labelled"]), seed=FRESH_SEED), **row["params"]
        )
    return bench.compare(problems, methods=["default"], gap=GAP, time_limit=600)


def heavy(bench: Bench) -> pd.DataFrame:
    """The same with five times the weight on the unlabelled rows."""
    problems = {name: each.with_parameters(c2=5 * each.c2) for name, each in _on_reference_splits(bench).items()}
    return bench.compare(problems, methods=["default"], gap=GAP, time_limit=60)


def models(bench: Bench) -> pd.DataFrame:
    """The default against the explicit models, on the two smallest sets."""
    problems = dict(list(_on_reference_splits(bench).items())[:2])
    study = {"gap": GAP, "time_limit": 300}
    ours = bench.compare(problems, methods=["default"], **study)
    theirs = bench.compare(problems, formulations=["qcqp", "compact"], solvers=["scip", "gurobi"], **study)
    return mkm.read_runs([ours, theirs])


def _by_heuristic(split: mkm.Dataset, share: float) -> np.ndarray:
    c2 = share * np.count_nonzero(split.y) / np.count_nonzero(split.y == 0)
    return mkm.solve(mkm.L2S3VM(split, c2=c2), heuristic=True).predict(split)


def _by_svm(split: mkm.Dataset) -> np.ndarray:
    known = split.y != 0
    return SVC(gamma=mkm.L2S3VM(split).gamma).fit(split.x[known], split.y[known]).predict(split.x)


def _by_spreading(split: mkm.Dataset) -> np.ndarray:
    return 2 * LabelSpreading("knn").fit(split.x, np.where(split.y != 0, split.y > 0, -1)).transduction_ - 1


def accuracy(bench: Bench) -> pd.DataFrame:
    """On the unlabelled rows, over three splits with a tenth of the labels. Nothing is tuned."""

    def scored(splits: list[mkm.Dataset], label: Any) -> mkm.Solution:
        scores = [np.mean((label(split) == split.truth)[split.y == 0]) for split in splits]
        return done(unlabelled_accuracy=float(np.mean(scores)))

    instances = {
        name: [data.hide_labels(len(row["labelled"]), seed=seed) for seed in bench.seeds(3)]
        for name, data, row in _references(bench)
    }
    labellers: dict[str, object] = {
        f"l2s3vm {share}": functools.partial(_by_heuristic, share=share) for share in SHARES
    }
    labellers |= {"SVM": _by_svm, "label spreading": _by_spreading}
    methods = {name: functools.partial(scored, label=label) for name, label in labellers.items()}
    return bench.compare(instances, methods=methods, time_limit=600)


STUDIES: dict[str, Benchmark] = {
    "l2s3vm-proofs": proofs,
    "l2s3vm-heavy": heavy,
    "l2s3vm-models": models,
    "l2s3vm-accuracy": accuracy,
}
