"""Tables 1 and 2 of Xu et al. Their point sets, images and subsets are not published, so these are stand-ins."""

import io
import itertools
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

from ...api import solve
from ...core.solution import Solution
from ...data import Dataset, catalogue, from_arrays, read
from ...data.formats.source import load
from ...data.generators import generate
from ...data.similarity import squared_distances
from ...families.clustering.formulations import pairs
from ...families.clustering.heuristic import plain_rounding
from ...families.clustering.problem import MMC
from ...families.s3vm import S3VM
from ..task import Row
from ..tuning import best_of, folds_of, grid_of
from .baselines import choose_ours, svm_scores, tuned
from .common import Findings, Plan, beside_the_paper, named

TABLE1 = {
    "Gaussians": (1.25, 1.25, 5),
    "Circles": (0, 0, 50),
    "A I": (0, 0, 38.5),
    "Joined circles": (1, 24, 50),
    "Digits": (3, 6, 7),
    "Faces": (0, 16.7, 24.4),
}
TABLE2 = {
    "HWD 1-7": (3.3, 4.2, 4.6, 4.5),
    "HWD 2-3": (4.7, 6.4, 5.4, 10.9),
    "Australian": (32, 48.7, 38.7, 37.5),
    "Flare": (34, 40.7, 33.3, 37),
    "Vote": (14, 13.8, 17.5, 20.4),
    "Diabetes": (35.55, 44.67, 35.89, 39.44),
}
SHAPES = {"Gaussians": "gaussians", "Circles": "circles", "A I": "ai", "Joined circles": "joined-circles"}
WIDTHS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)  # gamma, times the median squared distance
TABLE2_WIDTHS = (0.5, 1, 2, 4)
QUICK_WIDTHS = (2, 16)
LABELLED = 10
FOLDS = 3
SEEDS = 5
SDP_UP_TO = 100  # points; beyond them the relaxation is solved by `low-rank`
SECONDS = 5  # for each relaxation and each search
QUICK_SECONDS = 1
SAME = 1e-4  # relative; objectives that are nearer count as equal


def _sample(data: Dataset, each: int, seed: int) -> Dataset:
    """As many rows of one class as of the other."""
    rng = np.random.default_rng(seed)
    each = min(each, (data.y > 0).sum(), (data.y < 0).sum())
    return data.take(np.sort([rng.permutation(np.flatnonzero(data.y == label))[:each] for label in (-1, 1)], axis=None))


def _gammas(data: Dataset, widths: tuple[float, ...]) -> list[float]:
    distances = squared_distances(data.x, data.x)
    return [width / float(np.median(distances[distances > 1e-12])) for width in widths]


def _error(predicted: np.ndarray, truth: np.ndarray) -> float:
    """Of a clustering, whose two names may be swapped."""
    wrong = float(((predicted > 0) != (truth > 0)).mean())
    return min(wrong, 1 - wrong)


