"""Instances by formulations by solvers by seeds by a sweep, as one table."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from ..api import family_of
from ..core.family import Family
from ..core.formulation import is_model
from ..core.problem import Problem
from ..core.registry import known_techniques
from ..errors import InputError
from ..files import PathLike
from ..solvers import Settings, solver_named
from ..spelling import option
from ..standard import extract
from .one_run import ACCURACIES, DEFAULT, Contestant, run_model, run_one
from .runner import Progress, Runner, Task
from .summary import flag_contradictions

NUMBERS = ["objective", "bound", "gap", "claimed_objective", "claimed_bound", "relaxation", "root_gap", "nodes"]
TIMES = ["build_seconds", "solve_seconds", "seconds", "first_solution_seconds", "primal_dual_integral"]
DATA_AXES = ("seed", "labelled", "unlabelled")  # the arguments of `Dataset.hide_labels`
OVERRUN, GRACE_SECONDS = 1.5, 60  # a run is killed once it has taken this times its limit, plus that
_SWITCH = {"on": True, "off": False, True: True, False: False}

Problems = Problem | Sequence[Problem] | Mapping[str, Problem | Callable[..., Problem]]


def _is_one(problems: Any) -> bool:
    return is_model(problems) or isinstance(problems, str) or not isinstance(problems, Iterable)


def _named(problems: Problems) -> dict[str, Any]:
    if isinstance(problems, Mapping):
        return dict(problems)
    named: dict[str, Any] = {}
    several: Any = [problems] if _is_one(problems) else problems
    several = list(several)
    models = {family_of(problem).name for problem in several if not is_model(problem)}  # it refuses anything else
    for problem in several:
        name = problem.name if is_model(problem) else f"{problem.data.name}{f', {problem.name}' * (len(models) > 1)}"
        named[name if name not in named else f"{name} ({len(named) + 1})"] = problem
    return named


def _product(sweep: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(sweep, values)) for values in itertools.product(*sweep.values()))


def _sampled(source: Any, point: dict[str, Any]) -> Problem:
    """The problem at a point of the data axes. A function is given them; a problem has its labels hidden anew."""
    if callable(source):
        return source(**point)
    if not point:
        return source
    data = source.given_data or source.data
    counts = {"labelled": int((data.y != 0).sum()), "unlabelled": int((data.y == 0).sum())}
    if not data.truth.all():
        raise InputError(f"a sweep of {', '.join(point)} needs the labels of all rows, in order to hide others")
    return source.with_parameters(data=data.revealed().hide_labels(**counts | point))


def _split_sweep(problem: Problem, point: dict[str, Any]) -> tuple[dict[str, Any], dict[str, bool]]:
    """A point of the sweep as changes to the problem, and techniques."""
    known = problem.parameters()
    if unknown := [name for name in point if name not in known and name not in known_techniques()]:
        choices = ", ".join([*known, *DATA_AXES, *known_techniques()])
        raise InputError(f"{problem.name} has no option {option(unknown[0])} to sweep; give one of {choices}")
    switches = {name: value for name, value in point.items() if name not in known}
    if wrong := [name for name, value in switches.items() if value not in _SWITCH]:
        raise InputError(f"the technique {wrong[0]} can be on or off; got {switches[wrong[0]]!r}")
    return {name: point[name] for name in point if name in known}, {name: _SWITCH[v] for name, v in switches.items()}


def _contestants(
    family: Family, formulations: Sequence[str], solvers: Sequence[Any], methods: Sequence[str]
) -> list[Contestant]:
    found = []
    if not methods or "model" in methods or formulations or solvers:
        backends: list[Any] = [solver_named(name) for name in solvers]
        chosen = [family.formulation(name) for name in formulations or family.formulations]
        found += [Contestant("model", formulation, solver) for formulation in chosen for solver in backends or [None]]
    return found + [
        Contestant(name if name == DEFAULT else family.method(name).name) for name in methods if name != "model"
    ]


def _identity(family: Family, who: Contestant) -> list[Any]:
    """All that a run depends on beside its problem and settings. The user's functions count by their source."""
    return [
        who.name,
        who.solver and [who.solver.name, who.solver.installed and who.solver.version],
        outside_code(family),
    ]


def _rows_of(problem: Problem) -> list[Any]:
    """The training rows, and all that the accuracies depend on."""
    data = problem.given_data or problem.data
    return [data.digest, data.truth, data.test and data.test.digest]


def outside_code(family: Family) -> list[Any]:
    """The functions and classes of a family that are not the package's own, whose source a journal must follow."""
    parts: list[Any] = [family.problem, type(family.constants), type(family.models)]
    parts += [method.solve for method in family.methods.values()]
    parts += [part for f in family.formulations.values() for part in (f.build, f.decode, f.encode, f.separate)]
    parts = [getattr(part, "function", getattr(part, "func", part)) for part in parts if part is not None]
    return [part for part in parts if not getattr(part, "__module__", "").startswith("mkm_models.")]


