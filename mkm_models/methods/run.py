"""The state of one call to `solve`, and the check that turns what a route found into a Solution."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyomo.environ as pyo
import pyomo.version

from .. import solvers
from .._version import __version__
from ..clock import Clock
from ..errors import InputError
from ..problems import Point, Problem
from ..solution import Solution, relative_gap
from ..standard import Form, extract

MIRRORED = "`literal` is Eq. 20 as printed, with the wrong sign: it predicts the opposite of `paper`. It is for study."
TECHNIQUES = {
    "start": "give the solver a heuristic solution, and derive the bounds of `strong` from it",
    "tighten": "shrink the bounds of `strong` by a small semidefinite relaxation",
    "centre": "centre the data on the unlabelled mean in `strong`",
    "split": "write the squared norm as a sum of separate squares in `strong`",
    "tangents": "write tangents of those squares as rows",
    "threshold": "under a balance, keep the labels in the order of f in `strong`",
    "priorities": "branch first on the points far from the heuristic's boundary (smkm)",
    "settings": "use solver settings tuned for the model",
    "resume": "start each round of a cut loop from the last, and drop slack rows (mmc)",
}


@dataclass
class Run:
    """`techniques` forces a speed technique on or off; one that it does not name is left to the route."""

    solver: str | None = None
    settings: solvers.Settings = field(default_factory=solvers.Settings)
    clock: Clock = field(default_factory=Clock)
    relax: bool = False
    seed: int = 0
    techniques: Mapping[str, bool] = field(default_factory=dict)
    say: Callable[[str], None] = lambda _: None
    build_seconds: float = 0.0

    def __post_init__(self) -> None:
        if unknown := [name for name in self.techniques if name not in TECHNIQUES]:
            raise InputError(f"unknown technique {unknown[0]!r}; the techniques are {', '.join(TECHNIQUES)}")

    def uses(self, technique: str, default: bool = True) -> bool:
        return self.techniques.get(technique, default)

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.build_seconds += time.perf_counter() - began

    def form_of(self, model: Any) -> Form:
        """The model's matrices, once it is known that a solver can take them."""
        with self.building():
            form = extract(model).relaxed() if self.relax else extract(model)
        solvers.choose(form, self.solver)
        return form

    def call(self, form: Form, clock: Clock | None = None, **changes: Any) -> solvers.Result:
        name = solvers.choose(form, self.solver).name
        self.say(f"{name} is solving a {form.kind} with {form.size:,} variables and {len(form.rows):,} rows")
        if not self.uses("settings"):
            changes.pop("tuning", None)
        return solvers.run(form, name, replace(self.settings, **changes), clock or self.clock)


@dataclass
class Attempt:
    """What a route found, before the final check. `verdict` is "infeasible" or "unbounded" if a solver proved so."""

    formulation: str | None
    solver: str
    point: Point | None = None
    bound: float | None = None
    verdict: str | None = None
    form: Form | None = None
    result: solvers.Result | None = None
    mirrored: bool = False
    warnings: list[str] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, form: Form, result: solvers.Result) -> "Attempt":
        origin = getattr(form.model, "origin", None)
        verdict = result.status if result.status in ("infeasible", "unbounded") else None
        name = origin and origin.formulation.name
        return cls(name, result.solver, verdict=verdict, form=form, result=result, warnings=list(result.warnings))

    def overrule(self, relaxed: bool = False) -> None:
        """Drop the verdict on a problem that has an optimum. Its relaxation may still be unbounded."""
        if self.verdict and not (relaxed and self.verdict == "unbounded"):
            self.warnings.append(f"{self.solver} calls the model {self.verdict}, but the problem is not")
            self.verdict = None


def _duals(form: Form, result: solvers.Result) -> dict[str, float] | None:
    if result.outcome.duals is None or result.x is None:
        return None
    pairs = list(zip(form.rows, result.outcome.duals.tolist()))
    suffix = form.model.component("dual")
    if isinstance(suffix, pyo.Suffix) and suffix.import_enabled():
        suffix.update(pairs)
    return {row.name: value for row, value in pairs}


def report(attempt: Attempt, run: Run, objective: float | None, sense: int = 1) -> Solution:
    """The status that the objective and the bound justify, with the solver's own record beside it."""
    bound, warnings = attempt.bound, attempt.warnings
    bound = bound if bound is not None and math.isfinite(bound) else None
    status = attempt.verdict or "unknown"
    if objective is not None:
        status = "feasible"
        if attempt.verdict:
            warnings.append(f"{attempt.solver} calls the model {attempt.verdict}, which a checked solution contradicts")
        if bound is not None and sense * (bound - objective) > 1e-4 * max(1, abs(objective)):
            warnings.append(f"the model's bound {bound:.8g} is false: a checked solution has the value {objective:.8g}")
            bound = None
        if bound is not None:
            bound = sense * min(sense * bound, sense * objective)
            if (gap := relative_gap(objective, bound)) <= run.settings.target:
                status = "optimal"
                if gap > solvers.base.DEFAULT_GAP:
                    warnings.append(f"optimal only to within the gap that was asked for; the gap is {gap:.2g}")
    if status != "optimal" and not attempt.verdict and run.clock.expired:
        warnings.append("stopped by Ctrl-C" if run.clock.interrupted else "stopped at the time limit")
    record = {"mkm-models": __version__, "pyomo": pyomo.version.version, **attempt.record}
    solution = Solution(status, objective, bound, solver=attempt.solver, formulation=attempt.formulation)
    solution.warnings, solution.record = warnings, record
    if (result := attempt.result) is not None and attempt.form is not None:
        solution.model, solution.duals = attempt.form.model, _duals(attempt.form, result)
        solution.model_objective, solution.model_bound = result.objective, result.bound
        solution.nodes, solution.root_bound = result.outcome.nodes, result.outcome.root_bound
        record |= {"version": result.version, "stop": result.outcome.message, "class": attempt.form.kind}
        record |= {"options": dict(run.settings.options), "relaxed": run.relax}
    return solution


def attach(solution: Solution, problem: Problem, point: Point | None, mirrored: bool) -> None:
    solution.attach(problem, point.mirrored() if mirrored and point is not None else point)
    if mirrored:
        solution.warnings.append(MIRRORED)


def stamp(solution: Solution, run: Run) -> Solution:
    total = run.clock.elapsed
    solution.seconds = {"build": run.build_seconds, "solve": max(0.0, total - run.build_seconds), "total": total}
    solution.warnings = list(dict.fromkeys(solution.warnings))
    return solution


def finish(problem: Problem, attempt: Attempt, run: Run) -> Solution:
    """The final check: feasibility and the objective come from the data, not from the solver."""
    if problem.has_optimum:
        attempt.overrule(run.relax)
    point = attempt.point
    if point is not None and (broken := problem.infeasibility(point)):
        attempt.warnings.append(f"the answer found is not feasible: {broken}")
        point = None
    solution = report(attempt, run, None if point is None else problem.objective(point))
    attach(solution, problem, point, attempt.mirrored)
    return stamp(solution, run)
