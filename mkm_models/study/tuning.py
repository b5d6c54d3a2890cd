"""Stratified cross-validation over the papers' grids."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..api import family_named, make_problem, register_family, solve
from ..core.family import Family
from ..core.problem import Problem
from ..core.solution import Solution
from ..data import Dataset
from ..data.dataset import generator
from ..errors import InputError, SolverError, UnboundedError
from ..files import PathLike
from .comparing import GRACE_SECONDS, OVERRUN, outside_code
from .runner import FAILURES, Progress, Row, Runner, Task

Grid = list[dict[str, Any]]


def default_axes(model: str, data: Dataset, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
    grid = family_named(model).extras.grid
    return {name: list(values) for name, values in (grid(data, fixed) if grid else {}).items() if name not in fixed}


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


def score_fold(family: Family, data: Dataset, held: np.ndarray, grid: Grid, options: dict[str, Any]) -> Row:
    """Each grid point's accuracy on the held-out rows; None where it is unbounded. Scaling is fitted without them."""
    register_family(family)  # in a worker, this brings along whatever the user has registered
    fold = data.holding_out(held)
    share = np.count_nonzero(fold.y) / np.count_nonzero(data.y)
    scores: list[float | None] = []
    last: tuple[dict[str, Any], Problem, Solution] | None = None
    for point in grid:
        parameters = family.extras.in_fold(point, share) if family.extras.in_fold else point
        rest = {name: value for name, value in parameters.items() if name != "k"}
        try:
            if last is not None and last[0] == rest and "k" in parameters:  # it can share the matrices and the solution
                problem, start = last[1].with_parameters(k=parameters["k"]), last[2]
            else:
                problem, start = make_problem(family.name, fold, **parameters), None
        except UnboundedError:
            scores.append(None)
            continue
        last = (rest, problem, solve(problem, start=start, **options))
        scores.append(last[2].test_accuracy or 0.0)
    return {"scores": scores}


def bounded_points(model: str, data: Dataset, grid: Grid) -> Grid:
    kept = []
    for parameters in grid:
        with contextlib.suppress(UnboundedError):
            make_problem(model, data, **parameters)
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

    Inside the folds a model that has a heuristic uses it, unless `exact` is set or a solver or formulation is named.
    """
    family = family_named(model)
    fixed, grid = dict(fixed or {}), dict(grid or {})
    axes = default_axes(model, data, fixed) | {name: list(values) for name, values in grid.items()}
    axes = dict(sorted(axes.items(), key=lambda item: item[0] == "k"))  # K last, so that its path shares a matrix
    everything = grid_of(axes, fixed)
    points = bounded_points(model, data, everything)
    options: dict[str, Any] = {"solver": solver, "formulation": formulation, "time_limit": time_limit, "seed": seed}
    inner = {**options, "heuristic": "heuristic" in family.methods and not (exact or solver or formulation)}
    held_out = folds_of(data, folds, seed)
    timeout = time_limit and len(points) * (OVERRUN * time_limit + GRACE_SECONDS)
    identity = [model, data.digest, data.transform.to_dict(), points, inner, outside_code(family)]
    rows = Runner(jobs, scheduler, journal, progress)(
        [Task([*identity, held], score_fold, (family, data, held, points, inner), timeout) for held in held_out]
    )
    if failed := [row for row in rows if row.get("status") in FAILURES]:
        if "refusal" in failed[0]:
            raise InputError(failed[0]["refusal"])
        raise SolverError(f"{len(failed)} of {len(rows)} folds failed: {failed[0]['note']}")
    at, scores = best_of([row["scores"] for row in rows])
    table = pd.DataFrame([{name: point[name] for name in axes} for point in points])
    table = table.assign(accuracy=scores.mean(axis=0), spread=scores.std(axis=0)).dropna(subset="accuracy")
    solution = solve(make_problem(model, data, **points[at]), **options)
    return Tuning(points[at], float(scores[:, at].mean()), table, len(held_out), len(everything) - len(table), solution)
