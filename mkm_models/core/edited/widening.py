"""Proving an edited model, whose derived constants may no longer hold an optimum.

Any point that satisfies the edits gives, by its objective, bounds that do hold one. If the model's own constants are
that wide, the solver's bound stands. Otherwise a copy with the wider constants is solved, and its bound is taken.
"""

from dataclasses import replace

import numpy as np

from ...limits import DEFAULT_GAP
from ...standard import Form, extract
from ...text import listing
from ..formulation import Model, assemble, decode, origin_of
from ..run import Attempt, Run
from ..solution import relative_gap
from .edits import Matched, rebuilt
from .standing import Built, solve_form

WIDENINGS = 3  # the first may only find a point, whose value the second rests on; the third is for rounding error
_NOT_DERIVED = "the model's constants, such as M, were derived for the problem as built, and {}, so nothing is proven. "
_NOT_WIDENED = (
    "the model's constants, such as M, may cut off the optimum of the edited model, and no safe wider ones were found, "
    "so nothing is proven. Scale the data, leave M as derived, or start from a formulation with no such constants."
)
_CUT_OFF = (
    "the model's own constants, such as M, cut this solution off; it was found with wider ones on a copy. Any other "
    "solver, and an exported file, would miss it."
)


def prove_edited(attempt: Attempt, built: Built, run: Run) -> Attempt:
    """Keep the solver's claims only if the constants are valid for the edited model, widening them if need be."""
    assert attempt.form is not None
    block, problem, constants, edits = built.block, built.problem, built.family.constants, built.edits
    bounds, chosen = origin_of(block).bounds, constants.are_chosen(problem, block)
    if (why := _beyond_derivation(built) or (constants.doubt(problem, block) if chosen else None)) is not None:
        return attempt.disown(why)
    copies = _Copies(attempt.form, built, run)
    if attempt.objective is not None:
        value = attempt.objective - edits.offset
        needed = constants.after_edit(problem, bounds, value, edits.touched)
        if needed is not None and constants.holds(problem, block, needed):
            return attempt.disown(doubt) if (doubt := constants.doubt(problem, block)) else attempt
    elif attempt.verdict == "infeasible" and (bare := copies.without_constants()) is not None:
        unlimited = solve_form(bare, run)
        if unlimited.verdict == "infeasible":
            return unlimited
        if unlimited.objective is None:
            return attempt.disown(_NOT_WIDENED)
        value = problem.objective(decode(block, problem))  # a guess, until a widened model confirms it
    elif attempt.verdict is None:
        attempt.bound = None
        return attempt
    else:
        return attempt.disown(_NOT_WIDENED)
    return attempt.disown(_NOT_WIDENED) if chosen or run.relax else _solve_wider(attempt, copies, value)


def _beyond_derivation(built: Built) -> str | None:
    """Why no derivation of the family's covers these edits, if none does."""
    constants, edits = built.family.constants, built.edits
    plain = constants.plain_variables(origin_of(built.block).bounds)
    if not plain:
        unsaid = _NOT_DERIVED.format(f"{built.problem.name} does not say that they hold after a change")
        return constants.doubt(built.problem, built.block) or f"{unsaid}Change the problem, and build again."
    if not edits.altered and edits.touched <= plain:
        return None
    foreign = listing(sorted(edits.touched - plain))
    what = f"{listing(edits.altered)} was rewritten" if edits.altered else f"its new rows limit {foreign}"
    return f"{_NOT_DERIVED.format(what)}Add rows on {listing(sorted(plain))} only, or start from another formulation."


