"""A copy of a model with smaller Ms and bounds, and the same optimum."""

import math
import numbers
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from ...core.edited.standing import mark_tightened
from ...core.formulation import Model
from ...errors import InputError
from ...standard import Form, extract
from ...text import number
from ..report import Report
from ..snapshot import big_m_copy, groups_of, snapshot
from ..work import Work
from .optimum import Best, best_of
from .rows import big_ms
from .shrinking import Shrinking

SHARE_OF_CUTOFF = 0.3  # of the time, to find a good point
NODES_FOR_CUTOFF = 200


@dataclass(repr=False)
class Tightening(Report):
    """What was done to the copy. `big_m` has a line for each M, with its value `before` and `after`."""

    big_m: pd.DataFrame
    cutoff: float | None
    source: str  # of the cutoff
    rounds: int
    bounds: int  # how many shrank
    fixed: int  # binaries
    seconds: float
    ending: str | None  # why it stopped early
    title: str = "tightening"

    def __deepcopy__(self, memo: dict[int, object]) -> "Tightening":
        return self

    def facts(self) -> dict[str, object]:
        shrunk = (self.big_m.after < self.big_m.before).sum()
        return {
            "cutoff": f"{number(self.cutoff)}, {self.source}",
            "Ms": f"{shrunk} of {len(self.big_m)} shrank, in {self.rounds} rounds",
            "bounds that shrank": self.bounds,
            "binaries fixed": self.fixed,
            "seconds": round(self.seconds, 2),
            "ending": self.ending,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        groups = self.big_m.assign(group=groups_of(self.big_m.row)).groupby("group", sort=False)
        columns = {"rows": ("row", "size"), "before": ("before", "median"), "after": ("after", "median")}
        return {"Median M by group": groups.agg(**columns).reset_index()}

    def summary(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "title"} | {
            "big_m": self.big_m.to_dict("records")
        }


def tightened(model: Model, cutoff: float | None, work: Work) -> Model:
    """The copy keeps each feasible point whose objective is no worse than the cutoff, and gains none."""
    if cutoff is not None and not (isinstance(cutoff, numbers.Real) and math.isfinite(cutoff)):
        raise InputError(f"the cutoff must be a finite number; got {cutoff!r}")
    copy = big_m_copy(model)
    form = snapshot(copy)
    components = extract(copy)
    best = Best()
    source = "as given"
    if cutoff is None:
        work.say("looking for a good point, whose objective is the cutoff")
        start = np.append(components.point(), np.clip(0.0, form.lower, form.upper)[components.size :])
        best = best_of(form, work.share(SHARE_OF_CUTOFF), start, NODES_FOR_CUTOFF)
        cutoff = None if best.x is None or best.is_unbounded else form.sense * best.value
        source = "since no best point was found" if cutoff is None else "the objective of a point that was checked"
    ms = [m for m in big_ms(form) if math.isfinite(m.written)]
    written = np.array([m.written for m in ms])
    shrinking = Shrinking(form, ms, written, cutoff, work)
    if not shrinking.is_empty():
        shrinking.run()
    if source == "as given" and shrinking.is_empty():
        raise InputError(
            f"no feasible point reaches the cutoff {number(cutoff)}; give the objective of one that exists"
        )
    shrunk = shrinking.shrunk()
    changed = {m.row for m, value in zip(ms, shrinking.values) if value < m.written}
    for row in changed:
        _rewrite(components, shrunk, row)
    lower, upper = form.whole_bounds()
    raised = np.flatnonzero((shrunk.lower > lower)[: components.size])
    lowered = np.flatnonzero((shrunk.upper < upper)[: components.size])
    for column in raised:
        components.variables[column].setlb(float(shrunk.lower[column]))
    for column in lowered:
        components.variables[column].setub(float(shrunk.upper[column]))
    if best.x is not None:
        components.load(best.x[: components.size])
    for m in ms:  # a binary whose Ms all shrank to 0 may be in no row, and then no solver gives it a value
        binary = components.variables[m.binary]
        binary.set_value(int(np.clip(round(binary.value or 0), shrunk.lower[m.binary], shrunk.upper[m.binary])))
    lines = [(form.rows[m.row].name, form.variables[m.binary].name, m.written) for m in ms]
    table = pd.DataFrame(lines, columns=["row", "binary", "before"]).assign(after=shrinking.values)
    fixed = int(((shrunk.lower == shrunk.upper) & (upper - lower == 1) & form.integer).sum())
    ending = work.clock.ending and work.clock.ending.value
    bounds = len(raised) + len(lowered) - fixed
    if copy.component("tightening") is None:
        copy.tightening = Tightening(table, cutoff, source, shrinking.rounds, bounds, fixed, work.clock.elapsed, ending)
    mark_tightened(copy, model)
    return copy


def _rewrite(components: Form, shrunk: Form, row: int) -> None:
    """Write a row in plain numbers. Its M holds for the Params' values of this moment, so it must not follow them."""
    variables = components.variables
    body = pyo.quicksum(value * variables[column] for column, value in zip(*shrunk.linear_terms(row)))
    if row in shrunk.quadratic:
        body += pyo.quicksum(value * variables[i] * variables[j] for i, j, value in shrunk.quadratic[row].terms())
    sides = [float(side) if math.isfinite(side) else None for side in (shrunk.row_lower[row], shrunk.row_upper[row])]
    components.rows[row].set_value((sides[0], body, sides[1]))
