"""`SolverFactory("mkm")`: `mkm_models.solve` in a plain Pyomo script. Importing this module registers it."""

import inspect
import logging
import math
import shlex
from collections.abc import Mapping
from typing import Self

import pyomo.environ as pyo
from pyomo.common.collections import Bunch
from pyomo.core.expr.symbol_map import SymbolMap
from pyomo.gdp import Disjunct
from pyomo.opt import SolutionStatus, SolverResults, SolverStatus, TerminationCondition

from . import api
from ._version import __version__
from .clock import Ending
from .core.formulation import Model, is_model
from .core.solution import Solution
from .errors import InputError
from .solvers.base import typed

_LOGGER = logging.getLogger("pyomo.solvers")
_KEYWORDS_OF_SOLVE = set(inspect.signature(api.solve).parameters) - {"target"}
_PYOMOS_WORDS = {"tee": "log", "timelimit": "time_limit", "warmstart": "start"}
# These are about the files that other interfaces write for their solver, and change no answer.
_ABOUT_FILES = {"keepfiles", "symbolic_solver_labels", "solver_io", "report_timing"}
_BLOCKS = (pyo.Block, Disjunct)


def _termination(solution: Solution, node_limit: object) -> tuple[SolverStatus, TerminationCondition]:
    """`optimal` stands for a checked point within the gap of a valid bound, and for nothing else."""
    if solution.status == "optimal":
        return SolverStatus.ok, TerminationCondition.optimal
    if solution.status in ("infeasible", "unbounded"):
        return SolverStatus.warning, TerminationCondition(solution.status)
    if solution.ending is Ending.TIME_LIMIT:
        return SolverStatus.aborted, TerminationCondition.maxTimeLimit
    if solution.ending is Ending.CTRL_C:
        return SolverStatus.aborted, TerminationCondition.userInterrupt
    if isinstance(node_limit, int) and (solution.nodes or 0) >= node_limit:
        return SolverStatus.aborted, TerminationCondition.maxEvaluations  # as Pyomo has it for other solvers
    if solution.status == "feasible":
        return SolverStatus.warning, TerminationCondition.feasible
    return SolverStatus.unknown, TerminationCondition.unknown


def _describe_problem(results: SolverResults, model: Model, solution: Solution) -> None:
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    sense = objectives[0].sense if objectives else pyo.minimize
    worst = math.inf if sense == pyo.minimize else -math.inf
    reached = worst if solution.objective is None else solution.objective
    proven = -worst if solution.bound is None else solution.bound
    results.problem.name = model.name
    results.problem.sense = sense
    results.problem.lower_bound = proven if sense == pyo.minimize else reached
    results.problem.upper_bound = reached if sense == pyo.minimize else proven
    results.problem.number_of_objectives = len(objectives)
    results.problem.number_of_variables = model.nvariables()
    results.problem.number_of_constraints = model.nconstraints()


def _describe_solver(results: SolverResults, solution: Solution, node_limit: object) -> None:
    status, condition = _termination(solution, node_limit)
    results.solver.name = f"mkm ({solution.solver})"
    results.solver.status = status
    results.solver.termination_condition = condition
    results.solver.message = "; ".join([solution.status, *solution.warnings])
    results.solver.wallclock_time = solution.seconds["total"]
    results.solver.time = solution.seconds["total"]
    if solution.nodes is not None:
        results.solver.statistics.branch_and_bound.number_of_bounded_subproblems = solution.nodes


def _add_point(results: SolverResults, model: Model, variables: list[pyo.Var], solution: Solution) -> None:
    """What the variables hold, as `model.solutions.load_from` takes it."""
    symbols = SymbolMap()
    point = results.solution.add()
    point.status = SolutionStatus.optimal if solution.status == "optimal" else SolutionStatus.feasible
    point.gap = solution.gap

    def symbol(component: pyo.Component) -> str:
        return symbols.getSymbol(component, lambda named: named.name)

    for variable in variables:
        if variable.value is not None and not variable.fixed:
            point.variable[symbol(variable)] = {"Value": variable.value}
    for objective in model.component_data_objects(pyo.Objective, active=True):
        point.objective[symbol(objective)] = {"Value": solution.objective}
    if solution.duals is not None:
        for row in model.component_data_objects(pyo.Constraint, active=True):
            if row.name in solution.duals:
                point.constraint[symbol(row)] = {"Dual": solution.duals[row.name]}
    results._smap = symbols


