"""Checking one of our own saved solutions against the data."""

import codecs
import json
import math
from dataclasses import replace

import numpy as np

from ..api import family_of
from ..core.attempt import Attempt
from ..core.formulation import CHECKS, Mirrored, assemble
from ..core.parameters import differences
from ..core.problem import Point, Problem
from ..core.run import Run
from ..core.solution import Solution
from ..core.solving.check import conclude
from ..errors import InputError
from ..files import PathLike, read_bytes
from ..spelling import option
from ..standard import extract
from ..standard.checks import TOLERANCE
from .report import Report

SAME_SCORES = 1e-7  # relative to the largest


def is_saved_solution(path: PathLike) -> bool:
    raw = read_bytes(path).removeprefix(codecs.BOM_UTF8).lstrip()
    if not raw.startswith(b"{"):
        return False
    try:
        return "SolutionInfo" not in json.loads(raw)  # Gurobi's JSON
    except (ValueError, RecursionError):
        return True  # so that the damage is named


def _in_a_model(report: Report, problem: Problem, point: Point, name: str | None) -> None:
    """Put the point into a model, so that a violated constraint is named."""
    family = family_of(problem)
    formulation = family.formulation(name, purpose=CHECKS)
    try:
        if formulation.encode is None:
            raise InputError(f"a saved solution does not determine the variables of `{formulation.name}`")
        model = assemble(problem, formulation, family.constants.around(problem, point))
    except InputError as error:
        report.skip("constraints", str(error))
        return
    formulation.encode(model, problem, point)
    form = extract(model)
    report.violations(form, form.point())


def _claims(report: Report, saved: Solution, true: float) -> None:
    claimed = math.nan if saved.objective is None else saved.objective
    report.close("claimed objective", claimed, true, TOLERANCE, "against the objective recomputed from the data")
    if saved.bound is not None:
        possible = saved.bound <= true + TOLERANCE * max(1, abs(true))
        report.add("claimed bound", possible, saved.bound, true, "at most the objective")
    mismatch = saved.status_mismatch()
    report.add("claimed status", mismatch is None, saved.status, detail=mismatch or "agrees with the stored gap")


def _stored_classifier(report: Report, saved: Solution, fresh: Solution, problem: Problem) -> None:
    """All that `predict` would use: the columns, the filling and scaling, the weights, and the classes' names."""
    assert saved.transform is not None and saved.classifier is not None and fresh.classifier is not None
    data = problem.data
    name = "stored classifier and labels"
    if saved.transform.features != data.features and saved.transform.named and data.transform.named:
        report.add(name, False, detail="its columns are not those of the data")
        return
    if len(saved.transform.features) != len(data.features) or saved.classes != data.classes:
        report.add(name, False, detail="its classes or its number of columns are not those of the data")
        return
    stored = saved.classifier(replace(data, transform=saved.transform).x)
    derived = fresh.classifier(data.x)
    agrees = np.allclose(stored, derived, atol=SAME_SCORES * np.abs(derived).max()) and saved.labels == fresh.labels
    report.add(name, agrees, detail="on the raw rows, against those that follow from the point")


def _same_problem(report: Report, saved: Solution, problem: Problem) -> bool:
    """Returns whether the data is the same. Other parameters are allowed, since any point can be valued under them."""
    is_same = saved.data["sha256"] == problem.data.digest
    detail = "" if is_same else "the solution was found on other rows, labels or scaling"
    report.add("same data", is_same, detail=detail)
    knowledge = {*saved.data.get("knowledge", ()), *problem.knowledge()}
    if knowledge:
        other = sorted(knowledge & differences(problem, saved.parameters).keys())
        detail = f"the solution was found with other {', '.join(map(option, other))}" if other else ""
        report.add("same knowledge", not other, detail=detail)
    return is_same


def _valued_point(saved: Solution, problem: Problem) -> tuple[Point, float] | None:
    """The saved point as the problem means it, with its objective; None if it has none of the problem's size."""
    if saved.point is None or saved.classifier is None:
        return None
    formulation = family_of(problem).formulations.get(saved.formulation or "")
    point = saved.point.mirrored() if isinstance(formulation, Mirrored) else saved.point
    try:
        return point, problem.objective(point)
    except (ValueError, TypeError):
        return None


def check_saved(problem: Problem, path: PathLike, name: str | None) -> Report:
    """`name` is the formulation whose rows the point is put into."""
    saved = Solution.load_unjudged(path, problem.parameters().get("kernel"))
    if saved.model_name != problem.name:
        of_what = saved.model_name or "a model with no origin"
        raise InputError(f"{path} is a solution of {of_what}, not of {problem.name}")
    report = Report()
    has_same_data = _same_problem(report, saved, problem)
    valued = _valued_point(saved, problem)
    if valued is None:
        report.add("a point to check", False, detail="the file has no point of this problem's size")
        return report
    point, objective = valued
    report.feasible(problem, point)
    if report.ok or point.labels is None or set(np.abs(point.labels)) == {1}:
        _in_a_model(report, problem, point, name)
    _claims(report, saved, objective)
    fresh = conclude(Attempt(problem, saved.method or "model", saved.formulation, "JSON file", point), Run())
    if fresh.classifier is not None and has_same_data:
        _stored_classifier(report, saved, fresh, problem)
    report.solution = fresh
    report.value = fresh.objective
    return report
