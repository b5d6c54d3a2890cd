"""Solving a model so that what is claimed of it does not depend on any constant that we derived.

A solver's word on the model *as written* counts if its constants are wide enough for the objective that was reached.
Its word on the *free* form, which has no such constants, always counts. `switch` gains nothing from a big M, so it is
given the free form. Any other solver gets the model as written, and the free form only if that left the matter open.
"""

from dataclasses import replace

import numpy as np

from ...errors import SolverError
from ...limits import DEFAULT_GAP
from ...standard import Feature, Form, worst_violations
from ...standard.checks import TOLERANCE
from ...text import listing
from ..attempt import ModelAttempt
from ..edited.standing import Built, Standing
from ..run import Run
from ..solution import relative_gap
from . import by_switch
from .one_solve import solve_form, with_these_integers

CUT_OFF = (
    "the model's own constants, such as M, cut this solution off; it was found with M infinite. Any other solver, and "
    "an exported file, would miss it."
)
FREE_TUNING = {"scip": {"nlp/disable": True}}  # with no bounds, its NLP heuristics take most of the time
_CHOSEN = "with M infinite the model has a better solution, which the constants that you chose cut off"


def solve_standing(standing: Standing, run: Run, **changes: object) -> tuple[Standing, ModelAttempt]:
    """Returns the model with any lazy rows that it gained, and the attempt. The variables hold the attempt's values."""
    if by_switch.is_named(run):
        found = [(by_switch.solve(standing.meant, run, **changes), standing.meant)]
    elif by_switch.has_a_share(standing.form, run):
        found = by_switch.solve_with_a_share(standing.meant, standing.form, run, **changes)
    else:
        found = [(solve_form(standing.form, run, **changes), standing.form)]
    attempts = []
    for attempt, form in found:
        if form is not standing.form:
            attempts.append(_in_the_written_model(attempt, standing, run))
            continue
        if len(attempt.form.rows) > len(form.rows):
            standing = standing.with_form(attempt.form)
        attempts.append(_judged(attempt, standing, run))
    best = _best_of(attempts)
    if best.values is not None:
        standing.form.load(best.values)
    return standing, best


def _best_of(attempts: list[ModelAttempt]) -> ModelAttempt:
    """The best point with the best bound. An earlier point is kept unless a later one is clearly better."""
    best = attempts[0]
    for other in attempts[1:]:
        kept, rest = (other, best) if _is_better(other, best) else (best, other)
        bounds = [bound for bound in (kept.bound, rest.bound) if bound is not None]
        kept.bound = max(bounds, key=lambda bound: kept.form.sense * bound, default=None)
        best = kept
    return best


def _is_better(attempt: ModelAttempt, other: ModelAttempt) -> bool:
    if attempt.objective is None or other.objective is None:
        return attempt.objective is not None
    return attempt.form.sense * (other.objective - attempt.objective) > DEFAULT_GAP / 2 * max(1, abs(other.objective))


def _in_the_written_model(attempt: ModelAttempt, standing: Standing, run: Run) -> ModelAttempt:
    """A point of the free form may break a derived row that it need not break. Then another takes its place."""
    written = standing.form
    if attempt.values is None or attempt.objective is None:
        return attempt
    if max(worst_violations(written, attempt.values).values()).amount <= TOLERANCE:
        return attempt
    inside = with_these_integers(written, attempt.values, run)
    if inside is not None and relative_gap(written.value(inside), attempt.objective) <= run.settings.solver_gap / 2:
        attempt.hold(inside)
    elif any(part.is_changed for part in standing.parts):
        attempt.warnings.append(CUT_OFF)
    return attempt


def _judged(attempt: ModelAttempt, standing: Standing, run: Run) -> ModelAttempt:
    """Keep the claims on the model as written if its constants hold. Otherwise take those on the free form."""
    if standing.doubt is not None:
        return attempt.disown(standing.doubt)
    has_claim = attempt.bound is not None or attempt.verdict == "infeasible"
    unsettled = standing.unsettled(attempt.objective)
    if not unsettled or not has_claim:
        return attempt
    free = None if run.relax or run.clock.expired else _free_for(standing, attempt, run)
    if free is None:
        return attempt.disown(_why_unproven(unsettled[0], standing, attempt))
    try:
        again = _solve_free(free, attempt.values, replace(run.alone(), cuts={}))
    except SolverError:  # the first answer must not be lost with it
        return attempt.disown(_why_unproven(unsettled[0], standing, attempt))
    if free is not standing.free and again.verdict != "infeasible":
        return attempt.disown(_why_unproven(unsettled[0], standing, attempt))
    if attempt.objective is None and again.verdict == "infeasible":
        return again
    is_cut_off = _is_better(again, attempt) or again.verdict == "unbounded"
    if is_cut_off and standing.meant is standing.free:
        return _in_the_written_model(again, standing, run)
    attempt.bound = again.bound
    attempt.verdict = None
    attempt.certified = False
    attempt.cut_short = again.cut_short
    attempt.doubts += [_CHOSEN] if is_cut_off else again.warnings or [_why_unproven(unsettled[0], standing, attempt)]
    if attempt.objective is None:
        attempt.warnings += attempt.doubts
    return attempt


def _solve_free(free: Form, start: np.ndarray | None, run: Run) -> ModelAttempt:
    changes = {"start": start, "watch": run.trace.note, "tuning": FREE_TUNING}
    if not by_switch.has_a_share(free, run):
        return solve_form(free, run, **changes)
    return _best_of([attempt for attempt, _ in by_switch.solve_with_a_share(free, free, run, **changes)])


def _free_for(standing: Standing, attempt: ModelAttempt, run: Run) -> Form | None:
    """The free form, if the solver takes it. If not, its other rows may still show that there is no solution."""
    free = standing.free
    if free is None or run.solver is None or not free.indicators or Feature.INDICATOR in run.solver.takes:
        return free
    unswitched = np.setdiff1d(np.arange(len(free.rows)), list(free.indicators))
    return free.with_rows(unswitched).without_objective() if attempt.verdict == "infeasible" else None


def _why_unproven(part: Built, standing: Standing, attempt: ModelAttempt) -> str:
    if not part.origin.formulation.rests_on_bounds or not part.family.constants.big_ms:
        cause = f"{part.problem.name} does not say that they hold after a change"
        advice = "Change the problem, and build again"
    elif standing.free is None:
        cause = f"they cannot be told from your changes to {listing(part.edits.altered or part.edits.added)}"
        advice = "Start from a formulation with no such constants"
    else:
        cause = f"{attempt.solver} has not shown that they hold after your changes"
        advice = f"The solver {by_switch.NAME} reads M as infinite, if it can take the model"
    return (
        f"the model's constants, such as M, were derived for the problem as built, and {cause}, so nothing is proven. "
        f"{advice}."
    )
