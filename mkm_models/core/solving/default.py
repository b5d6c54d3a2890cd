"""The default way to solve a problem: its family's steps, in order, each only if its method can take the problem."""

import math
from dataclasses import replace

from ...spelling import option
from ..attempt import Attempt, SolverAttempt
from ..family import PATIENCE, WORK_A_SECOND, Family, Step
from ..problem import Problem
from ..registry import family_of
from ..run import Run
from .by_model import solve_by_model


def _applies(step: Step, family: Family, problem: Problem, run: Run, so_far: Attempt | None) -> bool:
    if step.method != "model" and family.method(step.method).unfit(problem):
        return False
    return step.when is None or step.when(problem, run, so_far)


def steps_among(methods: list[str], problem: Problem, run: Run) -> list[Step]:
    """The default's steps with these methods, from that of the checkpoint on.

    The last has no successor to leave time for, so it goes on for as long as any default does.
    """
    family = family_of(problem)
    steps = [step for step in family.default if step.method in methods and _applies(step, family, problem, run, None)]
    saved = None if run.terms.checkpoint is None else run.terms.checkpoint.method
    if saved is not None and saved in methods:
        names = [step.method for step in steps]
        steps = steps[names.index(saved) :] if saved in names else [Step(saved)]
    if not steps:
        fitting = [name for name in methods if not family.method(name).unfit(problem)]
        steps = [Step((fitting or methods)[0])]
    *earlier, last = steps
    if last.method != "model":
        family.method(last.method).require_fit(problem)
    budgets = [work for work in (PATIENCE, last.work, last.patience) if math.isfinite(work)]
    return [*earlier, Step(last.method, last.when, patience=max(budgets))]


def _stage(step: Step, run: Run, so_far: Attempt | None) -> Run:
    """The run of one step. A solver counts no work of ours, so its budget is turned into seconds."""
    has_time_limit = math.isfinite(run.clock.remaining)
    work = step.work if has_time_limit else min(step.work, step.patience)
    clock = run.clock if step.share == 1 else run.clock.share(step.share)
    if step.method == "model" and math.isfinite(work):
        clock = run.clock.share(step.share, at_most=work / WORK_A_SECOND)
    start = run.start
    if step.warm and so_far is not None and so_far.point is not None:
        start = so_far.point
    return replace(run, clock=clock, work=work, start=start)


def solve_by_default(problem: Problem, run: Run, steps: list[Step] | None = None) -> Attempt:
    family = family_of(problem)
    so_far: Attempt | None = None
    out_of_time = False  # the last step that counts used up its share of the time limit
    stalled = None  # or else its method, if it used up its work
    for step in steps or family.default:
        if so_far is not None and (so_far.closes(run) or so_far.verdict or run.clock.expired):
            break
        if not _applies(step, family, problem, run, so_far):
            continue
        stage = _stage(step, run, so_far)
        if step.method == "model":
            found = solve_by_model(problem, stage)
        else:
            found = family.method(step.method).attempt(problem, stage)
        if not step.helper:
            out_of_time = found.cut_short and stage.clock.expired and math.isfinite(run.clock.remaining)
            stalled = found.method if found.cut_short and math.isfinite(stage.work) else None
        so_far = found if so_far is None else _merged(so_far, found, step.helper, run)
    if so_far is None:
        return solve_by_model(problem, run)
    if so_far.closes(run):
        return so_far
    has_lost_cluster = run.terms.cluster is not None and run.terms.cluster.failure
    if out_of_time:
        run.clock.give_up()
    elif stalled and not run.clock.expired and not has_lost_cluster:
        so_far.warnings.append(
            f"the proof stalled, so the default stopped after a fixed amount of work. To go on, give "
            f"{option('method', stalled)} and a {option('time_limit')}, or a looser {option('gap')}."
        )
    return so_far


def _merged(earlier: Attempt, later: Attempt, helper: bool, run: Run) -> Attempt:
    """The better point and the better bound, under the name of the step that counts."""
    later.offer(earlier.point)
    later.certified = later.certified and later.closes(run)  # by its own bound, since the leaves are its own
    kept, other = (earlier, later) if helper and not later.closes(run) else (later, earlier)
    kept.offer(other.point)
    kept.raise_bound(other.bound)
    if kept.nodes is None and not isinstance(kept, SolverAttempt):
        kept.nodes = other.nodes
    if helper:
        kept.doubts += other.doubts
    return kept
