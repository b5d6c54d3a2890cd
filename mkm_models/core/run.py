"""One call to `solve`: what was asked for, and the state of its execution."""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from .. import solvers
from ..clock import Clock
from ..methods.driver.terms import Terms
from ..standard import Form, extract
from .formulation import Formulation, Model, Separator
from .problem import Point
from .trace import Trace

LOG_SECONDS = 1.0  # the longest that a method's log stays silent
COMMON_TECHNIQUES = {
    "start": "begin from a heuristic solution, and derive the bounds of `strong` from it",
    "tighten": "shrink each M and each bound to what a good solution allows",
    "settings": "use solver settings tuned for the model",
}


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    formulation: Formulation | None = None
    solver: solvers.Solver | None = None
    settings: solvers.Settings = field(default_factory=solvers.Settings)
    relax: bool = False
    seed: int = 0
    techniques: Mapping[str, bool] = field(default_factory=dict)  # forced on or off; the rest is left to the method
    separate: Separator | None = None
    cuts: Mapping[str, Separator] = field(default_factory=dict)
    best: int = 0  # how many of the best labellings are wanted, if any

    @property
    def asks_for_model(self) -> bool:
        """Whether the request names something that only a formulation on a solver has."""
        settings = self.settings
        for_solver = settings.options or self.cuts or (settings.node_limit, settings.permutation) != (None, None)
        return bool(self.formulation or self.solver or self.relax or for_solver)

    def uses(self, technique: str, default: bool = True) -> bool:
        return self.techniques.get(technique, default)


@dataclass(frozen=True)
class Run(Request):
    """A request under way. A stage with less time or another start works on a copy, from `dataclasses.replace`."""

    clock: Clock = field(default_factory=Clock)
    work: float = math.inf  # after which this stage stops, in multiplications
    start: Point | None = None  # the user's, or the best point of the earlier stages
    terms: Terms = field(default_factory=Terms)  # a search's cluster and its open files
    trace: Trace = field(default_factory=lambda: Trace(Clock()))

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
