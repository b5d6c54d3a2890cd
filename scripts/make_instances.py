"""Write the rows of the bundled instances, and recompute their optima.

    python scripts/make_instances.py [--seconds 150] [--check] [NAME...]

Existing data files are never rewritten, and a stored objective or bound only ever improves. With --check nothing is
written, and the exit code is 1 if a result contradicts the library.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn import datasets

import mkm_models as mkm
from mkm_models.api import make_problem
from mkm_models.data.library import FOLDER, VERSION, Instance
from mkm_models.files import to_json, write
from mkm_models.text import csv_text

CREDITS = {
    "wdbc": "UCI Breast Cancer Wisconsin (Diagnostic); Wolberg, Street and Mangasarian; CC BY 4.0; via scikit-learn",
    "wine": "UCI Wine; Forina et al., donated by Aeberhard; CC BY 4.0; via scikit-learn",
    "digits": "UCI Optical Recognition of Handwritten Digits; Alpaydin and Kaynak; CC BY 4.0; via scikit-learn",
    "iris": "UCI Iris; Fisher 1936; CC BY 4.0; via scikit-learn",
}
Rows = tuple[list[str], np.ndarray, np.ndarray]


def real(load: Callable[[], Any], pair: tuple[int, int], columns: slice = slice(None)) -> Rows:
    """Two classes of a bundled set, each feature mapped to [-1, 1] over those rows."""
    bunch = load()
    rows = np.isin(bunch.target, pair)
    x = mkm.from_arrays(bunch.data[rows][:, columns]).scale("minmax").x
    names = [name.replace(" (cm)", "").replace(" ", "_") for name in bunch.feature_names[columns]]
    return names, x, bunch.target_names[bunch.target[rows]].astype(str)


def source(name: str) -> Rows:
    if name.split("-")[0] not in CREDITS:
        shape, *sizes = name.split(":")
        size, features = map(int, sizes + ["60", "2"][len(sizes) :])
        data = mkm.generate(shape, size, features=features)
        return [f"x{at + 1}" for at in range(features)], data.x, data.y.astype(str)
    return {
        "wdbc": lambda: real(datasets.load_breast_cancer, (0, 1)),
        "wdbc-means": lambda: real(datasets.load_breast_cancer, (0, 1), slice(10)),
        "wine": lambda: real(datasets.load_wine, (0, 1)),
        "digits": lambda: real(datasets.load_digits, (3, 8)),
        "iris": lambda: real(datasets.load_iris, (1, 2)),
    }[name]()


# A data file: its source, and how many labelled and unlabelled rows it samples from that, if not all.
FILES: dict[str, tuple[str, tuple[int, int] | None]] = {
    **{
        name: (name, None)
        for name in ("wdbc", "wine", "digits", "iris", "gaussians", "circles", "ai", "joined-circles", "moons")
    },
    "wine-12": ("wine", (12, 0)),
    "wine-10-6": ("wine", (10, 6)),
    "wine-20-30": ("wine", (20, 30)),
    "iris-10-20": ("iris", (10, 20)),
    "iris-20-80": ("iris", (20, 80)),
    "wdbc-20-10": ("wdbc-means", (20, 10)),
    "wdbc-30-25": ("wdbc-means", (30, 25)),
    "wdbc-50-50": ("wdbc-means", (50, 50)),
    "wdbc-50-300": ("wdbc", (50, 300)),
    "digits-20-200": ("digits", (20, 200)),
    "circles-12": ("circles:12", None),
    "gaussians-16": ("gaussians:16", None),
    "moons-4-14": ("moons:18", (4, 14)),
    "wine-30": ("wine", (30, 0)),
    "moons-500": ("moons:500", None),
    "circles-1000": ("circles:1000", None),
    "moons-20-480": ("moons:500", (20, 480)),
    "wine-13-117": ("wine", (13, 117)),
    "wdbc-57-512": ("wdbc", (57, 512)),
    **{f"outliers-{n}x{d}": (f"outliers:{n}:{d}", None) for n, d in ((14, 2), (100, 2), (200, 4), (80, 10), (400, 12))},
}
LIBRARY: list[tuple[str, str, str, dict[str, Any]]] = [
    ("wdbc", "nmkm", "wdbc", {"k": 100}),
    ("wine", "nmkm", "wine", {"k": 20}),
    ("digits", "nmkm", "digits", {"k": 40}),
    ("nmkm-wine-12", "nmkm", "wine-12", {"k": 3}),
    ("nmkm-wdbc-nonnegative", "nmkm", "wdbc", {"k": 150, "gamma": 0.5, "nonnegative": True}),
    ("nmkm-iris-knn", "nmkm", "iris", {"k": 30, "kernel": "knn", "neighbours": 7}),
    ("nmkm-moons-poly", "nmkm", "moons", {"k": 10, "kernel": "poly"}),
    ("iris", "lmkm", "iris", {"k": 20}),
    ("lmkm-wine-margin", "lmkm", "wine", {"k": 1}),
    ("lmkm-wdbc", "lmkm", "wdbc", {"k": 100}),
    ("svm-wine-hard", "svm", "wine", {"c": "inf", "kernel": "linear"}),
    ("svm-iris", "svm", "iris", {"c": 10}),
    ("svm-digits", "svm", "digits", {"c": 1, "kernel": "linear"}),
    ("smkm-wine-10-6", "smkm", "wine-10-6", {"c": 0.5, "k": 2}),
    ("smkm-wdbc-20-10", "smkm", "wdbc-20-10", {"c": 0.5, "k": 3}),
    ("smkm-iris-10-20", "smkm", "iris-10-20", {"c": 0.5, "k": 4}),
    ("smkm-wine-20-30", "smkm", "wine-20-30", {"c": 0.5, "k": 6}),
    ("smkm-wdbc-30-25", "smkm", "wdbc-30-25", {"c": 0.5, "k": 6}),
    ("smkm-wdbc-50-50", "smkm", "wdbc-50-50", {"c": 0.5, "k": 20}),
    ("smkm-iris-balanced", "smkm", "iris-10-20", {"c": 1, "k": 8, "balance": 2}),
    ("smkm-wdbc-50-300", "smkm", "wdbc-50-300", {"c": 0.25, "k": 60}),
    ("s3vm-wine-10-6", "s3vm", "wine-10-6", {"c1": 1, "c2": 0.5}),
    ("s3vm-wdbc-20-10", "s3vm", "wdbc-20-10", {"c1": 1, "c2": 0.5}),
    ("s3vm-wine-norm1", "s3vm", "wine-20-30", {"c1": 1, "c2": 0.5, "norm": 1}),
    ("s3vm-wdbc-50-50", "s3vm", "wdbc-50-50", {"c1": 1, "c2": 1}),
    ("s3vm-iris-balanced", "s3vm", "iris-20-80", {"c1": 1, "c2": 0.25, "balance": 8}),
    ("s3vm-digits-20-200", "s3vm", "digits-20-200", {"c1": 1, "c2": 1, "balance": 20}),
    ("mmc-circles-12", "mmc", "circles-12", {"c": 10, "gamma": 4, "balance": 2}),
    ("mmc-gaussians-hard", "mmc", "gaussians-16", {"c": "inf", "gamma": 0.5, "balance": 4}),
    ("mmc-moons-4-14", "mmc", "moons-4-14", {"c": 10, "gamma": 2, "balance": 2}),
    ("mmc-wine-30", "mmc", "wine-30", {"c": 10, "gamma": 0.25, "balance": 6}),
    *((name, "mmc", name, {}) for name in ("gaussians", "circles", "ai", "joined-circles", "moons")),
    ("mmc-wine", "mmc", "wine", {}),
    ("mmc-moons-500", "mmc", "moons-500", {"c": 10, "gamma": 2, "balance": 150}),
    ("mmc-circles-1000", "mmc", "circles-1000", {"c": 10, "gamma": 3, "balance": 300}),
    ("mmc-digits-c100", "mmc", "digits", {"c": 100, "gamma": 0.02}),
    ("l2s3vm-digits-heavy", "l2s3vm", "digits-20-200", {"c1": 1, "c2": 0.2}),
    ("mmc-digits-c5", "mmc", "digits", {"c": 5, "gamma": 0.02}),
    ("smkm-wdbc-k40", "smkm", "wdbc-50-50", {"c": 0.4, "k": 40}),
    ("s3vm-wdbc-50-300", "s3vm", "wdbc-50-300", {"c1": 1, "c2": 0.5}),
    ("mmc-digits", "mmc", "digits", {}),
    ("mmc-digits-c1", "mmc", "digits", {"c": 1}),
    ("mmc-wdbc", "mmc", "wdbc", {}),
    ("s3vm-moons-rbf", "s3vm", "moons-20-480", {"c1": 10, "c2": 10, "kernel": "rbf", "gamma": 4}),
    ("smkm-moons-rbf", "smkm", "moons-4-14", {"c": 0.5, "k": 3, "kernel": "rbf", "gamma": 2}),
    ("l2s3vm-wine-10-6", "l2s3vm", "wine-10-6", {}),
    ("l2s3vm-wine", "l2s3vm", "wine-13-117", {}),
    ("l2s3vm-digits", "l2s3vm", "digits-20-200", {}),
    ("l2s3vm-wdbc", "l2s3vm", "wdbc-57-512", {}),
    ("rsvm-14", "rsvm", "outliers-14x2", {}),
    ("outliers", "rsvm", "outliers-100x2", {}),
    ("rsvm-step-200x4", "rsvm", "outliers-200x4", {"c": 10, "loss": "step"}),
    ("rsvm-step-80x10", "rsvm", "outliers-80x10", {"c": 10, "loss": "step"}),
    ("rsvm-ramp-400x12", "rsvm", "outliers-400x12", {}),
    ("rsvm-step-400x12", "rsvm", "outliers-400x12", {"c": 10, "loss": "step"}),
    ("lmkm-skip", "lmkm", "outliers-100x2", {"k": 60, "skip": 5}),
]


def write_rows(file: str) -> None:
    origin, counts = FILES[file]
    names, x, labels = source(origin)
    if counts:
        sample = mkm.from_arrays(x, labels).hide_labels(*counts)
        x, labels = x[sample.rows], np.where(sample.y == 0, "", labels[sample.rows])
    rows = ([*(f"{value:.5g}" for value in row), label] for row, label in zip(np.round(x, 5), labels))
    write(FOLDER / f"{file}.csv", csv_text([*names, "label"], rows))


def recompute(name: str, model: str, file: str, parameters: dict[str, Any], seconds: float) -> Instance:
    problem = make_problem(model, mkm.read(FOLDER / f"{file}.csv"), **parameters)
    found = mkm.solve(problem, time_limit=seconds)
    spent = found.seconds["total"]
    if found.status != "optimal" and found.method == "search" and spent < seconds:  # the default gave up
        longer = mkm.solve(problem, method="search", start=found, time_limit=seconds - spent)
        found = longer if longer.gap < found.gap else found
    objective, bound, proven = found.objective, found.bound, found.status == "optimal"
    difficulty = "open" if not proven else "hard" if spent > 5 else "trivial" if len(problem.data) <= 16 else "easy"
    credit = CREDITS.get(FILES[file][0].split("-")[0], "generated by mkm-models; MIT")
    numbers = round(objective, 7), None if bound is None else round(bound, 7)
    return Instance(
        name, model, f"{file}.csv", parameters, credit, *numbers, "proven" if proven else "best known", difficulty
    )


def contradicts(new: Instance, old: Instance) -> bool:
    room = 2e-4 * max(1, abs(old.objective))
    return any(b.bound is not None and a.objective < b.bound - room for a, b in ((new, old), (old, new)))


def better(new: Instance, old: Instance | None) -> Instance:
    if old is None or new.status == "proven":
        return new
    bound = max((b for b in (new.bound, old.bound) if b is not None), default=None)
    return Instance(**asdict(old) | {"objective": min(new.objective, old.objective), "bound": bound})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seconds", type=float, default=150)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    for name in ("circles", "smkm-wine-10-6"):  # so that no grade pays for loading the compiled code
        mkm.solve(mkm.problem_of(name))
    library, wrong = dict(mkm.instances()), []
    for name, model, file, parameters in LIBRARY:
        if arguments.names and name not in arguments.names:
            continue
        if not (FOLDER / f"{file}.csv").exists():
            write_rows(file)
        new = recompute(name, model, file, parameters, arguments.seconds)
        print(f"{name:24} {new.objective:14.6f}  {new.status}, {new.difficulty}", flush=True)
        if name in library and contradicts(new, library[name]):
            wrong.append(name)
        elif not arguments.check:
            library[name] = better(new, library.get(name))
            entries = [asdict(library[entry[0]]) for entry in LIBRARY if entry[0] in library]
            write(
                FOLDER / "library.json", to_json({"format": "mkm-library", "version": VERSION, "instances": entries}, 1)
            )
    if wrong:
        print("These contradict the library:", *wrong)
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
