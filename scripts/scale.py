"""Time and peak memory at scale, each run in a process of its own. Prints the tables of docs/performance.md.

    python scripts/scale.py [sizes] [boxes] [links] [limits] [mmc] [smkm] [s3vm]

`smkm` and `s3vm` raise U until a proof takes more than ten minutes, or MKM_BENCHMARK_SECONDS. They and `mmc` need the
data in MKM_SHARED_DIR.
"""

from measuring import SHARED, print_table, timed  # isort: skip

import multiprocessing
import os
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, make_circles, make_classification

import mkm_models as mkm
from mkm_models.api import make_problem

HEADER = ["Work", "Status", "Gap", "Seconds", "Peak memory (MB)", "Training accuracy"]
SECONDS = float(os.environ.get("MKM_BENCHMARK_SECONDS", "600"))
ON_RINGS: dict[str, dict[str, Any]] = {
    "mmc": {"c": 10, "gamma": 3},
    "s3vm": {"c1": 10, "c2": 10, "kernel": "rbf", "gamma": 4},
    "l2s3vm": {"c1": 10, "c2": 10, "gamma": 4, "no_balance": True},
}
PARAMETERS = {"smkm": {"c": 0.5, "k": 10}, "s3vm": {"c1": 1, "c2": 0.25}}
LADDERS = {
    "smkm": {
        "breast-cancer_scale": (633,),
        "heart_scale": (220,),
        "diabetes_scale": (718,),
        "synthetic": (250, 500, 1000, 2000, 4000, 8000),
    },
    "s3vm": {"breast-cancer_scale": (200, 400, 633), "heart_scale": (100, 150, 220)},
}


