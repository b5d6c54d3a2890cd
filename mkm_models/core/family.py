"""A family: one problem with its formulations, its methods, and all that the rest of the package asks about it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

import numpy as np

from ..data import Dataset
from ..errors import InputError, UnsupportedError
from .attempt import Attempt, SolverAttempt
from .constants import Constants
from .finding import Check
from .formulation import Formulation
from .problem import P, Point
from .reduction import Reduction
from .run import Run
from .solution import Solution

SolverOptions = dict[str, dict[str, object]]  # by solver
Grid = Mapping[str, Sequence[object]]
WORK_A_SECOND = 4e9  # roughly. Work is counted in multiplications, so that a run is the same on every machine
PATIENCE = 8e10  # the work after which a search by default gives up
SOLVER_PATIENCE = 120 * WORK_A_SECOND  # and a solver, which is given that as two minutes


@dataclass(frozen=True)
class Method(Generic[P]):
    """A way to solve a problem that needs no model and no solver. `solve` gives a Point, or with a bound an Attempt."""

    name: str
    solve: Callable[[P, Run], Attempt | Point]
    proves: bool = True
    certifies: bool = False  # it can write its proof
    load: Callable[[], object] = tuple  # imports what it needs, so that a benchmark can do that before its clock starts
    ranks: bool = False  # it can find the N best labellings
    is_tree: bool = False  # it runs on the driver, so it takes a checkpoint and a scheduler
    reduction: type[Reduction] | None = None  # what its certificate and its tree are about

    def require_fit(self, problem: P) -> None:
        if self.reduction is not None:
            self.reduction(problem).require_fit()

    def unfit(self, problem: P) -> str | None:
        """Why it cannot take this problem, or None if it can."""
        return None if self.reduction is None else self.reduction(problem).unfit()

    def attempt(self, problem: P, run: Run) -> Attempt:
        if self.reduction is None and run.terms.needs_driver:
            raise UnsupportedError(
                f"the method {self.name} does not run on the driver of our searches, so it takes no certificate, "
                "checkpoint or cluster"
            )
        self.require_fit(problem)
        found = self.solve(problem, run)
        return Attempt.by_method(problem, self.name, found) if isinstance(found, Point) else found


@dataclass(frozen=True)
class Step(Generic[P]):
    """One stage of the default. The stages run in order, until one gives a proof or the time is up.

    A stage whose method cannot take the problem is left out.
    """

    method: str | Method[P] = "model"
    when: Callable[[P, Run, Attempt | None], bool] | None = None  # given what the earlier stages found
    work: float = math.inf  # the method reads it as `run.work`
    share: float = 1.0  # of the time left
    warm: bool = True  # it starts from the best point so far
    helper: bool = False  # it only adds its point and bound to the answer so far, unless it gives the proof
    patience: float = math.inf  # the work after which it gives up, if the user has set no time limit


class Models(Generic[P]):
    """What a family may change in the way that its formulations go to a solver. It need change nothing."""

    def choose(self, problem: P, run: Run) -> str | None:
        """With no formulation named, one that the solver can take. None is the first."""
        return None

    def refuse(self, problem: P, formulation: Formulation[P]) -> None:
        """Raise an InputError if the formulation cannot stand for this problem."""

    def solve(self, problem: P, run: Run, as_usual: Callable[[P, Run], Attempt]) -> Attempt:
        """A chance to restate the problem or the request."""
        return as_usual(problem, run)

    def quick(self, problem: P, run: Run) -> Point | None:
        """A point that needs no model and no compiled code, for when there is no time for either."""
        return run.start

    def start(self, problem: P, run: Run) -> Point | None:
        """A warm start, if the run wants one."""
        return None

    def tuning(self, problem: P, started: bool) -> SolverOptions:
        return {}

    def polish(self, problem: P, point: Point, run: Run) -> Point:
        """A feasible point near the solver's, with none of its tolerances left in it."""
        return point

    def confirm(self, problem: P, attempt: SolverAttempt, run: Run) -> None:
        """Test a solver's answer by other means, and correct the attempt."""


@dataclass(frozen=True)
class Extras(Generic[P]):
    """What `tune`, `verify` and the plots can do for a family, if it says how."""

    #: The values that `tune` tries, given the data and the parameters that are fixed.
    grid: Callable[[Dataset, Mapping[str, object]], Grid] | None = None
    #: The parameters for a fold that has this share of the labelled rows.
    in_fold: Callable[[dict[str, Any], float], dict[str, Any]] | None = None
    #: The training rows that a plot should mark, and what the mark means.
    marks: Callable[[P, Point], tuple[np.ndarray, str]] | None = None
    #: An N x N matrix to draw beside the points, and its title.
    pair_matrix: Callable[[Solution], tuple[np.ndarray, str]] | None = None
    #: What `verify` should check of one formulation's solution, given the best of all.
    checks: Callable[[P, Solution, Solution], Iterable[Check]] | None = None
    #: The names that `--on` and `--off` take, with what they do. A method reads them with `run.uses`.
    techniques: Mapping[str, str] = field(default_factory=dict)
    #: The value of f at which a plot should draw the margin.
    margin: Callable[[P, Point], float] | None = None


class Family(Generic[P]):
    """A problem with all its formulations and methods.

    Args:
        problem: The problem's class.
        formulations: The first is the one that `build` and `export` default to, and with no `default`, `solve` too.
        methods: Ways to solve it with no model.
        constants: What its big M rests on. Without that, a model is trusted as built, and never after a change.
        default: The steps that `solve` takes if nothing is named.
        models: Changes to the way that a formulation goes to a solver.
        extras: A tuning grid, plot marks and further checks.
    """

    def __init__(
        self,
        problem: type[P],
        formulations: Iterable[Formulation[P]],
        methods: Iterable[Method[P]] = (),
        *,
        constants: Constants | None = None,
        default: Iterable[Step[P]] = (),
        models: Models[P] | None = None,
        extras: Extras[P] | None = None,
    ) -> None:
        self.problem = problem
        self.name = problem.name
        self.formulations = {formulation.name: formulation for formulation in formulations}
        self.methods = {method.name: method for method in methods}
        self.constants: Constants = constants or Constants()
        self.default: list[Step[P]] = list(default) or [Step()]
        self.models: Models[P] = models or Models()
        self.extras: Extras[P] = extras or Extras()
        if not self.formulations:
            raise InputError(f"the family {self.name} needs at least one formulation")

    def formulation(self, name: str | Formulation[P] | None = None, *, purpose: str = "") -> Formulation[P]:
        """With no name, the first that is the default for `purpose`, or else the first of all."""
        if isinstance(name, Formulation):
            return name
        if name is not None and name not in self.formulations:
            raise InputError(f"{self.name} has no formulation {name!r}; it has {', '.join(self.formulations)}")
        suited = [other.name for other in self.formulations.values() if purpose in other.default_for]
        return self.formulations[name or [*suited, *self.formulations][0]]

    def method(self, name: str | Method[P]) -> Method[P]:
        if isinstance(name, Method):
            return name
        if name not in self.methods:
            raise InputError(f"{self.name} has no method {name!r}; it has {', '.join(['model', *self.methods])}")
        return self.methods[name]
