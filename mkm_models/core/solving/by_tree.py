"""The one runner of all tree methods.

A method is a reduction and a *strategy*. The reduction holds all that a proof rests on. The strategy only says when to
run which heuristic, and for how long to search, so it can make a proof faster or slower, but never false.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ...methods.driver.loop import Driver
from ...methods.driver.terms import drive
from ...spelling import option
from ..attempt import Attempt
from ..family import Method
from ..problem import Point, Problem
from ..reduction import TreeReduction
from ..run import Run
from ..stored.numbers import stored_point
from .by_model import quick_attempt
from .compiler import COMPILING, ready

R = TypeVar("R", bound=TreeReduction)
Strategy = Callable[[R, Attempt, Run], Attempt]  # it fills in the attempt, which comes with no point and no bound


@contextlib.contextmanager
def searching(reduction: TreeReduction, attempt: Attempt, run: Run) -> Iterator[Driver[Point]]:
    """The driver of the reduction's tree, under the run's terms.

    It starts from the attempt's point. Afterwards the attempt has the best point, and the bound that is proven.
    """
    run.say(reduction.stage)
    gap = reduction.share_of_gap * run.settings.target
    terms = replace(run.terms, threads=run.settings.threads or 1, watch=partial(run.report, method=attempt.method))
    with drive(reduction.search(), gap, terms, attempt.method, stored_point) as driver:
        if attempt.point is not None:
            driver.offer(reduction.problem.objective(attempt.point), attempt.point)
        yield driver
    progress = driver.progress
    attempt.offer(progress.answer)
    attempt.prove(reduction.corrected(driver.bound, progress.objective), reduction.on_features)
    attempt.nodes = progress.nodes
    attempt.record["work"] = progress.earlier_work + progress.work
    attempt.exhausted = progress.finished
    attempt.certified = progress.finished
    attempt.cut_short = not progress.finished


def plain_search(reduction: TreeReduction, attempt: Attempt, run: Run) -> Attempt:
    """The strategy with no heuristic: it searches the tree, from the user's start if there is one."""
    attempt.offer(run.start)
    with searching(reduction, attempt, run) as driver:
        driver.dive(run.work, run.clock)
        driver.deepen(run.work, run.clock)
    return attempt


def tree_method(name: str, reduction: type[R], strategy: Strategy[R] = plain_search, *, ranks: bool = False) -> Method:
    """A method that searches a tree. It gets time limits, threads, Dask, checkpoints and certificates from the driver.

    Args:
        name: What `--method` calls it.
        reduction: The class that restates the problem for it.
        strategy: When to run which heuristic, around one or more uses of `searching`.
        ranks: Whether the strategy honours `run.best`.

    Returns:
        The method, for a family's list.
    """

    def solve(problem: Problem, run: Run) -> Attempt:
        reduced = reduction(problem, choices=run.terms.saved_preamble(name), seed=run.seed)
        if not ready(run, reduction.load):
            return quick_attempt(problem, run, COMPILING)
        attempt = strategy(reduced, Attempt.by_method(problem, name, None, lazy_model=True), run)
        if attempt.exhausted and not attempt.closes(run):
            attempt.doubts.append(f"rounding error keeps the search from a proof; use {option('scale')}")
        return attempt

    return Method(name, solve, certifies=True, load=reduction.load, ranks=ranks, is_tree=True, reduction=reduction)
