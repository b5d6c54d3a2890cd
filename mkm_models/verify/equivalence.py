"""All formulations and methods of one problem, on all installed solvers, compared in one table."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..api import family_of, solve
from ..blocks import SumLargest
from ..clock import Ending
from ..core.finding import AGREEMENT
from ..core.formulation import Formulation, Mirrored
from ..core.parameters import differences
from ..core.problem import Problem
from ..core.solution import Solution, relative_gap
from ..errors import InputError, SolverError
from ..solvers import SOLVERS, solver_named
from ..standard import Feature, extract
from .block import verify_block
from .report import Report

RELAXATIONS_AGREE = 2e-3  # each stops within a few 1e-4 of its value
TIE = 1e-6  # the default's solution is the reference unless another is better by more


class _Comparison:
    def __init__(self, problem: Problem, time_limit: float, say: Callable[[str], None]) -> None:
        self.problem = problem
        self.time_limit = time_limit
        self.say = say
        self.report = Report()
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
            if solution.ending is Ending.CTRL_C:
                raise KeyboardInterrupt
            return solution
        return None

    def _unproven(self, title: str, solution: Solution, best: float) -> None:
        local = solution.objective is not None and solution.model_bound is None and solution.model is not None
        if local and Feature.NONCONVEX in extract(solution.model).features:
            self.report.skip(title, f"{solution.solver} finds only a local optimum", solution.model_objective)
        elif solution.ending is Ending.FINISHED:
            self.report.add(title, False, solution.status, best, "; ".join(solution.warnings[-1:]))
        else:
            self.report.skip(title, f"no proof in {self.time_limit:g} s", solution.model_objective)

    def method(self, solution: Solution, best: float, floor: float | None) -> None:
        title = f"the method {solution.method}"
        room = AGREEMENT * max(1, abs(best))
        if solution.bound is not None and solution.bound > best + room:
            self.report.add(title, False, solution.bound, best, "its bound is above a checked solution")
        elif solution.objective is not None and floor is not None and solution.objective < floor - room:
            self.report.add(title, False, solution.objective, floor, "its solution is below another's bound")
        elif solution.status == "optimal":
            self.compared += 1
            self.report.add(title, True, solution.objective, best, "the objectives agree")
        else:
            self.report.skip(title, "it gave no proof", solution.objective)

    def agreement(self, formulation: Formulation, solution: Solution, best: float, floor: float | None) -> None:
        """The solver's own value of the model is compared, not the polished answer, which could hide an error."""
        title = f"{formulation.name} on {solution.solver}"
        room = AGREEMENT * max(1, abs(best))
        value = solution.model_objective
        bound = solution.model_bound
        if (not formulation.exact or self.problem.relaxed_on_purpose) and solution.bound is not None:
            self.compared += 1
            raw = bound if formulation.exact else solution.bound
            below = raw is not None and raw <= best + room
            self.report.add(title, below, raw, best, "a relaxation must not exceed the optimum")
        elif value is not None and bound is not None and relative_gap(value, bound) <= AGREEMENT:
            self.compared += 1
            low, high = sorted(
                formulation.to_problem(value + side * AGREEMENT * max(1, abs(value))) for side in (-1, 1)
            )
            fault = None
            if low > best:
                fault = "above a checked solution"
            elif floor is not None and high < floor:
                fault = "below a proven bound"
            elif solution.objective is not None and high < solution.objective - room:
                fault = f"its solution's true objective is {solution.objective:.6g}"
            self.report.add(title, not fault, formulation.to_problem(value), best, fault or "the objectives agree")
        elif bound is not None and not formulation.dual and formulation.to_problem(bound) > best + room:
            self.report.add(title, False, formulation.to_problem(bound), best, "its bound is above a checked solution")
        else:
            self._unproven(title, solution, best)

    def relaxation(self, formulation: Formulation, best: float) -> None:
        title = f"{formulation.name}: relaxation"
        if (found := self.solve(title, self.problem, formulation, relax=True)) is None:
            return
        value = -np.inf if found.status == "unbounded" else found.model_bound
        if value is None:
            self.report.skip(title, f"{found.solver} ended with {found.status}")
        else:
            below = value <= best + AGREEMENT * max(1, abs(best))
            self.report.add(title, below, value, best, "must not exceed the optimum")

    def details(self, formulation: Formulation, solution: Solution, reference: Solution, best: float) -> None:
        if extract(solution.model).discrete:
            self.relaxation(formulation, best)
        if (checks := family_of(self.problem).extras.checks) is not None:
            self.report.checks += checks(self.problem, solution, reference)
        has_block = any(isinstance(block, SumLargest) for block in solution.model.block_data_objects())
        if has_block and solution.model_objective is not None and solution.ending is Ending.FINISHED:
            found = verify_block(solution.model)
            last = (found.failed or found.checks)[-1]
            self.report.add(f"{formulation.name}: Lemma 2 term", found.ok, last.value, last.expected, last.detail)

    def relaxations_agree(self, runs: list[tuple[Formulation, Solution]]) -> None:
        """A family's relaxations that are solved in rounds are ways to one value."""
        converged = [(f.name, s.bound) for f, s in runs if not f.exact and s.bound and s.record.get("converged")]
        if len(converged) > 1:
            names, bounds = zip(*converged)
            self.report.close(
                f"{' and '.join(dict.fromkeys(names))} reach one value", min(bounds), max(bounds), RELAXATIONS_AGREE
            )

    def compare(
        self, default: Solution | None, by_method: list[Solution], runs: list[tuple[Formulation, Solution]]
    ) -> None:
        """Each answer against the best of all, and against the best bound."""
        by_model = [solution for formulation, solution in runs if not isinstance(formulation, Mirrored)]
        solved = [found for found in (default, *by_method, *by_model) if found and found.objective is not None]
        if not solved:
            return
        reference = min(solved, key=lambda solution: (solution.objective or 0) - (TIE if solution is default else 0))
        best = float(reference.objective or 0)
        self.report.value = best
        floor = max((solution.bound for solution in solved if solution.bound is not None), default=None)
        floor_for_models = default.bound if default and default.bound is not None else floor
        for formulation, solution in runs:
            self.agreement(formulation, solution, best, floor_for_models)
        for solution in by_method:
            self.method(solution, best, floor)
        for formulation in {id(formulation): formulation for formulation, _ in runs}.values():
            its_own = [solution for other, solution in runs if other is formulation and solution.method == "model"]
            if its_own:
                proven_first = min(its_own, key=lambda solution: solution.status != "optimal")
                self.details(formulation, proven_first, reference, best)
        self.relaxations_agree(runs)


