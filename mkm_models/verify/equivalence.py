"""All formulations of one problem on all installed solvers, compared in one table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..blocks import SumLargest
from ..errors import InputError, SolverError
from ..formulations import Formulation, formulation_named
from ..formulations import formulations as formulations_of
from ..formulations.semi import big_m
from ..methods import solve
from ..problems import MMC, SMKM, Problem, SemiSupervised
from ..solution import Solution
from ..solvers import SOLVERS, solver_named
from .block import verify_block
from .report import Report

TOLERANCE = 3e-4  # two gaps of 1e-4, and the solvers' feasibility tolerances


class _Comparison:
    def __init__(self, problem: Problem, time_limit: float, say: Callable[[str], None]) -> None:
        self.problem, self.time_limit, self.say = problem, time_limit, say
        self.report = Report()
        self.runs: list[tuple[Formulation, Solution]] = []
        self.compared = 0

    def solve(self, title: str, problem: Problem, *arguments: Any, **options: Any) -> Solution | None:
        self.say(title)
        try:
            solution = solve(problem, *arguments, time_limit=self.time_limit, **options)
        except InputError as error:
            self.report.skip(title, str(error).split(". ")[0])
        except SolverError as error:
            self.report.add(title, False, detail=str(error))
        else:
            if "stopped by Ctrl-C" in solution.warnings:
                raise KeyboardInterrupt
            return solution
        return None

    def agreement(self, formulation: Formulation, solution: Solution, best: float, floor: float | None) -> None:
        """The solver's own value of the model is compared, not the polished answer, which could hide an error."""
        title, room = f"{formulation.name} on {solution.solver}", TOLERANCE * max(1, abs(best))
        value, bound = solution.model_objective, solution.model_bound
        relaxation = not formulation.exact or (isinstance(self.problem, MMC) and bool(self.problem.without))
        if relaxation and solution.bound is not None:
            self.compared += 1
            raw = solution.bound if not formulation.exact and formulation.name in ("sdp", "cuts") else bound
            self.report.add(
                title, raw is not None and raw <= best + room, raw, best, "a relaxation must not exceed the optimum"
            )
        elif value is not None and bound is not None and abs(value - bound) <= TOLERANCE * max(1, abs(value)):
            self.compared += 1
            ends = [formulation.value(value + side * TOLERANCE * max(1, abs(value))) for side in (-1, 1)]
            above, below = min(ends) > best, floor is not None and max(ends) < floor
            detail = "above a checked solution" * above + "below a proven bound" * below
            if not detail and solution.objective is not None and max(ends) < solution.objective - room:
                detail = f"its solution's true objective is {solution.objective:.6g}"
            self.report.add(title, not detail, formulation.value(value), best, detail or "the objectives agree")
        elif bound is not None and not formulation.dual and formulation.value(bound) > best + room:
            self.report.add(title, False, formulation.value(bound), best, "its bound is above a checked solution")
        elif any("stopped" in warning or "converge" in warning for warning in solution.warnings):
            self.report.skip(title, f"no proof in {self.time_limit:g} s", value)
        else:
            self.report.add(title, False, solution.status, best, "; ".join(solution.warnings[-1:]))

    def relaxation(self, formulation: Formulation, best: float) -> None:
        title = f"{formulation.name}: relaxation"
        if (found := self.solve(title, self.problem, formulation, relax=True)) is None:
            return
        value = -np.inf if found.status == "unbounded" else found.model_bound
        if value is None:
            self.report.skip(title, f"{found.solver} ended with {found.status}")
        else:
            self.report.add(
                title, value <= best + TOLERANCE * max(1, abs(best)), value, best, "must not exceed the optimum"
            )

    def lemma(self, formulation: Formulation, solution: Solution) -> None:
        if any(isinstance(block, SumLargest) for block in solution.model.block_data_objects()):
            found = verify_block(solution.model)
            last = (found.failed or found.checks)[-1]
            self.report.add(f"{formulation.name}: Lemma 2 term", found.ok, last.value, last.expected, last.detail)

    def mirror(self, literal: Solution, reference: Solution) -> None:
        assert literal.classifier and reference.classifier
        printed, right = (solution.classifier(self.problem.data.x) for solution in (literal, reference))  # type: ignore[misc]
        clear = np.abs(right) > 1e-2 * np.abs(right).max()
        if not clear.any():
            self.report.skip("literal mirrors the predictions", "the optimum is zero, which has no mirror image")
        else:
            share = float((printed[clear] * right[clear] < 0).mean())
            self.report.add("literal mirrors the predictions", share == 1, share, 1.0, "share of opposite labels")

    def printed(self, solution: Solution) -> None:
        problem, m = self.problem, solution.model
        assert isinstance(problem, SMKM) and solution.objective is not None
        value = pyo.value(sum(m.eta.values()) + problem.c * m.worst.total)
        expected = solution.objective + problem.c * problem.k * m.M.value
        close = abs(value - expected) <= TOLERANCE * max(1, abs(solution.objective))
        self.report.add("Eq. 23 as printed is ours + C K M", close, value, expected, f"M = {m.M.value:.6g}")

    def big_m(self, formulation: Formulation, solution: Solution, reference: Solution, best: float) -> None:
        """Against the M that the best solution needs: 2|f_j| for SMKM, 1 + |f_j| for the S3VM."""
        problem = self.problem
        assert isinstance(problem, SemiSupervised) and formulation.big_m and reference.point is not None
        bounds, size = solution.model.origin.bounds, np.abs(problem.margins(reference.point)[1])
        used, needed = big_m(problem, bounds, formulation.big_m), problem.valid_m(replace(bounds, low=-size, high=size))
        at = int((needed / used).argmax())
        cut = (solution.model_bound or -np.inf) > best + TOLERANCE * max(1, abs(best))
        tight = needed[at] >= used[at] * (1 - 1e-6)
        detail = (
            "M cuts off the optimum" if cut else "M is tight at the optimum" if tight else "M is slack at the optimum"
        )
        self.report.add(f"{formulation.name}: big-M", not cut, float(used[at]), float(needed[at]), detail)

    def details(self, formulation: Formulation, solution: Solution, reference: Solution, best: float) -> None:
        if "MI" in solution.record.get("class", "") or formulation.name == "sos1":
            self.relaxation(formulation, best)
        if formulation.big_m and reference.point is not None:
            self.big_m(formulation, solution, reference, best)
        if solution.model_objective is None or any("stopped" in warning for warning in solution.warnings):
            return
        self.lemma(formulation, solution)
        if formulation.mirrored and reference.classifier and reference.formulation != formulation.name:
            self.mirror(solution, reference)
        if isinstance(self.problem, SMKM) and formulation.name == "paper":
            self.printed(solution)


