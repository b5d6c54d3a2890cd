"""Solving a model as it stands: one that the user wrote, or one of ours that they may have edited.

A model of ours can hold derived constants, such as M, which lose no optimum of the problem as built. After an edit they
may, so the solver's bound and its verdict of infeasible count only once the constants are shown to be wide enough.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import solvers
from ..errors import MKMError
from ..limits import DEFAULT_GAP
from ..standard import Form, extract
from ..standard.checks import TOLERANCE
from ..text import listing
from .edits import Edits, Matched, find_edits, rebuilt, widened
from .family import Family
from .formulation import (
    assemble,
    built_block,
    built_blocks,
    changed_params,
    current_problem,
    decode,
    encoder,
    origin_of,
)
from .lazy_rows import solve_with_lazy_rows
from .problem import Problem
from .registry import family_of
from .run import Attempt, Run
from .solution import relative_gap

WIDENINGS = 3  # the first may only find a point, whose value the second rests on; the third is for rounding error
LEAK = 1e-6  # by how much rounding the integers may move a row before the rest is solved again


@dataclass(frozen=True)
class Built:
    """A model of ours, as the user has left it."""

    block: Any
    problem: Problem  # at the values of its Params
    family: Family
    edits: Edits

    @classmethod
    def unedited(cls, form: Form, problem: Problem, family: Family) -> "Built":
        return cls(built_block(form.model), problem, family, Edits())

    @classmethod
    def of(cls, form: Form, relax: bool = False) -> "Built | None":
        if (block := built_block(form.model)) is None:
            return None
        problem = current_problem(block)
        family = family_of(problem)
        return cls(block, problem, family, find_edits(form, block, family.optional_rows, relax))


def solve_model(model: Any, run: Run) -> Attempt:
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
    attempt = _solve(form, run, **changes)
    assert attempt.form is not None
    if run.relax:
        attempt.warnings.append("this is the solution of the continuous relaxation, not of the model")
    if (built := Built.of(attempt.form, run.relax)) is None:
        if any(origin_of(block).formulation.rests_on_bounds for block in built_blocks(model)):
            _unproven(attempt, "the model holds several of ours, whose constants rest on each being solved alone")
        return attempt
    formulation = origin_of(built.block).formulation
    retuned = changed_params(built.block).keys() - {"M"}
    if formulation.rests_on_bounds and (built.edits.any or retuned):
        attempt = _prove_edited(attempt, built, run)
    elif (built.edits.any or retuned) and (doubt := built.family.doubt(built.problem, built.block)):
        _unproven(attempt, doubt)
    elif built.edits.any and formulation.exact:
        _second_opinion(attempt, run)
    if built.edits.any or (retuned and formulation.rests_on_bounds):
        return read_edited(attempt, built, run)
    return _read_unedited(attempt, built, run)


def _solve(form: Form, run: Run, **changes: Any) -> Attempt:
    """One solve, with the integers made whole. A large M can turn their tolerance into real slack."""
    form, result = solve_with_lazy_rows(form, run, run.separate, **changes)
    attempt = Attempt.by_solver(None, form, result)
    attempt.as_model, attempt.objective, attempt.bound = True, result.objective, result.bound
    if result.x is None or not form.integer.any():
        return attempt
    rounded = np.where(form.integer, np.round(result.x), result.x)
    if np.abs(form.matrix @ (rounded - result.x)).max(initial=0) <= LEAK:
        form.load(rounded)
        attempt.objective = form.value(rounded)
        return attempt
    attempt.objective = run.call(form.with_fixed(form.integer, rounded)).objective
    if attempt.objective is None or relative_gap(attempt.objective, form.value(result.x)) > TOLERANCE:
        attempt.warnings.append("the solver's answer leaned on its integrality tolerance; is some M too large?")
    return attempt


def _unproven(attempt: Attempt, why: str) -> Attempt:
    attempt.bound = None
    if attempt.verdict == "infeasible":
        attempt.verdict, why = None, f"{attempt.solver} finds no solution, but {why}"
    attempt.warnings.append(why)
    return attempt


def _read_unedited(attempt: Attempt, built: Built, run: Run) -> Attempt:
    """The model is the problem, so it gets the problem's own check. Only the units of the answer are the model's."""
    form, result, problem = attempt.form, attempt.result, built.problem
    assert form is not None and result is not None
    formulation = origin_of(built.block).formulation
    checked = built.family.interpret(problem, form, result, run)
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
    attempt.point = built.family.polish(problem, point, run) if rounded else built.family.present(problem, point)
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
            result = solvers.run(form, other, solvers.Settings(threads=run.settings.threads), run.clock.share(1, 60))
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
    _unproven(attempt, f"the model is badly scaled, and no other solver confirms {attempt.solver}; scale the data")


def _prove_edited(attempt: Attempt, built: Built, run: Run) -> Attempt:
    """Keep the solver's claims only if the constants are valid for the edited model, widening them if need be."""
    form, block, problem, family, edits = attempt.form, built.block, built.problem, built.family, built.edits
    assert form is not None
    origin = origin_of(block)
    plain = family.plain_variables(origin.bounds)
    foreign = sorted(edits.touched - plain)
    if edits.altered or foreign:
        what = f"{listing(edits.altered)} was rewritten" if edits.altered else f"its new rows limit {listing(foreign)}"
        return _unproven(attempt, _NOT_DERIVED.format(what, listing(sorted(plain))))
    chosen_m = "M" in changed_params(block) or isinstance(problem.parameters().get("big_m"), float)
    if chosen_m and (doubt := family.doubt(problem, block)):
        return _unproven(attempt, doubt)
    matched = edits.matched or Matched(form, block, rebuilt(block, run.relax))
    derived = problem.with_parameters(big_m=None) if chosen_m and "big_m" in problem.parameters() else problem

    def widen(bounds: Any, drop: bool = False) -> tuple[Any, Form | None]:
        with run.building():
            model = assemble(derived, origin.formulation, bounds, **{**origin.options, **origin.formulation.widening})
            wide = extract(model).relaxed() if run.relax else extract(model)
            return model, widened(matched, block, wide, drop=drop)

    value = None if attempt.objective is None else attempt.objective - edits.offset
    if attempt.verdict == "infeasible" and (bare := widen(family.loosened(origin.bounds), drop=True)[1]) is not None:
        without_constants = _solve(bare, run)
        if without_constants.verdict == "infeasible":
            return without_constants
        if without_constants.objective is not None:
            value = problem.objective(decode(block, problem))  # a guess, until a widened model confirms it
    best, held = attempt, form.point()
    for _ in range(0 if value is None else WIDENINGS):
        assert value is not None
        if (needed := family.bounds_after_edit(problem, origin.bounds, value, edits.touched)) is None:
            break
        if best is attempt and attempt.objective is not None and family.holds(problem, block, needed):
            return _unproven(attempt, doubt) if (doubt := family.doubt(problem, block)) else attempt
        if run.relax or run.clock.expired or chosen_m:
            break
        model, wide = widen(needed)
        if wide is None or family.doubt(derived, model):
            break
        again = _solve(wide, run, watch=run.trace.note)
        if again.objective is None:
            break
        reached = again.objective - edits.offset
        if best.objective is None or again.objective < best.objective - DEFAULT_GAP / 2 * max(1, abs(best.objective)):
            best, held = again, form.point()
            best.warnings.append(_CUT_OFF)
        form.load(held)
        if reached <= value + DEFAULT_GAP * max(1, abs(value)):
            best.bound, best.cut_short = again.bound, again.cut_short
            if again.bound is None or relative_gap(again.objective, again.bound) > run.settings.target:
                best.warnings = best.warnings + again.warnings  # they say why the wider model gave no proof
            return best
        value = reached
    form.load(held)
    if best.objective is None and best.verdict is None:
        best.bound = None
        return best
    return _unproven(best, _NOT_WIDENED)


_NOT_DERIVED = (
    "the model's constants, such as M, were derived for the problem as built, and {}, so nothing is proven. Add rows "
    "on {} only, or start from another formulation."
)
_NOT_WIDENED = (
    "the model's constants, such as M, may cut off the optimum of the edited model, and no safe wider ones were found, "
    "so nothing is proven. Scale the data, leave M as derived, or start from a formulation with no such constants."
)
_CUT_OFF = (
    "the model's own constants, such as M, cut this solution off; it was found with wider ones on a copy. Any other "
    "solver, and an exported file, would miss it."
)
