"""Checking a method's certificate from the data alone: no solver runs, and no code of the method."""

import math

from ..core.attempt import Attempt
from ..core.parameters import differences
from ..core.problem import Point, Problem
from ..core.reduction import Reduction
from ..core.registry import family_of
from ..core.run import Run
from ..core.solution import Solution
from ..core.solving.check import conclude
from ..core.stored.numbers import stored_point
from ..errors import InputError
from ..files import PathLike, Record, plain
from ..methods.checking.certificate_file import read_certificate
from ..methods.checking.walk import MISSING, Broken, Walk
from ..solvers import Settings
from ..spelling import option
from ..standard.checks import TOLERANCE
from .report import Report


def kind_of(path: PathLike) -> str:
    """Which method's tree a certificate holds."""
    with read_certificate(path) as record:
        return str(record["kind"])


def recorded_parameters(path: PathLike, model: str) -> Record:
    with read_certificate(path) as record:
        return dict(record["parameters"]) if record["model"] == model else {}


def report_tree(report: Report, walk: Walk) -> None:
    is_whole = walk.leaves == walk.leaves_needed
    detail = MISSING if walk.leaves < walk.leaves_needed else "as many as the branches need"
    report.add("number of leaves", is_whole, walk.leaves, walk.leaves_needed, detail)
    report.add("the tree", walk.cause is None, walk.leaves, detail=walk.cause or "its leaves cover all answers")


def report_bound(
    report: Report, record: Record, gap: float, bound: float | None, needed: float, sense: int = 1
) -> None:
    """`bound` and `needed` are for an objective that is minimised. They are shown in the model's own `sense`."""
    detail = "must reach the objective, less the gap"
    made_for = float(record["gap"])
    if made_for > gap:
        detail += f"; it was made for a looser one, which {option('gap', f'{made_for:g}')} accepts"
    is_reached = bound is not None and bound >= needed
    report.add("least bound of a leaf", is_reached, bound and sense * bound, sense * needed, detail)


def _reduction(problem: Problem, record: Record, incumbent: Point) -> Reduction:
    """The one that the method used, with the choices that the certificate states."""
    kind = record["kind"]
    for method in family_of(problem).methods.values():
        if method.reduction is not None and method.reduction.kind == kind:
            reduction = method.reduction(problem, incumbent, choices=record)
            reduction.require_fit()
            return reduction
    raise InputError(f"{problem.name} has no certificate of the kind {kind!r}")


def _same_problem(report: Report, problem: Problem, record: Record) -> None:
    same = record["data"]["sha256"] == problem.data.digest
    report.add("same data", same, detail="" if same else "the certificate was made for other rows, labels or scaling")
    differing = {
        name: value
        for name, value in differences(problem, record["parameters"]).items()
        if name not in problem.model_only
    }
    made_for = ", ".join(f"{name} = {value}, not {plain(getattr(problem, name))}" for name, value in differing.items())
    report.add("same parameters", not differing, detail=made_for and f"the certificate was made for {made_for}")


def _check_tree(report: Report, problem: Problem, record: Record, point: Point, gap: float) -> Attempt:
    """Go through the tree. Returns the point with the bound that the tree proves."""
    attempt = Attempt(problem, "search", "search", "certificate", point)
    objective = problem.objective(point)
    needed = objective - gap * max(1, abs(objective))
    reduction = _reduction(problem, record, point)
    try:
        walk = Walk(reduction.checker(objective, needed)).through(record["tree"])
    except Broken as cause:
        report.add("the tree", False, detail=str(cause))
        return attempt
    report_tree(report, walk)
    if walk.cause is None:
        attempt.prove(reduction.corrected(min(walk.bound, objective), objective), reduction.on_features)
        report_bound(report, record, gap, attempt.bound, needed)
    return attempt


def check_proof(problem: Problem, path: PathLike, solution: PathLike | None, gap: float | None) -> Report:
    """Prove the certificate's own solution optimal, or else the saved `solution`. Only the caller sets the `gap`."""
    report = Report()
    run = Run(settings=Settings(gap))
    with read_certificate(path) as record:
        if record["model"] != problem.name:
            raise InputError(f"{path} is a certificate of {record['model']}, not of {problem.name}")
        _same_problem(report, problem, record)
        if not report.ok:
            return report
        point = stored_point(record["point"])
        if solution is None:
            report.close("claimed objective", record["objective"], problem.objective(point), TOLERANCE, "from the data")
        else:
            point = Solution.load(solution, problem.parameters().get("kernel")).point or point
        report.feasible(problem, point)
        report.value = problem.objective(point)
        if not math.isfinite(report.value):
            report.add("a finite objective", False, report.value)
            return report
        attempt = _check_tree(report, problem, record, point, run.settings.target)
    if report.ok:
        report.solution = conclude(attempt, run)
        report.conclusion = f"No solution is better by more than the gap of {run.settings.target:g}."
    return report
