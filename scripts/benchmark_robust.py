"""The robust SVM against indicator models, and against the plain SVM. Prints tables of docs/models/rsvm.md.

    python scripts/benchmark_robust.py [indicators] [accuracy]

It needs Brooks's files in MKM_SHARED_DIR. scripts/brooks.py runs his whole benchmark.
"""

from measuring import SHARED, print_table, timed  # isort: skip

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cplex
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import mkm_models as mkm
from mkm_models.estimators import RobustSVMClassifier

LIMIT, C_GRID, FOLDS = 60.0, [0.01, 0.1, 1, 10, 100], 5
Rows = Iterator[list[Any]]


def brooks(rows: int, features: int, kind: str, part: str, fold: int) -> mkm.Dataset:
    return mkm.read(SHARED / "data" / "brooks" / "synthetic" / f"n{rows}d{features}{kind}{part}j{fold - 1}.gz")


def on_cplex(problem: mkm.RSVM) -> tuple[float, float, bool]:
    """The seconds, the objective and whether it is proven, for the exported indicator model."""
    with tempfile.TemporaryDirectory() as folder:
        mkm.export(mkm.build(problem, "indicator"), path := Path(folder) / "model.lp")
        peer = cplex.Cplex(str(path))
    peer.set_log_stream(None)
    peer.set_results_stream(None)
    peer.parameters.threads.set(1)
    peer.parameters.timelimit.set(LIMIT)
    seconds, _ = timed(peer.solve)
    return seconds, peer.solution.get_objective_value(), "optimal" in peer.solution.get_status_string()


def on_solver(problem: mkm.RSVM, solver: str) -> tuple[float, float, bool]:
    if solver == "cplex":
        return on_cplex(problem)
    seconds, found = timed(mkm.solve, problem, "indicator", solver=solver, time_limit=LIMIT, threads=1)
    return seconds, found.objective, found.status == "optimal"


def indicators() -> Rows:
    """The peer is the fastest of CPLEX, Gurobi and SCIP, where their licences let them run."""
    mkm.solve(mkm.problem_of("outliers"))  # so that no figure pays for loading the compiled code
    for kind, c in (("A", 1), ("B", 1), ("A", 100), ("B", 100)):
        problem, peers = mkm.RSVM(brooks(100, 2, kind, "T", 3), c), {}
        ours, found = min((timed(mkm.solve, problem) for _ in range(3)), key=lambda run: run[0])
        for solver in ("cplex", "gurobi", "scip"):
            try:
                seconds, objective, is_proven = on_solver(problem, solver)
            except mkm.UnsupportedError:
                continue
            if found.status != "optimal" or objective < found.bound:
                sys.exit(f"{found} against {objective} on {solver}")
            peers[solver] = seconds if is_proven else LIMIT
        fastest = min(peers, key=peers.__getitem__)
        yield [kind, c, ours, fastest, peers[fastest], f"{peers[fastest] / ours:,.0f}×"]


def accuracy() -> Rows:
    """On the validation files, over three folds. Each C comes from cross-validation on the training file."""
    searches = [
        GridSearchCV(SVC(kernel="linear"), {"C": C_GRID}, cv=FOLDS),
        GridSearchCV(RobustSVMClassifier(heuristic=True), {"c": C_GRID}, cv=FOLDS),
        GridSearchCV(RobustSVMClassifier(loss="step", heuristic=True), {"c": C_GRID}, cv=FOLDS),
    ]
    for kind in "AB":
        for features in (2, 5, 10):
            pairs = [[brooks(100, features, kind, part, fold) for part in "TV"] for fold in (1, 2, 3)]
            scores = [[each.fit(t.x, t.y).score(v.x, v.y) for each in searches] for t, v in pairs]
            yield [kind, features, *(100 * np.mean(scores, axis=0)).tolist()]


TABLES = {
    indicators: ["Outliers", "C", "Ours (s)", "Fastest peer", "Its seconds", "Ratio"],
    accuracy: ["Outliers", "Features", "SVM", "Ramp", "Step"],
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the smallest values of C give up a whole class
    for table, header in TABLES.items():
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print_table(table.__name__, header, table())
