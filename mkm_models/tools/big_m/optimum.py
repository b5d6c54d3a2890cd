"""The best point that a solver finds in the time given, made sure of, and its bound."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ... import solvers
from ...clock import Clock
from ...solvers import switch
from ...standard import Form, worst_violations
from ...standard.checks import TOLERANCE
from ..snapshot import at_integers
from ..work import FINE_GAP, Work

SHARE_OF_SWITCH = 0.3  # of the time, before a general solver goes on from its incumbent
SWITCH_WORK = 2e9  # multiplications, or a few seconds
AGREEMENT = 1e-5  # relative; two objectives this close are the same
SECONDS_TO_CONFIRM = 5.0  # for the continuous program that checks a point, even after the time limit


class Best(NamedTuple):
    """`value` and `bound` are times the sense, so that less is better. The bound of an infeasible model is inf."""

    x: np.ndarray | None = None
    value: float = math.inf
    bound: float = -math.inf
    is_unbounded: bool = False

    @property
    def is_proven(self) -> bool:
        return self.x is not None and not is_better(self.bound, self.value)


def is_better(value: float, other: float) -> bool:
    """Whether the first is less by more than solvers can tell apart."""
    if math.isinf(value) or math.isinf(other):
        return value < other
    return value < other - AGREEMENT * max(1.0, abs(other))


def best_of(form: Form, work: Work, start: np.ndarray | None = None, node_limit: int | None = None) -> Best:
    """A model whose binaries only switch rows goes to `switch` first, if that needs no compiling."""
    best = Best() if start is None else _confirmed(form, start, work)
    stages: list[tuple[str | None, float, solvers.Settings]] = [
        (None, 1.0, solvers.Settings(gap=FINE_GAP, node_limit=node_limit if form.discrete else None))
    ]
    if _suits_switch(form):
        settings = solvers.Settings(gap=FINE_GAP, tuning={"switch": {"work": SWITCH_WORK}})
        stages.insert(0, ("switch", SHARE_OF_SWITCH, settings))
    for solver, share, settings in stages:
        result = work.share(share).solve(form, solver, replace(settings, start=best.x))
        if result.status == "unbounded":
            return best._replace(is_unbounded=True)
        if result.status == "infeasible" and best.x is None:
            return Best(bound=math.inf)
        found = Best() if result.x is None else _confirmed(form, result.x, work)
        if found.value < best.value:
            best = found._replace(bound=best.bound)
        if result.bound is not None and not is_better(best.value, form.sense * result.bound):
            best = best._replace(bound=max(best.bound, form.sense * result.bound))
        if best.is_proven:
            break
    return best


def _suits_switch(form: Form) -> bool:
    return bool(form.integer.any()) and switch.unfit(form) is None and switch.is_compiled()


def _confirmed(form: Form, x: np.ndarray, work: Work) -> Best:
    """With the integers made whole, and the rest solved again. A large M turns their tolerance into real slack."""
    if np.isnan(x[form.integer]).any():
        return Best()
    whole = np.where(form.integer, np.round(x), x)
    if form.integer.any() and not form.sos:
        clock = work.clock if work.clock.remaining > SECONDS_TO_CONFIRM else Clock(SECONDS_TO_CONFIRM)
        result = Work(clock).solve(at_integers(form, whole), settings=solvers.Settings())
        whole = whole if result.x is None else result.x
    if np.isnan(whole).any() or max(worst_violations(form, whole).values()).amount > TOLERANCE / 10:
        return Best()
    return Best(whole, form.sense * form.value(whole))
