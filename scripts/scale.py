"""Time and peak memory at scale, each run in a process of its own. Prints the tables of docs/performance.md.

    python scripts/scale.py [sizes] [smkm] [s3vm]

`smkm` and `s3vm` raise U until a proof takes more than ten minutes, and need the data in MKM_SHARED_DIR.
"""

from measuring import SHARED, print_table  # isort: skip

import multiprocessing
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from sklearn.datasets import make_circles, make_classification

import mkm_models as mkm
from mkm_models.api import make_problem

HEADER = ["Work", "Status", "Gap", "Seconds", "Peak memory (MB)"]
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


def _solve(model: str, data: mkm.Dataset, parameters: dict[str, Any], options: dict[str, Any]) -> list[Any]:
    solution = mkm.solve(make_problem(model, data, **parameters), time_limit=600, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return [
        solution.status,
        "-" if solution.gap is None else f"{solution.gap:.1g}",
        solution.seconds["total"],
        round(peak),
    ]


def measure(title: str, model: str, data: mkm.Dataset, parameters: dict[str, Any], **options: Any) -> list[Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return [title, *pool.submit(_solve, model, data, parameters, options).result()]


def sizes() -> Iterator[list[Any]]:
    for size in (500, 5000):
        data = mkm.from_arrays(*make_classification(size, random_state=0))
        yield measure(f"`nmkm`, N = {size:,}, K = N/5", "nmkm", data, {"k": size // 5})
    data = mkm.from_arrays(*make_classification(5050, random_state=0)).hide_labels(50, 5000)
    yield measure("`smkm --heuristic`, U = 5,000", "smkm", data, {"c": 0.02, "k": 500}, heuristic=True)
    yield measure("`s3vm --heuristic`, U = 5,000", "s3vm", data, {"c2": 0.01}, heuristic=True)
    data = mkm.from_arrays(*make_circles(200, factor=0.3, noise=0.05, random_state=0))
    yield measure("`mmc --heuristic`, N = 200", "mmc", data, {}, heuristic=True)
    yield measure("`mmc`, N = 200, by default", "mmc", data, {})
    yield measure("`mmc` `sdp`, N = 200", "mmc", data, {}, formulation="sdp")


def pool_of(file: str) -> mkm.Dataset:
    if file == "synthetic":
        return mkm.from_arrays(*make_classification(8050, 10, random_state=0)).scale("minmax")
    return mkm.read(SHARED / "data" / file, drop=["1"] if "cancer" in file else [])


def ladder(model: str) -> Iterator[list[Any]]:
    parameters = PARAMETERS[model]
    for file, counts in LADDERS[model].items():
        data = pool_of(file)
        for count in counts:
            yield (row := measure(f"`{model}`, `{file}`, U = {count}", model, data.hide_labels(50, count), parameters))
            if row[1] != "optimal":
                break


if __name__ == "__main__":
    for name in sys.argv[1:] or ["sizes", *LADDERS]:
        print_table(name, HEADER, sizes() if name == "sizes" else ladder(name))
