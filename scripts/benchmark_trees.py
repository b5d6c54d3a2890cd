"""Our tree searches on several cores, and their certificates. Prints tables of docs/performance.md.

    python scripts/benchmark_trees.py [cores] [simulation] [certificates] [low_rank]

`cores` needs two idle cores and the `dask` extra.
"""

from measuring import print_table, timed  # isort: skip

import heapq
import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import distributed
import numpy as np
from scale import HEADER, alone, measure, peak_memory
from sklearn.datasets import load_digits, make_moons

import mkm_models as mkm
from mkm_models.api import family_of
from mkm_models.methods.driver import terms
from mkm_models.methods.driver.workers import Threads

LATENCY = 0.01  # seconds for a job's way to a simulated worker and back
SIMULATED_WORKERS = (2, 16, 256)
CERTIFYING_SECONDS = 300
Rows = Iterator[list[Any]]


def long_proofs() -> Iterator[tuple[str, Any, str]]:
    wide, narrow = (mkm.generate("outliers", rows, features=width) for rows, width in ((220, 10), (520, 6)))
    problems = {
        "`mmc-digits-c5` at C = 4.5": (mkm.problem_of("mmc-digits-c5").with_parameters(c=4.5), "search"),
        "`rsvm`, 520 × 6": (mkm.RSVM(narrow, 10, "step"), "boxes"),
        "`rsvm`, 220 × 10": (mkm.RSVM(wide, 10, "step"), "cores"),
    }
    for name, (problem, method) in problems.items():
        family_of(problem).method(method).load()
        yield name, problem, method


def proof_seconds(problem: Any, method: str, **options: Any) -> float:
    seconds, found = timed(mkm.solve, problem, method=method, **options)
    if found.status != "optimal":
        sys.exit(f"{problem} was not proven")
    return seconds


def cores() -> Rows:
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        for name, problem, method in long_proofs():
            with cluster.get_client() as client:
                client.run(family_of(problem).method(method).load)
            one, two = (proof_seconds(problem, method, threads=threads) for threads in (1, 2))
            on_dask = proof_seconds(problem, method, scheduler=cluster.scheduler_address)
            yield [name, method, one, f"{one / two:.2f}×", f"{one / on_dask:.2f}×"]


class SimulatedCluster(Threads):
    """Runs each job at once and records its time. The driver gets the result when a worker would have finished it."""

    is_remote = True
    workers = 2  # in place of the number of threads, which also reaches the linear algebra
    saved = 0.0  # by how many seconds the simulated clock is behind the real one

    def __init__(self, search: Any, logs_nodes: bool, size: int) -> None:
        super().__init__(search, logs_nodes, self.workers)
        self._order, self._running = itertools.count(), list[Any]()

    @property
    def busy(self) -> int:
        return len(self._running)

    def start(self, job: Any, report: Any, ticket: Any) -> None:
        began = time.perf_counter()
        found = self._explore(job)
        spent = time.perf_counter() - began
        heapq.heappush(self._running, (began - self.saved + spent + LATENCY, next(self._order), found, ticket))
        SimulatedCluster.saved += spent

    def ended(self, abandoning: bool) -> list[tuple[Any, ...]]:
        if not self._running:
            return []
        ends_at, _, found, ticket = heapq.heappop(self._running)
        SimulatedCluster.saved -= max(0.0, ends_at - (time.perf_counter() - self.saved))
        return [(found, ticket)]


def simulation() -> Rows:
    for name, problem, method in long_proofs():
        row, one = [name], proof_seconds(problem, method)
        for workers in SIMULATED_WORKERS:
            SimulatedCluster.saved, SimulatedCluster.workers = 0.0, workers
            with mock.patch.object(terms, "Threads", SimulatedCluster):
                seconds = proof_seconds(problem, method, threads=2) - SimulatedCluster.saved
            row.append(f"{one / seconds:.1f}×")
        yield row


def certificates() -> Rows:
    for name, instance in mkm.instances().items():
        if instance.status != "proven" or instance.parameters.get("norm") == 1:  # that one has no method of ours
            continue
        with tempfile.TemporaryDirectory() as folder:
            problem, path = mkm.problem_of(name), Path(folder) / "proof.json"
            solving, found = timed(mkm.solve, problem, certificate=path, time_limit=CERTIFYING_SECONDS)
            if found.status != "optimal":
                yield [name, found.method, solving, "-", "-", f"no proof; gap {found.gap:.1%}"]
                continue
            checking, report = timed(mkm.check, problem, certificate=path)
            yield [name, found.method, solving, checking, path.stat().st_size / 1e6, report.ok]


def _relaxation_alone(c: float) -> list[Any]:
    """Its gap is the one between the safe bound and the relaxation's value at the last iterate."""
    moons = mkm.from_arrays(make_moons(2000, noise=0.1, random_state=1)[0])
    seconds, found = timed(mkm.solve, mkm.MMC(moons, c, without="L1,L2"), method="low-rank", time_limit=60)
    return [found.status, abs(1 - found.bound / found.record["relaxation"]), seconds, peak_memory(), "-"]


def low_rank() -> Rows:
    images, digits = load_digits(return_X_y=True)
    for pair in ((0, 5), (1, 7), (2, 6), (3, 9), (4, 8)):
        yield measure(f"Digits {pair}", "mmc", mkm.from_arrays(images[np.isin(digits, pair)] / 8 - 1), {"c": 0.01})
    yield measure("WDBC", "mmc", mkm.read("wdbc").scale("standard"), {"c": 0.01}, gap=1e-3)
    for c in (0.01, 0.1, 10):
        yield [f"The relaxation of 2,000 points without triangles, C = {c}", *alone(_relaxation_alone, c)]


TABLES = {
    cores: ["Problem", "Method", "One thread (s)", "Two threads", "Two Dask workers"],
    simulation: ["Problem", *(f"{workers} simulated workers" for workers in SIMULATED_WORKERS)],
    certificates: ["Instance", "Method", "Solve (s)", "Check (s)", "MB", "It checks"],
    low_rank: HEADER,
}

if __name__ == "__main__":
    for table, header in TABLES.items():
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print_table(table.__name__, header, table())
