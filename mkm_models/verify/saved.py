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
    data, name = problem.data, "stored classifier and labels"
    if saved.transform.features != data.features and saved.transform.named and data.transform.named:
        report.add(name, False, detail="its columns are not those of the data")
        return
    if len(saved.transform.features) != len(data.features) or saved.classes != data.classes:
        report.add(name, False, detail="its classes or its number of columns are not those of the data")
        return
    stored, derived = saved.classifier(replace(data, transform=saved.transform).x), fresh.classifier(data.x)
    agrees = np.allclose(stored, derived, atol=SAME_SCORES * np.abs(derived).max()) and saved.labels == fresh.labels
    report.add(name, agrees, detail="on the raw rows, against those that follow from the point")


def check_saved(problem: Problem, path: PathLike, name: str | None) -> Report:
    saved, report = Solution.load_unjudged(path, problem.parameters().get("kernel")), Report()
    if saved.model_name != problem.name:
        raise InputError(
            f"{path} is a solution of {saved.model_name or 'a model with no origin'}, not of {problem.name}"
        )
    same = saved.data["sha256"] == problem.data.digest
    report.add("same data", same, detail="" if same else "the solution was found on other rows, labels or scaling")
    if known := {*saved.data.get("knowledge", ()), *problem.knowledge()}:
        other = sorted(known & differences(problem, saved.parameters).keys())
        detail = f"the solution was found with other {', '.join(map(option, other))}" if other else ""
        report.add("same knowledge", not other, detail=detail)
    used = family_of(problem).formulations.get(saved.formulation or "")
    point = saved.point.mirrored() if isinstance(used, Mirrored) and saved.point else saved.point
    try:
        true = None if point is None else problem.objective(point)
    except (ValueError, TypeError):
        true = None
    if point is None or true is None or saved.classifier is None:
        report.add("a point to check", False, detail="the file has no point of this problem's size")
        return report
    report.feasible(problem, point)
    if report.ok or point.labels is None or set(np.abs(point.labels)) == {1}:
        _in_a_model(report, problem, point, name)
    _claims(report, saved, true)
    attempt = Attempt(problem, saved.method or "model", saved.formulation, "JSON file", point)
    report.solution = fresh = conclude(attempt, Run())
    if fresh.classifier is not None and same:
        _stored_classifier(report, saved, fresh, problem)
    report.value = fresh.objective
    return report
