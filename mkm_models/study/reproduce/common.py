"""What the experiments share: their plan, their data, and the table of ours beside the paper's."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ...data import Dataset, catalogue, read
from ...errors import SolverError
from ..runner import Runner
from ..task import FAILURES, Row, Task


@dataclass
class Findings:
    """`table` is for print. `runs` has a row for each data set and seed, with the parameters that were chosen."""

    table: pd.DataFrame
    runs: pd.DataFrame
    notes: list[str]
    files: list[Path] = field(default_factory=list)
    seconds: float = 0.0


def _timed(function: Callable[..., Row], *arguments: object) -> Row:
    began = time.perf_counter()
    return {**function(*arguments), "seconds": time.perf_counter() - began}


@dataclass(frozen=True)
class Plan:
    quick: bool
    seeds: int | None
    runner: Runner
    stem: Path

    def run(self, function: Callable[..., Row], sets: Mapping[str, Dataset | None], seeds: int) -> pd.DataFrame:
        """`function(name, data, seed, quick)` for each data set and seed."""
        cases = [(name, seed) for seed in range(self.seeds or (2 if self.quick else seeds)) for name in sets]
        tasks = []
        for name, seed in cases:
            data = sets[name]
            identity = [function.__name__, name, data and data.digest, seed, self.quick]
            tasks.append(Task(identity, _timed, (function, name, data, seed, self.quick)))
        rows = self.runner(tasks)
        for (name, seed), row in zip(cases, rows):
            if row.get("status") in FAILURES:
                raise SolverError(f"the run on {name} with seed {seed} failed: {row['note']}")
        return pd.DataFrame([{"data": name, "seed": seed, **row} for (name, seed), row in zip(cases, rows)])


def named(name: str, **options: Any) -> Dataset:
    """One of the papers' data sets, never a local file or an instance of the same name."""
    return read(catalogue.fetch(name), **options)


def spread(values: pd.Series) -> str:
    return f"{values.mean():.1f} ± {values.std(ddof=min(1, len(values) - 1)):.1f}"


def beside_the_paper(runs: pd.DataFrame, methods: Sequence[str], paper: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    """Mean ± standard deviation over the seeds, in per cent, and the paper's value where it has one."""
    rows = []
    for name, group in runs.groupby("data", sort=False):
        row: Row = {"data": name}
        for at, method in enumerate(methods):
            row[method] = spread(100 * group[method].astype(float)) if group[method].notna().any() else "-"
            if at < len(paper.get(str(name), ())):
                row[f"{method} (paper)"] = paper[str(name)][at]
        rows.append(row)
    return pd.DataFrame(rows)
