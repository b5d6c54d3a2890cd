"""What the studies share."""

import itertools
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import mkm_models as mkm
from mkm_models.api import make_problem
from mkm_models.core.problem import Problem

FRESH_SEED = 2000  # the methods were tuned on the reference cases, and on seeds below this
TOY_SECONDS = 2.0
SOURCES = {"heart": "heart_scale", "pima": "diabetes_scale", "cancer": "breast-cancer_scale"}


@dataclass(frozen=True)
class Bench:
    """Where a study reads and writes, and how large it is to be."""

    folder: Path
    shared: Path
    models: Path
    toy: bool
    seed_count: int | None

    def seeds(self, usual: int) -> range:
        return range(FRESH_SEED, FRESH_SEED + (self.seed_count or (1 if self.toy else usual)))

    def data(self, file: str) -> mkm.Dataset:
        """The first feature of the cancer data is the sample's ID."""
        return mkm.read(self.shared / "data" / file, drop=["1"] if "cancer" in file else [])

    def references(self, file: str) -> list[dict[str, Any]]:
        return json.loads((self.shared / "cases" / file).read_text())

    def compare(self, instances: Mapping[str, object], *, time_limit: float, **study: Any) -> pd.DataFrame:
        def progress(done: int, total: int) -> None:
            print(f"\r{self.folder.name}: {done} of {total}", end="\n" * (done == total), file=sys.stderr, flush=True)

        if self.toy:
            instances = dict(itertools.islice(instances.items(), len(self.seeds(1))))
            time_limit = TOY_SECONDS
        self.folder.mkdir(parents=True, exist_ok=True)
        journal = self.folder / "journal.jsonl"
        return mkm.compare(instances, time_limit=time_limit, journal=journal, progress=progress, **study)


Benchmark = Callable[[Bench], pd.DataFrame]


def semi_supervised(bench: Bench, model: str, fresh_splits: int = 0) -> dict[str, Problem]:
    """The nine reference cases with L = U = 50, or fresh splits of their data at their parameters in turn."""
    rows = [row for row in bench.references("optima.json") if row["model"] == model and "50-50" in row["file"]]
    problems = {}
    for row, seed in zip(itertools.cycle(rows), bench.seeds(fresh_splits) if fresh_splits else [None] * len(rows)):
        source = row["file"].partition("-")[0]
        words = [source, *(f"{name}={value}" for name, value in row["params"].items())]
        if seed is None:
            data = mkm.read(bench.shared / "cases" / row["file"])
        else:
            data = bench.data(SOURCES[source]).hide_labels(50, 50, seed=seed)
            words.append(f"seed={seed}")
        problems[" ".join(words)] = make_problem(model, data, **row["params"])
    return problems


def done(**figures: Any) -> mkm.Solution:
    """What a contestant returns whose work is no optimisation, such as writing a file or classifying."""
    return mkm.Solution("optimal", **figures)
