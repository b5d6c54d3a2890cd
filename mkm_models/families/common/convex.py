"""What the convex families share: their dual gives a bound that is checked on the data, whatever produced it."""

import abc
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...core.attempt import Attempt, SolverAttempt
from ...core.family import SOLVER_PATIENCE, Extras, Family, Method, Models, Step
from ...core.formulation import Formulation, built_block, origin_of
from ...core.problem import P, Point
from ...core.reduction import Reduction
from ...core.run import Run
from ...core.trace import Trace
from ...limits import DEFAULT_GAP
from ...methods.checking.dual import DualChecker

ACCURACY = 1e-7  # relative; far below the reported gap, so that predictions do not depend on the method
TIE = 1e-6  # the sharper point is preferred unless its objective is worse by more than this


DualBound = Callable[[np.ndarray], float]  # repairs any multipliers, and gives the bound that they prove


class HasDual(Protocol):
    def objective(self, point: Point) -> float: ...
    def infeasibility(self, point: Point) -> str | None: ...
    def dual_bound(self, multipliers: np.ndarray, /) -> float: ...


class Dual(Reduction[P, DualBound]):
    """A certificate with no tree: one vector of multipliers, whose value the problem computes from its data."""

    kind = "dual"

    def checker(self, objective: float, needed: float) -> DualChecker:
        return DualChecker(self.task)


@dataclass
class Certified:
    """The best point and the best dual bound so far."""

    point: Point | None = None
    objective: float = math.inf
    bound: float = -math.inf
    multipliers: np.ndarray | None = None
    steps: int = 0
    log: bool = False
    trace: Trace | None = None

    def offer(self, problem: HasDual, point: Point | None, multipliers: np.ndarray | None) -> None:
        if point is not None and not problem.infeasibility(point):
            value = problem.objective(point)
            if value < self.objective:
                self.point = point
                self.objective = value
        if multipliers is not None and (bound := problem.dual_bound(multipliers)) > self.bound:
            self.multipliers = multipliers
            self.bound = bound
        if self.trace is not None:
            self.trace.note(self.objective, self.bound)
        if self.log:
            print(f"step {self.steps:3}  objective {self.objective:.9g}  bound {self.bound:.9g}", flush=True)

    def within(self, accuracy: float, floor: float = 0.0) -> bool:
        return self.point is not None and self.objective - self.bound <= max(accuracy * abs(self.objective), floor)


class Convex(Models[P], abc.ABC):
    reduction: type[Dual]

    @abc.abstractmethod
    def certify(self, problem: P, found: Certified, run: Run, guess: Point | None) -> None:
        """Solve the dual, offering each iterate to `found`."""

    def family(self, problem: type[P], formulations: Iterable[Formulation[P]], extras: Extras[P]) -> Family[P]:
        """The default is the method `dual`, and a solver only if that leaves a gap."""
        default = [Step[P]("dual"), Step[P](warm=False, patience=SOLVER_PATIENCE)]
        return Family(problem, formulations, [self.dual_method()], default=default, models=self, extras=extras)

    def dual_method(self) -> Method[P]:
        return Method("dual", self.solve_by_dual, certifies=True, reduction=self.reduction)

    def solve_by_dual(self, problem: P, run: Run) -> Attempt:
        run.say("solving the dual")
        found = Certified(log=run.settings.log, trace=run.trace)
        self.certify(problem, found, run, run.start)
        attempt = Attempt.by_method(problem, "dual", found.point, record={"iterations": found.steps})
        attempt.prove(found.bound)
        if run.terms.certificate is not None and found.multipliers is not None:
            run.terms.certificate.hold("dual", [{"multipliers": found.multipliers.tolist()}])
            attempt.certified = True
        return attempt

    def confirm(self, problem: P, attempt: SolverAttempt, run: Run) -> None:
        """Sharpen the solver's answer, so that all solvers predict alike.

        A solver's tolerance of 1e-6 on the norm leaves the weights uncertain to 1e-3. The sharper point is taken only
        if its objective confirms the solver's, so it cannot hide a wrong model.
        """
        form = attempt.form
        result = attempt.result
        formulation = origin_of(built_block(form.model)).outermost.formulation
        if result.objective is None or attempt.point is None or not formulation.exact:
            return
        if result.status != "optimal" or run.clock.expired:
            attempt.bound = None  # nothing has confirmed it
            return
        sharp = Certified()
        self.certify(problem, sharp, run, attempt.point)
        room = 2 * max(run.settings.target, DEFAULT_GAP) * max(1, abs(result.objective))
        low, high = sorted(formulation.to_problem(result.objective + side * room) for side in (-1, 1))
        if sharp.bound > high or sharp.objective < low:
            attempt.bound = None
            attempt.warnings.append(
                f"{result.solver}'s value {formulation.to_problem(result.objective):.8g} is not the problem's optimum, "
                f"which its dual puts between {sharp.bound:.8g} and {sharp.objective:.8g}"
            )
            return
        attempt.offer(sharp.point, margin=-TIE)
        if formulation.dual or form.badly_scaled or sharp.within(run.settings.target / 2, run.settings.target / 2):
            attempt.bound = None  # the solver's word is either not needed, or not good enough
        attempt.prove(sharp.bound)
