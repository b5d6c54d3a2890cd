"""The robust SVM on Brooks's problems."""

import functools
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import mkm_models as mkm
from mkm_models.estimators import RobustSVMClassifier

from .common import Bench, Benchmark, done

SECONDS = 60
C_GRID = [0.01, 0.1, 1, 10, 100]
FOLDS = 5
FRESH_FOLD = 3  # the default was tuned on folds 1 and 2
ROOM = 2e-4  # relative: the gap of our proofs, and that of the published ones


def _file(bench: Bench, features: int, outliers: str, part: str, fold: int) -> Path:
    """Of 100 rows. The part is T for training, or V for validation."""
    return bench.shared / "data" / "brooks" / "synthetic" / f"n100d{features}{outliers}{part}j{fold - 1}.gz"


def brooks(bench: Bench) -> pd.DataFrame:
    """The default on a fold of his benchmark with the step loss. The runs get the published figures as columns."""
    folder = bench.shared / "data" / "brooks"
    published = pd.read_csv(folder / "published.csv").query(f"fold == {FRESH_FOLD}")
    published["instance"] = published["file"] + " C=" + published["C"].astype(str)
    problems = {
        row.instance: mkm.RSVM(mkm.read(folder / row.file), row.C, loss="step") for row in published.itertuples()
    }
    runs = bench.compare(problems, methods=["default"], time_limit=SECONDS)
    runs = runs.merge(published[["instance", "features", "any_proven", "best_ub", "best_lb"]], on="instance")
    contradicts = (runs["bound"] > runs["best_ub"] * (1 + ROOM)) | (runs["objective"] < runs["best_lb"] * (1 - ROOM))
    return runs.assign(flag=runs["flag"].mask(contradicts, "contradicts the published bounds"))


def _on_cplex(problem: mkm.RSVM, time_limit: float) -> mkm.Solution:
    """From an exported file, since Pyomo's interface takes no indicator constraints."""
    import cplex

    with tempfile.TemporaryDirectory() as folder:
        mkm.export(mkm.build(problem, "indicator"), Path(folder) / "model.lp")
        peer = cplex.Cplex(str(Path(folder) / "model.lp"))
    peer.parameters.threads.set(1)
    peer.parameters.timelimit.set(time_limit)
    peer.solve()
    status = "optimal" if "optimal" in peer.solution.get_status_string() else "feasible"
    return mkm.Solution(status, peer.solution.get_objective_value(), peer.solution.MIP.get_best_objective())


def indicators(bench: Bench) -> pd.DataFrame:
    """The default against the indicator model on SCIP, Gurobi and CPLEX, where their licences let them run."""
    problems = {
        f"outliers {outliers}, C = {c}": mkm.RSVM(mkm.read(_file(bench, 2, outliers, "T", FRESH_FOLD)), c)
        for c in (1, 100)
        for outliers in "AB"
    }
    ours = bench.compare(problems, methods={"default": None, "indicator on CPLEX": _on_cplex}, time_limit=SECONDS)
    theirs = bench.compare(problems, formulations=["indicator"], solvers=["scip", "gurobi"], time_limit=SECONDS)
    return mkm.read_runs([ours, theirs])


def _validated(folds: list[list[mkm.Dataset]], classifier: BaseEstimator, parameter: str) -> mkm.Solution:
    search = GridSearchCV(classifier, {parameter: C_GRID}, cv=FOLDS)
    with warnings.catch_warnings(action="ignore"):  # the smallest values of C give up a whole class
        scores = [search.fit(train.x, train.y).score(test.x, test.y) for train, test in folds]
    return done(test_accuracy=sum(scores) / len(scores))


def accuracy(bench: Bench) -> pd.DataFrame:
    """On his validation files, over three folds. Each C comes from cross-validation on the training file."""
    instances = {
        f"outliers {outliers}, {features} features": [
            [mkm.read(_file(bench, features, outliers, part, fold)) for part in "TV"] for fold in (1, 2, 3)
        ]
        for outliers in "AB"
        for features in (2, 5, 10)
    }
    methods = {"SVM": functools.partial(_validated, classifier=SVC(kernel="linear"), parameter="C")}
    for loss in ("ramp", "step"):
        classifier = RobustSVMClassifier(loss=loss, heuristic=True)
        methods[loss] = functools.partial(_validated, classifier=classifier, parameter="c")
    return bench.compare(instances, methods=methods, time_limit=10 * SECONDS)


STUDIES: dict[str, Benchmark] = {"brooks": brooks, "rsvm-indicators": indicators, "rsvm-accuracy": accuracy}
