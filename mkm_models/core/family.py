"""A family: one problem with its formulations, its methods, and all that the rest of the package asks about it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .. import solvers
from ..data import Dataset
from ..errors import InputError
from ..standard import Form
from .finding import Check
from .formulation import Formulation, assemble, built_block, decode, encoder, origin_of
from .lazy_rows import solve_with_lazy_rows
from .problem import Point, Problem
from .run import BUILTIN, Attempt, Run
from .solution import Solution

SECONDS_A_ROW, SECONDS_A_CELL = 1.5e-4, 1e-6  # roughly, to build a model and hand it over, which cannot be cut short


@dataclass(frozen=True)
class Method:
    """A way to solve a problem that needs no model and no solver."""

    name: str
    solve: Callable[[Any, Run], Attempt]
    proves: bool = True
    certifies: bool = False  # it can write its proof
    load: Callable[[], object] = tuple  # imports what it needs, so that a benchmark can do that before its clock starts


class Family:
    """The answers given here suit a problem whose models hold no derived constants. A subclass changes what differs."""

    #: The rows that can be removed without harm to the derivation of the constants.
    optional_rows: ClassVar[frozenset[str]] = frozenset()

    def __init__(
        self, problem: type[Problem], formulations: Iterable[Formulation], methods: Iterable[Method] = ()
    ) -> None:
        """The first formulation is the paper's own, which `build` and `export` default to."""
        self.problem, self.name = problem, problem.name
        self.formulations = {formulation.name: formulation for formulation in formulations}
        self.methods = {method.name: method for method in methods}

    def formulation(self, name: str | Formulation | None = None) -> Formulation:
        if isinstance(name, Formulation):
            return name
        if name is not None and name not in self.formulations:
            raise InputError(f"{self.name} has no formulation {name!r}; it has {', '.join(self.formulations)}")
        return self.formulations[name or next(iter(self.formulations))]

    def method(self, name: str) -> Method:
        if name not in self.methods:
            raise InputError(f"{self.name} has no method {name!r}; it has {', '.join(['model', *self.methods])}")
        return self.methods[name]

    # Building

    def bounds(self, problem: Any, run: Run) -> Any:
        """What the formulations derive their constants from."""
        return None

    def bounds_from_json(self, stored: Any) -> Any:
        return stored

    def build(self, problem: Problem, formulation: Formulation, run: Run) -> Any:
        if formulation.prepare is not None:
            return formulation.prepare(problem, formulation, run)
        if formulation.check_size is not None:
            formulation.check_size(problem)  # before the bounds, which may cost a heuristic
        bounds = self.bounds(problem, run) if formulation.exact or formulation.registered else None
        with run.building():
            return assemble(problem, formulation, bounds)

    def for_file(self, suffix: str) -> Formulation:
        """What `export` writes to such a file if no formulation is named."""
        return self.formulation()

    @property
    def plainest(self) -> Formulation:
        """The exact formulation that is cheapest to build at any size."""
        return self.formulation()

    @property
    def for_library(self) -> Formulation:
        """What the exported benchmark library is written in."""
        return self.formulation()

    def bounds_around(self, problem: Any, point: Point) -> Any:
        """Bounds that admit `point`, found with no search."""
        return None

    def model_at(self, problem: Problem, point: Point | None) -> Any:
        """A model of the problem, with the point in its variables."""
        if point is None:
            return self.build(problem, self.plainest, Run())
        model = assemble(problem, self.plainest, self.bounds_around(problem, point))
        if self.plainest.encode is not None:
            self.plainest.encode(model, problem, point)
        return model

    # Solving

    def solve_by_default(self, problem: Any, run: Run) -> Attempt:
        """With no method, formulation or solver named."""
        return self.solve_by_model(problem, run)

    def plain_heuristic(self, problem: Any, run: Run) -> Attempt:
        """A solution that needs no compiled code, for the moment when a method's is not ready."""
        return self.method("heuristic").solve(problem, run)

    def choose_formulation(self, problem: Any, run: Run) -> Formulation:
        """With none named: one that the solver can take."""
        return self.formulation()

    def solve_by_model(self, problem: Any, run: Run) -> Attempt:
        """The method `model`: a formulation on a solver."""
        formulation = run.formulation or self.choose_formulation(problem, run)
        if not run.relax and problem.has_optimum and not run.clock.allows(_seconds_to_build(problem)):
            if formulation.check_size is not None:
                formulation.check_size(problem)
            return self.without_model(problem, run)
        if formulation.solve is not None:
            return formulation.solve(problem, formulation, run)
        start = run.start or self.start_for(problem, run)
        return self.solve_built(problem, self.build(problem, formulation, run), run, start)

    def without_model(self, problem: Any, run: Run) -> Attempt:
        """What can be had if a model would not be built in time: a heuristic's answer, unless there is none."""
        if "heuristic" in self.methods:
            attempt = self.plain_heuristic(problem, run)
        else:
            attempt = Attempt(problem, "model", run.formulation and run.formulation.name, BUILTIN, run.start)
        attempt.warnings.append("the time limit is too short to build a model of this size, so there is no bound")
        attempt.make_model = partial(self.model_at, problem, attempt.point)
        run.clock.give_up()
        return attempt

    def start_for(self, problem: Any, run: Run) -> Point | None:
        """A warm start, if the family has a way to one and the run wants it."""
        return None

    def tuning(self, problem: Any, started: bool) -> dict[str, dict[str, Any]]:
        """Options that suit the family's models, by solver."""
        return {}

    def solve_built(self, problem: Problem, model: Any, run: Run, start: Point | None, **changes: Any) -> Attempt:
        """Solve a model that was just built for `problem`. `changes` are to the solver's settings."""
        form, block = run.form_of(model), built_block(model)
        origin, encode = origin_of(block), encoder(block)
        formulation = origin.wrapper or origin.formulation
        if start is not None and encode is not None and not run.relax:
            encode(block, problem, start)
            changes["start"] = form.point()
        if not run.relax:
            changes.setdefault("tuning", self.tuning(problem, "start" in changes))
            changes["watch"] = _watcher(run, origin.formulation)
        form, result = solve_with_lazy_rows(form, run, run.separate or formulation.separate, **changes)
        attempt = self.interpret(problem, form, result, run)
        if not run.relax and run.separate is None:
            attempt.offer(start, margin=1e-7)
        return attempt

    def interpret(self, problem: Any, form: Form, result: solvers.Result, run: Run) -> Attempt:
        """What a solver's result on an unedited model says of the problem."""
        attempt, block = Attempt.by_solver(problem, form, result), built_block(form.model)
        formulation, doubt = origin_of(block).formulation, self.doubt(problem, block)
        proven = result.objective if formulation.dual else result.bound
        if doubt is not None:
            attempt.warnings.append(doubt)
        elif proven is not None:
            attempt.prove(formulation.to_problem(proven), on_features=True)
        if result.x is not None:
            attempt.point = self.polish(problem, decode(block, problem), run)
        return attempt

    def confirm(self, attempt: Attempt, run: Run) -> None:
        """Give a point that was found elsewhere a bound, if one comes cheaply."""

    def doubt(self, problem: Any, block: Any) -> str | None:
        """Why a solver's bound on this model would prove nothing, judged by the constants that it holds now."""
        return None

    def polish(self, problem: Any, point: Point, run: Run) -> Point:
        """A feasible point near the solver's, with none of its tolerances left in it."""
        return point

    def present(self, problem: Any, point: Point) -> Point:
        """Of the points that mean the same as `point`, the one to report."""
        return point

    # Models that the user has edited

    def plain_variables(self, bounds: Any) -> frozenset[str]:
        """The variables whose meaning does not depend on what was derived, so that rows on them survive a widening."""
        return frozenset()

    def bounds_after_edit(self, problem: Any, bounds: Any, value: float, touched: frozenset[str]) -> Any:
        """Bounds that hold an optimum of the edited model, or None if none can be derived.

        `value` is the objective of a point that satisfies the edits, and `touched` names the variables that they limit.
        """
        return None

    def loosened(self, bounds: Any) -> Any:
        """Any bounds that are wider throughout. Comparing the two models shows which numbers are derived."""
        return bounds

    def holds(self, problem: Any, block: Any, needed: Any) -> bool:
        """Whether the constants that the model holds now are at least as wide as `needed`."""
        return False

    # Studying

    def describe_constants(self, problem: Any, block: Any) -> tuple[np.ndarray, str] | None:
        """The model's M values, and where they come from."""
        return None

    def checks(self, problem: Any, solution: Solution, reference: Solution) -> Iterator[Check]:
        """What `verify` should check of one formulation's solution, given the best of all."""
        return iter(())

    def grid(self, data: Dataset, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
        """The values that `tune` tries."""
        return {}

    def in_fold(self, parameters: dict[str, Any], share: float) -> dict[str, Any]:
        """The parameters for a fold that has this share of the labelled rows."""
        return parameters

    def marks(self, problem: Any, point: Point) -> tuple[np.ndarray, str]:
        """The training rows that a plot should mark, and what the mark means."""
        return np.zeros(0, int), ""

    def pair_matrix(self, solution: Solution) -> tuple[np.ndarray, str] | None:
        """An N x N matrix to draw beside the points, and its title."""
        return None


def _seconds_to_build(problem: Problem) -> float:
    """With a kernel, a row has an entry for every point."""
    rows, width = problem.data.x.shape
    return SECONDS_A_ROW * rows + SECONDS_A_CELL * rows * (rows if problem.dense else width)


def _watcher(run: Run, formulation: Formulation) -> solvers.Watch:
    """Passes a solver's progress on to the trace, in the problem's objective."""

    def watch(objective: float | None, bound: float | None, nodes: int | None) -> None:
        reached, proven = (None if value is None else formulation.to_problem(value) for value in (objective, bound))
        if formulation.dual:
            reached, proven = None, reached
        run.trace.note(reached if formulation.exact else None, proven, nodes)

    return watch
