"""The bound of the relaxation after each round of the user's cuts."""

import math
import numbers
import warnings
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import solvers
from ..core.formulation import Model
from ..core.solving.lazy_rows import Separation, require_cuts
from ..errors import InputError, LimitError
from ..standard import Form, extract
from ..standard.checks import TOLERANCE, row_violations
from .big_m.optimum import Best, best_of, is_better
from .snapshot import require_one_relaxation, snapshot
from .work import Work

Cuts = Mapping[str, Callable[[Model], object]]
SHARE_OF_OPTIMUM = 0.5  # of the time


class _Round(NamedTuple):
    bound: float
    added: dict[str, int]  # the rows of each family that this round's solve was the first to have


class _Run(NamedTuple):
    rounds: list[_Round]
    ending: str
    invalid: set[str]  # the families with a row that cuts off the best integer point


def rounds_of(model: Model, cuts: Cuts, most_rounds: int, optimum: float | None, work: Work) -> pd.DataFrame:
    """Run all families together, and then each alone. The model's variables get their values back."""
    require_cuts(cuts)
    if not (isinstance(most_rounds, numbers.Integral) and most_rounds >= 0):
        raise InputError(f"`rounds` must be a whole number of at least 0; got {most_rounds!r}")
    require_one_relaxation(model)
    form = extract(model)
    best = Best()
    if optimum is None:
        work.say("solving the model, for the gap")
        best = best_of(snapshot(model), work.share(SHARE_OF_OPTIMUM))
        optimum = None if best.x is None or best.is_unbounded else form.sense * best.value
    point = None if best.x is None else best.x[: form.size]
    values = form.point()
    try:
        together = _run(form, cuts, most_rounds, point, work.share(1 if len(cuts) == 1 else 0.5))
        alone = dict.fromkeys(cuts, together)
        for done, name in enumerate(cuts if len(cuts) > 1 else ()):
            alone[name] = _run(form, {name: cuts[name]}, most_rounds, point, work.share(1 / (len(cuts) - done)))
    finally:
        form.load(values)
    if not together.rounds:
        raise LimitError(f"the relaxation was not solved: {together.ending}")
    table = _table(together, alone, optimum)
    invalid = sorted(together.invalid.union(*(run.invalid for run in alone.values())))
    table.attrs = {"optimum": optimum, "proven": best.is_proven, "ending": together.ending, "invalid": invalid}
    if invalid:
        warnings.warn(f"rows of {', '.join(invalid)} cut off a feasible point, so they are not valid", stacklevel=3)
        table[[column for column in table if column.startswith("gap_closed")]] = np.nan
    return table


def _run(form: Form, cuts: Cuts, most_rounds: int, point: np.ndarray | None, work: Work) -> _Run:
    """Solve the relaxation, ask every family about its optimum, add the violated rows, and go on."""
    relaxed = form.relaxed()
    separations = {name: Separation(form, function, name) for name, function in cuts.items()}
    rounds: list[_Round] = []
    invalid: set[str] = set()
    added = dict.fromkeys(cuts, 0)
    state = None
    while True:
        work.say(f"round {len(rounds)} of {', '.join(cuts)}")
        result = work.solve(relaxed, settings=solvers.Settings(resume=state))
        if result.status in ("infeasible", "unbounded"):
            rounds.append(_Round(form.sense * (math.inf if result.status == "infeasible" else -math.inf), added))
            return _Run(rounds, f"the relaxation is {result.status}", invalid)
        if result.status != "optimal" or result.x is None or result.bound is None:
            return _Run(rounds, str(work.undecided(result)), invalid)
        bound = result.bound
        if rounds and form.sense * bound < form.sense * rounds[-1].bound:
            bound = rounds[-1].bound  # it still holds, and the two differ only by the solver's tolerance
        rounds.append(_Round(bound, added))
        if len(rounds) > most_rounds:
            return _Run(rounds, "stopped at the limit on rounds", invalid)
        found = {name: separation(result.x) for name, separation in separations.items()}
        added = {name: len(rows.rows) for name, rows in found.items()}
        if not any(added.values()):
            return _Run(rounds, "no family has a violated row", invalid)
        if point is not None:
            invalid |= {name for name, rows in found.items() if (row_violations(rows, point) > TOLERANCE).any()}
        relaxed = relaxed.plus_rows(*found.values())
        state = result.outcome.state


def _table(together: _Run, alone: Mapping[str, _Run], optimum: float | None) -> pd.DataFrame:
    """It has as many lines as the longest run. A run that ended earlier keeps its last bound."""
    length = max(len(run.rounds) for run in [together, *alone.values()])
    first = together.rounds[0].bound

    def bounds(run: _Run) -> np.ndarray:
        known = [one.bound for one in run.rounds]
        return np.array(known + (known[-1:] or [np.nan]) * (length - len(known)))

    def closed(run: _Run) -> np.ndarray:
        if optimum is None or math.isinf(first) or not is_better(min(first, optimum), max(first, optimum)):
            return np.full(length, np.nan)
        return (bounds(run) - first) / (optimum - first) + 0.0

    def rows(name: str) -> np.ndarray:
        return np.array([one.added[name] for one in together.rounds] + [0] * (length - len(together.rounds)))

    columns = {
        "round": np.arange(length),
        "bound": bounds(together),
        "rows": sum(map(rows, alone), np.zeros(length, int)),
        "gap_closed": closed(together),
    }
    for name, run in alone.items():
        columns |= {f"rows: {name}": rows(name), f"bound: {name}": bounds(run), f"gap_closed: {name}": closed(run)}
    return pd.DataFrame(columns)
