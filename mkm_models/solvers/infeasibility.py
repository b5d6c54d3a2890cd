"""Why a model is infeasible: an irreducible set of its rows and bounds."""

from dataclasses import replace

import numpy as np

from ..errors import SolverError
from ..standard import Form
from .choosing import choose
from .dispatch import run

ROW = "row"
LOWER = "lower bound"
UPPER = "upper bound"
SOS = "SOS"
CONE = "PSD"
Member = tuple[str, int]  # its kind, and its place among those of that kind


def _members(form: Form) -> list[Member]:
    """Rows come last, so that of two conflicts the one with fewer rows is found."""
    bounded = ~(form.integer & (form.lower == 0) & (form.upper == 1))  # a binary's bounds are its nature
    return [
        *((LOWER, int(column)) for column in np.flatnonzero(bounded & np.isfinite(form.lower))),
        *((UPPER, int(column)) for column in np.flatnonzero(bounded & np.isfinite(form.upper))),
        *((ROW, row) for row in range(len(form.rows))),
        *((SOS, at) for at in range(len(form.sos))),
        *((CONE, at) for at in range(len(form.cones))),
    ]


def _only(form: Form, everything: list[Member], kept: list[Member]) -> Form:
    lower = form.lower.copy()
    upper = form.upper.copy()
    for kind, column in set(everything) - set(kept):
        if kind == LOWER:
            lower[column] = -np.inf
        elif kind == UPPER:
            upper[column] = np.inf
    sos = [form.sos[at] for kind, at in kept if kind == SOS]
    cones = [form.cones[at] for kind, at in kept if kind == CONE]
    rows = sorted(at for kind, at in kept if kind == ROW)
    return replace(form.with_rows(rows), lower=lower, upper=upper, sos=sos, cones=cones)


def _name(form: Form, member: Member) -> str:
    kind, at = member
    if kind in (LOWER, UPPER):
        return f"{kind} of {form.variables[at].name}"
    holders: dict[str, list] = {ROW: form.rows, SOS: form.sos, CONE: form.cones}
    return holders[kind][at].name


def conflict(form: Form) -> list[str]:
    """The names of rows and bounds that cannot hold together, although all but any one of them can.

    This is Junker's QuickXplain, which needs about k log(n / k) solves for k members among n. The solvers' own routines
    each leave out some of what our models hold, such as quadratic rows, indicators or cones, or need a licence.
    """
    values = form.point()
    form = form.without_objective()
    everything = _members(form)
    solver = choose(form)

    def infeasible(kept: list[Member]) -> bool:
        result = run(_only(form, everything, kept), solver)
        if result.x is None and result.status != "infeasible":
            raise SolverError(f"no conflict was found: {solver.name} cannot decide whether a part of the model holds")
        return result.x is None

    def needed(background: list[Member], candidates: list[Member], background_grew: bool) -> list[Member]:
        if background_grew and infeasible(background):
            return []
        if len(candidates) <= 1:
            return candidates
        first = candidates[: len(candidates) // 2]
        second = candidates[len(candidates) // 2 :]
        from_second = needed(background + first, second, True)
        return needed(background + from_second, first, bool(from_second)) + from_second

    try:
        if not infeasible(everything):
            raise SolverError(f"no conflict was found: {solver.name} finds the model feasible")
        return [_name(form, member) for member in needed([], everything, False)]
    finally:
        form.load(values)
