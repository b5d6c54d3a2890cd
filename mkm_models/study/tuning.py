"""Stratified cross-validation over the papers' grids."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data import Dataset
from ..data.dataset import generator
from ..errors import InputError, SolverError, UnboundedError
from ..files import PathLike
from ..methods import solve
from ..problems import MMC, MaximumKMin, Problem, make_problem, parameters_of
from ..solution import Solution
from .runner import FAILURES, Progress, Row, Runner, Task

Grid = list[dict[str, Any]]
SVM_C = [2.0**power for power in [*range(-20, -10, 2), *range(-10, 11), *range(12, 21, 2)]]
SEMI_C = [2.0**power for power in range(-5, 6)]
GAMMA_FACTORS = (0.25, 1.0, 4.0, 16.0, 64.0)  # of 1 / features; the papers give no width


def default_axes(model: str, data: Dataset, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The grids of Dong et al., with the RBF width added. K comes last, so that a path of K shares its matrix."""
    labelled, unlabelled = int(np.count_nonzero(data.y)), int((data.y == 0).sum())
    widths = [factor / data.x.shape[1] for factor in GAMMA_FACTORS]
    gamma = {"gamma": widths} if fixed.get("kernel", "rbf") == "rbf" else {}
    sizes = sorted({round(k) for k in np.linspace(2, labelled, 21)})
    axes: dict[str, dict[str, list[Any]]] = {
        "nmkm": {**gamma, "k": sizes},
        "lmkm": {"k": sizes},
        "svm": {**gamma, "c": SVM_C},
        "smkm": {"c": SEMI_C, "k": sorted({min(round(k), max(1, unlabelled)) for k in np.linspace(1, 20, 10)})},
        "s3vm": {"c1": SEMI_C, "c2": SEMI_C},
        "mmc": {**gamma, "c": [0.1, 1.0, 10.0]},
    }
    return {name: values for name, values in axes[model].items() if name not in fixed}


def grid_of(axes: Mapping[str, Sequence[Any]], fixed: Mapping[str, Any]) -> Grid:
    return [{**fixed, **dict(zip(axes, values))} for values in itertools.product(*axes.values())]


def folds_of(data: Dataset, count: int, seed: int) -> list[np.ndarray]:
    """The labelled rows, dealt out class by class. There are no more folds than rows in the smaller class."""
    smaller = int(min((data.y > 0).sum(), (data.y < 0).sum()))
    if count < 2 or smaller < 2:
        raise InputError("cross-validation needs at least 2 folds, and at least 2 labelled rows in each class")
    rng = generator(seed)
    order = np.concatenate([rng.permutation(np.flatnonzero(data.y == label)) for label in (-1, 1)])
    return [order[at :: min(count, smaller)] for at in range(min(count, smaller))]


def score_fold(model: str, data: Dataset, held: np.ndarray, grid: Grid, options: dict[str, Any]) -> Row:
    """Each grid point's accuracy on the held-out rows; None where it is unbounded. Scaling is fitted without them."""
    fold = data.holding_out(held)
    share = np.count_nonzero(fold.y) / np.count_nonzero(data.y)
    scores: list[float | None] = []
    last: tuple[dict[str, Any], Problem, Solution] | None = None
    for parameters in grid:
        scores.append(None)
        with contextlib.suppress(UnboundedError):
            rest, start = {name: value for name, value in parameters.items() if name != "k"}, None
            if model in ("nmkm", "lmkm"):  # K stays the same share of the rows
                parameters = {**parameters, "k": max(1, int(parameters["k"] * share + 0.5))}
            if last is not None and last[0] == rest and isinstance(last[1], MaximumKMin):
                problem: Problem = last[1].with_k(parameters["k"])
                start = last[2]
            else:
                problem = make_problem(model, fold, **parameters)
            last = (rest, problem, solve(problem, start=start, **options))
            scores[-1] = last[2].test_accuracy or 0.0
    return {"scores": scores}


def bounded_points(model: str, data: Dataset, grid: Grid) -> Grid:
    kept = []
    for parameters in grid:
        with contextlib.suppress(UnboundedError):
            problem = make_problem(model, data, **parameters)
            if isinstance(problem, MMC) and not problem.data.y.any():
                raise InputError("tuning mmc needs some labels to validate on; give --labelled L --unlabelled U")
            kept.append(parameters)
    if not kept:
        raise InputError(f"all {len(grid)} grid points are unbounded")
    return kept


def best_of(scores: Sequence[Sequence[float | None]]) -> tuple[int, np.ndarray]:
    """The grid point with the best mean over the folds, the middle one among ties, and all scores with NaN for None."""
    table = np.array(scores, dtype=float)
    means = np.round(table.mean(axis=0), 12)
    if np.isnan(means).all():
        raise InputError("every grid point is unbounded in some fold")
    ties = np.flatnonzero(means == np.nanmax(means))
    return int(ties[len(ties) // 2]), table


@dataclass(repr=False)
class Tuning:
    """The `best` parameters, their mean `accuracy` over the folds, and the `solution` on all training rows."""

    best: dict[str, Any]
    accuracy: float
    table: pd.DataFrame
    folds: int
    skipped: int
    solution: Solution

    def __repr__(self) -> str:
        return f"Tuning(best={self.best}, accuracy={self.accuracy:.4f}, {self.skipped} unbounded grid points skipped)"


def tune(
    model: str,
    data: Dataset,
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    fixed: Mapping[str, Any] | None = None,
    folds: int = 10,
    seed: int = 0,
    exact: bool = False,
    solver: str | None = None,
    formulation: str | None = None,
    time_limit: float | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    journal: PathLike | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Choose the parameters that are not `fixed`. `grid` replaces or adds axes. The test set is never looked at.

    Inside the folds smkm, s3vm and mmc use the heuristic, unless `exact` is set or a solver or formulation is named.
    """
    parameters_of(model)
    fixed, grid = dict(fixed or {}), dict(grid or {})
    axes = default_axes(model, data, fixed) | {name: list(values) for name, values in grid.items()}
    axes = dict(sorted(axes.items(), key=lambda item: item[0] == "k"))
    everything = grid_of(axes, fixed)
    points = bounded_points(model, data, everything)
    options: dict[str, Any] = {"solver": solver, "formulation": formulation, "time_limit": time_limit, "seed": seed}
    inner = {**options, "heuristic": model in ("smkm", "s3vm", "mmc") and not (exact or solver or formulation)}
    held_out = folds_of(data, folds, seed)
    timeout = time_limit and len(points) * (1.5 * time_limit + 30)
    identity = [model, data.digest, data.transform.to_dict(), points, inner]
    rows = Runner(jobs, scheduler, journal, progress)(
        [Task([*identity, held], score_fold, (model, data, held, points, inner), timeout) for held in held_out]
    )
    if failed := [row for row in rows if row.get("status") in FAILURES]:
        kind, _, message = failed[0]["note"].partition(": ")
        if kind in ("InputError", "UnsupportedError", "LimitError"):
            raise InputError(message)
        raise SolverError(f"{len(failed)} of {len(rows)} folds failed: {failed[0]['note']}")
    at, scores = best_of([row["scores"] for row in rows])
    table = pd.DataFrame([{name: point[name] for name in axes} for point in points])
    table = table.assign(accuracy=scores.mean(axis=0), spread=scores.std(axis=0)).dropna(subset="accuracy")
    solution = solve(make_problem(model, data, **points[at]), **options)
    return Tuning(points[at], float(scores[:, at].mean()), table, len(held_out), len(everything) - len(table), solution)
