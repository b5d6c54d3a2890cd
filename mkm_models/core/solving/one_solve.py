"""One solve of a model's matrices, as an ModelAttempt in the model's own units."""

from dataclasses import replace

import numpy as np

from ...standard import Form
from ...standard.checks import TOLERANCE
from ..attempt import ModelAttempt
from ..run import Run
from ..solution import relative_gap
from .lazy_rows import solve_with_lazy_rows

LEAK = 1e-6  # by how much rounding the integers may move a row before the rest is solved again


def solve_form(form: Form, run: Run, **changes: object) -> ModelAttempt:
    """Solve, and make the integers whole: a large M can turn their tolerance into real slack.

    `changes` are to the solver's settings. The attempt's `values` are those of its `objective`.
    """
    form, result = solve_with_lazy_rows(form, run, **changes)
    attempt = ModelAttempt.of_model(form, result)
    if result.x is None or not form.integer.any():
        return attempt
    rounded = np.where(form.integer, np.round(result.x), result.x)
    if np.abs(form.matrix @ (rounded - result.x)).max(initial=0) <= LEAK:
        attempt.hold(rounded)
        return attempt
    attempt.hold(with_these_integers(form, rounded, run))
    if attempt.objective is None or relative_gap(attempt.objective, form.value(result.x)) > TOLERANCE:
        attempt.warnings.append("the solver's answer leaned on its integrality tolerance; is some M too large?")
    return attempt


def with_these_integers(form: Form, x: np.ndarray, run: Run) -> np.ndarray | None:
    """The best point of the form whose integers are those of `x`, if one is found."""
    if (x[form.integer] < form.lower[form.integer]).any() or (x[form.integer] > form.upper[form.integer]).any():
        return None
    return solve_with_lazy_rows(form.with_fixed(form.integer, x), replace(run.alone(), cuts={}))[1].x
