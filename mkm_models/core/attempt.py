"""What a method or a solver hands back for the final check."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from ..limits import DEFAULT_GAP
from ..solvers import Result
from ..spelling import option
from ..standard import Form
from .problem import Point, Problem
from .run import Run
from .solution import relative_gap

BUILTIN = "builtin"  # the `solver` of a method of our own


@dataclass
class Attempt:
    """What was found for a problem. Nothing in it is believed yet, except that `bound` is valid."""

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
    lazy_model: bool = False  # no solver ran, but `solution.model` is to be built if it is asked for

    @classmethod
    def by_method(cls, problem: Problem, method: str, point: Point | None, **found: Any) -> "Attempt":
        """For a method of our own, which needs no model and no solver."""
        return cls(problem, method, method, BUILTIN, point, **found)

    def offer(self, point: Point | None, margin: float = 0.0) -> None:
        """Take `point` if it is feasible, and better than the present one by more than `margin`."""
        problem = self.problem
        assert problem is not None
        if point is None or problem.infeasibility(point):
            return
        present = self.point
        if present is None or problem.infeasibility(present):
            self.point = point
            return
        if problem.objective(point) < problem.objective(present) - margin:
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

    def overrule(self, relaxed: bool = False) -> None:
        """Drop the verdict on a problem that has an optimum. Its relaxation may still be unbounded."""
        if self.verdict and not (relaxed and self.verdict == "unbounded"):
            self.warnings.append(f"{self.solver} calls the model {self.verdict}, but the problem is not")
            self.verdict = None


@dataclass(kw_only=True)
class SolverAttempt(Attempt):
    """One that a solver made, on a formulation of the problem."""

    form: Form
    result: Result
    values: np.ndarray | None = None  # of the form's columns, with whole integers

    @classmethod
    def by_solver(cls, problem: Problem | None, form: Form, result: Result) -> Self:
        """What the solver said, as yet with no point and no bound."""
        attempt = cls(problem, "model", None, result.solver, form=form, result=result, warnings=list(result.warnings))
        attempt.verdict = result.status if result.status in ("infeasible", "unbounded") else None
        attempt.nodes = result.outcome.nodes
        attempt.cut_short = result.outcome.stop.is_early
        return attempt

    def shared_fields(self) -> dict[str, Any]:
        """Those that an attempt on a problem and one on its model both have."""
        return {item.name: getattr(self, item.name) for item in fields(SolverAttempt)}

    def disown(self, why: str) -> Self:
        """Withdraw the bound, and a verdict of infeasible, since the model may lack some of the problem's points."""
        self.bound = None
        if self.verdict == "infeasible":
            self.verdict = None
            why = f"{self.solver} finds no solution, but {why}"
        self.warnings.append(why)
        return self


@dataclass(kw_only=True)
class ModelAttempt(SolverAttempt):
    """One that is about the model itself, so that `objective` and `bound` are in the model's units and sense."""

    objective: float | None = None  # at the `values`
    edited: bool = False  # the model may no longer be the problem, so what is known of that says nothing of it

    @classmethod
    def of_model(cls, form: Form, result: Result) -> Self:
        attempt = cls.by_solver(None, form, result)
        attempt.bound = result.bound
        attempt.hold(result.x)
        return attempt

    def hold(self, values: np.ndarray | None) -> None:
        """Take this point of the model, or none."""
        self.values = values
        self.objective = None if values is None else self.form.value(values)
