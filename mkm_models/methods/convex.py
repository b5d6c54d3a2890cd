"""The routes for the convex classifiers: nmkm, lmkm and svm."""

import math
from typing import Any

import numpy as np

from .. import solvers
from ..formulations import Formulation, assemble, formulation_named
from ..problems import SVM, MaximumKMin, Point
from ..solution import relative_gap
from ..standard import Feature, Form
from .dual_route import Certified, solve_mkm, solve_svm
from .run import Attempt, Run

Convex = MaximumKMin | SVM


def _certify(problem: Convex, run: Run, guess: Point | None, log: bool = False) -> Certified:
    if isinstance(problem, SVM):
        return solve_svm(problem, run.clock, log)
    return solve_mkm(problem, run.clock, guess, log)


def prepare(problem: Convex, formulation: Formulation, run: Run) -> Any:
    with run.building():
        return assemble(problem, formulation)


def interpret(problem: Convex, form: Form, result: solvers.Result, run: Run) -> Attempt:
    """The solver's answer with the bias set by our rule, and sharpened so that all solvers predict alike.

    A solver's tolerance of 1e-6 on the norm leaves the weights uncertain to 1e-3. The sharper point is taken only if
    its objective confirms the solver's, so it cannot hide a wrong model.
    """
    formulation, attempt = form.model.origin.formulation, Attempt.of(form, result)
    attempt.mirrored = formulation.mirrored
    if attempt.verdict and not problem.has_optimum:  # a hard margin, whose dual is unbounded if there is none
        if _certify(problem, run, None).point is None:
            attempt.verdict = "infeasible"
            attempt.warnings.append("the classes cannot be separated, so there is no hard margin; use a finite --c")
        else:
            attempt.overrule()
    proven = result.objective if formulation.dual else result.bound
    attempt.bound = None if proven is None else formulation.value(proven)
    if result.objective is None:
        return attempt
    weights = formulation.decode(form.model).weights * (-1 if formulation.mirrored else 1)
    attempt.point = problem.point_with(weights) if isinstance(problem, SVM) else problem.point_along(weights)
    if result.status == "optimal" and formulation.exact and not run.clock.expired:
        sharp = _certify(problem, run, attempt.point)
        room = 2 * max(run.settings.target, solvers.base.DEFAULT_GAP) * max(1, abs(result.objective))
        low, high = sorted(formulation.value(result.objective + side * room) for side in (-1, 1))
        if sharp.bound <= high and sharp.objective >= low:
            if problem.infeasibility(attempt.point) or sharp.objective <= problem.objective(attempt.point) + 1e-6:
                attempt.point = sharp.point
            closed = sharp.within(run.settings.target / 2, floor=run.settings.target / 2)
            attempt.bound = sharp.bound if closed or formulation.dual else max(sharp.bound, attempt.bound or -math.inf)
        else:
            attempt.bound = None
            attempt.warnings.append(
                f"{result.solver}'s value {formulation.value(result.objective):.8g} is not the problem's optimum, "
                f"which its dual puts between {sharp.bound:.8g} and {sharp.objective:.8g}"
            )
    return attempt


def _tuning(problem: Convex) -> dict[str, dict[str, Any]]:
    """HiGHS's QP solver cycles on a very small objective, as the dual's is on small features, so scale it up."""
    if isinstance(problem, SVM):
        return {}
    typical = max(float(np.vdot(problem.gains, problem.gains)) / len(problem.gains), 1e-300)
    return {"highs": {"user_objective_scale": int(np.clip(math.log2(100 / typical), 0, 40))}}


def route(problem: Convex, name: str | Formulation | None, run: Run, guess: Point | None = None) -> Attempt:
    if name is None and run.solver is None and not run.settings.options and not run.relax:
        run.say("solving the dual")
        found = _certify(problem, run, guess, run.settings.log)
        closed = found.point is not None and relative_gap(found.objective, found.bound) <= run.settings.target
        if closed or run.clock.expired:
            return Attempt("dual", "builtin", found.point, found.bound, record={"iterations": found.steps})
    if name is None and run.solver and isinstance(problem, MaximumKMin):
        name = "paper" if Feature.QUADRATIC_ROWS in solvers.solver_named(run.solver).takes else "dual"
    form = run.form_of(prepare(problem, formulation_named(problem.name, name), run))
    return interpret(problem, form, run.call(form, tuning=_tuning(problem)), run)
