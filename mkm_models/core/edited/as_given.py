"""Solving a model as it stands: one that the user wrote, or one of ours that they may have edited.

A model of ours can hold derived constants, such as M, which lose no optimum of the problem as built. After an edit they
may, so the solver's bound and its verdict of infeasible count only once the constants are shown to be wide enough.
"""

from dataclasses import replace
from typing import Any

from ... import solvers
from ...errors import MKMError
from ...limits import DEFAULT_GAP
from ..formulation import Model, built_block, built_blocks, current_problem, decode, encoder, origin_of
from ..run import Attempt, Run
from ..solution import relative_gap
from ..solving.by_model import interpret
from .standing import Built, solve_form
from .widening import prove_edited

SECOND_OPINION_SECONDS = 60


def solve_model(model: Model, run: Run) -> Attempt:
    """Solve it, find what the user changed, keep only the claims that survive that, and read the answer."""
    for block in built_blocks(model):
        current_problem(block)  # a Param out of range is refused in the problem's own words
    form = run.form_of(model)
    run.trace.sense = form.sense
    block = built_block(model)
    changes: dict[str, Any] = {"watch": run.trace.note}
    if block is not None:
        origin = origin_of(block)
        run = replace(run, separate=run.separate or (origin.wrapper or origin.formulation).separate)
    if run.start is not None and block is not None and (encode := encoder(block)) is not None:
        encode(block, current_problem(block), run.start)
        changes["start"] = form.point()
    attempt = solve_form(form, run, **changes)
    assert attempt.form is not None
    if run.relax:
        attempt.warnings.append("this is the solution of the continuous relaxation, not of the model")
    if (built := Built.of(attempt.form, run.relax)) is None:
        if any(origin_of(block).formulation.rests_on_bounds for block in built_blocks(model)):
            attempt.disown("the model holds several of ours, whose constants rest on each being solved alone")
        return attempt
    formulation = origin_of(built.block).formulation
    may_hold_m = formulation.rests_on_bounds or (formulation.registered and form.discrete)
    if may_hold_m and (built.edits.any or built.retuned):
        return read_edited(prove_edited(attempt, built, run), built, run)
    if not built.edits.any:
        return _read_unedited(attempt, built, run)
    if doubt := built.family.constants.doubt(built.problem, built.block):
        attempt.disown(doubt)
    elif formulation.exact:
        _second_opinion(attempt, run)
    return read_edited(attempt, built, run)


def _read_unedited(attempt: Attempt, built: Built, run: Run) -> Attempt:
    """The model is the problem, so it gets the problem's own check. Only the units of the answer are the model's."""
    form, result, problem = attempt.form, attempt.result, built.problem
    assert form is not None and result is not None
    formulation = origin_of(built.block).formulation
    checked = interpret(problem, form, result, run)
    checked.warnings += attempt.warnings
    checked.as_model, checked.objective = True, attempt.objective
    if checked.objective is None:
        checked.point = None
    if run.relax or not formulation.exact or problem.relaxed_on_purpose or checked.point is None:
        checked.bound = None if checked.bound is None else attempt.bound
    elif problem.infeasibility(checked.point):
        checked.objective = checked.bound = None
    elif formulation.dual:  # the problem's best point is what bounds its dual
        checked.bound = None if checked.bound is None else formulation.to_model(problem.objective(checked.point))
    elif checked.objective is not None:  # a value below the truth has leaned on the solver's tolerances
        checked.objective = max(checked.objective, problem.objective(checked.point))
    return checked


def read_edited(attempt: Attempt, built: Built, run: Run) -> Attempt:
    """The classifier is what the variables hold, if they still mean what they did."""
    origin, problem, edits = origin_of(built.block), built.problem, built.edits
    attempt.problem, attempt.edited = problem, True
    attempt.formulation, attempt.mirrored = origin.name, origin.formulation.mirrored
    if attempt.objective is None:
        return attempt
    if not edits.readable:
        attempt.warnings.append("the model was rewritten, so its variables may not be the classifier's; none is given")
        return attempt
    point = decode(built.block, problem)
    rounded = not origin.formulation.exact
    attempt.point = built.family.models.polish(problem, point, run) if rounded else problem.presented(point)
    if attempt.bound is not None and not (edits.altered or origin.formulation.dual):
        attempt.bound -= problem.bound_error(attempt.bound - edits.offset, on_features=True)
    if not (edits.altered or edits.removed or rounded or origin.formulation.dual or run.relax):
        attempt.objective = max(attempt.objective, problem.objective(point) + edits.offset)
    return attempt


def _second_opinion(attempt: Attempt, run: Run) -> None:
    """An edited model has no dual of ours to certify it. If it is badly scaled, another solver must agree."""
    form = attempt.form
    assert form is not None
    if not form.badly_scaled or (attempt.bound is None and attempt.verdict is None):
        return
    values = form.point()
    for other in solvers.others(form, attempt.solver):
        try:
            result = solvers.run(
                form, other, solvers.Settings(threads=run.settings.threads), run.clock.share(1, SECOND_OPINION_SECONDS)
            )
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
