"""A model as it stands: which of its blocks we built, what was changed since, and whether their constants hold."""

from dataclasses import dataclass, replace
from functools import cached_property

from ...standard import Form, extract
from ..family import Family
from ..formulation import (
    Mirrored,
    Model,
    Origin,
    assemble,
    built_block,
    built_blocks,
    has_constants,
    origin_of,
    takes_bounds,
)
from ..parameters import differences
from ..problem import Problem
from ..registry import family_of
from .edits import Edits, find_edits
from .free_form import FreeForm

_TIGHTENED = "_mkm_tightened"
_TIGHTENED_AND_CHANGED = (
    "the model was tightened for its optimum and then changed, so nothing is proven. Make your changes first, and "
    "tighten afterwards."
)


@dataclass(frozen=True)
class Built:
    """A block that a formulation returned, as the user has left it."""

    block: Model
    origin: Origin
    edits: Edits

    @cached_property
    def problem(self) -> Problem:
        """At the values that the block's Params hold now."""
        return self.origin.current_problem(self.block)

    @property
    def family(self) -> Family:
        return family_of(self.problem)

    @cached_property
    def has_constants(self) -> bool:
        return has_constants(self.block)

    @property
    def is_changed(self) -> bool:
        """Whether it was edited, or a Param that stands for one of the problem's parameters was set."""
        parameters = self.origin.problem.parameters()
        return self.edits.any or any(name.lower() in parameters for name in self.origin.changed_params(self.block))

    def holds_points_below(self, value: float | None) -> bool:
        """Whether the constants are known to keep an optimum of the edited model, if that is at most `value`."""
        constants = self.family.constants
        bounds = self.origin.bounds
        is_derivable = not self.edits.altered and self.edits.touched <= constants.plain_variables(bounds)
        if value is None or not is_derivable or self.origin.formulation.rests_on_bounds is None:
            return False
        needed = constants.after_edit(self.problem, bounds, value - self.edits.offset, self.edits.touched)
        return needed is not None and constants.holds(self.problem, self.block, needed)


@dataclass(frozen=True)
class Standing:
    """A model's matrices, and what we know of where they came from.

    `whole` is what the answer is read as, if the model leads back to one problem. `parts` are the blocks that
    formulations built from nothing, and so the ones with derived constants. Unless one wraps another, they are one.
    """

    form: Form
    whole: Built | None
    parts: list[Built]
    relax: bool = False
    fresh: bool = False  # the model was built just now, so the user cannot have changed it
    is_reworked: bool = False  # a wrapper or `tighten` vouches for its numbers, which are not those that we derived
    lost_claim: str | None = None  # why such a claim no longer holds

    @classmethod
    def of(cls, form: Form, relax: bool = False, *, fresh: bool = False) -> "Standing":
        if not hasattr(form.model, "block_data_objects"):
            return cls(form, None, [], relax, fresh)
        blocks = built_blocks(form.model)
        tightened = [vars(block)[_TIGHTENED] for block in form.model.block_data_objects() if _TIGHTENED in vars(block)]
        if tightened and tightened[0].digest == _digest(form, relax):
            return tightened[0].standing(form, relax)
        root = built_block(form.model)
        asked = None if root is None else origin_of(root).outermost
        wrappers = [block for block in blocks if origin_of(block).outermost.wraps]
        changed = [b for b in wrappers if not fresh and origin_of(b).outermost.digest != _digest(form, relax)]
        is_reworked = False
        parts = []
        for block in blocks:
            origin = origin_of(block)
            if origin.wraps:
                continue
            # That a formulation loses no optimum of its own problem is its author's claim, which `verify` tests.
            is_vouched = asked is not None and not changed and _same_problem(origin.problem, asked.problem)
            optional_rows = family_of(origin.problem).constants.optional_rows
            edits = Edits() if fresh and is_vouched else find_edits(form, block, optional_rows, relax)
            if wrappers and is_vouched and (fresh or edits.altered):
                is_reworked = True
                edits = Edits()
            parts.append(Built(block, origin, edits))
        lost_claim = _TIGHTENED_AND_CHANGED if tightened else next(filter(None, map(_wrapper_doubt, changed)), None)
        whole = None if asked is None else parts[0]
        if asked is not None and asked.wraps:
            readable = all(part.edits.readable for part in parts)
            whole = Built(root, asked, Edits(altered=["the model"], readable=readable) if changed else Edits())
        return cls(form, whole, parts, relax, fresh, is_reworked, lost_claim)

    def with_form(self, form: Form) -> "Standing":
        """The same model after it has gained lazy rows."""
        return Standing.of(form, self.relax, fresh=self.fresh)

    @property
    def doubt(self) -> str | None:
        """Why a bound on the model as written would prove nothing, judged by the constants alone."""
        doubts = (part.family.constants.doubt(part.problem, part.block) for part in self.parts)
        return self.lost_claim or next(filter(None, doubts), None)

    def unsettled(self, value: float | None) -> list[Built]:
        """The changed parts whose constants may cut off a point with an objective of at most `value`."""
        changed = [part for part in self.parts if part.is_changed and part.has_constants]
        return [part for part in changed if not part.holds_points_below(value)]

    @cached_property
    def _freed(self) -> FreeForm | None:
        freed = FreeForm(self.form)
        for part in self.parts:
            constants = part.family.constants
            if not part.has_constants:
                continue
            is_explained = part.origin.formulation.rests_on_bounds and constants.big_ms
            if not is_explained or not freed.release(part.block, constants, part.edits):
                return None
            if constants.are_chosen(part.problem, part.block):
                freed.as_meant = False
        return freed

    @cached_property
    def free(self) -> Form | None:
        """The model free of our constants, if they can be told from the rest."""
        return None if self.lost_claim or self.is_reworked or self._freed is None else self._freed.form()

    @cached_property
    def meant(self) -> Form:
        """What the user means: the free form, unless they chose a constant themselves, or there is none."""
        has_constants = any(part.has_constants for part in self.parts)
        if not has_constants or self.free is None or self._freed is None or not self._freed.as_meant:
            return self.form
        return self.free

    def doubts(self) -> list[str]:
        """Why another solver's `optimal` on the model as written may be false."""
        if self.doubt is not None:
            return [self.doubt]
        names = [f"`{part.origin.formulation.name}` of {part.problem.name}" for part in self.unsettled(None)]
        return [
            f"the constants of {name}, such as M, were derived before the model was changed, so they may cut off its "
            "optimum; `mkm.solve` says whether they do"
            for name in dict.fromkeys(names)
        ]

    def warnings(self) -> list[str]:
        """All that someone should know before they hand the model to a solver of their own."""
        if self.whole is None:
            return self.doubts()
        formulation = self.whole.origin.formulation
        found = [*self.whole.problem.warnings, *self.doubts()]
        if isinstance(formulation, Mirrored):
            found.append(formulation.warning)
        if formulation.separate is not None:
            found.append(f"the lazy rows of `{formulation.name}` are not in the model until a solve adds them")
        return found


