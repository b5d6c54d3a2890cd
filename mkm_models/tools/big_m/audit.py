"""Whether a model's Ms are large enough, how large they need to be, and which of its rows are redundant."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...standard import Form
from ...standard.switches import with_infinite_m
from ...text import listing, number
from ..relaxations.redundancy import redundancy
from ..report import Report
from ..snapshot import groups_of, names_of, objective_terms, with_row
from ..work import Work
from .optimum import Best, best_of, is_better
from .rows import BigM, big_ms, with_ms
from .shrinking import ROOM, Shrinking

INTEGRALITY = 1e-5  # the loosest default among the solvers, Gurobi's: a binary may be this far from whole
HARMFUL_SLACK = 0.1  # times a row's largest coefficient on another variable
SHARE_OF_MS = 0.75  # of the time, for all that concerns M; the rest is for the redundant rows
SHARE_OF_STAGE = 0.4  # of the time left for that


@dataclass(repr=False)
class Audit(Report):
    """`big_m` has a line for each binary of each switched row. `cuts_off` is None if it could not be settled."""

    title: str
    big_m: pd.DataFrame
    cuts_off: bool | None
    reason: str
    objective: float | None  # of the best point of the model as written
    proven: bool  # whether that is its optimum
    better_objective: float | None
    better_point: dict[str, float] | None  # it satisfies each row that its binaries make tight, and all other rows
    redundancy: dict[str, bool | None]  # for each row of the relaxation

    @property
    def redundant(self) -> list[str]:
        """Rows that can all be taken out together, with no change to the relaxation."""
        return [row for row, is_redundant in self.redundancy.items() if is_redundant]

    @property
    def too_large(self) -> list[str]:
        """Rows whose M turns a solver's integrality tolerance into real slack."""
        return list(dict.fromkeys(self.big_m.row[self.big_m.too_large]))

    @property
    def groups(self) -> pd.DataFrame:
        """For each group of rows, how many are redundant, and for how many that is unknown."""
        findings = zip(groups_of(self.redundancy), self.redundancy.values())
        lines = [(group, 1, found is True, found is None) for group, found in findings]
        table = pd.DataFrame(lines, columns=["group", "rows", "redundant", "unknown"])
        return table.groupby("group", sort=False).sum().reset_index()

    def facts(self) -> dict[str, object]:
        answer = {True: "yes", False: "no", None: "unknown"}[self.cuts_off]
        too_small = self.big_m.row[self.big_m.too_small]
        unknown = sum(found is None for found in self.redundancy.values())
        return {
            "switched rows": self.big_m.row.nunique(),
            "M cuts off the optimum": f"{answer}: {self.reason}",
            "optimum as written" if self.proven else "best objective found as written": self.objective,
            "objective of the better point": self.better_objective,
            "M too small in": listing(too_small) or None,
            "M too large for a solver's tolerance in": listing(self.too_large) or None,
            "redundant rows": f"{len(self.redundant)} of {len(self.redundancy)}"
            + (f", and {unknown} unknown" if unknown else ""),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        groups = self.big_m.assign(group=groups_of(self.big_m.row)).groupby("group", sort=False)
        largest = {name: (name, "max") for name in ("written", "needed", "safe")}
        counts = {name: (name, "sum") for name in ("too_small", "too_large")}
        by_group = groups.agg(rows=("row", "nunique"), **largest, **counts).reset_index()
        return {"Largest M by group": by_group, "Redundant rows by group": self.groups}

    def summary(self) -> dict[str, object]:
        return {
            "cuts_off": self.cuts_off,
            "reason": self.reason,
            "objective": self.objective,
            "proven": self.proven,
            "better_objective": self.better_objective,
            "better_point": self.better_point,
            "too_large": self.too_large,
            "big_m": self.big_m.to_dict("records"),
            "redundant": self.redundant,
            "groups": self.groups.to_dict("records"),
        }


class _Finding(NamedTuple):
    cuts_off: bool | None
    reason: str
    written: Best  # of the model as written
    best: Best  # with every M infinite
    safe: np.ndarray


def audited(form: Form, work: Work) -> Audit:
    ms = big_ms(form)
    finding = _judge_ms(form, ms, work.share(SHARE_OF_MS))
    better = finding.best.x if finding.cuts_off else None
    return Audit(
        title=f"audit of {form.model.name}",
        big_m=_table(form, ms, finding),
        cuts_off=finding.cuts_off,
        reason=finding.reason,
        objective=None if finding.written.x is None else form.sense * finding.written.value,
        proven=finding.written.is_proven,
        better_objective=None if better is None else form.value(better),
        better_point=None if better is None else dict(zip(names_of(form.variables), better.tolist())),
        redundancy=redundancy(form, work),
    )


def _judge_ms(form: Form, ms: Sequence[BigM], work: Work) -> _Finding:
    """Compare the model with the one in which a loose row is no row at all.

    Ms that are shrunk from infinity, under a cutoff, keep each optimum of that second model. If those as written are at
    least as large, nothing is cut off. Otherwise the second model is solved, with the shrunk Ms where they are finite.
    """
    if not ms:
        return _Finding(False, "no row is switched", Best(), Best(), np.zeros(0))
    written_ms = np.array([m.written for m in ms])
    work.say("solving the model as written")
    written = best_of(form, work.share(SHARE_OF_STAGE))
    safe = _shrunk(form, ms, np.full(len(ms), np.inf), written, work.share(SHARE_OF_STAGE))
    if np.isinf(written_ms).all():
        safe = _enough(form, ms, safe, written)
        return _Finding(False, "the rows are indicators, which have no M", written, written, safe)
    if (safe <= written_ms * (1 + 2 * ROOM) + 2 * ROOM).all():
        safe = np.minimum(_enough(form, ms, safe, written), written_ms)
        return _Finding(False, "each M is at least one that is proven safe", written, written, safe)
    if written.is_unbounded:
        return _Finding(False, "the model is unbounded as written", written, written, safe)
    work.say("solving the model with no limit on a loose row")
    best = _best_without_ms(form, ms, safe, written, work.share(2 * SHARE_OF_STAGE))
    if is_better(best.value, written.value) and not is_better(best.value, written.bound):
        work.say("solving the model as written, for a better bound")
        again = best_of(form, work.share(2 * SHARE_OF_STAGE), written.x)
        written = again._replace(bound=max(written.bound, again.bound))
        if not is_better(best.value, written.value):
            best = best._replace(x=written.x, value=written.value)
    if best.is_proven:
        safe = _shrunk(form, ms, _enough(form, ms, safe, best), best, work)
    if is_better(best.value, written.bound):
        if best.is_unbounded:
            return _Finding(True, "only the Ms keep the model from being unbounded", written, best, safe)
        reason = (
            "as written the model is infeasible" if math.isinf(written.bound) else "a better point needs a larger M"
        )
        return _Finding(True, reason, written, best, safe)
    if not is_better(best.bound, written.value):
        reason = (
            "the model is infeasible whatever M is" if best.x is None else "no M, however large, gives a better point"
        )
        return _Finding(False, reason, written, best, safe)
    reached, bound = (number(form.sense * value) for value in (written.value, best.bound))
    return _Finding(
        None, f"as written {reached} is reached, and without the Ms the bound is {bound}", written, best, safe
    )


def _enough(form: Form, ms: Sequence[BigM], safe: np.ndarray, best: Best) -> np.ndarray:
    """Where no finite M is known to keep every optimum, one that keeps this optimum will do, once it is proven."""
    if best.x is None or not best.is_proven:
        return safe
    needed = np.array([m.needed_at(form, best.x) for m in ms])
    written = np.array([m.written if math.isfinite(m.written) else 0.0 for m in ms])
    return np.where(np.isfinite(safe), safe, np.maximum(written, needed * (1 + ROOM)))


def _shrunk(form: Form, ms: Sequence[BigM], start: np.ndarray, known: Best, work: Work) -> np.ndarray:
    shrinking = Shrinking(form, ms, start, None if known.x is None else form.sense * known.value, work)
    if not shrinking.is_empty():
        shrinking.shrink_ms(work)
    return shrinking.values


def _best_without_ms(form: Form, ms: Sequence[BigM], safe: np.ndarray, written: Best, work: Work) -> Best:
    """A row that an indicator can stand for becomes one, if its safe M is infinite or too large to trust."""
    values = np.where([_is_too_large(form, m, value) for m, value in zip(ms, safe.tolist())], np.inf, safe)
    is_plain = np.bincount([m.row for m in ms], minlength=len(form.rows)) == 1
    is_plain[[row for row in form.quadratic if row >= 0]] = False
    as_indicator = np.array([math.isinf(value) and is_plain[m.row] for m, value in zip(ms, values.tolist())])
    unlimited = with_ms(form, ms, np.where(as_indicator, [m.written for m in ms], values))
    unlimited = with_infinite_m(unlimited, [m.row for m, chosen in zip(ms, as_indicator) if chosen])
    start = None if written.x is None else np.append(written.x, np.full(unlimited.size - form.size, np.nan))
    best = best_of(unlimited, work, start)
    if best.is_unbounded and math.isfinite(written.bound):
        linear, quadratic = objective_terms(unlimited, form.sense)
        side = written.bound - max(1.0, abs(written.bound)) - form.sense * form.constant
        beyond = with_row(unlimited, "a better objective", linear, upper=side, quadratic=quadratic)
        x = best_of(beyond.without_objective(), work).x
        best = best if x is None else best._replace(x=x, value=form.sense * unlimited.value(x))
    if written.x is not None and not is_better(best.value, written.value):
        return best._replace(x=written.x, value=written.value)  # as good, and it needs no more than is written
    return best if best.x is None else best._replace(x=best.x[: form.size])


def _is_too_large(form: Form, m: BigM, value: float) -> bool:
    others = [abs(entry) for column, entry in zip(*form.linear_terms(m.row)) if not form.integer[column]]
    if m.row in form.quadratic:
        others += np.abs(form.quadratic[m.row].v).tolist()
    return math.isfinite(value) and INTEGRALITY * value >= HARMFUL_SLACK * max(others, default=1.0)


def _table(form: Form, ms: Sequence[BigM], finding: _Finding) -> pd.DataFrame:
    x = finding.best.x
    table = pd.DataFrame(
        {
            "row": pd.Series([form.rows[m.row].name for m in ms], dtype=object),
            "binary": pd.Series([form.variables[m.binary].name for m in ms], dtype=object),
            "tight_at": np.array([m.tight_at for m in ms], int),
            "written": np.array([m.written for m in ms], float),
            "needed": np.array([np.nan if x is None else m.needed_at(form, x) for m in ms], float),
            "safe": finding.safe,
        }
    )
    table["slack"] = np.where(np.isfinite(table.written), INTEGRALITY * table.written, 0.0)
    table["too_small"] = bool(finding.cuts_off) & (table.needed > table.written + ROOM * (1 + table.written))
    table["too_large"] = np.array([_is_too_large(form, m, m.written) for m in ms], bool)
    return table
