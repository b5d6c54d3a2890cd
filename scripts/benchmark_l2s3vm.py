"""The squared-hinge S3VM on the eleven data sets of SDP-S3VM. Prints the tables of docs/models/l2s3vm.md.

    python scripts/benchmark_l2s3vm.py [proofs] [peers] [scs] [heavy] [accuracy]

It needs the data in MKM_SHARED_DIR. MKM_BENCHMARK_SECONDS replaces every time limit.
"""

from measuring import SHARED, print_table, timed  # isort: skip

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

import mkm_models as mkm

GAP = 1e-3
FRESH_SEED = 2000  # the method was tuned on the reference splits
SHARES = (0.05, 0.2, 1.0)  # C2 as a multiple of (L/U) C1
Rows = Iterator[list[Any]]


def seconds(usual: float) -> float:
    return float(os.environ.get("MKM_BENCHMARK_SECONDS", usual))


def references() -> Iterator[tuple[str, mkm.Dataset, mkm.L2S3VM, dict[str, Any]]]:
    """Smallest first: the name, the data with all its labels, the problem on the reference split, and the reference."""
    rows = [row for row in json.loads((SHARED / "cases" / "kernel-optima.json").read_text()) if "data" in row]
    for row in sorted(rows, key=lambda row: len(row["labelled"])):
        data = mkm.read(SHARED / "data" / row["data"])
        labels = np.where(np.isin(np.arange(len(data)), row["labelled"]), data.y, np.nan)
        yield (
            Path(row["data"]).name.split(".")[0],
            data,
            mkm.L2S3VM(mkm.from_arrays(data.x, labels), **row["params"]),
            row,
        )


def outcome(problem: mkm.L2S3VM, limit: float, **options: Any) -> tuple[float, mkm.Solution, str]:
    """The seconds, the solution, and either the seconds of a proof or the gap that was left."""
    spent, found = timed(mkm.solve, problem, gap=GAP, time_limit=seconds(limit), **options)
    gap = "no bound" if found.gap is None else f"gap {found.gap:.2%}"
    return spent, found, f"{spent:.3g} s" if found.status == "optimal" else gap


def proofs() -> Rows:
    for name, data, problem, row in references():
        _, found, result = outcome(problem, 600)
        if not row["bound"] <= found.objective <= row["objective"] * (1 + GAP) or found.bound > row["objective"]:
            sys.exit(f"{name}: {found.objective} and {found.bound} contradict the reference")
        fresh = mkm.L2S3VM(data.hide_labels(len(row["labelled"]), seed=FRESH_SEED), **row["params"])
        yield [name, len(data), f"{found.objective:.4f}", result, outcome(fresh, 600)[2]]


def peers() -> Rows:
    for name, _, problem, _ in list(references())[:2]:
        mine, _, result = outcome(problem, 600)
        for solver in ("scip", "gurobi"):
            for formulation in ("qcqp", "compact"):
                try:
                    spent, _, theirs = outcome(problem, 300, formulation=formulation, solver=solver)
                    yield [name, result, f"`{formulation}`, {solver}", theirs, f"{spent / mine:.0f}×"]
                except mkm.UnsupportedError:
                    yield [name, result, f"`{formulation}`, {solver}", "too large for the licence", ""]


def scs() -> Rows:
    """SCS on the easiest node problem, which has no box and no cut, beside a whole proof of ours."""
    for name, _, problem, _ in list(references())[:5]:
        theirs = mkm.solve(problem, "sdp", solver="scs", time_limit=seconds(300))
        yield [name, theirs.seconds["solve"], outcome(problem, 600, method="branch-and-cut")[0]]


def heavy() -> Rows:
    for name, _, problem, _ in references():
        yield [name, outcome(problem.with_parameters(c2=5 * problem.c2), 60)[2]]


def accuracy() -> Rows:
    """Per cent on the unlabelled rows, over three splits with a tenth of the labels; nothing is tuned."""
    table = []
    for name, data, _, row in references():
        scores = []
        for seed in range(FRESH_SEED, FRESH_SEED + 3):
            split = data.hide_labels(len(row["labelled"]), seed=seed)
            known, default = split.y != 0, mkm.L2S3VM(split)
            problems = [default.with_parameters(c2=share * known.sum() / (~known).sum()) for share in SHARES]
            guesses = [np.sign(mkm.solve(each, heuristic=True).classifier(split.x)) for each in problems]
            guesses.append(SVC(gamma=default.gamma).fit(split.x[known], split.y[known]).predict(split.x))
            spreading = LabelSpreading("knn").fit(split.x, np.where(known, split.y > 0, -1))
            guesses.append(2 * spreading.transduction_ - 1)
            scores.append([100 * np.mean((guess == split.truth)[~known]) for guess in guesses])
        table.append(np.mean(scores, axis=0))
        yield [name, *table[-1].tolist()]
    yield ["Mean", *np.mean(table, axis=0).tolist()]


TABLES = {
    proofs: ["Data", "N", "Objective", "Reference split", "Fresh split"],
    peers: ["Data", "Ours", "Peer", "Its result", "Ratio"],
    scs: ["Data", "SCS, one relaxation (s)", "Our proof (s)"],
    heavy: ["Data", "At C₂ = (L/U) C₁"],
    accuracy: ["Data", *(f"`l2s3vm`, {share}" for share in SHARES), "SVM", "Label spreading"],
}

if __name__ == "__main__":
    warm = mkm.L2S3VM(mkm.generate("moons", 30).hide_labels(6))  # so that no figure pays for loading compiled code
    for method in ("search", "branch-and-cut"):
        mkm.solve(warm, method=method)
    for table, header in TABLES.items():
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print_table(table.__name__, header, table())
