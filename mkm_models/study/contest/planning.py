"""A study as a list of runs, and the table that their rows make."""

import functools
import hashlib
import itertools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from ...core.formulation import is_model
from ...core.problem import Problem
from ...core.registry import family_of, require_techniques
from ...files import plain
from ...limits import DEFAULT_GAP
from ...solvers import Solver
from ..fingerprint import Fingerprint
from ..privacy import public_options
from ..runs import read_runs
from ..runs.columns import COLUMNS
from ..task import Row, Task, patience, user_modules
from .contestants import FUNCTION, MODEL, Contestant, SweepPoint, contestants_on, require_all_used, sweep_points
from .definition import Alternatives, Case, ModelFile, Study
from .one_run import Request, load, run_one

LONGEST_VALUE = 200  # characters of a parameter in the table; a longer one, such as many links, stands as its hash


@dataclass(frozen=True)
class Planned:
    """`head` has the columns of the run that are known before it."""

    head: Row
    request: Request
    task: Task


class Traces(tuple):
    """The trace of each run, by the row's index. pandas copies a frame's `attrs` at every step, so these are shared."""

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, object]) -> "Traces":
        return self


class _Fingerprints:
    """Each object is hashed once, however many runs it is part of."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, Fingerprint]] = {}

    def of(self, value: object) -> Fingerprint:
        if id(value) not in self._known:
            self._known[id(value)] = value, Fingerprint(_essence(value))
        return self._known[id(value)][1]


def _essence(value: object) -> object:
    """Of a problem, all that a run and its accuracies depend on. What its file is called is no part of that."""
    if not isinstance(value, Problem):
        return value
    data = value.given_data or value.data
    return [value.name, value.parameters(), data.digest, data.truth, data.test and [data.test.digest, data.test.truth]]


def column_of(axis: str) -> str:
    """The column `seed` is the solver's."""
    if axis == "seed":
        return "data_seed"
    return f"swept_{axis}" if axis in COLUMNS else axis


def _shown(value: object) -> object:
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    is_long = len(str(plain(value))) > LONGEST_VALUE
    return f"sha256:{Fingerprint(value).text}" if is_long else plain(value)


def _json(values: Mapping[str, object]) -> str:
    shown = {name: _shown(value) for name, value in values.items()}
    return json.dumps(shown, default=str, ensure_ascii=False) if values else ""


def _words(values: Mapping[str, object]) -> str:
    return " ".join(f"{column_of(name)}={_shown(value)}" for name, value in public_options(values).items())


def _about_instance(case: Case, who: Contestant, point: SweepPoint, fingerprints: _Fingerprints) -> Row:
    """Runs with the same `problem_sha256` must agree on the optimum."""
    target = who.target
    if isinstance(target, Problem):
        parameters = target.parameters() | point.parameters
        essential = {name: value for name, value in sorted(parameters.items()) if name not in target.model_only}
        return {
            "model": target.name,
            "parameters": _json(parameters),
            "data_sha256": target.data.digest,
            "problem_sha256": Fingerprint([target.name, target.data.digest, _floats(essential)]).text,
        }
    is_file = isinstance(target, ModelFile)
    digest = (
        hashlib.sha256(target.content).hexdigest() if isinstance(target, ModelFile) else fingerprints.of(target).text
    )
    return {
        "model": target.name if who.function is None and not is_file and is_model(target) else "",  # type: ignore[attr-defined]
        "data_sha256": digest,
        "problem_sha256": "" if isinstance(case.target, Alternatives) else digest,
    }


def _floats(values: dict[str, object]) -> dict[str, object]:
    """A sweep may give 1 where the problem keeps 1.0."""
    return {name: float(value) if type(value) is int else value for name, value in values.items()}


def _about_sweep(study: Study, case: Case, who: Contestant, point: SweepPoint) -> Row:
    model_only = who.target.model_only if isinstance(who.target, Problem) else ()
    setting = case.sample | {name: value for name, value in point.parameters.items() if name not in model_only}
    variant = {name: value for name, value in point.values.items() if name not in setting}
    swept = public_options(case.sample | point.values)
    return {column_of(name): _shown(swept[name]) if name in swept else None for name in study.sweep} | {
        "setting": _words(setting),
        "variant": _words(variant),
        "sweep": json.dumps([column_of(name) for name in study.sweep]) if study.sweep else "",
    }