def _solve_wider(best: Attempt, copies: "_Copies", value: float) -> Attempt:
    """Solve copies that are wide enough for `value`, until one reaches it. The variables keep the best point met."""
    built, run, form = copies.built, copies.run, copies.matched.form
    bounds, held = origin_of(built.block).bounds, form.point()
    for _ in range(WIDENINGS):
        needed = built.family.constants.after_edit(built.problem, bounds, value, built.edits.touched)
        if needed is None or run.clock.expired or (wide := copies.with_bounds(needed)) is None:
            break
        again = solve_form(wide, run, watch=run.trace.note)
        if again.objective is None:
            break
        if best.objective is None or again.objective < best.objective - DEFAULT_GAP / 2 * max(1, abs(best.objective)):
            best, held = again, form.point()
            best.warnings.append(_CUT_OFF)
        form.load(held)
        reached = again.objective - built.edits.offset
        if reached <= value + DEFAULT_GAP * max(1, abs(value)):
            best.bound, best.cut_short = again.bound, again.cut_short
            if again.bound is None or relative_gap(again.objective, again.bound) > run.settings.target:
                best.warnings = best.warnings + again.warnings  # they say why the wider model gave no proof
            return best
        value = reached
    form.load(held)
    return best.disown(_NOT_WIDENED)


class _Copies:
    """The user's model with other derived numbers. A number is derived if it differs in a model with other bounds."""

    def __init__(self, form: Form, built: Built, run: Run) -> None:
        self.built, self.run = built, run
        self.matched = built.edits.matched or Matched(form, built.block, rebuilt(built.block, run.relax))
        chosen = built.family.constants.are_chosen(built.problem, built.block)
        self._problem = built.problem.with_derived_constants() if chosen else built.problem

    def with_bounds(self, bounds: object) -> Form | None:
        """None if the user has edited a derived row, or the new constants are in doubt themselves."""
        model, wide = self._fresh(bounds)
        if self.built.family.constants.doubt(self._problem, model) or (parts := self._split(wide)) is None:
            return None
        kept, wider_rows = parts
        offset = self.matched.form.constant - self.matched.ours.constant
        return replace(self._rebound(kept, wide, drop=False).plus_rows(wider_rows), constant=offset + wide.constant)

    def without_constants(self) -> Form | None:
        """Only the rows that hold no derived number, and no objective. If these are infeasible, so are the edits."""
        wide = self._fresh(self.built.family.constants.loosened(origin_of(self.built.block).bounds))[1]
        parts = self._split(wide)
        return None if parts is None else self._rebound(parts[0], wide, drop=True).without_objective()

    def _fresh(self, bounds: object) -> tuple[Model, Form]:
        origin = origin_of(self.built.block)
        with self.run.building():
            model = assemble(self._problem, origin.formulation, bounds, **origin.options)
            return model, extract(model).relaxed() if self.run.relax else extract(model)

    def _split(self, wide: Form) -> tuple[Form, Form] | None:
        """The user's model less our derived rows; and the rows of `wide` that take their place."""
        matched = self.matched
        wide_on_ours = Matched(matched.original, matched.original.model, wide)
        wide_on_users = Matched(matched.form, self.built.block, wide)
        same_in_wide = wide_on_ours.same_terms() & wide_on_ours.same_sides()  # for each row of `wide`
        derived = matched.rows >= 0  # for each row of ours
        derived[wide_on_ours.rows[same_in_wide]] = False
        intact = matched.same_terms() & matched.same_sides()
        if (wide_on_users.columns < 0).any() or (derived & ~intact).any():
            return None
        kept = matched.form.with_rows(np.setdiff1d(np.arange(len(matched.form.rows)), matched.rows[derived]))
        return kept, wide_on_users.ours.with_rows(np.flatnonzero(~same_in_wide & (wide_on_users.rows >= 0)))

    def _rebound(self, form: Form, wide: Form, drop: bool) -> Form:
        """`form` with those bounds of variables that we derived, and the user left alone, widened or dropped."""
        ours, wider = self.matched.ours, Matched(self.matched.form, self.built.block, wide)
        lower, upper = form.lower.copy(), form.upper.copy()
        sides = [(lower, ours.lower, wider.ours.lower, -np.inf), (upper, ours.upper, wider.ours.upper, np.inf)]
        for column in wider.columns.tolist():
            for users, as_built, widened, unlimited in [] if form.variables[column].fixed else sides:
                if users[column] == as_built[column] != widened[column]:
                    users[column] = unlimited if drop and not form.integer[column] else widened[column]
        return replace(form, lower=lower, upper=upper)