def verify_problem(
    problem: Problem,
    *,
    formulations: Sequence[str] = (),
    solvers: Sequence[str] = (),
    time_limit: float = 20.0,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Solve every formulation on every installed solver that takes it, each for at most `time_limit` seconds."""
    chosen = [formulation_named(problem.name, name) for name in formulations or formulations_of(problem.name)]
    names = [solver_named(name).name for name in solvers or SOLVERS]
    work = _Comparison(problem, time_limit, progress or (lambda _: None))
    report, free = work.report, problem
    if isinstance(problem, SemiSupervised) and problem.bounded:
        free = replace(problem, big_m=None)  # type: ignore[call-arg]
    default = work.solve("the default route", free)
    for formulation in chosen:
        for name in names:
            if (found := work.solve(f"{formulation.name} on {name}", problem, formulation, solver=name)) is not None:
                work.runs.append((formulation, found))
    report.checks, skipped = [], report.checks
    solved = [s for s in [default, *(s for f, s in work.runs if not f.mirrored)] if s and s.objective is not None]
    if solved:
        reference = min(solved, key=lambda s: (s.objective or 0) - 1e-6 * (s is default))
        report.value = best = float(reference.objective or 0)
        floor = max((s.bound for s in solved if s.bound is not None), default=None)
        floor = default.bound if default and default.bound is not None else floor
        for formulation, solution in work.runs:
            work.agreement(formulation, solution, best, floor)
        for formulation in chosen:
            mine = [solution for other, solution in work.runs if other is formulation and solution.model is not None]
            if mine:
                work.details(formulation, min(mine, key=lambda s: s.status != "optimal"), reference, best)
        relaxed = [s.bound for f, s in work.runs if f.name in ("sdp", "cuts") and s.bound and s.record.get("converged")]
        if len(relaxed) > 1:
            report.close("sdp and cuts reach one value", min(relaxed), max(relaxed), 2e-3)
    if not work.compared:
        report.add("something was compared", False, 0, 1, "no formulation was solved to a proof")
    report.checks += skipped
    return report
