"""A model as it stands: what it was built from, what the user has changed, and one solve of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...standard import Form
from ...standard.checks import TOLERANCE
from ..family import Family
from ..formulation import Model, built_block, changed_params, current_problem, origin_of
from ..problem import Problem
from ..registry import family_of
from ..run import Attempt, Run
from ..solution import relative_gap
from ..solving.lazy_rows import solve_with_lazy_rows
from .edits import Edits, find_edits

LEAK = 1e-6  # by how much rounding the integers may move a row before the rest is solved again


@dataclass(frozen=True)
class Built:
    """A model of ours, as the user has left it."""

    block: Model
    problem: Problem  # at the values of its Params
    family: Family[Any]
    edits: Edits

    @classmethod
    def unedited(cls, form: Form, problem: Problem) -> "Built":
        return cls(built_block(form.model), problem, family_of(problem), Edits())

    @classmethod
    def of(cls, form: Form, relax: bool = False) -> "Built | None":
        if (block := built_block(form.model)) is None:
            return None
        problem = current_problem(block)
        family = family_of(problem)
        return cls(block, problem, family, find_edits(form, block, family.constants.optional_rows, relax))

    @property
    def retuned(self) -> bool:
        """Whether a Param that stands for one of the problem's parameters was set."""
        return any(name.lower() in origin_of(self.block).problem.parameters() for name in changed_params(self.block))


def solve_form(form: Form, run: Run, **changes: Any) -> Attempt:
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
