"""Fig. 1, Table 2 and Fig. 2 of Dong et al."""

import itertools
import math

import numpy as np
import pandas as pd

from ... import plots
from ...api import make_problem, solve
from ...core.solution import Solution
from ...data import Dataset, catalogue, from_arrays
from ...families.kmin.nonlinear import NMKM
from ...families.kmin.problem import LMKM
from ...families.svm.family import C_GRID
from ...families.svm.problem import SVM
from ..task import Row
from ..tuning import default_axes, folds_of, grid_of
from .baselines import choose_ours, logistic_scores, svm_scores, tuned
from .common import Findings, Plan, beside_the_paper, named, spread

# Table 1's number of test rows, then Table 2's accuracies of NMKM, the SVM and logistic regression.
TABLE2 = {
    "australian": (276, 85.07, 76.67, 84.02),
    "breast-cancer": (273, 96.35, 93.54, 95.07),
    "colon-cancer": (25, 84.40, 87.20, 84.40),
    "diabetes": (308, 74.84, 67.37, 66.62),
    "fourclass": (345, 99.88, 99.65, 72.03),
    "german.numer": (400, 76.11, 65.75, 76.38),
    "heart": (108, 80.65, 73.98, 81.67),
    "ionosphere": (141, 94.39, 88.33, 82.20),
    "liver-disorders": (138, 71.42, 62.5, 67.61),
    "splice": (2175, 82.25, 83.50, 79.38),
}
FIGURE2 = {"Cancer": ("breast-cancer", "SMKM"), "Heart": ("heart", "SMKM"), "Pima": ("diabetes", "S3VM")}
PROOF_SECONDS = 120
JITTER = 0.08  # the standard deviation of the points of Fig. 1 around their grid
OUTLIER_ROWS = [12, 32]
OUTLIER_PLACES = [[0.15, -1.3], [-0.15, 1.3]]


def _measured(name: str) -> Dataset:
    """The first feature of breast-cancer is the sample's ID."""
    return named(name, drop=["1"] if name == "breast-cancer" else [])


def _figure1_solutions(seed: int) -> dict[str, Solution]:
    """Two jittered 4 x 5 grids, a point of each moved across the true boundary. The test points have no outliers."""
    rng = np.random.default_rng(seed)

    def draw(count: int) -> tuple[np.ndarray, np.ndarray]:
        y = np.repeat([-1, 1], count)
        return np.column_stack([y * rng.uniform(0.7, 2, 2 * count), rng.uniform(-2, 2, 2 * count)]), y

    grid = np.array(list(itertools.product(np.linspace(0.8, 2, 4), np.linspace(-2, 2, 5))))
    x = np.vstack([-grid, grid]) + rng.normal(0, JITTER, (2 * len(grid), 2))
    y = np.repeat([-1, 1], len(grid))
    x[OUTLIER_ROWS] = rng.normal(OUTLIER_PLACES, JITTER / 2)
    data = from_arrays(x, y).with_test(np.column_stack(draw(1000)))
    problems = {"hard margin": SVM(data, math.inf, "linear"), **{f"K = {k}": LMKM(data, k) for k in (2, 4)}}
    return {title: solve(problem) for title, problem in (problems | {"K = N": LMKM(data, len(data))}).items()}


def _figure1_run(name: str, data: None, seed: int, quick: bool) -> Row:
    row: Row = {}
    for title, solution in _figure1_solutions(seed).items():
        assert solution.point is not None
        across, along = solution.point.weights
        row |= {
            f"{title}: tilt": math.degrees(abs(math.atan2(along, across))),
            f"{title}: accuracy": solution.test_accuracy,
        }
    return row


def figure1(plan: Plan) -> Findings:
    runs = plan.run(_figure1_run, {"strips": None}, seeds=20)
    solutions = _figure1_solutions(0)
    figure = plan.stem.with_suffix(".png")
    plots.panels(solutions, figure)
    said = ["the outliers set the boundary", "not discussed", "more robust", "more robust"]
    rows = [
        {
            "classifier": title,
            "tilt (degrees)": spread(runs[f"{title}: tilt"]),
            "test accuracy": spread(100 * runs[f"{title}: accuracy"]),
            "paper": claim,
        }
        for title, claim in zip(solutions, said)
    ]
    notes = ["The paper's points are not published. The tilt is against the true boundary, which is vertical."]
    return Findings(pd.DataFrame(rows), runs, notes, [figure])


def _thinned(axes: dict[str, list[object]], quick: bool) -> dict[str, list[object]]:
    return {name: values[1 :: 5 if len(values) > 5 else 9] if quick else values for name, values in axes.items()}


def _table2_run(name: str, data: Dataset, seed: int, quick: bool) -> Row:
    data = (data if data.test is not None else data.split(TABLE2[name][0], seed)).scale("minmax")
    folds = folds_of(data, 3 if quick else 10, seed)
    chosen = choose_ours("nmkm", data, grid_of(_thinned(default_axes("nmkm", data, {}), quick), {}), folds)
    svm, svm_point = tuned(svm_scores, data, grid_of(_thinned(default_axes("svm", data, {}), quick), {}), folds)
    logistic, logistic_point = tuned(logistic_scores, data, grid_of(_thinned({"c": C_GRID}, quick), {}), folds)
    scores = {"NMKM": solve(NMKM(data, **chosen)).test_accuracy, "SVM": svm, "LR": logistic}
    return scores | {"chosen": str({"NMKM": chosen, "SVM": svm_point, "LR": logistic_point})}


def table2(plan: Plan) -> Findings:
    sets = {name: _measured(name) for name in TABLE2}
    sets["splice"] = sets["splice"].with_test(catalogue.fetch("splice.t"))
    runs = plan.run(_table2_run, sets, seeds=10)
    table = beside_the_paper(runs, ["NMKM", "SVM", "LR"], {name: row[1:] for name, row in TABLE2.items()})
    return Findings(table, runs, ["Test accuracy in per cent, mean ± standard deviation over the splits."])


def _figure2_run(name: str, data: Dataset, seed: int, quick: bool) -> Row:
    data = data.hide_labels(50, 20 if quick else 50, seed).scale("minmax")
    folds = folds_of(data, 3 if quick else 10, seed)
    row: Row = {}
    for model in ("smkm", "s3vm"):
        grid = grid_of(_thinned(default_axes(model, data, {}), quick), {})
        chosen = choose_ours(model, data, grid, folds, heuristic=True)
        solution = solve(make_problem(model, data, **chosen), time_limit=PROOF_SECONDS)
        row |= {
            model.upper(): solution.test_accuracy,
            f"{model} status": solution.status,
            f"{model} chosen": str(chosen),
        }
    return row


def figure2(plan: Plan) -> Findings:
    runs = plan.run(_figure2_run, {title: _measured(name) for title, (name, _) in FIGURE2.items()}, seeds=10)
    table = beside_the_paper(runs, ["SMKM", "S3VM"], {})
    table["better in the paper"] = [winner for _, winner in FIGURE2.values()]
    figure = plan.stem.with_suffix(".png")
    plots.bars(runs, ["SMKM", "S3VM"], figure)
    proven = (runs[["smkm status", "s3vm status"]] == "optimal").to_numpy()
    notes = [
        "Test accuracy in per cent, mean ± standard deviation. The paper's text gives only the ranking.",
        f"{proven.sum()} of the {proven.size} final models were proven optimal.",
    ]
    return Findings(table, runs, notes, [figure])