def _request(study: Study, who: Contestant, point: SweepPoint) -> Request:
    given = study.conditions
    options = {who.own_option(name): value for name, value in given.options.items()}
    conditions = replace(
        given,
        options={name: value for name, value in options.items() if name} | point.options,
        techniques=given.techniques | point.techniques if who.is_of_family else {},
    )
    family = family_of(who.target) if isinstance(who.target, Problem) else None
    return Request(
        who, conditions, parameters=point.parameters, keywords=point.keywords, family=family, folder=study.folder
    )


def _about_request(request: Request) -> Row:
    who = request.who
    conditions = request.conditions
    return {
        "formulation": who.name,
        "solver": who.solver.name if who.solver else "",
        "default_solver": who.solver is None and who.method != FUNCTION,
        "method": who.method,
        "time_limit": conditions.time_limit,
        "node_limit": conditions.node_limit,
        "gap_limit": DEFAULT_GAP if conditions.gap is None else conditions.gap,
        "threads": conditions.threads,
        "relax": conditions.relax,
        "options": _json(public_options(conditions.options)),
        "techniques": _json(conditions.techniques),
    }


def _solver_identity(solver: Solver) -> list[object]:
    """A solver object of Pyomo's may carry options of its own."""
    interface = solver.outside and solver.outside.interface
    return [solver.name, solver.installed and solver.version, repr(dict(getattr(interface, "options", {})))]


def _runs_of(study: Study, contestants: list[Contestant]) -> Iterator[tuple[Contestant, SweepPoint]]:
    """Point by point, so that the runs which are compared follow one another."""
    points = [[(who, point) for point in sweep_points(study, who)] for who in contestants]
    return (pair for row in itertools.zip_longest(*points) for pair in row if pair is not None)


def plan(study: Study) -> list[Planned]:
    require_techniques(study.conditions.techniques)
    by_case = [contestants_on(study, case) for case in study.cases]
    require_all_used(study, [who for contestants in by_case for who in contestants])
    fingerprints = _Fingerprints()
    solver_identities: dict[str, list[object]] = {}
    planned = []
    for case, contestants in zip(study.cases, by_case):
        for who, point in _runs_of(study, contestants):
            request = _request(study, who, point)
            head = {"instance": case.instance} | _about_instance(case, who, point, fingerprints)
            head |= _about_sweep(study, case, who, point) | _about_request(request)
            parts = [fingerprints.of(part) for part in (who.target, who.function, request.family)]
            modules = functools.reduce(frozenset.union, map(user_modules, parts))
            if who.solver is not None and who.solver.name not in solver_identities:
                solver_identities[who.solver.name] = _solver_identity(who.solver)
            solver = who.solver and solver_identities[who.solver.name]
            identity = Fingerprint([[part.text for part in parts], who.name, solver, point, request.conditions]).text
            permutations = range(study.permutations if who.method == MODEL else 1)
            for seed, permutation in itertools.product(range(study.solver_seeds), permutations):
                repeat = replace(request, seed=seed, permutation=permutation)
                timeout = patience(study.conditions.time_limit)
                task = Task([identity, seed, permutation], run_one, (repeat,), timeout, modules, prepare=load)
                planned.append(Planned(head | {"seed": seed, "permutation": permutation}, repeat, task))
    return planned


def tabulate(planned: list[Planned], rows: list[Row]) -> pd.DataFrame:
    swept = [name for name in planned[0].head if name not in COLUMNS]
    frame = pd.DataFrame([run.head | row for run, row in zip(planned, rows)], columns=[*COLUMNS, *swept])
    frame["sense"] = (
        frame["sense"].eq("max").groupby(frame["instance"]).transform("any").map({True: "max", False: "min"})
    )
    frame["flag"] = ""
    frame = read_runs(frame)
    frame.attrs["traces"] = Traces(row.get("trace") or [] for row in rows)
    return frame
