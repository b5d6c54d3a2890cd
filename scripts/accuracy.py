"""How well the estimators label rows, beside scikit-learn's in the same run. No choice sees a hidden label.

    python scripts/accuracy.py FOLDER book tables digits defaults nmkm large clusters

FOLDER holds the data sets: `ssl-book/`, `sdp-s3vm/` and the papers' files. Errors are in per cent, on the hidden rows.
"""

import argparse
import itertools
import resource
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from sklearn import datasets
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale, scale
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

import mkm_models as mkm
from mkm_models import estimators as ours
from mkm_models.estimators.classifier import Classifier

BOOK = ("bci", "digit1", "g241c", "text", "usps")
TUNED_ON = ("australian", "breast-cancer", "diabetes", "german.numer", "heart", "ionosphere_scale", "splice")
TUNED_ON += ("fourclass", "bupa.data", "sdp-s3vm/connectionist.txt")
NEVER_SEEN = ("arrhythmia.txt.gz", "GunPoint.txt.gz", "musk.txt.gz", "PowerCons.txt.gz")
FIRST_SEED = 100  # the design was chosen on lower seeds, and on the book's first three splits
Case = tuple[str, np.ndarray, np.ndarray, np.ndarray]  # a name, the features, the classes and the labelled rows


def some_digits(digits: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Their pixels, and each one's place among the digits."""
    x, y = datasets.load_digits(return_X_y=True)
    chosen = np.isin(y, digits)
    return x[chosen], np.searchsorted(digits, y[chosen])


def tables(folder: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    files = [*TUNED_ON, *(f"sdp-s3vm/{name}" for name in NEVER_SEEN), "colon-cancer.gz"]
    read = {Path(name).name.split(".")[0]: mkm.read(folder / name) for name in files}
    found = {name: (data.x, 1 * (data.y > 0)) for name, data in read.items()}
    found |= {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in ("breast_cancer", "wine", "iris")}
    return found | {f"digits {a}, {b}": some_digits((a, b)) for a, b in ((3, 8), (4, 9))}


def splits(sets: dict[str, tuple[np.ndarray, np.ndarray]], labels: int, count: int) -> Iterator[Case]:
    for name, (x, y) in sets.items():
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            yield name, x, y, train_test_split(np.arange(len(y)), train_size=labels, stratify=y, random_state=seed)[0]


def hidden(y: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    return np.where(np.isin(np.arange(len(y)), labelled), y, -1)


def against_peers(cases: Iterator[Case], scaled: bool = True) -> pd.DataFrame:
    """The peers get standardised columns if `scaled`. Label spreading gets the better of its kernels on each set."""
    rows = []
    for name, x, y, labelled in cases:
        given = hidden(y, labelled)
        z = scale(x) if scaled else x
        began = time.perf_counter()
        fitted = ours.AutoS3VMClassifier().fit(x, given)
        row = {"data": name, "seconds": time.perf_counter() - began}
        found = {
            "ours": fitted.transduction_,
            "kernels alone": ours.AutoS3VMClassifier(unlabelled_weight=0).fit(x, given).transduction_,
            "SVC": SVC().fit(z[labelled], y[labelled]).predict(z),
            "self-training": SelfTrainingClassifier(LogisticRegression()).fit(z, given).predict(z),
            "spreading": LabelSpreading().fit(z, given).transduction_,
            "spreading, knn": LabelSpreading("knn").fit(z, given).transduction_,
        }
        row |= {method: 100 * (labels != y)[given < 0].mean() for method, labels in found.items()}
        rows.append(row | {"ours expects": 100 * (1 - fitted.label_distributions_[given < 0].max(axis=1).mean())})
    table = pd.DataFrame(rows).groupby("data", sort=False).mean()
    table["spreading"] = np.minimum(table["spreading"], table.pop("spreading, knn"))
    return pd.concat([table, table.mean().to_frame("mean").T])


def book(folder: Path) -> pd.DataFrame:
    def cases(labels: int) -> Iterator[Case]:
        for name in BOOK:
            saved = np.load(folder / "ssl-book" / f"{name}.npz")
            x = saved["x"].astype(float)
            y = saved["y"].astype(int)
            x = sparse.csr_matrix(x) if (x == 0).mean() > 0.9 else x
            yield from ((name, x, y, labelled) for labelled in saved[f"labelled{labels}"])

    return pd.concat({labels: against_peers(cases(labels), scaled=False) for labels in (100, 10)})


def digits(folder: Path) -> pd.DataFrame:
    return against_peers(splits({"digits": datasets.load_digits(return_X_y=True)}, 50, 5), scaled=False)


def defaults(folder: Path) -> pd.DataFrame:
    """The other estimators' defaults. A run is useless if it gives one class, or is wrong on over 60% of the rows."""
    made: dict[str, Callable[[], Classifier]] = {
        "NMKM": ours.NMKMClassifier,
        "LinearMKM": ours.LinearMKMClassifier,
        "SMKM": lambda: ours.SMKMClassifier(heuristic=True),
        "S3VM": lambda: ours.S3VMClassifier(heuristic=True),
        "S3VM, rbf": lambda: ours.S3VMClassifier(kernel="rbf", heuristic=True),
        "L2S3VM": lambda: ours.L2S3VMClassifier(heuristic=True),
    }
    rows = []
    for name, x, y, labelled in splits(tables(folder), 20, 2):
        given = hidden(y, labelled)
        versions = [scale(x), x] if "digits" in name else [scale(x)]
        for (method, make), z in itertools.product(made.items(), versions):
            estimator = make()
            shown = slice(None) if estimator.semi_supervised else labelled
            found = estimator.fit(z[shown], given[shown]).predict(z[given < 0])
            error = 100 * (found != y[given < 0]).mean()
            row = {"error": error, "useless": len(set(found)) == 1 or error > 60, "refitted": bool(estimator.chosen_)}
            rows.append({"estimator": method, "runs": 1, **row})
            if row["useless"]:
                print("useless:", name, method, row, estimator.chosen_, flush=True)
    totals = {"runs": "sum", "useless": "sum", "refitted": "sum", "error": "mean"}
    return pd.DataFrame(rows).groupby("estimator", sort=False).agg(totals)


def nmkm(folder: Path) -> pd.DataFrame:
    """By how many points the default NMKMClassifier is behind SVC, on sets and splits that had no say in its design."""
    unseen = ("breast-cancer", "splice", "connectionist", "arrhythmia", "GunPoint", "musk", "PowerCons", "wine", "iris")
    sets = {name: pair for name, pair in tables(folder).items() if name in unseen}
    sets["breast-cancer"] = (sets["breast-cancer"][0][:, 1:], sets["breast-cancer"][1])  # without its ID
    sets |= {f"digits {some}": some_digits(some) for some in ((1, 7), (3, 5), (4, 9), (5, 9), (7, 9), (0, 2, 6, 8))}
    sets["circles"] = datasets.make_circles(400, noise=0.1, factor=0.5, random_state=0)
    rows = []
    for name, x, y, shown in itertools.chain(splits(sets, 20, 5), splits(sets, 100, 3)):
        others = np.setdiff1d(np.arange(len(y)), shown)
        for z in (x, scale(x), minmax_scale(x)):
            theirs = SVC().fit(z[shown], y[shown]).score(z[others], y[others])
            mine = ours.NMKMClassifier().fit(z[shown], y[shown]).score(z[others], y[others])
            rows.append({"data": name, "behind": 100 * (theirs - mine)})
    runs = pd.DataFrame(rows)
    runs = pd.concat([runs, runs.assign(data="all")])
    over_ten = ("over 10", lambda behind: (behind > 10).sum())
    return runs.groupby("data", sort=False)["behind"].agg(["count", "mean", "max", over_ten])


def large(folder: Path) -> pd.DataFrame:
    x, y = datasets.make_classification(50_000, 30, n_informative=8, class_sep=1.5, random_state=0)
    began = time.perf_counter()
    fitted = ours.AutoS3VMClassifier().fit(x, hidden(y, np.arange(100)))
    row = {"seconds": time.perf_counter() - began, "GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}
    errors = {"ours": fitted.transduction_, "SVC": SVC().fit(x[:100], y[:100]).predict(x)}
    return pd.DataFrame([row | {method: 100 * (found != y)[100:].mean() for method, found in errors.items()}])


def clusters(folder: Path) -> pd.DataFrame:
    """With the true number of classes, and the clusters matched to them as well as they can be."""
    sets = {name: (scale(pair[0]), pair[1]) for name, pair in tables(folder).items() if len(pair[1]) < 600}
    sets |= {f"digits {some}": some_digits(some) for some in ((0, 6, 8), (1, 2, 7), (0, 3, 4, 5))}
    rows = {}
    for name, (x, y) in sets.items():
        count = len(set(y))
        methods = {
            "ours": ours.MaxMarginClustering(n_clusters=count, heuristic=True),
            "k-means": KMeans(count, n_init=10, random_state=0),
            "spectral": SpectralClustering(count, affinity="nearest_neighbors", random_state=0),
        }
        tallies = {method: confusion_matrix(y, each.fit_predict(x)) for method, each in methods.items()}
        matched = {method: t[optimize.linear_sum_assignment(-t)].sum() for method, t in tallies.items()}
        rows[name] = {"classes": count} | {method: 100 * (1 - right / len(y)) for method, right in matched.items()}
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.mean().to_frame("mean").T])


PARTS = {"book": book, "tables": lambda folder: against_peers(splits(tables(folder), 20, 10)), "digits": digits}
PARTS |= {"defaults": defaults, "nmkm": nmkm, "large": large, "clusters": clusters}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        print(part, PARTS[part](options.folder).round(1).to_string(), sep="\n", flush=True)
