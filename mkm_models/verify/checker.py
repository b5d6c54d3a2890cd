"""Checking a solution that was found elsewhere, and turning it into a classifier."""

import math

import numpy as np

from ..data.source import decode
from ..errors import InputError, LimitError
from ..files import PathLike, read_bytes
from ..formulations import assemble, formulation_named
from ..methods import build, convex
from ..methods.exporting import rebuild
from ..methods.run import Attempt, Run, finish
from ..problems import MMC, SVM, MaximumKMin, Point, Problem, SemiSupervised
from ..solution import Solution
from ..solvers.base import Outcome, Result, Stop
from ..standard import Form, extract, worst_violations
from ..standard.checks import TOLERANCE
from ..writers.answers import read_answer
from .report import Report


def is_saved_solution(path: PathLike) -> bool:
    return read_bytes(path).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def _violations(report: Report, form: Form, x: np.ndarray) -> None:
    for kind, (amount, name) in worst_violations(form, x).items():
        report.add(kind, amount <= TOLERANCE, amount, 0.0, f"worst at {name}" if name else "none is violated")


def _feasible(report: Report, problem: Problem, point: Point) -> None:
    broken = problem.infeasibility(point)
    report.add("feasible for the problem", not broken, detail=broken or "checked on the data")


def _check_foreign(form: Form, path: PathLike, relaxed: bool) -> Report:
    try:
        answer = read_answer(decode(read_bytes(path), []), form)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    origin, report, run = form.model.origin, Report(), Run()
    problem, formulation, value = origin.problem, origin.formulation, form.value(answer.x)
    _violations(report, form, answer.x)
    if answer.objective is None:
        report.skip("claimed objective", f"this {answer.source} file claims none", value)
    else:
        report.close("claimed objective", answer.objective, value, 1e-5, "against the model's value at the point")
    form.load(answer.x)
    attempt = Attempt(formulation.name, f"{answer.source} file", mirrored=formulation.mirrored)
    point = formulation.decode(form.model)
    point = point.mirrored() if formulation.mirrored else point
    if relaxed or not formulation.exact or formulation.dual:
        report.skip("true objective", "the model is a dual or a relaxation, so its value is only a bound", value)
    else:
        _feasible(report, problem, point)
        true = problem.objective(point)
        room = 1e-4 * max(1, abs(true))
        detail = "recomputed from the data" + "; the model's slacks are not tight" * (value > true + room)
        report.add("true objective", value >= true - room, value, true, detail)
    if report.ok and isinstance(problem, MaximumKMin | SVM):  # a convex problem's dual can prove the point optimal
        result = Result(attempt.solver, "", "optimal", answer.x, value, None, 0.0, [], Outcome(Stop.CONVERGED, "read"))
        proven = convex.interpret(problem, form, result, run)
        attempt.bound, point = proven.bound, proven.point or point
    elif isinstance(problem, MMC):
        point = problem.oriented(problem.point_with(np.asarray(point.labels)))
    elif relaxed and isinstance(problem, SemiSupervised):
        point = problem.point_at(point.weights, point.bias)
    attempt.point = point if report.ok else None
    report.solution = finish(problem, attempt, run)
    report.solution.model, report.solution.model_objective = form.model, value
    report.value = report.solution.objective
    return report


def _lifted(report: Report, problem: Problem, point: Point, name: str | None) -> None:
    """Put the point into a model, so that a violated constraint is named."""
    formulation = formulation_named(
        problem.name, name or ("compact" if isinstance(problem, MMC | SemiSupervised) else None)
    )
    try:
        if formulation.encode is None or formulation.mirrored:
            raise LimitError(f"a saved solution does not determine the variables of `{formulation.name}`")
        bounds = problem.bounds() if isinstance(problem, SemiSupervised) else None
        model = assemble(
            problem, formulation, min(problem.objective(point), 1e12) if isinstance(problem, MMC) else bounds
        )
    except InputError as error:
        report.skip("constraints", str(error))
        return
    formulation.encode(model, point)
    form = extract(model)
    _violations(report, form, form.point())


def _check_saved(problem: Problem, path: PathLike, name: str | None) -> Report:
    saved, report = Solution.load(path, getattr(problem, "kernel", None)), Report()
    if saved.model_name != problem.name:
        raise InputError(
            f"{path} is a solution of {saved.model_name or 'a model with no origin'}, not of {problem.name}"
        )
    same = saved.data["sha256"] == problem.data.digest
    report.add("same data", same, detail="" if same else "the solution was found on other rows, labels or scaling")
    mirrored = saved.formulation == "literal"
    point = saved.point and (saved.point.mirrored() if mirrored else saved.point)
    try:
        true = None if point is None else problem.objective(point)
    except (ValueError, TypeError):
        true = None
    if point is None or true is None or saved.classifier is None:
        report.add("a point to check", False, detail="the file has no point of this problem's size")
        return report
    _feasible(report, problem, point)
    if report.ok or point.labels is None or set(np.abs(point.labels)) == {1}:
        _lifted(report, problem, point, name)
    claimed = math.nan if saved.objective is None else saved.objective
    report.close("claimed objective", claimed, true, 1e-5, "against the objective recomputed from the data")
    if saved.bound is not None:
        report.add(
            "claimed bound", saved.bound <= true + 1e-5 * max(1, abs(true)), saved.bound, true, "at most the objective"
        )
    if saved.status == "optimal" and saved.bound is None:
        report.add("claimed status", False, saved.status, "feasible", "it claims to be optimal, but has no bound")
    report.solution = fresh = finish(problem, Attempt(saved.formulation, "JSON file", point, mirrored=mirrored), Run())
    if fresh.classifier is not None and same:
        stored, derived = saved.classifier(problem.data.x), fresh.classifier(problem.data.x)
        agrees = np.allclose(stored, derived, atol=1e-7 * np.abs(derived).max()) and saved.labels == fresh.labels
        report.add("stored classifier and labels", agrees, detail="against those that follow from the point")
    report.value = fresh.objective
    return report


def check(
    problem: Problem,
    solution: PathLike,
    *,
    formulation: str | None = None,
    manifest: PathLike | None = None,
    relax: bool = False,
) -> Report:
    """Check a solution file of SCIP, Gurobi, HiGHS or an AMPL solver for an exported model, or our own JSON.

    The model is rebuilt from the export's `manifest`, or else from `formulation` and `relax` as they were exported.
    """
    if manifest is not None:
        form, relax = rebuild(manifest, problem, formulation)
    if is_saved_solution(solution):
        return _check_saved(problem, solution, formulation)
    if manifest is None:
        form = extract(build(problem, formulation))
    return _check_foreign(form.relaxed() if relax else form, solution, relax)
