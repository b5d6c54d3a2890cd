"""The default way to solve a problem: its family's steps, in order."""

import math
from dataclasses import replace
from typing import Any

from ...spelling import option
from ..family import Step
from ..problem import Problem
from ..registry import family_of
from ..run import Attempt, Run
from .by_model import solve_by_model


def steps_among(methods: list[str], problem: Problem, run: Run) -> list[Step[Any]]:
    """The default's steps with these methods, from that of the checkpoint on. The last does not give up."""
    steps = [
        step
        for step in family_of(problem).default
        if step.method in methods and (step.when is None or step.when(problem, run, None))
    ]
    if run.checkpoint is not None and run.checkpoint.method in methods:
        names, saved = [step.method for step in steps], run.checkpoint.method
        steps = steps[names.index(saved) :] if saved in names else [Step(saved)]
    steps = steps or [Step(methods[0])]
    return [*steps[:-1], Step(steps[-1].method, steps[-1].when)]


def solve_by_default(problem: Problem, run: Run, steps: list[Step[Any]] | None = None) -> Attempt:
    family, so_far, stalled, out_of_time = family_of(problem), None, None, False
    for step in steps or family.default:
        if so_far is not None and (so_far.closes(run) or so_far.verdict or run.clock.expired):
            break
        if step.when is not None and not step.when(problem, run, so_far):
            continue
        start = so_far.point if so_far is not None and step.warm and so_far.point is not None else run.start
        stage = replace(run if step.share == 1 else run.within(step.share), work=step.work, start=start)
        by_model = step.method == "model"
        found = solve_by_model(problem, stage) if by_model else family.method(step.method).attempt(problem, stage)
        if not step.helper:
            out_of_time = found.cut_short and stage.clock.expired
            stalled = found.method if found.cut_short and math.isfinite(step.work) and not out_of_time else None
        so_far = found if so_far is None else _merged(so_far, found, step.helper, run)
    if so_far is None:
        return solve_by_model(problem, run)
    if out_of_time and not so_far.closes(run):
        run.clock.give_up()
    elif stalled and not so_far.closes(run) and not run.clock.expired:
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
    kept.nodes = other.nodes if kept.nodes is None and kept.form is None else kept.nodes
    if helper:
        kept.doubts += other.doubts
    return kept
