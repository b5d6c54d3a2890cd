"""Checking a certificate of the solver `switch` against a model's own rows, in exact rational arithmetic."""

import math
from fractions import Fraction

import numpy as np

from ..core.attempt import ModelAttempt
from ..core.run import Run
from ..core.solving.check import conclude
from ..core.stored.numbers import finite_numbers
from ..errors import InputError
from ..files import PathLike, Record
from ..methods.checking.certificate_file import read_certificate
from ..methods.checking.walk import Walk
from ..methods.driver.subject import digest_of
from ..methods.switch.checker import SwitchChecker
from ..solvers import Settings
from ..solvers.base import Outcome, Result, Stop
from ..standard import Form, switches
from ..standard.checks import TOLERANCE, inside_bounds
from .proof import report_bound, report_tree
from .report import Report

KIND = "switch"


def _is_about(record: Record, form: Form) -> bool:
    return switches.unfit(form) is None and record["data"]["sha256"] == digest_of(switches.task_of(form))


def is_made_for(form: Form, path: PathLike) -> bool:
    """Whether `switch` wrote this certificate for a model with exactly these numbers."""
    with read_certificate(path) as record:
        return record["kind"] == KIND and _is_about(record, form)


def _checked_point(report: Report, form: Form, record: Record) -> np.ndarray:
    """A double can seldom meet an equation exactly, so this half of the proof has the tolerance of any solution."""
    x = finite_numbers(record["point"]["x"], 1).reshape(form.size)
    report.violations(form, x)
    x = inside_bounds(form, x)
    report.value = form.value(x)
    report.close("claimed objective", record["objective"], report.value, TOLERANCE, "from the model")
    return x


def _needed(objective: float, gap: float) -> float:
    """The least double that is within the gap of an objective that is minimised."""
    exact = Fraction(objective) - Fraction(gap) * Fraction(max(1.0, abs(objective)))
    return float(exact) if float(exact) >= exact else math.nextafter(float(exact), math.inf)


def _attempt(form: Form, x: np.ndarray | None, bound: float) -> ModelAttempt:
    """The certificate's claim, as if a solver had made it."""
    if x is None:
        outcome = Outcome(Stop.INFEASIBLE, "proven")
        return ModelAttempt.of_model(form, Result("certificate", "", "infeasible", None, None, None, 0.0, [], outcome))
    objective = form.value(x)
    bound = form.sense * min(bound, form.sense * objective)
    outcome = Outcome(Stop.CONVERGED, "proven")
    form.load(x)
    return ModelAttempt.of_model(form, Result("certificate", "", "optimal", x, objective, bound, 0.0, [], outcome))


def check_model_proof(form: Form, path: PathLike, gap: float | None = None) -> Report:
    """Prove the certificate's point optimal, or the model infeasible. If that succeeds, the model holds the point."""
    report = Report()
    run = Run(settings=Settings(gap))
    gap = run.settings.target
    with read_certificate(path) as record:
        if record["kind"] != KIND:
            raise InputError(f"{path} is a certificate of {record['model']}, so it is checked against that problem")
        is_same = _is_about(record, form)
        report.add("same model", is_same, detail="" if is_same else "the certificate is of other rows or numbers")
        x = None if record["point"] is None or not is_same else _checked_point(report, form, record)
        if not report.ok:
            return report
        needed = math.inf if x is None else _needed(form.sense * form.value(x), gap)
        walk = Walk(SwitchChecker(switches.task_of(form), needed)).through(record["tree"])
        report_tree(report, walk)
        if report.ok and x is None:
            report.add("no leaf has a solution", walk.bound == math.inf, detail="exact")
        elif report.ok:
            report_bound(report, record, gap, walk.bound, needed, form.sense)
    if report.ok:
        report.solution = conclude(_attempt(form, x, walk.bound), run)
        claim = "The model has no solution" if x is None else f"No solution is better by more than the gap of {gap:g}"
        report.conclusion = f"{claim}. That holds in exact rational arithmetic."
    return report
