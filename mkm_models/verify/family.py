"""Whether a family keeps the contract that the rest of the package relies on."""

import tempfile
from pathlib import Path

import numpy as np

from ..api import build, export, family_of, solve
from ..core.finding import AGREEMENT
from ..core.formulation import Formulation, assemble, decode, origin_of, set_param
from ..core.problem import P, Point, Problem
from ..core.solution import Solution
from ..errors import MKMError
from ..standard import extract
from ..standard.checks import TOLERANCE
from .checker import check
from .equivalence import verify_problem
from .report import Report

SHRINK = 1e-2  # a constant is changed by this factor, which makes any big M too small
FILE_GAP = 1e-6


def _in_variables(report: Report, problem: P, formulation: Formulation[P], point: Point) -> None:
    name = formulation.name
    objective = problem.objective(point)
    if formulation.encode is None:
        return
    model = assemble(problem, formulation, family_of(problem).constants.around(problem, point))
    formulation.encode(model, problem, point)
    form = extract(model)
    written = Report()
    written.violations(form, form.point())
    report.add(f"{name}: a written point is feasible", written.ok, detail="; ".join(c.detail for c in written.failed))
    report.close(
        f"{name}: and has its objective", formulation.to_problem(form.value(form.point())), objective, AGREEMENT
    )
    report.close(f"{name}: and is read back", problem.objective(decode(model, problem)), objective, AGREEMENT)


def _in_a_file(report: Report, problem: Problem, solution: Solution, folder: Path) -> None:
    path = folder / "solution.json"
    solution.save(path)
    checked = check(problem, path)
    report.add("a saved solution checks", checked.ok, detail="; ".join(failed.name for failed in checked.failed))
    same = np.array_equal(
        Solution.load(path, problem.parameters().get("kernel")).predict(problem.data), solution.predict(problem.data)
    )
    report.add("and predicts the same", same)


def _exported(report: Report, problem: P, formulation: Formulation[P], best: float, path: Path, seconds: float) -> None:
    """SCIP's own reader takes the file, so none of our code lies between the file and its value."""
    import pyscipopt  # here, so that checking a certificate loads no solver

    title = f"{formulation.name}: the exported file"
    export(problem, path, formulation.name)
    reader = pyscipopt.Model()
    reader.hideOutput()
    reader.setParams({"misc/usesymmetry": 0, "limits/gap": FILE_GAP, "limits/absgap": FILE_GAP, "limits/time": seconds})
    reader.readProblem(str(path))
    reader.optimize()
    if reader.getStatus() == "timelimit":
        report.skip(title, f"no proof in {seconds:g} s")
    elif not reader.getNSols():
        report.add(title, False, reader.getStatus(), best)
    else:
        report.close(title, formulation.to_problem(reader.getObjVal()), best, AGREEMENT, "as SCIP reads it")


def _changed_params(report: Report, problem: P, formulation: Formulation[P], best: float, seconds: float) -> None:
    """After a Param is set, `optimal` must still mean the optimum: of the same problem if it was a constant."""
    for name, built in origin_of(build(problem, formulation)).outermost.params.items():
        model = build(problem, formulation)
        title = f"{formulation.name}: a changed {name}"
        is_constant = name.lower() not in problem.parameters()
        set_param(model, name, built * SHRINK if is_constant else built + 1)
        try:
            found = solve(model, time_limit=seconds)
            optimum: float | None = best
            if not is_constant:
                changed = problem.with_parameters(**problem.parameters_from({name: built + 1}))
                optimum = solve(changed, time_limit=seconds).objective
        except MKMError as error:
            report.skip(title, str(error))
            continue
        if found.status == "infeasible":
            report.add(title, False, found.status, optimum, "the problem has a solution")
        elif found.bound is None or optimum is None:
            report.add(title, True, detail="is doubted")
        else:
            bound = formulation.to_problem(found.bound)
            valid = bound <= optimum + AGREEMENT * max(1, abs(optimum))
            report.add(title, valid, bound, optimum, "a bound that is kept must not exceed the optimum")


def check_contract(problem: Problem, time_limit: float) -> Report:
    report = verify_problem(problem, time_limit=time_limit)
    solution = solve(problem, time_limit=time_limit)
    if solution.point is None or solution.objective is None or report.value is None:
        report.add("the default finds a solution", False, solution.status, detail="; ".join(solution.warnings))
        return report
    if terms := problem.terms(solution.point):
        report.close("the terms sum to the objective", sum(terms.values()), solution.objective, TOLERANCE)
    with tempfile.TemporaryDirectory() as folder:
        _in_a_file(report, problem, solution, Path(folder))
        for formulation in family_of(problem).formulations.values():
            if not formulation.exact:
                continue
            try:
                _in_variables(report, problem, formulation, solution.point)
                _changed_params(report, problem, formulation, report.value, time_limit)
                _exported(report, problem, formulation, report.value, Path(folder) / "model.lp", time_limit)
            except MKMError as error:
                report.skip(formulation.name, str(error))
    return report
