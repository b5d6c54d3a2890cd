"""The method `model`: a problem's formulation is built, goes to a solver, and its result is read back."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ... import solvers
from ...errors import InputError
from ...spelling import option
from ..attempt import BUILTIN, Attempt, ModelAttempt, SolverAttempt
from ..edited.standing import Built, Standing
from ..formulation import CHECKS, Formulation, Model, assemble, decode, takes_bounds
from ..problem import P, Point, Problem
from ..registry import family_of
from ..run import Run
from . import by_switch
from .proving import solve_standing

# Roughly what it takes to build a model and hand it over, which cannot be cut short:
SECONDS_A_ROW = 1.5e-4
SECONDS_A_CELL = 1e-6
HEURISTIC_SHARE = 0.3  # of the time left, for a start that was asked for
TIE = 1e-7  # the solver's point is preferred to the start, unless it is worse by more than this


@dataclass(frozen=True)
class Staged(Formulation[P]):
    """A formulation that takes more than one build and one solve. Each stage stands in for the usual one."""

    prepare: Callable[[P, Formulation[P], Run], Model] | None = None
    solve: Callable[[P, Formulation[P], Run], Attempt] | None = None
    techniques: frozenset[str] = frozenset()  # those that its stages read


def build_model(problem: P, formulation: Formulation[P], run: Run) -> Model:
    family = family_of(problem)
    family.models.refuse(problem, formulation)
    if isinstance(formulation, Staged) and formulation.prepare is not None:
        return formulation.prepare(problem, formulation, run)
    if formulation.check_size is not None:
        formulation.check_size(problem)  # before the bounds, which may cost a heuristic
    bounds = family.constants.derive(problem, run) if takes_bounds(formulation.build) else None
    with run.building():
        return assemble(problem, formulation, bounds)


def model_at(problem: Problem, point: Point | None) -> Model:
    """A model of the problem, with the point in its variables."""
    family = family_of(problem)
    formulation = family.formulation(purpose=CHECKS)
    if point is None:
        return build_model(problem, formulation, Run())
    model = assemble(problem, formulation, family.constants.around(problem, point))
    if formulation.encode is not None:
        formulation.encode(model, problem, point)
    return model


def formulation_for(problem: P, run: Run) -> Formulation[P]:
    """The one that was named, or else one that suits the solver."""
    family = family_of(problem)
    if run.formulation is not None:
        return run.formulation
    if by_switch.is_named(run):  # it reads no M, so the plainest model is the best
        return family.formulation(purpose=CHECKS)
    return family.formulation(family.models.choose(problem, run))


def solve_by_model(problem: Problem, run: Run) -> Attempt:
    return family_of(problem).models.solve(problem, run, _as_usual)


def _as_usual(problem: Problem, run: Run) -> Attempt:
    formulation = formulation_for(problem, run)
    family_of(problem).models.refuse(problem, formulation)
    rows, width = problem.data.x.shape
    seconds_to_build = SECONDS_A_ROW * rows + SECONDS_A_CELL * rows * (rows if problem.dense else width)
    if not run.relax and problem.has_optimum and not run.clock.allows(seconds_to_build):
        if formulation.check_size is not None:
            formulation.check_size(problem)
        return without_model(problem, run)
    if isinstance(formulation, Staged) and formulation.solve is not None:
        return formulation.solve(problem, formulation, run)
    start = start_for(problem, run)
    return solve_built(problem, build_model(problem, formulation, run), run, start)


def start_for(problem: Problem, run: Run) -> Point | None:
    """The user's start; the family's; or, if a start was asked for, that of the family's method `heuristic`."""
    family = family_of(problem)
    start = run.start or family.models.start(problem, run)
    if start is not None or not run.uses("start", False):
        return start
    if "heuristic" not in family.methods:
        raise InputError(f"{option('on', 'start')} needs a heuristic, and {problem.name} has none for this problem")
    return family.methods["heuristic"].attempt(problem, run.alone().within(HEURISTIC_SHARE)).point


def quick_attempt(problem: Problem, run: Run, why: str) -> Attempt:
    """What can be had with no model and no compiled code."""
    point = family_of(problem).models.quick(problem, run)
    if point is not run.start:
        return Attempt.by_method(problem, "heuristic", point, warnings=[why], lazy_model=True)
    name = None if run.formulation is None else run.formulation.name
    return Attempt(problem, "model", name, BUILTIN, point, warnings=[why], lazy_model=True)


def without_model(problem: Problem, run: Run) -> Attempt:
    why = "the time limit is too short to build a model of this size, so there is no bound"
    attempt = quick_attempt(problem, run, why)
    run.clock.give_up()
    return attempt


def solve_built(problem: Problem, model: Model, run: Run, start: Point | None, **changes: object) -> SolverAttempt:
    """Solve a model that was just built for `problem`. `changes` are to the solver's settings."""
    standing = Standing.of(run.form_of(model), run.relax, fresh=True)
    built = standing.whole
    assert built is not None
    formulation = built.origin.formulation
    if start is not None and not run.relax:
        if formulation.encode is not None:
            formulation.encode(model, problem, start)
            changes["start"] = standing.form.point()
        elif run.uses("start", False):
            raise InputError(
                f"`{formulation.name}` cannot take a start: it has no function that writes a point into it"
            )
    if not run.relax:
        changes.setdefault("tuning", family_of(problem).models.tuning(problem, "start" in changes))
        changes["watch"] = _watcher(run, formulation)
    _, solved = solve_standing(standing, replace(run, separate=formulation.separate), **changes)
    attempt = interpret(solved, built, run)
    if not run.relax:
        attempt.offer(start, margin=TIE)
    return attempt


def interpret(solved: ModelAttempt, built: Built, run: Run) -> SolverAttempt:
    """What an attempt on a model says of the problem, of which the model is a formulation."""
    problem = built.problem
    formulation = built.origin.formulation
    models = built.family.models
    attempt = SolverAttempt(**solved.shared_fields())
    attempt.problem = problem
    attempt.formulation = formulation.name
    attempt.bound = None
    proven = solved.objective if formulation.dual else solved.bound
    if proven is not None:
        attempt.prove(formulation.to_problem(proven), on_features=True)
    if solved.values is not None or solved.result.x is not None:
        attempt.point = models.polish(problem, decode(built.block, problem), run)
    models.confirm(problem, attempt, run)
    return attempt


def _watcher(run: Run, formulation: Formulation[P]) -> solvers.Watch:
    """Passes a solver's progress on to the trace, in the problem's objective."""

    def watch(objective: float | None, bound: float | None, nodes: int | None) -> None:
        reached = None if objective is None else formulation.to_problem(objective)
        proven = None if bound is None else formulation.to_problem(bound)
        if formulation.dual:
            run.trace.note(None, reached, nodes)
        else:
            run.trace.note(reached if formulation.exact else None, proven, nodes)

    return watch