def compare(
    problems: Problems,
    formulations: Sequence[str] = (),
    solvers: Sequence[Any] = (),
    *,
    methods: Sequence[str] = (),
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
    """Run problems on formulations, solvers and methods, each in a process of its own, and tabulate the results.

    Args:
        problems: A problem or a Pyomo model; a list of them; or a dict of them by name. They may be of different
            models: a sweep of the data then gives all the same splits.
        formulations: By default all, unless `methods` are named.
        solvers: By default the one that `solve` would choose.
        methods: Methods of our own. `default` is whatever `solve` would do.
        sweep: Values for model options, for techniques, or for `seed`, `labelled` and `unlabelled`.
        solver_seeds: How often to repeat each run, with another seed for the solver.
        time_limit: Seconds for each run.
        gap: As in `solve`.
        threads: As in `solve`.
        options: As in `solve`.
        techniques: As in `solve`.
        jobs: Processes to run at once.
        scheduler: The address of a Dask scheduler to run on.
        journal: A file that keeps the rows as they finish, so that a repeated call computes only what is new.
        progress: Called with the number of runs done, and of all.

    Returns:
        A row for each run, with its objective, bound, times, and accuracy on the hidden and the test rows. A
        combination that does not fit has the status `refused`. `flag` says where a run contradicts another.
    """
    Settings(gap, threads)
    sweep = dict(sweep or {})
    if solver_seeds < 1 or not 0 < time_limit < math.inf:
        raise InputError(
            f"{option('solver_seeds')} must be at least 1, and the time limit a positive number of seconds"
        )
    if empty := [name for name, values in sweep.items() if not len(values)]:
        raise InputError(f"cannot sweep {empty[0]!r} over no values")
    data_axes = {name: values for name, values in sweep.items() if name in DATA_AXES}
    other_axes = {name: values for name, values in sweep.items() if name not in DATA_AXES}
    columns = {name: "data_seed" if name == "seed" else name for name in sweep}  # `seed` is the solver's
    heads, groups, tasks = [], list[Any](), []
    backends: list[Any] = [*map(solver_named, solvers)] or [None]
    for (instance, source), sample in itertools.product(_named(problems).items(), _product(data_axes)):
        if is_model(source):
            if sweep or formulations or techniques or set(methods) - {"model"}:
                raise InputError("a model is compared as it stands, on several solvers; anything else needs a problem")
            digest = extract(source).digest
            for backend, seed in itertools.product(backends, range(solver_seeds)):
                run = {
                    "time_limit": time_limit,
                    "gap": gap,
                    "threads": threads,
                    "solver_seed": seed,
                    "options": options,
                }
                identity = [digest, run, backend and [backend.name, backend.installed and backend.version]]
                tasks.append(Task(identity, run_model, (source, backend, run), OVERRUN * time_limit + GRACE_SECONDS))
                head = {"instance": instance, "model": source.name, "formulation": "as given"}
                heads.append(head | {"solver": backend and backend.name, "seed": seed, "method": "model"})
                groups.append(
                    digest if extract(source).sense > 0 else f"{digest} {len(groups)}"
                )  # flags are for minima
            continue
        problem = _sampled(source, sample)
        family = family_of(problem)
        contestants = _contestants(family, formulations, solvers, methods)
        for point, who, seed in itertools.product(_product(other_axes), contestants, range(solver_seeds)):
            changes, switches = _split_sweep(problem, point)
            run = {"time_limit": time_limit, "gap": gap, "threads": threads, "solver_seed": seed}
            run |= {"techniques": {**(techniques or {}), **switches}, "options": options if who.formulation else None}
            parameters = problem.parameters() | changes
            identity = [problem.name, _rows_of(problem), parameters, run, _identity(family, who)]
            tasks.append(
                Task(identity, run_one, (family, problem, changes, who, run), OVERRUN * time_limit + GRACE_SECONDS)
            )
            swept = {columns[name]: (sample | point)[name] for name in sweep}
            solver = who.solver and who.solver.name
            heads.append(
                {
                    "instance": instance,
                    "model": problem.name,
                    **swept,
                    "formulation": who.name,
                    "solver": solver,
                    "seed": seed,
                    "method": who.method,
                }
            )
            essential = [value for name, value in parameters.items() if name not in problem.model_only]
            groups.append(repr([problem.name, problem.data.digest, essential]))  # runs that must agree
    if not tasks:
        raise InputError("there is nothing to compare: no problem was given")
    rows = [head | row for head, row in zip(heads, Runner(jobs, scheduler, journal, progress)(tasks))]
    frame = pd.DataFrame(rows, columns=[*heads[0], "status", *NUMBERS, *TIMES, "flag", "note", "versions", *ACCURACIES])
    frame[NUMBERS + TIMES + ACCURACIES] = frame[NUMBERS + TIMES + ACCURACIES].astype(float)
    frame["nodes"] = frame["nodes"].astype("Int64")
    frame[["solver", "note", "versions"]] = frame[["solver", "note", "versions"]].fillna("")
    frame["flag"] = flag_contradictions(frame, groups)
    frame.attrs |= {"time_limit": time_limit, "sweep": list(columns.values())}
    frame.attrs["traces"] = Traces(row.get("trace") or [] for row in rows)
    return frame


class Traces(tuple):
    """The trace of each run, by the row's index. pandas copies a frame's `attrs` at every step, so these are shared."""

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Traces":
        return self