@dataclass(frozen=True)
class _Tightened:
    """The standing of a model, kept with a copy that has the same optimum, for as long as that is not changed."""

    digest: str
    whole: Edits | None
    parts: list[Edits]
    lost_claim: str | None

    def standing(self, form: Form, relax: bool) -> Standing:
        blocks = [block for block in built_blocks(form.model) if not origin_of(block).wraps]
        parts = [Built(block, origin_of(block), edits) for block, edits in zip(blocks, self.parts)]
        root = built_block(form.model)
        whole = None if self.whole is None else Built(root, origin_of(root).outermost, self.whole)
        return Standing(form, whole, parts, relax, is_reworked=True, lost_claim=self.lost_claim)


def mark_tightened(copy: Model, original: Model) -> None:
    """Record that `copy` has the optimum of `original`, but not all of its feasible points."""
    standing = Standing.of(extract(original))
    whole = None if standing.whole is None else replace(standing.whole.edits, matched=None)
    parts = [replace(part.edits, matched=None) for part in standing.parts]
    copy.__dict__[_TIGHTENED] = _Tightened(extract(copy).digest, whole, parts, standing.lost_claim)


def _same_problem(first: Problem, second: Problem) -> bool:
    if first is second:
        return True
    same_data = type(first) is type(second) and first.data.digest == second.data.digest
    return same_data and not differences(first, second.parameters())


def _digest(form: Form, relax: bool) -> str:
    return (extract(form.model) if relax else form).digest


def _wrapper_doubt(block: Model) -> str | None:
    """A wrapper that was changed keeps its proof only if it derived no numbers of its own."""
    wrapper = origin_of(block).outermost
    formulation = wrapper.formulation
    if formulation.rests_on_bounds is False:
        return None
    inner = [origin_of(part) for part in built_blocks(block) if not origin_of(part).wraps]
    has_numbers = len(wrapper.params) > sum(len(origin.params) for origin in inner)
    if not has_numbers and wrapper.bounds is not None and takes_bounds(formulation.build):
        wider = family_of(wrapper.problem).constants.loosened(wrapper.bounds)
        again = assemble(wrapper.problem, formulation, wider)
        has_numbers = wider is wrapper.bounds or origin_of(again).outermost.digest != wrapper.digest
    if not has_numbers:
        return None
    return (
        f"`{formulation.name}` has constants of its own, and the model was changed after it was built, so nothing is "
        "proven. Change the problem, and build again."
    )
