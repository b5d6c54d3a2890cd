"""One call to `solve`: what was asked for, and what a method hands back for the final check."""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import solvers
from ..clock import Clock
from ..limits import DEFAULT_GAP
from ..methods.driver.terms import Terms
from ..spelling import option
from ..standard import Form, extract
from .formulation import Formulation, Model, Separator
from .problem import Point, Problem
from .solution import relative_gap
from .trace import Trace

BUILTIN = "builtin"  # the `solver` of a method of our own
LOG_SECONDS = 1.0  # the longest that a method's log stays silent
COMMON_TECHNIQUES = {
    "start": "begin from a heuristic solution, and derive the bounds of `strong` from it",
    "tighten": "shrink each M and each bound to what a good solution allows",
    "settings": "use solver settings tuned for the model",
}


@dataclass(frozen=True)
class Run:
    """The request, which no method changes, with the clock and the trace of its execution.

    A stage that needs other settings or less time works on a copy, from `dataclasses.replace` or `within`.
    """

    formulation: Formulation | None = None
    solver: solvers.Solver | None = None
    settings: solvers.Settings = field(default_factory=solvers.Settings)
    relax: bool = False
    seed: int = 0
    techniques: Mapping[str, bool] = field(default_factory=dict)  # forced on or off; the rest is left to the method
    start: Point | None = None
    separate: Separator | None = None
    cuts: Mapping[str, Separator] = field(default_factory=dict)
    terms: Terms = field(default_factory=Terms)  # a search's cluster, checkpoint and certificate
    clock: Clock = field(default_factory=Clock)
    trace: Trace = field(default_factory=lambda: Trace(Clock()))
    best: int = 0  # how many of the best labellings are wanted, if any
    work: float = math.inf  # after which a step of the default stops; about one multiplication each, 4e9 a second

    @property
    def asks_for_model(self) -> bool:
        """Whether the request names something that only a formulation on a solver has."""
        settings = self.settings
        for_solver = settings.options or self.cuts or (settings.node_limit, settings.permutation) != (None, None)
        return bool(self.formulation or self.solver or self.relax or for_solver)

    def uses(self, technique: str, default: bool = True) -> bool:
        return self.techniques.get(technique, default)

    def within(self, share: float) -> "Run":
        """This run with a clock for one stage, which may use that share of the time left."""
        return replace(self, clock=self.clock.share(share))

    def alone(self) -> "Run":
        """This run for a short search on the side, which needs no cluster and must not touch the files."""
        return replace(self, terms=self.terms.alone())

    def say(self, stage: str) -> None:
        self.trace.say(stage)

    def report(self, objective: float, bound: float, nodes: int, method: str) -> None:
        """The progress of a method of our own, for the trace and the log."""
        news = self.trace.note(objective, bound, nodes)
        if self.settings.log and (news or self.clock.elapsed > self.trace.logged_at + LOG_SECONDS):
            self.trace.logged_at = self.clock.elapsed
            figures = f"{nodes:12,} nodes  incumbent {objective:<14.9g} bound {bound:<14.9g}"
            print(f"{method} {self.clock.elapsed:8.2f} s {figures}", flush=True)

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.trace.build_seconds += time.perf_counter() - began

    def form_of(self, model: Model) -> Form:
        """The model's matrices, once it is known that a solver can take them."""
        with self.building():
            form = extract(model).relaxed() if self.relax else extract(model)
        solvers.choose(form, self.solver)
        return form

    def call(self, form: Form, **changes: object) -> solvers.Result:
        """Run the solver, with `changes` to the settings."""
        solver = solvers.choose(form, self.solver)
        self.say(f"{solver.name} is solving a {form.kind} with {form.size:,} variables and {len(form.rows):,} rows")
        if not self.uses("settings"):
            changes.pop("tuning", None)
        return solvers.run(form, solver, replace(self.settings, **changes), self.clock)  # type: ignore[arg-type]


