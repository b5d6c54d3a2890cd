"""Solving a model as it stands: one that the user wrote, or one of ours that they may have edited."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ... import solvers
from ...errors import InputError, MKMError
from ...limits import DEFAULT_GAP
from ...standard import Form
from ..attempt import ModelAttempt
from ..edited.standing import Built, Standing
from ..formulation import Model, built_blocks, decode, origin_of
from ..run import Run
from ..solution import relative_gap
from .by_model import interpret
from .proving import solve_standing

SECOND_OPINION_SECONDS = 60


def solve_model(model: Model, run: Run, start: Mapping[str, float | None] | None = None) -> ModelAttempt:
    """Solve it, keep only the claims that survive what the user changed, and read the answer.

    `start` has values by the names of the variables. A start that is a Point comes as `run.start`.
    """
    for block in built_blocks(model):
        origin_of(block).current_problem(block)  # a Param out of range is refused in the problem's own words
    form = run.form_of(model)
    run.trace.sense = form.sense
    with run.building():
        standing = Standing.of(form, run.relax)
    changes: dict[str, object] = {"watch": run.trace.note}
    whole = standing.whole
    if whole is not None:
        formulation = whole.origin.formulation
        run = replace(run, separate=run.separate or formulation.separate)
        if run.start is not None and formulation.encode is not None:
            formulation.encode(whole.block, whole.problem, run.start)
            changes["start"] = form.point()
    if start is not None:
        changes["start"] = _by_name(form, start)
    standing, attempt = solve_standing(standing, run, **changes)
    if run.relax:
        attempt.warnings.append("this is the solution of the continuous relaxation, not of the model")
    whole = standing.whole
    if whole is None:
        return attempt
    if not whole.edits.any and not (whole.is_changed and whole.has_constants):
        return _read_unedited(attempt, whole, run)
    if whole.origin.formulation.exact and not any(part.has_constants for part in standing.parts):
        _second_opinion(attempt, run)
    return read_edited(attempt, whole, run)


def _by_name(form: Form, start: Mapping[str, float | None]) -> np.ndarray:
    """NaN for a variable that the start says nothing of."""
    x = np.array([start.get(variable.name) for variable in form.variables], float)
    if np.isnan(x).all():
        raise InputError("`start` has no value for any variable of this model")
    return x


def _read_unedited(attempt: ModelAttempt, built: Built, run: Run) -> ModelAttempt:
    """The model is the problem, so it gets the problem's own check. Only the units of the answer are the model's."""
    problem = built.problem
    formulation = built.origin.formulation
    checked = ModelAttempt(**interpret(attempt, built, run).shared_fields(), objective=attempt.objective)
    if checked.objective is None:
        checked.point = None
    if run.relax or not formulation.exact or problem.relaxed_on_purpose or checked.point is None:
        checked.bound = None if checked.bound is None else attempt.bound
    elif problem.infeasibility(checked.point):
        checked.objective = None
        checked.bound = None
    elif formulation.dual:  # the problem's best point is what bounds its dual
        checked.bound = None if checked.bound is None else formulation.dual.to_model(problem.objective(checked.point))
    elif checked.objective is not None:  # a value below the truth has leaned on the solver's tolerances
        checked.objective = max(checked.objective, problem.objective(checked.point))
    return checked


def read_edited(attempt: ModelAttempt, built: Built, run: Run) -> ModelAttempt:
    """The classifier is what the variables hold, if they still mean what they did."""
    problem = built.problem
    formulation = built.origin.formulation
    edits = built.edits
    attempt.problem = problem
    attempt.formulation = formulation.name
    attempt.edited = True
    if attempt.objective is None:
        return attempt
    if not edits.readable:
        attempt.warnings.append("the model was rewritten, so its variables may not be the classifier's; none is given")
        return attempt
    point = decode(built.block, problem)
    attempt.point = problem.presented(point) if formulation.exact else built.family.models.polish(problem, point, run)
    if edits.altered or formulation.dual:
        return attempt
    if attempt.bound is not None:
        attempt.bound -= problem.bound_error(attempt.bound - edits.offset, on_features=True)
    if formulation.exact and not edits.removed and not run.relax:
        attempt.objective = max(attempt.objective, problem.objective(point) + edits.offset)
    return attempt


def _second_opinion(attempt: ModelAttempt, run: Run) -> None:
    """An edited model has no dual of ours to certify it. If it is badly scaled, another solver must agree."""
    form = attempt.form
    if not form.badly_scaled or (attempt.bound is None and attempt.verdict is None):
        return
    values = form.point()
    settings = solvers.Settings(threads=run.settings.threads)
    for other in solvers.others(form, attempt.solver):
        try:
            result = solvers.run(form, other, settings, run.clock.share(1, SECOND_OPINION_SECONDS))
        except MKMError:
            continue
        finally:
            form.load(values)
        if attempt.verdict is not None and result.status == attempt.verdict:
            return
        if attempt.objective is not None and result.objective is not None:
            if result.status == "optimal" and relative_gap(attempt.objective, result.objective) <= 2 * DEFAULT_GAP:
                return
            if form.sense * (result.objective - attempt.objective) < 0:
                break
    attempt.verdict = None
    attempt.disown(f"the model is badly scaled, and no other solver confirms {attempt.solver}; scale the data")
