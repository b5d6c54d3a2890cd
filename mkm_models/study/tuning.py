"""Stratified cross-validation over the papers' grids."""

import contextlib
import itertools
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..api import family_named, make_problem, register_family, solve
from ..clock import Clock
from ..core.family import Family
from ..core.problem import Problem
from ..core.solution import Solution
from ..data import Dataset
from ..data.dataset import generator
from ..errors import InputError, SolverError, UnboundedError
from ..files import PathLike
from ..spelling import option
from .comparing import GRACE_SECONDS, OVERRUN, outside_code
from .runner import FAILURES, OUT_OF_TIME, Progress, Row, Runner, Task

Grid = list[dict[str, Any]]
GRID_SHARE = 0.8  # of the total time; the rest is for the last solve
PARTS = 8  # of a grid, so that progress shows soon
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fill an interval most evenly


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


def _spread_out(count: int) -> list[int]:
    """0 to `count` - 1, in an order of which every beginning is spread evenly over them."""
    return np.argsort(np.argsort((0.5 + GOLDEN * np.arange(count)) % 1)).tolist()


def score_fold(
    family: Family, data: Dataset, held: np.ndarray, grid: Grid, options: dict[str, Any], until: float = math.inf
) -> Row:
    """Each grid point's accuracy on the held-out rows; None where it is unbounded. Scaling is fitted without them.

    `until` is a time of day, since this may run in another process. A row that it cuts short has fewer scores.
    """
    register_family(family)  # in a worker, this brings along whatever the user has registered
    fold = data.holding_out(held)
    share = np.count_nonzero(fold.y) / np.count_nonzero(data.y)
    scores: list[float | None] = []
    last: tuple[dict[str, Any], Problem, Solution] | None = None
    for point in grid:
        if (left := until - time.time()) <= 0:
            return {"scores": scores, "status": "hung", "note": OUT_OF_TIME}  # so that no journal keeps it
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
        limit = min(options.get("time_limit") or math.inf, left)
        in_time: dict[str, Any] = {**options, "time_limit": limit if limit < math.inf else None}
        last = rest, problem, solve(problem, start=start, **in_time)
        if time.time() >= until:
            return {"scores": scores, "status": "hung", "note": OUT_OF_TIME}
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
    untried: int = 0  # grid points that the total time left no room for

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
    total_time: float | None = None,
) -> Tuning:
    """Choose a model's parameters by cross-validation on the labelled rows. The test set is never looked at.

    Args:
        model: The model's name.
        data: The rows.
        grid: Values to try, by parameter. They replace or add to the model's own grid.
        fixed: Parameters that are not to be chosen.
        folds: How many.
        seed: Of the folds, and of the heuristics.
        exact: Whether to solve exactly inside the folds. Otherwise they use the model's heuristic, if it has one and
            no solver or formulation is named.
        solver: As in `solve`.
        formulation: As in `solve`.
        time_limit: Seconds for each solve.
        jobs: Processes to run at once.
        scheduler: The address of a Dask scheduler to run on.
        journal: A file that keeps the scores as they come, so that a repeated call goes on from them.
        progress: Called with the number of tasks done, and of all.
        total_time: Seconds for everything. The grid is then tried in an even spread, as far as time allows.

    Returns:
        The best parameters, the table of all, and the solution on all training rows.
    """
    if total_time is not None and not 0 < total_time < math.inf:
        raise InputError(f"{option('total_time')} must be a positive number of seconds; got {total_time}")
    clock, until = Clock(total_time), time.time() + GRID_SHARE * (total_time or math.inf)
    family = family_named(model)
    fixed, grid = dict(fixed or {}), dict(grid or {})
    axes = default_axes(model, data, fixed) | {name: list(values) for name, values in grid.items()}
    axes = dict(sorted(axes.items(), key=lambda item: item[0] == "k"))  # K last, so that its path shares a matrix
    everything = grid_of(axes, fixed)
    points = bounded_points(model, data, everything)
    options: dict[str, Any] = {"solver": solver, "formulation": formulation, "time_limit": time_limit, "seed": seed}
    inner = {**options, "heuristic": "heuristic" in family.methods and not (exact or solver or formulation)}
    held_out = folds_of(data, folds, seed)
    # Each task is a part of the grid on one fold. A path of K is worth keeping whole, unless time may run out.
    size = 1 if total_time else len(axes["k"]) if "k" in axes else math.ceil(len(points) / PARTS)
    parts = [points[at : at + size] for at in range(0, len(points), size)]
    order, timeout = _spread_out(len(parts)), time_limit and size * (OVERRUN * time_limit + GRACE_SECONDS)
    identity = [model, data.digest, data.transform.to_dict(), inner, outside_code(family)]
    tasks = [
        Task([*identity, parts[at], held], score_fold, (family, data, held, parts[at], inner, until), timeout)
        for at in order
        for held in held_out
    ]
    rows = Runner(jobs, scheduler, journal, progress, until)(tasks)
    if failed := [row for row in rows if row.get("status") in FAILURES and row["note"] != OUT_OF_TIME]:
        if "refusal" in failed[0]:
            raise InputError(failed[0]["refusal"])
        raise SolverError(f"{len(failed)} of {len(rows)} folds failed: {failed[0]['note']}")
    by_part = {at: rows[place * len(held_out) :][: len(held_out)] for place, at in enumerate(order)}
    whole = sorted(at for at, own in by_part.items() if not any("status" in row for row in own))
    if not whole:
        raise InputError(f"no grid point was scored on all folds within {option('total_time', total_time)}; give more")
    untried, points = len(points) - sum(len(parts[at]) for at in whole), [point for at in whole for point in parts[at]]
    at, scores = best_of(
        [[score for at in whole for score in by_part[at][fold]["scores"]] for fold in range(len(held_out))]
    )
    table = pd.DataFrame([{name: point[name] for name in axes} for point in points])
    table = table.assign(accuracy=scores.mean(axis=0), spread=scores.std(axis=0)).dropna(subset="accuracy")
    if total_time is not None:
        options["time_limit"] = max(0.0, min(time_limit or math.inf, clock.remaining))
    solution, skipped = (
        solve(make_problem(model, data, **points[at]), **options),
        len(everything) - len(table) - untried,
    )
    if untried:
        solution.warnings.append(f"the total time ran out with {untried} of the {len(everything)} grid points untried")
    return Tuning(points[at], float(scores[:, at].mean()), table, len(held_out), skipped, solution, untried)
