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
from ..core.solution import Solution
from ..data import Dataset
from ..data.dataset import generator
from ..errors import InputError, SolverError, UnboundedError
from ..files import PathLike
from ..spelling import option
from .fingerprint import Fingerprint
from .runner import OUT_OF_TIME, Progress, Runner
from .task import FAILURES, Row, Task, patience, user_modules

Keywords = dict[str, Any]
Grid = list[Keywords]
GRID_SHARE = 0.8  # of the total time; the rest is for the last solve
PARTS = 8  # of a grid, so that progress shows soon
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fill an interval most evenly


def default_axes(model: str, data: Dataset, fixed: Mapping[str, object]) -> dict[str, list[object]]:
    grid = family_named(model).extras.grid
    return {name: list(values) for name, values in (grid(data, fixed) if grid else {}).items() if name not in fixed}


def grid_of(axes: Mapping[str, Sequence[object]], fixed: Mapping[str, object]) -> Grid:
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
    family: Family, data: Dataset, held: np.ndarray, grid: Grid, options: Keywords, until: float = math.inf
) -> Row:
    """Each grid point's accuracy on the held-out rows; None where it is unbounded. Scaling is fitted without them.

    `until` is a time of day, since this may run in another process. A row that it cuts short has fewer scores.
    """
    register_family(family)  # in a worker, this brings along whatever the user has registered
    fold = data.holding_out(held)
    share = np.count_nonzero(fold.y) / np.count_nonzero(data.y)
    scores: list[float | None] = []
    cut_short = {"scores": scores, "status": "hung", "note": OUT_OF_TIME}  # a failure, so that no journal keeps it
    last: Solution | None = None
    last_but_k: Keywords | None = None
    for point in grid:
        seconds_left = until - time.time()
        if seconds_left <= 0:
            return cut_short
        parameters = family.extras.in_fold(point, share) if family.extras.in_fold else point
        all_but_k = {name: value for name, value in parameters.items() if name != "k"}
        start = last if all_but_k == last_but_k and "k" in parameters else None
        try:
            if start is not None and start.problem is not None:  # it can share the matrices and the solution
                problem = start.problem.with_parameters(k=parameters["k"])
            else:
                problem = make_problem(family.name, fold, **parameters)
        except UnboundedError:
            scores.append(None)
            continue
        limit = min(options.get("time_limit") or math.inf, seconds_left)
        in_time: Keywords = options | {"time_limit": limit if limit < math.inf else None}
        last = solve(problem, start=start, **in_time)
        last_but_k = all_but_k
        if time.time() >= until:
            return cut_short
        scores.append(last.test_accuracy or 0.0)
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


def _require_success(rows: list[Row]) -> None:
    failed = [row for row in rows if row.get("status") in FAILURES and row["note"] != OUT_OF_TIME]
    if failed and "refusal" in failed[0]:
        raise InputError(failed[0]["refusal"])
    if failed:
        raise SolverError(f"{len(failed)} of {len(rows)} folds failed: {failed[0]['note']}")


def _score_parts(
    family: Family, data: Dataset, parts: list[Grid], held_out: list[np.ndarray], options: Keywords, runner: Runner
) -> tuple[Grid, list[list[float | None]]]:
    """The grid points that were scored on every fold in time, and for each fold their scores."""
    code = Fingerprint(family)
    identity = Fingerprint([code.text, data.digest, data.transform.to_dict(), options]).text
    timeout = options["time_limit"] and len(parts[0]) * patience(options["time_limit"])
    jobs = [(part, fold) for part in _spread_out(len(parts)) for fold in range(len(held_out))]
    tasks = [
        Task(
            [identity, parts[part], held_out[fold]],
            score_fold,
            (family, data, held_out[fold], parts[part], options, runner.until),
            timeout,
            user_modules(code),
        )
        for part, fold in jobs
    ]
    rows = dict(zip(jobs, runner(tasks)))
    _require_success(list(rows.values()))
    folds = range(len(held_out))
    whole = [part for part in range(len(parts)) if all("status" not in rows[part, fold] for fold in folds)]
    scored = [point for part in whole for point in parts[part]]
    return scored, [[score for part in whole for score in rows[part, fold]["scores"]] for fold in folds]


@dataclass(repr=False)
class Tuning:
    """The `best` parameters, their mean `accuracy` over the folds, and the `solution` on all training rows."""

    best: Keywords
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
    grid: Mapping[str, Sequence[object]] | None = None,
    fixed: Mapping[str, object] | None = None,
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
    clock = Clock(total_time)
    until = time.time() + GRID_SHARE * (total_time or math.inf)
    family = family_named(model)
    fixed = dict(fixed or {})
    axes = default_axes(model, data, fixed) | {name: list(values) for name, values in (grid or {}).items()}
    axes = dict(sorted(axes.items(), key=lambda item: item[0] == "k"))  # K last, so that its path shares a matrix
    everything = grid_of(axes, fixed)
    points = bounded_points(model, data, everything)
    options: Keywords = {"solver": solver, "formulation": formulation, "time_limit": time_limit, "seed": seed}
    by_heuristic = "heuristic" in family.methods and not (exact or solver or formulation)
    held_out = folds_of(data, folds, seed)
    # Each task is a part of the grid on one fold. A path of K is worth keeping whole, unless time may run out.
    size = 1 if total_time else len(axes["k"]) if "k" in axes else math.ceil(len(points) / PARTS)
    parts = [points[at : at + size] for at in range(0, len(points), size)]
    runner = Runner(jobs, scheduler, journal, progress, until)
    scored, by_fold = _score_parts(family, data, parts, held_out, options | {"heuristic": by_heuristic}, runner)
    if not scored:
        raise InputError(f"no grid point was scored on all folds within {option('total_time', total_time)}; give more")
    untried = len(points) - len(scored)
    best, scores = best_of(by_fold)
    table = pd.DataFrame([{name: point[name] for name in axes} for point in scored])
    table = table.assign(accuracy=scores.mean(axis=0), spread=scores.std(axis=0)).dropna(subset="accuracy")
    if total_time is not None:
        options["time_limit"] = max(0.0, min(time_limit or math.inf, clock.remaining))
    solution = solve(make_problem(model, data, **scored[best]), **options)
    if untried:
        solution.warnings.append(f"the total time ran out with {untried} of the {len(everything)} grid points untried")
    skipped = len(everything) - len(table) - untried
    return Tuning(scored[best], float(scores[:, best].mean()), table, len(held_out), skipped, solution, untried)
