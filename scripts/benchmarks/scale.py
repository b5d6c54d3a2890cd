"""How large a problem can be. The reports have each instance's time and peak memory."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_blobs, make_circles, make_classification, make_moons

import mkm_models as mkm
from mkm_models.api import make_problem

from .common import Bench, Benchmark

SECONDS = 600
ON_RINGS: dict[str, dict[str, object]] = {
    "mmc": {"c": 10, "gamma": 3},
    "s3vm": {"c1": 10, "c2": 10, "kernel": "rbf", "gamma": 4},
    "l2s3vm": {"c1": 10, "c2": 10, "gamma": 4, "no_balance": True},
}


def _synthetic(size: int, features: int = 10) -> mkm.Dataset:
    return mkm.from_arrays(*make_classification(size, features, random_state=0))


def _rings(size: int) -> mkm.Dataset:
    return mkm.from_arrays(*make_circles(size, factor=0.3, noise=0.05, random_state=0))


def digits(*pair: int) -> mkm.Dataset:
    images, digit = load_digits(return_X_y=True)
    return mkm.from_arrays(images[np.isin(digit, pair)] / 8 - 1)


def _each_alone(bench: Bench, problems: Mapping[str, object], method: str = "default") -> pd.DataFrame:
    """A study for each, and so a fresh process, whose peak memory holds nothing of an earlier problem."""
    names = list(problems)[:1] if bench.toy else problems
    return mkm.read_runs(
        [bench.compare({name: problems[name]}, methods=[method], time_limit=SECONDS) for name in names]
    )


def sizes(bench: Bench) -> pd.DataFrame:
    """Each model at a usual size, and at ten times it."""
    problems: dict[str, object] = {}
    for size in (10_000, 100_000):
        problems[f"svm, linear, {size:,}"] = mkm.SVM(_synthetic(size), kernel="linear")
        problems[f"lmkm, {size:,}"] = mkm.LMKM(_synthetic(size), k=size // 2)
    for size in (500, 5000):
        problems[f"svm, RBF, {size:,}"] = mkm.SVM(_synthetic(size, 20))
        problems[f"nmkm, {size:,}"] = mkm.NMKM(_synthetic(size, 20), k=size // 5)
        for model, parameters in ON_RINGS.items():
            data = _rings(size) if model == "mmc" else _rings(size).hide_labels(20)
            problems[f"{model}, two rings, {size:,}"] = make_problem(model, data, **parameters)
    return _each_alone(bench, problems)


def boxes(bench: Bench) -> pd.DataFrame:
    """Very many rows of few features."""
    outliers = mkm.generate("outliers", 100_000, seed=7)
    y = np.resize([-1, 1], 10_020)
    overlapping = mkm.from_arrays(np.random.default_rng(7).normal(size=(len(y), 3)) + 0.7 * y[:, None], y)
    problems = {
        "rsvm, ramp": mkm.RSVM(outliers),
        "rsvm, step": mkm.RSVM(outliers, loss="step"),
        "s3vm, C2 = 0.01": mkm.S3VM(overlapping.hide_labels(20), c2=0.01),
        "s3vm, balance mean": mkm.S3VM(overlapping.hide_labels(20), balance="mean"),
    }
    return _each_alone(bench, problems)


def links(bench: Bench) -> pd.DataFrame:
    """Clustering WDBC with ever more random pairs, linked as their true classes are."""
    data = mkm.read("mmc-wdbc")
    pairs = [np.random.default_rng([7, at]).choice(len(data), 2, replace=False).tolist() for at in range(600)]
    triples = [(i, j, "same" if data.y[i] == data.y[j] else "different") for i, j in pairs]
    problems = {f"{count} links": mkm.MMC(data, links=triples[:count]) for count in (0, 30, 100, 200, 300, 600)}
    return bench.compare(problems, methods=["search"], time_limit=60)


def limits(bench: Bench) -> pd.DataFrame:
    """How long a limit of two seconds takes on 5,000 rows. The column `seconds` of the runs has the answer."""
    labelled = _synthetic(5000, 20)
    needed = {"nmkm": {"k": 1000}, "smkm": {"c": 0.1, "k": 100}}
    problems: dict[str, object] = {"lmkm": mkm.LMKM(labelled, k=1000)}
    for model in ("nmkm", "svm", "rsvm", "smkm", "s3vm", "l2s3vm", "mmc"):
        data = labelled.hide_labels(50) if model in ("smkm", "s3vm", "l2s3vm") else labelled
        for kernel in ("linear", "rbf"):
            problems[f"{model}, {kernel}"] = make_problem(model, data, kernel=kernel, **needed.get(model, {}))
    return bench.compare(problems, methods=["default"], time_limit=2)


def largest_mmc(bench: Bench) -> pd.DataFrame:
    """The search, on real sets and on the largest rings that fit."""
    usps = mkm.read(bench.shared / "data" / "usps-test.csv.gz", label="1", classes=["0", "1"]).scale("minmax")
    problems = {f"digits {pair}": mkm.MMC(digits(*pair)) for pair in ((0, 1), (2, 7), (4, 6), (3, 8))}
    problems |= {file: mkm.MMC(bench.data(file)) for file in ("breast-cancer_scale", "heart_scale")}
    problems |= {name: mkm.MMC(mkm.problem_of(name).data) for name in ("mmc-digits", "mmc-wdbc")}
    problems |= {"USPS 0 and 1": mkm.MMC(usps), "two rings": make_problem("mmc", _rings(10_000), **ON_RINGS["mmc"])}
    return _each_alone(bench, problems, "search")


def largest_s3vm(bench: Bench) -> pd.DataFrame:
    """The search, with 50 labels and ever more unlabelled rows."""
    counts = {"breast-cancer_scale": (200, 400, 633), "heart_scale": (100, 150)}
    problems = {
        f"{file}, U = {count}": mkm.S3VM(bench.data(file).hide_labels(50, count), c1=1, c2=0.25)
        for file in counts
        for count in counts[file]
    }
    return _each_alone(bench, problems, "search")


def largest_smkm(bench: Bench) -> pd.DataFrame:
    """The default, likewise."""
    splits = {
        file: bench.data(file).hide_labels(50) for file in ("diabetes_scale", "breast-cancer_scale", "heart_scale")
    }
    pool = _synthetic(8050).scale("minmax")
    splits |= {f"synthetic, U = {count}": pool.hide_labels(50, count) for count in (250, 500, 1000, 2000)}
    return _each_alone(bench, {name: mkm.SMKM(data, c=0.5, k=10) for name, data in splits.items()})


def kernels(bench: Bench) -> pd.DataFrame:
    """Ten fresh samples of each of six kinds of kernel problem, with 350 to 1,000 points."""
    problems: dict[str, object] = {}
    for seed in bench.seeds(10):
        clusterings = {
            "moons": make_moons(500, noise=0.085, random_state=seed)[0],
            "rings": make_circles(1000, factor=0.4, noise=0.06, random_state=seed)[0],
            "blobs": make_blobs(500, centers=[[0] * 5, [2.2] * 5], random_state=seed)[0],
            "digits": digits(*np.random.default_rng(seed).choice(10, 2, replace=False)).x,
        }
        partly_labelled = {
            "moons": make_moons(500, noise=0.1, random_state=seed),
            "rings": make_circles(1000, factor=0.4, noise=0.07, random_state=seed),
        }
        problems |= {f"mmc-{name} {seed}": mkm.MMC(mkm.from_arrays(x)) for name, x in clusterings.items()}
        for name, (x, y) in partly_labelled.items():
            data = mkm.from_arrays(x, y).hide_labels(20, seed=seed)
            problems[f"s3vm-{name} {seed}"] = mkm.S3VM(data, 10, 10, kernel="rbf", gamma=4)
    return bench.compare(problems, methods=["default"], time_limit=60)


STUDIES: dict[str, Benchmark] = {
    "sizes": sizes,
    "boxes": boxes,
    "links": links,
    "limits": limits,
    "kernels": kernels,
    "largest-mmc": largest_mmc,
    "largest-s3vm": largest_s3vm,
    "largest-smkm": largest_smkm,
}
