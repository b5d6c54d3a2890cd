"""Optimality certificates for Eq. 11, 12 and 14, checked in rational arithmetic against the Pyomo models as built."""

import math
import numbers
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..errors import InputError
from ..files import PathLike, stored, to_json, write
from ..standard import Form, extract
from . import lemma_models
from .report import Report

VERSION = 1
LARGEST_VALUE = 1e300
LARGEST_SUM = 1e306
FRACTION = re.compile(r"-?\d{1,700}(/\d{1,700}|\.\d{1,700})?")  # any sum of doubles has fewer digits
SHOWN_CHARACTERS = 40
SCOPE = "An exact certificate proves this instance, not the lemmas for every vector."


def checked_input(values: Sequence[float], k: object) -> tuple[list[float], int]:
    try:
        floats = [float(value) for value in values]
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the values must be numbers: {error}") from None
    if not floats or not all(abs(value) < LARGEST_VALUE for value in floats):
        raise InputError("the values must be one or more finite numbers below 1e300")
    if not isinstance(k, numbers.Integral) or not 1 <= int(k) <= len(floats):
        raise InputError(f"K must be a whole number from 1 to {len(floats)}, the number of values; got {k}")
    return floats, int(k)


class _Bounded(NamedTuple):
    """A row or a variable of an LP, at a primal and a dual point."""

    name: str
    activity: Fraction
    multiplier: Fraction  # for a variable, its reduced cost
    lower: float
    upper: float


def _rows_and_variables(form: Form, x: list[Fraction], y: list[Fraction]) -> Iterator[_Bounded]:
    reduced_costs = [Fraction(cost) for cost in form.cost.tolist()]
    for row, (lower, upper) in enumerate(form.sides()):
        activity = Fraction(0)
        for column, coefficient in zip(*form.linear_terms(row)):
            activity += Fraction(coefficient) * x[column]
            reduced_costs[column] -= Fraction(coefficient) * y[row]
        yield _Bounded(form.rows[row].name, activity, y[row], lower, upper)
    for column, variable in enumerate(form.variables):
        bounds = float(form.lower[column]), float(form.upper[column])
        yield _Bounded(variable.name, x[column], reduced_costs[column], *bounds)


def _optimality(report: Report, title: str, form: Form, x: list[Fraction], y: list[Fraction], value: Fraction) -> None:
    """That x is optimal for the LP `form` with the row multipliers y, and has this value. No tolerance anywhere."""
    if (len(x), len(y)) != (form.size, len(form.rows)) or form.features:
        report.add(f"{title}: shape", False, detail="the model's variables and rows are not the certificate's")
        return
    primal = Fraction(form.constant) + sum(Fraction(cost) * at for cost, at in zip(form.cost.tolist(), x))
    dual = Fraction(form.constant)
    broken: dict[str, list[str]] = {"primal feasibility": [], "dual feasibility": [], "complementary slackness": []}
    for item in _rows_and_variables(form, x, y):
        if not item.lower <= item.activity <= item.upper:
            broken["primal feasibility"].append(item.name)
        if item.multiplier == 0:
            continue
        side = item.lower if form.sense * item.multiplier > 0 else item.upper
        if math.isinf(side):
            broken["dual feasibility"].append(item.name)
            continue
        dual += item.multiplier * Fraction(side)
        if item.activity != side:
            broken["complementary slackness"].append(item.name)
    for condition, names in broken.items():
        report.add(f"{title}: {condition}", not names, len(names), 0, f"fails at {names[0]}" if names else "exact")
    are_equal = primal == dual == value
    detail = "exact" if are_equal else f"the dual value is {float(dual):.17g}"
    report.add(f"{title}: equal values", are_equal, float(primal), float(value), detail)


def _rational(saved: object) -> Fraction:
    text = str(saved)
    if not FRACTION.fullmatch(text) or abs(Fraction(text)) > LARGEST_SUM:
        raise ValueError(f"{text[:SHOWN_CHARACTERS]!r} is not a fraction")
    return Fraction(text)


@dataclass(frozen=True)
class Certificate:
    """z solves Eq. 11 and (s, u) solves Eq. 12, both with the value `theta`. The values are exact doubles.

    Attributes:
        values: The vector, as exact fractions.
        k: How many of its largest entries are summed.
        z: 1 at those entries, and 0 at the others.
        s: The K-th largest entry.
        u: Each entry's excess over s.
        theta: Their sum.
    """

    values: list[Fraction]
    k: int
    z: list[Fraction]
    s: Fraction
    u: list[Fraction]
    theta: Fraction

    @classmethod
    def of(cls, values: Sequence[float], k: int) -> "Certificate":
        """The certificate for the sum of the `k` largest of `values`."""
        floats, k = checked_input(values, k)
        exact = [Fraction(value) for value in floats]
        largest = sorted(range(len(floats)), key=floats.__getitem__, reverse=True)[:k]
        s = exact[largest[-1]]
        chosen = set(largest)
        z = [Fraction(n in chosen) for n in range(len(exact))]
        u = [max(value - s, Fraction(0)) for value in exact]
        return cls(exact, k, z, s, u, sum((exact[n] for n in largest), Fraction(0)))

    def verify(self) -> Report:
        """Check the certificate with no solver."""
        floats, k = checked_input([float(value) for value in self.values], self.k)
        report = Report(value=float(self.theta), conclusion=SCOPE)
        by_sorting = sum(sorted(self.values, reverse=True)[:k])
        same = self.theta == by_sorting and floats == self.values
        report.add("exact sum by sorting", same, float(self.theta), float(by_sorting), "exact" if same else "")
        _optimality(report, "Eq. 11", extract(lemma_models.eq11(floats, k)), self.z, [self.s], self.theta)
        for title, build in (("Eq. 12", lemma_models.eq12), ("Eq. 14", lemma_models.eq14)):
            _optimality(report, title, extract(build(floats, k)), [self.s, *self.u], self.z, self.theta)
        return report

    def save(self, path: PathLike) -> None:
        """Write it to `path` as JSON."""
        record = {name: [*map(str, v)] if isinstance(v, list) else str(v) for name, v in vars(self).items()}
        write(path, to_json({"format": "mkm-certificate", "version": VERSION, **record, "k": self.k}))

    @classmethod
    def load(cls, path: PathLike) -> "Certificate":
        """The certificate that `save` wrote to `path`."""
        with stored(path, "certificate", VERSION) as record:
            values = [*map(_rational, record["values"])]
            z = [*map(_rational, record["z"])]
            u = [*map(_rational, record["u"])]
            return cls(values, record["k"], z, _rational(record["s"]), u, _rational(record["theta"]))