def _spectral(data: Dataset, gamma: float, seed: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        affinity = rbf_kernel(data.x, gamma=gamma) + 1e-12
        return 2 * SpectralClustering(2, affinity="precomputed", random_state=seed).fit_predict(affinity) - 1


def _wrong(solution: Solution) -> float:
    return 1 - (solution.unlabelled_accuracy or 0)


def _both_ways(problem: MMC, quick: bool) -> tuple[Row, Solution]:
    """The rounded relaxation and the exact search. The search's answer tells whose fault an error is."""
    seconds = QUICK_SECONDS if quick else SECONDS
    if problem.size <= SDP_UP_TO:
        relaxed = solve(problem, "sdp", time_limit=seconds)
    else:
        relaxed = solve(problem, method="low-rank", time_limit=seconds)
    exact = solve(problem, method="search", start=relaxed, time_limit=seconds)
    truth = problem.point_with(problem.data.truth)
    prefers_another = problem.infeasibility(truth) or problem.objective(truth) > (exact.objective or 0) * (1 + SAME)
    row = {"Maximum margin": _wrong(relaxed), "Exact": _wrong(exact), "proven": exact.status == "optimal"}
    row |= {"model's miss": bool(prefers_another), "relaxation's miss": _wrong(relaxed) > _wrong(exact)}
    return row | {"gap": relaxed.gap}, relaxed


def _blame(runs: pd.DataFrame) -> list[str]:
    counts = runs.groupby("data", sort=False)[["proven", "model's miss", "relaxation's miss"]].sum()
    return [
        "A miss is the model's if it prefers another clustering to the true one, and the relaxation's if the exact "
        "search makes fewer errors.",
        *(
            f"{name}: " + ", ".join(f"{what} in {count}" for what, count in row.items()) + " runs."
            for name, row in counts.iterrows()
        ),
    ]


def _table1_run(name: str, data: Dataset | None, seed: int, quick: bool) -> Row:
    each = 12 if quick else 30
    if data is None:
        data = generate(SHAPES[name], 2 * each, seed=seed)
    else:  # its first feature is the class; each seed takes another pair of them
        choices = list(itertools.combinations(np.unique(data.x[:, 0]), 2))
        pair = np.isin(data.x[:, 0], choices[np.random.default_rng(seed).integers(len(choices))])
        data = from_arrays(data.x[pair, 1:], data.x[pair, 0])
        data = _sample(data, each, seed) if quick or name != "Digits" else data
    gammas = _gammas(data, QUICK_WIDTHS if quick else WIDTHS)
    grid = grid_of({"gamma": gammas, "c": [10.0] if quick else [1.0, 10.0]}, {})
    chosen = grid[best_of([[solve(MMC(data, **point), heuristic=True).train_accuracy for point in grid]])[0]]
    problem = MMC(data, **chosen)
    row, relaxed = _both_ways(problem, quick)
    plain = plain_rounding(problem, pairs.matrix(relaxed.model)).labels if relaxed.method == "model" else None
    return row | {
        "Spectral": min(_error(_spectral(data, gamma, seed), data.y) for gamma in gammas),
        "K-means": _error(KMeans(2, n_init=10, random_state=seed).fit_predict(data.x), data.y),
        "Plain rounding": None if plain is None else _error(plain, data.y),
        "No tuning": _wrong(solve(MMC(data), heuristic=True)),
        "chosen": str(chosen),
    }


def _with_class_first(name: str) -> Dataset:
    """All classes of an image set, with the class as the first feature."""
    path = catalogue.fetch(name)
    data = read(path, label="none")
    if not data.transform.libsvm:
        return data
    x, y = load_svmlight_file(io.BytesIO(load(path, [])))
    return from_arrays(np.column_stack([y - 1, x.toarray()]))  # LIBSVM's copy of USPS numbers the digits from 1


def table1(plan: Plan) -> Findings:
    sets = dict.fromkeys(SHAPES) | {"Digits": _with_class_first("usps"), "Faces": _with_class_first("umist-faces")}
    runs = plan.run(_table1_run, sets, SEEDS)
    methods = ["Maximum margin", "Spectral", "K-means", "Exact", "Plain rounding", "No tuning"]
    notes = [
        "Error in per cent, mean ± standard deviation. All six data sets are stand-ins for the paper's.",
        "The kernel width of maximum margin and of spectral clustering, and C, are chosen with the true labels.",
    ]
    return Findings(beside_the_paper(runs, methods, TABLE1), runs, notes + _blame(runs))


def _table2_run(name: str, data: Dataset, seed: int, quick: bool) -> Row:
    is_image = name.startswith("HWD")
    if quick or not is_image:
        data = _sample(data, 12 if quick else 30, seed)
    data = data.hide_labels(LABELLED, seed=seed)
    data = data if is_image else data.scale("minmax")
    hidden = data.y == 0
    folds = folds_of(data, 2 if quick else FOLDS, seed)
    gammas = _gammas(data, QUICK_WIDTHS if quick else TABLE2_WIDTHS)
    kernel_grid = grid_of({"gamma": gammas, "c": [1.0] if quick else [1.0, 10.0]}, {})
    ours = choose_ours("mmc", data, kernel_grid, folds, heuristic=True)
    tsvm_grid = [
        {"gamma": p["gamma"], "c1": p["c"], "c2": p["c"] / 10, "kernel": "rbf", "balance": "30%"} for p in kernel_grid
    ]
    tsvm = choose_ours("s3vm", data, tsvm_grid, folds, heuristic=True)
    # Spectral clustering takes no labels; they choose its width, and name its clusters.
    clusterings = [labels * (np.sign(labels @ data.y) or 1) for labels in (_spectral(data, g, seed) for g in gammas)]
    spectral = clusterings[best_of([[float(labels @ data.y) for labels in clusterings]])[0]]
    final = solve(S3VM(data, **tsvm), method="search", time_limit=SECONDS)
    return _both_ways(MMC(data, **ours), quick)[0] | {
        "Spectral": float((spectral != data.truth)[hidden].mean()),
        "TSVM": _wrong(final),
        "SVM": 1 - tuned(svm_scores, replace(data, test=data.take(hidden)), kernel_grid, folds)[0],
        "tsvm status": final.status,
        "chosen": str({"mmc": ours, "tsvm": tsvm}),
    }


def table2(plan: Plan) -> Findings:
    digits = _with_class_first("usps").x
    sets = {}
    for first, second in ((1, 7), (2, 3)):
        pair = digits[np.isin(digits[:, 0], [first, second])]
        sets[f"HWD {first}-{second}"] = from_arrays(pair[:, 1:], pair[:, 0])
    sets["Australian"] = named("australian")
    sets["Flare"] = named("flare", label=11, drop=[12, 13], one_hot=True, classes="0,rest")
    sets["Vote"] = named("house-votes-84", label=1, one_hot=True, missing="impute")
    sets["Diabetes"] = named("diabetes")
    runs = plan.run(_table2_run, sets, SEEDS)
    notes = [
        "Error in per cent on the unlabelled rows, mean ± standard deviation.",
        f"Only the {LABELLED} given labels choose parameters.",
        f"The TSVM was proven optimal in {(runs['tsvm status'] == 'optimal').sum()} of {len(runs)} runs.",
    ]
    table = beside_the_paper(runs, ["Maximum margin", "Spectral", "TSVM", "SVM", "Exact"], TABLE2)
    return Findings(table, runs, notes + _blame(runs))
