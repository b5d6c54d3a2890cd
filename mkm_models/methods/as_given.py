"""Solving a model as it stands: one that the user wrote, or built with us and perhaps changed."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import solvers
from ..problems import MMC
from ..solution import Solution
from ..standard import Form
from .building import family, is_unchanged
from .run import Attempt, Run, attach, report, stamp
from .semi import doubts


def _with_whole_numbers(form: Form, result: solvers.Result, run: Run, warnings: list[str]) -> float | None:
    """The objective once the integers are rounded and fixed. A large M can turn their tolerance into real slack."""
    assert result.x is not None
    rounded = np.where(form.integer, np.round(result.x), result.x)
    leak = np.abs(form.matrix @ (rounded - result.x)).max(initial=0)
    if leak <= 1e-6:
        form.load(rounded)
        return form.value(rounded)
    fixed = replace(
        form, lower=np.where(form.integer, rounded, form.lower), upper=np.where(form.integer, rounded, form.upper)
    )
    again = run.call(fixed)
    if again.objective is None or abs(again.objective - form.value(result.x)) > 1e-5 * max(1, abs(again.objective)):
        warnings.append("the solver's answer leaned on its integrality tolerance; is some M too large?")
    return again.objective


def solve_model(model: Any, run: Run) -> Solution:
    form = run.form_of(model)
    result = run.call(form)
    origin, attempt, objective = getattr(model, "origin", None), Attempt.of(form, result), result.objective
    attempt.bound = result.bound
    if result.x is not None and form.integer.any():
        objective = _with_whole_numbers(form, result, run, attempt.warnings)
    if run.relax:
        attempt.warnings.append("this is the solution of the continuous relaxation, not of the model")
    if origin is None:
        return stamp(report(attempt, run, objective, form.sense), run)

    problem, formulation = origin.problem, origin.formulation
    unchanged = formulation.name != "cuts" and is_unchanged(form, run.relax)
    if unchanged and problem.has_optimum:
        attempt.overrule(run.relax)
    trusted, warnings = doubts(origin)
    attempt.warnings += warnings
    attempt.bound = attempt.bound if trusted else None
    if origin.assumes and not unchanged:
        attempt.warnings.append(
            f"the model was changed, and its bounds assume the original problem ({origin.assumes}). "
            "They may cut off the changed problem's optimum."
        )
    point = None
    if objective is not None and (unchanged or not formulation.exact):
        point = family(problem).interpret(problem, form, result, run).point
    elif objective is not None:
        point = formulation.decode(model)
        point = point.mirrored() if formulation.mirrored else point
        if isinstance(problem, MMC):
            point = problem.oriented(point)
    solution = report(attempt, run, objective, form.sense)
    attach(solution, problem, point, formulation.mirrored)
    return stamp(solution, run)
