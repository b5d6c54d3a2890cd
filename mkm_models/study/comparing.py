"""Instances by formulations by solvers by seeds by a sweep, as one table."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ..errors import InputError, SolverError
from ..files import PathLike
from ..formulations import Formulation, formulation_named
from ..formulations import formulations as formulations_of
from ..methods import solve
from ..problems import MMC, Problem, SemiSupervised, parameters_of
from ..solvers import SOLVERS, Settings, solver_named
from .inspecting import relaxation_value
from .runner import Progress, Row, Runner, Task
from .summary import flag_contradictions

NUMBERS = ["objective", "bound", "gap", "claimed_objective", "claimed_bound", "relaxation", "root_gap", "nodes"]
TIMES = ["build_seconds", "solve_seconds", "seconds"]
# These change the model, but not the problem, so runs that differ only in them must agree.
_MODEL_ONLY = ("big_m", "triangles", "without", "rounding")


def run_one(problem: Problem, changes: dict[str, Any], formulation: Formulation, options: dict[str, Any]) -> Row:
    """One row. `claimed_*` is what the solver said, in the problem's units; `objective` and `bound` are checked."""
    try:
        problem = replace(problem, **changes)
        for solver in [solver_named(options["solver"])] if options["solver"] else SOLVERS.values():
            solver.installed and solver.backend  # noqa: B018 - imported before the clock starts
        found = solve(problem, formulation, **options)
    except InputError as error:
        return {"status": "refused", "note": str(error)}
    except SolverError as error:
        return {"status": "error", "note": str(error)}
    row: Row = {name: getattr(found, name) for name in ("solver", "status", "objective", "bound", "gap", "nodes")}
    row |= {"build_seconds": found.seconds["build"], "solve_seconds": found.seconds["solve"]}
    row |= {"seconds": found.seconds["total"], "note": " ".join(found.warnings)}
    row["versions"] = ", ".join(f"{name} {found.record[name]}" for name in ("mkm-models", "pyomo"))
    row["versions"] += f", {found.record.get('version', '')}"
    if formulation.exact and not formulation.dual:
        relaxed = isinstance(problem, MMC) and bool(problem.without)
        row |= {"claimed_objective": None if relaxed else found.model_objective, "claimed_bound": found.model_bound}
    if not formulation.exact:
        row["relaxation"] = found.bound
    elif isinstance(problem, SemiSupervised | MMC) and found.model is not None:
        row["relaxation"] = relaxation_value(found.model, min(options["time_limit"], 20))
    root = row.get("relaxation") if found.root_bound is None else found.root_bound
    if root is not None and found.objective is not None:
        row["root_gap"] = max(0.0, found.objective - root) / max(1, abs(found.objective))
    return row


def _grid(problem: Problem, sweep: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    known = parameters_of(problem.name)
    for name, values in sweep.items():
        if name not in known or not len(values):
            raise InputError(f"cannot sweep {name!r}: give one of {', '.join(known)}, with at least one value")
    return (dict(zip(sweep, values)) for values in itertools.product(*sweep.values()))


def _named(problems: Problem | Sequence[Problem] | Mapping[str, Problem]) -> dict[str, Problem]:
    if isinstance(problems, Mapping):
        return dict(problems)
    named: dict[str, Problem] = {}
    for problem in [problems] if isinstance(problems, Problem) else problems:
        name = problem.data.name
        named[name if name not in named else f"{name} ({len(named) + 1})"] = problem
    return named


def compare(
    problems: Problem | Sequence[Problem] | Mapping[str, Problem],
    formulations: Sequence[str] = (),
    solvers: Sequence[str] = (),
    *,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    solver_seeds: int = 1,
    time_limit: float = 60.0,
    gap: float | None = None,
    threads: int = 1,
    options: Mapping[str, Any] | None = None,
    techniques: Mapping[str, bool] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    journal: PathLike | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """A row for each run, by default of every formulation on the solver that `solve` would choose.

    A combination that does not fit is a row with the status "refused". `flag` says where a run contradicts another.
    With a `journal`, rows are saved as they finish, and a repeated call computes only what is new or changed.
    """
    Settings(gap, threads)
    if solver_seeds < 1 or not 0 < time_limit < math.inf:
        raise InputError("--solver-seeds must be at least 1, and the time limit a positive number of seconds")
    shared = {"time_limit": time_limit, "gap": gap, "threads": threads, "options": options, "techniques": techniques}
    names: list[str | None] = [solver_named(name).name for name in solvers] or [None]
    heads, groups, tasks = [], [], []
    for instance, problem in _named(problems).items():
        chosen = [formulation_named(problem.name, name) for name in formulations or formulations_of(problem.name)]
        grid = itertools.product(_grid(problem, sweep or {}), chosen, names, range(solver_seeds))
        for changes, formulation, solver, seed in grid:
            run = {**shared, "solver": solver, "solver_seed": seed}
            parameters = problem.parameters() | changes
            version = solver and solver_named(solver).installed and solver_named(solver).version
            code = getattr(formulation.build, "function", None)
            identity = [problem.name, problem.data.digest, parameters, formulation.name, code, run, version]
            tasks.append(Task(identity, run_one, (problem, changes, formulation, run), 1.5 * time_limit + 30))
            head = {"instance": instance, "model": problem.name, **changes, "formulation": formulation.name}
            heads.append(head | {"solver": solver, "seed": seed})
            groups.append(
                repr([problem.name, problem.data.digest, [v for k, v in parameters.items() if k not in _MODEL_ONLY]])
            )
    if not tasks:
        raise InputError("there is nothing to compare: no problem was given")
    rows = [head | row for head, row in zip(heads, Runner(jobs, scheduler, journal, progress)(tasks))]
    frame = pd.DataFrame(rows, columns=[*heads[0], "status", *NUMBERS, *TIMES, "flag", "note", "versions"])
    frame[NUMBERS + TIMES] = frame[NUMBERS + TIMES].astype(float)
    frame["nodes"] = frame["nodes"].astype("Int64")
    frame[["solver", "note", "versions"]] = frame[["solver", "note", "versions"]].fillna("")
    frame["flag"] = flag_contradictions(frame, groups)
    frame.attrs |= {"time_limit": time_limit, "sweep": list(sweep or {})}
    return frame