@dataclass
class Attempt:
    """What a method found, before the final check. Nothing in it is believed yet, except that `bound` is valid."""

    problem: Problem | None
    method: str
    formulation: str | None
    solver: str
    point: Point | None = None
    bound: float | None = None
    verdict: str | None = None  # "infeasible" or "unbounded"
    nodes: int | None = None
    cut_short: bool = False  # it stopped at a limit of its own, or did not converge
    exhausted: bool = False  # a tree was searched to its end, so more work cannot help
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # warnings that matter only if there is no proof in the end
    record: dict[str, Any] = field(default_factory=dict)
    certified: bool = False  # the tree that the run's certificate holds proves it
    ranked: list[tuple[Point, float]] = field(default_factory=list)  # the best points, each with a bound on all later
    # If a solver ran:
    form: Form | None = None
    result: solvers.Result | None = None
    values: np.ndarray | None = None  # of the form's columns, with whole integers
    # If the user gave a model, the answer is about that model, and `bound` is in its units:
    as_model: bool = False
    objective: float | None = None
    edited: bool = False  # it may no longer be the problem, so what is known of the problem says nothing of it
    lazy_model: bool = False  # no solver ran, but `solution.model` is to be built if it is asked for

    @classmethod
    def by_method(cls, problem: Problem, method: str, point: Point | None, **found: Any) -> "Attempt":
        """For a method of our own, which needs no model and no solver."""
        return cls(problem, method, method, BUILTIN, point, **found)

    @classmethod
    def by_solver(cls, problem: Problem | None, form: Form, result: solvers.Result) -> "Attempt":
        """What the solver said, as yet with no point and no bound."""
        attempt = cls(problem, "model", None, result.solver, form=form, result=result, warnings=list(result.warnings))
        attempt.verdict = result.status if result.status in ("infeasible", "unbounded") else None
        attempt.nodes = result.outcome.nodes
        attempt.cut_short = result.outcome.stop.is_early
        return attempt

    @classmethod
    def of_model(cls, form: Form, result: solvers.Result) -> "Attempt":
        """What the solver said, as an answer about the model itself."""
        attempt = cls.by_solver(None, form, result)
        attempt.as_model = True
        attempt.bound = result.bound
        attempt.hold(result.x)
        return attempt

    def hold(self, values: np.ndarray | None) -> None:
        """Take this point of the model, or none."""
        assert self.form is not None
        self.values = values
        self.objective = None if values is None else self.form.value(values)

    def offer(self, point: Point | None, margin: float = 0.0) -> None:
        """Take `point` if it is feasible, and better than the present one by more than `margin`."""
        problem = self.problem
        assert problem is not None
        if point is None or problem.infeasibility(point):
            return
        none_yet = self.point is None or problem.infeasibility(self.point)
        if none_yet or problem.objective(point) < problem.objective(self.point) - margin:  # type: ignore[arg-type]
            self.point = point

    def prove(self, bound: float | None, on_features: bool = False) -> None:
        """Take a bound on the problem as it was computed, less all that was lost on the way there."""
        if bound is None or self.problem is None or not math.isfinite(bound):
            return
        error = self.problem.bound_error(bound, on_features)
        self.raise_bound(bound - error)
        if error > DEFAULT_GAP / 2 * max(1, abs(bound)):
            advice = f"Scale the data, as with {option('scale')}, or use a smaller C"
            self.doubts.append(f"rounding error in the kernel takes {error:.2g} off the bound. {advice}.")

    def raise_bound(self, bound: float | None) -> None:
        if bound is not None and (self.bound is None or bound > self.bound):
            self.bound = bound

    def closes(self, run: Run) -> bool:
        """Whether the bound proves the point optimal."""
        if self.problem is None or self.point is None or self.bound is None:
            return False
        objective = self.problem.objective(self.point)
        return self.bound >= objective or relative_gap(objective, self.bound) <= run.settings.target

    def disown(self, why: str) -> "Attempt":
        """Withdraw the bound, and a verdict of infeasible, since the model may lack some of the problem's points."""
        self.bound = None
        if self.verdict == "infeasible":
            self.verdict = None
            why = f"{self.solver} finds no solution, but {why}"
        self.warnings.append(why)
        return self

    def overrule(self, relaxed: bool = False) -> None:
        """Drop the verdict on a problem that has an optimum. Its relaxation may still be unbounded."""
        if self.verdict and not (relaxed and self.verdict == "unbounded"):
            self.warnings.append(f"{self.solver} calls the model {self.verdict}, but the problem is not")
            self.verdict = None
