"""Θ_K five ways, on one vector or on a seeded suite."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .. import solvers
from ..api import export
from ..core.formulation import Model
from ..data.dataset import generator
from ..errors import InputError
from ..files import PathLike, make_folder
from ..spelling import option
from ..standard import extract
from . import lemma_models
from .certificate import SCOPE, Certificate, checked_input
from .report import Report

MOST_TERMS = 2_000_000  # in all of Eq. 10's subsets together
SOLVER_ERROR = 1e-6  # a solver's error, in units of the largest |entry| times K
BELOW = 1e-3  # how far under Θ_K, in the same units, Eq. 16 must be infeasible


class _Numerical:
    """The checks that run a solver. It sees the vector scaled by a power of two, which is exact, to a size near 1."""

    def __init__(self, report: Report, values: list[float], k: int, solver: str | None) -> None:
        self.report = report
        self.k = k
        self.solver = solver
        self.proven = report.ok
        self.exponent = math.frexp(max(map(abs, values)))[1]
        self.values = [math.ldexp(value, -self.exponent) for value in values]
        self.theta = math.fsum(sorted(self.values)[-k:])

    def _run(self, model: Model) -> solvers.Result:
        return solvers.run(extract(model), self.solver)

    def _add(self, name: str, result: solvers.Result, value: float | None, error: float | None = None) -> None:
        error = math.inf if value is None else max(abs(value - self.theta), error or 0)
        ok = error <= SOLVER_ERROR * self.k
        shown = None if value is None else math.ldexp(value, self.exponent)
        detail = f"{result.solver}: " + (result.status if value is None else f"rounding error {error:.0e}")
        if not ok:
            blame = "the exact certificate holds, so the solver is at fault" if self.proven else "the model is wrong"
            detail = f"{result.solver}: {result.status}; {blame}"
        self.report.add(name, ok, shown, math.ldexp(self.theta, self.exponent), detail)

    def optima(self) -> None:
        models = {
            "Eq. 11's LP": lemma_models.eq11,
            "Eq. 12's dual": lemma_models.eq12,
            "Eq. 14's block": lemma_models.eq14,
        }
        for name, build in models.items():
            result = self._run(build(self.values, self.k))
            self._add(name, result, result.objective if result.status == "optimal" else None)
            if build is not lemma_models.eq12:
                continue
            name = "Eq. 12's multipliers solve Eq. 11"
            z = result.outcome.duals
            if z is None or result.x is None:
                self.report.skip(name, f"{result.solver} gave no multipliers; the exact certificate shows this instead")
            else:
                self._add(name, result, float(z @ self.values), max(-z.min(), z.max() - 1, abs(z.sum() - self.k)))

    def both_sides(self) -> None:
        sides = {
            "feasible at Theta_K": self.theta + math.ulp(self.k),
            "infeasible just below": self.theta - BELOW * self.k,
        }
        for name, alpha in sides.items():
            result = self._run(lemma_models.eq16(self.values, self.k, alpha))
            found = "feasible" if result.x is not None else result.status
            expected = name.split()[0]
            detail = f"{result.solver}: alpha = {math.ldexp(alpha, self.exponent):.9g}"
            if found == "unknown":
                detail += "; the solver reached no verdict, which says nothing against the lemma"
            self.report.add(f"Eq. 16 {name}", found == expected, found, expected, detail)


def _verify(values: Sequence[float], k: int | None, solver: str | None) -> Report:
    floats, k = checked_input(values, k)
    exact = Certificate.of(floats, k).verify()
    report = Report(value=exact.value, conclusion=SCOPE)
    by_sorting = math.fsum(sorted(floats)[-k:])
    report.add("sorting", by_sorting == exact.value, by_sorting, exact.value)
    count = math.comb(len(floats), k)
    if count * k <= MOST_TERMS:
        by_subsets = max(map(math.fsum, itertools.combinations(floats, k)))
        report.add("Eq. 10's subsets", by_subsets == exact.value, by_subsets, exact.value, f"{count:,} subsets")
    else:
        report.skip("Eq. 10's subsets", f"C({len(floats)}, {k}) is too many")
    report.checks += exact.checks
    numerical = _Numerical(report, floats, k, solver)
    numerical.optima()
    numerical.both_sides()
    return report


def suite(seed: int = 0) -> Iterator[tuple[str, list[float], int]]:
    """Named vectors with their K, aimed at where the lemmas' solutions are not unique or rounding bites."""
    rng = generator(seed)
    cases: dict[str, tuple[np.ndarray, int]] = {
        "random": (rng.normal(size=12), 5),
        "ties": (rng.integers(0, 3, 10), 4),
        "all equal": (np.full(6, rng.normal()), 3),
        "all zero": (np.zeros(4), 2),
        "all negative": (-rng.uniform(1, 9, 8), 3),
        "K = 1": (rng.normal(size=7), 1),
        "K = N": (rng.normal(size=7), 7),
        "N = 1": (rng.normal(size=1), 1),
        **{f"magnitude 1e{power}": (rng.normal(size=9) * 10.0**power, 4) for power in (-9, -3, 3, 9)},
        "magnitudes 1e-9 to 1e9": (rng.normal(size=7) * np.logspace(-9, 9, 7), 3),
    }
    return ((name, [float(value) for value in values], k) for name, (values, k) in cases.items())


def verify_lemmas(
    values: Sequence[float] | None = None, k: int | None = None, *, solver: str | None = None, seed: int = 0
) -> Report:
    """Check Lemmas 1 and 2 of Dong et al., by sorting, by solving their linear programs, and in exact fractions.

    Args:
        values: A vector. Without one, a seeded suite of vectors is checked.
        k: How many of its largest entries are summed.
        solver: For the linear programs.
        seed: That of the suite.

    Returns:
        A report, whose `ok` says whether all checks passed.
    """
    if values is not None:
        return _verify(values, k, solver)
    if k is not None:
        raise InputError(f"{option('k')} needs {option('values')}")
    report = Report(conclusion="The exact certificates prove these instances, not the lemmas for every vector.")
    for name, vector, size in suite(seed):
        one = _verify(vector, size, solver)
        skipped = "".join(
            f"; skipped: {check.name} ({check.detail.split(';')[0]})" for check in one.checks if check.ok is None
        )
        passed = f"{sum(check.ok is True for check in one.checks)} checks{skipped}"
        failures = "; ".join(f"{check.name} ({check.detail})" for check in one.failed)
        report.add(name, one.ok, one.value, math.fsum(sorted(vector)[-size:]), failures or passed)
    return report


def export_lemmas(values: Sequence[float], k: int, folder: PathLike, suffix: str = ".lp") -> list[Path]:
    """Write the LPs of Eq. 11, 12, 14 and 16 for this vector."""
    floats, k = checked_input(values, k)
    models = [build(floats, k) for build in (lemma_models.eq11, lemma_models.eq12, lemma_models.eq14)]
    models.append(lemma_models.eq16(floats, k, math.fsum(sorted(floats)[-k:])))
    return [path for model in models for path in export(model, make_folder(folder) / f"{model.name}{suffix}")]
