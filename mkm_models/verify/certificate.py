"""Optimality certificates for Eq. 11, 12 and 14, checked in rational arithmetic against the Pyomo models as built."""

import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..errors import InputError
from ..files import PathLike, stored, to_json, write
from ..standard import Form, extract
from . import lemma_models
from .report import Report

VERSION = 1
SCOPE = "An exact certificate proves this instance, not the lemmas for every vector."


def checked_input(values: Sequence[float], k: Any) -> tuple[list[float], int]:
    try:
        floats = [float(value) for value in values]
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the values must be numbers: {error}") from None
    if not floats or not all(abs(value) < 1e300 for value in floats):
        raise InputError("the values must be one or more finite numbers below 1e300")
    if not isinstance(k, numbers.Integral) or not 1 <= int(k) <= len(floats):
        raise InputError(f"K must be a whole number from 1 to {len(floats)}, the number of values; got {k}")
    return floats, int(k)


def _optimality(report: Report, title: str, form: Form, x: list[Fraction], y: list[Fraction], value: Fraction) -> None:
    """That x is optimal for the LP `form` with the row multipliers y, and has this value. No tolerance anywhere."""
    if (len(x), len(y)) != (form.size, len(form.rows)) or form.features:
        report.add(f"{title}: shape", False, detail="the model's variables and rows are not the certificate's")
        return
    reduced = [Fraction(cost) for cost in form.cost.tolist()]
    primal = Fraction(form.constant) + sum(cost * at for cost, at in zip(reduced, x))
    items = []  # (component, its activity, its multiplier, its two bounds), for the rows and then the variables
    for row, multiplier in enumerate(y):
        activity = Fraction(0)
        for column, coefficient in zip(*form.linear_terms(row)):
            activity += Fraction(coefficient) * x[column]
            reduced[column] -= Fraction(coefficient) * multiplier
        items.append((form.rows[row], activity, multiplier, float(form.row_lower[row]), float(form.row_upper[row])))
    items += zip(form.variables, x, reduced, form.lower.tolist(), form.upper.tolist())
    broken: dict[str, list[Any]] = {"primal feasibility": [], "dual feasibility": [], "complementary slackness": []}
    dual = Fraction(form.constant)
    for component, activity, multiplier, lower, upper in items:
        if not lower <= activity <= upper:
            broken["primal feasibility"].append(component)
        if multiplier:
            side = lower if form.sense * multiplier > 0 else upper
            if math.isinf(side):
                broken["dual feasibility"].append(component)
                continue
            dual += multiplier * Fraction(side)
            if activity != side:
                broken["complementary slackness"].append(component)
    for name, components in broken.items():
        detail = f"fails at {components[0].name}" if components else "exact"
        report.add(f"{title}: {name}", not components, len(components), 0, detail)
    detail = "exact" if primal == dual == value else f"the dual value is {float(dual):.17g}"
    report.add(f"{title}: equal values", primal == dual == value, float(primal), float(value), detail)


def _rational(text: Any) -> Fraction:
    if (
        not re.fullmatch(r"-?\d{1,700}(/\d{1,700}|\.\d{1,700})?", str(text))
        or abs(value := Fraction(str(text))) > 1e306
    ):
        raise ValueError(f"{str(text)[:40]!r} is not a fraction")
    return value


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
        s, chosen = exact[largest[-1]], set(largest)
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
            values, z, u = ([_rational(item) for item in record[name]] for name in ("values", "z", "u"))
            return cls(values, record["k"], z, _rational(record["s"]), u, _rational(record["theta"]))