def peak_memory() -> int:
    """In MB."""
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def alone(work: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
    """In a process that is forked from a small one, since a child's peak counts that of its parent."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments).result()


def _solve(model: str, data: mkm.Dataset, parameters: dict[str, Any], options: dict[str, Any]) -> list[Any]:
    solution = mkm.solve(make_problem(model, data, **parameters), **{"time_limit": SECONDS} | options)
    gap = "-" if solution.gap is None else f"{solution.gap:.1g}"
    return [solution.status, gap, solution.seconds["total"], peak_memory(), solution.train_accuracy]


def measure(title: str, model: str, data: mkm.Dataset, parameters: dict[str, Any], **options: Any) -> list[Any]:
    return [title, *alone(_solve, model, data, parameters, options)]


def synthetic(size: int, features: int = 10) -> mkm.Dataset:
    return mkm.from_arrays(*make_classification(size, features, random_state=0))


def rings(size: int) -> mkm.Dataset:
    return mkm.from_arrays(*make_circles(size, factor=0.3, noise=0.05, random_state=0))


def _read(path: Path) -> list[Any]:
    seconds, _ = timed(mkm.read, path)
    return ["-", "-", seconds, peak_memory(), "-"]


def sizes() -> Iterator[list[Any]]:
    """The usual size, and ten times it."""
    with tempfile.TemporaryDirectory() as folder:
        for size in (10_000, 100_000):
            data, path = synthetic(size, 20), Path(folder) / "rows.csv"
            np.savetxt(path, np.column_stack([data.x, data.y]), "%.6g", ",")
            yield [f"Read a CSV of {size:,} × 20", *alone(_read, path)]
    for size in (10_000, 100_000):
        yield measure(f"`svm`, linear, {size:,} × 10", "svm", synthetic(size), {"kernel": "linear"})
        yield measure(f"`lmkm`, {size:,} × 10, K = N/2", "lmkm", synthetic(size), {"k": size // 2})
    for size in (500, 5000):
        data, few = synthetic(size, 20), synthetic(size + 50, 20).hide_labels(50, size)
        yield measure(f"`svm`, RBF, N = {size:,}", "svm", data, {})
        yield measure(f"`nmkm`, N = {size:,}, K = N/5", "nmkm", data, {"k": size // 5})
        yield measure(f"`smkm --heuristic`, U = {size:,}", "smkm", few, {"c": 0.02, "k": size // 10}, heuristic=True)
        yield measure(f"`mmc`, two rings, N = {size:,}", "mmc", rings(size), ON_RINGS["mmc"])
        hidden = rings(size).hide_labels(20)
        yield measure(f"`s3vm`, RBF, two rings, N = {size:,}", "s3vm", hidden, ON_RINGS["s3vm"])
        yield measure(f"`l2s3vm`, two rings, N = {size:,}", "l2s3vm", hidden, ON_RINGS["l2s3vm"])


def boxes() -> Iterator[list[Any]]:
    for loss in ("ramp", "step"):
        yield measure(f"`rsvm`, {loss}, 100,000 × 2", "rsvm", mkm.generate("outliers", 100_000, seed=7), {"loss": loss})
    y = np.resize([-1, 1], 10_020)
    overlapping = mkm.from_arrays(np.random.default_rng(7).normal(size=(len(y), 3)) + 0.7 * y[:, None], y)
    for title, parameters in {"C₂ = 0.01": {"c2": 0.01}, "`--balance mean`": {"balance": "mean"}}.items():
        yield measure(f"`s3vm`, {title}, 10,000 × 3", "s3vm", overlapping.hide_labels(20), parameters)


def links() -> Iterator[list[Any]]:
    """Random pairs, linked as their true classes are."""
    data = mkm.read("mmc-wdbc")
    pairs = [np.random.default_rng([7, at]).choice(len(data), 2, replace=False).tolist() for at in range(600)]
    triples = [(i, j, "same" if data.y[i] == data.y[j] else "different") for i, j in pairs]
    for count in (0, 30, 100, 200, 300, 600):
        parameters = {"links": triples[:count]}
        yield measure(f"`mmc-wdbc`, {count} links", "mmc", data, parameters, method="search", time_limit=60)


def limits() -> Iterator[list[Any]]:
    """How long a limit of two seconds takes on 5,000 rows."""
    labelled, needed = synthetic(5000, 20), {"nmkm": {"k": 1000}, "lmkm": {"k": 1000}, "smkm": {"c": 0.1, "k": 100}}
    for model in ("nmkm", "lmkm", "svm", "rsvm", "smkm", "s3vm", "l2s3vm", "mmc"):
        data = labelled.hide_labels(50) if model in ("smkm", "s3vm", "l2s3vm") else labelled
        for kernel in [{}] if model == "lmkm" else [{"kernel": "linear"}, {"kernel": "rbf"}]:
            yield measure(f"`{model}` {kernel}", model, data, needed.get(model, {}) | kernel, time_limit=2)


def clusterings() -> Iterator[list[Any]]:
    """The search, on the largest rings that fit MKM_MAX_CELLS and on real sets."""
    options = {"method": "search"}
    yield measure("Two rings, N = 10,000", "mmc", rings(10_000), ON_RINGS["mmc"], **options)
    images, digits = load_digits(return_X_y=True)
    for pair in ((0, 1), (2, 7), (4, 6), (3, 8)):
        data = mkm.from_arrays(images[np.isin(digits, pair)] / 8 - 1)
        yield measure(f"Digits {pair[0]} and {pair[1]}, N = {len(data)}", "mmc", data, {}, **options)
    for file in ("breast-cancer_scale", "heart_scale"):
        yield measure(f"`{file}`, N = {len(pool_of(file))}", "mmc", pool_of(file), {}, **options)
    data = mkm.read(SHARED / "data" / "usps-test.csv.gz", label="1", classes=["0", "1"]).scale("minmax")
    yield measure(f"USPS 0 and 1, N = {len(data)}", "mmc", data, {}, **options)
    for name in ("mmc-digits", "mmc-wdbc"):
        yield measure(f"`{name}`", "mmc", mkm.problem_of(name).data, {}, **options)


def pool_of(file: str) -> mkm.Dataset:
    if file == "synthetic":
        return mkm.from_arrays(*make_classification(8050, 10, random_state=0)).scale("minmax")
    return mkm.read(SHARED / "data" / file, drop=["1"] if "cancer" in file else [])


def ladder(model: str) -> Iterator[list[Any]]:
    parameters = PARAMETERS[model]
    options = {"method": "search"} if model == "s3vm" else {}  # the default would give up after half a minute
    for file, counts in LADDERS[model].items():
        data = pool_of(file)
        for count in counts:
            yield (
                row := measure(
                    f"`{model}`, `{file}`, U = {count}", model, data.hide_labels(50, count), parameters, **options
                )
            )
            if row[1] != "optimal":
                break


if __name__ == "__main__":
    parts = {"sizes": sizes, "boxes": boxes, "links": links, "limits": limits, "mmc": clusterings}
    for name in sys.argv[1:] or [*parts, *LADDERS]:
        print_table(name, HEADER, ladder(name) if name in LADDERS else parts[name]())