def _without_model_options(problem: Problem) -> Problem:
    defaults = {name: problem.__dataclass_fields__[name].default for name in problem.model_only}
    return problem.with_parameters(**defaults) if differences(problem, problem.parameters() | defaults) else problem


def verify_problem(
    problem: Problem,
    *,
    formulations: Sequence[str] = (),
    solvers: Sequence[object] = (),
    methods: Sequence[str] = (),
    time_limit: float = 20.0,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Solve a problem in every way, and check that the answers agree.

    Args:
        problem: The problem.
        formulations: By default all.
        solvers: By default each installed one that takes the formulation.
        methods: By default all that give a proof, unless formulations are named.
        time_limit: Seconds for each solve.
        progress: Called with a few words before each solve.

    Returns:
        A report, whose `ok` says whether all checks passed.
    """
    family = family_of(problem)
    with_models = not methods or "model" in methods or formulations or solvers
    chosen = [family.formulation(name) for name in formulations or family.formulations] if with_models else []
    own = [family.method(name).name for name in methods if name != "model"]
    if not methods and not formulations and not solvers:
        own = [name for name, method in family.methods.items() if method.proves]
    backends = [solver_named(name) for name in solvers or SOLVERS]
    work = _Comparison(problem, time_limit, progress or (lambda _: None))
    derived = _without_model_options(problem)  # the user's own M is under test
    default = work.solve("the default method", derived)
    by_method = [work.solve(f"the method {name}", derived, method=name) for name in own]
    runs = []
    for formulation, solver in itertools.product(chosen, backends):
        found = work.solve(f"{formulation.name} on {solver.name}", problem, formulation, solver=solver)
        if found is not None:
            runs.append((formulation, found))
    report = work.report
    refusals = report.checks  # they are listed last
    report.checks = []
    work.compare(default, [solution for solution in by_method if solution is not None], runs)
    if not work.compared:
        report.add("something was compared", False, 0, 1, "no formulation was solved to a proof")
    report.checks += refusals
    return report
