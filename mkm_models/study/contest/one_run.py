"""One run of a study, as a row of plain values. It runs in a worker."""

import contextlib
import functools
import gc
import inspect
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyomo.environ as pyo
import pyomo.version

from ..._version import __version__
from ...api import build, register_family, solve
from ...core.family import Family
from ...core.formulation import Formulation, Model, is_model
from ...core.problem import Problem, sign
from ...core.solution import Solution, accuracy, relative_gap
from ...errors import InputError, MKMError, SolverError
from ...solvers import SOLVERS, solver_named
from ...spelling import option
from ...standard import extract
from .. import privacy
from ..fingerprint import file_sha256
from ..inspecting import relaxation_value
from ..runs.columns import ACCURACIES
from ..task import Row
from . import observing
from .contestants import DEFAULT, FUNCTION, MODEL, Contestant
from .definition import Conditions, ModelFile

RELAXATION_SECONDS = 20
WARM_UP_SECONDS = 600  # enough to compile a solver of our own
_ANSWER = ("status", "objective", "bound", "gap", "nodes", *ACCURACIES)


@dataclass(frozen=True)
class Request:
    """All that one run needs. `family` brings along whatever the user has registered."""

    who: Contestant
    conditions: Conditions
    seed: int = 0
    permutation: int = 0  # 0 keeps the model's own order
    parameters: dict[str, object] | None = None  # changes to the problem
    keywords: dict[str, object] | None = None  # for the user's function
    family: Family | None = None
    folder: Path = Path()  # where the user's functions run, if this machine has it

    @functools.cached_property
    def target(self) -> object:
        target = self.who.target
        if isinstance(target, ModelFile):
            return target.read()
        if isinstance(target, Problem) and self.parameters:
            return target.with_parameters(**self.parameters)
        return target

    def solve(self, target: object, seconds_spent: float = 0.0) -> Solution:
        who = self.who
        return solve(
            target,
            who.formulation,
            method=None if who.method in (DEFAULT, MODEL) and who.formulation is None else who.method,
            solver=who.solver,
            log=True,
            solver_seed=self.seed,
            permutation=self.permutation or None,
            **vars(replace(self.conditions, time_limit=max(self.conditions.time_limit - seconds_spent, 1e-9))),
        )

    def in_folder(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.chdir(self.folder) if self.folder.is_dir() else contextlib.nullcontext()

    def call_function(self, **more: object) -> object:
        assert self.who.function is not None
        return self.who.function(self.target, **more | (self.keywords or {}))

    def model(self) -> Model:
        """The model that this run hands to the solver."""
        if isinstance(self.target, Problem) and self.who.formulation is not None:
            return build(self.target, self.who.formulation, techniques=self.conditions.techniques)
        model = self.target if self.who.function is None else self.call_function()
        if not is_model(model):
            raise TypeError(f"{self.who.name} must return a Pyomo model; it returned {type(model).__name__}")
        return model


@functools.cache
def _warm_up(solver_name: str) -> None:
    """A solver's first call loads its library, its licence or its compiled code, which no run should pay for."""
    for is_quadratic in (True, False):
        model = pyo.ConcreteModel()
        model.x = pyo.Var(bounds=(0, 2))
        model.off = pyo.Var(domain=pyo.Binary)
        model.row = pyo.Constraint(expr=model.x + model.off >= 1)
        model.cost = pyo.Objective(expr=(model.x**2 if is_quadratic else model.x) + model.off / 2)
        with contextlib.suppress(MKMError):
            solve(model, solver=solver_name, time_limit=WARM_UP_SECONDS, threads=1)
            return


def load(request: Request) -> None:
    """Before the clock starts: the family, the compiled code and the solver."""
    who = request.who
    if request.family is not None:
        register_family(request.family)
        steps = [step.method for step in request.family.default] if who.method in (DEFAULT, FUNCTION) else [who.method]
        for method in steps:
            if method != MODEL:
                request.family.method(method).load()
    if who.method in (MODEL, DEFAULT, FUNCTION):
        for solver in [who.solver] if who.solver else SOLVERS.values():
            solver.load()
    if who.solver is not None:
        with contextlib.suppress(InputError):  # a solver object has no name to be found by
            _warm_up(solver_named(who.solver.name).name)


def primal_dual_integral(trace: Sequence[Row]) -> float:
    """Berthold's integral of the gap over time, in seconds. The gap counts as 1 without both figures, and at most 1."""
    total = 0.0
    gap = 1.0
    since = 0.0
    for row in trace:
        total += gap * (row["seconds"] - since)
        since = row["seconds"]
        is_known = row["objective"] is not None and row["bound"] is not None
        gap = min(1.0, relative_gap(row["objective"], row["bound"])) if is_known else 1.0
    return total


def _answer(found: Solution, seconds: float, build_seconds: float, trace: list[Row]) -> Row:
    versions = [f"mkm-models {__version__}", f"pyomo {pyomo.version.version}", found.record.get("version")]
    return {name: getattr(found, name) for name in _ANSWER} | {
        "ending": found.ending.name.lower().replace("_", " "),
        "seconds": seconds,
        "build_seconds": build_seconds,
        "solve_seconds": max(0.0, seconds - build_seconds),
        "first_solution_seconds": next((row["seconds"] for row in trace if row["objective"] is not None), None),
        "primal_dual_integral": primal_dual_integral(trace),
        "peak_mb": observing.peak_megabytes(),
        "note": " ".join(found.warnings),
        "versions": ", ".join(filter(None, versions)),
        "trace": trace,
    }


def _solved(found: Solution, seconds_before: float = 0.0) -> Row:
    """`seconds_before` went on building the model."""
    trace = [row | {"seconds": row["seconds"] + seconds_before} for row in found.trace_rows or []]
    seconds = seconds_before + found.seconds["total"]
    return _answer(found, seconds, seconds_before + found.seconds["build"], trace) | {"solver": found.solver}


def _root(root_bound: float | None, relaxation: float | None) -> Row:
    is_relaxation = root_bound is None and relaxation is not None
    root_bound = relaxation if is_relaxation else root_bound
    return {"relaxation": relaxation, "root_bound": root_bound, "root_is_relaxation": is_relaxation}


def _strength(found: Solution, conditions: Conditions) -> Row:
    """The root bound and the relaxation of the model that was solved. This is after the clock has stopped."""
    if conditions.relax:
        return _root(None, found.bound)
    if found.model is None or not extract(found.model).discrete:
        return _root(found.root_bound, None)
    return _root(found.root_bound, relaxation_value(found.model, min(conditions.time_limit, RELAXATION_SECONDS)))


def _claims(found: Solution, formulation: Formulation, conditions: Conditions) -> Row:
    """What the solver said of its model, where that is in the problem's units."""
    if not formulation.exact or formulation.dual or conditions.relax or found.problem is None:
        return {}
    claimed = None if found.problem.relaxed_on_purpose else found.model_objective
    return {"claimed_objective": claimed, "claimed_bound": found.model_bound}


def _by_family(request: Request, problem: Problem) -> Row:
    found = request.solve(problem)
    row = _solved(found)
    if found.classifier is not None and problem.given_data is not None:
        hidden = problem.given_data.take(problem.given_data.y == 0)  # a supervised problem never saw them
        row["unlabelled_accuracy"] = accuracy(sign(found.classifier(hidden.x)), hidden.truth)
    formulation = request.who.formulation
    if formulation is None:
        return row | _root(found.root_bound, None)
    strength = _strength(found, request.conditions) if formulation.exact else _root(None, found.bound)
    return row | strength | _claims(found, formulation, request.conditions)


def _by_model(request: Request) -> Row:
    began = time.perf_counter()
    model = request.model()
    build_seconds = time.perf_counter() - began
    found = request.solve(model, build_seconds)
    row = _solved(found, build_seconds)
    row["sense"] = "min" if extract(model).sense > 0 else "max"
    row["objective_is_relaxed"] = request.conditions.relax
    return row | _strength(found, request.conditions)


def _conditions_for_function(request: Request) -> dict[str, object]:
    """Those that it has keywords for. Where the study sets none, the function's own default stands."""
    who = request.who
    assert who.function is not None
    parameters = inspect.signature(who.function).parameters
    fixed = who.function.keywords if isinstance(who.function, functools.partial) else {}
    given = {}
    for name, value in {"seed": request.seed, **vars(request.conditions)}.items():
        is_set = value is not None and value is not False and value != {}
        if name not in who.keywords:
            if is_set and name in ("node_limit", "relax"):
                raise InputError(f"{who.name} has no keyword `{name}`, so it cannot honour {option(name)}")
        elif is_set and fixed.get(name, value) != value:
            raise InputError(f"{who.name} fixes `{name}` at {fixed[name]!r}, but the study has {value!r}")
        elif is_set or parameters[name].default is inspect.Parameter.empty:
            given[name] = value
    return given


def _by_function(request: Request) -> Row:
    """The function's answer is taken at its word."""
    conditions = _conditions_for_function(request)
    began = time.perf_counter()
    found = request.call_function(**conditions)
    seconds = time.perf_counter() - began
    if not isinstance(found, Solution):
        raise TypeError(f"the method {request.who.name} must return a Solution; it returned {type(found).__name__}")
    last = {"seconds": seconds, "objective": found.objective, "bound": found.bound, "nodes": found.nodes}
    row = _answer(found, seconds, found.seconds.get("build", 0.0), [*(found.trace_rows or []), last])
    if found.objective is not None and found.bound is not None and found.bound != found.objective:
        row["sense"] = "max" if found.bound > found.objective else "min"
    return row | _root(found.root_bound, None)


def _measured(request: Request) -> Row:
    try:
        target = request.target
        gc.collect()
        observing.forget_peak_memory()
        if request.who.method == FUNCTION:
            return _by_function(request)
        if isinstance(target, Problem) and request.who.is_of_family:
            return _by_family(request, target)
        return _by_model(request)
    except InputError as error:
        return {"status": "refused", "note": str(error)}
    except SolverError as error:
        return {"status": "error", "note": str(error)}
    except Exception as error:  # in the user's code, most likely
        return {"status": "error", "note": f"{type(error).__name__}: {error}"}


def run_one(request: Request) -> Row:
    """One row. `claimed_*` is what the solver said; `objective` and `bound` are checked."""
    with request.in_folder(), observing.captured_output() as printed, observing.files_read() as reads:
        row = _measured(request)
        log = printed()
    secrets = privacy.secrets_in(request.conditions.options)
    row["note"] = privacy.without_secrets(row["note"], secrets)
    row["log"] = observing.packed(privacy.public_log(log, secrets))
    row["reads"] = {file: file_sha256(file) for file in sorted(reads) if os.path.isfile(file)}
    return row | {"machine": observing.machine()}
