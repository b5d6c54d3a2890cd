"""A copy of a model with smaller Ms and bounds, and the same optimum."""

import math
import numbers
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.common.modeling import unique_component_name

from ...core.edited.standing import mark_tightened
from ...core.formulation import Model
from ...errors import InputError
from ...standard import Form, extract
from ...standard.switches import binaries
from ...text import number
from ..report import Report
from ..snapshot import groups_of, snapshot, without_disjunctions
from ..work import Work
from .optimum import Best, best_of, is_better
from .rows import big_ms
from .shrinking import Shrinking, with_room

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
        columns = {f"{how} {when}": (when, how) for when in ("before", "after") for how in ("median", "max")}
        return {"M by group": groups.agg(rows=("row", "size"), **columns).reset_index()}

    def summary(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "title"} | {
            "big_m": self.big_m.to_dict("records")
        }


def tightened(model: Model, cutoff: float | None, work: Work, is_reached: bool = True) -> Model:
    """The copy keeps each feasible point whose objective is no worse than the cutoff, and gains none.

    If no point is that good, the copy's optimum could be wrong. So a cutoff that is not known to be reached is put to a
    short solve, and if that settles nothing it becomes a row: the copy is then right, or infeasible.
    """
    if cutoff is not None and not (isinstance(cutoff, numbers.Real) and math.isfinite(cutoff)):
        raise InputError(f"the cutoff must be a finite number; got {cutoff!r}")
    original = without_disjunctions(model)
    copy = original.clone()
    form = snapshot(copy)
    components = extract(copy)
    start = np.append(components.point(), np.clip(0.0, form.lower, form.upper)[components.size :])
    best = Best()
    source = "as given"
    if cutoff is None:
        work.say("looking for a good point, whose objective is the cutoff")
        best = best_of(form, work.share(SHARE_OF_CUTOFF), start, NODES_FOR_CUTOFF)
        cutoff = None if best.x is None or best.is_unbounded else form.sense * best.value
        source = "since no best point was found" if cutoff is None else "the objective of a point that was checked"
        is_reached = True
    ms = [m for m in big_ms(form) if math.isfinite(m.written)]
    shrinking = Shrinking(
        form, ms, np.array([m.written for m in ms]), cutoff, work.share(1 if is_reached else 1 - SHARE_OF_CUTOFF)
    )
    if not shrinking.is_empty():
        shrinking.run()
    if cutoff is not None and not is_reached:
        best = _reaching(shrinking, form.sense * cutoff, start, work)
        if best.x is None:
            _add_cutoff(components, cutoff)
            source = "as given; no point was seen to reach it, so it is a row of the copy"
    _write(components, shrinking, best)
    if copy.component("tightening") is None:
        copy.tightening = _report(shrinking, source, work)
    mark_tightened(copy, original)
    return copy


def _reaching(shrinking: Shrinking, cutoff: float, start: np.ndarray, work: Work) -> Best:
    """A point that is as good as the cutoff, which is times the sense here, if a short solve finds one."""
    work.say("looking for a point that reaches the cutoff")
    best = Best(bound=math.inf) if shrinking.is_empty() else best_of(shrinking.shrunk(), work, start, NODES_FOR_CUTOFF)
    if is_better(with_room(cutoff), best.bound):
        shown = number(shrinking.cutoff)
        raise InputError(f"no feasible point reaches the cutoff {shown}; give the objective of one that exists")
    return best if best.value <= with_room(cutoff) else Best()


def _add_cutoff(components: Form, cutoff: float) -> None:
    if components.objective is not None:
        row = pyo.Constraint(expr=components.sense * components.objective.expr <= with_room(components.sense * cutoff))
        components.model.add_component(unique_component_name(components.model, "cutoff"), row)


def _write(components: Form, shrinking: Shrinking, best: Best) -> None:
    """Put the new Ms and bounds, and any point, into the Pyomo components."""
    shrunk = shrinking.shrunk()
    for row in {m.row for m, value in zip(shrinking.ms, shrinking.values) if value < m.written}:
        _rewrite(components, shrunk, row)
    lower, upper = components.whole_bounds()
    for column, variable in enumerate(components.variables):
        if shrunk.lower[column] > lower[column]:
            variable.setlb(float(shrunk.lower[column]))
        if shrunk.upper[column] < upper[column]:
            variable.setub(float(shrunk.upper[column]))
    if best.x is not None:
        components.load(np.clip(best.x, shrunk.lower, shrunk.upper)[: components.size])
    for m in shrinking.ms:  # a binary whose Ms all shrank to 0 may be in no row, and then no solver gives it a value
        binary = components.variables[m.binary]
        binary.set_value(int(np.clip(round(binary.value or 0), shrunk.lower[m.binary], shrunk.upper[m.binary])))


def _report(shrinking: Shrinking, source: str, work: Work) -> Tightening:
    form = shrinking.form
    lines = [(form.rows[m.row].name, form.variables[m.binary].name, m.written) for m in shrinking.ms]
    lower, upper = form.whole_bounds()
    moved = (shrinking.lower > lower).astype(int) + (shrinking.upper < upper)
    is_binary = binaries(form)
    return Tightening(
        big_m=pd.DataFrame(lines, columns=["row", "binary", "before"]).assign(after=shrinking.values),
        cutoff=shrinking.cutoff,
        source=source,
        rounds=shrinking.rounds,
        bounds=int(moved[~is_binary].sum()),
        fixed=int(moved[is_binary].sum()),
        seconds=work.clock.elapsed,
        ending=None if work.clock.ending is None else work.clock.ending.value,
    )


def _rewrite(components: Form, shrunk: Form, row: int) -> None:
    """Write a row in plain numbers. Its M holds for the Params' values of this moment, so it must not follow them."""
    variables = components.variables
    body = pyo.quicksum(value * variables[column] for column, value in zip(*shrunk.linear_terms(row)))
    if row in shrunk.quadratic:
        body += pyo.quicksum(value * variables[i] * variables[j] for i, j, value in shrunk.quadratic[row].terms())
    sides = [float(side) if math.isfinite(side) else None for side in (shrunk.row_lower[row], shrunk.row_upper[row])]
    components.rows[row].set_value((sides[0], body, sides[1]))
