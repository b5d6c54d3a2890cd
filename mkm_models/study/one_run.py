"""One run of a comparison, as a row of plain values. It runs in a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..api import register_family, solve
from ..core.family import Family
from ..core.formulation import Formulation
from ..core.problem import Problem, sign
from ..core.solution import Solution, accuracy
from ..errors import InputError, SolverError
from ..solvers import SOLVERS
from ..standard import extract
from .inspecting import relaxation_value
from .runner import Row
from .summary import first_solution_seconds, primal_dual_integral

ACCURACIES = ["unlabelled_accuracy", "test_accuracy"]
DEFAULT = "default"  # as a method: whatever `solve` would do
RELAXATION_SECONDS = 20


@dataclass(frozen=True)
class Contestant:
    """A formulation on a solver, or a method of our own."""

    method: str
    formulation: Formulation | None = None
    solver: Any = None

    @property
    def name(self) -> str:
        return self.method if self.formulation is None else self.formulation.name


def _claims(found: Solution, problem: Problem, formulation: Formulation, time_limit: float) -> Row:
    """What the solver said of its model, in the problem's units, and how strong that model is."""
    row: Row = {}
    if formulation.exact and not formulation.dual:
        claimed = None if problem.relaxed_on_purpose else found.model_objective
        row |= {"claimed_objective": claimed, "claimed_bound": found.model_bound}
    if not formulation.exact:
        row["relaxation"] = found.bound
    elif found.model is not None and extract(found.model).discrete:
        row["relaxation"] = relaxation_value(found.model, min(time_limit, RELAXATION_SECONDS))
    root = row.get("relaxation") if found.root_bound is None else found.root_bound
    if root is not None and found.objective is not None:
        row["root_gap"] = max(0.0, found.objective - root) / max(1, abs(found.objective))
    return row


def run_one(family: Family, problem: Problem, changes: dict[str, Any], who: Contestant, options: dict[str, Any]) -> Row:
    """One row. `claimed_*` is what the solver said; `objective` and `bound` are checked."""
    register_family(family)  # in a worker, this brings along whatever the user has registered

    def solved() -> Solution:
        steps = [step.method for step in family.default] if who.method == DEFAULT else [who.method]
        for method in set(steps) - {"model"}:
            family.method(method).load()
        for solver in [who.solver] if who.solver else SOLVERS.values():
            solver.load()  # before the clock starts
        named = None if who.method == DEFAULT else who.method
        return solve(problem.with_parameters(**changes), who.formulation, method=named, solver=who.solver, **options)

    row, found = _row(solved)
    if found is not None and found.classifier is not None and problem.given_data is not None:
        hidden = problem.given_data.take(problem.given_data.y == 0)  # a supervised problem never saw them
        row["unlabelled_accuracy"] = accuracy(sign(found.classifier(hidden.x)), hidden.truth)
    if found is None or found.problem is None or who.formulation is None:
        return row
    return row | _claims(found, found.problem, who.formulation, options["time_limit"])


def _row(solved: Callable[[], Solution]) -> tuple[Row, Solution | None]:
    try:
        found = solved()
    except InputError as error:
        return {"status": "refused", "note": str(error)}, None
    except SolverError as error:
        return {"status": "error", "note": str(error)}, None
    row: Row = {name: getattr(found, name) for name in ("solver", "status", "objective", "bound", "gap", "nodes")}
    row |= {name: getattr(found, name) for name in ACCURACIES}
    row |= {"build_seconds": found.seconds["build"], "solve_seconds": found.seconds["solve"]}
    row |= {"seconds": found.seconds["total"], "note": " ".join(found.warnings), "trace": found.trace_rows}
    row["first_solution_seconds"] = first_solution_seconds(found.trace_rows or [])
    row["primal_dual_integral"] = primal_dual_integral(found.trace_rows or [])
    versions = [f"{name} {found.record[name]}" for name in ("mkm-models", "pyomo")]
    row["versions"] = ", ".join(filter(None, [*versions, found.record.get("version")]))
    return row, found


def run_model(model: Any, solver: Any, options: dict[str, Any]) -> Row:
    """One row for a model as it stands."""
    return _row(lambda: solve(model, solver=solver, **options))[0]