def _load(model: Model, results: SolverResults) -> None:
    """As Pyomo's own interfaces leave things: the point is in the model, and not in the results."""
    status = results.solver.status
    results.solver.status = SolverStatus.ok  # or Pyomo would repeat what our warnings have said
    model.solutions.load_from(results)
    results.solver.status = status
    results.solution.clear()


@pyo.SolverFactory.register("mkm", doc="mkm-models: chooses a solver for the model, and checks its answer")
class MKMSolver:
    """A solver in the manner of Pyomo's own.

    An option that is a keyword of `mkm_models.solve`, such as `solver`, `gap` or `certificate`, is passed to it. Any
    other goes on to the solver that runs, which refuses one that it does not know.

    Attributes:
        options: Those for every call of `solve`.
        solution: The `Solution` of the last call.
    """

    name = "mkm"

    def __init__(self, options: Mapping[str, object] | None = None, **keywords: object) -> None:
        self.options = Bunch()
        self.options.update({**(options or {}), **self._keywords(keywords)})
        self.solution: Solution | None = None

    @staticmethod
    def _keywords(given: Mapping[str, object]) -> dict[str, object]:
        """Under the names that `mkm_models.solve` has for them."""
        keywords = {}
        for name, value in given.items():
            keyword = _PYOMOS_WORDS.get(name, name)
            if keyword in _KEYWORDS_OF_SOLVE:
                keywords[keyword] = value
            elif name not in _ABOUT_FILES and value is not None:
                raise InputError(f"the solver mkm has no keyword `{name}`; an option of a solver goes in `options`")
        return {keyword: value for keyword, value in keywords.items() if value is not None}

    def _arguments(self, options: Mapping[str, object], keywords: Mapping[str, object]) -> dict:
        arguments: dict = {"options": {}}
        for name, value in {**self.options, **options}.items():
            keyword = _PYOMOS_WORDS.get(name, name)
            if keyword == "options":
                arguments["options"].update(value)
            elif keyword in _KEYWORDS_OF_SOLVE:
                arguments[keyword] = value
            else:
                arguments["options"][name] = value
        arguments |= self._keywords(keywords)
        if arguments.get("start") is False:
            del arguments["start"]
        return arguments

    def solve(
        self,
        model: Model,
        *,
        load_solutions: bool = True,
        options: Mapping[str, object] | None = None,
        **keywords: object,
    ) -> SolverResults:
        """Solve the model, and check the answer.

        Args:
            model: Any Pyomo model.
            load_solutions: If False, the model is left as it was, until `model.solutions.load_from(results)`.
            options: For this call, over the attribute `options`.
            **keywords: `tee`, `timelimit`, `warmstart`, and any keyword of `mkm_models.solve`.

        Returns:
            Pyomo's results. Without a solution the variables keep their values.
        """
        if not is_model(model):
            raise InputError(f"the solver mkm takes a Pyomo model; got {type(model).__name__}")
        arguments = self._arguments(options or {}, keywords)
        variables = list(model.component_data_objects(pyo.Var, descend_into=_BLOCKS))
        values = [variable.value for variable in variables]
        suffix = model.component("dual")
        duals = list(suffix.items()) if isinstance(suffix, pyo.Suffix) else None
        results = SolverResults()
        try:
            solution = api.solve(model, **arguments)
            if solution.objective is not None:
                _add_point(results, model, variables, solution)
        finally:
            for variable, value in zip(variables, values):
                variable.set_value(value, skip_validation=True)
            if duals is not None and not load_solutions:
                suffix.clear_all_values()
                suffix.update(duals)
        self.solution = solution
        _describe_problem(results, model, solution)
        _describe_solver(results, solution, arguments.get("node_limit"))
        for warning in solution.warnings:
            _LOGGER.warning("mkm: %s", warning)
        if load_solutions and solution.objective is not None:
            _load(model, results)
        return results

    def set_options(self, options: str | Mapping[str, object]) -> None:
        """From a dict, or from text such as `gap=0.01 threads=1`. `SolverFactory("mkm:switch")` comes through here."""
        if isinstance(options, str):
            pairs = [word.partition("=") for word in shlex.split(options)]
            options = {name: typed(value) for name, _, value in pairs}
        self.options.update(options)

    def available(self, exception_flag: bool = True) -> bool:
        return True

    def license_is_valid(self) -> bool:
        return True

    def version(self) -> tuple[int, ...]:
        return tuple(int(part) for part in __version__.split(".") if part.isdigit())

    def warm_start_capable(self) -> bool:
        return True

    def has_capability(self, capability: str) -> bool:
        return capability in ("linear", "integer", "quadratic_objective", "quadratic_constraint", "sos1", "sos2")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass
