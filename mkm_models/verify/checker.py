"""Checking an answer that was found elsewhere, and turning it into a classifier."""

import numpy as np

from ..api import build, family_of
from ..api.exporting import rebuild
from ..core.attempt import ModelAttempt, SolverAttempt
from ..core.edited.standing import Built, Standing
from ..core.finding import AGREEMENT
from ..core.formulation import Model, decode, is_model
from ..core.problem import Problem
from ..core.run import Run
from ..core.solving.as_given import read_edited
from ..core.solving.check import conclude
from ..data.formats import source
from ..errors import InputError
from ..files import PathLike, read_bytes
from ..limits import DEFAULT_GAP
from ..methods.checking.certificate_file import read_certificate
from ..solvers import Settings
from ..solvers.base import Outcome, Result, Stop
from ..spelling import option
from ..standard import Form, extract
from ..standard.checks import TOLERANCE, inside_bounds
from ..writers.answers import Answer, read_answer
from .model_proof import KIND, check_model_proof, is_made_for
from .proof import check_proof, kind_of
from .report import Report
from .saved import check_saved, is_saved_solution


def _check_answer(form: Form, answer: Answer, who: str, relaxed: bool, built: Built | None) -> Report:
    """A point of a model, against the model and then against the data. A bound that comes with it is no proof."""
    report = Report()
    run = Run()
    room = max(TOLERANCE, answer.precision)
    report.violations(form, answer.x, room)
    x = inside_bounds(form, answer.x)
    value = form.value(x)
    if answer.objective is not None:
        report.close("claimed objective", answer.objective, value, room, "against the model's value at the point")
    elif answer.source:
        report.skip("claimed objective", f"this {answer.source} file claims none", value)
    held = form.point()
    form.load(x)
    result = Result(who, "", "optimal", x, value, None, 0.0, [], Outcome(Stop.CONVERGED, "read"))
    attempt: SolverAttempt
    if built is None or built.edits.any:
        attempt = ModelAttempt.of_model(form, result)
        attempt.hold(x if report.ok else None)
        attempt = attempt if built is None else read_edited(attempt, built, run)
    else:
        attempt = _against_the_data(report, built, form, result, relaxed)
    report.solution = conclude(attempt, run)
    report.value = report.solution.objective
    if not answer.source:
        form.load(held)  # the user's own model is left as it was
    return report


def _against_the_data(report: Report, built: Built, form: Form, result: Result, relaxed: bool) -> SolverAttempt:
    problem = built.problem
    formulation = built.origin.formulation
    value = float(result.objective or 0)
    point = decode(built.block, problem)
    if relaxed or not formulation.exact or formulation.dual:
        report.skip("true objective", "the model is a dual or a relaxation, so its value is only a bound", value)
        point = built.family.models.polish(problem, point, Run())
    else:
        report.feasible(problem, point)
        true = problem.objective(point)
        detail = "recomputed from the data"
        if value > true + DEFAULT_GAP * max(1, abs(true)):
            detail += "; the model's slacks are not tight"
        report.add("true objective", value >= true - AGREEMENT * max(1, abs(true)), value, true, detail)
    attempt = SolverAttempt.by_solver(problem, form, result)
    attempt.formulation = formulation.name
    if report.ok:
        attempt.point = problem.presented(point)
        built.family.models.confirm(problem, attempt, Run())
    return attempt


def _check_model(model: Model, relax: bool) -> Report:
    form = extract(model).relaxed() if relax else extract(model)
    x = form.point()
    if np.isnan(x).any():
        name = form.variables[int(np.isnan(x).argmax())].name
        raise InputError(f"the variable {name} has no value; solve the model, and load its solution, first")
    return _check_answer(form, Answer("", x), "the model's values", relax, Standing.of(form, relax).whole)


def _recorded_formulation(certificate: PathLike) -> str | None:
    with read_certificate(certificate) as record:
        return record.get("formulation")


def _check_switch_proof(
    standing: Standing, certificate: PathLike, solution: PathLike | None, relax: bool, gap: float | None
) -> Report:
    """The proof of a model of ours is about its free form, which is what `switch` was given."""
    if solution is not None or relax:
        raise InputError("a certificate of `switch` holds its own solution, and is about the model with its integers")
    form = standing.meant if is_made_for(standing.meant, certificate) else standing.form
    report = check_model_proof(form, certificate, gap)
    proven = report.solution
    doubts = standing.doubts() if form is standing.form else []
    if proven is not None and doubts and standing.fresh:
        report.add("the model has the problem's optimum", False, detail=doubts[0])
        report.solution = None
        report.conclusion = ""
    elif proven is not None and doubts:
        report.skip("beyond the model as written", doubts[0])
    elif proven is not None and proven.objective is not None and standing.whole is not None:
        run = Run(settings=Settings(gap))
        outcome = Outcome(Stop.CONVERGED, "proven")
        result = Result(
            proven.solver or "", "", "optimal", form.point(), proven.objective, proven.bound, 0, [], outcome
        )
        report.solution = conclude(read_edited(ModelAttempt.of_model(form, result), standing.whole, run), run)
    return report


def check(
    problem: Problem | Model,
    solution: PathLike | None = None,
    *,
    formulation: str | None = None,
    manifest: PathLike | None = None,
    relax: bool = False,
    certificate: PathLike | None = None,
    gap: float | None = None,
) -> Report:
    """Check an answer or a proof that was found elsewhere, or earlier, against the data.

    Args:
        problem: The problem; or a Pyomo model, whose present values are then checked. A model that you changed cannot
            be rebuilt, so give that model itself with a solver's file.
        solution: A solver's solution file, or one that `Solution.save` wrote.
        formulation: That of the exported model, if there is no manifest.
        manifest: The file beside an export, from which its model is rebuilt.
        relax: Whether the export was relaxed, if there is no manifest.
        certificate: A proof that `solve` wrote. One of `switch` is checked against the model in exact arithmetic.
        gap: The gap that it must close, whatever gap it was made for. The default is 1e-4.

    Returns:
        A report. `ok` says whether all checks passed, and `solution` is the answer as a classifier.

    Example:
        ```python
        import mkm_models as mkm

        problem = mkm.problem_of("moons")
        mkm.solve(problem, certificate="proof.json")
        assert mkm.check(problem, certificate="proof.json").ok
        ```
    """
    if gap is not None and certificate is None:
        raise InputError(f"{option('gap')} is for checking a certificate; a solution alone proves no bound")
    if is_model(problem):
        if formulation or manifest:
            raise InputError("a model is checked as it stands; formulation and manifest need a problem")
        if certificate is not None:
            return _check_switch_proof(Standing.of(extract(problem)), certificate, solution, relax, gap)
        if solution is None:
            return _check_model(problem, relax)
        model = problem
        form = extract(model).relaxed() if relax else extract(model)
        return _check_file(form, solution, relax, Standing.of(form, relax).whole)
    family_of(problem)  # refuses anything that is no problem
    if certificate is not None and manifest is not None:
        raise InputError("a manifest is for a solver's solution file; a certificate says itself what it is about")
    if certificate is not None and kind_of(certificate) == KIND:
        model = build(problem, formulation or _recorded_formulation(certificate))
        return _check_switch_proof(Standing.of(extract(model), fresh=True), certificate, solution, relax, gap)
    if certificate is not None:
        if formulation is not None or relax:
            raise InputError(f"{certificate} is the proof of a method, which has no formulation and no relaxation")
        return check_proof(problem, certificate, solution, gap)
    if solution is None:
        raise InputError("there is nothing to check: give a solution file, a certificate, or a solved model")
    if manifest is not None:
        form, relax = rebuild(manifest, problem, formulation)
    if is_saved_solution(solution):
        return check_saved(problem, solution, formulation)
    if manifest is None:
        form = extract(build(problem, formulation))
        form = form.relaxed() if relax else form
    return _check_file(form, solution, relax, Standing.of(form, relax, fresh=True).whole)


def _check_file(form: Form, path: PathLike, relaxed: bool, built: Built | None) -> Report:
    try:
        answer = read_answer(source.decode(read_bytes(path), []), form)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return _check_answer(form, answer, f"{answer.source} file", relaxed, built)
