"""The method `model`: a problem's formulation is built, goes to a solver, and its result is read back."""

from typing import Any

from ... import solvers
from ...standard import Form
from ..formulation import CHECKS, Formulation, Model, assemble, built_block, decode, encoder, origin_of
from ..problem import P, Point, Problem
from ..registry import family_of
from ..run import BUILTIN, Attempt, Run
from .lazy_rows import solve_with_lazy_rows

SECONDS_A_ROW, SECONDS_A_CELL = 1.5e-4, 1e-6  # roughly, to build a model and hand it over, which cannot be cut short
TIE = 1e-7  # the solver's point is preferred to the start, unless it is worse by more than this


def build_model(problem: P, formulation: Formulation[P], run: Run) -> Model:
    family = family_of(problem)
    family.models.refuse(problem, formulation)
    if formulation.prepare is not None:
        return formulation.prepare(problem, formulation, run)
    if formulation.check_size is not None:
        formulation.check_size(problem)  # before the bounds, which may cost a heuristic
    bounds = family.constants.derive(problem, run) if formulation.exact or formulation.registered else None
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


def solve_by_model(problem: Problem, run: Run) -> Attempt:
    return family_of(problem).models.solve(problem, run, _as_usual)


def _as_usual(problem: Problem, run: Run) -> Attempt:
    family = family_of(problem)
    formulation = run.formulation or family.formulation(family.models.choose(problem, run))
    family.models.refuse(problem, formulation)
    rows, width = problem.data.x.shape
    seconds_to_build = SECONDS_A_ROW * rows + SECONDS_A_CELL * rows * (rows if problem.dense else width)
    if not run.relax and problem.has_optimum and not run.clock.allows(seconds_to_build):
        if formulation.check_size is not None:
            formulation.check_size(problem)
        return without_model(problem, run)
    if formulation.solve is not None:
        return formulation.solve(problem, formulation, run)
    start = run.start or family.models.start(problem, run)
    return solve_built(problem, build_model(problem, formulation, run), run, start)


def quick_attempt(problem: Problem, run: Run, why: str) -> Attempt:
    """What can be had with no model and no compiled code."""
    point = family_of(problem).models.quick(problem, run)
    method, name = "heuristic", "heuristic"
    if point is run.start:
        method, name = "model", "" if run.formulation is None else run.formulation.name
    return Attempt(problem, method, name or None, BUILTIN, point, warnings=[why], lazy_model=True)


def without_model(problem: Problem, run: Run) -> Attempt:
    attempt = quick_attempt(
        problem, run, "the time limit is too short to build a model of this size, so there is no bound"
    )
    run.clock.give_up()
    return attempt


def solve_built(problem: Problem, model: Model, run: Run, start: Point | None, **changes: Any) -> Attempt:
    """Solve a model that was just built for `problem`. `changes` are to the solver's settings."""
    form, block = run.form_of(model), built_block(model)
    origin, encode = origin_of(block), encoder(block)
    formulation = origin.wrapper or origin.formulation
    if start is not None and encode is not None and not run.relax:
        encode(block, problem, start)
        changes["start"] = form.point()
    if not run.relax:
        changes.setdefault("tuning", family_of(problem).models.tuning(problem, "start" in changes))
        changes["watch"] = _watcher(run, origin.formulation)
    form, result = solve_with_lazy_rows(form, run, run.separate or formulation.separate, **changes)
    attempt = interpret(problem, form, result, run)
    if not run.relax and run.separate is None:
        attempt.offer(start, margin=TIE)
    return attempt


def interpret(problem: Problem, form: Form, result: solvers.Result, run: Run) -> Attempt:
    """What a solver's result on an unedited model says of the problem."""
    family, attempt, block = family_of(problem), Attempt.by_solver(problem, form, result), built_block(form.model)
    formulation, doubt = origin_of(block).formulation, family.constants.doubt(problem, block)
    proven = result.objective if formulation.dual else result.bound
    if doubt is not None:
        attempt.disown(doubt)
    elif proven is not None:
        attempt.prove(formulation.to_problem(proven), on_features=True)
    if result.x is not None:
        attempt.point = family.models.polish(problem, decode(block, problem), run)
    family.models.confirm(problem, attempt, run)
    return attempt


def _watcher(run: Run, formulation: Formulation[P]) -> solvers.Watch:
    """Passes a solver's progress on to the trace, in the problem's objective."""

    def watch(objective: float | None, bound: float | None, nodes: int | None) -> None:
        reached, proven = (None if value is None else formulation.to_problem(value) for value in (objective, bound))
        if formulation.dual:
            reached, proven = None, reached
        run.trace.note(reached if formulation.exact else None, proven, nodes)

    return watch
