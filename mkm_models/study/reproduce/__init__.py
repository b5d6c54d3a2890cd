"""The papers' tables and figures, run again."""

import time
from collections.abc import Callable
from dataclasses import replace

from ...errors import InputError
from ...files import PathLike, make_folder
from ..results import write_table
from ..runner import Runner
from . import clustering, k_min
from .common import Findings, Plan

EXPERIMENTS: dict[str, Callable[[Plan], Findings]] = {
    "mkm-fig1": k_min.figure1,
    "mkm-table2": k_min.table2,
    "mkm-fig2": k_min.figure2,
    "mmc-table1": clustering.table1,
    "mmc-table2": clustering.table2,
}


def reproduce(
    name: str, folder: PathLike, *, quick: bool = False, seeds: int | None = None, runner: Runner | None = None
) -> Findings:
    """Run an experiment, and write its table and figure to `folder`. A stopped run resumes from its journal there."""
    if name not in EXPERIMENTS:
        raise InputError(f"unknown experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    if seeds is not None and seeds < 1:
        raise InputError(f"the number of seeds must be at least 1; got {seeds}")
    stem = make_folder(folder) / (f"{name}-quick" if quick else name)
    began = time.perf_counter()
    runner = replace(runner or Runner(), journal=stem.with_suffix(".jsonl"))
    outcome = EXPERIMENTS[name](Plan(quick, seeds, runner, stem))
    for suffix, table in ((".md", outcome.table), (".tex", outcome.table), (".csv", outcome.runs)):
        write_table(table, stem.with_suffix(suffix))
        outcome.files.append(stem.with_suffix(suffix))
    outcome.seconds = time.perf_counter() - began
    return outcome
